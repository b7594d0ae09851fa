"""Bounds for every depth are proved from a layer, and false ones are not. docs/layers.md has more."""

import pytest
import sympy
from sympy import Max, Product, Sum, exp

import theory
from theory import Activation, Claim, Matrices, Network, check, norm
from theory.kernel.steps import Step
from theory.language.formulas import Unsupported
from theory.language.matrices.layers import nonexpansive
from theory.language.matrices.reading import matrix_of
from theory.language.meaning import Reader
from theory.notions import for_every

n, L = sympy.symbols("n L", integer=True, positive=True)
i = sympy.Symbol("i", integer=True)
c = sympy.Symbol("c", positive=True)
LAYERS = (i, 1, L)
W = Matrices("W", n, n)
U = Matrices("U", n, n)
x, y = (sympy.MatrixSymbol(name, n, 1) for name in "xy")
phi = Activation("phi")
relu = Activation("relu", lambda t: Max(t, 0))
steep = Activation("steep", lambda t: Max(2 * t, 0))
soft = Activation("soft", lambda t: Max(t - c, 0) + sympy.Min(t + c, 0))
NORMS = Product(norm(W[i]), LAYERS)


def lipschitz(layer, constant, *each, start=x):
    h = Network("h", layer, LAYERS, start=start)
    g = h.changed("g", {x: y})
    given = [*h.definition.values(), *g.definition.values(), *(for_every(one, LAYERS) for one in each)]
    return Claim("lipschitz", norm(h[L] - g[L]) <= constant * norm(x - y), given)


def size(activation):
    h = Network("h", lambda h: activation(W[i] * h), LAYERS, start=x)
    return Claim("size", norm(h[L]) <= NORMS * norm(x), h.definition)


def perturbation(factor):
    f = Network("f", lambda f: W[i] * relu(f), (i, 2, L), start=W[1] * x)
    g = f.changed("g", {W[i]: W[i] + U[i], W[1]: W[1] + U[1]})
    small = for_every((norm(U[i]) <= norm(W[i]) / L) & (norm(W[i]) > 0), LAYERS)
    bound = factor * norm(x) * NORMS * Sum(norm(U[i]) / norm(W[i]), LAYERS)
    return Claim("perturbation", norm(g[L] - f[L]) <= bound, {**f.definition, **g.definition, "U": small})


def residual(constant):
    return lipschitz(lambda h: h + U[i] * phi(W[i] * h) / L, constant, norm(U[i]) * norm(W[i]) <= c)


def lista(largest):
    start = sympy.ZeroMatrix(n, 1)
    constant = Sum(norm(W[i]), LAYERS)
    return lipschitz(lambda h: soft(W[i] * x + U[i] * h), constant, norm(U[i]) <= largest, start=start)


TRUE_AND_FALSE = {
    "slope": (lipschitz(lambda h: phi(W[i] * h), NORMS), lipschitz(lambda h: steep(W[i] * h), NORMS)),
    "value at zero": (size(relu), size(phi)),
    "residual": (residual(exp(c)), residual(exp(c / 2))),
    "perturbation": (perturbation(sympy.E), perturbation(1)),
    "lista": (lista(1), lista(2)),
}


@pytest.mark.parametrize("name", TRUE_AND_FALSE)
def test_a_true_bound_has_a_certificate_that_its_false_twin_rejects(name):
    true, false = TRUE_AND_FALSE[name]
    result = check(true)
    assert result.basis == "definitions"
    assert theory.recheck(true, result.proof.to_json()).verdict == "proved"
    failed = check(false)
    assert failed.verdict == "undecided"
    assert "The layers need" in failed.reason
    with pytest.raises(theory.InvalidProof):
        theory.recheck(false, result.proof.to_json())


def test_the_law_of_slopes_refuses_an_activation_with_a_formula():
    ((activated,),) = matrix_of(Reader(), steep(x)).multiplied_out()
    with pytest.raises(Unsupported, match="have to be shown"):
        _ = Step.citing(nonexpansive(activated, matrix_of(Reader(), y))).inference


def test_an_outline_is_proved_and_never_assumed():
    length = sympy.Symbol("W", nonnegative=True)
    claim = Claim("short", length <= 1, where={length: norm(W[1])}, setting={"bound": norm(W[1]) <= 1})
    assert check(claim).basis == "definitions"
    wishful = check(claim.replace(setting=None, outline=[length <= 1]))
    assert wishful.verdict == "undecided"
    assert "of its outline was not shown" in wishful.reason


def test_a_contradictory_setting_proves_nothing():
    setting = {"zero": norm(W[1]) <= 0, "not zero": norm(W[1]) >= 1}
    assert check(Claim("vacuous", norm(W[1]) >= 1, setting=setting)).verdict == "ill-posed"


@pytest.mark.parametrize(
    ("make", "complaint"),
    [
        (lambda: Network("h", lambda h: h.T, LAYERS, start=x), "turns the shape"),
        (lambda: Network("h", phi, (c, 1, L), start=x), "integer symbol"),
        (lambda: Network("h", phi, LAYERS, start=x).changed("h", {x: y}), "another name"),
        (lambda: Network("h", phi, LAYERS, start=x).changed("g", {W[i]: U[i]}), "occurs neither"),
        (lambda: Network("h", phi, LAYERS, start=x).derivative("t", {x: y}), "needs slopes"),
    ],
)
def test_a_malformed_network_is_refused(make, complaint):
    with pytest.raises(ValueError, match=complaint):
        make()
