"""Bounds on integrals, from antiderivatives that sympy or the goal suggests. The kernel checks them."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

import sympy

from theory.kernel import totals as rules
from theory.kernel.steps import Step
from theory.language import terms
from theory.language.formulas import SYMPY_FAILURES, Unsupported
from theory.language.functions.algebraic import Reciprocal, Root
from theory.language.functions.exponential import Log
from theory.language.functions.piecewise import Abs, Min
from theory.language.integrals import Integrable, Integral
from theory.language.logic import Compare, Condition, all_of, conjuncts, parts_in
from theory.language.meaning import Reader
from theory.language.notation import written
from theory.language.ranges import Beyond, Interval
from theory.language.terms import ONE, ZERO, Local, Term, symbols_in
from theory.prover.goals import Attempt, Subproof, first_of, new_name, plausible
from theory.prover.reductions.interface import Task

_MOST_OPERATIONS = 14


def ways(task: Task) -> Iterator[Attempt]:
    if not task.hard and any(isinstance(part, Integral | Integrable) for part in parts_in(task.goal)):
        yield partial(_by_bounds, task)


def _by_bounds(task: Task) -> list[Step] | None:
    known = _bounds(task.premises, task.goal, task.later, task.thoroughly)
    steps = task.quickly(task.knowing(known).premises, task.goal) if known else None
    if steps is not None:
        return known + steps
    return first_of(partial(task.through, known, values, task.reduce(True)) for values in _values(known))


def _bounds(premises: Condition, goal: Condition, later: Condition, prove: Subproof) -> list[Step]:
    """What can be shown of the integrals in `goal`. The goals that come `later` may suggest a bound."""
    found: dict[Step, None] = {}
    for part in parts_in(goal):
        if isinstance(part, Integral | Integrable):
            variable = part.over.variable(new_name("s", premises, goal))
            with suppress(Unsupported):
                for shape in _guesses(part, variable, later):
                    found |= dict.fromkeys(_proved(shape, premises, prove))
    return list(found)


def _proved(shape: Step, premises: Condition, prove: Subproof) -> Iterator[Step]:
    sides = [(all_of(premises, branch.assumes), branch.goal) for branch in shape.inference.branches]
    if not all(plausible(*side) for side in sides):
        return
    proofs = []
    for side in sides:
        proof = prove(*side)
        if proof is None:
            return
        proofs.append(tuple(proof))
    yield replace(shape, proofs=tuple(proofs))


def _guesses(whole: Integral | Integrable, variable: Local, later: Condition) -> Iterator[Step]:
    over = whole.over
    integrand = whole.at(variable)
    if isinstance(over, Interval) and isinstance(whole, Integrable):
        yield rules.continuous_integrand(variable, over, integrand)
    for function, at_infinity in _functions(whole, variable, later):
        if isinstance(over, Interval) and isinstance(whole, Integral):
            yield from (
                rules.antiderivative(variable, over, integrand, function, above) for above in (True, False)
            )
        if isinstance(over, Interval | Beyond):
            ends = [terms.substitute(function, {variable: end}) for end in over.args]
            yield rules.dominated(variable, over, integrand, function, *[*ends, at_infinity][:2])


def _functions(
    whole: Integral | Integrable, variable: Local, later: Condition
) -> Iterator[tuple[Term, Term]]:
    """Functions whose derivative may bound the integrand, each with a guess at its limit."""
    integrand = whole.at(variable)
    majorants = integrand.args if isinstance(integrand, Min) else [integrand]
    integral = Integral(*whole.args)
    claims = [part for part in conjuncts(later) if isinstance(part, Compare)]
    bounds = [
        claim.left + claim.right - integral for claim in claims if integral in (claim.left, claim.right)
    ]
    if isinstance(whole.over, Interval):
        majorants = _without_root(integrand, variable, whole.over, bounds) or majorants
    for larger in majorants:
        with suppress(Unsupported, *SYMPY_FAILURES):
            yield _antiderivative(larger, variable, endless=not isinstance(whole.over, Interval))
    for bound in bounds:
        for sign, end in zip((-1, 1), whole.over.args, strict=False):
            if end.is_Symbol and end in symbols_in(bound):
                yield sign * terms.substitute(bound, {end: variable}), ZERO


def _without_root(integrand: Term, variable: Local, over: Interval, bounds: list[Term]) -> list[Term]:
    """For the root of a logarithm, as in Dudley's integral: f <= (f²/c + c)/2, where c bounds the mean."""
    roots = [part for part in sympy.Mul.make_args(integrand) if isinstance(part, Root) and part.args[1] == 2]
    moving = [root for root in roots if variable in symbols_in(root) and root.has(Log)]
    if len(moving) != 1:
        return []
    square = terms.substitute(integrand, {moving[0]: ONE}) ** 2 * moving[0].args[0]
    low, high = over.args
    means = [bound * Reciprocal(high - low) for bound in bounds] or [ONE]
    return [(square * Reciprocal(mean) + mean) / 2 for mean in means]


def _antiderivative(integrand: Term, variable: Local, *, endless: bool) -> tuple[Term, Term]:
    bars = {part: part.args[0] for part in terms.parts_of(integrand) if isinstance(part, Abs)}
    x = sympy.Dummy("x", positive=True)
    plain = written(terms.substitute(integrand, bars), {variable: x}).doit()
    if sympy.count_ops(plain) > _MOST_OPERATIONS or plain.has(sympy.Min, sympy.Max, sympy.Piecewise):
        raise Unsupported("an integrand is too long, or has cases")
    function = sympy.integrate(plain, x, manual=True)
    limit = sympy.limit(function, x, sympy.oo) if endless and not function.has(sympy.Integral) else ZERO
    reader = Reader({x: variable})
    return reader.term(function), reader.term(limit)


def _values(known: list[Step]) -> Iterator[dict[Term, Term]]:
    """For each bound that the steps `known` give: its integral, and the value to put in place of that."""
    for step in known:
        variable, over, integrand, *rest = step.arguments
        if step.name == "antiderivative":
            start, end = (terms.substitute(rest[0], {variable: place}) for place in over.args)
            yield {Integral.of(variable, over, integrand): end - start}
        if step.name == "dominated":
            yield {Integral.of(variable, over, integrand): rest[2] - rest[1]}
