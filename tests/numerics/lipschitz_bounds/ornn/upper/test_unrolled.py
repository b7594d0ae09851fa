"""The forms of h_l = 2 h_{l-1}, in v = (t,). The argument of φ is 3 h_{l-1}, and has no effect."""

from dataclasses import replace

import pytest
import torch

from numerics.lipschitz_bounds.ornn.upper import unrolled
from numerics.lipschitz_bounds.ornn.upper.propagation import Chords, Propagation


@pytest.fixture
def forms(scalar, on_unit_ball, monkeypatch):
    def build(error, t=1.0):
        steps = Propagation(replace(on_unit_ball(scalar(A0=[2, 2], A1=[3, 3], b1=[-3, -6])), error=error))
        zeros = torch.zeros(2, 1, 1, dtype=torch.float64)
        return unrolled.unroll(steps, [Chords(zeros[0, 0], zeros[0, 0])] * 2, zeros[0] + t, zeros, zeros)

    return build


def test_errors_in_the_matrices_grow_through_the_layers(forms):
    _, deltas, output = forms(0.1)
    first = 0.2 * 1.1
    assert float(output.matrix) == 4
    assert float(output.errors) >= (0.4 + first * 2.2) * 1.1
    assert float(deltas.errors[1]) >= (1.2 + first * 3.3) * 1.1


def test_each_product_has_room_for_its_rounding(forms, room, units):
    states, _, _ = forms(0)
    assert room(2 + states.errors[1], 2) >= units(3)
    assert forms(0, t=0.0)[0].errors[1] > 0


def test_the_norms_of_rows_are_rounded_up(room, units):
    norms = unrolled._row_norms(torch.tensor([[3, 4], [1e-170, 0]], dtype=torch.float64))
    assert room(norms[0], 5) >= units(2)
    assert norms[1] >= 1e-170
