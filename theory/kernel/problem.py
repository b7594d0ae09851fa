"""What a claim asks for, as conditions: the premises that a proof may use, and its goal."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import sympy
from sympy.core.function import AppliedUndef

from theory.claim import Claim, Instance
from theory.kernel.instances import values_of
from theory.language import notions_reading as notions_reading  # loading it registers its readers
from theory.language import terms
from theory.language.formulas import Formula, Unsupported, variables_of
from theory.language.functions.counting import natural
from theory.language.indices import Indices, Running
from theory.language.logic import (
    TRUE,
    Condition,
    all_of,
    conjuncts,
    declared,
    implies,
    is_fully_declared,
    parts_in,
    ranging,
    sequences_in,
    substitute,
)
from theory.language.matrices import layers as layers  # loading it registers its readers
from theory.language.matrices.algebra import Letter
from theory.language.matrices.reading import matrix_of, symmetric_letters
from theory.language.meaning import Reader, overstepped_indices
from theory.language.quantifiers import almost_surely, hypothesis
from theory.language.ranges import From
from theory.notions import OverRange
from theory.reals.evaluation import as_point
from theory.reals.points import meets


class Application(NamedTuple):
    lemma: Claim
    premise: Condition
    conclusion: Condition


class Problem:
    """`claim` as conditions, with instances of lemmas, each beside the problem that was proved for it.

    `constants` are values for the claim's `exists`. The sequences in `flat` are taken to be 1 throughout.

    Attributes:
        given: the hypotheses, by name.
        assumed: what a proof takes on trust, by name: facts, the steps of an induction, and what lemmas
            about objects bring with them.
        lemmas: what the lemmas add. It is true at every point.
        applications: the two sides of those implications.
        cautions: remarks for the reader of the verdict.
        needs: remarks on the facts of lemmas that a proof has to supply.
    """

    def __init__(
        self,
        claim: Claim,
        uses: Sequence[tuple[Instance, "Problem"]] = (),
        *,
        constants: Mapping[sympy.Symbol, sympy.Rational] | None = None,
        flat: Iterable[sympy.IndexedBase] = (),
    ) -> None:
        claim = self.claim = claim.spelt_out
        self.constants = dict(constants or {})
        if (
            not set(self.constants) <= set(claim.exists)
            or not all(value.is_Rational for value in self.constants.values())
            or not meets(TRUE, as_point(self.constants))
        ):
            raise Unsupported("a value is given to what is no constant, or does not fit its assumptions")
        typed = sympy.Tuple(claim.statement, *claim.given.values(), *claim.assumed.values())
        self.cautions = [
            f"{index} may run over a value that its assumptions exclude: check that sympy kept the formula."
            for index in overstepped_indices(typed)
        ]
        self._indices = Indices(claim.statement, [*claim.given.values(), *claim.facts.values()], claim.exists)
        # A hypothesis for every index says nothing where its range is empty.
        outright = [formula for formula in claim.given.values() if not self._indices.running_in(formula)]
        self.reader = Reader(
            {**symmetric_letters(outright), **self.constants, **dict.fromkeys(flat, terms.ONE)}
        )
        self.goal = almost_surely(self.reader, claim.statement, True)
        self.broken = almost_surely(self.reader, claim.statement, False)
        self.given = {name: self._hypothesis(formula) for name, formula in claim.given.items()}
        self.assumed = {name: self._hypothesis(formula) for name, formula in claim.facts.items()}
        for size in self._sizes(typed):
            self.given[f"{size} is a size"] = natural(self.reader.inside().term(size) - 1)
        steps = claim.induction.step if claim.induction else {}
        for name, formula in steps.items():
            self._assume(name, self._at_every_depth(self.reader.formula(formula, True)))
        self.lemmas: list[Condition] = []
        self.applications: list[Application] = []
        self.needs: list[str] = []
        for use, lemma in uses:
            self._apply(use, lemma)

    @property
    def symbols(self) -> list[sympy.Symbol]:
        """The claim's numbers: its symbols, but for the indices that its hypotheses leave open."""
        claim = self.claim
        indices = {
            index.name for formula in claim.given.values() for index in self._indices.running_in(formula)
        }
        return [
            variable
            for variable in claim.variables
            if isinstance(variable, sympy.Symbol) and variable not in indices | set(self.constants)
        ]

    @property
    def running(self) -> dict[str, Condition]:
        """The hypotheses with an index whose range the user did not state."""
        given = self.claim.given.items()
        return {name: self.given[name] for name, formula in given if self._indices.running_in(formula)}

    @property
    def narrow_readings(self) -> list[str]:
        """Remarks on hypotheses that were perhaps meant for every index, and were read at one."""
        return [
            f"The hypothesis {name} was read at the statement's own {index} alone. If it holds for every "
            "index, give it another letter."
            for name, formula in self.claim.given.items()
            for index in self._indices.held_in(formula)
        ]

    @property
    def letters(self) -> dict[sympy.MatrixSymbol, Letter]:
        """The claim's matrices, as they were read."""
        matrices = [variable for variable in self.claim.variables if variable.is_Matrix]
        return {symbol: next(iter(matrix_of(self.reader, symbol).multiplied_out()))[0] for symbol in matrices}

    @property
    def hypotheses(self) -> Condition:
        """The premises that could contradict each other."""
        return all_of(*self.given.values(), *self.assumed.values())

    @property
    def premises(self) -> Condition:
        return all_of(self.hypotheses, *self.lemmas)

    def _hypothesis(self, formula: Formula) -> Condition:
        running = tuple(self._indices.running_in(formula))
        return _shared_hypothesis(formula, running, tuple(self.reader.bound.items()))

    @staticmethod
    def _sizes(typed: sympy.Tuple) -> list[sympy.Expr]:
        sizes = {sympy.sympify(size) for matrix in typed.atoms(sympy.MatrixExpr) for size in matrix.shape}
        for whole in typed.atoms(sympy.Sum, sympy.Product, sympy.Integral, OverRange):
            inside = sympy.Tuple(*(matrix.shape for matrix in whole.function.atoms(sympy.MatrixExpr)))
            if inside.has(*(index for index, *_ in whole.limits)):
                raise Unsupported("the size of a matrix depends on the index of a sum")
        return sorted(
            (size for size in sizes if not (size.is_integer and size.is_positive)), key=sympy.default_sort_key
        )

    def _assume(self, name: str, condition: Condition) -> None:
        self.assumed[name] = all_of(self.assumed.get(name, TRUE), condition)

    def _at_every_depth(self, condition: Condition) -> Condition:
        plan = self.claim.induction
        assert plan is not None
        over = From(plan.start)
        depth = over.variable("k")
        if substitute(declared(plan.index), {plan.index: depth}) != TRUE or not is_fully_declared(plan.index):
            raise Unsupported(f"the assumptions on {plan.index} exclude some integers from {plan.start} on")
        return all_of(*(ranging(plan.index, over, part) for part in conjuncts(condition)))

    def _apply(self, use: Instance, lemma: "Problem") -> None:
        """A lemma says: its statement holds at new values that exist, and meet its hypotheses and facts."""
        values, fit = values_of(use, lemma.letters, self.reader)
        renamed = {variable.func for variable in values.numbers if variable.args}
        required = list(lemma.given.values())
        for name, fact in lemma.assumed.items():
            changed = [part for part in conjuncts(fact) if values.condition(part) != part]
            kept = [
                part for part in conjuncts(fact) if part not in changed and not renamed & sequences_in(part)
            ]
            self._assume(name, all_of(*kept))
            required += changed if renamed else [fact]
            if changed:
                self.needs.append(f"The lemma {use.claim.id} needs its fact {name!r} at the new values.")
        premise = all_of(fit, values.condition(all_of(*required)))
        conclusion = values.condition(lemma.goal)
        instance = implies(premise, conclusion)
        if renamed:
            self._identify(use, instance)
        else:
            self.lemmas += [instance, *([] if use.claim.is_layered else self._at_other_integers(instance))]
            self.applications.append(Application(use.claim, premise, conclusion))
        if lemma.assumed or lemma.claim.quantities or any(map(_is_function, lemma.claim.variables)):
            self._assume(f"{use.claim.id} speaks of the same object", TRUE)

    def _identify(self, use: Instance, instance: Condition) -> None:
        """A term of a lemma's sequence is no variable. To replace it is to assume that it has the new value.

        That assumption runs with the depth only if the new values do.
        """
        replaced = {key.func for key in use.substitution if _is_function(key)}
        own = [self.claim.statement, *self.claim.given.values(), *self.claim.assumed.values()]
        mentioned = variables_of(*own, *map(sympy.sympify, use.substitution.values()))
        if any(variable.args and variable.func in replaced for variable in mentioned):
            raise Unsupported(
                f"a term of a sequence of {use.claim.id} is replaced, while the claim has that sequence "
                "too. Replace its index, or give the lemma's sequence another name"
            )
        plan = self.claim.induction
        runs = plan and all(
            sympy.sympify(v).has(plan.index) for k, v in use.substitution.items() if _is_function(k)
        )
        if plan and runs and plan.index not in set(use.claim.variables) - set(use.substitution):
            instance = self._at_every_depth(instance)
        self._assume(f"{use.claim.id} speaks of the same object", instance)

    def _at_other_integers(self, instance: Condition) -> Iterator[Condition]:
        """What holds at every point holds at each step of an induction."""
        plan = self.claim.induction
        for symbol in parts_in(instance):
            if symbol.is_Symbol and symbol.is_integer and is_fully_declared(symbol):
                over = From(plan.start if plan and plan.index == symbol else int(bool(symbol.is_positive)))
                other = over.variable("k")
                yield ranging(other, over, substitute(implies(declared(symbol), instance), {symbol: other}))


@lru_cache(maxsize=terms.REMEMBERED)
def _shared_hypothesis(
    formula: Formula, running: tuple[Running, ...], bound: tuple[tuple[Any, Any], ...]
) -> Condition:
    """Many claims have the same setting, which is read once."""
    return hypothesis(Reader(dict(bound)), formula, list(running))


def _is_function(variable: sympy.Basic) -> bool:
    """Whether `variable` is a term of a `sympy.Function`, which may measure an object."""
    return isinstance(variable, AppliedUndef)
