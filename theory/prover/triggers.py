"""Chooses the indices at which to use a condition that holds for every index."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

from theory.kernel import rules
from theory.kernel.steps import Step
from theory.language.logic import FALSE, Ranging, conjuncts, parts_in
from theory.language.ranges import From
from theory.language.terms import REMEMBERED, Local, Term, is_variable, symbols_in


def instances(claim: Ranging, present: Sequence[Any], *, widely: bool) -> Iterator[Step]:
    """Instances at the local variables among `present`, and where a sequence term of `claim` is present.

    Unless `widely`, only those indices are taken at which the most of its terms are present.
    """
    for value in _values(claim, present, widely):
        if claim.over.contains(value) == FALSE:
            continue
        step = rules.instance(claim, value)
        yield step
        for inner in conjuncts(step.inference.gives):
            if isinstance(inner, Ranging) and inner.every:
                yield from instances(inner, present, widely=widely)


def _values(claim: Ranging, present: Sequence[Any], widely: bool) -> list[Term]:
    patterns = _patterns(claim)
    if not patterns:
        whole = isinstance(claim.over, From)
        own = [part for part in present if isinstance(part, Local) and bool(part.is_integer) == whole]
        return own + [index + 1 for index in own if whole and widely]
    matches: Counter[Term] = Counter()
    for entry in filter(is_variable, present):
        matches.update(
            entry.args[place] - shift for sequence, place, shift in patterns if entry.func == sequence
        )
    within = {value: count for value, count in matches.items() if claim.over.contains(value) != FALSE}
    return [value for value, count in within.items() if widely or count == max(within.values())]


@lru_cache(maxsize=REMEMBERED)
def _patterns(claim: Ranging) -> list[tuple[Any, int, Term]]:
    """The sequences that `claim` speaks of at its index plus a shift, with the place of that argument."""
    found = []
    for entry in parts_in(claim.body):
        if is_variable(entry):
            shifts = [argument - claim.index for argument in entry.args]
            found += [
                (entry.func, at, shift)
                for at, shift in enumerate(shifts)
                if claim.index not in symbols_in(shift)
            ]
    return list(dict.fromkeys(found))
