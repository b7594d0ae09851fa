"""The chain of norms, Lemma 1 and the bounds of section 5, on drawn networks and kernels."""

import functools
import math
from collections.abc import Iterator
from typing import Any

import torch
from hypothesis import strategies as st
from torch import Tensor, nn
from torch.nn import functional

from nets.mlp import MLP
from numerics import strategies
from numerics.exhibits import Exhibit, Plot, Series, Table
from numerics.jacobians import chain_on_segment, layer_jacobians, norm_chain
from numerics.probing import Case, Run, probe, study
from theory.claim import Values
from theory.papers.regressors.claims import generalisation_bound as general
from theory.papers.regressors.claims import norm_chain as chain
from theory.papers.regressors.claims import regulariser_bounds as layers
from theory.papers.regressors.claims import robustness as robust
from theory.papers.regressors.constants import M, P, psi
from theory.papers.regressors.quantities import dout, dx, dy, spectral

SLOPES = {nn.ReLU: 1.0, nn.Tanh: 1.0, nn.Sigmoid: 0.25}
CLEARLY = 1.001
"""A bound counts as exceeded beyond this factor, and so not by rounding."""
_CHAIN = (chain.norm_chain_spectral, chain.norm_chain_frobenius, chain.chain_rule)


def random_mlp(widths: list[int], generator: torch.Generator) -> MLP:
    """A float64 ReLU network with He-normal weights, drawn from `generator` alone."""
    with torch.random.fork_rng(devices=[]):
        net = MLP(widths).double().requires_grad_(False)
    for linear in net.linears:
        nn.init.kaiming_normal_(linear.weight, generator=generator)
        nn.init.normal_(linear.bias, std=0.3, generator=generator)
    return net


def _normal(generator: torch.Generator, *shape: int) -> Tensor:
    return torch.randn(shape, generator=generator, dtype=torch.float64)


def _norm(matrix: Tensor) -> float:
    return float(torch.linalg.matrix_norm(matrix, ord=2))


@st.composite
def _with_input(draw: st.DrawFn, networks: st.SearchStrategy[MLP]) -> tuple[MLP, Tensor]:
    net = draw(networks).requires_grad_(False)
    return net, draw(strategies.vectors(1, net.widths[0], radius=2))


@probe(*_CHAIN, over=_with_input(strategies.mlps(depth=(2, 5))), examples=(25, 250))
def products_of_norms(drawn: tuple[MLP, Tensor]) -> Values:
    net, y = drawn
    jacobians = [jacobian[0] for jacobian in layer_jacobians(net, y)]
    weights = [linear.weight for linear in net.linears]
    whole = functools.reduce(torch.matmul, reversed(jacobians))
    return {
        chain.d: len(weights),
        chain.network_jacobian(chain.d): _norm(whole),
        chain.jacobians(chain.d): math.prod(map(_norm, jacobians)),
        chain.spectrals(chain.d): math.prod(map(_norm, weights)),
        chain.frobeniuses(chain.d): math.prod(float(weight.norm()) for weight in weights),
    }


@study(*_CHAIN)
def norms_against_depth(run: Run) -> Iterator[Case | Exhibit]:
    generator = torch.Generator().manual_seed(run.seed)
    depths = range(1, 9)
    terms = (chain.network_jacobian, chain.jacobians, chain.spectrals, chain.frobeniuses)
    medians = []
    for depth in depths:
        rows = []
        for _ in range(run.size(3, 15)):
            norms = norm_chain(random_mlp([16] * (depth + 1), generator), _normal(generator, 16, 16))
            row = [float(norms.network.max()), float(norms.layers.max()), norms.spectral, norms.frobenius]
            rows.append(row)
            values = {term(chain.d): value for term, value in zip(terms, row, strict=True)}
            yield Case({chain.d: depth, **values}, "random", f"ReLU, width 16, depth {depth}")
        medians.append(torch.tensor(rows).median(dim=0).values.tolist())
    labels = ("‖J‖, sampled", "∏‖Jᵢ‖, sampled", "∏‖Wᵢ‖", "∏‖Wᵢ‖_F")
    yield Plot(
        "Each link of the chain loses a factor in every layer",
        "depth d",
        "norm of the Jacobian, or its bound",
        [Series(label, depths, y) for label, y in zip(labels, zip(*medians, strict=True), strict=True)],
        log_y=True,
        caption="Medians over random ReLU networks of width 16. The sampled curves are maxima over 16 "
        "inputs, and so lower bounds on their suprema. The other two are upper bounds on the Lipschitz "
        "constant.",
    )


@probe(
    chain.layer_jacobian,
    chain.layer_frobenius,
    layers.eq_8,
    over=_with_input(strategies.mlps(depth=(2, 2), outputs=(1, 1), activations=list(SLOPES))),
    examples=(25, 250),
)
def single_layers(drawn: tuple[MLP, Tensor]) -> Values:
    net, y = drawn
    weight = net.linears[0].weight
    singular = torch.linalg.svdvals(weight)
    deviation = weight @ weight.T - torch.eye(len(weight))
    (jacobian,) = next(layer_jacobians(net, y))
    return {
        chain.jacobian_norm: _norm(jacobian),
        chain.slope: SLOPES[type(net.layers[1])],
        chain.weight_norm: float(singular[0]),
        chain.frobenius_norm: float(weight.norm()),
        layers.kernel: float(singular[0]),
        layers.deviation: _norm(deviation),
        layers.penalty: float(deviation.abs().sum()),
    }


@st.composite
def _segments(draw: st.DrawFn) -> tuple[MLP, Tensor, Tensor]:
    """A ReLU network, and two pairs (x, y)."""
    net = draw(strategies.mlps(activations=[nn.ReLU])).requires_grad_(False)
    x = draw(strategies.vectors(2, net.widths[-1], radius=2))
    y = draw(strategies.vectors(2, net.widths[0], radius=2))
    # Both drawn rows are often equal. The second pair then starts as the first one mirrored and shortened.
    x[1] *= -1 / 2
    y[0] *= -1 / 2
    return net, x, y


@probe(
    chain.lemma_1,
    chain.lemma_1_weights,
    robust.eq_10,
    robust.theorem_1_squared_loss_repaired,
    general.theorem_2_bounded_loss,
    over=_segments(),
    examples=(20, 300),
)
def segments(drawn: tuple[MLP, Tensor, Tensor]) -> Values:
    """The sample space is the two pairs, so the supremum of the Jacobians is over the segment's pieces."""
    net, x, y = drawn
    along = chain_on_segment(net, *y)
    outputs = net(y)
    residuals = x - outputs
    losses = residuals.norm(dim=1).tolist()
    ends = {dx: x, dy: y, dout: outputs}
    values = {symbol: float(torch.dist(*pair)) for symbol, pair in ends.items()}
    diameter = max(values[dx], values[dy])
    return values | {
        robust.loss_1: losses[0],
        robust.loss_2: losses[1],
        P: float(along.layers.max()),
        spectral: along.spectral,
        M: max(losses),
        psi: diameter,
        general.diameter: diameter,
        general.anchor: min(losses),
    }


@study(chain.lemma_1)
def jacobians_at_the_ends(run: Run) -> Iterator[Exhibit]:
    generator = torch.Generator().manual_seed(run.seed)
    count = run.size(25, 200)
    rows = []
    for width, depth in ((2, 3), (4, 3), (16, 3)):
        broken = 0
        for _ in range(count):
            net = random_mlp([2, *[width] * (depth - 1), 2], generator)
            y = 2 * _normal(generator, 2, 2)
            at_the_ends = float(norm_chain(net, y).layers.max())
            broken += bool(torch.dist(*net(y)) > CLEARLY * at_the_ends * torch.dist(*y))
        rows.append([width, depth, count, broken])
    yield Table(
        "How often Jacobians at the two inputs fall short",
        ["width", "depth", "random segments", "beyond the bound from the ends"],
        rows,
        caption="Random ReLU networks. The bound is the larger of ∏‖Jᵢ‖ at the two inputs, times their "
        "distance.",
    )


@probe(
    layers.convolution,
    over=st.tuples(strategies.convnets(depth=(1, 1), stride=(1, 3)), st.integers(3, 8), st.booleans()),
    examples=(25, 200),
)
def convolutions(drawn: tuple[Any, int, bool]) -> Values:
    (layer,), side, padded = drawn
    weight = layer.weight.detach()
    outputs, inputs, height, width = weight.shape
    sliding = {"stride": layer.stride, "padding": layer.padding if padded else 0}
    pixels = torch.eye(inputs * side**2, dtype=torch.float64).reshape(-1, inputs, side, side)
    windows = functional.unfold(pixels, (height, width), **sliding).flatten(1)
    shape = {layers.h: height, layers.w: width, layers.stride: layer.stride[0]}
    return shape | {
        layers.operator: _norm(functional.conv2d(pixels, weight, **sliding).flatten(1)),
        layers.kernel: _norm(weight.reshape(outputs, -1)),
        layers.patches: _norm(windows),
        layers.overlap: int(windows.sum(dim=1).max()),
        layers.alpha: int(layers.least_alpha.xreplace(shape)),
    }
