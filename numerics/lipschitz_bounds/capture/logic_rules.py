"""Rules for comparisons, choices and tables. A truth value is the number 0 or 1."""

import torch
from torch import Tensor

from numerics.lipschitz_bounds.capture.arithmetic_rules import Arguments, Node, Shape, combine, product, rule
from numerics.lipschitz_bounds.capture.shadow import Tape
from numerics.lipschitz_bounds.core.exceptions import Refusal
from numerics.lipschitz_bounds.graph.activations import BY_OPERATION
from numerics.lipschitz_bounds.graph.products import Select
from numerics.lipschitz_bounds.graph.steep_curves import EitherSign, Jump, Lookup, Stairs

# The result where the first operand is below, at and above the second.
COMPARISONS = {
    "gt": (0, 0, 1),
    "ge": (0, 1, 1),
    "lt": (1, 0, 0),
    "le": (1, 1, 0),
    "eq": (0, 1, 0),
    "ne": (1, 0, 1),
}
# a and b combine to this multiple of their sum, plus that of their product.
CONNECTIVES = {"and": (0, 1), "or": (1, -1), "xor": (1, -2)}
LOGICAL = {f"{family}_{name}": name for family in ("logical", "bitwise") for name in CONNECTIVES}
NEGATIONS = {"logical_not", "bitwise_not"}
# The rules whose result may be a truth value. Any other would compute 1 + 1 = 2 where torch has 1.
TRUTHFUL = {*COMPARISONS, *LOGICAL, *NEGATIONS, "mul"}
# Those that may work on whole numbers, which they never round.
WHOLE = {"add", "sub", "rsub", "mul", "neg", "abs", "sign", "sum", "clamp", "clamp_min", "clamp_max"}


@rule(*COMPARISONS)
def _compare(tape: Tape, arguments: Arguments, shape: Shape) -> Tensor:
    other = arguments["other"]
    if isinstance(other, int | float) and other == 0:
        difference = tape.read(arguments["self"])
    else:
        difference = combine(tape, shape, (1, arguments["self"]), (-1, other))
    return tape.numbers_of(tape.gate(shape, difference, Jump(*COMPARISONS[tape.operation])))


def _truth(operand: Tensor) -> Tensor:
    if not isinstance(operand, Tensor) or operand.dtype != torch.bool:
        raise Refusal("its operands must be tensors of truth values")
    return operand


@rule(*NEGATIONS)
def _not(tape: Tape, arguments: Arguments, shape: Shape) -> Tensor:
    return tape.numbers_of(combine(tape, shape, (-1, _truth(arguments["self"])), offset=1.0))


@rule(*LOGICAL)
def _connect(tape: Tape, arguments: Arguments, shape: Shape) -> Tensor:
    first = _truth(arguments["self"])
    second = _truth(arguments["other"])
    of_sum, of_product = CONNECTIVES[LOGICAL[tape.operation]]
    both = Node(product(tape, shape, first, second))
    return tape.numbers_of(combine(tape, shape, (of_sum, first), (of_sum, second), (of_product, both)))


@rule("copysign")
def _copysign(tape: Tape, arguments: Arguments, shape: Shape) -> Tensor:
    size = tape.gate(shape, tape.node_of(arguments["self"], shape), BY_OPERATION["abs"].build({}, shape))
    other = tape.node_of(arguments["other"], shape)
    signed = product(tape, shape, Node(size), Node(tape.gate(shape, other, Jump(-1, 0, 1))))
    # A zero of torch has either sign.
    at_zero = product(tape, shape, Node(size), Node(tape.gate(shape, other, Jump(0, 1, 0))))
    unknown = tape.gate(shape, at_zero, EitherSign())
    return tape.numbers_of(combine(tape, shape, (1, Node(signed)), (1, Node(unknown))))


@rule("heaviside")
def _heaviside(tape: Tape, arguments: Arguments, shape: Shape) -> Tensor:
    middle = tape.constant(arguments["values"]).unique()
    if len(middle) > 1:
        raise Refusal("its value at 0 must be one number")
    return tape.numbers_of(
        tape.gate(shape, tape.node_of(arguments["self"], shape), Jump(0, float(middle), 1))
    )


def by_the_input(tape: Tape, arguments: Arguments, result: Tensor) -> Tensor:
    """The numbers of an operation that would only move entries, if its mask or indices were constant."""
    shape = result.shape
    indices = arguments.get("indices", [arguments.get("index")])
    match tape.operation:
        case "where":
            return select(tape, shape, arguments["condition"], arguments["self"], arguments["other"])
        case "masked_fill":
            value = arguments["value"]
            if not tape.varies(value):
                value = result.new_zeros(()).masked_fill(torch.tensor(True), value)  # in the result's type
            return select(tape, shape, arguments["mask"], value, arguments["self"])
        case "index_put" if len(indices) == 1 and indices[0].shape == shape and not arguments["values"].ndim:
            return select(tape, shape, indices[0], arguments["values"], arguments["self"])
        case "index" | "take" | "gather" | "index_select" if _is_lookup(tape, arguments["self"], indices):
            table = Lookup(tape.constant(arguments["self"]))
            return tape.numbers_of(tape.gate(shape, tape.read(indices[0]), table))
    raise Refusal("its indices or mask depend on the input")


def _is_lookup(tape: Tape, table: Tensor, indices: list[Tensor]) -> bool:
    return table.ndim == 1 and not tape.varies(table) and indices[0].dtype == torch.int64


def select(tape: Tape, shape: Shape, condition: Tensor, first: object, second: object) -> Tensor:
    sources = tuple(tape.node_of(operand, shape) for operand in (_truth(condition), first, second))
    return tape.numbers_of(tape.append(Select(*tape.label(shape), sources)))


def cast(tape: Tape, x: Tensor, dtype: torch.dtype) -> Tensor:
    """The numbers of `x` as truth values, or as whole numbers."""
    activation = Jump(1, 0, 1) if dtype == torch.bool else Stairs(torch.trunc, int)
    return tape.numbers_of(tape.gate(x.shape, tape.read(x), activation))
