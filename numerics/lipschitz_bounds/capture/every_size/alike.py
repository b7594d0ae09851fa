"""Checks that a call of torch treats all positions alike, and each alone.

The call is run on stand-ins, whose open axes have prime lengths that nothing else in the call has. An axis of
any tensor on the way is then open if one of these markers divides its length.
"""

import math
from collections.abc import Collection, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves

from numerics.lipschitz_bounds.capture.recorder import BLANKS, COMPOSITE, by_name
from numerics.lipschitz_bounds.capture.widening import Float64
from numerics.lipschitz_bounds.core.exceptions import Refusal
from numerics.lipschitz_bounds.graph.activations import BY_OPERATION

# Beside those that torch tags as pointwise: operations that act entry by entry, or move whole axes.
ENTRYWISE = {
    *BLANKS,
    *BY_OPERATION,
    *("clone", "_to_copy", "copy", "fill", "zero", "masked_fill", "detach", "alias", "lift_fresh"),
    *("empty", "zeros", "ones", "full", "expand", "repeat", "stack", "permute", "transpose", "t"),
    *("unsqueeze", "squeeze", "view_as_real", "view_as_complex", "complex", "_conj", "channel_shuffle"),
}
# Operations that act along the axes in their argument `dim` or `dims` alone.
ALONG_AXES = {
    *("cat", "slice", "select", "split", "split_with_sizes", "unsafe_split", "unbind", "flip", "roll"),
    *("index_select", "sum", "mean", "amax", "amin", "max", "min", "aminmax", "sort", "cumsum", "glu"),
    *("_softmax", "_log_softmax", "linalg_vector_norm", "var", "std", "var_mean"),
}
PRODUCTS = {"mm", "bmm", "addmm", "mv"}
RESHAPES = {"view", "_unsafe_view"}
# Functions that merge axes for a product of matrices, and split them again in the same way.
FOLDING = {"linear", "matmul", "einsum", "tensordot", "__matmul__", "__rmatmul__"}
# The end of a slice that has none.
NO_END = 1 << 62
MIXES = "it mixes the positions of an image in a way that may depend on its size"


class Alike(Float64):
    """Refuses every ATen operation of the function `call` that could tell positions apart."""

    def __init__(self, markers: Collection[int], call: str) -> None:
        super().__init__()
        self.markers = markers
        self.call = call

    def run(self, func: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        if torch._C._dispatch_has_kernel_for_dispatch_key(func.name(), COMPOSITE):
            with self:
                return func._op_dk(COMPOSITE, *args, **kwargs)
        result = func(*args, **kwargs)
        tensors = [leaf for leaf in tree_leaves((args, kwargs, result)) if isinstance(leaf, Tensor)]
        is_open = any(self._is_open(*tensor.shape) for tensor in tensors)
        if is_open and not self._allows(func, by_name(func, args, kwargs), tensors):
            raise Refusal(MIXES)
        return result

    def _is_open(self, *lengths: int) -> bool:
        return any(length and length % marker == 0 for length in lengths for marker in self.markers)

    def _allows(self, func: Any, arguments: dict[str, Any], tensors: list[Tensor]) -> bool:
        name = func.overloadpacket.__name__.removesuffix("_")
        shape = tensors[0].shape
        if func.namespace != "aten":
            return False
        if name in ENTRYWISE or torch.Tag.pointwise in func.tags:
            return True
        if name == "slice" and _takes_all(arguments):
            return True
        if name in ALONG_AXES:
            axes = arguments.get("dim", arguments.get("dims"))
            axes = [axes] if isinstance(axes, int) else axes or []
            return bool(axes) and not self._is_open(*(shape[axis] for axis in axes))
        if name in PRODUCTS:
            left = arguments.get("mat1", arguments["self"])
            return not self._is_open(left.shape[-1])
        if name in RESHAPES:
            return self.call in FOLDING or self._outline(shape) == self._outline(tensors[-1].shape) != []
        if name == "native_batch_norm":
            return not arguments["training"]
        if name == "native_layer_norm":
            return not self._is_open(*arguments["normalized_shape"])
        if name == "index_put" and not arguments["values"].ndim and tensors[1].shape == shape:
            return tensors[1].dtype == torch.bool
        if name in ("index", "index_put"):
            return self._indexes_alike(shape, arguments["indices"])
        return False

    def _outline(self, shape: Sequence[int]) -> list[int]:
        """The markers, with the product of the lengths between them; nothing if an axis is merged with one.

        A reshape that keeps the outline leaves every entry at its position.
        """
        outline = [1]
        for length in shape:
            if length in self.markers:
                outline += [-length, 1]
            elif self._is_open(length):
                return []
            else:
                outline[-1] *= length
        return outline

    def _indexes_alike(self, shape: Sequence[int], indices: list[Tensor | None]) -> bool:
        """Lists of places on fixed axes."""
        used = [(length, index) for length, index in zip(shape, indices, strict=False) if index is not None]
        return all(index.ndim <= 1 and not self._is_open(length, *index.shape) for length, index in used)


def _takes_all(arguments: dict[str, Any]) -> bool:
    end = math.inf if arguments["end"] is None else arguments["end"]
    return not arguments["start"] and end >= NO_END and arguments["step"] == 1
