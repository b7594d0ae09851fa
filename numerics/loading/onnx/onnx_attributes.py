"""Reading and checking the attributes of ONNX operators."""

from collections.abc import Sequence
from typing import Any

from torch import Tensor

Sizes = Sequence[int]


def integers(values: Any) -> list[int]:
    """An attribute, or the input that took its place, as a list."""
    return values.ravel().tolist() if isinstance(values, Tensor) else list(values or ())


def only(attribute: str, value: Any, *supported: Any) -> Any:
    """`value`, if it is one of those `supported`."""
    if value not in supported:
        raise ValueError(f"{attribute}={value} is not supported, only {' or '.join(map(str, supported))}")
    return value
