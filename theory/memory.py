"""Remembers results about claims. A claim can be edited in place, and then counts as another."""

from collections.abc import Callable, Hashable, Mapping
from functools import lru_cache, wraps
from typing import Any, TypeVar

import sympy

Done = TypeVar("Done")
_MOST_CLAIMS = 512
_NO_BEARING = ("witness", "finding")
"""These attributes do not bear on what a claim says, and may hold anything."""


def remembered(function: Callable[..., Done]) -> Callable[..., Done]:
    """`function`, with a cache. Its first argument is a claim, and the others are hashable."""

    @lru_cache(maxsize=_MOST_CLAIMS)
    def cached(content: Hashable, *arguments: Any) -> Done:
        return function(*arguments)

    @wraps(function)
    def lookup(claim: Any, *arguments: Any) -> Done:
        return cached(_content(claim), claim, *arguments)

    return lookup


def _content(item: Any) -> Hashable:
    """What `item` holds now, down to the formulas of its lemmas."""
    if isinstance(item, sympy.Basic | type | str):
        return item
    if isinstance(item, Mapping):
        return tuple((key, _content(value)) for key, value in item.items())
    if isinstance(item, tuple | list):
        return tuple(map(_content, item))
    if isinstance(item, sympy.MatrixBase):
        return item.as_immutable()
    if hasattr(item, "__dict__"):
        return tuple(_content(value) for name, value in vars(item).items() if name not in _NO_BEARING)
    return repr(item)
