"""What a claim can say of sympy matrix expressions, beside sympy's own `Trace`, `Determinant` and `Q`."""

from typing import Any

import sympy
from sympy.logic.boolalg import BooleanFunction


def _require_matrices(name: str, *arguments: sympy.Basic) -> None:
    for argument in arguments:
        if not isinstance(argument, sympy.MatrixExpr):
            raise TypeError(f"{name} takes an expression in sympy.MatrixSymbol, not {argument!r}")


class Norm(sympy.Function):
    nargs = 1
    is_commutative = True
    is_real = True
    is_nonnegative = True
    subscript = ""

    @classmethod
    def eval(cls, matrix: sympy.Basic) -> None:
        _require_matrices(cls.__name__, matrix)

    def _eval_evalf(self, precision: int) -> None:
        """A norm has no value until its matrices have."""

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        subscript = f"_{{{self.subscript}}}" if self.subscript else ""
        power = "" if exp is None else f"^{{{exp}}}"
        return rf"\left\lVert {printer._print(self.args[0])} \right\rVert{subscript}{power}"


class norm(Norm):
    """The Euclidean norm of a vector, a `MatrixSymbol` with one column; of a matrix, the spectral norm.

    >>> x = sympy.MatrixSymbol("x", sympy.Symbol("n", integer=True, positive=True), 1)
    >>> norm(2 * x) >= norm(x)
    norm(2*x) >= norm(x)
    """


class spectral(Norm):
    """The largest singular value of a matrix expression. For a column, the Euclidean norm.

    >>> A = sympy.MatrixSymbol("A", 3, 5)
    >>> spectral(A.T * A) <= spectral(A) ** 2
    spectral(A.T*A) <= spectral(A)**2
    """

    subscript = "2"


class frobenius(Norm):
    """The root of the sum of the squared entries of a matrix expression.

    >>> A = sympy.MatrixSymbol("A", 3, 5)
    >>> spectral(A) <= frobenius(A)
    spectral(A) <= frobenius(A)
    """

    subscript = "F"


class nuclear(Norm):
    """The sum of the singular values of a matrix expression.

    >>> A = sympy.MatrixSymbol("A", 3, 5)
    >>> nuclear(A) <= 3 * spectral(A)
    nuclear(A) <= 3*spectral(A)
    """

    subscript = "*"


class inner(sympy.Function):
    """The inner product of two vectors, or of two matrices of one shape: the trace of xᵀy.

    >>> x, y = (sympy.MatrixSymbol(name, sympy.Symbol("n", integer=True, positive=True), 1) for name in "xy")
    >>> inner(x, y) <= norm(x) * norm(y)
    inner(x, y) <= norm(x)*norm(y)
    """

    nargs = 2
    is_commutative = True
    is_real = True

    @classmethod
    def eval(cls, first: sympy.Basic, second: sympy.Basic) -> None:
        _require_matrices("inner", first, second)
        if first.shape != second.shape:
            raise ValueError(f"inner takes two of one shape, not {first.shape} and {second.shape}")

    def _eval_evalf(self, precision: int) -> None:
        """An inner product has no value until its vectors have."""

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        first, second = map(printer._print, self.args)
        power = "" if exp is None else f"^{{{exp}}}"
        return rf"\left\langle {first}, {second} \right\rangle{power}"


class semidefinite(BooleanFunction):
    """That a square matrix expression is symmetric, with no negative eigenvalue.

    So A ⪯ B is `semidefinite(B - A)`.

    >>> A = sympy.MatrixSymbol("A", 3, 5)
    >>> semidefinite(A.T * A)
    semidefinite(A.T*A)
    """

    nargs = 1

    @classmethod
    def eval(cls, matrix: sympy.Basic) -> None:
        _require_matrices("semidefinite", matrix)
        if matrix.rows != matrix.cols:
            raise ValueError(f"semidefinite takes a square matrix, not one of shape {matrix.shape}")

    def _latex(self, printer: Any) -> str:
        return rf"{printer._print(self.args[0])} \succeq 0"
