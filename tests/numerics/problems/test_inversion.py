import pytest
import torch

from numerics.problems import inversion


def test_samples_solve_their_systems_inside_the_stated_balls():
    X, y = inversion.sample(200, 4, radius=0.5, condition=5, sign="mixed")
    values = torch.linalg.eigvalsh(X)
    assert 0.1 <= values.abs().min() <= values.abs().max() <= 0.5
    assert set(values.sign().sum(1).tolist()) == {-4, 4}
    assert y.norm(dim=1).max() <= 1
    torch.testing.assert_close((X @ y[..., None])[..., 0], 0.1 * inversion.right_hand_side(4).expand_as(y))


def test_a_condition_below_one_is_refused():
    with pytest.raises(ValueError, match="condition"):
        inversion.sample(1, 2, condition=0.5)


@pytest.mark.parametrize(
    ("name", "residual"),
    [
        ("Neumann with the sign", 0.75**6),
        ("Chebyshev with the sign", 2 / (3**6 + 3**-6)),
        ("Chebyshev", 2 / (0.6**3 + 0.6**-3)),
        ("Neumann", 2**6),
    ],
)
def test_five_products_reach_the_known_worst_residual(name, residual):
    sizes = torch.linspace(0.25, 1, 200, dtype=torch.float64)
    x = torch.cat([sizes, -sizes])
    y = inversion.POLYNOMIALS[name](x[:, None, None], torch.ones(1, dtype=x.dtype), 5, 4.0)
    assert (1 - x * y[:, 0]).abs().max().item() == pytest.approx(residual)


@pytest.mark.parametrize("products", [1, 3, 9])
def test_conjugate_gradients_solve_the_system_on_its_krylov_space(products):
    X, _ = inversion.sample(10, 5, sign="mixed")
    h = inversion.right_hand_side(5)
    basis = torch.stack([X.matrix_power(k) @ h for k in range(min(products, 5))], dim=-1)
    expected = basis @ torch.linalg.solve(basis.mT @ X @ basis, basis.mT @ h[:, None])
    torch.testing.assert_close(inversion.conjugate_gradients(X, h, products, 4.0), expected[..., 0])
    assert inversion.conjugate_gradients(torch.eye(5).double(), h, products, 1.0).tolist() == h.tolist()
