"""Theorem 2.4: a network is a polynomial on each of its regions"""

import sympy
from sympy import Eq, Max, Rational

from theory.claim import Claim, Example, Fault, Finding, Values
from theory.papers.ornn.claims.architecture import leak
from theory.papers.ornn.symbols import L, n
from theory.papers.ornn.witnesses.exact_ornn import ExactLayer, ExactORNN, norm

rank, degree, directions, regions = sympy.symbols(r"\rho d D N", integer=True, nonnegative=True)
difference, size, initial = sympy.symbols(r"\Delta \|h_L\| \|h_0\|", nonnegative=True)
p = sympy.Symbol("p", real=True)

X = sympy.Matrix(2, 2, sympy.symbols("x11 x12 x21 x22", real=True))
E11, E12, E21, E22 = (X.diff(entry) for entry in X)


def linear_rank(output: sympy.Matrix) -> int:
    """The least number of terms A X w that sum to the linear part of a polynomial vector in X.

    In A X w, coordinate i has the coefficient A_ij w_k on x_jk. So with rows (i, j) and columns k, each term
    is a matrix of rank one.
    """
    slopes = output.jacobian(list(X)).subs(dict.fromkeys(X, 0))
    return slopes.reshape(4, 2).rank()


RANK = {rank: "the least number of terms A X w that sum to the part of degree 1"}
TOO_NARROW = "Definition 2.3 as printed, with one product of matrices for each degree, and n ≥ 2."

definition_2_3_sums = Claim(
    "ornn.definition-2.3.sums",
    rank <= 1,
    title="Operator polynomials form a vector space",
    text="A sum of operator polynomials is an operator polynomial. Applied to a vector, its part of degree 1 "
    "is then a single term A X w.",
    source="Definition 2.3, as the proof of Theorem 2.4 uses it",
    quantities=RANK,
    witness=Example(
        "n = 2 and E₁₁XE₁₁ + E₂₂XE₂₂, applied to (1, 1): the diagonal of X.",
        lambda: {rank: linear_rank((E11 * X * E11 + E22 * X * E22) * sympy.ones(2, 1))},
    ),
    expect="refuted",
    finding=Finding(
        Fault.PROOF_GAP,
        "A sum of two products AXB is in general not one product, so the proof cannot reduce a network to "
        "the simplified layers (79).",
        reading=TOO_NARROW,
        repair="ornn.theorem-2.4.repaired",
        conclusion="Survives if a polynomial may have several products of each degree.",
    ),
)


def _crossing_planes() -> Values:
    polynomial = (X * E12 * X)[0, 1]
    step = sympy.Symbol("t")
    lines = [
        unit for unit in (E11, E12, E21, E22) if polynomial.subs(dict(zip(X, step * unit, strict=True))) == 0
    ]
    return {n: 2, directions: sympy.Matrix([list(unit) for unit in lines]).rank()}


remark_8_manifold = Claim(
    "ornn.remark-8.manifold",
    directions <= n**2 - 1,
    title="Region boundaries are manifolds",
    text="A nonempty zero set of (P(X)v)₁ is a submanifold of codimension 1. The lines that it contains "
    "through one point then lie in a tangent space of dimension n² − 1.",
    source="after Remark 8",
    quantities={directions: "the dimension spanned by the lines in the zero set through one point"},
    witness=Example("n = 2 and (XE₁₂Xe₂)₁ = x₁₁x₂₂: two hyperplanes that cross at X = 0.", _crossing_planes),
    expect="refuted",
    finding=Finding(
        Fault.MISSING_HYPOTHESIS,
        "The zero set of a polynomial is a manifold where the gradient does not vanish. It can have "
        "crossings.",
        reading="At every point of the zero set, as printed.",
        repair="ornn.theorem-2.4.repaired",
        conclusion="Survives: the proof needs only that a nonzero polynomial vanishes on no open set. That "
        "also makes the closures of the regions cover all matrices, where (86) shows the reverse inclusion.",
    ),
)


def _touching_zero() -> Values:
    x = sympy.Symbol("x", real=True)
    network = ExactORNN([ExactLayer({"b0": -1, "B1": 1}), ExactLayer({"B1": 1})], leak=1)
    argument = sympy.expand(x * network(x)[0])
    inactive = sympy.solveset(argument <= 0, x, sympy.Reals).interior
    return {p: Max(*(argument.subs(x, root) for root in sympy.real_roots(argument) if root in inactive))}


eq_83 = Claim(
    "ornn.eq-83",
    p < 0,
    title="The inactive side of a neuron",
    text="D₂ = {X: p(X) < 0}, where p is a neuron's argument and D₂ the interior of {X: p(X) ≤ 0}, if p is "
    "positive somewhere but not everywhere.",
    source="(83)",
    quantities={p: "the neuron's argument at a point of that interior"},
    witness=Example(
        "n = 1, and a network (79) with η = 1 whose third layer has the argument x²(x − 1), at x = 0.",
        _touching_zero,
    ),
    expect="refuted",
    finding=Finding(
        Fault.PROOF_GAP,
        "A polynomial can touch zero without changing sign.",
        reading="As printed.",
        repair="ornn.eq-83.repaired",
        conclusion="Survives: define the inactive side by p < 0, unless p vanishes identically.",
    ),
)

eq_83_repaired = Claim(
    "ornn.eq-83.repaired",
    ((p > 0) | Eq(Max(p, leak * p), leak * p)) & ((p < 0) | Eq(Max(p, leak * p), p)),
    {"range of the leak": (leak >= 0) & (leak <= 1)},
    title="Each branch of the activation holds up to zero",
    text="The activation is ηp wherever p ≤ 0 and p wherever p ≥ 0, so (85) holds whichever side is given "
    "the zeros of p.",
    source="(83), (85)",
    expect="proved",
)


def _scaled_columns() -> Values:
    eta = Rational(1, 2)
    h = sympy.Matrix([0, 1])
    bias = sympy.Matrix([0, -1])
    slopes = sympy.diag(*(1 if argument > 0 else eta for argument in bias + E12 * h))
    output = ExactORNN([ExactLayer({"b1": bias, "B1": E12})], h0=h, leak=eta)(sympy.eye(2))
    return {difference: norm(output - (slopes * bias + E12 * slopes * h))}


eq_90 = Claim(
    "ornn.eq-90",
    Eq(difference, 0),
    title="A layer on one region",
    text="On a region, h_(ℓ+1)(X) = b + BXh_ℓ(X) with Bᵢⱼ = γⱼ(B_θ)ᵢⱼ, where γⱼ is the slope of neuron j: 1 "
    "or η.",
    source="(88)-(91)",
    quantities={difference: "the distance between the network and its form without activations"},
    witness=Example(
        "n = 2, η = 1/2, B = E₁₂, X = I, h = (0, 1) and the inner bias (0, −1).", _scaled_columns
    ),
    expect="refuted",
    finding=Finding(
        Fault.TYPO,
        "A neuron's slope scales its row of B, so the factor on Bᵢⱼ is γᵢ.",
        reading="As printed.",
        repair="ornn.eq-90.repaired",
        conclusion="Survives: (91) holds with the rows scaled.",
    ),
)

eq_90_repaired = eq_90.replace(
    id="ornn.eq-90.repaired",
    title="A layer on one region, scaled by rows",
    text="On a region, scale row i of the inner weights and bias by the slope γᵢ and add them to the outer "
    "ones. The network without activations that results agrees with the original there.",
    witness=None,
    finding=None,
    expect="tested",
)


def _diagonal_network() -> Values:
    network = ExactORNN([ExactLayer({"A0": E21, "B0": E11}), ExactLayer({"A0": E11, "B0": E22})], h0=[1, 0])
    return {rank: linear_rank(network(X))}


theorem_2_4 = Claim(
    "ornn.theorem-2.4",
    rank <= 1,
    title="Networks are piecewise operator polynomials",
    text="Part 3: on each region Uᵢ, h_ℓ(X) = (A₀₀ + A₁₀XA₁₁ + A₂₀XA₂₁XA₂₂ + …)h₀, up to degree ℓ. Its part "
    "of degree 1 is then a single term A X w, and that consequence is what is checked.",
    source="Theorem 2.4",
    quantities=RANK,
    witness=Example(
        "n = L = 2, h₀ = e₁, no bias and no activation: h₁ = (E₂₁ + E₁₁X)h₀ and h₂ = (E₁₁ + E₂₂X)h₁. The "
        "output is (x₁₁, x₂₂ + x₁₁x₂₁) everywhere, and an open set determines a polynomial.",
        _diagonal_network,
    ),
    rests_on=[definition_2_3_sums.id, remark_8_manifold.id, eq_83.id, eq_90.id],
    expect="refuted",
    finding=Finding(
        Fault.FALSE_RESULT,
        "Theorem 2.4 says that a network is, region by region, an operator polynomial applied to h₀. "
        "Definition 2.3 allows such a polynomial only one product A X B X ⋯ for each degree. A linear "
        "network of width 2 and depth 2 already gives a sum of products that has this form on no open set, "
        "so part 3 of the theorem fails.",
        reading=TOO_NARROW,
        repair="ornn.theorem-2.4.repaired",
        conclusion="The message survives. With ordinary polynomials in the entries of X, in Definitions 2.3 "
        "and 2.4 alike, part 3 holds. Parts 1 and 2 hold for the regions that the proof builds.",
    ),
)


def _bias_alone() -> Values:
    network = ExactORNN([ExactLayer({"b0": 1})], h0=0)
    return {initial: norm(network.h0), size: norm(network(sympy.Symbol("x", real=True)))}


theorem_2_4_initial_state = Claim(
    "ornn.theorem-2.4.initial-state",
    Eq(size, 0),
    {"the usual initial state": Eq(initial, 0)},
    title="The polynomial is applied to h₀",
    text="If every state is a matrix applied to h₀, then h₀ = 0 makes the output zero.",
    source="Theorem 2.4, part 3",
    quantities={size: "the norm of the output", initial: "the norm of the initial state"},
    witness=Example("n = L = 1, h₀ = 0 and the bias 1.", _bias_alone),
    expect="refuted",
    finding=Finding(
        Fault.MISSING_HYPOTHESIS,
        "The biases can be written as matrices applied to h₀ only if h₀ is not zero.",
        reading="h₀ = 0, which section 2.1 calls the typical choice.",
        repair="ornn.theorem-2.4.repaired",
        conclusion="Survives: drop the words about h₀.",
    ),
)

theorem_2_4_repaired = Claim(
    "ornn.theorem-2.4.repaired",
    Eq(difference, 0) & (degree <= L),
    title="Networks are piecewise polynomial in the entries of X",
    text="Wherever the signs of all nL neurons stay the same, the output is one polynomial of degree at most "
    "L in the entries of X. There are finitely many such sets, each cut out by polynomial inequalities.",
    source="Theorem 2.4",
    quantities={
        difference: "the distance between the network and the polynomial, at another input with the same "
        "signs",
        degree: "the total degree of the polynomial",
    },
    rests_on=[eq_83_repaired.id, eq_90_repaired.id],
    expect="tested",
)

holders, neighbours = sympy.symbols(r"N_U N_{\overline{U}}", integer=True, nonnegative=True)

theorem_2_4_part_1 = Claim(
    "ornn.theorem-2.4.part-1",
    (holders <= 1) & (neighbours >= 1),
    title="The regions partition the matrices",
    text="Uᵢ ∩ Uⱼ = ∅ for i ≠ j, and the closures of the Uᵢ cover all matrices. The regions are those of "
    "(84), with (83) as the definition of the inactive side: each neuron cuts a region into the sets p > 0 "
    "and p < 0, unless its polynomial p is zero. The test builds them exactly. It places matrices on their "
    "boundaries, and leaves each along a line.",
    source="Theorem 2.4, part 1",
    quantities={
        holders: "the number of regions that hold a matrix X",
        neighbours: "the number that hold X + tD for all small t > 0, and so have X in their closure",
    },
    rests_on=[eq_83_repaired.id],
    expect="tested",
)

theorem_2_4_part_2 = Claim(
    "ornn.theorem-2.4.part-2",
    regions <= 2 ** (n * L),
    title="A ball meets finitely many regions",
    text="Every open ball meets finitely many Uᵢ. In (84), each of the nL neurons cuts a region in two at "
    "most, so there are at most 2^(nL) in all. The test counts the pieces of networks that attain this "
    "number, from their slopes and values and without looking at a neuron.",
    source="Theorem 2.4, part 2",
    quantities={regions: "the number of distinct polynomial pieces found"},
    expect="tested",
)

theorem_2_4_regions = Claim(
    "ornn.theorem-2.4.regions",
    2 ** ((L + 1) * n / 2) <= regions,
    title="Exponentially many regions",
    text="Some network of depth L and width n has at least 2^((L+1)n/2) regions. The test folds the first "
    "column of X with a tent map in every layer, and counts the distinct polynomials.",
    source="end of section 2.5",
    quantities={regions: "the number of distinct polynomial pieces found"},
    expect="tested",
)
