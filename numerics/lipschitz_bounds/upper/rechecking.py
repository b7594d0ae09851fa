"""A graph's proof as a certificate, and the bound that a certificate proves for a model."""

import math
from collections.abc import Callable, Generator, Mapping, Sequence
from typing import Any

from torch import Tensor, nn

from numerics.lipschitz_bounds.capture.every_size.picturing import pictured
from numerics.lipschitz_bounds.capture.recording import capture
from numerics.lipschitz_bounds.capture.replica import Replica
from numerics.lipschitz_bounds.core.certificate import ANY_BIASES_FORMAT, Certificate, issue, stated_evidence
from numerics.lipschitz_bounds.core.exceptions import InvalidCertificate
from numerics.lipschitz_bounds.core.scope import Scope
from numerics.lipschitz_bounds.core.work import finish
from numerics.lipschitz_bounds.graph.nodes import Graph
from numerics.lipschitz_bounds.upper import branches
from numerics.lipschitz_bounds.upper.chains import DENSE, Chain, Subgraph, dense_chain
from numerics.lipschitz_bounds.upper.choices import verify
from numerics.lipschitz_bounds.upper.composition import BRANCHING, GraphProof
from numerics.lipschitz_bounds.upper.fourier import FOURIER, fourier_chain
from numerics.lipschitz_bounds.upper.narrowing import narrowed
from numerics.lipschitz_bounds.upper.stencil_chains import STENCILS, stencil_chain

KIND = "graph"
# What a subgraph's multipliers prove. It raises ValueError if the subgraph is not of its kind.
Prover = Callable[[GraphProof, Subgraph, Tensor], Generator[float, None, float]]


def _sweeping(build: Callable[[GraphProof, Subgraph], Chain]) -> Prover:
    def prove(proof: GraphProof, subgraph: Subgraph, multipliers: Tensor) -> Generator[float, None, float]:
        bounds = yield from verify(build(proof, subgraph), multipliers)
        return float(bounds.max())

    return prove


PROVERS: dict[str, Prover] = {
    DENSE: _sweeping(lambda proof, subgraph: dense_chain(proof.graph, subgraph)),
    FOURIER: _sweeping(lambda proof, subgraph: fourier_chain(proof.graph, subgraph)),
    STENCILS: _sweeping(lambda proof, subgraph: stencil_chain(proof.images.steps(subgraph), subgraph.grade)),
}


def certificate(proof: GraphProof, scope: Scope, pictured_axes: Sequence[int] = ()) -> Certificate:
    """What the searches chose: the level of each norm, the subgraphs' multipliers, and the branches.

    With `pictured_axes`, the graph is one for every length of these axes.
    """
    regions = [_entry(subgraph) for subgraph in proof.subgraphs]
    choices: dict[str, Any] = {"levels": [proof.levels[linear] for linear in proof.maps], "regions": regions}
    if pictured_axes:
        choices["pictured_axes"] = list(pictured_axes)
    evidence = {f"multipliers_{k}": found.multipliers for k, found in enumerate(proof.subgraphs.values())}
    if proof.method == BRANCHING:
        evidence |= proof.tree()
    is_new = bool(pictured_axes) or not all(map(_is_plain, proof.subgraphs))
    return issue(KIND, scope, proof.upper, choices, evidence, needs_latest=is_new)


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
    metadata = {**certificate.metadata, "format": ANY_BIASES_FORMAT, "any_biases": True, "upper": math.inf}
    return Certificate(
        metadata, {name: array for name, array in certificate.arrays.items() if name != "splits"}
    )


def recheck(model: nn.Module, scope: Scope, certificate: Certificate) -> float:
    """The upper bound that the certificate's choices prove for `model` within `scope`."""
    proof = GraphProof(narrowed(_graph(Replica(model, scope.shape), scope, certificate.metadata), scope))
    try:
        _replay(proof, scope, certificate.metadata, stated_evidence(certificate))
    except (KeyError, IndexError, TypeError, ValueError) as error:
        raise InvalidCertificate(
            f"the certificate is malformed, or was made for another model ({type(error).__name__}: {error})"
        ) from error
    return proof.upper


def _graph(replica: Replica, scope: Scope, metadata: Mapping[str, Any]) -> Graph:
    axes = metadata.get("pictured_axes", [])
    is_valid = isinstance(axes, list) and axes == [axis for axis in range(len(scope.shape)) if axis in axes]
    if not is_valid or not set(scope.open_axes) <= set(axes) or (axes and scope.ball):
        raise InvalidCertificate("the certificate is malformed: its `pictured_axes` do not fit its inputs")
    if not axes:
        return capture(replica)
    picture = pictured(replica, scope.open_shape, axes)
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
