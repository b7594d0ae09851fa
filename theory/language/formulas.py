"""Formulas as users type them, checked at the door. They are kept exactly as they arrive."""

from collections import Counter
from collections.abc import Iterator, Mapping
from fractions import Fraction
from functools import lru_cache
from typing import Any, TypeAlias

import sympy
from sympy.core.function import AppliedUndef
from sympy.logic.boolalg import Boolean

from theory.notions import OverRange

Formula: TypeAlias = Boolean
Variable: TypeAlias = sympy.Expr
"""A symbol, or a term of a sequence such as `h(L)`."""

DEEPEST_NESTING = 100
"""Deeper formulas overflow Python's stack in sympy's printers."""
MOST_PARTS = 20_000
RANDOM_SYMBOL = "sympy.stats.rv.RandomSymbol"
"""By name, since that module is slow to import."""
_REMEMBERED_FORMULAS = 4096
_TYPED_DIGITS = 12
"""A float that needs more digits is taken to be the result of a computation."""
_LARGEST_TYPED_DENOMINATOR = 1000
SYMPY_FAILURES = (
    ArithmeticError,
    NotImplementedError,
    TypeError,
    ValueError,
    sympy.polys.polyerrors.BasePolynomialError,
)
"""What sympy's algorithms raise on input that they cannot handle."""


class Unsupported(Exception):
    """A formula holds something whose meaning the checker does not know."""


def is_random(variable: sympy.Basic) -> bool:
    """Whether `variable` is a random variable, a sequence of them, or a term of such a sequence."""
    if isinstance(variable, sympy.Indexed | sympy.IndexedBase):
        return is_random(variable.args[0])
    return f"{type(variable).__module__}.{type(variable).__name__}" == RANDOM_SYMBOL


def as_formula(formula: Any) -> Formula:
    """`formula` itself, if it is a sympy truth value within the limits on size."""
    if isinstance(formula, bool):
        raise TypeError(
            f"got Python's {formula} in place of a formula. == and != compare how two expressions are "
            "written: use sympy.Eq and sympy.Ne"
        )
    if not isinstance(formula, Boolean) or isinstance(formula, sympy.Symbol):
        raise TypeError(f"expected a sympy inequality such as x <= y, or sympy.Eq(x, y), not {formula!r}")
    require_modest(formula)
    return formula


def require_modest(expression: sympy.Basic) -> None:
    """Refuse an expression that is nested too deeply, or has too many parts when it is written out."""
    level = [expression]
    parts = 0
    for _ in range(DEEPEST_NESTING):
        parts += len(level)
        if parts > MOST_PARTS:
            raise ValueError(f"a formula has more than {MOST_PARTS:,} parts: name its pieces by symbols")
        level = [argument for part in level for argument in part.args]
        if not level:
            return
    raise ValueError(f"a formula is nested more than {DEEPEST_NESTING} deep: name its pieces by symbols")


def as_typed(number: sympy.Float) -> sympy.Rational:
    """The number that was typed for a float: 1/10 for 0.1, and 1/3 for 1/3."""
    if not _is_double(number):
        return sympy.Rational(str(number))
    double = float(number)
    simple = Fraction(double).limit_denominator(_LARGEST_TYPED_DENOMINATOR)
    is_simple = float(simple) == double and abs(double) < 10**_TYPED_DIGITS
    return sympy.Rational(simple if is_simple else repr(double))


def looks_computed(number: sympy.Float) -> bool:
    """Whether a float has been rounded: sympy turns (0.1 x)^2 into 0.010000000000000002 x^2."""
    if not _is_double(number):
        return False
    double = float(number)
    if float(f"{double:.{_TYPED_DIGITS}g}") == double:
        return False
    # A fraction such as 1/3 is believed only where it is too short to match the digits by chance.
    fraction = as_typed(number)
    return fraction.q > _LARGEST_TYPED_DENOMINATOR or abs(fraction.p) >= 10**_TYPED_DIGITS


def _is_double(number: sympy.Float) -> bool:
    return 1e-300 < abs(float(number)) < 1e300 and number == sympy.Float(float(number))


@lru_cache(maxsize=_REMEMBERED_FORMULAS, typed=True)
def variables_of(*formulas: sympy.Basic) -> tuple[Variable, ...]:
    """The free symbols and sequence terms of the formulas, in a fixed order."""
    found = {variable for formula in formulas for variable in _free(formula, frozenset())}
    return tuple(sorted(found, key=sympy.default_sort_key))


def _free(part: sympy.Basic, bound: frozenset[sympy.Symbol]) -> Iterator[Variable]:
    if part.is_symbol or isinstance(part, sympy.Indexed | sympy.MatrixSymbol):
        yield from _free_in_name(part, bound)
    elif isinstance(part, sympy.Sum | sympy.Product | sympy.Integral | OverRange):
        for index, *ends in reversed(part.limits):
            for end in ends:
                yield from _free(end, bound)
            bound |= {index}
        yield from _free(part.function, bound)
    elif isinstance(part, sympy.Lambda):
        yield from _free(part.expr, bound | set(part.variables))
    else:
        if isinstance(part, AppliedUndef):
            yield part
        for argument in part.args:
            yield from _free(argument, bound)


def _free_in_name(name: sympy.Basic, bound: frozenset[sympy.Symbol]) -> Iterator[Variable]:
    if name not in bound:
        yield name
    if isinstance(name, sympy.Indexed | sympy.MatrixSymbol):
        for part in name.args[1:]:
            yield from _free(part, bound)


def with_values(formula: sympy.Basic, values: Mapping[sympy.Basic, sympy.Basic]) -> sympy.Basic:
    """`formula` with values in place of some parts, and nothing evaluated. No sum may bind those parts."""
    if formula in values:
        return values[formula]
    arguments = tuple(with_values(argument, values) for argument in formula.args)
    if arguments == formula.args:
        return formula
    with sympy.evaluate(isinstance(formula, sympy.Sum)):  # an unevaluated sum would gain a factor 1
        return formula.func(*arguments)


def require_real_and_distinct(variables: tuple[Variable, ...]) -> None:
    """Refuse symbols that are not real, and different symbols that would be displayed alike."""
    bases = {variable.base for variable in variables if isinstance(variable, sympy.Indexed)}
    functions = {variable.func for variable in variables if isinstance(variable, AppliedUndef)}
    names = [*map(str, variables), *(f"{base}[...]" for base in bases), *(f"{f}(...)" for f in functions)]
    for name, count in Counter(names).items():
        if count > 1:
            raise ValueError(
                f"two different symbols are named {name}: sympy tells them apart by their assumptions "
                "(positive=True and the like), so declare it once"
            )
    for variable in variables:
        if variable.is_real is False and not variable.is_Matrix:
            raise ValueError(f"{variable} is declared not to be real, and claims are about real numbers")


def as_number(value: Any) -> sympy.Expr:
    """An int, a fraction, a float or a sympy number as a sympy number. A float is the number typed."""
    number = sympy.sympify(value, strict=True)
    if not isinstance(number, sympy.Expr) or not number.is_number:
        raise ValueError(f"expected a number, not {value!r}")
    return as_typed(number) if number.is_Float else number
