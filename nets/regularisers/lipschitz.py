"""A penalty on an upper bound of the whole network's Lipschitz constant."""

import math
from collections.abc import Sequence
from typing import Self

import torch
from torch import Tensor, nn

from nets.regularisers.chains import stages_of
from nets.regularisers.computed import weight_of
from nets.regularisers.layers import Convolution, Layer, matrices, run_aside, watching, wide
from nets.regularisers.penalty import Penalty
from nets.regularisers.target import Target

# With a target, the weight starts here unless another is given. It suits a mean squared error on images.
FIRST_BETA = 3e-3
# An open axis is run at this length, which leaves room for any usual stack of unpadded kernels.
OPEN_LENGTH = 64


class LipschitzBound(Penalty):
    """β log(1 + K), where K is a differentiable bound on the Lipschitz constant of a chain of layers.

    1 + K is the factor in the covering bound on the generalisation gap. Consecutive dense layers are bounded
    together, by the recursion of ECLipsE-Fast (Xu and Sivaranjani, 2024), so that a layer may stretch what
    the next one shrinks. A convolution adds the norm of the operator, not of the reshaped kernel.

    Up to rounding K is an upper bound if the layers form a chain, padding is by zeros, and activations have
    slopes in [0, 1]. On another model it is only a penalty. Certificates come from `numerics.lipschitz`.

    With a `target`, K is instead the bound that `numerics.lipschitz` proves, for convolutions at every image
    size, and the weight adapts at each call until K rests just below the target. The model must then be a
    chain. Call `project_` after training to make sure of the target.

    Args:
        model: its linear and convolutional layers are regularised.
        input_shape: that of one input, without a batch axis. With a target, a length may be None.
        beta: the weight of the penalty. With a target it is only the first weight, and may be left out.
        target: the bound to train to.

    >>> layer = nn.Linear(2, 2)
    >>> layer.weight.data = torch.diag(torch.tensor([1.0, 2.0]))
    >>> round(LipschitzBound(layer, (2,), beta=1).log_bound().exp().item(), 4)
    2.0
    >>> penalty = LipschitzBound(layer, (2,), target=0.5)
    >>> round(penalty.project_().log_bound().exp().item(), 3)
    0.5
    """

    def __init__(
        self,
        model: nn.Module,
        input_shape: Sequence[int | None],
        *,
        beta: float | None = None,
        target: float | None = None,
    ) -> None:
        if target is None and (beta is None or None in input_shape):
            raise ValueError("give a target, or else beta and every length of input_shape")
        if target is not None and not 0 < target < math.inf:
            raise ValueError(f"target must be positive and finite, not {target}")
        super().__init__(model, beta=FIRST_BETA if beta is None else beta)
        inputs = weight_of(self.layers[0]).new_zeros(2, *(length or OPEN_LENGTH for length in input_shape))
        self._calls: list[tuple[Layer, torch.Size, torch.Size]] = []

        def record(layer: Layer, inputs: tuple[Tensor, ...], output: Tensor) -> None:
            self._calls.append((layer, inputs[0].shape, output.shape))

        with torch.no_grad(), watching(self.layers, record):
            try:
                run_aside(model, inputs)
            except RuntimeError as error:
                raise ValueError(f"the model does not take inputs of shape {input_shape}: {error}") from error
        if target is not None:
            self.target = Target(stages_of(model, self.layers, inputs), target)

    @property
    def _target(self) -> Target | None:
        return getattr(self, "target", None)

    def measure(self, inputs: Tensor | None) -> Tensor:
        return self._target() if self._target else nn.functional.softplus(self.log_bound())

    def project_(self) -> Self:
        """Scale the model's last layer down until K is at most the target, if it is not yet."""
        if not self._target:
            raise ValueError("project_ needs a target")
        self._target.project_()
        return self

    def log_bound(self) -> Tensor:
        """log K."""
        if self._target:
            return self._target.log_bound()
        terms = []
        factor = None
        previous = None
        for layer, before, after in self._calls:
            if not isinstance(layer, nn.Linear):
                terms.append(_log_norm(_peak_response(layer, before, after)))
                factor = None
                continue
            weight = matrices(layer)[0]
            if factor is not None and before == previous:
                weight = _in_metric_of(factor, weight)
            terms.append(_log_norm(weight))
            factor = weight / terms[-1].exp()
            previous = after
        return torch.stack(terms).sum()


def _in_metric_of(factor: Tensor, weight: Tensor) -> Tensor:
    """W R⁻ᵀ, where R Rᵀ = 2I − F Fᵀ and ‖F‖ = 1.

    If pre-activations move by z = F u with |u| ≤ 1, activations move by an h with 2 hᵀ(z − h) ≥ 0. Hence
    hᵀ(2I − F Fᵀ) h ≤ 2 hᵀF u − |Fᵀh|² ≤ 1, and W h = (W R⁻ᵀ) v with |v| ≤ 1.
    """
    identity = torch.eye(len(factor), dtype=factor.dtype, device=factor.device)
    root = torch.linalg.cholesky(2 * identity - factor @ factor.mT)
    return torch.linalg.solve_triangular(root.mT, weight, upper=True, left=False)


def _log_norm(matrix: Tensor) -> Tensor:
    """log ‖matrix‖. The gradient passes through the leading singular vector alone."""
    rows = wide(matrix)
    with torch.no_grad():
        leading = torch.linalg.eigh(rows @ rows.mH).eigenvectors[:, -1]
    square = (leading.conj() @ rows).abs().square().sum()
    return square.clamp(min=torch.finfo(square.dtype).tiny).log() / 2


def _peak_response(layer: Convolution, before: torch.Size, after: torch.Size) -> Tensor:
    """The channel matrix of largest norm among the kernel's Fourier coefficients.

    The layer is a submatrix of a circular convolution on a grid that holds its input, output and kernel,
    and a dilation only permutes or repeats that grid's frequencies.
    """
    axes = len(layer.kernel_size)
    sides = zip(before[-axes:], after[-axes:], layer.kernel_size, layer.dilation, strict=True)
    grid = [1 if taps == 1 else max(a, b) + (taps - 1) * dilation for a, b, taps, dilation in sides]
    kernel = matrices(layer).unflatten(-1, (-1, *layer.kernel_size))
    with torch.no_grad():
        spectrum = torch.fft.rfftn(kernel, s=grid, dim=tuple(range(-axes, 0)))
        rows = wide(spectrum.movedim((1, 2), (-2, -1)))
        squares = torch.linalg.eigvalsh(rows @ rows.mH)[..., -1]
        group, *frequency = torch.unravel_index(squares.argmax(), squares.shape)
    response = kernel[group].to(spectrum.dtype)
    for index, size in zip(reversed(frequency), reversed(grid), strict=True):
        taps = torch.arange(response.shape[-1], dtype=kernel.dtype, device=kernel.device)
        response = response @ torch.exp(-2j * math.pi / size * (index * taps))
    return response
