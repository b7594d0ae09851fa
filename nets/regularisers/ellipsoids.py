"""The bound that `numerics.lipschitz` proves for a chain at every image size, in a differentiable form.

An ellipsoid K holds the differences at each frequency. An activation with slopes in [0, 1] takes it to
(K + K (4D - K)⁻¹ K) / 4 + D, for any diagonal D with 4D above K at all frequencies. docs/lipschitz-images.md
derives this, and why taps that are enlarged a little make a grid of frequencies enough.
"""

import itertools
import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from nets.regularisers.chains import Stage

# Points of the grid for each position that a kernel reaches to one side, as on the certifier's third grid.
DENSITY = 64
# A step follows this many frequencies: the most strained half of the last step's, and new ones.
FOLLOWED = 32
# Of the new ones, half lie up to this many points from a strained one, and half anywhere.
NEARBY = 2
# The soft maximum of eigenvalues is their norm of this order. A hard one would move one direction at a time.
SHARPNESS = 150
# Adam's step for the logarithms that shape D, and the weights of its two averages.
RATE = 0.02
MEMORY = (0.8, 0.98)
# 4D is at least this share above K, so that single precision can factorise their difference.
LEAST_MARGIN = 1e-3
# The whole grid is swept in pieces of this many entries of matrices.
PIECE_ENTRIES = 1 << 19


class Ellipsoids(nn.Module):
    """The bound for `stages` that read each other's channels, with multipliers that improve at each step.

    Attributes:
        logs: for each activation, the logarithms of D's shape, then that of its margin.
        followed: the frequencies of the next step, as points of the grid.
    """

    logs: Tensor
    averages: Tensor
    followed: Tensor
    steps: Tensor

    def __init__(self, stages: Sequence[Stage]) -> None:
        super().__init__()
        self.stages = list(stages)
        with torch.no_grad():
            kernels = [stage.kernel() for stage in stages]
        self.taps = [_taps(stage, kernel) for stage, kernel in zip(stages, kernels, strict=True)]
        self.degrees = torch.cat(self.taps).abs().amax(0).tolist()
        self.grid = (DENSITY * torch.tensor(self.degrees, device="cpu")).clamp_min(1)
        self.sizes = [len(kernel) + 1 for kernel in kernels[:-1]]
        self.register_buffer("logs", kernels[0].new_zeros(sum(self.sizes)))
        self.register_buffer("averages", kernels[0].new_zeros(2, sum(self.sizes)))
        self.register_buffer("steps", torch.zeros((), dtype=torch.long))
        self.register_buffer("followed", self._drawn(min(FOLLOWED, int(self.grid.prod())))[0])

    def step(self) -> tuple[Tensor, Tensor]:
        """A soft log K, and an estimate of log K itself. Where gradients are on, the multipliers improve."""
        kernels = [stage.kernel() for stage in self.stages]
        logs = self.logs.to(kernels[0], copy=True).requires_grad_()
        soft, hard, strains = self._swept(kernels, logs)
        if torch.is_grad_enabled() and hard.isfinite():
            self.steps += 1
            if self.sizes:
                self._descend(torch.autograd.grad(soft, logs, retain_graph=True)[0])
            self._follow(strains)
        return soft, hard

    def log_bound(self) -> Tensor:
        """log K over the whole grid."""
        *others, last = self.grid.tolist()
        points = torch.tensor(
            list(itertools.product(*map(range, others), range(last // 2 + 1))), device="cpu"
        )
        kernels = [stage.kernel() for stage in self.stages]
        widest = max(max(kernel.shape[:2]) for kernel in kernels)
        pieces = points.split(max(1, PIECE_ENTRIES // widest**2))
        shapes: list[Tensor | None] = [None] * len(pieces)
        total = kernels[0].new_zeros(())
        for number, logs in enumerate(self._by_stage(self.logs.to(total))):
            mapped = [
                self._mapped(number, kernels[number], *pair) for pair in zip(pieces, shapes, strict=True)
            ]
            weighed = mapped if logs is None else [_weighed(shape, logs) for shape in mapped]
            top = torch.stack([torch.linalg.eigvalsh(shape).max() for shape in weighed]).max()
            top = top.clamp_min(torch.finfo(top.dtype).tiny)
            total = total + top.log()
            if logs is not None:
                shapes = [_activated(shape / top, logs) for shape in mapped]
        return total / 2

    def _swept(self, kernels: list[Tensor], logs: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Each ellipsoid is scaled to a largest eigenvalue of 1, and the logarithms of the scales add up."""
        shape = None
        soft = logs.new_zeros(())
        hard = logs.new_zeros(())
        strains = []
        for number, own in enumerate(self._by_stage(logs)):
            shape = self._mapped(number, kernels[number], self.followed.cpu(), shape)
            values = torch.linalg.eigvalsh(shape if own is None else _weighed(shape, own))
            values = values.clamp_min(torch.finfo(values.dtype).tiny).log()
            top = values.max().detach()
            smooth = (SHARPNESS * values).logsumexp((0, 1)) / SHARPNESS
            soft = soft + top + (smooth - smooth.detach())
            hard = hard + top
            strains.append(values[:, -1].detach() - top)
            if own is not None:
                shape = _activated(shape / (top + smooth - smooth.detach()).exp(), own)
        return soft / 2, hard / 2, torch.stack(strains)

    def _by_stage(self, logs: Tensor) -> list[Tensor | None]:
        """No activation follows the last stage."""
        return [*(logs.split(self.sizes) if self.sizes else ()), None]

    def _mapped(self, number: int, kernel: Tensor, points: Tensor, shape: Tensor | None) -> Tensor:
        """W K W* at the `points` of the grid; None is the unit ball."""
        taps = self.taps[number]
        angles = 2 * math.pi * (points[:, None] * taps / self.grid).sum(-1)
        sizes = math.prod(map(_enlargements, taps.T, self.grid.tolist(), self.degrees))
        flat = kernel.reshape(-1, len(taps)).T
        symbols = (sizes * angles.cos()).to(flat) @ flat
        if any(self.degrees):
            symbols = torch.complex(symbols, (sizes * angles.sin()).to(flat) @ flat)
        symbols = symbols.view(-1, *kernel.shape[:2])
        return symbols @ symbols.mH if shape is None else symbols @ shape @ symbols.mH

    @torch.no_grad()
    def _descend(self, gradient: Tensor) -> None:
        gradient = gradient.nan_to_num(0, 0, 0).to(self.averages)
        for average, memory, value in zip(self.averages, MEMORY, (gradient, gradient**2), strict=True):
            average.lerp_(value, 1 - memory)
        mean, square = (
            own / (1 - memory ** int(self.steps)) for own, memory in zip(self.averages, MEMORY, strict=True)
        )
        self.logs -= RATE * mean / (square.sqrt() + torch.finfo(square.dtype).eps)

    def _follow(self, strains: Tensor) -> None:
        """Keep the frequencies that rank highest at some stage."""
        count = len(self.followed)
        ranks = strains.argsort(1, descending=True).argsort(1).amin(0)
        kept = self.followed.cpu()[ranks.argsort()[: (count + 1) // 2].cpu()]
        anywhere, moves = self._drawn(count - len(kept))
        nearby = (kept[: len(moves)] + moves) % self.grid
        half = len(moves) // 2
        self.followed = torch.cat([kept, nearby[:half], anywhere[half:]]).to(self.followed.device)

    def _drawn(self, count: int) -> tuple[Tensor, Tensor]:
        """Points of the grid and short moves, which depend on the step alone."""
        generator = torch.Generator().manual_seed(int(self.steps))
        shares = torch.rand(2, count, len(self.grid), generator=generator, device="cpu")
        return (shares[0] * self.grid).long(), (shares[1] * (2 * NEARBY + 1)).long() - NEARBY


def _taps(stage: Stage, kernel: Tensor) -> Tensor:
    """The places (taps, axes) that a kernel reads, about its middle. A matrix has one tap on one axis."""
    if isinstance(stage.layer, nn.Linear):
        return torch.zeros(1, 1, dtype=torch.long, device="cpu")
    places = torch.tensor(list(itertools.product(*map(range, kernel.shape[2:]))), device="cpu")
    places = places * torch.tensor(stage.layer.dilation, device="cpu")
    return places - places.amax(0) // 2


def _enlargements(places: Tensor, points: int, degree: int) -> Tensor:
    length = points - degree
    window = torch.sin(torch.arange(1, length + 1, device="cpu") * (math.pi / (length + 1)))
    overlaps = torch.stack([window[shift:] @ window[: length - shift] for shift in range(degree + 1)])
    return overlaps[0] / overlaps[places.abs()]


def _weighed(shape: Tensor, logs: Tensor) -> Tensor:
    """K relative to D's shape."""
    scales = (-logs[:-1] / 2).exp()
    return shape * scales * scales[:, None]


def _activated(shape: Tensor, logs: Tensor) -> Tensor:
    """The next ellipsoid, for a K that lies below D's shape."""
    ceiling = (logs[:-1].exp() * (1 + LEAST_MARGIN + logs[-1].exp())).diag()
    root, _ = torch.linalg.cholesky_ex(ceiling - shape)
    solved = torch.linalg.solve_triangular(root, shape, upper=False)
    return (shape + solved.mH @ solved + ceiling) / 4
