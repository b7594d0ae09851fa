"""A graph's proof as a certificate, and the bound that a certificate proves for a model."""

import math
from collections.abc import Mapping
from typing import Any

from torch import Tensor, nn

from numerics.lipschitz_bounds.capture.recording import capture
from numerics.lipschitz_bounds.capture.replica import Replica
from numerics.lipschitz_bounds.core.certificate import ANY_BIASES_FORMAT, Certificate, issue, stated_evidence
from numerics.lipschitz_bounds.core.exceptions import InvalidCertificate
from numerics.lipschitz_bounds.core.scope import Scope
from numerics.lipschitz_bounds.core.work import finish
from numerics.lipschitz_bounds.upper import branches
from numerics.lipschitz_bounds.upper.chains import DENSE, Subgraph, dense_chain
from numerics.lipschitz_bounds.upper.choices import verify
from numerics.lipschitz_bounds.upper.composition import BRANCHING, GraphProof
from numerics.lipschitz_bounds.upper.fourier import FOURIER, fourier_chain
from numerics.lipschitz_bounds.upper.narrowing import narrowed

KIND = "graph"
# How a subgraph of each form becomes a chain.
CHAINS = {DENSE: dense_chain, FOURIER: fourier_chain}


def certificate(proof: GraphProof, scope: Scope) -> Certificate:
    """What the searches chose: the level of each norm, the subgraphs' multipliers, and the branches."""
    choices = {
        "levels": [proof.levels[linear] for linear in proof.maps],
        "regions": [list(subgraph) for subgraph in proof.subgraphs],
    }
    evidence = {f"multipliers_{k}": found.multipliers for k, found in enumerate(proof.subgraphs.values())}
    if proof.method == BRANCHING:
        evidence |= proof.tree()
    return issue(KIND, scope, proof.upper, choices, evidence)


def for_any_biases(certificate: Certificate) -> Certificate:
    """The part of a graph's evidence that need not rest on its biases, with no bound stated."""
    metadata = {**certificate.metadata, "format": ANY_BIASES_FORMAT, "any_biases": True, "upper": math.inf}
    return Certificate(
        metadata, {name: array for name, array in certificate.arrays.items() if name != "splits"}
    )


def recheck(model: nn.Module, scope: Scope, certificate: Certificate) -> float:
    """The upper bound that the certificate's choices prove for `model` within `scope`."""
    proof = GraphProof(narrowed(capture(Replica(model, scope.shape)), scope))
    try:
        _replay(proof, scope, certificate.metadata, stated_evidence(certificate))
    except (KeyError, IndexError, TypeError, ValueError) as error:
        raise InvalidCertificate(
            f"the certificate is malformed, or was made for another model ({type(error).__name__}: {error})"
        ) from error
    return proof.upper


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
        subgraph = Subgraph(*entry)
        multipliers = evidence[f"multipliers_{number}"]
        bounds = finish(verify(CHAINS[subgraph.kind](proof.graph, subgraph), multipliers))
        proof.add_subgraph(subgraph, float(bounds.max()), multipliers, "recheck")
    if "splits" in evidence:
        proof.add_branching(branches.replay(proof.graph, scope, evidence), lambda: evidence)
