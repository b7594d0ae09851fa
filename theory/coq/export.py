"""A whole Coq file: the definitions, the lemmas that the proof needs, and the claim as a theorem."""

import sympy

from theory.claim import Claim, Instance
from theory.coq import evidence, library, syntax
from theory.coq.expressions import Expression, Values, plain, restated, rewritten
from theory.coq.formulas import Formula, Source, established, implication, instantiated, logically
from theory.coq.replay import Script, each_step
from theory.coq.scope import Scope
from theory.coq.statement import Transcriber
from theory.coq.syntax import use
from theory.kernel.derivation import Derivation
from theory.kernel.problem import Problem
from theory.language import logic
from theory.language.formulas import Unsupported
from theory.language.logic import TRUE, Compare, Condition, Ranging, all_of, conjuncts, declared, parts_in
from theory.language.meaning import read
from theory.language.terms import stand_in
from theory.result import Result
from theory.verdict import Verdict

_IMPORTS = "From Coq Require Import Reals Lra Lia Classical."
_INTERVALS = "From Interval Require Import Tactic."
_SETTINGS = "Local Open Scope R_scope.\nUnset Lia Cache.\nUnset Nra Cache."
_SAMPLES = [sympy.Rational(number) for number in (1, 0, -1, 2, -2, "1/2", "-1/2")]
"""Every declaration that the kernel understands admits one of these."""


def to_coq(result: Result) -> str:
    """A proved scalar claim as the text of a .v file, which `coqc` compiles by itself.

    The file ends with the theorem `claim`, about Coq's own reals. Its conclusion says that every term of the
    statement exists, and that the statement holds. Writing it needs no Coq.

    >>> import theory
    >>> x = sympy.Symbol("x")
    >>> text = to_coq(theory.check(theory.Claim("line", sympy.log(x) <= x - 1, given=[x > 0])))
    >>> print(text[text.index("Theorem") : text.rindex("Proof.")])
    Theorem claim :
      forall (x : R),
      x > 0 ->
      x > 0 /\\
      ln x <= x - 1.
    <BLANKLINE>

    Args:
        result: what `check` or `recheck` returned.

    Raises:
        ValueError: if the claim is not scalar, has no certificate, or needs something that the export lacks.
    """
    if not isinstance(result, Result):
        raise TypeError("to_coq takes a result, since it needs the proof: call to_coq(check(claim))")
    try:
        with sympy.evaluate(True):
            return _file(_derivation_of(result))
    except Unsupported as cause:
        raise ValueError(f"{result.claim.id} cannot be exported to Coq: {cause}") from None


def _derivation_of(result: Result) -> Derivation:
    if result.verdict != Verdict.PROVED:
        raise Unsupported(f"it is {result.verdict}, and only a proved claim has a proof")
    if not result.claim.is_scalar:
        raise Unsupported(
            "it is not scalar, but speaks of sequences, matrices or the quantities of an object"
        )
    if result.proof is None:
        raise Unsupported("it was proved without a certificate; try check(claim, effort='full')")
    if result.proof.derivation.problem.assumed:
        raise Unsupported("it uses a lemma that is not scalar")
    return result.proof.derivation


def _file(derivation: Derivation) -> str:
    lemmas = _Lemmas()
    statement, proof = _theorem(derivation, lemmas)
    body = "\n\n".join([*lemmas.texts, f"{statement}\n{proof}"])
    definitions = library.needed_by(statement)
    others = [name for name in library.needed_by(body) if name not in definitions]
    entries = library.entries()
    imports = [_IMPORTS, _INTERVALS] if "elementary" in others else [_IMPORTS]
    sections = [
        f"(* The claim {syntax.harmless(derivation.claim.id)}, from lemmacheck. It is stated last. *)",
        "\n".join([*imports, _SETTINGS]),
        *(entries[name] for name in definitions),
        "(* Nothing from here to the theorem bears on what it says. *)",
        *(entries[name] for name in others),
        body,
    ]
    return "\n\n".join(sections) + "\n"


def _theorem(derivation: Derivation, lemmas: "_Lemmas") -> tuple[str, str]:
    """The statement of the theorem, and its proof."""
    problem = derivation.problem
    claim = derivation.claim
    scope = Scope()
    script = Script(derivation.steps, problem.goal)
    lines = []
    constants = {}
    for symbol, value in derivation.constants.items():
        line, constants[symbol] = _constant(script, scope, symbol, value)
        lines.append(line)
    names = {symbol: scope.bind(symbol, as_integer=bool(symbol.is_integer)) for symbol in problem.symbols}
    if names:
        lines.append(f"forall {' '.join(f'({name} : {_type(symbol)})' for symbol, name in names.items())},")
        script.write(f"intros {' '.join(names.values())}")
    for symbol, name in names.items():
        if symbol.is_integer:
            scope.learn(Compare(symbol, "integer"), use("integer_IZR", name))
        for condition in conjuncts(declared(symbol)):
            if condition not in scope.known:
                lines.append(f"{scope.proposition(condition).text} ->")
                scope.learn(condition, _introduced(script, scope))
    transcriber = Transcriber(scope, constants)
    hypotheses = []
    for typed in claim.given.values():
        formula = transcriber.formula(typed)
        lines.append(f"{formula.code.at(syntax.Level.OR)} ->")
        hypotheses.append(Source(_introduced(script, scope), formula))
    conclusion = transcriber.formula(claim.statement)
    parts = [part.code.at(syntax.Level.AND - 1) for part in conclusion.parts] or [conclusion.code.text]
    lines.append(" /\\\n  ".join(parts) + ".")
    script.deduce(scope, problem.hypotheses, hypotheses)
    _prove(script, scope, derivation, lemmas)
    script.write(f"exact {established(scope, conclusion)}")
    renamed = [
        f"(* {name} stands for {syntax.harmless(symbol.name)} *)"
        for symbol, name in names.items()
        if name != symbol.name
    ]
    statement = "\n".join([*renamed, "Theorem claim :", *(f"  {line}" for line in lines)])
    return statement, "\n".join(["Proof.", *script.lines, "Qed."])


def _type(symbol: sympy.Symbol) -> str:
    return "Z" if symbol.is_integer else "R"


def _introduced(script: Script, scope: Scope) -> str:
    label = scope.label()
    script.write(f"intro {label}")
    return label


def _constant(
    script: Script, scope: Scope, symbol: sympy.Symbol, value: sympy.Rational
) -> tuple[str, Expression]:
    """The line that says that a constant exists, and the constant, for which the proof takes `value`."""
    if not logic.is_fully_declared(symbol):
        raise Unsupported(f"the assumptions on the constant {symbol} say more than a sign and a parity")
    name = scope.bind(symbol, as_integer=bool(symbol.is_integer))
    label = scope.label()
    literal = f"({scope.code(value).text})%{_type(symbol)}"
    script.write(f"assert (exists {name} : {_type(symbol)}, {name} = {literal}) as [{name} {label}] by eauto")
    script.write(f"exists {name}")
    constant = rewritten(scope, scope.code(symbol), value, f"now rewrite {label}")
    line = f"exists {name} : {_type(symbol)},"
    for condition in conjuncts(declared(symbol)):
        if condition != Compare(symbol, "integer"):
            formula = instantiated(scope, condition, {symbol: constant})
            line += f" {formula.code.text} /\\"
            script.write(f"split; [ exact {established(scope, formula)} | ]")
    return line, constant


def _prove(script: Script, scope: Scope, derivation: Derivation, lemmas: "_Lemmas") -> None:
    """Write the proof of the kernel's goal, where its hypotheses are known."""
    problem = derivation.problem
    steps = list(each_step(derivation.steps))
    mentioned = [problem.premises, *(step.inference.gives for step in steps)]
    local = {step.inference.fresh for step in steps}
    for symbol in parts_in(logic.All(tuple(mentioned))):
        if symbol.is_Symbol and symbol not in local and symbol not in scope.names:
            _any_value(script, scope, symbol)
    proved = {lemma.claim: lemma for lemma in derivation.lemmas}
    for instance in derivation.claim.uses:
        if instance.claim in proved:
            _apply(script, scope, derivation, instance, proved[instance.claim], lemmas)
    script.reach(scope, derivation.steps, problem.goal)


def _any_value(script: Script, scope: Scope, symbol: sympy.Symbol) -> None:
    """Introduce a symbol that only a lemma or a step mentions. Any value that it may take will do."""
    condition = declared(symbol)
    value = next(value for value in _SAMPLES if logic.substitute(condition, {symbol: value}) == TRUE)
    witness = established(scope, instantiated(scope, condition, {symbol: plain(scope, value)}))
    name = scope.bind(symbol)
    label = scope.label()
    statement = f"exists {name} : R, {scope.proposition(condition).text}"
    script.write(f"assert ({statement}) as [{name} {label}] by (exists {scope.code(value)}; exact {witness})")
    scope.learn(condition, label)


def _premises(problem: Problem) -> Condition:
    return all_of(*map(declared, problem.symbols), problem.hypotheses)


class _Lemmas:
    """The claims that a proof uses, each proved once, in the kernel's own reading."""

    def __init__(self) -> None:
        self.texts: list[str] = []
        self._names: dict[Claim, str] = {}

    def name(self, derivation: Derivation) -> str:
        if derivation.claim not in self._names:
            problem = derivation.problem
            scope = Scope()
            script = Script(derivation.steps, problem.goal)
            variables = "".join(f" ({scope.bind(symbol)} : R)" for symbol in problem.symbols)
            statement = syntax.arrow(scope.proposition(_premises(problem)), scope.proposition(problem.goal))
            scope.learn(_premises(problem), _introduced(script, scope))
            _prove(script, scope, derivation, self)
            script.write(f"exact {evidence.proof_of(scope, problem.goal)}")
            name = self._names[derivation.claim] = f"lemma'{len(self._names) + 1}"
            comment = f"(* {syntax.harmless(derivation.claim.id)} *)"
            heading = f"Lemma {name}{variables} :\n  {statement.text}."
            self.texts.append("\n".join([comment, heading, "Proof.", *script.lines, "Qed."]))
        return self._names[derivation.claim]


def _apply(
    script: Script,
    scope: Scope,
    derivation: Derivation,
    instance: Instance,
    lemma: Derivation,
    lemmas: _Lemmas,
) -> None:
    """Prove the premises that the kernel draws from one use of a lemma."""
    problem = lemma.problem
    terms = {symbol: read(instance.substitution.get(symbol, symbol))[0] for symbol in problem.symbols}

    def sources(where: Scope, changes: Values) -> list[Source]:
        values = {symbol: restated(where, term, changes) for symbol, term in terms.items()}
        formula = implication(
            *(instantiated(where, side, values) for side in (_premises(problem), problem.goal))
        )
        kept = [symbol for symbol, term in terms.items() if term == symbol and symbol not in changes]
        known = [
            Source(where.known[part], Formula(where.proposition(part), part))
            for symbol in kept
            for part in conjuncts(declared(symbol))
        ]
        applied = use(lemmas.name(lemma), *(value.code for value in values.values()))
        return [Source(syntax.joined([applied, *(source.proof for source in known)]), formula)]

    here, *elsewhere = Problem(derivation.claim, [(instance, problem)], constants=derivation.constants).lemmas
    if script.lacking(scope, here):
        for symbol in terms.values():
            for part in symbol.free_symbols:
                if part not in scope.names:
                    _any_value(script, scope, part)
        script.deduce(scope, here, sources(scope, {}))
    integers = [
        part
        for part in parts_in(here)
        if part.is_Symbol and part.is_integer and logic.is_fully_declared(part)
    ]
    for symbol, general in zip(integers, elsewhere, strict=True):
        if isinstance(general, Ranging) and script.lacking(scope, general):
            index = stand_in(general.over.variable("k"))

            def body(inner: Scope, general: Ranging = general, index: sympy.Symbol = index) -> Formula:
                return instantiated(inner, general.body, {general.index: plain(inner, index)})

            with script.at_member(scope, index, general.over, lambda inner: body(inner).code) as (
                label,
                inner,
            ):
                (source,) = sources(inner, {symbol: plain(inner, index)})
                script.write(logically([source.proof], source.formula, body(inner)))
            scope.learn(general, label)
