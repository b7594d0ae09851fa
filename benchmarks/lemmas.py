"""Lemmas about vectors, sums, random variables, matrices, constants and integrals, as papers state them.

The statements and their truth are model-labelled. A name that starts with "!" is a deliberate slip.
"""

import sympy
from sympy import (
    Abs,
    Determinant,
    E,
    Eq,
    Identity,
    Integral,
    Max,
    Min,
    Q,
    Rational,
    Trace,
    exp,
    log,
    oo,
    pi,
    sqrt,
)
from sympy.stats import Expectation, Probability, Variance
from sympy.stats.rv import RandomSymbol

from theory import Claim, frobenius, inner, norm, nuclear, semidefinite

n, m = sympy.symbols("n m", integer=True, positive=True)
i, j = sympy.symbols("i j", integer=True)
u, v, r = sympy.symbols("u v r", real=True)
L, mu, eta, t, c, q, sigma, alpha, C = sympy.symbols("L mu eta t c q sigma alpha C", positive=True)
x, y, z, g, h = (sympy.MatrixSymbol(name, n, 1) for name in "xyzgh")
A, B = (sympy.MatrixSymbol(name, n, n) for name in "AB")
W = sympy.MatrixSymbol("W", m, n)
I = Identity(n)
a, b, e, w = (sympy.IndexedBase(name, real=True) for name in "abew")
X, Y = (RandomSymbol(sympy.Symbol(name)) for name in "XY")
mean = Expectation
chance = Probability
definite = Q.positive_definite


def total(term, last=n, index=i):
    return sympy.Sum(term, (index, 1, last))


def product(term, last=n):
    return sympy.Product(term, (i, 1, last))


def lemma(name, statement, *given, **options):
    return Claim(name, statement, given, **options)


FAMILIES = {
    "vectors": [
        lemma("triangle", norm(x + y) <= norm(x) + norm(y)),
        lemma("reverse-triangle", Abs(norm(x) - norm(y)) <= norm(x - y)),
        lemma("polarisation", Eq(4 * inner(x, y), norm(x + y) ** 2 - norm(x - y) ** 2)),
        lemma("absolute-cauchy-schwarz", Abs(inner(x - z, y)) <= norm(x - z) * norm(y)),
        lemma("squared-cauchy-schwarz", inner(x, y) ** 2 <= norm(x) ** 2 * norm(y) ** 2),
        lemma("cocoercive-is-lipschitz", norm(g) <= L * norm(x), inner(g, x) >= norm(g) ** 2 / L),
        lemma("monotone-expands", norm(g) >= mu * norm(x), inner(g, x) >= mu * norm(x) ** 2),
        lemma("cocoercive-step", norm(x - eta * g) <= norm(x), inner(g, x) >= norm(g) ** 2 / L, eta <= 2 / L),
        lemma(
            "forward-step",
            norm(x - eta * g) ** 2 <= (1 - 2 * eta * mu + eta**2 * L**2) * norm(x) ** 2,
            inner(g, x) >= mu * norm(x) ** 2,
            norm(g) <= L * norm(x),
        ),
        lemma("resolvent", norm(x) <= norm(x + eta * g) / (1 + eta * mu), inner(g, x) >= mu * norm(x) ** 2),
        lemma(
            "averaged",
            norm((1 - t) * x + t * g) ** 2 <= norm(x) ** 2 - t * (1 - t) * norm(x - g) ** 2,
            norm(g) <= norm(x),
            t <= 1,
        ),
        lemma("polyak", u <= norm(g) ** 2 / (2 * mu), u <= inner(g, x) - mu / 2 * norm(x) ** 2),
        lemma("lower-split", norm(x + y) ** 2 >= norm(x) ** 2 / 2 - norm(y) ** 2),
        lemma("unit-distance", Eq(norm(x - y) ** 2, 2 - 2 * inner(x, y)), Eq(norm(x), 1), Eq(norm(y), 1)),
        lemma("bilinear", inner(x, A * y) <= norm(A) * norm(x) * norm(y)),
        lemma(
            "proximal-gradient-rate",
            norm(h) <= (1 - mu / L) * norm(x),
            inner(g, x) >= (mu * L * norm(x) ** 2 + norm(g) ** 2) / (mu + L),
            norm(h) <= norm(x - g / L),
            mu < L,
        ),
        lemma("!step-3-over-L", norm(x - eta * g) <= norm(x), inner(g, x) >= norm(g) ** 2 / L, eta <= 3 / L),
        lemma("!cauchy-schwarz-reversed", inner(x, y) ** 2 >= norm(x) ** 2 * norm(y) ** 2),
    ],
    "sums": [
        lemma("triangle-sum", Abs(total(a[i])) <= total(Abs(a[i]))),
        lemma("mean-square", total(a[i]) ** 2 <= n * total(a[i] ** 2)),
        lemma("l2-below-l1", total(a[i] ** 2) <= total(Abs(a[i])) ** 2),
        lemma("am-hm", total(a[i]) * total(1 / a[i]) >= n**2, a[i] > 0),
        lemma("jensen-log", total(log(a[i])) / n <= log(total(a[i]) / n), a[i] > 0),
        lemma(
            "weighted-jensen",
            total(w[i] * a[i]) ** 2 <= total(w[i] * a[i] ** 2),
            w[i] >= 0,
            Eq(total(w[i]), 1),
        ),
        lemma("entropy", -total(a[i] * log(a[i])) <= log(n), a[i] > 0, Eq(total(a[i]), 1)),
        lemma(
            "divergence",
            total(a[i] * log(a[i] / b[i])) >= 0,
            *(a[i] > 0, b[i] > 0, Eq(total(a[i]), 1), Eq(total(b[i]), 1)),
        ),
        lemma("bounded-weights", Abs(total(a[i] * b[i])) <= c * total(Abs(b[i])), Abs(a[i]) <= c),
        lemma("variance-sum", total((a[i] - total(a[j], index=j) / n) ** 2) <= total((a[i] - u) ** 2)),
        lemma(
            "regret",
            total(b[i]) <= e[0] / (2 * eta) + n * eta * L**2 / 2,
            e[i] <= e[i - 1] - 2 * eta * b[i] + eta**2 * L**2,
            e[i] >= 0,
        ),
        lemma("contraction", e[n] <= q**n * e[0], e[i] <= q * e[i - 1]),
        lemma("noisy-contraction", e[n] <= q**n * e[0] + c / (1 - q), e[i] <= q * e[i - 1] + c, q < 1),
        lemma("layers", e[n] <= product(w[i]) * e[0], e[i] <= w[i] * e[i - 1], w[i] >= 0),
        lemma("product-above-sum", product(1 + a[i]) >= 1 + total(a[i]), a[i] >= 0),
        lemma("product-decays", product(1 - a[i]) <= exp(-total(a[i])), a[i] <= 1),
        lemma("product-bounded", product(a[i]) <= c**n, a[i] >= 0, a[i] <= c),
        lemma(
            "minkowski", sqrt(total((a[i] + b[i]) ** 2)) <= sqrt(total(a[i] ** 2)) + sqrt(total(b[i] ** 2))
        ),
        lemma("!square-of-sum", total(a[i]) ** 2 <= 2 * total(a[i] ** 2)),
        lemma("!jensen-reversed", exp(total(a[i]) / n) >= total(exp(a[i])) / n),
    ],
    "probability": [
        lemma("chebyshev", chance(Abs(X - mean(X)) >= t) <= mean((X - mean(X)) ** 2) / t**2),
        lemma("chebyshev-bound", chance(Abs(X - u) >= t) <= sigma**2 / t**2, mean((X - u) ** 2) <= sigma**2),
        lemma("chernoff", chance(X >= t) <= exp(-c * t) * mean(exp(c * X))),
        lemma(
            "sub-gaussian-tail",
            chance(X >= t) <= exp(c**2 * sigma**2 / 2 - c * t),
            mean(exp(c * X)) <= exp(c**2 * sigma**2 / 2),
        ),
        lemma("jensen-exp", exp(mean(X)) <= mean(exp(X))),
        lemma("jensen-root", mean(sqrt(X)) <= sqrt(mean(X)), X >= 0),
        lemma("jensen-abs", Abs(mean(X)) <= mean(Abs(X))),
        lemma("correlation", mean(X * Y) ** 2 <= mean(X**2) * mean(Y**2)),
        lemma("variance", Eq(Variance(X), mean(X**2) - mean(X) ** 2)),
        lemma("popoviciu", mean(X**2) - mean(X) ** 2 <= Rational(1, 4), X >= 0, X <= 1),
        lemma("sum-splits", chance(X + Y > t) <= chance(X > t / 2) + chance(Y > t / 2)),
        lemma("maximum", Max(mean(X), mean(Y)) <= mean(Max(X, Y))),
        lemma("bonferroni", chance(Min(X, Y) > t) >= chance(X > t) + chance(Y > t) - 1),
        lemma("reverse-markov", chance(X > t) >= (mean(X) - t) / (1 - t), X <= 1, t < 1),
        lemma("!independence", mean(X * Y) <= mean(X) * mean(Y)),
        lemma("!chebyshev-halved", chance(Abs(X) >= t) <= mean(X**2) / (2 * t**2)),
    ],
    "matrices": [
        lemma("trace-cauchy-schwarz", Trace(A.T * B) <= frobenius(A) * frobenius(B)),
        lemma("commutator", norm(A * B - B * A) <= 2 * norm(A) * norm(B)),
        lemma("square-perturbation", norm(A**2 - B**2) <= (norm(A) + norm(B)) * norm(A - B)),
        lemma("condition-number", norm(A) * norm(A**-1) >= 1, Q.invertible(A)),
        lemma("powers", norm(A**m) <= norm(A) ** m),
        lemma("tikhonov-resolvent", norm((W.T * W + alpha * I) ** -1) <= 1 / alpha),
        lemma("tikhonov-filter", norm((W.T * W + alpha * I) ** -1 * W.T * W) <= 1),
        lemma("landweber-powers", norm((I - W.T * W) ** m) <= 1, norm(W) <= 1),
        lemma("shifted-inverse", norm((A + alpha * I) ** -1) <= 1 / alpha, definite(A)),
        lemma("trace-of-square", Trace(A**2) <= Trace(A) ** 2, definite(A)),
        lemma("trace-of-inverse", Trace(A) * Trace(A**-1) >= n**2, definite(A)),
        lemma("sum-definite", definite(A + B), definite(A), definite(B)),
        lemma("congruence", semidefinite(B.T * A * B), semidefinite(A)),
        lemma("trace-below-nuclear", Trace(A) <= nuclear(A)),
        lemma("trace-monotone", Trace(A) <= Trace(B), semidefinite(A), semidefinite(B - A)),
        lemma("determinant", Determinant(I + A) >= 1, semidefinite(A)),
        lemma("!product-definite", definite(A * B), definite(A), definite(B)),
        lemma("!inverse-norm", norm(A**-1) <= 1 / norm(A), Q.invertible(A)),
    ],
    "constants": [
        lemma("log-below-root", log(n) <= C * sqrt(n), exists=[C]),
        lemma("cubes", (t + c) ** 3 <= C * (t**3 + c**3), exists=[C]),
        lemma("decay", t**2 * exp(-t) <= C, exists=[C]),
        lemma(
            "three-squares",
            norm(x + y + z) ** 2 <= C * (norm(x) ** 2 + norm(y) ** 2 + norm(z) ** 2),
            exists=[C],
        ),
        lemma("small-constant", 1 - exp(-t) >= C * t, t <= 1, exists=[C]),
        lemma("!dropped-log", sqrt(log(n) / n) <= C / sqrt(n), exists=[C]),
        lemma("!orders", t * c <= C * n**2, t <= 2 * n**2 + 1, c < 3 * n + 4, exists=[C]),
        lemma("!norms-equivalent", frobenius(A) <= C * norm(A), exists=[C]),
    ],
    "integrals and special functions": [
        lemma("exponential-tail", Integral(exp(-c * r), (r, t, oo)) <= exp(-c * t) / c),
        lemma("power-tail", Integral(1 / r**2, (r, t, oo)) <= 1 / t),
        lemma("dudley-root", Integral(1 / sqrt(r), (r, 0, t)) <= 2 * sqrt(t)),
        lemma("gaussian", Integral(exp(-(r**2)), (r, 0, t)) <= t),
        lemma("stirling-above", sympy.factorial(n) <= E * sqrt(n) * (n / E) ** n),
        lemma("central-binomial", sympy.binomial(2 * n, n) <= 4**n),
        lemma("sine-cubic", sympy.sin(t) >= t - t**3 / 6),
        lemma("atan-line", sympy.atan(t) <= t),
        lemma("tangent", sympy.tan(t) >= t, t < pi / 2),
        lemma("erf-line", sympy.erf(t) <= 2 * t / sqrt(pi)),
        lemma("!sine-above-half", sympy.sin(t) >= t / 2, t <= 2),
        lemma("!integral-of-square", Integral(r**2, (r, 0, t)) <= t**3 / 4),
    ],
}
