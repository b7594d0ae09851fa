"""Other devices are imitated: the tests run on the CPU."""

import copy

import pytest
import torch
from torch import nn

import nets
from numerics import lipschitz, risk_bound
from numerics.devices import cpu_copy
from numerics.jacobians import norm_chain
from numerics.lipschitz_bounds import recheck
from numerics.risk.pac_bayes import pac_bayes_bound


class WithoutFloat64(torch.Tensor):
    """As on Apple's MPS with torch 2.14.0: asked for float64, it returns zeros. `cpu` leaves the device."""

    @classmethod
    def __torch_function__(cls, func, types, args=(), kwargs=None):
        result = super().__torch_function__(func, types, args, kwargs or {})
        if func is torch.Tensor.cpu:
            return cls.transferred(result.as_subclass(torch.Tensor))
        if func in (torch.Tensor.to, torch.Tensor.double) and result.dtype == torch.float64:
            return torch.zeros(result.shape, dtype=torch.float64)
        return result

    @staticmethod
    def transferred(tensor):
        return tensor


class Lossy(WithoutFloat64):
    @staticmethod
    def transferred(tensor):
        return tensor / 2


def moved(model, device):
    model = copy.deepcopy(model)
    for module in model.modules():
        for name, parameter in list(module.named_parameters(recurse=False)):
            setattr(module, name, nn.Parameter(parameter.detach().as_subclass(device)))
    return model


def graph_bound(place):
    return lipschitz(place(nn.Linear(3, 2)), (3,), 0).upper


def ornn_bound(place):
    return lipschitz(place(nets.ORNN(2, 1)), (2, 2), 0, reproducible=True).upper


def pac_bayes(place):
    model, prior = place(nn.Linear(3, 1)), nn.Linear(3, 1)
    pairs = torch.randn(900, 3), torch.zeros(900, 1)
    return pac_bayes_bound(model, prior, *pairs, loss=squared, loss_max=9, draws=20).upper


def squared(outputs, targets):
    return (outputs - targets).square().sum(1)


def jacobians(place):
    chain = norm_chain(place(nets.MLP([3, 4, 2])), torch.randn(5, 3))
    return [chain.spectral, float(chain.network.max())]


def held_out(place):
    return risk_bound(place(nn.Linear(1, 99)).bias.abs(), 1)


def centre(place):
    return lipschitz(nn.Tanh(), (1,), 0, center=place(nn.Linear(1, 1)).bias, radius=1e-3).upper


@pytest.mark.parametrize("measure", [graph_bound, ornn_bound, pac_bayes, jacobians, held_out, centre])
def test_a_device_changes_no_result_and_a_faulty_copy_is_refused(measure):
    def on(device):
        torch.manual_seed(0)
        return measure(lambda model: moved(model, device))

    assert on(WithoutFloat64) == on(torch.Tensor)
    with pytest.raises(ValueError, match="differs from the original"):
        on(Lossy)


@pytest.mark.filterwarnings("ignore:Sparse CSR")
@pytest.mark.parametrize("layout", [torch.Tensor.clone, torch.Tensor.to_sparse, torch.Tensor.to_sparse_csr])
def test_nan_and_sparse_tensors_are_copied(layout):
    matrix = torch.tensor([[0, torch.nan], [2, 0]])
    torch.testing.assert_close(cpu_copy(layout(matrix), "it").to_dense(), matrix.double(), equal_nan=True)


def test_another_default_device_changes_nothing():
    torch.manual_seed(0)
    models = {(2,): nets.MLP([2, 4, 1]), (2, 2): nets.ORNN(2, 1)}
    prior, pairs = nets.MLP([2, 4, 1]), (torch.randn(9, 2), torch.zeros(9, 1))

    def results():
        brackets = [
            lipschitz(model, shape, 0, center=torch.zeros(shape, device="cpu"), radius=1, reproducible=True)
            for shape, model in models.items()
        ]
        rechecked = list(map(recheck, models.values(), [bracket.certificate for bracket in brackets]))
        return rechecked, pac_bayes_bound(models[2,], prior, *pairs, loss=squared, loss_max=1, draws=2)

    expected = results()
    with torch.device("meta"):
        assert results() == expected
