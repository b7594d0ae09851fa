"""The basic network (10) with its factored weights (31)-(32), for every width and depth.

W[l, 1] to W[l, 4] are the matrices A⁰, B⁰, A¹ and B¹ of layer l, and b[l, 0] and b[l, 1] its biases. Each
matrix is a fixed F[l, j] plus the sum S[l, j, n] of the products u[l, j, p] v[l, j, p]ᵀ.
"""

import sympy
from sympy import Eq, IndexedBase, MatrixExpr, MatrixSymbol, Max, Min, Sum, ZeroMatrix

from theory.language.formulas import Formula
from theory.layers import Activation, Matrices
from theory.network import Network
from theory.norms import norm
from theory.notions import for_every
from theory.papers.ornn.symbols import L, m, n

layer, j, p, i = sympy.symbols("l j p i", integer=True)
LAYERS = (layer, 1, L)
MATRICES = (j, 1, 4)
PAIRS = (p, 1, n)
BIASES = (i, 0, 1)

X = MatrixSymbol("X", n, n)
h0 = MatrixSymbol("h_0", n, 1)
F = Matrices("F", n, n)
W = Matrices("W", n, n)
u = Matrices("u", n, 1)
v = Matrices("v", n, 1)
b = Matrices("b", n, 1)
leak = IndexedBase("eta")
share = IndexedBase("R", nonnegative=True)
"""A layer's share of the regulariser."""

rectifier = Activation("phi", lambda y: Max(y, leak[layer] * y))
"""(11)."""
truncate = Activation("T_m", lambda y: Max(-m, Min(y, m)))
"""(100), in the form that ornn.eq-100 shows it to have."""
learned = Network(
    "S",
    lambda so_far: so_far + u[layer, j, p] * v[layer, j, p].T,
    PAIRS,
    start=ZeroMatrix(n, n),
    within=(LAYERS, MATRICES),
)


def states(name: str, data: MatrixExpr) -> Network:
    """(10) at the input `data`."""
    A0, B0, A1, B1 = (W[layer, place] for place in range(1, 5))

    def step(h: MatrixExpr) -> MatrixExpr:
        return b[layer, 0] + A0 * h + B0 * data * h + rectifier(b[layer, 1] + A1 * h + B1 * data * h)

    return Network(name, step, LAYERS, start=h0)


def throughout(formula: Formula, *limits: tuple[sympy.Expr, ...]) -> Formula:
    """`formula` in every layer, and for all further indices in `limits`."""
    for each in reversed([LAYERS, *limits]):
        formula = for_every(formula, each)
    return formula


def fixed_norms(at: sympy.Expr) -> sympy.Expr:
    return Sum(norm(F[at, j]), MATRICES)


def learned_norms(at: sympy.Expr) -> sympy.Expr:
    return Sum(norm(learned[at, j, n]), MATRICES)


def weight_norms(at: sympy.Expr) -> sympy.Expr:
    return Sum(norm(W[at, j]), MATRICES)


def bias_norms(at: sympy.Expr) -> sympy.Expr:
    return Sum(norm(b[at, i]), BIASES)


def vectors_within(bound: sympy.Expr | int) -> dict[str, Formula]:
    """For a bound of 1, these say that θ lies in Θ, (106)."""
    factors = (norm(u[layer, j, p]) <= bound) & (norm(v[layer, j, p]) <= bound)
    return {
        "the norms of the factor vectors": throughout(factors, MATRICES, PAIRS),
        "the norms of the biases": throughout(norm(b[layer, i]) <= bound, BIASES),
    }


matrix_share = Sum((norm(u[layer, j, p]) + norm(v[layer, j, p])) / 2, PAIRS)
regulariser = Sum(share[layer], LAYERS)
REGULARISER = {"(92)": throughout(Eq(share[layer], Sum(matrix_share, MATRICES)))}
WEIGHTS = {
    **learned.definition,
    "(31)-(32), where W₁ to W₄ are A⁰, B⁰, A¹ and B¹, each a fixed F plus a learned S": throughout(
        Eq(W[layer, j], F[layer, j] + learned[layer, j, n], evaluate=False), MATRICES
    ),
    **REGULARISER,
}
LEAK = {"the range of the leak in (11)": throughout((leak[layer] >= 0) & (leak[layer] <= 1))}

# A direction in the space of parameters, and the derivatives along it.

du = Matrices("du", n, 1)
dv = Matrices("dv", n, 1)
db = Matrices("db", n, 1)
learned_rate = learned.derivative("dS", {u[layer, j, p]: du[layer, j, p], v[layer, j, p]: dv[layer, j, p]})
moved = IndexedBase("w", nonnegative=True)
"""How fast a layer's vectors move, each speed times the norm of the vector's partner, or 1 for a bias."""
matrix_moved = Sum(
    norm(du[layer, j, p]) * norm(v[layer, j, p]) + norm(u[layer, j, p]) * norm(dv[layer, j, p]), PAIRS
)
biases_moved = Sum(norm(db[layer, i]), BIASES)
DIRECTION = {
    **learned_rate.definition,
    "the size of the direction": throughout(Eq(moved[layer], Sum(matrix_moved, MATRICES) + biases_moved)),
}


def rates(network: Network, slopes: Matrices) -> Network:
    """The derivatives of the states along the direction."""
    direction = {W[layer, place]: learned_rate[layer, place, n] for place in range(1, 5)}
    direction |= {b[layer, place]: db[layer, place] for place in (0, 1)}
    return network.derivative("dh", direction, slopes=slopes[layer])


def rectifier_slopes(slopes: Matrices) -> dict[str, Formula]:
    return {"the slopes of (11) are at most 1": throughout(norm(slopes[layer]) <= 1)}
