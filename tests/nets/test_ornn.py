import copy
import io

import pytest
import torch
from torch.autograd import forward_ad
from torch.func import functional_call

import nets
from nets import factors as factored

DEVICES = ["cpu", *(["cuda"] if torch.cuda.is_available() else [])]


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture(params=["torch", "numba"])
def kernel(request):
    if request.param == "numba":
        pytest.importorskip("numba")
    with nets.kernels.using(request.param):
        yield


def random(*shape):
    return torch.randn(shape, dtype=torch.float64) / shape[-1] ** 0.5


def gradients(output, net, **options):
    return torch.autograd.grad(output.sin().sum(), list(net.parameters()), **options)


@pytest.mark.usefixtures("kernel")
def test_a_network_computed_by_hand():
    one = torch.ones(2, 1, 1, dtype=torch.float64)
    net = nets.ORNN.from_matrices(B0=one, A1=-3 * one, b0=one[:, 0], h0=one[0, 0], leak=0.5)
    X = 4 * one[:1]
    assert net.states(X).flatten().tolist() == [1, 1 + 4 - 1.5, 1 + 14 - 5.25]
    assert net(X).dtype == torch.float64
    net.truncation = 2
    assert net(X).item() == 2


def test_projections_in_several_blocks(monkeypatch, transcription):
    monkeypatch.setattr(nets.readers, "BLOCK_BYTES", 1)
    net, X = nets.ORNN(16, 11, 1).double(), random(2, 16, 16)
    torch.testing.assert_close(gradients(net(X), net), gradients(transcription(net, X), net))


@pytest.mark.parametrize("wrap", [nets.Toeplitz, lambda column: nets.Toeplitz(column).dense()])
@pytest.mark.parametrize("of_input", [False, True])
@pytest.mark.usefixtures("kernel")
def test_first_and_second_derivatives(wrap, of_input):
    net = nets.ORNN(3, 2, 1, leak=0.1).double()

    def output(factors, biases, column):
        return functional_call(net, {"factors": factors, "biases": biases}, wrap(column))

    arguments = (net.factors, net.biases, random(2, 3).requires_grad_(of_input))
    assert torch.autograd.gradcheck(output, arguments, check_batched_grad=True, fast_mode=True)
    assert torch.autograd.gradgradcheck(output, arguments, fast_mode=True)


@pytest.mark.usefixtures("kernel")
def test_forward_derivatives_and_vmap():
    net, X, direction = nets.ORNN(4, 3).double(), random(5, 4, 4), random(5, 4, 4)
    torch.testing.assert_close(torch.vmap(net)(X), net(X))
    torch.testing.assert_close(torch.vmap(lambda c: net(nets.Toeplitz(c)))(X[0]), net(nets.Toeplitz(X[0])))
    with forward_ad.dual_level():
        tangent = forward_ad.unpack_dual(net(forward_ad.make_dual(X, direction))).tangent
    torch.testing.assert_close(tangent, (net(X + 1e-6 * direction) - net(X - 1e-6 * direction)) / 2e-6)


@pytest.mark.parametrize("batch", [(), (0,), (2, 3)])
@pytest.mark.usefixtures("kernel")
def test_any_batch_shape(batch, transcription):
    net, columns = nets.ORNN(4, 2).double(), random(*batch, 4)
    expected = transcription(net, nets.Toeplitz(columns).dense().view(-1, 4, 4)).view(*batch, 4)
    torch.testing.assert_close(net(nets.Toeplitz(columns).dense()), expected)
    torch.testing.assert_close(net(nets.Toeplitz(columns)), expected)


def test_operators_act_as_their_matrices():
    net, diagonals = nets.ORNN(5, 3).double(), random(2, 5)
    left, right = random(2, 5, 2), random(2, 5, 2)
    free = nets.MatrixFree(lambda h: diagonals * h.roll(1, -1), (2, 5, 5))
    torch.testing.assert_close(net(nets.LowRank(left, right)), net(left @ right.mT))
    torch.testing.assert_close(net(free), net(diagonals.diag_embed().roll(-1, -1)))
    torch.testing.assert_close(net(free), net(free.dense(dtype=torch.float64)))


def test_a_huge_toeplitz_network_forms_no_matrix():
    n = 2**16
    net = nets.ORNN(n, 2, 1, fixed={"A0": 1, "A1": -0.5})
    net(nets.Toeplitz(torch.randn(1, n) / n**0.5)).square().sum().backward()
    assert net.factors.grad.abs().sum() > 0
    assert net.fixed.dense.numel() == 0


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.usefixtures("kernel")
def test_autocast_stays_near_full_precision(device):
    net, X = nets.ORNN(8, 3, device=device), nets.Toeplitz(torch.randn(4, 8, device=device) / 4)
    for operator in (X, X.dense()):
        with torch.autocast(device, torch.bfloat16):
            output = net(operator)
        torch.testing.assert_close(output.float(), net(operator), atol=0.02, rtol=0.02)
        assert all(gradient.isfinite().all() for gradient in gradients(output, net))


@pytest.mark.parametrize("options", [{}, {"level": 2, "learn_leak": True, "fixed": {"B1": torch.ones(8, 8)}}])
def test_no_tensor_is_made_on_another_device(options):
    net, column = nets.ORNN(8, 2, 1, device="meta", **options), torch.empty(3, 8, device="meta")
    for X in (nets.Toeplitz(column), nets.Toeplitz(column).dense()):
        assert all(gradient.is_meta for gradient in gradients(net(X) + net.penalty(), net))
    assert nets.WaveORNN(8, 2).to("meta")(nets.Toeplitz(column)).is_meta


@pytest.mark.usefixtures("kernel")
def test_compilation_captures_one_graph():
    net, X = nets.ORNN(4, 2, truncation=1.0), nets.Toeplitz(torch.randn(3, 4))
    captured = torch.compile(net, fullgraph=True, backend="eager")
    for operator in (X, X.dense()):
        torch.testing.assert_close(gradients(captured(operator), net), gradients(net(operator), net))


def test_a_state_dict_carries_the_fixed_parts():
    saved = nets.ORNN(3, 2, fixed={"B0": random(2, 3, 3), "A1": 0.1}, h0=random(3), learn_leak=True, leak=0.2)
    file = io.BytesIO()
    torch.save(saved.state_dict(), file)
    loaded, X = nets.ORNN(3, 2, learn_leak=True), torch.randn(2, 3, 3)
    loaded.load_state_dict(torch.load(io.BytesIO(file.getvalue())))
    assert torch.equal(loaded(X), saved(X))
    assert torch.equal(copy.deepcopy(saved)(X), saved(X))


def test_matrices_round_trip():
    net, X = nets.ORNN(4, 3, level=2, shared=(0, 1, 0), leak=0.4).double(), random(2, 4, 4)
    torch.testing.assert_close(nets.ORNN.from_matrices(**net.matrices())(X), net(X))
    rebuilt = nets.ORNN.from_matrices(**net.matrices("fixed"), factors=net.factors[[0, 1, 0]])
    torch.testing.assert_close(rebuilt(X), net(X))
    torch.testing.assert_close(rebuilt.penalty(), net.penalty())


def test_a_learned_slope_stays_in_the_unit_interval():
    net = nets.ORNN(2, 1, learn_leak=True)
    for raw, slope in [(0.0, 0.0), (-0.25, 0.25), (1.0, 1.0), (1.25, 0.75), (6.5, 0.5)]:
        net.raw_leak.data.fill_(raw)
        assert net.leak == slope
        assert torch.autograd.grad(net.leak, net.raw_leak)[0].abs() == 1


def test_the_regulariser_and_the_parameter_set():
    net = nets.ORNN(2, 3, 1, shared=True, fixed={"A0": -2, "B1": torch.tensor([[0.0, 3], [0, 0]])})
    with torch.no_grad():
        net.factors.zero_()[0, 0, 3, :, 0] = torch.tensor([[3.0, 4], [0, 0.5]])
        net.biases.zero_()[0, 1, 0] = 0.25
    assert net.penalties().tolist() == [[0, 2.75]] * 3
    assert (net.c0(), net.count_nonzero(), net.in_theta()) == (5.25, 2, False)
    assert net.project_().in_theta()
    assert net.penalty().item() == pytest.approx(3 * 0.75)
    assert net.shrink_(0.4).count_nonzero() == 1
    assert net.penalty().item() == pytest.approx(3 * 0.2)


def test_svd_factors_give_the_sum_of_root_singular_values():
    matrices = random(2, 4, 4)
    factors = factored.svd_factors(matrices)
    torch.testing.assert_close(factored.multiply_out(factors), matrices)
    torch.testing.assert_close(factored.penalty(factors), torch.linalg.svdvals(matrices).sqrt().sum(-1))


def test_the_standard_network_is_an_ornn_on_diagonal_matrices():
    standard, x = nets.StandardNetwork([3, 3, 3], leak=0.2), torch.randn(4, 3)
    skip, weight, bias = (
        torch.stack(p) for p in zip(*(l.parameters() for l in standard.layers), strict=True)
    )
    first = torch.tensor([1.0, 0])[:, None, None]
    net = nets.ORNN.from_matrices(
        A0=(1 - first) * skip,
        B0=first * skip,
        A1=(1 - first) * weight,
        B1=first * weight,
        b1=bias,
        h0=torch.ones(3),
        leak=0.2,
    )
    torch.testing.assert_close(net(x.diag_embed()), standard(x))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: nets.ORNN(0, 1), "n must be"),
        (lambda: nets.ORNN(2, 1.5), "depth must be"),
        (lambda: nets.ORNN(2, 1, leak=2), "leak"),
        (lambda: nets.ORNN(2, 1, truncation=0), "truncation"),
        (lambda: nets.ORNN(2, 2, shared=(0, 2)), "skipping none"),
        (lambda: nets.ORNN(2, 1, fixed={"C": 1}), "named"),
        (lambda: nets.ORNN(2, 1, fixed={"A0": float("nan")}), "not finite"),
        (lambda: nets.ORNN(2, 1, fixed={"A0": torch.ones(3, 3)}), "A0 must have shape"),
        (lambda: nets.ORNN.from_matrices(A0=torch.ones(2, 2)), "one shape"),
        (lambda: nets.ORNN.from_matrices(A0=torch.ones(1, 2, 2), b1=torch.ones(2)), "b1 must have shape"),
        (lambda: nets.ORNN(2, 1)(torch.ones(1, 3, 3)), "2 x 2"),
        (lambda: nets.ORNN(2, 1)(torch.ones(5, 2)), "square"),
        (lambda: nets.ORNN(2, 1)(torch.ones(1, 2, 2).double()), "float64"),
        (lambda: nets.ORNN(2, 1)(torch.ones(1, 2, 2).numpy()), "ndarray"),
        (lambda: nets.ORNN(2, 1)(nets.MatrixFree(torch.sum, (1, 2, 2))), "keep the shape"),
        (lambda: nets.Toeplitz(torch.arange(3)), "floating-point"),
        (lambda: nets.LowRank(torch.ones(3, 1), torch.ones(3, 2)), "share a shape"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
