"""Section 3: the bounds as properties, and planted faults."""

from random import Random

import hypothesis
import pytest
import sympy

from numerics import probe, strategies
from numerics.probes.ornn.estimates.norm_bounds import ASCENTS, generated_states
from numerics.probes.ornn.estimates.variables import Estimates
from numerics.probing import Probe, Run
from numerics.probing.assessment import assess
from numerics.probing.evidence import gather
from theory.papers.ornn.claims import hidden_states as states
from theory.papers.ornn.claims import input_lipschitz as inputs
from theory.papers.ornn.claims import regulariser as layer
from theory.papers.ornn.claims import weight_lipschitz as weights


@hypothesis.given(strategies.trials())
def test_the_sharp_bounds_hold(trial):
    measured, depth = Estimates(trial), trial.net.depth
    for claim, values in (
        (states.eq_118_sharp, measured.states(depth)),
        (inputs.lemma_3_2_sharp, measured.states(depth)),
        (weights.lemma_3_1_sharp, measured.weights(depth)),
    ):
        assessed = assess(claim, values)
        hypothesis.target(
            max(assessed.sides[0] - assessed.sides[1], -99) if assessed.sides else 0, label=claim.id
        )
        assert not assessed.violated


def scaled(claim, factor):
    return claim.replace(id="fault", statement=claim.statement.lts <= factor * claim.statement.gts)


@pytest.mark.parametrize("ascent", ASCENTS, ids=lambda ascent: ascent.claims[0].id)
def test_the_ascent_attains_each_sharp_bound_away_from_zero_weights(ascent):
    sharp = ascent.claims[0]
    fault = scaled(sharp, sympy.Rational(49, 50))
    tallies = gather(Probe((sharp, fault), "both", ascent.cases), Run()).tallies
    assert 0.99 <= 10 ** tallies[sharp.id].groups["ascent, R ≥ 1"].log10_ratio <= 1 + 1e-9
    assert tallies[sharp.id].violation is None and tallies[fault.id].violation is not None


@pytest.mark.parametrize("seed", [0, 1])
def test_the_drawn_networks_break_the_false_124(seed):
    tallies = gather(generated_states, Run(seed=seed)).tallies
    assert [name for name, tally in tallies.items() if tally.violation] == ["ornn.eq-124"]


def test_a_dropped_hypothesis_is_broken_by_the_strategies():
    given = {name: formula for name, formula in layer.eq_113.given.items() if name != "θ lies in Θ"}
    fault = layer.eq_113.replace(given=given, expect="refuted")

    @probe(
        fault, over=strategies.trials(strategies.ornns(depth=(1, 1), n=(1, 1), radius=3)), examples=(20, 20)
    )
    def outside_theta(trial):
        return Estimates(trial).layer(0)

    assert gather(outside_theta, Run()).tallies[fault.id].violation


def test_general_networks_read_earlier_states_and_meet_the_hypotheses():
    def reads_earlier_states(net):
        assert net.in_theta() and net.c0() <= 2 + 1e-12
        return net.factors[:, 1:].any() and net.fixed.matrices()[:, 1:].any()

    settings = hypothesis.settings(phases=[hypothesis.Phase.generate], max_examples=200)
    hypothesis.find(strategies.ornns(level=(2, 3)), reads_earlier_states, settings=settings, random=Random(0))
