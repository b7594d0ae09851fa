"""Hypothesis strategies that construct networks and inputs which meet the papers' hypotheses.

Nothing is filtered: vectors and matrices are scaled to their norms, often to the largest allowed,
because that is where bounds are tight. Everything is float64.
"""

from dataclasses import dataclass

import torch
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from torch import Tensor

from nets import ORNN
from nets.fixed import NAMES

__all__ = ["Trial", "matrices", "ornns", "trials", "vectors"]

# Hypothesis mixes the literals of loaded modules into floats and into integers from 100 up. Only smaller
# integers are drawn here, so that the seed alone decides the draws.
_STEPS = 16
_LARGEST_ENTRY = 4
_MOST_MATRICES = 3  # of a layer's four that are not zero: a bound is tight where few share the norm
_SEPARATIONS = (1.0, 2**-4, 2**-10)  # of two inputs, from far apart to nearly a derivative
_SHARES = st.one_of(st.just(1.0), st.integers(0, _STEPS).map(lambda step: step / _STEPS))


@dataclass(frozen=True, repr=False)
class Trial:
    """A network and two different inputs (n, n) in the unit ball of the operator norm.

    Its `repr` is the code that builds it again.

    >>> Trial(ORNN(2, 1, rank=1), torch.eye(2), torch.zeros(2, 2)).X.shape
    torch.Size([2, 2])

    Args:
        net: a basic ORNN of width n.
        X: (n, n), the input at which states and derivatives are measured.
        other: (n, n), the second input of a difference quotient.
    """

    net: ORNN
    X: Tensor
    other: Tensor

    def __repr__(self) -> str:
        parts = {**self.net.matrices("fixed"), "factors": self.net.factors}
        listed = (
            f"{name}={part.tolist() if isinstance(part, Tensor) else part}" for name, part in parts.items()
        )
        inputs = f"X={self.X.tolist()}, other={self.other.tolist()}"
        return f"Trial(ORNN.from_matrices({', '.join(listed)}), {inputs})"


def _entries(*shape: int) -> st.SearchStrategy[Tensor]:
    integers = arrays("int8", shape, elements=st.integers(-_LARGEST_ENTRY, _LARGEST_ENTRY))
    return integers.map(lambda array: torch.tensor(array).double())


def _scaled(entries: Tensor, norms: Tensor, wanted: float) -> Tensor:
    return entries * (wanted / norms.clamp(min=1))  # integer entries have a norm of at least 1, or are zero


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
    entries = draw(_entries(*shape))
    return _scaled(entries, entries.norm(dim=-1, keepdim=True), radius * draw(_SHARES))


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
    entries = draw(st.one_of(st.just(torch.eye(n).double()), _entries(n, n)))
    return _scaled(entries, torch.linalg.matrix_norm(entries, 2), radius * draw(_SHARES))


@st.composite
def ornns(
    draw: st.DrawFn,
    *,
    n: tuple[int, int] = (1, 3),
    depth: tuple[int, int] = (1, 4),
    rank: tuple[int, int] = (1, 2),
    c0: float = 2.0,
    radius: float = 1.0,
) -> ORNN:
    """A basic ORNN that meets (33) with `c0` or less, and has |h0| <= 1.

    >>> from hypothesis import given
    >>> @given(ornns(n=(2, 2), depth=(1, 3)))
    ... def test_hypotheses(net):
    ...     assert net.in_theta() and net.c0() <= 2 + 1e-12
    >>> test_hypotheses()

    Args:
        n: the least and the greatest width.
        depth: the least and the greatest number of layers.
        rank: the least and the greatest number of pairs of factors in a learned matrix.
        c0: the bound (33) on the summed norms of a layer's fixed matrices and biases. It is at least 1.
        radius: the greatest length of a factor. No bias is longer than 1, so the weights lie in Θ unless
            this exceeds 1.
    """
    if not (c0 >= 1 and radius >= 0):
        raise ValueError(f"c0 must be at least 1 and radius not negative; got {c0} and {radius}")
    width, layers, terms = (draw(st.integers(*ends)) for ends in (n, depth, rank))
    allowance = draw(st.sampled_from([1.0, c0]))
    fixed = torch.zeros(len(NAMES), layers, width, width, dtype=torch.float64)
    biases = fixed.new_zeros(2, layers, width)
    factors = fixed.new_zeros(layers, 1, len(NAMES), 2, terms, width)
    few_matrices = st.lists(st.integers(0, len(NAMES) - 1), max_size=_MOST_MATRICES, unique=True)
    for layer in range(layers):
        left = allowance
        for index in draw(few_matrices):
            fixed[index, layer] = draw(matrices(width, radius=left))
            left = max(0.0, left - float(torch.linalg.matrix_norm(fixed[index, layer], 2)))
        biases[:, layer] = draw(vectors(2, width, radius=min(1.0, left / 2)))
        for index in draw(few_matrices):
            factors[layer, 0, index] = draw(vectors(2, terms, width, radius=radius))
    with torch.random.fork_rng(devices=[]):
        return ORNN.from_matrices(
            A0=fixed[0],
            B0=fixed[1],
            A1=fixed[2],
            B1=fixed[3],
            b0=biases[0],
            b1=biases[1],
            h0=draw(st.one_of(st.just(torch.ones(width).double() / width**0.5), vectors(width))),
            leak=draw(st.sampled_from([0.0, 0.25, 1.0])),
            factors=factors,
        )


@st.composite
def trials(draw: st.DrawFn, networks: st.SearchStrategy[ORNN] | None = None) -> Trial:
    """A network with a pair of inputs (n, n), close or far apart.

    >>> from hypothesis import given
    >>> @given(trials())
    ... def test_outputs(trial):
    ...     assert trial.net(trial.X).shape == (trial.net.n,)
    >>> test_outputs()

    Args:
        networks: the strategy for the network, by default `ornns()`.
    """
    net = draw(ornns() if networks is None else networks)
    X = draw(matrices(net.n))
    towards = draw(matrices(net.n))
    if torch.linalg.matrix_norm(X - towards, 2) < 1 / _STEPS:
        towards = -X if torch.linalg.matrix_norm(X, 2) > 0.5 else torch.eye(net.n).double()
    return Trial(net, X, torch.lerp(X, towards, draw(st.sampled_from(_SEPARATIONS))))
