"""What a claim can say of a finite family, and the notions of which the library's theorems speak."""

from typing import Any

import sympy
from sympy.logic.boolalg import Boolean


class OverRange(sympy.Basic):
    """Arguments, and last the limits `(index, first, last)` of an integer that they may depend on."""

    arity = 1

    def __new__(cls, *arguments: Any) -> Any:
        *bodies, limits = map(sympy.sympify, arguments)
        is_range = isinstance(limits, sympy.Tuple) and len(limits) == 3 and limits[0].is_Symbol
        if len(bodies) != cls.arity or not is_range:
            raise TypeError(f"{cls.__name__} takes {cls.arity} argument(s), and then (index, first, last)")
        return sympy.Basic.__new__(cls, *bodies, limits)

    @property
    def function(self) -> sympy.Tuple:
        return sympy.Tuple(*self.args[:-1])

    @property
    def limits(self) -> tuple[sympy.Tuple]:
        return (self.args[-1],)

    @property
    def free_symbols(self) -> set[sympy.Basic]:
        index, *ends = self.args[-1]
        return (self.function.free_symbols - {index}) | sympy.Tuple(*ends).free_symbols

    def _eval_subs(self, old: sympy.Basic, new: sympy.Basic) -> Any:
        return self if old == self.args[-1][0] else None

    def _typeset(self, printer: Any) -> tuple[str, str]:
        index, first, last = map(printer._print, self.args[-1])
        return ", ".join(map(printer._print, self.args[:-1])), rf"{first} \le {index} \le {last}"


class maximum(OverRange, sympy.Expr):
    """The largest value of an expression over a range of integers, which must not be empty.

    >>> j, N = sympy.symbols("j N", integer=True)
    >>> maximum(sympy.IndexedBase("a")[j], (j, 1, N))
    maximum(a[j], (j, 1, N))
    """

    is_commutative = True
    is_number = False

    def _latex(self, printer: Any) -> str:
        body, bounds = self._typeset(printer)
        return rf"\left(\max_{{{bounds}}} {body}\right)"


class for_every(OverRange, Boolean):
    """A hypothesis for every index in a range of its own. It may stand in another `for_every`.

    >>> j, N = sympy.symbols("j N", integer=True)
    >>> for_every(sympy.IndexedBase("a")[j] >= 0, (j, 1, N))
    for_every(a[j] >= 0, (j, 1, N))
    """

    def _latex(self, printer: Any) -> str:
        body, bounds = self._typeset(printer)
        return rf"{body} \text{{ for all }} {bounds}"


class independent(OverRange, Boolean):
    """The hypothesis that the values of a random expression at the indices of a range are independent.

    >>> i, n = sympy.symbols("i n", integer=True)
    >>> independent(random_sequence("X")[i], (i, 1, n))
    independent(X[i], (i, 1, n))
    """

    def _latex(self, printer: Any) -> str:
        body, bounds = self._typeset(printer)
        return rf"\left({body}\right)_{{{bounds}}} \text{{ are independent}}"


class bounded_differences(OverRange, Boolean):
    """`bounded_differences(Z, X[i], c[i], (i, 1, n))` is the hypothesis that Z = f(X[1], ..., X[n]), for a
    measurable f that changes by at most c[i] when its i-th argument alone changes.
    """

    arity = 3

    def _latex(self, printer: Any) -> str:
        value, argument, bound = map(printer._print, self.args[:-1])
        bounds = self._typeset(printer)[1]
        return rf"{value} \text{{ moves by at most }} {bound} \text{{ with }} {argument} \quad ({bounds})"


class Predicate(Boolean):
    arity = 0

    def __new__(cls, *arguments: Any) -> Any:
        if len(arguments) != cls.arity:
            raise TypeError(f"{cls.__name__} takes {cls.arity} arguments")
        return sympy.Basic.__new__(cls, *map(sympy.sympify, arguments))

    def _sympystr(self, printer: Any) -> str:
        """sympy would take it for one of its own predicates."""
        return f"{type(self).__name__}({', '.join(map(printer._print, self.args))})"

    def _latex(self, printer: Any) -> str:
        words = type(self).__name__.replace("_", " ")
        return rf"\text{{{words}}}\left({', '.join(map(printer._print, self.args))}\right)"


class covering_number(Predicate):
    """`covering_number(N, d, R, r)` is the hypothesis that N closed balls of radius r > 0, and no fewer,
    cover a closed ball of radius R > 0 in some real normed space of dimension d.
    """

    arity = 4


class robust(Predicate):
    """`robust(G, K, epsilon, M, n)` is the hypothesis that G is the distance between the expected and the
    empirical loss of a (K, epsilon)-robust algorithm, trained on n independent samples of one distribution,
    with a loss between 0 and M. Robustness is that of Xu and Mannor's Definition 2. epsilon may be random.
    """

    arity = 5


class steep_point(Predicate):
    """`steep_point(change, rate)` is the hypothesis that change = ‖f(1) - f(0)‖ for a Lipschitz path f in a
    Euclidean space, and that rate is ‖f′‖ at a point where that is at least its mean. There is such a point.
    """

    arity = 2


class separated(Predicate):
    """`separated(N, d, R, r)` is the hypothesis that a closed ball of radius R, in some real normed space of
    dimension d, holds N points that are more than r > 0 apart.
    """

    arity = 4


class cell_deviation(Predicate):
    """`cell_deviation(Z, K, n)` is the hypothesis that Z is the sum, over K cells fixed in advance, of the
    distance between a cell's probability and its frequency in n independent samples.
    """

    arity = 3


class largest_gap(Predicate):
    """`largest_gap(Z, M, J, n)` is the hypothesis that Z is the supremum, over a class of functions with
    values between 0 and M, of the distance between a function's expectation and its mean on n independent
    samples of one distribution. J is at least the integral of sqrt(log(2 N(t))) from 0 to M, where N(t) is
    the covering number of the class in the sup norm.
    """

    arity = 4


def random_sequence(name: str) -> sympy.IndexedBase:
    """A sequence of random variables, with any number of subscripts.

    >>> random_sequence("X")[1]
    X[1]

    Args:
        name: how it is displayed.
    """
    from sympy.stats.rv import RandomSymbol  # it is slow to import

    return sympy.IndexedBase(RandomSymbol(sympy.Symbol(name)))
