"""A walk over activation patterns, which finds steep cells that are too thin for an ascent to hit.

A walker in a cell that exists flips any hinge. One whose signs conflict flips a hinge of the conflict. Each
takes the steepest of a few such flips, so it keeps returning to cells that exist from the steep side.
"""

from collections.abc import Generator

import numpy as np

from numerics.lipschitz_bounds.core.scope import Scope
from numerics.lipschitz_bounds.core.work import Steps
from numerics.lipschitz_bounds.graph.nodes import Graph
from numerics.lipschitz_bounds.lower import patterns
from numerics.lipschitz_bounds.lower.witness import PROGRESS, Witness
from numerics.lipschitz_bounds.upper.branches import Branches

WALKERS = 24
FLIPS = 6
# Steps without progress after which the walk gives up, for each hinge that can switch.
PATIENCE = 20
# No one setting suits all networks, so the walkers spread over these ranges.
HEATS = (1e-3, 3e-2)  # the relative noise on the slopes that a walker compares
LEASHES = (4, 60)  # about once in this many steps, it goes back to the steepest cell that it has seen
ENVY = 0.1  # the chance that it goes to another's instead, if that is steeper
# The model of costs: setting up, and examining one pattern.
SETUP_FLOPS = 1e9
EXAMINE_FLOPS = 3e6


def walk(graph: Graph, witness: Witness, scope: Scope, seed: int) -> Steps:
    """Offer the witness a point in each cell that is steeper than it."""
    yield SETUP_FLOPS
    walkers = _Walkers(Branches(graph, scope), np.random.default_rng(seed))
    idle = 1
    while idle < PATIENCE * walkers.free.sum():
        yield walkers.branches.chain.flops(WALKERS * FLIPS) + EXAMINE_FLOPS * WALKERS
        has_progressed = yield from walkers.look(witness)
        walkers.go_home()
        walkers.flip()
        idle = 1 if has_progressed else idle + 1


class _Walkers:
    """Each has a pattern with its slope, a home with its record, and the hinges that it may flip next."""

    def __init__(self, branches: Branches, random: np.random.Generator) -> None:
        self.branches = branches
        self.random = random
        settled = branches.cells.settled
        self.free = settled == 0
        signs = random.choice([1, -1], (WALKERS, len(settled)))
        self.patterns = np.where(self.free, signs, settled).astype(np.int8)
        self.slopes = np.zeros(WALKERS)
        self.homes = self.patterns.copy()
        self.records = np.zeros(WALKERS)
        self.allowed = np.tile(self.free, (WALKERS, 1))
        self.heats = np.geomspace(*HEATS, WALKERS)[:, None]
        self.leashes = np.geomspace(*LEASHES, WALKERS)[random.permutation(WALKERS)]

    def look(self, witness: Witness) -> Generator[float, None, bool]:
        """See which patterns occur. Returns whether the witness gained."""
        has_progressed = False
        self.allowed[:] = self.free
        for k, (conflict, point) in enumerate(patterns.examine(self.branches.cells, self.patterns)):
            if conflict is not None and conflict[-len(self.free) :].any():
                self.allowed[k] = conflict[-len(self.free) :]
            elif point is not None and self.slopes[k] > self.records[k]:
                self.records[k] = self.slopes[k]
                self.homes[k] = self.patterns[k]
                before = witness.quotient
                if self.slopes[k] > before * PROGRESS:
                    yield from patterns.offer_cell(witness, point)
                    has_progressed |= witness.quotient > before
        return has_progressed

    def go_home(self) -> None:
        own = np.arange(WALKERS)
        leaving = (self.random.random(WALKERS) * self.leashes < 1) & (self.records > 0)
        envied = np.where(self.random.random(WALKERS) < ENVY, self.random.permutation(WALKERS), own)
        hosts = np.where(self.records[envied] > self.records, envied, own)
        self.patterns[leaving] = self.homes[hosts[leaving]]
        self.allowed[leaving] = self.free

    def flip(self) -> None:
        count = len(self.free)
        hinges = (self.random.random((WALKERS, FLIPS, count)) * self.allowed[:, None]).argmax(2)
        trials = self.patterns[:, None] * (1 - 2 * np.eye(count, dtype=np.int8))[hinges]
        found = patterns.slopes(self.branches, trials.reshape(-1, count)).reshape(WALKERS, FLIPS)
        taken = (found * np.exp(self.heats * self.random.gumbel(size=found.shape))).argmax(1)
        self.patterns = trials[np.arange(WALKERS), taken]
        self.slopes = found[np.arange(WALKERS), taken]
