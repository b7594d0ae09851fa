"""The steps of a certificate as a Coq script: an assertion for each condition that a step adds."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from theory.coq import evidence, laws, syntax
from theory.coq.formulas import (
    Source,
    logically,
)
from theory.coq.scope import Scope, membership
from theory.coq.syntax import Code, use
from theory.kernel.steps import Step, Steps
from theory.language.facts import LAWS
from theory.language.formulas import Unsupported
from theory.language.logic import FALSE, Condition, conjuncts
from theory.language.terms import Local


def each_step(steps: Steps) -> Iterator[Step]:
    for step in steps:
        yield step
        for proof in step.proofs:
            yield from each_step(proof)


class Script:
    """The lines of one Coq proof. Of what a step gives, it proves only the conditions that are `used`."""

    def __init__(self, steps: Steps, goal: Condition) -> None:
        self.lines: list[str] = []
        self._depth = 1
        self.used = {FALSE, *conjuncts(goal)}
        for step in each_step(steps):
            self.used.update(conjuncts(step.inference.needs))
            for branch in step.inference.branches:
                self.used.update(conjuncts(branch.goal))

    def write(self, tactic: str) -> None:
        self.lines.append(f"{'  ' * self._depth}{tactic}.")

    def introduce(self, scope: Scope) -> str:
        """Take the premise of the goal as a hypothesis, and return its name."""
        label = scope.label()
        self.write(f"intro {label}")
        return label

    @contextmanager
    def asserting(self, scope: Scope, statement: Code) -> Iterator[tuple[str, Scope]]:
        """The name of a new hypothesis, and the scope in which to write its proof."""
        label = scope.label()
        self.write(f"assert ({label} : {statement.text})")
        self.lines[-1] += " {"
        self._depth += 1
        yield label, scope.inside()
        self._depth -= 1
        self.lines.append(f"{'  ' * self._depth}}}")

    def have(self, scope: Scope, condition: Condition, tactic: str) -> None:
        label = scope.label()
        self.write(f"assert ({label} : {scope.proposition(condition).text}) by ({tactic})")
        scope.learn(condition, label)

    def deduce(self, scope: Scope, condition: Condition, sources: Sequence[Source]) -> None:
        """Prove each part of `condition` from the source that says the same, or else from all of them."""
        pieces = [piece for source in sources for piece in source.pieces()]
        for part in self.lacking(scope, condition):
            chosen = [piece for piece in pieces if part in conjuncts(piece.formula.condition)][:1] or pieces
            proofs = [piece.proof for piece in chosen]
            self.have(scope, part, logically(proofs, *(piece.formula for piece in chosen)))

    def lacking(self, scope: Scope, condition: Condition) -> list[Condition]:
        return [part for part in conjuncts(condition) if part in self.used and part not in scope.known]

    def reach(self, scope: Scope, steps: Steps, goal: Condition) -> None:
        """Replay `steps`, after which `goal` is known."""
        for step in steps:
            if FALSE not in scope.known and self.lacking(scope, step.inference.gives):
                self._take(scope, step)
        if FALSE in scope.known:
            for part in self.lacking(scope, goal):
                scope.learn(part, use("False_ind", scope.proposition(part), scope.known[FALSE]))

    def refute(self, scope: Scope, steps: Steps) -> None:
        """Replay `steps`, which lead to a contradiction, and close the goal False."""
        self.reach(scope, steps, FALSE)
        self.write(f"exact {scope.known[FALSE]}")

    def _take(self, scope: Scope, step: Step) -> None:
        if step.name in LAWS:
            self.deduce(scope, step.inference.gives, laws.sources(scope, step.name, step.arguments))
        elif step.name in RULES:
            RULES[step.name](self, scope, step, *step.arguments)
        else:
            raise Unsupported(f"its proof uses a rule that the export lacks: {step.name}")

    @contextmanager
    def at_member(
        self, scope: Scope, index: Local, over: Any, body: Callable[[Scope], Code]
    ) -> Iterator[Any]:
        """Assert `body` for every `index` in `over`: gives its name, and the scope of its proof."""
        inner = scope.inside()
        name = inner.bind(index)
        within = inner.label()
        evidence.admit(inner, index, over, within)
        statement = syntax.for_all(name, inner.proposition(membership(index, over)), body(inner))
        with self.asserting(scope, statement) as (label, _):
            self.write(f"intros {name} {within}")
            yield label, inner


RULES: dict[str, Callable[..., None]] = {}


def rule(replay: Callable[..., None]) -> Callable[..., None]:
    """Register how the kernel's rule of the same name is replayed."""
    RULES[replay.__name__] = replay
    return replay
