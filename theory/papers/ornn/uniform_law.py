"""The proof of Theorems 5.5 and 5.6, by Dudley's and McDiarmid's inequalities, for any class of networks."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import sympy
from sympy import Abs, exp, log
from sympy.stats import Probability
from sympy.stats.rv import RandomSymbol

from theory import library
from theory.language.formulas import Formula
from theory.norms import norm
from theory.papers.ornn.constants import B0, B0_repaired, delta, s
from theory.papers.ornn.hints import hint
from theory.papers.ornn.learning import error, loss_range, noisy_optimum
from theory.papers.ornn.symbols import m, n
from theory.papers.ornn.tails import Tail

gap, largest_gap = (RandomSymbol(sympy.Symbol(name)) for name in (r"\mathcal{G}", "Z"))
trained, _trained_fit, _optimal_fit = (RandomSymbol(sympy.Symbol(name)) for name in ("L_S", "E_S", "E_*"))
excess = Abs(trained - noisy_optimum, evaluate=False)
_entropy = sympy.Symbol("J", positive=True)

IN_THE_CLASS = {"θ(S) lies in the class, whose largest gap is Z": gap <= largest_gap}
MINIMISERS = {
    "θ(S) minimises the training loss": _trained_fit <= _optimal_fit,
    "θ* minimises the expected loss over the same class": noisy_optimum <= trained,
    "the largest gap in the class is Z": (Abs(trained - _trained_fit, evaluate=False) <= largest_gap)
    & (Abs(noisy_optimum - _optimal_fit, evaluate=False) <= largest_gap),
}


class LargestLoss(NamedTuple):
    """The largest loss in a class, with the hypotheses and the steps that put it within a tail's range."""

    loss: sympy.Expr
    setting: dict[str, Formula]
    steps: Sequence[Formula]


_output, _target = (sympy.MatrixSymbol(name, n, 1) for name in (r"\bar{z}", r"\bar{y}"))
_TRUNCATED = LargestLoss(
    error(_output, _target) ** 2,
    {"the target of its largest loss is at most m": norm(_target) <= m},
    [*loss_range(_output, _target), B0_repaired <= B0],
)


def by_the_uniform_law(
    tail: Tail,
    chance: sympy.Symbol,
    event: Formula,
    setting: dict[str, Formula],
    largest: LargestLoss = _TRUNCATED,
) -> dict[str, Any]:
    """The arguments of the claim that `event`, which needs a gap above 2δ, has a `chance` below `tail`."""
    log_C1, log_power = tail.log_prefactor.as_independent(delta)
    log_C1 = log_C1.subs(log(2), 0)  # a factor 2 is not needed
    threshold = 2 * (24 * _entropy) ** 2 / tail.loss_range**2
    mean_bound = 24 * _entropy / sympy.sqrt(s)
    p, a, w, x = sympy.symbols("p a w x", real=True)
    either_way = hint(p <= exp(a + w - x), p <= 1, a >= 0, w >= 0, (x <= w) | (p <= exp(-x)))
    many_samples = s * tail.rate > threshold
    return {
        "where": {chance: Probability(event)},
        "setting": {
            **setting,
            "the class: its largest gap Z, largest loss and Dudley's integral J": library.largest_gap(
                largest_gap, largest.loss, _entropy, s
            ),
            **largest.setting,
            "δ is sufficiently small": log_power >= threshold,
        },
        "outline": [
            *largest.steps,
            chance <= 1,
            sympy.Implies(many_samples, mean_bound <= delta),
            sympy.Implies(mean_bound <= delta, chance <= Probability(largest_gap >= mean_bound + delta)),
            sympy.Implies(many_samples, chance <= exp(-s * tail.rate)),
            sympy.Ge(log_power, 0, evaluate=False),
            chance <= exp(log_C1 + log_power - s * tail.rate),
        ],
        "uses": [
            library.uniform_law(Z=largest_gap, b=largest.loss, J=_entropy, M=tail.loss_range, n=s, t=delta),
            either_way.at({p: Probability(event), a: log_C1, w: log_power, x: s * tail.rate}),
        ],
    }
