"""Theorem 2.3 and Remark 7: universal approximation at width n"""

import sympy
from sympy import Eq, Max

from theory.claim import Claim, Example, Fault, Finding, Values
from theory.papers.ornn.network_size import accuracy
from theory.papers.ornn.symbols import n
from theory.papers.ornn.witnesses.exact_ornn import ExactLayer, ExactORNN, with_memory

x = sympy.Symbol("x", real=True)
level, width = sympy.symbols("K W", integer=True, positive=True)
error, difference, distance, curvature = sympy.symbols(r"E \Delta d \kappa", nonnegative=True)


def _negative_output_weight() -> Values:
    a = 1
    b = -1
    c = 0
    X = 1
    return {difference: abs(b * Max(c + a * X, 0) - Max(b * c + b * a * X, 0))}


eq_65 = Claim(
    "ornn.eq-65",
    Eq(difference, 0),
    title="Output weights moved inside the ReLU",
    text="𝒢(X) = S_M, where S₀ = 0 and S_m = φ(B^(m)c^(m) + Σₖ B^(m)A^(km)Xvₖ) + S_(m−1). 𝒢 is the network "
    "(64) with one hidden layer, whose output weights B^(m) stand outside φ.",
    source="(65)",
    quantities={difference: "the distance between (64) and the network that should reproduce it"},
    witness=Example(
        "n = 1 and one neuron with output weight −1, input weight 1 and no bias, at X = 1. (64) is −1 and "
        "(65) is 0.",
        _negative_output_weight,
    ),
    expect="refuted",
    finding=Finding(
        Fault.PROOF_GAP,
        "The proof of universal approximation, Theorem 2.3, rewrites a network with one hidden layer as the "
        "running sum (65), and in doing so moves the output weights inside the ReLU. That is valid only for "
        "nonnegative weights. With the plain ReLU, every sum (65) is nonnegative and convex, so these sums "
        "are not dense. Remark 7, on which Proposition 4.4 rests, uses the same form.",
        reading="Output weights of either sign, as (62) allows and the cited approximation theorems need.",
        repair="ornn.eq-65.repaired",
        conclusion="Theorem 2.3 survives: one more layer per neuron applies the weight outside.",
        major=True,
    ),
)

eq_65_repaired = eq_65.replace(
    id="ornn.eq-65.repaired",
    title="One hidden layer as a network of width n",
    text="For each neuron, n layers load the unit vectors, one layer rectifies the affine function of the "
    "columns of X, and one adds the weighted result to the running sum. This reproduces (64) at width n, "
    "level n + 2 and depth M(n + 2).",
    source="(64)-(69)",
    witness=None,
    finding=None,
    expect="tested",
)


def _listed_parameters() -> Values:
    """One block for relu(x), with level 3 and the output weight 1 on both lags below the level."""
    running_sum = with_memory(ExactLayer({"A1": 1}), ExactLayer({"A1": 1}), ExactLayer({"A0": 1}))
    block = ExactORNN([ExactLayer({"b0": 1}), ExactLayer({"B0": 1}), running_sum], h0=0)
    X = 0
    return {difference: abs(block(X)[0] - Max(X, 0))}


eq_69_parameters = eq_65.replace(
    id="ornn.eq-69.parameters",
    title="The parameters listed for the running sum",
    text="The weights listed after (69) make the network (14)-(15) carry out the recursion (66)-(69).",
    source="after (69)",
    witness=Example(
        "n = 1 and the single neuron relu(x), at x = 0. The list gives relu(x + 1).", _listed_parameters
    ),
    finding=Finding(
        Fault.TYPO,
        "The list applies the output weight to all of the last K − 1 states. Half of them hold the unit "
        "vectors, which are then added inside the activation. Also, (66)-(69) start at the block m = 0, "
        "which has no coefficients, and the sum of M neurons is placed one block too early after them.",
        reading="The condition k ≤ K − 1 as printed; only the odd lags are meant.",
        repair=eq_65_repaired.id,
        conclusion="Theorem 2.3 survives.",
    ),
)

theorem_2_3 = Claim(
    "ornn.theorem-2.3",
    (error <= accuracy) & (level <= 2 * n + 1) & (width <= n),
    title="Universal approximation",
    text="ℱ^(n,K) is dense in C(𝒵; ℝⁿ) for K = 2n + 1 and any compact set 𝒵 of matrices. The test fits one "
    "hidden layer to several functions, converts it, and measures the ORNN on fresh inputs. A lower level "
    "counts, since a network may ignore old states. A few functions cannot show density: that follows from "
    "the cited approximation theorems and the repaired (65).",
    source="Theorem 2.3",
    quantities={
        error: "the largest distance between the function and the network over the sampled inputs",
        level: "the network's level",
        width: "its width",
    },
    rests_on=[eq_65.id, eq_69_parameters.id],
    expect="tested",
)

theorem_2_3_polynomials = Claim(
    "ornn.theorem-2.3.polynomials",
    Eq(difference, 0) & (level <= 2),
    title="Level 2 is already universal",
    text="Every polynomial map of the entries of X is a network of width n and level 2 that uses no "
    "activation. By the Stone-Weierstrass theorem, Theorem 2.3 therefore holds at level 2, and also for the "
    "leak η = 1, which (11) allows and the cited approximation theorems exclude.",
    source="a sharper form of Theorem 2.3",
    quantities={
        difference: "the distance between the polynomial and the network",
        level: "the network's level",
    },
    expect="tested",
)


def _sign_function() -> Values:
    above, below = (sympy.limit(sympy.sign(x), x, 0, side) for side in "+-")
    return {distance: (above - below) / 2, accuracy: sympy.Rational(1, 2)}


remark_7 = Claim(
    "ornn.remark-7",
    distance <= accuracy,
    title="Density among bounded functions",
    text="The special networks of Theorem 2.3 are dense in L∞ of the unit ball: every bounded function is "
    "within any ε of one.",
    source="Remark 7",
    quantities={distance: "the distance in L∞ from the function to the nearest network"},
    witness=Example(
        "n = 1 and the sign function. Every network is continuous, so the distance is at least half of the "
        "jump at 0. That lower bound is shown.",
        _sign_function,
    ),
    rests_on=[theorem_2_3.id, "ornn.remark-7.subspace"],
    expect="refuted",
    finding=Finding(
        Fault.MISSING_HYPOTHESIS,
        "Uniform limits of networks are continuous, so the closure in L∞ holds no function with a jump.",
        reading="L∞ as printed, not restricted to continuous functions.",
        repair="ornn.remark-7.repaired",
        conclusion="Survives: section 4.3 needs only density in L², which holds.",
    ),
)

remark_7_repaired = Claim(
    "ornn.remark-7.repaired",
    distance <= accuracy,
    title="Density in mean square",
    text="The networks (64) are dense among the continuous functions, and hence in L² of any finite measure "
    "on the unit ball. The test approximates functions with jumps. Its networks hold their weights in fixed "
    "matrices of any size. ornn.remark-7.bounded turns those into bounded and learned ones.",
    source="Remark 7",
    quantities={distance: "the root mean square distance between the function and the network"},
    rests_on=[theorem_2_3.id, "ornn.remark-7.subspace.repaired", "ornn.remark-7.bounded"],
    expect="tested",
)


scale = sympy.Symbol("lambda", positive=True)
_a, _b, _c = sympy.symbols("a b c", real=True)

remark_7_scaling = Claim(
    "ornn.remark-7.scaling",
    Eq(scale * _b * Max(scale * _c + scale * _a * x, 0), scale**2 * _b * Max(_c + _a * x, 0)),
    title="Scaling the coefficients by λ scales the network by λ²",
    text="Multiply a, b and c in (62) by λ, and each neuron is multiplied by λ². With sums, that brings any "
    "network (64) into the bounded parameter set of (107).",
    source="Remark 7, before (71)",
    expect="proved",
)

largest = sympy.Symbol(r"\theta_{\max}", nonnegative=True)

remark_7_bounded = Claim(
    "ornn.remark-7.bounded",
    Eq(difference, 0) & (largest <= 1) & (level <= 2 * n + 1),
    title="Every network (64) has weights in the bounded set",
    text="A network (64) is also a general network of width n and level at most 2n + 1 that has no fixed "
    "matrices, and parameters in the set (107) of vectors with ‖θₚ‖ ≤ 1. Scale its coefficients by λ, and "
    "add up 1/λ² copies. The output weights stay outside the ReLU, as in the repaired (65). Proposition 4.4 "
    "needs density in this form.",
    source="Remark 7, (71)",
    quantities={
        difference: "the distance between (64) and the network",
        largest: "the largest norm of one of its factor vectors or biases",
        level: "its level",
    },
    rests_on=[remark_7_scaling.id, eq_65_repaired.id],
    expect="tested",
)


def _negated_rectifier() -> Values:
    negated = -ExactORNN([ExactLayer({"B1": 1})])(1)[0]
    return {difference: Max(0, -negated)}


remark_7_subspace = Claim(
    "ornn.remark-7.subspace",
    Eq(difference, 0),
    title="The special networks form a linear space",
    text="Every linear combination of networks of the form (65) is again of that form.",
    source="Remark 7, (71)",
    quantities={difference: "the distance from a linear combination to the nearest special network"},
    witness=Example(
        "n = 1 and −relu(x), at x = 1. A sum (65) of plain ReLUs is never negative, which gives the lower "
        "bound shown.",
        _negated_rectifier,
    ),
    rests_on=[eq_65.id],
    expect="refuted",
    finding=Finding(
        Fault.PROOF_GAP,
        "The remark checks sums and positive multiples. With the plain ReLU the form (65) has no negatives.",
        reading="Special networks are those of the form (65), as the remark defines them.",
        repair="ornn.remark-7.subspace.repaired",
        conclusion="Survives with the form (64) in place of (65).",
    ),
)

remark_7_subspace_repaired = remark_7_subspace.replace(
    id="ornn.remark-7.subspace.repaired",
    title="The networks (64) form a linear space",
    text="Run the neurons of two networks (64) one after the other, with scaled output weights of either "
    "sign. The result is their linear combination, and its depth is the sum of theirs.",
    rests_on=[eq_65_repaired.id],
    witness=None,
    finding=None,
    expect="tested",
)


def _square() -> Values:
    square = ExactORNN([ExactLayer({"b0": 1}), *[ExactLayer(learned={"B0": [(1, 1)]})] * 2], h0=0)
    return {curvature: abs(square(x)[0].diff(x, 2))}


remark_7_union = Claim(
    "ornn.remark-7.union",
    Eq(curvature, 0),
    title="The special networks are all networks",
    text="The special networks make up all the networks of Theorem 2.3. As the special ones are piecewise "
    "linear, every network would have second derivative zero almost everywhere.",
    source="Remark 7, after (71)",
    quantities={curvature: "the size of a network's second derivative on an open set"},
    witness=Example("n = 1: load the state 1 and multiply it by X twice, which gives X².", _square),
    expect="refuted",
    finding=Finding(
        Fault.PROOF_GAP,
        "The two sets differ: general networks are piecewise polynomial. Only their closures agree.",
        reading="Equality of the sets, as printed.",
        repair=theorem_2_3.id,
        conclusion="Survives: the special networks are dense, and that is all that is used.",
    ),
)
