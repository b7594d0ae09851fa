"""A network of any depth, given by one layer."""

from collections.abc import Callable, Mapping
from typing import Any

import sympy

from theory.language.formulas import Formula, is_random
from theory.layers import Activated, Labelled, Matrices
from theory.notions import for_every

Layer = Callable[[sympy.MatrixExpr], sympy.MatrixExpr]


class Network:
    """The states that a layer makes, one from the other. `net[l]` is the state after layer l.

    `definition` holds the two hypotheses that say so.

    >>> n, l, L = sympy.symbols("n l L", integer=True, positive=True)
    >>> W, x = Matrices("W", n, n), sympy.MatrixSymbol("x", n, 1)
    >>> Network("h", lambda h: W[l] * h, (l, 1, L), start=x).definition
    {'the start of h': Eq(h[0], x), 'the layers of h': for_every(Eq(h[l], W[l]*h[l - 1]), (l, 1, L))}

    Args:
        name: how the states are displayed. Two networks in one claim need different names.
        layer: takes the state before layer l, and returns the one after it.
        layers: the index l, the number of the first layer, and that of the last.
        start: the state before the first layer.
        within: the limits of further subscripts, for a whole family of networks. They precede l.
    """

    def __init__(
        self,
        name: str,
        layer: Layer,
        layers: tuple[Any, Any, Any],
        *,
        start: sympy.MatrixExpr,
        within: tuple[tuple[Any, Any, Any], ...] = (),
    ) -> None:
        if not isinstance(start, sympy.MatrixExpr):
            raise TypeError(f"{name} starts from a vector, such as a sympy.MatrixSymbol, not from {start!r}")
        if len(layers) != 3 or not (isinstance(layers[0], sympy.Symbol) and layers[0].is_integer):
            raise ValueError(f"layers takes (index, first, last) with an integer symbol, not {layers!r}")
        self.layers = layers
        self.start = start
        self.within = within
        self._layer = layer
        labels = [matrix.label for matrix in sympy.Tuple(start, layer(_any_state(start))).atoms(Labelled)]
        self.states = Matrices(name, *start.shape, random=any(map(is_random, labels)))
        self.before = self._state(layers[0] - 1)
        self.step = layer(self.before)
        if self.step.shape != start.shape:
            raise ValueError(f"a layer of {name} turns the shape {start.shape} into {self.step.shape}")

    def __getitem__(self, subscripts: Any) -> Labelled:
        return self.states[subscripts]

    @property
    def definition(self) -> dict[str, Formula]:
        index, first, _ = self.layers
        start = sympy.Eq(self._state(first - 1), self.start, evaluate=False)
        step = for_every(sympy.Eq(self._state(index), self.step, evaluate=False), self.layers)
        for limits in reversed(self.within):
            start = for_every(start, limits)
            step = for_every(step, limits)
        return {f"the start of {self.states.name}": start, f"the layers of {self.states.name}": step}

    def changed(self, name: str, changes: Mapping[sympy.MatrixExpr, sympy.MatrixExpr]) -> "Network":
        """The same network with other inputs or weights, such as `{W[l]: W[l] + U[l]}`."""
        self._require_parts(changes)
        state = _any_state(self.start)
        step = self._layer(state).xreplace(changes)
        return self._like(name, lambda before: step.xreplace({state: before}), self.start.xreplace(changes))

    def derivative(
        self,
        name: str,
        direction: Mapping[sympy.MatrixExpr, sympy.MatrixExpr],
        *,
        slopes: sympy.MatrixExpr | None = None,
    ) -> "Network":
        """The derivatives of the states, by the chain rule, as the matrices in `direction` move at its rates.

        `slopes` stands for the diagonal matrix of the activation's slopes in layer l.
        """
        self._require_parts(direction)
        if len(self.step.atoms(Activated)) > (slopes is not None) or self.start.has(Activated):
            raise ValueError("a derivative needs slopes for the activation, and allows one in each layer")

        def layer(rate: sympy.MatrixExpr) -> sympy.MatrixExpr:
            return _rate(self.step, {**direction, self.before: rate}, slopes)

        return self._like(name, layer, _rate(self.start, direction, slopes))

    def _state(self, index: sympy.Expr) -> Labelled:
        return self.states[*(limits[0] for limits in self.within), index]

    def _like(self, name: str, layer: Layer, start: sympy.MatrixExpr) -> "Network":
        if name == self.states.name:
            raise ValueError(f"the new network needs another name than {name}")
        return Network(name, layer, self.layers, start=start, within=self.within)

    def _require_parts(self, matrices: Mapping[sympy.MatrixExpr, sympy.MatrixExpr]) -> None:
        for matrix in matrices:
            if not sympy.Tuple(self.start, self.step).has(matrix):
                raise ValueError(f"{matrix} occurs neither in the start of {self.states.name} nor in a layer")


def _any_state(like: sympy.MatrixExpr) -> sympy.MatrixSymbol:
    return sympy.MatrixSymbol("the state before the layer", *like.shape)


def _rate(
    matrix: sympy.MatrixExpr, direction: Mapping[sympy.MatrixExpr, sympy.MatrixExpr], slopes: Any
) -> sympy.MatrixExpr:
    still = sympy.ZeroMatrix(*matrix.shape)
    if matrix in direction or not matrix.has(*direction):
        return direction.get(matrix, still)
    if isinstance(matrix, Activated):
        return slopes * _rate(matrix.args[1], direction, slopes)
    if isinstance(matrix, sympy.Transpose):
        return _rate(matrix.arg, direction, slopes).T
    if isinstance(matrix, sympy.MatAdd):
        return sum((_rate(summand, direction, slopes) for summand in matrix.args), still)
    if not isinstance(matrix, sympy.MatMul):
        raise ValueError(f"a derivative knows sums, products, transposes and activations, not {matrix}")
    for place, factor in enumerate(matrix.args):
        if factor.has(*direction):
            moved = _rate(factor, direction, slopes)
            still += sympy.MatMul(*matrix.args[:place], moved, *matrix.args[place + 1 :])
    return still
