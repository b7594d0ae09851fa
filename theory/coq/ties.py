"""Proof terms that a number is exactly 0, such as log 8 - 3 log 2. No interval can show that."""

from collections.abc import Callable, Iterator

import sympy

from theory.coq import evidence
from theory.coq.graph import on_graph
from theory.coq.scope import Scope
from theory.coq.syntax import by, given, use
from theory.language.formulas import Unsupported
from theory.language.functions.algebraic import Reciprocal, Root
from theory.language.functions.exponential import Exp, Log
from theory.language.logic import Compare
from theory.language.terms import ONE, Term, expanded, parts_of

_LARGEST_PRIME = 1000
_HIGHEST_POWER = 64


def vanishing(scope: Scope, number: Term, confirm: Callable[[Scope, Compare], str]) -> str:
    """The proof that `number` is 0, from identities among its parts. `confirm` proves their signs."""
    identities = dict(_identities(scope, parts_of(number)[::-1], confirm))
    gaps = [identity.gap for identity in identities]
    atoms = dict.fromkeys(part for term in (number, *gaps) for part in parts_of(term)[::-1])
    unknowns = {atom: sympy.Dummy() for atom in atoms}
    polynomials = [gap.xreplace(unknowns) for gap in gaps]
    multipliers, rest = [], expanded(number)
    if gaps:
        multipliers, rest = sympy.reduced(
            number.xreplace(unknowns), polynomials, *unknowns.values(), domain="QQ"
        )
    if rest != 0:
        raise Unsupported(
            "its proof needs two numbers to be exactly equal, for a reason that the export lacks"
        )
    back = {unknown: atom for atom, unknown in unknowns.items()}
    zeros = [
        use("mul_zero", scope.code(multiplier.xreplace(back)), proof)
        for multiplier, proof in zip(multipliers, identities.values(), strict=False)
    ]
    return by(given(zeros, "algebra"), scope.proposition(Compare(number, "==")))


def _identities(
    scope: Scope, parts: tuple[Term, ...], confirm: Callable[[Scope, Compare], str]
) -> Iterator[tuple[Compare, str]]:
    """Equations that reduce reciprocals, roots, and exp and log of fractions, each with its proof."""
    exponents = [part.args[0] for part in parts if isinstance(part, Exp) and part.args[0].is_Rational]
    unit = sympy.gcd_list(exponents)
    for part in parts:
        argument = part.args[0] if part.args else ONE
        if isinstance(part, Reciprocal):
            identity = Compare(argument * part, "==", ONE)
            proof = use("Rinv_r", "_", confirm(scope, Compare(argument, "!=")))
        elif isinstance(part, Root):
            identity = Compare(part ** part.args[1], "==", argument)
            proof = use("root_power", part.args[1] - 2, "_", confirm(scope, Compare(argument, ">=")))
        elif isinstance(part, Log) and argument.is_Rational and argument > 0:
            identity, proof = _by_primes(scope, part)
        elif isinstance(part, Exp) and argument.is_Rational and abs(argument / unit) <= _HIGHEST_POWER:
            power = Exp(abs(unit)) ** abs(argument / unit)
            identity = Compare(part, "==", power) if argument > 0 else Compare(part * power, "==", ONE)
            points = on_graph(scope, identity.left), on_graph(scope, identity.right)
            proof = use("equal_exponents", *points, by("algebra"))
        else:
            continue
        if identity.gap != 0:
            yield identity, by(given([proof], "algebra"), scope.proposition(identity))


def _by_primes(scope: Scope, logarithm: Log) -> tuple[Compare, str]:
    factors = sympy.factorrat(logarithm.args[0], limit=_LARGEST_PRIME)
    powers = []
    for prime, count in factors.items():
        point = use("graph_self", evidence.positive(scope, sympy.Integer(prime)))
        power = use("graph_pow", abs(count), abs(count), by("simpl; algebra"), point)
        powers.append(power if count > 0 else use("graph_inv", power))
    proof = use("equal_values", on_graph(scope, logarithm), evidence.folded("graph_mul", powers), by("field"))
    return Compare(
        logarithm, "==", sympy.Add(*(count * Log(prime) for prime, count in factors.items()))
    ), proof
