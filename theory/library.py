"""Named theorems of the literature. A proof may use one, once it has shown the theorem's hypotheses.

They are taken on trust, so each has its citation here, and a test on instances whose answer is known exactly.
"""

from collections.abc import Callable
from typing import Any

import sympy
from sympy import Abs, Eq, Sum, exp, log, sqrt
from sympy.stats import Expectation, Probability
from sympy.stats.rv import RandomSymbol

from theory.claim import Claim, Instance
from theory.notions import (
    bounded_differences,
    cell_deviation,
    covering_number,
    for_every,
    independent,
    largest_gap,
    maximum,
    random_sequence,
    robust,
    separated,
    steep_point,
)

__all__ = [
    "THEOREMS",
    "Theorem",
    "bernstein",
    "bounded_differences",
    "bretagnolle_huber_carol",
    "cell_deviation",
    "covering_number",
    "covering_volume",
    "finite_class",
    "for_every",
    "hoeffding",
    "hoeffding_lemma",
    "hoeffding_two_sided",
    "independent",
    "largest_gap",
    "massart",
    "maximum",
    "mcdiarmid",
    "mean_value",
    "packing_volume",
    "random_sequence",
    "robust",
    "separated",
    "steep_point",
    "uniform_law",
    "union_bound",
    "xu_mannor",
]


class Theorem(Claim):
    """A claim of this library. Call it with a value for each variable, to get an instance for `uses`.

    A sequence takes a function of its subscripts, and a random variable an expression.

    >>> Y = RandomSymbol(sympy.Symbol("Y"))
    >>> hoeffding_lemma(Z=Y**2, a=0, b=1, s=3).claim.id
    'library.hoeffding-lemma'
    """

    def __call__(self, **values: Any) -> Instance:
        keys = {str(getattr(variable, "base", variable)): variable for variable in self.variables}
        if set(values) != set(keys):
            raise TypeError(f"{self.id} takes a value for each of {', '.join(keys)}, and nothing else")
        return self.at(dict(_entry(keys[name], value) for name, value in values.items()))


def _entry(variable: sympy.Expr, value: Callable[..., Any] | Any) -> tuple[sympy.Expr, Any]:
    if not isinstance(variable, sympy.Indexed):
        return variable, value
    subscripts = [sympy.Dummy(str(index), integer=True) for index in variable.indices]
    if isinstance(value, sympy.IndexedBase):
        return variable.base[subscripts], value[subscripts]
    is_function = callable(value) and not isinstance(value, sympy.Basic)
    return variable.base[subscripts], value(*subscripts) if is_function else value


i, j = sympy.symbols("i j", integer=True)
n, N, K, d = sympy.symbols("n N K d", integer=True, positive=True)
a, b, m, s = sympy.symbols("a b m s", real=True)
t, v, r, R, M, delta = sympy.symbols("t v r R M delta", positive=True)
X = random_sequence("X")
Z = RandomSymbol(sympy.Symbol("Z"))
Y = RandomSymbol(sympy.Symbol("Y"))
J = sympy.Symbol("J", real=True)
epsilon = RandomSymbol(sympy.Symbol("epsilon"))
c = sympy.IndexedBase("c")
mu = sympy.IndexedBase("mu")
SAMPLE = (i, 1, n)
CLASS = (j, 1, N)

_BOUCHERON = "Boucheron, Lugosi and Massart, Concentration Inequalities (2013)"
_MOHRI = "Mohri, Rostamizadeh and Talwalkar, Foundations of Machine Learning (2nd edition, 2018)"
_HOEFFDING = "Hoeffding, Probability inequalities for sums of bounded random variables, JASA 58 (1963)"

hoeffding_lemma = Theorem(
    "library.hoeffding-lemma",
    Expectation(exp(s * (Z - Expectation(Z)))) <= exp(s**2 * (b - a) ** 2 / 8),
    given={"lower bound": a <= Z, "upper bound": Z <= b},
    title="Hoeffding's lemma",
    source=f"{_HOEFFDING}, (4.16)",
)

_BOUNDED_SAMPLE = {
    "independence": independent(X[i], SAMPLE),
    "lower bound": for_every(a <= X[i], SAMPLE),
    "upper bound": for_every(X[i] <= b, SAMPLE),
    "width": a < b,
    "mean": Eq(Sum(Expectation(X[i]), SAMPLE), n * m),
}
_DEVIATION = Sum(X[i], SAMPLE) / n - m
_TAIL = exp(-2 * n * t**2 / (b - a) ** 2)

hoeffding = Theorem(
    "library.hoeffding",
    Probability(t <= _DEVIATION) <= _TAIL,
    given=_BOUNDED_SAMPLE,
    title="Hoeffding's inequality",
    source=f"{_HOEFFDING}, Theorem 2",
)

hoeffding_two_sided = Theorem(
    "library.hoeffding-two-sided",
    Probability(Abs(_DEVIATION, evaluate=False) >= t) <= 2 * _TAIL,
    given=_BOUNDED_SAMPLE,
    title="Hoeffding's inequality, on both sides",
    source=f"{_HOEFFDING}, Theorem 2, for X and -X",
)

bernstein = Theorem(
    "library.bernstein",
    Probability(Sum(X[i], SAMPLE) >= t) <= exp(-(t**2) / (2 * (v + M * t / 3))),
    given={
        "independence": independent(X[i], SAMPLE),
        "centring": for_every(Eq(Expectation(X[i]), 0), SAMPLE),
        "upper bound": for_every(X[i] <= M, SAMPLE),
        "variance": Sum(Expectation(X[i] ** 2), SAMPLE) <= v,
    },
    title="Bernstein's inequality",
    source=f"{_BOUCHERON}, (2.10)",
)

mcdiarmid = Theorem(
    "library.mcdiarmid",
    Probability(Z - Expectation(Z) >= t) <= exp(-2 * t**2 / v),
    given={
        "independence": independent(X[i], SAMPLE),
        "bounded differences": bounded_differences(Z, X[i], c[i], SAMPLE),
        "their squares": Sum(c[i] ** 2, SAMPLE) <= v,
    },
    title="McDiarmid's inequality",
    source="McDiarmid, On the method of bounded differences, Surveys in Combinatorics (1989), Lemma 1.2",
)

union_bound = Theorem(
    "library.union-bound",
    Probability(maximum(X[j], CLASS) >= s) <= Sum(Probability(X[j] >= s), CLASS),
    title="the union bound",
    source="Boole's inequality: Billingsley, Probability and Measure (3rd edition, 1995), (2.10)",
)

finite_class = Theorem(
    "library.finite-class",
    Probability(maximum(Abs(Sum(X[j, i], SAMPLE) / n - mu[j], evaluate=False), CLASS) >= t) <= 2 * N * _TAIL,
    given={
        "independence": for_every(independent(X[j, i], SAMPLE), CLASS),
        "lower bound": for_every(for_every(a <= X[j, i], SAMPLE), CLASS),
        "upper bound": for_every(for_every(X[j, i] <= b, SAMPLE), CLASS),
        "width": a < b,
        "means": for_every(for_every(Eq(Expectation(X[j, i]), mu[j]), SAMPLE), CLASS),
    },
    title="the union bound over a finite class",
    source=f"{_MOHRI}, Theorem 2.13, for a loss between a and b",
)

massart = Theorem(
    "library.massart",
    Expectation(maximum(Sum(X[i] * c[j, i], SAMPLE), CLASS)) <= r * sqrt(2 * log(N)),
    given={
        "independence": independent(X[i], SAMPLE),
        "signs": for_every(Eq(X[i] ** 2, 1), SAMPLE),
        "centring": for_every(Eq(Expectation(X[i]), 0), SAMPLE),
        "radius": for_every(Sum(c[j, i] ** 2, SAMPLE) <= r**2, CLASS),
    },
    title="Massart's lemma",
    source=f"{_MOHRI}, Theorem 3.7",
)

covering_volume = Theorem(
    "library.covering-volume",
    ((R / r) ** d <= N) & (N <= (1 + 2 * R / r) ** d),
    given={"covering number": covering_number(N, d, R, r)},
    title="the volume bounds on a covering number",
    source="Wainwright, High-Dimensional Statistics (2019), Lemma 5.7 and Example 5.8",
)

xu_mannor = Theorem(
    "library.xu-mannor",
    Probability(Z > epsilon + M * sqrt((2 * K * log(2) + 2 * log(1 / delta)) / n)) <= delta,
    given={"robustness": robust(Z, K, epsilon, M, n), "confidence": delta <= 1},
    title="Xu and Mannor's theorem",
    source="Xu and Mannor, Robustness and generalization, Machine Learning 86 (2012), Theorem 1",
)

packing_volume = Theorem(
    "library.packing-volume",
    N <= (1 + 2 * b / r) ** d,
    given={"separation": separated(N, d, b, r)},
    title="the volume bound on a separated set",
    source="Wainwright, High-Dimensional Statistics (2019), the proof of Lemma 5.7",
)

bretagnolle_huber_carol = Theorem(
    "library.bretagnolle-huber-carol",
    Probability(Z >= t) <= exp(K * log(2) - n * t**2 / 2),
    given={"the cells": cell_deviation(Z, K, n)},
    title="the Bretagnolle-Huber-Carol inequality",
    source="van der Vaart and Wellner, Weak Convergence and Empirical Processes (1996), Proposition A.6.6",
)

uniform_law = Theorem(
    "library.uniform-law",
    Probability(Z >= 24 * J / sqrt(n) + t) <= exp(-2 * n * t**2 / M**2),
    given={"the class": largest_gap(Z, b, J, n), "its range": b <= M},
    title="Dudley's entropy bound, with McDiarmid's inequality",
    source="Srebro and Sridharan, Note on refined Dudley integral covering number bound (2010), "
    "for the class and its negative, after symmetrisation",
)

mean_value = Theorem(
    "library.mean-value",
    Y <= Z,
    given={"the point": steep_point(Y, Z)},
    title="the mean value inequality",
    source="Rudin, Principles of Mathematical Analysis (3rd edition, 1976), Theorems 5.19 and 6.25",
)

THEOREMS = (
    hoeffding_lemma,
    hoeffding,
    hoeffding_two_sided,
    bernstein,
    mcdiarmid,
    union_bound,
    finite_class,
    massart,
    covering_volume,
    xu_mannor,
    packing_volume,
    bretagnolle_huber_carol,
    uniform_law,
    mean_value,
)
"""The kernel trusts these very objects, and no copy or variant of one."""
