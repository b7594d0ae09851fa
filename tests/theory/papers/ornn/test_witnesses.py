import random

import pytest
import sympy
from sympy import Rational

from nets import ORNN
from numerics.probes.ornn.constructions.specimens import Specimens
from theory.papers.ornn.witnesses.exact_ornn import BIASES, WEIGHTS, ExactLayer, ExactORNN, with_memory
from theory.papers.ornn.witnesses.one_neuron import OneNeuron

HALF = Rational(1, 2)


def test_two_lags_give_the_fibonacci_numbers():
    states = ExactORNN([with_memory(ExactLayer({"A0": 1}), ExactLayer({"B1": 1}))] * 6).states(1)
    assert [state[0] for state in states] == [1, 1, 2, 3, 5, 8, 13]


def test_the_sizes_of_a_layer_count_all_its_lags():
    net = ExactORNN(
        [with_memory(ExactLayer({"A0": 2}, {"B0": [(1, 3)]}), ExactLayer({"b1": 5}, {"A1": [(2, 2)]}))]
    )
    assert (net.c0, net.regulariser, net.largest_parameter) == (7, 4, 5)


@pytest.mark.parametrize("level", [1, 3])
def test_the_exact_recurrence_is_that_of_the_module(level):
    draw = Specimens(level)
    weights = dict(zip(WEIGHTS, draw.quarters(4, 4, level, 2, 2), strict=True))
    biases = dict(zip(BIASES, draw.quarters(2, 4, 2), strict=True))
    h0, X = draw.quarters(2), draw.quarters(2, 2)

    def exact(tensor):
        return sympy.Matrix((4 * tensor).long().tolist()) / 4

    layers = []
    for depth in range(4):
        lags = [{name: exact(part[depth, lag]) for name, part in weights.items()} for lag in range(level)]
        lags[0] |= {name: exact(part[depth]) for name, part in biases.items()}
        layers.append(with_memory(*map(ExactLayer, lags)))
    output = ORNN.from_matrices(**weights, **biases, h0=h0, leak=0.5)(X)
    assert list(map(float, ExactORNN(layers, exact(h0), HALF)(exact(X)))) == output.tolist()


@pytest.mark.parametrize("cap", [Rational(1, 3), 1])
def test_the_output_range_holds_for_networks_within_the_cap(cap):
    generator, problem = random.Random(0), OneNeuron(HALF, offset=9, fixed={"B0": -1, "B1": 2})
    for X in (-HALF, 1):
        low, high = problem.output_range(X, cap)
        for _ in range(15):
            names = generator.sample(WEIGHTS, 4 if cap == 1 else 1)
            factors = {name: (cap * generator.choice((-1, 1)), cap) for name in names}
            network = problem.network(generator.choice((-1, 1)), generator.choice((-1, 1)), **factors)
            assert low <= problem.output(network, X) <= high
    assert problem.output_range(1) == (-4, 7)


def test_a_rival_proves_nothing_unless_it_is_feasible_and_better():
    problem = OneNeuron(HALF, offset=-2)
    pairs, exact = problem.pairs(noisy=False), problem.network(b0=-1, A0=(-1, 1))
    assert problem.regulariser_floor(exact, pairs, HALF) == HALF
    assert problem.regulariser_floor(exact, pairs, Rational(3, 4)) == 0
    assert problem.regulariser_floor(problem.network(b0=-2), pairs, HALF) == 0
