"""ONNX's Resize, by whole factors."""

import operator
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from numerics.lipschitz_bounds.capture.every_size.spatial_rules import MAX_ENLARGEMENT
from numerics.loading.onnx.onnx_attributes import Sizes, integers, only

# PyTorch's names, by ONNX's mode and the number of spatial axes.
_INTERPOLATIONS = {
    ("linear", 1): "linear",
    ("linear", 2): "bilinear",
    ("linear", 3): "trilinear",
    ("cubic", 2): "bicubic",
}
_MAX_WEIGHTS = 2**25


def resize(
    x: Tensor,
    roi: Tensor | None,
    scales: Tensor | None = None,
    sizes: Tensor | None = None,
    *,
    antialias: int = 0,
    axes: Sizes = (),
    coordinate_transformation_mode: str = "half_pixel",
    cubic_coeff_a: float = -0.75,
    exclude_outside: int = 0,
    extrapolation_value: float = 0.0,
    keep_aspect_ratio_policy: str = "stretch",
    mode: str = "nearest",
    nearest_mode: str = "round_prefer_floor",
) -> Tensor:
    only("antialias", antialias, 0)
    only("exclude_outside", exclude_outside, 0)
    only("keep_aspect_ratio_policy", keep_aspect_ratio_policy, "stretch")
    factors = _factors(x, axes or range(x.ndim), integers(scales), integers(sizes))
    target = list(map(operator.mul, x.shape, factors))
    is_spatial = 3 <= x.ndim <= 5 and factors[:2] == [1, 1]
    coordinates = coordinate_transformation_mode
    if only("mode", mode, "nearest", "linear", "cubic") == "nearest":
        only(
            "coordinate_transformation_mode/nearest_mode",
            f"{coordinates}/{nearest_mode}",
            *("asymmetric/floor", "half_pixel/round_prefer_floor", "half_pixel/round_prefer_ceil"),
            *("pytorch_half_pixel/round_prefer_floor", "pytorch_half_pixel/round_prefer_ceil"),
        )
        if is_spatial and max(factors) <= MAX_ENLARGEMENT:
            return functional.interpolate(x, scale_factor=factors[2:])
        for axis, length in enumerate(target):
            x = x.index_select(axis, torch.arange(length) // (length // x.shape[axis]))
        return x
    known = [
        "half_pixel",
        "pytorch_half_pixel",
        "align_corners",
        *(["asymmetric"] if mode == "linear" else []),
    ]
    only("coordinate_transformation_mode", coordinates, *known)
    only("cubic_coeff_a", cubic_coeff_a, -0.75)
    name = _INTERPOLATIONS.get((mode, x.ndim - 2))
    if name and coordinates != "asymmetric" and is_spatial:
        return functional.interpolate(
            x, scale_factor=factors[2:], mode=name, align_corners=coordinates == "align_corners"
        )
    for axis, length in enumerate(target):
        if length != x.shape[axis]:
            weights = _interpolation_weights(x.shape[axis], length, mode, coordinates)
            x = (x.movedim(axis, -1) @ weights).movedim(-1, axis)
    return x


def _factors(x: Tensor, axes: Sizes, scales: Sequence[float], sizes: Sizes) -> list[int]:
    """With a whole factor, no convention for rounding the scale or the size makes a difference."""
    if len(sizes or scales) != len(axes):
        raise ValueError(f"it needs a scale or a size for each of {len(axes)} axes")
    factors: list[float] = [1] * x.ndim
    for index, axis in enumerate(axes):
        factors[axis] = sizes[index] / x.shape[axis] if sizes else scales[index]
    if not all(factor > 0 and factor % 1 == 0 for factor in factors):
        raise ValueError(f"resizing {tuple(x.shape)} by {factors} is not by whole factors")
    return list(map(int, factors))


def _interpolation_weights(before: int, after: int, mode: str, coordinates: str) -> Tensor:
    """The matrix (before, after) that resizes one axis."""
    if before * after > _MAX_WEIGHTS:
        raise ValueError(f"resizing {before} entries to {after} takes over {_MAX_WEIGHTS:,} weights")
    if coordinates == "asymmetric":
        positions = (torch.arange(after, dtype=torch.float64) * before / after).clamp_max(before - 1)
        return (1 - (positions - torch.arange(before)[:, None]).abs()).relu()
    rows = torch.eye(before, dtype=torch.float64).view(before, 1, 1, before)
    aligned = coordinates == "align_corners"
    resized = functional.interpolate(rows, (1, after), mode=_INTERPOLATIONS[mode, 2], align_corners=aligned)
    return resized.view(before, after)
