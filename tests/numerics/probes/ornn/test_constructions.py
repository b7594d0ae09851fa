"""The studies notice a construction that is wrong."""

import pytest
import sympy
import torch

from nets import ORNN, constructions
from numerics.probes.ornn.constructions import (
    approximating_networks,
    definite_networks,
    partitions,
    polynomial_pieces,
    rewritten_networks,
    taylor_networks,
    universal_networks,
)
from numerics.probes.ornn.constructions.specimens import Blaschke, Specimens
from numerics.probing import Run, steering
from numerics.probing.evidence import gather


@pytest.fixture
def unshrunk(monkeypatch):
    """The first violation is enough here, and shrinking it would take most of the time."""
    monkeypatch.setattr(steering, "PHASES", steering.PHASES[:1])


@pytest.mark.parametrize(
    ("module", "study", "name", "fault", "claim"),
    [
        (
            rewritten_networks,
            "rewritten_networks",
            "from_standard",
            lambda net: lambda X: X[..., 0],
            "remark-4",
        ),
        (
            taylor_networks,
            "polynomial_networks",
            "row_polynomial",
            constructions.horner,
            "eq-50.repaired",
        ),
        (
            approximating_networks,
            "drawn_compositions",
            "approximate",
            lambda stages, v, accuracy: constructions.approximate(stages, v, accuracy=0.9),
            "theorem-2.1",
        ),
        (
            universal_networks,
            "converted_networks",
            "one_hidden_layer",
            lambda a, b, c: constructions.one_hidden_layer(b[..., None, None] * a, b * 0 + 1, b * c),
            "eq-65.repaired",
        ),
        (
            polynomial_pieces,
            "polynomial_pieces",
            "freeze",
            lambda net, pattern: constructions.freeze(net, pattern.flip(1)),
            "eq-90.repaired",
        ),
        (
            definite_networks,
            "definite_networks",
            "gate",
            lambda h, gap: lambda X: (X @ h).relu(),
            "lemma-6.2",
        ),
    ],
)
def test_a_planted_fault_violates_the_claim(module, study, name, fault, claim, monkeypatch, unshrunk):
    monkeypatch.setattr(module, name, fault)
    assert gather(getattr(module, study), Run()).tallies[f"ornn.{claim}"].violation


def test_a_blaschke_product_has_modulus_one_and_its_own_series():
    q, z = Blaschke(1.5, -0.5, 2), torch.tensor([[0.6 + 0.8j]], dtype=torch.complex128)
    assert q(1.5 * z).abs().item() == pytest.approx(1)
    assert sum(q.coefficient(j) * z.item() ** j for j in range(60)) == pytest.approx(q(z).item())


def test_the_region_that_holds_a_matrix_has_the_networks_output_there():
    draw = Specimens(0)
    net = draw.network(2, 2, leak=0.25)
    found = partitions.regions(net)
    for X in draw.normal(5, 2, 2):
        (region,) = [each for each in found if partitions.holding([each], X, 0 * X)]
        entries = map(sympy.Rational, X.flatten().tolist())
        at = list(zip(region.state[0].ring.gens, entries, strict=True))
        assert [float(part.evaluate(at)) for part in region.state] == pytest.approx(net(X).tolist())


def test_a_kink_lies_in_no_region_and_beside_one_on_each_side():
    one = torch.ones(1, 1).double()
    found = partitions.regions(ORNN.from_matrices(B1=one[None], h0=one[0]))
    assert [partitions.holding(found, 0 * one, step * one) for step in (-1, 0, 1)] == [1, 0, 1]
