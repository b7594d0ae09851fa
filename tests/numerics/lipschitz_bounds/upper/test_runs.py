"""The discs of words, against the dense matrices of small runs."""

import math

import numpy as np
import pytest
import scipy.sparse
import torch
from torch.nn import functional

from numerics.lipschitz_bounds.core.intervals import Interval
from numerics.lipschitz_bounds.core.sparse import Rounded
from numerics.lipschitz_bounds.core.work import finish
from numerics.lipschitz_bounds.graph.linear_maps import DenseMap, SparseMap
from numerics.lipschitz_bounds.graph.nodes import Affine, GraphNode, Held
from numerics.lipschitz_bounds.graph.operators import Transform
from numerics.lipschitz_bounds.graph.products import Product
from numerics.lipschitz_bounds.upper import runs
from numerics.lipschitz_bounds.upper.chains import Subgraph
from numerics.lipschitz_bounds.upper.runs import RUN, Disc, Mask, Run

INPUT = GraphNode("", "", (2,), ())
FFT = Transform(1, (1,), inverse=False)
INVERSE = Transform(1, (1,), inverse=True)
TURN = [[1, 1], [-1, 1]]


def rounded(rows, error=0.0):
    return Rounded(scipy.sparse.csr_array(np.array(rows, dtype=float)), error)


def sparse(rows):
    return SparseMap.of(rounded(rows).matrix)


def dense(rows, copies=1):
    return DenseMap(torch.tensor(rows, dtype=torch.float64), copies)


def mask(low, high, held=1):
    return Mask(held, (2, 2), Disc.across(low, high))


def affine(*terms):
    """Of pairs (map, source)."""
    maps, sources = zip(*terms, strict=True)
    return Affine("", "", maps[0].shape[:1], sources, maps, torch.zeros(1, dtype=torch.float64))


def run_of(graph, level=math.inf):
    def levels(_):
        yield 0
        return level

    return Run(graph, Subgraph(RUN, 0, len(graph) - 1), levels)


def bound(*nodes, level=math.inf):
    return finish(run_of([INPUT, *nodes], level).bound())


def disc(*word):
    return finish(run_of([INPUT])._disc(word))


def masked(low, high):
    """The nodes 1 and 2: another input within these limits, and its product with the input."""
    held = Held("", "", (2,), (0,), torch.zeros(2))
    ranges = [Interval.everything(2), Interval.of(torch.tensor(low), torch.tensor(high))]
    return held, Product("", "", (2,), (0, 1)).confined(ranges)


ONE = sparse(np.eye(2))


def test_a_disc_holds_its_ends(room):
    assert room(Disc.across(1, 1).radius + 1) >= 1
    assert room(Disc.across(-1, -1).radius + 1) >= 1
    assert room(Disc(-1, 1).size, 2) >= 1


@pytest.mark.parametrize(("identity", "expected"), [(0, 3), (-1, 2), (1, 4)])
def test_a_mask_has_the_range_of_all_its_entries(identity, expected):
    total = affine((ONE, 2), (sparse(identity * np.eye(2)), 0))
    assert bound(*masked([-1, 0], [1, 3]), total) == pytest.approx(expected)
    assert bound(*masked([-3, 0], [1, 0])) == pytest.approx(3)


def test_what_is_no_run(graph_of, picture_of):
    held, product = masked([0, 0], [1, math.inf])
    for nodes in ([held, product], [held, Product("", "", (2,), (0, 1))]):
        with pytest.raises(ValueError, match="unbounded"):
            bound(*nodes)
    for function in (torch.relu, lambda x: x * x.flip(1)):
        with pytest.raises(ValueError, match="do not form"):
            finish(run_of(graph_of(function, (2,))).bound())
    with pytest.raises(ValueError, match="fixed size"):
        run_of(picture_of(torch.neg, (1, None)).graph)


def test_an_activation_of_another_input_is_not_linear():
    graph = [INPUT, masked([0], [1])[0], GraphNode("", "", (2,), (1,))]
    assert not runs.is_linear(graph, {0}, 2)


@pytest.mark.parametrize("kind", [dense, sparse])
def test_thin_maps_are_multiplied_out(kind, monkeypatch):
    nodes = affine((kind([[2, 0], [0, 1]]), 0)), affine((sparse([[1, 2], [0, 0]]), 1))
    assert bound(*nodes) == pytest.approx(8**0.5)
    monkeypatch.setattr(runs, "MAX_FAN", 1)
    assert bound(*nodes) >= 2 * 5**0.5


def test_a_wide_dense_map_gets_its_exact_norm(monkeypatch):
    monkeypatch.setattr(runs, "MAX_FAN", 2)
    assert bound(affine((dense([*TURN, [0, 0]]), 0))) == pytest.approx(2**0.5)


@pytest.mark.parametrize(("level", "expected"), [(math.inf, 2), (1.9, 2), (2.25, 1.5), (9, 2)])
def test_a_level_counts_only_if_it_is_proved(level, expected):
    assert bound(affine((sparse(TURN), 0)), level=level) == pytest.approx(expected)


def test_only_a_map_whose_entries_share_rows_and_columns_takes_a_level():
    """A certificate lists the levels in the order in which they are asked for."""
    asked = []

    def levels(matrix):
        asked.append(matrix)
        yield 0
        return math.inf

    run = Run([INPUT], Subgraph(RUN, 0, 0), levels)
    turn = rounded(TURN)
    finish(run._product((rounded([[1, 1]]), rounded([[1], [1]]), turn, turn)))
    assert asked == [turn]


def test_words_that_are_not_square_add_their_norms():
    total = affine((sparse([[1, 0]]), 0), (sparse([[0, 2]]), 1))
    assert bound(affine((FFT, 0)), total) == pytest.approx(3)


def test_a_single_word_is_not_shifted():
    assert bound(affine((sparse([[1, 0], [3, 0]]), 0))) == pytest.approx(10**0.5)


def test_the_sum_of_the_discs_is_rounded_up(room, units, monkeypatch):
    def exactly_one(self, word):
        yield 0
        return 1.0

    monkeypatch.setattr(Run, "_product", exactly_one)
    assert room(bound(affine((FFT, 0)))) > units(1)


def test_the_size_of_a_run_is_limited(graph_of, monkeypatch):
    filtered = graph_of(lambda x: functional.conv1d(x, x.new_ones(1, 1, 2)), (1, 3))
    assert finish(run_of(filtered).bound()) == pytest.approx(3**0.5)
    monkeypatch.setattr(runs, "MAX_WRITTEN", 1)
    monkeypatch.setattr(runs, "MAX_WORDS", 1)
    for graph in (filtered, [INPUT, affine((dense(TURN), 0))], [INPUT, affine((FFT, 0), (ONE, 0))]):
        with pytest.raises(ValueError, match="over 1 "):
            finish(run_of(graph).bound())


@pytest.mark.parametrize(
    ("word", "ends"),
    [
        ([mask(1, 3)], (1, 3)),
        ([rounded([[1, 0], [0, 3]])], (1, 3)),
        ([mask(1, 2), rounded(2 * np.eye(2)), mask(1, 2)], (0, 8)),
        ([mask(1, 2), rounded(2 * np.eye(2)), mask(1, 2, held=2)], (-8, 8)),
        ([FFT], (-1, 1)),
        ([FFT, mask(1, 3), INVERSE], (1, 3)),
        ([FFT, mask(1, 3), FFT], (-3, 3)),
        ([FFT, mask(1, 3), rounded(np.eye(2))], (-3, 3)),
        ([rounded(np.eye(2)), mask(1, 3), FFT], (-3, 3)),
        ([rounded([[1, 0], [0, 2]]), mask(1, 1), rounded([[-2, 0], [0, -4]])], (-8, -2)),
        ([rounded([[1, 0], [0, 0]]), mask(1, 3), rounded([[1, 0], [0, 0]])], (0, 3)),
        ([rounded([[1, 0], [0, 0]]), mask(-3, -1), rounded([[1, 0], [0, 0]])], (-3, 0)),
        ([rounded([[1, 0], [0, 0]]), mask(-1, 3), rounded([[1, 0], [0, 0]])], (-1, 3)),
        ([rounded(np.eye(2)), mask(1, 1), rounded([[1, 0], [0, 1.5]])], (1, 1.5)),
        ([rounded(np.eye(2)), mask(1, 1), rounded([[1, 0], [0, -3]])], (-3, 3)),
        ([dense(np.eye(2)), mask(1, 3), dense(np.eye(2))], (0, 3)),
        ([dense(np.eye(2)), mask(1, 3), dense([[1]], copies=2)], (-3, 3)),
        ([dense(np.eye(2)), mask(1, 3), rounded(np.eye(2))], (-3, 3)),
        ([rounded(np.eye(2)), mask(1, 3), dense(np.eye(2))], (-3, 3)),
        ([rounded([[1, 0]]), rounded([[1], [0]]), rounded(np.eye(2))], (-1, 1)),
    ],
)
def test_only_an_adjoint_keeps_the_disc_within(word, ends):
    centre, radius = disc(*word)
    assert (centre - radius, centre + radius) == pytest.approx(ends, abs=1e-9)


def test_a_compressed_disc_allows_for_rounding(room, units, monkeypatch):
    monkeypatch.setattr(runs, "_compressed", lambda *_: Disc(0, 1))
    assert room(disc(FFT, mask(-1, 1), INVERSE).radius) > units(4)
    monkeypatch.setattr(runs, "_compressed", lambda *_: Disc(0, 0))
    assert disc(FFT, mask(0, 0), INVERSE).radius > 1e-200


def test_a_map_of_zeros_has_no_adjoint():
    assert runs._mirror(rounded([[0]]), rounded([[1]])) is None


@pytest.mark.parametrize(
    ("factor", "expected"),
    [(rounded([[3, 1], [1, 3]]), 4), (rounded([[1, 0], [0, 2]]), 1), (rounded([[1, 2]]), 0), (FFT, 1)],
)
def test_the_least_eigenvalue_is_not_overstated(factor, expected):
    assert expected - 1e-9 <= runs._least_square(factor) <= expected


def test_the_least_eigenvalue_allows_for_errors(room, units, monkeypatch):
    assert runs._least_square(rounded([[1]], error=0.1)) <= 0.81
    gram = rounded([[1]]).after(rounded([[1]]))
    inherited = room(1 + gram.plus(1, gram).error / 2)
    assert -room(runs._least_square(rounded([[1]]))) >= inherited + units(1)
    monkeypatch.setattr(runs, "MAX_WRITTEN", 0)
    assert runs._least_square(rounded([[1]])) == 0
