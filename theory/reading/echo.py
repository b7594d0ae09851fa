"""What was read, in plain text, so that the user can hold it against what was meant."""

from collections.abc import Iterator, Sequence
from typing import Any

import sympy
from sympy.printing.precedence import PRECEDENCE

from theory import norms
from theory.language.formulas import is_random, variables_of
from theory.prose.printing import SUPERSCRIPTS, Printer
from theory.reading.indices import Ranges, index_ranges
from theory.reading.lemmas import Reading

_OPEN_ENDED = (sympy.MatPow, sympy.Transpose, sympy.Sum, sympy.Product, sympy.Integral)


class _Echo(Printer):
    """It keeps the author's order, and sets brackets wherever a reader could doubt."""

    def _print_Mul(self, product: Any) -> str:
        first, *others = product.args
        if first == -1 and others:
            return "-" + self._factors(others)
        return self._factors(product.args)

    _print_MatMul = _print_Mul

    def _factors(self, factors: Sequence[Any]) -> str:
        text = ""
        ends_in_a_quotient = False
        for factor in factors:
            if _is_reciprocal(factor):
                text = f"{text or 1}/{self._tight(factor.base)}"
                ends_in_a_quotient = True
                continue
            part = self._print(factor)
            is_quotient = "/" in part and (factor.is_Rational or factor.is_Mul)
            if factor.is_Add or (text and (is_quotient or part.startswith("-"))):
                part = f"({part})"
            before = f"({text})" if ends_in_a_quotient else text
            ends_in_a_quotient = is_quotient and not text
            text = f"{before}*{part}" if text else part
        return text

    def _print_Add(self, total: Any, order: Any = None) -> str:
        terms = [f"({self._print(term)})" if term.is_Add else self._print(term) for term in total.args]
        return terms[0] + "".join(f" - {term[1:]}" if term[0] == "-" else f" + {term}" for term in terms[1:])

    _print_MatAdd = _print_Add

    def _print_Pow(self, power: Any, rational: bool = False) -> str:
        base, exponent = power.args
        if _is_reciprocal(power):
            return self._factors([power])
        if exponent == sympy.S.Half:
            return f"√{self._tight(base)}"
        if exponent.is_Integer:
            return self._tight(base) + str(exponent).translate(SUPERSCRIPTS)
        return f"{self._tight(base)}^{self._tight(exponent)}"

    _print_MatPow = _print_Pow

    def _tight(self, part: Any) -> str:
        is_compound = part.is_Add or part.is_Mul or part.is_Pow or isinstance(part, _OPEN_ENDED)
        return f"({self._print(part)})" if is_compound else self.parenthesize(part, PRECEDENCE["Pow"])

    def _joined(self, word: str, parts: Sequence[Any]) -> str:
        texts = [self._print(part) if part.is_Relational else f"({self._print(part)})" for part in parts]
        return f" {word} ".join(texts)

    def _print_And(self, formula: Any) -> str:
        return self._joined("and", formula.args)

    def _print_Or(self, formula: Any) -> str:
        return self._joined("or", formula.args)

    def _print_Implies(self, formula: Any) -> str:
        return self._joined("implies", formula.args)

    def _print_Not(self, formula: Any) -> str:
        return f"not ({self._print(formula.args[0])})"

    def _print_Contains(self, formula: Any) -> str:
        return f"{self._print(formula.args[0])} ∈ {'ℝ' if formula.args[1] == sympy.Reals else 'ℤ'}"

    def _print_AppliedPredicate(self, formula: Any) -> str:
        return f"{self._print(formula.arguments[0])} is {formula.function.name.replace('_', ' ')}"

    def _print_semidefinite(self, formula: Any) -> str:
        return f"{self._print(formula.args[0])} is positive semidefinite"

    def _print_for_every(self, formula: Any) -> str:
        body, (index, first, last) = formula.args
        return f"{self._print(body)}, for every {index} from {self._print(first)} to {self._print(last)}"

    def _print_independent(self, formula: Any) -> str:
        body, (index, first, last) = formula.args
        limits = f"from {self._print(first)} to {self._print(last)}"
        return f"{self._print(body)} are independent, for {index} {limits}"

    def _print_Expectation(self, mean: Any) -> str:
        return f"E[{self._print(mean.args[0])}]"

    def _print_Probability(self, mean: Any) -> str:
        return f"P({self._print(mean.args[0])})"


def _is_reciprocal(term: sympy.Basic) -> bool:
    return isinstance(term, sympy.Pow) and term.exp == -1


def shown(formula: sympy.Basic) -> str:
    return _Echo().as_text(formula)


def rows(reading: Reading) -> Iterator[tuple[str, str]]:
    """The statement, the hypotheses, each symbol's kind and the conventions, each with a label."""
    yield "read", shown(reading.statement)
    for hypothesis, ranges in index_ranges(reading.statement, reading.given.values()).items():
        yield "given", shown(hypothesis) + _throughout(ranges)
    if symbols := kinds(reading):
        yield "where", symbols
    for remark in remarks(reading):
        yield "note", remark


def kinds(reading: Reading) -> str:
    formulas = sympy.Tuple(reading.statement, *reading.given.values())
    indices = set().union(*index_ranges(reading.statement, reading.given.values()).values())
    groups: dict[str, list[str]] = {}
    for variable in variables_of(formulas):
        name = str(variable.base if isinstance(variable, sympy.Indexed) else variable)
        kind = _kind(variable) + (", which may be chosen" if variable in reading.exists else "")
        if variable not in indices and name not in groups.setdefault(kind, []):
            groups[kind].append(name)
    if formulas.has(sympy.E):
        groups["Euler's number"] = ["e"]
    return "; ".join(f"{', '.join(names)}: {kind}" for kind, names in groups.items() if names)


def remarks(reading: Reading) -> Iterator[str]:
    yield from reading.remarks
    formulas = sympy.Tuple(reading.statement, *reading.given.values())
    if any(1 not in norm.args[0].shape for norm in formulas.atoms(norms.norm)):
        yield r"‖·‖ of a matrix is its spectral norm. The Frobenius norm is \|A\|_F."
    if reading.exists:
        yield "The claim is that some choice works for all values of the other symbols."


def _kind(variable: sympy.Basic) -> str:
    if isinstance(variable, sympy.Indexed):
        return "sequence of random variables" if is_random(variable) else "sequence of reals"
    if variable.is_Matrix:
        rows, columns = variable.shape
        return f"vector of length {rows}" if columns == 1 else f"{rows} × {columns} matrix"
    if is_random(variable):
        return "random variable"
    signs = [sign for sign in ("positive", "nonnegative") if getattr(variable, f"is_{sign}")]
    return " ".join([*signs[:1], "integer" if variable.is_integer else "real"])


def _throughout(running: Ranges) -> str:
    phrases = [
        f", for every {index} from {shown(first)} " + ("on" if last is sympy.oo else f"to {shown(last)}")
        for index, ranges in running.items()
        for first, last in ranges
    ]
    return "".join(phrases)
