"""The evidence for an upper bound as plain data, and the fields that all of its kinds share."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor

from numerics.lipschitz_bounds.core.exceptions import InvalidCertificate
from numerics.lipschitz_bounds.core.input_norms import InputNorm
from numerics.lipschitz_bounds.core.scope import (
    Box,
    Neighbourhood,
    Scope,
    checked_open_shape,
    checked_shape,
    least_of,
    open_axes_of,
)
from numerics.lipschitz_bounds.core.signature import ONE_INPUT, OTHER, Signature

# A certificate takes the lowest format that can say what it proves, so that no older reader misreads it.
PLAIN_FORMAT = 1
ANY_BIASES_FORMAT = 2
# The graph may have been rewritten, and the scope may be of any kind, as may the regions but for the next.
REWRITING_FORMAT = 3
# Rewriting also finds Householder's activation, and a region may be a stack with borders of copies.
FOLDS_FORMAT = 4
# Rewriting also takes merged borders apart, and a stack may have skips, joined layers and a stride.
LATEST_FORMAT = 5
# Another machine rounds differently, and may prove a bound this much larger from the same evidence.
AGREEMENT = 1e-6


@dataclass(frozen=True, eq=False)
class Certificate:
    """Evidence for an upper bound, as plain data: `recheck` trusts none of it.

    Attributes:
        metadata: JSON-able. It holds at least `format`, `kind` ("graph" or "ornn"), `input_shape`, `radius`
            (None for all inputs) and `upper`.
        arrays: numeric, so `numpy.savez` stores them without pickling. A ball's is `center`, (*input_shape).

    >>> import json
    >>> from numerics.lipschitz_bounds import Certificate, lipschitz, recheck
    >>> made = lipschitz(torch.nn.ReLU(), (2,)).certificate
    >>> stored = Certificate(json.loads(json.dumps(made.metadata)), made.arrays)
    >>> round(recheck(torch.nn.ReLU(), stored), 9)
    1.0
    """

    metadata: Mapping[str, Any]
    arrays: Mapping[str, np.ndarray] = field(default_factory=dict, repr=False)


def issue(
    kind: str,
    scope: Scope,
    upper: float,
    choices: Mapping[str, Any],
    evidence: Mapping[str, Tensor],
    *,
    least_format: int = PLAIN_FORMAT,
) -> Certificate:
    """The certificate of `upper`. `choices` join its metadata, and `evidence` its arrays."""
    metadata = {
        "format": PLAIN_FORMAT,
        "kind": kind,
        "input_shape": list(scope.open_shape),
        "radius": scope.ball.radius if scope.ball else None,
        "upper": upper,
        **choices,
    }
    if scope.any_biases:
        metadata |= {"format": ANY_BIASES_FORMAT, "any_biases": True}
    if scope.open_axes:
        metadata["least_shape"] = list(scope.shape)
    if not scope.signature.is_plain:
        metadata["signature"] = scope.signature.described()
    if scope.open_axes or scope.box or not scope.signature.is_plain:
        least_format = max(least_format, REWRITING_FORMAT)
    if least_format >= REWRITING_FORMAT:
        metadata["format"] = least_format
    tensors = dict(evidence) | scope.signature.arrays()
    if scope.box:
        tensors["box"] = torch.stack([scope.box.low, scope.box.high])
    if scope.ball:
        tensors["center"] = scope.ball.center.view(scope.shape)
    return Certificate(metadata, {name: tensor.numpy().copy() for name, tensor in tensors.items()})


def check_format(certificate: Certificate) -> None:
    """Raise `InvalidCertificate` unless this release reads the format, and a bound is stated."""
    version = certificate.metadata.get("format")
    if version not in (PLAIN_FORMAT, ANY_BIASES_FORMAT, REWRITING_FORMAT, FOLDS_FORMAT, LATEST_FORMAT):
        raise InvalidCertificate(
            f"the certificate has format {version!r}, and this lemmacheck reads up to {LATEST_FORMAT}; "
            "upgrade lemmacheck, or certify the model again"
        )
    any_biases = bool(certificate.metadata.get("any_biases"))
    if version < REWRITING_FORMAT and (version == ANY_BIASES_FORMAT) != any_biases:
        raise InvalidCertificate(
            f"the certificate is malformed: format {ANY_BIASES_FORMAT} goes with `any_biases`"
        )
    if not _is_number(certificate.metadata.get("upper")):
        raise InvalidCertificate("the certificate is malformed: it needs a number `upper`")


def _is_number(value: object) -> bool:
    return isinstance(value, float) or (isinstance(value, int) and abs(value) <= sys.float_info.max)


def stated_scope(certificate: Certificate, norm: InputNorm) -> Scope:
    """What the certificate speaks of. Its kind decides the `norm`."""
    metadata = certificate.metadata
    try:
        stated = checked_open_shape(metadata["input_shape"])
        shape = checked_shape(metadata["least_shape"]) if None in stated else least_of(stated)
        arrays = _float64(certificate)
        ball = Neighbourhood.checked(arrays.get("center"), metadata["radius"], shape)
        box = Box.checked(arrays.get("box"), shape)
        signature = (
            Signature.restored(metadata["signature"], arrays) if "signature" in metadata else ONE_INPUT
        )
        scope = Scope(
            shape, norm, ball, bool(metadata.get("any_biases")), open_axes_of(stated), box, signature
        )
        if scope.open_shape != stated:
            raise ValueError(f"its least shape {shape} is none of {stated}")
    except (KeyError, ValueError, TypeError, RuntimeError) as error:
        raise InvalidCertificate(f"the certificate is malformed ({type(error).__name__}: {error})") from None
    return scope


def stated_evidence(certificate: Certificate) -> dict[str, Tensor]:
    """The arrays in float64, without those of the scope."""
    return {
        name: tensor
        for name, tensor in _float64(certificate).items()
        if not name.startswith(("center", "box", OTHER))
    }


def _float64(certificate: Certificate) -> dict[str, Tensor]:
    try:
        return {name: torch.from_numpy(np.array(a, np.float64)) for name, a in certificate.arrays.items()}
    except (TypeError, ValueError) as error:
        raise InvalidCertificate(
            f"the certificate is malformed: its arrays must hold numbers ({error})"
        ) from None


def confirm(certificate: Certificate, proved: float) -> None:
    """Raise `InvalidCertificate` unless the bound that was `proved` afresh bears out the stated one."""
    stated = certificate.metadata["upper"]
    if not proved <= stated * (1 + AGREEMENT):
        raise InvalidCertificate(
            f"the certificate states {stated:.9g}, but proves only {proved:.9g} for this model: "
            "it was made for other weights, or was altered"
        )
