import argparse
import os
import zipfile
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import scipy.io
import scipy.sparse
import torch
from torch import nn

from lemmacheck.certification.sources import Source

pytestmark = pytest.mark.usefixtures("run")

MODEL = """
from dataclasses import dataclass
from torch import nn
from widths_of_the_model import WIDTH

@dataclass
class Config:
    width: "int" = WIDTH

def build():
    shared = nn.Linear(Config().width, WIDTH)
    return nn.Sequential(shared, nn.BatchNorm1d(WIDTH), nn.Dropout(), shared)

def needs(width): ...
def number(): return 3
"""


@pytest.fixture
def trained():
    Path("model.py").write_text(MODEL, encoding="utf-8-sig", newline="\r\n")
    Path("widths_of_the_model.py").write_text("WIDTH = 2")
    model = Source("model.py:build").load(None).model
    for tensor in (*model.parameters(), model[1].running_mean):
        tensor.data = torch.randint(-8, 8, tensor.shape) / 4
    return model


def prefixed(prefix, state):
    return {prefix + name: value for name, value in state.items()}


def restored(file, key=None):
    return Source("model.py:build", Path(file), key).load(None)


SAVED = {
    "plain": lambda state: state,
    "wrapped": lambda state: {
        "model": state,
        "loss": torch.ones(()),
        "optimiser": {"state": {0: {"step": torch.ones(())}}},
    },
    "with arguments": lambda state: {"net": state, "args": argparse.Namespace(rate=1), "best": np.float64(1)},
    "parallel and compiled": lambda state: prefixed("module._orig_mod.", state),
    "lightning": lambda state: {"state_dict": prefixed("model.", state), "epoch": 3},
    "half": lambda state: {name: v.half() if v.is_floating_point() else v for name, v in state.items()},
    "listed": lambda state: [state, 7],
}


@pytest.mark.parametrize("form", [*SAVED, "safetensors", "npz"])
def test_checkpoints_as_people_save_them(trained, form):
    file = "weights.pt" if form in SAVED else f"weights.{form}"
    if form == "safetensors":
        safetensors.torch.save_model(trained, file)
    elif form == "npz":
        np.savez(file, **trained.state_dict())
    else:
        torch.save(SAVED[form](trained.state_dict()), file)
    loaded = restored(file)
    assert loaded.input_shape == (2,) and not loaded.model.training
    torch.testing.assert_close(loaded.model.state_dict(), trained.state_dict(), rtol=0, atol=0)


def test_two_sets_of_weights_need_a_key(trained):
    state = trained.state_dict()
    torch.save({"model": state, "ema": {name: 2 * value for name, value in state.items()}}, "both.pt")
    with pytest.raises(ValueError, match=r"model, ema.*--weights-key"):
        restored("both.pt")
    assert restored("both.pt", "ema").model[0].weight.equal(2 * trained[0].weight)


class Payload:
    def __reduce__(self):
        return open, ("executed", "w")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lambda state: nn.Linear(2, 2), "state_dict"),
        (lambda state: Payload(), "could run code"),
        (lambda state: state | {"9.weight": torch.ones(1)}, "Not in the model: 9.weight"),
        (lambda state: {k: v for k, v in state.items() if k != "1.bias"}, "Missing from the file: 1.bias"),
        (lambda state: state | {"1.bias": torch.ones(3)}, "size mismatch for 1.bias"),
        (lambda state: state | {"1.bias": 1j * torch.ones(2)}, "1.bias in bad.pt is complex"),
        (lambda state: state | {"1.bias": torch.nan * torch.ones(2)}, "1.bias in bad.pt holds NaN"),
        (lambda state: torch.ones(2), "no named tensors"),
    ],
)
def test_bad_checkpoints(trained, content, cause):
    torch.save(content(trained.state_dict()), "bad.pt")
    with pytest.raises(ValueError, match=cause):
        restored("bad.pt")
    assert not Path("executed").exists()


@pytest.mark.parametrize("suffix", ["pt", "safetensors", "npz", "mat"])
@pytest.mark.parametrize("kept", [0, 0.6])
def test_truncated_files(trained, suffix, kept):
    file, arrays = Path(f"cut.{suffix}"), {"W0": torch.ones(20, 20)}
    writers = {"pt": torch.save, "safetensors": safetensors.torch.save_file}
    writers |= {"npz": lambda a, f: np.savez(f, **a), "mat": lambda a, f: scipy.io.savemat(f, a)}
    writers[suffix](arrays, file)
    file.write_bytes(file.read_bytes()[: int(kept * file.stat().st_size)])
    with pytest.raises(ValueError, match=f"{file} cannot be read"):
        Source(str(file)).load(None) if suffix == "mat" else restored(file)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("model.py", "defines Config, build"),
        ("model.py:bild", "has no 'bild'"),
        ("model.py:needs", "without arguments"),
        ("model.py:number", "not int"),
        ("broken.py:f", "line 2: ZeroDivisionError"),
        ("script.py:f", "__main__"),
    ],
)
def test_bad_factories(trained, name, cause):
    Path("broken.py").write_text("\n1 / 0")
    Path("script.py").write_text("raise SystemExit(0)")
    with pytest.raises(ValueError, match=cause):
        Source(name).load(None)


WEIGHTS, BIASES = np.random.default_rng(0).integers(-2, 3, (12, 3, 3)) / 2, np.ones((12, 3))


def named(weight, bias, step=1, start=0):
    arrays = {weight % (start + step * i): w for i, w in enumerate(WEIGHTS)}
    return dict(sorted((arrays | {bias % (start + step * i): b for i, b in enumerate(BIASES)}).items()))


def cells(arrays):
    return np.fromiter(arrays, dtype=object)


@pytest.mark.parametrize(
    ("file", "arrays"),
    [
        ("net.npz", named("W%d", "b%d")),
        ("net.npz", {name: a.astype(">f2") for name, a in named("weights_%d", "bias_%d", start=1).items()}),
        ("net.npz", named("%d.weight", "%d.bias", step=2)),
        ("net.npz", named("fc%d_weight", "fc%d_bias")),
        ("net.mat", named("W%d", "b%d", start=1)),
        ("net.mat", {"weights": cells(WEIGHTS), "biases": cells(BIASES[..., None])}),
        ("net.mat", {"weights": list(WEIGHTS), "biases": list(BIASES)}),
        ("net.mat", {"weights": WEIGHTS.astype(object), "biases": cells(BIASES)}),
    ],
)
def test_chains_as_people_save_them(file, arrays):
    scipy.io.savemat(file, arrays) if file.endswith("mat") else np.savez(file, **arrays)
    loaded = Source(file).load(None)
    x = expected = np.abs(np.random.default_rng(1).normal(size=(5, 3)))
    for weight, bias in zip(WEIGHTS, BIASES, strict=True):
        expected = np.maximum(expected, 0) @ weight.T + bias
    assert loaded.input_shape == (3,)
    np.testing.assert_allclose(loaded.model(torch.tensor(x)).detach(), expected)


def test_a_chain_of_convolutions():
    np.savez("net.npz", conv1_weight=[[[1.0, 0, 0]]], conv1_bias=[0.5])
    x = torch.tensor([[[1.0, 2, 3]]]).double()
    assert Source("net.npz").load((1, 3)).model(x).tolist() == [[[1.5]]]
    assert Source("net.npz", padding="reflect").load((1, 3)).model(x).tolist() == [[[2.5, 1.5, 2.5]]]
    with pytest.raises(ValueError, match="--input-shape"):
        Source("net.npz").load(None)


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"W0": np.ones((2, 3)), "W1": np.ones((3, 4))}, "transposed"),
        ({"W0": np.eye(2), "W2": np.eye(2)}, "lacks layer 1"),
        ({"fc1.weight": np.eye(2), "fc3.weight": np.eye(2)}, "lacks layer 2"),
        ({f"{index}.weight": np.eye(2) for index in (0, 1, 3)}, "some layers only"),
        ({"W0": np.eye(2), "b1": np.ones(2)}, "no weight for b1"),
        ({"W0": np.eye(2), "b0": np.ones(3)}, "bias has shape"),
        ({"W0": np.eye(2), "scale": 5.0}, "'scale'"),
        ({"enc1.weight": np.eye(2), "dec2.weight": np.eye(2)}, "unclear"),
        ({"W0": [[1, np.nan]]}, "W0 .* NaN"),
        ({"W0": [[1j]]}, "real numbers"),
        ({"W0": cells([np.eye(2)])}, "plain arrays"),
        ({}, "no weights"),
    ],
)
def test_bad_chains(arrays, cause):
    np.savez("net.npz", **arrays)
    with pytest.raises(ValueError, match=cause):
        Source("net.npz").load(None)


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"weights": np.dstack(WEIGHTS[:3])}, "along the last"),
        ({"weights": cells(WEIGHTS[:3]), "biases": np.eye(3)}, "along the last"),
        ({"weights": cells(WEIGHTS).reshape(2, 6)}, "one row or one column"),
        ({"weights": cells(WEIGHTS), "W0": np.eye(3)}, "W0 beside"),
    ],
)
def test_ambiguous_matlab_files(arrays, cause):
    scipy.io.savemat("net.mat", arrays)
    with pytest.raises(ValueError, match=cause):
        Source("net.mat").load(None)


def test_the_note_gives_the_widths_of_a_chain_that_also_fits_transposed():
    np.savez("net.npz", W0=np.ones((2, 8)), W1=np.ones((8, 2)))
    assert "8 -> 2 -> 8" in Source("net.npz").load(None).notes[0]


@pytest.mark.parametrize("file", ["model.py", "MODEL.PY"])
def test_an_edit_within_the_same_second_is_seen(file, monkeypatch):
    monkeypatch.setattr("sys.dont_write_bytecode", False)
    for width in (2, 3):
        Path(file).write_text(f"from torch import nn\nnet = nn.Linear({width}, 1)\n")
        os.utime(file, (1e9, 1e9))
        assert Source(f"{file}:net").load(None).input_shape == (width,)


def test_a_train_method_that_returns_nothing():
    Path("model.py").write_text(
        "from torch import nn\n"
        "class Net(nn.Linear):\n    def train(self, mode=True): super().train(mode)\n"
        "net = Net(2, 1)\n"
    )
    assert not Source("model.py:net").load(None).model.training


@pytest.mark.parametrize("score", [np.float64(31.2), np.float16(1), np.int32(3), np.uint8(3), np.bool_(True)])
def test_a_score_that_numpy_1_pickled(trained, score):
    torch.save({"model": trained.state_dict(), "best": score}, "new.pt")
    with zipfile.ZipFile("new.pt") as new, zipfile.ZipFile("old.pt", "w") as old:
        for name in new.namelist():
            old.writestr(name, new.read(name).replace(b"numpy._core.", b"numpy.core."))
    for file in ("new.pt", "old.pt"):
        assert restored(file).model[0].weight.equal(trained[0].weight)


def test_a_checkpoint_that_refers_to_one_list_many_times_is_refused(trained):
    nested = [0] * 5000
    for _ in range(3):
        nested = [nested] * 5000
    torch.save(nested, "wide.pt")
    with pytest.raises(ValueError, match="over 3,000,000 entries"):
        restored("wide.pt")


def test_a_sparse_matrix_is_measured_before_it_is_filled():
    scipy.io.savemat("net.mat", {"W0": scipy.sparse.eye(10**6, 10**5, format="csc")})
    with pytest.raises(ValueError, match="too large"):
        Source("net.mat").load(None)


@pytest.mark.parametrize("kernels", [[(3, 3), (1, 1), (3, 1)], [(3, 1), (1, 1)], [(1, 1), (1, 1)]])
def test_matlab_drops_the_trailing_axes_of_a_kernel(kernels):
    weights = {f"W{k}": np.random.default_rng(k).normal(size=(2, 2, *size)) for k, size in enumerate(kernels)}
    np.savez("net.npz", **weights)
    scipy.io.savemat("net.mat", {name: as_matlab_stores(weight) for name, weight in weights.items()})
    x = torch.randn(1, 2, 6, 5, dtype=torch.float64)
    found, expected = (Source(file).load((2, 6, 5)).model(x) for file in ("net.mat", "net.npz"))
    assert found.equal(expected)


def as_matlab_stores(array):
    return as_matlab_stores(array[..., 0]) if array.ndim > 2 and array.shape[-1] == 1 else array


def test_a_factory_leaves_the_generators_of_other_devices_alone(trained, monkeypatch):
    seeds = []
    monkeypatch.setattr(torch.cuda, "manual_seed_all", seeds.append)
    first, second = (Source("model.py:build").load(None).model[0].weight for _ in range(2))
    assert first.equal(second)
    assert not seeds
