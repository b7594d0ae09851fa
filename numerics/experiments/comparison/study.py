"""A finished comparison, with what the paper says about it."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from torch import nn

import numerics
from numerics.covering import Box, inverse_problem_bound
from numerics.covering.bound import CoveringBound
from numerics.experiments.comparison.conclusions import Conclusion, Replication, judge
from numerics.experiments.comparison.measures import Score
from numerics.experiments.comparison.protocol import LINEAR, Comparison
from theory.papers.regressors.tables import Row


@dataclass(frozen=True, kw_only=True)
class Study:
    """`printed` is the paper's table, made from `printed_pictures` for training and for testing.

    A signal has `unknowns` values of range 1, and the forward map has the Lipschitz constant `forward`.
    """

    comparison: Comparison
    printed: Mapping[str, Row]
    printed_pictures: tuple[int, int]
    conclusions: Sequence[Conclusion]
    unknowns: int
    forward: float

    @cached_property
    def verdicts(self) -> list[tuple[Replication, str]]:
        return [judge(self.comparison, conclusion) for conclusion in self.conclusions]

    @cached_property
    def covering_bounds(self) -> list[CoveringBound]:
        """For each network, Theorem 3 as repaired, on the cube of all signals. Its loss is the l2 norm."""
        task = self.comparison.task
        return [
            inverse_problem_bound(
                network.norms["upper"],
                Box(self.unknowns),
                forward=self.forward,
                noise=0,
                samples=len(task.training),
                loss_max=task.diameter,
            )
            for network in self.comparison.networks
        ]

    @cached_property
    def linear_lipschitz(self) -> float:
        """An upper bound on the Lipschitz constant of the linear baseline."""
        linear = self.comparison.baselines[LINEAR]
        assert isinstance(linear, nn.Module)
        shape = tuple(self.comparison.task.test.inputs.shape[1:])
        return numerics.lipschitz(linear, shape, seconds=0, reproducible=True).upper

    def results(self) -> dict[str, Any]:
        """The figures of the report, for results.json."""
        networks = [
            {"method": each.trial.method, "beta": each.trial.beta, "seed": each.trial.seed}
            | _figures(each.score)
            | {"lipschitz": each.norms, "covering_bound": asdict(bound)}
            for each, bound in zip(self.comparison.networks, self.covering_bounds, strict=True)
        ]
        return {
            "betas": self.comparison.betas,
            "conclusions": {
                conclusion.text: verdict
                for conclusion, (verdict, _) in zip(self.conclusions, self.verdicts, strict=True)
            },
            "baselines": {name: _figures(score) for name, score in self.comparison.baseline_scores.items()},
            "networks": networks,
        }


def _figures(score: Score) -> dict[str, float]:
    return {
        "test_loss": score.test.mean(),
        "gap": score.gap,
        "gap_standard_error": score.gap_error,
        "held_out_certificate": score.certificate,
    }
