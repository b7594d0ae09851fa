"""The examples of a study, and a model's loss on each."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy.special
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from numerics.problems.sensing import best_linear

_VALUES_AT_ONCE = 2**14
"""Inputs are tested in batches of about this many numbers, and of at least `_LEAST_BATCH` examples."""
_LEAST_BATCH = 16
_FILTER_PATCHES = 1000
"""For the best linear filter. Each patch gives about a hundred windows."""
_QUERIES = 1000
_CANDIDATES_AT_ONCE = 4096

Model = Callable[[Tensor], Tensor]


@dataclass(frozen=True)
class Examples:
    """Pairs whose pixels are centred, from −1/2 to 1/2. `sources` numbers the picture that each came from."""

    inputs: Tensor
    targets: Tensor
    sources: NDArray

    def __len__(self) -> int:
        return len(self.targets)

    def thinned(self, count: int) -> "Examples":
        """At most `count` examples, evenly spaced."""
        step = math.ceil(len(self) / count)
        return Examples(self.inputs[::step], self.targets[::step], self.sources[::step])

    def picture_means(self, values: NDArray) -> NDArray:
        _, picture = np.unique(self.sources, return_inverse=True)
        return np.bincount(picture, values) / np.bincount(picture)

    def standard_error(self, values: NDArray) -> float:
        """Of the mean of one value for each example. Patches of one picture are not independent."""
        _, picture = np.unique(self.sources, return_inverse=True)
        sums = np.bincount(picture, values - values.mean())
        if len(sums) < 2:
            return math.nan
        return math.sqrt(np.square(sums).sum() * len(sums) / (len(sums) - 1)) / len(values)

    def half_width(self, values: NDArray) -> float:
        """Of the 95% interval for that mean."""
        quantile = scipy.special.stdtrit(len(np.unique(self.sources)) - 1, 0.975)
        return float(quantile * self.standard_error(values))


@dataclass(frozen=True)
class Task:
    """The loss is the mean squared error of a pixel if `squared`, and else the l2 norm of the error."""

    training: Examples
    validation: Examples
    test: Examples
    squared: bool

    @property
    def diameter(self) -> float:
        """The largest l2 error of an estimate whose pixels are in range."""
        return math.sqrt(self.test.targets[0].numel())

    @property
    def loss_max(self) -> float:
        return 1.0 if self.squared else self.diameter

    def loss(self, estimates: Tensor, targets: Tensor) -> Tensor:
        errors = (estimates - targets).flatten(1)
        return errors.square().mean(1) if self.squared else errors.norm(dim=1)

    @torch.no_grad()
    def losses(self, model: Model, examples: Examples, device: torch.device | str = "cpu") -> NDArray:
        """Each example's loss, with estimates clipped to the range of a pixel, which is 1-Lipschitz."""
        count = max(_LEAST_BATCH, _VALUES_AT_ONCE // examples.inputs[0].numel())
        parts = [
            self.loss(model(inputs.to(device)).clamp(-0.5, 0.5).cpu().double(), targets)
            for inputs, targets in zip(
                examples.inputs.split(count), examples.targets.split(count), strict=True
            )
        ]
        return torch.cat(parts).numpy()


def centred(levels: NDArray) -> Tensor:
    """(count, height, width, channels) levels -> (count, channels, height, width) from −1/2 to 1/2."""
    return torch.from_numpy(levels).permute(0, 3, 1, 2).float() / 255 - 0.5


def best_filter(examples: Examples) -> nn.Conv2d:
    """The least-squares convolution, without padding, from the inputs to their smaller targets."""
    examples = examples.thinned(_FILTER_PATCHES)
    channels = examples.inputs.shape[1]
    side = examples.inputs.shape[-1] - examples.targets.shape[-1] + 1
    # A stride of 2 meets all phases of an enlargement by 3.
    windows = nn.functional.unfold(examples.inputs, side, stride=2).mT.flatten(0, 1)
    linear = best_linear(windows, examples.targets[..., ::2, ::2].flatten(2).mT.flatten(0, 1))
    layer = nn.Conv2d(channels, channels, side)
    layer.load_state_dict({"weight": linear.weight.reshape(layer.weight.shape), "bias": linear.bias})
    return layer.requires_grad_(False)


def nearest_distance(points: Tensor, others: Tensor) -> float:
    """The mean l2 distance to the nearest of `others`, over an evenly spaced sample of `points`."""
    queries = points[:: math.ceil(len(points) / _QUERIES)].flatten(1)
    nearest = [torch.cdist(queries, part.flatten(1)).amin(1) for part in others.split(_CANDIDATES_AT_ONCE)]
    return torch.stack(nearest).amin(0).mean().item()
