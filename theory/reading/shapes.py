"""The sizes of vectors and matrices that no hypothesis gives. They are as general as the formulas allow."""

from collections.abc import Hashable, Iterator
from itertools import count

import sympy

_LETTERS = "nmdpqrs"


class SizesMerged(Exception):
    """Two sizes turned out to be one, so what was built with them has to be built again."""


class Shapes:
    def __init__(self, taken: set[str]) -> None:
        self._taken = taken
        self._merged: dict[Hashable, Hashable] = {}
        self.open: dict[Hashable, sympy.Symbol] = {}

    def size(self, key: Hashable) -> sympy.Expr:
        """The size that `key` stands for: a declared one that it has met, or else a symbol of its own."""
        while key in self._merged:
            key = self._merged[key]
        if isinstance(key, sympy.Expr):
            return key
        if key not in self.open:
            used = self._taken | {symbol.name for symbol in self.open.values()}
            name = next(name for name in _names() if name not in used)
            self.open[key] = sympy.Symbol(name, integer=True, positive=True)
        return self.open[key]

    def agree(self, first: sympy.Expr, second: sympy.Expr) -> bool:
        """Whether two sizes are equal. Raises `SizesMerged` if they can be made so. None is made 1."""
        if first == second or 1 in (first, second):
            return first == second
        keys = {symbol: key for key, symbol in self.open.items()}
        for size, other in ((second, first), (first, second)):
            if size in keys:
                self._merged[keys[size]] = keys.get(other, other)
                self.open.clear()
                raise SizesMerged
        return False


def _names() -> Iterator[str]:
    yield from _LETTERS
    yield from (f"n_{number}" for number in count(1))
