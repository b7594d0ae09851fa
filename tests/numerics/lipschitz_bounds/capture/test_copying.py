"""The copy computes what the user's model does, and the user's model is left alone."""

from functools import partial
from types import MethodType

import pytest
import torch
from torch import nn

from numerics import UnsupportedModel, lipschitz


class Tapped(nn.Module):
    """x + 10 x, whose second term comes through a hook. Having run once, it holds a stale one."""

    def __init__(self, make_hook):
        super().__init__()
        self.layer, self.taps = nn.Linear(2, 2), {}
        self.layer.weight.data = 10 * torch.eye(2)
        self.layer.register_forward_hook(make_hook(self))
        with torch.no_grad():
            self(torch.ones(1, 2))

    def forward(self, x):
        self.layer(x)
        return x + self.taps["layer"]


def nested(model):
    def store(output):
        model.taps["layer"] = output

    return lambda module, inputs, output: store(output)


def through_an_outer_list(model):
    outside = [model]
    return lambda module, inputs, output: outside[0].taps.update(layer=output)


HOOKS = {
    "closure": lambda model: lambda module, inputs, output: model.taps.update(layer=output),
    "nested": nested,
    "default": lambda model: lambda module, inputs, output, taps=model.taps: taps.update(layer=output),
    "keyword": lambda model: lambda *given, store=model.taps.update: store(layer=given[2]),
    "partial": lambda model: partial(lambda key, *given: model.taps.update({key: given[2]}), "layer"),
    "method": lambda model: MethodType(lambda _, *given: model.taps.update(layer=given[2]), model.layer),
}


@pytest.mark.parametrize("name", HOOKS)
def test_a_hook_that_refers_to_the_model_acts_on_the_copy(name):
    model = Tapped(HOOKS[name])
    stale = model.taps["layer"]
    bracket = lipschitz(model, (2,), 0)
    assert (bracket.lower, bracket.upper) == pytest.approx((11, 11))
    assert model.taps["layer"] is stale


def test_a_change_to_the_original_is_refused_and_undone():
    model = Tapped(through_an_outer_list)
    stale = model.taps["layer"]
    with pytest.raises(UnsupportedModel, match="reaches the original"):
        lipschitz(model, (2,), 0)
    assert model.taps["layer"] is stale


def test_a_stale_value_of_the_original_is_refused():
    model = Tapped(HOOKS["closure"])
    outside = [model]
    model.register_forward_hook(lambda module, inputs, output: output + outside[0].taps["layer"])
    with pytest.raises(UnsupportedModel, match="reaches the original"):
        lipschitz(model, (2,), 0)


def test_the_original_parameters_may_be_read_but_not_written(wrap):
    layer = nn.Linear(1, 1, bias=False)
    layer.weight.data.fill_(3)
    outside = [layer]
    assert lipschitz(wrap(lambda x, _: outside[0](x), layer), (1,), 0).upper == pytest.approx(3)
    with pytest.raises(UnsupportedModel, match="reaches the original"):
        lipschitz(wrap(lambda x, _: x * outside[0].weight.data.clamp_(-1, 1), layer), (1,), 0)
    assert layer.weight.item() == 3


def test_a_tensor_that_redefines_operations_is_refused():
    class Opaque(torch.Tensor):
        @classmethod
        def __torch_dispatch__(cls, *_):
            raise NotImplementedError

    model = nn.Identity()
    model.register_buffer("table", torch.Tensor._make_wrapper_subclass(Opaque, (2,)))
    with pytest.raises(UnsupportedModel, match=r"table.*Opaque"):
        lipschitz(model, (2,), 0)
