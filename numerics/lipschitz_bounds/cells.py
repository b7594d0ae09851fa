"""Which activation patterns of a piecewise-linear network occur, with exact proofs for those that do not.

A pattern gives each hinge the sign 1, -1 or 0 (open). Once all earlier hinges have signs, a hinge's input is
an affine function of x, and its sign a constraint a . (x, 1) > 0. By Gordan's theorem the constraints have no
common solution if a non-negative combination of the rows a is zero. Floats suggest one; integers check it.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, lru_cache

import numpy as np
from scipy.optimize import nnls

from .activations import Hinge
from .graph import Affine, Gate, Graph
from .local import Ball


@dataclass(frozen=True, eq=False)
class _Numbers:
    """A network's coefficients as multiples of 1 / `one`: floats, or Python integers."""

    one: int
    domain: np.ndarray
    nodes: list[list[np.ndarray]]


class Cells:
    """The cells of a graph of affine maps and hinges. `left` and `settled` have one entry for each hinge."""

    def __init__(self, graph: Graph, ball: Ball | None, any_biases: bool = False) -> None:
        self.any_biases = any_biases
        self.graph, size = graph, graph[0].size
        gates = [node for node in graph if isinstance(node, Gate)]
        hinges = [node.activation for node in gates if isinstance(node.activation, Hinge)]
        self.left = np.concatenate([h.left.expand(g.size) for h, g in zip(hinges, gates, strict=True)])
        low, high = (
            np.concatenate([getattr(g, end).expand(g.size) for g in gates]) for end in ("low", "high")
        )
        # A hinge that has one slope on the whole domain takes its sign from the start, and is no constraint.
        self.settled = np.where(low != high, 0, np.where(low == 1, 1, -1)).astype(np.int8)
        self.layers = np.repeat(np.arange(len(gates)), [gate.size for gate in gates])
        domain = [np.eye(1, size + 1, size)]
        if ball and size <= 64:
            for sign in (-1, 1):
                limits = np.nextafter(ball.radius - sign * ball.center.numpy(), np.inf)
                domain.append(np.column_stack([sign * np.eye(size), limits]))
        nodes = [
            [*(op.matrix().numpy() for op in node.operators), node.offset.numpy()]
            if isinstance(node, Affine)
            else []
            for node in graph
        ]
        self._floats = _Numbers(1, np.vstack(domain), nodes)
        self.constraints = len(self._floats.domain) + len(self.left)
        self._rows = lru_cache(1024)(self._exact_rows)
        self._cancel = lru_cache(1 << 16)(self._cancels)

    @cached_property
    def _integers(self) -> _Numbers:
        arrays = [self._floats.domain, self.left, *(array for node in self._floats.nodes for array in node)]
        one = max(Fraction(value).denominator for array in arrays for value in np.unique(array))
        nodes = [[_whole(array, one) for array in node] for node in self._floats.nodes]
        return _Numbers(one, _whole(self._floats.domain, one), nodes)

    def _walk(self, patterns: np.ndarray, numbers: _Numbers, count: int) -> np.ndarray:
        """Rows (batch, constraints, size + 1) for the domain and the first `count` hinges, or a few more.

        Those after a layer with open hinges mean nothing.
        """
        size, slopes = self.graph[0].size, np.where(patterns > 0, 1.0, self.left)
        slopes = slopes if numbers is self._floats else _whole(slopes, numbers.one)
        # Each node is (matrices, denominator), and acts on (x, 1). Denominators are powers of two.
        maps = [(np.eye(size, size + 1, dtype=int).astype(slopes.dtype)[None].repeat(len(slopes), 0), 1)]
        rows = [numbers.domain[None].repeat(len(slopes), 0)]
        for node, arrays in zip(self.graph[1:], numbers.nodes[1:], strict=True):
            inputs = [maps[source] for source in node.sources]
            common = max(denominator for _, denominator in inputs)
            if arrays:
                parts = [array @ m * (common // d) for array, (m, d) in zip(arrays[:-1], inputs, strict=True)]
                total = sum(parts[1:], parts[0])
                total[..., -1] += arrays[-1] * common
            else:
                rows.append(inputs[0][0])
                if (count := count - node.size) <= 0:
                    break
                total, slopes = slopes[:, : node.size, None] * inputs[0][0], slopes[:, node.size :]
            maps.append((total, common * numbers.one))
        return np.concatenate(rows, 1)

    def _signs(self, patterns: np.ndarray) -> np.ndarray:
        """Signs (batch, constraints); 0 for a hinge that is open, settled, or follows an open layer."""
        last = np.where(patterns == 0, self.layers, self.layers[-1]).min(1, keepdims=True)
        domain = np.ones((len(patterns), len(self._floats.domain)), np.int8)
        return np.hstack([domain, patterns * ((self.settled == 0) & (self.layers <= last))])

    def examine(
        self, patterns: np.ndarray, *, prove: bool = True
    ) -> Iterator[tuple[np.ndarray | None, np.ndarray | None]]:
        """For each pattern, (a mask of constraints that conflict, a point that seems to meet them all).

        Either is None if it was not found. Without `prove`, a conflict is only likely.
        """
        with np.errstate(all="ignore"):
            rows = self._walk(patterns, self._floats, len(self.left)) * self._signs(patterns)[..., None]
            rows /= np.abs(rows).max(2, keepdims=True)
        systems = np.concatenate([rows, np.ones_like(rows[..., :1])], 2)
        goal = np.eye(1, systems.shape[2], systems.shape[2] - 1)[0]
        for pattern, system, used in zip(patterns, systems, np.isfinite(rows).all(2), strict=True):
            try:
                shares, miss = nnls(system[used].T, goal)
            except RuntimeError:
                yield None, None
                continue
            if miss > 1e-11:
                nearest = shares @ system[used]  # The point of the rows' hull nearest to zero meets them all.
                yield None, nearest[:-2] / nearest[-2] if nearest[-2] > 0 else None
            else:
                conflict = used.copy()
                conflict[used] = shares > 1e-12
                yield conflict if not prove or self.excludes(pattern, conflict) else None, None

    def excludes(self, pattern: np.ndarray, conflict: np.ndarray) -> bool:
        """Whether the constraints in the mask `conflict` prove that `pattern` holds on no open set."""
        if self.any_biases:
            return False
        (places,) = conflict.nonzero()
        signs = self._signs(pattern[None])[0, places]
        if not len(places) or not signs.all():
            return False
        layer = self.layers[max(0, places[-1] - len(self._floats.domain))]
        earlier = pattern * (self.layers < layer)
        return self._cancel(earlier.tobytes(), int(layer), tuple(places), signs.tobytes())

    def _exact_rows(self, earlier: bytes, layer: int) -> np.ndarray:
        return self._walk(np.frombuffer(earlier, np.int8)[None], self._integers, sum(self.layers <= layer))[0]

    def _cancels(self, earlier: bytes, layer: int, places: tuple[int, ...], signs: bytes) -> bool:
        rows = (
            self._rows(earlier, layer)[list(places)] * np.frombuffer(signs, np.int8).astype(object)[:, None]
        )
        shares = _dependence(rows)
        return bool((shares >= 0).all() and not (shares @ rows).any() and rows[shares > 0].any())


def _whole(array: np.ndarray, one: int) -> np.ndarray:
    """array * one as Python integers, for a power of two `one` that leaves no fraction."""
    ratios = map(float.as_integer_ratio, array.ravel().tolist())
    return np.array([top * (one // bottom) for top, bottom in ratios], object).reshape(array.shape)


def _dependence(rows: np.ndarray) -> np.ndarray:
    """Integers y with y @ rows = 0 and a positive last non-zero entry, or zeros. Bareiss's elimination."""
    scales, previous = np.array([math.gcd(*row) or 1 for row in rows], object), 1
    table = rows.T // scales
    shares = np.zeros(len(rows), object)
    for step in range(len(rows)):
        pivots = step + np.flatnonzero(table[step:, step])
        if not len(pivots):
            shares[step] = abs(previous)
            for row in reversed(range(step)):
                shares[row] = -(table[row, row + 1 :] @ shares[row + 1 :]) // table[row, row]
            break
        table[[step, pivots[0]]] = table[[pivots[0], step]]
        rest, pivot = table[step + 1 :, step:], table[step, step]
        rest[:] = (rest * pivot - rest[:, :1] * table[step, step:]) // previous
        previous = pivot
    return shares * (math.lcm(*scales) // scales)
