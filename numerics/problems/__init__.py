"""Forward maps of inverse problems, with their Lipschitz constants and noise levels."""

import pkgutil

import lazy_loader

# Each problem is a module here, which loads on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__, [module.name for module in pkgutil.iter_modules(__path__)]
)
