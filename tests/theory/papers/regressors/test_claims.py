"""A proof that survives a wrong constant or a missing hypothesis would show nothing."""

import pytest

from theory.checker import check
from theory.papers.regressors.claims import inverse_problems as inverse
from theory.papers.regressors.claims import norm_chain as chain
from theory.papers.regressors.claims import regulariser_bounds as layers
from theory.papers.regressors.claims import robustness as robust
from theory.papers.regressors.constants import eta, psi


def weakened(claim, old, new):
    return claim.replace(statement=claim.statement.subs(old, new))


FAULTS = {
    "any slope": chain.layer_jacobian.replace(given=[]),
    "a reversed chain": chain.chain_rule.replace(
        statement=chain.jacobians(chain.d) <= chain.network_jacobian(chain.d)
    ),
    "half the diameter": weakened(robust.theorem_1, psi, psi / 2),
    "any alpha": layers.convolution.replace(given=[]),
    "half the noise": weakened(inverse.lemma_2_spread, eta, eta / 2),
}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.usefixtures("small_budget")
def test_a_planted_fault_is_not_proved(fault):
    assert check(FAULTS[fault]).verdict == "undecided"
