"""Reading an ONNX file: its checks, its input, and what its first axis means."""

import math
from pathlib import Path

import onnx
import torch

from numerics.lipschitz_bounds import UnsupportedModel
from numerics.lipschitz_bounds.capture.shadow import MAX_NODES
from numerics.lipschitz_bounds.core.scope import OpenShape, checked_open_shape
from numerics.loading.arrays import check_size, listed, reading
from numerics.loading.loaded import Loaded
from numerics.loading.onnx import onnx_patterns
from numerics.loading.onnx.onnx_module import OnnxModule, check_entries
from numerics.loading.onnx.onnx_operators import OPERATORS, REAL, STANDARD, SWITCHES

# A later opset may give a known operator a new meaning.
OPSETS = range(7, 30)
_MAX_BATCH_ENTRIES = 2**25
_TRIED_LENGTH = 32  # That of an open axis while the file is checked. Five halvings divide it.
_SETTING_ENTRIES = 64  # Shapes, pads and scales are no longer, and decide the sizes of results.
_ROW_AGREEMENT = 1e-9  # A row's place in the batch may change its rounding by this share of the outputs.
_NO_BATCH = "the ONNX input's first axis is not a batch axis: give the whole shape as --input-shape"


def load(path: Path, input_shape: OpenShape | None, sample: tuple[int, ...] | None) -> Loaded:
    """Without an `input_shape`, the graph's own is used.

    Its dynamic axes stay open, unless there is a `sample`.
    """
    file, files = _read(path)
    graph = file.graph
    source = _only_input(graph, path)
    notes = ["The ONNX graph is read in real arithmetic: casts between float types do not round."]
    notes += _input_type(graph, source)
    declared = [max(axis.dim_value, 0) for axis in source.type.tensor_type.shape.dim]  # 0: any length
    is_batched = len(declared) > 1 and len(input_shape or ()) != len(declared)
    batch = max(declared[0], 1) if is_batched else 0
    stated = _fitting_shape(declared[1:] if is_batched else declared, input_shape, sample, path)
    shape = tuple(length or _TRIED_LENGTH for length in stated)
    _check_sizes(file, source, (batch, *shape) if is_batched else shape)
    onnx_patterns.modernise(graph, _opset(file))
    notes += onnx_patterns.fuse(graph)
    model = OnnxModule(graph, source.name)
    if batch > 1:
        _check_no_switches(graph)
        _check_rows(model, batch, shape)
    if not (is_batched and _takes_any_batch(model, shape)):
        model.batch = batch
        model(torch.zeros(1, *shape, dtype=torch.float64))
    return Loaded(model.eval(), stated, notes, files)


def _only_input(graph: onnx.GraphProto, path: Path) -> onnx.ValueInfoProto:
    stored = {initializer.name for initializer in graph.initializer}
    inputs = [value for value in graph.input if value.name not in stored]
    if len(inputs) != 1:
        raise ValueError(f"{path} must have one input, but has {listed(value.name for value in inputs)}")
    return inputs[0]


def _fitting_shape(
    own: list[int], input_shape: OpenShape | None, sample: tuple[int, ...] | None, path: Path
) -> OpenShape:
    shape = input_shape or (None if all(own) else sample) or tuple(length or None for length in own)
    if not shape or len(shape) != len(own) or any(a not in (0, b) for a, b in zip(own, shape, strict=True)):
        sizes = ",".join(str(size or "?") for size in own)
        raise ValueError(
            f"{path} takes inputs of shape {sizes} after the batch axis: give an --input-shape that fits"
        )
    return checked_open_shape(shape)


def _read(path: Path) -> tuple[onnx.ModelProto, list[Path]]:
    """The graph, and the files beside `path` that hold its weights."""
    with reading(path, "ONNX"):
        model = onnx.load(path, load_external_data=False)
    tensors = [*model.graph.initializer, *(a.t for node in model.graph.node for a in node.attribute)]
    check_size(path, 8 * sum(math.prod(tensor.dims) for tensor in tensors))
    if len(model.graph.node) > MAX_NODES:
        raise ValueError(f"{path} has {len(model.graph.node):,} nodes, and the limit is {MAX_NODES:,}")
    names = {entry.value for tensor in tensors for entry in tensor.external_data if entry.key == "location"}
    files = [path.parent / name for name in sorted(names)]
    for file in files:
        if not file.exists():
            raise ValueError(f"{path} keeps its weights in {file}, which does not exist: copy it too")
        if file.is_symlink():
            raise ValueError(
                f"{path} keeps its weights in {file}, a symbolic link, which onnx does not follow: "
                "copy both files to one folder, as cp -L does"
            )
    with reading(path, f"ONNX with its weights in {listed(files)}"):
        onnx.load_external_data_for_model(model, str(path.parent))
    # The checker's message for an operator that it does not know would blame the file.
    _check_operators(model.graph, path)
    with reading(path, "ONNX"):
        onnx.checker.check_model(model)
    opset = _opset(model)
    if opset not in OPSETS:
        raise UnsupportedModel(f"{path} has opset {opset}: export with {OPSETS[0]} to {OPSETS[-1]}")
    return model, files


def _opset(model: onnx.ModelProto) -> int:
    return max((entry.version for entry in model.opset_import if entry.domain in STANDARD), default=0)


def _check_operators(graph: onnx.GraphProto, path: Path) -> None:
    kinds = {n.op_type if n.domain in STANDARD else f"{n.domain}.{n.op_type}" for n in graph.node}
    if unknown := sorted(kinds - {*OPERATORS, "Constant"}):
        hint = ". Export it without its final softmax" if {"Softmax", "LogSoftmax"} & {*unknown} else ""
        raise UnsupportedModel(
            f"{path} uses ONNX operators that are not supported: {listed(unknown, 20)}{hint}"
        )


def _input_type(graph: onnx.GraphProto, source: onnx.ValueInfoProto) -> list[str]:
    """A note for an input of integers. Their arithmetic truncates and wraps, so they must be cast first."""
    kind = source.type.tensor_type.elem_type
    if kind in REAL:
        return []
    name = onnx.TensorProto.DataType.Name(kind)
    if "INT" not in name or any(n.op_type != "Cast" for n in graph.node if source.name in n.input):
        raise UnsupportedModel(
            f"the ONNX input has the type {name}: it must be real, or be cast to a real type first"
        )
    return [f"The input has the type {name}, and is read as real: the lower bound may not hold for integers."]


def _check_sizes(file: onnx.ModelProto, source: onnx.ValueInfoProto, shape: tuple[int, ...]) -> None:
    """Refuse a graph that would take vast memory on an input of `shape`, before it is run."""
    if math.prod(shape) > _MAX_BATCH_ENTRIES:
        raise ValueError(f"the ONNX input's batch of {shape[0]:,} is too large: export with a batch of 1")
    describe = onnx.helper.make_tensor_value_info
    settings = [tensor for tensor in file.graph.initializer if math.prod(tensor.dims) <= _SETTING_ENTRIES]
    weights = [tensor for tensor in file.graph.initializer if math.prod(tensor.dims) > _SETTING_ENTRIES]
    inputs = [describe(source.name, source.type.tensor_type.elem_type, shape)]
    inputs += [describe(tensor.name, tensor.data_type, tensor.dims) for tensor in weights]
    outline = onnx.helper.make_graph(file.graph.node, "outline", inputs, [], settings)
    model = onnx.helper.make_model(outline, opset_imports=file.opset_import)
    for value in onnx.shape_inference.infer_shapes(model, data_prop=True).graph.value_info:
        lengths = [axis.dim_value for axis in value.type.tensor_type.shape.dim]
        check_entries(f"value {value.name!r}", math.prod(lengths))


def _takes_any_batch(model: OnnxModule, shape: tuple[int, ...]) -> bool:
    """Exporters declare the batch size of their example even where no node depends on it."""
    batches = [torch.zeros(size, *shape, dtype=torch.float64) for size in (1, 3)]
    try:
        return all(y.shape[:1] == x.shape[:1] for x in batches for y in model.run(x))
    except ValueError:
        return False


def _check_no_switches(graph: onnx.GraphProto) -> None:
    """They stop a NaN, so `_check_rows` could miss that one row reads another through them."""
    if found := sorted({node.op_type for node in graph.node} & SWITCHES.keys()):
        raise UnsupportedModel(f"a graph with {listed(found)} needs a batch of 1, or a dynamic batch axis")


def _check_rows(model: OnnxModule, batch: int, shape: tuple[int, ...]) -> None:
    """A file with a fixed batch size is certified for one row, so it must treat each row alike and alone."""
    x = torch.randn(batch, *shape, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
    # NaN reaches every output that depends on the first row, even through a neuron that is off.
    moved = torch.cat([torch.full_like(x[:1], math.nan), x[:-1]])
    for plain, other in zip(model.run(x), model.run(moved), strict=True):
        if not plain.isfinite().all():
            raise ValueError("the ONNX graph returns NaN or infinite values on an ordinary input")
        scale = float(plain.abs().max()) if plain.numel() else 0
        if plain.shape[:1] != (batch,) or not other[1:].allclose(
            plain[:-1], rtol=0, atol=_ROW_AGREEMENT * scale
        ):
            raise ValueError(_NO_BATCH)
