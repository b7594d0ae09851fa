"""ORNNs that meet the hypotheses of the ORNN paper, and inputs for them."""

from dataclasses import dataclass

import torch
from hypothesis import strategies as st
from torch import Tensor

from nets import ORNN
from nets.fixed import NAMES
from numerics.strategies.tensors import STEPS, draw_between, draw_matrix, draw_vectors

_MOST_MATRICES = 3  # of a layer's four that are not zero: a bound is tight where few share the norm
_FEW_MATRICES = st.lists(st.integers(0, len(NAMES) - 1), max_size=_MOST_MATRICES, unique=True)
_ONE_MATRIX = st.sampled_from([NAMES.index(name) for name in ("B0", "A0", "B1", "A1")])
_ALIGNED = st.sampled_from([True, False, False])
_SEPARATIONS = (2**-4, 1.0, 2**-10)  # of two inputs: close, far apart, and nearly a derivative


@dataclass(frozen=True, repr=False)
class Trial:
    """A network and two different inputs (n, n) in the unit ball of the operator norm.

    Its `repr` is the code that builds it again.

    >>> Trial(ORNN(2, 1, rank=1), torch.eye(2), torch.zeros(2, 2)).X.shape
    torch.Size([2, 2])

    Args:
        net: an ORNN of width n.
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


@st.composite
def ornns(
    draw: st.DrawFn,
    *,
    n: tuple[int, int] = (1, 3),
    depth: tuple[int, int] = (1, 4),
    rank: tuple[int, int] = (1, 2),
    level: tuple[int, int] = (1, 1),
    c0: float = 2.0,
    radius: float = 1.0,
) -> ORNN:
    """An ORNN that meets (33) with `c0` or less, and has |h0| <= 1.

    In a third of them, every layer stretches h0 as far as it may. Random layers almost never line up like
    that, and the bounds for every depth are tight only where they do.

    >>> from hypothesis import given
    >>> @given(ornns(n=(2, 2), depth=(1, 3)))
    ... def test_hypotheses(net):
    ...     assert net.in_theta() and net.c0() <= 2 + 1e-12
    >>> test_hypotheses()

    Args:
        n: the least and the greatest width.
        depth: the least and the greatest number of layers.
        rank: the least and the greatest number of pairs of factors in a learned matrix.
        level: the least and the greatest number of earlier states that a layer reads. A basic ORNN has 1.
        c0: the bound (33) on the summed norms of a layer's fixed matrices and biases. It is at least 1.
        radius: the greatest length of a factor. No bias is longer than 1, so the weights lie in Θ unless
            this exceeds 1.
    """
    if not (c0 >= 1 and radius >= 0):
        raise ValueError(f"c0 must be at least 1 and radius not negative; got {c0} and {radius}")
    width = draw_between(draw, "n", n)
    layers = draw_between(draw, "depth", depth)
    terms = draw_between(draw, "rank", rank, least=0)
    lags = draw_between(draw, "level", level)
    allowance = draw(st.sampled_from([1.0, c0]))
    fixed = torch.zeros(len(NAMES), layers, lags, width, width, dtype=torch.float64)
    biases = fixed.new_zeros(2, layers, width)
    factors = fixed.new_zeros(layers, lags, len(NAMES), 2, terms, width)
    h0 = fixed.new_full((width,), width**-0.5)
    if draw(_ALIGNED):
        index = draw(_ONE_MATRIX)
        fixed[index, :, 0] = allowance * torch.eye(width, dtype=torch.float64)
        factors[:, 0, index, :, : draw(st.integers(0, terms))] = radius * h0
    else:
        for layer in range(layers):
            left = allowance
            for index in draw(_FEW_MATRICES):
                matrix = draw_matrix(draw, width, width, radius=left)
                fixed[index, layer, _draw_lag(draw, lags)] = matrix
                left = max(0.0, left - float(torch.linalg.matrix_norm(matrix, 2)))
            biases[:, layer] = draw_vectors(draw, 2, width, radius=min(1.0, left / 2))
            for index in draw(_FEW_MATRICES):
                pairs = draw_vectors(draw, 2, terms, width, radius=radius)
                factors[layer, _draw_lag(draw, lags), index] = pairs
        if draw(st.booleans()):
            h0 = draw_vectors(draw, width)
    leak = draw(st.sampled_from([0.0, 0.25, 1.0]))
    parts = dict(zip(NAMES, fixed, strict=True))
    with torch.random.fork_rng(devices=[]):
        return ORNN.from_matrices(**parts, b0=biases[0], b1=biases[1], h0=h0, leak=leak, factors=factors)


def _draw_lag(draw: st.DrawFn, lags: int) -> int:
    return draw(st.integers(0, lags - 1)) if lags > 1 else 0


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
    X = draw_matrix(draw, net.n, net.n)
    towards = draw_matrix(draw, net.n, net.n)
    if torch.linalg.matrix_norm(X - towards, 2) < 1 / STEPS:
        towards = -X if torch.linalg.matrix_norm(X, 2) > 0.5 else torch.eye(net.n).double()
    return Trial(net, X, torch.lerp(X, towards, draw(st.sampled_from(_SEPARATIONS))))
