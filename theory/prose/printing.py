"""Formulas as plain text, in the signs that a person would write."""

from functools import lru_cache
from typing import Any

import sympy
from sympy.printing.precedence import PRECEDENCE
from sympy.printing.str import StrPrinter

from theory import norms

_RELATIONS = {">=": "≥", "<=": "≤", "==": "=", "!=": "≠"}
SUPERSCRIPTS = str.maketrans("0123456789-", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻")
_RANGING = (sympy.Sum, sympy.Product, sympy.Integral)
_SUBSCRIPTS = {norms.spectral: "₂", norms.frobenius: "_F", norms.nuclear: "_*"}
_REMEMBERED = 32768
"""Parts of formulas whose text is kept, since a proof shows the same ones again and again."""


class Printer(StrPrinter):
    def as_text(self, formula: sympy.Basic) -> str:
        return (
            self.doprint(formula)
            .replace("_*", "_∗")
            .replace("^*", "^∗")
            .replace("*", "·")
            .replace(" - ", " − ")
        )

    def _print(self, part: Any, **options: Any) -> str:
        if options or type(self) is not Printer or not isinstance(part, sympy.Basic) or part.is_Atom:
            return super()._print(part, **options)
        return _printed(part)

    def _print_Relational(self, relation: Any) -> str:
        sign = _RELATIONS.get(relation.rel_op, relation.rel_op)
        return f"{self._print(relation.lhs)} {sign} {self._print(relation.rhs)}"

    def _print_Contains(self, membership: Any) -> str:
        return f"{self._print(membership.args[0])} ∈ ℤ"

    def _print_Not(self, negation: Any) -> str:
        return f"not {self._print(negation.args[0])}"

    def _as_ordered_terms(self, total: Any, order: Any = None) -> list[Any]:
        terms = super()._as_ordered_terms(total, order)
        first = next((term for term in terms if not term.could_extract_minus_sign()), terms[0])
        place = terms.index(first)
        return [first, *terms[:place], *terms[place + 1 :]]

    def _print_Pow(self, power: Any, rational: bool = False) -> str:
        base, exponent = power.args
        if exponent == sympy.S.Half:
            return "√" + self._tight(base)
        if exponent.is_Rational and exponent < 0 and not base.is_Matrix:
            return "1/" + self._tight(base if exponent == -1 else sympy.Pow(base, -exponent, evaluate=False))
        if exponent.is_Integer:
            return self.parenthesize(base, PRECEDENCE["Pow"]) + str(exponent).translate(SUPERSCRIPTS)
        return f"{self.parenthesize(base, PRECEDENCE['Pow'])}^{self._tight(exponent)}"

    _print_MatPow = _print_Pow

    def _print_Inverse(self, inverse: Any) -> str:
        return self._tight(inverse.arg) + "⁻¹"

    def _print_Transpose(self, transpose: Any) -> str:
        return self._tight(transpose.arg) + "ᵀ"

    def _print_Abs(self, value: Any) -> str:
        return f"|{self._print(value.args[0])}|"

    def _print_factorial(self, value: Any) -> str:
        return self._tight(value.args[0]) + "!"

    def _print_Piecewise(self, cases: Any) -> str:
        *chosen, (otherwise, _) = cases.args
        told = "".join(
            f"{self._print(value)} if {self._print(condition)}, else " for value, condition in chosen
        )
        return f"[{told}{self._print(otherwise)}]"

    def _print_maximum(self, largest: Any) -> str:
        body, (index, *ends) = largest.args
        return f"max[{index} = {self.stringify(ends, ' … ')}]({self._print(body)})"

    def _print_Exp1(self, _: Any) -> str:
        return "e"

    def _print_Pi(self, _: Any) -> str:
        return "π"

    def _print_Function(self, value: Any) -> str:
        if isinstance(value, norms.Norm):
            return f"‖{self._print(value.args[0])}‖{_SUBSCRIPTS.get(type(value), '')}"
        if isinstance(value, norms.inner):
            return f"⟨{self.stringify(value.args, ', ')}⟩"
        return super()._print_Function(value)

    def _print_Sum(self, whole: Any) -> str:
        sign = {sympy.Sum: "Σ", sympy.Product: "Π", sympy.Integral: "∫"}[type(whole)]
        ranges = (
            f"{sign}[{index} = {self.stringify(ends, ' … ')}]" for index, *ends in reversed(whole.limits)
        )
        return f"{''.join(ranges)}({self._print(whole.function)})"

    _print_Product = _print_Integral = _print_Sum

    def parenthesize(self, item: Any, level: int, strict: bool = False) -> str:
        """A sum over a range is bracketed under a power or a root, which could else be its terms'."""
        if isinstance(item, _RANGING) and level >= PRECEDENCE["Pow"] - 1:
            return f"({self._print(item)})"
        return super().parenthesize(item, level, strict)

    def _tight(self, part: Any) -> str:
        return self.parenthesize(part, PRECEDENCE["Pow"] - 1)


@lru_cache(maxsize=_REMEMBERED, typed=True)
def _printed(part: sympy.Basic) -> str:
    printer = Printer()
    printer._print_level = 1  # as within a formula, where a float loses its trailing zeros
    return StrPrinter._print(printer, part)


def as_text(formula: sympy.Basic) -> str:
    return Printer().as_text(formula)
