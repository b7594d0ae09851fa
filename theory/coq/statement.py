"""The user's formulas in Coq, as they were typed, with every condition under which their terms exist.

This is the one part of the export that a reader has to trust, or to read in its output. It takes nothing
from the kernel's reading of the claim, and leaves no condition out unless it is about numerals alone.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import sympy

from theory.coq import formulas, syntax
from theory.coq.expressions import (
    Expression,
    Values,
    abbreviation,
    built,
    difference,
    merged,
    opposite,
    plain,
    total,
)
from theory.coq.formulas import Formula, all_of, comparison, is_integer, negation, some_of
from theory.coq.scope import Scope
from theory.coq.series import geometric
from theory.coq.syntax import Code, Level, applied, use
from theory.language.formulas import Unsupported
from theory.language.functions.algebraic import Reciprocal, Root
from theory.language.functions.constants import Pi, read_float
from theory.language.functions.counting import Binomial, Factorial, Harmonic
from theory.language.functions.exponential import HIGHEST_DEGREE, Exp, Log, Power
from theory.language.functions.piecewise import Abs, Choice, Max, Min
from theory.language.functions.rounding import Floor
from theory.language.functions.trigonometric import Asin, Atan, Cos, Sin
from theory.language.logic import TRUE
from theory.language.meaning import Reader
from theory.language.ranges import From
from theory.language.terms import stand_in
from theory.language.totals import Product, Sum

_TOTAL_FUNCTIONS = {
    sympy.Abs: Abs,
    sympy.Max: Max,
    sympy.Min: Min,
    sympy.atan: Atan,
    sympy.cos: Cos,
    sympy.exp: Exp,
    sympy.floor: Floor,
    sympy.sin: Sin,
    type(sympy.pi): Pi,
}
_COUNTS = {sympy.factorial: Factorial, sympy.binomial: Binomial, sympy.harmonic: Harmonic}
_OPERATORS = {"==": "=", "!=": "<>"}
_OPPOSITES = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "=": "<>", "<>": "="}
_INFINITIES = (sympy.oo, -sympy.oo)


class Transcriber:
    """Writes expressions, and gathers the conditions under which all of them exist.

    `values` stand for the indices of the enclosing sums, and for the claim's constants.
    """

    def __init__(self, scope: Scope, values: Values) -> None:
        self.scope = scope
        self.values = values
        self.domain: dict[Code, Formula] = {}

    def formula(self, formula: Any, truth: bool = True) -> Formula:
        """That `formula` is defined, and has the value `truth`."""
        parts = formula.args
        if isinstance(formula, sympy.Rel | sympy.Contains):
            sides = Transcriber(self.scope, self.values)
            read = sides.relation if isinstance(formula, sympy.Rel) else sides.membership
            core = read(formula, truth)
            return all_of(*sides.domain.values(), core)
        if isinstance(formula, sympy.Not):
            return self.formula(parts[0], not truth)
        if isinstance(formula, sympy.And | sympy.Or):
            join = all_of if isinstance(formula, sympy.And) == truth else some_of
            return join(*(self.formula(part, truth) for part in parts))
        if isinstance(formula, sympy.Implies):
            join = some_of if truth else all_of
            return join(self.formula(parts[0], not truth), self.formula(parts[1], truth))
        if isinstance(formula, sympy.ITE):
            first = all_of(self.formula(parts[0]), self.formula(parts[1], truth))
            return some_of(first, all_of(self.formula(parts[0], False), self.formula(parts[2], truth)))
        if isinstance(formula, sympy.Equivalent):
            true = [self.formula(part) for part in parts]
            false = [self.formula(part, False) for part in parts]
            return (
                some_of(all_of(*true), all_of(*false)) if truth else all_of(some_of(*true), some_of(*false))
            )
        if isinstance(formula, sympy.Xor):
            rest = parts[1] if len(parts) == 2 else sympy.Xor(*parts[1:])
            return some_of(
                *(all_of(self.formula(parts[0], t), self.formula(rest, t != truth)) for t in (True, False))
            )
        raise Unsupported(f"the export has no definition of {type(formula).__name__}")

    def relation(self, relation: sympy.Rel, truth: bool) -> Formula:
        operator = _OPERATORS.get(relation.rel_op, relation.rel_op)
        left, right = map(self.number, relation.args)
        return comparison(self.scope, left, operator if truth else _OPPOSITES[operator], right)

    def membership(self, formula: sympy.Contains, truth: bool) -> Formula:
        value = self.number(formula.args[0])
        collection = formula.args[1]
        if isinstance(collection, sympy.Interval):
            ends = [
                (collection.start, ">", collection.left_open),
                (collection.end, "<", collection.right_open),
            ]
            parts = [
                comparison(self.scope, value, operator if is_open else f"{operator}=", self.number(end))
                for end, operator, is_open in ends
                if end not in _INFINITIES
            ]
        elif isinstance(collection, sympy.FiniteSet):
            parts = [some_of(*(comparison(self.scope, value, "=", self.number(e)) for e in collection.args))]
        else:
            signs = {sympy.S.Integers: [], sympy.S.Naturals0: [">="], sympy.S.Naturals: [">"]}[collection]
            parts = [is_integer(self.scope, value), *(self._compared(value, sign, 0) for sign in signs)]
        return all_of(*parts) if truth else negation(all_of(*parts))

    def number(self, typed: sympy.Expr) -> Expression:
        kind = type(typed)
        if typed in self.values:
            return self.values[typed]
        if typed.is_Symbol or typed.is_Rational:
            return plain(self.scope, typed)
        if typed.is_Float:
            return plain(self.scope, read_float(typed))
        if typed is sympy.E:
            return self._built(Exp, plain(self.scope, 1))
        if kind in _SHAPES:
            return _SHAPES[kind](self, typed)
        if kind not in (*_TOTAL_FUNCTIONS, *_COUNTS, *_FUNCTIONS):
            name = "infinity" if typed in _INFINITIES else kind.__name__
            raise Unsupported(f"the export has no definition of {name}")
        arguments = [self.number(argument) for argument in typed.args]
        if kind in _FUNCTIONS:
            return _FUNCTIONS[kind](self, *arguments)
        if kind in _COUNTS:
            for count in arguments:
                self._require(is_integer(self.scope, count), count)
                self._require(self._compared(count, ">=", 0), count)
        return self._built({**_TOTAL_FUNCTIONS, **_COUNTS}[kind], *arguments)

    def _built(self, kind: Any, *arguments: Expression) -> Expression:
        return built(self.scope, kind, *arguments)

    def _compared(self, value: Expression, operator: str, bound: int) -> Formula:
        return comparison(self.scope, value, operator, plain(self.scope, bound))

    def _require(self, condition: Formula, *about: Expression) -> None:
        if condition.condition != TRUE or not all(map(_is_numeral, about)):
            self.domain.setdefault(condition.code, condition)

    def _sum(self, typed: sympy.Add) -> Expression:
        summands = []
        code = None
        for summand in sorted(typed.args, key=_is_subtracted):
            if code is not None and _is_subtracted(summand):
                coefficient, factors = _coefficient(summand)
                subtracted = self._product_of(-coefficient, factors)
                summands.append(opposite(subtracted))
                code = syntax.infix(code, "-", subtracted.code)
            else:
                summands.append(self.number(summand))
                code = summands[-1].code if code is None else syntax.infix(code, "+", summands[-1].code)
        assert code is not None
        return Expression(code, _as_read(self, typed), merged(summands))

    def _product(self, typed: sympy.Mul) -> Expression:
        return replace(self._product_of(*_coefficient(typed)), term=_as_read(self, typed))

    def _product_of(self, coefficient: sympy.Rational, factors: list[sympy.Expr]) -> Expression:
        """A product, with its divisors written last."""
        divisors = [factor.base for factor in factors if _is_divisor(factor)]
        above = [self.number(factor) for factor in factors if not _is_divisor(factor)]
        if abs(coefficient.p) != 1 or not above:
            above.insert(0, plain(self.scope, coefficient.p))
        elif coefficient < 0:
            above[0] = opposite(above[0])
        product = self._built(sympy.Mul, *above)
        for divisor in ([sympy.Integer(coefficient.q)] if coefficient.q != 1 else []) + divisors:
            product = self._quotient(product, self.number(divisor))
        return product

    def _quotient(self, above: Expression, below: Expression) -> Expression:
        self._require(self._compared(below, "<>", 0), below)
        inverse = self._built(Reciprocal, below)
        code = syntax.infix(above.code, "/", below.code)
        product = self._built(sympy.Mul, above, inverse)
        if _is_numeral(below) and below.term.is_Integer:
            return Expression(code, product.term, above.rewrites)
        return abbreviation(self.scope, code, product, "eq_refl")

    def _power(self, typed: sympy.Pow) -> Expression:
        base, exponent = map(self.number, typed.args)
        count = exponent.term
        if not _is_numeral(exponent):
            self._require(some_of(self._compared(base, ">=", 0), is_integer(self.scope, exponent)), base)
            self._require(some_of(self._compared(base, "<>", 0), self._compared(exponent, ">=", 0)), base)
        elif count.q != 1:
            self._require(self._compared(base, ">=" if count > 0 else ">", 0), base)
        elif count < 0:
            self._require(self._compared(base, "<>", 0), base)
        general = self._built(Power, base, exponent)
        usual = self._usual_power(base, count) if _is_numeral(exponent) else None
        return usual if usual is not None and usual.term == general.term else general

    def _usual_power(self, base: Expression, exponent: sympy.Rational) -> Expression | None:
        """A square root or a small whole power, in Coq's own notation."""
        if abs(exponent) == sympy.S.Half:
            root = self._built(Root, base, plain(self.scope, 2))
            unit = abbreviation(self.scope, applied("sqrt", base.code), root, "(sqrt_is_root _)")
        elif exponent.q == 1 and abs(exponent) <= HIGHEST_DEGREE:
            unit = base if exponent == -1 else self._built(sympy.Pow, base, plain(self.scope, abs(exponent)))
        else:
            return None
        return unit if exponent >= 0 else self._built(Reciprocal, unit)

    def _total(self, typed: sympy.Sum | sympy.Product) -> Expression:
        kind = Sum if isinstance(typed, sympy.Sum) else Product
        return self._nested(kind, typed.function, typed.limits)

    def _nested(self, kind: Any, summand: sympy.Expr, limits: tuple[sympy.Tuple, ...]) -> Expression:
        if not limits:
            return self.number(summand)
        name, *ends = limits[-1]
        ends = [self.number(end) for end in ends if end is not sympy.oo]
        first = ends[0]
        for end in ends:
            self._require(is_integer(self.scope, end), end)
        for last in ends[1:]:
            size = self._built(sympy.Add, difference(last, first), plain(self.scope, 1))
            self._require(self._compared(size, ">=", 0), first, last)
        index = stand_in(From(first.term).variable(name.name))

        def read(scope: Scope, at: Expression) -> tuple[Expression, list[Formula]]:
            inner = Transcriber(scope, {**self.values, name: at})
            return inner._nested(kind, summand, limits[:-1]), list(inner.domain.values())

        for formula in formulas.throughout(self.scope, index, ends, lambda *at: read(*at)[1]):
            self.domain.setdefault(formula.code, formula)
        if len(ends) == 2:
            return total(self.scope, kind, index, first, ends[1], lambda *at: read(*at)[0])
        value, summable = geometric(self.scope, index, first, lambda *at: read(*at)[0])
        self.domain.setdefault(summable.code, summable)
        return value

    def _cases(self, typed: sympy.Piecewise) -> Expression:
        value = plain(self.scope, 0)
        exists = some_of()
        for case, test in reversed(typed.args):
            branch = Transcriber(self.scope, self.values)
            chosen = branch.number(case)
            if test is sympy.true:
                value = chosen
                exists = all_of(*branch.domain.values())
                continue
            value = self._if(test, chosen, value)
            taken = all_of(self.formula(test), *branch.domain.values())
            exists = some_of(taken, all_of(self.formula(test, False), exists))
        self.domain.setdefault(exists.code, exists)
        return value

    def _if(self, test: Any, chosen: Expression, otherwise: Expression) -> Expression:
        if isinstance(test, sympy.And | sympy.Or):
            for part in reversed(test.args):
                if isinstance(test, sympy.And):
                    chosen = self._if(part, chosen, otherwise)
                else:
                    otherwise = self._if(part, chosen, otherwise)
            return chosen if isinstance(test, sympy.And) else otherwise
        sides = Transcriber(self.scope, self.values)
        left, right = map(sides.number, test.args) if isinstance(test, sympy.Rel) else (None, None)
        if left is None or right is None or all_of(*sides.domain.values()).condition != TRUE:
            raise Unsupported("a case of a Piecewise is chosen by more than comparisons that always exist")
        if test.rel_op in (">", ">="):
            left, right = right, left
        if test.rel_op == "!=":
            chosen, otherwise = otherwise, chosen
        if test.rel_op in ("<", ">"):
            decision, lemma = "Rlt_dec", "if_below"
            meaning = self._built(Choice, difference(right, left), chosen, otherwise)
        elif test.rel_op in ("<=", ">="):
            decision, lemma = "Rle_dec", "if_at_most"
            meaning = self._built(Choice, difference(left, right), otherwise, chosen)
        else:
            decision, lemma = "Req_EM_T", "if_equal"
            meaning = self._built(Choice, self._built(Abs, difference(left, right)), otherwise, chosen)
        text = f"if {decision} {left.code} {right.code} then {chosen.code} else {otherwise.code}"
        return abbreviation(self.scope, Code(text, Level.BINDER), meaning, use(lemma, "_ _ _ _"))

    def _log(self, value: Expression, base: Expression | None = None) -> Expression:
        self._require(self._compared(value, ">", 0), value)
        if base is None:
            return self._built(Log, value)
        self._require(self._compared(base, ">", 0), base)
        self._require(self._compared(base, "<>", 1), base)
        return self._built(
            sympy.Mul, self._built(Log, value), self._built(Reciprocal, self._built(Log, base))
        )

    def _asin(self, value: Expression) -> Expression:
        self._require(self._compared(value, "<=", 1), value)
        self._require(self._compared(value, ">=", -1), value)
        return self._built(Asin, value)

    def _acos(self, value: Expression) -> Expression:
        meaning = difference(self._half(self._built(Pi)), self._asin(value))
        return abbreviation(self.scope, applied("acos", value.code), meaning, "(acos_by_asin _)")

    def _tan(self, value: Expression) -> Expression:
        meaning = self._quotient(self._built(Sin, value), self._built(Cos, value))
        return abbreviation(self.scope, applied("tan", value.code), meaning, "eq_refl")

    def _exponentials(self, value: Expression) -> tuple[Expression, Expression]:
        """Twice sinh, and twice cosh."""
        rising = self._built(Exp, value)
        falling = self._built(Exp, opposite(value))
        return difference(rising, falling), self._built(sympy.Add, rising, falling)

    def _half(self, value: Expression) -> Expression:
        return self._quotient(value, plain(self.scope, 2))

    def _sinh(self, value: Expression) -> Expression:
        meaning = self._half(self._exponentials(value)[0])
        return abbreviation(self.scope, applied("sinh", value.code), meaning, "eq_refl")

    def _cosh(self, value: Expression) -> Expression:
        meaning = self._half(self._exponentials(value)[1])
        return abbreviation(self.scope, applied("cosh", value.code), meaning, "eq_refl")

    def _tanh(self, value: Expression) -> Expression:
        above, below = self._exponentials(value)
        meaning = self._built(sympy.Mul, above, self._built(Reciprocal, below))
        return abbreviation(self.scope, applied("tanh", value.code), meaning, "(tanh_by_exp _)")

    def _itself(self, value: Expression) -> Expression:
        return value

    def _imaginary_part(self, value: Expression) -> Expression:
        return plain(self.scope, 0)

    def _ceiling(self, value: Expression) -> Expression:
        meaning = opposite(self._built(Floor, opposite(value)))
        return abbreviation(self.scope, applied("ceiling", value.code), meaning, "eq_refl")

    def _sign(self, value: Expression) -> Expression:
        lower = self._built(Choice, opposite(value), plain(self.scope, -1), plain(self.scope, 0))
        meaning = self._built(Choice, value, plain(self.scope, 1), lower)
        return abbreviation(self.scope, applied("sign", value.code), meaning, "eq_refl")


_SHAPES: dict[type, Callable[[Transcriber, Any], Expression]] = {
    sympy.Add: Transcriber._sum,
    sympy.Mul: Transcriber._product,
    sympy.Pow: Transcriber._power,
    sympy.Sum: Transcriber._total,
    sympy.Product: Transcriber._total,
    sympy.Piecewise: Transcriber._cases,
}
_FUNCTIONS: dict[type, Callable[..., Expression]] = {
    sympy.log: Transcriber._log,
    sympy.asin: Transcriber._asin,
    sympy.acos: Transcriber._acos,
    sympy.tan: Transcriber._tan,
    sympy.sinh: Transcriber._sinh,
    sympy.cosh: Transcriber._cosh,
    sympy.tanh: Transcriber._tanh,
    sympy.ceiling: Transcriber._ceiling,
    sympy.sign: Transcriber._sign,
    **dict.fromkeys((sympy.re, sympy.conjugate, sympy.UnevaluatedExpr), Transcriber._itself),
    sympy.im: Transcriber._imaginary_part,
}


def _as_read(transcriber: Transcriber, typed: sympy.Expr) -> sympy.Expr:
    """The kernel's term. How sympy groups a product depends on the order in which it gets the factors."""
    return Reader({symbol: value.term for symbol, value in transcriber.values.items()}).term(typed)


def _is_numeral(value: Expression) -> bool:
    return bool(value.term.is_Rational) and value.code == syntax.number(value.term)


def _coefficient(typed: sympy.Expr) -> tuple[sympy.Rational, list[sympy.Expr]]:
    first, *others = sympy.Mul.make_args(typed)
    return (first, others) if first.is_Rational else (sympy.S.One, [first, *others])


def _is_subtracted(summand: sympy.Expr) -> bool:
    return bool(_coefficient(summand)[0] < 0)


def _is_divisor(factor: sympy.Expr) -> bool:
    return bool(
        factor.is_Pow and factor.exp is sympy.S.NegativeOne and not isinstance(factor.base, sympy.exp)
    )
