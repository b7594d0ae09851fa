"""Shows that a condition has no real solution, by z3 with ever more facts about its functions."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from theory.certificates.allowance import UNITS_PER_EFFORT, Allowance, Exhausted
from theory.certificates.refutation import Refutation
from theory.kernel.steps import Step
from theory.language.formulas import Unsupported
from theory.language.logic import Condition
from theory.language.terms import Term, evidently_integer
from theory.prover import families
from theory.prover.abstraction import Abstraction
from theory.prover.cuts import cuts, is_cut_by_lines
from theory.prover.goals import is_opaque
from theory.solver.queries import Answer, Budget, Engine, Status, solve
from theory.solver.translation import Translation

Family = Callable[[Abstraction], None]
Tiers = Sequence[Sequence[Family]]
QUICK: Tiers = (
    (families.signs,),
    (families.monotone,),
    (families.signs, families.above_line),
    (families.laws, families.signs, families.above_line),
    (families.finer, families.monotone, families.above_line, families.below_hyperbola),
    (families.laws, families.monotone, families.above_line),
)
IN_LOGS = (families.roots_as_points, families.logs_of_sides, families.laws, families.monotone)
USUAL: Tiers = (
    (families.laws, families.monotone, families.above_line, families.below_hyperbola),
    (families.convex,),
    (families.signs, families.taylor),
)
"""What settles the sign of most derivatives."""
CONVEX: Tiers = (
    (families.tangents_at_sides, families.signs),
    (families.laws, families.convex),
)
ESTIMATES: Tiers = (
    (families.estimates, families.finer, families.logs_of_sides, families.laws, families.monotone),
)
RARE: Tiers = (
    (families.monotone, families.products, families.above_line),
    (families.finer, families.laws, families.monotone, families.above_line, families.taylor),
    (families.logs_of_sides, families.laws, families.convex),
)
EVERY_TIER: Tiers = (*QUICK, *USUAL, *CONVEX, *RARE)
SMALL_SHARE = 0.25
"""Of a query's budget, for a query that is one of many."""
_LARGE_SHARE = 4
_FINE_CONSTANT_BITS = 160
_ROUNDS = 24
_LAZY_ROUNDS = 16
_SHARE_FOR_SQUARES = 0.7


@dataclass
class Prover:
    """Holds the budget, and passes each model to `listener`: it is a hint for the search, never a witness."""

    budget: Budget
    listener: Callable[[Mapping[Term, Term]], None] = lambda model: None

    def excludes(self, condition: Condition, tiers: Tiers, *, share: float = 1) -> list[Step] | None:
        """Steps from `condition` to a contradiction, with facts from the families in `tiers`.

        The quick facts are added as z3's models call for them. The others make hard problems in that way, so
        each tier is tried by itself.
        """
        if (condition, tiers) not in self.budget.answers:
            steps = self._excludes(condition, tiers, share)
            if steps is None and self.budget.spent:  # with more budget, it may yet succeed
                return None
            self.budget.answers[condition, tiers] = steps
        return self.budget.answers[condition, tiers]

    def _excludes(self, condition: Condition, tiers: Tiers, share: float) -> list[Step] | None:
        known = Abstraction(condition)
        if tiers is QUICK or not known.points:
            wanted = dict.fromkeys(family for tier in tiers for family in (families.coincidences, *tier))
            answer = self._lazily(known, list(wanted), share)
            if answer.status != Status.UNKNOWN or not known.points or any(map(is_opaque, known.parts)):
                return _steps(known, answer)
        tried = set()
        for tier in tiers:
            if self.budget.spent:
                return None
            known = Abstraction(condition)
            for family in (families.coincidences, *tier):
                family(known)
            if frozenset(known.conditions) not in tried:
                tried.add(frozenset(known.conditions))
                answer = self.ask(known, share)
                if answer.step is not None:
                    return _steps(known, answer)
        return None

    def lazily(self, known: Abstraction, wanted: Sequence[Family]) -> list[Step] | None:
        return _steps(known, self._lazily(known, wanted, 1))

    def _lazily(self, known: Abstraction, wanted: Sequence[Family], share: float) -> Answer:
        """Add only the facts that z3's last model breaks, from the first family that has any."""
        for round in range(_LAZY_ROUNDS):
            answer = self.ask(known, share if known.points and round else 1)
            if answer.status == Status.SATISFIABLE and any(
                known.against(answer.model, family) for family in wanted
            ):
                continue
            if answer.step is None and _may_need_integers(known, answer):
                whole = self.ask(known, share, [Engine.SMT], integers=True)
                return answer if whole.step is None else whole
            return answer
        return Answer(Status.UNKNOWN)

    def excludes_by_squares(self, condition: Condition) -> list[Step] | None:
        """Search for a certificate without z3, where that gives up on a problem with few functions."""
        known = Abstraction(condition)
        if known.points or self.budget.spent or self.ask(known, SMALL_SHARE).status != Status.UNKNOWN:
            return None
        steps = self.unguided(list(known.conditions))
        return None if steps is None else [*known.steps, *steps]

    def unguided(self, conditions: Sequence[Condition], share: float = 1) -> list[Step] | None:
        """A certificate for `conditions`, by `share` times the usual part of what is left of the budget."""
        granted = share * _SHARE_FOR_SQUARES * self.budget.total / UNITS_PER_EFFORT
        effort = Allowance(granted)
        try:
            return Refutation(effort, guided=False).of(conditions)
        except (Exhausted, Unsupported):
            return None
        finally:
            self.budget.total -= int((granted - max(0, effort.left)) * UNITS_PER_EFFORT)

    def excludes_by_refining(self, condition: Condition, *, in_logs: bool = False) -> list[Step] | None:
        """Cut each spurious model off by bounds on the functions at that place, until none is left.

        With `in_logs`, both sides of each comparison get a logarithm, which suits products of powers.
        """
        known = Abstraction(condition, constant_bits=_FINE_CONSTANT_BITS)
        if in_logs and not known.points:
            return None
        if in_logs:
            families.logs_of_sides(known)
            families.laws(known)
        families.finer(known)
        families.monotone(known)
        families.above_line(known)
        curved = [*known.points, *filter(is_cut_by_lines, known.parts)]
        for _ in range(_ROUNDS):
            answer = self.ask(known, SMALL_SHARE if curved else _LARGE_SHARE, [Engine.NLSAT, Engine.SMT])
            if answer.step is not None:
                return [*known.steps, answer.step]
            before = len(known.steps)
            for part in curved:
                known.cite(*cuts(part, answer.model))
            if len(known.steps) == before:
                break
        return None

    def ask(
        self,
        known: Abstraction,
        share: float,
        engines: Sequence[Engine] = tuple(Engine),
        *,
        integers: bool = False,
    ) -> Answer:
        problem = Translation(known.conditions, integers=integers)
        for engine in engines:
            answer = solve(problem, engine, self.budget, share=share)
            if answer.status == Status.SATISFIABLE:
                self.listener(answer.model)
            if answer.status != Status.UNKNOWN:
                break
        return answer


def _steps(known: Abstraction, answer: Answer) -> list[Step] | None:
    return None if answer.step is None else [*known.steps, answer.step]


def _may_need_integers(known: Abstraction, over_the_reals: Answer) -> bool:
    whole = [part for part in known.of_kind(Term) if evidently_integer(part)]
    return not all(part in over_the_reals.model and over_the_reals.model[part].is_Integer for part in whole)
