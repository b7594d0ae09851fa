"""Square patches on a grid."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray


def cut(
    pictures: Sequence[NDArray], size: int, stride: int, limit: int | None = None
) -> tuple[NDArray, NDArray]:
    """The patches, stacked, and the index of the picture that each came from.

    Where there are more than `limit`, a fixed random subset is taken, and the others are never formed.
    """
    rows, columns = _grid(pictures, size, stride)
    ends = np.cumsum(rows * columns)
    if not ends[-1]:
        raise ValueError(f"no picture is large enough for a patch of {size} × {size}")
    taken = ends[-1] if limit is None else min(limit, ends[-1])
    chosen = np.sort(np.random.default_rng(0).choice(ends[-1], taken, replace=False))
    sources = np.searchsorted(ends, chosen, side="right")
    starts = ends - rows * columns
    row, column = np.divmod(chosen - starts[sources], columns[sources])
    corners = zip(sources, row * stride, column * stride, strict=True)
    return np.stack([pictures[i][top : top + size, left : left + size] for i, top, left in corners]), sources


def count(pictures: Sequence[NDArray], size: int, stride: int) -> int:
    return int(_grid(pictures, size, stride).prod(axis=0).sum())


def _grid(pictures: Sequence[NDArray], size: int, stride: int) -> NDArray:
    """(2, pictures): the rows and the columns of patches in each."""
    shapes = np.array([picture.shape[:2] for picture in pictures])
    return np.maximum((shapes - size) // stride + 1, 0).T


def in_colour(picture: NDArray) -> NDArray:
    """(height, width, 3): a grey picture is repeated, without a copy."""
    return picture if picture.ndim == 3 else np.broadcast_to(picture[..., None], (*picture.shape, 3))
