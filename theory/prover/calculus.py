"""Proves f(x) >= 0 from f(a) >= 0 and the sign of f' on the way from a to x.

This settles the inequalities that touch at a point, such as the Taylor bounds of exp and log.
"""

import random
from collections.abc import Iterator
from contextlib import suppress
from itertools import product

import sympy
from flint import arb, fmpq

from theory.kernel import rules
from theory.kernel.steps import Step
from theory.language import arithmetic, calculus, terms
from theory.language.facts import evident_sign
from theory.language.formulas import Unsupported
from theory.language.functions.exponential import Exp
from theory.language.functions.record import Function
from theory.language.logic import (
    FALSE,
    Compare,
    Condition,
    all_of,
    compare,
    conjuncts,
    declared,
    parts_in,
    substitute,
)
from theory.language.terms import ONE, ZERO, Local, Node, Term, is_constant, is_variable
from theory.prover.goals import Subproof, after, assuming, gained, new_name, plausible
from theory.reals.evaluation import PRECISIONS, Evaluator, decide

_MOST_OPERATIONS = 80
_MOST_VARIABLES = 4
_LARGEST_END = 1000
_SIMPLE_ANCHORS = (ZERO, ONE, sympy.S.Half, Exp(1), Exp(-1))
_TRIAL = Local("trial", real=True)
_NEGLIGIBLE = 2.0**-60


def by_monotonicity(
    premises: Condition, goal: Condition, prove: Subproof, settle: Subproof, *, touching: bool
) -> list[Step] | None:
    """Steps to `goal` by the mean value theorem. `prove` shows the signs, and `settle` what is then easy.

    The anchor a is a simple point at which f vanishes if `touching`, and else an end of the range of x.
    """
    if not isinstance(goal, Compare) or goal.relation not in (">", ">="):
        return None
    variables = sorted(_unknowns(goal.gap), key=sympy.default_sort_key)
    if sympy.count_ops(goal.gap) > _MOST_OPERATIONS or len(variables) > _MOST_VARIABLES:
        return None
    for x in variables:
        if calculus.differentiable(terms.substitute(goal.gap, {x: _TRIAL}), _TRIAL) == FALSE:
            continue
        for anchor in _anchors(goal.gap, x, _with_sign(premises, x), touching):
            with suppress(Unsupported):
                steps = _from_anchor(premises, goal, x, anchor, prove, settle)
                if steps is not None:
                    return steps
    return None


def by_concavity(
    premises: Condition, goal: Condition, prove: Subproof, settle: Subproof
) -> list[Step] | None:
    """A concave f that is not negative at both ends of the range of x is not negative between them.

    Where f' is at least 0, f has risen from the left end; elsewhere it falls to the right end.
    """
    if not isinstance(goal, Compare) or goal.relation != ">=" or sympy.count_ops(goal.gap) > _MOST_OPERATIONS:
        return None
    for x in _unknowns(goal.gap):
        known = _with_sign(premises, x)
        for lower, upper in product(_bounds(known, x, lower=True), _bounds(known, x, lower=False)):
            with suppress(Unsupported):
                steps = _between_ends(premises, goal, x, (lower.right, upper.left), prove, settle)
                if steps is not None:
                    return steps
    return None


def _between_ends(
    premises: Condition, goal: Compare, x: Term, ends: tuple[Term, Term], prove: Subproof, settle: Subproof
) -> list[Step] | None:
    t = Local(new_name("t", premises, goal), real=True)
    u = Local(new_name("u", premises, goal), real=True)
    f = terms.substitute(goal.gap, {x: t})
    if calculus.differentiable(f, t) == FALSE:
        return None
    slope = terms.substitute(calculus.derivative(f, t), {t: u})
    fixed = all_of(*(part for part in conjuncts(premises) if x not in parts_in(part)))
    inside = all_of(Compare(u, ">", ends[0]), Compare(ends[1], ">", u))
    bending = rules.mean_value(u, -slope, t, x, False).inference.branches[1].goal
    at_ends = all_of(*(compare(terms.substitute(f, {t: end}), ">=") for end in ends))
    if not (plausible(all_of(fixed, inside), bending) and plausible(premises, at_ends)):
        return None
    concave = _prove_sign(all_of(fixed, inside), bending, prove)
    steps = None if concave is None else prove(premises, at_ends)
    for direction in (1, -1):
        low, high = (ends[0], x) if direction > 0 else (x, ends[1])
        outer = rules.mean_value(t, direction * f, low, high, False)
        inner = rules.mean_value(u, -slope, *(t, x)[::direction], False)
        interior = all_of(Compare(x, ">", ends[0]), Compare(ends[1], ">", x))
        case = all_of(interior, compare(direction * terms.substitute(slope, {u: x}), ">="))
        if steps is None or concave is None:
            return None
        rising = _nested_mean_values(all_of(premises, case), outer, inner, inside, concave, settle)
        steps = after(steps, assuming(case, outer.inference.gives, rising))
    return None if steps is None else after(steps, settle(all_of(premises, gained(steps)), goal))


def _nested_mean_values(
    premises: Condition, outer: Step, inner: Step, inside: Condition, concave: list[Step], settle: Subproof
) -> list[Step] | None:
    closed, between = outer.inference.branches
    within = all_of(premises, between.assumes)
    proofs = [
        settle(all_of(within, inner.inference.branches[0].assumes), inner.inference.branches[0].goal),
        settle(all_of(within, inner.inference.branches[1].assumes), inside),
        settle(all_of(premises, closed.assumes), closed.goal),
        settle(all_of(within, inner.inference.gives), between.goal),
    ]
    inner_continuity, placing, continuity, sign = proofs
    if inner_continuity is None or placing is None or continuity is None or sign is None:
        return None
    falling_slope = rules.mean_value(*inner.arguments, by=[inner_continuity, placing + concave])
    return [rules.mean_value(*outer.arguments, by=[continuity, [falling_slope, *sign]])]


def _unknowns(term: Term) -> list[Term]:
    """The variables of `term`. A term of a sequence, a sum or a norm counts as one, whatever is inside it."""
    if is_variable(term) or (isinstance(term, Node) and not isinstance(term, Function)):
        return [term]
    return list(dict.fromkeys(unknown for argument in term.args for unknown in _unknowns(argument)))


def _with_sign(premises: Condition, x: Term) -> Condition:
    return all_of(premises, declared(x) if is_variable(x) else evident_sign(x).condition())


def _bounds(premises: Condition, x: Term, *, lower: bool) -> Iterator[Compare]:
    """The premises of the form x >= a or x > a (or the reverse) with a free of x."""
    for part in conjuncts(premises):
        if isinstance(part, Compare) and part.relation in (">", ">="):
            near, far = (part.left, part.right) if lower else (part.right, part.left)
            if near == x and not far.has(x):
                yield part


def _anchors(f: Term, x: Term, premises: Condition, touching: bool) -> list[Term]:
    ends = [bound.right for bound in _bounds(premises, x, lower=True)]
    ends += [bound.left for bound in _bounds(premises, x, lower=False)]
    ends = [end for end in ends if all(abs(number) <= _LARGEST_END for number in end.atoms(sympy.Rational))]
    others = [part for part in _unknowns(f) if part != x]
    candidates = dict.fromkeys([*ends, *_SIMPLE_ANCHORS, *others] if touching else ends)
    return [anchor for anchor in candidates if _seems_to_vanish(f, x, anchor) == touching]


def _seems_to_vanish(f: Term, x: Term, anchor: Term) -> bool:
    """Whether f is 0 at the anchor, where the other variables have arbitrary values between 0 and 1."""
    generator = random.Random(0)
    try:
        there = terms.substitute(f, {x: anchor})
        point = {part: fmpq(generator.randrange(100, 900), 997) for part in _unknowns(there)}
        with arithmetic.precision(PRECISIONS[0]):
            return bool(abs(arithmetic.ball(Evaluator(point).value(there))) < arb(_NEGLIGIBLE))
    except (Unsupported, arithmetic.Unknown):
        return False


def _from_anchor(
    premises: Condition, goal: Compare, x: Term, anchor: Term, prove: Subproof, settle: Subproof
) -> list[Step] | None:
    t = Local(new_name("t", premises, goal), real=True)
    f = terms.substitute(goal.gap, {x: t})
    start = terms.substitute(f, {t: anchor})
    if is_constant(start) and not decide(compare(start, ">="), {}):
        return None
    steps = _prove_sign(premises, compare(start, ">="), prove)
    if steps is None:
        return None
    strict_start = _prove_sign(premises, compare(start, ">"), prove) if goal.relation == ">" else []
    must_rise = strict_start is None
    apart = settle(premises, compare(x, "!=", anchor)) if must_rise else strict_start
    if apart is None:
        return None
    steps += apart
    for direction in (1, -1):
        beyond = Compare(x, ">", anchor) if direction > 0 else Compare(anchor, ">", x)
        side = settle(premises, compare(beyond.right, ">=", beyond.left))
        if side is None:
            side = _rising(premises, direction * f, t, x, beyond, must_rise, prove, settle)
        if side is None:
            return None
        steps += side
    ending = settle(all_of(premises, gained(steps)), goal)
    return None if ending is None else steps + ending


def _rising(
    premises: Condition,
    f: Term,
    t: Local,
    x: Term,
    beyond: Compare,
    strictly: bool,
    prove: Subproof,
    settle: Subproof,
) -> list[Step] | None:
    """That f rises between x and the anchor, on the side of it that `beyond` says."""
    shape = rules.mean_value(t, f, beyond.right, beyond.left, strictly)
    closed, between = shape.inference.branches
    far_ends = _bounds(_with_sign(premises, x), x, lower=beyond.right == x)
    inside = all_of(substitute(beyond, {x: t}), *(substitute(bound, {x: t}) for bound in far_ends))
    placing = settle(all_of(premises, between.assumes), inside)
    if placing is None:
        return None
    # Without x, the problem for t is no larger than the one for x was.
    fixed = all_of(*(part for part in conjuncts(premises) if x not in parts_in(part)))
    slope = _prove_sign(all_of(fixed, inside), between.goal, prove)
    if slope is None:
        return None
    continuity = prove(all_of(premises, closed.assumes), closed.goal)
    if continuity is None:
        return None
    return [rules.mean_value(*shape.arguments, by=[continuity, placing + slope])]


def _prove_sign(premises: Condition, goal: Condition, prove: Subproof) -> list[Step] | None:
    """Prove `goal`, whose last part is a sign, with the fractions in that cancelled first."""
    if not conjuncts(goal) or not isinstance(conjuncts(goal)[-1], Compare):
        return prove(premises, goal)
    *conditions, sign = conjuncts(goal)
    assert isinstance(sign, Compare)
    shorter, nonzero = calculus.cancelled(sign.gap)
    if shorter == sign.gap:
        return prove(premises, goal)
    simpler = all_of(*conditions, nonzero, compare(shorter, sign.relation))
    steps = prove(premises, simpler)
    if steps is None:
        return None
    equal = Step.citing(calculus.cancellation(sign.gap))
    ending = prove(all_of(simpler, equal.inference.gives), sign)
    return None if ending is None else [*steps, equal, *ending]
