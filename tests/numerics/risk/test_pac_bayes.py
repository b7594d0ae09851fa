import copy
import math

import pytest
import torch
from torch import nn

from nets import ORNN
from numerics.risk.held_out import kl_inverse, risk_bound
from numerics.risk.pac_bayes import pac_bayes_bound


def linear(weight):
    model = nn.Linear(len(weight), 1, bias=False).double()
    model.weight.data = weight[None].double()
    return model


def squared(outputs, targets):
    return (outputs - targets).square().sum(1)


def sample(count, width, seed):
    generator = torch.Generator().manual_seed(seed)
    inputs = torch.randn(count, width, generator=generator).double() / math.sqrt(width)
    return inputs, inputs.sum(1, keepdim=True) / 2 + 0.3 * torch.randn(count, 1, generator=generator)


def fit(inputs, targets):
    return linear((torch.linalg.pinv(inputs) @ targets)[:, 0])


def true_risk(model, noise):
    inputs, targets = sample(4000, model.in_features, seed=999)
    jitter = torch.randn(targets.shape, generator=torch.Generator().manual_seed(0))
    outputs = model(inputs).detach() + noise * inputs.norm(dim=1, keepdim=True) * jitter
    return squared(outputs, targets).clamp(max=1).mean()


@pytest.mark.parametrize(("count", "width", "ceiling"), [(2000, 4, 0.25), (40, 40, 1.0)])
def test_coverage_for_models_fitted_to_the_same_points(count, width, ceiling):
    prior = fit(*sample(400, width, seed=100))
    for seed in range(6):
        inputs, targets = sample(count, width, seed)
        model = fit(inputs, targets)  # with 40 points it interpolates: its training loss is 0
        bound = pac_bayes_bound(model, prior, inputs, targets, loss=squared, loss_max=1, draws=150)
        assert true_risk(model, bound.noise) < bound.upper <= ceiling


def test_the_formula():
    inputs, targets = sample(900, 2, seed=0)
    model, prior = linear(torch.tensor([0.5, 0.5])), linear(torch.tensor([0.5, 0.75]))
    bound = pac_bayes_bound(model, prior, inputs, targets, loss=squared, loss_max=2, draws=50)
    assert bound.divergence == pytest.approx(0.25**2 / (2 * bound.noise**2))
    budget = (bound.divergence + math.log(2 * 30 * 16 / 0.025)) / 900
    assert bound.upper == pytest.approx(2 * kl_inverse(bound.sample_risk / 2, budget))


def test_batch_statistics_are_kept_and_must_match_the_prior():
    model = nn.Sequential(linear(torch.ones(2)), nn.BatchNorm1d(1).double())
    prior, pairs = copy.deepcopy(model), sample(20, 2, seed=0)
    pac_bayes_bound(model, prior, *pairs, loss=squared, loss_max=1, draws=2)
    assert model[1].training
    torch.testing.assert_close(model.state_dict(), prior.state_dict(), rtol=0, atol=0)
    model[1].num_batches_tracked += 1  # No prediction reads it.
    pac_bayes_bound(model, prior, *pairs, loss=squared, loss_max=1, draws=2)
    model(pairs[0])
    with pytest.raises(ValueError, match="running_mean"):
        pac_bayes_bound(model, prior, *pairs, loss=squared, loss_max=1)


def test_a_reduced_loss_and_another_architecture_are_refused():
    model, pairs = linear(torch.ones(2)), sample(20, 2, seed=0)
    with pytest.raises(ValueError, match="one value per pair"):
        pac_bayes_bound(model, copy.deepcopy(model), *pairs, loss=nn.MSELoss(), loss_max=1)
    with pytest.raises(ValueError, match="same names and shapes"):
        pac_bayes_bound(model, linear(torch.ones(3)), *pairs, loss=squared, loss_max=1)


def with_scale(scale):
    model = linear(torch.ones(2))
    model.scale = torch.tensor(scale)
    return model


class AlwaysTraining(nn.BatchNorm1d):
    def train(self, mode=True):
        return self


def without_running_statistics():
    return nn.BatchNorm1d(2, track_running_stats=False).double()


@pytest.mark.parametrize(
    ("model", "prior", "cause"),
    [
        (same := linear(torch.ones(2)), copy.copy(same), "deepcopy"),
        (with_scale(2.0), with_scale(1.0), "scale differs"),
        (with_scale(2.0), linear(torch.ones(2)), "scale differs"),
        (linear(torch.full((2,), math.nan)), linear(torch.ones(2)), "NaN"),
        (linear(torch.ones(2)), linear(torch.full((2,), math.inf)), "NaN"),
        (nn.ReLU(), nn.ReLU(), "must have parameters"),
        (AlwaysTraining(2).double(), AlwaysTraining(2).double(), "other pairs"),
        (ORNN(2, 1, fixed={"B0": 0.5}), ORNN(2, 1), "extra_state differs"),
        (without_running_statistics(), without_running_statistics(), "other pairs"),
    ],
)
def test_what_the_divergence_would_miss_is_refused(model, prior, cause):
    with pytest.raises(ValueError, match=cause):
        pac_bayes_bound(model, prior, *sample(20, 2, seed=0), loss=squared, loss_max=1, draws=2)


def test_the_sampling_takes_half_of_the_failure_probability():
    model, prior = linear(torch.ones(2)), linear(torch.zeros(2))
    bound = pac_bayes_bound(
        model, prior, *sample(9, 2, 0), loss=lambda y, _: 0 * y[:, 0], loss_max=1, draws=50
    )
    assert bound.sample_risk == pytest.approx(risk_bound([0] * 50, 1, 0.975))


@pytest.mark.parametrize(("targets", "draws", "cause"), [(8, 2, "9 inputs and 8 targets"), (9, 0, "draws")])
def test_bad_counts(targets, draws, cause):
    models = linear(torch.ones(2)), linear(torch.zeros(2))
    with pytest.raises(ValueError, match=cause):
        pac_bayes_bound(
            *models, torch.ones(9, 2), torch.ones(targets, 1), loss=squared, loss_max=1, draws=draws
        )
