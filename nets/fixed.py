"""The handcrafted parts A⁽⁰⁾, B⁽⁰⁾ of an ORNN's weights (31)-(32)."""

import math
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

NAMES = ("A0", "B0", "A1", "B1")

Part = tuple[float, int]
"""(scale, index): that multiple of a stored matrix, or of the identity if the index is IDENTITY."""
IDENTITY = -1
ZERO: Part = (0.0, IDENTITY)


def add_product(total: Tensor, part: Part, h: Tensor, dense: Tensor, *, in_place: bool = False) -> Tensor:
    """total + M h for each row h, where M is the matrix that `part` names among `dense`."""
    scale, index = part
    if not scale:
        return total
    add = total.add_ if in_place else total.add
    return add(h if index == IDENTITY else h @ dense[index].mT, alpha=scale)


class FixedParts(nn.Module):
    """A (depth, level, 4) table of n x n matrices. Multiples of I are not stored, and repeats only once.

    Attributes:
        table: the `Part` of each layer, lag and name.
        dense: the stored matrices, (count, n, n).
    """

    dense: Tensor

    def __init__(
        self, parts: Mapping[str, Tensor | float], *, n: int, depth: int, level: int, like: Tensor
    ) -> None:
        super().__init__()
        if unknown := set(parts) - set(NAMES):
            raise ValueError(f"fixed parts are named {', '.join(NAMES)}; got {', '.join(sorted(unknown))}")
        stored: dict[bytes, tuple[int, Tensor]] = {}
        columns = [_column(name, parts.get(name, 0.0), (depth, level, n, n), stored) for name in NAMES]
        self.table = [
            [[column[layer][lag] for column in columns] for lag in range(level)] for layer in range(depth)
        ]
        matrices = [matrix.to(like) for _, matrix in stored.values()]
        self.register_buffer("dense", torch.stack(matrices) if matrices else like.new_zeros(0, n, n))

    def matrices(self) -> Tensor:
        """Every matrix written out, (depth, level, 4, n, n)."""
        identity = torch.eye(self.dense.shape[-1], dtype=self.dense.dtype, device=self.dense.device)
        scales, indices = self._columns()
        return scales[..., None, None] * torch.cat([self.dense, identity[None]])[indices]

    def norms(self) -> Tensor:
        """Operator norms, (depth, level, 4)."""
        scales, indices = self._columns()
        stored = [torch.linalg.matrix_norm(matrix, 2) for matrix in self.dense]
        return scales.abs() * torch.stack([*stored, self.dense.new_ones(())])[indices]

    def _columns(self) -> tuple[Tensor, Tensor]:
        scales, indices = self.get_extra_state().unbind(-1)
        return scales.to(self.dense), indices.to(self.dense.device, torch.long)

    def get_extra_state(self) -> Tensor:
        return torch.tensor(self.table, dtype=torch.float64, device="cpu")

    def set_extra_state(self, state: Tensor) -> None:
        if state.shape != self.get_extra_state().shape:
            raise ValueError(
                f"the saved ORNN has depth and level {tuple(state.shape[:2])}, "
                f"this one {(len(self.table), len(self.table[0]))}"
            )
        self.table = [
            [[(scale, int(index)) for scale, index in lag] for lag in row] for row in state.tolist()
        ]

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *rest: Any) -> None:
        # A saved network of the same size may store another number of matrices.
        saved = state_dict.get(prefix + "dense")
        if saved is not None and saved.shape[1:] == self.dense.shape[1:] and len(saved) != len(self.dense):
            self.dense = self.dense.new_empty(saved.shape)
        super()._load_from_state_dict(state_dict, prefix, *rest)


def _column(
    name: str, part: Tensor | float, shape: tuple[int, ...], stored: dict[bytes, tuple[int, Tensor]]
) -> list[list[Part]]:
    """One name's parts by layer and lag. A part without a lag axis acts on h_{l-1} alone."""
    depth, level, n, _ = shape
    later = [ZERO] * (level - 1)
    if isinstance(part, int | float) and math.isfinite(part):
        return [[(float(part), IDENTITY), *later]] * depth
    # In two steps: a device without float64, such as MPS, may turn a copy that also widens into zeros.
    on_cpu = part.detach().cpu() if isinstance(part, Tensor) else part
    matrices = torch.as_tensor(on_cpu, dtype=torch.float64, device="cpu")
    if not matrices.isfinite().all():
        raise ValueError(f"{name} holds values that are not finite")
    if matrices.shape == (n, n):
        return [[_part(matrices, stored), *later]] * depth
    if matrices.shape == (depth, n, n):
        return [[_part(matrix, stored), *later] for matrix in matrices]
    if matrices.shape == shape:
        return [[_part(matrix, stored) for matrix in layer] for layer in matrices]
    raise ValueError(
        f"{name} must have shape {(n, n)}, {(depth, n, n)} or {shape}, got {tuple(matrices.shape)}"
    )


def _part(matrix: Tensor, stored: dict[bytes, tuple[int, Tensor]]) -> Part:
    diagonal = matrix.diagonal()
    if matrix.count_nonzero() == diagonal.count_nonzero() and (diagonal == diagonal[0]).all():
        return diagonal[0].item(), IDENTITY
    index, _ = stored.setdefault(matrix.numpy().tobytes(), (len(stored), matrix))
    return 1.0, index
