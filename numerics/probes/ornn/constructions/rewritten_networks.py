"""Sections 2.1 to 2.3 and Remark 14: rewrite a network, and run both forms."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn
from torch.func import functional_call

from nets import ORNN
from nets.constructions import Combination, block_diagonal, from_standard, lift, plain_relu
from nets.fixed import NAMES
from numerics.probes.ornn.constructions.specimens import (
    DRAWS,
    Drawn,
    Specimens,
    compared,
    operator_norm,
)
from numerics.probing import Case, probe
from theory.claim import Values
from theory.papers.ornn.claims import architecture
from theory.papers.ornn.claims import combined_networks as remark_14
from theory.papers.ornn.symbols import L, R, c0, n


@probe(architecture.eq_13, architecture.eq_29_repaired, architecture.remark_4, over=DRAWS, examples=(12, 150))
def rewritten_networks(draw: Drawn) -> Iterator[Case]:
    width = draw.integer(1, 4)
    depth = draw.integer(1, 4)
    level = draw.integer(1, 4)
    leak = draw.integer(0, 4) / 4
    net = draw.network(width, depth, level=level, leak=leak)
    X = draw.quarters(4, width, width)
    outputs = net(X)
    plain = plain_relu(net)
    yield from compared(architecture.eq_13, outputs, plain(X), plain(-X), fault="a network with -X for X")
    lifted = lift(net)
    built = lifted(block_diagonal(X, level))[:, :width]
    early = lifted.states(block_diagonal(X, level))[-2, :, :width]
    yield from compared(architecture.eq_29_repaired, outputs, built, early, fault="a network one layer short")
    standard = draw.standard([width] * (depth + 1), leak=leak)
    converted = from_standard(standard)
    diagonal = X[:, 0].diag_embed()
    outputs = standard(X[:, 0])
    wrong = converted(-diagonal)
    yield from compared(architecture.remark_4, outputs, converted(diagonal), wrong, fault="an input of -x")


@probe(architecture.remark_5, over=DRAWS, examples=(10, 60))
def residual_networks(draw: Drawn) -> Iterator[Case]:
    width = draw.integer(1, 3)
    depth = draw.integer(2, 4)
    weights = draw.quarters(depth, width, width)
    biases = draw.quarters(depth, width)
    x = draw.quarters(4, width)
    residual = x
    for weight, bias in zip(weights, biases, strict=True):
        residual = residual + (residual @ weight.T + bias).relu()

    # As in Remark 4, the first layer reads x from X h₀.
    identity = torch.eye(width, dtype=torch.float64)
    first = (torch.arange(depth) == 0).double()[:, None, None]
    later = (1 - first) * identity
    factors = weights.new_zeros(depth, 1, len(NAMES), 2, width, width)
    factors[1:, 0, NAMES.index("A1"), 0] = (weights[1:] - identity).mT
    factors[1:, 0, NAMES.index("A1"), 1] = identity
    parts: dict[str, Any] = {"B0": first * identity, "B1": first * weights, "b1": biases, "factors": factors}
    built, wrong = (
        ORNN.from_matrices(A0=skip, A1=later, h0=identity.diagonal(), **parts)(x.diag_embed())
        for skip in (later, 0 * later)
    )
    return compared(architecture.remark_5, residual, built, wrong, fault="a network without its skips")


@probe(architecture.eq_35_repaired, over=DRAWS, examples=(10, 30))
def counted_parameters(draw: Drawn) -> Iterator[Case]:
    width = draw.integer(1, 8)
    depth = draw.integer(1, 4)
    yield Case(architecture.index_counts(width, depth), "the index sets (35)")
    net = ORNN(width, depth, rank=width)
    counts = {
        architecture.weight_vectors: net.factors.numel() // width,
        architecture.bias_vectors: net.biases.numel() // width,
    }
    yield Case({n: width, L: depth, **counts}, "networks of full rank")


@probe(remark_14.remark_14_network, over=DRAWS, examples=(6, 60))
def merged_combinations(draw: Drawn) -> Iterator[Case]:
    width = draw.integer(1, 3)
    count = draw.integer(1, 3)
    outputs = draw.integer(1, 4)
    members = [draw.network(width, draw.integer(1, 3), leak=0.5, truncation=1.5) for _ in range(count)]
    combination = Combination(members, draw.standard([count * width, 5, outputs], leak=0.25))
    merged = combination.merge()
    X = draw.quarters(4, width, width)
    blocks = block_diagonal(X, merged.n // width)
    built = merged(blocks)[:, :outputs]
    early = merged.states(blocks)[-2, :, :outputs]
    return compared(
        remark_14.remark_14_network, combination(X), built, early, fault="a network one layer short"
    )


def _member(draw: Specimens, width: int, depth: int) -> ORNN:
    """A truncated network in Θ, with small weights so that the bound (108) stays within reach."""
    net = ORNN(width, depth, rank=1, h0=draw.unit_vector(width), truncation=2.0, dtype=torch.float64)
    with torch.no_grad():
        for parameter in net.parameters():
            parameter.copy_(0.3 * draw.uniform(1) ** 2 * draw.normal(*parameter.shape))
    return net.project_()


def _slopes(module: nn.Module, prefix: str, X: Tensor) -> Tensor:
    """The operator norm of the output's derivative in each factor, and then each bias, of one member."""
    names = [prefix + "factors", prefix + "biases"]
    derivatives = torch.autograd.functional.jacobian(
        lambda *values: functional_call(module, dict(zip(names, values, strict=True)), X),
        tuple(module.get_parameter(name) for name in names),
    )
    return torch.cat([operator_norm(part.flatten(1, -2).movedim(0, 1)) for part in derivatives])


@probe(remark_14.remark_14, remark_14.eq_266, over=DRAWS, examples=(8, 80))
def combined_derivatives(draw: Drawn) -> Iterator[Values]:
    """Two members, and G = tanh after a contraction."""
    width = draw.integer(1, 3)
    depth = draw.integer(1, 2)
    member = _member(draw, width, depth)
    other = _member(draw, width, depth)
    mixing = nn.Linear(2 * width, 3, bias=False, dtype=torch.float64)
    X = draw.unit_ball(1, width)[0]
    weight = draw.normal(3, 2 * width)
    mixing.weight.data = weight / operator_norm(weight).clamp(min=1)
    combination = Combination([member, other], nn.Sequential(mixing, nn.Tanh()))
    partners = torch.cat([member.factor_norms().flip(-2).flatten(), torch.ones(2 * depth)])
    setting = {remark_14.outer_slope: 1, L: depth, c0: member.c0().item(), R: member.penalty().item()}
    columns = (_slopes(combination, "members.0.", X), _slopes(member, "", X), partners)
    for slope, own, partner in torch.stack(columns, dim=1).unique(dim=0).tolist():
        yield setting | {remark_14.slope: slope, remark_14.member_slope: own, remark_14.partner: partner}
