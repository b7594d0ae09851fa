"""Runs the prover and the search for a counterexample against each other on one claim."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

import sympy

from theory.certificates.elaboration import certified
from theory.certificates.pruning import pruned
from theory.checker.consistency import consistent_point, objection_to
from theory.checker.counterexamples import Refuted, Refuter
from theory.checker.doubts import continued
from theory.claim import Claim, Example
from theory.kernel.derivation import Derivation, is_cited, problem_with
from theory.kernel.problem import Problem
from theory.kernel.steps import Step
from theory.kernel.witnesses import Counterexample, replay
from theory.language.formulas import Unsupported
from theory.language.logic import FALSE, Condition, variables_in
from theory.language.terms import Term
from theory.memory import remembered
from theory.proof import proved
from theory.prose.sentences import plain
from theory.prover.norm_calculus.outline import Outline
from theory.prover.strategy import Strategy
from theory.reals.ties import as_term
from theory.result import Result
from theory.solver.queries import Budget
from theory.verdict import Verdict

_BUDGET = 7_000_000
_BUDGET_OF_A_QUERY = 200_000
_FIRST_SAMPLES = 120
_SAMPLES_FOR_A_LEMMA = 20
_MORE_SAMPLES = 600
_STARTS = 4
_SWEEPS = 12
_SHORT_SWEEPS = 5
_STARTS_AGAINST_A_PROOF = 2


class Inconsistent(RuntimeError):
    """A claim has both a proof and a counterexample: the checker is at fault."""


class Contest:
    """One claim's check. `scale` multiplies the budget.

    Without `guarded`, no search against a proof follows it: that suits a lemma, whose use is searched.
    """

    def __init__(
        self,
        claim: Claim,
        scale: int,
        seed: int,
        *,
        certificate: bool,
        guarded: bool = True,
        constants: Mapping[sympy.Symbol, sympy.Rational] | None = None,
    ) -> None:
        self.claim = claim
        self.scale = scale
        self.seed = seed
        self.certificate = certificate
        self.guarded = guarded
        self.bare = Problem(claim, constants=constants)
        self.budget = Budget(total=_BUDGET * scale, per_query=_BUDGET_OF_A_QUERY * scale)
        self.remarks = list(self.bare.cautions)
        self.derivation: Derivation | None = None

    def result(self) -> Result:
        replayed = self._replayed()
        if replayed is not None:
            return replayed
        if self.claim.is_free:
            return self._prove_or_refute()
        if self.claim.is_layered:
            outline = Outline(self._problem, self.budget)
            return self._conclude(outline.steps(), outline)
        if not (self.claim.assumed or self.claim.uses or self._is_closed()):
            return self._result(
                Verdict.UNDECIDED, "It is about an object, and no facts tie its quantities together."
            )
        strategy = Strategy.of_problem(self._problem, self.budget)
        steps = strategy.quickly()
        return self._conclude(strategy.thoroughly() if steps is None else steps, strategy)

    def _replayed(self) -> Result | None:
        recorded = self.claim.witness
        if recorded is None:
            return None
        found = replay(self.bare, recorded.compute() if isinstance(recorded, Example) else recorded)
        if self.claim.is_free and not isinstance(found, str):
            found = continued(self.bare, found) or "its sequences were not shown to go on for every index"
        if isinstance(found, str):
            self.remarks.append(f"The recorded witness does not refute it: {found}.")
            return None
        how = recorded.description if isinstance(recorded, Example) else "The recorded witness was replayed."
        return replace(self._refuted(found, how), replayed=True)

    def _is_closed(self) -> bool:
        """Whether the hypotheses name every quantity of the statement. If not, only a probe can test it."""
        measured = set(self.claim.quantities) & variables_in(self.bare.goal)
        return measured <= variables_in(self.bare.hypotheses)

    def _prove_or_refute(self) -> Result:
        refuter = Refuter(self.bare, self.seed)
        steps = None
        try:
            refuter.sample(_FIRST_SAMPLES if self.guarded else _SAMPLES_FOR_A_LEMMA)
            strategy = Strategy.of_problem(self._problem, self.budget, refuter.hint)
            steps = strategy.quickly()
            if steps is None:
                steps = strategy.by_laws()
            if steps is None:
                self._search_harder(refuter)
                undefined = refuter.undefined_point()
                if undefined is not None:
                    return self._undefined(*undefined)
                steps = strategy.thoroughly()
            if steps is None:
                if not refuter.sizes:
                    refuter.descend(_STARTS * self.scale, _SWEEPS)
                steps = strategy.restated()
            if steps is not None and self.guarded:
                refuter.descend(_STARTS_AGAINST_A_PROOF, 1)
        except Refuted as refuted:
            if steps is not None:
                witness = refuted.counterexample.witness(self.bare)
                raise Inconsistent(f"{self.claim.id} was proved, and yet fails at {witness}") from None
            return self._refuted(refuted.counterexample, "The search found a counterexample.")
        if steps is None and refuter.doubts:
            self.remarks.append(
                f"A point breaks it, but is no counterexample beyond doubt: {refuter.doubts[0]}."
            )
        return self._conclude(steps, strategy)

    def _search_harder(self, refuter: Refuter) -> None:
        if refuter.sizes:
            refuter.sample_matrices()
            refuter.sample_large_sizes()
            refuter.ask_for_models()
        else:
            refuter.sample(_MORE_SAMPLES * self.scale)
        refuter.descend(_STARTS * self.scale, _SWEEPS)

    @cached_property
    def _lemmas(self) -> tuple[Derivation, ...]:
        """The proofs of those lemmas in `uses` that are themselves proved."""
        found = []
        for lemma in dict.fromkeys(use.claim for use in self.claim.uses if not is_cited(use.claim)):
            verdict, derivation = _check_lemma(lemma, self.scale, self.seed, self.certificate)
            if derivation is None:
                self.remarks.append(f"The lemma {lemma.id} is {verdict}, and was not used.")
            else:
                found.append(derivation)
        return tuple(found)

    @cached_property
    def _problem(self) -> Problem:
        return problem_with(self.claim, self._lemmas, self.bare.constants) if self.claim.uses else self.bare

    def _conclude(self, steps: list[Step] | None, strategy: Strategy | Outline) -> Result:
        """A proof counts only beside a point that meets its premises: a contradiction proves anything."""
        point = consistent_point(self._problem, seed=self.seed)
        objection = objection_to(self._problem, point, seed=self.seed)
        if objection is not None:
            return self._result(*objection)
        if steps is None:
            self.remarks += [*strategy.remarks, *self._problem.needs]
            if self.budget.kills:
                self.remarks.append("z3 overran its budget, and was stopped by the clock.")
            return self._result(Verdict.UNDECIDED, "Neither proved nor refuted within the budget.")
        assert point is not None
        steps = pruned([*strategy.known, *steps], self._problem.goal)
        if self.certificate:
            steps = certified(steps, self._problem.goal, scale=self.scale)
        self.derivation = Derivation(
            self.claim, self._lemmas, tuple(steps), point, self.bare.constants
        ).checked
        return proved(self.derivation, self.remarks)

    def _refuted(self, found: Counterexample, reason: str) -> Result:
        self.remarks += [found.sequel] if found.sequel else []
        self.remarks += self.bare.narrow_readings
        result = self._result(Verdict.REFUTED, reason)
        return replace(result, witness=found.witness(self.bare), sides=found.sides(self.bare))

    def _undefined(self, found: Counterexample, needed: Condition) -> Result:
        reason = "The hypotheses allow a point at which the statement is undefined."
        if needed != FALSE:
            reason += f" It needs {plain(needed)}."
        return replace(self._result(Verdict.ILL_POSED, reason), witness=found.witness(self.bare))

    def _result(self, verdict: Verdict, reason: str) -> Result:
        return Result(self.claim, verdict, " ".join([reason, *self.remarks]))


def is_refuted(problem: Problem, seed: int, memory: dict[Term, Term] | None = None) -> bool:
    """Whether a short search finds a counterexample. `memory` holds the last one, which is tried first."""
    refuter = Refuter(problem, seed, shrink=False)
    try:
        refuter.hint(memory or {})
        refuter.sample(_FIRST_SAMPLES)
        refuter.sample_matrices()
        refuter.sample_large_sizes()
        refuter.descend(_STARTS_AGAINST_A_PROOF, _SHORT_SWEEPS)
    except Refuted as refuted:
        if memory is not None:
            memory.update({name: as_term(value) for name, value in refuted.counterexample.point.items()})
        return True
    return False


@remembered
def _check_lemma(lemma: Claim, scale: int, seed: int, certificate: bool) -> tuple[str, Derivation | None]:
    if lemma.exists:
        return "about constants that have no value", None
    try:
        contest = Contest(lemma, scale, seed, certificate=certificate, guarded=False)
        return contest.result().verdict, contest.derivation
    except Unsupported as error:
        return f"not checked ({error})", None
