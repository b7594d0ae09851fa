"""The parts of a report on Lipschitz constants, and on what can be certified of each network."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from numerics.exhibits import Plot, Series, Table
from numerics.experiments.comparison.measures import JACOBIAN_INPUTS
from numerics.experiments.comparison.protocol import LINEAR, TrainedNetwork
from numerics.experiments.comparison.study import Study
from numerics.experiments.comparison.task import nearest_distance
from numerics.experiments.comparison.trials import OURS, SKIP
from numerics.experiments.report import Section
from numerics.lipschitz_bounds.bracket import rounded_down, rounded_up

_ALLOWANCES = (0.02, 0.05, 0.1, 0.25)
"""How much more test loss than the least is accepted for a better certificate."""
_PRODUCTS = ("spectral", "frobenius")


def section(study: Study, heading: str = "Certificates") -> Section:
    if not study.comparison.networks:
        return Section(heading, ["Every run diverged."])
    return Section(heading, [_vacuity(study), _gap_plot(study), *_frontier(study)])


def _vacuity(study: Study) -> str:
    task = study.comparison.task
    bounds = study.covering_bounds
    held_out = [network.score.certificate for network in study.comparison.networks]
    return (
        f"The covering bound is vacuous for {sum(bound.vacuous for bound in bounds)} of the {len(bounds)} "
        f"networks: its least value is {min(bound.gap for bound in bounds):.4g}, and no l2 error, so no "
        f"gap, can exceed {task.diameter:.4g}. Pictures are too far apart for small cells to hold a "
        "training example: a test target's nearest training target is "
        f"{nearest_distance(task.test.targets, task.training.targets):.3g} away on average. The held-out "
        f"certificate needs no Lipschitz constant. From {len(task.test.picture_means(task.test.sources)):,} "
        f"test pictures it bounds the expected loss by between {rounded_up(min(held_out), 4)} and "
        f"{rounded_up(max(held_out), 4)}, where the largest possible loss is {task.loss_max:.4g}."
    )


def table(study: Study) -> Table:
    comparison = study.comparison
    bounds = {id(each): bound for each, bound in zip(comparison.networks, study.covering_bounds, strict=True)}
    rows: list[tuple[Any, ...]] = [
        (
            network.trial.method,
            rounded_down(network.norms["lower"], 4),
            rounded_up(network.norms["upper"], 4),
            network.norms.get("jacobians", ""),
            *(rounded_up(network.norms[name], 4) if name in network.norms else "" for name in _PRODUCTS),
            rounded_up(bounds[id(network)].gap, 4),
            float(network.score.test.mean()),
            rounded_up(network.score.certificate, 4),
        )
        for network in comparison.firsts()
    ]
    header = ("method", "Lipschitz: lower", "upper", "Π‖J‖", "Π‖W‖", "Π‖W‖ Frobenius")
    return Table(
        "Bounds at the chosen β and the first seed",
        (*header, "covering bound", "test loss", "held-out certificate"),
        rows,
        f"Π‖J‖ is the largest product of layer Jacobian norms at {JACOBIAN_INPUTS} training inputs, from "
        "below: it bounds nothing. The other two products are upper bounds on the Lipschitz constant, with "
        "a convolution taken as an operator on the patch. The covering bound is Theorem 3, repaired, for "
        "the gap in l2 error. The held-out certificate is an upper bound on a new picture's expected loss. "
        "Each holds for one network with probability 95%, if examples (covering) or test pictures "
        "(held-out) are independent draws from one distribution; overlapping patches are not. "
        "results.json has these figures for every network.",
    )


def _by_method(networks: Sequence[TrainedNetwork]) -> dict[str, list[TrainedNetwork]]:
    methods = dict.fromkeys(network.trial.method for network in networks)
    return {method: [each for each in networks if each.trial.method == method] for method in methods}


def _gap_plot(study: Study) -> Plot:
    comparison = study.comparison
    series = [
        Series(
            method, [net.norms["upper"] for net in networks], [net.score.gap for net in networks], "points"
        )
        for method, networks in _by_method(comparison.networks).items()
    ]
    linear = Series(LINEAR, [study.linear_lipschitz], [comparison.baseline_scores[LINEAR].gap], "points")
    gaps = [network.score.gap for network in comparison.networks]
    error = np.median([network.score.gap_error for network in comparison.networks])
    return Plot(
        "Gap against Lipschitz constant",
        "upper bound on the Lipschitz constant",
        "test loss minus training loss",
        [*series, linear],
        log_x=True,
        caption=f"One point for each trained network, at every β. The gaps span {np.ptp(gaps):.2g}, and the "
        f"choice of pictures gives each a standard error of about {error:.2g}. The networks share their "
        "pictures and seeds, so the points are not independent.",
    )


def _least_bounds(tuned: dict[str, list[TrainedNetwork]], limit: float) -> dict[str, float]:
    """For each method that meets the limit on test loss, the least Lipschitz bound with which it does."""
    least = {}
    for method, networks in tuned.items():
        bounds = [each.norms["upper"] for each in networks if each.score.test.mean() <= limit]
        if bounds:
            least[method] = min(bounds)
    return least


def _frontier(study: Study) -> list[str | Table | Plot]:
    comparison = study.comparison
    firsts = [each for each in comparison.networks if each.outcome in comparison.tuning]
    firsts = [each for each in firsts if each.trial.method != SKIP]
    if not firsts:
        return []
    tuned = _by_method(firsts)
    least = min(each.score.test.mean() for each in firsts)
    limits = [least * (1 + allowance) for allowance in _ALLOWANCES]
    within = [_least_bounds(tuned, limit) for limit in limits]
    winners = [min(column, key=column.__getitem__) for column in within]
    rows = [
        (method, *(rounded_up(column[method], 4) if method in column else "" for column in within))
        for method in tuned
    ]
    header = [f"{limit:.4g} (+{allowance:.0%})" for limit, allowance in zip(limits, _ALLOWANCES, strict=True)]
    series = [
        Series(
            method,
            [float(net.score.test.mean()) for net in networks],
            [net.norms["upper"] for net in networks],
        )
        for method, networks in tuned.items()
    ]
    linear = float(comparison.baseline_scores[LINEAR].test.mean())
    series.append(Series(LINEAR, [linear], [study.linear_lipschitz], "points"))
    return [
        f"Among the regularisers, the Lipschitz-bound penalty gives the least certified bound at "
        f"{winners.count(OURS)} of the {len(limits)} limits on test loss below. Each has the same number of "
        "tries, at one seed.",
        Table(
            "The least certified Lipschitz bound within a limit on test loss",
            ("method", *header),
            [*rows, ("least", *winners)],
            "Limits are relative to the least test loss at that seed. An empty cell means that no β met "
            "the limit.",
        ),
        Plot(
            "Certified bound against test loss",
            "test loss",
            "upper bound on the Lipschitz constant",
            series,
            log_x=True,
            log_y=True,
            caption="Each line follows one method as β grows. Down and to the left is better.",
        ),
    ]
