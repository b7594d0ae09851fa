"""The value of a sympy formula at a point, in mpmath. It shares no code with `theory`, which it judges.

A point maps a symbol to a number, a matrix symbol to a matrix, a sequence to a function of its subscript, and
a random variable to one number for each outcome. A difference that loses nearly all its digits is a tie.
"""

import mpmath
import sympy
from mpmath import mp
from sympy.core.function import AppliedUndef

PROBABILITIES = "probabilities"
OUTCOME = "outcome"
LARGEST_EXPONENT = 10**5
LONGEST_SUM = 2000
LARGEST_MATRIX = 17


class Undefined(Exception):
    """The formula has no value at the point."""


class Unclear(Exception):
    """The numbers are beyond this evaluator."""


def need(condition):
    if not condition:
        raise Undefined


def added(numbers):
    numbers = list(numbers)
    total = mp.fsum(numbers)
    noise = max(map(abs, numbers), default=0) * mp.mpf(10) ** (-3 * mp.dps // 4)
    return total if abs(total) > noise else mp.zero


def snapped(x):
    """The integer that `x` ties with, or else `x`."""
    if abs(x) > mp.mpf(10) ** (mp.dps // 2):
        raise Unclear
    return mp.nint(x) if added([x, -mp.nint(x)]) == 0 else x


def whole(x):
    need(mp.isint(snapped(x)))
    return int(snapped(x))


def natural(x):
    need(whole(x) >= 0)
    return whole(modest(x))


def modest(x):
    if abs(x) > LARGEST_EXPONENT:
        raise Unclear
    return x


def logarithm(x):
    need(x > 0)
    return mp.log(x) if added([x, -1]) else mp.zero


def power(base, exponent):
    exponent = snapped(exponent)
    if base == 0:
        need(exponent >= 0)
        return mp.zero if exponent else mp.one
    modest(exponent * mp.log(abs(base)))
    return base ** (whole(exponent) if base < 0 else exponent)


def sine(x):
    return mp.sinpi(snapped(modest(x) / mp.pi))


def cosine(x):
    return mp.cospi(snapped(2 * modest(x) / mp.pi) / 2)


def arcsine(x):
    need(abs(snapped(x)) <= 1)
    return mp.asin(snapped(x))


def gamma(x):
    need(x > 0 or not mp.isint(snapped(x)))
    return mp.gamma(modest(x))


FUNCTIONS = {
    "Add": lambda *numbers: added(numbers),
    "Mul": lambda *numbers: mp.fprod(numbers),
    "Pow": power,
    "exp": lambda x: mp.exp(modest(x)),
    "log": logarithm,
    "Abs": abs,
    "re": lambda x: x,
    "Max": lambda *numbers: max(numbers),
    "Min": lambda *numbers: min(numbers),
    "floor": lambda x: mp.floor(snapped(x)),
    "ceiling": lambda x: mp.ceil(snapped(x)),
    "sign": mp.sign,
    "sin": sine,
    "cos": cosine,
    "tan": lambda x: sine(x) * power(cosine(x), -mp.one),
    "atan": mp.atan,
    "asin": arcsine,
    "acos": lambda x: added([mp.pi / 2, -arcsine(x)]),
    "sinh": lambda x: mp.sinh(modest(x)),
    "cosh": lambda x: mp.cosh(modest(x)),
    "tanh": mp.tanh,
    "erf": mp.erf,
    "erfc": lambda x: mp.erfc(modest(x)),
    "gamma": gamma,
    "factorial": lambda n: mp.factorial(natural(n)),
    "binomial": lambda n, k: mp.binomial(natural(n), natural(k)),
    "harmonic": lambda n: mp.harmonic(natural(n)),
    "Pi": lambda: +mp.pi,
    "Exp1": lambda: +mp.e,
}


def cleaned(numbers):
    """`numbers`, with 0 for those that vanish beside the largest."""
    largest = max(map(abs, numbers))
    return [number if added([number, largest, -largest]) else mp.zero for number in numbers]


def singular_values(matrix):
    return cleaned(list(mp.svd_r(matrix, compute_uv=False)))


def least_eigenvalue(matrix):
    return min(cleaned(list(mp.eigsy((matrix + matrix.T) / 2, eigvals_only=True))))


def determinant(matrix):
    return mp.det(matrix) if all(singular_values(matrix)) else mp.zero


def entrywise(rows, columns, summands):
    return mp.matrix([[added(summands(i, j)) for j in range(columns)] for i in range(rows)])


def plus(*matrices):
    return entrywise(matrices[0].rows, matrices[0].cols, lambda i, j: (each[i, j] for each in matrices))


def times(left, right):
    if not isinstance(left, mpmath.matrix) or not isinstance(right, mpmath.matrix):
        return left * right
    return entrywise(left.rows, right.cols, lambda i, j: (left[i, k] * right[k, j] for k in range(left.cols)))


def product(*factors):
    return factors[0] if len(factors) == 1 else times(factors[0], product(*factors[1:]))


def trace(matrix):
    return added(matrix[i, i] for i in range(matrix.rows))


def frobenius(matrix):
    return mp.sqrt(trace(times(matrix.T, matrix)))


def matrix_power(matrix, exponent):
    need(exponent >= 0 or determinant(matrix) != 0)
    return matrix ** whole(modest(exponent))


def is_symmetric(matrix):
    return frobenius(plus(matrix, -matrix.T)) == 0


FUNCTIONS |= {
    "MatAdd": plus,
    "MatMul": product,
    "MatPow": matrix_power,
    "Inverse": matrix_power,
    "Transpose": lambda matrix: matrix.T,
    "Identity": lambda size: mp.eye(natural(size)),
    "ZeroMatrix": lambda rows, columns: mp.zeros(natural(rows), natural(columns)),
    "Trace": trace,
    "Determinant": determinant,
    "inner": lambda left, right: trace(times(left.T, right)),
    "frobenius": frobenius,
    "norm": lambda matrix: frobenius(matrix) if matrix.cols == 1 else max(singular_values(matrix)),
    "spectral": lambda matrix: max(singular_values(matrix)),
    "nuclear": lambda matrix: mp.fsum(singular_values(matrix)),
}
PROPERTIES = {
    "symmetric": is_symmetric,
    "invertible": lambda matrix: determinant(matrix) != 0,
    "semidefinite": lambda matrix: is_symmetric(matrix) and least_eigenvalue(matrix) >= 0,
    "positive_definite": lambda matrix: is_symmetric(matrix) and least_eigenvalue(matrix) > 0,
}
SIGNS = {"<": {-1}, "<=": {-1, 0}, "==": {0}, "!=": {-1, 1}, ">=": {0, 1}, ">": {1}}


def value(expression, point):
    name = type(expression).__name__
    if expression in point:
        known = point[expression]
        return known[point[OUTCOME]] if name == "RandomSymbol" else known
    if expression.is_Rational:
        return mp.mpf(expression.p) / expression.q
    if expression.is_Float:
        return mp.mpf(repr(float(expression)))
    if isinstance(expression, sympy.Indexed):
        return point[expression.base](whole(value(expression.indices[0], point)))
    if isinstance(expression, AppliedUndef):
        return point[expression.func](whole(value(expression.args[0], point)))
    if isinstance(expression, sympy.MatrixBase):
        if max(expression.shape) > LARGEST_MATRIX:
            raise Unclear
        return mp.matrix([[value(entry, point) for entry in row] for row in expression.tolist()])
    if name in SPECIAL:
        return SPECIAL[name](expression, point)
    need(name not in ("ComplexInfinity", "NaN", "Infinity", "NegativeInfinity", "ImaginaryUnit"))
    if name not in FUNCTIONS:
        raise Unclear
    return FUNCTIONS[name](*(value(argument, point) for argument in expression.args))


def members(first, last, point):
    first, last = (whole(value(sympy.sympify(end), point)) for end in (first, last))
    need(last >= first - 1)
    if last - first > LONGEST_SUM:
        raise Unclear
    return [mp.mpf(member) for member in range(first, last + 1)]


def accumulated(join):
    def accumulate(total, point, depth=1):
        if depth > len(total.limits):
            return value(total.function, point)
        index, first, last = total.limits[-depth]
        return join(accumulate(total, point | {index: at}, depth + 1) for at in members(first, last, point))

    return accumulate


def integral(total, point):
    """Of a smooth integrand, on a short interval."""
    ((variable, *ends),) = total.limits
    low, high = (value(end, point) for end in ends)
    need(added([high, -low]) >= 0)
    if high - low > 20:
        raise Unclear
    return mp.quad(
        lambda at: value(total.function, point | {variable: at}), [low, high], method="gauss-legendre"
    )


def by_cases(cases, point):
    for branch, condition in cases.args:
        if decided(condition, point):
            return value(branch, point)
    raise Undefined


def mean(of, point):
    return added(weight * of(point | {OUTCOME: at}) for at, weight in enumerate(point[PROBABILITIES]))


def expectation(expression, point):
    return mean(lambda there: value(expression, there), point)


def covariance(first, second, point):
    both = mean(lambda there: value(first, there) * value(second, there), point)
    return added([both, -expectation(first, point) * expectation(second, point)])


SPECIAL = {
    "Sum": accumulated(added),
    "Product": accumulated(mp.fprod),
    "Integral": integral,
    "Piecewise": by_cases,
    "Expectation": lambda typed, point: expectation(typed.args[0], point),
    "Probability": lambda typed, point: mean(lambda there: decided(typed.args[0], there), point),
    "Variance": lambda typed, point: covariance(typed.args[0], typed.args[0], point),
    "Covariance": lambda typed, point: covariance(*typed.args, point),
}


def decided(formula, point):
    known = truth(formula, point)
    need(known is not None)
    return known


def joined(truths, *, decisive):
    """Kleene's "and" if `decisive` is False, and his "or" if it is True."""
    truths = list(truths)
    if decisive in truths:
        return decisive
    return None if None in truths else not decisive


def opposite(known):
    return None if known is None else not known


def truth(formula, point):
    """True, False, or None where `formula` is undefined."""
    if formula in (sympy.true, sympy.false):
        return bool(formula)
    if isinstance(formula, sympy.And | sympy.Or):
        return joined((truth(part, point) for part in formula.args), decisive=isinstance(formula, sympy.Or))
    if isinstance(formula, sympy.Not):
        return opposite(truth(formula.args[0], point))
    if isinstance(formula, sympy.Implies):
        premise, conclusion = (truth(part, point) for part in formula.args)
        return joined([opposite(premise), conclusion], decisive=True)
    try:
        if formula.is_Relational:
            gap = added([value(formula.lhs, point), -value(formula.rhs, point)])
            return int(mp.sign(gap)) in SIGNS[formula.rel_op]
        if isinstance(formula, sympy.assumptions.AppliedPredicate):
            return PROPERTIES[formula.function.name](value(formula.arguments[0], point))
        return PROPERTIES[type(formula).__name__](value(formula.args[0], point))
    except Undefined:
        return None


def almost_surely(formula, point):
    if PROBABILITIES not in point:
        return truth(formula, point)
    outcomes = range(len(point[PROBABILITIES]))
    return joined((truth(formula, point | {OUTCOME: at}) for at in outcomes), decisive=False)
