"""Terms: polynomials with rational coefficients, in variables and in nodes that sympy cannot look into.

sympy keeps the sums, products and whole powers in order, which needs only the laws of a commutative ring.
Everything else, division included, is a `Node`. Each node has a value at every argument, by a convention
outside its domain (1/0 is 0), so substitution is always valid. Where a formula exists is said apart.
"""

from collections.abc import Container, Iterator, Mapping
from functools import lru_cache
from typing import Any, ClassVar, TypeAlias

import sympy
from sympy.core.function import AppliedUndef

from theory.language.formulas import Unsupported, Variable

Term: TypeAlias = sympy.Expr
ZERO = sympy.S.Zero
ONE = sympy.S.One
MOST_BITS = 40_000
"""The size up to which a number is written out."""
_MOST_SUMMANDS = 2000
REMEMBERED = 2**15
"""How many results each cache of the checker keeps."""


class Local(sympy.Symbol):
    """A variable that a proof introduces. It never equals a symbol of the user's."""


class Bound(sympy.Symbol):
    """The variable of a sum or a quantifier. It is named by its level, so equal sums are equal terms."""


class Part(sympy.Basic):
    """A piece of a term that is made by our own rules alone: a number, a range or a matrix."""

    kinds: ClassVar[dict[str, type["Part"]]] = {}
    """Every kind of part, by the name under which a stored proof mentions it."""
    takes: ClassVar[tuple[Any, ...]] = (sympy.Expr,)
    """The types of the arguments."""
    variadic: ClassVar[bool] = False
    """Whether the last type may repeat."""

    def __init_subclass__(cls, abstract: bool = False, **options: Any) -> None:
        super().__init_subclass__(**options)
        if not abstract:
            Part.kinds[cls.__name__] = cls

    def __new__(cls, *arguments: Any) -> Any:
        return cls._made(*map(sympy.sympify, arguments))

    @classmethod
    @lru_cache(maxsize=REMEMBERED)
    def _made(cls, *arguments: Any) -> Any:
        repeats = len(arguments) - len(cls.takes) + 1 if cls.variadic else 1
        types = cls.takes[:-1] + cls.takes[-1:] * repeats
        if len(types) != len(arguments) or not all(map(isinstance, arguments, types)):
            raise Unsupported(f"{cls.__name__} does not take these arguments")
        simpler = cls.simplified(*arguments)
        return sympy.Basic.__new__(cls, *arguments) if simpler is None else simpler

    @classmethod
    def simplified(cls, *arguments: Any) -> Any:
        """A part that is equal at every point, outside the domain too; or None."""
        return None

    def written(self, *arguments: Any) -> sympy.Basic:
        """This part in sympy's notation, unevaluated, given its arguments in that notation."""
        raise NotImplementedError


class Node(Part, sympy.Expr, abstract=True):
    """A real number that is not a polynomial in its arguments."""

    is_commutative = True
    is_number = False  # or sympy would try to evaluate it in floating point

    def evidently_positive(self, *, strictly: bool) -> bool:
        return False

    def evidently_integer(self) -> bool:
        return False


class Binder(Node, abstract=True):
    """A node with a variable of its own. Build it with `of`."""

    takes = (sympy.Expr, Part, Bound)

    @classmethod
    def of(cls, index: sympy.Symbol, over: Part, body: Term) -> Term:
        """The node in which the symbol `index` of `body` runs over the range `over`."""
        bound = bound_variable(levels(body), index)
        require_no_capture(bound, index, symbols_in(body))
        return cls(substitute(body, {index: bound}), over, bound)

    @property
    def body(self) -> Term:
        return self.args[0]

    @property
    def over(self) -> Any:
        return self.args[1]

    @property
    def index(self) -> Bound:
        return self.args[2]

    def at(self, value: Term) -> Term:
        """The body at one value of the index."""
        return substitute(self.body, {self.index: value})


@lru_cache(maxsize=REMEMBERED)
def bound_variable(level: int, like: sympy.Symbol) -> Bound:
    """The variable of a binder whose body holds `level` nested binders."""
    return Bound(f"#{level}", integer=True) if like.is_integer else Bound(f"#{level}", real=True)


def require_no_capture(bound: Bound, index: sympy.Symbol, free: Container[sympy.Basic]) -> None:
    """`index` may be renamed to `bound` only if that name is not `free` in the body already."""
    if bound != index and bound in free:
        raise Unsupported("the indices of two nested sums cannot be kept apart")


def opened(index: Bound, values: Mapping[Variable, Term]) -> tuple[sympy.Symbol, dict[Variable, Term]]:
    """The name that a binder's `index` takes while `values` are put in, and the values for its body.

    It keeps its own unless a value holds that, or holds a binder, which would raise the levels around it.
    """
    inside = {old: new for old, new in values.items() if index not in symbols_in(old)}
    if not any(levels(value) or index in symbols_in(value) for value in inside.values()):
        return index, inside
    name = stand_in(index)
    return name, {**inside, index: name}


def stand_in(index: sympy.Symbol) -> sympy.Dummy:
    """A new symbol with the assumptions of `index`, under which a binder is opened."""
    return sympy.Dummy(index.name, **index.assumptions0)


@lru_cache(maxsize=REMEMBERED)
def levels(term: sympy.Basic) -> int:
    """How deeply the binders in `term` are nested."""
    return isinstance(term, Binder) + max(map(levels, term.args), default=0)


@lru_cache(maxsize=REMEMBERED)
def size_of(term: sympy.Basic) -> int:
    """How many parts `term` has when it is written out."""
    return 1 + sum(map(size_of, term.args))


@lru_cache(maxsize=REMEMBERED)
def symbols_in(term: sympy.Basic) -> frozenset[sympy.Symbol]:
    """The free symbols of `term`."""
    if term.is_Symbol:
        return frozenset([term])
    if isinstance(term, Binder):
        return symbols_in(term.over) | (symbols_in(term.body) - {term.index})
    return frozenset().union(*map(symbols_in, term.args))


@lru_cache(maxsize=REMEMBERED)
def parts_of(term: sympy.Basic) -> tuple[sympy.Basic, ...]:
    """The symbols, sequence terms and parts in `term`, inner ones first, but for those with a bound index."""
    if isinstance(term, Binder):
        inner = [part for part in parts_of(term.body) if term.index not in symbols_in(part)]
        inner += parts_of(term.over)
    else:
        inner = [part for argument in term.args for part in parts_of(argument)]
    own = [term] if term.is_Symbol or isinstance(term, Part | AppliedUndef) else []
    return tuple(dict.fromkeys(inner + own))


@lru_cache(maxsize=REMEMBERED)
def all_in(term: sympy.Basic, kind: type) -> frozenset[Any]:
    """The parts of a `kind` in `term`, under binders too."""
    own = frozenset([term] if isinstance(term, kind) else [])
    return own.union(*(all_in(argument, kind) for argument in term.args))


def is_variable(term: sympy.Basic) -> bool:
    return term.is_Symbol or isinstance(term, AppliedUndef)


@lru_cache(maxsize=REMEMBERED)
def is_constant(term: sympy.Basic) -> bool:
    return not symbols_in(term) and not all_in(term, AppliedUndef)


def substitute(term: sympy.Basic, values: Mapping[Variable, Term]) -> Any:
    """`term` with terms in place of variables, all at once, and without capture by its binders."""
    if term in values:
        return values[term]
    if not term.args:
        return term
    occurring = frozenset((old, new) for old, new in values.items() if _may_occur(old, term))
    return _substituted(term, occurring) if occurring else term


@lru_cache(maxsize=REMEMBERED)
def _substituted(term: sympy.Basic, pairs: frozenset[tuple[Variable, Term]]) -> Any:
    values = {variable: sympy.sympify(value) for variable, value in pairs}
    if isinstance(term, Binder):
        index, inside = opened(term.index, values)
        return term.of(index, substitute(term.over, values), substitute(term.body, inside))
    return rebuilt(term.func, [substitute(argument, values) for argument in term.args])


def _may_occur(variable: Variable, term: sympy.Basic) -> bool:
    return variable in (symbols_in(term) if variable.is_Symbol else parts_of(term))


def rebuilt(kind: Any, arguments: list[Any]) -> Any:
    """The term of a kind with these arguments. A number that is too large to write out is refused."""
    return _rebuilt(kind, *arguments)


@lru_cache(maxsize=REMEMBERED, typed=True)
def _rebuilt(kind: Any, *arguments: Any) -> Any:
    """sympy's own cache is small. With this one, equal terms are mostly one object, and compare at once."""
    if kind is sympy.Pow and is_too_large(*arguments):
        raise Unsupported("a power becomes too large to write out")
    return kind(*arguments)


def is_too_large(base: Term, exponent: sympy.Integer) -> bool:
    coefficient = base.as_coeff_Mul()[0]
    bits = max(abs(coefficient.p), coefficient.q).bit_length() - 1
    return bits * abs(exponent) > MOST_BITS


@lru_cache(maxsize=REMEMBERED)
def expanded(term: Term) -> Term:
    """`term` multiplied out, with the arguments of its nodes left as they are."""
    if term.is_Add:
        return sympy.Add(*map(expanded, term.args))
    if not (term.is_Mul or term.is_Pow):
        return term
    product = ONE
    for base, count in factors_of(term):
        for summands in [sympy.Add.make_args(expanded(base))] * count:
            so_far = sympy.Add.make_args(product)
            if len(so_far) * len(summands) > _MOST_SUMMANDS:
                raise Unsupported("a polynomial is too large to multiply out")
            product = sympy.Add(*(left * right for left in so_far for right in summands))
    return product


def factors_of(term: Term) -> Iterator[tuple[Term, int]]:
    """The bases and whole exponents of the product `term`."""
    for factor in sympy.Mul.make_args(term):
        yield (factor.base, int(factor.exp)) if factor.is_Pow else (factor, 1)


@lru_cache(maxsize=REMEMBERED)
def evidently_positive(term: Term, *, strictly: bool = True) -> bool:
    """Whether the form of `term` and the assumptions on its variables make it positive, or at least 0."""
    if isinstance(term, Node):
        return term.evidently_positive(strictly=strictly)
    if term.is_Add:
        nonnegative = all(evidently_positive(part, strictly=False) for part in term.args)
        return nonnegative and (not strictly or any(map(evidently_positive, term.args)))
    if term.is_Mul:
        return all(evidently_positive(part, strictly=strictly) for part in term.args)
    if term.is_Pow:
        return evidently_positive(term.base, strictly=strictly) or (term.exp % 2 == 0 and not strictly)
    return bool(term.is_positive if strictly else term.is_nonnegative)


@lru_cache(maxsize=REMEMBERED)
def evidently_integer(term: Term) -> bool:
    """Whether the form of `term` and the assumptions on its variables make it an integer."""
    if isinstance(term, Node):
        return term.evidently_integer()
    if term.is_Add or term.is_Mul or term.is_Pow:
        return all(map(evidently_integer, term.args))
    return bool(term.is_integer)
