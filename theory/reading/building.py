"""From nodes to sympy, with nothing evaluated: x/x keeps its gap at 0, and no relation is decided."""

from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from functools import partial
from typing import Any

import sympy
from sympy.stats import Covariance, Expectation, Probability, Variance
from sympy.stats.rv import RandomSymbol

from theory import norms, notions
from theory.language.formulas import Formula
from theory.reading.kinds import (
    EQUATIONS,
    MATRIX_ORDERS,
    MATRIX_PROPERTIES,
    OF_ARRAYS,
    OF_MATRICES,
    Kind,
    Kinds,
)
from theory.reading.nodes import Node, Op
from theory.reading.ranges import is_never_negative
from theory.reading.shapes import Shapes

_Add = partial(sympy.Add, evaluate=False)
_Mul = partial(sympy.Mul, evaluate=False)
_Pow = partial(sympy.Pow, evaluate=False)
_RELATIONS = {"<": sympy.Lt, "<=": sympy.Le, ">": sympy.Gt, ">=": sympy.Ge, "==": sympy.Eq, "!=": sympy.Ne}
_BINDERS = {"sum": sympy.Sum, "product": sympy.Product, "integral": sympy.Integral}
_NOTIONS = {"every": notions.for_every, "max": notions.maximum, "independent": notions.independent}
_SYMPY_NAMES = {"abs": "Abs", "min": "Min", "max": "Max"}
_SPECIAL: dict[str, Callable[..., sympy.Expr]] = {
    "sqrt": lambda radicand: _Pow(radicand, sympy.S.Half),
    "relu": lambda value: sympy.Max(value, 0, evaluate=False),
    "expectation": Expectation,
    "variance": Variance,
    "covariance": partial(Covariance, evaluate=False),
    "norm": norms.norm,
    "spectral": lambda array: norms.norm(array) if 1 in array.shape else norms.spectral(array),
    "frobenius": norms.frobenius,
    "nuclear": norms.nuclear,
    "inner": norms.inner,
    "trace": sympy.Trace,
    "det": sympy.Determinant,
}


class Builder:
    """`integers` gives the assumptions of the letters that are integers."""

    def __init__(
        self,
        kinds: Kinds,
        integers: Mapping[str, dict[str, bool]],
        shapes: Shapes,
        hypotheses: Sequence[Node],
    ) -> None:
        self.kinds = kinds
        self.integers = integers
        self.shapes = shapes
        self.hypotheses = hypotheses
        self._bound: dict[str, sympy.Symbol] = {}

    def formula(self, node: Node) -> Formula:
        if node.op == Op.RELATION:
            return self._relation(node)
        if node.op == Op.PROPERTY:
            return self._property(node)
        if node.op == Op.BINDER:
            return self._binder(node)
        parts = [self.formula(part) for part in node.parts]
        if node.op in (Op.AND, Op.OR):
            return junction(sympy.And if node.op == Op.AND else sympy.Or, parts)
        return (sympy.Not if node.op == Op.NOT else sympy.Implies)(*parts, evaluate=False)

    def _relation(self, node: Node) -> Formula:
        sign = "==" if node.text == ":=" else node.text
        if sign in MATRIX_ORDERS:
            smaller, larger = node.parts if sign.startswith("prec") else reversed(node.parts)
            is_zero = smaller.text == "0"
            gap = (
                larger
                if is_zero
                else Node(Op.SUM, node.place, (larger, Node(Op.NEGATIVE, node.place, (smaller,))))
            )
            if larger.text == "0":
                gap = Node(Op.NEGATIVE, node.place, (smaller,))
            return (norms.semidefinite if sign.endswith("eq") else sympy.Q.positive_definite)(
                self._square(gap)
            )
        if sign not in _RELATIONS:
            raise node.place.refusal(
                "an unnamed constant is read only in what is claimed. Name it, as in a \\le C b"
            )
        if sign in EQUATIONS and any(any(self.kinds.form(side)) for side in node.parts):
            return _RELATIONS[sign](*self._alike(node.parts), evaluate=False)
        return _RELATIONS[sign](*map(self.number, node.parts), evaluate=False)

    def _property(self, node: Node) -> Formula:
        term = node.parts[0]
        if node.text in MATRIX_PROPERTIES:
            predicate = norms.semidefinite if node.text == "semidefinite" else getattr(sympy.Q, node.text)
            return predicate(self._square(term))
        if node.text == "independent":
            raise node.place.refusal(r"independence is read only as X_1, \dots, X_n \text{ independent}")
        if node.text not in ("real", "integer", "even", "odd"):
            raise node.place.refusal("this is read only of a letter, as a hypothesis by itself")
        value = self.number(term)
        if node.text in ("even", "odd"):
            value = _Mul(sympy.S.Half, _Add(value, 1) if node.text == "odd" else value)
        return sympy.Contains(value, sympy.Reals if node.text == "real" else sympy.Integers, evaluate=False)

    def number(self, node: Node) -> sympy.Expr:
        value = self._term(node)
        if value.is_Matrix:
            raise node.place.refusal(
                r"a vector or a matrix stands where a number should. Write \|x\| for a norm, \det A for a "
                r"determinant, and \preceq between matrices"
            )
        return value

    def _array(self, node: Node) -> sympy.MatrixExpr:
        value = self._term(node)
        if not value.is_Matrix:
            raise node.place.refusal("a number stands where a vector or a matrix should")
        return value

    def _square(self, node: Node) -> sympy.MatrixExpr:
        matrix = self._array(node)
        if not self.shapes.agree(*matrix.shape):
            raise node.place.refusal("a square matrix has to stand here")
        return matrix

    def _alike(self, nodes: Sequence[Node]) -> list[sympy.MatrixExpr]:
        """Arrays of one shape. A 0 among them has it too."""
        arrays = {place: self._array(node) for place, node in enumerate(nodes) if node.text != "0"}
        shape = next(iter(arrays.values())).shape if arrays else self._array(nodes[0]).shape
        for place, array in arrays.items():
            if not all(map(self.shapes.agree, shape, array.shape)):
                raise nodes[place].place.refusal(f"the shapes {shape} and {array.shape} do not fit")
        return [arrays.get(place, sympy.ZeroMatrix(*shape)) for place in range(len(nodes))]

    def _term(self, node: Node) -> Any:
        match node.op:
            case Op.NUMBER:
                return sympy.Rational(Fraction(node.text))
            case Op.INFINITY:
                return sympy.oo
            case Op.LETTER:
                return self._letter(node)
            case Op.SUM if any(self.kinds.form(node)):
                return sympy.MatAdd(*self._alike(node.parts))
            case Op.SUM:
                return _Add(*map(self.number, node.parts))
            case Op.NEGATIVE:
                return _negative(self._term(node.parts[0]))
            case Op.PRODUCT:
                return self._product(node)
            case Op.RECIPROCAL:
                return _Pow(self.number(node.parts[0]), -1)
            case Op.POWER | Op.TRANSPOSE:
                return self._power(node)
            case Op.BINDER:
                return self._binder(node)
            case Op.CASES:
                return self._cases(node)
        return self._call(node)

    def _letter(self, letter: Node) -> sympy.Expr:
        name = letter.name
        if name in self._bound:
            return self._bound[name]
        match self.kinds.of(letter):
            case Kind.CONSTANT:
                return sympy.pi if name == "pi" else sympy.E
            case Kind.SEQUENCE:
                return sympy.Indexed(sympy.IndexedBase(letter.text), *map(self.number, letter.parts))
            case Kind.RANDOM if self.kinds.is_entry(letter):
                return notions.random_sequence(letter.text)[tuple(map(self.number, letter.parts))]
            case Kind.RANDOM:
                return RandomSymbol(sympy.Symbol(name))
            case Kind.IDENTITY:
                given = letter.parts[0] if len(letter.parts) == 1 else None
                return sympy.Identity(self._size(given) if given else self.shapes.size(id(letter)))
            case Kind.VECTOR | Kind.MATRIX as kind:
                sizes = [self._size(size) for size in self.kinds.sizes.get(name, ())]
                sizes = sizes or [self.shapes.size((name, axis)) for axis in range(1 + (kind == Kind.MATRIX))]
                return sympy.MatrixSymbol(name, *[*sizes, 1][:2])
        if name == "i" and name not in self.integers and not self.kinds.is_declared(name):
            raise letter.place.refusal(
                r"complex numbers are not read. If i is a number, give i \in \mathbb{R}"
            )
        return sympy.Symbol(name, **self.integers.get(name, {}))

    def _size(self, node: Node) -> sympy.Expr:
        is_plain = all(part.op in (Op.LETTER, Op.NUMBER, Op.SUM, Op.PRODUCT) for part in node.walk())
        is_plain &= all(self.kinds.of(letter) == Kind.NUMBER for letter in node.letters())
        size = self.number(node).doit() if is_plain else None
        if size is None or not (size.is_integer and size.is_nonnegative) or size.is_zero:
            raise node.place.refusal("a size has to be a positive integer, such as 3, n or n + 1")
        return size

    def _product(self, node: Node) -> sympy.Expr:
        numbers = []
        arrays: list[sympy.MatrixExpr] = []
        for joint, part in zip(node.text, node.parts, strict=True):
            value = self._term(part)
            if not value.is_Matrix:
                numbers.append(value)
                continue
            if joint == "·" and len(arrays) == 1 and arrays[0].cols == value.cols == 1:
                arrays[0] = sympy.Transpose(arrays[0])
            if arrays and not self.shapes.agree(arrays[-1].cols, value.rows):
                raise part.place.refusal(
                    f"the shapes {arrays[-1].shape} and {value.shape} cannot be multiplied"
                )
            arrays.append(value)
            row = next((place for place, array in enumerate(arrays) if array.rows == 1), None)
            if row is not None and value.cols == 1:
                numbers.append(_number_of(arrays[row:]))
                del arrays[row:]
        if arrays:
            return sympy.MatMul(*([_scalar_product(numbers)] if numbers else []), *arrays)
        return _scalar_product(numbers)

    def _power(self, node: Node) -> sympy.Expr:
        if self.kinds.is_transpose(node):
            return sympy.Transpose(self._array(node.parts[0]))
        base, exponent = node.parts
        if any(self.kinds.form(base)):
            return sympy.MatPow(self._square(base), self.number(exponent))
        value = self.number(base)
        if value is sympy.E:
            return sympy.exp(self.number(exponent), evaluate=False)
        if base.is_letter("e") and exponent.names():
            raise base.place.refusal(
                r"a hypothesis makes e a variable. Write \exp for the function, or rename it"
            )
        return _Pow(value, self.number(exponent))

    def _call(self, node: Node) -> sympy.Expr:
        function = node.text
        if function == "probability":
            return Probability(self.formula(node.parts[0]))
        if function == "root":
            return self._root(*node.parts)
        if function == "trace" and not any(self.kinds.form(node.parts[0])):  # as in tr(x^T y)
            return self.number(node.parts[0])
        if function in ("trace", "det"):
            arguments = [self._square(node.parts[0])]
        elif function in (*OF_ARRAYS, *OF_MATRICES):
            arguments = self._alike(node.parts)
        else:
            arguments = [self.number(part) for part in node.parts]
        if function in _SPECIAL:
            return _SPECIAL[function](*arguments)
        return getattr(sympy, _SYMPY_NAMES.get(function, function))(*arguments, evaluate=False)

    def _root(self, radicand: Node, degree: Node) -> sympy.Expr:
        """An odd root of a negative number exists, unlike its power 1/3."""
        value = self.number(radicand)
        order = self.number(degree)
        exponent = _scalar_product([sympy.S.One, _Pow(order, -1)])
        if not (order.is_Integer and order.is_odd) or is_never_negative(radicand, self.hypotheses):
            return _Pow(value, exponent)
        return _Mul(sympy.sign(value, evaluate=False), _Pow(sympy.Abs(value, evaluate=False), exponent))

    def _binder(self, node: Node) -> sympy.Expr:
        letter, low, high, body = node.parts
        variable = sympy.Symbol(letter.name, **{"real" if node.text == "integral" else "integer": True})
        limits = sympy.Tuple(variable, self.number(low), self.number(high))
        outer = self._bound
        self._bound = {**outer, letter.name: variable}
        try:
            term = self.formula(body) if node.text == "every" else self.number(body)
        finally:
            self._bound = outer
        if node.text in _NOTIONS:
            return _NOTIONS[node.text](term, limits)
        whole = sympy.Expr.__new__(_BINDERS[node.text], term, limits)  # the constructor would rewrite cases
        whole.is_commutative = True
        return whole

    def _cases(self, node: Node) -> sympy.Expr:
        values = [self.number(part) for part in node.parts[::2]]
        conditions = [*map(self.formula, node.parts[1::2]), sympy.true]
        pair = sympy.functions.elementary.piecewise.ExprCondPair
        pairs = [sympy.Tuple.__new__(pair, *case) for case in zip(values, conditions, strict=False)]
        return sympy.Basic.__new__(sympy.Piecewise, *pairs)


def junction(kind: Any, parts: Sequence[Formula]) -> Formula:
    """And or Or. Their constructors always decide x > 0 or x ≤ 0, also where x is undefined."""
    members = dict.fromkeys(inner for part in parts for inner in kind.make_args(part))
    if len(members) == 1:
        return next(iter(members))
    whole = sympy.Basic.__new__(kind, *sympy.ordered(members))
    whole._argset = frozenset(members)
    return whole


def _negative(value: sympy.Expr) -> sympy.Expr:
    if value.is_Number:
        return -value
    if value.is_Matrix:
        factors = value.args if isinstance(value, sympy.MatMul) else (value,)
        if factors[0].is_Matrix:
            return sympy.MatMul(-1, *factors)
        return sympy.MatMul(_negative(factors[0]), *factors[1:])
    first, *others = sympy.Mul.make_args(value)
    return _Mul(-first, *others) if first.is_Rational and first > 0 else _Mul(-1, first, *others)


def _scalar_product(factors: list[sympy.Expr]) -> sympy.Expr:
    """A quotient of two integers is a rational number. Nothing else is cancelled."""
    if len(factors) == 2 and factors[0].is_Integer and factors[1].is_Pow:
        denominator, exponent = factors[1].args
        if denominator.is_Integer and denominator != 0 and exponent == -1:
            return factors[0] / denominator
    return _Mul(*(inner for factor in factors for inner in sympy.Mul.make_args(factor)))


def _number_of(chain: list[sympy.MatrixExpr]) -> sympy.Expr:
    """A row times a column, with any matrices between them."""
    row, *others = chain
    if not others:
        return sympy.Trace(row)
    column = row.arg if isinstance(row, sympy.Transpose) else sympy.Transpose(row)
    return norms.inner(column, sympy.MatMul(*others) if len(others) > 1 else others[0])
