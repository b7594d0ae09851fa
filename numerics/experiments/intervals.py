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

    @property
    def positive(self) -> bool:
        """Whether the whole interval lies above 0."""
        return self.mean > self.half_width

    @property
    def negative(self) -> bool:
        return self.mean < -self.half_width

    def is_near(self, other: "Interval") -> bool:
        """Whether the ratio of two positive means is within their noise, on a logarithmic scale.

        >>> Interval(4, 5).is_near(Interval(5, 0.2)), Interval(4, 5).is_near(Interval(0.05, math.nan))
        (True, False)
        """
        noise = np.nansum([self.half_width / self.mean, other.half_width / other.mean])
        return bool(abs(math.log(self.mean / other.mean)) < noise)

    def scaled(self, factor: float) -> "Interval":
        return Interval(factor * self.mean, factor * self.half_width)

    def in_percent(self) -> "Interval":
        return self.scaled(100)

    def __abs__(self) -> "Interval":
        return Interval(abs(self.mean), self.half_width)

    def __format__(self, spec: str) -> str:
        """
        >>> f"{Interval(0.25, 0.5):.0%} and {Interval(0.25, math.nan):.1%}"
        '25% ± 50% and 25.0%'
        """
        if not spec:
            return str(self)
        return format(self.mean, spec) + (
            "" if math.isnan(self.half_width) else f" ± {self.half_width:{spec}}"
        )

    def __str__(self) -> str:
        if not math.isfinite(self.mean):
            return "n/a"
        return f"{self.mean:.4g}" + ("" if math.isnan(self.half_width) else f" ± {self.half_width:.2g}")
