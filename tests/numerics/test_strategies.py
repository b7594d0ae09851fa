import pytest
import sympy
import torch
from hypothesis import given
from scipy.stats import multinomial

import numerics
import theory
from numerics import strategies
from numerics.probing import Run
from numerics.probing.evidence import gather


@given(strategies.trials())
def test_the_strategies_meet_the_hypotheses(trial):
    assert trial.net.in_theta()
    assert trial.net.c0() <= 2 + 1e-12
    assert trial.net.h0.norm() <= 1 + 1e-12
    assert 0 < torch.linalg.matrix_norm(trial.X - trial.other, 2) <= 2 + 1e-12
    assert max(torch.linalg.matrix_norm(X, 2) for X in (trial.X, trial.other)) <= 1 + 1e-12


@given(strategies.mlps(radius=1.5, depth=(2, 3)))
def test_an_mlp_meets_its_bounds(net):
    assert 2 <= len(net.linears) <= 3
    for linear in net.linears:
        assert torch.linalg.matrix_norm(linear.weight, 2) <= 1.5 + 1e-12 and linear.bias.norm() <= 1 + 1e-12


@given(strategies.convnets())
def test_a_convnet_takes_an_image_of_any_size(net):
    for height, width in ((1, 1), (6, 3)):
        assert net(torch.ones(1, net[0].in_channels, height, width, dtype=torch.float64)).isfinite().all()
    assert all(torch.linalg.matrix_norm(layer.weight.flatten(1), 2) <= 2 + 1e-12 for layer in net[::2])


@given(strategies.covers(norm=1))
def test_the_centres_are_apart_and_each_point_lies_in_the_ball_of_its_cell(cover):
    assert (torch.pdist(cover.centres, p=1) > cover.radius).all()
    assert (cover.points - cover.centres[cover.cells]).abs().sum(-1).max() <= cover.radius


@given(strategies.training_sets(size=(1, 12)))
def test_the_alternatives_of_a_training_set_are_multinomial(drawn):
    shares, probabilities = drawn.alternatives()
    wanted = multinomial.pmf((shares * drawn.size).round().numpy(), drawn.size, drawn.chances.numpy())
    assert probabilities.sum().item() == pytest.approx(1)
    assert probabilities.tolist() == pytest.approx(wanted.tolist())
    assert (shares - drawn.shares).abs().sum(-1).min() < 1e-12


def test_a_false_bound_on_mlps_is_found_and_shrunk_to_one_that_shows_its_weights():
    steep = sympy.Symbol("steep")
    claim = theory.Claim("too strong", steep <= 3, quantities={steep: "a difference quotient"})

    @numerics.probe(claim, over=strategies.mlps(), examples=(200, 200))
    def quotients(net):
        y = torch.eye(net.widths[0], dtype=torch.float64)[0]
        return {steep: torch.dist(net(y), net(0 * y)).item()}

    label = gather(quotients, Run()).tallies[claim.id].violation.label
    assert label.count("Linear(in_features=1, out_features=1") == 2 and "'layers.0.weight': [[2.0]]" in label


@pytest.mark.parametrize(
    ("strategy", "message"),
    [
        (strategies.mlps(depth=3), "depth takes the least and the greatest"),
        (strategies.mlps(activations=torch.nn.ReLU), "activations takes classes"),
        (strategies.convnets(kernel=(0, 3)), "kernel takes"),
        (strategies.inverse_problems(noise=-1), "nor noise may be negative"),
    ],
)
def test_a_bad_argument_is_named(strategy, message):
    with pytest.raises(ValueError, match=message):
        given(strategy)(lambda drawn: None)()
