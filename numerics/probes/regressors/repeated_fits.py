"""Regressors trained on many independent training sets of one `Sensor`, with all that their bounds need."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import torch
from torch import Tensor

from nets.capture import graph_backend
from nets.descent import adam, cosine, descend
from nets.mlp import MLP
from numerics.jacobians import NormChain, kinks, norm_chain
from numerics.problems.sensors import Sensor

# Small and short, since the bounds hold for any network, and a run trains many.
_WIDTH = 8
_STEPS = 150
_BATCH = 64
_LEARNING_RATE = 0.05
_DECAY = 2e-3
_INITIAL_SIZE = 0.3
QUADRATURE_PAIRS = 2**13


@dataclass(frozen=True)
class Fit:
    """A trained network, and its training pairs followed by the quadrature pairs.

    Attributes:
        gap: |expected loss - training loss|, with the expectation estimated by quadrature.
        norms: on every linear piece over Y, so that the maxima are suprema.
        loss_max: the largest loss over X x Y.
    """

    x: Tensor
    y: Tensor
    outputs: Tensor
    losses: Tensor
    samples: int
    risk: float
    gap: float
    norms: NormChain
    loss_max: float

    @property
    def lipschitz(self) -> float:
        """The supremum of the product of the layers' Jacobian norms."""
        return float(self.norms.layers.max())


def repeated_fits(
    sensor: Sensor, *, samples: int, repeats: int, seed: int = 0, device: str = "cpu"
) -> list[Fit]:
    """Train a two-layer ReLU network on each of `repeats` training sets of `samples` pairs."""
    generator = torch.Generator().manual_seed(seed)
    x, y = sensor.sample(repeats, samples, generator=generator)
    probe_x, probe_y = sensor.quadrature(QUADRATURE_PAIRS, seed=seed)
    networks = _train(x.to(device), y.to(device), sensor.gain, generator)
    return [
        measure(net, sensor, torch.cat([signals, probe_x]), torch.cat([readings, probe_y]), samples)
        for net, signals, readings in zip(networks, x, y, strict=True)
    ]


@torch.no_grad()
def measure(net: MLP, sensor: Sensor, x: Tensor, y: Tensor, samples: int) -> Fit:
    """Measure a ReLU network whose training pairs are the first `samples` rows of x and y."""
    outputs = net(y)
    losses = (outputs - x).norm(dim=1)
    risk = float(losses[samples:].mean())
    ends_of_Y = y.new_tensor([[0], [sensor.readings.side]]) - sensor.noise
    points = kinks(net, *ends_of_Y)
    # The loss is convex in x and on each piece of Y, so it is largest at a corner and a kink.
    corners = x.new_tensor(list(product((0, 1), repeat=sensor.dimension)))
    loss_max = float((net(points)[:, None] - corners).norm(dim=-1).max())
    norms = norm_chain(net, (points[:-1] + points[1:]) / 2)
    gap = abs(risk - float(losses[:samples].mean()))
    return Fit(x, y, outputs, losses, samples, risk, gap, norms, loss_max)


def _train(x: Tensor, y: Tensor, scale: float, generator: torch.Generator) -> list[MLP]:
    """Adam with weight decay on the unsquared loss, for all training sets (repeats, samples, ...) at once."""
    repeats, samples, dimension = x.shape
    shapes = [(1, _WIDTH), (1, _WIDTH), (_WIDTH, dimension), (1, dimension)]
    starts = [torch.randn(repeats, *shape, generator=generator, dtype=x.dtype) for shape in shapes]
    parameters = [(_INITIAL_SIZE * start).to(x.device).requires_grad_() for start in starts]
    first, first_bias, second, second_bias = parameters

    def draw(step: int) -> tuple[Tensor]:
        return (torch.randint(samples, (_BATCH,), generator=generator),)

    def loss(batch: Tensor) -> Tensor:
        hidden = torch.relu(y[:, batch] / scale @ first + first_bias)
        outputs = hidden @ second + second_bias
        return (outputs - x[:, batch]).norm(dim=-1).mean(dim=1).sum()

    captured = graph_backend(x.device) is not None
    optimiser = adam([{"params": parameters, "weight_decay": _DECAY}], _LEARNING_RATE, captured=captured)
    descend(optimiser, loss, steps=_STEPS, draw=draw, rate=cosine(_STEPS), captured=captured)
    trained = zip(first.mT / scale, first_bias[:, 0], second.mT, second_bias[:, 0], strict=True)
    return [_network(tensors, dimension) for tensors in trained]


def _network(tensors: Sequence[Tensor], dimension: int) -> MLP:
    with torch.random.fork_rng(devices=[]):
        net = MLP([1, _WIDTH, dimension]).double()
    net.load_state_dict(dict(zip(net.state_dict(), tensors, strict=True)))
    return net
