"""Vector registers and raw pointers for Numba, whose own vectoriser cannot keep several rows in registers.

A vector is one cache line: 16 float32 or 8 float64 numbers. LLVM splits it on a CPU with narrower registers.
Numba calls each intrinsic with the types of its arguments, and gets its signature and a generator of code.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from nets.kernels.tape import VECTOR_BYTES

_INT = ir.IntType(32)
_FUSED = ("contract",)
"""Lets LLVM join a product and a sum, and nothing else: NaNs and the order of the sums stay."""


class Vector(types.Type):
    def __init__(self, dtype: types.Float) -> None:
        self.dtype = dtype
        self.lanes = 8 * VECTOR_BYTES // dtype.bitwidth
        super().__init__(name=f"Vector({dtype})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        entry = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(entry, vector.lanes))


@intrinsic
def pointer_to(typing: Any, address: Any, like: Any) -> Any:
    """An address as a pointer to numbers like those of the array."""
    pointer = types.CPointer(like.dtype)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(pointer))

    return pointer(types.intp, like), generate


@intrinsic
def at(typing: Any, pointer: Any, offset: Any) -> Any:
    """The pointer `offset` entries further."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.gep(arguments[0], [arguments[1]])

    return pointer(pointer, types.intp), generate


@intrinsic
def lanes(typing: Any, pointer: Any) -> Any:
    """How many of the pointer's numbers fill a vector."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return context.get_constant(types.intp, Vector(pointer.dtype).lanes)

    return types.intp(pointer), generate


@intrinsic
def load(typing: Any, pointer: Any, offset: Any) -> Any:
    vector = Vector(pointer.dtype)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(
            _cast(builder, arguments[0], arguments[1], context.get_value_type(vector)), align=1
        )

    return vector(pointer, types.intp), generate


@intrinsic
def store(typing: Any, pointer: Any, offset: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        start, shift, value = arguments
        builder.store(value, _cast(builder, start, shift, value.type), align=1)

    return types.void(pointer, types.intp, Vector(pointer.dtype)), generate


@intrinsic
def prefetch(typing: Any, pointer: Any, offset: Any) -> Any:
    """Ask for a line to be brought to the second-level cache. Any address is allowed."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        line = _cast(builder, arguments[0], arguments[1], ir.IntType(8))
        kind = ir.FunctionType(ir.VoidType(), [line.type, _INT, _INT, _INT])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for_reading = _INT(0)
        second_level = _INT(2)
        of_data = _INT(1)
        builder.call(function, [line, for_reading, second_level, of_data])

    return types.void(pointer, types.intp), generate


@intrinsic
def repeated(typing: Any, number: Any, like: Any) -> Any:
    """The number in every lane, in the precision of the pointer `like`."""
    vector = Vector(like.dtype)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        empty = context.get_value_type(vector)(ir.Undefined)
        first = builder.insert_element(empty, arguments[0], _INT(0))
        return _shuffle(builder, first, first, [0] * vector.lanes)

    return vector(like.dtype, like), generate


@intrinsic
def where_positive(typing: Any, test: Any, chosen: Any, other: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        positive = builder.fcmp_ordered(">", arguments[0], arguments[0].type(None))
        return builder.select(positive, *arguments[1:])

    return test(test, test, test), generate


@intrinsic
def add_sums(typing: Any, pointer: Any, offset: Any, vectors: Any) -> Any:
    """Add the sum of each vector's lanes to consecutive entries. The tuple holds 1, 2 or 4 vectors."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        start, shift, packed = arguments
        sums = _lane_sums(builder, cgutils.unpack_tuple(builder, packed))
        target = _cast(builder, start, shift, sums.type)
        builder.store(builder.fadd(builder.load(target, align=1), sums), target, align=1)

    return types.void(pointer, types.intp, vectors), generate


@intrinsic
def transpose(typing: Any, target: Any, source: Any, stride: Any) -> Any:
    """Write the columns of a square of lanes x lanes numbers, whose rows are `stride` apart, in a row."""
    vector = Vector(source.dtype)
    count = vector.lanes
    half = count // 2
    interleaved = [lane // 2 + lane % 2 * count for lane in range(count)]
    halves = (interleaved, [lane + half for lane in interleaved])

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        out, start, step = arguments
        kind = context.get_value_type(vector)
        offsets = [builder.mul(step, step.type(row)) for row in range(count)]
        rows = [builder.load(_cast(builder, start, offset, kind), align=1) for offset in offsets]
        for _ in range(half.bit_length()):  # each perfect shuffle turns the bits of (row, lane) by one place
            pairs = zip(rows[:half], rows[half:], strict=True)
            rows = [_shuffle(builder, upper, lower, chosen) for upper, lower in pairs for chosen in halves]
        for index, row in enumerate(rows):
            builder.store(row, _cast(builder, out, step.type(index * count), kind), align=1)

    return types.void(target, source, types.intp), generate


def _lane_sums(builder: Any, vectors: list[Any]) -> Any:
    """Each round adds the two halves of every sum's lanes, and packs two vectors into one while it can."""
    count = len(vectors)
    run = vectors[0].type.count
    while run > 1:
        first = vectors[0::2]
        second = vectors[1::2] or first
        length = vectors[0].type.count * min(2, len(vectors))
        low = [lane for lane in range(length) if lane % run < run // 2]
        high = [lane + run // 2 for lane in low]
        vectors = [
            builder.fadd(_shuffle(builder, one, other, low), _shuffle(builder, one, other, high))
            for one, other in zip(first, second, strict=True)
        ]
        run //= 2
    assert vectors[0].type.count == count
    return vectors[0]


def _shuffle(builder: Any, one: Any, other: Any, chosen: list[int]) -> Any:
    return builder.shuffle_vector(one, other, ir.VectorType(_INT, len(chosen))(chosen))


def _cast(builder: Any, pointer: Any, offset: Any, kind: Any) -> Any:
    return builder.bitcast(builder.gep(pointer, [offset]), kind.as_pointer())


def _define(operation: Any, instruction: str) -> None:
    @intrinsic
    def apply(typing: Any, one: Any, other: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return getattr(builder, instruction)(*arguments, flags=_FUSED)

        return one(one, one), generate

    @overload(operation)
    def on_vectors(one, other):  # type: ignore[no-untyped-def]  # Numba compares the two signatures
        if isinstance(one, Vector) and one == other:
            return lambda one, other: apply(one, other)
        return None


_define(operator.add, "fadd")
_define(operator.iadd, "fadd")
_define(operator.mul, "fmul")
