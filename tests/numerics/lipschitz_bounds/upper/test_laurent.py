import math

import pytest
import torch
import torch.nn.functional as F

from numerics.lipschitz_bounds.core.lengths import Length
from numerics.lipschitz_bounds.graph.convolution import symbol_error
from numerics.lipschitz_bounds.graph.stencils import Axis, Stencil
from numerics.lipschitz_bounds.upper import laurent
from numerics.lipschitz_bounds.upper.laurent import Laurent, overlaps


def polynomial(*taps, start=0, error=0.0):
    sizes = torch.tensor(taps, dtype=torch.float64).view(-1, 1, 1)
    return Laurent(torch.arange(len(taps))[:, None] + start, sizes, sizes.abs().sum(0), error)


def peak(own, points):
    return float(own.at(torch.arange(points)[:, None], [points]).matrix.abs().max())


@pytest.mark.parametrize("points", [5, 6, 7, 12])
def test_no_peak_hides_between_the_samples(points):
    generator = torch.Generator().manual_seed(points)
    for taps in torch.randn(20, 5, dtype=torch.float64, generator=generator):
        true = float(torch.fft.fft(taps, 4096).abs().max())
        inflated = polynomial(*taps.tolist(), start=-2).inflated([points], [2])
        assert true <= peak(inflated, points)
        assert inflated.taps.abs().sum() <= inflated.envelope


def test_a_window_must_be_longer_than_the_degree():
    with pytest.raises(ValueError, match="too short"):
        overlaps(2, 2)


def test_an_enlarging_stencil_in_phases():
    n = Length.of_input()
    kernel = torch.tensor([[[1.0, 2, 3]]], dtype=torch.float64)
    own = Laurent.of(Stencil(kernel, (Axis(n, 2 * n + 1, 3, -2, spacing=2),)), [1])
    response = F.conv_transpose1d(torch.ones(1, 1, 1, dtype=torch.float64), kernel.flip(2), stride=2)
    assert own.offsets.flatten().tolist() == [-1, 0]
    assert own.taps.flip(0).flatten().tolist() == [*response.flatten().tolist(), 0]


def test_the_middle():
    assert polynomial(1, 1, 1, 1, 1, start=1).middle.tolist() == [3]


def test_errors_are_handed_on():
    first = polynomial(1, 2, error=0.5)
    second = polynomial(3, error=0.25)
    assert first.after(second).error >= 1.5 * 1.25 - 1
    assert (first + second).error >= 0.5
    assert (second + first).error >= 0.5
    assert Laurent.stacked([second, first]).error >= 0.5
    assert first.inflated([8], [1]).error >= 0.5
    assert first.at(torch.zeros(1, 1, dtype=torch.long), [8]).error >= 0.5


def test_its_allowances(room, units):
    one = polynomial(1)
    pair = polynomial(0.5, 0.5)
    assert room(Laurent.exact(pair.offsets, pair.taps).envelope) >= units(2)
    assert room(1 + pair.after(pair).error) >= units(2)
    assert room(pair.after(pair).envelope) >= 2 * units(2)
    assert room(polynomial(1, error=1.0).after(one).error) >= 2 * units(1)
    assert room(1 + (one + one).error) >= units(1)
    assert room((one + one).envelope, 2) >= units(1)
    assert room(1 + one.inflated([4], [0]).error) >= units(10)
    assert room(one.inflated([4], [0]).envelope) >= 2 * units(10)
    sampled = one.at(torch.zeros(1, 1, dtype=torch.long), [4])
    assert room(1 + sampled.error) >= room(1 + symbol_error(1)) > 0
    assert room(sampled.envelope) >= 2 * room(1 + symbol_error(1))


def test_an_envelope_leaves_room_for_underflow():
    tiny = polynomial(math.ulp(0))
    sampled = tiny.at(torch.zeros(1, 1, dtype=torch.long), [4])
    for own in (tiny.after(tiny), tiny.inflated([4], [0]), sampled):
        assert own.error * own.envelope > 1e-300


def test_the_limit_on_size(monkeypatch):
    monkeypatch.setattr(laurent, "MAX_ENTRIES", 3)
    with pytest.raises(ValueError, match="entries"):
        polynomial(1, 1).after(polynomial(1, 1))
