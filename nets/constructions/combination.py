"""The combination (265) of several ORNNs, from Remark 14."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from nets.constructions.circuit import Circuit
from nets.constructions.rewriting import plain_relu, standard_layers, weights_by_lag
from nets.constructions.signals import Rectified, Signal, State, constant, relu, stack
from nets.operators import Operator
from nets.ornn import ORNN
from nets.standard import StandardNetwork


class Combination(nn.Module):
    """X -> G(f_1(X), ..., f_T(X)): (*batch, n, n) -> (*batch, d), where `outer` is G on T·n numbers.

    Args:
        members: the T networks, all of width n.
        outer: maps (*batch, T·n) to (*batch, d).

    >>> combination = Combination([ORNN(2, 1), ORNN(2, 3)], StandardNetwork([4, 1]))
    >>> combination(torch.randn(5, 2, 2)).shape
    torch.Size([5, 1])
    """

    def __init__(self, members: Sequence[ORNN], outer: nn.Module) -> None:
        super().__init__()
        if len(widths := {member.n for member in members}) != 1:
            raise ValueError(f"give at least one member, all of one width; got widths {sorted(widths)}")
        self._members = list(members)
        self.members = nn.ModuleList(members)
        self.outer = outer

    def forward(self, X: Tensor | Operator) -> Tensor:
        return self.outer(torch.cat([member(X) for member in self._members], dim=-1))

    @torch.no_grad()
    def merge(self) -> ORNN:
        """One basic ORNN on diag(X, ..., X) whose first d outputs are this combination's.

        The members must be basic, and `outer` a `StandardNetwork`. Truncations become the layers (100).
        """
        if not isinstance(self.outer, StandardNetwork):
            raise ValueError(f"only a StandardNetwork can be merged, not {type(self.outer).__name__}")
        if (level := max(member.level for member in self._members)) > 1:
            raise ValueError(f"only basic members can be merged, and one has level {level}")
        circuit = Circuit(self._members[0].n)
        outputs = _add_members(circuit, self._members)
        h = stack(_add_truncations(circuit, outputs, [member.truncation for member in self._members]))
        for layer in standard_layers(self.outer):
            skip, weight, bias = map(_on_cpu, (layer.skip.weight, layer.linear.weight, layer.linear.bias))
            if weight.shape[1] != len(h):
                raise ValueError(
                    f"the members give {len(h)} numbers, but the outer network takes {weight.shape[1]}"
                )
            inner = weight @ h + bias
            leak = layer.activation.negative_slope
            h = circuit.layer(relu((1 - leak) * inner) + skip @ h + leak * inner)
        if self.outer.truncation is not None:
            _add_truncations(circuit, [h], [self.outer.truncation])
        return circuit.ornn()


def _on_cpu(weight: Tensor) -> Tensor:
    return weight.cpu().double()


def _add_members(circuit: Circuit, members: Sequence[ORNN]) -> list[State]:
    """Run the members side by side. One that has ended keeps its output."""
    plain = [weights_by_lag(plain_relu(member)) for member in members]
    states = circuit.side_by_side(*(constant(_on_cpu(weights["h0"])) for weights in plain))

    def step(weights: dict[str, Tensor], h: State, layer: int) -> Signal | Rectified:
        if layer >= len(weights["b0"]):
            return h
        outer, inner = (
            _on_cpu(weights["A" + i][layer, 0]) @ h
            + _on_cpu(weights["B" + i][layer, 0]) @ h.times_x
            + _on_cpu(weights["b" + i][layer])
            for i in "01"
        )
        return Rectified(outer, inner)

    for layer in range(max(member.depth for member in members)):
        states = circuit.side_by_side(
            *(step(weights, h, layer) for weights, h in zip(plain, states, strict=True))
        )
    return states


def _add_truncations(
    circuit: Circuit, values: Sequence[Signal], levels: Sequence[float | None]
) -> list[Signal]:
    """(100): two layers that clip each value to its level, if it has one."""
    first = [x if m is None else relu(-x + m) for x, m in zip(values, levels, strict=True)]
    below = circuit.side_by_side(*first)
    second = [y if m is None else relu(-y + 2 * m) - m for y, m in zip(below, levels, strict=True)]
    return list(circuit.side_by_side(*second))
