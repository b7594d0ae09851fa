"""The copy computes what the user's model does, and the user's model is left alone."""

from functools import partial
from types import MethodType

import pytest
import torch
from torch import nn

from numerics import UnsupportedModel, lipschitz
from numerics.lipschitz_bounds.capture import copying
from numerics.lipschitz_bounds.capture.copying import float64_copy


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


def test_a_changed_attribute_of_the_original_is_undone():
    model = nn.Identity()
    model.gain = 1
    outside = [model]
    model.register_forward_pre_hook(lambda *_: setattr(outside[0], "gain", 2))
    with pytest.raises(UnsupportedModel, match="reaches the original"):
        lipschitz(model, (2,), 0)
    assert model.gain == 1


def test_a_view_of_the_original_parameters_may_be_read(wrap):
    layer = nn.Linear(1, 1)
    outside = [layer]
    assert lipschitz(wrap(lambda x, _: x + outside[0].weight.T, layer), (1,), 0).upper == pytest.approx(1)


def test_a_function_that_does_not_refer_to_the_model_is_kept(wrap):
    def recursive(x):
        return x if x is not None else recursive(0)

    assert float64_copy(wrap(recursive))[0].function is recursive


def holding(tensor):
    model = nn.Identity()
    model.register_buffer("table", tensor)
    return model


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (nn.LazyLinear(1), "no values yet"),
        (nn.Linear(1, 1, device="meta"), "no values yet"),
        (holding(torch.tensor([0, torch.nan])), "table holds NaN"),
        (nn.Linear(9, 1), "too large: 10 parameters"),
    ],
)
def test_tensors_that_cannot_be_bounded(model, message, monkeypatch):
    monkeypatch.setattr(copying, "MAX_PARAMETERS", 9)
    with pytest.raises(ValueError, match=message):
        float64_copy(model)


def test_a_sparse_parameter_is_copied():
    model = nn.Identity()
    model.table = nn.Parameter(torch.eye(2).to_sparse())
    assert float64_copy(model)[0].table.dtype == torch.float64


@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_a_scripted_module_is_widened():
    assert float64_copy(torch.jit.script(nn.Linear(1, 1)))[0].weight.dtype == torch.float64


def test_a_module_that_copies_itself_wrongly_is_refused():
    class Redrawn(nn.Linear):
        def __deepcopy__(self, memo):
            return Redrawn(2, 2, dtype=torch.float64)

    with pytest.raises(UnsupportedModel, match="weight on the CPU differs"):
        float64_copy(Redrawn(2, 2))


def test_deep_nesting_is_refused():
    model = nn.ReLU()
    for _ in range(128):
        model = nn.Sequential(model)
    assert lipschitz(model, (1,), 0).upper == pytest.approx(1)
    for _ in range(2000):
        model = nn.Sequential(model)
    with pytest.raises(ValueError, match="nested too deeply"):
        lipschitz(model, (1,), 0)
