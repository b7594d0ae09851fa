"""Runs a model on one pixel, which stands for all positions of an image of any size.

Every call of torch on an image is one of three kinds, or is refused: a question about its shape, whose open
lengths cannot be read; a function with a spatial rule; or one that `Alike` finds to act on each position
alone.
"""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NoReturn

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map

from numerics.lipschitz_bounds.capture.every_size.alike import MIXES, Alike
from numerics.lipschitz_bounds.capture.every_size.sizes import READS_SIZE, Coverage, Shape, Size, Unreadable
from numerics.lipschitz_bounds.capture.every_size.spatial_rules import SPATIAL, Image, cropped
from numerics.lipschitz_bounds.capture.recorder import Recorder
from numerics.lipschitz_bounds.capture.shadow import address
from numerics.lipschitz_bounds.capture.widening import Float64
from numerics.lipschitz_bounds.core.exceptions import Refusal
from numerics.lipschitz_bounds.core.lengths import Length
from numerics.lipschitz_bounds.graph.stencils import Border, stencil_of

# Questions whose answer is the same at every size.
HARMLESS = {
    *("dim", "ndim", "ndimension", "dtype", "device", "layout", "requires_grad", "is_floating_point"),
    *("is_complex", "is_cuda", "is_cpu", "is_mps", "is_meta", "is_nested", "is_sparse", "is_quantized"),
}
# Functions that take a size only as the length of an axis.
SHAPING = {
    *("view", "reshape", "expand", "broadcast_to", "repeat", "zeros", "ones", "empty"),
    *("new_zeros", "new_ones", "new_empty"),
}
# Functions that take only the type of a second image, whatever its size.
CASTS = {"to", "type_as"}
# Functions that compare only the number of entries of two images.
RESHAPES_AS = {"view_as", "reshape_as"}
UNSEEN = "it takes an image out of Python's sight, as in TorchScript, or one that was made there"
MARKERS = (11, 13, 17, 19, 23, 29, 31, 37, 41, 43)
WHOLE = slice(None)


@dataclass(eq=False)
class _Memory:
    """Common to the images that may share their memory at some size.

    Attributes:
        writes: the number of writes to any of them.
        is_repeated: whether one entry may lie at several of their places, although their pixels hide that.
        borrowed: views of tensors of a fixed size, each with the copy that serves as its pixel.
    """

    writes: int = 0
    is_repeated: bool = False
    borrowed: list[tuple[Tensor, Tensor]] = field(default_factory=list)


@dataclass(frozen=True)
class _Layout:
    """For each axis of a tensor, the number of the open axis that it is, or None; and their lengths.

    The tensor has `seen` so many of the writes to its `memory`.
    """

    axes: tuple[int | None, ...]
    lengths: dict[int, Length]
    memory: _Memory = field(default_factory=_Memory)
    seen: int = 0


class Positions(TorchFunctionMode):
    """Follows the open `axes` of the pixel `x`, which `recorder` records."""

    def __init__(self, recorder: Recorder, x: Tensor, axes: Sequence[int]) -> None:
        super().__init__()
        self.recorder = recorder
        self.coverage = [Coverage() for _ in axes]
        self._call = ""
        self._failed = ""  # a call on an image that raised, which the model may catch
        self._is_following = False
        recorder.watch = self._watch
        self._layouts: dict[int, tuple[Tensor, _Layout]] = {}  # Holding a tensor keeps its id its own.
        self._addresses: set[int] = set()  # those of the pixels' memory
        numbers = tuple(axes.index(axis) if axis in axes else None for axis in range(x.ndim))
        self._track(x, _Layout(numbers, dict.fromkeys(range(len(axes)), Length.of_input())))

    def open_axes(self, outputs: Sequence[Tensor]) -> list[list[int]]:
        """Where the open axes lie in each of the model's outputs, which must be images of one size."""
        if self._failed:
            self._call = self._failed
            self.refuse("it fails on one pixel, and the model goes on in another way")
        self._call = "the model's output"
        layouts = [self._layout(output) for output in outputs]
        images = [layout for layout in layouts if layout and len(layout.lengths) == len(self.coverage)]
        if len(images) != len(outputs) or any(image.lengths != images[0].lengths for image in images):
            self.refuse("for every size, the outputs must be images of one size")
        return [[image.axes.index(axis) for axis in range(len(self.coverage))] for image in images]

    def refuse(self, reason: object) -> NoReturn:
        self.recorder.call = ""
        self.recorder.refuse(f"{self._call} for every size", reason)

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        is_attribute = func.__name__ in ("__get__", "__set__")
        name = func.__self__.__name__ if is_attribute else func.__name__.partition(".")[0]
        leaves = _leaves((args, kwargs))
        self._call = name
        if not any(
            id(leaf) in self._layouts or self._layout(leaf) or isinstance(leaf, Unreadable) for leaf in leaves
        ):
            return func(*args, **kwargs)
        self._is_following = True
        try:
            return self._called(func, name, args, kwargs)
        except Refusal as reason:
            self.refuse(reason)
        except Exception:
            self._failed = name
            raise
        finally:
            self._is_following = False

    def _watch(self, operation: str, operand: object) -> None:
        """An ATen operation on an image must belong to a call that is being followed."""
        if id(operand) in self._layouts and not self._is_following:
            self._call = operation
            self.refuse(UNSEEN)

    def _called(self, func: Any, name: str, args: Any, kwargs: dict[str, Any]) -> Any:
        if not _is_torchs(func) or name == "data":
            raise Refusal("what it does at other sizes cannot be followed")
        if name in HARMLESS:
            return func(*args, **kwargs)
        if name in ("shape", "size", "__len__", "numel"):
            return self._measured(name, *args, **kwargs)
        if name in SPATIAL and not self._rolls_channels(name, args, kwargs):
            rule, count = SPATIAL[name]
            if count not in (None, len(self.coverage)):
                raise Refusal("it acts on axes of a fixed length too")
            x, *others = args or [kwargs.pop("input")]
            return self._filtered(x, lambda image: rule(image, *others, **kwargs), [others, kwargs])
        if name in ("__getitem__", "__setitem__") and id(args[0]) in self._layouts:
            index, slices = self._split(args[0], args[1])
            if any(_cuts(part) for part in slices):
                if name == "__setitem__":
                    raise Refusal("it writes to a part of an image")
                return self._sliced(args[0], index, slices)
        return self._alike(func, args, kwargs)

    def _measured(self, name: str, x: Tensor, dim: int | None = None) -> Any:
        layout = self._layouts[id(x)][1]
        if name == "numel":
            return Unreadable(self.refuse)
        shape = tuple(
            length if axis is None else Size(axis, layout.lengths[axis], self.refuse)
            for length, axis in zip(x.shape, layout.axes, strict=True)
        )
        if name == "__len__":
            return shape[0]
        return Shape(shape) if dim is None else shape[dim]

    def _track(self, tensor: Tensor, layout: _Layout) -> None:
        self._layouts[id(tensor)] = tensor, layout
        with torch._C.DisableTorchFunction():
            self._addresses |= {address(tensor)} - {0}

    def _layout(self, value: object) -> _Layout | None:
        """That of an image, which must be up to date; None for anything else."""
        if id(value) not in self._layouts:
            with torch._C.DisableTorchFunction():
                is_image = self.recorder.tape.varies(value) or address(value) in self._addresses
            if is_image:
                self.refuse(UNSEEN)
            return None
        layout = self._layouts[id(value)][1]
        if layout.seen != layout.memory.writes or self._is_outdated(layout.memory):
            self.refuse("it reads an image after a write to another that may share its memory; clone one")
        return layout

    def _is_outdated(self, memory: _Memory) -> bool:
        """Whether a write to a tensor of a fixed size has changed what an image was expanded from."""
        with self.recorder.aside():
            return not all(torch.equal(view, pixel) for view, pixel in memory.borrowed)

    def _rolls_channels(self, name: str, args: Any, kwargs: dict[str, Any]) -> bool:
        if name != "roll" or not args or id(args[0]) not in self._layouts:
            return False
        axes = tree_leaves(args[2] if len(args) > 2 else kwargs.get("dims"))
        return all(type(axis) is int and self._layouts[id(args[0])][1].axes[axis] is None for axis in axes)

    def _filtered(self, x: Tensor, rule: Callable[[Image], Image], settings: Any = ()) -> Tensor:
        """A pixel of what `rule` makes of the image `x`."""
        tape = self.recorder.tape
        layout = self._layout(x)
        count = len(self.coverage)
        if any(self._layout(leaf) for leaf in _leaves(settings)):
            raise Refusal("its kernel or bias is an image")
        if x.dtype != torch.float64:
            raise Refusal(f"it filters an image of {x.dtype}")
        if not (layout and layout.axes[-count:] == tuple(range(count))):
            raise Refusal("the open axes must be the last ones, in their order")
        self.recorder.label(self._call.strip("_"))
        with self.recorder.aside():
            for leaf in _leaves(settings):
                if self.recorder.original.forbids(leaf, written=False):
                    raise Refusal("it reads a tensor of the original model")
            if not tape.depends(x):
                raise Refusal("it acts on a constant image")
            window = tuple(layout.lengths[axis] for axis in range(count))
            source = tape.read(x)
            first = len(tape.graph)
            image = rule(Image(tape, source, tuple(x.shape[:-count]), window))
            self._cover(first)
            pixel = torch.zeros(*image.leading, *[1] * count, dtype=torch.float64)
            tape.write(pixel, tape.numbers_of(image.node))
        self._track(pixel, _Layout(layout.axes, dict(enumerate(image.window))))
        return pixel

    def _cover(self, first: int) -> None:
        """Leave out the sizes at which a stencil from the node `first` on is not what torch computes."""
        for stencil in filter(None, map(stencil_of, self.recorder.tape.graph[first:])):
            for coverage, axis in zip(self.coverage, stencil.axes, strict=True):
                coverage.needs(axis.target)
                if self._call == "pixel_unshuffle":
                    coverage.joins(axis.source, axis.target * axis.stride)
                if self._call == "pad" and axis.border in (Border.REFLECT, Border.CIRCULAR):
                    widest = max(-axis.start, (axis.target - axis.source)(0) + axis.start)
                    coverage.needs(axis.source, widest + (axis.border is Border.REFLECT))

    def _split(self, x: Tensor, index: Any) -> tuple[tuple[Any, ...], list[Any]]:
        """`index` with its slices of open axes made whole, and those slices."""
        parts = list(index) if isinstance(index, tuple) else [index]
        widths = [_width(part) for part in parts]
        slices = [WHOLE] * len(self.coverage)
        axes = self._layouts[id(x)][1].axes
        place = 0
        for number, (part, width) in enumerate(zip(parts, widths, strict=True)):
            if isinstance(part, slice) and (axis := axes[place]) is not None:
                slices[axis] = part
                parts[number] = WHOLE
            place += x.ndim - sum(widths) if part is Ellipsis else width
        return tuple(parts), slices

    def _sliced(self, x: Tensor, index: tuple[Any, ...], slices: list[slice]) -> Tensor:
        whole = self._alike(Tensor.__getitem__, (x, index), {})
        pixel = self._filtered(whole, lambda image: cropped(image, slices))
        view = self._layouts[id(pixel)][1]
        memory = self._layouts[id(whole)][1].memory
        memory.is_repeated |= _repeats(whole)
        self._track(pixel, replace(view, memory=memory, seen=memory.writes))
        return pixel

    def _alike(self, func: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        """Check the call on stand-ins, then let the recorder see it on the pixels."""
        leaves = _leaves((args, kwargs))
        images = {id(leaf): layout for leaf in leaves if (layout := self._layout(leaf))}
        joined = list(images)[:1] if self._call in CASTS else list(images)
        lengths = self._shared_lengths(leaves, [images[key] for key in joined])
        markers = _markers(leaves, len(self.coverage))
        fixed = [leaf for leaf in leaves if isinstance(leaf, Tensor) and id(leaf) not in images]
        with self.recorder.aside():
            stand_ins = {key: _stand_in(*self._layouts[key], markers) for key in images}
            stand_ins |= {id(tensor): tensor.clone() for tensor in fixed}
            expected = self._tried(func, (args, kwargs), stand_ins, markers)
            written = [key for key, stand_in in stand_ins.items() if stand_in._version]
            for key in written:
                self._check_write(key, images)
            for key in joined:
                for axis, length in images[key].lengths.items():
                    if length != lengths[axis]:
                        self._check_join(func, (args, kwargs), key, axis, stand_ins, markers)
        args, kwargs = tree_map(lambda leaf: 1 if isinstance(leaf, Size) else leaf, (args, kwargs))
        result = func(*args, **kwargs)
        for key in written:
            tensor, layout = self._layouts[key]
            layout.memory.writes += 1
            self._track(tensor, replace(layout, seen=layout.memory.writes))
        # Whether such a cast copies depends on strides that neither a pixel nor a stand-in has.
        may_skip = "memory_format" in kwargs and self._call != "clone" and not self._call.endswith("_like")

        def followed(pixel: Any, stand_in: Any) -> Any:
            if pixel is None:
                return None
            if not isinstance(pixel, Tensor):
                raise Refusal(READS_SIZE)
            axes = _open_axes(pixel, stand_in, markers)
            if axes.count(None) == len(axes):
                return pixel
            shared = [
                key
                for key in images
                if may_skip or _may_share(self._layouts[key][0], stand_ins[key], pixel, stand_in)
            ]
            memory = images[shared[0]].memory if shared else _Memory()
            with self.recorder.aside():
                if address(pixel) in map(address, fixed):
                    memory.is_repeated = True
                    copy = pixel.clone()
                    memory.borrowed.append((pixel, copy))
                    pixel = copy
            if id(pixel) in images and id(pixel) not in written:
                pixel = pixel.detach()  # At other sizes it may be a copy, so it must be told from its source.
            own = {axis: lengths[axis] for axis in axes if axis is not None}
            self._track(pixel, _Layout(axes, own, memory, memory.writes))
            return pixel

        return tree_map(followed, result, expected)

    def _check_write(self, key: int, images: dict[int, _Layout]) -> None:
        """A write to the tensor `key` must do to every position what it does to the pixel."""
        if key not in images:
            raise Refusal("it writes an image to a tensor that is none")
        target = self._layouts[key][0]
        memory = images[key].memory
        if memory.is_repeated or _repeats(target):
            raise Refusal("it writes to an image that may share its memory with an expanded one; clone it")
        operands = [self._layouts[other][0] for other in images if images[other].memory is memory]
        if any(address(operand) != address(target) for operand in operands):
            raise Refusal("it overwrites positions that it may have yet to read; clone its operand first")

    def _shared_lengths(self, leaves: list[Any], layouts: list[_Layout]) -> dict[int, Length]:
        lengths: dict[int, Length] = {}
        for layout in layouts:
            for axis, length in layout.lengths.items():
                lengths[axis] = self.coverage[axis].joins(lengths.get(axis, length), length)
        for size in [leaf for leaf in leaves if isinstance(leaf, Unreadable)]:
            if self._call not in SHAPING or not isinstance(size, Size):
                raise Refusal(READS_SIZE)
            if lengths.setdefault(size.axis, size.length) != size.length:
                raise Refusal(MIXES)
            self.coverage[size.axis].needs(size.length)
        return lengths

    def _tried(self, func: Any, arguments: Any, stand_ins: dict[int, Tensor], markers: list[int]) -> Any:
        args, kwargs = _swapped(arguments, stand_ins, markers)
        try:
            with torch.random.fork_rng(devices=[]), Alike(markers, self._call):
                return func(*args, **kwargs)
        except (RuntimeError, IndexError, ValueError) as error:
            raise Refusal(f"it fails on images of some sizes ({error})") from None

    def _check_join(
        self, func: Any, arguments: Any, key: int, axis: int, stand_ins: dict[int, Tensor], markers: list[int]
    ) -> None:
        """Lengths count as equal from here on, so the call must fail if the image `key` is longer."""
        if self._call in RESHAPES_AS:
            raise Refusal(MIXES)  # One axis may be longer where another is shorter.
        longer = [marker + (number == axis) for number, marker in enumerate(markers)]
        args, kwargs = _swapped(arguments, stand_ins | {key: _stand_in(*self._layouts[key], longer)}, markers)
        try:
            with Float64():
                func(*args, **kwargs)
        except (RuntimeError, IndexError, ValueError):
            return
        raise Refusal("it takes images of different sizes; pass each in a call of its own")


def _swapped(arguments: Any, stand_ins: dict[int, Tensor], markers: list[int]) -> Any:
    def swapped(leaf: Any) -> Any:
        return markers[leaf.axis] if isinstance(leaf, Size) else stand_ins.get(id(leaf), leaf)

    return tree_map(swapped, arguments)


def _leaves(arguments: Any) -> list[Any]:
    """With the ends of slices."""
    leaves = tree_leaves(arguments)
    ends = [(leaf.start, leaf.stop, leaf.step) for leaf in leaves if isinstance(leaf, slice)]
    return [*leaves, *itertools.chain(*ends)]


def _is_torchs(func: Any) -> bool:
    """Within a function of the user's that torch dispatches as a whole, sizes could be read unseen."""
    module = getattr(func, "__module__", None) or "torch"
    return module.partition(".")[0] == "torch" and (not module.startswith("torch._ops") or "aten" in module)


def _cuts(part: slice) -> bool:
    return any(end is not None for end in (part.start, part.stop, part.step))


def _width(part: Any) -> int:
    """The number of axes that a part of an index addresses."""
    if part is None or part is Ellipsis or isinstance(part, bool):
        return 0
    if isinstance(part, int | slice):
        return 1
    index = torch.as_tensor(part)
    return index.ndim if index.dtype in (torch.bool, torch.uint8) else 1


def _markers(leaves: list[Any], count: int) -> list[int]:
    """Primes that divide no length or whole number among `leaves`."""
    taken = [leaf for leaf in leaves if type(leaf) is int]
    taken += [length for leaf in leaves if isinstance(leaf, Tensor) for length in leaf.shape]
    free = [marker for marker in MARKERS if all(number % marker for number in taken if number)]
    if len(free) < count:
        raise Refusal("its fixed axes cannot be told from the open ones")
    return free[:count]


def _stand_in(pixel: Tensor, layout: _Layout, markers: list[int]) -> Tensor:
    pairs = zip(pixel.shape, layout.axes, strict=True)
    return torch.zeros(
        [length if axis is None else markers[axis] for length, axis in pairs], dtype=pixel.dtype
    )


def _open_axes(pixel: Tensor, stand_in: Tensor, markers: list[int]) -> tuple[int | None, ...]:
    """Each axis of a result must be the same in both runs, or be one open axis that no other is."""
    if pixel.ndim != stand_in.ndim:
        raise Refusal(MIXES)
    axes: list[int | None] = []
    for length, marked in zip(pixel.shape, stand_in.shape, strict=True):
        if length == marked:
            axes.append(None)
        elif length == 1 and marked in markers and markers.index(marked) not in axes:
            axes.append(markers.index(marked))
        else:
            raise Refusal(MIXES)
    return tuple(axes)


def _repeats(pixel: Tensor) -> bool:
    """Whether it is expanded along a fixed axis."""
    with torch._C.DisableTorchFunction():
        return any(length > 1 and not step for length, step in zip(pixel.shape, pixel.stride(), strict=True))


def _may_share(source: Tensor, its_stand_in: Tensor, result: Tensor, stand_in: Tensor) -> bool:
    with torch._C.DisableTorchFunction():
        return address(source) == address(result) or address(its_stand_in) == address(stand_in)
