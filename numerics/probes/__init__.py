"""Measurements tied to the papers' claims. Every public top-level `Probe` in these modules is run."""

from functools import cache

from numerics.probing import Probe
from theory import ledger


@cache
def paper_probes() -> tuple[Probe, ...]:
    """The probes of all papers, in a fixed order."""
    found = (
        probe for module in ledger.modules_of(__name__) for probe in ledger.declared_in(vars(module), Probe)
    )
    return tuple(dict.fromkeys(found))
