"""Records every ATen operation that a model runs on its input, as torch.fx's `make_fx` does.

At that level hooks, subclasses, functional calls and parametrisations have all turned into plain operations.
One run stands for all inputs, because reading an input's value into Python is refused.
"""

from typing import Any, NoReturn

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes
from torch.utils._pytree import tree_leaves, tree_map, tree_map_only

from . import pooling  # noqa: F401  (registers its rules)
from .activations import Activation
from .bracket import UnsupportedModel
from .copying import Original
from .rules import BATCH_STATISTICS, RULES, Arguments
from .tape import Refusal, Tape, address, is_narrow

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
# Python methods that hand out values, or the memory that holds them, without an ATen operation.
ESCAPES = {
    *("item", "tolist", "numpy", "apply_", "map_", "map2_", "data_ptr", "storage", "untyped_storage"),
    *("__array__", "__dlpack__", "__bool__", "__float__", "__int__", "__index__", "__complex__"),
    *("__repr__", "__format__", "__reduce_ex__", "__deepcopy__"),
}
ESCAPED = "the control flow or a Python value depends on the input"
SHARED_STATE = (
    "a copy of the model still reaches the original, through a global name or a container outside it. "
    "Let its hooks and methods reach it through `self`"
)


class Float64(TorchDispatchMode):
    """Keeps a run in float64, also where the model makes, casts or closes over float32 tensors.

    What the model keeps in a narrower type stays in it, so that its rounding is seen.
    """

    def __init__(self) -> None:
        super().__init__()
        self.widened_float32 = False

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # Otherwise the first operation imports the compiler, which takes seconds.

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        with torch._C.DisableTorchFunction():
            kwargs = dict(kwargs or {})
            self.inspect(func, args, kwargs)
            if func is torch.ops.aten._assert_tensor_metadata.default:
                return None  # torch.export pins each cast to the dtype that it saw.
            if func.is_view and func is not torch.ops.aten.lift_fresh.default:
                return self.run(func, args, kwargs)
            if kwargs.get("dtype") == torch.float32:
                kwargs["dtype"] = torch.float64
                self.widened_float32 = True
            if _gives_narrow(func, args, kwargs):
                return self.run(func, args, kwargs)
            written = int(func.overloadpacket.__name__.endswith("_"))
            args = (*args[:written], *tree_map_only(Tensor, self._widened, args[written:]))
            result = self.run(func, args, kwargs)
            if func._schema.is_mutable or is_narrow(result):
                return result
            return tree_map_only(Tensor, self._widened, result)

    def inspect(self, func: Any, args: Any, kwargs: Arguments) -> None:
        """See an operation's arguments before they are widened."""

    def run(self, func: Any, args: Any, kwargs: Arguments) -> Any:
        return func(*args, **kwargs)

    def _widened(self, tensor: Tensor) -> Tensor:
        self.widened_float32 |= tensor.dtype == torch.float32
        return tensor.double() if tensor.is_floating_point() else tensor


def _gives_narrow(func: Any, args: Any, kwargs: Arguments) -> bool:
    """Whether a narrow operand decides the result's type, as it does beside a float64 without axes."""
    if func._schema.is_mutable or not any(map(is_narrow, tree_leaves(args))):
        return False
    try:
        return any(map(is_narrow, tree_leaves(func(*args, **kwargs))))
    except RuntimeError:
        return False  # It needs operands of one type, which widening gives it.


class Recorder(Float64):
    """Writes the operations on `x` to `tape`. `refusal` keeps the first one, in case the model catches it."""

    def __init__(self, x: Tensor, original: Original) -> None:
        super().__init__()
        self.tape, self.original = Tape(x), original
        self.modules = ["model"]
        self.call = ""
        self.refusal: UnsupportedModel | None = None

    def refuse(self, operation: str, reason: object) -> NoReturn:
        called = f", called by {self.call}," if self.call.strip("_") not in ("", operation) else ""
        message = f"cannot bound {operation}{called} in {self.modules[-1]}: {reason}"
        self.refusal = self.refusal or UnsupportedModel(message)
        raise self.refusal from None

    def inspect(self, func: Any, args: Any, kwargs: Arguments) -> None:
        for entry, value in zip(func._schema.arguments, _by_name(func, args, kwargs).values(), strict=True):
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
        name, arguments = func.overloadpacket.__name__, _by_name(func, args, kwargs)
        plain, leaves = name.removesuffix("_"), tree_leaves((args, kwargs))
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
        self.tape.name, self.tape.operation = self.modules[-1], plain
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
            if extra.numel() and not extra.is_floating_point():
                tape.track(extra)
        return result if target is None else target

    def _move(self, operation: Any, arguments: Arguments) -> Tensor:
        if arguments.get("accumulate"):
            raise Refusal("it accumulates into indexed entries")
        if any(
            self.tape.varies(leaf) for key in arguments.keys() - DATA for leaf in tree_leaves(arguments[key])
        ):
            raise Refusal("its indices or mask depend on the input")

        def numbers(leaf: Any) -> Any:
            return self.tape.numbers(leaf) if isinstance(leaf, Tensor) else 0

        return operation(**{k: tree_map(numbers, v) if k in DATA else v for k, v in arguments.items()})


def _overlaps(target: Tensor, operand: Any) -> bool:
    """Whether the two share memory other than entry for entry. A write then depends on the kernel's order."""
    if not address(target) or address(operand) != address(target) or operand.is_set_to(target):
        return False
    size = target.untyped_storage().nbytes() // min(target.element_size(), operand.element_size())
    written = torch.zeros(size, dtype=torch.bool)
    first, second = (written.as_strided(t.shape, t.stride(), t.storage_offset()) for t in (target, operand))
    first.fill_(True)
    return bool(second.any())


def _by_name(func: Any, args: Any, kwargs: Arguments) -> Arguments:
    """Every argument of an operation by its name, with the defaults, in the schema's order."""
    return {
        entry.name: args[place] if place < len(args) else kwargs.get(entry.name, entry.default_value)
        for place, entry in enumerate(func._schema.arguments)
    }


class Guard(TorchFunctionMode):
    """Refuses the Python calls through which a value could leave the recorder's sight."""

    def __init__(self, recorder: Recorder) -> None:
        super().__init__()
        self.recorder = recorder

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        recorder, name = self.recorder, getattr(func, "__name__", "")
        recorder.call = name
        if func is torch.nn.functional.batch_norm and (kwargs or {}).get("training"):
            recorder.refuse(name, BATCH_STATISTICS)  # It would fail on a batch of one before any operation.
        if func is torch.nn.functional.softsign and recorder.tape.varies(args[0]):
            return self._softsign(args[0])
        arguments = [*args, *(kwargs or {}).values()]
        if name in ESCAPES and any(map(recorder.tape.varies, tree_leaves(arguments))):
            recorder.refuse(name.strip("_"), ESCAPED)
        # Autocast passes over float64, but would round what the model itself has in float32.
        is_cast = recorder.widened_float32 and torch.is_autocast_enabled("cpu")
        if is_cast and any(map(recorder.tape.varies, tree_leaves(arguments))):
            recorder.refuse(name.strip("_"), "autocast may round its float32 operands to half precision")
        result = func(*args, **(kwargs or {}))
        # Constructors such as torch.tensor read the entries of a list behind the recorder's back.
        listed = tree_leaves([argument for argument in arguments if isinstance(argument, list | tuple)])
        is_constant = isinstance(result, Tensor) and result.numel() and not recorder.tape.varies(result)
        if is_constant and any(map(recorder.tape.varies, listed)):
            recorder.refuse(name.strip("_"), ESCAPED)
        return result

    def _softsign(self, x: Tensor) -> Tensor:
        """ATen has no such operation: it would arrive as a quotient, which is refused."""
        tape = self.recorder.tape
        tape.name, tape.operation = self.recorder.modules[-1], "softsign"
        with _disable_current_modes():
            value = torch.nn.functional.softsign(x)
            with torch.inference_mode(False), torch.no_grad():
                node = tape.gate(x.shape, tape.read(x), Activation(torch.nn.functional.softsign, [0.0]))
            tape.write(value, tape.numbers_of(node))
        return value
