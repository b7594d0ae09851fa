import hypothesis
import torch

from numerics import strategies


@hypothesis.given(strategies.trials())
def test_the_strategies_meet_the_hypotheses(trial):
    assert trial.net.in_theta()
    assert trial.net.c0() <= 2 + 1e-12
    assert trial.net.h0.norm() <= 1 + 1e-12
    assert 0 < torch.linalg.matrix_norm(trial.X - trial.other, 2) <= 2 + 1e-12
    assert max(torch.linalg.matrix_norm(X, 2) for X in (trial.X, trial.other)) <= 1 + 1e-12
