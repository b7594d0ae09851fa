"""The covering number of a finite set of points."""

import math
from collections.abc import Sequence
from functools import reduce
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from numerics.covering.count import CoveringNumber, checked_count, checked_size
from numerics.covering.distances import within
from numerics.covering.greedy import SortedTiles, by_table

# A tile of rows keeps to both limits, which bound the memory of one comparison.
_TILE_ROWS = 2048
_TILE_ENTRIES = 1 << 23
# In few dimensions the comparisons within a tile dominate, so it has this many rows, and some per column.
_FEW_ROWS = 256
_ROWS_PER_COLUMN = 4
# Below this, float64 holds every difference of two entries.
_LARGEST = 1e300


def covering_number(
    points: ArrayLike, radius: float, *, blocks: Sequence[int] | None = None
) -> CoveringNumber:
    """Bracket the number of closed l2 balls of this radius that cover the rows of `points`.

    `.upper` counts a greedy cover whose centres are rows. `.lower` counts rows that are pairwise more than
    2 radius apart, so it holds even if centres may lie anywhere. Every comparison is exact for the stored
    numbers. This is the covering number of the sample: only `.lower` carries over to a space around it.

    >>> covering_number([[0], [1], [2], [3], [4], [5]], 1)
    CoveringNumber(lower=2, upper=2, of='sample')

    Args:
        points: (count, ...) real numbers, as an array or a tensor. Later axes are flattened.
        radius: at least 0.
        blocks: sizes of consecutive groups of columns, such as (Nx, Ny). The metric is then the sup product
            metric, the largest of the groups' l2 distances.
    """
    return Sample(points, blocks=blocks).covering(radius)


class Sample:
    """A finite set of points that remembers its covers. The arguments are those of `covering_number`.

    >>> sample = Sample([[0, 0], [3, 4], [6, 8]])
    >>> sample.diameter, sample.covering(5).upper
    (10.0, 1)
    """

    def __init__(self, points: ArrayLike, *, blocks: Sequence[int] | None = None) -> None:
        self._points = _as_rows(points)
        self._ranges = _column_ranges(self._points)
        width = self._points.shape[1]
        sizes = [width] if blocks is None else [checked_count("a block's size", size) for size in blocks]
        if sum(sizes) != width:
            raise ValueError(f"blocks {tuple(sizes)} must add up to the {width} columns of points")
        self._blocks = [slice(*ends) for ends in pairwise(accumulate(sizes, initial=0))]
        self._known: dict[float, CoveringNumber] = {}

    @property
    def diameter(self) -> float:
        """That of the smallest box around the points."""
        return max(math.hypot(*self._ranges[block]) for block in self._blocks)

    def covering(self, radius: float) -> CoveringNumber:
        """The bracket for closed balls of this radius."""
        radius = checked_size("radius", radius, zero=True)
        for other, known in self._known.items():
            if other == radius or (other > radius and known.lower == len(self._points)):
                return known
        self._known[radius] = self._cover(radius)
        return self._known[radius]

    def _cover(self, radius: float) -> CoveringNumber:
        count, width = self._points.shape
        tile = max(1, min(_TILE_ROWS, _TILE_ENTRIES // width))
        if count <= tile:
            packing, centres = by_table(self._near, count, radius)
        else:
            key = self._points[:, self._ranges.argmax()].astype(float)
            rows = min(tile, _FEW_ROWS + _ROWS_PER_COLUMN * width)
            packing, centres = SortedTiles(self._near, key, rows)(radius)
        return CoveringNumber(len(packing), len(centres), "sample", centres=centres, packing=packing)

    def _near(self, rows: np.ndarray, columns: np.ndarray, radius: float) -> np.ndarray:
        tables = (
            within(self._points[rows, part], self._points[columns, part], radius) for part in self._blocks
        )
        return reduce(np.logical_and, tables)


def _as_rows(points: Any) -> np.ndarray:
    if hasattr(points, "detach"):
        tensor = points.detach().cpu()
        points = tensor.float() if tensor.is_floating_point() and tensor.element_size() < 4 else tensor
    array = np.asarray(points)
    if array.dtype.kind not in "biuf" or array.itemsize > 8:
        raise ValueError(f"points must be real numbers of at most 64 bits, not {array.dtype}")
    if array.ndim < 2 or 0 in array.shape[1:]:
        raise ValueError(
            f"points must have shape (count, dimension), not {array.shape}; "
            "for points on a line, pass points.reshape(-1, 1)"
        )
    return array.reshape(len(array), math.prod(array.shape[1:]))


def _column_ranges(points: np.ndarray) -> np.ndarray:
    """Largest minus smallest in each column, after checking that float64 holds every difference."""
    if not len(points):
        return np.zeros(points.shape[1])
    ends = np.stack([points.min(axis=0), points.max(axis=0)]).astype(float)
    if not np.isfinite(ends).all():
        column = np.isfinite(ends).all(axis=0).argmin()
        raise ValueError(f"points has NaN or infinity in column {column}; drop or mend those rows")
    limit = _LARGEST if points.dtype.kind == "f" else 2.0**53
    if abs(ends).max() >= limit:
        raise ValueError(
            f"{points.dtype} points must be smaller than {limit:.3g} in size, not {abs(ends).max():.3g}; "
            "shift or rescale them"
        )
    return ends[1] - ends[0]
