"""Which graph stands for the model, and at which size the witness is sought."""

import math
from contextlib import suppress

from torch import Tensor

from numerics.lipschitz_bounds.capture.every_size.picturing import Picture, pictured
from numerics.lipschitz_bounds.capture.replica import Replica
from numerics.lipschitz_bounds.core.exceptions import UnsupportedModel
from numerics.lipschitz_bounds.core.scope import MAX_OPEN_AXES, Scope
from numerics.lipschitz_bounds.graph.stencils import windows
from numerics.lipschitz_bounds.lower.witness import VALUE_FLOPS

# An image of a fixed size is bounded as one of any size if a pass takes more work than this: recording every
# entry would take longer than the search. With fewer positions than the second figure, that is not tried.
COSTLY_PASS = 4e9
FEW_POSITIONS = 96 * 96
# The witness is sought on images whose pass takes about this much work, with positions in this range.
SAMPLE_FLOPS = 1e8
SAMPLE_POSITIONS = (16 * 16, 64 * 64)


def picture_for(replica: Replica, scope: Scope) -> Picture | None:
    """The graph for every size, if the scope needs it or is far cheaper with it."""
    trailing = tuple(range(1, len(scope.shape)))
    is_image = 0 < len(trailing) <= MAX_OPEN_AXES
    if scope.open_axes:
        try:
            return pictured(replica, scope.open_shape, scope.open_axes, scope.box)
        except UnsupportedModel:
            # A filter may act on a fixed axis too. A bound for all of its lengths holds for the given one.
            if is_image and set(scope.open_axes) < set(trailing) and (wider := _wider(replica, scope)):
                return wider
            raise
    if not is_image or not scope.may_be_pictured or math.prod(scope.shape[1:]) < FEW_POSITIONS:
        return None
    picture = _wider(replica, scope)
    return picture if picture and _flops(picture, scope.shape) > COSTLY_PASS else None


def _wider(replica: Replica, scope: Scope) -> Picture | None:
    with suppress(ValueError):
        picture = pictured(replica, scope.open_shape, range(1, len(scope.shape)), scope.box)
        if picture.covers(least_shape(picture, scope)):
            return picture
    return None


def least_shape(picture: Picture, scope: Scope) -> tuple[int, ...]:
    """The least shape of the scope that the picture covers."""
    return tuple(given or least for given, least in zip(scope.open_shape, picture.least_shape, strict=True))


def sample_shape(picture: Picture, scope: Scope, starts: Tensor | None = None) -> tuple[int, ...]:
    """A shape at which a pass is cheap, and the borders count little.

    The scope's fixed lengths may be cut. The user's `starts` keep their shape.
    """
    if starts is not None:
        if not picture.covers(starts.shape[1:]):
            raise ValueError(f"starts must have at least the shape {picture.least_shape}")
        return tuple(starts.shape[1:])
    fewest, most = SAMPLE_POSITIONS
    probe = picture.shape_from([round(most ** (1 / len(picture.axes)))] * len(picture.axes))
    positions = min(most, max(fewest, most * SAMPLE_FLOPS / _flops(picture, probe)))
    side = round(positions ** (1 / len(picture.axes)))
    shape = picture.shape_from([least - 1 + side for least in (own.least for own in picture.coverage)])
    if scope.open_axes:
        return tuple(given or length for given, length in zip(scope.open_shape, shape, strict=True))
    return tuple(map(min, shape, scope.shape))


def _flops(picture: Picture, shape: tuple[int, ...]) -> float:
    """What a pass takes, roughly."""
    sizes = [shape[axis] for axis in picture.axes]
    total = 0.0
    for node, window in zip(picture.graph, windows(picture.graph), strict=True):
        positions = math.prod(length(n) for length, n in zip(window, sizes, strict=True))
        total += positions * (VALUE_FLOPS * node.size + sum(linear.flops for linear in node.linear_maps))
    return total
