import pytest
import sympy
import torch

from nets import ORNN
from nets.constructions import activation_pattern, entrywise_polynomial, freeze, tent
from numerics.probes.ornn.constructions.specimens import Specimens
from numerics.regions import polynomial_at, slice_regions

E11, E12, E21, E22 = torch.eye(4, dtype=torch.float64).view(4, 2, 2)


def test_the_polynomial_of_the_determinant():
    net = entrywise_polynomial({((0, 0), (1, 1)): [1, 0], ((0, 1), (1, 0)): [-1, 0]})
    a, b, c, d = sympy.symbols("x_0_0 x_0_1 x_1_0 x_1_1")
    assert [p.as_expr() for p in polynomial_at(net, E11)] == [a * d - b * c, 0]


@pytest.mark.parametrize(("at", "slope", "offset"), [(0.1, -4, 0), (0.3, 4, -2), (0.6, -4, 2), (0.9, 4, -4)])
def test_each_piece_of_the_tent(at, slope, offset):
    (piece,) = polynomial_at(tent(1, 2), torch.tensor([[at]], dtype=torch.float64))
    assert piece.all_coeffs() == [slope, offset]


def test_a_learned_float32_network_gives_its_polynomial():
    torch.manual_seed(0)
    net, X = ORNN(2, 3, level=2, leak=0.1, learn_leak=True), torch.randn(2, 2)
    values = [float(p(*X.flatten().tolist())) for p in polynomial_at(net, X)]
    assert values == pytest.approx(net(X).tolist(), abs=1e-5)


def test_a_frozen_network_agrees_on_its_region_only():
    draw = Specimens(0)
    net, X = draw.network(2, 3, level=2, leak=0.25), draw.normal(300, 2, 2)
    patterns = activation_pattern(net, X)
    inside = (patterns == patterns[0]).flatten(1).all(1)
    agrees = (freeze(net, patterns[0])(X) - net(X)).norm(dim=1) < 1e-12
    assert 1 < inside.sum() < 300
    assert torch.equal(agrees, inside)


def test_a_slice_counts_the_cells_of_the_tent():
    labels = slice_regions(tent(2, 3), (E11 + E21) / 2, E11 / 2, E21 / 2, resolution=32)
    assert labels.max() + 1 == 64


def test_a_slice_has_its_second_direction_upwards():
    labels = slice_regions(tent(2, 1), 0 * E11, E12, E21, resolution=4)
    assert labels.tolist() == [[1] * 4, [0] * 4, [0] * 4, [0] * 4]


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="monomials"):
        polynomial_at(ORNN(8, 8), torch.eye(8))
    with pytest.raises(ValueError, match="one 2 x 2 matrix"):
        polynomial_at(tent(2, 1), E11[None])
    with pytest.raises(ValueError, match="boolean tensor"):
        freeze(tent(2, 1), torch.ones(1, 2))
