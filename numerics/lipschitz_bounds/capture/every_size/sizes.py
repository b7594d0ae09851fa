"""What a model is given in place of an image's size, and the sizes that its graph then covers."""

import math
import operator
from collections.abc import Callable
from typing import Any, NoReturn

import torch
from torch.utils._pytree import register_pytree_node

from numerics.lipschitz_bounds.core.exceptions import Refusal
from numerics.lipschitz_bounds.core.lengths import MAX_PERIOD, Length

READS_SIZE = "its control flow or a value depends on the image's size; give that size in input_shape"


class Unreadable:
    """A number that depends on the image's size. Any use of its value calls `refuse`."""

    def __init__(self, refuse: Callable[[str], NoReturn]) -> None:
        self.refuse = refuse

    @classmethod
    def __torch_function__(cls, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        """Its presence lets the object through torch's parser of arguments, to the mode that knows it."""
        return NotImplemented

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """`isinstance` must send the model down the branch that a real size takes."""
        return int

    def __getattr__(self, name: str) -> Any:
        if hasattr(int, name):
            self.refuse(READS_SIZE)
        raise AttributeError(name)

    def _read(self, *_: object) -> NoReturn:
        self.refuse(READS_SIZE)


_BINARY = "add sub mul floordiv mod truediv divmod pow and or xor lshift rshift"
_OTHERS = "index int float complex bool hash eq ne lt le gt ge neg pos abs invert round floor ceil trunc"
# As text, a size may be the key of a table.
_TEXTS = ("repr", "str", "format")
for _name in [*_BINARY.split(), *(f"r{name}" for name in _BINARY.split()), *_OTHERS.split(), *_TEXTS]:
    setattr(Unreadable, f"__{_name}__", Unreadable._read)


class Size(Unreadable):
    """The `length` of an image along the open axis numbered `axis`. Exact arithmetic on it is followed."""

    def __init__(self, axis: int, length: Length, refuse: Callable[[str], NoReturn]) -> None:
        super().__init__(refuse)
        self.axis = axis
        self.length = length

    def _after(self, operation: Callable[[Any, Any], Length], other: object) -> "Size | int":
        is_sum = operation in (operator.add, operator.sub)
        if is_sum and isinstance(other, Size) and other.axis == self.axis:
            other = other.length
        elif type(other) is not int:
            self._read()
        try:
            length = operation(self.length, other)
        except Refusal as reason:
            self.refuse(str(reason))
        return length(0) if length.is_fixed else Size(self.axis, length, self.refuse)

    def __add__(self, other: object) -> "Size | int":
        return self._after(operator.add, other)

    def __sub__(self, other: object) -> "Size | int":
        return self._after(operator.sub, other)

    def __mul__(self, other: object) -> "Size | int":
        return self._after(operator.mul, other)

    def __floordiv__(self, other: object) -> "Size | int":
        return self._after(operator.floordiv, other)

    def __mod__(self, other: object) -> "Size | int":
        return self._after(operator.mod, other)

    def __neg__(self) -> "Size | int":
        return self * -1

    def __rsub__(self, other: object) -> "Size | int":
        return -(self - other)

    __radd__ = __add__
    __rmul__ = __mul__

    def __eq__(self, other: object) -> bool:
        """Only a difference that is the same at every size can be compared with 0."""
        return bool(self - other == 0) if isinstance(other, Size) else self._read()

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = Unreadable.__hash__


class Shape(tuple[Any, ...]):
    """Lengths of which some are open. It passes for a `torch.Size`, as a `Size` does for an `int`."""

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return torch.Size

    def __getitem__(self, index: Any) -> Any:
        found = super().__getitem__(index)
        return Shape(found) if isinstance(index, slice) else found

    def __add__(self, other: Any) -> "Shape":
        return Shape(tuple(self) + other)

    def __radd__(self, other: Any) -> "Shape":
        return Shape(other + tuple(self))

    def __mul__(self, times: Any) -> "Shape":
        return Shape(tuple(self) * times)

    __rmul__ = __mul__

    def numel(self) -> Any:
        return math.prod(self)


register_pytree_node(Shape, lambda shape: (list(shape), None), lambda lengths, _: tuple(lengths))


class Coverage:
    """The lengths of the input, along one open axis, for which the graph is the model.

    Attributes:
        least: below it, an image would be empty, too short for its padding, or broadcast along the axis.
    """

    def __init__(self) -> None:
        self.least = 1
        self._equal: set[tuple[Length, Length]] = set()

    def needs(self, length: Length, least: int = 1) -> None:
        if length.growth <= 0:
            raise Refusal("it makes an image that does not grow with the input")
        self.least = max(self.least, length.reaches(least))

    def joins(self, first: Length, second: Length) -> Length:
        """The length that two operands share. Where they differ the model fails, unless one of them is 1."""
        if first != second:
            self._equal.add((first, second))
        for n in range(self.least, max(first.reaches(2), second.reaches(2))):
            if first(n) != second(n):
                self.least = n + 1
        return min(first, second, key=lambda length: len(length.table))

    def next_from(self, start: int) -> int:
        """A length from `start` on at which the model runs."""
        start = max(start, self.least)
        for n in range(start, start + MAX_PERIOD):
            if all(first(n) == second(n) for first, second in self._equal):
                return n
        raise Refusal("it joins images whose sizes do not agree")

    def misfits(self, start: int) -> set[int]:
        """Lengths from `start` on at which the model must fail: for each join, one that few others stop."""
        period = math.lcm(*(len(length.table) for pair in self._equal for length in pair))
        # Two turns, since lengths that grow apart may agree for one.
        lengths = range(start, start + 2 * min(period, MAX_PERIOD))
        stopping = {n: {pair for pair in self._equal if pair[0](n) != pair[1](n)} for n in lengths}
        ranked = sorted(lengths, key=lambda n: len(stopping[n]))
        return {next(n for n in ranked if pair in stopping[n]) for pair in set().union(*stopping.values())}
