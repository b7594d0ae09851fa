"""Which methods an ORNN gets in the time that is left, and their shares of it."""

import contextlib

import torch

from numerics.lipschitz_bounds.budget import SearchOptions
from numerics.lipschitz_bounds.core.work import RATE
from numerics.lipschitz_bounds.ornn.tuning import joint_search
from numerics.lipschitz_bounds.ornn.tuning.margins import tune
from numerics.lipschitz_bounds.ornn.upper.methods import OrnnProof, Quantity
from numerics.lipschitz_bounds.ornn.upper.propagation import Pass

# A limit on memory for the ellipsoids: depth·(2nK)².
MAX_ELLIPSOID_ENTRIES = 2**22
# With time for fewer of the joint search's steps, the ellipsoids make better use of it.
NEWTON_STEPS = 12
# The ellipsoids' tolerance when they only start the joint search.
WARM_START = 3e-3
# The joint search stops at this multiple of the bracket's tolerance, and no finer than the second.
JOINT_SLACK = 10
FINEST_JOINT_TOLERANCE = 1e-4

# Shares of the time left, for the states and then for the quotients, by whether a joint search follows.
ELLIPSOID_SHARES = {True: (0.07, 0.2), False: (0.25, 0.9)}
SLOPE_SHARE = 0.8
LENGTH_SHARE = 0.85

# The model of costs, in floating-point operations.
LAYER_CALLS = 4e7  # the small operations of one layer of a pass, with its gradient
LAYER_CUBES = 200  # the same for each cube of its inputs
NEWTON_CALLS = 1.5e8  # the small operations of a joint step
NEWTON_CUBES = 900  # for each cube of the number of neurons
NEWTON_PAIRS = 300  # for each neuron and each two pairs of layers
LENGTH_SAVING = 4  # The inequality for |f| takes this many times less.


def tighten(proof: OrnnProof, options: SearchOptions, lower: float) -> None:
    """Lower the proof's bounds while there is time, and until they are close enough to the slope `lower`."""

    def is_closed() -> bool:
        return min(proof.slopes.values()) <= options.enough(lower)

    left = options.budget.left
    too_wide = proof.depth * proof.inputs**2 > MAX_ELLIPSOID_ENTRIES
    too_slow = _pass_flops(proof) > RATE * max(left, 1)
    if too_wide or too_slow or is_closed():
        return
    jointly = proof.fits_jointly and NEWTON_STEPS * _newton_flops(proof) < RATE * left
    with contextlib.suppress(torch.linalg.LinAlgError):
        starts = _ellipsoids(proof, options, jointly)
        if jointly and not is_closed():
            _jointly(proof, options, starts)


def _ellipsoids(
    proof: OrnnProof, options: SearchOptions, jointly: bool
) -> dict[Quantity, tuple[Pass, float]]:
    """Tune both passes. Returns each with its bound."""
    tolerance = max(options.tolerance, WARM_START) if jointly else options.tolerance
    values_share, quotients_share = ELLIPSOID_SHARES[jointly]
    propagation = proof.propagation
    steps = options.budget.allot(values_share, _pass_flops(proof))
    found = tune(lambda trial: propagation.values(trial)[0], proof.shapes["values"], steps, tolerance)
    values = proof.add_values(found)
    steps = options.budget.allot(quotients_share, 2 * _pass_flops(proof))
    found = tune(
        lambda trial: propagation.quotients(trial, proof.reaches), proof.shapes["quotients"], steps, tolerance
    )
    return {Quantity.LENGTH: values, Quantity.SLOPE: proof.add_quotients(found)}


def _jointly(proof: OrnnProof, options: SearchOptions, starts: dict[Quantity, tuple[Pass, float]]) -> None:
    tolerance = max(JOINT_SLACK * options.tolerance, FINEST_JOINT_TOLERANCE)
    for quantity, share, flops in (
        (Quantity.SLOPE, SLOPE_SHARE, _newton_flops(proof)),
        (Quantity.LENGTH, LENGTH_SHARE, _newton_flops(proof) / LENGTH_SAVING),
    ):
        start, bound = starts[quantity]
        steps = options.budget.allot(share, flops)
        for evidence in joint_search.proposals(
            proof.propagation, proof.reaches, start, bound, steps, tolerance
        ):
            if evidence.bound < bound and proof.add_joint(quantity, evidence):
                break


def _pass_flops(proof: OrnnProof) -> float:
    return proof.depth * (LAYER_CALLS + LAYER_CUBES * proof.inputs**3)


def _newton_flops(proof: OrnnProof) -> float:
    """The last term is the system for the factors, which have depth² entries."""
    cubes = NEWTON_CUBES * (proof.depth * proof.n) ** 3
    return NEWTON_CALLS + cubes + NEWTON_PAIRS * proof.depth**4 * proof.n + proof.depth**6
