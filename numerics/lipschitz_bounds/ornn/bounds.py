"""Brackets an ORNN's Lipschitz constant, and rechecks the certificate."""

import math

import torch
from torch import Tensor

from nets import ORNN
from numerics.devices import cpu_float64
from numerics.lipschitz_bounds.bracket import (
    CERTIFICATE_FORMAT,
    Bracket,
    Certificate,
    InvalidCertificate,
    Layer,
    rounded_up,
)
from numerics.lipschitz_bounds.ornn import witness
from numerics.lipschitz_bounds.ornn.clock import Clock
from numerics.lipschitz_bounds.ornn.proof import Proof
from numerics.lipschitz_bounds.ornn.weights import float64_copy, read
from numerics.lipschitz_bounds.rounding import times, up

# Stated bounds are this much above the computed ones, so that another machine's rounding confirms them.
_PORTABLE = 1 + 1e-8


@torch.inference_mode(False)
@torch.enable_grad()
def bracket(
    model: ORNN,
    *,
    seconds: float = 10,
    center: Tensor | None = None,
    radius: float | None = None,
    tolerance: float = 1e-4,
    seed: int = 0,
    reproducible: bool = False,
) -> Bracket:
    """Bounds on sup |f(X) - f(X')| / |X - X'| over |X - center| <= radius: by default the unit ball.

    `certificate.metadata["supremum"]` is an upper bound on |f| over the same ball.
    """
    clock = Clock(seconds, reproducible=reproducible)
    net = float64_copy(model)
    center, radius = _ball(net.n, center, radius)
    weights = read(net, center, radius)
    lower, first, second = witness.best_pair(
        net, weights, *witness.steepest(weights, clock, seed=seed), center, radius
    )
    proof = Proof(weights)
    multipliers = proof.search(clock, lower * radius, tolerance)
    bounds = proof.slopes
    bounds = {method: times(_per(radius, bound), _PORTABLE) for method, bound in bounds.items()}
    method = min(bounds, key=bounds.__getitem__)
    if lower > bounds[method]:
        raise RuntimeError(
            f"a measured slope {lower} exceeds the proved bound {bounds[method]}: please report this bug"
        )
    supremum = times(proof.supremum, _PORTABLE)
    metadata = {
        "format": CERTIFICATE_FORMAT,
        "kind": "ornn",
        "input_shape": [net.n, net.n],
        "upper": bounds[method],
        "supremum": supremum,
        "radius": radius,
    }
    arrays = {name: array.numpy() for name, array in (multipliers | {"center": center}).items()}
    stretches = (net.states(first) - net.states(second)).norm(dim=-1) / torch.linalg.matrix_norm(
        first - second, 2
    )
    return Bracket(
        lower=lower,
        upper=bounds[method],
        witness=(first, second),
        method=method,
        guarantee=_guarantee(bounds[method], supremum, center, radius),
        certificate=Certificate(metadata, arrays),
        layers=tuple(
            Layer(
                f"state {index}",
                "all layers so far",
                _per(radius, proof.by_norms[index]),
                float(stretches[index]),
            )
            for index in range(1, net.depth + 1)
        ),
        bounds=bounds,
        seconds=clock.elapsed,
    )


def recheck(model: ORNN, certificate: Certificate) -> float:
    """The Lipschitz bound that the certificate proves for `model`. Checks its supremum too."""
    net = float64_copy(model)
    arrays = {name: torch.tensor(array, dtype=torch.float64) for name, array in certificate.arrays.items()}
    try:
        center, radius = _ball(net.n, arrays.pop("center"), float(certificate.metadata["radius"]))
        supremum = float(certificate.metadata["supremum"])
    except (KeyError, TypeError, ValueError) as error:
        raise InvalidCertificate(
            f"the certificate has no valid center, radius and supremum: {error}"
        ) from error
    proof = Proof(read(net, center, radius))
    proof.replay(arrays)
    if not proof.supremum <= supremum:
        raise InvalidCertificate(
            f"the certificate claims |f| <= {supremum}, but proves only {proof.supremum}"
        )
    return _per(radius, min(proof.slopes.values()))


def _ball(n: int, center: Tensor | None, radius: float | None) -> tuple[Tensor, float]:
    center = cpu_float64(torch.zeros(n, n) if center is None else center, "center")
    if center.shape != (n, n) or not center.isfinite().all():
        raise ValueError(f"center must be a finite {n} x {n} matrix, not one of shape {tuple(center.shape)}")
    if radius is not None and not 0 < radius < math.inf:
        raise ValueError(f"radius must be positive and finite, not {radius}")
    return center, 1.0 if radius is None else float(radius)


def _per(radius: float, slope: float) -> float:
    """A Lipschitz constant in Y as one in X = center + radius·Y."""
    return times(slope, up(1 / radius))


def _guarantee(upper: float, supremum: float, center: Tensor, radius: float) -> str:
    where = "the given center" if center.any() else "0"
    return (
        f"For all matrices X and X' within {radius:.15g} of {where} in the operator norm, "
        f"|f(X) - f(X')| ≤ {rounded_up(upper)} |X - X'| and |f(X)| ≤ {rounded_up(supremum)}. "
        "Here f is the network in exact arithmetic on its stored weights, and its output is measured in l2. "
        "The rounding errors of the proof are accounted for; those of a forward pass are not."
    )
