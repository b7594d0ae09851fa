"""What a claim can say of a network's layers: sequences of matrices, random matrices and activations."""

from collections.abc import Callable
from typing import Any

import sympy
from sympy.core.symbol import Str


class Labelled(sympy.MatrixExpr):
    """The matrix that a label names: a term of a sequence, or a random symbol."""

    @property
    def label(self) -> sympy.Expr:
        return self.args[0]

    @property
    def shape(self) -> tuple[sympy.Expr, sympy.Expr]:
        return self.args[1], self.args[2]

    def _sympystr(self, printer: Any) -> str:
        return printer._print(self.label)

    def _latex(self, printer: Any) -> str:
        return printer._print(self.label)


class Matrices:
    """A sequence of matrices of one shape, with any number of subscripts. A vector has one column.

    >>> n, l = sympy.symbols("n l", integer=True, positive=True)
    >>> W, b = Matrices("W", n, n), Matrices("b", n, 1)
    >>> (W[l] * b[l - 1]).shape
    (n, 1)

    Args:
        name: how it is displayed.
        rows: the number of rows of each.
        columns: the number of columns of each.
        random: whether they are random matrices. The only one of its name is then `W[()]`.
    """

    def __init__(self, name: str, rows: Any, columns: Any, *, random: bool = False) -> None:
        self.name = name
        self.shape = rows, columns
        self._label = sympy.Symbol(name)
        if random:
            from sympy.stats.rv import RandomSymbol  # it is slow to import

            self._label = RandomSymbol(self._label)

    def __getitem__(self, subscripts: Any) -> Labelled:
        if subscripts != ():
            return Labelled(sympy.IndexedBase(self._label)[subscripts], *self.shape)
        if isinstance(self._label, sympy.Symbol):
            raise ValueError(f"{self.name} needs a subscript. A single fixed matrix is a sympy.MatrixSymbol")
        return Labelled(self._label, *self.shape)


class Activated(sympy.MatrixExpr):
    """A matrix with an `Activation` applied. The arguments are its name, the matrix, and any formula."""

    @property
    def shape(self) -> tuple[sympy.Expr, sympy.Expr]:
        return self.args[1].shape

    def _sympystr(self, printer: Any) -> str:
        return f"{self.args[0].name}({printer._print(self.args[1])})"

    def _latex(self, printer: Any) -> str:
        name = printer._print(sympy.Symbol(self.args[0].name))
        return rf"{name}\left({printer._print(self.args[1])}\right)"


class Activation:
    """A function that is applied to each entry of a matrix.

    >>> relu = Activation("relu", lambda t: sympy.Max(t, 0))
    >>> relu(sympy.MatrixSymbol("z", 3, 1))
    relu(z)

    Args:
        name: how it is displayed.
        formula: its value at a real symbol. Without one, it is any function with slopes between -1 and 1,
            and the same one wherever this name occurs.
    """

    def __init__(self, name: str, formula: Callable[[sympy.Symbol], sympy.Expr] | None = None) -> None:
        entry = sympy.Dummy("t", real=True)
        self.name = name
        self._formula = [] if formula is None else [sympy.Lambda(entry, formula(entry))]

    def __call__(self, matrix: sympy.MatrixExpr) -> Activated:
        if not isinstance(matrix, sympy.MatrixExpr):
            raise TypeError(f"{self.name} takes a matrix or a vector, not {matrix!r}")
        return Activated(Str(self.name), matrix, *self._formula)
