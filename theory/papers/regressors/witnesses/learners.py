"""The learners that refute Theorems 1 to 3 under their literal readings."""

from fractions import Fraction
from functools import cache

from theory.claim import Example, Values
from theory.papers.regressors.constants import K, L, M, P, delta, eta, m, psi, zeta
from theory.papers.regressors.quantities import epsilon, gap
from theory.papers.regressors.witnesses import metric_spaces
from theory.papers.regressors.witnesses.exact_regressor import Number, Regressor, memoriser

_MEMORISER = (
    "X = {0, 1}, F = 0, and Y is 100 points 1/1000 apart about 0, so η = 1/20. The signal is always 0 and "
    "y is uniform on Y. From m = 20 pairs the learner builds a three-layer ReLU network that is 0, and "
    "flat, at each training input and 1 elsewhere on Y. "
)
_EVERY_SAMPLE = (
    "The gap is the share of Y that was not seen. It is least when the inputs are distinct, the case "
    "computed here, so the bound fails for every training set."
)


@cache
def _memorise() -> Values:
    spacing = Fraction(1, 1000)
    noise = Fraction(1, 20)
    signals = [0, 1]
    inputs = [step * spacing for step in range(-50, 50)]
    training = [(0, y) for y in inputs[::5]]
    net = memoriser([y for _, y in training], spacing)
    outputs = {y: net(y) for y in inputs}
    losses: dict[metric_spaces.Point, Number] = {(x, y): abs(x - outputs[y]) for x in signals for y in inputs}
    cells = metric_spaces.partition(list(losses), [(x, 0) for x in signals], noise)
    expected = Fraction(sum(losses[0, y] for y in inputs), len(inputs))
    return {
        gap: abs(expected - Fraction(sum(losses[pair] for pair in training), len(training))),
        epsilon: metric_spaces.robustness(cells, training, losses.__getitem__),
        P: max(net.jacobian_product(y) for _, y in training),
        M: max(losses.values()),
        K: len(cells),
        m: len(training),
        psi: 2 * noise,
        zeta: Fraction(1, 20),
    }


def _memorise_inverse_problem() -> Values:
    values = dict(_memorise())
    noise = _memorise()[psi] / 2
    del values[psi]
    return {**values, L: 0, eta: noise, delta: noise, K: metric_spaces.least_cover([(0,), (1,)], noise / 2)}


def _zero_network(power: int) -> Values:
    net = Regressor([([[0]], [0])])
    diameter = 10
    cells = metric_spaces.partition([(x, 0) for x in (0, 5, 10)], [(5, 0)], Fraction(diameter, 2))
    measured = metric_spaces.robustness(cells, [(0, 0)], lambda pair: abs(pair[0] - net(pair[1])) ** power)
    return {epsilon: measured, P: net.jacobian_product(0), psi: diameter}


def _only(values: Values, *wanted: object) -> Values:
    return {symbol: value for symbol, value in values.items() if symbol in wanted}


not_robust = Example(
    _MEMORISER + "The cover at ψ = 1/10 has two cells. Another partition in two, fixed in advance, does no "
    "better: one of its cells holds more pairs (0, y) than a training set can.",
    lambda: _only(_memorise(), epsilon, P, psi),
)
large_gap = Example(_MEMORISER + _EVERY_SAMPLE, lambda: _only(_memorise(), gap, P, M, K, m, psi, zeta))
large_gap_in_inverse_problem = Example(
    _MEMORISER + _EVERY_SAMPLE + " Here Lδ + 2η ≥ δ, so the slip in Lemma 2 plays no part.",
    lambda: _only(_memorise_inverse_problem(), gap, P, M, K, m, L, eta, delta, zeta),
)

_ZERO = "X = {0, 5, 10}, Y = {0} and Ξ = 0, trained on (0, 0). At ψ = 10 the whole space is one cell."
zero_network = Example(_ZERO, lambda: _zero_network(1))
zero_network_squared = Example(_ZERO, lambda: _zero_network(2))
