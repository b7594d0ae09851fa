"""What terms and conditions mean, written down a second time from their docstrings, in mpmath.

It goes by the names of classes, and calls none of their methods. Where a function has no stated value, the
model gives it an odd one, so that a law which lacks a guard fails.
"""

import itertools
import math

import oracle
import sympy
from mpmath import mp
from oracle import Unclear, Undefined, added, snapped
from sympy.core.function import AppliedUndef

CHANCES = [1 / mp.mpf(8), 3 / mp.mpf(8), 1 / mp.mpf(8), 3 / mp.mpf(8)]
"""Of the outcomes 0 to 3, whose two bits are independent."""
FIRST_MEMBERS = 6


CORNERS = (-99, -1, 0, 1, 99)
"""They stand for all pairs of reals, where a curve is linear but for kinks at -1, 0 and 1."""


def elsewhere(function, otherwise):
    def total(*numbers):
        try:
            return function(*numbers)
        except Undefined:
            return mp.mpf(otherwise(*numbers))

    return total


def factorial(n):
    return mp.gamma(oracle.modest(n) + 1) if n >= 0 else mp.one


def binomial(n, k):
    rest = added([n, -k])
    return factorial(n) / factorial(k) / factorial(rest) if min(n, k, rest) >= 0 else mp.zero


def erf(x):
    if abs(x) > 20:  # it would tie with 1
        raise Unclear
    return mp.erf(x)


def pseudo_inverse(matrix):
    left, _, right = mp.svd_r(matrix)
    inverted = [1 / value if value else 0 for value in oracle.singular_values(matrix)]
    return oracle.product(right.T, mp.diag(inverted), left.T)


def is_natural(x):
    return mp.isint(snapped(x)) and x >= 0


def dimension(size):
    return max(1, int(mp.floor(size)))


power = elsewhere(oracle.power, lambda *_: 0)
FUNCTIONS = {
    **{name: oracle.FUNCTIONS[name] for name in ("Add", "Mul", "Pow", "Abs", "Max", "Min", "Pi", "Trace")},
    **{name.title(): oracle.FUNCTIONS[name] for name in ("exp", "sin", "cos", "atan", "floor")},
    "Erf": erf,
    **{name.title(): oracle.FUNCTIONS[name] for name in ("frobenius", "spectral", "nuclear")},
    "Log": elsewhere(oracle.logarithm, lambda x: 5 * mp.sin(3 * x + 2)),
    "Asin": elsewhere(oracle.arcsine, lambda x: 2 * x),
    "Gamma": elsewhere(oracle.gamma, lambda x: 1),
    "Harmonic": lambda n: mp.harmonic(n) if n >= 0 else 3 * n,
    "Reciprocal": lambda x: power(x, -mp.one),
    "Root": lambda x, degree: power(x, 1 / degree),
    "Power": power,
    "Factorial": factorial,
    "Binomial": binomial,
    "Choice": lambda selector, chosen, otherwise: chosen if selector > 0 else otherwise,
    "Rounded": lambda centre, doubt: centre - doubt * 0.99,
    "Eigenvalue": lambda place, *entries: eigenvalue(int(place), entries),
    "Determinant": oracle.determinant,
    "LeastEigenvalue": oracle.least_eigenvalue,
    "Transposed": lambda matrix: matrix.T,
    "Inverse": pseudo_inverse,
    "MatrixPower": lambda matrix, exponent: matrix ** (int(snapped(exponent)) if is_natural(exponent) else 0),
}


def eigenvalue(place, entries):
    size = math.isqrt(len(entries))
    rows = [entries[row * size : (row + 1) * size] for row in range(size)]
    return sorted(mp.eigsy(mp.matrix(rows), eigvals_only=True))[place]


class Model:
    """One point. `choose(key)` gives the value of a symbol, an entry of a matrix or a term of a sequence."""

    def __init__(self, choose, bound=None):
        self.choose = choose
        self.bound = bound or {}
        self.known = {}

    def at(self, index, number):
        return Model(self.choose, self.bound | {index: mp.mpf(number)})

    def value(self, term):
        if term not in self.known:
            self.known[term] = self.computed(term)
        return self.known[term]

    def computed(self, term):
        name = type(term).__name__
        if term.is_Rational:
            return mp.mpf(term.p) / term.q
        if term.is_Symbol:
            return self.bound[term] if term in self.bound else self.value(self.choose(term))
        if isinstance(term, AppliedUndef):
            return self.value(
                self.choose((term.func, *(mp.nstr(self.value(each), 12) for each in term.args)))
            )
        if name in FUNCTIONS:
            return FUNCTIONS[name](*map(self.value, term.args))
        return getattr(self, name)(*term.args)

    def members(self, over):
        name = type(over).__name__
        if name == "Outcomes":
            return range(len(CHANCES))
        if name not in ("From", "Integers"):
            raise Unclear
        first = int(mp.ceil(snapped(self.value(over.args[0]))))
        last = mp.floor(snapped(self.value(over.args[1]))) if name == "Integers" else first + FIRST_MEMBERS
        if last - first > 30:
            raise Unclear
        return range(first, int(last) + 1)

    def each(self, body, over, index):
        return [self.at(index, member).value(body) for member in self.members(over)]

    def Sum(self, *arguments):
        return added(self.each(*arguments))

    def Product(self, *arguments):
        return mp.fprod(self.each(*arguments))

    def Expectation(self, *arguments):
        return added(chance * value for chance, value in zip(CHANCES, self.each(*arguments), strict=True))

    def Maximum(self, body, over, index):
        proper = all(mp.isint(snapped(self.value(end))) for end in over.args)
        return max(self.each(body, over, index), default=0) if proper else mp.zero

    def Random(self, *_):
        return mp.zero

    Family = Random

    def Notion(self, name, family):
        """Only independence: each joint value has the product of its chances."""
        body, over, index = family.args
        if name.name != "independent" or type(body).__name__ != "Random":
            raise Unclear
        lists = [self.at(index, member).each(*body.args) for member in self.members(over)]

        def chance(pairs):
            return added(p for at, p in enumerate(CHANCES) if all(each[at] == x for each, x in pairs))

        for numbers in itertools.product(*map(set, lists)):
            pairs = list(zip(lists, numbers, strict=True))
            if chance(pairs) != mp.fprod(chance([pair]) for pair in pairs):
                return mp.zero
        return mp.one

    def Letter(self, name, rows, columns):
        shape = [dimension(self.value(size)) for size in (rows, columns)]
        return oracle.entrywise(*shape, lambda *place: [self.value(self.choose((name, *place)))])

    def SymmetricLetter(self, name, size):
        matrix = self.Letter(name, size, size)
        return oracle.plus(matrix, matrix.T)

    def Matrix(self, rows, columns, *chains):
        shape = [dimension(self.value(size)) for size in (rows, columns)]
        products = [oracle.product(*map(self.value, chain.args), mp.eye(shape[1])) for chain in chains]
        return oracle.plus(mp.zeros(*shape), *products)

    def Activated(self, name, matrix):
        """Its slopes are 1 in size, and it is not 0 at 0."""
        inner = self.value(matrix)
        return oracle.entrywise(inner.rows, inner.cols, lambda *place: [abs(inner[place] - 1)])

    def Shaped(self, name, matrix, curve):
        inner = self.value(matrix)
        body, _, index = curve.args
        return oracle.entrywise(
            inner.rows, inner.cols, lambda *place: [self.at(index, inner[place]).value(body)]
        )

    def spectrum(self, letter):
        """The spectral values of a letter, each with its right singular vector or eigenvector."""
        matrix = self.value(letter)
        symmetric = type(letter).__name__ == "SymmetricLetter"
        numbers, vectors = mp.eigsy(matrix if symmetric else oracle.times(matrix.T, matrix))
        numbers = oracle.cleaned(list(numbers))
        return [
            (number if symmetric else mp.sqrt(number), vectors[:, at]) for at, number in enumerate(numbers)
        ]

    def SpectralValue(self, letter, place):
        numbers = dict(enumerate((number for number, _ in self.spectrum(letter)), start=1))
        return numbers.get(self.value(place), numbers[1])

    def Extremal(self, measure, letter):
        matrix = self.value(measure.args[0])
        vectors = [vector for _, vector in self.spectrum(letter)]
        if matrix.cols != len(vectors):
            return mp.one
        if type(measure).__name__ == "LeastEigenvalue":
            scores = [-(vector.T * matrix * vector)[0] for vector in vectors]
        else:
            scores = [mp.norm(matrix * vector) for vector in vectors]
        return mp.mpf(1 + scores.index(max(scores)))

    def holds(self, condition):
        name = type(condition).__name__
        if name == "Compare":
            gap = added([self.value(condition.left), -self.value(condition.right)])
            if condition.relation in oracle.SIGNS:
                return int(mp.sign(gap)) in oracle.SIGNS[condition.relation]
            return mp.isint(snapped(gap)) == (condition.relation == "integer")
        if name == "Ranging" and type(condition.over).__name__ == "Reals" and hasattr(condition.body, "over"):
            inner = condition.body
            models = (self.at(condition.index, s).at(inner.index, t) for s in CORNERS for t in CORNERS)
            return (all if condition.every else any)(model.holds(inner.body) for model in models)
        if name == "Ranging":
            truths = (
                self.at(condition.index, at).holds(condition.body) for at in self.members(condition.over)
            )
            return all(truths) if condition.every else any(truths)
        return (all if name == "All" else any)(map(self.holds, condition.parts))


NUMBERS = list(sympy.sympify("0, 0, 1, 1, -1, -1, 2, -2, 3, 5, 1/2, -1/2, 3/2, -3/2, 1/10, 5/2, -7/2"))


def random_model(rng):
    """Each variable gets a value that fits its declaration. The matrices of some models are definite."""
    chosen = {}
    pool = rng.choice([NUMBERS, NUMBERS, rng.sample(NUMBERS, 2)])
    diagonal = rng.choice([0, 0, 1, 6])

    def choose(key):
        if key not in chosen:
            declared = key[0] if isinstance(key, tuple) else key
            facts = (
                getattr(declared, "default_assumptions", {}) if isinstance(key, tuple) else key.assumptions0
            )
            wanted = [name for name in ("positive", "nonnegative", "negative", "integer") if facts.get(name)]
            fitting = [number for number in NUMBERS if all(getattr(number, f"is_{name}") for name in wanted)]
            fitting = [number for number in fitting if number <= 3 or not facts.get("integer")]
            chosen[key] = rng.choice([number for number in pool if number in fitting] or fitting)
            if isinstance(declared, sympy.core.symbol.Str) and key[1] == key[2]:
                chosen[key] += diagonal
        return chosen[key]

    model = Model(choose)
    model.chosen = chosen
    return model


def model_at(values):
    """A sequence's value at a subscript is that of the function under its name."""

    def choose(key):
        return sympy.Rational(
            values[key[0]](*map(sympy.Rational, key[1:])) if isinstance(key, tuple) else values[key]
        )

    return Model(choose)
