import pytest
import torch

from numerics.lipschitz_bounds.core.signature import Signature

OTHER = torch.ones(1, 2, dtype=torch.float64)


@pytest.mark.parametrize("wrt", [-1, 2, True, 1.0])
def test_wrt_is_the_number_of_an_input(wrt):
    with pytest.raises(ValueError, match="from 0 to 1"):
        Signature((OTHER,), wrt)


def test_only_one_real_input_is_plain():
    signatures = Signature(), Signature((OTHER,)), Signature(is_complex=True)
    assert [signature.is_plain for signature in signatures] == [True, False, False]


def test_the_model_gets_copies_of_the_other_inputs():
    signature = Signature((OTHER.clone(), OTHER[0].clone()), wrt=1)
    x = torch.zeros(3, 5)
    first, middle, last = signature.arguments(x)
    assert middle is x
    assert (first.zero_().shape, last.zero_().shape) == ((3, 2), (2,))
    assert all(other.all() for other in signature.others)
