"""Ties claims to measurements, and combines what they and the checker find into one outcome.

A `Probe` yields `Case`s. `assessment` holds each against a claim, `evidence` adds them up, and
`verification.verify` joins that with the checker's result as an `Outcome`.
"""

from numerics.probing.cases import Case, Run
from numerics.probing.declaration import Probe, probe, study

__all__ = ["Case", "Probe", "Run", "probe", "study"]
