"""Proves a claim about layers or defined quantities: its lemmas' hypotheses, its outline, and then itself.

Such a claim has too many premises to hand to z3 at once. Each goal gets those that bear on it.
"""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from enum import IntEnum
from functools import partial

import sympy

from theory.kernel import rules, totals
from theory.kernel.problem import Application, Problem
from theory.kernel.steps import Step
from theory.language import terms
from theory.language.calculus import cancelled
from theory.language.formulas import Unsupported
from theory.language.functions.algebraic import Reciprocal, Root
from theory.language.logic import (
    FALSE,
    TRUE,
    Compare,
    Condition,
    Ranging,
    compare,
    conjuncts,
    disjuncts,
    implies,
    negate,
    some_of,
)
from theory.language.matrices.algebra import Matrix, name_of
from theory.language.matrices.layers import Shaped, entrywise_distance
from theory.language.matrices.measures import Frobenius, Norm
from theory.language.quantifiers import hypothesis
from theory.language.ranges import Integers, Outcomes
from theory.language.terms import ONE, ZERO, Term, expanded, factors_of
from theory.language.totals import Product, Sum
from theory.prose.sentences import plain
from theory.prover.goals import assuming, new_name
from theory.prover.norm_calculus.bounds import Bounds
from theory.prover.norm_calculus.depth import Closure
from theory.prover.norm_calculus.knowledge import Knowledge, unknowns
from theory.prover.strategy import Strategy
from theory.solver.queries import Budget

_SHARE_OF_A_GOAL = 0.5
"""Of the claim's budget. Each goal has that anew, and the first that fails ends the attempt."""


class Patience(IntEnum):
    """How far the search for one goal goes. Its value is the number of circles of facts that are tried."""

    HASTY = 2
    """For a goal that may well be false, before other ways have been tried."""
    GUESS = 3
    """For what an induction needs: every way with numbers."""
    FULL = 4
    """Also the slow search for laws of linear algebra."""


class Outline:
    """The attempt on one problem. It has the attributes of a `Strategy` that a check reads."""

    def __init__(self, problem: Problem, budget: Budget) -> None:
        self._problem = problem
        self._budget = budget
        self._each = int(budget.total * _SHARE_OF_A_GOAL)
        self.known: list[Step] = []
        self.remarks: list[str] = []

    def steps(self) -> list[Step] | None:
        problem = self._problem
        known = Knowledge(conjuncts(problem.premises), self._renewed)
        waiting = [use for use in problem.applications if not use.lemma.is_scalar]
        known.set_aside.update(implies(use.premise, use.conclusion) for use in waiting if use.premise != TRUE)
        outline = [hypothesis(problem.reader, step, []) for step in problem.claim.outline]
        for goal in [*outline, problem.goal]:
            for use in list(waiting):
                if goal is problem.goal or _bears_on(use.conclusion, goal):
                    waiting.remove(use)
                    self._apply(known, use)
            if not show(known, goal):
                part = next(part for part in conjuncts(goal) if not known.has(part))
                if known.failures:
                    self.remarks.append(f"The layers need {plain(known.failures[0])}, which was not shown.")
                elif goal is not problem.goal:
                    self.remarks.append(f"The step {plain(part)} of its outline was not shown.")
                return None
            known.failures.clear()
        return known.steps

    def _apply(self, known: Knowledge, use: Application) -> None:
        for part in conjuncts(use.premise):
            if not show(known, part):
                self.remarks.append(f"The lemma {use.lemma.id} needs {plain(part)}, which was not shown.")
                return
        known.conclude(implies(use.premise, use.conclusion), use.conclusion, known.has)

    def _renewed(self) -> Budget:
        self._budget.total = self._each
        return self._budget


def _bears_on(conclusion: Condition, goal: Condition) -> bool:
    """Whether `goal` speaks of the side that a lemma bounds. The steps before may serve its hypotheses."""
    bounded = conjuncts(conclusion)[-1]
    while isinstance(bounded, Ranging):
        bounded = bounded.body
    return isinstance(bounded, Compare) and bool(unknowns(Compare(bounded.right, "==")) & _within(goal))


def _within(goal: Condition) -> frozenset[Term]:
    parts = (_within(part.body) if isinstance(part, Ranging) else unknowns(part) for part in conjuncts(goal))
    return frozenset().union(*parts)


def show(known: Knowledge, goal: Condition, patience: Patience = Patience.FULL) -> bool:
    """Add `goal` to what is known, with the steps to it; or answer False."""
    return all(known.has(part) or _show_part(known, part, patience) for part in conjuncts(goal))


_guess = partial(show, patience=Patience.GUESS)


def _show_part(known: Knowledge, goal: Condition, patience: Patience) -> bool:
    if isinstance(goal, Ranging):
        return goal.every and _for_every(known, goal, patience)
    if goal == FALSE:
        return False
    with suppress(Unsupported):
        if not isinstance(goal, Compare):
            return known.by_numbers(goal, hops=1) or _implication(known, goal, patience)
        inner = known.branch()
        if _comparison(inner, goal, patience):
            known.take(inner.enclosed(goal))
    return known.has(goal)


def _implication(known: Knowledge, goal: Condition, patience: Patience) -> bool:
    *denied, conclusion = disjuncts(goal)
    case = negate(some_of(*denied))
    inner = known.branch(case)
    if show(inner, conclusion, patience):
        known.take(*assuming(case, conclusion, inner.steps) or ())
    return known.has(goal)


def _for_every(known: Knowledge, goal: Ranging, patience: Patience) -> bool:
    index = goal.over.variable(new_name("j", *known.facts, goal))
    inner = known.branch(goal.over.contains(index))
    body = goal.at(index)
    if not show(inner, body, patience):
        return False
    exception = negate(goal)
    assert isinstance(exception, Ranging)
    choice = rules.choose(exception, index, by=[[*inner.steps, rules.clash(body)]])
    known.take(rules.have(goal, by=[[choice]]))
    return True


def _comparison(known: Knowledge, goal: Compare, patience: Patience) -> bool:
    known.instantiate([goal.left, goal.right])
    if known.by_numbers(goal, hops=1):
        return True
    if goal.relation == ">=" and isinstance(goal.right, Norm):
        closure = Closure(known, _guess, goal)
        is_stated = any(goal.right in unknowns(fact) for fact in known.stated())
        if closure.applies:
            return (is_stated and known.by_numbers(goal)) or closure.prove() or _by_structure(known, goal)
    stated = {unknown for fact in known.stated() for unknown in unknowns(fact)}
    smaller = {unknown for unknown in unknowns(Compare(goal.right, "==")) if isinstance(unknown, Norm)}
    quick: list[Callable[[Knowledge, Compare], bool]] = [
        _by_height,
        _by_factors,
        partial(_by_terms, patience=Patience.HASTY),
        partial(Knowledge.by_numbers, hops=patience),
    ]
    # Numbers alone cannot bound a norm of which no fact speaks.
    quick.insert(len(quick) if smaller <= stated else 1, partial(_by_structure, hops=Patience.HASTY))
    if unknowns(goal) <= stated:
        quick.insert(0, partial(Knowledge.by_numbers, hops=Patience.HASTY))
    found = any(way(known, goal) for way in quick)
    if found or patience == Patience.HASTY:
        return found
    if _by_structure(known, goal, patience):
        return True
    if any(known.by(known.thoroughly, near, goal) for near in known.circles(goal, Patience.HASTY)):
        return True
    return patience == Patience.FULL and (_by_terms(known, goal, patience) or _by_reductions(known, goal))


def _by_height(known: Knowledge, goal: Compare) -> bool:
    """A bounded activation: its norm is at most its height, times the root of the number of entries."""
    if not isinstance(goal.right, Frobenius):
        return False
    chains = goal.right.matrix.multiplied_out()
    word = next(iter(chains))
    root = Root(sympy.Mul(*goal.right.matrix.shape), 2)
    if len(chains) != 1 or len(word) != 1 or not isinstance(word[0], Shaped) or not goal.left.has(root):
        return False
    height = terms.substitute(goal.left, {root: ONE})
    step = Step.citing(entrywise_distance(word[0], Matrix(*word[0].shape), ZERO, height))
    return known.apply(step, goal, partial(_guess, known))


def _by_structure(known: Knowledge, goal: Compare, hops: int = Patience.GUESS) -> bool:
    """Bound each norm on the smaller side by its structure, which leaves a claim about numbers."""
    smaller = sorted(unknowns(Compare(goal.right, "==")), key=name_of)
    norms = [norm for norm in smaller if isinstance(norm, Norm)]
    ways = [(Bounds.by_detour, False), (Bounds.unfolded, False), (Bounds.unfolded, True)]
    tried = [{norm: norm for norm in norms}]
    for way, flipped in ways if goal.relation == ">=" else ():
        inner = known.branch()
        calculus = Bounds(inner, partial(_guess, inner), unknowns(goal) - set(norms), flipped=flipped)
        bounds = {norm: way(calculus, norm) for norm in norms}
        if bounds in tried:
            continue
        tried.append(bounds)
        larger = compare(goal.left, ">=", terms.substitute(goal.right, bounds))
        if inner.by_numbers(larger, hops):
            premises = [larger, *(compare(bound, ">=", norm) for norm, bound in bounds.items())]
            if inner.has(goal) or inner.by(inner.quickly, premises, goal):
                known.take(*inner.steps)
                return True
    return False


def _by_terms(known: Knowledge, goal: Compare, patience: Patience) -> bool:
    """A comparison that is linear in some sums or expectations holds, if it does at every index."""
    gap = expanded(goal.gap)
    wholes = [
        base for term in sympy.Add.make_args(gap) for base, _ in factors_of(term) if isinstance(base, Sum)
    ]
    for over in dict.fromkeys(whole.over for whole in wholes) if goal.relation in (">=", "==") else ():
        index = over.variable(new_name("j", *known.facts, goal))
        parts = _linear_parts(gap, over, index)
        if parts is None or any(
            coefficient.has(Reciprocal(over.size)) for coefficient, _ in parts if over.size != 1
        ):
            continue
        shape = totals.termwise(index, over, Compare(ZERO, goal.relation), parts, ZERO)
        (branch,) = shape.inference.branches
        inner = known.branch(branch.assumes)
        if show(inner, branch.goal, patience):
            step = totals.termwise(*shape.arguments, by=[inner.steps])
            whole = disjuncts(step.inference.gives)[-1]
            if known.apply(step, whole, known.is_plain):
                return known.has(goal) or known.by(known.quickly, [whole], goal)
    return False


def _by_factors(known: Knowledge, goal: Compare) -> bool:
    """Two products over one range, whose factors are in order."""
    larger, smaller = goal.left, goal.right
    if not (isinstance(larger, Product) and isinstance(smaller, Product) and larger.over == smaller.over):
        return False
    index = larger.over.variable(new_name("j", *known.facts, goal))
    shape = totals.factorwise(index, larger.over, smaller.at(index), larger.at(index))
    (branch,) = shape.inference.branches
    inner = known.branch(branch.assumes)
    if _guess(inner, branch.goal):
        known.take(totals.factorwise(*shape.arguments, by=[inner.steps]))
    return known.has(goal)


def _linear_parts(gap: Term, over: Integers | Outcomes, index: Term) -> tuple[tuple[Term, Term], ...] | None:
    parts: dict[Term, Term] = defaultdict(lambda: ZERO)
    for monomial in sympy.Add.make_args(gap):
        own = [
            (base, count)
            for base, count in factors_of(monomial)
            if isinstance(base, Sum) and base.over == over
        ]
        if sum(count for _, count in own) > 1:
            return None
        body = own[0][0].at(index) if own else ONE
        parts[body] += terms.substitute(monomial, {own[0][0]: ONE}) if own else monomial
    parts[ONE] = cancelled(parts[ONE] * Reciprocal(over.size))[0]
    return tuple((coefficient, body) for body, coefficient in parts.items() if coefficient != 0)


def _by_reductions(known: Knowledge, goal: Compare) -> bool:
    """The last resort: the whole prover, with the nearest facts."""

    def by_strategy(premises: Condition, wanted: Condition) -> list[Step] | None:
        return Strategy(premises, wanted, known.budget()).thoroughly()

    return any(
        known.by(by_strategy, near, goal) for near in known.circles(goal, Patience.GUESS, only_useful=False)
    )
