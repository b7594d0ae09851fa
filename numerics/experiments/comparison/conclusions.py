"""Whether a conclusion of the paper holds in a comparison, beyond the noise of seeds and of pictures."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import product
from typing import Literal

import numpy as np

from numerics.experiments.comparison.protocol import Comparison
from numerics.experiments.intervals import Interval
from theory.papers.regressors.tables import Row

Measure = Literal["test_loss", "gap"]


class Replication(StrEnum):
    """What a comparison says of a conclusion."""

    REPRODUCED = "reproduced"
    CONTRADICTED = "contradicted"
    WITHIN_NOISE = "within noise"
    UNDECIDED = "undecided"


@dataclass(frozen=True)
class Conclusion:
    """Each method in `better` has a smaller `measure` than each in `worse`."""

    text: str
    measure: Measure
    better: Sequence[str]
    worse: Sequence[str]

    @property
    def pairs(self) -> list[tuple[str, str]]:
        return list(product(self.better, self.worse))

    def in_table(self, table: Mapping[str, Row]) -> str:
        """Whether the paper's own figures bear it out."""
        if not {*self.better, *self.worse} <= set(table):
            return "no figure"
        figures = {method: getattr(row, self.measure) for method, row in table.items()}
        return "yes" if all(figures[one] < figures[other] for one, other in self.pairs) else "no"


def difference(comparison: Comparison, measure: Measure, one: str, other: str) -> Interval:
    """The measure of `one` minus that of `other`, paired by seed and by example. Gaps are absolute.

    The half-widths due to seeds, to test pictures and to training pictures are added in quadrature.
    """
    rivals = comparison.scores(other)
    pairs = [(score, rivals[seed]) for seed, score in comparison.scores(one).items() if seed in rivals]
    if not pairs:
        return Interval(math.nan, math.nan)
    test = []
    training = []
    for first, second in pairs:
        signs = np.sign([first.gap, second.gap]) if measure == "gap" else (1, 1)
        test.append(signs[0] * first.test - signs[1] * second.test)
        training.append(signs[0] * first.training - signs[1] * second.training)
    by_seed = np.mean(test, axis=1)
    widths = [comparison.task.test.half_width(np.mean(test, axis=0))]
    if measure == "gap":
        by_seed -= np.mean(training, axis=1)
        widths.append(comparison.task.training.half_width(np.mean(training, axis=0)))
    seeds = Interval.of(by_seed)
    return Interval(seeds.mean, math.hypot(seeds.half_width, *widths))


def judge(comparison: Comparison, conclusion: Conclusion) -> tuple[Replication, str]:
    """The verdict, and the pair that is least favourable to the conclusion."""
    found = {pair: difference(comparison, conclusion.measure, *pair) for pair in conclusion.pairs}
    if any(math.isnan(each.half_width) for each in found.values()):
        return Replication.UNDECIDED, "too few pictures, or too few runs that did not diverge"
    against = [pair for pair, each in found.items() if each.positive]
    favourable = sum(each.negative for each in found.values())
    worst = max(against or found, key=lambda pair: found[pair].mean + found[pair].half_width)
    if against:
        verdict = Replication.CONTRADICTED
    elif favourable == len(found):
        verdict = Replication.REPRODUCED
    else:
        verdict = Replication.WITHIN_NOISE
    tally = f"{favourable} for and {len(against)} against, of {len(found)}"
    return verdict, f"{tally}; {worst[0]} minus {worst[1]} is {found[worst]}"
