"""A chain of dense or convolutional layers, from the arrays in an .npz or .mat file."""

import re
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from numerics.lipschitz_bounds.capture.copying import MAX_PARAMETERS
from numerics.lipschitz_bounds.core.scope import OpenShape
from numerics.loading import matlab
from numerics.loading.arrays import listed, read_arrays, real_tensor
from numerics.loading.loaded import Loaded, required_shape

ACTIVATIONS = {"relu": nn.ReLU, "tanh": nn.Tanh, "sigmoid": nn.Sigmoid, "gelu": nn.GELU, "silu": nn.SiLU}
PADDINGS = ("valid", "zeros", "replicate", "reflect", "circular")

_ROLE = r"(?P<role>w|weights?|b|bias|biases)"
_NAMES = (rf"(?P<stem>){_ROLE}[._]?(?P<number>\d+)", rf"(?P<stem>\D*)(?P<number>\d+)[._]{_ROLE}")
_LAYOUT = "name them W0, b0, W1, b1, ... or layer1.weight, layer1.bias, ..."


class _Layer(NamedTuple):
    name: str
    weight: Tensor
    bias: Tensor | None


def load(
    path: Path,
    activation: str | None,
    padding: str | None,
    input_shape: OpenShape | None,
    sample: tuple[int, ...] | None,
) -> Loaded:
    """The chain in float64. Without an `input_shape`, its own is used, or else `sample`: that of the data."""
    activation = activation or "relu"
    if activation not in ACTIVATIONS or padding not in (None, *PADDINGS):
        raise ValueError(f"--activation is one of {listed(ACTIVATIONS)}; --padding one of {listed(PADDINGS)}")
    layers = _read(path, input_shape or sample)
    first = layers[0].weight
    is_dense = first.ndim == 2
    if is_dense and padding:
        raise ValueError(f"--padding applies to convolutions, and {path} holds matrices")
    padding = padding or "valid"
    model = nn.Sequential()
    for index, layer in enumerate(layers):
        if index:
            model.add_module(f"{activation}{index}", ACTIVATIONS[activation]())
        model.add_module(layer.name.replace(".", "_"), _module(layer, padding))
    if is_dense:
        widths = [first.shape[1], *(len(layer.weight) for layer in layers)]
        kind = f"matrices (outputs x inputs) of widths {' -> '.join(map(str, widths))}"
    else:
        kind = f"convolutions of stride 1 with {padding} padding"
    own_shape = (first.shape[1],) if is_dense else None
    return Loaded(
        model.eval(),
        required_shape(input_shape or own_shape or sample, path),
        [f"The file is read as {len(layers)} {kind}, with {activation} between them and none at the end."],
        missing_biases=[layer.name for layer in layers if layer.bias is None],
        lacks_inner_biases=any(layer.bias is None for layer in layers[:-1]),
    )


def _read(path: Path, input_shape: OpenShape | None) -> list[_Layer]:
    is_matlab = path.suffix.lower() == ".mat"
    arrays = matlab.read_mat(path) if is_matlab else read_arrays(path)
    order = _ordered(arrays, path)
    count = sum(array.size for array in arrays.values())
    if count > MAX_PARAMETERS:
        raise ValueError(f"{path} is too large: {count:,} parameters, and the limit is {MAX_PARAMETERS:,}")
    tensors = {name: real_tensor(array, f"{name} in {path}") for name, array in arrays.items()}
    weights = {name: tensors[name] for name, _ in order}
    if is_matlab:
        weights = matlab.with_trailing_axes(weights, input_shape)
    _check_fit(weights, path)
    return [_Layer(name, weights[name], tensors[bias] if bias else None) for name, bias in order]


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
    weights = found["w"]
    biases = found["b"]
    if not weights:
        raise ValueError(f"{path} holds no weights: {_LAYOUT}")
    if strays := [name for number, name in biases.items() if number not in weights]:
        raise ValueError(f"{path} has no weight for {listed(strays)}")
    numbers = sorted(weights)
    names = [weights[number] for number in numbers]
    gaps = [a + 1 for a, b in pairwise(numbers) if b > a + 1]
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
    hint = ". These fit as inputs x outputs, so save them transposed" if transposed else ""
    for (before, first), (after, second) in pairwise(weights.items()):
        if first.ndim != second.ndim or len(first) != second.shape[1]:
            raise ValueError(
                f"in {path}, {after} of shape {tuple(second.shape)} cannot follow {before} of shape "
                f"{tuple(first.shape)}: each must be outputs x inputs{hint}"
            )


def _module(read: _Layer, padding: str) -> nn.Module:
    name, weight, bias = read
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
