"""Conditions, with the facts that tell z3 what their functions are.

Each term that is no polynomial is an unknown to z3. Whatever it should know of one has to be cited as a fact.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from flint import fmpq

from theory.kernel.computed import computed
from theory.kernel.polynomials import unknowns_of
from theory.kernel.steps import Step
from theory.language import arithmetic, facts
from theory.language.facts import Fact
from theory.language.formulas import Unsupported
from theory.language.functions.exponential import Exp, Log, Power, graph_point
from theory.language.functions.rounding import integer_is_its_floor
from theory.language.logic import Compare, Condition, Ranging, all_of, comparisons, conjuncts, parts_in
from theory.language.terms import Node, Term, evidently_integer, is_constant, is_variable, parts_of
from theory.prover.triggers import instances
from theory.reals.evaluation import PRECISIONS, Evaluator, as_point
from theory.reals.ties import as_term

CONSTANT_BITS = 40
_MOST_INSTANCES = 40
_MOST_WIDENINGS = 2
"""Each reaches one more neighbour of an index. A recurrence would go on for ever."""
_HUGE = 1e30
_DETERMINING = ("inverse_inverts", "norm_of_power")


class Abstraction:
    """`condition` and the facts that define its terms. More facts can be added."""

    def __init__(self, condition: Condition, *, constant_bits: int = CONSTANT_BITS) -> None:
        self.steps: list[Step] = []
        self.conditions: dict[Condition, None] = {}
        self.parts: dict[Any, None] = {}
        self._constant_bits = constant_bits
        self._model: Evaluator | None = None
        self._widenings = 0
        self._quantified = [part for part in conjuncts(condition) if isinstance(part, Ranging) and part.every]
        self._learn(condition)
        self.original = set(parts_in(condition))
        self.stated = [comparison for part in conjuncts(condition) for comparison in comparisons(part)]
        self.instantiate()
        for part in list(self.parts):
            if hasattr(part, "recurrences"):
                self.cite(*part.recurrences())
        self.instantiate()

    def of_kind(self, kind: Any) -> list[Any]:
        return [part for part in self.parts if isinstance(part, kind)]

    @property
    def points(self) -> list[Term]:
        """The terms that stand for points on the graph of exp."""
        return self.of_kind(Exp | Power) + self.of_kind(Log)

    def cite(self, *cited: Fact) -> None:
        self.take(map(Step.citing, cited))

    def take(self, steps: Iterable[Step]) -> None:
        """Add steps that need nothing but what is known here."""
        for step in steps:
            with suppress(Unsupported):
                news = [part for part in conjuncts(step.inference.gives) if self._is_news(part)]
                if news:
                    self.steps.append(step)
                    self._learn(all_of(*news))

    def against(self, model: Mapping[Term, Term], family: Callable[["Abstraction"], None]) -> bool:
        """Add those facts of `family` that `model` does not meet; False if it meets them all."""
        before = len(self.conditions)
        self._model = Evaluator(as_point(model))
        with arithmetic.precision(PRECISIONS[0]):
            family(self)
        self._model = None
        return len(self.conditions) > before

    def rough_value(self, term: Term) -> float | None:
        """The value of `term` in the model that is being refuted, if it has one."""
        if self._model is None or not all(unknown in self._model.point for unknown in unknowns_of(term)):
            return None
        return float(np.clip(float(arithmetic.ball(self._model.value(term))), -_HUGE, _HUGE))

    def is_determined(self, part: Term) -> bool:
        """Whether a fact about inverses or powers speaks of `part`."""
        return any(part in parts_in(step.inference.gives) for step in self.steps if step.name in _DETERMINING)

    def _is_news(self, condition: Condition) -> bool:
        if condition in self.conditions or self._model is None:
            return condition not in self.conditions
        sides = (side for part in comparisons(condition) for side in (part.left, part.right))
        valued = all(unknown in self._model.point for side in sides for unknown in unknowns_of(side))
        return not (valued and self._model.truth(condition))

    def mention(self, term: Term) -> None:
        """Bring in the parts of `term`, with their facts."""
        for part in parts_of(term):
            self._meet(part)

    def instantiate(self, *, widely: bool = False) -> None:
        """Add the instances of what holds for every index that speak of terms which are here."""
        self._widenings += widely
        if self._widenings > _MOST_WIDENINGS:
            return
        present = list(self.parts)
        found = [step for claim in self._quantified for step in instances(claim, present, widely=widely)]
        self.take(found[:_MOST_INSTANCES])

    def _learn(self, condition: Condition) -> None:
        for part in conjuncts(condition):
            if part in self.conditions:
                continue
            self.conditions[part] = None
            for comparison in comparisons(part):
                self.mention(comparison.left)
                self.mention(comparison.right)
                self.cite(*_about_integers(comparison))

    def _meet(self, part: Any) -> None:
        if part in self.parts:
            return
        self.parts[part] = None
        if is_variable(part):
            self.cite(facts.declaration(part))
        if not isinstance(part, Node):
            return
        self.cite(facts.evident_sign(part))
        if is_constant(part):
            self.cite(*enclosing(part, self._constant_bits))
        if hasattr(part, "facts"):
            self.cite(*part.facts())
        if isinstance(part, Power):
            self.mention(graph_point(part).exponent)


def _about_integers(comparison: Compare) -> Iterator[Fact]:
    whole = evidently_integer(comparison.left) and evidently_integer(comparison.right)
    if comparison.relation in ("integer", "fractional") and not whole:
        yield integer_is_its_floor(comparison.gap)
    if comparison.relation in (">", "!=") and whole:
        yield facts.integer_gap(comparison.gap)
    if comparison.relation == "!=" and whole:
        yield facts.integer_gap(-comparison.gap)


def enclosing(constant: Term, bits: int) -> list[Fact]:
    """Rational bounds on a term without variables."""
    with arithmetic.precision(2 * bits + 64):
        try:
            value = Evaluator({}).value(constant)
            low, high = (value, value) if isinstance(value, fmpq) else arithmetic.endpoints(value, bits)
        except arithmetic.Unknown:
            return []
    return [computed(Compare(constant, ">=", as_term(low))), computed(Compare(as_term(high), ">=", constant))]
