"""Theorems 2.1 and 2.2: the depth and width that approximate g(vᵀq(X))"""

import sympy
from sympy import Eq, Max, Rational, log, sqrt

from theory.claim import Claim, Example, Fault, Finding, Values
from theory.layers import Matrices
from theory.network import Network
from theory.norms import norm
from theory.notions import for_every
from theory.papers.ornn import network_size as size
from theory.papers.ornn.claims.taylor_series import degree, remainder_bound
from theory.papers.ornn.network_size import C, accuracy, g_C1, g_Ck, k, outputs, r
from theory.papers.ornn.symbols import n

stages = sympy.Symbol("J", integer=True, positive=True)
order = sympy.Symbol("j", integer=True, nonnegative=True)
depth, width = sympy.symbols("L W", integer=True, nonnegative=True)
error, shift, change, jacobian = sympy.symbols(r"E \delta \Delta_g \|Dg\|", nonnegative=True)
derivative, rescaled = sympy.symbols("D_g D_{g_1}", nonnegative=True)
lipschitz = sympy.Symbol(r"\Lambda", positive=True)

RANGES = {"range of r": r < 1, "range of ε": accuracy < 1}
SMALL_ACCURACY = {**RANGES, "ε is not above the norm of g": accuracy <= g_C1}
NORMS = {g_C1: "the C¹ norm (39) of g", g_Ck: "the Cᵏ norm (39) of g"}
NETWORK = {depth: "the network's depth", width: "its width", error: "its distance from H at an input X"}

eq_51 = Claim(
    "ornn.eq-51",
    rescaled <= 1,
    {"order": order <= k},
    title="The rescaled g lies in the unit ball of Cᵏ",
    text="g₁(y) = g(4y)/(4ᵏ‖g‖) has all its partial derivatives up to order k bounded by 1. In the "
    "definition of D^α after (39), the first exponent α₂ is read as α₁.",
    source="(51)",
    quantities={
        rescaled: "the size of a partial derivative of order j of g₁ at y",
        derivative: "the size of the same derivative of g at 4y",
        g_Ck: NORMS[g_Ck],
    },
    facts={
        "the chain rule": Eq(rescaled, 4**order * derivative / (4**k * g_Ck)),
        "the definition (39) of the norm": derivative <= g_Ck,
    },
    expect="proved",
)

eq_52 = Claim(
    "ornn.eq-52",
    error <= accuracy,
    {"range of ε": accuracy < 1},
    title="Yarotsky's network approximates g",
    text="‖g − G‖ ≤ ε₁ in L∞, for a standard ReLU network G. Here ε stands for ε₁. The network blends local "
    "Taylor polynomials of g with hat functions. It is built on the ball that P(X)v reaches, from values of "
    "g inside the ball of radius 2 only, so g needs no extension to a cube.",
    source="(52)",
    quantities={error: "the largest distance between g and the network over the sampled points"},
    rests_on=[eq_51.id],
    expect="tested",
)

eq_53 = Claim(
    "ornn.eq-53",
    depth <= size.smooth_depth.subs(C, size.C_smooth),
    {"range of ε": accuracy < 1, "ε is not above the norm of g": accuracy <= g_Ck},
    title="The depth of Yarotsky's network",
    text="The network G of (52) has depth L′ ≤ C(log(4ᵏ‖g‖/ε₁) + 1), in the Cᵏ norm of g and for some "
    "C = C(k, n). Here ε stands for ε₁, the bound is a rate for small ε, and C is counted from the "
    "construction.",
    source="(53)",
    quantities={depth: "the depth of the network for g", g_Ck: NORMS[g_Ck]},
    rests_on=[eq_52.id],
    expect="tested",
)

eq_54 = eq_53.replace(
    id="ornn.eq-54",
    statement=width <= size.smooth_width.subs(C, size.C_width),
    title="The width of Yarotsky's network",
    text="The network G of (52) has width W′ ≤ Cmn (ε₁/(4ᵏ‖g‖))^(−n/k) log(4ᵏ‖g‖/ε₁ + 1), in the Cᵏ norm of "
    "g and for some C = C(k, n). Here ε stands for ε₁, the bound is a rate for small ε, and C is counted "
    "from the construction.",
    source="(54)",
    quantities={width: "the width of the network for g", g_Ck: NORMS[g_Ck]},
)


def _diagonal_ridge() -> Values:
    t = sympy.Symbol("t", real=True)
    ridge = t / (1 + t**2)
    v = sympy.Matrix([Rational(3, 5), Rational(4, 5)])
    exact = sympy.eye(2) ** 2 / 4 * v
    truncated = 0 * v
    extremes = (f.subs(t, at) for f in (ridge, ridge.diff(t)) for at in sympy.solve(f.diff(t), t))
    return {
        change: abs(ridge.subs(t, sum(exact)) - ridge.subs(t, sum(truncated))),
        shift: (exact - truncated).norm(),
        g_C1: Max(*map(abs, extremes)),
    }


eq_55 = Claim(
    "ornn.eq-55",
    change <= g_C1 * shift,
    title="The C¹ norm as a Lipschitz constant",
    text="‖g(q(X)v) − g(P(X)v)‖ ≤ ‖g‖ ‖(q(X) − P(X))v‖, in the C¹ norm (39) of g.",
    source="(55), second line",
    quantities={change: "‖g(q(X)v) − g(P(X)v)‖", shift: "‖q(X)v − P(X)v‖", g_C1: NORMS[g_C1]},
    witness=Example(
        "n = 2 and g = t/(1 + t²) with t = y₁ + y₂; q(z) = z²/4, whose Taylor polynomial of degree 1 is "
        "zero; X = I and v = (3/5, 4/5).",
        _diagonal_ridge,
    ),
    expect="refuted",
    finding=Finding(
        Fault.PROOF_GAP,
        "The norm (39) bounds each partial derivative, and the gradient can be √n times as long.",
        reading="The C¹ norm as (39) defines it.",
        repair="ornn.eq-55.repaired",
        conclusion="Survives: the factor √n goes into the constant C.",
    ),
)

eq_55_repaired = eq_55.replace(
    id="ornn.eq-55.repaired",
    statement=change <= sqrt(n) * g_C1 * shift,
    title="The C¹ norm times √n is a Lipschitz constant",
    text="Between two points of the ball, g changes by at most √n times its C¹ norm times their distance.",
    quantities={**eq_55.quantities, jacobian: "the largest operator norm of g's Jacobian on the ball"},
    facts={
        "the mean value inequality": change <= jacobian * shift,
        "an operator norm is at most the Frobenius norm, here of n columns": jacobian**2 <= n * g_C1**2,
    },
    witness=None,
    finding=None,
    expect="proved",
)

eq_56 = Claim(
    "ornn.eq-56",
    g_C1 * remainder_bound <= accuracy / 2,
    {**RANGES, "ℓ is (56), rounded up": degree >= log(2 * g_C1 / (r * accuracy)) / log(1 + r)},
    title="The degree that spends half of the error",
    text="ℓ = log(2‖g‖/(rε))/log(1 + r), in the C¹ norm of g. That is seldom an integer. Any degree at or "
    "above it keeps the Taylor part of the error below ε/2.",
    source="(56)",
    rests_on=["ornn.eq-49"],
    expect="proved",
)


def _faint_constant() -> Values:
    g = Rational(1, 1000)
    setting = {n: 1, outputs: 1, k: 1, stages: 1, r: Rational(1, 2), accuracy: Rational(1, 2)}
    values = setting | {g_C1: g, g_Ck: g}
    if not (size.L0.subs(values).is_negative and size.W0.subs(values).is_negative):
        raise ArithmeticError("this example refutes the theorem only if L0 and W0 are negative for every C")
    return values | {C: 1, depth: 0, width: 0, error: 0}


FAINT_CONSTANT = Example(
    "n = m = k = 1, ε = r = 1/2 and the constant g = 1/1000. L₀ and W₀ are then negative for every C > 0; "
    "C = 1 is shown. Depth, width and error are given their most favourable value, zero.",
    _faint_constant,
)

theorem_2_1_literal = Claim(
    "ornn.theorem-2.1.literal",
    (error <= accuracy) & (depth <= size.L0) & (width <= size.W0),
    RANGES,
    title="Theorem 2.1 for a g that is smaller than ε",
    text="Let q be holomorphic on a disc of radius above 1 + r, let g have k derivatives on the ball of "
    "radius 2, and let both be bounded by 1. For a constant C(k, n, r), some network of level 2, depth at "
    "most L₀ and width at most W₀ is within ε of H(X) = g(vᵀq(X)) on the unit ball.",
    source="Theorem 2.1",
    quantities=NETWORK | NORMS,
    witness=FAINT_CONSTANT,
    rests_on=[
        *(f"ornn.eq-{number}" for number in ("48", "49", "50", "50.recursion", "52", "55", "56")),
        "ornn.theorem-2.1.contraction",
        "ornn.remark-4",
    ],
    expect="refuted",
    finding=Finding(
        Fault.MISSING_HYPOTHESIS,
        "When the norms of g are far below ε, the logarithms make both size bounds negative. Also, q needs "
        "real Taylor coefficients for H to be defined.",
        reading="(42) and (43) literally, for every g. Only functions that zero already approximates fail.",
        repair="ornn.theorem-2.1",
        conclusion="Survives with the same rates, once each norm of g is replaced by its maximum with 1.",
    ),
)

_DEPTH = size.L0.subs(C, size.C_depth)
_WIDTH = size.W0.subs(C, size.C_width)

theorem_2_1 = theorem_2_1_literal.replace(
    id="ornn.theorem-2.1",
    statement=(error <= accuracy) & (depth <= _DEPTH) & (width <= _WIDTH),
    given=SMALL_ACCURACY,
    title="Approximation of g(vᵀq(X))",
    text=f"{theorem_2_1_literal.text} The sizes (42) and (43) are rates for small ε: at ε above the C¹ norm "
    "of g, the zero network is already within ε in each coordinate. The two values of C are counted from the "
    "construction, and the larger serves for both bounds.",
    witness=None,
    finding=None,
    expect="tested",
)

theorem_2_1_repaired = theorem_2_1_literal.replace(
    id="ornn.theorem-2.1.repaired",
    statement=(error <= accuracy)
    & (depth <= size.L0_repaired.subs(C, size.C_depth))
    & (width <= size.W0_repaired.subs(C, size.C_width)),
    title="Approximation of g(vᵀq(X)), with explicit constants",
    text="Theorem 2.1 holds, even at level 1, if q has real Taylor coefficients and each norm of g is "
    "replaced by its maximum with 1. A network wider than n acts on diag(X, …, X). The two values of C are "
    "counted from the construction, not fitted; the larger serves for both bounds.",
    rests_on=[
        *(f"ornn.eq-{number}" for number in ("48", "49", "50.repaired", "52", "55.repaired", "56")),
        "ornn.theorem-2.1.contraction",
    ],
    witness=None,
    finding=None,
    expect="tested",
)

composition_constant = sympy.Symbol("C'", positive=True)

theorem_2_2_literal = Claim(
    "ornn.theorem-2.2.literal",
    (error <= composition_constant * accuracy) & (depth <= stages * size.L0) & (width <= size.W0),
    RANGES,
    title="Theorem 2.2 for a g that is smaller than ε",
    text="A composition of J maps of the kind in Theorem 2.1 is within C′ε of a network of depth J·L₀ and "
    "width W₀, where C′ depends on k, n, r and J only.",
    source="Theorem 2.2",
    quantities=NETWORK | NORMS,
    witness=Example(
        f"J = 1 and C′ = 1. {FAINT_CONSTANT.description}",
        lambda: {**_faint_constant(), composition_constant: 1},
    ),
    rests_on=[theorem_2_1.id],
    expect="refuted",
    finding=Finding(
        Fault.MISSING_HYPOTHESIS,
        "It inherits the negative sizes of Theorem 2.1, where the norms of g are far below ε.",
        reading="(42) and (43) literally, for every g.",
        repair="ornn.theorem-2.2",
        conclusion="Survives with the same rates in ε, if C′ may depend on the C¹ norms of the gⱼ.",
    ),
)

stage_error = sympy.Function("E")
chained_error = accuracy * stages * lipschitz ** (stages - 1)

# A Λ-Lipschitz stage takes an error e to G e, for some matrix G of norm at most Λ.
_stage = sympy.Symbol("i", integer=True)
_secants = Matrices("G", n, n)
_misses = Matrices("r", n, 1)
_errors = Network(
    "e", lambda e: _secants[_stage] * e + _misses[_stage], (_stage, 2, stages), start=_misses[1]
)

theorem_2_2_propagation = Claim(
    "ornn.theorem-2.2.propagation",
    stage_error(stages) <= chained_error,
    {"Λ is at least 1": lipschitz >= 1},
    title="Errors along a chain of approximations",
    text="If every stage is Λ-Lipschitz in its vector argument and is approximated within ε, the error after "
    "J stages is at most JΛ^(J−1)ε.",
    source="not printed; needed for Theorem 2.2",
    quantities={stage_error(stages): "the error after J stages"},
    where={stage_error(stages): norm(_errors[stages])},
    setting={
        **_errors.definition,
        "each stage is Λ-Lipschitz": for_every(norm(_secants[_stage]) <= lipschitz, (_stage, 1, stages)),
        "each is approximated within ε": for_every(norm(_misses[_stage]) <= accuracy, (_stage, 1, stages)),
    },
    expect="proved",
)

_CHAINED = error <= chained_error.subs(lipschitz, Max(1, sqrt(n) * g_C1))

theorem_2_2 = theorem_2_2_literal.replace(
    id="ornn.theorem-2.2",
    statement=_CHAINED & (depth <= stages * _DEPTH) & (width <= _WIDTH),
    given=SMALL_ACCURACY,
    title="Approximation of a composition",
    text="A composition (59) of J maps of the kind in Theorem 2.1 is within C′ε of a network of depth J·L₀ "
    "and width W₀, (60). No proof is printed. Chaining the J networks gives C′ = JΛ^(J−1), where Λ is the "
    "larger of 1 and √n times the C¹ norms of the gⱼ, and that is what is tested. The theorem lets C′ depend "
    "on k, n, r and J only. Whether some construction achieves that is open.",
    witness=None,
    finding=None,
    expect="tested",
)

theorem_2_2_repaired = theorem_2_2_literal.replace(
    id="ornn.theorem-2.2.repaired",
    statement=_CHAINED
    & (depth <= stages * size.L0_repaired.subs(C, size.C_depth))
    & (width <= size.W0_repaired.subs(C, size.C_width)),
    title="Approximation of a composition, with explicit constants",
    text="With the repaired L₀ and W₀, and norms that bound those of every gⱼ, the chained networks are "
    "within JΛ^(J−1)ε of the composition, where Λ is the larger of 1 and √n times the C¹ norm. This uses von "
    "Neumann's inequality ‖q(X)‖ ≤ 1.",
    rests_on=[theorem_2_1_repaired.id, theorem_2_2_propagation.id, eq_55_repaired.id],
    witness=None,
    finding=None,
    expect="tested",
)
