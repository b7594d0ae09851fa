"""What the tactics share: the type of a side proof, new names, and ways to join and to screen goals."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from sympy.core.function import AppliedUndef

from theory.kernel import rules
from theory.kernel.steps import Step
from theory.language.formulas import Unsupported
from theory.language.functions.record import Function
from theory.language.logic import (
    TRUE,
    Condition,
    Ranging,
    all_of,
    conjuncts,
    implies,
    negate,
    parts_in,
    substitute,
)
from theory.language.matrices.algebra import Factor
from theory.language.matrices.measures import Measure
from theory.language.matrices.spectra import SpectralValue
from theory.language.terms import Binder, Local, Node
from theory.refuter.search import Found, Search

_SAMPLES = 40

Attempt = Callable[[], list[Step] | None]
Subproof = Callable[[Condition, Condition], list[Step] | None]
"""From premises and a goal to the steps between them, or None."""


def first_of(ways: Iterable[Attempt]) -> list[Step] | None:
    for way in ways:
        with suppress(Unsupported):
            steps = way()
            if steps is not None:
                return steps
    return None


def after(known: list[Step], steps: list[Step] | None) -> list[Step] | None:
    return None if steps is None else known + steps


def gained(steps: Iterable[Step]) -> Condition:
    return all_of(*(step.inference.gives for step in steps))


def new_name(letter: str, *conditions: Condition) -> str:
    """A name after all those of the local variables in `conditions`."""
    taken = [part.name for condition in conditions for part in parts_in(condition) if isinstance(part, Local)]
    numbers = [int(name[1:] or 0) for name in taken if name[0] == letter and (name[1:] or "0").isdigit()]
    return f"{letter}{max(numbers) + 1}" if numbers else letter


def by_contradiction(goal: Condition, steps: list[Step] | None) -> list[Step] | None:
    return None if steps is None else [rules.have(goal, by=[steps])]


def assuming(case: Condition, goal: Condition, steps: list[Step] | None) -> list[Step] | None:
    """From steps that lead from `case` to `goal`, steps to the implication."""
    if steps is None or case == TRUE:
        return steps
    return by_contradiction(implies(case, goal), [*steps, rules.clash(goal)])


def plausible(premises: Condition, goal: Condition) -> bool:
    """Whether no sample breaks the implication, with each sum, norm or the like taken as a free number."""
    stated = all_of(*(part for part in conjuncts(premises) if not isinstance(part, Ranging)))
    spectral = [part for part in parts_in(goal) if isinstance(part, SpectralValue)]
    stated = all_of(stated, *(fact.condition() for part in spectral for fact in part.facts()))
    wanted = all_of(stated, negate(goal))
    opaque = [part for part in parts_in(wanted) if isinstance(part, Node) and not isinstance(part, Function)]
    free = {part: _number_like(part, place) for place, part in enumerate(opaque)}
    try:
        Search(substitute(stated, free), substitute(negate(goal), free), shrink=False).sample(_SAMPLES)
    except Found:
        return False
    return True


def _number_like(part: Node, place: int) -> Local:
    name = f"free{place}"
    if part.evidently_positive(strictly=True):
        return Local(name, positive=True)
    return (
        Local(name, nonnegative=True) if part.evidently_positive(strictly=False) else Local(name, real=True)
    )


def is_opaque(part: Any) -> bool:
    """Whether a point gives `part` no value, because it is about a whole sequence or a matrix."""
    return isinstance(part, Binder | Measure) and part.has(AppliedUndef, Factor)
