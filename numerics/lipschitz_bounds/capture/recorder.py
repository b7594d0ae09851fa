"""Records every ATen operation that a model runs on its input, as torch.fx's `make_fx` does.

At that level hooks, subclasses, functional calls and parametrisations have all turned into plain operations.
One run stands for all inputs, because reading an input's value into Python is refused.
"""

from typing import Any, NoReturn

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map

from numerics.lipschitz_bounds.capture import pooling_rules  # noqa: F401  (registers its rules)
from numerics.lipschitz_bounds.capture.arithmetic_rules import RULES, Arguments
from numerics.lipschitz_bounds.capture.copying import Original
from numerics.lipschitz_bounds.capture.shadow import Tape, address
from numerics.lipschitz_bounds.capture.widening import Float64
from numerics.lipschitz_bounds.core.exceptions import Refusal, UnsupportedModel

# Operations that only copy entries. They are run on the entries' numbers too, in the arguments named DATA.
MOVES = {
    *("clone", "_to_copy", "copy", "cat", "stack", "repeat", "roll", "flip", "tril", "triu", "diag_embed"),
    *("index", "index_select", "gather", "take", "index_put", "index_copy", "index_fill", "masked_select"),
    *("fill", "zero", "masked_fill", "where", "slice_scatter", "select_scatter", "im2col", "constant_pad_nd"),
    *("pixel_shuffle", "pixel_unshuffle", "channel_shuffle"),
    *(f"{kind}{axes}d" for kind in ("reflection_pad", "replication_pad") for axes in (1, 2, 3)),
    *(f"{kind}{axes}d" for kind in ("upsample_nearest", "_upsample_nearest_exact") for axes in (1, 2, 3)),
}
DATA = {"self", "tensors", "src", "source", "other", "value", "values"}
# Operations that use the shape of their argument, and none of its values.
BLANKS = {
    *(f"{kind}_like" for kind in ("empty", "zeros", "ones", "full")),
    *(f"new_{kind}" for kind in ("empty", "empty_strided", "zeros", "ones", "full")),
}
COMPOSITE = torch.DispatchKey.CompositeImplicitAutograd
ALIASES = {"_unsafe_view", "unsafe_split", "unsafe_split_with_sizes"}
RESHAPES_IN_PLACE = {"squeeze_", "unsqueeze_", "transpose_", "t_", "detach_", "as_strided_"}
ESCAPED = "the control flow or a Python value depends on the input"
SHARED_STATE = (
    "a copy of the model still reaches the original, through a global name or a container outside it. "
    "Let its hooks and methods reach it through `self`"
)


class Recorder(Float64):
    """Writes the operations on `x` to `tape`. `refusal` keeps the first one, in case the model catches it."""

    def __init__(self, x: Tensor, original: Original) -> None:
        super().__init__()
        self.tape = Tape(x)
        self.original = original
        self.modules = ["model"]
        self.call = ""
        self.refusal: UnsupportedModel | None = None

    def label(self, operation: str) -> None:
        """Name the nodes that follow."""
        self.tape.name = self.modules[-1]
        self.tape.operation = operation

    def refuse(self, operation: str, reason: object) -> NoReturn:
        called = f", called by {self.call}," if self.call.strip("_") not in ("", operation) else ""
        message = f"cannot bound {operation}{called} in {self.modules[-1]}: {reason}"
        self.refusal = self.refusal or UnsupportedModel(message)
        raise self.refusal from None

    def inspect(self, func: Any, args: Any, kwargs: Arguments) -> None:
        for entry, value in zip(func._schema.arguments, by_name(func, args, kwargs).values(), strict=True):
            written = bool(entry.alias_info and entry.alias_info.is_write)
            if any(self.original.forbids(leaf, written=written) for leaf in tree_leaves(value)):
                self.refuse(func.overloadpacket.__name__, SHARED_STATE)
        for leaf in tree_leaves((args, kwargs)):
            # Widening such a view would make a copy that passes for a constant.
            if self.tape.varies(leaf) and leaf.is_floating_point() and leaf.dtype != torch.float64:
                self.refuse(func.overloadpacket.__name__, f"it reads the input's raw bits as {leaf.dtype}")

    def run(self, func: Any, args: Any, kwargs: Arguments) -> Any:
        if torch._C._dispatch_has_kernel_for_dispatch_key(func.name(), COMPOSITE):
            # Only inference mode lets such operations get here whole. Some share a rule's name, but not its
            # meaning: max(a, b) is no reduction.
            with self:
                return func._op_dk(COMPOSITE, *args, **kwargs)
        name = func.overloadpacket.__name__
        plain = name.removesuffix("_")  # the name of its form that writes a new tensor
        arguments = by_name(func, args, kwargs)
        leaves = tree_leaves((args, kwargs))
        is_idle = not arguments.get("training", True) or arguments.get("dropout_p") == 0
        if torch.Tag.nondeterministic_seeded in func.tags and not is_idle:
            self.refuse(plain, "it is random. If this is dropout in training mode, call model.eval() first")
        if not any(map(self.tape.varies, leaves)):
            return func(*args, **kwargs)
        if func.namespace != "aten":
            self.refuse(str(func.overloadpacket), "no bound is known for this operation")
        if func.is_view or name in ALIASES | RESHAPES_IN_PLACE | BLANKS:
            return func(*args, **kwargs)
        if plain in ("_local_scalar_dense", "equal", "allclose"):
            self.refuse("item", ESCAPED)
        if plain not in RULES and plain not in MOVES:
            self.refuse(plain, "no bound is known for this operation")
        if any(isinstance(leaf, Tensor) and leaf.layout != torch.strided for leaf in leaves):
            self.refuse(plain, "one of its operands is not a dense tensor; convert it with to_dense()")
        self.label(plain)
        target = args[0] if name != plain else arguments.pop("out", None)
        if target is not None and any(_overlaps(target, leaf) for leaf in leaves):
            self.refuse(plain, "it overwrites entries that it has yet to read; clone its operand first")
        try:
            return self._record(getattr(torch.ops.aten, plain), arguments, target)
        except Refusal as reason:
            self.refuse(plain, reason)

    def _record(self, operation: Any, arguments: Arguments, target: Tensor | None) -> Any:
        """Run the out-of-place `operation`, and note where its entries go: into `target`, if there is one."""
        tape = self.tape
        result = operation(**arguments)
        value, *extras = result if isinstance(result, tuple) else (result,)
        tape.check_room(value.numel())
        if value.numel():
            if tape.operation in MOVES:
                numbers = self._move(operation, arguments)
            else:
                # Dispatch has switched autograd off, which the activations' slopes need.
                with torch.inference_mode(False), torch.no_grad():
                    numbers = RULES[tape.operation](tape, arguments, value.shape)
            if target is not None:
                value = target.resize_(value.shape) if not target.numel() else target
                value.copy_(result)
            tape.write(value, numbers)
        for extra in extras:
            tape.hide(extra)
        return result if target is None else target

    def _move(self, operation: Any, arguments: Arguments) -> Tensor:
        if arguments.get("accumulate"):
            raise Refusal("it accumulates into indexed entries")
        settings = [value for key, value in arguments.items() if key not in DATA]
        if any(map(self.tape.varies, tree_leaves(settings))):
            raise Refusal("its indices or mask depend on the input")

        def numbers(leaf: Any) -> Any:
            return self.tape.numbers(leaf) if isinstance(leaf, Tensor) else 0

        numbered = {key: tree_map(numbers, value) for key, value in arguments.items() if key in DATA}
        return operation(**arguments | numbered)


def _overlaps(target: Tensor, operand: Any) -> bool:
    """Whether the two share memory other than entry for entry. A write then depends on the kernel's order."""
    if not address(target) or address(operand) != address(target) or operand.is_set_to(target):
        return False
    size = target.untyped_storage().nbytes() // min(target.element_size(), operand.element_size())
    written = torch.zeros(size, dtype=torch.bool)
    first, second = (written.as_strided(t.shape, t.stride(), t.storage_offset()) for t in (target, operand))
    first.fill_(True)
    return bool(second.any())


def by_name(func: Any, args: Any, kwargs: Arguments) -> Arguments:
    """Every argument of an operation by its name, with the defaults, in the schema's order."""
    return {
        entry.name: args[place] if place < len(args) else kwargs.get(entry.name, entry.default_value)
        for place, entry in enumerate(func._schema.arguments)
    }
