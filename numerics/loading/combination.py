"""A model's output, combined with its input."""

from torch import Tensor, nn


class Combination(nn.Module):
    """`of_input` x + `of_output` f(x), where x is the argument numbered `wrt`."""

    def __init__(self, network: nn.Module, of_input: float, of_output: float, wrt: int) -> None:
        super().__init__()
        self.network = network
        self.of_input = of_input
        self.of_output = of_output
        self.wrt = wrt

    def forward(self, *inputs: Tensor) -> Tensor:
        x = inputs[self.wrt]
        scaled = self.of_input * x  # The network may overwrite its input.
        output = self.network(*inputs)
        if not isinstance(output, Tensor) or output.ndim != x.ndim or not _agree(output, x):
            raise ValueError("--map needs a network whose output is one tensor of its input's shape")
        return scaled + self.of_output * output


def _agree(first: Tensor, second: Tensor) -> bool:
    """Open lengths may not be compared. Where those differ, the sum fails."""
    pairs = zip(first.shape, second.shape, strict=True)
    return all(one == other for one, other in pairs if type(one) is int and type(other) is int)
