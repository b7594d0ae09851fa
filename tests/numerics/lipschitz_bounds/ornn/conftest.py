import pytest
import torch

from nets import ORNN
from numerics.lipschitz_bounds.ornn.upper.coefficients import checked_copy, read


@pytest.fixture(scope="session")
def scalar():
    """The ORNN of width 1 with h0 = 1, from a list of numbers for each part."""

    def build(truncation=None, **layers):
        tensors = {name: torch.tensor(values, dtype=torch.float64) for name, values in layers.items()}
        shaped = {name: v[:, None] if name[0] == "b" else v[:, None, None] for name, v in tensors.items()}
        return ORNN.from_matrices(**shaped, h0=torch.ones(1), truncation=truncation)

    return build


@pytest.fixture(scope="session")
def on_unit_ball():
    return lambda net: read(checked_copy(net), torch.zeros(net.n, net.n, dtype=torch.float64), 1.0)
