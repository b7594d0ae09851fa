import re
from dataclasses import replace

import numpy as np
import pytest
import scipy.stats
import torch

from nets import MLP, SRCNN
from numerics.experiments.comparison import takeaways
from numerics.experiments.comparison.conclusions import Conclusion, difference, judge
from numerics.experiments.comparison.measures import Score, norm_products
from numerics.experiments.comparison.protocol import LINEAR, Comparison, Design, TrainedNetwork, choose
from numerics.experiments.comparison.task import Examples, best_filter, nearest_distance
from numerics.experiments.comparison.trials import NONE, SKIP, RegulariserTrial, train
from numerics.experiments.intervals import Interval
from numerics.experiments.report import Takeaway, conclusion
from numerics.experiments.studies.superresolution import held_out
from numerics.experiments.sweeps import StoredRun, sweep
from numerics.images.sources import Split
from numerics.jacobians import norm_chain
from numerics.problems.sensing import best_linear
from theory.papers.regressors.tables import TABLE_1


def planted(task, recipe, shifts, *, scatter=0.0):
    """Networks whose test losses are shifted, for each method and seed, by known amounts."""
    rng, networks = np.random.default_rng(0), []
    for method, by_seed in shifts.items():
        noise = rng.normal(size=40)
        for seed, shift in enumerate(by_seed):
            score = Score(task, np.ones(40), 1 + shift + scatter * (noise - noise.mean()))
            networks.append(
                TrainedNetwork(
                    StoredRun(RegulariserTrial(recipe, method, 1, seed), {}, None, None), score, {}
                )
            )
    return Comparison(None, task, [], dict.fromkeys(shifts, 1), networks)


@pytest.mark.parametrize(
    ("shifts", "scatter", "measure", "verdict"),
    [
        ((0.1, 0.3, 0.5), 0, "test_loss", "reproduced"),
        ((0.3, 0.5, 0.7), 0, "test_loss", "contradicted"),
        ((0.1, 0.2, 0.65), 0, "test_loss", "within noise"),
        ((0.1, 0.3, 0.5), 1, "test_loss", "within noise"),
        ((-0.3, -0.5, -0.7), 0, "gap", "contradicted"),
        ((0.1,), 0, "gap", "undecided"),
    ],
    ids=["better", "worse", "noise of seeds", "noise of pictures", "gaps are absolute", "one seed"],
)
def test_planted_differences_get_their_verdict(task, recipe, shifts, scatter, measure, verdict):
    comparison = planted(task, recipe, {"WO": shifts, "JO": (0.2, 0.4, 0.6)}, scatter=scatter)
    assert judge(comparison, Conclusion("", measure, ["WO"], ["JO"]))[0] == verdict


def test_seeds_are_paired_as_in_students_test(task, recipe):
    shifts = {"WO": (0.1, 0.25, 0.3), "JO": (0.2, 0.3, 0.5)}
    found = difference(planted(task, recipe, shifts), "test_loss", "WO", "JO")
    expected = scipy.stats.ttest_rel(*shifts.values()).confidence_interval()
    assert (found.mean - found.half_width, found.mean + found.half_width) == pytest.approx(expected)
    assert str(Interval.of([2.0])) == "2" and str(Interval.of([])) == "n/a"


def test_a_conclusion_is_checked_against_the_papers_table():
    assert Conclusion("", "gap", ["WO"], ["weight decay"]).in_table(TABLE_1) == "yes"
    assert Conclusion("", "gap", ["WO", "JO"], ["weight decay"]).in_table(TABLE_1) == "no"


def test_copies_of_a_picture_do_not_shrink_its_error():
    values = np.random.default_rng(0).normal(size=9)
    examples = Examples(None, None, np.arange(9).repeat(5))
    assert examples.standard_error(values.repeat(5)) == pytest.approx(scipy.stats.sem(values))


def test_beta_is_chosen_on_validation_among_runs_that_ended(recipe):
    def outcome(method, beta, loss):
        return StoredRun(
            RegulariserTrial(recipe, method, beta, 0), {"validation": loss}, None if loss else "nan", None
        )

    runs = [outcome("WO", 1, 0.5), outcome("WO", 2, 0.4), outcome("WO", 3, 0.6), outcome("WO", 4, None)]
    assert choose([*runs, outcome("JO", 1, None)]) == {"WO": 2}
    with pytest.raises(ValueError, match="equally many"):
        Design(recipe, {"WO": [1, 2], "JO": [1]}, seconds=0)


def test_clipping_keeps_every_loss_within_its_maximum(task):
    for variant in (task, replace(task, squared=True)):
        black = Examples(task.test.inputs, torch.full((40, 4), -0.5), task.test.sources)
        assert variant.losses(lambda y: torch.full((len(y), 4), 9.0), black) == pytest.approx(
            variant.loss_max
        )


def test_norm_products_of_a_dense_network_match_svds():
    torch.manual_seed(0)
    net, inputs = MLP([3, 8, 8, 2]), torch.randn(4, 3)
    exact = norm_chain(net, inputs)
    assert norm_products(net, inputs) == pytest.approx((exact.layers.max().item(), exact.frobenius), rel=1e-2)


def test_norm_products_take_convolutions_as_operators():
    torch.manual_seed(0)
    net, values = SRCNN(widths=(3, 2)), torch.randn(1, 1, 14, 14)
    found, jacobians, frobenius = norm_products(net, values), 1, 1
    for block in (net.layers[:2], net.layers[2:4], net.layers[4:]):
        matrix, jacobian = (
            torch.func.jacrev(f)(values).reshape(-1, values.numel()) for f in (block[0], block)
        )
        jacobians, frobenius = jacobians * torch.linalg.matrix_norm(jacobian, 2), frobenius * matrix.norm()
        values = block(values)
    assert found == pytest.approx((jacobians.item(), frobenius.item()), rel=3e-2)


def test_the_best_filter_finds_a_planted_one():
    torch.manual_seed(0)
    layer, inputs = torch.nn.Conv2d(1, 1, 13).requires_grad_(False), torch.randn(4, 1, 33, 33)
    torch.testing.assert_close(
        best_filter(Examples(inputs, layer(inputs), np.arange(4))).state_dict(), layer.state_dict()
    )


def test_nearest_distance():
    assert nearest_distance(torch.tensor([[0.5], [-2.0]]), torch.arange(5000.0)[:, None]) == 1.25


@pytest.mark.parametrize(
    ("shifts", "expected", "positive"),
    [
        ((-0.2, -0.2, -0.2), "1 of the 2 regularisers (WO), most under WO: by 20.0% ± 0.0%", True),
        ((-0.5, 0.1, 0.1), "none of the 2 regularisers", False),
    ],
)
def test_a_regulariser_is_credited_only_beyond_the_noise(task, recipe, shifts, expected, positive):
    comparison = planted(
        task, recipe, {NONE: (0, 0, 0), "WO": shifts, "JO": (0.1, 0.1, 0.1), SKIP: (-0.9,) * 3}
    )
    design = Design(recipe, dict.fromkeys(("WO", "JO", SKIP), (1,)), seconds=0)
    found = takeaways.regularisers(replace(comparison, design=design))
    assert expected in found.text and found.positive == positive


def test_a_loss_to_the_linear_baseline_is_said_first(task, recipe):
    comparison = planted(task, recipe, {NONE: (0.5, 0.5), SKIP: (-0.25, -0.25)})
    comparison = replace(comparison, baselines={LINEAR: None})
    comparison.__dict__["baseline_scores"] = {LINEAR: Score(task, np.ones(40), np.ones(40))}
    found = [takeaways.against_linear(comparison, method, method) for method in (SKIP, NONE)]
    text = conclusion([*found, Takeaway("Last.", positive=True)], None).blocks[0]
    assert re.fullmatch("none .* 50.0% ± 0.0% above .* linear skip .* 25.0% ± 0.0% below .* Last.", text)


@pytest.mark.parametrize(("loss", "expected"), [(1.9, "-5.0%, so a smaller difference"), (2.2, "+10.0%.")])
def test_unfinished_training_is_owned_up_to(task, recipe, loss, expected):
    comparison = planted(task, recipe, {NONE: (0,)})
    (network,) = comparison.networks
    first, second = (replace(network.outcome, values={"validation": value}) for value in (2.0, loss))
    found = takeaways.longer(replace(comparison, networks=[replace(network, outcome=first)], longer=second))
    assert expected in found.text and found.positive == (loss > 2)


def test_the_network_with_a_skip_starts_as_the_best_linear_estimator(setup, task, recipe):
    trial = Design(replace(recipe, learning_rate=0), {SKIP: [1]}, seconds=0).trial(SKIP, 1, seed=0)
    (found,) = sweep(setup, train, [trial], task)
    linear = best_linear(task.training.inputs, task.training.targets)
    torch.testing.assert_close(trial.recipe.load(found.tensors())(task.test.inputs), linear(task.test.inputs))


def test_gaps_are_measured_on_pictures_set_aside_from_training():
    given = Split(dict.fromkeys("abcdef"), {"g": None}, {"h": None})
    split = held_out(given)
    assert len(split.test) == 2 and sorted([*split.training, *split.test]) == list("abcdef")
