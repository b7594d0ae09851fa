"""Branch and bound, and the walk beside it, reach what enumeration finds."""

import itertools

import numpy as np
import pytest
import torch
from scipy.optimize import linprog

import nets
from numerics import lipschitz
from numerics.lipschitz_bounds import recheck
from numerics.lipschitz_bounds.capture.recording import capture
from numerics.lipschitz_bounds.capture.replica import Replica
from numerics.lipschitz_bounds.core.input_norms import EuclideanNorm
from numerics.lipschitz_bounds.core.scope import Scope
from numerics.lipschitz_bounds.lower.patterns import examine
from numerics.lipschitz_bounds.lower.walk import walk
from numerics.lipschitz_bounds.lower.witness import Witness
from numerics.lipschitz_bounds.upper.cells import Cells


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
    cells = Cells(capture(Replica(model, (2,))), Scope((2,), EuclideanNorm()))
    guesses = zip(patterns, examine(cells, patterns), strict=True)
    kept = {tuple(p) for p, (conflict, _) in guesses if conflict is None or not cells.excludes(p, conflict)}
    assert kept == set(occurring)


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
    list(itertools.islice(walk(witness.graph, witness, Scope((2,), EuclideanNorm()), 0), 300))
    assert witness.quotient == pytest.approx(max(occurring_patterns(model).values()), rel=1e-5)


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
