import copy
import math
import sys

import pytest
import torch
from torch import nn

from numerics import lipschitz
from numerics.lipschitz_bounds.capture.every_size.picturing import pictured
from numerics.lipschitz_bounds.capture.recording import capture
from numerics.lipschitz_bounds.capture.replica import Replica
from numerics.lipschitz_bounds.core import outward
from numerics.lipschitz_bounds.core.scope import least_of, open_axes_of
from numerics.lipschitz_bounds.core.signature import Signature


class Function(nn.Module):
    """A model whose forward pass is `function(*inputs, *parts)`."""

    def __init__(self, function, *parts):
        super().__init__()
        self.function, self.parts = function, nn.ModuleList(parts)

    def forward(self, *inputs):
        return self.function(*inputs, *self.parts)


@pytest.fixture(scope="session")
def wrap():
    return Function


@pytest.fixture(scope="session")
def mlp():
    def build(*widths, activation=nn.ReLU, seed=0):
        torch.manual_seed(seed)
        pairs = zip(widths, widths[1:], strict=False)  # noqa: RUF007
        return nn.Sequential(*[part for a, b in pairs for part in (nn.Linear(a, b), activation())][:-1])

    return build


@pytest.fixture(scope="session")
def steepest():
    """The largest norm of the model's Jacobian at some points, by autograd: a lower bound made elsewhere."""

    def measure(model, points):
        model = copy.deepcopy(model).double()
        jacobians = [torch.autograd.functional.jacobian(lambda x: model(x.clone()), x[None]) for x in points]
        return max(float(torch.linalg.matrix_norm(j.reshape(-1, points[0].numel()), 2)) for j in jacobians)

    return measure


@pytest.fixture(scope="session")
def picture_of():
    """The graph for every size of `function(x, *parts)`, with `shape`'s open axes."""

    def build(function, shape, *parts):
        replica = Replica(Function(function, *parts), least_of(shape))
        return pictured(replica, shape, open_axes_of(shape))

    return build


@pytest.fixture(scope="session")
def bound():
    """`lipschitz` on a budget of work, with the witness replayed on `twin`: a float64 copy by default."""

    def run(model, shape, seconds=0, twin=None, **options):
        bracket = lipschitz(model, shape, seconds, reproducible=True, **options)
        twin = twin or copy.deepcopy(model).double()
        first, second = bracket.witness
        assert first.shape == second.shape
        assert all(wanted in (None, length) for wanted, length in zip(shape, first.shape, strict=True))
        assert first.dtype == second.dtype == torch.float64
        with torch.no_grad():
            rise = twin(first[None].clone()) - twin(second[None].clone())
        quotient = float((rise / (first - second).norm()).norm())
        assert 0 <= bracket.lower <= bracket.upper
        assert bracket.lower <= quotient <= bracket.upper * (1 + 1e-7)
        return bracket

    return run


@pytest.fixture(scope="session")
def graph_of():
    """The graph of `function(x, *parts)`."""
    return lambda function, shape, *parts: capture(Replica(Function(function, *parts), shape))


@pytest.fixture(scope="session")
def graph_of_two():
    """The graph of `function(x, other)` for an x of two entries, recorded with the example `other`."""
    return lambda function, other: capture(Replica(Function(function), (2,), signature=Signature((other,))))


@pytest.fixture
def room(monkeypatch):
    """By how many units of roundoff a bound exceeds an exact value.

    The unit is made so large that float64's own rounding does not count. So a test can ask for each allowance
    that the worst case of the standard model needs, although real rounding hardly ever comes near it.
    """
    unit = 2.0**-36
    for name, module in list(sys.modules.items()):
        if name.startswith("numerics.lipschitz_bounds") and "UNIT" in vars(module):
            monkeypatch.setattr(module, "UNIT", unit)
    return lambda bound, exact=1: math.floor((float(bound) / exact - 1) / unit + 0.5)


@pytest.fixture(scope="session")
def units():
    """What is allowed for a sum of so many terms, in units of roundoff."""
    return lambda terms: round(outward.slop(terms) / outward.UNIT)


@pytest.fixture
def careless_cholesky(monkeypatch):
    """Makes a failed factorisation give NaN and report success, as some builds of LAPACK do."""
    true = torch.linalg.cholesky_ex

    def factorise(matrices, **options):
        factor, failed = true(matrices, **options)
        factor[failed != 0] = torch.nan
        return factor, 0 * failed

    monkeypatch.setattr(torch.linalg, "cholesky_ex", factorise)
