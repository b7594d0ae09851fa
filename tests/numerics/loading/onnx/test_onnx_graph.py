import json
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

from numerics import UnsupportedModel
from numerics.lipschitz_bounds.capture.recording import capture
from numerics.lipschitz_bounds.capture.replica import Replica
from numerics.loading.model_source import ModelSource

onnx = pytest.importorskip("onnx")


parser = pytest.importorskip("onnx.parser")


reference = pytest.importorskip("onnx.reference")


pytestmark = [pytest.mark.usefixtures("run"), pytest.mark.filterwarnings("ignore")]


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(
            nn.BatchNorm2d(2),
            nn.Conv2d(2, 4, 3, padding=1, padding_mode="reflect", groups=2),
            nn.PReLU(4),
            nn.MaxPool2d(2),
            nn.ConvTranspose2d(4, 8, 3, stride=2, padding=1, output_padding=1),
            nn.SiLU(),
            nn.AvgPool2d(2),
            nn.PixelShuffle(2),
        )
        self.body[0].running_var.fill_(3)
        self.head = nn.Sequential(nn.Dropout(), nn.Linear(4, 3), nn.GELU(), nn.ReLU6())

    def forward(self, x):
        finer = nn.functional.interpolate(x[:, :, ::2, 2:], scale_factor=2)
        pooled = nn.functional.adaptive_avg_pool2d(torch.cat([x + self.body(x), finer], 1), 1)
        return self.head(pooled.view(x.size(0), -1))


@pytest.mark.parametrize(("batch", "dynamic"), [(1, False), (2, False), (1, True)])
def test_what_torch_exports_computes_the_same(run, batch, dynamic):
    torch.manual_seed(0)
    model, x = Block().eval(), torch.randn(5, 2, 4, 4)
    axes = {"x": {0: "batch"}} if dynamic else None
    torch.onnx.export(model, (x[:batch],), "net.onnx", input_names=["x"], dynamic_axes=axes, dynamo=False)
    loaded = ModelSource("net.onnx").load(None)
    assert loaded.input_shape == (2, 4, 4)
    torch.testing.assert_close(loaded.model(x.double()).float(), model(x))
    if batch == 2:
        run("certify net.onnx --seconds 0")
        run("recheck certificate net.onnx")


def save(kind, shape, constants=(), *, opset=21, external=False, **attributes):
    stored = {f"c{i}": np.asarray(value) for i, value in enumerate(constants) if value is not None}
    inputs = ["x", *(f"c{i}" if value is not None else "" for i, value in enumerate(constants))]
    graph = onnx.helper.make_graph(
        [onnx.helper.make_node(kind, inputs, ["y"], **attributes)],
        "graph",
        [onnx.helper.make_tensor_value_info("x", onnx.TensorProto.DOUBLE, shape)],
        [onnx.helper.make_tensor_value_info("y", onnx.TensorProto.DOUBLE, ["n"])],
        [onnx.numpy_helper.from_array(value, name) for name, value in stored.items()],
    )
    model = onnx.helper.make_model(graph, opset_imports=[onnx.helper.make_opsetid("", opset)])
    onnx.save(model, "net.onnx", save_as_external_data=external, location="net.data", size_threshold=0)


def normal(*shape):
    return np.random.default_rng(len(shape)).normal(size=shape)


PLAIN = "Relu LeakyRelu Abs Neg Elu Celu Selu Sigmoid Tanh Erf Softplus HardSigmoid HardSwish Gelu Mish"


PLAIN += " Identity Dropout Flatten GlobalAveragePool"


CASES = [(kind, [], {}) for kind in PLAIN.split()] + [
    *((kind, [normal(4, 1, 1)], {}) for kind in ("Add", "Sub", "Mul", "Div", "Max", "Min", "Sum", "PRelu")),
    ("MatMul", [normal(6, 2)], {}),
    ("Clip", [None, 0.5], {}),
    ("Clip", [], {"opset": 9, "min": -0.5}),
    ("Conv", [normal(2, 2, 2, 3), normal(2)], {"group": 2, "pads": [0, 1, 2, 0], "dilations": [2, 1]}),
    ("Conv", [normal(2, 4, 3, 2)], {"auto_pad": "SAME_UPPER", "strides": [2, 1]}),
    ("Conv", [normal(2, 4, 3, 2)], {"auto_pad": "SAME_LOWER", "strides": [2, 1]}),
    ("ConvTranspose", [normal(4, 2, 3, 3)], {"strides": [2, 2], "pads": [0, 1, 2, 0]}),
    ("MaxPool", [], {"kernel_shape": [3, 3], "strides": [2, 2], "auto_pad": "SAME_UPPER"}),
    ("MaxPool", [], {"kernel_shape": [3, 3], "strides": [2, 2], "ceil_mode": 1}),
    ("AveragePool", [], {"kernel_shape": [3, 2], "pads": [1, 0, 1, 0]}),
    ("Pad", [[0, 0, 1, 2, 0, 0, 3, 0]], {"mode": "edge"}),
    ("Pad", [[1, 2], 0.5, [1]], {}),
    ("Resize", [None, np.float32([1, 1, 3, 2])], {}),
    ("Resize", [None, None, [1, 4, 8, 18]], {"mode": "linear"}),
    ("Resize", [None, np.float32([1, 1, 2, 2])], {"mode": "cubic"}),
    ("Resize", [None, np.float32([1, 2, 3, 1])], {}),
    ("Resize", [None, np.float32([1, 2, 3, 1])], {"mode": "linear"}),
    (
        "Resize",
        [None, np.float32([1, 2, 2, 1])],
        {"mode": "cubic", "coordinate_transformation_mode": "align_corners"},
    ),
    (
        "Resize",
        [None, np.float32([3, 2])],
        {"mode": "linear", "coordinate_transformation_mode": "asymmetric", "axes": [3, 2]},
    ),
    ("Pad", [[0, 1, 2, 0, 0, 3, -1, 0]], {"mode": "reflect"}),
    ("Pad", [[0, 5, 0, 2, 0, 0, 0, -3]], {"mode": "wrap"}),
    ("PRelu", [normal(6)], {}),
    ("PRelu", [normal(4, 1, 6)], {}),
    ("AveragePool", [], {"kernel_shape": [2, 3], "strides": [1, 2], "auto_pad": "SAME_UPPER"}),
    ("AveragePool", [], {"kernel_shape": [3, 2], "pads": [2, 0, 2, 1], "count_include_pad": 1}),
    ("ConvTranspose", [normal(4, 2, 3, 2), normal(2)], {"strides": [2, 2], "auto_pad": "SAME_UPPER"}),
    ("ConvTranspose", [normal(4, 2, 3, 4), normal(2)], {"strides": [2, 1], "auto_pad": "SAME_LOWER"}),
    (
        "ConvTranspose",
        [normal(4, 2, 3, 3)],
        {"strides": [2, 2], "auto_pad": "SAME_UPPER", "output_shape": [8, 11]},
    ),
    ("DepthToSpace", [], {"blocksize": 2}),
    ("SpaceToDepth", [], {"blocksize": 2}),
    ("Reshape", [[0, 2, -1]], {}),
    ("Transpose", [], {"perm": [0, 2, 3, 1]}),
    ("Unsqueeze", [[-1, 1]], {}),
    ("ReduceMean", [[-1, 2]], {"keepdims": 0}),
    ("ReduceSum", [], {"opset": 11, "axes": [1]}),
    ("ReduceMax", [[1, -1]], {}),
    ("ReduceMin", [], {"opset": 13, "axes": [2], "keepdims": 0}),
    ("Expand", [[1, 2, 1, 1, 1, 6]], {}),
    ("Tile", [[1, 2, 1, 3]], {}),
    ("Slice", [[-2, 1], [-99, 99], [2, 3], [-1, 2]], {}),
    ("Gather", [[[0, -1]]], {"axis": 2}),
]


@pytest.mark.parametrize(("kind", "constants", "attributes"), CASES, ids=[case[0] for case in CASES])
def test_operators_match_the_reference_implementation(kind, constants, attributes):
    x = 2 * normal(1, 4, 4, 6)
    save(kind, x.shape, constants, **attributes)
    (expected,) = reference.ReferenceEvaluator("net.onnx").run(None, {"x": x})
    model = ModelSource("net.onnx").load(None).model
    np.testing.assert_allclose(model(torch.tensor(x)), expected, atol=1e-5)
    capture(Replica(model, x.shape[1:]))  # raises if the translation uses an operation without a bound


@pytest.mark.parametrize(
    ("kind", "shape", "options"), [("Gemm", ["n", 2], {"alpha": 1.0}), ("MatMul", [2], {})]
)
def test_a_known_constant_with_external_data(run, kind, shape, options):
    save(kind, shape, [[[3.0], [4.0]]], external=True, **options)
    run("certify net.onnx --seconds 0")
    bracket = json.loads(Path("certificate/results.json").read_text())["lipschitz"]
    assert 4.999 < bracket["lower"] <= 5 <= bracket["upper"] < 5.001
    assert list(json.loads(Path("certificate/results.json").read_text())["files"]) == ["net.onnx", "net.data"]
    Path("net.data").unlink()
    assert "net.data" in run("certify net.onnx", 2)


@pytest.mark.parametrize(
    ("kind", "constants", "attributes", "error", "cause"),
    [
        ("Floor", [], {}, UnsupportedModel, "Floor"),
        ("Relu", [], {"domain": "custom"}, UnsupportedModel, "custom.Relu"),
        ("ConvTranspose", [normal(1, 1, 2)], {"output_shape": [6]}, ValueError, "a stride or more"),
        (
            "ConvTranspose",
            [normal(1, 1, 1)],
            {"strides": [2], "auto_pad": "SAME_UPPER"},
            ValueError,
            "disagree",
        ),
        ("Pad", [[0, 0, 3, 0, 0, -2]], {"mode": "wrap"}, ValueError, "disagree"),
        ("Pad", [[0, 0, -2, 0, 0, 2]], {"mode": "reflect"}, ValueError, "disagree"),
        ("Pad", [[0, 0, 10**12, 0, 0, 0]], {"mode": "edge"}, ValueError, "too large"),
        ("Tile", [[1, 10**5, 10**5]], {}, ValueError, "too large"),
        ("Expand", [[1, 10**10, 4]], {}, ValueError, "too large"),
        ("Resize", [None, np.float32([1, 1, 2**31])], {}, ValueError, "too large"),
        ("Relu", [], {"gain": 2.0}, ValueError, "gain"),
        ("Cast", [], {"to": 7}, ValueError, "INT64"),
        ("Resize", [None, np.float32([1, 1, 1.5])], {}, ValueError, "whole factors"),
        ("Dropout", [0.5, True], {}, ValueError, "training_mode"),
        ("Softmax", [], {}, UnsupportedModel, "without its final softmax"),
        ("Clip", [np.inf, 1.0], {}, ValueError, "no real number"),
        ("MaxPool", [], {"kernel_shape": [1], "pads": [1, 0]}, ValueError, "smaller than its kernel"),
        (
            "MaxPool",
            [],
            {"kernel_shape": [2], "dilations": [2], "auto_pad": "SAME_UPPER"},
            ValueError,
            "dilations",
        ),
        ("Conv", [normal(1, 1, 1)], {"strides": [4], "auto_pad": "SAME_UPPER"}, ValueError, "disagree"),
        (
            "MaxPool",
            [],
            {"kernel_shape": [3], "strides": [4], "auto_pad": "SAME_UPPER"},
            ValueError,
            "disagree",
        ),
        ("Slice", [[-1], [2**63 - 1], [2], [-1]], {}, ValueError, "disagree"),
        ("Add", [[np.nan]], {}, ValueError, "c0 holds NaN"),
    ],
)
def test_refusals_name_their_cause(kind, constants, attributes, error, cause):
    save(kind, [1, 1, 4], constants, **attributes)
    with pytest.raises(error, match=cause):
        ModelSource("net.onnx").load(None)


def test_an_open_shape_and_a_truncated_file(run):
    save("Relu", ["n", 1, "width"])
    assert "all inputs of shape 1,?" in run("certify net.onnx --seconds 0")
    assert "1,?" in run("certify net.onnx --input-shape 2,3", 2)
    Path("net.onnx").write_bytes(Path("net.onnx").read_bytes()[:30])
    assert "truncated" in run("certify net.onnx", 2)


def write(graph, file="net.onnx"):
    onnx.save(parser.parse_model(f'<ir_version: 10, opset_import: ["" : 21]> graph {graph}'), file)


@pytest.mark.parametrize(
    "body",
    [
        # Only the last row is steep.
        "<float[5, 1] c = {1, 1, 1, 1, 100}> { y = Mul(x, c) }",
        # The rows meet only in a neuron that is off for ordinary inputs.
        "<int64[1] axis = {0}, float far = {1e6}> "
        "{ s = ReduceSum(x, axis)  d = Sub(s, far)  r = Relu(d)  y = Add(x, r) }",
    ],
)
def test_a_first_axis_that_is_no_batch_axis(run, body):
    write(f"(float[5, 2] x) => (float[5, 2] y) {body}")
    assert "whole shape" in run("certify net.onnx --seconds 0", 2)
    run("certify net.onnx --input-shape 5,2 --seconds 0 --max-lipschitz 5.9", 1)


def test_an_input_of_integers(run):
    write("(int64[n, 2] x) => (int64[n, 2] y) <int64 c = {2}> { y = Div(x, c) }")
    assert "INT64" in run("certify net.onnx", 2)
    write("(uint8[n, 2] x) => (float[n, 2] y) <float c = {2}> { z = Cast<to = 1>(x)  y = Div(z, c) }")
    assert "UINT8, and is read as real" in run("certify net.onnx --seconds 0 --max-lipschitz 0.501")


@pytest.mark.parametrize(
    "body",
    [
        "m = ReduceSum<keepdims = 0>(x)  y = Clip(x, m)",
        "m = ReduceSum<keepdims = 0>(x)  p = Constant<value_ints = [0, 1, 0, 0]>()  y = Pad(x, p, m)",
        "m = ReduceSum<keepdims = 0>(x)  y = PRelu(x, m)",
        'y = Constant<value_string = "text">()',
    ],
)
def test_settings_must_be_constant_numbers(run, body):
    write(f"(float[1, 2] x) => (float[1, n] y) {{ {body} }}")
    assert run("certify net.onnx --seconds 0", 2).startswith("error:")


def test_softplus_as_the_dynamo_exporter_spells_it(run):
    body = "{ s = Softplus(x)  g = Greater(x, level)  y = Where(g, x, s) }"
    write(f"(float[n, 2] x) => (float[n, 2] y) <float level = {{20}}> {body}")
    assert "smooth function" in run("certify net.onnx --seconds 0 --max-lipschitz 1.001")
    write(f"(float[n, 2] x) => (float[n, 2] y) <float level = {{1}}> {body}")
    assert "cannot bound" in run("certify net.onnx", 2)


def test_the_factors_of_a_resize_are_not_randomised():
    save("Resize", [1, 1, 4], [None, np.float32([1, 1, 2])])
    assert not list(ModelSource("net.onnx").load(None).model.parameters())


@pytest.mark.parametrize(("mode", "expected"), [("nearest", [0, 0, 4, 4]), ("linear", [0, 2, 4, 4])])
def test_resize_in_opset_10(mode, expected):
    save("Resize", [1, 1, 2], [np.float32([1, 1, 2])], opset=10, mode=mode)
    assert ModelSource("net.onnx").load(None).model(torch.tensor([[[0.0, 4]]]).double()).tolist() == [
        [expected]
    ]


@pytest.mark.parametrize(("length", "expected"), [(4, [12, 23, 30, 40]), (6, [11, 12, 23, 30, 40, 10])])
def test_the_output_shape_of_a_transposed_convolution(length, expected):
    """The whole output is [1, 2, 3 + 10, 20, 30] plus the bias. An odd cut takes more in front."""
    save("ConvTranspose", [1, 1, 2], [[[[1.0, 2, 3]]], [10.0]], strides=[2], output_shape=[length])
    found = ModelSource("net.onnx").load(None).model(torch.tensor([[[1.0, 10]]]).double()).flatten().tolist()
    assert found == expected


def test_mish_as_the_torchscript_exporter_spells_it(run):
    torch.onnx.export(nn.Sequential(nn.Mish()), (torch.zeros(1, 2),), "net.onnx", dynamo=False)
    run("certify net.onnx --seconds 0 --max-lipschitz 1.089")
    run("recheck certificate net.onnx --max-lipschitz 1.088", 1)


@pytest.mark.parametrize(("divisor", "compared", "status"), [(5, "z", 0), (4, "z", 2), (5, "d", 2)])
def test_softplus_with_a_beta(run, divisor, compared, status):
    constants = f"<float beta = {{5}}, float divisor = {{{divisor}}}, float level = {{20}}>"
    body = "z = Mul(x, beta)  s = Softplus(z)  d = Div(s, divisor)"
    body += f"  g = Greater({compared}, level)  y = Where(g, x, d)"
    write(f"(float[n, 2] x) => (float[n, 2] y) {constants} {{ {body} }}")
    printed = run("certify net.onnx --seconds 0 --max-lipschitz 1.001", status)
    assert ("cannot bound" if status else "at most 4.2e-10") in printed


class Applied(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return 2 * self.function(x)


def max_min(x):
    first, second = x.chunk(2, 1)
    return torch.cat([torch.maximum(first, second), torch.minimum(first, second)], 1)


@pytest.mark.parametrize(
    "function",
    [
        nn.Softshrink(0.25),
        lambda x: x.sign() * (x.abs() - 0.25).relu(),
        lambda x: (x >= 0.25).float() * (x - 0.25) + (x <= -0.25).float() * (x + 0.25),
        lambda x: torch.where((x < 0.25) & ~(x < -0.25), 0.0, x - 0.25 * x.sign()),
        lambda x: x[:, :, 1:-1, 2:],
        max_min,
    ],
)
def test_spelt_out_operations_at_every_size(run, function):
    model = Applied(function)
    x = torch.randn(3, 2, 5, 6, generator=torch.Generator().manual_seed(0))
    axes = {"x": {0: "batch", 2: "height", 3: "width"}}
    torch.onnx.export(model, (x[:1],), "net.onnx", input_names=["x"], dynamic_axes=axes, dynamo=False)
    torch.testing.assert_close(ModelSource("net.onnx").load(None).model(x.double()).float(), model(x))
    assert "shape 2,?,?" in run("certify net.onnx --seconds 0 --max-lipschitz 2.01")
    run("recheck certificate net.onnx --max-lipschitz 1.99", 1)


def test_a_switch_must_not_jump_or_hide_another_row(run):
    write("(float[n, 2] x) => (float[n, 2] y) { y = Sign(x) }")
    assert "cannot bound sign" in run("certify net.onnx --seconds 0", 2)
    constants = "<int64[1] axis = {0}, float far = {1e6}>"
    body = "s = ReduceSum(x, axis)  g = Greater(s, far)  y = Where(g, s, x)"
    write(f"(float[5, 2] x) => (float[5, 2] y) {constants} {{ {body} }}")
    assert "needs a batch of 1" in run("certify net.onnx --seconds 0", 2)


@pytest.mark.parametrize("whole", ["Cast <to = 6> (g)", "Where(g, one, zero)"])
def test_no_integer_depends_on_the_input(run, whole):
    """The product wraps around to 0 in 32 bits, so the terms do not cancel, and the graph jumps."""
    constants = "<float far = {1e6}, float jump = {4294967296}, "
    constants += "int32 root = {65536}, int32 one = {1}, int32 zero = {0}>"
    body = f"g = Greater(x, far)  k = {whole}  a = Mul(k, root)  b = Mul(a, root)  c = Cast <to = 1> (b)"
    body += "  h = Cast <to = 1> (g)  d = Mul(h, jump)  e = Sub(d, c)  y = Add(x, e)"
    write(f"(float[n, 1] x) => (float[n, 1] y) {constants} {{ {body} }}")
    assert reference.ReferenceEvaluator("net.onnx").run(None, {"x": np.float32([[2e6]])})[0] > 2**32
    assert "wrap around" in run("certify net.onnx --seconds 0", 2)


def test_a_centre_fixes_the_dynamic_axes(run):
    write("(float[n, 1, length] x) => (float[n, 1, length] y) { y = Tanh(x) }")
    np.save("centre.npy", np.ones(7))
    assert "shape 1,7 within" in run("certify net.onnx --center centre.npy --radius 0.1 --seconds 0")
    run("recheck certificate net.onnx")


def test_linked_external_data_names_the_link(run):
    save("MatMul", [2], [[[3.0], [4.0]]], external=True)
    Path("net.data").rename("blob")
    Path("net.data").symlink_to("blob")
    assert "a symbolic link" in run("certify net.onnx", 2)
