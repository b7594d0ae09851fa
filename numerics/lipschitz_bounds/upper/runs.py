"""A run of linear maps that is too large for its matrix: sparse ones, FFTs, masks and declared operators.

Thin sparse maps are multiplied out. The run is then a sum of words, in which these alternate with the others.
Each word W gets a disc, |W - c I| <= r, and the discs add. What makes x - A'Ax exact is that A'WA keeps the
disc of W, if |A| <= 1 and the disc holds 0: with D = sqrt(I - A'A), A'WA - c I is the compression of diag(W -
c I, -c I) by the isometry (A; D).
"""

import math
from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np
import scipy.sparse

from numerics.lipschitz_bounds.core.lengths import Length
from numerics.lipschitz_bounds.core.outward import FLOOR, slop, spectral_norm, times, up
from numerics.lipschitz_bounds.core.sparse import MAX_PRODUCTS, SCHUR_STEPS, Band, Rounded
from numerics.lipschitz_bounds.graph.convolution import Convolution
from numerics.lipschitz_bounds.graph.linear_maps import DenseMap, LinearMap, SparseMap
from numerics.lipschitz_bounds.graph.nodes import Graph, moving_nodes
from numerics.lipschitz_bounds.graph.operators import KnownNorm, Transform
from numerics.lipschitz_bounds.graph.products import Product
from numerics.lipschitz_bounds.graph.stencils import Stencil, is_for_every_size
from numerics.lipschitz_bounds.upper.chains import Subgraph, members

RUN = "run"
# A sparse map is thin if no row or column has more entries than this.
MAX_FAN = 160
MAX_WORDS = 8
# A convolution or a dense map is written as a sparse one up to this many entries.
MAX_WRITTEN = 1 << 23
# The model of costs: what an entry takes in a product of sparse matrices, and in one with a vector.
ENTRY_FLOPS = 200
VECTOR_FLOPS = 40

T = TypeVar("T")
Work = Generator[float, None, T]
# The level at which to factorise a matrix's `Band`. One that is not finite skips that.
Levels = Callable[[Rounded], Work[float]]


class Disc(NamedTuple):
    centre: float
    radius: float

    @staticmethod
    def across(low: float, high: float) -> "Disc":
        return Disc((low + high) / 2, (high - low) / 2 + slop(1) * max(-low, high))

    @property
    def size(self) -> float:
        return up(abs(self.centre) + self.radius)


@dataclass(frozen=True)
class Mask:
    """The product with the node `held`, which the input does not move, and whose entries lie in `disc`."""

    held: int
    shape: tuple[int, int]
    disc: Disc


Factor = Rounded | DenseMap | KnownNorm | Mask
# The words of a node: for all factors but the last, in the order in which they act, the last.
Words = dict[tuple[Factor, ...], Rounded]


def is_linear(graph: Graph, moving: set[int], index: int) -> bool:
    node = graph[index]
    return bool(node.linear_maps) or (isinstance(node, Product) and not moving.issuperset(node.sources))


class Run:
    """Bounds a subgraph, with the `levels` of a search or of a certificate.

    Raises ValueError if it is no run.
    """

    def __init__(self, graph: Graph, subgraph: Subgraph, levels: Levels) -> None:
        if is_for_every_size(graph):
            raise ValueError("a run has a fixed size")
        self.graph = graph
        self.subgraph = subgraph
        self.levels = levels
        self._moving = moving_nodes(graph)
        self._multiplied: list[tuple[Factor, ...]] = []
        self._norms: dict[Factor, float] = {}

    def bound(self) -> Work[float]:
        """A second call asks for the levels again, and multiplies nothing out."""
        words = self._multiplied = self._multiplied or (yield from self._words())
        self._norms = {}
        discs = []
        for word in words:
            if len(words) > 1 and word[0].shape[1] == word[-1].shape[0]:
                discs.append((yield from self._disc(word)))
            else:
                discs.append(Disc(0, (yield from self._product(word))))
        total = abs(math.fsum(disc.centre for disc in discs)) + sum(disc.radius for disc in discs)
        return up(total * (1 + slop(len(discs))))

    def _words(self) -> Work[list[tuple[Factor, ...]]]:
        graph = self.graph
        root = self.subgraph.root
        found: dict[int, Words] = {root: {(): Rounded.identity(graph[root].size)}}
        inside = members(graph, self.subgraph, lambda index: is_linear(graph, self._moving, index))
        last_use = {source: index for index in inside for source in graph[index].sources}
        for index in inside:
            total: Words = {}
            for place, source in enumerate(graph[index].sources):
                if source not in found:
                    continue
                yield ENTRY_FLOPS * (graph[index].size + graph[source].size)
                factor = self._factor(index, place)
                for earlier, last in found[source].items():
                    if isinstance(factor, Rounded) and factor.fan <= MAX_FAN:
                        yield ENTRY_FLOPS * min(factor.work(last), MAX_PRODUCTS)
                        _add(total, earlier, factor.after(last))
                    else:
                        _add(total, (*earlier, last, factor), Rounded.identity(factor.shape[0]))
            found = {node: words for node, words in found.items() if last_use[node] > index}
            found[index] = total
        return [(*earlier, last) for earlier, last in found[self.subgraph.target].items()]

    def _factor(self, index: int, place: int) -> Factor:
        node = self.graph[index]
        if isinstance(node, Product):
            if not node.gains or not node.gains[place].isfinite().all():
                raise ValueError("a mask is unbounded")
            low = float(node.ranges[1 - place].low.min())
            high = float(node.ranges[1 - place].high.max())
            return Mask(node.sources[1 - place], (node.size, node.size), Disc.across(low, high))
        linear = node.linear_maps[place]
        if isinstance(linear, KnownNorm) or (
            isinstance(linear, DenseMap) and max(linear.weight.shape) > MAX_FAN
        ):
            return linear
        return _written(linear)

    def _product(self, word: tuple[Factor, ...]) -> Work[float]:
        total = 1.0
        for factor in word:
            total = times(total, (yield from self._norm(factor)))
        return total

    def _norm(self, factor: Factor) -> Work[float]:
        if isinstance(factor, Mask):
            return factor.disc.size
        if isinstance(factor, KnownNorm):
            return factor.bound
        if factor not in self._norms:
            if isinstance(factor, DenseMap):
                yield factor.costs()[-1]
                self._norms[factor] = spectral_norm(factor.weight)
            else:
                self._norms[factor] = yield from self._sparse_norm(factor)
        return self._norms[factor]

    def _sparse_norm(self, rounded: Rounded) -> Work[float]:
        """Schur's test is exact if no two entries share a row, or none a column."""
        if min(int(counts.max()) for counts in rounded.counts) <= 1:
            return rounded.rough_norm()
        yield SCHUR_STEPS * VECTOR_FLOPS * rounded.matrix.nnz
        rough = rounded.rough_norm(SCHUR_STEPS)
        level = yield from self.levels(rounded)
        return min(rough, Band(rounded).norm_at(level)) if math.isfinite(level) else rough

    def _disc(self, word: tuple[Factor, ...]) -> Work[Disc]:
        """That of a square word, from its middle outward."""
        first = word[0]
        if isinstance(first, Mask) and len(word) == 1:
            return first.disc
        if isinstance(first, Rounded) and len(word) == 1:
            centre = sum(_gershgorin(first)) / 2
            return Disc(
                centre, (yield from self._norm(first.plus(-centre, Rounded.identity(first.shape[0]))))
            )
        mirror = _mirror(first, word[-1]) if len(word) > 1 else None
        if mirror is None:
            return Disc(0, (yield from self._product(word)))
        multiple, miss = mirror
        inner = yield from self._disc(word[1:-1])
        norm = yield from self._norm(first)
        centre, radius = _compressed(inner, _least_square(first), times(norm, norm))
        rounding = slop(4) * abs(multiple) * inner.size * norm**2 + FLOOR
        return Disc(multiple * centre, up(abs(multiple) * radius + miss * inner.size * norm + rounding))


def _add(words: Words, earlier: tuple[Factor, ...], last: Rounded) -> None:
    words[earlier] = words[earlier].plus(1, last) if earlier in words else last
    if len(words) > MAX_WORDS:
        raise ValueError(f"a run has over {MAX_WORDS} words")


def _written(linear: LinearMap) -> Rounded:
    if isinstance(linear, SparseMap):
        return Rounded(linear.sparse())
    if isinstance(linear, DenseMap) and linear.copies * linear.weight.numel() <= MAX_WRITTEN:
        return Rounded(linear.as_sparse().sparse())
    if isinstance(linear, Convolution) and linear.flops * linear.groups <= 3 * MAX_WRITTEN:
        batch, _, *lengths = linear.source
        matrix = Stencil.of(linear, tuple(map(Length.fixed, lengths))).sparse([0] * len(lengths))
        return Rounded(scipy.sparse.kron(scipy.sparse.eye_array(batch), matrix, "csr"))
    raise ValueError(f"a linear map has over {MAX_WRITTEN:,} entries")


def _gershgorin(square: Rounded) -> tuple[float, float]:
    """The eigenvalues lie between these, up to rounding."""
    diagonal = square.matrix.diagonal()
    others = abs(square.matrix).sum(1) - abs(diagonal)
    return float((diagonal - others).min()), float((diagonal + others).max())


def _mirror(first: Factor, last: Factor) -> tuple[float, float] | None:
    """A multiple of the first's adjoint, and a bound on its distance from the last; if that is small."""
    if first.shape != last.shape[::-1]:
        return None
    if isinstance(first, KnownNorm | Mask) or isinstance(last, KnownNorm | Mask):
        is_adjoint = first.has_adjoint(last) if isinstance(first, KnownNorm) else first == last
        return (1.0, 0.0) if is_adjoint else None
    if isinstance(first, DenseMap) and isinstance(last, DenseMap) and first.copies == last.copies:
        first, last = (Rounded(scipy.sparse.csr_array(own.weight.numpy())) for own in (first, last))
    if not (isinstance(first, Rounded) and isinstance(last, Rounded)):
        return None
    multiple = float((first.T.matrix * last.matrix).sum() / (np.square(first.matrix.data).sum() + FLOOR**2))
    miss = last.plus(-multiple, first.T).rough_norm()
    return (multiple, miss) if miss < last.rough_norm() / 2 else None


def _least_square(factor: Factor) -> float:
    """A lower bound on the eigenvalues of A'A."""
    if isinstance(factor, Transform):
        return 1.0
    if not isinstance(factor, Rounded) or factor.T.products(factor) > MAX_WRITTEN:
        return 0.0
    gram = factor.T.after(factor)
    twice = gram.plus(1, gram.T)  # It is symmetric, also as rounded.
    low, high = _gershgorin(twice)
    return max(0.0, (low - 2 * slop(twice.fan) * high - twice.error) / 2)


def _compressed(inner: Disc, least: float, most: float) -> Disc:
    """The disc of A'WA, given that of W, if the eigenvalues of A'A lie between `least` and `most`."""
    centre, radius = inner
    with_zero = Disc.across(min(0, centre - radius) * most, max(0, centre + radius) * most)
    by_parts = Disc(centre * (least + most) / 2, abs(centre) * (most - least) / 2 + radius * most)
    return min(with_zero, by_parts, key=lambda disc: disc.radius)
