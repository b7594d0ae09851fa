"""Pairs of an input and its target, from an .npz file."""

from dataclasses import dataclass, replace
from pathlib import Path

from torch import Tensor

from numerics.loading.arrays import listed, read_arrays, real_tensor

_NAMES = (
    ("inputs", "targets"),
    ("input", "target"),
    ("inputs", "labels"),
    ("images", "labels"),
    ("x_test", "y_test"),
    ("x", "y"),
    ("arr_0", "arr_1"),
)


@dataclass(frozen=True)
class Pairs:
    """`inputs` (N, ...) and `targets` (N, ...) in float64. `whole` says that the targets were integers."""

    inputs: Tensor
    targets: Tensor
    whole: bool
    notes: list[str]

    @staticmethod
    def read(path: Path) -> "Pairs":
        arrays = read_arrays(path)
        lowered = {name.lower(): name for name in arrays}
        found = [(lowered[x], lowered[y]) for x, y in _NAMES if x in lowered and y in lowered]
        if len(found) != 1 or len(lowered) < len(arrays):
            raise ValueError(
                f"{path} holds {listed(arrays)}: it needs one pair, named inputs and targets, or x and y"
            )
        x, y = found[0]
        inputs, targets = (real_tensor(arrays[name], f"{name} in {path}") for name in (x, y))
        if not (inputs.numel() and inputs.ndim and inputs.shape[:1] == targets.shape[:1]):
            raise ValueError(
                f"in {path}, {x} has shape {tuple(inputs.shape)} and {y} has shape {tuple(targets.shape)}: "
                "both need one row for each pair, and at least one"
            )
        notes = [f"The model's inputs are the array {x} of {path.name}, and its targets are {y}."]
        if arrays[x].dtype.kind != "f":
            notes.append(f"{x} holds integers, which reach the model as they are, without rescaling.")
        rows = inputs[:, None] if inputs.ndim == 1 else inputs
        return Pairs(rows, targets, whole=arrays[y].dtype.kind != "f", notes=notes)

    def shaped(self, input_shape: tuple[int, ...]) -> "Pairs":
        return replace(self, inputs=matched(self.inputs, input_shape, "each input", "the model takes"))


def matched(rows: Tensor, shape: tuple[int, ...], subject: str, expected: str) -> Tensor:
    """`rows` as (N, *shape), if only axes of length 1 differ: another reshape could scramble entries."""
    if [size for size in rows.shape[1:] if size != 1] != [size for size in shape if size != 1]:
        raise ValueError(f"{subject} has shape {tuple(rows.shape[1:])}, but {expected} {tuple(shape)}")
    return rows.reshape(len(rows), *shape)
