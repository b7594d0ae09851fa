"""Random arguments for a law or a node, by the types that it declares."""

import inspect
import types
import typing
from contextlib import suppress

import sympy
from sympy.core.symbol import Str
from term_model import NUMBERS

from theory.kernel import derivation as derivation  # loading it registers every law and part
from theory.language.formulas import Unsupported
from theory.language.functions.algebraic import Reciprocal, Root
from theory.language.functions.constants import Pi
from theory.language.functions.exponential import Exp, Log, Power
from theory.language.logic import Compare, Condition
from theory.language.matrices.algebra import (
    Factor,
    Inverse,
    Letter,
    Matrix,
    MatrixPower,
    SymmetricLetter,
    Transposed,
    identity,
    product,
)
from theory.language.ranges import Integers, Outcomes
from theory.language.terms import Binder, Part

x, y, z = sympy.symbols("x y z", real=True)
p = sympy.Symbol("p", positive=True)
m = sympy.Symbol("m", integer=True)
k = sympy.Symbol("k", integer=True, nonnegative=True)
n, d = sympy.symbols("n d", integer=True, positive=True)
f = sympy.Function("f")
PLAIN = [x, y, z, m, k]
COMPOUND = [
    *(p, n, -x, x + y, x * y, x**2, -p, 2 * m, 2 * m + 1, k + 1, m / 2, Pi() * m / 2, Pi() / 2, Pi() / 3),
    *(Exp(x), Log(x), Reciprocal(x), Root(x, 2), Power(x, y), x * Reciprocal(x), 2 * Exp(y), f(x)),
]
A, B = (Letter(Str(name), n, n) for name in "AB")
S, T = (SymmetricLetter(Str(name), n) for name in "ST")
W = Letter(Str("W"), d, n)
u = Letter(Str("u"), n, 1)
GRAM = product(Transposed(W), W)
SQUARE = [
    *map(product, (A, A, B, S, S, T, Transposed(A))),
    *(
        product(A, B),
        GRAM,
        product(S).scaled(x),
        GRAM.plus(identity(n).scaled(x)),
        product(S, S).plus(product(S)),
    ),
    *(product(A).plus(identity(n)), product(Inverse(GRAM)), product(MatrixPower(product(S), x)), identity(n)),
]
OBLONG = [product(W), product(u), product(A, u), product(W, A), product(W, Inverse(GRAM.plus(identity(n))))]
MOST_TRIES = 60


def kinds_below(base):
    return [kind for kind in Part.kinds.values() if issubclass(kind, base)]


def term(rng, share=0.3):
    chance = rng.random()
    if chance < share:
        return rng.choice(COMPOUND if chance < 2 * share / 3 else NUMBERS)
    return rng.choice(PLAIN)


def binder(rng, kind):
    """Its index, its range and its body."""
    if kind.takes[1] is Outcomes:
        index = sympy.Dummy(real=True)
        return index, Outcomes(), rng.choice([f(index), f(index) ** 2, x * f(index), x, Exp(f(index))])
    index = sympy.Dummy(integer=True)
    first = rng.choice([m, x, x, k, 1, 0, sympy.S.Half])
    over = Integers(first, rng.choice([y, y, k, m, first + 2, n]))
    return (
        index,
        over,
        rng.choice([f(index), index, index**2, x * f(index), Exp(index), p, 1 + f(index) ** 2]),
    )


def arguments_for(rng, kind, share=0.3):
    takes = [*kind.takes, *kind.takes[-1:] * kind.variadic]
    return [drawn(rng, each, share) for each in takes]


def drawn(rng, kind, share=0.3):
    """Something of the type `kind`. `share` is that of the terms which are no plain symbols."""
    if kind == Condition:
        return Compare(
            Exp(rng.choice(NUMBERS)), rng.choice([">", ">=", "==", "integer"]), rng.choice(NUMBERS)
        )
    if isinstance(kind, types.UnionType):
        return drawn(rng, rng.choice(typing.get_args(kind)), share)
    if typing.get_origin(kind) is tuple:
        inner = typing.get_args(kind)
        inner = inner[:1] * rng.choice([1, 2]) if inner[-1] is ... else inner
        return tuple(drawn(rng, each, share) for each in inner)
    plain = {
        sympy.Expr: lambda: term(rng, share),
        sympy.Rational: lambda: rng.choice(NUMBERS),
        sympy.Integer: lambda: sympy.Integer(rng.choice([2, 3])),
        Matrix: lambda: rng.choice(SQUARE + OBLONG),
        Factor: lambda: rng.choice([A, W]),
        Letter: lambda: rng.choice([A, S, S, W, W]),
    }
    if kind in plain:
        return plain[kind]()
    for _ in range(MOST_TRIES):
        chosen = rng.choice(kinds_below(kind))
        with suppress(Unsupported):
            is_binder = issubclass(chosen, Binder)
            part = (
                chosen.of(*binder(rng, chosen)) if is_binder else chosen(*arguments_for(rng, chosen, share))
            )
            if isinstance(part, kind):
                return part
    raise AssertionError(f"no {kind} could be drawn")


def annotations(law):
    parameters = inspect.signature(law.statement, eval_str=True).parameters.values()
    return [parameter.annotation for parameter in parameters]
