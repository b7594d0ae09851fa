"""How the rules of `theory.kernel.totals` are replayed, for sums and products over integers."""

from collections.abc import Callable
from typing import Any

import sympy

from theory.coq import evidence, syntax
from theory.coq.expressions import Body, Expression, built, difference, plain, restated, total
from theory.coq.formulas import Formula, all_of, cast, comparison, established, implication, is_integer
from theory.coq.scope import Scope
from theory.coq.script import Script, rule
from theory.coq.syntax import Code, use
from theory.kernel.steps import Step
from theory.language.formulas import Unsupported
from theory.language.functions.exponential import Exp, Log
from theory.language.logic import Compare
from theory.language.ranges import Integers
from theory.language.terms import Local, Term, stand_in, symbols_in
from theory.language.totals import Product, Sum

_SIGNS = {">": ("<", "pos"), ">=": ("<=", "nonneg"), "==": ("=", "zero")}


class _Range:
    """The range of a step's index."""

    def __init__(self, script: Script, scope: Scope, step: Step) -> None:
        self.script = script
        self.scope = scope
        self.step = step
        self.index, self.over = step.arguments[:2]
        self.first, self.last = (plain(scope, end) for end in self.over.args)
        self.limits = f"{self.first.code} {self.last.code}"
        self.size = built(scope, sympy.Add, difference(self.last, self.first), plain(scope, 1))
        sized = comparison(scope, plain(scope, 0), "<=", self.size)
        self.proper = all_of(is_integer(scope, self.first), is_integer(scope, self.last), sized)

    def body(self, term: Term) -> Body:
        return lambda scope, at: restated(scope, term, {self.index: at})

    def function(self, body: Body) -> Code:
        inner, at = self._opened()
        return syntax.function(at.code.text, body(inner, at).code)

    def _opened(self) -> tuple[Scope, Expression]:
        inner = self.scope.inside()
        inner.bind(self.index)
        evidence.admit(inner, self.index, self.over, "_")
        return inner, plain(inner, self.index)

    def product(self, term: Term) -> Expression:
        return total(self.scope, Product, stand_in(self.index), self.first, self.last, self.body(term))

    def sum(self, body: Body) -> tuple[Expression, str]:
        """The sum of `body` as the kernel writes it, and the proof that this is what it adds up to."""
        inner, at = self._opened()
        each = body(inner, at)
        if self.index not in symbols_in(each.term):
            return built(self.scope, sympy.Mul, each, self.size), use("adds_const", each.code, self.limits)
        whole = total(self.scope, Sum, stand_in(self.index), self.first, self.last, body)
        return whole, use("adds_itself", self.function(body), self.limits)

    def pointwise(self, formula: Callable[[Scope, Expression], Formula]) -> str:
        """The proof of `formula` at every index, from the step's side proof."""

        def at_index(inner: Scope) -> Formula:
            return formula(inner, plain(inner, self.index))

        asserted = self.script.at_member(
            self.scope, self.index, self.over, lambda inner: at_index(inner).code
        )
        with asserted as (label, inner):
            self.script.reach(inner, self.step.proofs[0], self.step.inference.branches[0].goal)
            self.script.write(f"exact {established(inner, at_index(inner))}")
        return label

    def conclude(self, proof: str, formula: Formula) -> None:
        self.script.deduce(self.scope, self.step.inference.gives, [cast(proof, formula)])


def _signed(scope: Scope, value: Expression, operator: str) -> Formula:
    zero = plain(scope, 0)
    return (
        comparison(scope, value, operator, zero)
        if operator in ("=", "<>")
        else comparison(scope, zero, operator, value)
    )


@rule
def termwise(
    script: Script,
    scope: Scope,
    step: Step,
    index: Local,
    over: Integers,
    sign: Compare,
    parts: Any,
    potential: Term,
) -> None:
    indices = _Range(script, scope, step)
    operator, name = _SIGNS[sign.relation]
    height = indices.body(potential)

    def rise(where: Scope, low: Expression, high: Expression) -> Expression:
        return difference(height(where, high), height(where, difference(low, plain(where, 1))))

    def each(inner: Scope, at: Expression) -> Formula:
        terms = [built(inner, sympy.Mul, plain(inner, c), indices.body(body)(inner, at)) for c, body in parts]
        return _signed(inner, built(inner, sympy.Add, rise(inner, at, at), *terms), operator)

    wholes = [rise(scope, indices.first, indices.last)]
    proofs = [use("adds_telescope", indices.function(height), indices.limits)]
    for coefficient, body in parts:
        whole, proof = indices.sum(indices.body(body))
        wholes.append(built(scope, sympy.Mul, plain(scope, coefficient), whole))
        proofs.append(use("adds_scaled", scope.code(coefficient), proof))
    applies = all_of(indices.proper, _signed(scope, indices.size, "<")) if name == "pos" else indices.proper
    proof = use(f"termwise_{name}", evidence.folded("adds_both", proofs), indices.pointwise(each))
    indices.conclude(proof, implication(applies, _signed(scope, built(scope, sympy.Add, *wholes), operator)))


@rule
def holder(
    script: Script, scope: Scope, step: Step, index: Local, over: Integers, mean: Term, factors: Any
) -> None:
    if len(factors) != 2:
        raise Unsupported("its proof uses Hölder's inequality, of which the export has only Cauchy-Schwarz")
    indices = _Range(script, scope, step)
    bodies = [indices.body(term) for term in (mean, *factors)]

    def below(where: Scope, middle: Expression, *sides: Expression) -> Formula:
        return comparison(
            where, built(where, sympy.Pow, middle, plain(where, 2)), "<=", built(where, sympy.Mul, *sides)
        )

    def each(inner: Scope, at: Expression) -> Formula:
        values = [body(inner, at) for body in bodies]
        return all_of(*(_signed(inner, value, "<=") for value in values[1:]), below(inner, *values))

    wholes, proofs = zip(*map(indices.sum, bodies), strict=True)
    proof = use("cauchy_for_sums", *proofs, indices.pointwise(each))
    indices.conclude(proof, implication(indices.proper, below(scope, *wholes)))


@rule
def product_by_logs(
    script: Script, scope: Scope, step: Step, index: Local, over: Integers, factor: Term
) -> None:
    indices = _Range(script, scope, step)
    body = indices.body(factor)
    whole, adds = indices.sum(lambda inner, at: built(inner, Log, body(inner, at)))
    positive = indices.pointwise(lambda inner, at: _signed(inner, body(inner, at), "<"))
    equal = comparison(scope, indices.product(factor), "=", built(scope, Exp, whole))
    indices.conclude(
        use("product_as_exp", indices.function(body), adds, positive), implication(indices.proper, equal)
    )


@rule
def factorwise(
    script: Script, scope: Scope, step: Step, index: Local, over: Integers, smaller: Term, larger: Term
) -> None:
    indices = _Range(script, scope, step)
    bodies = [indices.body(smaller), indices.body(larger)]

    def ordered(where: Scope, low: Expression, high: Expression) -> Formula:
        return all_of(_signed(where, low, "<="), comparison(where, low, "<=", high))

    each = indices.pointwise(lambda inner, at: ordered(inner, *(body(inner, at) for body in bodies)))
    proof = use("products_compare", *map(indices.function, bodies), indices.limits, each)
    indices.conclude(proof, ordered(scope, indices.product(smaller), indices.product(larger)))


@rule
def nonzero_factors(
    script: Script, scope: Scope, step: Step, index: Local, over: Integers, factor: Term
) -> None:
    indices = _Range(script, scope, step)
    body = indices.body(factor)
    each = indices.pointwise(lambda inner, at: _signed(inner, body(inner, at), "<>"))
    proof = use("product_nonzero", indices.function(body), indices.limits, each)
    indices.conclude(proof, _signed(scope, indices.product(factor), "<>"))
