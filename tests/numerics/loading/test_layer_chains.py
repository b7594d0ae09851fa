import numpy as np
import pytest
import scipy.io
import scipy.sparse
import torch

from numerics.loading.model_source import ModelSource

pytestmark = pytest.mark.usefixtures("run")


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
    loaded = ModelSource(file).load(None)
    x = expected = np.abs(np.random.default_rng(1).normal(size=(5, 3)))
    for weight, bias in zip(WEIGHTS, BIASES, strict=True):
        expected = np.maximum(expected, 0) @ weight.T + bias
    assert loaded.input_shape == (3,)
    np.testing.assert_allclose(loaded.model(torch.tensor(x)).detach(), expected)


def test_a_chain_of_convolutions():
    np.savez("net.npz", conv1_weight=[[[1.0, 0, 0]]], conv1_bias=[0.5])
    x = torch.tensor([[[1.0, 2, 3]]]).double()
    assert ModelSource("net.npz").load((1, 3)).model(x).tolist() == [[[1.5]]]
    assert ModelSource("net.npz", padding="reflect").load((1, 3)).model(x).tolist() == [[[2.5, 1.5, 2.5]]]
    with pytest.raises(ValueError, match="--input-shape"):
        ModelSource("net.npz").load(None)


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
        ModelSource("net.npz").load(None)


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
        ModelSource("net.mat").load(None)


def test_the_note_gives_the_widths_of_a_chain_that_also_fits_transposed():
    np.savez("net.npz", W0=np.ones((2, 8)), W1=np.ones((8, 2)))
    assert "8 -> 2 -> 8" in ModelSource("net.npz").load(None).notes[0]


def test_a_sparse_matrix_is_measured_before_it_is_filled():
    scipy.io.savemat("net.mat", {"W0": scipy.sparse.eye(10**6, 10**5, format="csc")})
    with pytest.raises(ValueError, match="too large"):
        ModelSource("net.mat").load(None)


@pytest.mark.parametrize("kernels", [[(3, 3), (1, 1), (3, 1)], [(3, 1), (1, 1)], [(1, 1), (1, 1)]])
def test_matlab_drops_the_trailing_axes_of_a_kernel(kernels):
    weights = {f"W{k}": np.random.default_rng(k).normal(size=(2, 2, *size)) for k, size in enumerate(kernels)}
    np.savez("net.npz", **weights)
    scipy.io.savemat("net.mat", {name: as_matlab_stores(weight) for name, weight in weights.items()})
    x = torch.randn(1, 2, 6, 5, dtype=torch.float64)
    found, expected = (ModelSource(file).load((2, 6, 5)).model(x) for file in ("net.mat", "net.npz"))
    assert found.equal(expected)


def as_matlab_stores(array):
    return as_matlab_stores(array[..., 0]) if array.ndim > 2 and array.shape[-1] == 1 else array
