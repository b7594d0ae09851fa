"""A chain of dense or convolutional layers, from the arrays in an .npz or .mat file."""

import math
import re
from itertools import pairwise
from pathlib import Path

import numpy as np
import scipy.io
import scipy.sparse
import torch
from torch import Tensor, nn

from lemmacheck.certification.archives import listed, read_npz, reading, real_tensor
from lemmacheck.certification.sources.loaded import Loaded, required_shape
from numerics.lipschitz_bounds.copying import MAX_PARAMETERS

ACTIVATIONS = {"relu": nn.ReLU, "tanh": nn.Tanh, "sigmoid": nn.Sigmoid, "gelu": nn.GELU, "silu": nn.SiLU}
PADDINGS = ("valid", "zeros", "replicate", "reflect", "circular")

_ROLE = r"(?P<role>w|weights?|b|bias|biases)"
_NAMES = (rf"(?P<stem>){_ROLE}[._]?(?P<number>\d+)", rf"(?P<stem>\D*)(?P<number>\d+)[._]{_ROLE}")
_LAYOUT = "name them W0, b0, W1, b1, ... or layer1.weight, layer1.bias, ..."


def load(
    path: Path,
    activation: str | None,
    padding: str | None,
    input_shape: tuple[int, ...] | None,
    sample: tuple[int, ...] | None,
) -> Loaded:
    """The chain in float64. Without an `input_shape`, its own is used, or else `sample`: that of the data."""
    activation = activation or "relu"
    if activation not in ACTIVATIONS or padding not in (None, *PADDINGS):
        raise ValueError(f"--activation is one of {listed(ACTIVATIONS)}; --padding one of {listed(PADDINGS)}")
    is_matlab = path.suffix.lower() == ".mat"
    arrays = _read_mat(path) if is_matlab else read_npz(path)
    order = _ordered(arrays, path)
    _check_count(sum(array.size for array in arrays.values()), path)
    tensors = {name: real_tensor(array, f"{name} in {path}") for name, array in arrays.items()}
    if is_matlab:
        tensors |= _with_trailing_axes({name: tensors[name] for name, _ in order}, input_shape or sample)
    layers = [(name, tensors[name], tensors[bias] if bias else None) for name, bias in order]
    _check_fit({name: weight for name, weight, _ in layers}, path)
    dense = layers[0][1].ndim == 2
    if dense and padding:
        raise ValueError(f"--padding applies to convolutions, and {path} holds matrices")
    model = nn.Sequential()
    for index, (name, weight, bias) in enumerate(layers):
        if index:
            model.add_module(f"{activation}{index}", ACTIVATIONS[activation]())
        model.add_module(name.replace(".", "_"), _layer(name, weight, bias, padding or "valid"))
    widths = " -> ".join(map(str, [layers[0][1].shape[1], *(len(weight) for _, weight, _ in layers)]))
    kind = (
        f"matrices (outputs x inputs) of widths {widths}"
        if dense
        else f"convolutions of stride 1 with {padding or 'valid'} padding"
    )
    notes = [f"The file is read as {len(layers)} {kind}, with {activation} between them and none at the end."]
    bare = [name for name, _, bias in layers if bias is None]
    own_shape = (layers[0][1].shape[1],) if dense else None
    return Loaded(
        model.eval(),
        required_shape(input_shape or own_shape or sample, path),
        notes,
        missing_biases=bare,
        lacks_inner_biases=any(bias is None for _, _, bias in layers[:-1]),
    )


def _check_count(count: int, path: Path) -> None:
    if count > MAX_PARAMETERS:
        raise ValueError(f"{path} is too large: {count:,} parameters, and the limit is {MAX_PARAMETERS:,}")


def _with_trailing_axes(weights: dict[str, Tensor], shape: tuple[int, ...] | None) -> dict[str, Tensor]:
    """MATLAB drops trailing axes of length 1. The other layers, or the input's `shape`, show how many."""
    axes = max(weight.ndim for weight in weights.values())
    channels = next(iter(weights.values())).shape[1:2]
    # Matrices that fit the input's last axis act on it, as nn.Linear does.
    if shape and shape[:1] == channels and (axes > 2 or shape[-1:] != channels):
        axes = max(axes, len(shape) + 1)
    return {
        name: weight.reshape(*weight.shape, *[1] * (axes - weight.ndim)) for name, weight in weights.items()
    }


def _read_mat(path: Path) -> dict[str, np.ndarray]:
    """The variables of a MATLAB file. The cell arrays `weights` and `biases` become W0, b0, W1, ..."""
    with reading(path, "a MATLAB file of version 7 or older"):
        variables = {name: value for name, value in scipy.io.loadmat(path).items() if name[:2] != "__"}
    if "weights" in variables:
        if others := variables.keys() - {"weights", "biases"}:
            raise ValueError(f"{path} holds {listed(sorted(others))} beside `weights`: keep only the chain")
        weights = _cells(variables.pop("weights"), 2, f"weights in {path}")
        biases = _cells(variables.pop("biases"), 1, f"biases in {path}") if "biases" in variables else []
        variables |= {f"W{index}": weight for index, weight in enumerate(weights)}
        variables |= {f"b{index}": bias for index, bias in enumerate(biases)}
    _check_count(sum(math.prod(value.shape) for value in variables.values()), path)
    return {
        name: value.toarray() if scipy.sparse.issparse(value) else value for name, value in variables.items()
    }


def _cells(value: np.ndarray, axes: int, name: str) -> list[np.ndarray]:
    """The arrays of a cell array. scipy's savemat stacks a list of equal shapes along a first axis."""
    if scipy.sparse.issparse(value):
        return [value]
    if value.dtype != object:
        if value.ndim > axes and len(value) == value.shape[-1] == value.shape[1] > 1:
            raise ValueError(
                f"{name} has shape {value.shape}, so its layers may lie along the first axis or, as "
                "MATLAB stacks them, along the last: save a cell array, or name them W0, b0, W1, b1, ..."
            )
        return list(value) if value.ndim > axes else [value]
    if value.ndim == 3:  # As above, after numpy.array(list, dtype=object): every number is a cell.
        return [np.block(matrix.tolist()) for matrix in value]
    if value.squeeze().ndim > 1:
        raise ValueError(f"{name} must be one row or one column of cells, not {value.shape}")
    return list(value.ravel())


def _ordered(arrays: dict[str, np.ndarray], path: Path) -> list[tuple[str, str | None]]:
    """The names of each layer's weight and bias, by the number in them."""
    found: dict[str, dict[int, str]] = {"w": {}, "b": {}}
    stems = set()
    for name in arrays:
        match = next(filter(None, (re.fullmatch(pattern, name.lower()) for pattern in _NAMES)), None)
        if match is None:
            raise ValueError(f"{path} holds {name!r}, which is no weight or bias of a chain: {_LAYOUT}")
        stems.add(match["stem"])
        if found[match["role"][0]].setdefault(int(match["number"]), name) != name or len(stems) > 1:
            raise ValueError(f"the place of {name!r} among the layers of {path} is unclear: {_LAYOUT}")
    weights, biases = found["w"], found["b"]
    if not weights:
        raise ValueError(f"{path} holds no weights: {_LAYOUT}")
    if strays := [name for number, name in biases.items() if number not in weights]:
        raise ValueError(f"{path} has no weight for {listed(strays)}")
    numbers = sorted(weights)
    names, gaps = [weights[number] for number in numbers], [a + 1 for a, b in pairwise(numbers) if b > a + 1]
    # The numbers of an nn.Sequential skip its activations; those of W0 or fc1 skip only a lost layer.
    if gaps and (names[0][-1].isdigit() or stems.pop()[-1:].isalpha()):
        raise ValueError(f"{path} lacks layer {gaps[0]}: it has {listed(names)}")
    if 0 < len(gaps) < len(numbers) - 1:
        raise ValueError(
            f"the numbers of {listed(names)} in {path} leave room for an activation after some layers only: "
            "give the model as file.py:factory, with this file as --weights"
        )
    return [(weights[number], biases.get(number)) for number in numbers]


def _check_fit(weights: dict[str, Tensor], path: Path) -> None:
    for name, weight in weights.items():
        if not 2 <= weight.ndim <= 5 or not weight.numel():
            raise ValueError(
                f"{name} in {path} has shape {tuple(weight.shape)}: "
                "a weight is outputs x inputs, followed by the kernel's axes if it has any"
            )
    transposed = all(a.shape[1] == b.shape[0] for a, b in pairwise(weights.values()))
    for (before, first), (after, second) in pairwise(weights.items()):
        if first.ndim != second.ndim or len(first) != second.shape[1]:
            raise ValueError(
                f"in {path}, {after} of shape {tuple(second.shape)} cannot follow {before} of shape "
                f"{tuple(first.shape)}: each must be outputs x inputs"
                + (". These fit as inputs x outputs, so save them transposed" if transposed else "")
            )


def _layer(name: str, weight: Tensor, bias: Tensor | None, padding: str) -> nn.Module:
    outputs, inputs, *kernel = weight.shape
    layer: nn.Module
    with torch.device("meta"):
        if kernel:
            options = {} if padding == "valid" else {"padding": "same", "padding_mode": padding}
            layer = getattr(nn, f"Conv{len(kernel)}d")(inputs, outputs, kernel, bias=False, **options)
        else:
            layer = nn.Linear(inputs, outputs, bias=False)
    layer.weight = nn.Parameter(weight)
    if bias is not None:
        if bias.numel() != outputs or bias.squeeze().ndim > 1:
            raise ValueError(f"{name} has {outputs} outputs, but its bias has shape {tuple(bias.shape)}")
        layer.bias = nn.Parameter(bias.ravel())
    return layer
