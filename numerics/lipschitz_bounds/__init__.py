"""Certified bounds on the Lipschitz constant of a model. docs/lipschitz.md explains the methods.

What `recheck` returns rests on `core`, `capture`, `graph`, `upper` and `ornn.upper`, which import no search.
"""

import lazy_loader

# The exports are listed in __init__.pyi, and load on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
