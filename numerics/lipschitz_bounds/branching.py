"""Branch and bound over activation patterns, for small piecewise-linear networks.

The Lipschitz constant is the largest norm of the Jacobian over the patterns that occur. A branch fixes the
signs of some hinges. It ends in a proof that they never occur, or in multipliers for the hinges left open.
"""

import heapq
import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from .activations import Hinge
from .budget import Task
from .cells import Cells
from .ellipsoid import Sector, pulls, sector, sweep
from .graph import Gate, Graph
from .local import Ball
from .multipliers import given, scaled
from .proof import Proof
from .regions import Region, dense_chain, fits_densely
from .rounding import FLOOR
from .witness import Witness

MAX_OPEN = 80
MAX_WIDTH = 256
MAX_BRANCHES = 400_000
BARRIER = 1e-3
# Gradient steps on each new branch; more of them cost more than they prune.
STEPS = 2
# A hinge must cost exp(DELAY) times as much to be split before one of the layer above it.
DELAY = 2.0


def open_hinges(graph: Graph) -> int:
    """The number of neurons that have more than one slope."""
    return sum(
        int((node.low != node.high).expand(node.size).sum()) for node in graph if isinstance(node, Gate)
    )


def applies(graph: Graph) -> bool:
    """Whether the graph consists of hinges and affine maps, and few enough hinges can switch."""
    gates = [node for node in graph if isinstance(node, Gate)]
    return (
        all(fits_densely(node, MAX_WIDTH) for node in graph[1:])
        and all(isinstance(gate.activation, Hinge) for gate in gates)
        and 0 < open_hinges(graph) <= MAX_OPEN
        and graph[0].size * sum(gate.size for gate in gates) <= 50_000
        and max(dense_chain(graph, Region("dense", 0, len(graph) - 1)).widths) <= MAX_WIDTH
    )


@dataclass(eq=False, slots=True)
class _Leaf:
    """A branch, and the `hinge` to split next (-1 if none is open). With a `conflict`, it is empty."""

    pattern: np.ndarray
    multipliers: np.ndarray
    bound: float
    hinge: int
    conflict: np.ndarray | None = None


class Branches:
    """Bounds for stacks of patterns (batch, hinges)."""

    def __init__(self, graph: Graph, ball: Ball | None, any_biases: bool = False) -> None:
        self.cells = Cells(graph, ball, any_biases)
        self.chain = dense_chain(graph, Region("dense", 0, len(graph) - 1))
        self.maps = self.chain.maps()
        self.sizes = [len(centre) for centre, _ in self.chain.sectors]
        self.batch = max(2, min(512, (1 << 18) // max(self.chain.widths) ** 2))

    def sectors(self, patterns: np.ndarray) -> list[Sector]:
        """The slopes that each pattern allows."""
        left = self.cells.left
        first, last = np.where(patterns > 0, 1.0, left), np.where(patterns < 0, left, 1.0)
        centre, radius = sector(
            torch.from_numpy(np.minimum(first, last)), torch.from_numpy(np.maximum(first, last))
        )
        return list(zip(centre.split(self.sizes, -1), radius.split(self.sizes, -1), strict=True))

    def bounds(self, patterns: np.ndarray, multipliers: Tensor) -> Tensor:
        """What the multipliers prove."""
        return sweep(self.maps, self.sectors(patterns), given(self.chain, multipliers)).bounds()

    def slopes(self, patterns: np.ndarray) -> np.ndarray:
        """Estimates of the Jacobian's norm, for patterns without an open hinge."""
        jacobians = self.maps[0].matrix.expand(len(patterns), -1, -1)
        for (centre, _), following in zip(self.sectors(patterns), self.maps[1:], strict=True):
            scale = torch.nn.functional.pad(centre, (0, jacobians.shape[1] - centre.shape[1]), value=1.0)
            jacobians = following.matrix @ (scale[..., None] * jacobians)
        squares = torch.linalg.eigvalsh((jacobians @ jacobians.mT).nan_to_num(0.0, 0.0, 0.0))
        return squares[:, -1].abs().sqrt().numpy()

    def leaves(self, patterns: np.ndarray, multipliers: Tensor, steps: int) -> list[_Leaf]:
        """The patterns with tuned multipliers. Costly hinges are split first, and early ones."""
        multipliers, costs = self._tuned(patterns, multipliers, steps)
        scores = np.where(
            patterns == 0, np.log(np.abs(costs.numpy()) + 1e-9) - DELAY * self.cells.layers, -np.inf
        )
        hinges = np.where(patterns.all(1), -1, scores.argmax(1))
        bounds = self.bounds(patterns, multipliers)
        return [
            _Leaf(*row)
            for row in zip(patterns, multipliers.numpy(), bounds.tolist(), hinges.tolist(), strict=True)
        ]

    def _tuned(self, patterns: np.ndarray, multipliers: Tensor, steps: int) -> tuple[Tensor, Tensor]:
        """Better multipliers, by gradient steps of the Barzilai-Borwein length; and each hinge's cost."""
        sectors = self.sectors(patterns)
        place = multipliers.masked_fill(torch.from_numpy(patterns != 0), FLOOR**2).log()
        value, slope, curvature, costs = self._objective(sectors, place)
        pace = torch.full((len(place), 1), 0.5, dtype=torch.float64)
        for _ in range(steps):
            step = (-pace * slope / curvature).clamp(-2, 2).nan_to_num()
            new = self._objective(sectors, place + step)
            better = (new[0] < value)[:, None]
            guess = (step**2 * curvature).sum(1, keepdim=True) / (step * (new[1] - slope)).sum(
                1, keepdim=True
            )
            pace = torch.where(better, guess.nan_to_num(1.0).clamp(0.01, 4), pace / 4)
            place, slope, curvature, costs = (
                torch.where(better, after, before)
                for after, before in zip(
                    (place + step, *new[1:]), (place, slope, curvature, costs), strict=True
                )
            )
            value = torch.minimum(value, new[0])
        return place.exp(), costs.nan_to_num()

    def _objective(self, sectors: list[Sector], place: Tensor) -> tuple[Tensor, ...]:
        """A smooth log lmax K plus the barrier; its gradient and curvature; each hinge's share in it."""
        done = sweep(self.maps, sectors, given(self.chain, place.exp()))
        values, vectors = torch.linalg.eigh(done.shape.masked_fill(~done.valid[:, None, None], 1.0))
        values = values.clamp_min(FLOOR**2)
        shares = (64 * values.log()).softmax(1)
        seed = vectors * (shares / values)[:, None] @ vectors.mT
        down, up = pulls(self.maps, sectors, done, seed, BARRIER, relative=False)
        value = (64 * values.log()).logsumexp(1) / 64 + BARRIER * done.barrier()
        return value.masked_fill(~done.valid, math.inf), down - up, down + up, down


class Tree:
    """Splits the branches with the largest bounds first. Split k makes those numbered 2k+1 and 2k+2."""

    def __init__(self, proof: Proof, witness: Witness, tolerance: float, any_biases: bool) -> None:
        self.any_biases = any_biases
        self.proof, self.witness, self.tolerance = proof, witness, tolerance
        self.splits: list[tuple[int, int]] = []
        self.leaves: dict[int, _Leaf] = {}
        self.queue: list[tuple[float, int]] = []
        self.stuck = 0.0  # the largest bound of a branch that cannot be split

    def run(self) -> Task:
        """Lower the proof's bound, and hand the witness a point in each steep cell."""
        yield 2e8
        self.branches = branches = Branches(self.proof.graph, self.witness.ball, self.any_biases)
        root = branches.cells.settled[None]
        start = sweep(branches.maps, branches.sectors(root), scaled(1.5, balanced=True))
        yield 100 * branches.chain.flops()
        self._add(0, branches.leaves(root, torch.cat(start.multipliers)[None], 40)[0])
        if math.isinf(self.leaves[0].bound):
            return
        dive: list[int] = []
        while self.queue and len(self.splits) < MAX_BRANCHES // 2:
            enough = max(self.stuck, self.witness.quotient * (1 + self.tolerance))
            count = min(branches.batch // 2, 16 + len(self.splits) // 4)
            if not (steepest := self._steepest(count, enough)):
                return
            dive, first = dive or steepest[:1], len(self.splits)
            yield from self._split(list(dict.fromkeys(dive + steepest)), enough)
            dive = self._deeper(dive, first, max(8, count // 4), enough)
            while self.queue and self.queue[0][1] not in self.leaves:
                heapq.heappop(self.queue)
            self.proof.add_branching(max(self.stuck, -self.queue[0][0] if self.queue else 0.0), self.arrays)

    def _steepest(self, count: int, enough: float) -> list[int]:
        """Take up to `count` leaves with bounds above `enough` from the queue."""
        chosen: list[int] = []
        while self.queue and len(chosen) < count and -self.queue[0][0] > enough:
            number = heapq.heappop(self.queue)[1]
            if number in self.leaves:  # A dive may have split it already.
                chosen.append(number)
        return chosen

    def _deeper(self, dive: list[int], first: int, count: int, enough: float) -> list[int]:
        """The steepest children of `dive` since split `first`. Following them finds steep cells early."""
        names = [
            2 * k + side
            for k in range(first, len(self.splits))
            if self.splits[k][0] in dive
            for side in (1, 2)
        ]
        found = [
            (leaf.bound, n) for n in names if (leaf := self.leaves[n]).conflict is None and leaf.hinge >= 0
        ]
        return [name for bound, name in sorted(found, reverse=True)[:count] if bound > enough]

    def _split(self, chosen: list[int], enough: float) -> Task:
        """The tree changes only after the last pause, so it is whole whenever the time runs out."""
        branches, parents = self.branches, [self.leaves[number] for number in chosen]
        patterns = np.repeat([parent.pattern for parent in parents], 2, 0)
        hinges = np.repeat([parent.hinge for parent in parents], 2)
        patterns[np.arange(len(patterns)), hinges] = np.tile([1, -1], len(parents))
        yield 2 * (STEPS + 2) * branches.chain.flops(len(patterns))
        inherited = torch.from_numpy(np.repeat([parent.multipliers for parent in parents], 2, 0))
        children = branches.leaves(patterns, inherited, STEPS)
        if steep := [child for child in children if child.bound > enough]:
            yield from self._examine(steep)
        for number, parent, *pair in zip(chosen, parents, children[::2], children[1::2], strict=True):
            if not all(math.isfinite(child.bound) for child in pair):
                self.stuck = max(self.stuck, parent.bound)
                continue
            del self.leaves[number]
            self.splits.append((number, parent.hinge))
            for name, child in enumerate(pair, start=2 * len(self.splits) - 1):
                self._add(name, child)

    def _examine(self, leaves: list[_Leaf]) -> Task:
        """Mark the leaves that no input takes, and try the points of those that are single cells."""
        yield 5e6 * len(leaves)
        leaves = sorted(leaves, key=lambda leaf: -leaf.bound)
        findings = list(self.branches.cells.examine(np.array([leaf.pattern for leaf in leaves])))
        for leaf, (conflict, point) in zip(leaves, findings, strict=True):
            leaf.conflict = conflict
            if point is not None and leaf.hinge < 0 and leaf.bound > self.witness.quotient * (1 + 1e-6):
                yield from self.witness.offer(
                    torch.from_numpy(point), torch.arange(len(point)).double().cos()
                )

    def _add(self, name: int, leaf: _Leaf) -> None:
        self.leaves[name] = leaf
        if leaf.conflict is None and leaf.hinge < 0:
            self.stuck = max(self.stuck, leaf.bound)
        elif leaf.conflict is None:
            heapq.heappush(self.queue, (-leaf.bound, name))

    def arrays(self) -> dict[str, Tensor]:
        """The tree as plain data, with its leaves in the order of their numbers."""
        leaves, none = (
            [self.leaves[n] for n in sorted(self.leaves)],
            np.zeros(self.branches.cells.constraints, bool),
        )
        kept = [leaf.multipliers for leaf in leaves if leaf.conflict is None]
        return {
            "splits": torch.tensor(self.splits).reshape(-1, 2),
            "conflicts": torch.from_numpy(
                np.array([none if leaf.conflict is None else leaf.conflict for leaf in leaves])
            ),
            "leaf_multipliers": torch.from_numpy(np.array(kept)),
        }


def replay(graph: Graph, ball: Ball | None, any_biases: bool, arrays: dict[str, Tensor]) -> float:
    """The bound that a stored tree proves. Any list of splits leaves branches that cover every pattern."""
    if not applies(graph):
        raise ValueError("branch and bound does not apply to this model")
    if len(arrays["splits"]) > MAX_BRANCHES:
        raise ValueError(f"it has over {MAX_BRANCHES:,} splits")
    branches = Branches(graph, ball, any_biases)
    leaves = {0: branches.cells.settled}
    for k, (number, hinge) in enumerate(arrays["splits"].long().tolist()):
        parent = leaves.pop(number)
        if parent[hinge]:
            raise ValueError(f"hinge {hinge} is split twice")
        for name, sign in ((2 * k + 1, 1), (2 * k + 2, -1)):
            leaves[name] = parent.copy()
            leaves[name][hinge] = sign
    patterns, conflicts = (
        np.array([leaves[name] for name in sorted(leaves)]),
        arrays["conflicts"].bool().numpy(),
    )
    for pattern, conflict in zip(patterns, conflicts, strict=True):
        if conflict.any() and not branches.cells.excludes(pattern, conflict):
            return math.inf
    patterns, multipliers = patterns[~conflicts.any(1)], arrays["leaf_multipliers"]
    if multipliers.shape != patterns.shape:
        raise ValueError("leaf_multipliers has the wrong shape")
    pieces = [slice(start, start + branches.batch) for start in range(0, len(patterns), branches.batch)]
    return max(float(branches.bounds(patterns[piece], multipliers[piece]).max()) for piece in pieces)
