import numpy as np
import pytest

from numerics.probes.regressors.cell_robustness import measure_robustness


@pytest.mark.parametrize("seed", range(5))
def test_it_finds_the_worst_pair_that_shares_a_cell(seed):
    rng = np.random.default_rng(seed)
    cells, losses = rng.integers(0, 4, (60, 2)), rng.random(60)
    together = (cells[:7, None] == cells).all(axis=-1)
    found = measure_robustness(cells, losses, training=7)
    assert found.epsilon == abs(losses[:7, None] - losses)[together].max()
    assert together[found.seen, found.other]
    assert found.epsilon == abs(losses[found.seen] - losses[found.other])


def test_cells_without_a_training_pair_do_not_count():
    assert measure_robustness(np.array([[0], [0], [1], [1]]), np.array([1, 3, 0, 9]), training=1) == (2, 0, 1)


def test_mismatched_shapes_are_refused():
    with pytest.raises(ValueError, match="expected cells"):
        measure_robustness(np.zeros((3, 1)), np.zeros(2), training=1)
