"""Looks for a counterexample to a claim, at each of the sizes that its objects may have."""

import random
from collections.abc import Callable, Mapping
from contextlib import suppress
from itertools import islice
from operator import methodcaller

from theory.checker.doubts import beyond_doubt, continued, just_outside
from theory.checker.points import find_point, shapes
from theory.kernel.problem import Problem
from theory.kernel.witnesses import Counterexample, confirmed
from theory.language import terms
from theory.language.formulas import Unsupported, Variable
from theory.language.integrals import Integrable
from theory.language.logic import FALSE, TRUE, Condition, all_of, conjuncts, negate, parts_in
from theory.language.terms import Term
from theory.prover.direct import QUICK, Prover
from theory.reals.entries import size_of
from theory.reals.evaluation import as_point
from theory.reals.grounding import STRUCTURE, Grounding, sizes_in
from theory.reals.points import meets
from theory.refuter.matrices import random_entries
from theory.refuter.search import Found, Search
from theory.solver.queries import Budget

_SMALL_SHAPES = 4
"""How many of the smallest sizes get a whole search. The others are only sampled."""
_RANDOM_MATRICES = 60
_LARGEST_RANDOM_MATRIX = 8
_SAMPLED_SHAPES = 16
_SAMPLES_AT_A_LARGE_SIZE = 24
_BUDGET_FOR_MODELS = 300_000
_MOST_DOUBTS = 8
_FURTHER_STEPS = 2
"""How many more indices a wary search writes out, of what is assumed for every index."""


class Refuted(Exception):
    """Carries a counterexample out of a search, and out of the proof attempt whose model led to it."""

    def __init__(self, counterexample: Counterexample) -> None:
        self.counterexample = counterexample


class Refuter:
    """The searches for one claim, one for each size. Each method raises `Refuted` with what it finds."""

    def __init__(self, problem: Problem, seed: int, *, shrink: bool = True) -> None:
        self._shrink = shrink
        self._problem = problem
        self._seed = seed
        self._whole = all_of(problem.hypotheses, problem.broken)
        self.sizes = sizes_in(self._whole, subscripts=True)
        self._searches: dict[int, Search | None] = {}
        self._wary: set[int] = set()
        self.doubts: list[str] = []
        """Why some hits were not taken for counterexamples."""
        allowed = (shape for shape in shapes(self.sizes, problem.hypotheses) if meets(TRUE, as_point(shape)))
        chosen = islice(allowed, _SAMPLED_SHAPES)
        self._groundings = [Grounding.complete(self._whole, shape) for shape in chosen]

    def hint(self, model: Mapping[Term, Term]) -> None:
        """A model of the abstract problem is a guess only where nothing has to be written out."""
        if not self.sizes:
            self._each(lambda search: search.hint(model), range(1))

    def sample(self, count: int) -> None:
        share = count // _SMALL_SHAPES if self.sizes else count
        self._each(lambda search: search.sample(share), range(_SMALL_SHAPES))

    def sample_matrices(self) -> None:
        generator = random.Random(self._seed)
        if STRUCTURE not in self.sizes:
            return
        for place, grounding in enumerate(self._groundings[:_SMALL_SHAPES]):
            letters = [terms.substitute(letter, grounding.shape) for letter in self._problem.letters.values()]
            with suppress(Unsupported):
                if letters and max(max(size_of(letter)) for letter in letters) <= _LARGEST_RANDOM_MATRIX:
                    structure = int(grounding.shape[STRUCTURE])
                    for _ in range(_RANDOM_MATRICES):
                        self._each(
                            methodcaller("hint", random_entries(letters, structure, generator)),
                            range(place, place + 1),
                        )

    def sample_large_sizes(self) -> None:
        self._each(
            lambda search: search.sample(_SAMPLES_AT_A_LARGE_SIZE), range(_SMALL_SHAPES, _SAMPLED_SHAPES)
        )

    def ask_for_models(self) -> None:
        """z3 finds what sampling misses, once the claim is written out at a small size."""
        budget = Budget(_BUDGET_FOR_MODELS, _BUDGET_FOR_MODELS // _SMALL_SHAPES)
        self._each(
            lambda search: Prover(budget, search.hint).excludes(search.wanted, QUICK[:1]),
            range(_SMALL_SHAPES),
        )

    def descend(self, starts: int, sweeps: int) -> None:
        """Several sizes share the work, and a single sweep goes to the smallest alone."""
        share = _SMALL_SHAPES if self.sizes else 1
        places = range(_SMALL_SHAPES if sweeps > 1 else 1)
        self._each(
            lambda search: search.descend(max(2, starts // share), max(1, 2 * sweeps // (share + 1))), places
        )

    def undefined_point(self) -> tuple[Counterexample, Condition] | None:
        """A point within the hypotheses at which the statement is undefined, and what it misses."""
        true = self._problem.goal
        false = self._problem.broken
        shared = [part for part in conjuncts(true) if false == FALSE or part in conjuncts(false)]
        shared = [part for part in shared if not any(isinstance(p, Integrable) for p in parts_in(part))]
        neither = all_of(negate(true), negate(false))
        for grounding in self._groundings[:2]:
            for needed in shared if self._problem.claim.statement.is_Relational else [FALSE]:
                with suppress(Unsupported):
                    missed = grounding.condition(all_of(self._problem.hypotheses, negate(needed)))
                    variables = self._variables(grounding)
                    point = find_point(
                        missed, grounding.condition(neither), seed=self._seed, variables=variables
                    )
                    found = (
                        None if point is None else continued(self._problem, Counterexample(point, grounding))
                    )
                    if found is not None:
                        return found, needed
        return None

    def _each(self, act: Callable[[Search], object], places: range) -> None:
        for place in places[: max(0, len(self._groundings) - places.start)]:
            self._at(place, act)

    def _at(self, place: int, act: Callable[[Search], object]) -> None:
        """A hit that is in doubt is followed by one wary search, which asks more of its points."""
        search = self._search(place) if len(self.doubts) < _MOST_DOUBTS else None
        try:
            if search is not None:
                act(search)
        except Found as found:
            grounding = self._groundings[place]
            outcome = confirmed(self._problem, found.point, grounding)
            if isinstance(outcome, Counterexample):
                outcome = beyond_doubt(self._problem, outcome)
            if isinstance(outcome, Counterexample):
                raise Refuted(outcome) from None
            self.doubts.append(outcome)
            self._searches[place] = None
            if place not in self._wary and grounding.horizon is not None:
                self._wary.add(place)
                self._groundings[place] = Grounding(
                    grounding.shape, horizon=grounding.horizon + _FURTHER_STEPS
                )
                del self._searches[place]
                self._at(place, act)

    def _search(self, place: int) -> Search | None:
        if place not in self._searches:
            grounding = self._groundings[place]
            self._searches[place] = None
            with suppress(Unsupported):
                hypotheses = grounding.condition(self._problem.hypotheses)
                broken = grounding.condition(self._problem.broken)
                if place in self._wary:
                    hypotheses = all_of(hypotheses, *just_outside(self._problem, grounding).values())
                variables = self._variables(grounding)
                self._searches[place] = Search(
                    hypotheses, broken, variables=variables, seed=self._seed, shrink=self._shrink
                )
        return self._searches[place]

    def _variables(self, grounding: Grounding) -> tuple[Variable, ...]:
        """The claim's numbers. One that drops out when the claim is read still gets a value."""
        return tuple(symbol for symbol in self._problem.symbols if symbol not in grounding.shape)
