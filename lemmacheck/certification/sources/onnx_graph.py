"""An ONNX file as a PyTorch module, node for node."""

import inspect
import math
import re
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from lemmacheck.certification.archives import check_size, listed, reading
from lemmacheck.certification.sources import onnx_patterns
from lemmacheck.certification.sources.loaded import Loaded
from lemmacheck.certification.sources.onnx_operators import OPERATORS, REAL, STANDARD
from numerics.lipschitz_bounds import UnsupportedModel
from numerics.lipschitz_bounds.capture import checked_shape
from numerics.lipschitz_bounds.tape import MAX_ENTRIES, MAX_NODES

# A later opset may give a known operator a new meaning.
OPSETS = range(7, 30)
_MAX_BATCH_ENTRIES = 2**25
_SETTING_ENTRIES = 64  # Shapes, pads and scales are no longer, and decide the sizes of results.
_NO_BATCH = "the ONNX input's first axis is not a batch axis: give the whole shape as --input-shape"


class Node(nn.Module):
    """One operator. It is a module so that the report can name it."""

    def __init__(self, node: onnx.NodeProto) -> None:
        super().__init__()
        self.kind, self.label = node.op_type, f"{node.op_type} node {node.name or node.output[0]!r}"
        self.inputs, self.outputs = list(node.input), list(node.output)
        self.attributes = {attribute.name: _attribute(attribute) for attribute in node.attribute}
        known = inspect.signature(OPERATORS[self.kind]).parameters
        if unknown := [name for name in self.attributes if name not in known]:
            raise UnsupportedModel(f"ONNX {self.label}: the attribute {listed(unknown)} is not supported")
        if self.kind == "Split":
            self.attributes.setdefault("num_outputs", len(self.outputs))
        elif self.kind == "BatchNormalization" and len(self.outputs) > 1:
            raise UnsupportedModel(f"ONNX {self.label} is in training mode: export after model.eval()")

    def forward(self, *inputs: Tensor | None, rows: int) -> dict[str, Tensor]:
        try:
            result = OPERATORS[self.kind](*inputs, **self.attributes)
        except (ValueError, RuntimeError, TypeError, IndexError) as error:
            raise ValueError(f"ONNX {self.label}: {error}") from error
        results = result if isinstance(result, tuple) else [result]
        _check_entries(self.label, results[0].numel() // rows)  # Expand takes no memory until it is read.
        return {name: value for name, value in zip(self.outputs, results, strict=False) if name}


class Graph(nn.Module):
    """The graph in float64. `batch` is the size that its shapes fix: None for any, 0 for no batch axis."""

    def __init__(self, graph: onnx.GraphProto, source: str) -> None:
        super().__init__()
        self.source, self.results = source, [output.name for output in graph.output]
        self.batch: int | None = None
        self.stored: dict[str, str] = {}
        settings = {
            name for n in graph.node if n.op_type in ("Resize", "Clip", "Pad") for name in n.input[1:]
        }
        for initializer in graph.initializer:
            self._store(initializer.name, _tensor(initializer), learned=initializer.name not in settings)
        for index, node in enumerate(graph.node):
            if node.op_type == "Constant":
                self._store(node.output[0], _constant(node), learned=False)
            else:
                self.add_module(f"{index} {node.name or node.op_type}".replace(".", "_"), Node(node))

    def _store(self, name: str, value: Tensor, *, learned: bool) -> None:
        if value.isnan().any() or (learned and value.ndim and value.isinf().any()):
            raise ValueError(f"the ONNX tensor {name} holds NaN or infinite values")
        self.stored[name] = key = f"tensor{len(self.stored)}"
        if learned and value.ndim and value.is_floating_point():
            self.register_parameter(key, nn.Parameter(value, requires_grad=False))
        else:
            self.register_buffer(key, value)

    def forward(self, x: Tensor) -> Tensor | tuple[Tensor, ...]:
        if self.batch is None:
            outputs = self.run(x)
        else:
            parts = [self._run_fixed(part, self.batch) for part in x.split(max(self.batch, 1))]
            outputs = [torch.cat(pieces) for pieces in zip(*parts, strict=True)]
        return outputs[0] if len(outputs) == 1 else tuple(outputs)

    def _run_fixed(self, part: Tensor, batch: int) -> list[Tensor]:
        if batch <= 1:
            outputs = self.run(part if batch else part[0])
            return [y if batch and y.shape[:1] == (1,) else y[None] for y in outputs]
        outputs = self.run(part[torch.arange(batch) % len(part)])
        return [y[: len(part)] for y in outputs]

    def run(self, x: Tensor) -> list[Tensor]:
        values: dict[str, Any] = {name: getattr(self, key) for name, key in self.stored.items()} | {
            self.source: x,
            "": None,
        }
        nodes: Any = self.children()
        try:
            for node in nodes:
                values |= node(*(values[name] for name in node.inputs), rows=len(x))
            return [values[name] for name in self.results]
        except KeyError as error:
            raise UnsupportedModel(f"the ONNX graph reads {error}, a secondary output of a node") from error


def load(path: Path, input_shape: tuple[int, ...] | None, sample: tuple[int, ...] | None) -> Loaded:
    """Without an `input_shape`, the graph's own is used, or else `sample`: that of the data."""
    file, files = _read(path)
    graph = file.graph
    notes = ["The ONNX graph is read in real arithmetic: casts between float types do not round."]
    stored = {initializer.name for initializer in graph.initializer}
    inputs = [value for value in graph.input if value.name not in stored]
    if len(inputs) != 1:
        raise ValueError(f"{path} must have one input, but has {listed(value.name for value in inputs)}")
    notes += _input_type(graph, inputs[0])
    declared = [max(axis.dim_value, 0) for axis in inputs[0].type.tensor_type.shape.dim]  # 0: any length
    batched = len(declared) > 1 and len(input_shape or ()) != len(declared)
    own = declared[batched:]
    shape = input_shape or (tuple(own) if all(own) else sample)
    if not shape or len(shape) != len(own) or any(a not in (0, b) for a, b in zip(own, shape, strict=True)):
        sizes = ",".join(str(size or "?") for size in own)
        raise ValueError(
            f"{path} takes inputs of shape {sizes} after the batch axis: give an --input-shape that fits"
        )
    x = torch.zeros(3, *checked_shape(shape), dtype=torch.float64)
    _check_sizes(file, inputs[0].name, (max(declared[0], 1), *shape) if batched else shape)
    onnx_patterns.modernise(graph, _opset(file))
    notes += onnx_patterns.fuse(graph)
    _check_operators(graph, path)
    model = Graph(graph, inputs[0].name)
    if batched and declared[0] > 1:
        _check_rows(model, declared[0], shape)
    if not (batched and _takes_any_batch(model, x)):
        model.batch = max(declared[0], 1) if batched else 0
        model(x[:1])
    return Loaded(model.eval(), shape, notes, files)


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
    _check_operators(model.graph, path, also=onnx_patterns.FUSED)
    with reading(path, "ONNX"):
        onnx.checker.check_model(model)
    opset = _opset(model)
    if opset not in OPSETS:
        raise UnsupportedModel(f"{path} has opset {opset}: export with {OPSETS[0]} to {OPSETS[-1]}")
    return model, files


def _opset(model: onnx.ModelProto) -> int:
    return max((entry.version for entry in model.opset_import if entry.domain in STANDARD), default=0)


def _check_operators(graph: onnx.GraphProto, path: Path, also: tuple[str, ...] = ()) -> None:
    kinds = {n.op_type if n.domain in STANDARD else f"{n.domain}.{n.op_type}" for n in graph.node}
    if unknown := sorted(kinds - {*OPERATORS, "Constant", *also}):
        raise UnsupportedModel(
            f"{path} uses ONNX operators that are not supported: {listed(unknown, 20)}"
            + (". Export it without its final softmax" if {"Softmax", "LogSoftmax"} & {*unknown} else "")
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


def _check_sizes(file: onnx.ModelProto, source: str, shape: tuple[int, ...]) -> None:
    """Refuse a graph that would take vast memory on an input of `shape`, before it is run."""
    if math.prod(shape) > _MAX_BATCH_ENTRIES:
        raise ValueError(f"the ONNX input's batch of {shape[0]:,} is too large: export with a batch of 1")
    describe = onnx.helper.make_tensor_value_info
    settings = [tensor for tensor in file.graph.initializer if math.prod(tensor.dims) <= _SETTING_ENTRIES]
    weights = [tensor for tensor in file.graph.initializer if math.prod(tensor.dims) > _SETTING_ENTRIES]
    (kind,) = (value.type.tensor_type.elem_type for value in file.graph.input if value.name == source)
    inputs = [describe(source, kind, shape), *(describe(w.name, w.data_type, w.dims) for w in weights)]
    outline = onnx.helper.make_graph(file.graph.node, "outline", inputs, [], settings)
    model = onnx.helper.make_model(outline, opset_imports=file.opset_import)
    for value in onnx.shape_inference.infer_shapes(model, data_prop=True).graph.value_info:
        lengths = [axis.dim_value for axis in value.type.tensor_type.shape.dim]
        _check_entries(f"value {value.name!r}", math.prod(lengths))


def _check_entries(label: str, count: int) -> None:
    if count > MAX_ENTRIES:
        raise ValueError(f"ONNX {label} is too large: {count:,} entries, and the limit is {MAX_ENTRIES:,}")


def _takes_any_batch(model: Graph, x: Tensor) -> bool:
    """Exporters declare the batch size of their example even where no node depends on it."""
    try:
        return all(y.shape[:1] == (size,) for size in (1, 3) for y in model.run(x[:size]))
    except ValueError:
        return False


def _check_rows(model: Graph, batch: int, shape: tuple[int, ...]) -> None:
    """A file with a fixed batch size is certified for one row, so it must treat each row alike and alone."""
    x = torch.randn(batch, *shape, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
    # NaN reaches every output that depends on the first row, even through a neuron that is off.
    moved = torch.cat([torch.full_like(x[:1], math.nan), x[:-1]])
    for plain, other in zip(model.run(x), model.run(moved), strict=True):
        if not plain.isfinite().all():
            raise ValueError("the ONNX graph returns NaN or infinite values on an ordinary input")
        scale = float(plain.abs().max()) if plain.numel() else 0
        if plain.shape[:1] != (batch,) or not other[1:].allclose(plain[:-1], rtol=0, atol=1e-9 * scale):
            raise ValueError(_NO_BATCH)


def _constant(node: onnx.NodeProto) -> Tensor:
    forms = [attribute.name for attribute in node.attribute]
    if len(forms) != 1 or not re.fullmatch(r"value(_floats?|_ints?)?", forms[0]):
        raise UnsupportedModel(
            f"the ONNX constant {node.output[0]} is given as {listed(forms)}, not as numbers"
        )
    value = _attribute(node.attribute[0])
    wide = torch.long if "int" in forms[0] else torch.float64
    return value if isinstance(value, Tensor) else torch.tensor(value, dtype=wide)


def _attribute(attribute: onnx.AttributeProto) -> Any:
    value = onnx.helper.get_attribute_value(attribute)
    if isinstance(value, onnx.TensorProto):
        return _tensor(value)
    return value.decode() if isinstance(value, bytes) else value


def _tensor(proto: onnx.TensorProto) -> Tensor:
    kind = onnx.TensorProto.DataType.Name(proto.data_type)
    if not re.fullmatch(r"B?FLOAT(16)?|DOUBLE|INT32|INT64|BOOL", kind):
        raise UnsupportedModel(f"the ONNX tensor {proto.name} has the type {kind}, which is not supported")
    wide = np.int64 if kind in ("INT32", "INT64", "BOOL") else np.float64
    return torch.from_numpy(onnx.numpy_helper.to_array(proto).astype(wide))
