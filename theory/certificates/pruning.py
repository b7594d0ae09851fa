"""Drops the steps that a proof does not need."""

from collections.abc import Sequence
from dataclasses import replace

from theory.kernel.steps import Step
from theory.language.logic import FALSE, Condition, conjuncts


def pruned(steps: Sequence[Step], goal: Condition) -> list[Step]:
    """Those of `steps` on which `goal` rests."""
    return needed(steps, goal)[0]


def needed(steps: Sequence[Step], goal: Condition) -> tuple[list[Step], set[Condition]]:
    """The steps on which `goal` rests, and the conditions that they take from outside."""
    wanted = set(conjuncts(goal))
    for place, step in enumerate(steps):
        if step.inference.gives == FALSE:
            steps = steps[: place + 1]
            wanted = {FALSE}
            break
    kept: list[Step] = []
    for step in reversed(steps):
        gives, needs, branches, _ = step.inference
        if wanted.isdisjoint(conjuncts(gives)):
            continue
        wanted -= set(conjuncts(gives))
        wanted |= set(conjuncts(needs))
        proofs = []
        for branch, proof in zip(branches, step.proofs, strict=True):
            inner, taken = needed(proof, branch.goal)
            proofs.append(tuple(inner))
            wanted |= taken - set(conjuncts(branch.assumes))
        kept.append(step if tuple(proofs) == step.proofs else replace(step, proofs=tuple(proofs)))
    return kept[::-1], wanted
