"""Reduces a claim about sums, products and expectations to claims about one term.

Each method guesses inequalities that may hold at every index, drops those that a sample breaks, proves the
others, and returns the steps that add them up.
"""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import combinations_with_replacement, permutations
from typing import Any

import sympy
from sympy.core.function import AppliedUndef

from theory.kernel import totals as rules
from theory.kernel.rules import instance
from theory.kernel.steps import Step
from theory.language import calculus, terms
from theory.language.formulas import Unsupported
from theory.language.functions.algebraic import Reciprocal, Root
from theory.language.functions.piecewise import Abs
from theory.language.logic import (
    FALSE,
    TRUE,
    Compare,
    Condition,
    Ranging,
    Relation,
    all_of,
    compare,
    conjuncts,
    parts_in,
)
from theory.language.ranges import Integers
from theory.language.terms import ONE, ZERO, Local, Term, expanded, factors_of, is_variable, symbols_in
from theory.language.totals import Accumulation, Product, Sum
from theory.prover.goals import gained, new_name, plausible
from theory.prover.reductions.interface import Task
from theory.prover.triggers import instances

_MOST_TOTALS = 6
_HIGHEST_HOLDER = 4
_COST_OF_A_GUESS = 5_000
"""What it takes to state one and to set up its sampling, in z3's resource units."""
Parts = tuple[tuple[Term, Term], ...]


class Termwise:
    """The totals over one range. `steps` gathers what has been shown of them."""

    def __init__(self, over: Any, task: Task) -> None:
        self.over = over
        self.premises = task.premises
        self.goal = task.goal
        self.index = over.variable(
            new_name("j" if isinstance(over, Integers) else "w", task.premises, task.goal)
        )
        self.steps: list[Step] = []
        self._task = task
        self._tried: set[tuple[Any, ...]] = set()

    def bodies(self, kind: Any = Sum) -> list[Term]:
        """The terms of the totals that the goal, the premises and the steps speak of."""
        known = conjuncts(all_of(self.goal, self.premises, gained(self.steps)))
        found = [
            part
            for condition in known
            for part in parts_in(condition)
            if isinstance(part, kind) and part.over == self.over
        ]
        return [total.at(self.index) for total in dict.fromkeys(found)][:_MOST_TOTALS]

    def whole_goal(self) -> None:
        """The goal itself at each index, less the multiples of hypotheses that cancel its constant."""
        if not isinstance(self.goal, Compare) or self.goal.relation not in (">", ">=", "=="):
            return
        given = [
            part.gap
            for part in conjuncts(self.premises)
            if isinstance(part, Compare) and self._parts(part.gap)
        ]
        constant = self._constant(self.goal.gap)
        numbers = sympy.Tuple(constant, *(number for number, _ in self._parts(self.goal.gap)))
        if numbers.has(Accumulation, AppliedUndef):
            return
        shares = [calculus.cancelled(constant * Reciprocal(self._constant(gap)))[0] for gap in given]
        gaps = [
            self.goal.gap,
            *(self.goal.gap - share * gap for share, gap in zip(shares, given, strict=True)),
        ]
        if len(given) > 1 and constant != 0:
            gaps.append(self.goal.gap - sum(given) * constant * Reciprocal(self._constant(sum(given))))
        if given:
            gaps.append(self.goal.gap - sum(given))
        for gap in dict.fromkeys(gaps):
            parts = self._parts(gap)
            rest = self._constant(gap) * Reciprocal(self.over.size)
            if parts and self._termwise(
                self.goal.relation, (*parts, (calculus.cancelled(rest)[0], ONE)), hard=True
            ):
                return

    def whole_goal_again(self) -> None:
        """Where a term holds totals of its own, what has been shown of those may help."""
        if any(body.has(Accumulation) for body in self.bodies()):
            self._tried.clear()
            self.whole_goal()

    def signs(self) -> None:
        """Bounds on each total by the numbers with which the hypotheses compare a sequence."""
        sides = [side for claim in self._hypotheses() for side in (claim.left, claim.right)]
        constants = list(
            dict.fromkeys([ZERO, ONE, *(side for side in sides if self.index not in symbols_in(side))])
        )
        for body in self.bodies():
            for constant in constants:
                for sign in (ONE, -ONE):
                    parts = ((sign, body), (-sign * constant, ONE))
                    if constant != 0 or not self._termwise(">", parts):
                        self._termwise(">=", parts)
        for body in self.bodies(Product):
            if not self._take(rules.product_by_logs(self.index, self.over, body)):
                self._take(rules.factorwise(self.index, self.over, body, body))
                self._take(rules.nonzero_factors(self.index, self.over, body))
            self._take(rules.factorwise(self.index, self.over, body, ONE))
            self._take(rules.factorwise(self.index, self.over, ONE, body))

    def linearity(self) -> None:
        """Each total as a combination of the totals of monomials, with its inner sums unfolded."""
        for body in self.bodies():
            monomials = self._monomials(_unfolded(body, self.index))
            if monomials != ((ONE, body),):
                self._termwise("==", ((-ONE, body), *monomials))

    def hypotheses(self) -> None:
        """Each hypothesis on every index, added up. Terms that differ by a shift of the index telescope."""
        for claim in self._hypotheses():
            parts = list(self._monomials(claim.gap))
            potential = ZERO
            for coefficient, body in list(parts) if isinstance(self.over, Integers) else []:
                earlier = self._monomials(-coefficient * terms.substitute(body, {self.index: self.index - 1}))
                if body != 1 and (coefficient, body) in parts and all(part in parts for part in earlier):
                    parts = [part for part in parts if part != (coefficient, body) and part not in earlier]
                    potential += coefficient * body
            if potential != 0 or len(parts) > 1:
                self._termwise(claim.relation, tuple(parts), potential)

    def pairs(self) -> None:
        """Totals and products whose terms are in order."""
        for smaller, larger in permutations(self.bodies(), 2):
            self._termwise(">=", ((ONE, larger), (-ONE, smaller)))
            self._termwise(">=", ((ONE, larger), (ONE, smaller)))
        for smaller, larger in permutations(self.bodies(Product), 2):
            self._take(rules.factorwise(self.index, self.over, smaller, larger))

    def holder(self) -> None:
        bodies = self.bodies()
        for count in range(2, _HIGHEST_HOLDER + 1):
            for mean in [*bodies, ONE]:
                others = [body for body in [*bodies, ONE] if body != mean]
                for factors in combinations_with_replacement(others, count):
                    if len(set(factors)) > 1 and _degrees(mean**count, self.index) == _degrees(
                        sympy.Mul(*factors), self.index
                    ):
                        self._take(rules.holder(self.index, self.over, mean, factors))

    def tangents(self) -> None:
        """Jensen's inequality: where one term is a function of another, the tangent at the other's mean."""
        bodies = self.bodies()
        for curved, straight in permutations(bodies, 2):
            for weight in [ONE, *(body for body in bodies if body not in (curved, straight))]:
                with suppress(Unsupported):
                    self._tangent(curved, straight, weight)

    def chords(self) -> None:
        """Where a sequence stays between two numbers, a function of it lies on one side of its chord."""
        claims = [claim for claim in self._hypotheses() if claim.relation != "=="]
        for lower, upper in permutations(claims, 2):
            entry = lower.left
            ends = (lower.right, upper.left)
            if (
                not is_variable(entry)
                or upper.right != entry
                or any(self.index in symbols_in(end) for end in ends)
            ):
                continue
            for body in self.bodies():
                start, end = (terms.substitute(body, {entry: place}) for place in ends)
                slope = (end - start) * Reciprocal(ends[1] - ends[0])
                if body != entry and self.index not in symbols_in(slope):
                    self._on_either_side(((ONE, body), (-slope, entry), (slope * ends[0] - start, ONE)))

    def _on_either_side(self, parts: Parts) -> bool:
        mirrored = tuple((-coefficient, body) for coefficient, body in parts)
        return self._termwise(">=", parts, hard=True) or self._termwise(">=", mirrored, hard=True)

    def _tangent(self, curved: Term, straight: Term, weight: Term) -> None:
        t = Local(new_name("t", self.premises, self.goal), real=True)
        argument = calculus.cancelled(straight * Reciprocal(weight))[0]
        for change in _changes_of_variable(argument, t, self.index):
            function = calculus.cancelled(terms.substitute(curved * Reciprocal(weight), change))[0]
            if self.index in symbols_in(function) or calculus.differentiable(function, t) == FALSE:
                continue
            slope = calculus.cancelled(calculus.derivative(function, t))[0]
            if t not in symbols_in(slope):
                return
            mean = rules.total(self.index, self.over, straight) * Reciprocal(
                rules.total(self.index, self.over, weight)
            )
            height, slope = (terms.substitute(term, {t: mean}) for term in (function, slope))
            if self._on_either_side(((ONE, curved), (-slope, straight), (slope * mean - height, weight))):
                return

    def _hypotheses(self) -> list[Compare]:
        """The comparisons that are given at the index."""
        given = [
            part
            for part in conjuncts(self.premises)
            if isinstance(part, Ranging) and part.every and self._covers(part)
        ]
        claims = [part.at(self.index) for part in given]
        return [
            claim for claim in claims if isinstance(claim, Compare) and claim.relation in (">", ">=", "==")
        ]

    def _covers(self, claim: Ranging) -> bool:
        return claim.over.variable("i").is_integer == self.index.is_integer

    def _monomials(self, term: Term) -> Parts:
        """`term` as a combination of products that depend on the index."""
        found: dict[Term, Term] = defaultdict(lambda: ZERO)
        for summand in sympy.Add.make_args(expanded(term)):
            moving = sympy.Mul(*(f for f in sympy.Mul.make_args(summand) if self.index in symbols_in(f)))
            found[moving] += sympy.Mul(
                *(f for f in sympy.Mul.make_args(summand) if self.index not in symbols_in(f))
            )
        return tuple((coefficient, body) for body, coefficient in found.items() if coefficient != 0)

    def _parts(self, gap: Term) -> Parts:
        """The totals in which `gap` is linear, each with its coefficient."""
        found: dict[Term, Term] = defaultdict(lambda: ZERO)
        for summand in sympy.Add.make_args(expanded(gap)):
            total = self._total_in(summand)
            if total is not None:
                found[total.at(self.index)] += terms.substitute(summand, {total: ONE})
        return tuple((coefficient, body) for body, coefficient in found.items())

    def _constant(self, gap: Term) -> Term:
        return sympy.Add(
            *(summand for summand in sympy.Add.make_args(expanded(gap)) if self._total_in(summand) is None)
        )

    def _total_in(self, summand: Term) -> Sum | None:
        own = [
            factor
            for factor in sympy.Mul.make_args(summand)
            if isinstance(factor, Sum) and factor.over == self.over
        ]
        alone = own and not any(
            factor.has(own[-1]) for factor in sympy.Mul.make_args(summand) if factor != own[-1]
        )
        return own[-1] if alone else None

    def _termwise(
        self, relation: Relation, parts: Parts, potential: Term = ZERO, *, hard: bool = False
    ) -> bool:
        used = tuple(part for part in parts if part[0] != 0)
        return self._take(
            rules.termwise(self.index, self.over, Compare(ZERO, relation), used, potential), hard=hard
        )

    def _take(self, shape: Step, *, hard: bool = False) -> bool:
        """Prove the one branch of `shape`, and keep the step. False if that fails."""
        if (shape.name, shape.arguments) in self._tried or self._task.budget.spent:
            return False
        self._task.budget.total -= _COST_OF_A_GUESS
        self._tried.add((shape.name, shape.arguments))
        gives, _, (branch,), _ = shape.inference
        if gives == TRUE:
            return True
        known = all_of(self.premises, gained(self.steps), branch.assumes)
        quantified = [part for part in conjuncts(known) if isinstance(part, Ranging) and part.every]
        here = [instance(part, self.index) for part in quantified if self._covers(part)]
        here += [step for part in quantified for step in instances(part, parts_in(branch.goal), widely=False)]
        local = all_of(*(part for part in conjuncts(known) if part not in quantified), gained(here))
        nested = [
            part
            for part in parts_in(branch.goal)
            if isinstance(part, Accumulation) and self.index in symbols_in(part)
        ]
        hopeful = all_of(local, *(compare(inner, ">") for inner in nested))
        is_unfolding = nested and isinstance(branch.goal, Compare) and branch.goal.relation == "=="
        if not (is_unfolding or self._task.budget.charging(partial(plausible, hopeful, branch.goal))):
            return False
        if nested:
            proof = (self._task.reduce(hard) if hard else self._task.quickly)(
                all_of(known, local), branch.goal
            )
        else:
            proof = (self._task.thoroughly if hard else self._task.quickly)(
                about_the_same_totals(local, branch.goal), branch.goal
            )
        if proof is not None:
            self.steps.append(Step(shape.name, shape.arguments, ((*here, *proof),)))
        return proof is not None


def about_the_same_totals(premises: Condition, goal: Condition) -> Condition:
    """Without what has been shown of totals that `goal` does not speak of."""
    present = set(parts_in(goal))
    kept = []
    for premise in conjuncts(premises):
        if present.issuperset(part for part in parts_in(premise) if isinstance(part, Accumulation)):
            kept.append(premise)
    return all_of(*kept)


def _unfolded(body: Term, index: Local) -> Term:
    """`body` with the last term split off each inner total that ends one past a local variable."""
    splits = {}
    for part in terms.parts_of(body):
        if isinstance(part, Accumulation) and isinstance(part.over, Integers) and index in symbols_in(part):
            first, last = part.over.args
            if isinstance(last - 1, Local) and last - 1 != index:
                splits[part] = part.join(part.within(first, last - 1), part.at(last))
    return terms.substitute(body, splits)


def _degrees(term: Term, index: Local) -> dict[Term, sympy.Rational]:
    """The degree of a product in each of its parts that depend on the index."""
    found: dict[Term, sympy.Rational] = defaultdict(lambda: ZERO)
    for base, count in factors_of(term):
        if index not in symbols_in(base):
            continue
        share = 1 / base.args[1] if isinstance(base, Root) else {Abs: ONE, Reciprocal: -ONE}.get(base.func)
        inner = {base: ONE} if share is None else _degrees(base.args[0], index)
        for part, degree in inner.items():
            found[part] += count * (share or ONE) * degree
    return {part: degree for part, degree in found.items() if degree}


def _changes_of_variable(argument: Term, t: Local, index: Local) -> Iterator[dict[Term, Term]]:
    """Substitutions after which `argument` is t."""
    moving = [(base, count) for base, count in factors_of(argument) if index in symbols_in(base)]
    for base, count in moving:
        rest = terms.substitute(argument, {base: ONE})
        power = t * Reciprocal(rest)
        yield {base: power if count == 1 else Root(power, count)}
