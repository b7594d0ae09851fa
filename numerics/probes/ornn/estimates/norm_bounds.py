"""Section 3 of the ORNN paper, on generated networks, by gradient ascent, and on trained networks."""

from collections.abc import Iterator
from typing import Any

import sympy
import torch
from hypothesis import strategies as st

import nets
from nets.capture import graph_backend
from numerics import strategies
from numerics.exhibits import Exhibit, Plot, Series, Table
from numerics.lipschitz_bounds import lipschitz
from numerics.probes.ornn.estimates.ratio_ascent import Climbed, climb
from numerics.probes.ornn.estimates.variables import Estimates, L, Measured
from numerics.probing import Case, Probe, Run, probe, study
from numerics.problems import inversion
from numerics.strategies import Trial
from theory.claim import Claim
from theory.papers.ornn.claims import hidden_states as states
from theory.papers.ornn.claims import input_lipschitz as inputs
from theory.papers.ornn.claims import regulariser as layer
from theory.papers.ornn.claims import weight_lipschitz as weights
from theory.papers.ornn.symbols import c0
from theory.reals.enclosure import evaluate

_OF_STATES = (states.eq_118, states.eq_118_sharp)
_OF_INPUT = (inputs.lemma_3_2, inputs.lemma_3_2_sharp, inputs.eq_124)
_OF_WEIGHTS = (weights.lemma_3_1, weights.lemma_3_1_sharp, weights.eq_119)
_OF_A_LAYER = (
    layer.eq_113,
    layer.eq_117,
    layer.eq_117_repaired,
    states.eq_116,
    weights.eq_115,
    inputs.lemma_3_2_recursion,
    inputs.lemma_3_2_recursion_repaired,
)
_R = sympy.Symbol("R")
_NEARLY_ONE = 0.99  # an ascent to R = 1 stops just short of it
_PAIRS = 512  # for training, and as many held out
# Only the witness is wanted. So any bracket will do, and the clock must never be what ends the search.
_FIRST_BRACKET: dict[str, Any] = {"seconds": 600, "tolerance": 1e3}
# One layer more than is measured, and factors outside Θ too: the printed (118) and Lemma 3.1 allow them.
_TRIALS = strategies.trials(
    st.one_of(*(strategies.ornns(depth=(3, 5), radius=radius) for radius in (1, 1, 1, 2)))
)


@probe(*_OF_STATES, *_OF_INPUT, over=_TRIALS, examples=(30, 400))
def generated_states(trial: Trial) -> Iterator[Measured]:
    measured = Estimates(trial)
    for depth in (1, trial.net.depth - 1):
        yield measured.states(depth)


@probe(*_OF_WEIGHTS, over=_TRIALS, examples=(12, 200))
def generated_weights(trial: Trial) -> Measured:
    return Estimates(trial).weights(trial.net.depth - 1)


@probe(
    weights.lemma_3_1_general,
    over=strategies.trials(
        st.one_of(*(strategies.ornns(depth=(2, 4), level=(2, 3), radius=radius) for radius in (1, 2)))
    ),
    examples=(10, 200),
)
def generated_memories(trial: Trial) -> Measured:
    return Estimates(trial).weights(trial.net.depth)


@probe(weights.eq_114, over=_TRIALS, examples=(15, 150))
def generated_propagation(trial: Trial) -> Measured:
    return Estimates(trial).propagation(max(1, trial.net.depth - 2))


@probe(*_OF_A_LAYER, over=strategies.trials(strategies.ornns(depth=(2, 2))), examples=(30, 300))
def generated_layers(trial: Trial) -> Measured:
    return Estimates(trial).layer(1)


def _ascent(quantity: Climbed, printed: Claim, sharp: Claim, *others: Claim) -> Probe:
    """Climb on the sharp bound, and hold the ends against the printed one and the others too."""

    @study(sharp, printed, *others)
    def gradient_ascent(run: Run) -> Iterator[Case]:
        for n, depth, size in run.size([(2, 2, 1)], [(2, 2, 1), (2, 4, 1), (3, 3, 2)]):
            in_R = sharp.statement.gts.xreplace({weights.partner: 1, states.penalty(L): _R})
            bound = in_R.subs({L: depth, c0: size})
            effort = {"starts": run.size(8, 24), "steps": run.size(90, 300), "seed": run.seed}
            for trial in climb(quantity, bound, _R, n=n, depth=depth, c0=size, device=run.device, **effort):
                measured = Estimates(trial)
                end = measured.weights(depth) if quantity is Climbed.BIAS else measured.states(depth)
                # With R = 0 the printed and the sharp form agree, and attaining them says little.
                yield Case(end, "ascent, R ≥ 1" if end[states.penalty(L)] >= _NEARLY_ONE else "ascent, R < 1")

    return gradient_ascent


ASCENTS = [
    _ascent(Climbed.STATE, states.eq_118, states.eq_118_sharp),
    _ascent(Climbed.INPUT, inputs.lemma_3_2, inputs.lemma_3_2_sharp, inputs.eq_124),
    _ascent(Climbed.BIAS, weights.lemma_3_1, weights.lemma_3_1_sharp),
]


@study(*_OF_INPUT, *_OF_STATES, *_OF_WEIGHTS, *_OF_A_LAYER, weights.eq_114)
def trained_to_invert(run: Run) -> Iterator[Case | Exhibit]:
    n, depth = run.size((4, 3), (8, 4))
    X, y = inversion.sample(_PAIRS, n, seed=2 * run.seed)
    held_out, answers = inversion.sample(_PAIRS, n, seed=2 * run.seed + 1)
    rows = []
    for alpha in run.size((1e-2, 1e-4), (3e-2, 1e-2, 3e-3, 1e-3, 1e-4, 0.0)):
        net = nets.ORNN(n, depth, rank=n // 2, dtype=torch.float64)
        nets.train(
            net.to(run.device),
            (X.to(run.device), y.to(run.device)),
            steps=run.size(40, 800),
            learning_rate=0.03,
            alpha=alpha,
            project=True,
            captured=graph_backend(torch.device(run.device)) is not None,
            progress=False,
            seed=run.seed,
        )
        net.cpu()
        steepest = lipschitz(net, (n, n), seed=run.seed, **_FIRST_BRACKET)
        pairs = [steepest.witness, *zip(*held_out[: run.size(2, 4)].chunk(2), strict=True)]
        measured = [Estimates(Trial(net, *pair)) for pair in pairs]
        for estimates in measured:
            yield from _cases(estimates, depth)
        at = measured[0].states(depth)
        bounds = [
            float(evaluate(claim.statement.gts, at)) for claim in (inputs.lemma_3_2_sharp, inputs.lemma_3_2)
        ]
        loss = float((net(held_out) - answers).square().sum(-1).mean())
        rows.append([alpha, loss, at[states.penalty(L)], at[c0], at[inputs.quotient(L)], *bounds])
    header = ["alpha", "test loss", "R", "c0", "measured (lower bound)", "sharp bound", "printed bound"]
    caption = f"Width {n} and depth {depth}, trained within Θ to apply the inverse of X to a fixed vector."
    yield Table("The Lipschitz constant in X of trained networks", header, rows, caption)
    if run.effort == "full":  # two networks make no curve
        yield _lipschitz_plot(header, rows, caption)


def _lipschitz_plot(header: list[str], rows: list[list[float]], caption: str) -> Plot:
    by_R = sorted(rows, key=lambda row: row[header.index("R")])
    columns = {name: [row[index] for row in by_R] for index, name in enumerate(header)}
    drawn = ("printed bound", "sharp bound", "measured (lower bound)")
    curves = [Series(name, columns["R"], columns[name]) for name in drawn]
    return Plot(
        "Trained networks against Lemma 3.2",
        "R of the network",
        "Lipschitz constant in X",
        curves,
        log_y=True,
        caption=caption,
    )


def _cases(estimates: Estimates, depth: int) -> Iterator[Case]:
    measurements = [
        ((*_OF_STATES, *_OF_INPUT), estimates.states(depth)),
        (_OF_WEIGHTS, estimates.weights(depth)),
        (_OF_A_LAYER, estimates.layer(depth - 1)),
        ((weights.eq_114,), estimates.propagation(depth - 1)),
    ]
    return (Case(values, "trained", only=claim) for claims, values in measurements for claim in claims)
