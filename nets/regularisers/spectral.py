"""Penalties on a largest singular value, found by a power iteration that resumes from the last call."""

import torch
from torch import Tensor, nn

from nets.regularisers.layers import matrices, wide
from nets.regularisers.penalty import Penalty

_WARM_UP = 20
"""Iterations on the initial weights, so that the first call does not start from a random vector."""


class _PowerIteration(Penalty):
    """The estimate is never above the true value, and reaches it as the weights settle."""

    def __init__(self, model: nn.Module, *, beta: float, iterations: int = 1) -> None:
        super().__init__(model, beta=beta)
        if iterations < 1:
            raise ValueError(f"iterations must be at least 1, not {iterations}")
        self.iterations = iterations
        generator = torch.Generator().manual_seed(0)
        for index, layer in enumerate(self.layers):
            rows = wide(matrices(layer)).detach()
            start = torch.randn(len(rows), 1, rows.shape[1], generator=generator, device="cpu").to(rows)
            start = nn.functional.normalize(start, dim=-1)
            self.register_buffer(f"vector{index}", self._iterate(rows, start, _WARM_UP))

    def measure(self, inputs: Tensor | None) -> Tensor:
        estimates = []
        for index, layer in enumerate(self.layers):
            rows = wide(matrices(layer))
            name = f"vector{index}"
            vector = self._iterate(rows.detach(), self.get_buffer(name).to(rows), self.iterations)
            setattr(self, name, vector)
            # A grouped layer is block diagonal: its norm is that of its largest block.
            estimates.append(self._image(rows, vector).norm(dim=-1).max())
        return torch.stack(estimates).sum()

    def _iterate(self, rows: Tensor, vector: Tensor, count: int) -> Tensor:
        for _ in range(count):
            image = self._advance(rows, vector)
            length = image.norm(dim=-1, keepdim=True)
            vector = torch.where((length > 0) & length.isfinite(), image / length, vector)
        return vector

    def _advance(self, rows: Tensor, vector: Tensor) -> Tensor:
        """The symmetric matrix that is iterated, applied to (groups, 1, rows) vectors."""
        raise NotImplementedError

    def _image(self, rows: Tensor, vector: Tensor) -> Tensor:
        """The matrix whose norm is penalised, applied to the vectors."""
        raise NotImplementedError


class SpectralNorm(_PowerIteration):
    """β Σ σ(W), with σ the largest singular value: (6) of Amjad, Lyu and Rodrigues.

    A kernel counts as its (outputs, inputs × taps) matrix, whose norm is not that of the convolution.

    Args:
        model: its linear and convolutional layers are regularised.
        beta: the weight of the penalty.
        iterations: steps of the power iteration at each call.

    >>> layer = nn.Linear(2, 2)
    >>> layer.weight.data = torch.diag(torch.tensor([1.0, 2.0]))
    >>> round(SpectralNorm(layer, beta=1)().item(), 4)
    2.0
    """

    def _advance(self, rows: Tensor, vector: Tensor) -> Tensor:
        return vector @ rows @ rows.mT

    def _image(self, rows: Tensor, vector: Tensor) -> Tensor:
        return vector @ rows


class SRIP(_PowerIteration):
    """β Σ σ(G − I), the spectral restricted isometry penalty: (7) of Amjad, Lyu and Rodrigues.

    G is the smaller of W Wᵀ and Wᵀ W, and is never formed.

    Args:
        model: its linear and convolutional layers are regularised.
        beta: the weight of the penalty.
        iterations: steps of the power iteration at each call.

    >>> layer = nn.Linear(2, 2)
    >>> layer.weight.data = torch.diag(torch.tensor([1.0, 2.0]))
    >>> round(SRIP(layer, beta=1)().item(), 4)
    3.0
    """

    def _advance(self, rows: Tensor, vector: Tensor) -> Tensor:
        return vector @ rows @ rows.mT - vector

    def _image(self, rows: Tensor, vector: Tensor) -> Tensor:
        return self._advance(rows, vector)
