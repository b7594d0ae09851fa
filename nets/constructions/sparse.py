"""A basic ORNN on diag(X, ..., X) that is too wide for dense weights."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from nets.ornn import ORNN

MAX_DENSE_ENTRIES = 2**27
"""One GiB of float64."""
_STATE_ENTRIES = 2**18
"""A few inputs at a time keep a state near 2 MiB, however large the batch is."""
_LEAST_INPUTS = 8


class SparseLayer(nn.Module):
    """(10) with rectangular weights. States are (width, batch), so that a sparse product reads whole rows."""

    weight: Tensor
    bias: Tensor

    def __init__(self, weights: Tensor, biases: Tensor) -> None:
        super().__init__()
        lags, _, _, width, self.inputs = weights.shape
        if lags != 1:
            raise ValueError(
                f"a sparse layer reads the previous state only, but this one reads {lags} states"
            )
        _, inner, with_x, rows, columns = weights._indices()
        self.reads_x = bool(with_x.any())
        where = torch.stack([inner * width + rows, with_x * self.inputs + columns])
        shape = (2 * width, (1 + self.reads_x) * self.inputs)
        weight = torch.sparse_coo_tensor(where, weights._values(), shape, check_invariants=False)
        self.register_buffer("weight", weight.coalesce())
        self.register_buffer("bias", biases)

    def forward(self, h: Tensor, X: Tensor) -> Tensor:
        if self.reads_x:
            blocks = h.unflatten(0, (-1, X.shape[-1]))
            h = torch.cat([h, torch.einsum("bij,cjb->cib", X, blocks).flatten(0, 1)])
        outer, inner = torch.sparse.addmm(self.bias.reshape(-1, 1), self.weight, h).chunk(2)
        return outer + inner.relu()

    def blocks(self) -> Tensor:
        """The weights in the layout that the constructor takes."""
        rows, columns = self.weight.indices()
        width = self.bias.shape[1]
        where = [0 * rows, rows // width, columns // self.inputs, rows % width, columns % self.inputs]
        shape = (1, 2, 2, width, self.inputs)
        return torch.sparse_coo_tensor(
            torch.stack(where), self.weight.values(), shape, check_invariants=False
        )


class SparseORNN(nn.Module):
    """(*batch, n, n) -> (*batch, outputs): the first coordinates of a wide basic ORNN on diag(X, ..., X).

    Each layer keeps only the coordinates that it uses. `dense` gives the same network as a `nets.ORNN`.
    `approximate` returns such networks, and `Circuit.sparse` assembles them.

    Args:
        n: the size of X.
        weights: for each layer a sparse tensor (1, outer or inner, A or B, width, earlier width).
        biases: for each layer (2, width).
        outputs: how many coordinates of the last state to return.

    Attributes:
        depth: the number of layers.
        width: that of the widest layer, a multiple of n.
        nonzeros: the number of stored weights.

    >>> no_weights = torch.zeros(1, 2, 2, 1, 1).to_sparse()
    >>> net = SparseORNN(1, [no_weights], [torch.tensor([[1.0], [2.0]])], outputs=1)
    >>> net(torch.ones(1, 1)).item()  # 1 + relu(2)
    3.0
    """

    def __init__(self, n: int, weights: Sequence[Tensor], biases: Sequence[Tensor], outputs: int) -> None:
        super().__init__()
        self._parts = [SparseLayer(*pair) for pair in zip(weights, biases, strict=True)]
        self.layers = nn.ModuleList(self._parts)
        self.n = n
        self.outputs = outputs
        self.depth = len(self._parts)
        self.width = max(bias.shape[1] for bias in biases)
        self.nonzeros = sum(len(layer.weight.values()) for layer in self._parts)

    def forward(self, X: Tensor) -> Tensor:
        if X.shape[-2:] != (self.n, self.n):
            raise ValueError(f"this network takes {self.n} x {self.n} matrices, got shape {tuple(X.shape)}")
        chunks = X.reshape(-1, self.n, self.n).split(max(_LEAST_INPUTS, _STATE_ENTRIES // self.width))
        return torch.cat([self._run(chunk) for chunk in chunks]).reshape(*X.shape[:-2], self.outputs)

    def _run(self, X: Tensor) -> Tensor:
        h = X.new_zeros(self.n, len(X))
        for layer in self._parts:
            h = layer(h, X)
        return h[: self.outputs].T

    def dense(self) -> ORNN:
        """The same network as an ORNN on `block_diagonal(X, width // n)`; read its first outputs."""
        return dense_network([layer.blocks() for layer in self._parts], [layer.bias for layer in self._parts])

    def extra_repr(self) -> str:
        return f"n={self.n}, depth={self.depth}, width={self.width}, nonzeros={self.nonzeros}"


def dense_network(weights: Sequence[Tensor], biases: Sequence[Tensor]) -> ORNN:
    """Pad sparse weights (lags, outer or inner, A or B, width, earlier width) and biases (2, width)."""
    level = max(len(weight) for weight in weights)
    width = max(bias.shape[1] for bias in biases)
    if (entries := len(weights) * level * 4 * width**2) > MAX_DENSE_ENTRIES:
        raise ValueError(
            f"depth {len(weights)}, level {level} and width {width} need {entries:.3g} dense weights, above "
            f"the limit of {MAX_DENSE_ENTRIES:.3g}; build a smaller network, or keep a sparse one as it is"
        )
    matrices = biases[0].new_zeros(len(weights), level, 2, 2, width, width)
    for target, weight in zip(matrices, weights, strict=True):
        target.index_put_(tuple(weight._indices()), weight._values(), accumulate=True)
    A0, B0, A1, B1 = matrices.flatten(2, 3).unbind(2)
    b0, b1 = torch.stack([nn.functional.pad(bias, (0, width - bias.shape[1])) for bias in biases], dim=1)
    return ORNN.from_matrices(A0=A0, B0=B0, A1=A1, B1=B1, b0=b0, b1=b1)
