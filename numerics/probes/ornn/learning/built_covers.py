"""Lemma 5.3 with a cover that is really built, and Remark 13 on networks with shared layers."""

import math
from collections.abc import Iterator
from itertools import combinations

import torch
from hypothesis import strategies as st
from torch import Tensor

import theory
from nets import ORNN
from nets.ensemble import Ensemble, flatten
from numerics import strategies
from numerics.exhibits import Exhibit, Table
from numerics.probes.ornn.learning.standing_quantities import architecture
from numerics.probing import Case, Run, probe, study
from numerics.strategies import Cover
from theory.claim import Values
from theory.papers.ornn.claims import parameter_cover as claims
from theory.papers.ornn.constants import cover_slope, radius
from theory.papers.ornn.symbols import L, R, n

CAP = 0.75
"""ℛ₀. Below 1, it cuts the corners off the square of two factors."""
LEAST_CAP = 2**-20
"""ℛ₀ is positive, also for a piece without factors."""
FRESH = 3000
"""Draws for the networks on which the cover is tried."""
STEP = 0.001
"""The relative step of a difference quotient in X."""
PIECES = torch.tensor([[*pair, 8, 9] for pair in combinations(range(8), 2)])
"""At n = L = 1 and k = 2: the rows that may be nonzero, two of the eight factors and both biases."""


def _piece(count: int, generator: torch.Generator) -> Tensor:
    """Uniform points of one piece: two factors with R ≤ CAP, and two biases."""
    points = 2 * torch.rand(count, 4, generator=generator, dtype=torch.float64) - 1
    return points[points[:, :2].abs().sum(-1) / 2 <= CAP]


@study(claims.lemma_5_3_repaired, claims.lemma_5_3_accuracy)
def cover_of_small_networks(run: Run) -> Iterator[Case | Exhibit]:
    """The pieces are isometric, so one separated set serves all of them."""
    generator = torch.Generator().manual_seed(run.seed)
    net = ORNN(1, 1, rank=1, fixed={}, dtype=torch.float64)
    ensemble = Ensemble(net)
    X = torch.linspace(-1, 1, 9, dtype=torch.float64)[:, None, None]
    sample = _piece(run.size(4_000, 60_000), generator)
    fresh = _piece(FRESH, generator)
    rows = PIECES[torch.randint(len(PIECES), (len(fresh),), generator=generator)]

    def embed(points: Tensor) -> Tensor:
        return points.new_zeros(len(points), 10).scatter(1, rows, points)[..., None]

    table = []
    for mesh in run.size([1.4, 0.7], [1.4, 1.0, 0.7, 0.5]):
        centres = Cover.of(sample, mesh, norm=1).centres
        distance, nearest = torch.cdist(fresh, centres, p=1).min(-1)
        covered = distance <= mesh
        networks = embed(fresh)
        their_centres = embed(centres[nearest])
        errors = (ensemble.outputs(networks, X) - ensemble.outputs(their_centres, X)).abs().amax((1, 2))
        worst = int((errors * covered).argmax())
        values = architecture(net) | {
            radius: CAP,
            R: max(ensemble.penalty(each)[worst].item() for each in (networks, their_centres)),
            claims.mesh: mesh,
            claims.kept: 2,
            claims.pieces: len(PIECES),
            claims.packing: len(centres),
            claims.centres: len(PIECES) * len(centres),
            claims.reach: sample.abs().sum(-1).max().item(),
            claims.separation: distance[worst].item(),
            claims.cover_error: errors[worst].item(),
        }
        yield Case(values, "greedy cover", f"ρ = {mesh}")
        columns = (
            claims.lemma_5_3_repaired.statement.rhs,
            claims.cover_error,
            claims.lemma_5_3_accuracy.statement.rhs,
            claims.mesh * cover_slope,
        )
        figures = [float(theory.evaluate(column, values)) for column in columns]
        table.append([mesh, covered.double().mean().item(), values[claims.centres], *figures])
    yield Table(
        "A cover of the networks with n = L = 1 and two nonzero weights",
        [
            "ρ",
            "share covered",
            "centres",
            "bound on centres",
            "output error",
            "repaired accuracy",
            "printed accuracy",
        ],
        table,
        caption=f"ℛ₀ = {CAP} and c0 = 2. As in the proof, the centres are a maximal separated set, here of "
        f"a sample of {len(sample)} points in each of the {len(PIECES)} pieces. The share covered and the "
        f"largest output error among the covered are measured on {len(fresh)} fresh networks.",
    )


@probe(
    claims.lemma_5_3_repaired,
    over=strategies.covers(dimension=(2, 4), count=(4, 40), norm=1),
    examples=(25, 250),
)
def drawn_pieces(cover: Cover) -> Values:
    """At n = L = 1, a point is two biases and then the nonzero factors. The pieces are isometric."""
    kept = cover.points.shape[1] - 2
    pieces = math.comb(8, kept)
    return {
        n: 1,
        L: 1,
        radius: max(float(cover.points[:, 2:].abs().sum(-1).max()) / 2, LEAST_CAP),
        claims.mesh: cover.radius,
        claims.kept: kept,
        claims.pieces: pieces,
        claims.packing: len(cover.centres),
        claims.centres: pieces * len(cover.centres),
        claims.reach: max(float(cover.points.abs().sum(-1).max()), LEAST_CAP),
    }


@st.composite
def _shared_networks(draw: st.DrawFn) -> tuple[ORNN, Tensor]:
    width = draw(st.integers(1, 3))
    sharing = draw(st.sampled_from([(0, 0), (0, 0, 0, 0), (0, 1, 0, 1), (0, 0, 1)]))
    # (33) on all of Θ adds 2 for the biases, which counts for little beside a large gain.
    fixed = {draw(st.sampled_from(["B0", "B1", "A0"])): draw(st.sampled_from([100.0, 1.0]))}
    with torch.random.fork_rng(devices=[]):
        template = ORNN(width, len(sharing), 1, fixed=fixed, shared=sharing, dtype=torch.float64)
    vectors = draw(strategies.vectors(*flatten(template).shape, radius=draw(st.sampled_from([0, 0.1, 1]))))
    return Ensemble(template).network(vectors), draw(strategies.matrices(width))


@probe(claims.remark_13_repaired, over=_shared_networks(), examples=(20, 200))
def shared_layers(drawn: tuple[ORNN, Tensor]) -> Values:
    net, X = drawn
    quotient = (net(X) - net((1 - STEP) * X)).norm().item() / STEP
    return architecture(net) | {R: net.penalty().item(), claims.lipschitz: quotient}
