"""Formulas and words as LaTeX that MathJax, GitHub and a paper all accept."""

import numbers
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from decimal import ROUND_DOWN, Context, Inexact
from functools import lru_cache
from typing import NamedTuple

import sympy

from theory.language.formulas import is_random, with_values
from theory.latex_printer import Printer

_LONGEST_NUMBER = 10**24
_LONGEST_FORMULA = 250
_LONGEST_PART = 50
_DECLARED = (
    {
        "prime": r"\text{ prime}",
        "even": r"\text{ even}",
        "odd": r"\text{ odd}",
        "integer": r"\in \mathbb{Z}",
        "irrational": r"\notin \mathbb{Q}",
        "noninteger": r"\notin \mathbb{Z}",
        "rational": r"\in \mathbb{Q}",
    },
    {
        "positive": "> 0",
        "negative": "< 0",
        "zero": "= 0",
        "nonnegative": r"\geq 0",
        "nonpositive": r"\leq 0",
        "nonzero": r"\neq 0",
    },
)
"""For the kind of a number and for its sign: the first assumption that applies says the most."""
_LETTERS = {"zeta": "ζ", "xi": "ξ", "psi": "ψ", "omega": "ω"}
_OFTEN_CONSTANT = ("e", "pi", "i")
_SPECIAL = {"\\": r"\backslash", "^": r"\hat{}", "~": r"\sim", "<": r"<", ">": r">"}


class Shown(NamedTuple):
    """A variable or a value as text and as LaTeX. Unlike a sympy tower, it can pass between processes."""

    text: str
    latex: str


def show(value: object) -> Shown:
    if isinstance(value, sympy.Basic):
        return Shown(str(value), formula(value))
    if isinstance(value, numbers.Rational):
        return show(sympy.Rational(value.numerator, value.denominator))
    return Shown(repr(float(value)), formula(sympy.Float(float(value), 10)))  # type: ignore[arg-type]


def formula(expression: sympy.Basic) -> str:
    """LaTeX for `expression` that can stand in Markdown: on one line, and with no bar, backtick or tag.

    In a long one, the large parts that recur are given names.
    """
    parts = [expression]
    for name in _unused_names(expression):
        if (
            sum(len(_literal(part)) for part in parts) <= _LONGEST_FORMULA
            or (common := _recurring(parts)) is None
        ):
            break
        parts = [
            *(with_values(part, {common: name}) for part in parts),
            sympy.Eq(name, common, evaluate=False),
        ]
    statement, *definitions = map(_literal, parts)
    return statement + (r" \quad \text{where } " + r",\ ".join(definitions) if definitions else "")


def _unused_names(expression: sympy.Basic) -> Iterator[sympy.Symbol]:
    """Numbered names, on a letter that `expression` does not show. If it shows them all, there are none."""
    source = _literal(expression)
    free = [name for name, letter in _LETTERS.items() if name not in source and letter not in source]
    return sympy.numbered_symbols(rf"\{free[0]}_", start=1) if free else iter(())


def _recurring(parts: list[sympy.Basic]) -> sympy.Expr | None:
    """The longest term that occurs twice, if it is long and holds no bound variable."""
    terms = Counter(term for part in parts for term in sympy.preorder_traversal(part))
    indices = {index for term in terms for index in getattr(term, "variables", ())}
    lengths = {
        term: len(_literal(term))
        for term, count in terms.items()
        if count > 1 and isinstance(term, sympy.Expr) and not term.is_Matrix and not term.has(*indices)
    }
    return max(
        (term for term in lengths if lengths[term] > _LONGEST_PART), key=lengths.__getitem__, default=None
    )


@lru_cache(maxsize=8192, typed=True)  # `formula` asks for the same parts again and again
def _literal(expression: sympy.Basic) -> str:
    long = {
        number: sympy.Symbol(_abridged(number, bracketed=number < 0 and number != expression))
        for number in expression.atoms(sympy.Rational)
        if max(abs(number.p), number.q) > _LONGEST_NUMBER
    }
    source = Printer().doprint(with_values(expression, long))
    source = source.replace(r"\operatorname", r"\mathrm")  # GitHub refuses the former
    source = source.replace(r"\|", r"\Vert ").replace("|", r"\vert ")
    return " ".join(re.sub("[`$]", "", source).replace("<", " < ").split())


def _abridged(number: sympy.Rational, *, bracketed: bool) -> str:
    """A long number as digits times a power of ten, with dots where digits are cut off."""
    moderate = abs(number.p) * 10**6 > number.q > abs(number.p) // 10**6
    context = Context(prec=25 if moderate else 12, rounding=ROUND_DOWN)
    value = context.divide(number.p, number.q)
    cut = context.flags[Inexact]
    mantissa, _, exponent = format(
        value if cut else context.normalize(value), "f" if moderate else "e"
    ).partition("e")
    power = rf" \cdot 10^{{{int(exponent)}}}" if exponent else ""
    source = mantissa + (r"\ldots" if cut else "") + power
    return rf"\left({source}\right)" if bracketed else "{" + source + "}"


def words(text: str) -> str:
    """`text` as literal words inside a formula, for LaTeX and MathJax alike."""
    pieces = re.split(r"([\\^~<>#$%&_{}])", " ".join(text.split()))
    return "".join(
        "{" + _SPECIAL.get(piece, "\\" + piece) + "}" if index % 2 else rf"\text{{{piece}}}"
        for index, piece in enumerate(pieces)
        if piece
    )


def declarations(variables: Iterable[sympy.Basic]) -> str:
    """The kinds of some variables, and what their assumptions say, such as x > 0. These are hypotheses."""
    stated = [(formula(variable), _declaration(variable)) for variable in variables]
    return r",\quad ".join(f"{name} {meaning}" for name, meanings in stated for meaning in meanings)


def _declaration(variable: sympy.Basic) -> list[str]:
    if variable.is_Matrix:
        sizes = variable.shape[:1] if variable.cols == 1 else variable.shape
        shown = [_literal(size) if size.is_Atom else f"({_literal(size)})" for size in sizes]
        return [r"\in \mathbb{R}^{" + r" \times ".join(shown) + "}"]
    if is_random(variable):
        return [r"\text{ random}"]
    is_often_constant = str(variable) in _OFTEN_CONSTANT and not variable.is_integer
    if variable.is_Symbol:
        variable = sympy.Dummy(**{**variable.assumptions0, "real": True})
    meanings = [r"\in \mathbb{R}"] if is_often_constant else []
    for choices in _DECLARED:
        applicable = (meaning for name, meaning in choices.items() if getattr(variable, f"is_{name}"))
        meanings += list(applicable)[:1]
    return meanings


def array(rows: Iterable[tuple[str, str]]) -> str:
    body = " \\\\\n".join(f"{label} & {content}" for label, content in rows)
    return f"\\begin{{array}}{{rl}}\n{body}\n\\end{{array}}"


def inline(rows: Iterable[tuple[str, str]]) -> str:
    """Labelled rows, as a notebook shows them."""
    return f"$\\displaystyle {array(rows)}$"
