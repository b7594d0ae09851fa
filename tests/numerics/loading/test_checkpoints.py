import argparse
import zipfile
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import scipy.io
import scipy.sparse
import torch
from torch import nn

from numerics.loading.model_source import ModelSource

pytestmark = pytest.mark.usefixtures("run")


def prefixed(prefix, state):
    return {prefix + name: value for name, value in state.items()}


def restored(file, key=None):
    return ModelSource("model.py:build", Path(file), key).load(None)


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
        ModelSource(str(file)).load(None) if suffix == "mat" else restored(file)


WEIGHTS, BIASES = np.random.default_rng(0).integers(-2, 3, (12, 3, 3)) / 2, np.ones((12, 3))


def named(weight, bias, step=1, start=0):
    arrays = {weight % (start + step * i): w for i, w in enumerate(WEIGHTS)}
    return dict(sorted((arrays | {bias % (start + step * i): b for i, b in enumerate(BIASES)}).items()))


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
