"""What `lemmacheck verify` prints about each claim."""

from collections.abc import Container, Iterator, Sequence

from numerics.probing.description import LABEL_WIDTH
from numerics.probing.outcome import Outcome
from theory.advice import LARGEST_CONSTANT, best_constant, unneeded_hypotheses
from theory.verdict import Verdict


def verdicts(outcomes: Sequence[Outcome], *, advice: bool, echoed: Container[str] = ()) -> Iterator[str]:
    """A line for each claim, and why it is undecided if it is. Then each unexpected outcome in full.

    The claims with an id in `echoed` were read from LaTeX, and their titles say how.
    """
    for outcome in outcomes:
        claim = outcome.claim
        yield labelled(outcome.verdict, f"{claim.id}  {claim.title}" if claim.id in echoed else claim.id)
        if outcome.verdict == Verdict.UNDECIDED and not outcome.surprise:
            yield labelled("", outcome.reason)
        if advice and (hint := advise(outcome)):
            yield labelled("", hint)
    for outcome in outcomes:
        if outcome.surprise:
            yield f"\n{outcome}"


def labelled(label: str, content: str) -> str:
    return f"{label:>{LABEL_WIDTH}}  {content}"


def advise(outcome: Outcome) -> str:
    """For a refuted scalar inequality, the factor that mends it; for a proved claim, its idle hypotheses."""
    claim = outcome.claim
    if outcome.verdict == Verdict.PROVED and (idle := unneeded_hypotheses(claim)):
        return f"The proof does not need: {'; '.join(str(claim.given[name]) for name in idle)}"
    if outcome.verdict == Verdict.REFUTED and claim.is_free and hasattr(claim.statement, "gts"):
        best = best_constant(claim)
        if best.refuted == LARGEST_CONSTANT:
            return "It stays refuted with each factor tried on the larger side, from 2^-60 to 2^60."
        return f"With a factor on the larger side, {best}"
    return ""
