"""One call of a kernel: a basic ORNN, and a batch of inputs."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from nets.fixed import IDENTITY
from nets.operators import stored_operator
from nets.recurrence import Structure, unroll


class KernelCall(NamedTuple):
    """The arguments that the registered operations share.

    Attributes:
        factors: (depth, 1, 4, 2, rank, n), with shared weights repeated.
        biases: (depth, 2, n), likewise.
        leak: the slope of φ, with no axes.
        inputs: matrices (batch, n, n), or the first columns (batch, n) of Toeplitz matrices.
        h0: (n,).
        dense: the stored fixed matrices, (count, n, n).
        scales, indices: the fixed `Part` of A0, B0, A1 and B1, layer after layer.
    """

    factors: Tensor
    biases: Tensor
    leak: Tensor
    inputs: Tensor
    h0: Tensor
    dense: Tensor
    scales: Sequence[float]
    indices: Sequence[int]

    @property
    def learned(self) -> tuple[Tensor, ...]:
        return self.factors, self.biases, self.leak

    @property
    def tensors(self) -> tuple[Tensor, ...]:
        return *self.learned, self.inputs, self.h0, self.dense

    def check(self) -> None:
        """A kernel follows raw pointers, so parts that do not fit together must not reach it."""
        depth = len(self.scales) // 4
        *_, rank, n = self.factors.shape
        shapes = [tensor.shape for tensor in self.tensors]
        inputs = (self.inputs.shape[0], n, n)[: self.inputs.ndim]
        count = self.dense.shape[0]
        if shapes != [(depth, 1, 4, 2, rank, n), (depth, 2, n), (), inputs, (n,), (count, n, n)]:
            raise ValueError(f"the parts of this ORNN of depth {depth} do not fit together: {shapes}")
        if len({(tensor.dtype, tensor.device) for tensor in self.tensors}) > 1:
            raise ValueError("the parts of this ORNN and its input differ in their dtype or device")
        if len(self.indices) != 4 * depth or not IDENTITY <= min(self.indices) <= max(self.indices) < count:
            raise ValueError(f"this ORNN's fixed parts name a matrix that is not among its {count}")

    def entries(self) -> tuple[Tensor, int, int]:
        """(entries, stride, down): X[sample, i, j] lies at sample·stride + i·down + j from the first entry.

        The rows of a Toeplitz matrix are windows on its reversed first column, followed by zeros.
        """
        n = self.inputs.shape[-1]
        if self.inputs.ndim == 3:
            return self.inputs.contiguous(), n * n, n
        reversed_columns = torch.nn.functional.pad(self.inputs.flip(-1), (0, n))
        return reversed_columns.contiguous().view(-1)[n - 1 :], 2 * n, -1

    def unrolled(self) -> Tensor:
        """h_L by ordinary operations, which autograd can differentiate any number of times."""
        parts = list(zip(self.scales, self.indices, strict=True))
        table = [[parts[first : first + 4]] for first in range(0, len(parts), 4)]
        structure = Structure(table, self.dense, range(len(table)), self.leak)
        X = stored_operator(self.inputs)
        return unroll(X.product(), self.h0.expand(X.shape[:-1]), self.factors, self.biases, structure)[-1]
