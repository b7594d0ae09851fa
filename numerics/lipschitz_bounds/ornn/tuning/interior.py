"""A primal-dual interior-point method for the programme of `joint_search`.

The unknowns are stacks of symmetric matrices S, each (groups, size, size). Unknown 0 is the number to be
minimised. A constraint says that constant + Σ sign·Aᵀ (S ⊗ I) A is positive definite. The steps are
those of Helmberg, Kojima and Monteiro, with Mehrotra's predictor and corrector.
"""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, combinations_with_replacement, pairwise

import torch
from torch import Tensor

_CAP = 30.0  # a weak pull towards zero keeps unknowns that cost nothing from growing without end
_FIRST_DUAL = (
    3  # The problem is scaled so that the start and the solution's duals have entries of about 1 or less.
)
# A step is tried this much longer than it is taken, which keeps it clear of the cone's boundary.
_CLEARANCE = 1.1
_BACKTRACK = 0.75
_SHORTEST_STEP = 1e-4
_RIDGE = 1e-12  # keeps the Newton system positive definite through rounding


@dataclass(frozen=True)
class Term:
    """`sign` Σ_g Σ_ab S[g, a, b] A[g, a]ᵀ A[g, b] for `rows` A, (groups, size, width, dim)."""

    unknown: int
    sign: float
    rows: Tensor

    def value(self, unknowns: Sequence[Tensor]) -> Tensor:
        mixed = (unknowns[self.unknown] @ self.rows.flatten(2)).view_as(self.rows)
        return self.sign * self.rows.flatten(0, 2).T @ mixed.flatten(0, 2)


@dataclass(frozen=True)
class MatrixInequality:
    constant: Tensor
    terms: Sequence[Term]


def minimise(
    constraints: Sequence[MatrixInequality], start: list[Tensor], steps: Iterator[None], tolerance: float
) -> list[list[Tensor]]:
    """The iterates from a feasible `start`, all of them feasible, until the relative gap is `tolerance`."""
    order = sum(len(constraint.constant) for constraint in constraints)
    layout = _Layout(start)
    points = [start]
    duals = [_FIRST_DUAL * torch.eye(len(c.constant), dtype=c.constant.dtype) for c in constraints]
    slacks = [c.constant + sum(term.value(start) for term in c.terms) for c in constraints]
    with contextlib.suppress(torch.linalg.LinAlgError):
        for _ in steps:
            inverses = [torch.cholesky_inverse(torch.linalg.cholesky(slack)) for slack in slacks]
            gap = _pairing(duals, slacks)
            if gap < tolerance * float(points[-1][0]):
                break
            newton = _Newton(constraints, layout, duals, inverses)
            _, changes, turns = newton.direction(0.0, [0 * dual for dual in duals])
            dual_length, next_duals = _advanced(duals, turns)
            length, next_slacks = _advanced(slacks, changes)
            hoped = _pairing(next_duals, next_slacks)
            damping = min(1, 2 * dual_length * length)
            second_order = [damping * a @ b @ c for a, b, c in zip(turns, changes, inverses, strict=True)]
            moves, changes, turns = newton.direction(min(1, hoped / gap) ** 2 * gap / order, second_order)
            _, duals = _advanced(duals, turns)
            length, slacks = _advanced(slacks, changes)
            points.append([value + length * move for value, move in zip(points[-1], moves, strict=True)])
    return points


def _pairing(first: Sequence[Tensor], second: Sequence[Tensor]) -> float:
    return sum(float((a * b).sum()) for a, b in zip(first, second, strict=True))


def _advanced(matrices: Sequence[Tensor], changes: Sequence[Tensor]) -> tuple[float, list[Tensor]]:
    """A long step of at most 1 that stays clear of the cone's boundary, and where it leads."""
    length = _CLEARANCE
    for matrix, change in zip(matrices, changes, strict=True):
        while torch.linalg.cholesky_ex(matrix.add(change, alpha=length)).info:
            length *= _BACKTRACK
            if length < _SHORTEST_STEP:
                raise torch.linalg.LinAlgError("the search has stalled")
    length /= _CLEARANCE
    moved = [matrix.add(change, alpha=length) for matrix, change in zip(matrices, changes, strict=True)]
    return length, moved


class _Layout:
    """The unknowns as one vector, with all entries of each matrix and with its lower triangle only."""

    def __init__(self, unknowns: Sequence[Tensor]) -> None:
        self.shapes = [value.shape for value in unknowns]
        starts = list(accumulate((value.numel() for value in unknowns), initial=0))
        self.size = starts[-1]
        self.spans = [slice(*ends) for ends in pairwise(starts)]
        places = [
            torch.arange(self.size)[span].view(shape)
            for span, shape in zip(self.spans, self.shapes, strict=True)
        ]
        mirrors = torch.cat([place.mT.ravel() for place in places])
        self.lower = (torch.arange(self.size) >= mirrors).nonzero()[:, 0]
        self.upper = mirrors[self.lower]
        self.first = (self.lower == 0).double() * 2
        self.traces = (self.lower == self.upper).double() * 2

    def fold(self, values: Tensor) -> Tensor:
        """Derivatives along the first axis, from all entries to the triangle."""
        return values[self.lower] + values[self.upper]

    def unpack(self, vector: Tensor) -> list[Tensor]:
        full = vector.new_zeros(self.size).index_add_(0, self.lower, vector).index_add_(0, self.upper, vector)
        return [full[span].view(shape) for span, shape in zip(self.spans, self.shapes, strict=True)]


class _Newton:
    """The optimality conditions, linearised at the dual matrices X and the slacks' inverses Z⁻¹."""

    def __init__(
        self,
        constraints: Sequence[MatrixInequality],
        layout: _Layout,
        duals: list[Tensor],
        inverses: list[Tensor],
    ) -> None:
        self.constraints = constraints
        self.layout = layout
        self.duals = duals
        self.inverses = inverses
        # Entry (i, j) is tr(F_i X F_j Z⁻¹), where F_i is the constraints' derivative in unknown i.
        system = duals[0].new_zeros(layout.size, layout.size)
        for constraint, *pair in zip(constraints, duals, inverses, strict=True):
            applied = [(term, [term.rows @ matrix for matrix in pair]) for term in constraint.terms]
            for (first, products), (second, _) in combinations_with_replacement(applied, 2):
                inner = [torch.tensordot(product, second.rows, ([3], [3])) for product in products]
                block = torch.einsum("gbihcj,gaihdj->gabhcd", *inner).flatten(3).flatten(0, 2)
                here = layout.spans[first.unknown]
                there = layout.spans[second.unknown]
                system[here, there] += first.sign * second.sign * block
                if first is not second:
                    system[there, here] += first.sign * second.sign * block.T
        system = layout.fold(layout.fold(system).T)
        self.factor = torch.linalg.cholesky(system + _RIDGE * system.diagonal().diag())

    def direction(self, weight: float, second_order: list[Tensor]) -> tuple[list[Tensor], ...]:
        """Changes of the unknowns, the slacks and the duals that aim at XZ = `weight`·I."""
        aims = [weight * inverse - extra for inverse, extra in zip(self.inverses, second_order, strict=True)]
        pull = self.factor.new_zeros(self.layout.size)
        for constraint, aim in zip(self.constraints, aims, strict=True):
            for term in constraint.terms:
                traces = (term.rows @ aim).flatten(2) @ term.rows.flatten(2).mT
                pull[self.layout.spans[term.unknown]] += term.sign * traces.ravel()
        wanted = self.layout.fold(pull) - self.layout.first - weight / _CAP * self.layout.traces
        moves = self.layout.unpack(torch.cholesky_solve(wanted[:, None], self.factor)[:, 0])
        changes = [torch.stack([term.value(moves) for term in c.terms]).sum(0) for c in self.constraints]
        turns = [
            aim - dual - dual @ change @ inverse
            for aim, dual, change, inverse in zip(aims, self.duals, changes, self.inverses, strict=True)
        ]
        return moves, changes, [(turn + turn.T) / 2 for turn in turns]
