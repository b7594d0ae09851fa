"""Measures the standing quantities of sections 4 and 5 of the ORNN paper."""

import copy
from typing import Any

import torch

from nets import ORNN
from numerics.problems.teacher import Teacher
from numerics.repeatable import seeded
from theory.language.formulas import Variable
from theory.papers.ornn.constants import R0, eps0
from theory.papers.ornn.setting import fixed_size, reference_size, start_size
from theory.papers.ornn.symbols import L, c0, m, n


def unit_length(length: torch.Tensor) -> float:
    """Rounded, so that a normalised vector counts as lying in the unit ball."""
    return round(length.item(), 12)


def architecture(net: ORNN) -> dict[Variable, Any]:
    """With the least c0 for which (33) holds on all of Θ."""
    size = net.fixed.norms().sum((1, 2)).max().item() + 2  # Θ lets both biases have norm 1
    values = {n: net.n, L: net.depth, c0: size, fixed_size: size, start_size: unit_length(net.h0.norm())}
    return values if net.truncation is None else values | {m: net.truncation}


@torch.no_grad()
def reference(problem: Teacher) -> dict[Variable, Any]:
    net = problem.reference
    return architecture(net) | {
        eps0: (net.states(problem.X)[-1] - problem.y).norm(dim=-1).max().item(),
        R0: unit_length(net.penalty()),
        reference_size: unit_length(torch.maximum(net.factor_norms().max(), net.biases.norm(dim=-1).max())),
    }


def random_starts(net: ORNN, count: int, seed: int) -> list[ORNN]:
    """Copies of `net` with fresh random weights."""
    starts = [copy.deepcopy(net) for _ in range(count)]
    with seeded(seed):
        for start in starts:
            start.reset_parameters()
    return starts
