"""The upper bounds for one ORNN, from the cheapest method to the tightest, with the multipliers they used."""

import contextlib
import math
from collections.abc import Mapping
from enum import StrEnum
from functools import cached_property

import torch
from torch import Tensor

from nets import ORNN
from numerics.lipschitz_bounds.core.certificate import Certificate, stated_evidence
from numerics.lipschitz_bounds.core.exceptions import InvalidCertificate
from numerics.lipschitz_bounds.core.outward import times, up
from numerics.lipschitz_bounds.core.scope import Scope
from numerics.lipschitz_bounds.ornn.upper import joint, triangle, unknowns
from numerics.lipschitz_bounds.ornn.upper.coefficients import Coefficients, ball_of, checked_copy, read
from numerics.lipschitz_bounds.ornn.upper.propagation import Pass, Propagation

KIND = "ornn"
# Limits on memory: depth and depth·n for the joint inequality.
MAX_JOINT_DEPTH = 32
MAX_JOINT_NEURONS = 768


class Quantity(StrEnum):
    """What a joint inequality bounds. The names begin those of its arrays in a certificate."""

    SLOPE = "slope"
    LENGTH = "length"


class OrnnProof:
    """Bounds in terms of Y. Truncation is 1-Lipschitz and shortens the output, so those for h_L hold for f.

    A failed factorisation, as after an overflow, raises `LinAlgError` and leaves the earlier bounds.

    Attributes:
        supremum: the best upper bound on |f|.
        slopes: upper bounds on the Lipschitz constant, by method.
        by_norms: upper bounds on the Lipschitz constants of h_0, ..., h_L.
        reaches: once `add_values` has run, how far each neuron's argument can be from its anchor.
        evidence: the multipliers so far, as `replay` takes them.
    """

    def __init__(self, coefficients: Coefficients) -> None:
        self.coefficients = coefficients
        self.depth, _, self.n, self.inputs = coefficients.matrices.shape
        lengths, self.by_norms = triangle.recursion(coefficients)
        self.supremum = min(lengths[-1], up(coefficients.truncation * math.sqrt(self.n)))
        self.slopes = {"norms": self.by_norms[-1]}
        self.reaches: list[Tensor] = []
        self.evidence: dict[str, Tensor] = {}

    @cached_property
    def propagation(self) -> Propagation:
        return Propagation(self.coefficients)

    @property
    def fits_jointly(self) -> bool:
        return self.depth <= MAX_JOINT_DEPTH and self.depth * self.n <= MAX_JOINT_NEURONS

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        """Those of the arrays that the evidence may hold."""
        shapes: dict[str, tuple[int, ...]] = {
            "values": (self.depth, self.n + 2),
            "quotients": (self.depth, 2 * self.n + 5),
        }
        if self.fits_jointly:
            shapes |= {
                "length_bound": (),
                "length_scales": (self.depth, self.n + 1),
                "length_factors": (1, self.depth, self.depth),
                "slope_bound": (),
                "slope_scales": (self.depth, 2 * self.n + 3),
                "slope_factors": (3, self.depth, self.depth),
            }
        return shapes

    def add_values(self, multipliers: Tensor) -> tuple[Pass, float]:
        """Carry the ellipsoid of the states through. Returns the pass, and its bound on |h_L|."""
        done, self.reaches = self.propagation.values(multipliers)
        bound = unknowns.radius(done.shape)
        self.supremum = min(self.supremum, bound)
        self.evidence["values"] = multipliers
        return done, bound

    def add_quotients(self, multipliers: Tensor) -> tuple[Pass, float]:
        """The same for the difference quotients, after `add_values`."""
        done = self.propagation.quotients(multipliers, self.reaches)
        self.slopes["ellipsoids"] = unknowns.radius(done.shape)
        self.evidence["quotients"] = multipliers
        return done, self.slopes["ellipsoids"]

    def add_joint(self, quantity: Quantity, evidence: joint.JointEvidence) -> bool:
        """Take in the bound of `evidence` if it is proved, after `add_values`. Returns whether it was."""
        if not joint.holds(self.propagation, self.reaches, evidence):
            return False
        if quantity is Quantity.SLOPE:
            self.slopes["all layers jointly"] = evidence.bound
        else:
            self.supremum = min(self.supremum, evidence.bound)
        for part, value in vars(evidence).items():
            self.evidence[f"{quantity}_{part}"] = torch.as_tensor(value, dtype=torch.float64)
        return True

    def replay(self, evidence: Mapping[str, Tensor]) -> None:
        """Lower the bounds to what stored `evidence` proves, as far as it goes."""
        if any(array.shape != self.shapes.get(name) for name, array in evidence.items()):
            raise InvalidCertificate(
                f"the multipliers do not fit an ORNN of width {self.n} and depth {self.depth}"
            )
        with contextlib.suppress(torch.linalg.LinAlgError, KeyError):
            self.add_values(evidence["values"])
            self.add_quotients(evidence["quotients"])
            for quantity in Quantity:
                if f"{quantity}_bound" in evidence:
                    bound, scales, factors = (
                        evidence[f"{quantity}_{part}"] for part in ("bound", "scales", "factors")
                    )
                    self.add_joint(quantity, joint.JointEvidence(float(bound), scales, factors))


def per_radius(slope: float, radius: float) -> float:
    """A Lipschitz constant in Y as one in X = center + radius·Y."""
    return times(slope, up(1 / radius))


def recheck(model: ORNN, scope: Scope, certificate: Certificate) -> float:
    """The Lipschitz bound that the certificate proves for `model`. Checks its supremum too."""
    try:
        centre, radius = ball_of(scope)
        supremum = float(certificate.metadata["supremum"])
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        raise InvalidCertificate(
            f"the certificate has no valid center, radius and supremum: {error}"
        ) from error
    if scope.shape != (model.n, model.n):
        raise InvalidCertificate(
            f"the certificate is for inputs {scope.shape}, and the ORNN has width {model.n}"
        )
    proof = OrnnProof(read(checked_copy(model), centre, radius))
    proof.replay(stated_evidence(certificate))
    if not proof.supremum <= supremum:
        raise InvalidCertificate(
            f"the certificate claims |f| <= {supremum}, but proves only {proof.supremum}"
        )
    return per_radius(min(proof.slopes.values()), radius)
