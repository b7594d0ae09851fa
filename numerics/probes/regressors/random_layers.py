"""The chain of norms, Lemma 1 and the bounds of section 5, on random networks and kernels."""

from collections.abc import Iterator
from itertools import product

import torch
from torch import Tensor, nn
from torch.nn import functional

from nets.mlp import MLP
from numerics.exhibits import Exhibit, Plot, Series, Table
from numerics.jacobians import chain_on_segment, layer_jacobians, norm_chain
from numerics.probing import Case, Run, study
from theory.papers.regressors.claims import norm_chain as chain
from theory.papers.regressors.claims import regulariser_bounds as layers
from theory.papers.regressors.claims import robustness as robust
from theory.papers.regressors.constants import P
from theory.papers.regressors.quantities import dout, dx, dy

SLOPES = {nn.ReLU: 1.0, nn.Tanh: 1.0, nn.Sigmoid: 0.25}
CLEARLY = 1.001
"""A bound counts as exceeded beyond this factor, and so not by rounding."""


def random_mlp(widths: list[int], generator: torch.Generator, activation: type[nn.Module] = nn.ReLU) -> MLP:
    """A float64 network with He-normal weights, drawn from `generator` alone."""
    with torch.random.fork_rng(devices=[]):
        net = MLP(widths, activation=activation).double().requires_grad_(False)
    for linear in net.linears:
        nn.init.kaiming_normal_(linear.weight, generator=generator)
        nn.init.normal_(linear.bias, std=0.3, generator=generator)
    return net


def _normal(generator: torch.Generator, *shape: int) -> Tensor:
    return torch.randn(shape, generator=generator, dtype=torch.float64)


def _norm(matrix: Tensor) -> float:
    return float(torch.linalg.matrix_norm(matrix, ord=2))


@study(chain.norm_chain_spectral, chain.norm_chain_frobenius, chain.chain_rule)
def norms_against_depth(run: Run) -> Iterator[Case | Exhibit]:
    generator = torch.Generator().manual_seed(run.seed)
    depths = range(1, 9)
    terms = (chain.network_jacobian, chain.jacobians, chain.spectrals, chain.frobeniuses)
    medians = []
    for depth in depths:
        rows = []
        for _ in range(run.size(5, 15)):
            norms = norm_chain(random_mlp([16] * (depth + 1), generator), _normal(generator, 16, 16))
            row = [float(norms.network.max()), float(norms.layers.max()), norms.spectral, norms.frobenius]
            rows.append(row)
            values = {term(chain.d): value for term, value in zip(terms, row, strict=True)}
            yield Case({chain.d: depth, **values}, "random", f"ReLU, width 16, depth {depth}")
        medians.append(torch.tensor(rows).median(dim=0).values.tolist())
    labels = ("‖J‖, sampled", "∏‖Jᵢ‖, sampled", "∏‖Wᵢ‖", "∏‖Wᵢ‖_F")
    yield Plot(
        "Each link of the chain loses a factor in every layer",
        "depth",
        "norm",
        [Series(label, depths, y) for label, y in zip(labels, zip(*medians, strict=True), strict=True)],
        log_y=True,
        caption="Medians over random ReLU networks of width 16. The sampled curves are maxima over 16 "
        "inputs, and so lower bounds on their suprema. The other two are upper bounds on the Lipschitz "
        "constant.",
    )


@study(chain.layer_jacobian, chain.layer_frobenius, layers.eq_8)
def single_layers(run: Run) -> Iterator[Case]:
    generator = torch.Generator().manual_seed(run.seed)
    for (activation, slope), inputs, outputs, _ in product(
        SLOPES.items(), (1, 3, 8), (1, 3, 8), range(run.size(1, 5))
    ):
        net = random_mlp([inputs, outputs, 1], generator, activation)
        weight = net.linears[0].weight
        singular = torch.linalg.svdvals(weight)
        deviation = weight @ weight.T - torch.eye(outputs)
        (jacobian,) = next(layer_jacobians(net, _normal(generator, 1, inputs)))
        values = {
            chain.jacobian_norm: _norm(jacobian),
            chain.slope: slope,
            chain.weight_norm: float(singular[0]),
            chain.frobenius_norm: float(weight.norm()),
            chain.other_squares: float(singular[1:].square().sum()),
            layers.kernel: float(singular[0]),
            layers.deviation: _norm(deviation),
            layers.penalty: float(deviation.abs().sum()),
        }
        yield Case(values, "random", f"{activation.__name__}, {inputs} to {outputs}")


@study(chain.lemma_1, robust.eq_10)
def segments(run: Run) -> Iterator[Case | Exhibit]:
    generator = torch.Generator().manual_seed(run.seed)
    count = run.size(40, 200)
    rows = []
    for width, depth in ((2, 3), (4, 3), (16, 3)):
        broken = 0
        for _ in range(count):
            net = random_mlp([2, *[width] * (depth - 1), 2], generator)
            x = _normal(generator, 2, 2)
            y = 2 * _normal(generator, 2, 2)
            along = chain_on_segment(net, *y)
            outputs = net(y)
            residuals = x - outputs
            values = {
                symbol: float(torch.dist(*ends)) for symbol, ends in {dx: x, dy: y, dout: outputs}.items()
            }
            values[robust.loss_1], values[robust.loss_2] = residuals.norm(dim=1).tolist()
            values[robust.residuals] = float(torch.dist(*residuals))
            values[chain.steepest] = float(along.network.max())
            values[P] = float(along.layers.max())
            at_the_ends = float(norm_chain(net, y).layers.max())
            broken += values[dout] > CLEARLY * at_the_ends * values[dy]
            yield Case(values, "random", f"ReLU, width {width}, depth {depth}")
        rows.append([width, depth, count, broken])
    yield Table(
        "How often Jacobians at the two inputs fall short",
        ["width", "depth", "random segments", "beyond the bound from the ends"],
        rows,
        caption="Y is the segment itself. Its supremum, taken over every linear piece, is the P of the "
        "cases.",
    )


def _convolution(weight: Tensor, side: int, stride: int, padding: int) -> Case:
    outputs, inputs, height, width = weight.shape
    pixels = torch.eye(inputs * side**2, dtype=torch.float64).reshape(-1, inputs, side, side)
    windows = functional.unfold(pixels, (height, width), stride=stride, padding=padding).flatten(1)
    shape = {layers.h: height, layers.w: width, layers.stride: stride}
    values = {
        layers.operator: _norm(functional.conv2d(pixels, weight, stride=stride, padding=padding).flatten(1)),
        layers.kernel: _norm(weight.reshape(outputs, -1)),
        layers.patches: _norm(windows),
        layers.overlap: int(windows.sum(dim=1).max()),
        layers.alpha: int(layers.least_alpha.subs(shape)),
    }
    group = "ones" if bool((weight == 1).all()) else "random"
    return Case({**shape, **values}, group, f"{height} × {width}, stride {stride}, padding {padding}")


@study(layers.convolution)
def convolutions(run: Run) -> Iterator[Case]:
    generator = torch.Generator().manual_seed(run.seed)
    for shape, stride, padding in product(((1, 1), (2, 2), (3, 3), (2, 5)), (1, 2, 3), (0, 1)):
        yield _convolution(_normal(generator, 3, 2, *shape), 7, stride, padding)
        yield _convolution(torch.ones(1, 1, *shape, dtype=torch.float64), run.size(10, 16), stride, padding)
