"""No measured slope exceeds a proved bound: on random architectures, and for each part of the proof alone."""

import math
from fractions import Fraction

import pytest
import torch
import torch.nn.functional as F
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from torch import nn

from numerics.lipschitz_bounds import recheck
from numerics.lipschitz_bounds.activations import smooth
from numerics.lipschitz_bounds.budget import finish
from numerics.lipschitz_bounds.capture import Replica, capture
from numerics.lipschitz_bounds.ellipsoid import pulls, sweep
from numerics.lipschitz_bounds.fourier import fourier_chain
from numerics.lipschitz_bounds.graph import Gate
from numerics.lipschitz_bounds.multipliers import Search, scaled
from numerics.lipschitz_bounds.multipliers import given as exactly
from numerics.lipschitz_bounds.regions import Region, dense_chain
from numerics.lipschitz_bounds.rounding import spectral_norm, top_eigenvalues

ACTIVATIONS = [
    *(
        nn.ReLU(),
        nn.LeakyReLU(-1.5),
        nn.LeakyReLU(0.3),
        nn.PReLU(init=2.0),
        nn.ReLU6(),
        nn.Hardtanh(-0.3, 0.1),
    ),
    *(
        nn.Tanh(),
        nn.Sigmoid(),
        nn.GELU(),
        nn.GELU("tanh"),
        nn.SiLU(),
        nn.Mish(),
        nn.Hardswish(),
        nn.Hardsigmoid(),
    ),
    *(
        nn.ELU(3.0),
        nn.SELU(),
        nn.CELU(0.01),
        nn.Softplus(-2),
        nn.Softshrink(),
        nn.Softsign(),
        nn.LogSigmoid(),
    ),
]
JOINS = [
    lambda x, f: f(x),
    lambda x, f: x - 0.7 * f(x),
    lambda x, f: torch.maximum(x, f(x)),
    lambda x, f: torch.cat([x, f(x)], 1)[:, 1:3],
    lambda x, f: f(f(x)),
    lambda x, f: x + F.interpolate(F.max_pool1d(f(x), 2, 1), size=x.shape[-1], mode="linear"),
]
blocks = st.tuples(
    st.sampled_from(JOINS),
    st.sampled_from(ACTIVATIONS),
    st.sampled_from(["zeros", "reflect", "replicate", "circular", "dense"]),
    st.sampled_from([0.1, 1.0, 5.0]),
)


@settings(max_examples=20, phases=[Phase.generate])
@given(st.lists(blocks, min_size=1, max_size=3), st.sampled_from([None, 0.05, 1.0]), st.integers(0, 999))
def test_random_architectures(bound, wrap, steepest, plan, radius, seed):
    torch.manual_seed(seed)
    model = nn.Sequential()
    for join, activation, mode, gain in plan:
        layer = nn.Linear(4, 4) if mode == "dense" else nn.Conv1d(2, 2, 3, padding=1, padding_mode=mode)
        layer.weight.data *= gain
        model.append(wrap(join, nn.Sequential(layer, activation)))
    center, noise = torch.randn(2, 4).double(), torch.randn(4, 2, 4).double()
    points = center + noise / noise.norm(dim=(1, 2), keepdim=True) * (radius or 5)
    bracket = bound(model, (2, 4), **({"center": center, "radius": radius} if radius else {}))
    assert steepest(model, points) <= bracket.upper * (1 + 1e-12)
    assert recheck(model, bracket.certificate) == pytest.approx(bracket.upper, rel=1e-7)
    assert all((x - center).norm() <= (radius or math.inf) for x in bracket.witness)


@pytest.mark.parametrize("activation", ACTIVATIONS, ids=str)
def test_slope_ranges_are_sound_and_tight(activation):
    (gate,) = [node for node in capture(Replica(activation, (1,))) if isinstance(node, Gate)]
    z = torch.linspace(-12, 12, 48_001, dtype=torch.float64)
    quotients = Replica(activation, (1,))(z[:, None])[:, 0].diff() / z.diff()
    for start, stop in [(0, 48_000), (17_000, 22_900), (23_500, 27_500), (26_000, 31_000)]:
        low, high = gate.activation.slopes(z[start], z[stop])
        assert -1e-5 < quotients[start:stop].min() - low < 0.03
        assert -1e-5 < high - quotients[start:stop].max() < 0.03
        assert gate.low - 1e-12 <= low <= high <= gate.high + 1e-12


def test_slopes_cover_the_cancellation_in_a_saturated_derivative():
    """There 1 - tanh^2 loses all of its digits. The same function as z sigmoid(2 u) loses none."""
    z = torch.linspace(-9, -5, 2000, dtype=torch.float64, requires_grad=True)
    stable = z * torch.sigmoid(math.sqrt(8 / math.pi) * (z + 0.044715 * z**3))
    (true,) = torch.autograd.grad(stable.sum(), z)
    low, high = smooth("gelu", {"approximate": "tanh"}).slopes(z.detach(), z.detach())
    assert ((low <= true) & (true <= high)).all()


@settings(max_examples=60)
@given(
    st.tuples(*[st.integers(1, 4)] * 3), st.integers(0, 3), st.integers(10, 70), st.booleans(), st.booleans()
)
def test_every_level_bounds_a_convolution(sizes, padding, length, transposed, grouped):
    torch.manual_seed(length)
    kernel, stride, dilation = sizes
    kind = nn.ConvTranspose1d if transposed else nn.Conv1d
    layer = kind(2, 4, kernel, stride, padding, dilation=dilation, groups=1 + grouped)
    (operator,) = capture(Replica(layer, (2, length + 3)))[-1].operators
    norm = float(torch.linalg.matrix_norm(operator.matrix(), 2))
    levels = [min(operator.norm(level)) for level in range(4)]
    assert min(levels) >= norm
    assert length < 60 or levels[-1] <= 1.05 * norm


@settings(max_examples=15)
@given(
    st.lists(st.tuples(st.integers(0, 2), st.sampled_from([None, 0.0, 0.9, 1.0])), min_size=3, max_size=3),
    st.integers(0, 99),
)
def test_the_chain_per_frequency_is_sound(wrap, steepest, plan, seed):
    """Slopes near 1 make the model nearly linear, so that a fault in the cropping or the phases shows."""
    torch.manual_seed(seed)
    parts = []
    for dilation, slope in plan:
        parts.append(nn.Conv1d(2, 2, 3, padding=dilation + 1, dilation=dilation + 1))
        parts.append(nn.Identity() if slope is None else nn.LeakyReLU(slope))
    model = nn.Sequential(wrap(lambda x, f: f(x) - x, nn.Sequential(*parts[:4])), *parts[4:])
    graph = capture(Replica(model, (2, 4)))
    found = []
    finish(
        Search(
            fourier_chain(graph, Region("fourier", 0, len(graph) - 1)), lambda b, *_: found.append(b)
        ).scan()
    )
    assert steepest(model, torch.randn(3, 2, 4).double()) <= min(found) < math.inf


def test_the_chain_per_frequency_aligns_a_skip(bound, wrap):
    blur = nn.Conv1d(1, 1, 3, padding=1)
    blur.weight.data = torch.tensor([[[0.1, 0.8, 0.1]]])
    bracket = bound(wrap(lambda x, f: x - f(x), blur), (1, 5000), 0.3, tolerance=0.01)
    assert bracket.upper == pytest.approx(0.4, rel=1e-5)


def test_spectral_norm_exceeds_the_exact_value():
    torch.manual_seed(0)
    for row in (
        torch.randn(50, 1, 7, dtype=torch.float64)
        * torch.logspace(-300, 300, 50, dtype=torch.float64)[:, None, None]
    ):
        exact = sum(Fraction(entry) ** 2 for entry in row[0].tolist())
        assert exact <= Fraction(spectral_norm(row)) ** 2 <= exact * (1 + Fraction(1, 10**12))


@pytest.mark.parametrize("matrix", [torch.arange(450 * 500.0).square().cos().view(450, 500), torch.eye(450)])
def test_spectral_norm_of_a_large_matrix(matrix):
    norm = float(torch.linalg.matrix_norm(matrix.double(), 2))
    assert norm <= spectral_norm(matrix) <= norm * (1 + 1e-6)


def test_a_wrong_eigensolver_proves_nothing(monkeypatch):
    true = torch.linalg.eigvalsh
    monkeypatch.setattr(torch.linalg, "eigvalsh", lambda matrices: true(matrices) * (1 - 1e-9))
    assert top_eigenvalues(torch.eye(3, dtype=torch.float64)[None]).isinf().all()


def test_the_gradient_of_a_sweep_matches_differences(wrap, mlp):
    graph = capture(Replica(nn.Sequential(wrap(lambda x, f: x + f(x), mlp(3, 4, 5, 3)), nn.GELU()), (3,)))
    chain = dense_chain(graph, Region("dense", 0, len(graph) - 1))
    maps, seed = chain.maps(), torch.eye(3, dtype=torch.float64)[None]
    start = sweep(maps, chain.sectors, scaled(2, balanced=True))
    place = torch.cat(start.multipliers).log()

    def value(place):
        done = sweep(maps, chain.sectors, exactly(chain, place.exp()))
        return float((done.shape * seed).sum() + 0.1 * done.barrier())

    differences = [
        (value(place + step) - value(place - step)) / 2e-5 for step in 1e-5 * torch.eye(12).double()
    ]
    down, up = pulls(maps, chain.sectors, start, seed, 0.1, relative=False)
    assert (down - up)[0].tolist() == pytest.approx(differences, rel=1e-4, abs=1e-7)


def test_an_activation_without_an_entry_is_an_error():
    with pytest.raises(KeyError, match="sinh"):
        smooth("sinh", {})
