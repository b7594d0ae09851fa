"""Section 4.3: the optimal network as a Bayes estimator."""

import sympy
from sympy.stats import Expectation

from theory.claim import Claim
from theory.language.formulas import Formula
from theory.norms import inner, norm
from theory.papers.ornn import learning
from theory.papers.ornn.network import truncate
from theory.papers.ornn.symbols import L, m

distance = sympy.Symbol(r"\|u_L - u_\infty\|", nonnegative=True)
error = sympy.Symbol("d_L", nonnegative=True)
bayes_error = sympy.Symbol(r"d_\infty", nonnegative=True)
rival_distance = sympy.Symbol(r"\|w_L - u_\infty\|", nonnegative=True)


tolerance = sympy.Symbol(r"\varepsilon", positive=True)
enough_depth = sympy.Symbol(r"L_\varepsilon", integer=True, positive=True)

QUANTITIES = {
    distance: "the L² distance from the truncated network to the posterior mean E(y | M)",
    error: "the L² distance from the truncated network to y",
    bayes_error: "the L² distance from the posterior mean to y",
}
PYTHAGORAS = sympy.Eq(distance**2 + bayes_error**2, error**2)

eq_164 = Claim(
    "ornn.eq-164",
    PYTHAGORAS,
    title="The posterior mean is an orthogonal projection",
    text="‖u − E(y | M)‖² + ‖E(y | M) − y‖² = ‖u − y‖² in L², for any network u of the measurement M. It "
    "gives (170) and the last display of the proof.",
    source="(163)-(164), (170)",
    quantities=QUANTITIES,
    expect="tested",
)

_y = learning.target
_mean, _best, _rival = map(learning.random_vector, (r"u_\infty", "u_L", "w_L"))
_clipped = truncate(_rival)


def _mean_square(vector: sympy.MatrixExpr) -> sympy.Expr:
    return Expectation(norm(vector) ** 2)


def _across(network_output: sympy.MatrixExpr) -> sympy.Expr:
    return Expectation(inner(network_output - _mean, _mean - _y))


def _expanded(network_output: sympy.MatrixExpr) -> Formula:
    parts = _mean_square(network_output - _mean) + _mean_square(_mean - _y) + 2 * _across(network_output)
    return sympy.Eq(_mean_square(network_output - _y), parts)


proposition_4_4 = Claim(
    "ornn.proposition-4.4",
    distance <= tolerance,
    given={"the network is deep enough": enough_depth <= L},
    title="Optimal networks tend to the posterior mean",
    text="f̄_θ*(M) → E(y | M) in L² as L → ∞, (167), where θ* is a global minimiser of (166) at depth L and "
    "level 2n + 1. So for every ε, the distance is at most ε from some depth on. The fixed matrices are "
    "taken to be zero. The density of these networks is assumed from Theorem 2.3 and Remark 7, and is the "
    "deep part.",
    source="Proposition 4.4",
    quantities={
        **QUANTITIES,
        rival_distance: "the distance to the posterior mean from a network w of depth L that (168) supplies",
        enough_depth: "a depth from which (168) supplies a network within ε of the posterior mean",
    },
    facts={"(168): the networks are dense in L²": (enough_depth > L) | (rival_distance <= tolerance)},
    setting={
        "the two distances": sympy.Eq(distance**2, _mean_square(_best - _mean))
        & sympy.Eq(rival_distance**2, _mean_square(_rival - _mean)),
        "the posterior mean is an orthogonal projection, (163)": sympy.Eq(_across(_best), 0)
        & sympy.Eq(_across(_clipped), 0),
        "it is at most m, (165)": norm(_mean) <= m,
        "the minimiser does no worse than w truncated": _mean_square(_best - _y)
        <= _mean_square(_clipped - _y),
    },
    outline=[
        norm(_clipped - _mean) <= norm(_rival - _mean),
        _mean_square(_clipped - _mean) <= _mean_square(_rival - _mean),
        _expanded(_best),
        _expanded(_clipped),
        distance**2 <= rival_distance**2,
    ],
    rests_on=[
        "ornn.theorem-2.3",
        *(f"ornn.remark-7{part}" for part in ("", ".subspace", ".bounded")),
        "ornn.eq-134",
        "ornn.eq-164",
    ],
    expect="proved",
)
