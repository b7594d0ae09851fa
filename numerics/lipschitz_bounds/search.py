"""`lipschitz`: capture a model, then work on both ends of its bracket until the time is up."""

import math
from collections.abc import Sequence
from functools import partial

import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

import nets
from numerics.devices import cpu_by_default, cpu_float64

from . import branching, ornn
from .ascent import Ascent
from .bracket import Bracket, Layer
from .budget import Budget, Job, finish
from .capture import Replica, capture, checked_shape
from .certificates import certificate
from .graph import Affine, Graph
from .local import Ball, narrowed
from .multipliers import Search
from .proof import Proof
from .walk import walk
from .witness import Witness, length


@torch.inference_mode(False)
def lipschitz(
    model: nn.Module,
    input_shape: Sequence[int] | int,
    seconds: float = 10,
    *,
    center: Tensor | ArrayLike | None = None,
    radius: float | None = None,
    tolerance: float = 1e-4,
    seed: int = 0,
    reproducible: bool = False,
    any_biases: bool = False,
) -> Bracket:
    """Bracket the least L with |f(x) - f(y)| <= L |x - y| in l2, for inputs of `input_shape` (no batch axis).

    The upper bound is proved, and the lower one is measured on a pair of inputs. Both improve until `seconds`
    have passed, upper <= (1 + `tolerance`) lower, or no method has anything left to try. With `center` and
    `radius`, x and y range over that ball only. With `reproducible`, `seconds` counts estimated work and not
    the clock, so that the result does not depend on the machine's load. For a `nets.ORNN`, x and y are
    operators in the unit ball of the operator norm. With `any_biases`, the upper bound holds whatever values
    the biases take, and the lower one is for those that the model has.

    The model is taken in the mode that it is in, and is left unchanged. `UnsupportedModel` names any
    operation for which no sound bound is known.

    >>> layer = nn.Linear(2, 1)
    >>> layer.weight.data = torch.tensor([[3.0, 4.0]])
    >>> bracket = lipschitz(nn.Sequential(layer, nn.ReLU()), (2,))
    >>> round(bracket.lower, 6), round(bracket.upper, 6)
    (5.0, 5.0)
    """
    if not 0 <= seconds < math.inf:
        raise ValueError(f"seconds must be finite and not negative, not {seconds!r}")
    if not 0 <= tolerance < math.inf:
        raise ValueError(f"tolerance must be finite and not negative, not {tolerance!r}")
    budget, shape = Budget(seconds, reproducible=reproducible), checked_shape(input_shape)
    if isinstance(model, nets.ORNN):
        if shape != (model.n, model.n):
            raise ValueError(f"input_shape must be {(model.n, model.n)} for this ORNN, not {shape}")
        if any_biases:
            raise ValueError("an ORNN's slope grows with its biases, so no bound holds for all of them")
        with cpu_by_default():
            return ornn.bracket(
                model,
                seconds=seconds,
                center=None if center is None else cpu_float64(center, "center"),
                radius=radius,
                tolerance=tolerance,
                seed=seed,
                reproducible=reproducible,
            )
    with cpu_by_default(), torch.no_grad(), torch.autocast("cpu", enabled=False):
        ball = Ball.checked(center, radius, shape)
        return _bracket(Replica(model, shape), ball, any_biases, budget, tolerance, seed)


def _bracket(
    replica: Replica, ball: Ball | None, any_biases: bool, budget: Budget, tolerance: float, seed: int
) -> Bracket:
    graph = capture(replica)
    proof, witness = Proof(narrowed(graph, ball) if ball and not any_biases else graph), Witness(graph, ball)
    ascent = Ascent(witness, seed)
    finish(ascent.start())
    budget.jobs += _jobs(proof, witness, any_biases, tolerance, seed)
    budget.jobs.append(Job(ascent.run(lambda: len(budget.jobs) == 1), 1.0, head_start=6e8))
    budget.run(
        lambda: proof.upper <= witness.quotient * (1 + tolerance), 8 * (witness.flops + witness.overhead)
    )
    lower, values = witness.replay(replica)
    if lower > proof.upper * (1 + 1e-6):
        raise RuntimeError(
            f"a measured slope {lower} exceeds the proved bound {proof.upper}: please report this bug"
        )
    first, second = witness.pair.reshape(2, *replica.shape)
    return Bracket(
        lower=min(lower, proof.upper),
        upper=proof.upper,
        witness=(first.clone(), second.clone()),
        method=proof.method,
        guarantee=_guarantee(graph, replica, ball, any_biases),
        certificate=certificate(proof, replica.shape, ball, any_biases),
        layers=_layers(proof, values),
        bounds=dict(proof.history),
        seconds=budget.elapsed,
    )


def _jobs(proof: Proof, witness: Witness, any_biases: bool, tolerance: float, seed: int) -> list[Job]:
    """The searches that apply to this graph, besides the ascent, with their shares of the time."""
    jobs, chains = [Job(proof.sharpen_all(), 1.0)], proof.chains()
    for region, chain in chains.items():
        # One scan of the whole model is worth more than all of its norms.
        whole = (region.root, region.target) == (0, len(proof.graph) - 1)
        head_start = chain.setup_flops() + chain.flops() if whole else 0
        jobs.append(Job(Search(chain, partial(proof.add_region, region)).run(), 2 / len(chains), head_start))
    if branching.applies(proof.graph):
        # Few hinges let branch and bound close the bracket; with many it only nibbles.
        share = 6.0 if branching.open_hinges(proof.graph) <= 32 else 1.5
        jobs.append(Job(branching.Tree(proof, witness, tolerance, any_biases).run(), share))
        jobs.append(Job(walk(proof.graph, witness, seed), 2.0))
    return jobs


def _layers(proof: Proof, values: list[Tensor]) -> tuple[Layer, ...]:
    """Every operation but those that only move entries. The inputs of a sum count as one vector."""
    moves, layers = [length(value[0] - value[1]) for value in values], []
    for index, node in enumerate(proof.graph[1:], start=1):
        factors, before = proof.factors(index), math.hypot(*(moves[source] for source in node.sources))
        disjoint = isinstance(node, Affine) and node.disjoint
        upper = max(factors) if disjoint else math.hypot(*factors)
        if not disjoint or upper > 1.001:
            layers.append(Layer(node.name, node.operation, upper, moves[index] / before if before else 0.0))
    return tuple(layers)


def _guarantee(graph: Graph, replica: Replica, ball: Ball | None, any_biases: bool) -> str:
    domain = f"within {ball.radius:.17g} of the centre" if ball else f"of shape {replica.shape}"
    text = (
        f"For all inputs x and y {domain}, ‖f(x) − f(y)‖ ≤ upper · ‖x − y‖ in the Euclidean norm. "
        "Here f is the model with its weights in float64, run in exact arithmetic. "
        "Rounding in the proof is accounted for; rounding when the model itself runs is not."
    )
    if any_biases:
        text += (
            " The upper bound holds for all biases. The lower bound is for those that the model was given."
        )
    if replica.widened_float32:
        text += (
            " What the model casts to float32, or keeps in it, is taken in float64, without that rounding."
        )
    if any(node.operation == "softplus" for node in graph):
        text += " Softplus is the smooth function, without PyTorch's switch to the identity far from zero."
    if replica.drifts:
        text += (
            " Spectral normalisation in training mode changes the weights on every call: f is the next call."
        )
    return text
