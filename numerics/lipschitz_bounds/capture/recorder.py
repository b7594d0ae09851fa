"""Records every ATen operation that a model runs on its input, as torch.fx's `make_fx` does.

At that level hooks, subclasses, functional calls and parametrisations have all turned into plain operations.
One run stands for all inputs, because reading an input's value into Python is refused.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

import torch
from torch import Tensor
from torch.utils._python_dispatch import _disable_current_modes
from torch.utils._pytree import tree_leaves, tree_map

from numerics.lipschitz_bounds.capture import complex_rules, logic_rules, sparse_rules
from numerics.lipschitz_bounds.capture.arithmetic_rules import RULES, Arguments
from numerics.lipschitz_bounds.capture.complex_rules import COMPLEX_RULES
from numerics.lipschitz_bounds.capture.copying import Original
from numerics.lipschitz_bounds.capture.shadow import Tape, address
from numerics.lipschitz_bounds.capture.spelling import SPELLINGS
from numerics.lipschitz_bounds.capture.widening import Float64, is_widened
from numerics.lipschitz_bounds.core.exceptions import Refusal, UnsupportedModel
from numerics.lipschitz_bounds.graph.activations import BY_OPERATION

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
# Beside those that torch tags as pointwise: operations that may overwrite an operand, entry for entry.
SELF_WRITING = {"copy", "masked_fill", "cumsum", *BY_OPERATION}
UNKNOWN = "no bound is known for this operation"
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
        self.labels: dict[object, str] = {}
        self.call = ""
        self.refusal: UnsupportedModel | None = None
        self.watch: Callable[[str, object], None] = lambda *_: None  # It sees each operation's operands.

    def label(self, operation: str) -> None:
        """Name the nodes that follow."""
        self.tape.name = self.modules[-1]
        self.tape.operation = operation

    @contextmanager
    def aside(self) -> Iterator[None]:
        """Out of its own sight, and of that of any other mode."""
        with (
            _disable_current_modes(),
            torch._C.DisableTorchFunction(),
            torch.inference_mode(False),
            torch.no_grad(),
        ):
            yield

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
            self.watch(func.overloadpacket.__name__, leaf)
            # Widening such a view would make a copy that passes for a constant.
            if self.tape.varies(leaf) and is_widened(leaf):
                self.refuse(func.overloadpacket.__name__, f"it reads the input's raw bits as {leaf.dtype}")
            if any(map(self.tape.varies, _sparse_parts(leaf))):
                self.refuse(func.overloadpacket.__name__, "a sparse tensor's entries depend on an input")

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
            self.refuse(str(func.overloadpacket), UNKNOWN)
        if func.is_view or name in ALIASES | RESHAPES_IN_PLACE | BLANKS:
            return func(*args, **kwargs)
        if plain in ("_local_scalar_dense", "equal", "allclose"):
            self.refuse("item", ESCAPED)
        self.label(plain)
        target = args[0] if name != plain else arguments.pop("out", None)
        try:
            if any(entry.is_out and entry.name != "out" for entry in func._schema.arguments):
                raise Refusal("it writes to several given tensors; use those that it returns")
            if target is not None:
                operands = tree_leaves(list(arguments.values())[name != plain :])
                _check_target(target, operands, torch.Tag.pointwise in func.tags or plain in SELF_WRITING)
            if plain in SPELLINGS:
                return self._spelt(SPELLINGS[plain], arguments, target)
            if not any(
                plain in known for known in (RULES, MOVES, COMPLEX_RULES, sparse_rules.SPARSE_PRODUCTS)
            ):
                return self._unknown(func, args, kwargs)
            return self._record(getattr(torch.ops.aten, plain), arguments, target)
        except Refusal as reason:
            self.refuse(plain, reason)

    def _spelt(self, spelling: Any, arguments: Arguments, target: Tensor | None) -> Any:
        if any(isinstance(leaf, Tensor) and leaf.is_complex() for leaf in arguments.values()):
            raise Refusal(f"{UNKNOWN} on complex values")
        with self:
            result = spelling(**arguments)
            return result if target is None else _fitted(target, result).copy_(result)

    def _unknown(self, func: Any, args: Any, kwargs: Arguments) -> Any:
        """Any function of values that are held is held too, if its shape does not depend on them."""
        is_plain = not func._schema.is_mutable and torch.Tag.dynamic_output_shape not in func.tags
        if not is_plain or any(map(self.tape.moves, tree_leaves((args, kwargs)))):
            raise Refusal(UNKNOWN)
        result = func(*args, **kwargs)
        for leaf in tree_leaves(result):
            if not isinstance(leaf, Tensor) or leaf.layout != torch.strided:
                raise Refusal(ESCAPED)
            self.tape.hold(leaf)
        return result

    def _record(self, operation: Any, arguments: Arguments, target: Tensor | None) -> Any:
        """Run the out-of-place `operation`, and note where its entries go: into `target`, if there is one."""
        tape = self.tape
        result = operation(**arguments)
        value, *extras = result if isinstance(result, tuple) else (result,)
        tape.check_room(value.numel())
        if value.numel():
            # Dispatch has switched autograd off, which the activations' slopes need.
            with torch.inference_mode(False), torch.no_grad():
                numbers = self._numbers(operation, arguments, value)
            if target is not None:
                if target.is_complex() != value.is_complex():
                    raise Refusal("it writes real values to a complex tensor; convert them first")
                value = _fitted(target, value)
                value.copy_(result)
            tape.write(value, numbers)
        for extra in extras:
            tape.hide(extra)
        return result if target is None else target

    def _numbers(self, operation: Any, arguments: Arguments, value: Tensor) -> Tensor:
        """Those of the result `value`, by the rule that fits its operands."""
        tape = self.tape
        tensors = [leaf for leaf in [value, *tree_leaves(arguments)] if isinstance(leaf, Tensor)]
        if any(tensor.layout != torch.strided for tensor in tensors):
            if tape.operation not in sparse_rules.SPARSE_PRODUCTS or value.layout != torch.strided:
                raise Refusal("one of its operands is not a dense tensor; convert it with to_dense()")
            return sparse_rules.sparse_product(tape, arguments, value.shape)
        if tape.operation in MOVES:
            return self._move(operation, arguments, value)
        is_complex = any(tensor.is_complex() for tensor in tensors)
        rules = COMPLEX_RULES if is_complex else RULES
        if tape.operation not in rules:
            raise Refusal(f"{UNKNOWN} on {'complex' if is_complex else 'dense real'} values")
        if not (value.is_floating_point() or is_complex) and not _keeps_its_meaning(tape.operation, tensors):
            raise Refusal(f"{UNKNOWN} on {value.dtype}")
        return rules[tape.operation](tape, arguments, value.shape)

    def _move(self, operation: Any, arguments: Arguments, value: Tensor) -> Tensor:
        tape = self.tape
        if arguments.get("accumulate"):
            raise Refusal("it accumulates into indexed entries; use index_add")
        data = [leaf for key in DATA & arguments.keys() for leaf in tree_leaves(arguments[key])]
        is_narrowed = any(tape.varies(leaf) and not torch.can_cast(leaf.dtype, value.dtype) for leaf in data)
        if is_narrowed and not value.is_floating_point():
            if tape.operation != "_to_copy" or arguments["self"].is_complex():
                raise Refusal(f"it turns values that depend on the input into {value.dtype}")
            return logic_rules.cast(tape, arguments["self"], value.dtype)
        settings = [value for key, value in arguments.items() if key not in DATA]
        if any(map(tape.varies, tree_leaves(settings))):
            if value.is_complex():
                return complex_rules.selected(tape, arguments, value.shape)
            return logic_rules.by_the_input(tape, arguments, value)

        def numbers(leaf: Any) -> Any:
            return tape.numbers(leaf) if isinstance(leaf, Tensor) else 0

        numbered = {key: tree_map(numbers, value) for key, value in arguments.items() if key in DATA}
        if arguments.get("dtype") is not None:
            numbered["dtype"] = torch.complex128 if value.is_complex() else torch.float64
        return operation(**arguments | numbered)


def _sparse_parts(value: object) -> list[Tensor]:
    """The dense tensors behind a sparse one. A write to them changes it."""
    if not isinstance(value, Tensor):
        return []
    if value.layout == torch.sparse_coo:
        return [value._indices(), value._values()]
    if value.layout in (torch.sparse_csr, torch.sparse_bsr):
        return [value.crow_indices(), value.col_indices(), value.values()]
    if value.layout in (torch.sparse_csc, torch.sparse_bsc):
        return [value.ccol_indices(), value.row_indices(), value.values()]
    return []


def _keeps_its_meaning(operation: str, tensors: list[Tensor]) -> bool:
    """Whether the first of `tensors`, of truth values or whole numbers, is what real arithmetic gives."""
    if tensors[0].dtype == torch.bool:
        return operation in logic_rules.TRUTHFUL
    return operation in logic_rules.WHOLE and not any(tensor.is_floating_point() for tensor in tensors)


def _fitted(target: Tensor, result: Tensor) -> Tensor:
    """`target`, ready to take a copy of `result`, if that is what torch would write to it."""
    if not torch.can_cast(result.dtype, target.dtype):
        raise Refusal(f"it turns values that depend on the input into {target.dtype}")
    if target.shape == result.shape:
        return target
    if target.untyped_storage().nbytes():
        raise Refusal("it resizes the tensor that it writes to; give one of the result's shape")
    return target.resize_(result.shape)


def _check_target(target: Tensor, operands: list[Any], is_entrywise: bool) -> None:
    """Refuse a write whose outcome depends on the order in which the kernel takes the entries."""
    shared = [operand for operand in operands if address(operand) == address(target)]
    if not address(target) or (target.is_contiguous() and not shared):
        return
    written = torch.zeros(target.untyped_storage().nbytes(), dtype=torch.bool)
    _bytes_of(target, written).fill_(True)
    if written.count_nonzero() != target.numel() * target.element_size():
        raise Refusal("it writes to entries that share their memory; clone them first")
    for operand in shared:
        is_same = operand.dtype == target.dtype and operand.is_set_to(target)
        if not (is_entrywise and is_same) and _bytes_of(operand, written).any():
            raise Refusal("it overwrites entries that it has yet to read; clone its operand first")


def _bytes_of(tensor: Tensor, marks: Tensor) -> Tensor:
    """Of `marks`, one for each byte of its storage, those of `tensor`."""
    size = tensor.element_size()
    steps = [size * step for step in tensor.stride()]
    return marks.as_strided((*tensor.shape, size), (*steps, 1), size * tensor.storage_offset())


def by_name(func: Any, args: Any, kwargs: Arguments) -> Arguments:
    """Every argument of an operation by its name, with the defaults, in the schema's order."""
    return {
        entry.name: args[place] if place < len(args) else kwargs.get(entry.name, entry.default_value)
        for place, entry in enumerate(func._schema.arguments)
    }
