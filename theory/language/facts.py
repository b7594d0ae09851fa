"""Facts: conditions that are true at every point, whatever their arguments. A proof cites them by name."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import sympy

from theory.language.formulas import Unsupported
from theory.language.logic import Compare, Condition, all_of, compare, declared, implies, some_of
from theory.language.terms import ONE, REMEMBERED, Node, Term, evidently_positive, is_variable

LAWS: dict[str, "Law"] = {}


@dataclass(frozen=True)
class Law:
    """A family of facts. `words` name it in a proof; a law without words is too plain to mention.

    A `cited` law is a theorem about objects, and a result lists it among what it assumes.
    """

    name: str
    words: str
    cited: bool
    takes: tuple[Any, ...]
    statement: Callable[..., Condition]

    def __call__(self, *arguments: Any) -> "Fact":
        return Fact(self, arguments)


@dataclass(frozen=True)
class Fact:
    law: Law
    arguments: tuple[Any, ...]

    def condition(self) -> Condition:
        takes = self.law.takes
        if len(takes) != len(self.arguments) or not all(map(isinstance, self.arguments, takes)):
            raise Unsupported(f"the fact {self.law.name} does not take these arguments")
        return self.law.statement(*self.arguments)


def law(words: str = "", *, cited: bool = False) -> Callable[[Callable[..., Condition]], Law]:
    """Register a function as a law, under its own name. Its annotations are checked on every use.

    The name and the statement are part of the stored format of proofs: add laws, and never change one.
    """

    def register(statement: Callable[..., Condition]) -> Law:
        name = statement.__name__
        if name in LAWS:
            raise ValueError(f"two laws are named {name}")
        parameters = inspect.signature(statement, eval_str=True).parameters.values()
        takes = tuple(getattr(entry.annotation, "__origin__", entry.annotation) for entry in parameters)
        LAWS[name] = Law(name, words, cited, takes, lru_cache(maxsize=REMEMBERED)(statement))
        return LAWS[name]

    return register


@law()
def declaration(variable: Term) -> Condition:
    if not is_variable(variable):
        raise Unsupported(f"{variable} is not a variable")
    return declared(variable)


@law()
def evident_sign(term: Term) -> Condition:
    strict = [Compare(term, ">")] if evidently_positive(term) else []
    weak = [Compare(term, ">=")] if evidently_positive(term, strictly=False) else []
    return all_of(*(strict or weak))


@law("no integer lies between 0 and 1")
def integer_gap(term: Term) -> Condition:
    return implies(compare(term, "integer"), some_of(compare(0, ">=", term), compare(term, ">=", ONE)))


@law()
def integer_sum(first: Term, second: Term) -> Condition:
    both = all_of(compare(first, "integer"), compare(second, "integer"))
    return implies(both, all_of(compare(first + second, "integer"), compare(first - second, "integer")))


@law("equal arguments give equal values")
def congruence(first: Term, second: Term) -> Condition:
    numbers = all(isinstance(argument, sympy.Expr) for argument in first.args + second.args)
    applied = isinstance(first, Node) or (is_variable(first) and first.args)
    if not (applied and numbers and first.func == second.func and len(first.args) == len(second.args)):
        raise Unsupported("congruence takes two values of one function")
    same = (compare(left, "==", right) for left, right in zip(first.args, second.args, strict=True))
    return implies(all_of(*same), compare(first, "==", second))
