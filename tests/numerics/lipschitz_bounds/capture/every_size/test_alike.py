"""Single calls on an image (1, 2, 11, 13), whose last two axes are open."""

import pytest
import torch
import torch.nn.functional as F

from numerics.lipschitz_bounds.capture.every_size.alike import Alike
from numerics.lipschitz_bounds.core.exceptions import Refusal

aten = torch.ops.aten
PLACES = torch.tensor([0, 1])
ALIKE = {
    "pointwise": torch.sin,
    "moved": lambda x: x.permute(0, 2, 3, 1),
    "channels": lambda x: x.sum(1),
    "whole slice": lambda x: aten.slice(x, 3),
    "reshaped": lambda x: x.view(2, 1, 11, 13),
    "product": lambda x: x[0].movedim(0, 2).bmm(x.new_ones(11, 2, 3)),
    "with a bias": lambda x: torch.addmm(x[0, 0], x.new_ones(11, 2), x.new_ones(2, 13)),
    "batch norm": lambda x: F.batch_norm(x, x.new_zeros(2), x.new_ones(2)),
    "layer norm": lambda x: F.layer_norm(x.movedim(1, 3), [2]),
    "listed": lambda x: x[:, PLACES],
    "masked": lambda x: x.index_put([x > 0], x.new_ones(())),
    "no image": lambda x: x.new_ones(0, 3).mean(),
}
MIXING = {
    "sum": lambda x: x.sum(3),
    "sum of all": lambda x: x.sum(),
    "start": lambda x: aten.slice(x, 3, 1),
    "end": lambda x: aten.slice(x, 3, 0, 64),
    "step": lambda x: aten.slice(x, 3, step=2),
    "swapped": lambda x: x.view(1, 2, 13, 11),
    "merged": lambda x: x.view(2, -1),
    "merged before": lambda x: x.new_ones(2, 143).view(143, 2),
    "product": lambda x: x[0, 0].mm(x.new_ones(13, 1)),
    "product into a tensor": lambda x: torch.mm(x[0, 0], x.new_ones(13, 1), out=x.new_ones(11, 1)),
    "with a bias": lambda x: torch.addmm(x.new_ones(1), x[0, 0], x.new_ones(13, 1)),
    "batch norm": lambda x: F.batch_norm(x, None, None, training=True),
    "layer norm": lambda x: F.layer_norm(x, [13]),
    "listed": lambda x: x[..., PLACES],
    "listed in a table": lambda x: x[:, PLACES[None]],
    "gathered by a mask": lambda x: x[x == 0],
    "masked with several values": lambda x: x.index_put([x == 0], x.new_ones(x.numel())),
    "masked in a row": lambda x: x[0, 0].index_put([x.new_ones(11) > 0], x.new_ones(())),
    "put at places": lambda x: x.index_put([x.long()], x.new_ones(())),
    "foreign": torch.ops.prims.abs,
    "unknown": torch.tril,
}


def run(function):
    x = torch.zeros(1, 2, 11, 13, dtype=torch.float64)
    with Alike([11, 13], ""):
        return function(x), x


@pytest.mark.parametrize("name", ALIKE)
def test_what_treats_positions_alike_runs(name):
    result, x = run(ALIKE[name])
    assert result.shape == ALIKE[name](x).shape


@pytest.mark.parametrize("name", MIXING)
def test_what_may_tell_positions_apart_is_refused(name):
    with pytest.raises(Refusal, match="mixes the positions"):
        run(MIXING[name])


def test_a_composite_that_folds_the_positions_is_seen_in_its_parts():
    """In inference mode, torch hands it over whole."""
    with torch.inference_mode(), Alike([11, 13], "linear"):
        assert F.linear(torch.zeros(11, 13, 2), torch.ones(3, 2)).shape == (11, 13, 3)
