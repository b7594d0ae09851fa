"""Small random claims of every family, from a `random.Random`. Most are true, or false in a corner.

Each family draws two sides and some hypotheses. `drawn` keeps a draw if a few points find no fault with it,
and so steers away from claims that the first sample refutes.
"""

from dataclasses import dataclass, field

import sympy
from sympy import Abs, Eq, Identity, Max, Min, Piecewise, Q, Rational, Sum, Trace, exp, log, sqrt
from sympy.stats import Covariance, Expectation, Probability, Variance
from sympy.stats.rv import RandomSymbol

from theory import Claim, Induction, frobenius, inner, norm, nuclear, semidefinite, spectral

x, y, t = sympy.symbols("x y t", real=True)
p, C = sympy.symbols("p C", positive=True)
i, j, m = sympy.symbols("i j m", integer=True)
k = sympy.Symbol("k", integer=True, nonnegative=True)
n, d = sympy.symbols("n d", integer=True, positive=True)
a, b = sympy.IndexedBase("a"), sympy.IndexedBase("b")
h = sympy.Function("h")
X, Y = (RandomSymbol(sympy.Symbol(name)) for name in "XY")
u, v = (sympy.MatrixSymbol(name, n, 1) for name in "uv")
A, B = (sympy.MatrixSymbol(name, n, n) for name in "AB")
W = sympy.MatrixSymbol("W", d, n)
HALF = sympy.S.Half
NUMBERS = list(sympy.sympify("1, 1, 2, 2, 3, 1/2, 1/2, 3/2, 1/4, -1, -1, -2, 0"))
FLOATS = [sympy.Float(number) for number in (0.1, 0.2, 0.3, 0.25, 0.7, 1.1, 1.001, 0.999, 2.5, 1e-3)]
SMOOTH = [
    exp,
    lambda z: exp(-z),
    lambda z: z**2,
    lambda z: z**3,
    lambda z: -z,
    lambda z: 1 + z,
    lambda z: 2 * z,
]
KINKED = [Abs, lambda z: Max(z, 0), lambda z: Min(z, 1), lambda z: z**2, lambda z: 1 - z, lambda z: z / 2]
PARTIAL = [log, sqrt, lambda z: 1 / z, lambda z: log(1 + z), lambda z: z ** Rational(1, 3), lambda z: z**-2]
SPECIAL = [
    *(sympy.sin, sympy.cos, sympy.atan, sympy.tanh, sympy.cosh, sympy.sinh, sympy.erf, sympy.erfc),
    *(sympy.floor, sympy.ceiling, sympy.sign, sympy.asin, sympy.acos, sympy.tan, sympy.gamma),
    lambda z: Piecewise((z, z > 1), (z**2, True)),
]
COUNTING = [
    sympy.factorial,
    sympy.harmonic,
    lambda z: sympy.binomial(z, 2),
    lambda z: 2**z,
    lambda z: (-1) ** z,
]
JOINS = [lambda y, z: y + z, lambda y, z: y + z, lambda y, z: y - z, lambda y, z: y * z, lambda y, z: y * z]
RELATIONS = [sympy.Le] * 7 + [sympy.Lt] * 2 + [sympy.Eq, sympy.Ne]


@dataclass
class Case:
    """A claim. `ranges` gives the oracle the limits of each hypothesis with an index; None is no limit."""

    claim: Claim
    ranges: dict = field(default_factory=dict)


def term(rng, leaves, functions, depth=2, *, numbers=NUMBERS, joins=JOINS):
    if depth == 0 or rng.random() < 0.2:
        return rng.choice(leaves)
    inside = term(rng, leaves, functions, depth - 1, numbers=numbers, joins=joins)
    if rng.random() < 0.5:
        return rng.choice(functions)(inside)
    other = rng.choice(numbers) if rng.random() < 0.5 else term(rng, leaves, functions, depth - 1)
    return rng.choice(joins)(inside, other)


def compared(rng, left, right):
    return rng.choice(RELATIONS)(left, right, evaluate=False)


def bounds(rng, *quantities):
    """A bound on about half of the quantities."""
    relations = [sympy.Ge, sympy.Ge, sympy.Gt, sympy.Le, sympy.Lt]
    limits = [0, 0, 0, 1, 1, -1, HALF, 2]
    chosen = [quantity for quantity in quantities if rng.random() < 0.5]
    return [rng.choice(relations)(quantity, rng.choice(limits), evaluate=False) for quantity in chosen]


def some(rng, *hypotheses):
    return [hypothesis for hypothesis in hypotheses if rng.random() < 0.5]


def between(rng, side, given=(), **options):
    return Claim("drawn", compared(rng, side(), side()), given, **options)


def scalars(rng):
    def side():
        return term(rng, [x, y, p], SMOOTH + KINKED, joins=[*JOINS, Max, Min])

    formula = compared(rng, side(), side())
    if rng.random() < 0.2:
        formula = rng.choice([sympy.And, sympy.Or, sympy.Implies])(compared(rng, x, side()), formula)
    return Case(Claim("drawn", formula, bounds(rng, x, y, x - y)))


def functions(rng):
    if rng.random() < 0.25:
        return Case(between(rng, lambda: term(rng, [k, n], COUNTING + KINKED, 1), bounds(rng, k - n)))
    return Case(
        between(rng, lambda: term(rng, [x, x, p], SPECIAL + SMOOTH, rng.choice([1, 2])), bounds(rng, x))
    )


def undefined(rng):
    """Partial functions, in the hypotheses too; and some formulas that sympy is kept from cancelling."""
    joins = [*JOINS, lambda y, z: y / z, lambda y, z: y**z]

    def side():
        plain = term(rng, [x, x, p], PARTIAL + KINKED[:2], joins=joins)
        if rng.random() < 0.15:
            return sympy.Mul(rng.choice([0, x]), rng.choice(PARTIAL)(x), evaluate=False)
        return plain

    return Case(between(rng, side, bounds(rng, x, rng.choice(PARTIAL)(x))))


def floats(rng):
    first, second = (rng.choice(FLOATS) for _ in range(2))
    exact = Rational(repr(float(first))) + Rational(repr(float(second)))
    if rng.random() < 0.2:
        return Case(Claim("drawn", compared(rng, first * x + second * x, exact * x), bounds(rng, x)))
    return Case(
        between(rng, lambda: term(rng, [x, p, first * p], SMOOTH + KINKED, numbers=FLOATS), bounds(rng, x))
    )


def sums(rng):
    """Of known terms, over ranges that may be empty or reversed."""
    summands = [i, i**2, x, 1 / i, 1 / (i + 1), Abs(i), HALF**i, p**i, i * x, 1 / i**2, (-1) ** i]

    def side():
        kind = sympy.Product if rng.random() < 0.2 else Sum
        limits = (i, rng.choice([0, 1, 1, 2]), rng.choice([n, n, k, n - 1, 3, m]))
        return kind(rng.choice(summands), limits)

    other = side() if rng.random() < 0.3 else term(rng, [n, n, k, x], KINKED + SMOOTH[2:], 1)
    return Case(Claim("drawn", compared(rng, *rng.sample([side(), other], 2)), bounds(rng, x)))


def integrals(rng):
    def side():
        integrand = rng.choice([t, t**2, exp(-t), exp(t), 1 + t, x * t, 1 / (1 + t**2)])
        return sympy.Integral(integrand, (t, rng.choice([0, 0, 1, -1]), rng.choice([p, p, x, 1])))

    other = term(rng, [p, p, x], SMOOTH, 1)
    return Case(Claim("drawn", compared(rng, *rng.sample([side(), other], 2)), bounds(rng, x)))


def lemmas(rng):
    """A lemma that may be false, at values that may break its hypotheses or its symbols' assumptions."""
    left, right = rng.choice([(1 + p, exp(p)), (log(p), p - 1), (p, p**2), (2 * p, 1 + p**2), (p, sqrt(p))])
    lemma = Claim("lemma", sympy.Le(left, right, evaluate=False), bounds(rng, p))
    new = term(rng, [x, y, p], KINKED + PARTIAL[:3], 1)
    statement = compared(rng, left.subs(p, new), right.subs(p, new) + rng.choice([0, 0, 1]))
    return Case(Claim("drawn", statement, bounds(rng, x, y, new), uses=[lemma.at({p: new})]))


def induction(rng):
    start = rng.choice([0, 0, 0, 1])
    gain = rng.choice([1, 1, 2, HALF, -1, p])
    shift = rng.choice([0, 0, 1, -1])
    step = rng.choice([sympy.Le, sympy.Le, Eq])(h(k + 1), gain * h(k) + shift)
    bound = rng.choice([1, 2, 1 + k, sympy.sympify(gain) ** k, 2**k, 1 + shift * k])
    given = [h(start) <= 1, *some(rng, sympy.Ge(k, start, evaluate=False))]
    plan = Induction(k, start=start, step={"step": step})
    return Case(Claim("drawn", compared(rng, h(k), bound), given, induction=plan), {step: (k, start, None)})


def sequences(rng):
    if rng.random() < 0.2:
        given = [
            a[i + 1] <= rng.choice([1, HALF, 2]) * a[i] - rng.choice([0, 1, b[i]]),
            *bounds(rng, a[i], b[i]),
        ]
        claim = between(rng, lambda: rng.choice([a[k], a[0], a[k + 1], b[k], 0, a[k] + b[k]]), given)
        return Case(claim, dict.fromkeys(given, (i, 0, None)))
    first = rng.choice([1, 1, 0])
    last = rng.choice([n, n, n, k])

    def total():
        return Sum(term(rng, [a[i], a[i], b[i]], KINKED + SMOOTH[:1], 1), (i, first, last))

    def side():
        return rng.choice(
            [total(), total(), total(), Abs(total(), evaluate=False), last * rng.choice(NUMBERS)]
        )

    given = bounds(rng, a[i], b[i], a[i] - b[i])
    claim = Claim("drawn", compared(rng, *rng.sample([total(), side()], 2)), given)
    return Case(claim, dict.fromkeys(given, (i, first, last)))


def vectors(rng):
    def vector():
        return rng.choice([u, v, u + v, u - v, 2 * u, x * u, u - p * v])

    def number():
        return rng.choice([norm(vector()), norm(vector()) ** 2, inner(vector(), vector())])

    def side():
        return rng.choice([number(), number() + number(), norm(vector()) * norm(vector()), 2 * number()])

    return Case(between(rng, side, bounds(rng, inner(u, v), norm(u))))


def norms(rng):
    def matrix():
        return rng.choice([A, B, A + B, A * B, B * A, A.T, W * A, W, W.T, 2 * A, x * A, W.T * W])

    def number():
        return rng.choice([spectral, frobenius, nuclear])(matrix())

    def side():
        return rng.choice([number(), number(), number() + number(), number() * number(), n * number()])

    return Case(between(rng, side, bounds(rng, spectral(A))))


def matrices(rng):
    def matrix():
        return rng.choice(
            [A, A, A + B, A * B, B * A, A.T * A, A * A, A + A.T, A + p * Identity(n), A**-1 * A.T]
        )

    def side():
        form = inner(u, matrix() * u)
        return rng.choice(
            [Trace(matrix()), Trace(matrix()), form, sympy.Determinant(matrix()), 0, n * norm(A)]
        )

    properties = [Q.symmetric, Q.positive_definite, semidefinite, Q.invertible]
    given = some(rng, rng.choice(properties)(A), rng.choice(properties)(B))
    if rng.random() < 0.3:
        return Case(Claim("drawn", rng.choice(properties)(matrix()), given))
    return Case(between(rng, side, given))


def probability(rng):
    def variable():
        return term(rng, [X, X, Y], KINKED + SMOOTH[:1] + PARTIAL[1:3], 1)

    def event():
        return rng.choice([sympy.Ge, sympy.Gt, sympy.Le])(variable(), rng.choice([0, 1, p]), evaluate=False)

    def side():
        means = [Expectation(variable()), Expectation(variable()), Expectation(X) ** 2, Expectation(X) / p]
        return rng.choice(
            [*means, Probability(event()), Probability(event()), Variance(X), Covariance(X, Y), 1]
        )

    return Case(between(rng, side, bounds(rng, X, Y, X - Y)))


def constants(rng):
    leaves = [rng.choice([n, p, x])]
    left, right = (term(rng, leaves, KINKED + SMOOTH + PARTIAL[:3], 1) for _ in range(2))
    bound = rng.choice([C * right, C * right, C + right, right / C, C])
    return Case(Claim("drawn", sympy.Le(left, bound, evaluate=False), bounds(rng, *leaves), exists=[C]))


QUICK = {scalars: 6, functions: 6, undefined: 5, floats: 6, constants: 4, vectors: 3, lemmas: 2}
SLOW = {sums: 2, integrals: 1, induction: 1, sequences: 1, norms: 1, matrices: 1, probability: 1}
FAMILIES = QUICK | SLOW
"""Each with its share of a long run. A slow family's checks take about four times as long."""
