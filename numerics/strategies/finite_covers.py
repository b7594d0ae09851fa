"""Finite sets of points, each with a cover."""

from typing import NamedTuple, Self

import torch
from hypothesis import strategies as st
from torch import Tensor

from numerics.strategies.tensors import LARGEST_ENTRY, draw_between, entries

_RADII = (1.0, 0.5, 2.0, 0.25, 3.0, 0.125)


class Cover(NamedTuple):
    """Balls that hold all the points, and whose centres are more than their radius apart.

    So there are at least as many as the covering number at that radius, and at most the one at half of it.

    >>> Cover.of(torch.tensor([[0.0], [1.0], [3.0]]), 1.0).cells.tolist()
    [0, 0, 1]

    Args:
        points: (count, dimension).
        radius: of the balls.
        norm: p of the norm in which distances are taken.
        centres: (balls, dimension), some of the points.
        cells: (count,), for each point the first ball that holds it.
    """

    points: Tensor
    radius: float
    norm: float
    centres: Tensor
    cells: Tensor

    @classmethod
    def of(cls, points: Tensor, radius: float, norm: float = 2) -> Self:
        """Each point in turn becomes a centre, unless a ball holds it already."""
        if not (radius >= 0 and points.ndim == 2 and len(points) and points.isfinite().all()):
            raise ValueError("a cover needs finite points (count, dimension), and a radius of at least 0")
        cells = torch.empty(len(points), dtype=torch.long)
        left = torch.arange(len(points))
        chosen: list[int] = []
        while len(left):
            cells[left] = len(chosen)
            chosen.append(int(left[0]))
            left = left[torch.linalg.vector_norm(points[left] - points[left[0]], norm, dim=-1) > radius]
        return cls(points, radius, norm, points[chosen], cells)


@st.composite
def covers(
    draw: st.DrawFn, *, dimension: tuple[int, int] = (1, 3), count: tuple[int, int] = (1, 24), norm: float = 2
) -> Cover:
    """Points of a grid in the cube [-1, 1]^dimension, with a cover of them.

    >>> from hypothesis import given
    >>> @given(covers())
    ... def test_volume_bound(cover):
    ...     dimension = cover.points.shape[1]
    ...     assert len(cover.centres) <= (1 + 2 * dimension**0.5 / cover.radius) ** dimension
    >>> test_volume_bound()

    Args:
        dimension: the least and the greatest number of coordinates.
        count: the least and the greatest number of points.
        norm: p of the norm, such as 1, 2 or `math.inf`.
    """
    shape = (draw_between(draw, "count", count), draw_between(draw, "dimension", dimension))
    return Cover.of(draw(entries(*shape)) / LARGEST_ENTRY, draw(st.sampled_from(_RADII)), norm)
