"""The rules for complex, sparse and logical operations, rows and spellings, each against torch itself."""

import pytest
import torch
import torch.nn.functional as F
from torch import fft

from numerics import UnsupportedModel
from numerics.lipschitz_bounds.capture import sparse_rules
from numerics.lipschitz_bounds.capture.shadow import Tape
from numerics.lipschitz_bounds.core.exceptions import Refusal
from numerics.lipschitz_bounds.graph.nodes import evaluate

X = torch.randn(1, 3, 4, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
W = torch.arange(16, dtype=torch.float64).view(4, 4).sin()
# Two of its entries are given twice.
SPARSE = torch.sparse_coo_tensor(
    [[0, 0, 2, 1, 2], [1, 1, 3, 0, 3]], W.flatten()[1:6], (3, 4), check_invariants=True
)
PLACES = torch.tensor([0, 0, 2, 1])
GRID = 1.5 * W.view(1, 2, 4, 2)


def pairs(x):
    return torch.complex(x, x.flip(-1).roll(1, -2))


def assigned(x, mask, values):
    y = x.clone()
    y[mask] = values
    return y


def sampled(x, grid):
    return F.grid_sample(x[:, None], grid.expand(len(x), -1, -1, -1), "bicubic", "border", align_corners=True)


def row_by_row(function):
    return lambda x: torch.stack([function(matrix) for matrix in x])


def check(function, graph_of):
    expected = function(X.clone())
    expected = torch.view_as_real(expected.resolve_conj()) if expected.is_complex() else expected
    assert torch.allclose(evaluate(graph_of(function, (3, 4)), X.flatten(1))[-1], expected.flatten(1))


COMPLEX = {
    "sums": lambda x: torch.sub(pairs(x).conj(), x, alpha=2j) + (1j - pairs(x)) - (-pairs(x)).conj_physical(),
    "negated view": lambda x: pairs(x).conj().imag + x,
    "products": lambda x: x * pairs(x) * (2 + 1j) + (1j * W[0]).conj() * x,
    "quotients": lambda x: pairs(x) / (1 + 2j) + pairs(x) / (x.abs() + 1),
    "where": lambda x: torch.where(x > 0, pairs(x).conj(), 1j),
    "modulus": lambda x: pairs(x).mean(-1).abs(),
    "matrices": lambda x: (1j * W[:2, :3]) @ pairs(x).conj() @ torch.complex(W, W.T).mH,
}
ROWS = {
    "sort": lambda x: x.sort(-2, descending=True).values.log_softmax(1).softmax(-1),
    "layer norm": lambda x: F.layer_norm(x, (3, 4), W[:3], W[1:]),
    "instance norm": lambda x: F.group_norm(F.instance_norm(x, weight=W[0, 1:]), 1, W[1, 1:]),
    "frozen": lambda x: F.batch_norm(x, W[0, 1:], W[1, 1:].abs()),
    "norms": lambda x: sum(torch.linalg.vector_norm(x, order, -2) for order in (1, 2, torch.inf)),
    "hypot": lambda x: torch.hypot(W[0], x),
}
SPARSE_ONES = {
    "on the left": row_by_row(lambda x: SPARSE @ x.T),
    "on the right": row_by_row(lambda x: x.T @ SPARSE),
    "with a sum": row_by_row(lambda x: torch.sparse.addmm(x[:, :3], SPARSE, x.T, beta=2, alpha=-3)),
    "cumsum": lambda x: x.cumsum(-2),
    "grid": lambda x: sampled(x, GRID),
    "index_add": lambda x: x.index_add(-1, PLACES, x, alpha=2),
    "scatter_add": lambda x: x.scatter_add(-1, PLACES[:3].expand(len(x), 2, 3), x),
    "fold": lambda x: F.fold(x.mT, (1, 6), (1, 4)),
}
LOGIC = {
    "comparisons": lambda x: x * ((x > 0) ^ (x <= W[0]) | ~(x < 0.5) & (x != x.flip(1))),
    "with zeros": lambda x: x * (x[..., :1] > torch.zeros(4)),
    "signs": lambda x: x.copysign(W[1]) * torch.heaviside(x, W[0, 1]),
    "assigned": lambda x: assigned(x, x > 0, 2),
    "table": lambda x: W[0][x.clamp(-3, 3).long()] * x.bool(),
}
SPELT = {
    "variance": lambda x: x.var(-1, correction=0) + x.std((1, 2))[:, None] + sum(torch.var_mean(x, 2)),
    "extremes": lambda x: torch.cat(x.aminmax(dim=-1), 1),
    "fmax": lambda x: x.fmax(W[0]) - 2 * x.fmin(W[1]),
    "others": lambda x: F.glu(x.addcmul(x, W[0], value=2).addcdiv(x, W[1]).expm1().log1p() % 0.7),
}
CASES = {"complex": COMPLEX, "rows": ROWS, "sparse": SPARSE_ONES, "logic": LOGIC, "spelt": SPELT}


@pytest.mark.parametrize(("kind", "name"), [(kind, name) for kind in CASES for name in CASES[kind]])
def test_the_graph_is_the_operation(kind, name, graph_of):
    check(CASES[kind][name], graph_of)


@pytest.mark.parametrize("norm", ["forward", "backward", "ortho"])
@pytest.mark.parametrize("transform", [fft.fftn, fft.ifftn, fft.rfftn, fft.irfftn, fft.hfftn, fft.ihfftn])
def test_complex_transforms_of_any_lengths_and_axes(transform, norm, graph_of):
    signal = torch.clone if transform in (fft.rfftn, fft.ihfftn) else pairs
    sizes = [((5,), (-2,)), ((2, 1), (1, 2)), ((3, 4), (-1, 1))]

    def function(x):
        return torch.cat([transform(signal(x), *size, norm).flatten(1) for size in sizes], 1)

    check(function, graph_of)


def by_statistics(x):
    return torch.batch_norm(x, None, None, W[0, :3].clone(), W[0, 1:].clone(), True, 0.1, 1e-5, False)


REFUSED = {
    "complex": [
        (lambda x: pairs(x) * pairs(x), "both of its complex"),
        (lambda x: x / pairs(x), "divides by a complex"),
        (lambda x: pairs(x).masked_fill(x > 0, 0), "use torch.where"),
    ],
    "rows": [
        (lambda x: F.layer_norm(x, (4,), eps=-1e-9), "eps is negative"),
        (by_statistics, "statistics of its input"),
        (lambda x: torch.batch_norm(x[0], *[None] * 4, True, 0.1, 1e-5, False), "statistics of its input"),
        (lambda x: x.norm(3, -1), "only the orders"),
    ],
    "sparse": [
        (row_by_row(lambda x: (1j * SPARSE) @ pairs(x).T), "must be real"),
        (lambda x: torch.addmm(x[0], SPARSE.to_sparse_csr(), W.to_sparse_csr()), "only one of its factors"),
        (lambda x: sampled(x, GRID + x.mean()), "grid depends"),
        (lambda x: x.index_add(2, (x[0, 0] > 0).long(), x), "indices depend"),
        (lambda x: x.repeat(1, 1, 1025).cumsum(2), "over 4,096"),
    ],
    "logic": [
        (lambda x: x * x.logical_not(), "truth values"),
        (lambda x: x * (x > 0).logical_and(W[0]), "truth values"),
        (lambda x: x * ((x > 0) & True), "truth values"),
        (lambda x: assigned(x, (slice(None), x[0] > 0), 2), "mask depend"),
        (lambda x: x.heaviside(W[0]), "one number"),
        (lambda x: assigned(x, x[..., 0] > 0, 2), "mask depend"),
        (lambda x: x.index_put((x > 0,), W[0, 1:2]), "mask depend"),
        (lambda x: W[(x > 0).long()], "mask depend"),
        (lambda x: x[0, 0][(x > 0).long()], "mask depend"),
        (lambda x: W[0][(x[0, 0] > -1e9,)], "mask depend"),
    ],
    "spelt": [(lambda x: torch.remainder(2, x), "divides by a value")],
}


@pytest.mark.filterwarnings("ignore:Sparse")
@pytest.mark.parametrize(("kind", "place"), [(k, place) for k in REFUSED for place in range(len(REFUSED[k]))])
def test_what_no_rule_covers_is_refused(kind, place, graph_of):
    function, reason = REFUSED[kind][place]
    with pytest.raises(UnsupportedModel, match=reason):
        graph_of(function, (3, 4))


def test_a_sparse_matrix_that_is_too_large_is_refused(graph_of, monkeypatch):
    monkeypatch.setattr(sparse_rules, "MAX_ENTRIES", 8)
    with pytest.raises(UnsupportedModel, match="over 8 coefficients"):
        graph_of(SPARSE_ONES["on the left"], (3, 4))


def test_a_sparse_term_beside_a_product_is_refused():
    arguments = {"self": SPARSE, "mat1": SPARSE, "mat2": W, "beta": 1, "alpha": 1}
    with pytest.raises(Refusal, match="only one of its factors"):
        sparse_rules.sparse_product(Tape(W), arguments, (3, 4))
