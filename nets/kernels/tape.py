"""What a kernel's forward pass writes down for its backward pass.

Each layer has a record of three vectors and 4·rank numbers, in this order: the layer's input h, the product
X h, the argument of φ, and the coefficients of the rank-one terms of A0, B0, A1 and B1. One more record has
room for the output. The backward pass keeps its gradients in records of the same form.
"""

from typing import NamedTuple

from torch import Tensor

VECTOR_BYTES = 64
"""A cache line, and the widest register of a CPU. The parts of a record start at multiples of it."""


class TapeLayout(NamedTuple):
    """A tape is (units, records, length). A unit is one sample, or one for each lane of a register.

    Attributes:
        together: the samples of a unit. If there are several, each number of a record is a register.
        width: n, padded with zeros to whole registers.
    """

    units: int
    together: int
    width: int
    length: int

    @classmethod
    def of(cls, batch: int, n: int, rank: int, itemsize: int, *, in_lanes: bool) -> "TapeLayout":
        lanes = VECTOR_BYTES // itemsize
        if in_lanes:
            return cls(_registers(batch, lanes), together=lanes, width=n, length=(3 * n + 4 * rank) * lanes)
        width = _registers(n, lanes) * lanes
        return cls(batch, together=1, width=width, length=3 * width + _registers(4 * rank, lanes) * lanes)

    def empty(self, depth: int, taped: bool, like: Tensor) -> Tensor:
        """Without a backward pass to come, two records are used in turns."""
        return like.new_empty(self.units, depth + 1 if taped else 2, self.length)


def _registers(count: int, lanes: int) -> int:
    return (count + lanes - 1) // lanes
