import functools

import pytest
import torch

import nets
from nets.training import compile_objective
from numerics.problems import inversion


def trained(**options):
    torch.manual_seed(0)
    net = nets.ORNN(3, 2, 3)
    return net, nets.train(net, inversion.sample(128, 3, dtype=torch.float32), **options)


def test_training_beats_the_best_constant_on_fresh_data():
    net, _ = trained(steps=200, learning_rate=0.03)
    X, y = inversion.sample(500, 3, seed=1, dtype=torch.float32)
    assert (net(X) - y).square().mean() < 0.3 * y.var(0).mean()


def test_the_penalty_shrinks_the_weights():
    penalised, free = (trained(steps=60, learning_rate=0.03, alpha=alpha)[0] for alpha in (0.5, 0))
    assert penalised.penalty() < 0.5 * free.penalty()


def test_the_hook_sees_projected_weights():
    net, seen = nets.ORNN(2, 1), []
    data = torch.ones(1, 2, 2), torch.full((1, 2), 1000.0)
    losses = nets.train(
        net,
        data,
        steps=5,
        learning_rate=1,
        project=True,
        after_step=lambda *step: seen.append((*step, net.in_theta())),
    )
    assert seen == [(step, loss, True) for step, loss in enumerate(losses)]


def test_the_compiled_objective_has_no_graph_break(monkeypatch):
    real = functools.partial(torch.compile, backend="eager")
    monkeypatch.setattr(torch, "compile", lambda function, mode, **options: real(function, **options))
    assert trained(steps=3, alpha=0.1, compiled=True)[1] == pytest.approx(
        trained(steps=3, alpha=0.1)[1], rel=1e-4
    )


def test_bad_training_is_named():
    net, X = nets.ORNN(2, 1), torch.ones(4, 2, 2)
    with pytest.raises(ValueError, match="as many targets"):
        nets.train(net, (X, torch.ones(3, 2)))
    with pytest.raises(ValueError, match="shape"):
        nets.train(net, (X, torch.ones(4, 1)))
    with pytest.raises(FloatingPointError, match="step 0"):
        nets.train(net, (X, torch.full((4, 2), torch.inf)))


def test_a_process_can_compile_any_number_of_objectives(monkeypatch):
    real = functools.partial(torch.compile, backend="eager")
    monkeypatch.setattr(torch, "compile", lambda function, mode, **options: real(function, **options))
    with torch._dynamo.config.patch(recompile_limit=1):
        values = [compile_objective(lambda x, k=k: k * x)(torch.ones(())).item() for k in range(3)]
    assert values == [0, 1, 2]
