"""Householder's activation, as deel-torchlip and orthogonium spell it, and choices that only resemble it."""

import pytest
import torch
from torch import nn

from numerics import lipschitz
from numerics.lipschitz_bounds import Certificate, InvalidCertificate, UnsupportedModel, recheck
from numerics.lipschitz_bounds.core.intervals import Interval
from numerics.lipschitz_bounds.graph.nodes import evaluate
from numerics.lipschitz_bounds.graph.rewriting.passes import rewritten
from numerics.lipschitz_bounds.graph.rowwise import Folded

ANGLES = torch.tensor([0.0, torch.pi / 2, -2.3, 40.1], dtype=torch.float64)


def by_masks(selector, kept, mirrored):
    return kept * (selector <= 0) + mirrored * (selector > 0)


def halves(z, choose=by_masks, tilt=0.0, stretch=1.0, shift=0.0, angles=ANGLES):
    theta = angles.view(1, -1, *[1] * (z.ndim - 2))
    x, y = z.split(z.shape[1] // 2, 1)
    selector = x * torch.sin(0.5 * theta + tilt) - y * torch.cos(0.5 * theta + tilt)
    selector = selector + shift if shift else selector
    a = x * torch.cos(theta) + y * (stretch * torch.sin(theta))
    b = x * torch.sin(theta) - y * torch.cos(theta)
    return choose(selector, x, a), choose(selector, y, b)


def householder(z, choose=by_masks, **options):
    return torch.cat(halves(z, choose, **options), 1)


CHOICES = [by_masks, lambda s, kept, mirrored: torch.where(s > 0, kept, mirrored)]


@pytest.mark.parametrize("choose", CHOICES)
@pytest.mark.parametrize("shape", [(8,), (8, 3, 2), (8, None, None)])
def test_its_constant_is_one(choose, shape, bound, wrap):
    model = wrap(lambda z: householder(z, choose))
    bracket = bound(model, shape)
    assert 0.999 < bracket.lower <= 1 <= bracket.upper < 1 + 1e-9
    assert "exact reflection" in bracket.guarantee
    assert bracket.certificate.metadata["format"] == 4
    assert recheck(model, bracket.certificate) == pytest.approx(1)


def test_between_layers(bound, wrap, steepest):
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(3, 8), wrap(householder), nn.Linear(8, 8), wrap(householder))
    product = torch.linalg.matrix_norm(model[0].weight, 2) * torch.linalg.matrix_norm(model[2].weight, 2)
    assert steepest(model, torch.randn(20, 3).double()) <= bound(model, (3,)).upper <= 1.001 * product


def test_any_angle_is_recognised_and_its_range_holds_its_values(graph_of):
    generator = torch.Generator().manual_seed(0)
    angles = 10 * torch.randn(2000, dtype=torch.float64, generator=generator)
    graph = rewritten(graph_of(lambda z: householder(z, angles=angles), (4000,)))
    (index,) = (index for index, node in enumerate(graph) if isinstance(node, Folded))
    z = torch.randn(5, 4000, dtype=torch.float64, generator=generator)
    values = evaluate(graph, z)
    assert torch.allclose(values[-1], householder(z, angles=angles), rtol=0, atol=1e-13)
    span = graph[index].span([Interval(*values[graph[index].sources[0]].aminmax(dim=0))])
    assert ((span.low <= values[index]) & (values[index] <= span.high)).all()


@pytest.mark.parametrize(
    "fault",
    [
        {"tilt": 1e-13},
        {"stretch": 1 + 1e-13},
        {"shift": 1e-30},
        {"choose": lambda s, kept, mirrored: kept * (s < 0) + mirrored * (s > 0)},
        {"choose": lambda s, kept, mirrored: by_masks(s, kept, mirrored + 1e-30)},
        {
            "choose": lambda s, kept, mirrored: by_masks(
                s, kept, mirrored + (kept + 1e-17 * kept - kept) * 1e5
            )
        },
    ],
)
def test_a_jump_is_refused(fault, wrap):
    with pytest.raises(UnsupportedModel, match="It may jump"):
        lipschitz(wrap(lambda z: householder(z, **fault)), (8,), 0)


def test_format_3_means_the_graph_without_folds(bound, wrap):
    model = wrap(householder)
    made = bound(model, (8,)).certificate
    with pytest.raises(InvalidCertificate):
        recheck(model, Certificate({**made.metadata, "format": 3}, made.arrays))


def test_copies_beside_the_halves_all_count(bound, wrap, steepest):
    """The threshold hides them from the random inputs on which a rewritten graph is compared."""

    def function(z):
        copies = [z.abs() for _ in range(8)]
        return (torch.cat([*halves(z), *copies], 1) - 1000).relu()

    model = wrap(function)
    true = steepest(model, torch.full((1, 8), 1e4, dtype=torch.float64))
    assert 2.8 < true <= bound(model, (8,)).upper < 3.001


def test_a_small_coefficient_of_another_value_is_no_rounding(wrap):
    def choose(selector, kept, mirrored):
        huge = (1e30 * (kept - 1000)).relu()
        return by_masks(selector, kept, mirrored + 1e-20 * huge)

    with pytest.raises(UnsupportedModel, match="It may jump"):
        lipschitz(wrap(lambda z: householder(z, choose)), (8,), 0)
