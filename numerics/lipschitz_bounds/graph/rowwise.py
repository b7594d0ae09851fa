"""Nodes that act on groups of entries: sorting, softmax, normalisation and lengths.

A gain bounds the Jacobian's norm on the box of the source's ranges, which is convex.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import torch
from torch import Tensor

from numerics.lipschitz_bounds.core.intervals import Interval
from numerics.lipschitz_bounds.core.outward import FLOOR, slop, up
from numerics.lipschitz_bounds.graph.curves import SLACK
from numerics.lipschitz_bounds.graph.linear_maps import LinearMap, SparseMap
from numerics.lipschitz_bounds.graph.nodes import GraphNode, Slopes
from numerics.lipschitz_bounds.graph.steep_curves import Exponential, Power

ROOT = Power(0.5)


@dataclass(frozen=True, eq=False)
class Rowwise(GraphNode):
    """A function of each run of `width` entries, with at most the Lipschitz constants `gains` (rows, 1)."""

    width: int
    gains: Tensor | None = None

    needs_ranges = True

    def of_rows(self, rows: Tensor) -> Tensor:
        raise NotImplementedError

    def derivative(self, rows: Tensor, value: Tensor, moves: Tensor) -> Tensor:
        raise NotImplementedError

    def span_of_rows(self, rows: Interval) -> Interval:
        raise NotImplementedError

    def gains_on(self, rows: Interval) -> Tensor:
        raise NotImplementedError

    def _rows(self, flat: Tensor) -> Tensor:
        return flat.unflatten(-1, (-1, self.width))

    @cached_property
    def _gains(self) -> Tensor:
        anywhere = Interval.everything(self.width).mapped(self._rows)
        return self.gains_on(anywhere) if self.gains is None else self.gains

    def value(self, inputs: list[Tensor]) -> Tensor:
        return self.of_rows(self._rows(inputs[0])).flatten(-2)

    def tangent(
        self, inputs: list[Tensor], moves: list[Tensor], slopes: Slopes | None
    ) -> tuple[Tensor, Tensor]:
        rows = self._rows(inputs[0])
        value = self.of_rows(rows)
        return value.flatten(-2), self.derivative(rows, value, self._rows(moves[0])).flatten(-2)

    def factors(self, norms: Mapping[LinearMap, float]) -> list[float]:
        return [float(self._gains.max())]

    def reach(self, sizes: list[Tensor]) -> Tensor:
        rows = self._rows(sizes[0])
        lengths = ROOT.values(row_sums(Interval.of(rows).squared()).mapped(Tensor.relu))
        return (lengths * self._gains).high.expand_as(rows).flatten(-2)

    def span(self, ranges: list[Interval]) -> Interval:
        return self.span_of_rows(ranges[0].mapped(self._rows)).mapped(Tensor.flatten)

    def confined(self, ranges: list[Interval]) -> "Rowwise":
        return replace(self, gains=self.gains_on(ranges[0].mapped(self._rows)))


def row_sums(rows: Interval) -> Interval:
    return rows.through(lambda x: x.sum(-1, keepdim=True), lambda x: x.new_zeros(()), rows.low.shape[-1])


@dataclass(frozen=True, eq=False)
class Sorted(Rowwise):
    """Sorting only permutes, and does so continuously. It rises with each entry."""

    def of_rows(self, rows: Tensor) -> Tensor:
        return rows.sort().values

    def derivative(self, rows: Tensor, value: Tensor, moves: Tensor) -> Tensor:
        return moves.gather(-1, rows.argsort().expand_as(moves))

    def span_of_rows(self, rows: Interval) -> Interval:
        return rows.mapped(self.of_rows)

    def gains_on(self, rows: Interval) -> Tensor:
        return rows.low.new_ones(1, 1)


@dataclass(frozen=True, eq=False, kw_only=True)
class Folded(Rowwise):
    """Householder's activation z - 2 n relu(n . z), for unit vectors n within `error` of `normals`.

    It is continuous, and orthogonal on either side of the mirror, whatever n is.
    """

    normals: Tensor
    error: float

    def _lean(self, rows: Tensor) -> Tensor:
        return (rows * self.normals).sum(-1, keepdim=True)

    def of_rows(self, rows: Tensor) -> Tensor:
        return rows - 2 * self.normals * self._lean(rows).relu()

    def derivative(self, rows: Tensor, value: Tensor, moves: Tensor) -> Tensor:
        return moves - 2 * self.normals * self._lean(moves) * (self._lean(rows) > 0)

    def span_of_rows(self, rows: Interval) -> Interval:
        normals = Interval.of(self.normals).widened(0, self.error)
        return rows - normals * row_sums(rows * normals).mapped(Tensor.relu) * 2

    def gains_on(self, rows: Interval) -> Tensor:
        return rows.low.new_ones(1, 1)

    def in_float32(self) -> "Folded":
        return replace(self, normals=self.normals.float())


@dataclass(frozen=True, eq=False)
class Softmax(Rowwise):
    """The Jacobian diag(p) - p p' lies below diag(p), and its rows sum to 2 p (1 - p) in size."""

    def of_rows(self, rows: Tensor) -> Tensor:
        return rows.softmax(-1)

    def derivative(self, rows: Tensor, value: Tensor, moves: Tensor) -> Tensor:
        return value * (moves - (value * moves).sum(-1, keepdim=True))

    def span_of_rows(self, rows: Interval) -> Interval:
        return Exponential().values(_log_shares(rows)).mapped(lambda end: end.clamp_max(1))

    def gains_on(self, rows: Interval) -> Tensor:
        shares = self.span_of_rows(rows)
        by_rows = 2 * (shares * (-shares + 1)).high.amax(-1, keepdim=True)
        return torch.minimum(by_rows, shares.high.amax(-1, keepdim=True)).clamp_max(0.5)


@dataclass(frozen=True, eq=False)
class LogSoftmax(Rowwise):
    """The Jacobian I - 1 p' is a projector, of the norm |1| |p|."""

    def of_rows(self, rows: Tensor) -> Tensor:
        return rows.log_softmax(-1)

    def derivative(self, rows: Tensor, value: Tensor, moves: Tensor) -> Tensor:
        return moves - (value.exp() * moves).sum(-1, keepdim=True)

    def span_of_rows(self, rows: Interval) -> Interval:
        return _log_shares(rows)

    def gains_on(self, rows: Interval) -> Tensor:
        """|p|^2 is at most the largest share."""
        largest = Exponential().values(_log_shares(rows)).high.amax(-1, keepdim=True).clamp_max(1)
        return ROOT.values(Interval.of(largest) * self.width).high


def _log_shares(rows: Interval) -> Interval:
    totals = rows.mapped(lambda end: end.logsumexp(-1, keepdim=True))
    allowance = SLACK + slop(rows.low.shape[-1])
    return (rows - totals.widened(allowance, allowance)).defined().mapped(lambda end: end.clamp_max(0))


@dataclass(frozen=True, eq=False, kw_only=True)
class Standardised(Rowwise):
    """u / sqrt(mean u^2 + `floor`), for u = z - mean z.

    Centring is a projector. The rest has the singular values s and s floor / (mean u^2 + floor), where s is
    the factor on u.
    """

    floor: float

    def _scale(self, rows: Tensor) -> Tensor:
        return (rows.var(-1, correction=0, keepdim=True) + self.floor).rsqrt()

    def of_rows(self, rows: Tensor) -> Tensor:
        return _centred(rows) * self._scale(rows)

    def derivative(self, rows: Tensor, value: Tensor, moves: Tensor) -> Tensor:
        return self._scale(rows) * (_centred(moves) - value * (value * moves).mean(-1, keepdim=True))

    def _parts(self, rows: Interval) -> tuple[Interval, Interval]:
        """u, and s."""
        share = Interval.of(1 / self.width).widened(slop(1))
        centred = rows - row_sums(rows) * share
        variance = (row_sums(centred.squared()) * share).mapped(Tensor.relu)
        return centred, Power(-0.5).values(variance + self.floor)

    def span_of_rows(self, rows: Interval) -> Interval:
        centred, scale = self._parts(rows)
        largest = up(math.sqrt(self.width))
        return (centred * scale) & Interval.of(-largest, largest)

    def gains_on(self, rows: Interval) -> Tensor:
        return self._parts(rows)[1].defined().high


def _centred(rows: Tensor) -> Tensor:
    return rows - rows.mean(-1, keepdim=True)


@dataclass(frozen=True, eq=False)
class Magnitude(GraphNode):
    """sqrt(`weights`(z^2) + `floor`), where neither is negative.

    Each entry is the length of a vector, so its square moves by at most its row of weights times the squared
    moves. `error` is the share by which a weight may be off.
    """

    weights: SparseMap
    floor: Tensor
    error: float = 0.0

    needs_ranges = True

    def value(self, inputs: list[Tensor]) -> Tensor:
        return (self.weights(inputs[0].square()) + self.floor).sqrt()

    def tangent(
        self, inputs: list[Tensor], moves: list[Tensor], slopes: Slopes | None
    ) -> tuple[Tensor, Tensor]:
        value = self.value(inputs)
        rise = self.weights((inputs[0] * moves[0]).flatten(0, 1)).unflatten(0, (-1, len(value)))
        return value, rise / value.clamp_min(torch.finfo(value.dtype).tiny)

    @cached_property
    def _gain(self) -> float:
        rows, columns = self.weights.size
        sums = self.weights.values.new_zeros(columns).index_add(0, self.weights.columns, self.weights.values)
        return up(math.sqrt(float(sums.max()) * (1 + self.error + slop(rows)) + FLOOR**2))

    def factors(self, norms: Mapping[LinearMap, float]) -> list[float]:
        return [self._gain]

    def _lengths(self, z: Interval, floor: Tensor | float) -> Interval:
        squares = (self.weights.span(z.squared()) + floor).widened(self.error + slop(1))
        return ROOT.values(squares.mapped(Tensor.relu))

    def reach(self, sizes: list[Tensor]) -> Tensor:
        return self._lengths(Interval.of(sizes[0][0]), 0.0).high[None]

    def span(self, ranges: list[Interval]) -> Interval:
        return self._lengths(ranges[0], self.floor)

    def in_float32(self) -> "Magnitude":
        return replace(self, weights=self.weights.mapped(Tensor.float), floor=self.floor.float())
