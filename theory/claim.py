"""A claim: a statement, its hypotheses, and everything else that is known about it."""

import re
from collections.abc import Callable, Iterable, Mapping
from contextvars import ContextVar
from dataclasses import KW_ONLY, dataclass, field
from enum import StrEnum
from functools import partial
from typing import Any, TypeVar

import sympy
from sympy.core.function import AppliedUndef

from theory import latex
from theory.language.formulas import (
    Formula,
    Variable,
    as_formula,
    require_real_and_distinct,
    variables_of,
    with_values,
)
from theory.layers import Activated, Labelled
from theory.memory import remembered
from theory.verdict import Verdict

Values = Mapping[Variable, Any]
Choice = TypeVar("Choice", bound=StrEnum)
on_declaration: ContextVar[Callable[[Any], None]] = ContextVar("on_declaration", default=lambda _: None)
"""Called with each new claim and probe, so that the reader of a draft can name those that it will not run."""


class Fault(StrEnum):
    """How a printed statement is wrong, from the gravest to the lightest.

    >>> Fault("typo")
    <Fault.TYPO: 'typo'>
    """

    FALSE_RESULT = "false result"
    PROOF_GAP = "gap in a proof"
    MISSING_HYPOTHESIS = "missing hypothesis"
    TYPO = "typo"
    QUESTION = "question for the authors"
    """The statement that fails is not printed. It is inferred from the text, and may not be meant."""


@dataclass(frozen=True)
class Finding:
    """What to tell the authors about a refuted statement. Every text is plain words.

    >>> Finding("typo", "A 2 is lost.", reading="As printed.", repair="square.2", conclusion="Holds.").fault
    <Fault.TYPO: 'typo'>

    Args:
        fault: a `Fault`, or its value.
        summary: what is wrong.
        reading: the reading of the printed text under which it fails.
        repair: the id of the claim that replaces it.
        conclusion: whether the paper's conclusion survives.
        major: whether the report should lead with it.
    """

    fault: Fault
    summary: str
    _: KW_ONLY
    reading: str
    repair: str
    conclusion: str
    major: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "fault", _member(Fault, self.fault))
        _require(str, "text", summary=self.summary, reading=self.reading, conclusion=self.conclusion)
        _require(str, "the id of a claim", repair=self.repair)


@dataclass(frozen=True)
class Example:
    """An object, such as a small network, and a function that computes its quantities exactly.

    >>> size = sympy.Symbol("size")
    >>> Example("the vector (3, 4)", lambda: {size: sympy.sqrt(3**2 + 4**2)}).compute()
    {size: 5}

    Args:
        description: the object, in words.
        compute: returns an exact number for every variable of the claim. Where only a bound on a quantity is
            known, it returns the bound that favours the claim, and `description` says so.
    """

    description: str
    compute: Callable[[], Values]


@dataclass(frozen=True)
class Induction:
    """Prove a claim for every integer `index >= start`, by a base and a step.

    >>> L = sympy.Symbol("L", integer=True, nonnegative=True)
    >>> h = sympy.Function("h")
    >>> Induction(L, step={"one layer": h(L + 1) <= 2 * h(L)}).start
    0

    Args:
        index: a symbol that is declared to be an integer.
        start: its first value.
        step: named relations between sequences, which are assumed for every `index >= start`.
        invariant: what the induction carries, where that has to be stronger than the statement.
    """

    index: sympy.Symbol
    _: KW_ONLY
    start: int = 0
    step: Mapping[str, Formula] = field(default_factory=dict)
    invariant: Formula | None = None

    def __post_init__(self) -> None:
        if not (isinstance(self.index, sympy.Symbol) and self.index.is_integer):
            raise ValueError(f"induction needs a symbol declared with integer=True, not {self.index!r}")
        if not isinstance(self.start, int):
            raise ValueError(f"induction starts at an integer, not at {self.start!r}")
        object.__setattr__(self, "step", _named(self.step))
        if self.invariant is not None:
            object.__setattr__(self, "invariant", as_formula(self.invariant))


@dataclass(frozen=True)
class Instance:
    """A claim with expressions in place of some of its variables; see `Claim.at`."""

    claim: "Claim"
    substitution: Values

    def __post_init__(self) -> None:
        _require(Mapping, "a dict from variables to values", substitution=self.substitution)
        for key in self.substitution:
            if not isinstance(key, sympy.Basic) or key not in variables_of(key):
                raise ValueError(
                    f"{key} is not a variable, so to replace it gives no instance of {self.claim.id}"
                )


class Claim:
    """The claim that `statement` holds wherever every hypothesis in `given` does.

    >>> c, x = sympy.symbols("c x")
    >>> Claim("growth", c + x <= c * sympy.exp(x), given=[c >= 1, x >= 0]).id
    'growth'

    Symbols are real, and keep their sympy assumptions (`positive`, `integer`) as hypotheses. A float stands
    for the number that was typed: 0.1 is 1/10.

    Args:
        id: the name on the command line and in reports.
        statement: an inequality or `sympy.Eq`, or a combination of them with `&`, `|` and `~`.
        given: the hypotheses, as a list or by name.
        exists: symbols that stand for constants. The claim is then that some values of them make it true for
            all values of the other variables.
        title: a few words for a table.
        text: the statement and its setting in plain words.
        source: where it is printed.
        quantities: the meaning of each variable that measures an object, such as a network. Such variables
            cannot be chosen freely, so the claim is refuted only by an `Example` or an exact measurement.
        facts: named relations that hold between the quantities, such as a triangle inequality. A proof
            assumes and lists them, and a probe tests those whose variables it measures.
        where: what each quantity is, as an expression in vectors, matrices or random variables. A proof
            is about those, and a probe measures the quantities.
        setting: named hypotheses on those objects, such as a network's definition. A probe's objects have
            to meet them.
        outline: formulas that the proof should show first, in this order. None is assumed.
        uses: lemmas for the proof. Each is checked first, and is used only if it is proved.
        induction: how to prove it for every depth.
        witness: a counterexample to replay: values, or an `Example` if the claim has quantities.
        trivial: for `measured <= bound`, the size from which the bound says nothing.
        rests_on: ids of the steps on which the printed proof relies.
        expect: the verdict that a run must reach.
        finding: what to tell the authors, if it is false.
    """

    def __init__(
        self,
        id: str,
        statement: Formula,
        given: Iterable[Formula] | Mapping[str, Formula] = (),
        *,
        exists: Iterable[sympy.Symbol] = (),
        title: str = "",
        text: str = "",
        source: str = "",
        quantities: Mapping[Variable, str] | None = None,
        facts: Mapping[str, Formula] | None = None,
        where: Mapping[Variable, sympy.Expr] | None = None,
        setting: Mapping[str, Formula] | None = None,
        outline: Iterable[Formula] = (),
        uses: Iterable["Claim | Instance"] = (),
        induction: Induction | None = None,
        witness: Values | Example | None = None,
        trivial: sympy.Expr | int | None = None,
        rests_on: Iterable[str] = (),
        expect: Verdict | str | None = None,
        finding: Finding | None = None,
    ) -> None:
        if not isinstance(id, str) or not re.search(r"\S", id):
            raise ValueError(f"a claim's first argument is its name, not {id!r}")
        _require(str, "text", title=title, text=text, source=source)
        _require(Mapping | None, "a dict", quantities=quantities, where=where, setting=setting)
        _require(Induction | None, "a theory.Induction", induction=induction)
        _require(Mapping | Example | None, "a dict of values, or a theory.Example", witness=witness)
        _require(Finding | None, "a theory.Finding", finding=finding)
        self.id = id
        self.statement = as_formula(statement)
        self.given = _named(given)
        self.exists = _each(sympy.Symbol, "sympy symbols", "exists", exists)
        self.title = title
        self.text = text
        self.source = source
        self.quantities = dict(quantities or {})
        self.facts = _named(facts or {})
        _each(sympy.Expr, "sympy symbols", "quantities", self.quantities)
        self.where = {name: sympy.sympify(value, strict=True) for name, value in (where or {}).items()}
        self.setting = _named(setting or {})
        self.outline = tuple(_named(outline).values())
        _each(sympy.Symbol | AppliedUndef, "sympy symbols", "where", self.where)
        if repeated := set(self.given) & set(self.setting):
            raise ValueError(f"{id} has two hypotheses named {min(repeated)!r}")
        lemmas = _each(Claim | Instance, "claims", "uses", uses)
        self.uses = tuple(use if isinstance(use, Instance) else Instance(use, {}) for use in lemmas)
        self.induction = induction
        self.witness = witness
        self.trivial = None if trivial is None else sympy.sympify(trivial, strict=True)
        self.rests_on = _each(str, "ids", "rests_on", rests_on)
        self.expect = None if expect is None else _member(Verdict, expect)
        self.finding = finding
        require_real_and_distinct(variables_of(self.statement, *self.given.values(), *self.assumed.values()))
        for constant in self.exists:
            if constant not in self.variables:
                raise ValueError(f"the constant {constant} does not occur in {id}")
        if witness is not None and self.exists:
            raise ValueError(f"{id} says that constants exist, so no single witness can refute it")
        if witness is not None and (self.where or self.setting):
            raise ValueError(f"{id} defines its quantities, so it takes no witness")
        if witness is not None and not self.is_free and not isinstance(witness, Example):
            raise ValueError(f"{id} is about an object, so its witness must be an Example that computes it")
        on_declaration.get()(self)

    @classmethod
    def from_latex(
        cls, id: str, statement: str, given: Iterable[str] | Mapping[str, str] = (), **options: Any
    ) -> "Claim":
        r"""A claim from LaTeX, or from the same signs in Unicode. Nothing is simplified as it is read.

        >>> Claim.from_latex("mean", r"\sqrt{ab} \le \frac{a+b}{2}", given=[r"a, b \ge 0"]).given
        {'H1': a >= 0, 'H2': b >= 0}

        Args:
            id: the name on the command line and in reports.
            statement: an inequality or a chain of them, or the table that `to_latex` printed.
            given: the hypotheses, as a list or by name. They also say what the letters stand for.
            options: any other argument of `Claim`, such as `title` or `expect`.

        Raises:
            ValueError: if a formula has no reading, or more than one. The message marks the place.
        """
        from theory.reading.lemmas import read  # Lark is loaded only for LaTeX

        reading = read(statement, given)
        exists = (*reading.exists, *_each(sympy.Symbol, "sympy symbols", "exists", options.pop("exists", ())))
        return cls(id, reading.statement, reading.given, exists=exists, **options)

    @property
    def variables(self) -> tuple[Variable, ...]:
        """The variables of the statement and the hypotheses, in a fixed order."""
        return variables_of(self.statement, *self.given.values())

    @property
    def spelt_out(self) -> "Claim":
        """The claim about the objects themselves: with the definitions put in, and the setting given."""
        return _spelt_out(self) if self.where or self.setting else self

    @property
    def is_layered(self) -> bool:
        """Whether it needs the norm calculus: it has an outline, definitions, or a network's layers."""
        formulas = sympy.Tuple(self.statement, *self.given.values())
        return bool(self.where or self.setting or self.outline) or formulas.has(Labelled, Activated)

    @property
    def assumed(self) -> dict[str, Formula]:
        """The relations that a proof takes on trust."""
        return {**self.facts, **(self.induction.step if self.induction else {})}

    @property
    def is_scalar(self) -> bool:
        """Whether the variables range freely over the hypotheses, so that any such point is a witness."""
        is_about_objects = self.quantities or self.assumed or self.is_layered
        return not is_about_objects and all(v.is_Symbol for v in self.variables)

    @property
    def is_free(self) -> bool:
        """Whether any values that meet the hypotheses are a witness, be they numbers, sequences or matrices.

        A `sympy.Function` is taken to measure an object, unless a sum or an induction's step speaks of it.
        """
        wholes = sympy.Tuple(self.statement, *self.given.values()).atoms(sympy.Sum, sympy.Product)
        spoken_of = {entry.func for entry in sympy.Tuple(*wholes, *self.assumed.values()).atoms(AppliedUndef)}
        functions = {variable.func for variable in self.variables if isinstance(variable, AppliedUndef)}
        return not (self.quantities or self.facts or self.is_layered) and functions <= spoken_of

    def at(self, substitution: Values) -> Instance:
        """This claim with values in place of some variables, for the `uses` of another.

        A fact of this claim that the values change is not assumed: the other claim has to give it.
        """
        return Instance(self, substitution)

    def replace(self, **changes: Any) -> "Claim":
        """A copy with some arguments changed: a repair, or a planted fault."""
        return Claim(**{**vars(self), **changes})

    def __repr__(self) -> str:
        return f"Claim({self.id!r}, {self.statement}, given={list(self.given.values())})"

    def latex_rows(self) -> list[tuple[str, str]]:
        """The statement and all its hypotheses, those in its symbols' assumptions too, each with a label."""
        rows = [(latex.words(self.id), latex.formula(self.statement))]
        declarations = latex.declarations(self.variables)
        if self.exists:
            rows.append((latex.words("for some"), ", ".join(map(latex.formula, self.exists))))
        if declarations:
            rows.append((latex.words("with"), declarations))
        rows += [(latex.words("given"), latex.formula(formula)) for formula in self.given.values()]
        for name in (name for name in self.variables if name in self.where):
            rows.append((latex.words("where"), f"{latex.formula(name)} = {latex.formula(self.where[name])}"))
        return rows + [(latex.words("setting"), latex.formula(formula)) for formula in self.setting.values()]

    def _repr_latex_(self) -> str:
        return latex.inline(self.latex_rows())


@remembered
def _spelt_out(claim: Claim) -> Claim:
    spelt = partial(_spelt, claim.where)
    return claim.replace(
        statement=spelt(claim.statement),
        given={name: spelt(formula) for name, formula in {**claim.given, **claim.setting}.items()},
        facts={name: spelt(formula) for name, formula in claim.facts.items()},
        outline=map(spelt, claim.outline),
        quantities=None,
        where=None,
        setting=None,
    )


def _spelt(definitions: Mapping[Variable, sympy.Expr], formula: Formula) -> Formula:
    """A sequence or a random variable may be labelled by a defined symbol, and keeps its label."""
    labelled = [part for part in sympy.preorder_traversal(formula) if part.is_symbol and not part.is_Indexed]
    return with_values(formula, {**{part: part for part in labelled}, **definitions})


def _require(kind: Any, description: str, **arguments: Any) -> None:
    for name, value in arguments.items():
        if not isinstance(value, kind):
            raise TypeError(f"{name} takes {description}, not {value!r}")


def _each(kind: Any, description: str, name: str, values: Any) -> tuple[Any, ...]:
    """`values` as a tuple of one kind. A single one needs no list."""
    listed = (values,) if isinstance(values, kind | str) else tuple(values)
    for value in listed:
        _require(kind, description, **{name: value})
    return listed


def _member(choices: type[Choice], value: str) -> Choice:
    if value not in list(choices):
        raise ValueError(f"{value!r} is not a {choices.__name__.lower()}; choose from {', '.join(choices)}")
    return choices(value)


def _by_name(formulas: Iterable[Formula] | Mapping[str, Formula]) -> dict[str, Formula]:
    if isinstance(formulas, Mapping):
        return dict(formulas)
    listed = [formulas] if isinstance(formulas, sympy.Basic | bool | str) else formulas
    return {f"H{number}": formula for number, formula in enumerate(listed, start=1)}


def _named(formulas: Iterable[Formula] | Mapping[str, Formula]) -> dict[str, Formula]:
    return {name: as_formula(formula) for name, formula in _by_name(formulas).items()}
