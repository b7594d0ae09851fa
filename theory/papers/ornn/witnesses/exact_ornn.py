"""Small ORNNs, basic (10) or general (14)-(15), in exact arithmetic. Counterexamples are computed on them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import sympy

WEIGHTS = ("A0", "B0", "A1", "B1")
BIASES = ("b0", "b1")


def matrix(entries: Any) -> sympy.Matrix:
    """A number as a 1 x 1 matrix, a list as a column, and a list of rows as itself."""
    return sympy.Matrix(entries if isinstance(entries, Sequence | sympy.MatrixBase) else [entries])


def norm(entries: Any) -> sympy.Expr:
    """The Euclidean norm of a vector, or the operator norm of a matrix."""
    array = matrix(entries)
    return array.norm() if 1 in array.shape else sympy.Max(*array.singular_values())


@dataclass(frozen=True)
class ExactLayer:
    """One layer. `fixed` holds matrices and biases by name, and `learned` the pairs (u, v) of (31)-(32).

    Whatever is not named is zero: `ExactLayer({"B0": 1}, {"A1": [(1, 2)]})` has n = 1, B0 = 1 and A1 = 2.

    These weights act on the last state. In a general network, `earlier` holds those for the states before
    it, the nearest first; see `with_memory`.
    """

    fixed: Mapping[str, Any] = field(default_factory=dict)
    learned: Mapping[str, Sequence[tuple[Any, Any]]] = field(default_factory=dict)
    earlier: Sequence["ExactLayer"] = ()

    def __post_init__(self) -> None:
        unknown = (set(self.fixed) - {*WEIGHTS, *BIASES}) | (set(self.learned) - set(WEIGHTS))
        if unknown:
            raise ValueError(f"a layer has no part named {sorted(unknown)}")

    @property
    def lags(self) -> list["ExactLayer"]:
        """The weights for each state that the layer reads, from the last one backwards."""
        return [self, *self.earlier]

    def affine_part(self, index: int, X: sympy.Matrix, past: Sequence[sympy.Matrix]) -> sympy.Matrix:
        """The sum of b + (A + B X) h over the lags: outside the activation at index 0, inside at 1.

        `past` holds the states from the last one backwards. Those before h_0 are zero.
        """
        n = X.rows
        total = sympy.zeros(n, 1)
        for lag in self.lags:
            total += lag.bias(f"b{index}", n)
        for lag, h in zip(self.lags, past, strict=False):
            total += lag.weight(f"A{index}", n) * h + lag.weight(f"B{index}", n) * X * h
        return total

    def learned_part(self, name: str, n: int) -> sympy.Matrix:
        return sum((matrix(u) * matrix(v).T for u, v in self.learned.get(name, ())), sympy.zeros(n))

    def weight(self, name: str, n: int) -> sympy.Matrix:
        return matrix(self.fixed.get(name, sympy.zeros(n))) + self.learned_part(name, n)

    def bias(self, name: str, n: int) -> sympy.Matrix:
        return matrix(self.fixed.get(name, sympy.zeros(n, 1)))

    @property
    def factor_norms(self) -> list[sympy.Expr]:
        pairs = [pair for lag in self.lags for pairs in lag.learned.values() for pair in pairs]
        return [norm(vector) for pair in pairs for vector in pair]

    @property
    def bias_norms(self) -> list[sympy.Expr]:
        return [norm(lag.fixed[name]) for lag in self.lags for name in BIASES if name in lag.fixed]

    @property
    def regulariser(self) -> sympy.Expr:
        """R of this layer, (92)."""
        return sympy.Add(*self.factor_norms) / 2

    @property
    def fixed_size(self) -> sympy.Expr:
        """The left side of (33): the summed norms of the fixed matrices and the biases."""
        return sympy.Add(*(norm(part) for lag in self.lags for part in lag.fixed.values()))


def with_memory(last: ExactLayer, *earlier: ExactLayer) -> ExactLayer:
    """A layer of a general network, from its weights for the last state, the one before, and so on."""
    return replace(last, earlier=earlier)


@dataclass(frozen=True)
class ExactORNN:
    """The layers, the initial state, and the slope of the activation below zero."""

    layers: Sequence[ExactLayer]
    h0: Any = 1
    leak: Any = 0

    def states(self, X: Any) -> list[sympy.Matrix]:
        """h_0, ..., h_L at the input X."""
        X = matrix(X)
        states = [matrix(self.h0)]
        for layer in self.layers:
            linear, inner = (layer.affine_part(index, X, states[::-1]) for index in (0, 1))
            states.append(linear + inner.applyfunc(lambda z: sympy.Max(z, self.leak * z)))
        return states

    def __call__(self, X: Any, truncation: Any = None) -> sympy.Matrix:
        """The output, passed through T_m of (100) if a level m is given."""
        output = self.states(X)[-1]
        if truncation is None:
            return output
        return output.applyfunc(lambda z: sympy.Max(-truncation, sympy.Min(z, truncation)))

    @property
    def regulariser(self) -> sympy.Expr:
        return sympy.Add(*(layer.regulariser for layer in self.layers))

    @property
    def c0(self) -> sympy.Expr:
        """The least c0 >= 1 for which (33) holds."""
        return sympy.Max(1, *(layer.fixed_size for layer in self.layers))

    @property
    def largest_parameter(self) -> sympy.Expr:
        """The largest norm of a factor or a bias: at most 1 exactly on the parameter set Theta, (106)."""
        norms = [size for layer in self.layers for size in (*layer.bias_norms, *layer.factor_norms)]
        return sympy.Max(0, *norms)
