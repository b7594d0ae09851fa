"""The report of the sparsity study. Every verdict in it is computed from the runs."""

from typing import Any, NamedTuple

import sympy

from numerics.exhibits import Plot, Series, Table
from numerics.experiments.intervals import Interval
from numerics.experiments.report import Section, Takeaway, conclusion
from numerics.experiments.studies.sparsity.trials import DECAY, DEPTH, EARLY, NONE, PENALTY, WIDTH
from numerics.lipschitz_bounds.bracket import rounded_up
from theory.papers.ornn import constants, symbols, tails

METHODS = (NONE, EARLY, DECAY, PENALTY)
VECTORS = 8 * WIDTH * DEPTH
ACCURACY = 0.05
"""δ of Theorem 5.5, which speaks of gaps above 2δ."""
_C0 = 3
"""The fixed part has norm 1, and Θ allows that to each of the two biases."""
_MEASURES = {"nonzero": "nonzero vectors", "gap": "gap", "test": "test loss"}


class Case(NamedTuple):
    target: str
    size: int

    def __str__(self) -> str:
        return f"{self.target}, {self.size} pairs"


Network = dict[str, Any]
Seeds = list[list[Network]]
"""For each seed, what was measured on each network."""
Cases = dict[Case, Seeds]


def chosen(seeds: Seeds, method: str) -> list[Network]:
    """For each seed, the method's network of least validation loss."""
    return [
        min((each for each in networks if each["method"] == method), key=lambda each: each["validation"])
        for networks in seeds
    ]


def gain(seeds: Seeds, rival: str) -> Interval:
    """The share of the rival's test loss that the penalty R saves, paired by seed."""
    pairs = zip(chosen(seeds, PENALTY), chosen(seeds, rival), strict=True)
    return Interval.of(1 - ours["test"] / theirs["test"] for ours, theirs in pairs)


def printed_bounds(R: float, alpha: float) -> tuple[float, float]:
    """log10 of Theorem 5.2's bound on the count, and of the pairs from which Theorem 5.5 is not vacuous.

    Both grow with the cap on R, so they are least with the network's own R as the cap.
    """
    values = {symbols.n: WIDTH, symbols.L: DEPTH, symbols.c0: _C0, symbols.m: 1}
    values |= {constants.radius: R, constants.alpha: alpha, constants.delta: ACCURACY}
    count = sympy.Max(1, constants.N1_bound.subs(values))
    return float(sympy.log(count, 10)), float(sympy.log(tails.PRINTED.sample_size().subs(values), 10))


def summary(cases: Cases) -> list[dict[str, Any]]:
    return [
        {"method": method, **case._asdict()} | {key: _mean(chosen(seeds, method), key) for key in _MEASURES}
        for case, seeds in cases.items()
        for method in METHODS
    ]


def conclusions(cases: Cases) -> Section:
    counts = {
        method: [_mean(chosen(seeds, method), "nonzero").mean for seeds in cases.values()]
        for method in (PENALTY, DECAY)
    }
    sparse = Takeaway(
        f"At the α that validates best, the penalty R leaves {min(counts[PENALTY]):.0f} to "
        f"{max(counts[PENALTY]):.0f} of the {VECTORS} weight vectors nonzero, and weight decay "
        f"{min(counts[DECAY]):.0f} to {max(counts[DECAY]):.0f}.",
        max(counts[PENALTY]) < VECTORS / 2,
    )
    networks = [each for seeds in cases.values() for each in chosen(seeds, PENALTY)]
    needed = min(printed_bounds(each["R"], each["alpha"])[1] for each in networks)
    certified = max(each["certified gap"] for each in networks)
    bounds = Takeaway(
        f"Theorem 5.5 needs at least 10^{needed:.0f} training pairs to say anything of a gap above "
        f"{2 * ACCURACY:g}, while held-out pairs certify a gap of at most {rounded_up(certified, 2)} for "
        "each network that R selects.",
        10**needed <= max(case.size for case in cases),
    )
    found = [_against(cases, DECAY), _against(cases, EARLY), bounds, sparse, _against(cases, NONE)]
    return conclusion(found, _loss_against_count(*next(iter(cases.items()))))


def _against(cases: Cases, rival: str) -> Takeaway:
    gains = {case: gain(seeds, rival) for case, seeds in cases.items()}
    wins = sum(each.positive for each in gains.values())
    losses = sum(each.negative for each in gains.values())
    best = max(gains, key=lambda case: gains[case].mean)
    text = (
        f"Against {rival}, the penalty R lowers the test loss beyond the noise in {wins or 'none'} of the "
        f"{len(cases)} cases and raises it in {losses or 'none'}; at best it saves {gains[best]:.0%} "
        f"({best})."
    )
    return Takeaway(text, wins > len(cases) / 2)


def _mean(networks: list[Network], key: str) -> Interval:
    return Interval.of(network[key] for network in networks)


def _path(seeds: Seeds, method: str, key: str) -> list[Interval]:
    """Over seeds, at each of the method's α."""
    return [_mean(list(same), key) for same in zip(*seeds, strict=True) if same[0]["method"] == method]


def _loss_against_count(case: Case, seeds: Seeds) -> Plot:
    series = []
    for method in METHODS:
        counts, losses = ([each.mean for each in _path(seeds, method, key)] for key in ("nonzero", "test"))
        series.append(Series(method, counts, losses))
    return Plot(
        f"Sparsity and test loss: {case}",
        "nonzero weight vectors",
        "test loss",
        series,
        log_y=True,
        caption="Means over seeds. Each line runs to the left as α grows. Each ± in this report is a 95% "
        "interval over seeds.",
    )


def _against_alpha(cases: Cases, case: Case, key: str) -> Plot:
    seeds = cases[case]
    alphas = [each.mean for each in _path(seeds, PENALTY, "alpha")]
    series = []
    for method in METHODS:
        values = [each.mean for each in _path(seeds, method, key)]
        if method in (DECAY, PENALTY):
            series.append(Series(method, alphas, values))
        else:
            series.append(Series(method, alphas, values * len(alphas), "dashed"))
    name = _MEASURES[key]
    return Plot(f"{name.capitalize()} against α: {case}", "α", name, series, log_x=True)


def _against_size(cases: Cases, target: str) -> Plot:
    own = {case.size: seeds for case, seeds in cases.items() if case.target == target}
    series = [
        Series(method, list(own), [_mean(chosen(seeds, method), "test").mean for seeds in own.values()])
        for method in METHODS
    ]
    return Plot(f"By size: {target}", "training pairs", "test loss", series, log_x=True, log_y=True)


def _bounds(case: Case, seeds: Seeds) -> Table:
    rows = []
    for network in seeds[0]:
        if network["method"] == PENALTY:
            count, pairs = printed_bounds(network["R"], network["alpha"])
            sparsity = (network["alpha"], network["R"], network["nonzero"], f"10^{count:.1f}")
            rows.append(
                (*sparsity, network["gap"], rounded_up(network["certified gap"], 3), f"10^{pairs:.1f}")
            )
    return Table(
        f"The penalty R at the first seed: {case}",
        (
            "α",
            "R",
            "nonzero vectors",
            "at most, Theorem 5.2",
            "gap",
            "at most, certified",
            "pairs for Theorem 5.5",
        ),
        rows,
        "The certified gap is an upper bound on the expected loss minus the training loss, with 95% "
        "confidence for each row, from the test pairs. The last column is the number of training pairs from "
        f"which the printed bound on the chance of a gap above {2 * ACCURACY:g} falls below 1. Both theorems "
        f"are evaluated in their favour, with the network's own R as the cap ℛ₀, and c₀ = {_C0}.",
    )


def details(cases: Cases) -> list[Section]:
    first = next(iter(cases))
    targets = dict.fromkeys(case.target for case in cases)
    savings = Table(
        "The test loss that the penalty R saves, %",
        ("case", *(f"against {rival}" for rival in METHODS[:-1])),
        [
            (str(case), *(str(gain(seeds, rival).in_percent()) for rival in METHODS[:-1]))
            for case, seeds in cases.items()
        ],
        "Paired by seed, at the α that validates best. A negative figure is a loss.",
    )
    rows = [
        (str(Case(row["target"], row["size"])), row["method"], *(str(row[key]) for key in _MEASURES))
        for row in summary(cases)
    ]
    smallest = [Case(target, first.size) for target in targets]
    return [
        Section(
            "Against the other methods", [savings, *(_against_size(cases, target) for target in targets)]
        ),
        Section("Along α", [_against_alpha(cases, first, key) for key in ("nonzero", "gap")]),
        Section("Printed bounds and certificates", [_bounds(case, cases[case]) for case in smallest]),
        Section(
            "Table", [Table("At the α that validates best", ("case", "method", *_MEASURES.values()), rows)]
        ),
    ]
