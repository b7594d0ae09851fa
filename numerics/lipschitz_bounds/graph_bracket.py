"""The bracket of any model that can be captured: searches work on both ends until the time is up."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import cast

import torch
from torch import Tensor, nn

from numerics.lipschitz_bounds import sizing
from numerics.lipschitz_bounds.bracket import Bracket, Layer, assembled
from numerics.lipschitz_bounds.budget import Job, SearchOptions, TimeBudget
from numerics.lipschitz_bounds.capture.recording import capture
from numerics.lipschitz_bounds.capture.replica import Replica
from numerics.lipschitz_bounds.core.exceptions import UnsupportedModel
from numerics.lipschitz_bounds.core.input_norms import EuclideanNorm
from numerics.lipschitz_bounds.core.outward import length, slop
from numerics.lipschitz_bounds.core.scope import Scope
from numerics.lipschitz_bounds.core.work import finish
from numerics.lipschitz_bounds.graph.nodes import Graph, evaluate, moving_nodes
from numerics.lipschitz_bounds.graph.stencils import is_for_every_size
from numerics.lipschitz_bounds.lower.climbing import Ascent
from numerics.lipschitz_bounds.lower.walk import walk
from numerics.lipschitz_bounds.lower.witness import Witness, enlarged
from numerics.lipschitz_bounds.tuning.branching import Tree
from numerics.lipschitz_bounds.tuning.candidates import Candidates, in_turns, sharpen_norms
from numerics.lipschitz_bounds.tuning.stacks.regions import stacked_borders
from numerics.lipschitz_bounds.upper import branches
from numerics.lipschitz_bounds.upper.composition import GraphProof
from numerics.lipschitz_bounds.upper.narrowing import narrowed
from numerics.lipschitz_bounds.upper.preparing import checked_rewriting, refusal
from numerics.lipschitz_bounds.upper.rechecking import certificate, declarations, has_folds, in_its_norm

# The searches' shares of the time.
NORMS_SHARE = 1.5
# A model in more regions than these is bounded mostly by its norms.
FEW_REGIONS = 3
PIECES_NORMS_SHARE = 4.0
ASCENT_SHARE = 1.0
PIECES_ASCENT_SHARE = 2.0  # keeps up with the larger share of the norms
MULTIPLIERS_SHARE = 2.0  # for all of the largest regions together
FEW_REGIONS_SHARE = 1.0  # the least for each of a few
FAVOURED_SHARE = 10.0  # without these, the bound loses a factor for each layer
PARTS_SHARE = 1.0
WALK_SHARE = 2.0
# Up to `FEW_HINGES`, branch and bound closes the bracket; with more it only nibbles.
FEW_HINGES = 32
CLOSING_SHARE = 6.0
NIBBLING_SHARE = 1.5
# The work that the ascent does first. A good lower bound lets the other searches stop and prune early.
ASCENT_HEAD_START = 6e8
# The first round gains the most, so it is done whole if it fits in this share of the time.
FIRST_ROUND_SHARE = 0.4
# The passes through the model that are kept back for replaying the witness.
REPLAY_PASSES = 8
# A rearrangement is listed as a layer only if it stretches by more than this, as copies do.
MERE_MOVE = 1.001


def bracket(model: nn.Module, scope: Scope, options: SearchOptions) -> Bracket:
    replica = Replica(model, scope.shape, signature=scope.signature)
    picture = sizing.picture_for(replica, scope)
    sample = replica
    if picture:
        scope = replace(scope, shape=sizing.least_shape(picture, scope))
        sample = replica.resized(sizing.sample_shape(picture, scope, options.starts))
    sampled = replace(scope, shape=sample.shape)
    recorded = capture(sample, sampled.middle if scope.is_local else None)
    proofs = _proofs(picture.graph, scope, picture.axes) if picture else _proofs(recorded, scope, ())
    witness = Witness(recorded, scope.ball, scope.box.flat(sample.shape) if scope.box else None)
    _search(list(proofs), witness, scope, options.times(1 / in_its_norm(1, scope)))
    proof = min(proofs, key=lambda proof: proof.upper)
    slope, values = witness.replay(sample)
    pair = witness.pair.reshape(2, *sample.shape)
    if picture:
        moves = zip(*(picture.values(proof.graph, x) for x in pair), strict=True)
        values = [torch.cat(both) for both in moves]
    elif proofs[proof]:
        values = evaluate(proof.graph, witness.pair)
    if not scope.admits(sample.shape):
        slope, pair = enlarged(pair, replica)
    if slope and not isinstance(scope.norm, EuclideanNorm):
        slope *= (
            length(pair[0] - pair[1])
            / float(scope.norm.lengths(pair[:1] - pair[1:]))
            / (1 + slop(pair.numel()))
        )
    return assembled(
        slope=slope,
        witness=(pair[0].clone(), pair[1].clone()),
        bounds={method: in_its_norm(bound, scope) for method, bound in proof.history.items()},
        certificate=certificate(proof, scope, picture.axes if picture else (), is_rewritten=proofs[proof]),
        guarantee=_guarantee(recorded, proof, sample, scope),
        layers=_layers(proof, values),
        seconds=options.budget.elapsed,
    )


def _proofs(graph: Graph, scope: Scope, pictured_axes: Sequence[int]) -> dict[GraphProof, bool]:
    """Those that are worth a search, and whether each is of the rewritten graph."""
    sizes = [scope.open_shape[axis] for axis in pictured_axes]
    plain = GraphProof(narrowed(graph, scope), sizes)
    proofs = {plain: False}
    latest = plain
    if (other := checked_rewriting(graph, scope)) is not graph:
        latest = GraphProof(narrowed(other, scope), sizes)
        # Rewriting may split a filter at its border, and so break a stack that is still needed.
        has_more_stacked = is_for_every_size(graph) and stacked_borders(plain) > stacked_borders(latest) > 0
        if latest.upper <= plain.upper and not (_may_branch(plain.graph) or has_more_stacked):
            del proofs[plain]
        proofs[latest] = True
    bounded = {proof: is_rewritten for proof, is_rewritten in proofs.items() if not refusal(proof, scope)}
    if not bounded:
        raise cast(UnsupportedModel, refusal(latest, scope))
    return bounded


def _may_branch(graph: Graph) -> bool:
    return not is_for_every_size(graph) and branches.applies(graph)


def _search(proofs: list[GraphProof], witness: Witness, scope: Scope, options: SearchOptions) -> None:
    ascent = Ascent(witness, options.seed)
    given = [] if options.starts is None else [options.starts.flatten(1)]
    given += [scope.ball.center[None]] if scope.ball else []
    finish(ascent.start(torch.cat(given) if given else None))
    candidates = [Candidates(proof) for proof in proofs]
    jobs = [job for own in candidates for job in _proof_jobs(own, options.budget)]
    if branching := next((proof for proof in proofs[::-1] if _may_branch(proof.graph)), None):
        share = CLOSING_SHARE if branches.open_hinges(branching.graph) <= FEW_HINGES else NIBBLING_SHARE
        jobs.append(Job(Tree(branching, witness, scope, options).run(), share))
        jobs.append(Job(walk(branching.graph, witness, scope, options.seed), WALK_SHARE))
    ascent_share = PIECES_ASCENT_SHARE if any(map(_is_in_pieces, candidates)) else ASCENT_SHARE
    head_start = ASCENT_HEAD_START
    if options.budget.affords(ascent.first_round / FIRST_ROUND_SHARE):
        head_start = max(head_start, ascent.first_round)
    jobs.append(Job(ascent.run(is_alone=lambda: len(jobs) == 1), ascent_share, head_start))
    options.budget.interleave(
        jobs,
        is_done=lambda: min(proof.upper for proof in proofs) <= options.enough(witness.quotient),
        reserve=lambda: REPLAY_PASSES * (witness.flops + witness.overhead) + ascent.last_offer,
    )
    finish(ascent.conclude())


def _is_in_pieces(candidates: Candidates) -> bool:
    return len(candidates.largest) > FEW_REGIONS


def _proof_jobs(candidates: Candidates, budget: TimeBudget) -> list[Job]:
    # A search that is unlikely ever to start takes nothing from the others.
    count = max(1, sum(budget.affords(search.least) for search in candidates.largest))
    share = MULTIPLIERS_SHARE / count
    if count <= FEW_REGIONS:
        share = max(share, FEW_REGIONS_SHARE)
    jobs = []
    for search in candidates.largest:
        # Many searches that all start could use up the time before any of them has a bound.
        wait = search.least if count > FEW_REGIONS else 0.0
        jobs.append(Job(search.steps, share, search.head_start, wait))
    jobs += [Job(steps, FAVOURED_SHARE * weight) for steps, weight in candidates.favoured]
    norms_share = PIECES_NORMS_SHARE if _is_in_pieces(candidates) else NORMS_SHARE
    norms = Job(sharpen_norms(candidates.proof), norms_share)
    return [norms, *jobs, Job(in_turns(candidates.parts), PARTS_SHARE)]


def _layers(proof: GraphProof, values: list[Tensor]) -> list[Layer]:
    """Every operation but those that only move entries. The inputs of a sum count as one vector."""
    moves = [length(value[0] - value[1]) for value in values]
    layers = []
    moving = moving_nodes(proof.graph)
    for index in sorted(moving - {0}):
        node = proof.graph[index]
        pairs = zip(node.factors(proof.norms), node.sources, strict=True)
        factors = [factor for factor, source in pairs if source in moving]
        upper = max(factors) if node.disjoint else math.hypot(*factors)
        before = math.hypot(*(moves[source] for source in node.sources))
        attained = moves[index] / before if before else 0.0
        if not node.disjoint or upper > MERE_MOVE:
            layers.append(Layer(node.name, node.operation, upper, attained))
    return layers


def _guarantee(graph: Graph, proof: GraphProof, replica: Replica, scope: Scope) -> str:
    domain = f"within {scope.ball.radius:.17g} of the centre" if scope.ball else f"of shape {scope.shape}"
    if scope.open_axes:
        domain = f"of one shape {scope.open_shape} that the model takes, at every size from {scope.shape} on"
    if scope.box:
        domain += f", with entries in {scope.box}"
    norms = "the Euclidean norm"
    if not isinstance(scope.norm, EuclideanNorm):
        norms += f" for the outputs; inputs and the ball are measured in the {scope.norm.name} norm"
    sentences = [
        f"For all inputs x and y {domain}, ‖f(x) − f(y)‖ ≤ upper · ‖x − y‖ in {norms}.",
        "Here f is the model with its weights in float64, run in exact arithmetic.",
        "Rounding in the proof is accounted for; rounding when the model itself runs is not.",
    ]
    if scope.signature.others:
        sentences.append(
            f"The input is argument {scope.signature.wrt}. The upper bound holds for all values "
            "of the others, in their examples' shapes and types, at which the roots, logarithms and "
            "quotients of them are defined. The lower one is for those examples."
        )
    if scope.signature.is_complex:
        sentences.append("The last axis of an input holds its real and its imaginary part.")
    for name, norm in declarations(graph):
        sentences.append(
            f"It is taken on your word that {name} is linear with a norm of at most {norm:.15g}, "
            "and that any adjoint given is its own."
        )
    if scope.any_biases:
        sentences.append(
            "The upper bound holds for all biases that are added to values that depend on the input; "
            "one within a factor that does not depend on the input keeps its value. "
            "The lower bound is for those that the model was given."
        )
    if replica.widened_float32:
        sentences.append(
            "What the model casts to float32, or keeps in it, is taken in float64, without that rounding."
        )
    if any(node.operation == "softplus" for node in graph):
        sentences.append(
            "Softplus is the smooth function, without PyTorch's switch to the identity far from zero."
        )
    if has_folds(proof.graph):
        sentences.append(
            "A Householder activation is the exact reflection, without the rounding of its sines and cosines."
        )
    if replica.drifts:
        sentences.append(
            "Spectral normalisation in training mode changes the weights on every call: f is the next call."
        )
    return " ".join(sentences)
