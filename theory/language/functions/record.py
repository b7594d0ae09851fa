"""The record of a function: its spelling, domain, enclosure, derivative and facts."""

from collections.abc import Callable, Iterator
from typing import Any, ClassVar

import sympy

from theory.language.arithmetic import Real
from theory.language.facts import Fact
from theory.language.formulas import Unsupported
from theory.language.logic import FALSE, TRUE, Condition
from theory.language.terms import Node, Term

SPELLINGS: dict[type, Callable[..., tuple[Term, Condition]]] = {}
"""For a sympy function: from the terms of its arguments to its own term, and to where that exists."""


class Function(Node, abstract=True):
    """A real function at some arguments. A subclass is all that the checker knows of that function.

    A subclass names the value that it takes outside its domain wherever a rule relies on it.
    """

    spelling: ClassVar[Any] = None
    """The sympy function that is read as this one."""
    is_fixed_by_facts: ClassVar[bool] = False
    """Whether `facts` determine its value. If not, the prover is told of congruence."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if cls.spelling is not None:
            SPELLINGS[cls.spelling] = lambda *arguments: (cls(*arguments), cls.domain(*arguments))

    @classmethod
    def domain(cls, *arguments: Any) -> Condition:
        """Where the function exists."""
        return TRUE

    @staticmethod
    def enclosure(*arguments: Any) -> Real:
        """A `Real` that holds the value, from `Real`s that hold the arguments; else `Unknown` is raised."""
        raise NotImplementedError

    def differentiable(self) -> Condition:
        """Where it is differentiable in all its arguments together."""
        return FALSE

    def continuous(self) -> Condition:
        """A region such that the function, restricted to it, is continuous."""
        return self.differentiable()

    def slopes(self) -> tuple[Term, ...]:
        """The partial derivatives, where it is differentiable."""
        raise Unsupported(f"{type(self).__name__} has no derivative")

    def branch(self, sign_of: Callable[[Term], int | None]) -> Term | None:
        """For a function that is defined by cases: the case that the signs of some terms select."""
        return None

    def facts(self) -> Iterator[Fact]:
        """What the prover is always told about this value."""
        yield from ()

    def recurrences(self) -> Iterator[Fact]:
        """Facts that bring in other values of the function. Those get no recurrence in their turn."""
        yield from ()

    def finer_facts(self) -> Iterator[Fact]:
        """What the prover is told when it tries harder."""
        yield from ()

    def estimates(self) -> Iterator[Fact]:
        """Theorems on its size, such as Stirling's. They come last, since a result has to list them."""
        yield from ()

    def facts_beside(self, other: Any) -> Iterator[Fact]:
        """What the prover is told about two values of this function, when it tries harder."""
        yield from ()

    def written(self, *arguments: sympy.Expr) -> sympy.Expr:
        return self.spelling(*arguments, evaluate=False)


def spelt(*spellings: type) -> Callable[[Callable[..., Term]], Callable[..., Term]]:
    """Register a function that exists everywhere, and is only an abbreviation of another term."""

    def register(meaning: Callable[..., Term]) -> Callable[..., Term]:
        for spelling in spellings:
            SPELLINGS[spelling] = lambda *arguments: (meaning(*arguments), TRUE)
        return meaning

    return register
