"""A graph's proof as a certificate, and the bound that a certificate proves for a model."""

import math
from collections.abc import Callable, Generator, Mapping, Sequence
from typing import Any

from torch import Tensor, nn

from numerics.lipschitz_bounds.capture.every_size.picturing import pictured
from numerics.lipschitz_bounds.capture.recording import capture
from numerics.lipschitz_bounds.capture.replica import Replica
from numerics.lipschitz_bounds.core.certificate import (
    ANY_BIASES_FORMAT,
    FOLDS_FORMAT,
    LATEST_FORMAT,
    PLAIN_FORMAT,
    REWRITING_FORMAT,
    Certificate,
    issue,
    stated_evidence,
)
from numerics.lipschitz_bounds.core.exceptions import InvalidCertificate
from numerics.lipschitz_bounds.core.input_norms import EuclideanNorm
from numerics.lipschitz_bounds.core.outward import times
from numerics.lipschitz_bounds.core.scope import Scope
from numerics.lipschitz_bounds.core.sparse import Rounded
from numerics.lipschitz_bounds.core.work import finish
from numerics.lipschitz_bounds.graph.nodes import Graph, linear_maps
from numerics.lipschitz_bounds.graph.operators import Declared
from numerics.lipschitz_bounds.graph.rewriting.merged_borders import BORDER
from numerics.lipschitz_bounds.graph.rowwise import Folded
from numerics.lipschitz_bounds.upper import branches
from numerics.lipschitz_bounds.upper.chains import DENSE, Chain, Subgraph, dense_chain
from numerics.lipschitz_bounds.upper.choices import verify
from numerics.lipschitz_bounds.upper.composition import BRANCHING, GraphProof
from numerics.lipschitz_bounds.upper.fourier import FOURIER, fourier_chain
from numerics.lipschitz_bounds.upper.narrowing import narrowed
from numerics.lipschitz_bounds.upper.preparing import checked_rewriting
from numerics.lipschitz_bounds.upper.runs import RUN, Run, Work
from numerics.lipschitz_bounds.upper.stacks import STACK, Stack
from numerics.lipschitz_bounds.upper.stencil_chains import STENCILS, stencil_chain

KIND = "graph"
# The same, for inputs that are measured in the operator norm.
OPERATOR_KIND = "graph of an operator"
# What a subgraph's multipliers prove. It raises ValueError if the subgraph is not of its kind.
Prover = Callable[[GraphProof, Subgraph, Tensor], Generator[float, None, float]]


def _sweeping(build: Callable[[GraphProof, Subgraph], Chain]) -> Prover:
    def prove(proof: GraphProof, subgraph: Subgraph, multipliers: Tensor) -> Generator[float, None, float]:
        bounds = yield from verify(build(proof, subgraph), multipliers)
        return float(bounds.max())

    return prove


def _running(proof: GraphProof, subgraph: Subgraph, levels: Tensor) -> Work[float]:
    stated = iter(levels.flatten().tolist())

    def level(_: Rounded) -> Work[float]:
        yield 0
        return next(stated, math.inf)

    return Run(proof.graph, subgraph, level).bound()


def _stacking(proof: GraphProof, subgraph: Subgraph, evidence: Tensor) -> Work[float]:
    return Stack(proof.images.steps(subgraph), proof.sizes, subgraph.grade).bound(evidence)


PROVERS: dict[str, Prover] = {
    DENSE: _sweeping(lambda proof, subgraph: dense_chain(proof.graph, subgraph)),
    FOURIER: _sweeping(lambda proof, subgraph: fourier_chain(proof.graph, subgraph)),
    STENCILS: _sweeping(lambda proof, subgraph: stencil_chain(proof.images.steps(subgraph), subgraph.grade)),
    RUN: _running,
    STACK: _stacking,
}


def in_its_norm(bound: float, scope: Scope) -> float:
    """A bound for inputs that are measured in l2, as one in the norm of the scope."""
    ratio = scope.norm.euclidean_ratio(scope.shape)
    return bound if ratio == 1 else times(bound, ratio)


def certificate(
    proof: GraphProof, scope: Scope, pictured_axes: Sequence[int] = (), *, is_rewritten: bool = False
) -> Certificate:
    """What the searches chose: the level of each norm, the subgraphs' multipliers, and the branches.

    With `pictured_axes`, the graph is one for every length of these axes.
    """
    regions = [_entry(subgraph) for subgraph in proof.subgraphs]
    choices: dict[str, Any] = {"levels": [proof.levels[linear] for linear in proof.maps], "regions": regions}
    if pictured_axes:
        choices["pictured_axes"] = list(pictured_axes)
    if is_rewritten:
        choices["rewritten"] = True
    if declared := declarations(proof.graph):
        choices["declared"] = declared
    evidence = {f"multipliers_{k}": found.multipliers for k, found in enumerate(proof.subgraphs.values())}
    if proof.method == BRANCHING:
        evidence |= proof.tree()
    is_new = choices.keys() != {"levels", "regions"} or not all(map(_is_plain, proof.subgraphs))
    kind = KIND if isinstance(scope.norm, EuclideanNorm) else OPERATOR_KIND
    version = REWRITING_FORMAT if is_new or kind != KIND else PLAIN_FORMAT
    if has_folds(proof.graph):
        version = FOLDS_FORMAT
    has_borders = any(node.operation == BORDER for node in proof.graph)
    if has_borders or any(subgraph.kind == STACK for subgraph in proof.subgraphs):
        version = LATEST_FORMAT
    return issue(kind, scope, in_its_norm(proof.upper, scope), choices, evidence, least_format=version)


def has_folds(graph: Graph) -> bool:
    return any(isinstance(node, Folded) for node in graph)


def declarations(graph: Graph) -> list[list[Any]]:
    """The name and the norm of each operator that only the user vouches for."""
    found = dict.fromkeys((own.name, own.bound) for own in linear_maps(graph) if isinstance(own, Declared))
    return [list(pair) for pair in found]


def _is_plain(subgraph: Subgraph) -> bool:
    """Whether the first formats can state it."""
    return subgraph.kind == DENSE and not subgraph.held


def _entry(subgraph: Subgraph) -> list[Any]:
    kind, root, target, held, grade = subgraph
    return [kind, root, target] if _is_plain(subgraph) else [kind, root, target, list(held), grade]


def _subgraph(kind: str, root: int, target: int, held: Sequence[int] = (), grade: int = 0) -> Subgraph:
    if not all(type(number) is int and number >= 0 for number in (*held, grade)):
        raise ValueError("a region's held nodes and its grade must be whole numbers")
    return Subgraph(kind, root, target, tuple(held), grade)


def for_any_biases(certificate: Certificate) -> Certificate:
    """The part of a graph's evidence that need not rest on its biases, with no bound stated."""
    version = max(certificate.metadata["format"], ANY_BIASES_FORMAT)
    metadata = {**certificate.metadata, "format": version, "any_biases": True, "upper": math.inf}
    return Certificate(
        metadata, {name: array for name, array in certificate.arrays.items() if name != "splits"}
    )


def recheck(model: nn.Module, scope: Scope, certificate: Certificate) -> float:
    """The upper bound that the certificate's choices prove for `model` within `scope`."""
    metadata = certificate.metadata
    graph = _graph(Replica(model, scope.shape, signature=scope.signature), scope, metadata)
    if declarations(graph) != metadata.get("declared", []):
        raise InvalidCertificate(
            f"the model declares the norms {declarations(graph)}, "
            f"and the certificate lists {metadata.get('declared', [])}"
        )
    if metadata.get("rewritten"):
        graph = checked_rewriting(graph, scope, metadata["format"])
    sizes = [scope.open_shape[axis] for axis in metadata.get("pictured_axes", [])]
    proof = GraphProof(narrowed(graph, scope), sizes)
    try:
        _replay(proof, scope, metadata, stated_evidence(certificate))
    except (KeyError, IndexError, TypeError, ValueError) as error:
        raise InvalidCertificate(
            f"the certificate is malformed, or was made for another model ({type(error).__name__}: {error})"
        ) from error
    return in_its_norm(proof.upper, scope)


def _graph(replica: Replica, scope: Scope, metadata: Mapping[str, Any]) -> Graph:
    axes = metadata.get("pictured_axes", [])
    is_valid = isinstance(axes, list) and axes == [axis for axis in range(len(scope.shape)) if axis in axes]
    if not is_valid or not set(scope.open_axes) <= set(axes) or (axes and not scope.may_be_pictured):
        raise InvalidCertificate("the certificate is malformed: its `pictured_axes` do not fit its inputs")
    if not axes:
        return capture(replica, scope.middle if scope.is_local else None)
    picture = pictured(replica, scope.open_shape, axes, scope.box)
    if not picture.covers(scope.shape):
        raise InvalidCertificate(
            f"for this model, the proof holds only from the shape {picture.least_shape} on"
        )
    return picture.graph


def _replay(
    proof: GraphProof, scope: Scope, metadata: Mapping[str, Any], evidence: dict[str, Tensor]
) -> None:
    levels = metadata["levels"]
    if len(levels) != len(proof.maps):
        raise ValueError(f"it covers {len(levels)} linear maps, not {len(proof.maps)}")
    for linear, level in zip(proof.maps, levels, strict=True):
        if level not in range(len(linear.costs())):
            raise ValueError(f"a linear map has no level {level!r}")
        if level:
            list(proof.sharpen(linear, level))
    for number, entry in enumerate(metadata["regions"]):
        subgraph = _subgraph(*entry)
        multipliers = evidence[f"multipliers_{number}"]
        bound = finish(PROVERS[subgraph.kind](proof, subgraph, multipliers))
        proof.add_subgraph(subgraph, bound, multipliers, "recheck")
    if "splits" in evidence:
        proof.add_branching(branches.replay(proof.graph, scope, evidence), lambda: evidence)
