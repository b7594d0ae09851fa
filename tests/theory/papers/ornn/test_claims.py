import sympy

import theory
from theory.papers.ornn.claims import parameter_cover, sparsity_bound
from theory.papers.ornn.claims.expressivity import E11, E22, X, linear_rank
from theory.papers.ornn.symbols import R


def test_a_single_product_has_linear_rank_one():
    A, w = sympy.Matrix([[2, 3], [5, 7]]), sympy.Matrix([11, 13])
    assert linear_rank(w + A * X * w + X * E11 * X * w) == 1
    assert linear_rank((E11 * X * E11 + E22 * X * E22) * w) == 2


def test_the_facts_do_not_prove_stronger_statements():
    sparsity, cover = sparsity_bound.theorem_5_2_repaired, parameter_cover.lemma_5_3_accuracy
    halved = sparsity.replace(statement=sparsity.statement.lhs <= sparsity.statement.rhs / 2)
    uncapped = cover.replace(given=[given for given in cover.given.values() if not given.has(R)])
    assert [theory.check(claim).verdict for claim in (halved, uncapped)] == ["undecided"] * 2
