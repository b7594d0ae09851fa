"""Stored values as levels from 0 to 255. Values whose white cannot be told are refused."""

import numpy as np
from numpy.typing import NDArray

WHITE = 255
WHITE_16_BITS = 65535


def of(values: NDArray) -> NDArray:
    """White is 1 for floats and booleans, 65535 for `uint16`, and 255 for all other integers."""
    if values.dtype == np.uint8:
        return values
    if values.dtype.kind in "fb":
        return scaled(values, 1)
    if values.dtype.kind not in "iu":
        raise ValueError(f"pictures hold real numbers, not {values.dtype}")
    if values.dtype.kind == "u" and values.itemsize == 2:
        return of_16_bits(values)
    return scaled(values, WHITE)


def of_16_bits(values: NDArray) -> NDArray:
    if 0 < values.max() <= WHITE:
        raise ValueError(
            f"its 16-bit values reach only {values.max()}, which is black unless they are 8-bit levels; "
            "save them as uint8"
        )
    return scaled(values, WHITE_16_BITS)


def scaled(values: NDArray, white: int) -> NDArray:
    if not (values.min() >= 0 and values.max() <= white):
        raise ValueError(
            f"its {values.dtype} values run from {values.min()} to {values.max()}, not from 0 to {white}; "
            "save them as uint8"
        )
    return (values * (WHITE / white)).astype(np.float32)
