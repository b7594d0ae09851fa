"""The depth L0 and width W0 that Theorem 2.1 allows, as printed and as repaired."""

import sympy
from sympy import Max, log

from theory.papers.ornn.symbols import n

C = sympy.Symbol("C", positive=True)
"""The theorem's constant, which may depend on k, n and r."""
accuracy = sympy.Symbol(r"\varepsilon", positive=True)
r = sympy.Symbol("r", positive=True)
"""q is holomorphic and bounded by 1 on a disc of radius above 1 + r."""
k = sympy.Symbol("k", integer=True, positive=True)
"""How many derivatives g has."""
outputs = sympy.Symbol("m", integer=True, positive=True)
"""The dimension of g's values. Sections 3 to 5 use the same letter for the truncation level."""
g_C1 = sympy.Symbol(r"\|g\|_{C^1}", positive=True)
g_Ck = sympy.Symbol(r"\|g\|_{C^k}", positive=True)
"""The norms (39) on the ball of radius 2: the largest partial derivative up to order 1, and up to order k."""

_resolution = 4 ** (k + 1) * g_Ck / accuracy

L0 = C * (log(4 * g_C1 / (r * accuracy)) + log(_resolution) + 1)
"""(42)."""
W0 = C * outputs * n * _resolution ** (n / k) * (log(_resolution) + 1)
"""(43)."""

_detail = 4**k * g_Ck / accuracy
smooth_depth = C * (log(_detail) + 1)
"""(53), with `accuracy` for ε₁."""
smooth_width = C * outputs * n * _detail ** (n / k) * log(_detail + 1)
"""(54)."""

_at_least_one = {g_C1: Max(1, g_C1), g_Ck: Max(1, g_Ck)}
L0_repaired = L0.xreplace(_at_least_one)
W0_repaired = W0.xreplace(_at_least_one)

C_smooth = 3 + (n + k - 2) * (1 + n / 2)
"""A value of C in (53) that covers the network for g: n + k - 2 rounds of products, and five more layers."""
C_depth = 5 + (1 + log(n) / 2) / log(1 + r) + (n + k) * (2 + n + log(n + k))
"""A value of C that covers the depth of `nets.constructions.approximate`: one layer per Taylor coefficient,
and fewer than n + k rounds of products, each as deep as its sawtooth."""
C_width = 2 * (4 * n) ** n * n ** (k - 1)
"""A value of C that covers its width: three units for each product of a grid node and a monomial."""
