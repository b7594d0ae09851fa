"""Super-resolution by a factor of 3, and the protocol under which its PSNR is usually published.

A picture is cropped to a multiple of 3, and reduced to its luma Y, rounded, in the studio range; a grey
picture is taken as it is. Bicubic interpolation shrinks and enlarges it in floating point. The estimate is
rounded and clipped to 0..255, a border of 3 pixels is dropped, and the pictures' PSNRs are averaged.
"""

import math
from collections.abc import Callable, Iterable

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor

from numerics.images.patches import in_colour

FACTOR = 3
_STRIP_PIXELS = 2**15
_LUMA = np.array([65.481, 128.553, 24.966]) / 255
"""The weights of red, green and blue in ITU-R BT.601, for the studio range 16 to 235."""

# (1, channels, height, width) in [0, 1], from the bicubic enlargement to an estimate of the same size.
Estimator = Callable[[Tensor], Tensor]


def luma(picture: NDArray) -> NDArray:
    """(height, width) levels, not yet rounded."""
    return picture.astype(float) if picture.ndim == 2 else 16 + picture @ _LUMA


def truth(picture: NDArray, channels: int = 1) -> NDArray:
    """What is to be recovered: (height, width, channels) levels, the rounded luma or else RGB."""
    cropped = _cropped(picture)
    planes = luma(cropped).round()[..., None] if channels == 1 else in_colour(cropped)
    return planes.astype(np.float32)


def degrade(planes: NDArray) -> NDArray:
    """The forward map, which is linear: shrink (height, width, channels), then enlarge it again."""
    height, width = planes.shape[:2]
    small = (width // FACTOR, height // FACTOR)
    return np.dstack([_resize(_resize(plane, small), (width, height)) for plane in planes.transpose(2, 0, 1)])


def lipschitz(side: int) -> float:
    """L, the norm of the forward map on a square. The map acts on rows and on columns by one matrix."""
    matrix = _resize(_resize(np.eye(side), (side // FACTOR, side)), (side, side))
    return float(np.linalg.norm(matrix.astype(float), 2) ** 2)


def restore(picture: NDArray, estimator: Estimator | None = None, *, channels: int = 1) -> NDArray:
    """The (height, width) luma that the estimator recovers, in whole levels. None stands for bicubic."""
    planes = degrade(truth(picture, channels))
    if estimator is not None:
        with torch.no_grad():
            estimate = estimator(torch.from_numpy(planes / 255).permute(2, 0, 1)[None])
        planes = estimate[0].permute(1, 2, 0).cpu().numpy() * 255
    grey = planes.mean(axis=2) if channels == 1 or picture.ndim == 2 else luma(planes)
    return grey.round().clip(0, 255)


def in_strips(estimator: Estimator, reach: int) -> Estimator:
    """The same estimator, if it sees `reach` pixels far, on a few rows at a time: memory stays small."""

    def estimate(planes: Tensor) -> Tensor:
        rows = max(8 * reach, _STRIP_PIXELS // planes.shape[-1])
        strips = []
        for top in range(0, planes.shape[-2], rows):
            above = min(top, reach)
            padded = estimator(planes[..., top - above : top + rows + reach, :])
            strips.append(padded[..., above : above + rows, :])
        return torch.cat(strips, dim=-2)

    return estimate


def psnr(pictures: Iterable[NDArray], estimator: Estimator | None = None, *, channels: int = 1) -> float:
    """The mean PSNR on luma in dB. It is infinite if a picture is recovered exactly."""
    scores = []
    for picture in pictures:
        error = restore(picture, estimator, channels=channels) - truth(picture)[..., 0]
        square = np.mean(np.square(error[FACTOR:-FACTOR, FACTOR:-FACTOR], dtype=float))
        scores.append(10 * math.log10(255**2 / square) if square else math.inf)
    return float(np.mean(scores))


def _cropped(picture: NDArray) -> NDArray:
    height, width = picture.shape[:2]
    if min(height, width) < 3 * FACTOR:
        raise ValueError(f"a picture of {width} × {height} is too small; the protocol needs 9 × 9")
    return picture[: height - height % FACTOR, : width - width % FACTOR]


def _resize(plane: NDArray, size: tuple[int, int]) -> NDArray:
    image = Image.fromarray(np.ascontiguousarray(plane, dtype=np.float32))
    return np.asarray(image.resize(size, Image.Resampling.BICUBIC))
