"""The objects of sections 4 and 5: a network in Θ, its random data, and the range of its loss."""

from collections.abc import Callable

import sympy
from sympy import MatrixExpr, sqrt
from sympy.stats import Expectation

from theory.language.formulas import Formula
from theory.layers import Matrices
from theory.norms import norm
from theory.papers.ornn import network
from theory.papers.ornn.constants import B0_repaired
from theory.papers.ornn.network import throughout, truncate
from theory.papers.ornn.setting import fixed_size, start_size
from theory.papers.ornn.symbols import L, c0, m, n

START = {start_size: norm(network.h0)}
IN_THETA = {
    **network.WEIGHTS,
    **network.LEAK,
    **network.vectors_within(1),
    "(33), with room for the biases": throughout(network.fixed_norms(network.layer) + 2 <= fixed_size),
}
LEAST_C0 = [network.fixed_norms(L) + 2 <= fixed_size, c0 >= 2]
"""The steps to c0 >= 2."""


def random_vector(name: str) -> MatrixExpr:
    return Matrices(name, n, 1, random=True)[()]


noisy_optimum = sympy.Symbol(r"\mathcal{L}_r(\theta^*,\tau)", nonnegative=True)
target = random_vector("y")
BOUNDED_TARGET = {"the target is at most m, (136)": norm(target) <= m}


def error(output: MatrixExpr, y: MatrixExpr = target) -> sympy.Expr:
    return norm(truncate(output) - y)


def expected_loss(output: MatrixExpr) -> sympy.Expr:
    """(130)."""
    return Expectation(error(output) ** 2)


def loss_range(
    output: MatrixExpr, y: MatrixExpr = target, *, within: Callable[[Formula], Formula] = lambda step: step
) -> list[Formula]:
    """The steps to a loss of at most (1 + √n)²m², for ‖y‖ <= m. `within` gives them their indices."""
    steps = [
        norm(truncate(output)) <= sqrt(n) * m,
        error(output, y) <= (1 + sqrt(n)) * m,
        error(output, y) ** 2 <= B0_repaired,
    ]
    return list(map(within, steps))
