"""The steps of Theorems 5.5 and 5.6 on a few networks and a few pairs, where every probability is exact."""

from collections.abc import Iterator
from fractions import Fraction
from typing import Any, NamedTuple

import torch
from hypothesis import strategies as st
from torch import Tensor

from nets import ORNN
from nets.ensemble import Ensemble, flatten
from numerics import strategies
from numerics.probes.ornn.learning.binomial_tails import tails
from numerics.probes.ornn.learning.standing_quantities import architecture
from numerics.probing import Case, probe
from numerics.strategies import InverseProblem, TrainingSet
from theory.claim import Values
from theory.papers.ornn.claims import concentration, generalisation_gap, optimal_loss, parameter_cover
from theory.papers.ornn.claims import finite_classes as claims
from theory.papers.ornn.constants import alpha, delta, radius, s
from theory.papers.ornn.symbols import R

ALPHA = 0.01
JUST_BELOW = 0.999
"""A tail is largest beside its bound where δ is just below a value that the gap can take."""
_TIE = 1e-12
_NUDGES = st.sampled_from([2**-6, 2**-2, 1.0])


class SmallClass(NamedTuple):
    """Networks (members, vectors, n) in Θ with the architecture of `net`, and a training set."""

    net: ORNN
    members: Tensor
    data: TrainingSet

    def losses(self) -> Tensor:
        """(members, pairs). The input is the measurement times the identity, and the target is the signal."""
        problem = self.data.problem
        X = problem.y[..., None] * torch.eye(self.net.n)
        return Ensemble(self.net).losses(self.members, X, problem.x)


def _on_the_sphere(problem: InverseProblem) -> InverseProblem:
    """Targets of norm 1 or 0, which let the loss fill its range."""
    return problem._replace(x=torch.nn.functional.normalize(problem.x, dim=-1))


@st.composite
def small_classes(draw: st.DrawFn, *, members: tuple[int, int], width: int = 1) -> SmallClass:
    """Every other member has the opposite output bias, so that the class disagrees on most pairs."""
    n = draw(st.integers(1, width))
    problems = strategies.inverse_problems(pairs=(2, 3), unknowns=(n, n), readings=(1, 1), gain=0.5)
    data = draw(strategies.training_sets(problems.map(_on_the_sphere), size=(6, 60)))
    fixed = draw(st.sampled_from([{}, {"A0": 1.0}, {"B0": 1.0}, {"B1": 4.0}]))
    with torch.random.fork_rng(devices=[]):
        net = ORNN(n, draw(st.integers(1, 2)), rank=1, fixed=fixed, truncation=1.0, dtype=torch.float64)
    count = draw(st.integers(*members))
    vectors = draw(strategies.vectors(count, *flatten(net).shape))
    vectors[:, :-2] *= draw(st.sampled_from([0.0, 0.25, 1.0]))
    vectors[:, -1] *= draw(st.sampled_from([0.0, 1.0]))
    vectors[1::2, -2] *= -1
    return SmallClass(net, vectors, data)


@probe(
    claims.theorem_5_5_finite_class,
    concentration.eq_216_repaired,
    over=small_classes(members=(1, 6)),
    examples=(30, 300),
)
def gaps_of_a_class(drawn: SmallClass) -> Iterator[Case]:
    """δ is just below the largest gap on the drawn training set."""
    net, members, data = drawn
    losses = drawn.losses()
    shares, probabilities = data.alternatives()
    width = JUST_BELOW * float(((data.shares - data.chances) @ losses.T).abs().max())
    off = ((shares - data.chances) @ losses.T).abs() > width
    values = architecture(net) | {
        s: data.size,
        delta: width,
        claims.members: len(members),
        claims.some_member_off: float(probabilities[off.any(1)].sum()),
        concentration.miss: float(probabilities[off[:, 0]].sum()),
        concentration.top: float(losses[0].max()),
    }
    if width > _TIE:
        yield Case(values, "exact probabilities")


@probe(claims.theorem_5_6_finite_class, over=small_classes(members=(2, 6)), examples=(25, 250))
def excess_in_a_class(drawn: SmallClass) -> Iterator[Case]:
    """The drawn training set stands in for the distribution too, mixed with it so that no pair is certain."""
    net, members, data = drawn
    data = data._replace(chances=torch.lerp(data.chances, data.shares, 3 / 4))
    losses = drawn.losses() + ALPHA * Ensemble(net).penalty(members)[:, None]
    excess = losses @ data.chances - (losses @ data.chances).min()
    shares, probabilities = data.alternatives()
    fits = shares @ losses.T
    trained = torch.where(fits <= fits.amin(1, keepdim=True) + _TIE, excess, 0).amax(1)
    for level in excess[excess > _TIE].unique().tolist():
        values = {s: data.size, delta: JUST_BELOW * level / 2, claims.members: len(members)}
        values[claims.wide_excess] = float(probabilities[trained > JUST_BELOW * level].sum())
        yield Case(architecture(net) | values, "exact probabilities")


@probe(
    claims.theorem_5_5_nearest_centre,
    parameter_cover.lemma_5_3_accuracy,
    optimal_loss.remark_11,
    over=st.tuples(small_classes(members=(2, 2), width=2), _NUDGES),
    examples=(25, 250),
)
def nearby_networks(drawn: tuple[SmallClass, float]) -> Values:
    """The second network is moved towards the first, which keeps it in Θ."""
    (net, (first, second), data), nudge = drawn
    members = torch.stack([first, torch.lerp(first, second, nudge)])
    ensemble = Ensemble(net)
    losses = SmallClass(net, members, data).losses()
    gaps = (losses @ (data.shares - data.chances)).abs()
    regularised = losses @ data.chances + ALPHA * ensemble.penalty(members)
    outputs = ensemble.outputs(members, torch.linspace(-1, 1, 5).double()[:, None, None] * torch.eye(net.n))
    distance = float((members[0] - members[1]).norm(dim=-1).sum())
    penalty = float(ensemble.penalty(members).max())
    return architecture(net) | {
        R: penalty,
        radius: penalty + _TIE,
        claims.separation: distance,
        claims.gap_change: float((gaps[0] - gaps[1]).abs()),
        alpha: ALPHA,
        optimal_loss.separation: distance,
        optimal_loss.loss_change: float((regularised[0] - regularised[1]).abs()),
        parameter_cover.mesh: distance + _TIE,
        parameter_cover.separation: distance,
        parameter_cover.cover_error: float((outputs[0] - outputs[1]).norm(dim=-1).max()),
    }


@probe(
    generalisation_gap.theorem_5_5_repaired,
    over=st.tuples(
        st.sampled_from(range(4000, 0, -500)),
        st.sampled_from([Fraction(step, 40) for step in range(10, 0, -1)]),
        st.sampled_from([Fraction(step, 20) for step in range(10, 0, -1)]),
    ),
    examples=(20, 100),
)
def whole_class_on_two_pairs(drawn: tuple[int, Fraction, Fraction]) -> Case:
    """All of Θ at n = L = 1, on two pairs with the targets ±1, and with samples that make the bound bite.

    No two losses differ by more than 4, and the constant network 1 has the losses 0 and 4. So it has the
    largest gap on every training set, and a training method may return it.
    """
    size, margin, chance = drawn
    net = ORNN(1, 1, rank=1, fixed={}, truncation=1.0, dtype=torch.float64)
    probability = sum(tails(size, chance, margin))
    values: dict[Any, Any] = {
        s: size,
        delta: float(2 * margin),
        alpha: ALPHA,
        radius: 1,
        generalisation_gap.wide_gap: probability,
    }
    return Case(architecture(net) | values, "exact probabilities")
