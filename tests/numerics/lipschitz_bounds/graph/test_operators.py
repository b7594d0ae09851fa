"""What is known of a map whose entries are not at hand."""

from dataclasses import replace

import pytest
import torch

from numerics.lipschitz_bounds.graph.operators import Declared, Transform

FFT = Transform(1, (2,), inverse=False)
LAYOUTS = ((2,), False), ((3,), False)
DECLARED = Declared(object(), False, "", 2.0, LAYOUTS, torch.clone, torch.clone, False)
ADJOINT = replace(DECLARED, is_adjoint=True, layouts=LAYOUTS[::-1])


def test_an_entry_moves_by_at_most_the_norm_times_the_length(room, units):
    sizes = torch.tensor([[3.0, 4, 0]], dtype=torch.float64)
    assert room(DECLARED.reach(sizes).min(), 10) >= units(3)
    assert DECLARED.reach(1e-170 * sizes).min() >= 1e-169


@pytest.mark.parametrize(
    ("linear", "other", "expected"),
    [
        (FFT, replace(FFT, inverse=True), True),
        (FFT, FFT, False),
        (FFT, Transform(2, (1,), inverse=True), False),
        (FFT, ADJOINT, False),
        (DECLARED, ADJOINT, True),
        (DECLARED, replace(ADJOINT, is_adjoint=False), False),
        (DECLARED, replace(ADJOINT, operator=object()), False),
        (DECLARED, replace(ADJOINT, layouts=LAYOUTS), False),
        (DECLARED, FFT, False),
    ],
)
def test_only_its_own_adjoint_is_one(linear, other, expected):
    assert linear.has_adjoint(other) == expected


def test_only_a_short_transform_is_written_out():
    assert FFT.fits_densely(5)
    assert not FFT.fits_densely(3)
    assert not DECLARED.fits_densely(5)
