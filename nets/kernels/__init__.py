"""Kernels that take each sample through all layers of a basic ORNN while its X stays in cache.

`nets.ORNN` uses them by itself. `using` overrides its choice.
"""

from nets.kernels.choice import using

__all__ = ["using"]
