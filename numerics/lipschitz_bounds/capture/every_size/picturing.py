"""From a user's model to its graph for every size, checked against the model's own outputs at a few."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from numerics.lipschitz_bounds.capture.every_size.positions import Positions
from numerics.lipschitz_bounds.capture.every_size.sizes import Coverage
from numerics.lipschitz_bounds.capture.recorder import Recorder
from numerics.lipschitz_bounds.capture.recording import agree, capture, record
from numerics.lipschitz_bounds.capture.replica import Replica
from numerics.lipschitz_bounds.capture.shadow import MAX_ENTRIES
from numerics.lipschitz_bounds.core.exceptions import Refusal, UnsupportedModel
from numerics.lipschitz_bounds.core.scope import Box, OpenShape
from numerics.lipschitz_bounds.graph.nodes import Graph
from numerics.lipschitz_bounds.graph.stencils import Pixel, evaluate_on

# The graph is compared with the model at the least size, and where the first open axis is this much longer.
# Each further axis is one longer still.
EXTRA_LENGTHS = (0, 3, 8)


@dataclass(frozen=True, eq=False)
class Picture:
    """The `graph` of one pixel, for inputs of `shape` with any lengths along `axes` that `coverage` admits.

    `outputs` has the places of the open axes in each of the model's outputs.
    """

    graph: Graph
    shape: OpenShape
    axes: tuple[int, ...]
    coverage: list[Coverage]
    outputs: list[list[int]]

    @property
    def least_shape(self) -> tuple[int, ...]:
        return self.shape_with([coverage.least for coverage in self.coverage])

    def covers(self, shape: Sequence[int]) -> bool:
        return all(length >= least for length, least in zip(shape, self.least_shape, strict=True))

    def shape_with(self, lengths: Sequence[int]) -> tuple[int, ...]:
        opened = dict(zip(self.axes, lengths, strict=True))
        return tuple(opened.get(axis, length or 0) for axis, length in enumerate(self.shape))

    def shape_from(self, lengths: Sequence[int]) -> tuple[int, ...]:
        """A shape that the model takes, with the lengths of `axes` from `lengths` on."""
        try:
            found = [coverage.next_from(n) for coverage, n in zip(self.coverage, lengths, strict=True)]
        except Refusal as reason:
            raise UnsupportedModel(f"cannot bound the model for every size: {reason}") from None
        return self.shape_with(found)

    def values(self, graph: Graph, x: Tensor) -> list[Tensor]:
        """The flat image of every node of `graph`, which is the picture's or stands for it, for one input."""
        images = evaluate_on(graph, _channels_first(x, self.axes))
        return [image.reshape(1, -1) for image in images]


def pictured(replica: Replica, shape: OpenShape, axes: Sequence[int], box: Box | None = None) -> Picture:
    """What the model computes on a batch of one input of `shape`, at any lengths of `axes`."""
    if any(isinstance(module, torch.jit.ScriptModule) for module in replica.model.modules()):
        raise UnsupportedModel("TorchScript can read the image's size unseen; give that size in input_shape")
    pixel = replica.resized(tuple(1 if axis in axes else length or 0 for axis, length in enumerate(shape)))
    x = torch.ones(1, *pixel.shape, dtype=torch.float64)
    recorder = Recorder(x, replica.original)
    positions = Positions(recorder, x, [axis + 1 for axis in axes])
    graph, outputs = record(pixel, x, recorder, positions)
    graph[0] = Pixel(graph[0].name, graph[0].operation, graph[0].shape, (), len(axes))
    picture = Picture(graph, shape, tuple(axes), positions.coverage, positions.open_axes(outputs))
    if math.prod(picture.least_shape) > MAX_ENTRIES:
        raise UnsupportedModel(f"the model needs inputs of shape {picture.least_shape}, which is too large")
    _compare(picture, replica, box)
    for axis, coverage in zip(axes, picture.coverage, strict=True):
        given = shape[axis]
        if given and given >= coverage.least and coverage.next_from(given) != given:
            raise UnsupportedModel(f"two of the model's images do not fit together at the length {given}")
    return picture


def _compare(picture: Picture, replica: Replica, box: Box | None) -> None:
    least = [coverage.least for coverage in picture.coverage]
    generator = torch.Generator().manual_seed(0)
    for extra in EXTRA_LENGTHS:
        shape = picture.shape_from([n + (extra and extra + place) for place, n in enumerate(least)])
        x = torch.randn(shape, dtype=torch.float64, generator=generator)
        if box:
            x = box.around(x)
        outputs = zip(replica.resized(shape).outputs(x[None]), picture.outputs, strict=True)
        expected = torch.cat([_channels_first(output, axes).flatten() for output, axes in outputs])
        if not agree(picture.values(picture.graph, x), expected[None]):
            raise UnsupportedModel(
                f"the model does not do the same at every size: it differs on inputs of shape {shape}"
            )
    _check_misfits(picture, replica, shape)
    sized = replica.resized(shape)
    capture(
        sized, x.flatten()
    )  # It refuses what no size would excuse, such as mixing the samples of a batch.
    replica.widened_float32 = sized.widened_float32


def _check_misfits(picture: Picture, replica: Replica, fitting: tuple[int, ...]) -> None:
    """The graph says nothing of sizes at which two images do not fit, so the model may not catch that."""
    for axis, coverage in zip(picture.axes, picture.coverage, strict=True):
        for length in sorted(coverage.misfits(fitting[axis])):
            shape = (*fitting[:axis], length, *fitting[axis + 1 :])
            try:
                replica.resized(shape).outputs(torch.ones(1, *shape, dtype=torch.float64))
            except Exception:
                continue
            raise UnsupportedModel(
                f"the model does not do the same at every size: on inputs of shape {shape}, "
                "two of its images do not fit together, and it goes on in another way"
            )


def _channels_first(tensor: Tensor, axes: Sequence[int]) -> Tensor:
    """(channels, *open axes)."""
    lengths = [tensor.shape[axis] for axis in axes]
    moved = tensor.movedim(list(axes), list(range(-len(axes), 0)))
    return moved.reshape(tensor.numel() // math.prod(lengths), *lengths)
