"""Section 4.3: the optimal network as a Bayes estimator."""

import sympy

from theory.claim import Claim
from theory.papers.ornn.symbols import L

distance = sympy.Symbol(r"\|u_L - u_\infty\|", nonnegative=True)
error = sympy.Symbol("d_L", nonnegative=True)
bayes_error = sympy.Symbol(r"d_\infty", nonnegative=True)
rival_distance = sympy.Symbol(r"\|w_L - u_\infty\|", nonnegative=True)
clipped_distance = sympy.Symbol(r"\|\bar{w}_L - u_\infty\|", nonnegative=True)
clipped_error = sympy.Symbol(r"\|\bar{w}_L - y\|", nonnegative=True)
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
    text="The expected loss of any network is that of the posterior mean plus the squared distance between "
    "the two. It gives (170) and the last display of the proof.",
    source="(163)-(164), (170)",
    quantities=QUANTITIES,
    expect="tested",
)

proposition_4_4 = Claim(
    "ornn.proposition-4.4",
    distance <= tolerance,
    given={"the network is deep enough": enough_depth <= L},
    title="Optimal networks tend to the posterior mean",
    text="For every ε, from some depth on, a global minimiser of the expected loss among truncated general "
    "networks of level 2n + 1 is within ε of the posterior mean in L². The fixed matrices are taken to be "
    "zero. The density of these networks is assumed from Theorem 2.3 and Remark 7, and is the deep part.",
    source="Proposition 4.4",
    quantities={
        **QUANTITIES,
        rival_distance: "the distance to the posterior mean from a network w of depth L that (168) supplies",
        clipped_distance: "the same for w truncated",
        clipped_error: "the distance from w truncated to y",
        enough_depth: "a depth from which (168) supplies a network within ε of the posterior mean",
    },
    facts={
        "(168): the networks are dense in L²": (enough_depth > L) | (rival_distance <= tolerance),
        "(134) and (165): truncation adds no error": clipped_distance <= rival_distance,
        "(169): the minimiser does no worse than w truncated": error <= clipped_error,
        "(164) for the minimiser": PYTHAGORAS,
        "(164) for w truncated": sympy.Eq(clipped_distance**2 + bayes_error**2, clipped_error**2),
    },
    rests_on=["ornn.theorem-2.3", "ornn.remark-7", "ornn.remark-7.subspace", "ornn.eq-134", "ornn.eq-164"],
    expect="proved",
)
