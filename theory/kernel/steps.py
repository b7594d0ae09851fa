"""A proof is a list of steps. Each names a rule or a law, and adds one condition to what is known."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

from theory.kernel.syntax import is_closed
from theory.language.facts import LAWS, Fact
from theory.language.logic import FALSE, TRUE, Condition, conjuncts, parts_in
from theory.language.terms import Local


class InvalidProof(ValueError):
    """A stored proof is damaged, too large, or no proof of this claim."""


class Branch(NamedTuple):
    """A side proof: it may assume `assumes` too, and has to reach `goal`."""

    assumes: Condition
    goal: Condition = FALSE


class Inference(NamedTuple):
    """If `needs` is known and every branch is proved, `gives` holds. `fresh` is local to the branches."""

    gives: Condition
    needs: Condition = TRUE
    branches: Sequence[Branch] = ()
    fresh: Local | None = None


@dataclass(frozen=True)
class Step:
    name: str
    arguments: tuple[Any, ...]
    proofs: tuple["Steps", ...] = ()

    @classmethod
    def citing(cls, fact: Fact) -> "Step":
        return cls(fact.law.name, fact.arguments)

    @cached_property
    def inference(self) -> Inference:
        require(is_closed(self.arguments), f"a step by {self.name} has an argument that is no term")
        if self.name in LAWS:
            return Inference(LAWS[self.name](*self.arguments).condition())
        require(self.name in RULES, f"there is no rule or law {self.name!r}")
        infer, takes = RULES[self.name]
        fits = len(takes) == len(self.arguments) and all(map(isinstance, self.arguments, takes))
        require(fits, f"the rule {self.name} does not take these arguments")
        return infer(*self.arguments)


Steps: TypeAlias = tuple[Step, ...]
RULES: dict[str, tuple[Callable[..., Inference], list[Any]]] = {}


def rule(infer: Callable[..., Inference]) -> Callable[..., Step]:
    """Register a rule under its name, and return the maker of its steps. Its annotations are checked."""
    parameters = inspect.signature(infer, eval_str=True).parameters.values()
    RULES[infer.__name__] = infer, [getattr(p.annotation, "__origin__", p.annotation) for p in parameters]

    def make(*arguments: Any, by: Sequence[Sequence[Step]] = ()) -> Step:
        return Step(infer.__name__, arguments, tuple(map(tuple, by)))

    return make


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise InvalidProof(complaint)


def replay(steps: Steps, known: set[Condition], branch: Branch) -> None:
    """Check that `steps` lead from `known` and what `branch` assumes to its goal, or to a contradiction."""
    known = known | set(conjuncts(branch.assumes))
    for step in steps:
        gives, needs, branches, fresh = step.inference
        require(known.issuperset(conjuncts(needs)), f"a step by {step.name} uses what is not known")
        require(len(branches) == len(step.proofs), f"a step by {step.name} lacks a case, or has one too many")
        if fresh is not None:
            used = any(fresh in parts_in(condition) for condition in (*known, gives))
            require(not used, f"the variable {fresh} is not new")
        for side, proof in zip(branches, step.proofs, strict=True):
            replay(proof, known, side)
        known.update(conjuncts(gives))
    require(FALSE in known or known.issuperset(conjuncts(branch.goal)), "a proof ends before its goal")
