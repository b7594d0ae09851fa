import math

import pytest
import torch

from numerics.lipschitz_bounds.core.work import finish
from numerics.lipschitz_bounds.upper.chains import Subgraph, dense_chain
from numerics.lipschitz_bounds.upper.choices import scaled, verify
from numerics.lipschitz_bounds.upper.ellipsoid import sweep


@pytest.fixture
def chain(graph_of):
    return dense_chain(graph_of(lambda x: x - x.relu(), (1,)), Subgraph("dense", 0, 2))


def test_given_multipliers_prove_their_bound_or_nothing(chain):
    seen = []
    good, bad = torch.tensor([[0.5], [0.2]], dtype=torch.float64)
    assert float(finish(verify(chain, good, lambda *parts: seen.append(parts[2])))) == pytest.approx(1)
    assert seen == [0.5]
    assert finish(verify(chain, bad)) == math.inf
    with pytest.raises(ValueError, match="has 1 multipliers"):
        finish(verify(chain, good[None]))


@pytest.mark.parametrize("balanced", [False, True])
def test_twice_the_least_multiplier_is_best_for_one_neuron(chain, balanced):
    done = sweep(chain.maps(), chain.sectors, scaled(2, balanced=balanced))
    assert float(done.bounds()) == pytest.approx(1)
