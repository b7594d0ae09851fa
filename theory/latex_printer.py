"""sympy's LaTeX, mended where it has two readings or says something else than the formula."""

import re
from functools import lru_cache
from typing import Any

import sympy
from sympy.printing.latex import LatexPrinter

_NORM = re.compile(r"[^|]*\|.+\|.*")  # sympy would take the closing bar of \|h_0\| into the subscript
_COMPUTED_SUBSCRIPT = re.compile(r"([^\\{}_]+)_\{(.+)\}")
_WORD = re.compile(r"^[A-Za-z]{2,}(?=$|[_^])")
_OPERATORS = ("log", "Trace", "Determinant", "Expectation")
"""A power after their bracket could be one of their argument."""
_REMEMBERED = 32768
"""Parts of formulas whose text is kept, since a proof shows the same ones again and again."""


class Printer(LatexPrinter):
    def __init__(self) -> None:
        super().__init__({"ln_notation": True})

    def _print(self, part: Any, **options: Any) -> str:
        if options or not isinstance(part, sympy.Basic) or part.is_Atom:
            return super()._print(part, **options)
        return _printed(part)

    def _print_Symbol(self, symbol: Any, style: str = "plain") -> str:
        if _NORM.fullmatch(symbol.name):
            return symbol.name
        if parts := _COMPUTED_SUBSCRIPT.fullmatch(symbol.name):
            return f"{self._print_Symbol(sympy.Symbol(parts[1]))}_{{{parts[2]}}}"
        return _WORD.sub(r"\\mathit{\g<0>}", super()._print_Symbol(symbol, style))  # not a product of letters

    _print_RandomSymbol = _print_Symbol

    def _print_log(self, logarithm: Any, exp: str | None = None) -> str:
        if len(logarithm.args) == 1:
            return super()._print_log(logarithm, exp)
        argument, base = map(self._print, logarithm.args)
        return rf"\log_{{{base}}}{{\left({argument} \right)}}"

    def _print_Pow(self, power: Any) -> str:
        base, exponent = power.args
        if exponent.is_Rational and (exponent < 0 or exponent == sympy.S.Half):
            return super()._print_Pow(power)
        is_odd_root = exponent.is_Rational and exponent.p == 1 and exponent.q % 2 == 1 and exponent.q > 1
        if is_odd_root and base.is_nonnegative:
            return super()._print_Pow(power)
        could_be_an_inverse = base.is_Function and not exponent.is_Integer
        if type(base).__name__ in _OPERATORS or could_be_an_inverse:
            return rf"\left({self._print(base)}\right)^{{{self._print(exponent)}}}"
        if is_odd_root:  # under a root sign, a negative number would have one
            return self._helper_print_standard_power(power, "%s^{%s}")
        return super()._print_Pow(power)

    def _print_Sum(self, whole: Any) -> str:
        sign = r"\sum" if isinstance(whole, sympy.Sum) else r"\prod"
        limits = (map(self._print, limit) for limit in reversed(whole.limits))
        signs = " ".join("{}_{{{}={}}}^{{{}}}".format(sign, *limit) for limit in limits)
        body = self._print(whole.function)
        is_open = (
            whole.function.is_Add or body.startswith("-") or (whole.function.is_Mul and sign == r"\prod")
        )
        return rf"{signs} \left({body}\right)" if is_open else f"{signs} {body}"

    _print_Product = _print_Sum

    def _print_Determinant(self, determinant: Any) -> str:
        return rf"\det\left({self._print(determinant.arg)}\right)"

    def _print_Transpose(self, transpose: Any) -> str:
        return super()._print_Transpose(transpose).removesuffix("{T}") + r"{\top}"

    def _print_AppliedPredicate(self, formula: Any) -> str:
        if not formula.arguments[0].is_Matrix:
            return super()._print_AppliedPredicate(formula)
        return rf"{self._print(formula.arguments[0])} \text{{ is {formula.function.name.replace('_', ' ')}}}"


@lru_cache(maxsize=_REMEMBERED, typed=True)
def _printed(part: sympy.Basic) -> str:
    return LatexPrinter._print(Printer(), part)
