"""The search for the levels at which a run's sparse matrices are factorised."""

import math
from collections.abc import Callable

import numpy as np
import torch
from scipy.linalg import eigvalsh_tridiagonal

from numerics.lipschitz_bounds.core.sparse import MAX_BAND, SCHUR_STEPS, Band, Rounded
from numerics.lipschitz_bounds.core.work import Steps
from numerics.lipschitz_bounds.upper.chains import Subgraph
from numerics.lipschitz_bounds.upper.composition import GraphProof
from numerics.lipschitz_bounds.upper.runs import ENTRY_FLOPS, VECTOR_FLOPS, Run, Work

METHOD = "linear run"
LANCZOS_STEPS = 60
EXHAUSTED = 1e-12
# The shares by which Lanczos's estimate is raised in turn, until a factorisation succeeds.
RAISES = (1e-8, 1e-5, 1e-3, 1e-2)
# The model of costs: what an entry of a band takes, beside its products.
BAND_FLOPS = 100


def tune_run(proof: GraphProof, subgraph: Subgraph) -> Steps:
    """Report a bound without factorisations, then one with them.

    Raises ValueError if the subgraph is no run.
    """
    levels: list[float] = []

    def noted(rounded: Rounded) -> Work[float]:
        levels.append((yield from _level(rounded)) if factorises else math.inf)
        return levels[-1]

    run = Run(proof.graph, subgraph, noted)
    for factorises in (False, True):  # noqa: B007
        levels.clear()
        bound = yield from run.bound()
        proof.add_subgraph(subgraph, bound, torch.tensor(levels, dtype=torch.float64), METHOD)
        if not levels:
            return


def _level(rounded: Rounded) -> Work[float]:
    tall = rounded if rounded.shape[0] >= rounded.shape[1] else rounded.T
    yield (2 * LANCZOS_STEPS + SCHUR_STEPS) * VECTOR_FLOPS * tall.matrix.nnz
    estimate = largest_eigenvalue(lambda x: tall.T.matrix @ (tall.matrix @ x), tall.shape[1])
    rough = rounded.rough_norm(SCHUR_STEPS) ** 2
    levels = [level for share in RAISES if (level := estimate * (1 + share)) < rough]
    work = tall.T.work(tall)
    if not levels or math.isinf(work):
        return math.inf
    yield 2 * ENTRY_FLOPS * work
    band = Band(rounded)
    entries = math.prod(band.shape)
    if entries > MAX_BAND:
        return math.inf
    for level in levels:
        yield 2 * entries * (band.shape[0] + BAND_FLOPS)
        if math.isfinite(band.norm_at(level)):
            return level
    return math.inf


def largest_eigenvalue(gram: Callable[[np.ndarray], np.ndarray], size: int) -> float:
    """Lanczos's estimate from below. ARPACK gives none where the top of the spectrum is crowded."""
    vector = np.random.default_rng(0).standard_normal(size)
    vector /= np.linalg.norm(vector)
    before = np.zeros_like(vector)
    diagonal = []
    beside = [0.0]
    for _ in range(min(LANCZOS_STEPS, len(vector))):
        image = gram(vector)
        diagonal.append(image @ vector)
        image -= diagonal[-1] * vector + beside[-1] * before
        beside.append(float(np.linalg.norm(image)))
        if beside[-1] <= EXHAUSTED * max(diagonal):
            break
        before, vector = vector, image / beside[-1]
    return float(eigvalsh_tridiagonal(diagonal, beside[1:-1])[-1])
