"""Branch and bound over activation patterns: grows the tree whose leaves `upper.branches` proves."""

import heapq
import math

import numpy as np
import torch
from torch import Tensor

from numerics.lipschitz_bounds.budget import SearchOptions
from numerics.lipschitz_bounds.core.scope import Scope
from numerics.lipschitz_bounds.core.work import Steps
from numerics.lipschitz_bounds.lower.patterns import examine, offer_cell
from numerics.lipschitz_bounds.lower.witness import PROGRESS, Witness
from numerics.lipschitz_bounds.tuning.leaves import Leaf, leaves
from numerics.lipschitz_bounds.upper.branches import MAX_BRANCHES, Branches
from numerics.lipschitz_bounds.upper.choices import scaled
from numerics.lipschitz_bounds.upper.composition import GraphProof
from numerics.lipschitz_bounds.upper.ellipsoid import sweep

# Gradient steps on the root, and on each new branch, where more of them cost more than they prune.
ROOT_STEPS = 40
STEPS = 2
# A round splits this many branches at first, and one more for every `GROWTH` splits so far.
FIRST_ROUND = 16
GROWTH = 4
# A dive follows at least this many branches, or one in `DIVE_RATIO` of a round's.
DIVERS = 8
DIVE_RATIO = 4
# The model of costs: setting up, tuning the root in sweeps, and examining one leaf.
SETUP_FLOPS = 2e8
ROOT_SWEEPS = 100
EXAMINE_FLOPS = 5e6


class Tree:
    """Splits the branches with the largest bounds first. Split k makes those numbered 2k+1 and 2k+2."""

    def __init__(self, proof: GraphProof, witness: Witness, scope: Scope, options: SearchOptions) -> None:
        self.proof = proof
        self.witness = witness
        self.scope = scope
        self.options = options
        self.splits: list[tuple[int, int]] = []
        self.leaves: dict[int, Leaf] = {}
        self.queue: list[tuple[float, int]] = []
        self.stuck = 0.0  # the largest bound of a branch that cannot be split

    def run(self) -> Steps:
        """Lower the proof's bound, and hand the witness a point in each steep cell."""
        yield SETUP_FLOPS
        self.branches = Branches(self.proof.graph, self.scope)
        yield from self._plant()
        if math.isinf(self.leaves[0].bound):
            return
        dive: list[int] = []
        while self.queue and len(self.splits) < MAX_BRANCHES // 2:
            enough = max(self.stuck, self.options.enough(self.witness.quotient))
            count = min(self.branches.batch // 2, FIRST_ROUND + len(self.splits) // GROWTH)
            steepest = self._steepest(count, enough)
            if not steepest:
                return
            dive = dive or steepest[:1]
            first = len(self.splits)
            yield from self._split(list(dict.fromkeys(dive + steepest)), enough)
            dive = self._deeper(dive, first, max(DIVERS, count // DIVE_RATIO), enough)
            self.proof.add_branching(self._bound(), self.arrays)

    def _plant(self) -> Steps:
        root = self.branches.cells.settled[None]
        start = sweep(self.branches.maps, self.branches.sectors(root), scaled())
        yield ROOT_SWEEPS * self.branches.chain.flops()
        (leaf,) = leaves(self.branches, root, torch.cat(start.multipliers)[None], ROOT_STEPS)
        self._add(0, leaf)

    def _bound(self) -> float:
        """The largest bound of a leaf that is not empty."""
        while self.queue and self.queue[0][1] not in self.leaves:
            heapq.heappop(self.queue)
        return max(self.stuck, -self.queue[0][0]) if self.queue else self.stuck

    def _steepest(self, count: int, enough: float) -> list[int]:
        """Take up to `count` leaves with bounds above `enough` from the queue."""
        chosen: list[int] = []
        while self.queue and len(chosen) < count and -self.queue[0][0] > enough:
            _, number = heapq.heappop(self.queue)
            if number in self.leaves:  # A dive may have split it already.
                chosen.append(number)
        return chosen

    def _deeper(self, dive: list[int], first: int, count: int, enough: float) -> list[int]:
        """The steepest children of `dive` since split `first`. Following them finds steep cells early."""
        splits = [k for k in range(first, len(self.splits)) if self.splits[k][0] in dive]
        children = [2 * k + side for k in splits for side in (1, 2)]
        found = [(self.leaves[name].bound, name) for name in children if self.leaves[name].can_split]
        return [name for bound, name in sorted(found, reverse=True)[:count] if bound > enough]

    def _split(self, chosen: list[int], enough: float) -> Steps:
        """The tree changes only after the last pause, so it is whole whenever the time runs out."""
        parents = [self.leaves[number] for number in chosen]
        patterns = np.repeat([parent.pattern for parent in parents], 2, 0)
        hinges = np.repeat([parent.hinge for parent in parents], 2)
        patterns[np.arange(len(patterns)), hinges] = np.tile([1, -1], len(parents))
        yield 2 * (STEPS + 2) * self.branches.chain.flops(len(patterns))
        inherited = torch.from_numpy(np.repeat([parent.multipliers for parent in parents], 2, 0))
        children = leaves(self.branches, patterns, inherited, STEPS)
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

    def _examine(self, steep: list[Leaf]) -> Steps:
        """Mark the leaves that no input takes, and try the points of those that are single cells."""
        yield EXAMINE_FLOPS * len(steep)
        cells = self.branches.cells
        steep = sorted(steep, key=lambda leaf: -leaf.bound)
        findings = examine(cells, np.array([leaf.pattern for leaf in steep]))
        for leaf, (conflict, point) in zip(steep, findings, strict=True):
            if conflict is not None and cells.excludes(leaf.pattern, conflict):
                leaf.conflict = conflict
            if point is not None and leaf.hinge < 0 and leaf.bound > self.witness.quotient * PROGRESS:
                yield from offer_cell(self.witness, point)

    def _add(self, name: int, leaf: Leaf) -> None:
        self.leaves[name] = leaf
        if leaf.can_split:
            heapq.heappush(self.queue, (-leaf.bound, name))
        elif leaf.conflict is None:
            self.stuck = max(self.stuck, leaf.bound)

    def arrays(self) -> dict[str, Tensor]:
        """The tree as plain data, with its leaves in the order of their numbers."""
        ordered = [self.leaves[name] for name in sorted(self.leaves)]
        none = np.zeros(self.branches.cells.constraints, bool)
        conflicts = [none if leaf.conflict is None else leaf.conflict for leaf in ordered]
        multipliers = [leaf.multipliers for leaf in ordered if leaf.conflict is None]
        return {
            "splits": torch.tensor(self.splits).reshape(-1, 2),
            "conflicts": torch.from_numpy(np.array(conflicts)),
            "leaf_multipliers": torch.from_numpy(np.array(multipliers)),
        }
