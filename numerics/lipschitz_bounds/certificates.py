"""A proof as plain data, and its check against a model."""

import math
import sys
from typing import Any, TypeGuard

import numpy as np
import torch
from torch import Tensor, nn

import nets
from numerics.devices import cpu_by_default

from . import branching, ornn
from .bracket import ANY_BIASES_FORMAT, CERTIFICATE_FORMAT, Certificate, InvalidCertificate
from .budget import finish
from .capture import Replica, capture, checked_shape
from .local import Ball, narrowed
from .multipliers import verify
from .proof import CHAINS, Proof
from .regions import Region

# Another machine rounds differently, and may prove a bound this much larger from the same evidence.
AGREEMENT = 1e-6


def certificate(proof: Proof, shape: tuple[int, ...], ball: Ball | None, any_biases: bool) -> Certificate:
    """What the searches chose: the level of each norm, the regions' multipliers, and the branches."""
    arrays = {f"multipliers_{k}": found.multipliers for k, found in enumerate(proof.regions.values())}
    arrays |= proof.tree() if proof.method == "branch and bound" else {}
    arrays |= {"center": ball.center.view(shape)} if ball else {}
    metadata = {
        "format": CERTIFICATE_FORMAT,
        "kind": "graph",
        "input_shape": list(shape),
        "radius": ball.radius if ball else None,
        "upper": proof.upper,
        "levels": [proof.levels[operator] for operator in proof.operators],
        "regions": [list(region) for region in proof.regions],
    }
    if any_biases:
        metadata |= {"format": ANY_BIASES_FORMAT, "any_biases": True}
    return Certificate(metadata, {name: array.numpy().copy() for name, array in arrays.items()})


@torch.inference_mode(False)
@torch.no_grad()
def recheck(model: nn.Module, certificate: Certificate) -> float:
    """The upper bound that `certificate` proves for `model`, worked out afresh and without searching.

    The certificate only supplies choices, any of which gives a sound bound or fails. So the result holds for
    this model, on the certificate's input shape and ball, whatever was done to either. `InvalidCertificate`
    is raised if the result exceeds the bound that the certificate states by more than one part in a million.
    """
    metadata = certificate.metadata
    version, claimed = metadata.get("format"), metadata.get("upper")
    if version not in (CERTIFICATE_FORMAT, ANY_BIASES_FORMAT):
        raise InvalidCertificate(
            f"the certificate has format {version!r}, and this lemmacheck reads up to {ANY_BIASES_FORMAT}; "
            "upgrade lemmacheck, or certify the model again"
        )
    if (version == ANY_BIASES_FORMAT) != certificate.any_biases or (
        certificate.any_biases and metadata.get("kind") != "graph"
    ):
        raise InvalidCertificate(
            f"the certificate is malformed: format {ANY_BIASES_FORMAT} goes with `any_biases`"
        )
    if not _is_number(claimed) or metadata.get("kind") not in ("graph", "ornn"):
        raise InvalidCertificate("the certificate is malformed: it needs a number `upper` and a known `kind`")
    if metadata["kind"] == "graph":
        with cpu_by_default(), torch.autocast("cpu", enabled=False):
            upper = _recheck_graph(model, certificate)
    elif isinstance(model, nets.ORNN):
        with cpu_by_default():
            upper = ornn.recheck(model, certificate)
    else:
        raise InvalidCertificate(f"the certificate is for an ORNN, but the model is a {type(model).__name__}")
    if not upper <= claimed * (1 + AGREEMENT):
        raise InvalidCertificate(
            f"the certificate states {claimed:.9g}, but proves only {upper:.9g} for this model: "
            "it was made for other weights, or was altered"
        )
    return upper


def for_any_biases(certificate: Certificate) -> Certificate:
    """The part of a graph's evidence that does not rest on its biases, with no bound stated."""
    metadata = {**certificate.metadata, "format": ANY_BIASES_FORMAT, "any_biases": True, "upper": math.inf}
    arrays = {name: array for name, array in certificate.arrays.items() if name != "splits"}
    return Certificate(metadata, arrays)


def _is_number(value: object) -> TypeGuard[float]:
    return isinstance(value, float) or (isinstance(value, int) and abs(value) <= sys.float_info.max)


def _recheck_graph(model: nn.Module, certificate: Certificate) -> float:
    try:
        shape = checked_shape(certificate.metadata.get("input_shape", [0]))
    except ValueError as error:
        raise InvalidCertificate(f"the certificate is malformed: {error}") from None
    replica = Replica(model, shape)
    graph = capture(replica)
    try:
        arrays = {
            name: torch.from_numpy(np.array(array, np.float64)) for name, array in certificate.arrays.items()
        }
        ball = Ball.checked(arrays.get("center"), certificate.metadata["radius"], replica.shape)
        any_biases = certificate.any_biases
        proof = Proof(narrowed(graph, ball) if ball and not any_biases else graph)
        return _replay(proof, ball, any_biases, certificate.metadata, arrays)
    except (KeyError, IndexError, TypeError, ValueError) as error:
        raise InvalidCertificate(
            f"the certificate is malformed, or was made for another model ({type(error).__name__}: {error})"
        ) from error


def _replay(
    proof: Proof, ball: Ball | None, any_biases: bool, metadata: Any, arrays: dict[str, Tensor]
) -> float:
    if len(metadata["levels"]) != len(proof.operators):
        raise ValueError(f"it covers {len(metadata['levels'])} linear maps, not {len(proof.operators)}")
    for operator, level in zip(proof.operators, metadata["levels"], strict=True):
        if level:
            list(proof.sharpen(operator, range(len(operator.costs()))[level]))
    for number, entry in enumerate(metadata["regions"]):
        region, multipliers = Region(*entry), arrays[f"multipliers_{number}"]
        chain = CHAINS[region.kind](proof.graph, region)
        if multipliers.shape != (sum(len(centre) for centre, _ in chain.sectors),):
            raise ValueError(f"multipliers_{number} has the wrong shape")
        proof.add_region(region, float(finish(verify(chain, multipliers))[0].max()), multipliers, "recheck")
    return min(
        proof.upper,
        branching.replay(proof.graph, ball, any_biases, arrays) if "splits" in arrays else math.inf,
    )
