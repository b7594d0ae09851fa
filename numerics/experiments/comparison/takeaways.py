"""What a comparison comes to, in sentences and one figure."""

from collections import Counter

from numerics.exhibits import Plot, Series
from numerics.experiments.comparison.conclusions import Replication, difference
from numerics.experiments.comparison.protocol import LINEAR, Comparison
from numerics.experiments.comparison.study import Study
from numerics.experiments.comparison.trials import NONE, SKIP
from numerics.experiments.intervals import Interval
from numerics.experiments.report import Takeaway, listed

_CONVERGED = 0.01
"""About the noise of the seeds, as a share of the loss."""


def regularisers(comparison: Comparison, lead: str = "Here") -> Takeaway:
    """Which regularisers lower the test loss beyond the noise. `lead` begins the sentence."""
    if NONE not in comparison.betas:
        return Takeaway(f"{lead} the network without a regulariser diverged.", positive=False)
    methods = [method for method in comparison.design.grids if method != SKIP]
    changes = {method: difference(comparison, "test_loss", method, NONE) for method in methods}
    helpful = [method for method in methods if changes[method].negative]
    if not helpful:
        text = f"{lead} none of the {len(methods)} regularisers lowers the test loss beyond the noise"
        if lower := [method for method in methods if changes[method].mean < 0]:
            best = min(lower, key=lambda method: changes[method].mean)
            text += f"; {best} saves most, {_share(comparison, changes[best], NONE)}"
        text += "."
        return Takeaway(text, positive=False)
    best = min(helpful, key=lambda method: changes[method].mean)
    text = (
        f"{lead} the test loss falls beyond the noise under {len(helpful)} of the {len(methods)} "
        f"regularisers ({listed(helpful)}), most under {best}: by {_share(comparison, changes[best], NONE)}."
    )
    return Takeaway(text, positive=True)


def against_linear(comparison: Comparison, method: str, subject: str) -> Takeaway:
    """`subject` names the method in the sentence."""
    if method not in comparison.betas:
        return Takeaway(f"{subject} diverged.", positive=False)
    change = difference(comparison, "test_loss", method, LINEAR)
    side = "below" if change.mean < 0 else "above"
    noise = "" if change.positive or change.negative else ", which is within the noise"
    text = (
        f"{subject} has a test loss {_share(comparison, change, LINEAR)} {side} that of the best linear "
        f"estimator{noise}."
    )
    return Takeaway(text, change.negative)


def longer(comparison: Comparison, subject: str = "the unregularised network") -> Takeaway:
    """How far training is from its end. A smaller difference between methods may be one of speed."""
    if NONE not in comparison.betas or comparison.longer is None or comparison.longer.diverged:
        return Takeaway("A run that diverged leaves convergence untested.", positive=False)
    shorter = comparison.chosen(NONE)[0].outcome
    change = comparison.longer.values["validation"] / shorter.values["validation"] - 1
    text = f"Twice as many steps change the validation loss of {subject} by {change:+.1%}"
    if change < -_CONVERGED:
        return Takeaway(f"{text}, so a smaller difference may be one of speed.", positive=False)
    return Takeaway(f"{text}.", positive=True)


def verdicts(study: Study, lead: str = "Of") -> Takeaway:
    counts = Counter(verdict for verdict, _ in study.verdicts)
    tally = listed(
        [f"{count} {'is' if count == 1 else 'are'} {name}" for name, count in counts.most_common()]
    )
    text = f"{lead} the paper's {counts.total()} conclusions about the regularisers, {tally}."
    return Takeaway(text, counts[Replication.REPRODUCED] == counts.total())


def covering(*studies: Study) -> Takeaway:
    vacuous = [bound.vacuous for study in studies for bound in study.covering_bounds]
    text = f"The paper's covering bound is vacuous for {sum(vacuous)} of the {len(vacuous)} networks."
    return Takeaway(text, not any(vacuous))


def figure(comparison: Comparison, title: str) -> Plot:
    series = []
    for method in comparison.betas:
        loss = Interval.of(score.test.mean() for score in comparison.scores(method).values())
        gap = comparison.mean_score(method).gap
        series.append(Series(method, [gap], [loss.mean], "points", [loss.half_width]))
    linear = comparison.baseline_scores[LINEAR]
    gaps = [linear.gap, *(each.x[0] for each in series)]
    series.append(Series(LINEAR, [min(gaps), max(gaps)], [float(linear.test.mean())] * 2, "dashed"))
    return Plot(
        title,
        "gap: test loss minus training loss",
        "test loss",
        series,
        caption="Each method at its chosen β; lower is better. Bars, like each ± in the text, are 95% "
        "intervals. The dashed line is the test loss of the best linear estimator.",
    )


def _share(comparison: Comparison, change: Interval, reference: str) -> str:
    """The size of a change, in percent of the test loss of `reference`."""
    loss = Interval.of(score.test.mean() for score in comparison.scores(reference).values()).mean
    return f"{abs(change).scaled(1 / loss):.1%}"
