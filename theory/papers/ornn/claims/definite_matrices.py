"""Lemma 6.2 and Theorem 6.3: one polynomial for positive and another for negative definite matrices"""

import sympy
from sympy import Eq

from theory.claim import Claim, Example, Fault, Finding, Values
from theory.norms import inner, norm
from theory.papers.ornn.claims.matrix_inverse import data, gap
from theory.papers.ornn.symbols import n

entry, diagonal, product = sympy.symbols("w_1 X_{11} (Xh)_1", real=True)
image, difference = sympy.symbols(r"\|Xh\| \Delta", nonnegative=True)
least, greatest = sympy.symbols(r"\lambda_{\min} \lambda_{\max}", real=True)

ENTRY = {
    entry: "the first entry of the vector (272)",
    diagonal: "the first diagonal entry of X",
    product: "the first entry of Xh",
    image: "the norm of Xh",
    data: "the norm of h",
}
_X = sympy.MatrixSymbol("X", n, n)
_h, _e = (sympy.MatrixSymbol(name, n, 1) for name in ("h", "e_1"))
_DEFINITIONS = {
    diagonal: inner(_e, _X * _e),
    product: inner(_e, _X * _h),
    image: norm(_X * _h),
    data: norm(_h),
    entry: norm(_h) / gap * inner(_e, _X * _e) + inner(_e, _X * _h),
}
_SETTING = {"e₁ is a unit vector": Eq(norm(_e), 1), "‖X‖ ≤ 1": norm(_X) <= 1}
_STEPS = [image <= data, product <= norm(_e) * image, -product <= norm(_e) * image]
SPECTRUM = {least: "the least eigenvalue of X", greatest: "the greatest eigenvalue of X"}

eq_273 = Claim(
    "ornn.eq-273",
    data * (diagonal / gap - 1) <= entry,
    title="The shifted product from below",
    text="For ‖X‖ ≤ 1, the first entry of Xh + ‖h‖E₁₁Xe₁/ϵ is at least ‖h‖(X₁₁/ϵ − 1).",
    source="(273)",
    quantities=ENTRY,
    where=_DEFINITIONS,
    setting=_SETTING,
    outline=_STEPS,
    expect="proved",
)

eq_274 = eq_273.replace(
    id="ornn.eq-274",
    statement=entry <= data * (diagonal / gap + 1),
    title="The shifted product from above",
    text="For ‖X‖ ≤ 1, the first entry of Xh + ‖h‖E₁₁Xe₁/ϵ is at most ‖h‖(X₁₁/ϵ + 1).",
    source="(274)",
)


def _cancellation() -> Values:
    X = sympy.eye(1)
    h = sympy.Matrix([-1])
    epsilon = 1
    shifted = h.norm() / epsilon * X[0, 0] + (X * h)[0]
    return {entry: shifted, least: min(X.eigenvals()), gap: epsilon, data: h.norm()}


eq_272 = Claim(
    "ornn.eq-272",
    entry > 0,
    {"X is positive definite with ‖X⁻¹‖ ≤ 1/ϵ": least >= gap, "h is not zero": data > 0},
    title="The shifted product is positive",
    text="((‖h‖/ϵ)E₁₁Xe₁ + Xh)₁ > 0, for positive definite X in the set U of Lemma 6.2.",
    source="(272)",
    quantities={entry: ENTRY[entry], data: ENTRY[data], least: SPECTRUM[least]},
    witness=Example("n = 1, X = ϵ = 1 and h = −1. The entry is 0.", _cancellation),
    rests_on=[eq_273.id],
    expect="refuted",
    finding=Finding(
        Fault.TYPO,
        "‖X⁻¹‖ ≤ 1/ϵ gives X₁₁ ≥ ϵ, and equality can occur. The strict inequalities should be weak.",
        reading="For an arbitrary nonzero h, as in the proof.",
        repair="ornn.eq-272.repaired",
        conclusion="Survives: the ReLU treats zero correctly on both sides.",
    ),
)

eq_272_repaired = Claim(
    "ornn.eq-272.repaired",
    ((least < gap) | (entry >= 0)) & ((greatest > -gap) | (entry <= 0)),
    title="The shifted product has the sign of X",
    text="The entry is nonnegative if every eigenvalue of the symmetric matrix X is at least ϵ, and "
    "nonpositive if every one is at most −ϵ. Diagonal dominance is not needed.",
    source="(272)-(275)",
    quantities=ENTRY | SPECTRUM,
    where=_DEFINITIONS,
    setting={
        **_SETTING,
        "the extreme values of the quadratic form": (least <= diagonal) & (diagonal <= greatest),
    },
    uses=[eq_273, eq_274],
    rests_on=[eq_273.id, eq_274.id],
    expect="proved",
)

lemma_6_2 = Claim(
    "ornn.lemma-6.2",
    Eq(difference, 0),
    title="A network tells positive from negative definite",
    text="f(X) = Xh for X > 0, and f(X) = 0 for X < 0, (270). The test builds the network (276) at level n "
    "+ 2 and depth n + 3, for arbitrary h. It runs it on definite matrices with ‖X‖ ≤ 1 and ‖X⁻¹‖ ≤ 1/ϵ, "
    "also on some that are not diagonally dominant.",
    source="Lemma 6.2",
    quantities={difference: "the distance between the network's output and Xh or 0"},
    rests_on=[eq_272.id, eq_273.id, eq_274.id],
    expect="tested",
)

theorem_6_3 = Claim(
    "ornn.theorem-6.3",
    Eq(difference, 0),
    title="One polynomial for each sign",
    text="f(X) = p₁(X)h₀ for X > 0, and f(X) = p₂(X)h₀ for X < 0, on the matrices of Lemma 6.2. The test "
    "builds (278) and (279) from two copies of that lemma's network, and continues the pattern to higher "
    "degrees.",
    source="Theorem 6.3",
    quantities={difference: "the distance between the network's output and the polynomial for the sign of X"},
    rests_on=[lemma_6_2.id],
    expect="tested",
)


def _opposite_constants() -> Values:
    """Whatever its coefficients, the two branches of (280) agree at x = 0."""
    x, A1, A2, B1, B2, C1, C2 = sympy.symbols("x A1 A2 B1 B2 C1 C2")
    built = (C1 * x * B1 + A1) * x + 1, (C2 * x * B2 + A2) * x + 1
    wanted = 2 - x, -2 - x
    return {difference: max(abs((p - q).subs(x, 0)) for p, q in zip(built, wanted, strict=True))}


theorem_6_3_coefficients = Claim(
    "ornn.theorem-6.3.coefficients",
    Eq(difference, 0),
    title="Any two scalar polynomials",
    text="The construction of Theorem 6.3 gives any two polynomials with scalar coefficients, such as two "
    "approximations of the inverse.",
    source="after Theorem 6.3",
    quantities={difference: "how far the nearest network is from the two polynomials"},
    witness=Example(
        "n = 1, h₀ = 1, and the tangents 2 − x and −2 − x of 1/x at ±1. Shown is the larger error in the "
        "constant terms, which no choice of coefficients changes.",
        _opposite_constants,
    ),
    rests_on=[theorem_6_3.id],
    expect="refuted",
    finding=Finding(
        Fault.PROOF_GAP,
        "Both branches of (277)-(280) have the constant term h₀, so the constant terms cannot be chosen.",
        reading="All coefficients are meant, the constant ones included.",
        repair="ornn.theorem-6.3.coefficients.repaired",
        conclusion="Survives, with a simpler network.",
    ),
)

theorem_6_3_coefficients_repaired = theorem_6_3_coefficients.replace(
    id="ornn.theorem-6.3.coefficients.repaired",
    title="Any two scalar polynomials, by an exact switch",
    text="s = relu(X₁₁/ϵ) − relu(X₁₁/ϵ − 1) is 1 on the positive and 0 on the negative definite matrices of "
    "U. Horner's rule with the coefficients s·p₁ + (1 − s)·p₂ then gives either polynomial, at width n and "
    "level 2.",
    quantities={difference: theorem_6_3.quantities[difference]},
    rests_on=[],
    witness=None,
    finding=None,
    expect="tested",
)
