import pytest
import torch
from torch import nn

import nets
from numerics import lipschitz


def test_an_ornn_needs_its_own_shape():
    with pytest.raises(ValueError, match=r"must be \(3, 3\)"):
        lipschitz(nets.ORNN(3, 2), (9,))


torch.manual_seed(0)


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (((4,),), {}, r"fails on a batch of one input of shape \(4,\)"),
        (((0,),), {}, "positive integers"),
        (((3,), -1), {}, "seconds"),
        (((3,),), {"radius": 1}, "both center and radius"),
    ],
)
def test_bad_arguments(arguments, options, message):
    with pytest.raises(ValueError, match=message):
        lipschitz(nn.Linear(3, 2), *arguments, **options)
