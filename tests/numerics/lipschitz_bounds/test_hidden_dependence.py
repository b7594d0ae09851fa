"""Models that do something else at another size, or for other values of a second input."""

import pytest
import torch
import torch.nn.functional as F
from torch.nn.utils.rnn import pack_padded_sequence

from numerics import lipschitz
from numerics.lipschitz_bounds import UnsupportedModel


def smoothed(x):
    """It loses the last position of an odd length."""
    return F.interpolate(F.avg_pool1d(x, 2), scale_factor=2)


def stretched_to(y, x):
    return y if y.shape[-1] == x.shape[-1] else F.interpolate(y, size=x.shape[-1])


def added_or_stretched(y, x):
    try:
        return y + 0 * x
    except RuntimeError:
        return F.interpolate(y, size=x.shape[-1])


def two_levels(x):
    """At a length of 6 the inner level stretches, and at odd ones the outer level fails."""
    small = F.avg_pool1d(x, 2)
    return F.interpolate(added_or_stretched(smoothed(small), small), scale_factor=2) + 0 * x


# Each has the constant 1 at the lengths 4, 8, 12, ..., and a larger one at the length given.
OTHER_SIZES = {
    "type_as": (lambda x: stretched_to(smoothed(x).type_as(x), x), 3),
    "to": (lambda x: stretched_to(smoothed(x).to(x), x), 3),
    "two at once": (lambda x: stretched_to(*torch.atleast_3d(smoothed(x), x)), 3),
    "caught": (lambda x: added_or_stretched(smoothed(x), x), 3),
    "caught within": (two_levels, 6),
    "str": (lambda x: x * {"101": 2}.get(str(x.shape[-1]), 1), 101),
    "format": (lambda x: x * {"w101": 2}.get(f"w{x.shape[-1]}", 1), 101),
    "repr": (lambda x: x * {"[101]": 2}.get(str(list(x.shape[2:])), 1), 101),
    "isinstance": (lambda x: 2 * x if isinstance(x.shape[-1], int) and x.shape[-1] == 101 else x, 101),
}


@pytest.mark.parametrize("name", OTHER_SIZES)
def test_a_branch_that_only_other_sizes_take_is_refused(wrap, steepest, name):
    function, length = OTHER_SIZES[name]
    assert steepest(wrap(function), torch.ones(1, 1, length).double()) > 1.2
    with pytest.raises(UnsupportedModel, match="size"):
        lipschitz(wrap(function), (1, None), 0)


def test_a_cast_to_the_type_of_an_image_of_another_size_is_followed(wrap):
    assert lipschitz(wrap(lambda x: F.avg_pool1d(x, 4).type_as(x)), (1, None), 0).upper == pytest.approx(0.5)


def doubled_before(x, places):
    first, second = torch.tensor_split(x, places[0], dim=1)
    return torch.cat([2 * first, second], 1)


def times_steps(x, lengths):
    return x * len(pack_padded_sequence(torch.ones(5, len(lengths)), lengths).batch_sizes)


def reweighted(to_sparse):
    def function(x, weights):
        matrix = to_sparse(torch.eye(4, dtype=torch.float64))
        matrix.values().mul_(weights[0])
        return x @ matrix.to_dense()

    return function


def picked(index):
    return lambda x, place: (x * torch.tensor([1.0, 2, 0, 0]))[index(place)]


def blanked(x, place):
    gains = torch.tensor([1.0, 2, 0, 0])
    gains[..., [place]] = 0
    return x * gains


# Each has the constant 1 for the first value of its second input, and 2 for the second.
OTHER_VALUES = {
    "tensor_split": (doubled_before, [[0]], [[2]]),
    "pack_padded_sequence": (times_steps, [1], [2]),
    "list of places": (picked(lambda place: (..., [place, 2])), 0, 1),
    "tuple of places": (picked(lambda place: (..., (place, 2))), 0, 1),
    "nested places": (picked(lambda place: (..., [[place], [2]])), 0, 1),
    "long list": (lambda x, place: (x * torch.tensor([1.0, 2, 0, 0])).T[[place, *[2] * 40]].T, 0, 1),
    "written places": (blanked, 1, 0),
    "coo": (reweighted(torch.Tensor.to_sparse_coo), [1.0], [2.0]),
    "csr": (reweighted(torch.Tensor.to_sparse_csr), [1.0], [2.0]),
    "csc": (reweighted(torch.Tensor.to_sparse_csc), [1.0], [2.0]),
}


@pytest.mark.filterwarnings("ignore:Sparse CS. tensor support is in beta")
@pytest.mark.parametrize("name", OTHER_VALUES)
def test_a_second_input_never_passes_for_a_constant(name, wrap):
    function, example, other = OTHER_VALUES[name]
    x = torch.ones(1, 4, dtype=torch.float64)
    assert function(x, torch.tensor(other)).max() == 2
    with pytest.raises(UnsupportedModel, match=r"depends? on (an|the) input"):
        lipschitz(wrap(function), seconds=0, example_inputs=(x, torch.tensor(example)))


def test_a_list_of_places_that_the_input_chooses_is_refused(wrap):
    model = wrap(lambda x: x[:, [(x[0, 2] > 1e4).long()]])
    with pytest.raises(UnsupportedModel, match="depends on the input"):
        lipschitz(model, (3,), 0)


def test_a_list_of_constant_places_is_followed(wrap):
    model = wrap(lambda x: x[:, [torch.tensor(1), 1]])
    assert lipschitz(model, (3,), 0).upper == pytest.approx(2**0.5)
