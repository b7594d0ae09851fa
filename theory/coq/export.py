"""A whole Coq file: the definitions, the lemmas that the proof needs, and the claim as a theorem."""

import sympy

from theory.coq import library, syntax
from theory.coq.expressions import Expression, rewritten
from theory.coq.formulas import Source, established, instantiated
from theory.coq.lemmas import Lemmas
from theory.coq.scope import Scope
from theory.coq.script import Script
from theory.coq.statement import Transcriber
from theory.coq.syntax import use
from theory.kernel.derivation import Derivation
from theory.language import logic
from theory.language.formulas import Unsupported
from theory.language.logic import Compare, conjuncts, declared
from theory.result import Result
from theory.verdict import Verdict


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
    if sympy.Tuple(result.claim.statement, *result.claim.given.values()).has(sympy.Integral):
        raise Unsupported("it speaks of an integral or an expectation")
    if result.proof is None:
        raise Unsupported("it was proved without a certificate; try check(claim, effort='full')")
    for theorem in result.proof.derivation.theorems:
        raise Unsupported(f"it cites the theorem {theorem.id}, whose proof the library does not hold")
    return result.proof.derivation


def _file(derivation: Derivation) -> str:
    lemmas = Lemmas()
    statement, proof = _theorem(derivation, lemmas)
    title = f"(* The claim {syntax.harmless(derivation.claim.id)}, from lemmacheck. It is stated last. *)"
    body = "\n\n".join([*lemmas.texts, f"{statement}\n{proof}"])
    return "\n\n".join([title, library.preamble(body, statement), body]) + "\n"


def _theorem(derivation: Derivation, lemmas: Lemmas) -> tuple[str, str]:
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
                scope.learn(condition, script.introduce(scope))
    transcriber = Transcriber(scope, constants)
    hypotheses = []
    for typed in claim.given.values():
        formula = transcriber.formula(typed)
        lines.append(f"{formula.code.at(syntax.Level.OR)} ->")
        hypotheses.append(Source(script.introduce(scope), formula))
    script.deduce(scope, problem.hypotheses, hypotheses)
    lemmas.prove(script, scope, derivation)
    conclusion = transcriber.formula(claim.statement)
    parts = [part.code.at(syntax.Level.AND - 1) for part in conclusion.parts] or [conclusion.code.text]
    lines.append(" /\\\n  ".join(parts) + ".")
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
