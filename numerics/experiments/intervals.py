"""A mean over seeds, with its uncertainty."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import scipy.special


@dataclass(frozen=True)
class Interval:
    """A mean, and the half-width of its 95% Student interval: NaN where there are too few values."""

    mean: float
    half_width: float

    @classmethod
    def of(cls, values: Iterable[float]) -> "Interval":
        sample = np.fromiter(values, float)
        if len(sample) < 2:
            return cls(float(sample[0]) if len(sample) else math.nan, math.nan)
        quantile = scipy.special.stdtrit(len(sample) - 1, 0.975)
        return cls(float(sample.mean()), float(quantile * sample.std(ddof=1) / math.sqrt(len(sample))))

    def in_percent(self) -> "Interval":
        return Interval(100 * self.mean, 100 * self.half_width)

    def __str__(self) -> str:
        if not math.isfinite(self.mean):
            return "n/a"
        return f"{self.mean:.4g}" + ("" if math.isnan(self.half_width) else f" ± {self.half_width:.2g}")
