"""Functions of one number, as expressions that are stored once each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property

import torch
from torch import Tensor

from numerics.lipschitz_bounds.graph.curves import Activation, Hinge
from numerics.lipschitz_bounds.graph.piecewise import Piecewise
from numerics.lipschitz_bounds.graph.products import UNDECIDED
from numerics.lipschitz_bounds.graph.rewriting.polylines import Polyline

# A function with more knots than this is not followed exactly.
MAX_KNOTS = 4096


class Operation(Enum):
    VARIABLE = auto()
    SUM = auto()  # of `numbers[k]` times operand k, and of the last number
    PRODUCT = auto()
    SELECT = auto()
    APPLY = auto()


@dataclass(frozen=True, eq=False)
class Expression:
    operation: Operation
    operands: tuple["Expression", ...] = ()
    numbers: tuple[float, ...] = ()
    activation: Activation | None = None

    @cached_property
    def pieces(self) -> Piecewise | None:
        """The function itself, if it is piecewise linear."""
        parts = [part for operand in self.operands if (part := operand.pieces)]
        if len(parts) < len(self.operands) or sum(len(part.knots) for part in parts) > MAX_KNOTS:
            return None
        match self.operation:
            case Operation.VARIABLE:
                return Piecewise.line(1, 0)
            case Operation.SUM:
                return Piecewise.sum(parts, self.numbers[:-1], self.numbers[-1])
            case Operation.PRODUCT:
                return parts[0].times(parts[1])
            case Operation.SELECT:
                condition, first, second = parts
                change = condition.times(Piecewise.sum([first, second], [1, -1], 0))
                return change and Piecewise.sum([change, second], [1, 1], 0)
        assert self.activation
        return self.activation.after(parts[0])

    @cached_property
    def polyline(self) -> Polyline:
        assert self.pieces
        return Polyline([self.pieces], torch.tensor(0))

    @cached_property
    def parts(self) -> list["Expression"]:
        """Itself, after all that it is made of. What is piecewise linear is not taken apart."""
        inner = [] if self.pieces else [part for operand in self.operands for part in operand.parts]
        return [*dict.fromkeys(inner), self]

    @cached_property
    def is_partial(self) -> bool:
        """Whether a part of it may be undefined at some number."""
        is_own = self.activation is not None and self.activation.is_partial
        return is_own or any(operand.is_partial for operand in self.operands)

    def after(self, inner: "Expression") -> "Expression":
        """With `inner` in the place of the variable."""
        known: dict[Expression, Expression] = {}

        def replaced(part: Expression) -> Expression:
            if part not in known:
                known[part] = replace(part, operands=tuple(map(replaced, part.operands)))
            return inner if part.operation is Operation.VARIABLE else known[part]

        return replaced(self)

    def __call__(self, z: Tensor) -> Tensor:
        """In floats."""
        values: dict[Expression, Tensor] = {}
        for part in self.parts:
            values[part] = part.polyline(z) if part.pieces else part._from([values[k] for k in part.operands])
        return values[self]

    def _from(self, operands: list[Tensor]) -> Tensor:
        match self.operation:
            case Operation.SUM:
                terms = [number * operand for number, operand in zip(self.numbers, operands, strict=False)]
                return torch.stack(terms).sum(0) + self.numbers[-1]
            case Operation.PRODUCT:
                return operands[0] * operands[1]
            case Operation.SELECT:
                return torch.where(operands[0] > UNDECIDED, operands[1], operands[2])
        assert self.activation
        return self.activation(operands[0])


class Expressions:
    """A table in which equal expressions have one number. The variable's is 0."""

    def __init__(self) -> None:
        self.all = [Expression(Operation.VARIABLE)]
        self._numbers: dict[object, int] = {}

    def number(
        self,
        operation: Operation,
        operands: Sequence[int],
        numbers: Sequence[float] = (),
        activation: Activation | None = None,
    ) -> int:
        """For an `activation` with parameters, `numbers` holds the one that applies."""
        key = operation, tuple(operands), tuple(numbers), activation and activation.key
        if key not in self._numbers:
            own = activation.single(numbers[0]) if activation and numbers else activation
            self._numbers[key] = len(self.all)
            self.all.append(Expression(operation, tuple(self.all[k] for k in operands), tuple(numbers), own))
        return self._numbers[key]

    def sum(self, operands: Sequence[int], factors: Sequence[float], offset: float = 0.0) -> int:
        """A factor of 0 drops a term only if that is always defined."""
        pairs = zip(operands, factors, strict=True)
        terms = [(operand, factor) for operand, factor in pairs if factor or self.all[operand].is_partial]
        if not offset and len(terms) == 1 and terms[0][1] == 1:
            return terms[0][0]
        return self.number(Operation.SUM, [k for k, _ in terms], [*(factor for _, factor in terms), offset])

    def larger(self, first: int, second: int) -> int:
        excess = self.number(Operation.APPLY, [self.sum([first, second], [1, -1])], [0.0], Hinge(0))
        return self.sum([excess, second], [1, 1])
