"""The module that runs an ONNX graph."""

import inspect
import math
import re
from typing import Any

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from numerics.lipschitz_bounds import UnsupportedModel
from numerics.lipschitz_bounds.capture.shadow import MAX_ENTRIES
from numerics.loading.arrays import listed
from numerics.loading.onnx.onnx_operators import OPERATORS

# The later inputs of these operators are settings, which PAC-Bayes must not randomise.
_WITH_SETTINGS = ("Resize", "Clip", "Pad")


class OnnxNode(nn.Module):
    """One operator. It is a module so that the report can name it."""

    def __init__(self, node: onnx.NodeProto) -> None:
        super().__init__()
        self.kind = node.op_type
        self.label = f"{node.op_type} node {node.name or node.output[0]!r}"
        self.inputs = list(node.input)
        self.outputs = list(node.output)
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
        # Expand takes no memory until it is read. An open length is no integer, and stands for one pixel.
        check_entries(self.label, math.prod(n for n in results[0].shape if type(n) is int) // rows)
        return {name: value for name, value in zip(self.outputs, results, strict=False) if name}


class OnnxModule(nn.Module):
    """The graph in float64. `batch` is the size that its shapes fix: None for any, 0 for no batch axis."""

    def __init__(self, graph: onnx.GraphProto, source: str) -> None:
        super().__init__()
        self.source = source
        self.results = [output.name for output in graph.output]
        self.batch: int | None = None
        self.stored: dict[str, str] = {}
        settings = {name for node in graph.node if node.op_type in _WITH_SETTINGS for name in node.input[1:]}
        for initializer in graph.initializer:
            self._store(initializer.name, _tensor(initializer), learned=initializer.name not in settings)
        for index, node in enumerate(graph.node):
            if node.op_type == "Constant":
                self._store(node.output[0], _constant(node), learned=False)
            else:
                self.add_module(f"{index} {node.name or node.op_type}".replace(".", "_"), OnnxNode(node))

    def _store(self, name: str, value: Tensor, *, learned: bool) -> None:
        if value.isnan().any() or (learned and value.ndim and value.isinf().any()):
            raise ValueError(f"the ONNX tensor {name} holds NaN or infinite values")
        key = f"tensor{len(self.stored)}"
        self.stored[name] = key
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
        if batch == 0:
            return [y[None] for y in self.run(part[0])]
        if batch == 1:
            return [y if y.shape[:1] == (1,) else y[None] for y in self.run(part)]
        outputs = self.run(part[torch.arange(batch) % len(part)])
        return [y[: len(part)] for y in outputs]

    def run(self, x: Tensor) -> list[Tensor]:
        values: dict[str, Any] = {name: getattr(self, key) for name, key in self.stored.items()}
        values[self.source] = x
        values[""] = None  # an input that is left out
        nodes: Any = self.children()
        try:
            for node in nodes:
                values |= node(*(values[name] for name in node.inputs), rows=len(x))
            return [values[name] for name in self.results]
        except KeyError as error:
            raise UnsupportedModel(f"the ONNX graph reads {error}, a secondary output of a node") from error


def check_entries(label: str, count: int) -> None:
    if count > MAX_ENTRIES:
        raise ValueError(f"ONNX {label} is too large: {count:,} entries, and the limit is {MAX_ENTRIES:,}")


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
