"""Sections 2.1 to 2.3 and Remark 14: rewrite a network, and run both forms."""

from collections.abc import Iterator

import torch
from torch import Tensor, nn
from torch.func import functional_call

from nets import ORNN
from nets.constructions import Combination, block_diagonal, from_standard, lift, plain_relu
from numerics.probes.ornn.constructions.specimens import Specimens, distance, operator_norm
from numerics.probing import Case, Run, study
from theory.papers.ornn.claims import architecture
from theory.papers.ornn.claims import combined_networks as remark_14
from theory.papers.ornn.symbols import L, R, c0, n


@study(architecture.eq_13, architecture.eq_29_repaired, architecture.remark_4)
def rewritten_networks(run: Run) -> Iterator[Case]:
    draw = Specimens(run.seed)
    for _ in range(run.size(25, 150)):
        width = draw.integer(1, 4)
        depth = draw.integer(1, 4)
        level = draw.integer(1, 4)
        leak = draw.integer(0, 4) / 4
        net = draw.network(width, depth, level=level, leak=leak)
        X = draw.quarters(16, width, width)
        standard = draw.standard([width] * (depth + 1), leak=leak)
        x = X[:, 0]
        pairs = {
            architecture.eq_13: (net(X), plain_relu(net)(X)),
            architecture.eq_29_repaired: (net(X), lift(net)(block_diagonal(X, level))[:, :width]),
            architecture.remark_4: (standard(x), from_standard(standard)(x.diag_embed())),
        }
        for claim, outputs in pairs.items():
            label = f"n = {width}, depth {depth}, leak {leak}"
            yield Case({architecture.difference: distance(*outputs)}, "random networks", label, claim)


@study(architecture.eq_35_repaired)
def counted_parameters(run: Run) -> Iterator[Case]:
    for width, depth in ((1, 1), (2, 3), (5, 2), (8, 4)):
        yield Case(architecture.index_counts(width, depth), "the index sets (35)")
        net = ORNN(width, depth, rank=width)
        counts = {
            architecture.weight_vectors: net.factors.numel() // width,
            architecture.bias_vectors: net.biases.numel() // width,
        }
        yield Case({n: width, L: depth, **counts}, "networks of full rank")


@study(remark_14.remark_14_network)
def merged_combinations(run: Run) -> Iterator[Case]:
    draw = Specimens(run.seed)
    for _ in range(run.size(10, 60)):
        width = draw.integer(1, 3)
        count = draw.integer(1, 3)
        outputs = draw.integer(1, 4)
        members = [draw.network(width, draw.integer(1, 3), leak=0.5, truncation=1.5) for _ in range(count)]
        combination = Combination(members, draw.standard([count * width, 5, outputs], leak=0.25))
        merged = combination.merge()
        X = draw.quarters(16, width, width)
        difference = distance(combination(X), merged(block_diagonal(X, merged.n // width))[:, :outputs])
        yield Case({remark_14.difference: difference}, "random networks", f"{count} members of width {width}")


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


@study(remark_14.remark_14, remark_14.eq_266)
def combined_derivatives(run: Run) -> Iterator[Case]:
    draw = Specimens(run.seed)
    for _ in range(run.size(6, 30)):
        width = draw.integer(1, 3)
        depth = draw.integer(1, 2)
        member = _member(draw, width, depth)
        other = _member(draw, width, depth)
        mixing = nn.Linear(2 * width, 3, bias=False, dtype=torch.float64)
        X = draw.unit_ball(1, width)[0]
        weight = draw.normal(3, 2 * width)
        mixing.weight.data = weight / operator_norm(weight)
        combination = Combination([member, other], nn.Sequential(mixing, nn.Tanh()))
        partners = torch.cat([member.factor_norms().flip(-2).flatten(), torch.ones(2 * depth)])
        setting = {remark_14.outer_slope: 1, L: depth, c0: member.c0().item(), R: member.penalty().item()}
        columns = (_slopes(combination, "members.0.", X), _slopes(member, "", X), partners)
        for slope, own, partner in torch.stack(columns, dim=1).tolist():
            values = {remark_14.slope: slope, remark_14.member_slope: own, remark_14.partner: partner}
            yield Case(setting | values, "two random members, and G = tanh after a contraction")
