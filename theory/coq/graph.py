"""Proof terms that a product of powers, or a logarithm, stands for a point on the graph of exp."""

from theory.coq import evidence
from theory.coq.expressions import Expression, built, plain, settled
from theory.coq.scope import Scope
from theory.coq.syntax import by, use
from theory.language.functions.algebraic import Reciprocal, Root
from theory.language.functions.exponential import Log, Power, graph_point
from theory.language.terms import Term, factors_of


def on_graph(scope: Scope, term: Term) -> str:
    """The proof that the value of the point for `term` is exp of its exponent."""
    if isinstance(term, Log):
        return use("graph_self", evidence.positive(scope, term.args[0]))
    proofs = []
    logarithms = []
    for factor, power in factors_of(term):
        proof, logarithm = _of_factor(scope, factor)
        proofs.append(proof if power == 1 else use("graph_pow", power, power, by("simpl; algebra"), proof))
        logarithms.append(logarithm)
    exponent = scope.code(graph_point(term).exponent)
    return use("graph_at", exponent, evidence.folded("graph_mul", proofs), by(settled(*logarithms)))


def _of_factor(scope: Scope, factor: Term) -> tuple[str, Expression]:
    if isinstance(factor, Reciprocal):
        proof, logarithm = _of_factor(scope, factor.args[0])
        return use("graph_inv", proof), logarithm
    base = factor.args[0] if isinstance(factor, Root | Power) else factor
    positive = evidence.positive(scope, base)
    if isinstance(factor, Root):
        proof = use("graph_root", factor.args[1], factor.args[1], by("simpl; algebra"), positive)
    elif isinstance(factor, Power):
        proof = use("graph_power", scope.code(factor.args[1]), positive)
    else:
        proof = use("graph_self", positive)
    return proof, built(scope, Log, plain(scope, base))
