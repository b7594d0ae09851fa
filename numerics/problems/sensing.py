"""Compressed sensing: recover x from y = A x, with fewer measurements than unknowns and no noise."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

_CHUNK = 2048
"""Examples that are widened to float64 at a time."""
_RIDGE = 1e-8
"""Times the mean variance: it keeps the fit defined when the inputs do not span their space."""


@dataclass(frozen=True)
class Sensing:
    """The forward map, of shape (measurements, unknowns)."""

    matrix: Tensor
    noise = 0.0

    @classmethod
    def random(cls, unknowns: int, *, ratio: float = 0.5, seed: int = 0) -> "Sensing":
        """Columns drawn uniformly from the unit sphere, with `ratio` measurements for each unknown."""
        if not 1 <= ratio * unknowns <= unknowns:
            raise ValueError(f"a ratio of {ratio} must leave between 1 and {unknowns} measurements")
        generator = torch.Generator().manual_seed(seed)
        gaussian = torch.randn(int(ratio * unknowns), unknowns, generator=generator)
        return cls(gaussian / gaussian.norm(dim=0))

    def __call__(self, signals: Tensor) -> Tensor:
        """(batch, unknowns) -> (batch, measurements)."""
        return signals @ self.matrix.mT.to(signals)

    @property
    def lipschitz(self) -> float:
        """L = ‖A‖, near 1 + √(unknowns / measurements) for a large random matrix."""
        return float(torch.linalg.matrix_norm(self.matrix.double(), 2))


def best_linear(inputs: Tensor, targets: Tensor) -> nn.Linear:
    """The affine map from (count, m) inputs to (count, n) targets with the least squared error on them."""
    input_mean = inputs.mean(0).double()
    target_mean = targets.mean(0).double()
    gram = input_mean.new_zeros(len(input_mean), len(input_mean))
    cross = input_mean.new_zeros(len(input_mean), len(target_mean))
    for some_inputs, some_targets in zip(inputs.split(_CHUNK), targets.split(_CHUNK), strict=True):
        centred = some_inputs.double() - input_mean
        gram.addmm_(centred.mT, centred)
        cross.addmm_(centred.mT, some_targets.double() - target_mean)
    gram.diagonal().add_(_RIDGE * gram.diagonal().mean() + 1e-30)
    weight = torch.linalg.solve(gram, cross).mT
    layer = nn.Linear(len(input_mean), len(target_mean), dtype=inputs.dtype, device=inputs.device)
    layer.load_state_dict({"weight": weight, "bias": target_mean - weight @ input_mean})
    return layer.requires_grad_(False)
