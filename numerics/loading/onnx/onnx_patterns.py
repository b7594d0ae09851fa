"""Exporters spell some activations in operators that have no bound one by one. This joins them again."""

import onnx

from numerics.lipschitz_bounds.graph.activations import SOFTPLUS_JUMP, SOFTPLUS_THRESHOLD
from numerics.loading.onnx.onnx_operators import REAL, STANDARD


def fuse(graph: onnx.GraphProto) -> list[str]:
    """Rewrite `graph` in place. Returns notes for the report."""
    jump = _softplus(graph)
    _gated(graph)
    _single_lengths(graph)
    return (
        [f"Softplus is read as the smooth function, without its jump of at most {jump:.2g}."] if jump else []
    )


def modernise(graph: onnx.GraphProto, opset: int) -> None:
    """Rewrite Resize, whose inputs and defaults changed with opset 11, in place."""
    if opset >= 11:
        return
    for node in graph.node:
        if _is(node, "Resize"):
            node.input.insert(1, "")
            node.attribute.append(onnx.helper.make_attribute("coordinate_transformation_mode", "asymmetric"))
            node.attribute.append(onnx.helper.make_attribute("nearest_mode", "floor"))


def _is(node: onnx.NodeProto, kind: str) -> bool:
    return node.op_type == kind and node.domain in STANDARD


class _Makers:
    """Finds the node that made a value, and the values that are single numbers."""

    def __init__(self, graph: onnx.GraphProto) -> None:
        self._nodes = {node.output[0]: node for node in graph.node}
        tensors = {tensor.name: tensor for tensor in graph.initializer}
        for node in graph.node:
            if _is(node, "Constant") and [attribute.name for attribute in node.attribute] == ["value"]:
                tensors[node.output[0]] = node.attribute[0].t
        self.numbers = {
            name: float(onnx.numpy_helper.to_array(tensor))
            for name, tensor in tensors.items()
            if not tensor.dims and tensor.data_type in REAL
        }
        self.indices = {
            name: onnx.numpy_helper.to_array(tensor)
            for name, tensor in tensors.items()
            if list(tensor.dims) == [1] and tensor.data_type == onnx.TensorProto.INT64
        }

    def inputs(self, value: str, kind: str) -> list[str]:
        """The inputs of the node that made `value`, if it is of this kind; otherwise none."""
        node = self._nodes.get(value)
        while node is not None and _is(node, "Identity"):
            node = self._nodes.get(node.input[0])
        return list(node.input) if node is not None and _is(node, kind) else []

    def softplus_of(self, value: str, x: str) -> tuple[str, float] | None:
        """(z, beta), if `value` is Softplus(z) / beta with z = beta x."""
        if self.inputs(value, "Softplus") == [x]:
            return x, 1.0
        smooth, divisor = self.inputs(value, "Div") or ("", "")
        (scaled,) = self.inputs(smooth, "Softplus") or ("",)
        beta = self.numbers.get(divisor)
        factors = self.inputs(scaled, "Mul")
        if beta and x in factors and beta in map(self.numbers.get, factors):
            return scaled, beta
        return None


def _gated(graph: onnx.GraphProto) -> None:
    """Mul(x, Sigmoid(x)) and Mul(x, Tanh(Softplus(x))), in either order."""
    makers = _Makers(graph)
    for node in [node for node in graph.node if _is(node, "Mul")]:
        for x, gate in (list(node.input), list(node.input)[::-1]):
            (inner,) = makers.inputs(gate, "Tanh") or ("",)
            if makers.inputs(gate, "Sigmoid") == [x]:
                _replace(node, "Swish", x)
            elif makers.inputs(inner, "Softplus") == [x]:
                _replace(node, "Mish", x)


def _softplus(graph: onnx.GraphProto) -> float:
    """Where(Greater(z, 20), x, Softplus(z) / beta) with z = beta x. Returns the largest jump, or 0."""
    makers = _Makers(graph)
    replaced = set()
    jump = 0.0
    for node in [node for node in graph.node if _is(node, "Where")]:
        condition, x, otherwise = node.input
        compared, level = makers.inputs(condition, "Greater") or ("", "")
        scaled, beta = makers.softplus_of(otherwise, x) or (None, 1.0)
        if compared == scaled and makers.numbers.get(level, 0) >= SOFTPLUS_THRESHOLD:
            _replace(node, "Identity", otherwise)
            replaced.add(condition)
            jump = max(jump, SOFTPLUS_JUMP / abs(beta))
    _remove_unused(graph, replaced)
    return jump


def _single_lengths(graph: onnx.GraphProto) -> None:
    """Gather(Shape(x), [k]), as for `chunk`, reads the length k alone. The others may then be open."""
    makers = _Makers(graph)
    whole = {
        node.output[0]: node.input[0] for node in graph.node if _is(node, "Shape") and not node.attribute
    }
    for node in [node for node in graph.node if _is(node, "Gather")]:
        shape, index = node.input
        if shape in whole and index in makers.indices:
            (axis,) = makers.indices[index].tolist()
            _replace(node, "Shape", whole[shape])
            del node.attribute[:]
            node.attribute.append(onnx.helper.make_attribute("start", axis))
            if axis != -1:
                node.attribute.append(onnx.helper.make_attribute("end", axis + 1))
    _remove_unused(graph, set(whole))


def _remove_unused(graph: onnx.GraphProto, values: set[str]) -> None:
    used = {name for node in graph.node for name in node.input} | {output.name for output in graph.output}
    for node in [node for node in graph.node if node.output[0] in values - used]:
        graph.node.remove(node)


def _replace(node: onnx.NodeProto, kind: str, source: str) -> None:
    node.op_type = kind
    node.input[:] = [source]
