"""Each step holds in exact arithmetic, and leaves the room that the worst rounding would need."""

import math
from fractions import Fraction

import pytest
import sympy
import torch

from numerics.lipschitz_bounds.core.outward import top_eigenvalues
from numerics.lipschitz_bounds.upper.ellipsoid import Linear, exact, sector, sweep


def tensor(values):
    return torch.tensor(values, dtype=torch.float64)


ONE = tensor([[1.0]])
RELU = (tensor([0.5]), tensor([0.5]))


class Bare(Linear):
    """Passes on an ellipsoid as it is, or starts with its own matrix: no allowance hides that of a sweep."""

    def image(self, shape):
        return self.matrix.clone() if shape is None else shape


def step(shape, slopes, multipliers):
    return sweep(
        [Bare(shape[None], shape)] * (len(multipliers) + 1),
        [slopes] * len(multipliers),
        lambda k, _: multipliers[k],
    )


def rational(matrix):
    return sympy.Matrix([[Fraction(entry) for entry in row] for row in matrix.tolist()])


@pytest.mark.parametrize("gap", [1e-11, 1e-6, 1.0])
@pytest.mark.parametrize("seed", range(4))
def test_a_step_holds_in_exact_arithmetic(seed, gap):
    factor = torch.randn(3, 3, generator=torch.Generator().manual_seed(seed), dtype=torch.float64)
    K = (factor @ factor.T + (factor @ factor.T).T) / 2
    centre, radius = sector(tensor([0.0, 0.1, -0.3]), tensor([1.0, 1.0, 0.7]))
    D = torch.linalg.eigvalsh(K * radius * radius[:, None])[-1].expand(3) * (1 + gap)
    done = step(K, (centre, radius), [D])
    c, r, D, K, found = map(rational, (centre.diag(), radius.diag(), D.diag(), K, done.shape[0]))
    slack = (found + found.T) / 2 - (c * (K + K * r * (D - r * K * r).inv() * r * K) * c + D)
    assert done.valid
    assert all(slack[:size, :size].det() > 0 for size in (1, 2, 3))


def test_a_step_has_room_for_the_factorisation_and_the_product(room, units):
    assert not step(ONE, RELU, [tensor([0.25 * (1 + 2.0**-36 * units(2))])]).valid
    assert room(step(ONE, (tensor([1.0]), tensor([0.0])), [tensor([1e-30])]).shape) >= 4 * units(2)


def test_a_step_has_room_for_underflow():
    done = step(0 * ONE, RELU, [tensor([-1.0])])
    assert done.valid
    assert done.shape >= 2e-200


@pytest.mark.parametrize("multipliers", [[0.2], [0.2, 1e9], [math.nan], [math.inf]])
def test_multipliers_that_fail_at_any_stage_prove_nothing(multipliers):
    done = step(ONE, RELU, tensor(multipliers)[:, None])
    assert not done.valid
    assert done.bounds() == math.inf


def test_an_overflow_at_the_end_is_not_valid():
    assert not sweep([exact(1e200 * ONE)], [], None).valid


def test_the_bound_is_rounded_up(room):
    done = step(ONE, RELU, [])
    assert room(done.bounds(), float(top_eigenvalues(done.shape).sqrt())) >= 4


def test_a_sector_holds_both_of_its_ends(room):
    assert room(sector(tensor(0.0), tensor(2.0))[1]) >= 4
    low, high = tensor(1.0), tensor(math.nextafter(1, 2))
    centre, radius = sector(low, high)
    assert radius >= max(high - centre, centre - low) > 0


def test_errors_add_up_in_products_and_sums(room, units):
    plain, rough = exact(ONE), Linear(ONE[None], ONE, 0.01)
    assert min(room(1 + plain.after(plain).error), room(plain.after(plain).envelope)) >= units(1)
    assert min(room(1 + (plain + plain).error), room((plain + plain).envelope, 2)) >= units(1)
    assert (
        min(x.error for x in (plain.after(rough), rough.after(plain), plain + rough, rough + plain)) >= 0.01
    )
    assert exact(1e-170 * ONE).after(exact(1e-170 * ONE)).envelope > 0
    assert min(rough.image(None), rough.image(ONE[None])) >= 1.01**2


def test_a_squeezed_matrix_stretches_no_less(room, units):
    tall = tensor([[[3.0], [4.0]], [[0.0], [1.0]]])
    squeezed = Linear(tall, tall[0]).squeezed()
    assert room(squeezed.matrix[0] ** 2, 25) >= units(4) + 2 * units(1)
    assert (squeezed.matrix.abs() <= squeezed.envelope).all()
    assert Linear(tall, tall[0], 0.01).squeezed().matrix[0] >= 5.05
