"""The input X of an ORNN: a batch of n x n operators, known through their products with vectors."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import torch
from torch import Tensor

Product = Callable[[Tensor], Tensor]


class Operator(ABC):
    """A batch of square operators. A subclass gives `shape` and `product`.

    Attributes:
        shape: (*batch, n, n), the shape the matrices would have.
        dtype: that of the entries, if known.

    >>> class Reversal(Operator):
    ...     shape = (2, 2)
    ...
    ...     def product(self):
    ...         return lambda h: h.flip(-1)
    >>> Reversal().dense().tolist()
    [[0.0, 1.0], [1.0, 0.0]]
    """

    shape: tuple[int, ...]
    dtype: torch.dtype | None = None

    @abstractmethod
    def product(self) -> Product:
        """The map h -> X h on tensors (*batch, n). Work that all products share is done here, once."""

    def dense(self, *, dtype: torch.dtype | None = None, device: torch.device | None = None) -> Tensor:
        """The matrices (*batch, n, n), from n products with unit vectors of this dtype and device."""
        multiply = self.product()
        units = torch.eye(self.shape[-1], dtype=dtype, device=device)
        return torch.stack([multiply(unit.expand(self.shape[:-1])) for unit in units], dim=-1)


class Dense(Operator):
    """Explicit matrices (*batch, n, n)."""

    def __init__(self, matrices: Tensor) -> None:
        if not isinstance(matrices, Tensor):
            raise ValueError(f"X must be a tensor or a nets.Operator, got {type(matrices).__name__}")
        if matrices.ndim < 2 or matrices.shape[-1] != matrices.shape[-2]:
            raise ValueError(f"X must hold square matrices (batch, n, n), got shape {tuple(matrices.shape)}")
        self.matrices = matrices
        self.shape = tuple(matrices.shape)
        self.dtype = matrices.dtype

    def product(self) -> Product:
        # A row times Xᵀ reaches a faster BLAS kernel than X times a column.
        transposed = self.matrices.mT
        return lambda h: (h.unsqueeze(-2) @ transposed).squeeze(-2)

    def dense(self, *, dtype: torch.dtype | None = None, device: torch.device | None = None) -> Tensor:
        return self.matrices.to(dtype=dtype, device=device)


class Toeplitz(Operator):
    """Lower-triangular Toeplitz matrices X[j, k] = first_column[j - k], applied by FFT and never formed.

    Args:
        first_column: (*batch, n), of a floating-point type.

    >>> Toeplitz(torch.tensor([1.0, 2.0])).dense()
    tensor([[1., 0.],
            [2., 1.]])
    """

    def __init__(self, first_column: Tensor) -> None:
        first_column = torch.as_tensor(first_column)
        if first_column.ndim < 1 or not first_column.is_floating_point():
            raise ValueError(
                "first_column must be a floating-point tensor (batch, n), "
                f"got {first_column.dtype} of shape {tuple(first_column.shape)}"
            )
        self.first_column = first_column
        self.shape = (*first_column.shape, first_column.shape[-1])
        self.dtype = first_column.dtype

    def product(self) -> Product:
        n = self.shape[-1]
        if not self.first_column.numel():
            return torch.zeros_like  # FFT libraries refuse an empty batch
        precision = torch.promote_types(self.first_column.dtype, torch.float32)  # FFTs lack half precision
        spectrum = torch.fft.rfft(self.first_column.to(precision), 2 * n)

        def convolve(h: Tensor) -> Tensor:
            padded = torch.fft.irfft(spectrum * torch.fft.rfft(h.to(precision), 2 * n), 2 * n)
            return padded[..., :n].to(h.dtype)

        return convolve

    def dense(self, *, dtype: torch.dtype | None = None, device: torch.device | None = None) -> Tensor:
        column = self.first_column.to(dtype=dtype, device=device)
        index = torch.arange(self.shape[-1], device=column.device)
        return column[..., (index[:, None] - index).clamp(min=0)].tril()


def stored_operator(inputs: Tensor) -> Dense | Toeplitz:
    """The operator of a flat batch: matrices (batch, n, n), or first columns (batch, n)."""
    return Dense(inputs) if inputs.ndim == 3 else Toeplitz(inputs)


class LowRank(Operator):
    """X = left @ rightᵀ, which is never formed.

    Args:
        left, right: each (*batch, n, rank).

    >>> LowRank(torch.tensor([[1.0], [2.0]]), torch.tensor([[1.0], [0.0]])).dense().tolist()
    [[1.0, 0.0], [2.0, 0.0]]
    """

    def __init__(self, left: Tensor, right: Tensor) -> None:
        if left.ndim < 2 or left.shape != right.shape:
            raise ValueError(
                "left and right must share a shape (batch, n, rank), "
                f"got {tuple(left.shape)} and {tuple(right.shape)}"
            )
        self.left = left
        self.right = right
        self.shape = (*left.shape[:-1], left.shape[-2])
        self.dtype = left.dtype

    def product(self) -> Product:
        return lambda h: (h.unsqueeze(-2) @ self.right @ self.left.mT).squeeze(-2)

    def dense(self, *, dtype: torch.dtype | None = None, device: torch.device | None = None) -> Tensor:
        return (self.left @ self.right.mT).to(dtype=dtype, device=device)


class MatrixFree(Operator):
    """Operators that are known only through a function.

    Args:
        multiply: h -> X h on tensors (*batch, n). It must be linear and differentiable.
        shape: (*batch, n, n).

    >>> MatrixFree(lambda h: h.cumsum(-1), (2, 2)).dense().tolist()
    [[1.0, 0.0], [1.0, 1.0]]
    """

    def __init__(self, multiply: Product, shape: tuple[int, ...]) -> None:
        if len(shape) < 2 or shape[-1] != shape[-2]:
            raise ValueError(f"shape must be (batch, n, n), got {tuple(shape)}")
        self.multiply = multiply
        self.shape = tuple(shape)

    def product(self) -> Product:
        def checked(h: Tensor) -> Tensor:
            result = self.multiply(h)
            if result.shape != h.shape:
                raise ValueError(
                    f"the product must keep the shape {tuple(h.shape)}, got {tuple(result.shape)}"
                )
            return result

        return checked
