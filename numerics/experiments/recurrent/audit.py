"""A trained ORNN's rank and regulariser, with the paper's bounds beside the certified ones."""

import math
from collections.abc import Sequence
from typing import Any

import sympy
import torch
from torch import Tensor

import numerics
from nets import ORNN
from nets.factors import multiply_out
from numerics.exhibits import Table
from numerics.experiments.sweeps import StoredRun
from numerics.lipschitz_bounds.bracket import rounded_down, rounded_up
from numerics.risk import risk_bound
from theory.papers.ornn import symbols

NEGLIGIBLE = 1e-4
"""Singular values below this do not count towards the rank."""


def rank(net: ORNN) -> int:
    """The sum of the ranks of the learned matrices."""
    return int((torch.linalg.svdvals(multiply_out(net.factors.detach())) > NEGLIGIBLE).sum())


@torch.no_grad()
def printed_bounds(net: ORNN, reach: float) -> tuple[float, float]:
    """log10 of the bounds of Lemmas 3.1 and 3.2 on |f| and Lip_X, over |X| ≤ reach.

    The lemmas ask for |X|, |h0| and biases of at most 1, so X is divided by `reach` and the states by a
    common factor. The weights absorb both exactly, since the activation is homogeneous.
    """
    weights = net.matrices("fixed")
    size = max(1.0, net.h0.norm().item(), net.biases.norm(dim=-1).max().item())
    weights |= {name: weights[name] * reach for name in ("B0", "B1")}
    weights |= {name: weights[name] / size for name in ("b0", "b1", "h0")}
    factors = net.factors[list(net.sharing)]
    factors[:, :, 1::2] *= math.sqrt(reach)
    scaled = ORNN.from_matrices(**weights, factors=factors)
    values = {symbols.L: net.depth, symbols.c0: scaled.c0().item(), symbols.R: scaled.penalty().item()}
    growth = size * symbols.growth(symbols.R)
    supremum, lipschitz = (
        float(sympy.log(bound.subs(values), 10)) for bound in (growth, symbols.L * growth / reach)
    )
    return supremum, lipschitz


def audit(net: ORNN, errors: Tensor, *, center: Tensor, radius: float, seconds: float) -> dict[str, Any]:
    """Bounds for a basic ORNN on the ball |X - center| ≤ radius, and on the mean of held-out `errors`."""
    bracket = numerics.lipschitz(
        net, (net.n, net.n), center=center, radius=radius, seconds=seconds, tolerance=1e-2, reproducible=True
    )
    supremum, lipschitz = printed_bounds(net, torch.linalg.matrix_norm(center, 2).item() + radius)
    return {
        "log10_printed_supremum": supremum,
        "log10_printed_lipschitz": lipschitz,
        "supremum": bracket.certificate.metadata["supremum"],
        "upper": bracket.upper,
        "lower": bracket.lower,
        "risk": risk_bound(errors.clamp(max=1).cpu().double(), 1.0),
    }


def exhibits(runs: Sequence[StoredRun[Any]], audits: Sequence[StoredRun[Any]], domain: str) -> list[Table]:
    """Tables against alpha. `runs` give test, rank and R; `domain` describes the audited ball."""
    pairs = [(run.config.alpha, run.values | found.values) for run, found in zip(runs, audits, strict=True)]
    fits = []
    bounds = []
    for alpha, values in pairs:
        risk = rounded_up(100 * values["risk"], 3)
        fits.append((alpha, values["rank"], values["R"], 100 * values["test"], risk))
        bounds.append(
            (
                alpha,
                f"10^{values['log10_printed_lipschitz']:.1f}",
                rounded_up(values["upper"], 3),
                rounded_down(values["lower"], 3),
                f"10^{values['log10_printed_supremum']:.1f}",
                rounded_up(values["supremum"], 3),
            )
        )
    return [
        Table(
            "Rank and error against α",
            ("α", "learned rank", "R", "test error, %", "expected error at most, %"),
            fits,
            f"One seed. The rank counts the singular values above {NEGLIGIBLE:g} in all learned matrices. "
            "The last column is an upper bound, with 95% confidence for each row, on the mean of the error "
            "capped at 100%.",
        ),
        Table(
            "Printed and certified bounds",
            (
                "α",
                "Lip, Lemma 3.2",
                "Lip, certified",
                "Lip, attained",
                "sup |f|, Lemma 3.1",
                "sup |f|, certified",
            ),
            bounds,
            f"{domain} Attained values are lower bounds; the others are upper bounds. The lemmas' formulas "
            "are evaluated with the network's own c₀ and R. Training does not hold the factors inside Θ, "
            "but the formulas stay valid outside it, since 1 + R² ≤ exp(R).",
        ),
    ]
