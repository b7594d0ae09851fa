"""What is known at one place of a proof, and the steps that have led there."""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import Any, TypeGuard

import sympy
from sympy.core.function import AppliedUndef

from theory.kernel import rules
from theory.kernel.steps import Step
from theory.language.functions.algebraic import Root
from theory.language.functions.exponential import Exp, Power
from theory.language.logic import (
    FALSE,
    TRUE,
    Compare,
    Condition,
    Ranging,
    Relation,
    Some,
    all_of,
    compare,
    conjuncts,
    disjuncts,
    negate,
    parts_in,
)
from theory.language.matrices.algebra import Matrix, name_of
from theory.language.matrices.layers import Member
from theory.language.matrices.measures import Frobenius, Measure, Norm
from theory.language.notions import Notion
from theory.language.ranges import Outcomes
from theory.language.terms import (
    REMEMBERED,
    ZERO,
    Binder,
    Bound,
    Term,
    evidently_positive,
    is_variable,
    symbols_in,
)
from theory.language.totals import Accumulation
from theory.prover.direct import Prover
from theory.prover.goals import Subproof, plausible
from theory.prover.tactics import prove
from theory.solver.queries import Budget

Sign = tuple[Term, Relation, Term]
_MOST_HOPS = 4
"""From the goal to the premises that are tried with it, by the unknowns that they share."""


class Knowledge:
    """`facts` hold here. `steps` lead to them from what held when this branch of the proof was opened."""

    def __init__(self, facts: Iterable[Condition], budget: Callable[[], Budget]) -> None:
        self.facts = dict.fromkeys(facts)
        self.steps: list[Step] = []
        self.budget = budget
        self.set_aside: set[Condition] = set()
        """What is left out of the questions to z3, such as the bounds that the calculus derived."""
        self.failures: list[Condition] = []
        """What an induction would have needed."""
        self._tried: set[Any] = set()
        self._failed: set[Any] = set()

    def branch(self, assumes: Condition = TRUE) -> "Knowledge":
        inner = Knowledge([*self.facts, *conjuncts(assumes)], self.budget)
        inner.set_aside = set(self.set_aside)
        inner.failures = self.failures
        inner._failed = self._failed
        inner._tried = {key for key in self._tried if key[0] == "instance"}
        return inner

    def has(self, condition: Condition) -> bool:
        return all(part in self.facts for part in conjuncts(condition))

    def take(self, *steps: Step) -> Condition:
        """Add steps, and return what the last one gives."""
        gives: Condition = TRUE
        for step in steps:
            gives = step.inference.gives
            self.steps.append(step)
            self.facts.update(dict.fromkeys(conjuncts(gives)))
        return gives

    def enclosed(self, goal: Condition) -> Step:
        """The steps of this branch as one, which gives `goal` and hides all else that they showed."""
        return rules.have(goal, by=[[*self.steps, rules.clash(goal)]])

    def combine(self, larger: Term, relation: Relation, smaller: Term, *summands: tuple[Any, ...]) -> None:
        """Conclude a comparison from an identity. A summand is a weight, and then some known `Sign`s."""
        if self.has(compare(larger, relation, smaller)):
            return
        terms = []
        for weight, *signs in summands:
            factors = []
            for left, sign, right in signs:
                if compare(left, sign, right) == TRUE:
                    weight *= left - right
                else:
                    factors.append(compare(left, sign, right))
            if weight != 0:
                terms.append((sympy.sympify(weight), tuple(factors)))
        self.take(rules.combination(compare(larger, relation, smaller), tuple(terms)))

    def apply(self, step: Step, conclusion: Condition, show: Callable[[Condition], bool]) -> bool:
        """Take a step that gives `conclusion` under some conditions, and `show` those."""
        return self.conclude(self.take(step), conclusion, show)

    def conclude(self, choice: Condition, conclusion: Condition, show: Callable[[Condition], bool]) -> bool:
        """Modus ponens: `show` denies the cases of the known `choice` that are not `conclusion`."""
        if self.has(conclusion) or not isinstance(choice, Some):
            return self.has(conclusion)
        denials = tuple(part for part in choice.parts if part not in disjuncts(conclusion))
        if all(show(negate(denial)) for denial in denials):
            self.take(rules.cases(choice, denials, by=[[rules.clash(negate(denial))] for denial in denials]))
        return self.has(conclusion)

    def by_numbers(self, goal: Condition, hops: int = _MOST_HOPS) -> bool:
        """Show `goal`, with each norm and each sum taken as a number."""
        return self.has(goal) or any(self.by(self.quickly, near, goal) for near in self.circles(goal, hops))

    def is_plain(self, goal: Condition) -> bool:
        """Show `goal` from what is known of its own symbols, as suits the range of an index."""
        if self.has(goal) or goal == FALSE or ("plain", goal) in self._tried:
            return self.has(goal)
        self._tried.add(("plain", goal))
        symbols = set(unknowns(goal))
        premises = [fact for fact in self.stated() if unknowns(fact) & symbols and _is_of_symbols(fact)]
        return self.by(self.quickly, premises, goal)

    def by(self, method: Subproof, premises: Iterable[Condition], goal: Condition) -> bool:
        question = method.__name__, all_of(*premises), goal
        if question in self._failed:
            return False
        steps = method(*question[1:])
        if steps is None:
            self._failed.add(question)
        if steps is not None:
            self.take(*steps)
        return steps is not None

    def quickly(self, premises: Condition, goal: Condition) -> list[Step] | None:
        """A sample shows a goal to be hopeless sooner than z3 does. It would not know how a sum unfolds."""
        parts = parts_in(all_of(premises, goal))
        is_hard = any(isinstance(part, Exp | Power | Root) for part in parts)
        unfolds = any(isinstance(part, Accumulation) and part.over != Outcomes() for part in unknowns(goal))
        if is_hard and not unfolds and not plausible(premises, goal):
            return None
        return prove(Prover(self.budget()), premises, goal, thoroughly=False)

    def thoroughly(self, premises: Condition, goal: Condition) -> list[Step] | None:
        return prove(Prover(self.budget()), premises, goal) if plausible(premises, goal) else None

    def stated(self) -> list[Condition]:
        """The facts without a quantifier, but for definitions of matrices and what the calculus derived."""
        return [fact for fact in self.facts if fact not in self.set_aside and _is_of_numbers(fact)]

    def circles(self, goal: Condition, hops: int, *, only_useful: bool = True) -> Iterator[list[Condition]]:
        """Ever more of the facts: those on the goal's unknowns alone, and then their neighbours.

        Facts are of no use to the prover of numbers, unless they speak of each norm that the goal bounds.
        """
        reached = set(unknowns(goal))
        bounded = bounded_in(goal) if only_useful else frozenset()
        found = None
        for _ in range(hops):
            self.instantiate(reached)
            stated = self.stated()
            reached = _widened(reached, reached, filter(_is_of_symbols, stated))
            near = [fact for fact in stated if unknowns(fact) <= reached]
            if near != found and bounded <= set().union(*map(unknowns, near)):
                yield near
            found = near
            wider = _widened(reached, {unknown for unknown in reached if not unknown.is_Symbol}, stated)
            reached = _widened(reached, reached, stated) if wider == reached else wider

    def instantiate(self, about: Iterable[sympy.Basic]) -> None:
        """Use what holds for every index, wherever it speaks of a sequence at a subscript in `about`."""
        entries = {entry for term in about for entry in term.atoms(AppliedUndef)}
        waiting = list(self.facts)
        for fact in waiting:  # which grows meanwhile
            if not (isinstance(fact, Ranging) and fact.every):
                continue
            for value in _subscripts(fact, entries):
                instance = fact.at(value)
                if ("instance", fact, value) not in self._tried and self.is_plain(fact.over.contains(value)):
                    self._tried.add(("instance", fact, value))
                    self.apply(rules.instance(fact, value), instance, self.is_plain)
                    waiting += conjuncts(instance)


def bounded_in(goal: Condition) -> frozenset[Term]:
    """The norms on the smaller side of `goal` alone."""
    if not (
        isinstance(goal, Compare) and goal.relation == ">=" and evidently_positive(goal.right, strictly=False)
    ):
        return frozenset()
    return frozenset(part for part in _unknowns(goal.right) - _unknowns(goal.left) if isinstance(part, Norm))


def _widened(reached: set[Term], links: set[Term], facts: Iterable[Condition]) -> set[Term]:
    return reached.union(*(unknowns(fact) for fact in facts if unknowns(fact) & links))


def is_definition(fact: Condition) -> TypeGuard[Compare]:
    """Whether `fact` is an equation between matrices, one of which is the term of a sequence."""
    if not (isinstance(fact, Compare) and fact.relation == "==" and fact.right == 0):
        return False
    return isinstance(fact.left, Frobenius) and bool(lone_members(fact.left.matrix))


def lone_members(matrix: Matrix) -> dict[Member, Term]:
    """The terms of sequences that are summands of `matrix`, with their numbers."""
    chains = matrix.multiplied_out().items()
    return {word[0]: number for word, number in chains if len(word) == 1 and isinstance(word[0], Member)}


@lru_cache(maxsize=REMEMBERED)
def entries_in(condition: Condition) -> frozenset[AppliedUndef]:
    """The terms of sequences in `condition`, also those with a bound index."""
    if isinstance(condition, Compare):
        return frozenset(sympy.Tuple(condition.left, condition.right).atoms(AppliedUndef))
    parts = [condition.body] if isinstance(condition, Ranging) else condition.parts
    return frozenset().union(*map(entries_in, parts))


def _subscripts(fact: Ranging, entries: set[AppliedUndef]) -> list[Term]:
    found = set()
    patterns = _patterns(fact)
    for pattern in patterns:
        for entry in entries:
            if type(entry) is type(pattern) and len(entry.args) == len(pattern.args):
                pairs = list(zip(pattern.args, entry.args, strict=True))
                if all(wanted == value or _is_bound(wanted) or _is_bound(value) for wanted, value in pairs):
                    found |= {
                        value for wanted, value in pairs if wanted == fact.index and not _is_bound(value)
                    }
    if isinstance(fact.over, Outcomes) and not patterns:
        found.add(ZERO)
    return sorted(found, key=name_of)


@lru_cache(maxsize=REMEMBERED)
def _patterns(fact: Ranging) -> list[AppliedUndef]:
    return [pattern for pattern in entries_in(fact) if fact.index in pattern.args]


def _is_bound(subscript: Term) -> bool:
    return any(isinstance(symbol, Bound) for symbol in symbols_in(subscript))


@lru_cache(maxsize=REMEMBERED)
def _is_of_numbers(condition: Condition) -> bool:
    if isinstance(condition, Compare | Ranging):
        return isinstance(condition, Compare) and not is_definition(condition)
    return all(map(_is_of_numbers, condition.parts))


def _is_of_symbols(condition: Condition) -> bool:
    return all(part.is_Symbol for part in parts_in(condition))


@lru_cache(maxsize=REMEMBERED)
def unknowns(condition: Condition) -> frozenset[Term]:
    """The variables, norms and sums in `condition`, but for those within a norm or a sum."""
    if isinstance(condition, Compare):
        return _unknowns(condition.left) | _unknowns(condition.right)
    parts = () if isinstance(condition, Ranging) else condition.parts
    return frozenset().union(*map(unknowns, parts))


def _unknowns(term: Term) -> frozenset[Term]:
    if is_variable(term) or isinstance(term, Measure | Binder | Notion):
        return frozenset([term])
    return frozenset().union(*map(_unknowns, term.args))
