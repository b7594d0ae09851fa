"""The captured training step. Without a GPU, an imitation of CUDA graphs holds it to their rules."""

import contextlib
import functools
from types import SimpleNamespace

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

import nets
from nets import capture, routes
from nets.kernels import operations
from numerics.experiments.studies import inversion
from numerics.experiments.studies.wave import design
from numerics.experiments.studies.wave import trials as wave
from numerics.experiments.training import TrainingRun

aten = torch.ops.aten
NEEDS_THE_HOST = (aten._local_scalar_dense, aten.nonzero, aten.equal, aten.masked_select, aten.lift_fresh)


class Graph(TorchDispatchMode):
    """Repeats the recorded operations on the same memory, with every Python number frozen."""

    def __init__(self):
        super().__init__()
        self.operations, self.replays = [], 0

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        assert operation.overloadpacket not in NEEDS_THE_HOST, f"{operation} makes the host take part"
        run = functools.partial(operation, *arguments, **(options or {}))
        result = run()
        if not operation.is_view and operation.namespace != "profiler":
            self.operations.append((run, tree_leaves(result)))
        return result

    @torch.no_grad()
    def replay(self):
        self.replays += 1
        if self.replays == 1:
            return  # unlike a real capture, the recording has taken its step
        for run, targets in self.operations:
            for target, value in zip(targets, tree_leaves(run()), strict=True):
                if isinstance(target, torch.Tensor) and value.data_ptr() != target.data_ptr():
                    target.copy_(value)


@pytest.fixture
def imitate_graphs(monkeypatch):
    def imitate():
        graphs = []
        stream = SimpleNamespace(wait_stream=lambda other: None)
        backend = SimpleNamespace(
            Stream=lambda device: stream,
            current_stream=lambda: stream,
            device=contextlib.nullcontext,
            stream=contextlib.nullcontext,
            CUDAGraph=lambda: graphs.append(Graph()) or graphs[-1],
            graph=lambda graph, stream: graph,
        )
        monkeypatch.setattr(capture, "graph_backend", lambda device: backend)
        monkeypatch.setattr(routes, "is_in_torch_dispatch_mode", lambda **_: False)
        # A real graph records the launch of a kernel. The imitation sees it as a registered operation.
        monkeypatch.setattr(operations._Kernel, "apply", torch.ops.lemmacheck.ornn)
        monkeypatch.setattr(operations, "_is_ordinary", lambda gradient: False)
        return graphs

    return imitate


NETWORKS = {
    "default": {},
    "physical": {"fixed": {"A0": 1, "B0": -0.1}, "shared": (0, 1, 0), "learn_leak": True, "leak": 0.1},
    "shared": {"shared": True},
    "memory": {"level": 2},
}
INPUTS = {
    "dense": lambda entries: entries,
    "Toeplitz": lambda entries: nets.Toeplitz(entries[:, 0]),
    "low rank": lambda entries: nets.LowRank(entries[..., :1], entries[..., 1:2]),
}


def trained(network, kind, device="cpu", **options):
    torch.manual_seed(0)
    net = nets.ORNN(4, 3, 2, **NETWORKS[network]).to(device)

    def batch():
        entries = torch.randn(8, 4, 4).to(device) / 2
        return INPUTS[kind](entries), 5 * entries[:, 0]

    losses = nets.train(net, batch, steps=9, learning_rate=0.2, alpha=0.01, project=True, **options)
    return torch.tensor(losses), net.state_dict()


@pytest.mark.parametrize("network", NETWORKS)
@pytest.mark.parametrize("kind", INPUTS)
@pytest.mark.parametrize("kernel", ["torch", "numba"])
def test_a_replayed_step_trains_as_an_ordinary_one(imitate_graphs, network, kind, kernel):
    if kernel == "numba":
        pytest.importorskip("numba")
    expected = trained(network, kind)
    graphs = imitate_graphs()
    with nets.kernels.using(kernel):
        torch.testing.assert_close(trained(network, kind, captured=True), expected, atol=1e-3, rtol=1e-3)
    assert [graph.replays for graph in graphs] == [9 - capture.WARM_UP]
    assert any("adam" in str(run.func) for run, _ in graphs[0].operations)


@pytest.mark.parametrize("device", ["cpu", *(["cuda"] if torch.cuda.is_available() else [])])
def test_on_the_devices_that_are_here(device):
    found = trained("physical", "dense", device, captured=True)
    torch.testing.assert_close(found, trained("physical", "dense", device), atol=1e-3, rtol=1e-3)


def test_the_imitation_catches_a_step_that_reads_a_value(imitate_graphs):
    imitate_graphs()
    with pytest.raises(AssertionError, match="makes the host take part"):
        trained("default", "dense", captured=True, loss=lambda out, y: out.sum() * y.sum().item())


def test_the_studies_capture_their_steps(imitate_graphs, tmp_path):
    pairs = torch.randn(9, 3, 3), torch.randn(9, 3)
    scale = design.WaveScale(**vars(design.SCALES["quick"]) | {"n": 8, "training": 20, "held_out": 20})
    media = design.generate(scale, 0)
    case = design.Case(design.Physics.EXACT, noise=0.01, depth=2)

    def errors():
        torch.manual_seed(0)
        run = TrainingRun("key", tmp_path, torch.device("cpu"))
        sizes = {"pool": 50, "steps": 6, "operator_steps": 6}
        trial = wave.WaveTrial(wave.ORNN, case, **sizes, alpha=1e-3, learning_rate=1e-3)
        values = [wave.learn(trial, media, run)]
        for method in (inversion.BASIC, inversion.MEMORY):
            trial = inversion.InversionTrial(method, 3, 3, steps=6, alpha=1e-3, learning_rate=0.01)
            values.append(inversion.train(trial, {"training": pairs, "test": pairs}, run))
        return [each["test"] for each in values]

    expected = errors()
    graphs = imitate_graphs()
    torch.testing.assert_close(errors(), expected, atol=0, rtol=1e-3)
    assert [graph.replays for graph in graphs] == [3] * 4


def test_what_cannot_be_captured_is_named():
    net, y = nets.ORNN(2, 1), torch.ones(3, 2)
    sizes = iter([3, 1])
    with pytest.raises(ValueError, match=r"one shape, and got \(1, 2, 2\)"):
        nets.train(net, lambda: (torch.ones(next(sizes), 2, 2), y), captured=True)
    with pytest.raises(ValueError, match="not a MatrixFree"):
        nets.train(net, lambda: (nets.MatrixFree(torch.neg, (3, 2, 2)), y), captured=True)
    scales = iter([1, 1, torch.inf, 1, 1])
    with pytest.raises(FloatingPointError, match="at step 2"):
        nets.train(net, lambda: (torch.ones(3, 2, 2), next(scales) * y), steps=5, captured=True)
