"""Writes a network layer by layer, as a proof does, and turns it into weights."""

from typing import NamedTuple

import torch
from torch import Tensor

from nets.constructions.signals import Rectified, Signal, State, zero_like
from nets.constructions.sparse import SparseORNN, dense_network
from nets.ornn import ORNN


class Entries(NamedTuple):
    """A layer's nonzero weights, and its biases (2, width). `inner` marks the weights inside the ReLU."""

    inner: Tensor
    rows: Tensor
    sources: Tensor
    weights: Tensor
    biases: Tensor


class Circuit:
    """A network on n x n matrices under construction, with h_0 = 0 and the plain ReLU.

    >>> from nets.constructions.signals import constant
    >>> circuit = Circuit(2)
    >>> v = circuit.layer(constant(torch.ones(2, dtype=torch.float64)))
    >>> _ = circuit.layer(v.times_x - v)
    >>> circuit.ornn()(3 * torch.eye(2, dtype=torch.float64)).tolist()
    [2.0, 2.0]
    """

    def __init__(self, n: int) -> None:
        self.n = n
        self._layers: list[Entries] = []
        self._starts = [0, n]  # the first unit of h_0, h_1, ..., and the first free one

    def layer(self, value: Signal | Rectified) -> State:
        """Append a layer that computes `value` from earlier states."""
        return self.side_by_side(value)[0]

    def side_by_side(self, *values: Signal | Rectified) -> list[State]:
        """Append one layer that holds all the values, each padded with zeros to a multiple of n."""
        states = []
        pieces = []
        width = 0
        for value in values:
            units = value if isinstance(value, Rectified) else Rectified(value, zero_like(value))
            rows = width + torch.arange(len(units.outer), device="cpu")
            pieces += [_entries(part, signal, rows) for part, signal in enumerate((units.outer, units.inner))]
            ones = torch.ones_like(units.outer.offset)
            states.append(State(2 * (self._starts[-1] + rows[:, None]), ones[:, None], 0 * ones))
            padding = -len(rows) % self.n
            width += len(rows) + padding
        *columns, offsets = zip(*pieces, strict=True)
        inner, rows, sources, weights = map(torch.cat, columns)
        padded = [torch.nn.functional.pad(offset, (0, -len(offset) % self.n)) for offset in offsets]
        biases = torch.stack([torch.cat(padded[0::2]), torch.cat(padded[1::2])])
        self._layers.append(Entries(inner, rows, sources, weights, biases))
        self._starts.append(self._starts[-1] + width)
        return states

    def ornn(self) -> ORNN:
        """The network with the least level that fits. If it is wider than n, it takes diag(X, ..., X)."""
        return dense_network(self._weights(), [layer.biases for layer in self._layers])

    def sparse(self, outputs: int) -> SparseORNN:
        """The network with sparse weights. Every layer must read the previous state only."""
        return SparseORNN(self.n, self._weights(), [layer.biases for layer in self._layers], outputs)

    def _weights(self) -> list[Tensor]:
        """For each layer, sparse (lags, outer or inner, A or B, width, earlier width)."""
        starts = torch.tensor(self._starts, device="cpu")
        widths = starts.diff().tolist()
        result = []
        for index, (inner, rows, sources, weights, _) in enumerate(self._layers):
            units = sources // 2
            state = torch.searchsorted(starts, units, right=True) - 1
            lag = index - state
            lags = int(lag.max()) + 1 if len(lag) else 1
            shape = (lags, 2, 2, widths[index + 1], max(widths[index + 1 - lags : index + 1]))
            where = torch.stack([lag, inner, sources % 2, rows, units - starts[state]])
            result.append(torch.sparse_coo_tensor(where, weights, shape, check_invariants=False))
        return result


def _entries(part: int, signal: Signal, rows: Tensor) -> Entries:
    used = signal.weights != 0
    kept = rows[:, None].expand_as(used)[used]
    return Entries(
        torch.full_like(kept, part), kept, signal.sources[used], signal.weights[used], signal.offset
    )
