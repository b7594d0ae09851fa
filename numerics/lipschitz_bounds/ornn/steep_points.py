"""Lower bounds for an ORNN: ascent over the unit ball of the operator norm, from many starts."""

from collections.abc import Callable

import torch
from torch import Tensor

from numerics.lipschitz_bounds.budget import TimeBudget
from numerics.lipschitz_bounds.core.outward import UNIT, length
from numerics.lipschitz_bounds.lower.witness import lengths
from numerics.lipschitz_bounds.ornn.upper.coefficients import Coefficients, remember

STEPS = 80
SHARE = 0.2  # of the time
# The number of starts times n² is about this, which keeps a step cheap for wide networks.
START_ENTRIES = 2**14
MAX_STARTS = 24
# The width of a neuron's switch, relative to its argument: at the end, and what is added at the start.
LAST_SOFTNESS = 0.05
EXTRA_SOFTNESS = 0.3
# The distances of the pairs that are tried. Far apart, rounding matters least.
GAPS = (1.0, 1e-2, 1e-4, 1e-6)
SAFETY = 1 - 1e-9  # on the radius and on the rise, for the rounding of their own computation
BARELY_OFF = 1e-7  # A neuron that is off by this share of its terms may be on in another order of summation.
# The model of a step's cost: the small operations of a layer, each start's weights, and its SVDs by n³.
LAYER_CALLS = 2e7
WEIGHT_FLOPS = 12
SVD_FLOPS = 120


def steepest(
    coefficients: Coefficients, budget: TimeBudget, *, seed: int, given: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """Points Y and directions V in the unit ball, each (starts, n, n), with a large derivative along V."""
    generator = torch.Generator().manual_seed(seed)
    Y = starts(coefficients, generator)
    V = _orthogonal(coefficients, generator)
    if given is not None:
        Y = torch.cat([Y, _singular_map(given, lambda values: values.clamp(max=1))])
        V = V[torch.arange(len(Y)) % len(V)]
    matrices = coefficients.matrices
    each = WEIGHT_FLOPS * matrices.numel() + SVD_FLOPS * Y.shape[1] ** 3
    steps = budget.allot(SHARE, len(matrices) * LAYER_CALLS + len(Y) * each)
    best = Y.new_full((len(Y),), -1.0)
    found = torch.stack([Y, V])
    for step in range(STEPS):
        left = 1 - step / STEPS
        point = torch.stack([Y, V]).requires_grad_()
        softness = LAST_SOFTNESS + EXTRA_SOFTNESS * left
        slopes = _derivative(coefficients, point[0], point[1], softness=softness).norm(dim=-1)
        better = slopes.detach() > best
        best[better] = slopes.detach()[better]
        found[:, better] = point.detach()[:, better]
        if step and next(steps, "out of time"):
            break
        towards, along = torch.autograd.grad(slopes.sum(), point)[0].nan_to_num(0, 0, 0)
        Y = advance(Y, towards, left**2)
        # The slope is convex in V, so the orthogonal matrix nearest to its gradient is no worse.
        V = _singular_map(along, torch.ones_like)
    return found[0], found[1]


def best_pair(
    net: Callable[[Tensor], Tensor],
    coefficients: Coefficients,
    points: Tensor,
    directions: Tensor,
    centre: Tensor,
    radius: float,
) -> tuple[float, Tensor, Tensor]:
    """The largest quotient |f(X) - f(X')| / |X - X'| of `net` over pairs near `points`, and its pair.

    Both matrices lie strictly inside the ball. The quotient is reduced by the rounding noise of a float64
    evaluation, so that both a replay and the exact network reach it.
    """
    inner = max(0.0, radius * SAFETY - 2 * UNIT * length(centre))
    best = (-1.0, centre, centre)
    for gap in GAPS:
        # Convex combinations of points of the ball.
        ends = [(1 - gap) * points + sign * gap * directions for sign in (1, -1)]
        first, second = (centre + inner * Y for Y in ends)
        difference = net(first) - net(second)
        rise = lengths(difference)
        noise = sum(_rounding(coefficients, Y, difference / rise[:, None]) for Y in ends)
        rise = (rise * SAFETY - noise).clamp(min=0)
        quotients = (rise / torch.linalg.matrix_norm(first - second, 2)).nan_to_num(0, 0, 0)
        index = int(quotients.argmax())
        if quotients[index] > best[0]:
            best = (float(quotients[index]), first[index].clone(), second[index].clone())
    return best


def _rounding(coefficients: Coefficients, Y: Tensor, direction: Tensor) -> Tensor:
    """To first order, the most that rounding in a forward pass moves f(Y) along the unit `direction`.

    Each sum is off by a share of its terms' sizes, however small it is, and later layers may amplify that.
    """
    h = coefficients.start.expand(Y.shape[:-1])
    x = terms = h.new_zeros(len(Y), coefficients.matrices.shape[-1])
    errors = h.new_zeros(len(coefficients.matrices), 2, *h.shape, requires_grad=True)
    for (W0, W1), (S0, S1), (b0, b1), (e0, e1) in zip(
        coefficients.matrices, coefficients.sizes, coefficients.biases, errors, strict=True
    ):
        size = h.detach().abs()
        x = remember(x, h, _times(Y, h))
        terms = remember(terms, size, _times(Y.abs(), size))
        outer = b0.abs() + terms @ S0.T
        inner = b1.abs() + terms @ S1.T
        z = b1 + x @ W1.T + e1 * inner
        h = b0 + x @ W0.T + e0 * outer + torch.where(z > -BARELY_OFF * inner, z, coefficients.leak * z)
    (gradient,) = torch.autograd.grad((h * direction).sum(), errors)
    return 2 * coefficients.error * gradient.abs().sum((0, 1, 3))


def _derivative(coefficients: Coefficients, Y: Tensor, V: Tensor, *, softness: float) -> Tensor:
    """The derivative of f at Y along V. Its own gradient treats the switching of neurons as gradual."""
    h = coefficients.start.expand(Y.shape[:-1])
    x = dx = h.new_zeros(len(Y), coefficients.matrices.shape[-1])
    dh = torch.zeros_like(h)
    for (W0, W1), (b0, b1) in zip(coefficients.matrices, coefficients.biases, strict=True):
        x = remember(x, h, _times(Y, h))
        dx = remember(dx, dh, _times(V, h) + _times(Y, dh))
        z = b1 + x @ W1.T
        gate = coefficients.leak + (1 - coefficients.leak) * _step(z, softness)
        h = b0 + x @ W0.T + coefficients.activation(z)
        dh = dx @ W0.T + gate * (dx @ W1.T)
    return (
        dh
        if coefficients.truncation == torch.inf
        else dh * _step(coefficients.truncation - h.abs(), softness)
    )


def _step(z: Tensor, softness: float) -> Tensor:
    """The unit step in value, and a sigmoid in gradient."""
    smooth = torch.sigmoid(z / (softness * z.detach().abs().mean() + 1e-300))
    return (z > 0) + (smooth - smooth.detach())


def _times(matrices: Tensor, vectors: Tensor) -> Tensor:
    return (matrices @ vectors[..., None])[..., 0]


def advance(Y: Tensor, gradient: Tensor, stride: float) -> Tensor:
    """A step along `gradient`, and back to the unit ball."""
    step = torch.nn.functional.normalize(gradient.flatten(1), eps=1e-300).view_as(Y)
    return _singular_map(Y + stride * step, lambda values: values.clamp(max=1))


def _singular_map(matrices: Tensor, function: Callable[[Tensor], Tensor]) -> Tensor:
    left, values, right = torch.linalg.svd(matrices)
    return left * function(values)[..., None, :] @ right


def starts(coefficients: Coefficients, generator: torch.Generator) -> Tensor:
    """I, -I and 0, where matrix polynomials tend to be steepest, then random points of all sizes."""
    points = _orthogonal(coefficients, generator)
    points *= torch.linspace(0, 1, len(points), dtype=points.dtype).sqrt()[:, None, None]
    identity = torch.eye(len(coefficients.start), dtype=points.dtype)
    points[1] = identity
    points[2] = -identity
    return points


def _orthogonal(coefficients: Coefficients, generator: torch.Generator) -> Tensor:
    n = len(coefficients.start)
    count = min(MAX_STARTS, max(3, START_ENTRIES // n**2))
    return _singular_map(torch.randn(count, n, n, dtype=torch.float64, generator=generator), torch.ones_like)
