"""Random expressions: the rewritten graph is the same function, and no chord is steeper than its bound."""

import math
import random

import pytest
import torch
import torch.nn.functional as F

from numerics.lipschitz_bounds.core.input_norms import EuclideanNorm
from numerics.lipschitz_bounds.core.scope import Box, Neighbourhood, Scope
from numerics.lipschitz_bounds.graph.nodes import evaluate
from numerics.lipschitz_bounds.graph.rewriting.passes import rewritten
from numerics.lipschitz_bounds.upper.composition import GraphProof
from numerics.lipschitz_bounds.upper.narrowing import narrowed

LEVELS = torch.tensor([0.5, -1.25], dtype=torch.float64)
UNARY = [
    *(torch.relu, torch.abs, torch.sign, torch.tanh, torch.sigmoid, torch.sin, F.silu, F.softshrink),
    lambda a: a - LEVELS,
    lambda a: -2 * a,
    lambda a: a.clamp(-1, 0.5),
    lambda a: (-a * a).exp(),
    lambda a: 1 / (1 + a.abs()),
    lambda a: (a.square() + 0.25).sqrt(),
    lambda a: a.flip(1),
    lambda a: a.sort().values,
    lambda a: F.pad(a[:, 1:], (1, 0), value=0.75),
    lambda a: a / (a.norm(dim=1, keepdim=True) + 0.5),
]
BINARY = [
    *(torch.add, torch.sub, torch.mul, torch.maximum, torch.minimum),
    lambda a, b: torch.where(a > b, a, b),
    lambda a, b: torch.where(a > 0, a, b),
    lambda a, b: (a >= 0) * b,
]


def expression(draw, depth):
    if not depth:
        return lambda x: x
    first = expression(draw, depth - 1)
    if draw.random() < 0.5:
        outer = draw.choice(UNARY)
        return lambda x: outer(first(x))
    join = draw.choice(BINARY)
    second = expression(draw, draw.randrange(depth))
    return lambda x: join(first(x), second(x))


def check(seed, graph_of):
    """Whether there was a bound to test."""
    draw = random.Random(seed)
    function = expression(draw, draw.choice([2, 3, 4]))
    graph = rewritten(graph_of(function, (2,)))
    generator = torch.Generator().manual_seed(seed)
    noise = torch.randn(2, 2000, 2, dtype=torch.float64, generator=generator)
    # Half of the points lie on a grid, which holds the kinks and the ties.
    first = torch.cat([3 * noise[0, :1000], (6 * noise[0, 1000:]).round() / 4])
    pairs = torch.stack([first, first + 1e-4 * noise[1]])
    centre = torch.tensor([0.6, -0.2], dtype=torch.float64)
    scope = draw.choice(
        [
            Scope((2,), EuclideanNorm()),
            Scope((2,), EuclideanNorm(), box=Box.checked((-1, 2), (2,))),
            Scope((2,), EuclideanNorm(), Neighbourhood(centre, 0.9)),
        ]
    )
    pairs = pairs[:, scope.contains(pairs[0], 0) & scope.contains(pairs[1], 0)]
    upper = GraphProof(narrowed(graph, scope)).upper
    if math.isfinite(upper):
        assert torch.allclose(evaluate(graph, pairs[0])[-1], function(pairs[0]), atol=1e-9)
        rises = (function(pairs[0]) - function(pairs[1])).norm(dim=1)
        assert (rises <= upper * (pairs[0] - pairs[1]).norm(dim=1) + 1e-11).all()
    return math.isfinite(upper)


@pytest.mark.parametrize("first", [0, 15])
def test_random_expressions(first, graph_of):
    assert sum(check(seed, graph_of) for seed in range(first, first + 15)) >= 5
