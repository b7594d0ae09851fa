"""The standard network (6)-(8), which the ORNN paper compares against."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from nets.recurrence import check_activation


class StandardLayer(nn.Module):
    """h -> A0 h + φ(b + A1 h), with A0 in `skip` and A1, b in `linear`."""

    def __init__(self, inputs: int, outputs: int, leak: float) -> None:
        super().__init__()
        self.skip = nn.Linear(inputs, outputs, bias=False)
        self.linear = nn.Linear(inputs, outputs)
        self.activation = nn.LeakyReLU(leak)
        nn.init.eye_(self.skip.weight)

    def forward(self, h: Tensor) -> Tensor:
        return self.skip(h) + self.activation(self.linear(h))


class StandardNetwork(nn.Module):
    """Layers h_l = A0 h_{l-1} + φ(b + A1 h_{l-1}) of `widths` d_0, ..., d_L: (batch, d_0) -> (batch, d_L).

    The skip matrices A0 start with an identity block and are learned.

    Args:
        widths: the size of the input, and of each layer.
        leak: the slope of φ on the negative axis, in [0, 1].
        truncation: if given, the output is clipped to [-truncation, truncation].

    >>> StandardNetwork([3, 8, 2])(torch.randn(5, 3)).shape
    torch.Size([5, 2])
    """

    def __init__(self, widths: Sequence[int], *, leak: float = 0.0, truncation: float | None = None) -> None:
        super().__init__()
        if len(widths) < 2 or min(widths) < 1:
            raise ValueError(f"widths must be two or more positive integers, got {widths}")
        check_activation(leak, truncation)
        self.layers = nn.Sequential(*(StandardLayer(*pair, leak) for pair in pairwise(widths)))
        self.truncation = truncation

    def forward(self, x: Tensor) -> Tensor:
        output = self.layers(x)
        return output if self.truncation is None else torch.clamp(output, -self.truncation, self.truncation)
