"""Section 3: the bounds as properties, and planted faults."""

import hypothesis
import pytest
import sympy

import theory
from lemmacheck.testing import assert_claim
from numerics import probe, strategies
from numerics.probes.ornn.estimates.norm_bounds import ASCENTS
from numerics.probes.ornn.estimates.variables import Estimates, L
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


@pytest.mark.parametrize("ascent", ASCENTS, ids=lambda ascent: ascent.claims[0].id)
def test_the_ascent_attains_each_sharp_bound_away_from_zero_weights(ascent):
    group = gather(ascent, Run()).tallies[ascent.claims[0].id].groups["ascent, R ≥ 1"]
    assert 0.99 <= 10**group.log10_ratio <= 1 + 1e-9


def scaled(claim, factor):
    return claim.replace(statement=claim.statement.lts <= factor * claim.statement.gts)


def without(claim, hypothesis):
    return claim.replace(given={name: formula for name, formula in claim.given.items() if name != hypothesis})


FAULTS = {
    "halved (118)": (scaled(states.eq_118_sharp, sympy.S.Half), ASCENTS[0]),
    "2% off Lemma 3.1": (scaled(weights.lemma_3_1_sharp, sympy.Rational(49, 50)), ASCENTS[2]),
    "dropped factor L": (scaled(inputs.lemma_3_2_sharp, 1 / L), ASCENTS[1]),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_planted_constant_is_not_proved_and_is_broken_by_the_ascent(name):
    fault, ascent = FAULTS[name]
    assert theory.check(fault).verdict == "undecided"
    assert gather(Probe((fault,), name, ascent.cases), Run()).tallies[fault.id].violation is not None


def test_a_dropped_hypothesis_is_not_proved_and_is_broken_by_the_strategies():
    fault = without(layer.eq_113, "θ lies in Θ").replace(expect=None)

    @probe(
        fault, over=strategies.trials(strategies.ornns(depth=(1, 1), n=(1, 1), radius=3)), examples=(200, 200)
    )
    def outside_theta(trial):
        return Estimates(trial).layer(0)

    with pytest.raises(AssertionError, match="A measurement breaks it"):
        assert_claim(fault, outside_theta)


@pytest.mark.parametrize("dropped", ["h0 lies in the unit ball", "X lies in the unit ball"])
def test_the_sharp_bound_is_not_proved_without_a_hypothesis(dropped):
    assert theory.check(without(states.eq_118_sharp, dropped)).verdict == "undecided"
