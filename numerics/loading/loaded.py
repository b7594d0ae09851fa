"""What every kind of source gives."""

from dataclasses import dataclass, field
from pathlib import Path

from torch import nn

from numerics.lipschitz_bounds.core.scope import OpenShape


@dataclass(frozen=True)
class Loaded:
    """A model in eval mode.

    Attributes:
        notes: what was assumed in reading it.
        files: those that hold external weights.
        missing_biases: the layers whose biases the file lacks. The model has zeros there.
        lacks_inner_biases: whether an activation follows one of those, so that they bear on the slope.
    """

    model: nn.Module
    input_shape: OpenShape
    notes: list[str]
    files: list[Path] = field(default_factory=list)
    missing_biases: list[str] = field(default_factory=list)
    lacks_inner_biases: bool = False


def required_shape(shape: OpenShape | None, model: object) -> OpenShape:
    """`shape`, or an error that asks for it."""
    if shape is None:
        raise ValueError(
            f"{model} does not fix the shape of its input: "
            "give --input-shape without the batch axis, such as 1,33,33, or 1,?,? for every size"
        )
    return shape
