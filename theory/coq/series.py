"""Geometric series. The kernel reads one as its closed form, which Coq has to prove equal to the limit."""

import sympy

from theory.coq import evidence, syntax
from theory.coq.expressions import (
    Body,
    Expression,
    abbreviation,
    built,
    counting,
    difference,
    equation,
    plain,
    restated,
)
from theory.coq.formulas import Formula, comparison, established, some_of
from theory.coq.scope import Scope
from theory.coq.syntax import applied, by, use
from theory.language.formulas import Unsupported
from theory.language.functions.algebraic import Reciprocal
from theory.language.functions.exponential import Exp, Power
from theory.language.functions.piecewise import Abs
from theory.language.logic import TRUE, conjuncts
from theory.language.ranges import From
from theory.language.series import geometric_series
from theory.language.terms import ONE, ZERO, Term, evidently_positive, substitute, symbols_in


def geometric(scope: Scope, index: sympy.Symbol, first: Expression, body: Body) -> tuple[Expression, Formula]:
    """The series of `body` from `first` on, and the formula that it converges, which has to be known."""
    inner = scope.inside()
    name = inner.bind(index)
    evidence.admit(inner, index, From(first.term), "_")
    each = body(inner, plain(inner, index))
    count = sympy.Dummy("s", integer=True, nonnegative=True)
    steps = inner.bind(count)
    natural = inner.label()
    evidence.admit(inner, count, From(0), natural)
    later = body(inner, built(inner, sympy.Add, first, plain(inner, count)))
    closed = geometric_series(later.term, count)
    if closed is None:
        raise Unsupported("it holds an infinite series that is not geometric")
    if not scope.known.keys() >= set(conjuncts(closed[1])):
        raise Unsupported("it holds an infinite series in a hypothesis, in a case or inside a sum")
    ratio, grows = _ratio(inner, later.term, count)
    head = restated(scope, later.term, {count: plain(scope, 0)})
    small = comparison(scope, built(scope, Abs, ratio), "<", plain(scope, 1))
    converges = established(scope, some_of(small, comparison(scope, head, "=", plain(scope, 0))))
    summand = syntax.function(name, each.code)
    same = f"(fun {steps} {natural} => {equation(inner, later)})"
    proof = use("geometric", summand, first.code, grows, same, converges)
    value = built(scope, sympy.Mul, head, built(scope, Reciprocal, difference(plain(scope, 1), ratio)))
    summable = Formula(applied("summable", summand, first.code), TRUE, facts=(use("proj1", proof),))
    return abbreviation(scope, applied("series", summand, first.code), value, use("proj2", proof)), summable


def _ratio(scope: Scope, term: Term, count: sympy.Symbol) -> tuple[Expression, str]:
    """What `term` is multiplied by when `count` grows by 1, with the proof."""
    if count not in symbols_in(term):
        return plain(scope, 1), use("ratio_const", scope.code(term))
    if term.is_Mul:
        ratios, proofs = zip(*(_ratio(scope, factor, count) for factor in term.args), strict=True)
        return built(scope, sympy.Mul, *ratios), evidence.folded("ratio_mul", list(proofs))
    if term.is_Pow:
        ratio, proof = _ratio(scope, term.base, count)
        return built(scope, sympy.Pow, ratio, plain(scope, term.exp)), use("ratio_pow", term.exp, proof)
    if isinstance(term, Reciprocal):
        ratio, proof = _ratio(scope, term.args[0], count)
        return built(scope, Reciprocal, ratio), use("ratio_inv", proof)
    exponent = term.args[-1]
    start = substitute(exponent, {count: ZERO})
    rate = plain(scope, substitute(exponent, {count: ONE}) - start)
    function = syntax.function(scope.code(count).text, scope.code(exponent))
    linear = [function, scope.code(start), rate.code, by("intro; cbv beta; algebra")]
    if isinstance(term, Exp):
        return built(scope, Exp, rate), use("ratio_exp", *linear)
    base = plain(scope, term.args[0])
    if evidently_positive(base.term):
        proof = use("ratio_power_pos", base.code, *linear, evidence.positive(scope, base.term))
    else:
        naturals = [evidence.proof_of(scope, counting(part)) for part in (start, rate.term)]
        proof = use("ratio_power_natural", base.code, *linear, *naturals)
    return built(scope, Power, base, rate), proof
