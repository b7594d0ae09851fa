"""The ledger: one package for each paper, whose `PAPER` record lists its claims.

A paper's modules load on first use:

>>> import theory
>>> theory.papers.regressors.constants.spread
L*\\delta + 2*\\eta
"""

import lazy_loader

from theory.papers.paper import submodules

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, submodules(__path__))
