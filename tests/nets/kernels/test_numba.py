import subprocess
import sys

import pytest
import torch

import nets
from nets import routes
from nets.kernels import choice, operations, using

pytest.importorskip("numba")
pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit.*deprecated")
PHYSICAL = {"A0": 1, "B0": -0.1}


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def results(net, X, function=None):
    output = net(X) if function is None else function(X)
    return [output, *torch.autograd.grad(output.sin().sum(), list(net.parameters()))]


def route(net, X):
    node = net(X).grad_fn.name()
    return next((name for name in ("Kernel", "Fused") if name in node), "general")


@pytest.mark.parametrize("n", [32, 64])
@pytest.mark.parametrize("openmp", [True, False])
def test_threads_share_the_batch_and_change_no_output(monkeypatch, n, openmp):
    from nets.kernels.cpu import launch, passes, threads

    net, X, shares = nets.ORNN(n, 3, fixed=PHYSICAL), torch.randn(50, n, n) / n, []
    with using("numba"):
        alone = results(net, X)
        forward = passes.forward
        monkeypatch.setattr(passes, "forward", lambda *given: (shares.append(given[:2]), forward(*given)))
        monkeypatch.setattr(launch, "_PRODUCTS_PER_THREAD", 1)
        if not openmp:
            monkeypatch.setattr(threads, "_openmp_parallel", lambda: None)
        torch.set_num_threads(3)
        try:
            together = results(net, X)
            assert torch.get_num_threads() == 3
            with pytest.raises(ZeroDivisionError):
                threads.on_threads(lambda: 1 / 0, 3)
        finally:
            torch.set_num_threads(1)
    assert len(shares) >= 3
    assert together[0].equal(alone[0])
    torch.testing.assert_close(together, alone)


def test_the_choice_of_a_route():
    small, large = torch.zeros(2, 40, 40), torch.zeros(64, 40, 40)
    assert route(nets.ORNN(40, 4, fixed=PHYSICAL), large) == "Kernel"
    assert route(nets.ORNN(40, 4, fixed=PHYSICAL), small) == "general"
    assert route(nets.ORNN(40, 4), small) == "Fused"
    assert route(nets.ORNN(40, 4, rank=400), large) == "Fused"
    assert route(nets.ORNN(40, 4, level=2), large) == "general"
    assert route(nets.ORNN(40, 4), large.clone().requires_grad_()) == "general"
    assert route(nets.ORNN(512, 4), nets.Toeplitz(torch.zeros(8, 512))) == "Fused"
    with using("torch"):
        assert route(nets.ORNN(40, 4), large) == "Fused"
    with pytest.raises(ValueError, match="no kernel 'cuda'"), using("cuda"):
        pass


def test_a_numba_that_does_not_load_is_passed_over(monkeypatch):
    monkeypatch.setitem(operations.LAUNCHERS, "numba", "no_such_module")
    operations.launcher.cache_clear()
    monkeypatch.setattr(choice, "_numba_loads", choice._numba_loads.__wrapped__)
    net, X = nets.ORNN(40, 4), torch.zeros(64, 40, 40)
    with pytest.warns(UserWarning, match="without their kernel"):
        assert route(net, X) == "Fused"
    with pytest.raises(ImportError, match="extra `fast`"), using("numba"):
        net(X)


def test_small_networks_load_no_compiler():
    program = (
        "import sys, torch, nets\n"
        "nets.ORNN(4, 3)(torch.ones(100, 4, 4)).sum().backward()\n"
        "sys.exit(bool({'numba', 'triton', 'torch._dynamo'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


@pytest.mark.parametrize("n", [5, 40])
def test_the_kernel_is_one_node_of_a_compiled_graph(n):
    from torch._dynamo.backends.common import aot_autograd

    graphs = []

    def keep(graph, inputs):
        graphs.append(graph.code)
        return torch._functorch.aot_autograd.make_boxed_func(graph.forward)

    torch._dynamo.reset()
    net = nets.ORNN(n, 3, fixed=PHYSICAL, shared=(0, 1, 0), leak=0.1, learn_leak=True)
    compiled = torch.compile(net, fullgraph=True, backend=aot_autograd(fw_compiler=keep))
    with using("numba"):
        for batch in (3, 20, 40):
            X = torch.randn(batch, n, n) / n
            torch.testing.assert_close(results(net, X, compiled), results(net, X))
    assert ["lemmacheck.ornn.default" in graphs[0], "lemmacheck.ornn_backward" in graphs[1]] == [True, True]


@pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning")
def test_what_traces_a_network_sees_ordinary_operations():
    from torch.fx.experimental.proxy_tensor import make_fx

    net, X = nets.ORNN(4, 2, fixed=PHYSICAL), torch.randn(3, 4, 4)
    with using("numba"):
        for traced in (make_fx(net)(X), torch.export.export(net, (X,)).module(), torch.jit.trace(net, X)):
            assert "lemmacheck." not in traced.code
            torch.testing.assert_close(traced(X), net(X))


def test_rows_of_a_jacobian_under_vmap():
    net, X = nets.ORNN(4, 2, fixed=PHYSICAL).double(), torch.randn(1, 4, 4).double()
    with using("numba"):
        output = net(X)[0]
        (found,) = torch.vmap(lambda row: torch.autograd.grad(output, net.factors, row))(
            torch.eye(4).double()
        )
        wanted = torch.func.jacrev(lambda w: torch.func.functional_call(net, {"factors": w}, X)[0])(
            net.factors
        )
    torch.testing.assert_close(found, wanted)


@pytest.mark.parametrize("n", [5, 40])
def test_a_sample_that_is_not_finite_spoils_no_other(n):
    net, X = nets.ORNN(n, 3, fixed=PHYSICAL), torch.randn(5, n, n)
    with using("numba"), torch.inference_mode():
        clean = net(X)
        X[2, 0, 0] = torch.nan
        spoilt = net(X)
    assert spoilt[2].isnan().all() and spoilt[[0, 1, 3, 4]].equal(clean[[0, 1, 3, 4]])


def test_parts_that_do_not_fit_never_reach_the_kernel():
    net = nets.ORNN(4, 2, fixed={"B0": torch.randn(4, 4)})
    net.fixed.dense = net.fixed.dense[:0]
    with using("numba"), pytest.raises(ValueError, match="not among its 0"):
        net(torch.ones(4, 4))
    net.h0 = torch.ones(1)
    with using("numba"), pytest.raises(ValueError, match="do not fit"):
        net(torch.ones(4, 4))


def test_a_network_that_is_converted_between_the_passes_is_refused():
    net = nets.ORNN(4, 2)
    with using("numba"):
        output = net(torch.ones(4, 4))
    net.double()
    with pytest.raises(ValueError, match="dtype"):
        output.sum().backward()


def test_the_registered_operation_has_its_own_derivative():
    net, X = nets.ORNN(4, 2, fixed=PHYSICAL), torch.randn(3, 4, 4)
    call = routes._call(X, net.h0, net.factors, net.biases, net.structure())
    arguments = ("numba", True, *call)
    torch.library.opcheck(torch.ops.lemmacheck.ornn, arguments, test_utils=("test_schema", "test_faketensor"))
    torch.testing.assert_close(
        results(net, X, lambda X: torch.ops.lemmacheck.ornn(*arguments)[0]), results(net, X)
    )
