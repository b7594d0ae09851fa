"""The polynomial regions of an ORNN (Theorem 2.4): the exact polynomial on one, and a map of a plane's."""

import math

import numpy as np
import sympy
import torch
from torch import Tensor

from nets import ORNN
from nets.constructions import activation_pattern
from nets.constructions.rewriting import weights_by_lag
from numerics.devices import cpu_float64

MAX_MONOMIALS = 50_000
# A plane's points are labelled this many at a time.
_PIECE = 8192


def polynomial_at(net: ORNN, X: Tensor) -> list[sympy.Poly]:
    """The output before truncation on the region of the matrix X, as n polynomials in x_0_0, x_0_1, ....

    Every weight is read as the rational number that it is, so the coefficients are exact. The signs at X are
    found in floating point: within rounding of a boundary, the result may belong to the neighbouring region.

    Args:
        net: of width n.
        X: one matrix (n, n).

    >>> net = ORNN.from_matrices(B1=torch.ones(2, 1, 1), h0=torch.ones(1))  # relu(x relu(x))
    >>> polynomial_at(net, torch.tensor([[3.0]]))[0].as_expr()
    x_0_0**2
    """
    n = net.n
    if X.shape != (n, n):
        raise ValueError(f"give one {n} x {n} matrix, got shape {tuple(X.shape)}")
    if (monomials := math.comb(n * n + net.depth, net.depth)) > MAX_MONOMIALS:
        raise ValueError(
            f"n = {n} and depth {net.depth} allow {monomials} monomials, and the limit is {MAX_MONOMIALS}; "
            "nets.constructions.freeze gives the polynomial of any network in factored form"
        )
    ring, *entries = sympy.ring([f"x_{j}_{k}" for j in range(n) for k in range(n)], sympy.QQ)
    rational = np.frompyfunc(lambda number: ring(sympy.Rational(number)), 1, 1)
    weights = {name: cpu_float64(part, name) for name, part in weights_by_lag(net).items()}
    exact = {name: rational(part.numpy(force=True)) for name, part in weights.items()}
    matrix = np.fromiter(entries, object).reshape(n, n)
    states = [exact["h0"]]
    for layer, signs in enumerate(activation_pattern(net, X).tolist()):
        sums = [exact["b0"][layer], exact["b1"][layer]]
        for lag, h in enumerate(states[::-1][: net.level]):
            product = matrix @ h
            for i in (0, 1):
                sums[i] = sums[i] + exact[f"A{i}"][layer, lag] @ h + exact[f"B{i}"][layer, lag] @ product
        slopes = np.fromiter((ring.one if active else exact["leak"] for active in signs), object)
        states.append(sums[0] + slopes * sums[1])
    return [sympy.Poly.from_dict(dict(output), *ring.symbols, domain=sympy.QQ) for output in states[-1]]


def slice_regions(
    net: ORNN, origin: Tensor, across: Tensor, up: Tensor, *, resolution: int = 200
) -> np.ndarray:
    """Label the points origin + s·across + t·up, for s and t in [-1, 1], by their activation pattern.

    Returns integers from 0 up, (resolution, resolution), with t = 1 in the top row. The number of labels is a
    lower bound on the number of patterns in the plane, since a region can lie between the points.

    Args:
        net: of width n.
        origin: the plane's middle, (n, n).
        across: its horizontal direction, (n, n).
        up: its vertical direction, (n, n).
        resolution: the points along each side.

    >>> net = ORNN.from_matrices(B1=torch.ones(1, 1, 1), h0=torch.ones(1))  # relu(x)
    >>> zero, one = torch.zeros(1, 1), torch.ones(1, 1)
    >>> slice_regions(net, zero, one, zero, resolution=2).tolist()
    [[0, 1], [0, 1]]
    """
    if not hasattr(resolution, "__index__") or resolution < 1:
        raise ValueError(f"resolution must be a positive integer, got {resolution!r}")
    steps = ((2 * torch.arange(resolution, device=origin.device).to(origin) + 1) / resolution - 1)[
        :, None, None
    ]
    plane = origin + steps * across + steps.flip(0)[:, None] * up
    patterns = torch.cat([activation_pattern(net, rows) for rows in plane.flatten(0, 1).split(_PIECE)])
    packed = np.packbits(patterns.flatten(1).numpy(force=True), axis=1)
    _, labels = np.unique(packed.view(f"V{packed.shape[1]}"), return_inverse=True)
    return labels.reshape(resolution, resolution)
