import pytest
import torch
from torch import nn

from numerics.lipschitz_bounds.capture.recording import capture
from numerics.lipschitz_bounds.capture.replica import Replica
from numerics.lipschitz_bounds.tuning.sweep_gradients import barrier, pulls
from numerics.lipschitz_bounds.upper.chains import Subgraph, dense_chain
from numerics.lipschitz_bounds.upper.choices import given as exactly
from numerics.lipschitz_bounds.upper.choices import scaled
from numerics.lipschitz_bounds.upper.ellipsoid import sweep


def test_the_gradient_of_a_sweep_matches_differences(wrap, mlp):
    graph = capture(Replica(nn.Sequential(wrap(lambda x, f: x + f(x), mlp(3, 4, 5, 3)), nn.GELU()), (3,)))
    chain = dense_chain(graph, Subgraph("dense", 0, len(graph) - 1))
    maps, seed = chain.maps(), torch.eye(3, dtype=torch.float64)[None]
    start = sweep(maps, chain.sectors, scaled(2, balanced=True))
    place = torch.cat(start.multipliers).log()

    def value(place):
        done = sweep(maps, chain.sectors, exactly(chain, place.exp()))
        return float((done.shape * seed).sum() + 0.1 * barrier(done))

    differences = [
        (value(place + step) - value(place - step)) / 2e-5 for step in 1e-5 * torch.eye(12).double()
    ]
    down, up = pulls(maps, chain.sectors, start, seed, 0.1, relative=False)
    assert (down - up)[0].tolist() == pytest.approx(differences, rel=1e-4, abs=1e-7)
