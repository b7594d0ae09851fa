"""Exact proofs that an activation pattern of a piecewise-linear network does not occur.

A pattern gives each hinge the sign 1, -1 or 0 (open). Once all earlier hinges have signs, a hinge's input is
an affine function of x, and its sign a constraint a . (x, 1) > 0. By Gordan's theorem the constraints have no
common solution if a non-negative combination of the rows a is zero. Floats suggest one; integers check it.
"""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import cast

import numpy as np

from numerics.lipschitz_bounds.core.scope import Scope
from numerics.lipschitz_bounds.graph.curves import Hinge
from numerics.lipschitz_bounds.graph.nodes import Affine, Graph, GraphNode, gates

# Up to this many inputs, the box around a ball counts among the constraints. It adds two for each.
MAX_BOXED_INPUTS = 64
# Branches share their ancestors, so this many sets of exact rows, and of verdicts, are remembered.
REMEMBERED_ROWS = 1 << 10
REMEMBERED_VERDICTS = 1 << 16


@dataclass(frozen=True, eq=False)
class _Numbers:
    """A network's coefficients as multiples of 1 / `one`: floats, or Python integers.

    Each of the `nodes` has its matrices and its offset, or nothing if it is not affine.
    """

    one: int
    domain: np.ndarray
    nodes: list[list[np.ndarray]]


class Cells:
    """The cells of a graph of affine maps and hinges. The constraints are the domain's, then the hinges'.

    Attributes:
        left: each hinge's slope on its negative side.
        layers: the number of each hinge's gate.
        settled: the sign of a hinge that has one slope on the whole domain, and else 0. It is no constraint.
    """

    def __init__(self, graph: Graph, scope: Scope) -> None:
        self.graph = graph
        self._any_biases = scope.any_biases
        layers = gates(graph)
        self.left = np.concatenate([cast(Hinge, gate.activation).left.expand(gate.size) for gate in layers])
        self.layers = np.repeat(np.arange(len(layers)), [gate.size for gate in layers])
        low, high = np.concatenate([gate.slope_range for gate in layers], axis=1)
        self.settled = np.select([low != high, low == 1], [0, 1], -1).astype(np.int8)
        self._floats = _Numbers(1, _domain(graph[0].size, scope), list(map(_coefficients, graph)))
        self.constraints = len(self._floats.domain) + len(self.left)
        self._remembered_rows = lru_cache(REMEMBERED_ROWS)(self._exact_rows)
        self._remembered_cancels = lru_cache(REMEMBERED_VERDICTS)(self._cancels)

    def rounded_rows(self, patterns: np.ndarray) -> np.ndarray:
        """The constraints (batch, constraints, size + 1) in floats; zero where a hinge gives none."""
        return self._rows(patterns, self._floats, len(self.left)) * self._signs(patterns)[..., None]

    def excludes(self, pattern: np.ndarray, conflict: np.ndarray) -> bool:
        """Whether the constraints in the mask `conflict` prove that `pattern` holds on no open set."""
        if self._any_biases:
            return False
        (places,) = conflict.nonzero()
        signs = self._signs(pattern[None])[0, places]
        if not len(places) or not signs.all():
            return False
        layer = self.layers[max(0, places[-1] - len(self._floats.domain))]
        earlier = pattern * (self.layers < layer)
        return self._remembered_cancels(earlier.tobytes(), int(layer), tuple(places), signs.tobytes())

    @cached_property
    def _integers(self) -> _Numbers:
        arrays = [self._floats.domain, self.left, *(array for node in self._floats.nodes for array in node)]
        one = max(Fraction(value).denominator for array in arrays for value in np.unique(array))
        nodes = [[_whole(array, one) for array in node] for node in self._floats.nodes]
        return _Numbers(one, _whole(self._floats.domain, one), nodes)

    def _rows(self, patterns: np.ndarray, numbers: _Numbers, count: int) -> np.ndarray:
        """Rows (batch, constraints, size + 1) for the domain and the first `count` hinges, or a few more.

        Those after a layer with open hinges mean nothing.
        """
        size = self.graph[0].size
        slopes = np.where(patterns > 0, 1.0, self.left)
        slopes = slopes if numbers is self._floats else _whole(slopes, numbers.one)
        identity = np.eye(size, size + 1, dtype=int).astype(slopes.dtype)
        # Each node is (matrices, denominator), and acts on (x, 1). Denominators are powers of two.
        maps = [(identity[None].repeat(len(slopes), 0), 1)]
        rows = [numbers.domain[None].repeat(len(slopes), 0)]
        for node, arrays in zip(self.graph[1:], numbers.nodes[1:], strict=True):
            inputs = [maps[source] for source in node.sources]
            common = max(denominator for _, denominator in inputs)
            if arrays:
                *matrices, offset = arrays
                terms = zip(matrices, inputs, strict=True)
                first, *others = (matrix @ x * (common // denominator) for matrix, (x, denominator) in terms)
                total = sum(others, first)
                total[..., -1] += offset * common
            else:
                ((arguments, _),) = inputs
                rows.append(arguments)
                count -= node.size
                if count <= 0:
                    break
                total = slopes[:, : node.size, None] * arguments
                slopes = slopes[:, node.size :]
            maps.append((total, common * numbers.one))
        return np.concatenate(rows, 1)

    def _signs(self, patterns: np.ndarray) -> np.ndarray:
        """Signs (batch, constraints); 0 for a hinge that is open, settled, or follows an open layer."""
        first_open = np.where(patterns == 0, self.layers, self.layers[-1]).min(1, keepdims=True)
        domain = np.ones((len(patterns), len(self._floats.domain)), np.int8)
        return np.hstack([domain, patterns * ((self.settled == 0) & (self.layers <= first_open))])

    def _exact_rows(self, earlier: bytes, layer: int) -> np.ndarray:
        pattern = np.frombuffer(earlier, np.int8)
        return self._rows(pattern[None], self._integers, sum(self.layers <= layer))[0]

    def _cancels(self, earlier: bytes, layer: int, places: tuple[int, ...], signs: bytes) -> bool:
        unsigned = self._remembered_rows(earlier, layer)[list(places)]
        rows = unsigned * np.frombuffer(signs, np.int8).astype(object)[:, None]
        shares = _dependence(rows)
        return bool((shares >= 0).all() and not (shares @ rows).any() and rows[shares > 0].any())


def _domain(size: int, scope: Scope) -> np.ndarray:
    """The rows of 1 > 0, of a box that holds the ball, and of the scope's own box."""
    ball = scope.ball
    rows = [np.eye(1, size + 1, size)]
    if ball and size <= MAX_BOXED_INPUTS:
        for sign in (-1, 1):
            limits = np.nextafter(ball.radius - sign * ball.center.numpy(), np.inf)
            rows.append(np.column_stack([sign * np.eye(size), limits]))
    if scope.box and size <= MAX_BOXED_INPUTS:
        box = scope.box.flat(scope.shape)
        for sign, ends in ((1, box.low.numpy()), (-1, box.high.numpy())):
            rows.append(np.column_stack([sign * np.eye(size), -sign * ends])[np.isfinite(ends)])
    return np.vstack(rows)


def _coefficients(node: GraphNode) -> list[np.ndarray]:
    if not isinstance(node, Affine):
        return []
    return [*(term.matrix().numpy() for term in node.terms), node.offset.numpy()]


def _whole(array: np.ndarray, one: int) -> np.ndarray:
    """array * one as Python integers, for a power of two `one` that leaves no fraction."""
    ratios = map(float.as_integer_ratio, array.ravel().tolist())
    return np.array([top * (one // bottom) for top, bottom in ratios], object).reshape(array.shape)


def _dependence(rows: np.ndarray) -> np.ndarray:
    """Integers y with y @ rows = 0 and a positive last non-zero entry, or zeros. Bareiss's elimination."""
    scales = np.array([math.gcd(*row) or 1 for row in rows], object)
    table = rows.T // scales
    shares = np.zeros(len(rows), object)
    previous = 1
    for step in range(len(rows)):
        pivots = step + np.flatnonzero(table[step:, step])
        if not len(pivots):
            shares[step] = abs(previous)
            for row in reversed(range(step)):
                shares[row] = -(table[row, row + 1 :] @ shares[row + 1 :]) // table[row, row]
            break
        table[[step, pivots[0]]] = table[[pivots[0], step]]
        pivot = table[step, step]
        rest = table[step + 1 :, step:]
        rest[:] = (rest * pivot - rest[:, :1] * table[step, step:]) // previous
        previous = pivot
    return shares * (math.lcm(*scales) // scales)
