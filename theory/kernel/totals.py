"""The rules that turn a claim about sums, expectations, products or integrals into one about a term."""

import sympy

from theory.kernel.steps import Branch, Inference, require, rule
from theory.language import calculus, terms
from theory.language.functions.exponential import Exp, Log
from theory.language.integrals import Integral, integrable
from theory.language.logic import FALSE, TRUE, Compare, all_of, compare, implies
from theory.language.ranges import Integers, Interval, Outcomes, Range, Reals
from theory.language.terms import Local, Term, symbols_in
from theory.language.totals import Expectation, Product, Sum


def total(index: Local, over: Integers | Outcomes, body: Term) -> Term:
    """The sum of `body` over a proper range, or its expectation."""
    if index not in symbols_in(body):
        return body * over.size
    return (Sum if isinstance(over, Integers) else Expectation).of(index, over, body)


def _require_index(index: Local, over: Range, *fixed: Term) -> None:
    require(index == over.variable(index.name), f"{index} is declared to be more than its range gives")
    require(all(isinstance(term, sympy.Expr) for term in fixed), "a coefficient is not a term")
    require(all(index not in symbols_in(term) for term in (over, *fixed)), f"a constant depends on {index}")


@rule
def termwise(
    index: Local,
    over: Integers | Outcomes,
    sign: Compare,
    parts: tuple[tuple[Term, Term], ...],
    potential: Term,
) -> Inference:
    """A combination of totals has the sign that the same combination of their terms has at every index.

    `parts` pairs each coefficient with its term. The differences of `potential` join them, and telescope.
    Of `sign`, only the relation counts.
    """
    _require_index(index, over, *(coefficient for coefficient, _ in parts))
    require(sign.relation in (">", ">=", "=="), "a sum has only the sign of its terms")
    each = sympy.Add(*(coefficient * body for coefficient, body in parts))
    whole = sympy.Add(*(coefficient * total(index, over, body) for coefficient, body in parts))
    if isinstance(over, Integers):
        each += potential - terms.substitute(potential, {index: index - 1})
        whole += terms.substitute(potential, {index: over.last}) - terms.substitute(
            potential, {index: over.first - 1}
        )
    applies = all_of(over.proper(), compare(over.size, ">") if sign.relation == ">" else TRUE)
    branch = Branch(over.contains(index), compare(each, sign.relation))
    return Inference(implies(applies, compare(whole, sign.relation)), branches=[branch], fresh=index)


@rule
def holder(index: Local, over: Integers | Outcomes, mean: Term, factors: tuple[Term, ...]) -> Inference:
    """Hölder's inequality, and so Cauchy-Schwarz: from f^k <= g_1 ... g_k to the same for totals."""
    _require_index(index, over)
    require(factors and all(isinstance(factor, sympy.Expr) for factor in factors), "a factor is not a term")
    count = len(factors)
    each = all_of(
        *(compare(factor, ">=") for factor in factors), compare(sympy.Mul(*factors), ">=", mean**count)
    )
    whole = compare(
        sympy.Mul(*(total(index, over, f) for f in factors)), ">=", total(index, over, mean) ** count
    )
    return Inference(
        implies(over.proper(), whole), branches=[Branch(over.contains(index), each)], fresh=index
    )


@rule
def product_by_logs(index: Local, over: Integers, factor: Term) -> Inference:
    _require_index(index, over)
    equal = compare(Product.of(index, over, factor), "==", Exp(total(index, over, Log(factor))))
    branch = Branch(over.contains(index), compare(factor, ">"))
    return Inference(implies(over.proper(), equal), branches=[branch], fresh=index)


@rule
def factorwise(index: Local, over: Integers, smaller: Term, larger: Term) -> Inference:
    """Products of nonnegative factors compare as their factors do."""
    _require_index(index, over)
    each = all_of(compare(smaller, ">="), compare(larger, ">=", smaller))
    low, high = (Product.of(index, over, factor) for factor in (smaller, larger))
    whole = all_of(compare(low, ">="), compare(high, ">=", low))
    return Inference(whole, branches=[Branch(over.contains(index), each)], fresh=index)


@rule
def nonzero_factors(index: Local, over: Integers, factor: Term) -> Inference:
    _require_index(index, over)
    branch = Branch(over.contains(index), compare(factor, "!="))
    return Inference(compare(Product.of(index, over, factor), "!="), branches=[branch], fresh=index)


@rule
def continuous_integrand(variable: Local, over: Interval, integrand: Term) -> Inference:
    _require_index(variable, over)
    branch = Branch(over.closure(variable), calculus.continuous(integrand, variable))
    return Inference(integrable(variable, over, integrand), branches=[branch], fresh=variable)


@rule
def antiderivative(
    variable: Local, over: Interval, integrand: Term, function: Term, above: bool
) -> Inference:
    """The fundamental theorem of calculus, with a derivative `above` the integrand, or else below."""
    _require_index(variable, over)
    low, high = over.args
    smooth = calculus.differentiable(function, variable)
    require(smooth != FALSE, "a function has no derivative")
    direction = 1 if above else -1
    steeper = compare(direction * (calculus.derivative(function, variable) - integrand), ">=")
    closed = Branch(over.closure(variable), calculus.continuous(function, variable))
    rise = terms.substitute(function, {variable: high}) - terms.substitute(function, {variable: low})
    applies = all_of(compare(high, ">=", low), integrable(variable, over, integrand))
    bound = compare(direction * (rise - Integral.of(variable, over, integrand)), ">=")
    branches = [closed, Branch(over.contains(variable), all_of(smooth, steeper))]
    return Inference(implies(applies, bound), branches=branches, fresh=variable)


@rule
def dominated(
    variable: Local, over: Reals, integrand: Term, function: Term, low: Term, high: Term
) -> Inference:
    """A nonnegative integrand below the derivative of a `function` that stays between `low` and `high`."""
    _require_index(variable, over, low, high)
    smooth = calculus.differentiable(function, variable)
    require(smooth != FALSE, "a function has no derivative")
    between = all_of(
        compare(integrand, ">="), compare(calculus.derivative(function, variable), ">=", integrand)
    )
    bounded = all_of(compare(function, ">=", low), compare(high, ">=", function))
    integral = Integral.of(variable, over, integrand)
    bound = all_of(
        compare(integral, ">="), implies(compare(high, ">=", low), compare(high - low, ">=", integral))
    )
    branch = Branch(over.contains(variable), all_of(smooth, between, bounded))
    return Inference(all_of(integrable(variable, over, integrand), bound), branches=[branch], fresh=variable)
