"""The released path of `steer`, which lives in `numerics.probing.steering`."""

from numerics.probing.steering import steer

__all__ = ["steer"]
