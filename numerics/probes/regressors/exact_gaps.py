"""Theorems 1 to 3 on problems with a few pairs, where the gap and its probability are exact.

Hypothesis draws the network together with the training set, so it plays a learner that seeks a large gap.
The level ζ is set by how rare that training set is, which is as high as the theorems allow for it.
"""

from collections.abc import Iterator
from itertools import combinations
from typing import Any, NamedTuple

import torch
from hypothesis import strategies as st
from torch import Tensor, nn

from nets.mlp import MLP
from numerics import strategies
from numerics.jacobians import kinks, norm_chain
from numerics.probes.regressors.cell_robustness import measure_robustness
from numerics.probing import Case, probe
from numerics.strategies import Cover, TrainingSet
from theory import evaluate
from theory.claim import Values
from theory.papers.regressors.claims import generalisation_bound as general
from theory.papers.regressors.claims import inverse_problems as inverse
from theory.papers.regressors.claims import robustness as robust
from theory.papers.regressors.constants import C, C_repaired, G, K, L, M, P, delta, eta, m, psi, zeta
from theory.papers.regressors.quantities import dout, dx, dy, epsilon, frobenius, gap, spectral

_JUST_BELOW = 0.999  # at a level below its rarity, a training set cannot lie in the exceptional set
_DIAMETERS = (2**-8, 2**-2, 1.0, 2.0)
_LEVELS = st.sampled_from([0.99, 0.5, 0.05, 0.001])


class Learned(NamedTuple):
    """A ReLU network, a training set, and the diameter of the cells."""

    net: MLP
    data: TrainingSet
    diameter: float


@st.composite
def _learned(draw: st.DrawFn, *, gain: float = 2.0, noise: float = 0.25) -> Learned:
    problems = strategies.inverse_problems(pairs=(2, 3), gain=gain, noise=noise)
    data = draw(strategies.training_sets(problems, size=(16, 60)))
    readings, unknowns = data.problem.matrix.shape
    sizes: dict[str, Any] = {"inputs": (readings, readings), "outputs": (unknowns, unknowns), "depth": (1, 3)}
    net = draw(strategies.mlps(**sizes, activations=[nn.ReLU])).requires_grad_(False)
    # A gap is largest beside M where one pair is fitted exactly.
    if not draw(st.booleans()):
        net.linears[-1].bias.add_(data.problem.x[-1] - net(data.problem.y[-1]))
    # Only a training set that is not too rare leaves a bound below M. So most are pulled towards the mean.
    expected = data.size * data.chances
    ends = torch.lerp(expected, data.counts.double(), draw(st.sampled_from([0.5, 0.25, 1.0]))).cumsum(0)
    counts = ends.round().long().diff(prepend=torch.zeros(1, dtype=torch.long))
    return Learned(net, data._replace(counts=counts), draw(st.sampled_from(_DIAMETERS)))


def _straying(data: TrainingSet, cells: Tensor, shares: Tensor) -> Tensor:
    """How far the frequencies of the cells are from their probabilities, in l1, for each row of shares."""
    return ((shares - data.chances) @ nn.functional.one_hot(cells).double()).abs().sum(-1)


def _network_values(net: MLP, data: TrainingSet, losses: Tensor) -> dict[Any, float]:
    """P is the supremum on the segments between the measurements, which are all that the proofs use."""
    pieces = [kinks(net, *ends) for ends in combinations(data.problem.y, 2)]
    norms = norm_chain(net, torch.cat([(points[:-1] + points[1:]) / 2 for points in pieces]))
    return {
        gap: abs(float((data.shares - data.chances) @ losses)),
        m: data.size,
        M: float(losses.max()),
        P: float(norms.layers.max()),
        spectral: norms.spectral,
        frobenius: norms.frobenius,
        L: data.problem.lipschitz,
        eta: data.problem.noise_level,
    }


def _cell_values(data: TrainingSet, outputs: Tensor, cells: Tensor) -> dict[Any, float]:
    order = data.counts.argsort(descending=True, stable=True)
    x = data.problem.x
    losses = (outputs - x).norm(dim=-1)
    seen = int(data.counts.count_nonzero())
    found = measure_robustness(cells[order, None].numpy(), losses[order].numpy(), training=seen)
    rows = order[[found.seen, found.other]]
    ends = {dx: x[rows], dy: data.problem.y[rows], dout: outputs[rows]}
    return {
        epsilon: found.epsilon,
        K: int(cells.max()) + 1,
        zeta: _JUST_BELOW * data.rarity(lambda shares: _straying(data, cells, shares)),
        **{symbol: float(torch.dist(*pair)) for symbol, pair in ends.items()},
    }


def _pair_cells(data: TrainingSet, diameter: float) -> Tensor:
    """Two pairs share a cell if they share a ball among the signals, and one among the measurements."""
    balls = [Cover.of(points, diameter / 2).cells for points in (data.problem.x, data.problem.y)]
    return torch.stack(balls, dim=1).unique(dim=0, return_inverse=True)[1]


@probe(
    general.theorem_2,
    general.theorem_2_spectral,
    general.theorem_2_frobenius,
    inverse.theorem_3_repaired,
    inverse.theorem_3_large_spread,
    inverse.theorem_3_spectral,
    inverse.theorem_3_frobenius,
    robust.theorem_1,
    over=_learned(),
    examples=(25, 400),
)
def hostile_learners(drawn: Learned) -> Iterator[Values]:
    net, data, diameter = drawn
    outputs = net(data.problem.y)
    shared = _network_values(net, data, (outputs - data.problem.x).norm(dim=-1))
    # With the second diameter, the first two pairs just fall into one cell, where robustness is tight.
    apart = max(float(torch.dist(*points[:2])) for points in (data.problem.x, data.problem.y))
    for size in (diameter, 2 * apart / _JUST_BELOW):
        yield shared | {psi: size} | _cell_values(data, outputs, _pair_cells(data, size))
    yield (
        shared | {delta: diameter} | _cell_values(data, outputs, Cover.of(data.problem.x, diameter / 2).cells)
    )


@probe(
    inverse.theorem_3_small_spread,
    inverse.theorem_3,
    over=_learned(gain=0.5, noise=2**-12),
    examples=(20, 200),
)
def fixed_networks(drawn: Learned) -> Case:
    """The proof has no exceptional set for this case. So the network is fixed, and the rare sets are its."""
    net, data, diameter = drawn
    losses = (net(data.problem.y) - data.problem.x).norm(dim=-1)
    rarity = data.rarity(lambda shares: ((shares - data.chances) @ losses).abs())
    values = {
        delta: diameter,
        K: len(Cover.of(data.problem.x, diameter / 2).centres),
        zeta: _JUST_BELOW * rarity,
    }
    return Case(_network_values(net, data, losses) | values, "generated, fixed networks")


@probe(
    general.theorem_2_constant,
    general.theorem_2_grid,
    over=st.tuples(
        strategies.training_sets(strategies.inverse_problems(pairs=(2, 3)), size=(3, 40)), _LEVELS
    ),
    examples=(20, 200),
)
def straying_frequencies(drawn: tuple[TrainingSet, float]) -> Iterator[Case]:
    """Each pair is a cell. The grid has one partition for each pair, into that pair and the rest."""
    data, level = drawn
    shares, probabilities = data.alternatives()
    pairs = torch.arange(len(data.chances))

    def strays(cells: Tensor, term: Any, setting: Values) -> Tensor:
        return _straying(data, cells, shares) > float(evaluate(term, {M: 1, **setting}))

    setting = {K: len(pairs), m: data.size, zeta: level}
    failure = float(probabilities[strays(pairs, C, setting)].sum())
    yield Case(setting | {general.failure: failure}, "generated", only=general.theorem_2_constant)

    singled_out = pairs if len(pairs) > 2 else pairs[:1]
    setting |= {K: 2, G: len(singled_out)}
    each = torch.stack([strays((pairs == pair).long(), C_repaired, setting) for pair in singled_out])
    values = {
        general.failure: float(probabilities[each.any(0)].sum()),
        general.single_failure: float((each * probabilities).sum(1).max()),
    }
    yield Case(setting | values, "generated", only=general.theorem_2_grid)
