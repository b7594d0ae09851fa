"""Every operation beyond the plain layers, against dense Jacobians and chords at several sizes."""

import math

import pytest
import torch
import torch.nn.functional as F
from torch import fft, nn

from numerics import lipschitz
from numerics.lipschitz_bounds import UnsupportedModel, budget, graph_bracket, recheck
from numerics.lipschitz_bounds.lower import climbing
from numerics.lipschitz_bounds.tuning import candidates
from numerics.lipschitz_bounds.upper import runs


def noise(*shape, dtype=torch.float64):
    """Fixed numbers without a pattern. A model may not draw random ones."""
    angles = torch.arange(1, math.prod(shape) + 1, dtype=torch.float64).view(shape) ** 2
    return 1.5 * ((1j * angles).exp() * angles.cos() if dtype.is_complex else angles.sin())


@pytest.fixture(autouse=True)
def little_work(monkeypatch):
    monkeypatch.setattr(budget, "MINIMUM", 2e8)
    monkeypatch.setattr(graph_bracket, "ASCENT_HEAD_START", 0)
    monkeypatch.setattr(climbing, "GIVEN_POLISH", 2)
    monkeypatch.setattr(climbing, "FIRST_FLOPS", 2e7)


def thresholds(z):
    return noise(*z.shape[1:]).abs() + 0.1


def assigned(z):
    result = torch.zeros_like(z)
    mask = z.abs() > 0.5
    result[mask] = z[mask] - 0.5 * z[mask].sign()
    return result


def spline(z):
    table = torch.tensor([0, 1, 0.5, 2.5, 2.5], dtype=torch.float64)
    place = z.clamp(-1.5, 1.5) + 1.5
    index = place.floor().long()
    share = place - index
    return share * table[index + 1] + (1 - share) * table[index]


def with_a_constant_entry(z):
    y = z.clone()
    y[:, 0] = 5
    y = y[:, [1, 0, 1, 1]]
    return torch.maximum(y[:, :2], y[:, 2:] + 9) * 1


def halves(function):
    return lambda z: function(*z.chunk(2, 1))


# The name, the function of (batch, 2 n), and its constant.
KNOWN = {
    "sign times relu": (lambda z: z.sign() * F.relu(z.abs() - thresholds(z)), 1),
    "where": (lambda z: torch.where(z.abs() > thresholds(z), z - z.sign() * thresholds(z), 0), 1),
    "clamp": (lambda z: z - z.clamp(-thresholds(z), thresholds(z)), 1),
    "two relus": (lambda z: F.relu(z - thresholds(z)) - F.relu(-z - thresholds(z)), 1),
    "masks": (lambda z: (z > 0.3) * (z - 0.3) + (z < -0.3) * (z + 0.3), 1),
    "copysign": (lambda z: torch.copysign(F.relu(z.abs() - 0.3), z), 1),
    "assigned": (assigned, 1),
    "logic": (lambda z: z.masked_fill(~((z > 0) | (z == 0)), 0), 1),
    "heaviside": (lambda z: 2 * z * torch.heaviside(z.detach(), z.new_tensor(0.5)), 2),
    "spline": (spline, 2),
    "swish": (lambda z: z * z.sigmoid(), 1.09984),
    "elu": (lambda z: torch.where(z > 0, z, 2 * z.expm1()), 2),
    "softsign": (lambda z: z / (1 + z.abs()), 1),
    "hardswish": (lambda z: z * F.relu6(z + 3) / 8, 9 / 8),
    "gaussian": (lambda z: (-z * z).exp(), math.sqrt(2 / math.e)),
    "maxmin": (halves(lambda a, b: torch.cat([torch.maximum(a, b), torch.minimum(a, b)], 1)), 1),
    "maxmin by abs": (halves(lambda a, b: torch.cat([a + b + (a - b).abs(), a + b - (b - a).abs()], 1)), 2),
    "maxmin by where": (halves(lambda a, b: torch.cat([a.where(a > b, b), b.where(a > b, a)], 1)), 1),
    "pairs": (lambda z: z.unflatten(1, (-1, 2)).sort(descending=True).values, 1),
    "sort": (lambda z: z.sort().values, 1),
    "softmax": (lambda z: z.softmax(1), 0.5),
    "layer norm": (lambda z: F.layer_norm(z, z.shape[1:], eps=0.25), 2),
    "group norm": (lambda z: F.group_norm(z.view(len(z), 2, -1), 1, eps=0.25), 2),
    "rms norm": (lambda z: F.rms_norm(z, z.shape[1:], eps=0.25), 2),
    "normalize": (lambda z: F.normalize(z, eps=0.5), 2),
    "group threshold": (lambda z: z * F.relu(1 - 0.5 / z.norm(dim=1, keepdim=True).clamp_min(1e-6)), 1),
    "length": (lambda z: (z.square().sum(1) + 1e-6).sqrt(), 1),
    "modulus": (halves(lambda a, b: torch.complex(a, b).abs()), 1),
}
# Those that have a bound only on a box, or whose constant is not known.
OTHERS = {
    "log softmax": lambda z: z.log_softmax(1),
    "instance norm": lambda z: F.instance_norm(z[:, None], eps=0.1),
    "glu": F.glu,
    "gates": halves(lambda a, b: a.tanh() * b.sigmoid()),
    "quotient": halves(lambda a, b: a / (b + 2)),
    "lerp": halves(lambda a, b: torch.lerp(a, b, a.sigmoid())),
    "powers": lambda z: (z + 1.5).log() + (z.flip(1) + 1.1).sqrt() + z.roll(1, 1) ** 3,
    "variance": lambda z: z.std(1) + z.var(1),
    "norms": lambda z: z.norm(1, dim=1) - z.norm(math.inf, dim=1),
    "attention": lambda z: F.scaled_dot_product_attention(*[z.view(len(z), -1, 2)] * 3),
    "large product": lambda z: z.repeat(1, 9).view(len(z), 9, -1) @ z.repeat(1, 30).view(len(z), -1, 30),
    "clamp between": halves(lambda a, b: a.clamp(-b.abs(), b.abs())),
    "constant entry": with_a_constant_entry,
}


def check(model, shape, points, steepest, bound, seconds=0, **options):
    """No Jacobian at the `points`, and no chord between two of them, is steeper than the bound."""
    bracket = bound(model, shape, seconds, **options)
    outputs = torch.cat([model(point[None]).reshape(1, -1) for point in points])
    chords = torch.pdist(outputs) / torch.pdist(points.flatten(1))
    assert max(steepest(model, points), chords.max()) <= bracket.upper * (1 + 1e-12)
    assert recheck(model, bracket.certificate) == pytest.approx(bracket.upper, rel=1e-7)
    return bracket


def at_many_scales(size):
    return noise(4, size) * torch.tensor([1e-3, 0.3, 1, 10])[:, None]


@pytest.mark.parametrize("name", KNOWN)
def test_known_constants(name, wrap, steepest, bound):
    function, constant = KNOWN[name]
    limit = 1.02 * constant
    bracket = check(wrap(function), (6,), at_many_scales(6), steepest, bound, 1, at_most=limit)
    assert constant * (1 - 1e-5) <= bracket.upper <= limit


@pytest.mark.parametrize("name", KNOWN | OTHERS)
def test_between_layers_on_a_box_and_a_ball(name, wrap, steepest, bound):
    function = OTHERS.get(name) or KNOWN[name][0]
    mixing = noise(4, 3) / noise(4, 3).abs().sum(1, keepdim=True)
    points = noise(6, 3).sin()
    options = {"box": (-1, 1)}
    if len(name) % 2:
        points = 0.4 + 0.3 * F.normalize(points)
        options = {"center": [0.4] * 3, "radius": 0.3}
    model = wrap(lambda x: function(x @ mixing.T).reshape(len(x), -1).cumsum(1))
    check(model, (3,), points, steepest, bound, **options)


@pytest.mark.parametrize("name", ["where", "swish", "maxmin", "maxmin by where", "softmax", "normalize"])
def test_on_the_channels_of_an_image_of_any_size(name, wrap, steepest, bound):
    function = {"where": lambda z: torch.where(z > 0, z, 0)}.get(name) or KNOWN[name][0]
    torch.manual_seed(0)
    model = nn.Sequential(nn.Conv1d(1, 2, 3, 2, 1), wrap(function), nn.Conv1d(2, 1, 3, padding=1))
    upper = bound(model, (1, None), tolerance=1).upper
    assert all(steepest(model, noise(2, 1, length)) <= upper for length in (1, 4, 21))


UNBOUNDED = {
    "a tiny jump": lambda z: z.tanh() + 1e-15 * z.sign(),
    "a jump far out": lambda z: torch.where(z > 1e15, z + 50, z),
    "a jump by rounding": lambda z: torch.where(z > 0.1, 3 * z - 0.3, 0),
    "a tiny jump beside exp": lambda z: torch.where(z > 0, z, z.exp() - (1 - 2**-52)),
    "a jump at a pole": lambda z: z.tanh() + 1e-15 * (1 / z).sign(),
    "one wrong point": lambda z: z.masked_fill(z == 7, 0),
    "a choice that jumps": halves(lambda a, b: torch.where(a > b, a * (1 + 2**-50), b)),
    "a signed zero": lambda z: torch.copysign((-z - 1e4).relu(), z.relu()),
    "a root": lambda z: z.abs().sqrt(),
    "a direction": lambda z: z / z.norm(dim=1, keepdim=True),
    "a staircase": lambda z: (z - 1e4).relu().floor(),
    "a square far out": lambda z: (z - 1e4).relu() * z,
}


@pytest.mark.parametrize("name", UNBOUNDED)
def test_what_has_no_constant_is_refused(name, wrap):
    with pytest.raises(UnsupportedModel, match="no bound on its slope"):
        lipschitz(wrap(UNBOUNDED[name]), (2,), 0)


def test_an_entry_that_is_overwritten_is_no_variable(wrap, bound):
    def function(z):
        y = z.clone()
        y[:, 0] = 1e4
        return (y[:, :1] - y[:, 1:]).relu() - (y[:, :1] - y[:, 1:]).abs() * 3 + y[:, 1:].relu()

    assert bound(wrap(function), (2,), tolerance=1).upper >= 3


def test_thresholds_count_as_biases(wrap):
    model = wrap(KNOWN["two relus"][0])
    assert lipschitz(model, (2,), 0, any_biases=True).upper >= 2


def sparse(x):
    size = x[0].numel()
    return (noise(size + 3, size) * (noise(size + 3, size) > 0.5) / size).to_sparse()


def sparse_step(x):
    flat = x.flatten(1).T
    return (flat - 1.3 * torch.sparse.mm(sparse(x).T, torch.sparse.mm(sparse(x), flat))).T


def coils(x):
    maps = noise(2, *x.shape[2:], dtype=torch.complex128)
    maps = maps / maps.norm(dim=0)
    kept = fft.fft2(maps * x)
    return x - 1.5 * (maps.conj() * fft.ifft2((noise(*x.shape[2:]) > 0) * kept)).sum(1, keepdim=True).real


def spectral_layer(x):
    spectrum = fft.rfft2(x.repeat(1, 2, 1, 1))
    result = torch.zeros_like(spectrum)
    weights = noise(2, 2, 2, 2, dtype=torch.complex128)
    result[:, :, :2, :2] = torch.einsum("bixy,ioxy->boxy", spectrum[:, :, :2, :2], weights)
    return fft.irfft2(result, s=x.shape[2:])


def resampled(x):
    grid = noise(1, 4, 5, 2).expand(len(x), -1, -1, -1)
    return F.grid_sample(x, grid, "bicubic", "reflection", align_corners=False)


def bordered(x):
    for mode in ("reflect", "replicate"):
        x = x - F.conv2d(F.pad(x, [1] * 4, mode), noise(1, 1, 3, 3))
    return x


def half_spectrum(x):
    return noise(x.shape[2], x.shape[3] // 2 + 1, dtype=torch.complex128)


# Functions of (batch, 1, height, width), and whether the bound without their matrix is exact too.
LINEAR = {
    "filter": (lambda x: fft.irfft2(half_spectrum(x) * fft.rfft2(x), s=x.shape[2:]), True),
    "filter step": (
        lambda x: x - fft.irfft2(half_spectrum(x).real.sigmoid() * fft.rfft2(x), s=x.shape[2:]),
        False,
    ),
    "half a transform": (lambda x: torch.view_as_real(fft.rfft(x, norm="forward")), True),
    "inverse of a half": (lambda x: fft.irfft(torch.complex(x, x.flip(2)), dim=2), False),
    "consistency": (lambda x: x - fft.ifft2((noise(*x.shape[2:]) > 0) * fft.fft2(x)).real, False),
    "two transforms": (lambda x: x - fft.fft2(fft.fft2(x), norm="forward").real, False),
    "conjugate": (lambda x: x - fft.ifft2(fft.fft2(x).conj() / (1 + 2j)).imag, False),
    "coils": (coils, False),
    "spectral layer": (spectral_layer, False),
    "sparse step": (sparse_step, False),
    "resampled": (resampled, True),
    "bordered": (bordered, True),
    "folded": (lambda x: F.fold(F.unfold(x, 2), x.shape[2:], 2) - x.cumsum(2), True),
    "scattered": (lambda x: x.index_add(3, torch.tensor([0, 0, 2]), x[..., :3], alpha=-2), True),
}


@pytest.mark.parametrize("name", LINEAR)
def test_linear_runs(name, wrap, steepest, bound, monkeypatch):
    function, is_exact = LINEAR[name]
    model = wrap(function)
    points = noise(2, 1, 4, 5)
    limit = 1.0001 * steepest(model, points[:1])
    assert check(model, (1, 4, 5), points, steepest, bound, 1, at_most=limit).upper <= limit
    monkeypatch.setattr(candidates, "NARROW", 0)
    monkeypatch.setattr(candidates, "MAX_WIDTH", 0)
    monkeypatch.setattr(runs, "MAX_FAN", 4 if name == "sparse step" else runs.MAX_FAN)
    points = noise(2, 1, 5, 6)
    bracket = check(model, (1, 5, 6), points, steepest, bound, 0.3)
    assert all(region[0] != "dense" for region in bracket.certificate.metadata["regions"])
    assert bracket.upper <= (1.0001 if is_exact else 2.1) * steepest(model, points[:1])


def test_a_long_run_loses_nothing(wrap, steepest, bound):
    matrix = noise(5, 6) / 4

    def landweber(y):
        x = y @ matrix
        for _ in range(40):
            x = x + (y - x @ matrix.T) @ matrix
        return x

    model = wrap(landweber)
    assert bound(model, (5,), 1).upper == pytest.approx(steepest(model, noise(1, 5)), rel=1e-5)


@pytest.mark.parametrize("mode", ["reflect", "replicate"])
@pytest.mark.parametrize("outer", [0, 0.01])
def test_borders_cost_only_the_taps_that_read_them(mode, outer, steepest, bound):
    layers = [nn.Conv2d(1, 1, 3, padding=1, padding_mode=mode) for _ in range(3)]
    for layer in layers:
        nn.init.constant_(layer.weight, outer)
        layer.weight.data[..., 1, 1] = 1
    model = nn.Sequential(*layers)
    upper = bound(model, (1, None, None), 0.1).upper
    assert all(steepest(model, noise(1, 1, *size)) <= upper for size in ((2, 2), (3, 3), (4, 7)))
    assert upper <= 1.01 * (1 + 27 * outer) ** 3
