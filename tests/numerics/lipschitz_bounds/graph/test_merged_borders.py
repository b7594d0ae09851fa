import pytest
import torch
import torch.nn.functional as F
from torch import nn

from numerics.lipschitz_bounds import recheck
from numerics.lipschitz_bounds.core.certificate import FOLDS_FORMAT
from numerics.lipschitz_bounds.graph.nodes import evaluate
from numerics.lipschitz_bounds.graph.rewriting.merged_borders import BORDER, borders_apart
from numerics.lipschitz_bounds.graph.rewriting.passes import rewritten


def doubled(x):
    return torch.cat([x, x.tanh()], 1)


def padded(x, mode="reflect", pads=(1, 1, 2, 2)):
    return F.pad(x, pads, mode)


def filtered(x, **options):
    kernel = torch.arange(15.0 * x.shape[1], dtype=x.dtype).cos().view(1, -1, 5, 3)
    return F.conv2d(x, kernel, **options).tanh()


def with_a_constant(x, constant):
    return torch.cat([padded(x), constant.to(x).expand(len(x), 1, -1, -1)], 1)


MODELS = {
    "a cat": (lambda x: filtered(padded(doubled(x))), True),
    "replicated": (lambda x: filtered(padded(doubled(x), "replicate")), True),
    "an enlargement": (lambda x: filtered(padded(F.interpolate(x, scale_factor=2))), True),
    "a dilation": (lambda x: filtered(padded(doubled(x), pads=(2,) * 4), dilation=(1, 2)), True),
    "an even constant": (lambda x: filtered(with_a_constant(x, torch.ones(8, 7))), True),
    "an uneven constant": (lambda x: filtered(with_a_constant(x, torch.arange(56.0).view(8, 7))), False),
    "a border alone": (lambda x: filtered(padded(x)), False),
    "a circular border": (lambda x: filtered(padded(doubled(x), "circular")), False),
    "two kinds": (lambda x: filtered(torch.cat([padded(x), padded(x.tanh(), "replicate")], 1)), False),
    "another width": (lambda x: filtered(padded(doubled(x), pads=(2, 0, 2, 2))), False),
    "zeros beyond": (lambda x: filtered(padded(doubled(x)), padding=1), False),
    "no room": (lambda x: filtered(padded(doubled(x), pads=(0, 0, 1, 1))), False),
    "no taps": (lambda x: F.conv2d(doubled(x), x.new_ones(1, 2, 1, 1)), False),
    "the input": (lambda x: F.conv2d(x, x.new_ones(1, 1, 3, 3)).tanh(), False),
    "a filter": (lambda x: filtered(F.conv2d(x, x.new_ones(1, 1, 1, 1), padding=2)), False),
    "a sum": (lambda x: filtered(padded(x) + padded(x.tanh())), False),
    "a linear model": (lambda x: F.conv2d(padded(torch.cat([x, -x], 1)), x.new_ones(1, 2, 5, 3)), False),
}


@pytest.mark.parametrize("name", MODELS)
def test_only_a_true_border_is_taken_apart(name, graph_of):
    function, applies = MODELS[name]
    graph = graph_of(function, (1, 4, 5))
    result = borders_apart(graph)
    assert any(node.operation == BORDER for node in result) == applies
    x = torch.arange(40, dtype=torch.float64).sin().view(2, 20)
    assert torch.equal(evaluate(result, x)[-1], evaluate(graph, x)[-1])


def test_earlier_formats_keep_their_graph(graph_of):
    graph = graph_of(MODELS["a cat"][0], (1, 4, 5))
    assert rewritten(graph, FOLDS_FORMAT) is graph
    assert rewritten(graph) is not graph


def test_a_certificate_of_such_a_graph_has_the_new_format(bound, wrap):
    """Only the rewritten graph, in which the gate is a soft threshold, has a bound."""
    layer = nn.Conv2d(2, 1, 3, padding=1, padding_mode="reflect")
    model = wrap(lambda x, own: own(doubled(x.sign() * (x.abs() - 1).relu())), layer)
    bracket = bound(model, (1, 4, 5))
    assert bracket.certificate.metadata["format"] == 5
    assert recheck(model, bracket.certificate) == pytest.approx(bracket.upper)
