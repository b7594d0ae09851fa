"""Vectors and matrices of bounded norm."""

import math
from functools import cache

import numpy as np
import torch
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from torch import Tensor

STEPS = 16
SHARES = st.one_of(st.just(1.0), st.integers(0, STEPS).map(lambda step: step / STEPS))
"""Of a norm that is allowed: all of it in half of the draws."""
LARGEST_ENTRY = 4
_ENTRIES = (1, 0, -1, 2, -2, 3, -3, 4, -4)  # Hypothesis starts with the first, and zeros test little
_SEEDS = st.integers(0, 99)
_LONGEST_PIECE = 99  # Hypothesis draws places in an array as integers, which have to stay below 100


@cache
def entries(*shape: int) -> st.SearchStrategy[Tensor]:
    """Integers up to `LARGEST_ENTRY` in size.

    Half of the tensors are drawn by entry, so they shrink, and most of their entries are equal. The others
    come from a seed, and have no such pattern.
    """

    def seeded(seed: int) -> np.ndarray:
        return np.random.default_rng([seed, *shape]).choice(_ENTRIES, shape)

    size = math.prod(shape)
    lengths = [min(_LONGEST_PIECE, size - start) for start in range(0, size, _LONGEST_PIECE)] or [0]
    pieces = (arrays("int8", length, elements=st.sampled_from(_ENTRIES)) for length in lengths)
    by_entry = st.tuples(*pieces).map(lambda drawn: np.concatenate(drawn).reshape(shape))
    return st.one_of(by_entry, _SEEDS.map(seeded)).map(lambda array: torch.tensor(array, dtype=torch.float64))


def draw_between(draw: st.DrawFn, name: str, ends: tuple[int, int], *, least: int = 1) -> int:
    """An integer from the range that the argument `name` gives."""
    if not (isinstance(ends, tuple | list) and len(ends) == 2 and least <= ends[0] <= ends[1]):
        raise ValueError(f"{name} takes the least and the greatest value, from {least} up; got {ends!r}")
    return draw(st.integers(*ends))


def draw_vectors(draw: st.DrawFn, *shape: int, radius: float = 1.0) -> Tensor:
    drawn = draw(entries(*shape))
    return _scaled(drawn, drawn.norm(dim=-1, keepdim=True), radius * draw(SHARES))


def draw_matrix(draw: st.DrawFn, rows: int, columns: int, *, radius: float = 1.0) -> Tensor:
    drawn = draw(entries(rows, columns)) if draw(st.booleans()) else torch.eye(rows, columns).double()
    return _scaled(drawn, torch.linalg.matrix_norm(drawn, 2), radius * draw(SHARES))


def _scaled(drawn: Tensor, norms: Tensor, wanted: float) -> Tensor:
    return drawn * (wanted / norms.clamp(min=1))  # integer entries have a norm of at least 1, or are zero


@st.composite
def vectors(draw: st.DrawFn, *shape: int, radius: float = 1.0) -> Tensor:
    """A tensor of that shape whose vectors along the last axis have Euclidean norms of at most `radius`.

    >>> from hypothesis import given
    >>> @given(vectors(5, 3, radius=2))
    ... def test_lengths(rows):
    ...     assert rows.shape == (5, 3) and rows.norm(dim=-1).max() <= 2 + 1e-12
    >>> test_lengths()

    Args:
        shape: (..., n), the tensor's shape.
        radius: the greatest length of a vector.
    """
    return draw_vectors(draw, *shape, radius=radius)


@st.composite
def matrices(draw: st.DrawFn, n: int, *, radius: float = 1.0) -> Tensor:
    """A matrix (n, n) whose operator norm is at most `radius`.

    >>> from hypothesis import given
    >>> @given(matrices(3))
    ... def test_contraction(X):
    ...     assert torch.linalg.matrix_norm(X @ X, 2) <= 1 + 1e-12
    >>> test_contraction()

    Args:
        n: the number of rows and of columns.
        radius: the greatest operator norm.
    """
    return draw_matrix(draw, n, n, radius=radius)
