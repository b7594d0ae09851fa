"""Regularisers that move the weights themselves, after each step of the optimiser."""

import math

import torch
from torch import Tensor, nn

from nets.regularisers.computed import is_computed
from nets.regularisers.layers import layers_of, matrices, wide


class Constraint:
    """Call `step()` after the optimiser's. Frozen layers are left alone."""

    def __init__(self, model: nn.Module) -> None:
        self.layers = layers_of(model)
        self._check_layers()

    @torch.no_grad()
    def step(self) -> None:
        """Move each weight once, also if several layers share it."""
        self._check_layers()  # a layer may have been pruned or normalised since the last step
        by_weight = {id(layer.weight): layer for layer in self.layers}
        for layer in by_weight.values():
            if not layer.weight.requires_grad:
                continue
            weight = matrices(layer)
            rows = wide(weight)
            moved = self._moved(rows)
            if rows is not weight:
                moved = moved.mT
            layer.weight.copy_(moved.reshape(layer.weight.shape))

    def _check_layers(self) -> None:
        for layer in self.layers:
            if is_computed(layer):
                raise ValueError(
                    f"the weight of a {type(layer).__name__} is computed from other parameters, so it cannot "
                    "be moved in place; remove the parametrisation or hook, or use a penalty"
                )

    def _moved(self, rows: Tensor) -> Tensor:
        """New values for (groups, rows, columns) matrices that have no more rows than columns."""
        raise NotImplementedError


class Parseval(Constraint):
    """The retraction W ← (1 + β) W − β W Wᵀ W of Cisse et al. (2017), a step towards orthonormal rows.

    With `fraction` below 1 each step moves a random subset of the rows (of the columns, in a tall matrix).
    A singular value s goes to s (1 + β − β s²), which tends to 1 from any s in (0, √(1 + 1/β)).

    Args:
        model: its linear and convolutional layers are regularised.
        beta: the size of a step, in [0, 0.5].
        fraction: the share of the rows that a step moves.

    >>> layer = nn.Linear(2, 2)
    >>> layer.weight.data = torch.diag(torch.tensor([1.0, 0.5]))
    >>> Parseval(layer, beta=0.5).step()
    >>> layer.weight.diagonal().tolist()
    [1.0, 0.6875]
    """

    def __init__(self, model: nn.Module, *, beta: float, fraction: float = 1.0) -> None:
        super().__init__(model)
        if not 0 <= beta <= 0.5:
            raise ValueError(f"beta must lie in [0, 0.5], or the retraction overshoots; it is {beta}")
        if not 0 < fraction <= 1:
            raise ValueError(f"fraction must lie in (0, 1], not {fraction}")
        self.beta = beta
        self.fraction = fraction

    def _moved(self, rows: Tensor) -> Tensor:
        if self.fraction == 1:
            return self._retracted(rows)
        count = rows.shape[1]
        chosen = torch.randperm(count, device=rows.device)[: math.ceil(self.fraction * count)]
        return rows.index_copy(1, chosen, self._retracted(rows[:, chosen]))

    def _retracted(self, rows: Tensor) -> Tensor:
        return torch.baddbmm(rows, rows @ rows.mT, rows, beta=1 + self.beta, alpha=-self.beta)


class SingularValueClipping(Constraint):
    """Clips every singular value to [low, high]: the nearest such matrix in the Frobenius norm.

    Each step takes one SVD for each layer, so it is usual to call it every few hundred steps.

    Args:
        model: its linear and convolutional layers are regularised.
        low, high: the least and the greatest singular value to keep.

    >>> layer = nn.Linear(2, 2)
    >>> layer.weight.data = torch.diag(torch.tensor([3.0, 0.5]))
    >>> SingularValueClipping(layer, high=1).step()
    >>> layer.weight.diagonal().tolist()
    [1.0, 0.5]
    """

    def __init__(self, model: nn.Module, *, low: float = 0.0, high: float = 1.0) -> None:
        super().__init__(model)
        if not (0 <= low <= high and math.isfinite(low)):
            raise ValueError(f"singular values need 0 <= low <= high, not low={low} and high={high}")
        self.low = low
        self.high = high

    def _moved(self, rows: Tensor) -> Tensor:
        left, values, right = torch.linalg.svd(rows, full_matrices=False)
        return left * values.clamp(self.low, self.high)[:, None] @ right
