"""The joint inequality as a semidefinite programme, and its solutions as evidence."""

import math
from collections.abc import Iterator

import torch
from torch import Tensor

from numerics.lipschitz_bounds.ornn.tuning import interior
from numerics.lipschitz_bounds.ornn.upper.joint import Bounded, JointEvidence, system
from numerics.lipschitz_bounds.ornn.upper.propagation import Pass, Propagation

# What the search leaves unused, so that the proof has room for rounding.
MARGIN = 1e-6
# Letting the multipliers fall this much faster from layer to layer moves the start off the boundary.
EASING = 1.05
# Which iterates are proposed, from the best on: the best have the least room for rounding.
PROPOSED = slice(0, 9, 3)


def proposals(
    propagation: Propagation,
    reaches: list[Tensor],
    start: Pass,
    bound: float,
    steps: Iterator[None],
    tolerance: float,
) -> Iterator[JointEvidence]:
    """Evidence to try, from the ellipsoids of `start` that gave `bound`."""
    scales = start.scales * EASING ** torch.arange(1, propagation.depth + 1)[:, None]
    reference = bound * EASING ** (propagation.depth + 2)
    constraints, output = system(propagation, reaches, scales, reference)
    inequalities, ones = _programme(constraints, output.matrix[0])
    points = interior.minimise(inequalities, ones, steps, tolerance)
    for point in sorted(points, key=lambda point: float(point[0]))[PROPOSED]:
        yield _evidence(point, constraints, scales, reference)


def _programme(
    constraints: list[Bounded], output: Tensor
) -> tuple[list[interior.MatrixInequality], list[Tensor]]:
    """One inequality for each half of v, and identities as the start of the unknowns."""
    ones = [torch.eye(1, dtype=torch.float64)[None]]
    terms: list[list[interior.Term]] = [[] for _ in range(constraints[-1].unknown_half + 1)]
    t = torch.eye(1, constraints[0].unknown.shape[-1], dtype=torch.float64)
    terms[0].append(interior.Term(0, 1 - MARGIN, t[None, None]))
    for index, constraint in enumerate(constraints, start=1):
        for half, sign, rows in (
            (constraint.unknown_half, 1 - MARGIN, constraint.unknown),
            (constraint.source_half, -1, constraint.source.matrix),
        ):
            grouped = rows[None] if constraint.shared else rows.flatten(0, 1)[:, None, None]
            terms[half].append(interior.Term(index, sign, grouped))
        ones.append(torch.eye(grouped.shape[1], dtype=torch.float64).expand(len(grouped), -1, -1))
    constants = [torch.zeros(part[0].rows.shape[-1:] * 2, dtype=torch.float64) for part in terms]
    constants[-1] -= output.T @ output
    return list(map(interior.MatrixInequality, constants, terms)), ones


def _evidence(
    point: list[Tensor], constraints: list[Bounded], scales: Tensor, reference: float
) -> JointEvidence:
    """The same multipliers with the unknowns rescaled, so that each has the weight 1."""
    weights = []
    factors = []
    for constraint, value in zip(constraints, point[1:], strict=True):
        diagonal = value.diagonal(dim1=1, dim2=2)
        weights.append(diagonal.reshape(len(scales), -1))
        if constraint.shared:
            factors.append(torch.linalg.cholesky_ex(value[0] * diagonal.rsqrt() * diagonal.rsqrt().T).L.T)
    level = float(point[0])
    rescaled = scales * (level / torch.cat(weights, 1)).sqrt()
    return JointEvidence(reference * math.sqrt(level), rescaled, torch.stack(factors))
