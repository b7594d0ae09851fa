"""The models of lipschitz_imaging.py.

They use torch alone, so that an earlier release can be tried on them.
"""

import functools
import importlib
import itertools
import math
from typing import Any, NamedTuple

import safetensors.torch
import torch
import torch.nn.functional as F
from lipschitz_networks import resnet18
from torch import fft, nn

EVERY_SIZE = (1, None, None)


class Case(NamedTuple):
    """`known` is the true constant, and `by_hand` the bound that one would work out on paper."""

    model: nn.Module
    shape: Any
    seconds: float = 5
    known: float | None = None
    by_hand: float | None = None
    options: dict | None = None


class Function(nn.Module):
    def __init__(self, function, *parts):
        super().__init__()
        self.function = function
        self.parts = nn.ModuleList(parts)

    def forward(self, *inputs):
        return self.function(*inputs, *self.parts)


def norm(matrix):
    return float(torch.linalg.matrix_norm(matrix, 2))


def linear(function, shape, **options):
    """With the norm of its dense matrix."""
    basis = torch.eye(math.prod(shape), dtype=torch.float64).view(-1, *shape)
    return Case(Function(function), shape, known=norm(function(basis).flatten(1)), **options)


def convolutions(widths, mode="zeros", normalised=False, bias=False):
    layers = []
    for place, (before, after) in enumerate(itertools.pairwise(widths)):
        layers.append(nn.Conv2d(before, after, 3, padding=1, bias=bias, padding_mode=mode))
        if normalised and 0 < place < len(widths) - 2:
            layers.append(nn.BatchNorm2d(after))
        layers.append(nn.ReLU())
    return nn.Sequential(*layers[:-1])


def denoiser(folder, name="RealSN_SimpleCNN", mode="zeros"):
    is_deep = name == "DnCNN"
    model = convolutions([1, *[64] * (16 if is_deep else 3), 1], mode, is_deep)
    model.load_state_dict(safetensors.torch.load_file(folder / f"{name}_noise15.safetensors"))
    return model


def denoisers(folder):
    def simple(shape, seconds=20, mode="zeros", **options):
        return Case(denoiser(folder, mode=mode), shape, seconds, options=options)

    def stepped(factor):
        return Case(Function(lambda x, noise: x - factor * noise(x), denoiser(folder)), (1, 40, 40), 8)

    def deep(**options):
        return Case(denoiser(folder, "DnCNN"), (1, 40, 40), 5, options=options)

    return {
        "RealSN_SimpleCNN R, every size, `at_most=1`": lambda: simple(EVERY_SIZE, 60, at_most=1),
        "the same, 40×40": lambda: simple((1, 40, 40)),
        "the same, 512×512": lambda: simple((1, 512, 512)),
        "the same, 40×40, circular padding": lambda: simple((1, 40, 40), 10, "circular"),
        "the same, 40×40, reflected padding": lambda: simple((1, 40, 40), 10, "reflect"),
        "its I − R, 40×40": lambda: stepped(1),
        "its I − 2R, 40×40": lambda: stepped(2),
        "DnCNN-17 R, 40×40": deep,
        "the same, radius 1e-3": lambda: deep(center=torch.rand(1, 40, 40), radius=1e-3),
    }


def identities(mode, shape):
    model = nn.Sequential(*convolutions([1] * 4, mode)[::2])
    for layer in model:
        nn.init.dirac_(layer.weight)
    return Case(model, shape, known=1)


def blur_step(x, step=1.0):
    kernel = x.new_full((1, 1, 3, 3), 1 / 9)
    return x - step * F.conv_transpose2d(F.conv2d(x, kernel, padding=1), kernel, padding=1)


def sensing_matrix():
    matrix = torch.randn(64, 128, dtype=torch.float64)
    return matrix / norm(matrix)


def landweber(steps):
    matrix = sensing_matrix()

    def function(y):
        x = y @ matrix
        for _ in range(steps - 1):
            x = x + (y - x @ matrix.T) @ matrix
        return x

    return linear(function, (64,))


def deblurring(side):
    """Ten Landweber steps. The norm is known where the matrix is small enough to write out."""

    def blurred(x):
        taps = x.new_tensor([1, 2, 1]) / 4
        return F.conv2d(F.pad(x, (1,) * 4, "reflect"), taps.outer(taps)[None, None])

    def function(y):
        x = y
        for _ in range(10):
            x = x - blurred(blurred(x) - y)
        return x

    shape = (1, side, side)
    return linear(function, shape, seconds=10) if side <= 32 else Case(Function(function), shape, 10)


def unrolled():
    """Five steps x <- x - A'(Ax - y) - R(x) of deblurring."""
    regularisers = [convolutions([1, 8, 1], bias=True) for _ in range(5)]
    kernel = torch.full((1, 1, 3, 3), 1 / 9, dtype=torch.float64)

    def function(y, *regularisers):
        x = F.conv_transpose2d(y, kernel, padding=1)
        for regulariser in regularisers:
            residual = F.conv2d(x, kernel, padding=1) - y
            x = x - F.conv_transpose2d(residual, kernel, padding=1) - regulariser(x)
        return x

    def of_layer(layer):
        spectrum = fft.rfft2(layer.weight.detach(), s=(64, 64)).permute(2, 3, 0, 1)
        return float(torch.linalg.matrix_norm(spectrum, 2).max())

    by_hand = 1.0
    for first, _, second in regularisers:
        by_hand = (1 + of_layer(first) * of_layer(second)) * by_hand + 1
    return Case(Function(function, *regularisers), (1, 32, 32), by_hand=by_hand)


SHRINKS = {
    "`softshrink`": lambda z, t: F.softshrink(z, 0.1),
    "`sign(z) * relu(abs(z) - t)`": lambda z, t: z.sign() * F.relu(z.abs() - t),
    "`where`": lambda z, t: torch.where(z.abs() > t, z - t * z.sign(), 0),
    "`z - clamp(z, -t, t)`": lambda z, t: z - z.clamp(-t, t),
    "`relu(z - t) - relu(-z - t)`": lambda z, t: F.relu(z - t) - F.relu(-z - t),
}


def lista(shrink):
    """Five layers, with a threshold for each entry."""
    matrix = sensing_matrix()
    state = torch.eye(128, dtype=torch.float64) - matrix.T @ matrix
    thresholds = 0.05 + 0.1 * torch.rand(5, 128, dtype=torch.float64)

    def function(y):
        x = shrink(y @ matrix, thresholds[0])
        for threshold in thresholds[1:]:
            x = shrink(x @ state + y @ matrix, threshold)
        return x

    return Case(Function(function), (64,), by_hand=5)


def consistency(coils):
    """x - A'(Ax - y) for complex x, with any mask and any y."""
    maps = torch.randn(coils, 128, 128, dtype=torch.complex128)
    maps = maps / maps.norm(dim=0)

    def function(x, y, mask):
        return x - (maps.conj() * fft.ifft2(mask * (fft.fft2(maps * x) - y))).sum(1, keepdim=True)

    x, y = (torch.zeros(1, channels, 128, 128, dtype=torch.complex64) for channels in (1, coils))
    inputs = x, y, torch.rand(1, 1, 128, 128) < 0.3
    return Case(Function(function), None, known=1, options={"example_inputs": inputs})


def neural_operator():
    weights = torch.randn(2, 4, 4, 6, 6, dtype=torch.complex128) / 8

    def function(x, lift, first, second, project):
        x = lift(x)
        for own, skip in zip(weights, (first, second), strict=True):
            spectrum = fft.rfft2(x)
            kept = torch.zeros_like(spectrum)
            kept[..., :6, :6] = torch.einsum("bixy,ioxy->boxy", spectrum[..., :6, :6], own)
            x = F.gelu(fft.irfft2(kept, s=x.shape[2:]) + skip(x))
        return project(x)

    layers = [nn.Conv2d(before, after, 1) for before, after in itertools.pairwise([1, 4, 4, 4, 1])]
    return Case(Function(function, *layers), (1, 32, 32))


def sparse_product():
    matrix = (torch.randn(800, 1600, dtype=torch.float64) * (torch.rand(800, 1600) < 0.01)).to_sparse()
    return linear(lambda x: torch.sparse.mm(matrix, x.T).T, (1600,))


def rotation():
    turn = torch.tensor([[[0.8, 0.6, 0], [-0.6, 0.8, 0]]], dtype=torch.float64)
    grid = F.affine_grid(turn, [1, 1, 40, 40], align_corners=False)
    return linear(
        lambda x: F.grid_sample(x, grid.expand(len(x), -1, -1, -1), align_corners=False), (1, 40, 40)
    )


def max_min(x):
    first, second = x.chunk(2, 1)
    return torch.cat([torch.maximum(first, second), torch.minimum(first, second)], 1)


def orthogonal_layers(activation):
    layers = [nn.Linear(32, 32) for _ in range(6)]
    for layer in layers:
        nn.init.orthogonal_(layer.weight)
    parts = [part for layer in layers for part in (layer, Function(activation))]
    return Case(nn.Sequential(*parts), (32,), known=1)


def u_net():
    def function(x, first, inner, last):
        skip = first(x).relu()
        coarse = inner(F.max_pool2d(skip, 2)).relu()
        return last(torch.cat([skip, F.interpolate(coarse, scale_factor=2)], 1))

    blocks = [
        convolutions(widths, normalised=True) for widths in ([1, 8, 8, 8], [8, 16, 16, 8], [16, 8, 8, 1])
    ]
    return Case(Function(function, *blocks), (1, 32, 32))


MODELS = {
    **{
        f"three identity convolutions, {mode}, {name}": functools.partial(identities, mode, shape)
        for mode in ("circular", "reflect", "replicate")
        for name, shape in (("128×128", (1, 128, 128)), ("every size", EVERY_SIZE))
    },
    "x − AᵀAx by `conv_transpose2d`, 128×128": lambda: Case(Function(blur_step), (1, 128, 128), known=1),
    "x − AᵀAx, every size": lambda: Case(Function(blur_step), EVERY_SIZE, known=1),
    "10 Landweber steps": lambda: landweber(10),
    "50 Landweber steps": lambda: landweber(50),
    "10 steps with a reflected blur, 32×32": lambda: deblurring(32),
    "10 steps with a reflected blur, 128×128": lambda: deblurring(128),
    "five unrolled gradient steps": unrolled,
    **{f"LISTA with {name}": functools.partial(lista, shrink) for name, shrink in SHRINKS.items()},
    "MRI data consistency, 128×128, three inputs": lambda: consistency(1),
    "the same with four coils": lambda: consistency(4),
    "Fourier neural operator, two layers": neural_operator,
    "`sparse.mm`": sparse_product,
    "`grid_sample`, a rotation": rotation,
    "`cumsum`": lambda: linear(lambda x: x.cumsum(1), (256,)),
    "six orthogonal layers with MaxMin": lambda: orthogonal_layers(max_min),
    "the same with `sort`": lambda: orthogonal_layers(
        lambda x: x.unflatten(1, (-1, 4)).sort().values.flatten(1)
    ),
    "U-Net with BatchNorm, 32×32": u_net,
    "ResNet-18, untrained, 64×64, radius 1e-3": lambda: Case(
        resnet18(), (3, 64, 64), options={"center": torch.rand(3, 64, 64), "radius": 1e-3}
    ),
}


def peer(module, name, shape, *arguments, **options):
    def build():
        layer = getattr(importlib.import_module(module), name)(*arguments, **options)
        for _ in range(3):  # Their power iterations advance in training mode.
            layer(torch.randn(2, *shape))
        return Case(layer, shape, known=1)

    return (
        f"{module.partition('.')[0]} `{name}{arguments or '()'}`{' ' + str(options) if options else ''}",
        build,
    )


IMAGE = (8, 16, 16)
TORCHLIP = "deel.torchlip"
ORTHOGONIUM = "orthogonium.layers"
PEERS = dict(
    [
        peer(TORCHLIP, "SpectralLinear", (32,), 32, 16),
        peer(TORCHLIP, "FrobeniusLinear", (32,), 32, 1),
        peer(TORCHLIP, "SpectralConv2d", IMAGE, 8, 8, 3, padding="same"),
        peer(TORCHLIP, "GroupSort2", IMAGE),
        peer(TORCHLIP, "GroupSort", IMAGE, 4),
        peer(TORCHLIP, "FullSort", (32,)),
        peer(TORCHLIP, "MaxMin", IMAGE),
        peer(TORCHLIP, "HouseHolder", IMAGE, 8),
        peer(TORCHLIP, "ScaledAvgPool2d", IMAGE, 2),
        peer(TORCHLIP, "ScaledL2NormPool2d", IMAGE, 2),
        peer(TORCHLIP, "InvertibleDownSampling", IMAGE, 2),
        peer(ORTHOGONIUM, "OrthoLinear", (32,), 32, 16),
        peer(ORTHOGONIUM, "AdaptiveOrthoConv2d", IMAGE, 8, 8, 3),
        peer(ORTHOGONIUM, "AdaptiveOrthoConv2d", IMAGE, 8, 16, 4, stride=2, padding=1),
        peer(ORTHOGONIUM, "AdaptiveOrthoConvTranspose2d", IMAGE, 8, 8, 3),
        peer(f"{ORTHOGONIUM}.conv.AOL.aol", "AOLConv2D", IMAGE, 8, 8, 3, padding=1),
        peer(f"{ORTHOGONIUM}.conv.SLL.sll_layer", "SDPBasedLipschitzResBlock", IMAGE, 8, 2),
        peer(f"{ORTHOGONIUM}.conv.SLL.sll_layer", "SDPBasedLipschitzDense", (32,), 32, 32, 32),
        peer(f"{ORTHOGONIUM}.conv.SLL.sll_layer", "AOCLipschitzResBlock", IMAGE, 8, 2, 3),
        peer(f"{ORTHOGONIUM}.custom_activations", "MaxMin", IMAGE),
        peer(f"{ORTHOGONIUM}.custom_activations", "SoftHuber", IMAGE),
        peer(f"{ORTHOGONIUM}.custom_activations", "HouseHolder", IMAGE, 8),
    ]
)
