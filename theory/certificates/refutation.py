"""Searches for a tree of case splits and polynomial identities that refutes some conditions."""

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations

from theory.certificates import vectors
from theory.certificates.allowance import Allowance, Exhausted
from theory.certificates.cores import Guide
from theory.certificates.degrees import Degrees
from theory.certificates.elimination import Eliminator, Signed, Simpler, evident_sign
from theory.certificates.linear import contradiction
from theory.certificates.products import Columns
from theory.certificates.pruning import pruned
from theory.certificates.semidefinite import by_squares
from theory.certificates.systems import System
from theory.kernel import rules
from theory.kernel.polynomials import unknowns_of
from theory.kernel.rules import Summand, cases_of
from theory.kernel.steps import Step
from theory.language import logic
from theory.language.facts import integer_gap
from theory.language.logic import FALSE, Compare, Condition, Some, compare, conjuncts, negate
from theory.language.terms import ONE, ZERO, Term, evidently_integer
from theory.solver.queries import Status

_DEEPEST = 40
_SIGNS = (">", ">=", "==")
_SHARE_OF_A_QUERY = 0.25
_MOST_ORDERED = 4
_SHORT = 14
"""A certificate of this length is taken at once. For a longer one, another way is tried too."""
_EFFORT_FOR_A_SHORTER_PROOF = 250
_SPARE = 8
"""That many times as much effort has to be left."""
_MOST_UNGUIDED_SPLITS = 4
Conditions = Sequence[Condition]


class Refutation:
    """One search. Where `guided`, z3 can refute the conditions, and says which of them each case needs."""

    def __init__(self, effort: Allowance, *, guided: bool = True, integers: bool = False) -> None:
        self.effort = effort
        self.guide = Guide(effort)
        self.guided = guided
        self.integers = integers

    def of(self, conditions: Conditions, aside: Conditions = (), depth: int = 0) -> list[Step] | None:
        """Steps from `conditions` to a contradiction. What is known `aside` may give the signs of terms."""
        conditions = list(dict.fromkeys(part for condition in conditions for part in conjuncts(condition)))
        aside = list(dict.fromkeys([*conditions, *aside]))
        steps = self.at_once(conditions)
        if steps is not None or depth > _DEEPEST:
            return steps
        if self.guided:
            core = self.guide.core(conditions, share=_SHARE_OF_A_QUERY if depth else 1)
            if core == Status.SATISFIABLE:
                return self._by_integers(conditions, aside, depth) if self.integers else None
            conditions = conditions if isinstance(core, Status) else core
        steps, conditions = self._narrowed(conditions, aside)
        if FALSE in conditions:
            return steps
        rest = self._after_narrowing(conditions, [*aside, *conditions], depth, changed=bool(steps))
        return None if rest is None else steps + rest

    def at_once(self, conditions: Conditions) -> list[Step] | None:
        """A contradiction that is a linear combination, or a condition beside its negation."""
        if FALSE in conditions:
            return []
        known = set(conditions)
        for condition in conditions:
            if known.issuperset(conjuncts(negate(condition))):
                return [rules.clash(condition)]
        system = System(_comparisons(conditions))
        return contradiction(system, Columns(system).all(), self.effort)

    def _after_narrowing(
        self, conditions: Conditions, aside: Conditions, depth: int, changed: bool
    ) -> list[Step] | None:
        open_cases = [part for part in conditions if len(cases_of(part)) > 1]
        if not open_cases:
            return self.at_once(conditions) or self._leaf(_comparisons(conditions), aside, depth)
        if not self.guided:
            open_cases = [part for part in open_cases if self._is_worth_splitting(part, aside)]
            conditions = [*_comparisons(conditions), *open_cases]
            if not 0 < len(open_cases) <= _MOST_UNGUIDED_SPLITS:
                return self._leaf(_comparisons(conditions), aside, depth)
        if changed:
            return self.of(conditions, aside, depth + 1)
        split = min(open_cases, key=lambda part: (not isinstance(part, Some), len(cases_of(part))))
        if isinstance(split, Compare):
            steps = self._by_products(System([*_comparisons(conditions), split]))
            if steps is not None:
                return steps
        return self._by_cases(split, [part for part in conditions if part != split], aside, depth)

    def _is_worth_splitting(self, split: Condition, known: Conditions) -> bool:
        """Not if one of its cases is known to hold, or if it only says that some number is whole."""
        if any(evidently_integer(part.gap) and not part.gap.is_Rational for part in logic.comparisons(split)):
            return False
        return all(self._closes(negate(case), known) is None for case in cases_of(split))

    def _by_cases(
        self, split: Condition, others: Conditions, aside: Conditions, depth: int
    ) -> list[Step] | None:
        proofs = []
        for case in cases_of(split):
            proof = self.of([*others, case], aside, depth + 1)
            if proof is None:
                return None
            proofs.append(proof)
        return [rules.cases(split, cases_of(split), by=proofs)]

    def _either(
        self, claim: Condition, conditions: Conditions, aside: Conditions, depth: int
    ) -> list[Step] | None:
        """By the cases that `claim` fails, and that it holds."""
        denied = self.of([*conditions, negate(claim)], aside, depth + 1)
        granted = None if denied is None else self.of([*conditions, claim], aside, depth + 1)
        return None if granted is None or denied is None else [rules.have(claim, by=[denied]), *granted]

    def _narrowed(self, conditions: Conditions, aside: Conditions) -> tuple[list[Step], list[Condition]]:
        """Without the cases that are evidently impossible."""
        steps: list[Step] = []
        conditions = list(conditions)
        while True:
            before = len(steps)
            for split in [part for part in conditions if len(cases_of(part)) > 1]:
                known = list(dict.fromkeys([*conditions, *aside]))
                closed = {case: self._closes(case, known) for case in cases_of(split)}
                excluded = {case: proof for case, proof in closed.items() if proof is not None}
                if excluded:
                    steps.append(rules.cases(split, tuple(excluded), by=list(excluded.values())))
                    conditions.remove(split)
                    conditions += conjuncts(steps[-1].inference.gives)
                if FALSE in conditions:
                    return steps, conditions
            if len(steps) == before:
                return steps, conditions

    def _closes(self, case: Condition, known: Conditions) -> list[Step] | None:
        own = conjuncts(case)
        for part in own:
            if all(denial in known for denial in conjuncts(negate(part))):
                return [rules.clash(part)]
        if not _comparisons(own):
            return None
        system = System([*_comparisons(own), *_related(own, _comparisons(known))])
        return contradiction(system, Columns(system).all(), self.effort)

    def sign_of(self, term: Term, known: Conditions) -> Signed | None:
        """The sign of `term`, if it is evident or follows from `known` by a linear combination."""
        evident = evident_sign(term)
        if evident is not None and evident.strict:
            return evident
        for relation in (">", ">="):
            for sign in (1, -1):
                claim = Compare(sign * term, relation, ZERO)
                proof = self._closes(negate(claim), known)
                if proof is not None:
                    steps = () if claim in known else (rules.have(claim, by=[proof]),)
                    return Signed(sign, relation == ">", Summand(ONE, (claim,)), steps)
        return evident

    def _leaf(self, comparisons: list[Compare], aside: Conditions, depth: int) -> list[Step] | None:
        """The ways for comparisons alone, those that give the shortest certificates first."""
        system = System(comparisons)
        if not system.literals:
            return None
        grams = vectors.vectors_in(system.unknowns)
        steps = None if grams and not self.guided else self._by_products(system)
        if steps is None:
            return self._simplifying(system, aside, depth)
        if _length(steps) <= _SHORT or self.effort.left < _EFFORT_FOR_A_SHORTER_PROOF * _SPARE:
            return steps
        other = self._within(_EFFORT_FOR_A_SHORTER_PROOF, lambda: self._simplifying(system, aside, depth))
        return steps if other is None else min(steps, pruned(other, FALSE), key=_length)

    def _within(self, units: float, search: Callable[[], list[Step] | None]) -> list[Step] | None:
        held_back = self.effort.left - units
        self.effort.left = units
        try:
            return search()
        except Exhausted:
            return None
        finally:
            self.effort.left += held_back

    def _simplifying(self, system: System, aside: Conditions, depth: int) -> list[Step] | None:
        comparisons = system.comparisons
        eliminator = Eliminator(system, lambda term: self.sign_of(term, aside), keeps_vectors=not self.guided)
        simpler = eliminator.by_equation()
        if simpler is not None:
            return self._after(simpler, aside, depth)
        for way in (self._by_low_squares, self._by_more_products):
            steps = way(comparisons)
            if steps is not None:
                return steps
        for simpler in self._simpler(eliminator):
            steps = self._after(simpler, aside, depth)
            if steps is not None:
                return steps
        steps = self._by_squares(comparisons, levels=(2, 3, 4))
        if steps is not None:
            return steps
        claim = next(self._undecided(system, eliminator, aside), None)
        return None if claim is None else self._either(claim, comparisons, aside, depth + _DEEPEST // 10)

    def _after(self, simpler: Simpler, aside: Conditions, depth: int) -> list[Step] | None:
        gained = [step.inference.gives for step in simpler.steps]
        if FALSE in gained:
            return simpler.steps
        useful = [
            part
            for part in simpler.comparisons
            if not part.gap.is_Rational or compare(part.gap, part.relation) == FALSE
        ]
        rest = self.of(useful, [*aside, *gained], depth + 1)
        return None if rest is None else simpler.steps + rest

    def _simpler(self, eliminator: Eliminator) -> Iterator[Simpler]:
        factored = eliminator.by_factors()
        if factored is not None:
            yield factored
            return
        for ways in (eliminator.by_squaring(), eliminator.by_bounds()):
            for simpler in ways:
                if (
                    not self.guided
                    or self.guide.ask(simpler.comparisons, share=_SHARE_OF_A_QUERY).status
                    != Status.SATISFIABLE
                ):
                    yield simpler
                    return

    def _undecided(self, system: System, eliminator: Eliminator, aside: Conditions) -> Iterator[Condition]:
        """Conditions to split on: the signs that an elimination lacked, and the order of the unknowns."""
        for term in eliminator.unsigned:
            signed = self.sign_of(term, aside)
            if signed is None:
                yield Compare(term, ">=", ZERO)
            elif not signed.strict:
                yield Compare(signed.sign * term, ">", ZERO)
        positive = [system.unknowns[place] for place in system.signs]
        if len(positive) == len(system.unknowns) <= _MOST_ORDERED:
            for first, second in combinations(positive, 2):
                if self.sign_of(first - second, aside) is None:
                    yield Compare(first, ">=", second)
        for comparison in system.comparisons:
            if comparison.relation == ">=" and self._may_be_tight(comparison, aside):
                yield Compare(comparison.gap, "==", ZERO)

    def _may_be_tight(self, comparison: Compare, known: Conditions) -> bool:
        """Whether it is open if a weak inequality is strict or an equation."""
        cases = (Compare(comparison.gap, "=="), Compare(comparison.gap, ">"))
        return (
            all(self._closes(case, known) is None for case in cases)
            and Compare(comparison.gap, "!=") not in known
        )

    def _by_products(self, system: System) -> list[Step] | None:
        columns = Columns(system)
        own = list(columns.monomials)
        columns.multiply(2)
        columns.match(own)
        columns.square()
        return contradiction(system, columns.all(), self.effort)

    def _by_more_products(self, comparisons: list[Compare]) -> list[Step] | None:
        shifted = System(comparisons)
        if vectors.vectors_in(shifted.unknowns) and not self.guided:
            return None
        for system in [shifted, System(comparisons)] if shifted.shift() else [shifted]:
            columns = Columns(system)
            columns.scale()
            for grow in (columns.match, columns.square, lambda: columns.multiply(2), columns.match):  # noqa: B023
                grow()
                self.effort.spend(len(columns.found) / 40)
                steps = contradiction(system, columns.all(), self.effort)
                if steps is not None:
                    return steps
        return None

    def _by_low_squares(self, comparisons: list[Compare]) -> list[Step] | None:
        return self._by_squares(comparisons, levels=(0, 1))

    def _by_squares(self, comparisons: list[Compare], levels: Sequence[int]) -> list[Step] | None:
        system, grams = vectors.with_grams(comparisons)
        if not grams:
            system.shift()
        if not any(literal.polynomial for literal in system.literals):
            return contradiction(system, Columns(system).all(), self.effort)
        for level in levels:
            program = Degrees(system, level, grams).program()
            if program is None:
                return None
            self.effort.spend(len(program.columns) / 20)
            steps = contradiction(system, program.columns, self.effort)
            if steps is None and program.blocks:
                steps = by_squares(system, *program, self.effort)
            if steps is not None:
                return steps
        return None

    def _by_integers(self, conditions: Conditions, aside: Conditions, depth: int) -> list[Step] | None:
        """Split off a value of an integer that z3's model over the reals puts between two integers."""
        for unknown, value in self.guide.ask(conditions).model.items():
            if evidently_integer(unknown) and not value.is_Integer:
                step = Step.citing(integer_gap(unknown - value.p // value.q))
                rest = self.of([*conditions, step.inference.gives], aside, depth + 1)
                return None if rest is None else [step, *rest]
        return None


def _length(steps: Sequence[Step]) -> int:
    """Roughly what a reader has to go through: the summands of the contradictions, with their factors."""
    length = 0
    for step in steps:
        length += 1 + sum(map(_length, step.proofs))
        if step.name == "combination" and step.inference.gives == FALSE:
            length += sum(1 + len(summand.factors) for summand in step.arguments[1])
    return length


def _comparisons(conditions: Conditions) -> list[Compare]:
    return [part for part in conditions if isinstance(part, Compare) and part.relation in _SIGNS]


def _related(own: Conditions, comparisons: list[Compare]) -> list[Compare]:
    """The comparisons that are linked to `own` by shared unknowns."""
    unknowns = {
        part: {*unknowns_of(part.left), *unknowns_of(part.right)}
        for part in [*comparisons, *_comparisons(own)]
    }
    reached = set().union(*(unknowns[part] for part in _comparisons(own)))
    for _ in range(2):
        linked = [part for part in comparisons if unknowns[part] & reached]
        reached = reached.union(*(unknowns[part] for part in linked))
    return linked
