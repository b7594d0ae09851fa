"""What a step may be given. A search builds its terms with sympy, which offers more than terms may hold.

sympy's own 1/x, for one, cancels against x, and a ring has no negative powers.
"""

from functools import lru_cache
from typing import Any

import sympy
from sympy.core.function import AppliedUndef
from sympy.core.symbol import Str

from theory.language.logic import All, Compare, Ranging, Some
from theory.language.terms import REMEMBERED, Binder, Bound, Part


def is_closed(item: Any) -> bool:
    """Whether `item` is made of terms and conditions alone, and binds each of its indices."""
    return _unbound(item) == frozenset()


@lru_cache(maxsize=REMEMBERED, typed=True)
def _unbound(item: Any) -> frozenset[Bound] | None:
    """The indices that are free in `item`; None if it is not well formed."""
    if isinstance(item, sympy.Symbol | sympy.Rational | Str | bool):
        return frozenset([item] if isinstance(item, Bound) else [])
    if isinstance(item, Binder | Ranging):
        inside = _unbound(item.body)
        outside = _unbound(item.over)
        fits = item.index.is_integer == item.over.variable("i").is_integer
        return (
            (inside - {item.index}) | outside if fits and inside is not None and outside is not None else None
        )
    parts = _parts(item)
    found = [None] if parts is None else list(map(_unbound, parts))
    return None if None in found else frozenset().union(*filter(None, found))


def _parts(item: Any) -> tuple[Any, ...] | None:
    if isinstance(item, tuple):
        return item
    if isinstance(item, Compare):
        return item.left, item.right
    if isinstance(item, All | Some):
        return item.parts
    if isinstance(item, sympy.Pow):
        return item.args if item.exp.is_Integer and item.exp >= 0 else None
    return item.args if isinstance(item, sympy.Add | sympy.Mul | Part | AppliedUndef) else None
