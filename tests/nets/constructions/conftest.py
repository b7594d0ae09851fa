import pytest

from numerics.probes.ornn.constructions.specimens import Specimens


@pytest.fixture
def draw():
    return Specimens(seed=11)
