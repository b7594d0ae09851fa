"""Lemma 5.3 with a cover that is really built, and Remark 13 on networks with shared layers."""

from collections.abc import Iterator
from itertools import combinations

import torch
from torch import Tensor

import theory
from nets import ORNN
from nets.ensemble import Ensemble
from numerics.exhibits import Exhibit, Table
from numerics.probes.ornn.learning.standing_quantities import architecture, random_starts
from numerics.probing import Case, Run, study
from theory.papers.ornn.claims import parameter_cover as claims
from theory.papers.ornn.constants import cover_slope, radius
from theory.papers.ornn.symbols import R

CAP = 0.75
"""ℛ₀. Below 1, it cuts the corners off the square of two factors."""
FRESH = 3000
"""Draws for the networks on which the cover is tried."""
STEP = 0.001
"""The relative step of a difference quotient in X."""
PIECES = torch.tensor([[*pair, 8, 9] for pair in combinations(range(8), 2)])
"""At n = L = 1 and k = 2: the rows that may be nonzero, two of the eight factors and both biases."""


def separated(points: Tensor, distance: float) -> Tensor:
    """A maximal subset of the rows that are pairwise more than `distance` apart in l1. It covers them all."""
    chosen = []
    while len(points):
        chosen.append(points[0])
        points = points[(points - points[0]).abs().sum(-1) > distance]
    return torch.stack(chosen)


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
    sample = _piece(run.size(20_000, 60_000), generator)
    fresh = _piece(FRESH, generator)
    rows = PIECES[torch.randint(len(PIECES), (len(fresh),), generator=generator)]

    def embed(points: Tensor) -> Tensor:
        return points.new_zeros(len(points), 10).scatter(1, rows, points)[..., None]

    table = []
    for mesh in (1.4, 1.0, 0.7, 0.5):
        centres = separated(sample, mesh)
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


@study(claims.remark_13_repaired)
def shared_layers(run: Run) -> Iterator[Case]:
    generator = torch.Generator().manual_seed(run.seed)
    for width, sharing in ((1, (0, 0)), (1, (0, 0, 0, 0)), (2, (0, 0, 0)), (3, (0, 1, 0, 1))):
        for gain in (1.0, 100.0):
            template = ORNN(
                width, len(sharing), width, fixed={"B0": gain}, shared=sharing, dtype=torch.float64
            )
            X = torch.randn(64, width, width, generator=generator, dtype=torch.float64)
            X /= torch.linalg.matrix_norm(X, 2)[:, None, None]
            for net in random_starts(template, run.size(2, 10), run.seed):
                quotient = (net(X) - net((1 - STEP) * X)).norm(dim=-1).max().item() / STEP
                values = architecture(net) | {R: net.penalty().item(), claims.lipschitz: quotient}
                yield Case(values, "random", f"n = {width}, layers {sharing}, fixed B0 = {gain:g}")
