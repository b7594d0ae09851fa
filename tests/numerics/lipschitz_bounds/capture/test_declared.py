"""A declaration is tried before it is believed."""

import math

import pytest
import torch
from torch import nn

from numerics import UnsupportedModel, lipschitz
from numerics.lipschitz_bounds import DeclaredOperator, recheck
from numerics.lipschitz_bounds.graph.nodes import evaluate

FALSE = [
    (DeclaredOperator(torch.tanh, norm=1), "not linear"),
    (DeclaredOperator(torch.neg, norm=1, adjoint=torch.clone), "not its adjoint"),
    (DeclaredOperator(torch.neg, norm=0.99), "above the declared"),
    (DeclaredOperator(lambda x: x.detach(), norm=1), "give its adjoint"),
    (DeclaredOperator(lambda x: (x, x), norm=2), "one real or complex tensor"),
    (DeclaredOperator(lambda x: x.long(), norm=1), "one real or complex tensor"),
]


@pytest.mark.parametrize(("operator", "reason"), FALSE)
def test_a_false_declaration_is_refused(operator, reason, graph_of):
    with pytest.raises(UnsupportedModel, match=reason):
        graph_of(operator.forward, (3,))


@pytest.mark.parametrize("function", [torch.fft.fft, torch.neg, lambda x: 0 * x])
def test_the_graph_applies_the_operator(function, graph_of):
    x = torch.tensor([[1.0, -2, 4]], dtype=torch.float64)
    operator = DeclaredOperator(function, norm=2)
    expected = torch.view_as_real(function(x)) if function(x).is_complex() else function(x)
    assert torch.allclose(evaluate(graph_of(operator.forward, (3,)), x)[-1], expected.flatten(1))


def test_an_adjoint_gets_inputs_in_the_shape_of_the_output(graph_of):
    x = torch.tensor([[1.0, -2, 4]], dtype=torch.float64)
    operator = DeclaredOperator(lambda x: x.repeat(1, 2), norm=2, adjoint=lambda y: y[:, :3] + y[:, 3:])
    graph = graph_of(lambda x: operator.adjoint(operator(x)), (3,))
    assert torch.allclose(evaluate(graph, x)[-1], 2 * x)


@pytest.mark.parametrize("norm", [-1, math.inf, math.nan])
def test_a_norm_is_finite_and_not_negative(norm):
    with pytest.raises(ValueError, match="finite and not negative"):
        DeclaredOperator(torch.neg, norm=norm)


def test_an_adjoint_must_be_given():
    with pytest.raises(ValueError, match="no adjoint"):
        DeclaredOperator(torch.neg, norm=1).adjoint(torch.ones(1, 3))


class Sampling(nn.Module):
    """Where `mask` is false, the tanh is at its steepest."""

    def forward(self, x, mask):
        return (x - 3 - DeclaredOperator(lambda z: z * mask, norm=1)(x)).tanh()


class Fixed(nn.Module):
    def forward(self, x, y):
        return DeclaredOperator(torch.neg, norm=1)(x).tanh() + y


@pytest.mark.parametrize("where", [{"box": (2.9, 3.1)}, {"center": [3.0, 3.0], "radius": 0.1}])
def test_a_local_bound_holds_for_every_mask_that_the_operator_reads(where):
    x = torch.zeros(1, 2)
    assert lipschitz(Sampling(), seconds=0, example_inputs=(x, x == 0), **where).upper >= 1


def test_an_operator_that_reads_no_other_input_keeps_its_local_bound():
    x = torch.zeros(1, 2)
    assert lipschitz(Fixed(), seconds=0, example_inputs=(x, x), center=[3.0, 3.0], radius=0.1).upper < 0.02


class Normalised(nn.Module):
    """Divides by the operator's row sums, which are 0 where `mask` is false."""

    def __init__(self, masked):
        super().__init__()
        self.masked = masked

    def forward(self, x, mask):
        operator = DeclaredOperator(lambda z: self.masked(z, mask), norm=1)
        return x / (operator(torch.ones(1, 2)) + 0.1)


def test_an_operator_on_a_constant_is_watched_as_the_model_is():
    x = torch.zeros(1, 2)
    in_numpy = Normalised(lambda z, mask: torch.from_numpy(z.numpy() * mask.numpy()))
    with pytest.raises(UnsupportedModel, match="depends on the input"):
        lipschitz(in_numpy, seconds=0, example_inputs=(x, x == 0))
    assert lipschitz(Normalised(torch.mul), seconds=0, example_inputs=(x, x == 0)).upper == pytest.approx(10)


class Stored(nn.Module):
    """Its operator reads the mask of the current call, which has a batch axis."""

    def __init__(self):
        super().__init__()
        self.operator = DeclaredOperator(self.masked, norm=1, adjoint=self.masked)

    def masked(self, z):
        return z * self.mask

    def forward(self, x, mask, later=None):
        self.mask = mask
        measured = self.operator(x)
        self.mask = mask if later is None else later
        return (x - 1.5 * self.operator.adjoint(measured)).tanh()


def test_an_operator_may_read_a_mask_that_the_model_has_stored():
    x = torch.zeros(1, 4)
    bracket = lipschitz(Stored(), seconds=0, example_inputs=(x, torch.tensor([[True, False, True, True]])))
    assert 0.99 < bracket.lower <= 1 <= bracket.upper
    assert recheck(Stored(), bracket.certificate) == pytest.approx(bracket.upper)


def test_an_operator_that_changes_between_its_uses_is_refused():
    """With the masks 1 and -1, the constant is 2.5."""
    ones = torch.ones(1, 4)
    with pytest.raises(UnsupportedModel, match="between its uses"):
        lipschitz(Stored(), seconds=0, example_inputs=(ones, ones, ones))
