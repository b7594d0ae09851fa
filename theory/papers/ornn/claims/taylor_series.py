"""Section 2.4: a holomorphic function of a matrix, and its Taylor network"""

import sympy
from sympy import Eq, Rational, log

from theory.claim import Claim, Example, Fault, Finding, Values
from theory.papers.ornn.network_size import r
from theory.papers.ornn.witnesses.exact_ornn import ExactLayer, ExactORNN, norm, with_memory

z = sympy.Symbol("z")
j = sympy.Symbol("j", integer=True, nonnegative=True)
degree = sympy.Symbol(r"\ell", integer=True, nonnegative=True)
tolerance = sympy.Symbol(r"\varepsilon_0", positive=True)
integral, value = sympy.symbols("I_q V_q", real=True)
sup_q, coefficient, integrand = sympy.symbols(r"\|q\| |a_j| M_j", nonnegative=True)
error, tail, difference, matrix_norm = sympy.symbols(r"E T \Delta \|q(X)\|", nonnegative=True)
geometric = sympy.Symbol("S", nonnegative=True)

SETTING = {"range of r": r < 1, "q is bounded by 1": sup_q <= 1}
SUP = {sup_q: "the largest modulus of q on the circle of radius 1 + r, or a bound on it"}
remainder_bound = (1 + r) ** -degree / r


def _printed_cauchy_integral() -> Values:
    angle = sympy.Symbol("t", real=True)
    q = sympy.Integer(1)
    X = 0
    circle = sympy.exp(sympy.I * angle)
    along = (q / (X - z)).subs(z, circle) * circle.diff(angle)
    total = sympy.integrate(along, (angle, 0, 2 * sympy.pi)) / (2 * sympy.pi * sympy.I)
    return {integral: total, value: q.subs(z, X)}


eq_38 = Claim(
    "ornn.eq-38",
    Eq(integral, value),
    title="Cauchy's formula for q(X)",
    text="q(X) = (1/2πi) ∮ q(z)(X − z)⁻¹ dz, anticlockwise around a circle of radius above ‖X‖.",
    source="(38)",
    quantities={integral: "an entry of the contour integral", value: "the same entry of q(X)"},
    witness=Example("n = 1, X = 0 and q = 1. The integral is −1.", _printed_cauchy_integral),
    expect="refuted",
    finding=Finding(
        Fault.TYPO,
        "The resolvent has the wrong sign, so the integral is −q(X).",
        reading="q(X) is the usual power series in X, as the proof of Theorem 2.1 takes it.",
        repair="ornn.eq-38.repaired",
        conclusion="Survives: nothing else uses the sign.",
    ),
)

eq_38_repaired = eq_38.replace(
    id="ornn.eq-38.repaired",
    title="Cauchy's formula with (z − X)⁻¹",
    text="q(X) = (1/2πi) ∮ q(z)(z − X)⁻¹ dz, anticlockwise around a circle of radius above ‖X‖.",
    witness=None,
    finding=None,
    expect="tested",
)


def _taylor_coefficient(q: sympy.Expr, order: int) -> sympy.Expr:
    return q.diff(z, order).subs(z, 0) / sympy.factorial(order)


def _modulus_on_circle(q: sympy.Expr, radius: int) -> sympy.Expr:
    """|q| on a circle where it is constant, for real coefficients: there the conjugate of z is radius²/z."""
    return sympy.sqrt(sympy.cancel(q * q.subs(z, radius**2 / z)))


def _half_identity() -> Values:
    q = z / 2
    return {r: Rational(9, 10), j: 1, sup_q: _modulus_on_circle(q, 2), coefficient: _taylor_coefficient(q, 1)}


eq_45 = Claim(
    "ornn.eq-45",
    coefficient <= (1 + r) ** -(j + 1),
    SETTING,
    title="The size of the Taylor coefficients",
    text="|aⱼ| ≤ (1 + r)^−(j+1) for the Taylor coefficients aⱼ of q, if q is holomorphic and bounded by 1 "
    "on a disc of radius above 1 + r.",
    source="(45)",
    quantities={coefficient: "the modulus of the j-th Taylor coefficient of q at 0", **SUP},
    witness=Example("q(z) = z/2 on the disc of radius 2, with r = 9/10 and j = 1.", _half_identity),
    expect="refuted",
    finding=Finding(
        Fault.TYPO,
        "The estimate of the integral (44) leaves out the radius 1 + r of the circle. The exponent is −j.",
        reading="As printed.",
        repair="ornn.eq-45.repaired",
        conclusion="Survives: (48), which the proof goes on with, already has the corrected exponent.",
    ),
)

eq_45_repaired = eq_45.replace(
    id="ornn.eq-45.repaired",
    statement=coefficient <= (1 + r) ** -j,
    title="Cauchy's estimate of the Taylor coefficients",
    text="|aⱼ| ≤ (1 + r)^−j for the Taylor coefficients aⱼ of q, if q is holomorphic and bounded by 1 on a "
    "disc of radius above 1 + r.",
    quantities={**eq_45.quantities, integrand: "the largest modulus of q(z)/z^(j+1) on the circle"},
    facts={
        "the integral (44) is at most its integrand times the length of the circle": (
            coefficient <= (1 + r) * integrand
        ),
        "|z| = 1 + r on the circle": integrand <= sup_q / (1 + r) ** (j + 1),
    },
    witness=None,
    finding=None,
    expect="proved",
)


def _blaschke_product() -> Values:
    q = z * (2 * z - 1) / (z - 8)
    taylor = sum(_taylor_coefficient(q, order) * z**order for order in (0, 1))
    return {
        r: Rational(99, 100),
        degree: 1,
        sup_q: _modulus_on_circle(q, 2),
        error: abs((q - taylor).subs(z, 1)),
    }


eq_47 = Claim(
    "ornn.eq-47",
    error <= remainder_bound / (1 + r),
    SETTING,
    title="The Taylor remainder on the unit disc",
    text="|q(z) − P(z)| ≤ (1 + r)^−(ℓ+1)/r for |z| ≤ 1, where P is the Taylor polynomial of degree ℓ.",
    source="(47)",
    quantities={error: "|q(z) − P(z)| at a point of the unit disc", **SUP},
    witness=Example(
        "q(z) = z(2z − 1)/(z − 8), which has modulus 1 on |z| = 2, with r = 99/100, ℓ = 1 and z = 1.",
        _blaschke_product,
    ),
    rests_on=[eq_45.id],
    expect="refuted",
    finding=Finding(
        Fault.TYPO,
        "The exponent inherits the slip in (45), and the bound fails for r close to 1.",
        reading="As printed.",
        repair="ornn.eq-47.repaired",
        conclusion="Survives: (48) has the corrected exponent.",
    ),
)

TAIL = {
    tail: "the sum of the moduli of the Taylor coefficients beyond degree ℓ",
    geometric: "the sum of (1 + r)^−j over all j beyond ℓ",
}
GEOMETRIC_TAIL = {
    "no |aⱼ|(1 + r)ʲ exceeds the largest one, at j": tail <= coefficient * (1 + r) ** j * geometric,
    "a convergent geometric series is its first term plus its shift": Eq(
        geometric, (1 + r) ** -(degree + 1) + geometric / (1 + r)
    ),
}

eq_47_repaired = eq_47.replace(
    id="ornn.eq-47.repaired",
    statement=error <= remainder_bound,
    title="The Taylor remainder, one power larger",
    text="|q(z) − P(z)| ≤ (1 + r)^−ℓ/r for |z| ≤ 1, where P is the Taylor polynomial of degree ℓ.",
    quantities={**eq_47.quantities, **TAIL},
    facts={"the triangle inequality, with |z| ≤ 1": error <= tail, **GEOMETRIC_TAIL},
    uses=[eq_45_repaired],
    rests_on=[eq_45_repaired.id],
    witness=None,
    finding=None,
    expect="proved",
)

eq_48 = Claim(
    "ornn.eq-48",
    error <= remainder_bound,
    SETTING,
    title="The Taylor remainder at a matrix",
    text="For every X with ‖X‖ ≤ 1, normal or not, ‖q(X) − P(X)‖ is at most (1 + r)^−ℓ/r.",
    source="(48)",
    quantities={error: "‖q(X) − P(X)‖ in the operator norm", **SUP, **TAIL},
    facts={"the triangle inequality, with ‖Xᵖ‖ ≤ ‖X‖ᵖ ≤ 1": error <= tail, **GEOMETRIC_TAIL},
    uses=[eq_45_repaired],
    rests_on=[eq_38.id, eq_47.id],
    expect="proved",
)

theorem_2_1_contraction = Claim(
    "ornn.theorem-2.1.contraction",
    matrix_norm <= 1,
    SETTING,
    title="q(X) is a contraction",
    text="If q is bounded by 1 and ‖X‖ ≤ 1, then ‖q(X)‖ ≤ 1, so g is evaluated inside the unit ball. For X "
    "that is not normal this is von Neumann's inequality, which the proof uses without citing it.",
    source="between (50) and (51)",
    quantities={matrix_norm: "the operator norm of q(X)", **SUP},
    expect="tested",
)

chosen_degree = 1 + sympy.floor(log(1 / (r * tolerance)) / log(1 + r))

eq_49 = Claim(
    "ornn.eq-49",
    remainder_bound <= tolerance,
    {"range of r": r < 1, "small tolerance": tolerance < r, "choice of ℓ": Eq(degree, chosen_degree)},
    title="The choice of degree",
    text="For ε₀ < r, the degree ℓ = 1 + ⌊log(1/(rε₀))/log(1 + r)⌋ gives (1 + r)^−ℓ/r ≤ ε₀ in (48).",
    source="(49)",
    expect="proved",
)


def _row_against_column() -> Values:
    polynomial = sympy.Matrix([[0, 1], [0, 0]]) / 2
    v = sympy.Matrix([1, 0])
    return {difference: norm(polynomial.T * v - polynomial * v)}


eq_50 = Claim(
    "ornn.eq-50",
    Eq(difference, 0),
    title="vᵀP(X) against P(X)v",
    text="vᵀP(X) = P(X)v. The left side is the row that (40) needs, and the right side the column that the "
    "network computes.",
    source="(50)",
    quantities={difference: "the distance between the entries of vᵀP(X) and the network's output"},
    witness=Example("P(z) = z/2, v = e₁, and X has a single 1 in position (1, 2).", _row_against_column),
    expect="refuted",
    finding=Finding(
        Fault.MISSING_HYPOTHESIS,
        "The row and the column agree for symmetric X, but Theorem 2.1 ranges over all X in the unit ball.",
        reading="(40) as printed, with vᵀq(X). With q(X)v there, this step is not needed.",
        repair="ornn.eq-50.repaired",
        conclusion="Survives on both readings: another network computes the row.",
    ),
)

eq_50_repaired = eq_50.replace(
    id="ornn.eq-50.repaired",
    title="A network for vᵀP(X)",
    text="Compute P(X)eᵢ by Horner's rule for one i after another, and store its product with v in "
    "coordinate i. This network of width n, level 2 and depth 2n(ℓ + 1) returns vᵀP(X).",
    witness=None,
    finding=None,
    expect="tested",
)


def _last_state_of_recursion() -> Values:
    a = (0, Rational(1, 2))
    X = v = 1
    layers = [ExactLayer({"b0": v})]
    for a_j in a:
        layers.append(with_memory(ExactLayer({"A0": a_j}), ExactLayer({"A0": 1})))  # the next partial sum
        layers.append(with_memory(ExactLayer(), ExactLayer({"B0": 1})))  # the next power of X
    wanted = sum(a_j * X**power * v for power, a_j in enumerate(a))
    last_power = len(a) - 1
    state = ExactORNN(layers, h0=0).states(X)[2 * last_power + 3]
    return {difference: abs(state[0] - wanted)}


eq_50_recursion = Claim(
    "ornn.eq-50.recursion",
    Eq(difference, 0),
    title="The level-2 network for P(X)v",
    text="P(X)v = h_(2ℓ+3), where h₀ = 0, h₁ = v, h_(2j) = a_(j−1)h_(2j−1) + h_(2j−2) and h_(2j+1) = "
    "Xh_(2j−1).",
    source="after (50)",
    quantities={difference: "the distance between P(X)v and the network's output"},
    witness=Example("P(z) = z/2 and X = v = 1. State 5 is 1, while P(X)v = 1/2.", _last_state_of_recursion),
    expect="refuted",
    finding=Finding(
        Fault.TYPO,
        "The odd states hold the powers of X, so state 2ℓ + 3 is X^(ℓ+1)v. The sum is in state 2ℓ + 2.",
        reading="As printed.",
        repair="ornn.eq-50.recursion.repaired",
        conclusion="Survives, with one layer fewer. Horner's rule even gives a basic network of depth ℓ + 1.",
    ),
)

eq_50_recursion_repaired = eq_50_recursion.replace(
    id="ornn.eq-50.recursion.repaired",
    title="The level-2 network for P(X)v, one layer shorter",
    text="In the recursion that alternates powers of X with partial sums, state 2ℓ + 2 is P(X)v.",
    witness=None,
    finding=None,
    expect="tested",
)
