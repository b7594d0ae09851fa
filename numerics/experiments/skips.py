"""Starts a network that has a linear skip at the least-squares solution."""

import torch
from torch import Tensor

from nets.wave_ornn import Head
from numerics.problems.sensing import best_linear


@torch.no_grad()
def start_linear(head: Head, inputs: Tensor, targets: Tensor) -> None:
    """Make `head` the best affine map from `inputs` to `targets`. Its hidden layers keep their weights."""
    linear = best_linear(inputs, targets)
    last = head.mlp.linears[-1]
    head.linear.weight.copy_(linear.weight)
    last.weight.zero_()
    last.bias.copy_(linear.bias)
