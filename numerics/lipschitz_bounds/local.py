"""Local bounds: on a ball of inputs, each neuron sees an interval only, on which fewer slopes occur."""

from dataclasses import dataclass, replace

import torch
from numpy.typing import ArrayLike
from torch import Tensor

from numerics.devices import cpu_float64

from .ellipsoid import sweep
from .graph import Affine, Gate, Graph, Node, apply, evaluate
from .multipliers import scaled
from .proof import Proof
from .regions import Region, dense_chain
from .rounding import FLOOR, diagonal, slop, times

# Narrowing is repeated by `recheck`, so its effort is fixed: the most work for one norm or one sweep.
EFFORT = 5e8


@dataclass(frozen=True, eq=False)
class Ball:
    """The inputs within `radius` of the flat `center`, in l2."""

    center: Tensor
    radius: float

    @classmethod
    def checked(
        cls, center: Tensor | ArrayLike | None, radius: float | None, shape: tuple[int, ...]
    ) -> "Ball | None":
        """The ball that the user's options describe, or None for the whole space."""
        if center is None and radius is None:
            return None
        if center is None or radius is None:
            raise ValueError("a local bound needs both center and radius")
        try:
            length = float(radius)
            point = cpu_float64(center, "center")
        except (TypeError, OverflowError, RuntimeError) as error:
            raise ValueError(
                f"center must be an array of real numbers, and radius a number: {error}"
            ) from None
        if not 0 < length < float("inf"):
            raise ValueError(f"radius must be positive and finite, not {radius!r}")
        if point.shape not in (shape, (1, *shape)):
            raise ValueError(f"center must have the input's shape {shape}, not {tuple(point.shape)}")
        if not point.isfinite().all():
            raise ValueError("center holds NaN or infinite values")
        return cls(point.flatten().clone(), length)


def narrowed(graph: Graph, ball: Ball) -> Graph:
    """The graph with each activation's slopes cut to those that occur on the ball."""
    graph, proof = list(graph), Proof(graph)
    for operator in proof.operators:
        for level, cost in enumerate(operator.costs()):
            if level and cost <= EFFORT:
                list(proof.sharpen(operator, level))
    centres = evaluate(graph, ball.center[None])
    # For each node: the rounding error at the centre, and how far it moves on the ball, by entry and in l2.
    errors, moves, lengths = [0 * centres[0]], [torch.full_like(centres[0], ball.radius)], [ball.radius]
    for index, node in enumerate(graph[1:], start=1):
        if isinstance(node, Gate):
            (source,) = node.sources
            moves[source] = torch.minimum(moves[source], _swept(graph, source) * ball.radius * (1 + slop(1)))
            reach = (moves[source] + errors[source]) * (1 + slop(1)) + slop(1) * centres[source].abs()
            ends = (
                (centres[source] - reach).nan_to_num(-torch.inf),
                (centres[source] + reach).nan_to_num(torch.inf),
            )
            low, high = node.activation.slopes(*(end[0] for end in ends))
            # A derivative that overflows to NaN leaves the global range.
            graph[index] = replace(node, low=torch.fmax(low, node.low), high=torch.fmin(high, node.high))
        errors.append(_rounding_error(node, centres[index], errors, centres))
        move = _carried(graph[index], moves)
        if isinstance(node, Affine):
            move = torch.minimum(move, _by_rows(node, lengths))
        length = (float(move.square().sum().sqrt()) + FLOOR) * (1 + slop(node.size))
        lengths.append(min(proof.step(index, lengths), length))
        moves.append(move.clamp_max(lengths[-1]))
    return graph


def _carried(node: Node, sizes: list[Tensor] | dict[int, Tensor]) -> Tensor:
    """How far each entry of a node can move, if those of its sources move by `sizes`."""
    inputs = [sizes[source] for source in node.sources]
    if isinstance(node, Affine):
        parts = [
            op.mapped(torch.abs)(x) * (1 + slop(x.numel()))
            for op, x in zip(node.operators, inputs, strict=True)
        ]
        result = torch.stack(parts).sum(0)
    elif isinstance(node, Gate):
        result = torch.maximum(node.low.abs(), node.high.abs()) * inputs[0]
    else:
        result = apply(node, inputs)
    return (result * (1 + slop(len(inputs))) + FLOOR**2).nan_to_num(torch.inf, torch.inf)


def _rounding_error(node: Node, centre: Tensor, errors: list[Tensor], centres: list[Tensor]) -> Tensor:
    terms = sum(centres[source].numel() for source in node.sources) + 16
    inputs = {source: errors[source] + slop(terms) * centres[source].abs() for source in node.sources}
    own = centre.abs() + (node.offset.abs() if isinstance(node, Affine) else 1.0)
    return _carried(node, inputs) + slop(terms) * own


def _by_rows(node: Affine, lengths: list[float]) -> Tensor:
    """Cauchy-Schwarz: an entry moves by at most its row's norm times the source's move in l2."""
    total = torch.zeros(1, node.size, dtype=torch.float64)
    for operator, source in zip(node.operators, node.sources, strict=True):
        rows = operator.mapped(torch.square)(total.new_ones(1, operator.shape[1])).sqrt() + FLOOR
        total += rows * times(lengths[source], 1 + slop(operator.shape[1] + len(node.sources)))
    return total + FLOOR**2


def _swept(graph: Graph, target: int) -> Tensor:
    """Bounds on the Lipschitz constant of each entry of a node, where a sweep to it is cheap."""
    unknown = torch.tensor(torch.inf, dtype=torch.float64)
    try:
        chain = dense_chain(graph, Region("dense", 0, target))
    except ValueError:
        return unknown
    if chain.setup_flops() + chain.flops() + graph[target].size ** 3 > EFFORT:
        return unknown
    done = sweep(chain.maps(squeeze=False), chain.sectors, scaled(1.5, balanced=True))
    return diagonal(done.shape).sqrt() if done.valid.all() else unknown
