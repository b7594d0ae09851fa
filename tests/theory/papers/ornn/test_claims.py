import pytest
import sympy

import theory
from theory import shipped
from theory.papers.ornn.claims import combined_networks
from theory.papers.ornn.claims import generalisation_gap as gaps
from theory.papers.ornn.claims.concentration import hoeffding
from theory.papers.ornn.claims.expressivity import E11, E22, X, linear_rank
from theory.papers.ornn.claims.generalisation_gap import theorem_5_5_repaired
from theory.papers.ornn.constants import B0_repaired, delta, s
from theory.papers.ornn.symbols import m, n


def test_a_single_product_has_linear_rank_one():
    A, w = sympy.Matrix([[2, 3], [5, 7]]), sympy.Matrix([11, 13])
    assert linear_rank(w + A * X * w + X * E11 * X * w) == 1
    assert linear_rank((E11 * X * E11 + E22 * X * E22) * w) == 2


@pytest.mark.parametrize(
    ("cited", "claimed", "verdict"),
    [(gaps.centres, gaps.centres, "proved"), (gaps.centres, 1, "undecided"), (1, 1, "undecided")],
)
@pytest.mark.usefixtures("small_budget")
def test_the_union_bound_of_theorem_5_5_is_not_proved_without_the_size_of_the_cover(cited, claimed, verdict):
    """The theorem's own step, from the part of its setting that speaks of the centres."""
    assert (gaps.some_centre_off <= gaps.centres * hoeffding(B0_repaired)) in theorem_5_5_repaired.outline
    step = theory.Claim(
        "union",
        gaps.some_centre_off <= claimed * hoeffding(B0_repaired),
        setting=gaps.AT_THE_CENTRES,
        outline=gaps.LOSSES_OF_CENTRES,
        uses=[gaps.union_bound(cited)],
    )
    assert theory.check(step, certificate=False).verdict == verdict


def test_the_proof_of_theorem_5_5_fails_with_the_union_bound_for_one_centre():
    proof = (shipped.FOLDER / f"{theorem_5_5_repaired.id}.json").read_bytes()
    one_centre = theorem_5_5_repaired.replace(uses=[gaps.union_bound(1), *theorem_5_5_repaired.uses[1:]])
    with pytest.raises(theory.InvalidProof):
        theory.recheck(one_centre, proof)


def test_the_extension_to_one_network_of_n_outputs_differs_from_theorem_5_5_in_its_constant_alone():
    extended = combined_networks.remark_14_theorem_5_5.statement.rhs
    members = sympy.Symbol("K", integer=True, positive=True)
    ratio = extended.subs({members: 1, combined_networks.d: n}) / gaps.theorem_5_5.statement.rhs
    exponent = 2 * s * delta**2 / m**4 * (1 / (9 * n) ** 2 - 1 / (5 * n) ** 2)
    assert sympy.expand(sympy.powsimp(ratio).exp - exponent) == 0
