"""A loss whose range is fixed by the user's options alone, before any pair is seen."""

import math
from dataclasses import dataclass
from enum import StrEnum
from typing import TypeVar

import torch
from torch import Tensor

from numerics.covering import Ball, Box
from numerics.loading.pairs import Pairs, matched

LOSSES = {
    "mse": "the mean of the squared errors of the output's entries",
    "squared": "the squared l2 distance from output to target",
    "l2": "the l2 distance from output to target",
    "error": "1 if the largest output is not at the target's label, and else 0",
}
DEFAULT_LOSS_MAX = 1.0
# Data that were stored in float32 may leave a range by this share of its ends.
_FLOAT32_SLACK = 1e-6
Number = TypeVar("Number", float, Tensor)


class RangeOrigin(StrEnum):
    """Where the largest value of a loss comes from."""

    DEFINITION = "definition"
    OPTION = "option"
    REGION = "region"
    DEFAULT = "default"


@dataclass(frozen=True)
class ValueRange:
    """A convex set of vectors: the ball about 0 of radius `high`, or if `low` is given, a box."""

    high: float
    low: float | None = None

    def __post_init__(self) -> None:
        least = 0 if self.low is None else self.low
        if not -math.inf < least < self.high < math.inf:
            raise ValueError(f"a range needs finite ends in increasing order, not {self.low} and {self.high}")

    def __str__(self) -> str:
        if self.low is None:
            return f"the l2 ball of radius {self.high:.15g}"
        return f"[{self.low:.15g}, {self.high:.15g}] in every entry"

    def space(self, dimension: int) -> Ball | Box:
        return Ball(dimension, self.high) if self.low is None else Box(dimension, self.high - self.low)

    def project(self, rows: Tensor) -> Tensor:
        """The nearest points. This is 1-Lipschitz, and moves no row away from a point of the region."""
        if self.low is None:
            return rows / (rows.norm(dim=1, keepdim=True) / self.high).clamp(min=1)
        return rows.clamp(self.low, self.high)

    def outsiders(self, rows: Tensor) -> Tensor:
        """The indices of the rows that lie outside, by more than float32 rounds."""
        allowed = _FLOAT32_SLACK * max(abs(self.high), abs(self.low or 0))
        return ((rows - self.project(rows)).abs().amax(1) > allowed).nonzero()[:, 0]


@dataclass(frozen=True)
class Loss:
    """min(`name`(output projected on `region`, target), `maximum`). `origin` says where `maximum` is from."""

    name: str
    maximum: float
    region: ValueRange | None
    origin: RangeOrigin

    @staticmethod
    def fixed(name: str, loss_max: float | None, region: ValueRange | None, outputs: int) -> "Loss":
        if name == "error":
            if region or loss_max:
                raise ValueError("the error loss is 0 or 1: it takes no --loss-max and no range of outputs")
            return Loss(name, 1.0, None, RangeOrigin.DEFINITION)
        if loss_max is not None:
            return Loss(name, loss_max, region, RangeOrigin.OPTION)
        if region is not None:
            diameter = region.space(outputs).diameter
            return Loss(name, _of_distance(name, diameter, outputs), region, RangeOrigin.REGION)
        return Loss(name, DEFAULT_LOSS_MAX, None, RangeOrigin.DEFAULT)

    def unclipped(self, outputs: Tensor, targets: Tensor) -> Tensor:
        """One value for each row. `targets` come from `prepared_targets`."""
        outputs = outputs.double().reshape(len(targets), -1)
        if self.name == "error":
            return (outputs.argmax(1) != targets).double()
        return _of_distance(self.name, self.distances(outputs, targets), outputs.shape[1])

    def distances(self, outputs: Tensor, targets: Tensor) -> Tensor:
        moved = self.region.project(outputs) if self.region else outputs
        return (moved - targets).norm(dim=1)


def _of_distance(name: str, distance: Number, outputs: int) -> Number:
    if name == "l2":
        return distance
    squared = distance * distance
    return squared / outputs if name == "mse" else squared


def holds_labels(pairs: Pairs, output_shape: tuple[int, ...]) -> bool:
    """Whether there is one integer for each pair, against several outputs."""
    return pairs.whole and pairs.targets.numel() == len(pairs.targets) and math.prod(output_shape) > 1


def prepared_targets(name: str, pairs: Pairs, output_shape: tuple[int, ...]) -> Tensor:
    """Labels (N,) for the error loss, and else rows (N, outputs)."""
    count = len(pairs.targets)
    outputs = math.prod(output_shape)
    if name != "error":
        if pairs.targets.numel() == count and outputs > 1:
            raise ValueError(
                f"each target is one number, but the model returns shape {output_shape}: "
                "if the targets are class labels, give --loss error"
            )
        targets = matched(pairs.targets, output_shape, "each target", "the model returns")
        return targets.reshape(count, outputs)
    labels = matched(pairs.targets, (), "for the error loss, each target", "a label has")
    wrong = ~torch.isin(labels, torch.arange(outputs))
    if outputs < 2 or wrong.any():
        raise ValueError(
            f"the error loss needs a score for each of at least 2 classes, and labels counted from 0; the "
            f"model has {outputs} outputs, and the labels run from {labels.min():g} to {labels.max():g}"
        )
    return labels.long()
