"""Weights are moved to the CPU before they are widened: from MPS, one call for both can give zeros."""

import pytest
import torch

import nets
from nets import constructions


class NoDoubles(torch.Tensor):
    """A tensor on a device that has no float64."""

    @classmethod
    def __torch_function__(cls, func, types, args=(), kwargs=None):
        result = super().__torch_function__(func, types, args, kwargs or {})
        if isinstance(result, torch.Tensor) and result.dtype == torch.float64:
            pytest.fail(f"{func.__name__} widens on the device")
        return result.as_subclass(torch.Tensor) if func is torch.Tensor.cpu else result


def test_a_window_of_the_wave_network():
    net = nets.WaveORNN(4, 2)
    expected = net.window(2).state_dict()
    for name, weights in list(net.core.named_parameters()):
        setattr(net.core, name, torch.nn.Parameter(weights.detach().as_subclass(NoDoubles)))
    torch.testing.assert_close(net.window(2).state_dict(), expected)


def test_fixed_parts_and_the_arguments_of_a_construction():
    matrix = torch.tensor([[1.0, 2], [3, 4]])
    on_device = matrix.as_subclass(NoDoubles)
    assert nets.ORNN(2, 1, fixed={"B0": on_device}).fixed.dense[0].equal(matrix)
    assert constructions.horner(on_device[0], on_device[1])(torch.eye(2).double()).tolist() == [9, 12]
