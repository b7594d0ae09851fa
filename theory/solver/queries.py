"""Queries to z3, within a budget that is counted in its resource units."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import Any, TypeVar

import sympy

from theory.kernel.steps import Inference, Step
from theory.language.logic import FALSE, all_of
from theory.language.terms import Term
from theory.reals.evaluation import Evaluator
from theory.solver.process import Process
from theory.solver.translation import Translation

_COST_OF_ASKING = 3_000
_COST_OF_A_CONDITION = 150
"""What it takes to find and write the facts of a query and to read its answer, in z3's resource units."""
_COST_OF_A_TERM = 5
_MOST_KILLS = 3
Done = TypeVar("Done")
_DIGITS = 60
_LONGEST_NUMBER = 4000


class Engine(StrEnum):
    SMT = "smt"
    NLSAT = "qfnra-nlsat"


class Status(StrEnum):
    SATISFIABLE = "sat"
    UNSATISFIABLE = "unsat"
    UNKNOWN = "unknown"


@dataclass
class Budget:
    """What is left for z3, in its own resource units: in all, and for one query."""

    total: int
    per_query: int
    kills: int = 0
    process: Process | None = None
    answers: dict[Any, Any] = field(default_factory=dict)
    """What this budget has already been spent on."""

    @property
    def spent(self) -> bool:
        return self.total <= 0 or self.kills >= _MOST_KILLS

    def charging(self, work: Callable[[], Done]) -> Done:
        """Do `work`, and pay for the terms that it evaluates."""
        before = Evaluator.work
        try:
            return work()
        finally:
            self.total -= _COST_OF_A_TERM * (Evaluator.work - before)

    def within(self, share: float, work: Callable[[], Done]) -> Done:
        """Do `work` with only a share of what is left."""
        held_back = int(max(0, self.total) * (1 - share))
        self.total -= held_back
        try:
            return work()
        finally:
            self.total += held_back


@dataclass(frozen=True)
class Unsatisfiable(Step):
    """A step on z3's word: its arguments contradict each other. It cannot be stored, and so not rechecked."""

    integers: bool = False

    @cached_property
    def inference(self) -> Inference:
        return Inference(FALSE, needs=all_of(*self.arguments))


@dataclass(frozen=True)
class Answer:
    """With "sat" come the values of the unknowns, and with "unsat" the step that says so."""

    status: Status
    model: dict[Term, sympy.Expr] = field(default_factory=dict)
    step: Unsatisfiable | None = None


def solve(
    problem: Translation, engine: Engine, budget: Budget, *, share: float = 1, core: bool = False
) -> Answer:
    """Ask z3, with `share` times the budget of a query. With `core`, it names the conditions that it used."""
    if budget.spent:
        return Answer(Status.UNKNOWN)
    limit = int(budget.per_query * share)
    process = budget.process = budget.process or Process()
    printed = process.run(_script(problem, engine, limit, core))
    if printed is None:
        budget.kills += 1
        budget.process = None
        return Answer(Status.UNKNOWN)
    head, *values = printed.split("#")
    counted = re.search(r":rlimit (\d+)", head)
    used = int(counted[1]) if counted else process.used + limit
    budget.total -= _COST_OF_ASKING + _COST_OF_A_CONDITION * len(problem.conditions) + used - process.used
    process.used = used
    first_line = head.partition("\n")[0].strip()  # an error in the problem would be printed before the answer
    if first_line.startswith("(error") and not re.search("cancel|limit|tactic failed|memory", first_line):
        raise RuntimeError(f"z3 rejected a problem: {first_line}")
    if first_line == Status.UNSATISFIABLE:
        named = set(re.findall(r"\bc(\d+)\b", head))
        needed = [part for place, part in enumerate(problem.conditions) if not core or str(place) in named]
        return Answer(
            Status.UNSATISFIABLE, step=Unsatisfiable("z3", tuple(needed), integers=problem.integers)
        )
    if first_line == Status.SATISFIABLE:
        return Answer(Status.SATISFIABLE, _model(problem, values))
    return Answer(Status.UNKNOWN)


def _script(problem: Translation, engine: Engine, limit: int, core: bool) -> str:
    values = "".join(f'(echo "#")(eval {name} :completion true)' for name in problem.unknowns.values())
    decimals = f"(set-option :pp.decimal true)(set-option :pp.decimal_precision {_DIGITS})"
    lines = [
        "(push)(set-option :pp.decimal false)",
        problem.text(named=core),
        f"(set-option :rlimit {limit})",
        f"(check-sat-using (then simplify propagate-values solve-eqs {engine}))",
        "(set-option :rlimit 0)(get-info :rlimit)",
        "(get-unsat-core)" if core else values + decimals + values,
        "(pop)",
    ]
    return "\n".join(lines)


def _model(problem: Translation, printed: list[str]) -> dict[Term, sympy.Expr]:
    count = len(problem.unknowns)
    if len(printed) != 2 * count:
        return {}
    numbers = zip(problem.unknowns, map(_number, printed[:count], printed[count:]), strict=True)
    return {unknown: number for unknown, number in numbers if number is not None}


def _number(exact: str, decimal: str) -> sympy.Rational | None:
    """The value that z3 printed; of an irrational one, its first digits."""
    text = decimal if "root-obj" in exact else exact
    digits = re.findall(r"\d+(?:\.\d+)?", text)
    if "error" in text or len(digits) not in (1, 2) or len(text) > _LONGEST_NUMBER:
        return None
    size = sympy.Rational(digits[0]) / sympy.Rational([*digits, "1"][1])
    return -size if "-" in text else size
