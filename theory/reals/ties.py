"""Exact ties that intervals cannot settle, such as log 8 = 3 log 2. What could be slow is declined."""

from typing import Any

import sympy
from flint import fmpq

from theory.language.arithmetic import Unknown
from theory.language.formulas import Unsupported
from theory.language.functions.constants import Rounded
from theory.language.functions.record import Function
from theory.language.functions.rounding import Floor
from theory.language.terms import Term

_MOST_BITS = 400
_MOST_OPERATIONS = 400
_LARGEST_EXPONENT = 1000
_HIGHEST_EXPANDED_POWER = 12
_HIGHEST_ALGEBRAIC_DEGREE = 16
_LARGEST_PRIME = 1000


class _Declined(Exception):
    """The number is too large to handle exactly."""


def as_term(value: fmpq | Term) -> Term:
    return sympy.Rational(int(value.p), int(value.q)) if isinstance(value, fmpq) else value


def is_zero(term: Term, at: Any) -> bool:
    """True only if sympy shows that `term` is 0 at the point of the `Evaluator` `at`."""
    try:
        number = _exact(term, at, {})
    except (_Declined, Unknown, Unsupported):
        return False
    if number == 0:
        return True
    if sympy.count_ops(number) > _MOST_OPERATIONS:
        return False
    if any(abs(power.exp) > _HIGHEST_EXPANDED_POWER for power in _powers(number) if power.base.is_Add):
        return False
    split = number.replace(sympy.log, _log_of_primes)
    if sympy.expand(sympy.together(split).as_numer_denom()[0]) == 0:
        return True
    if not number.is_number or number.atoms(sympy.Function, sympy.NumberSymbol):
        return False
    if len(_powers(number)) < len(number.atoms(sympy.Pow)):
        return False
    degree = sympy.prod(power.exp.q for power in _powers(number))
    return degree <= _HIGHEST_ALGEBRAIC_DEGREE and bool(sympy.minimal_polynomial(number).is_Symbol)


def _powers(number: sympy.Expr) -> list[sympy.Pow]:
    return [power for power in number.atoms(sympy.Pow) if power.exp.is_Rational]


def _exact(term: Term, at: Any, opaque: dict[Term, sympy.Dummy]) -> sympy.Expr:
    """`term` as a sympy number. Cases and floors are settled here: sympy would guess them in floats."""
    value = at.value(term)  # so every function below is within its domain
    if isinstance(value, fmpq):
        if value.height_bits() > _MOST_BITS:
            raise _Declined
        return as_term(value)
    if term in at.point:
        return _exact(at.point[term], at, opaque)
    if term.is_Add or term.is_Mul or term.is_Pow:
        return _evaluated(term.func(*(_exact(part, at, opaque) for part in term.args), evaluate=False))
    if not isinstance(term, Function) or isinstance(term, Floor | Rounded):
        return opaque.setdefault(term, sympy.Dummy())
    if type(term).branch is not Function.branch:
        branch = term.branch(at.sign)
        return opaque.setdefault(term, sympy.Dummy()) if branch is None else _exact(branch, at, opaque)
    return _evaluated(term.written(*(_exact(part, at, opaque) for part in term.args)))


def _evaluated(number: sympy.Expr) -> sympy.Expr:
    if not (number.is_Add or number.is_Mul or isinstance(number, sympy.log)):
        growing = number.args[-1:] if number.is_Pow else number.args
        if not all(map(_is_modest, growing)):
            raise _Declined
    return number.func(*number.args) if number.args else number


def _is_modest(exponent: sympy.Expr) -> bool:
    small = all(
        max(abs(number.p), number.q) <= _LARGEST_EXPONENT for number in exponent.atoms(sympy.Rational)
    )
    return small and (not exponent.is_number or abs(complex(exponent)) <= _LARGEST_EXPONENT)


def _log_of_primes(argument: sympy.Expr) -> sympy.Expr:
    if argument.is_Rational and argument > 0:
        factors = sympy.factorrat(argument, limit=_LARGEST_PRIME)
        return sympy.Add(*(count * sympy.log(factor) for factor, count in factors.items()))
    return sympy.expand_log(sympy.log(argument))
