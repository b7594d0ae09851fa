"""What a tree of branches proves, for small piecewise-linear networks.

The Lipschitz constant is the largest norm of the Jacobian over the patterns that occur. A branch fixes the
signs of some hinges. It ends in a proof that they never occur, or in multipliers for the hinges left open.
"""

import math
from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from numerics.lipschitz_bounds.core.scope import Scope
from numerics.lipschitz_bounds.graph.curves import Hinge
from numerics.lipschitz_bounds.graph.nodes import Affine, Gate, Graph, gates, linear_maps
from numerics.lipschitz_bounds.upper.cells import Cells
from numerics.lipschitz_bounds.upper.chains import DENSE, Chain, Subgraph, dense_chain
from numerics.lipschitz_bounds.upper.choices import given
from numerics.lipschitz_bounds.upper.ellipsoid import Sector, sector, sweep

# Beyond these, branching gains nothing in the time that a user waits.
MAX_OPEN = 80
MAX_WIDTH = 256
MAX_CONSTRAINT_ENTRIES = 50_000  # inputs times hinges
MAX_BRANCHES = 400_000
# Patterns are swept together: at most this many, and this many entries of their matrices.
MAX_BATCH = 512
BATCH_ENTRIES = 1 << 18


def open_hinges(graph: Graph) -> int:
    """The number of neurons that have more than one slope."""
    return sum(int(torch.ne(*gate.slope_range).sum()) for gate in gates(graph))


def applies(graph: Graph) -> bool:
    """Whether the graph consists of hinges and affine maps, and few enough hinges can switch."""
    return (
        all(isinstance(node, Affine | Gate) and node.fits_densely(MAX_WIDTH) for node in graph[1:])
        and not any(linear.noise for linear in linear_maps(graph))
        and all(isinstance(gate.activation, Hinge) for gate in gates(graph))
        and 0 < open_hinges(graph) <= MAX_OPEN
        and graph[0].size * sum(gate.size for gate in gates(graph)) <= MAX_CONSTRAINT_ENTRIES
        and max(_whole_chain(graph).widths) <= MAX_WIDTH
    )


def _whole_chain(graph: Graph) -> Chain:
    return dense_chain(graph, Subgraph(DENSE, 0, len(graph) - 1))


class Branches:
    """Bounds for stacks of patterns (batch, hinges)."""

    def __init__(self, graph: Graph, scope: Scope) -> None:
        self.cells = Cells(graph, scope)
        self.chain = _whole_chain(graph)
        self.maps = self.chain.maps()
        self.batch = min(MAX_BATCH, BATCH_ENTRIES // max(self.chain.widths) ** 2)

    def sectors(self, patterns: np.ndarray) -> list[Sector]:
        """The slopes that each pattern allows."""
        first = torch.from_numpy(np.where(patterns > 0, 1.0, self.cells.left))
        last = torch.from_numpy(np.where(patterns < 0, self.cells.left, 1.0))
        centre, radius = sector(torch.minimum(first, last), torch.maximum(first, last))
        return list(zip(centre.split(self.chain.sizes, -1), radius.split(self.chain.sizes, -1), strict=True))

    def bounds(self, patterns: np.ndarray, multipliers: Tensor) -> Tensor:
        """What the multipliers (batch, hinges) prove."""
        return sweep(self.maps, self.sectors(patterns), given(self.chain, multipliers)).bounds()


def replay(graph: Graph, scope: Scope, evidence: Mapping[str, Tensor]) -> float:
    """The bound that a stored tree proves."""
    if not applies(graph):
        raise ValueError("branch and bound does not apply to this model")
    branches = Branches(graph, scope)
    patterns = _leaves(branches.cells.settled, evidence["splits"])
    conflicts = evidence["conflicts"].bool().numpy()
    for pattern, conflict in zip(patterns, conflicts, strict=True):
        if conflict.any() and not branches.cells.excludes(pattern, conflict):
            return math.inf
    patterns = patterns[~conflicts.any(1)]
    multipliers = evidence["leaf_multipliers"]
    if multipliers.shape != patterns.shape:
        raise ValueError("leaf_multipliers has the wrong shape")
    pieces = [slice(start, start + branches.batch) for start in range(0, len(patterns), branches.batch)]
    return max(float(branches.bounds(patterns[piece], multipliers[piece]).max()) for piece in pieces)


def _leaves(root: np.ndarray, splits: Tensor) -> np.ndarray:
    """The patterns that `splits` leave, in the order of their numbers. They cover all that `root` does.

    Split k is (a branch's number, a hinge), and makes the branches numbered 2k + 1 and 2k + 2.
    """
    if len(splits) > MAX_BRANCHES:
        raise ValueError(f"it has over {MAX_BRANCHES:,} splits")
    leaves = {0: root}
    for k, (number, hinge) in enumerate(splits.long().tolist()):
        parent = leaves.pop(number)
        if parent[hinge]:
            raise ValueError(f"hinge {hinge} is split twice")
        for name, sign in ((2 * k + 1, 1), (2 * k + 2, -1)):
            leaves[name] = parent.copy()
            leaves[name][hinge] = sign
    return np.array([leaves[name] for name in sorted(leaves)])
