import numpy as np
import pytest
import sympy

from theory import Claim, check, frobenius, nuclear, spectral

n = sympy.Symbol("n", integer=True, positive=True)
c = sympy.Symbol("c")
A, B, C, D = (sympy.MatrixSymbol(name, n, n) for name in "ABCD")
W = sympy.MatrixSymbol("W", 3, 5)


@pytest.mark.parametrize(
    "statement",
    [
        frobenius(A * B * C.T) <= spectral(A) * frobenius(B) * spectral(C),
        nuclear(A * B) <= frobenius(A) * frobenius(B),
        spectral(A - C) <= spectral(A - B) + spectral(B - C),
        spectral(c * A + sympy.Identity(n)) <= sympy.Abs(c) * spectral(A) + 1,
        frobenius(W) <= sympy.sqrt(3) * spectral(W),
        frobenius(A * C - B * C) <= spectral(A - B) * frobenius(C),
        spectral(A * B - C * D) <= spectral(A - C) * spectral(B) + spectral(C) * spectral(B - D),
        sympy.Eq(nuclear(2 * A - 2 * B), 2 * nuclear(B - A)),
        sympy.Eq(spectral(W.T * W), spectral(W) ** 2),
    ],
    ids=str,
)
def test_proves_what_the_norm_rules_give(statement):
    result = check(Claim("c", statement))
    assert result.verdict == "proved"
    assert result.assumes


@pytest.mark.parametrize(("radius", "verdict"), [(1, "proved"), (2, "refuted")])
def test_an_induction_runs_over_a_power_and_keeps_the_size(radius, verdict):
    m = sympy.Symbol("m", integer=True, positive=True)
    given = [spectral(A) <= radius, spectral(B) <= radius]
    assert check(Claim("c", spectral(A**m - B**m) <= m * spectral(A - B), given)).verdict == verdict


@pytest.mark.parametrize(
    "statement",
    [
        frobenius(A * B) <= spectral(A) * spectral(B),
        spectral(A * B) <= spectral(B * A),
        spectral(A) ** 2 <= spectral(A**2),
        spectral(A * B - C * D) <= spectral(A - C) * spectral(B) + spectral(A) * spectral(B - D),
        nuclear(W) <= 1.7 * frobenius(W),
        spectral(A + B) ** 2 <= spectral(A) ** 2 + spectral(B) ** 2,
    ],
    ids=str,
)
def test_refutes_with_matrices_that_numpy_confirms(statement):
    witness = check(Claim("c", statement)).witness
    values = {}
    for kind, order in ((spectral, 2), (frobenius, "fro"), (nuclear, "nuc")):
        for norm in statement.atoms(kind):
            values[norm] = np.linalg.norm(np.array(norm.args[0].xreplace(witness).doit(), dtype=float), order)
    assert not statement.xreplace(values)


def test_hypotheses_bind_the_witness_and_the_proof():
    small = [spectral(A) <= 1, spectral(B) <= 1]
    assert check(Claim("c", spectral(A * B) <= 1, small)).verdict == "proved"
    assert check(Claim("c", spectral(A + B) <= 1, small)).verdict == "refuted"
    assert check(Claim("c", spectral(A) <= 0, [frobenius(A) < spectral(A)])).verdict == "ill-posed"


def test_an_inverse_needs_its_matrix_to_be_invertible():
    claim = Claim("c", spectral(A.I) * spectral(A) >= 1)
    singular = check(claim)
    assert singular.verdict == "ill-posed"
    assert singular.witness[A].det() == 0
    assert check(claim.replace(given=[sympy.Q.invertible(A)])).verdict == "proved"
