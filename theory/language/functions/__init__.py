"""The functions that the checker knows. Each is one record: see `record.Function`.

Every module of this folder is loaded, so a new function needs no entry elsewhere.
"""

import importlib
import pkgutil

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
