"""Each method reaches an answer that is known from elsewhere."""

import itertools

import numpy as np
import pytest
import torch
from scipy.optimize import linprog
from torch import nn

import nets
from numerics import lipschitz
from numerics.lipschitz_bounds import recheck
from numerics.lipschitz_bounds.budget import MINIMUM, RATE, Budget, Job
from numerics.lipschitz_bounds.capture import Replica, capture
from numerics.lipschitz_bounds.cells import Cells
from numerics.lipschitz_bounds.walk import walk
from numerics.lipschitz_bounds.witness import Witness


def test_refinement_reaches_lipsdp(bound, mlp):
    """0.59995 is LipSDP-neuron by SCS, as benchmarks/lipschitz_peers.py solves it."""
    bracket = bound(mlp(8, 32, 32, 8, activation=nn.Tanh), (8,), 0.6)
    assert bracket.method == "refinement"
    assert 0.5999 <= bracket.upper <= 0.59995 * 1.005
    assert bracket.upper < bracket.bounds["scan"] < bracket.bounds["product of norms"]


def occurring_patterns(model):
    """{signs: norm of the Jacobian} for two hidden layers, by a linear program for every pattern."""
    (w1, b1), (w2, b2), (w3, _) = (
        [p.detach().double().numpy() for p in layer.parameters()] for layer in model[::2]
    )
    found = {}
    for signs in itertools.product([1, -1], repeat=len(b1) + len(b2)):
        first, second = np.split(np.array(signs) > 0, [len(b1)])
        rows, offsets = np.vstack([w1, w2 * first @ w1]), np.hstack([b1, w2 * first @ b1 + b2])
        program = linprog(0 * w1[0], -rows * np.c_[list(signs)], offsets * signs - 1e-6, bounds=(None, None))
        if program.success:
            found[signs] = np.linalg.norm(w3 * second @ rows[len(b1) :], 2)
    return found


@pytest.mark.parametrize("seed", [1, 2])
def test_branch_and_bound_matches_enumeration(seed, bound, mlp):
    model = mlp(2, 4, 3, 2, seed=seed)
    occurring = occurring_patterns(model)
    bracket = bound(model, (2,), 2)
    assert (bracket.lower, bracket.upper) == pytest.approx([max(occurring.values())] * 2, rel=2e-4)
    patterns = np.array(list(itertools.product([1, -1], repeat=7)), np.int8)
    findings = Cells(capture(Replica(model, (2,))), None).examine(patterns)
    assert {tuple(p) for p, (conflict, _) in zip(patterns, findings, strict=True) if conflict is None} == set(
        occurring
    )


def test_a_cell_too_thin_for_floats_is_not_lost(bound, mlp):
    """relu(x) - relu(x - 1e-14) has slope 1 on a sliver that a linear program calls empty."""
    model = mlp(1, 2, 1).double()
    model[0].weight.data.fill_(1)
    model[0].bias.data = torch.tensor([-1, -1 - 1e-14], dtype=torch.float64)
    model[2].weight.data = torch.tensor([[1.0, -1.0]], dtype=torch.float64)
    assert bound(model, (1,), 0.3).upper >= 1


def test_the_walk_alone_finds_the_steepest_cell(mlp):
    model = mlp(2, 4, 3, 2, seed=3)
    witness = Witness(capture(Replica(model, (2,))), None)
    list(itertools.islice(walk(witness.graph, witness, 0), 300))
    assert witness.quotient == pytest.approx(max(occurring_patterns(model).values()), rel=1e-5)


def test_a_small_ball_gives_the_jacobian(bound, mlp, steepest):
    model, center = mlp(6, 40, 40, 40, 3), torch.linspace(-1, 1, 6, dtype=torch.float64)
    bracket = bound(model, (6,), center=center, radius=1e-5)
    assert (bracket.lower, bracket.upper) == pytest.approx([steepest(model, center[None])] * 2, rel=2e-4)


def test_a_ball_narrows_a_smooth_activation(bound):
    bracket = bound(nn.Tanh(), (1,), center=[3.0], radius=1.0)
    assert bracket.upper == pytest.approx(np.cosh(2.0) ** -2)
    assert bracket.lower > 0.99 * bracket.upper


def test_frequencies_tighten_a_convolutional_stack(bound):
    torch.manual_seed(0)
    model = nn.Sequential(
        nn.Conv2d(1, 8, 3, padding=1), nn.BatchNorm2d(8), nn.ReLU(), nn.Conv2d(8, 1, 3)
    ).eval()
    bracket = bound(model, (1, 24, 24), 0.6)
    assert bracket.method.endswith("per frequency")
    assert bracket.upper < 0.9 * bracket.bounds["product of norms"]
    assert recheck(model, bracket.certificate) == pytest.approx(bracket.upper)


def test_layers_show_where_the_product_is_loose(bound):
    model = nn.Sequential(nn.Linear(2, 2, bias=False), nn.Linear(2, 2, bias=False))
    model[0].weight.data, model[1].weight.data = (
        torch.tensor([3.0, 0.1]).diag(),
        torch.tensor([1.0, 5.0]).diag(),
    )
    bracket = bound(model, (2,))
    assert [layer.slack for layer in bracket.layers] == pytest.approx([1, 5])
    assert "≤ 3.00001" in bracket._repr_markdown_()


def test_a_reproducible_run_repeats(bound, mlp):
    first, second = (bound(mlp(5, 50, 50, 2), (5,), 0.15) for _ in range(2))
    assert (first.lower, first.upper) == (second.lower, second.upper)


def test_the_budget_declines_a_step_that_would_overrun():
    taken = []

    def task(name, flops):
        while True:
            yield flops
            taken.append(name)

    budget = Budget(1, reproducible=True)
    budget.jobs += [Job(task("small", MINIMUM / 2), 1), Job(task("huge", 2 * RATE), 1)]
    budget.run(lambda: False, 0)
    assert taken == ["small"] * round(2 * RATE / MINIMUM)


def test_an_ornn_needs_its_own_shape():
    with pytest.raises(ValueError, match=r"must be \(3, 3\)"):
        lipschitz(nets.ORNN(3, 2), (9,))


def test_for_any_biases_every_pattern_counts(bound, mlp):
    model = mlp(1, 4, 3, 1, seed=1)
    first, second, third = (layer.weight.detach().double() for layer in model[::2])
    patterns = torch.tensor(list(itertools.product([0.0, 1.0], repeat=7)))
    steepest = max(abs(float(third * on[4:] @ second * on[:4] @ first)) for on in patterns)
    bracket = bound(model, (1,), 2, any_biases=True, center=[0.0], radius=0.01)
    assert bracket.upper == pytest.approx(steepest, rel=1e-5)
    assert bracket.lower < 0.9 * steepest
    assert "all biases" in bracket.guarantee
    assert recheck(model, bracket.certificate) == pytest.approx(steepest, rel=1e-5)
    with pytest.raises(ValueError, match="ORNN"):
        lipschitz(nets.ORNN(3, 2), (3, 3), any_biases=True)
