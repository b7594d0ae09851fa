from dataclasses import replace

import pytest
import torch

from numerics.lipschitz_bounds.ornn.upper import propagation
from numerics.lipschitz_bounds.ornn.upper.propagation import Chords, Propagation

ONE = torch.ones(1, dtype=torch.float64)


def passes(coefficients):
    steps = Propagation(coefficients)
    values, reaches = steps.values(ONE.new_zeros(1, 3))
    return values, steps.quotients(ONE.new_zeros(1, 7), reaches)


@pytest.mark.parametrize(("anchor", "slopes"), [(-2, (0, 0)), (-0.5, (0, 1)), (0.5, (0, 1)), (2, (1, 1))])
def test_only_a_neuron_that_cannot_switch_has_one_slope(anchor, slopes, scalar, on_unit_ball):
    chords = Propagation(on_unit_ball(scalar(B1=[1], b1=[anchor]))).free(0, ONE)
    assert (float(chords.slope - chords.spread), float(chords.slope + chords.spread)) == pytest.approx(
        slopes, abs=1e-12
    )


def test_chords_are_rounded_outward(room):
    assert room(1 + Chords.of(ONE, ONE, 0.1).spread) >= 16


def test_a_shared_allowance_is_rounded_up(room):
    assert min(room(part, 2) for part in propagation._divide(ONE, 0 * ONE)) >= 8


def test_errors_in_the_matrices_are_carried(scalar, on_unit_ball):
    coefficients = on_unit_ball(scalar(B0=[1]))
    for plain, rough in zip(passes(coefficients), passes(replace(coefficients, error=0.1)), strict=True):
        assert rough.shape >= plain.shape * 1.1**2


def test_the_sum_of_two_allowances_is_rounded_up(scalar, on_unit_ball, room, monkeypatch):
    mixed = []
    true = Propagation._mix
    monkeypatch.setattr(Propagation, "_mix", lambda *given: mixed.append(given[2]) or true(*given))
    _, quotients = passes(on_unit_ball(scalar(B0=[1])))
    assert room(mixed[-1], float(quotients.scales[0, 2:4].square().sum())) >= 4


def test_the_rounding_of_an_activation_s_offset_is_allowed_for(scalar, on_unit_ball, room, monkeypatch):
    errors = []
    true = propagation.transform
    monkeypatch.setattr(propagation, "transform", lambda *given: errors.append(given[3]) or true(*given))
    passes(on_unit_ball(scalar(B0=[1])))
    assert room(1 + errors[-1]) >= 2
