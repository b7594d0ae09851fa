"""The products V_l X h, which are all that a layer without fixed B parts learns of X, and their adjoints.

V is (depth, k, n) for a small k. States h are (batch, n), and readings and their gradients g are (k, batch).
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from nets.operators import Dense

BLOCK_BYTES = 16 * 2**20
"""Larger blocks come fresh from the operating system on every step, which costs as much as filling them."""
_FEWEST_LAYERS = 8
"""Each block of layers costs a pass over X."""
_MOST_READINGS = 24
"""Projecting trades 2 passes over X for k·n² multiplications in each layer, which pays up to about this k."""


class DenseReader:
    """One pass over X for every product."""

    def __init__(self, X: Tensor, V: Tensor) -> None:
        self.X = X
        self.V = V
        self.multiply = Dense(X).product()
        self.products: list[Tensor] = []

    def read(self, layer: int, h: Tensor) -> Tensor:
        self.products.append(self.multiply(h))
        return self.V[layer] @ self.products[-1].mT

    def adjoint(self, layer: int, g: Tensor) -> Tensor:
        return ((g.mT @ self.V[layer]).unsqueeze(1) @ self.X).squeeze(1)

    def gradient(self, states: Sequence[Tensor], gradients: Sequence[Tensor]) -> Tensor:
        """With respect to V."""
        return torch.stack([g @ Xh for g, Xh in zip(gradients, self.products, strict=True)])


class ProjectedReader:
    """Forms V_l X for many layers in one matrix product, so that no layer has to pass over X."""

    def __init__(self, X: Tensor, V: Tensor) -> None:
        self.X = X
        batch = len(X)
        k = V.shape[1]
        together = max(_FEWEST_LAYERS, BLOCK_BYTES // (batch * V[0].nbytes))
        blocks = [torch.bmm(group.flatten(0, 1).expand(batch, -1, -1), X) for group in V.split(together)]
        self.projections = [projection for block in blocks for projection in block.split(k, dim=1)]

    def read(self, layer: int, h: Tensor) -> Tensor:
        return (h.unsqueeze(1) @ self.projections[layer].mT).squeeze(1).mT

    def adjoint(self, layer: int, g: Tensor) -> Tensor:
        return (g.mT.contiguous().unsqueeze(1) @ self.projections[layer]).squeeze(1)

    def gradient(self, states: Sequence[Tensor], gradients: Sequence[Tensor]) -> Tensor:
        products = torch.stack(list(states), dim=1) @ self.X.mT
        return torch.stack(list(gradients)) @ products.transpose(0, 1)


class SpectralReader:
    """For Toeplitz X. By Parseval's identity V reads X h from its spectrum, which saves half the FFTs."""

    def __init__(self, first_column: Tensor, V: Tensor) -> None:
        self.n = n = V.shape[-1]
        spectrum = torch.fft.rfft(first_column, 2 * n)
        self.weights = V.new_full((n + 1,), 1 / n)
        self.weights[::n] /= 2  # each frequency between the two ends stands for its mirror image too
        self.weighted = spectrum * self.weights
        self.conjugate = spectrum.conj_physical() / (2 * n)
        self.V = torch.view_as_real(torch.fft.rfft(V, 2 * n)).flatten(-2)
        self.padded = V.new_zeros(len(first_column), 2 * n)
        self.products: list[Tensor] = []

    def read(self, layer: int, h: Tensor) -> Tensor:
        self.padded[:, : self.n] = h
        product = torch.fft.rfft(self.padded).mul_(self.weighted)
        self.products.append(torch.view_as_real(product).flatten(-2))
        return self.V[layer] @ self.products[-1].mT

    def adjoint(self, layer: int, g: Tensor) -> Tensor:
        return self._signal(self._complex(g.mT @ self.V[layer]).mul_(self.conjugate))

    def gradient(self, states: Sequence[Tensor], gradients: Sequence[Tensor]) -> Tensor:
        spectra = torch.stack([g @ product for g, product in zip(gradients, self.products, strict=True)])
        return self._signal(self._complex(spectra).div_(2 * self.n * self.weights))

    def _complex(self, pairs: Tensor) -> Tensor:
        return torch.view_as_complex(pairs.reshape(*pairs.shape[:-1], -1, 2))

    def _signal(self, spectrum: Tensor) -> Tensor:
        """Callers have divided by 2n already, which saves a pass."""
        return torch.fft.irfft(spectrum, 2 * self.n, norm="forward")[..., : self.n]


Reader = DenseReader | ProjectedReader | SpectralReader


def choose(inputs: Tensor, V: Tensor) -> Reader:
    """The fastest reader for matrices (batch, n, n) or first columns (batch, n)."""
    if inputs.ndim == 2:
        return SpectralReader(inputs, V)
    depth, k, n = V.shape
    pays = k <= min(_MOST_READINGS, n // 4)
    stores_at_most_twice_x = depth * k <= 2 * n
    return ProjectedReader(inputs, V) if pays and stores_at_most_twice_x else DenseReader(inputs, V)
