"""Where release 0.1.0 had two modules of `numerics.loading`."""

import importlib
from types import ModuleType

_MOVED = {"checkpoints": "numerics.loading.checkpoints", "onnx_graph": "numerics.loading.onnx.onnx_graph"}


def __getattr__(name: str) -> ModuleType:
    if name not in _MOVED:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return importlib.import_module(_MOVED[name])  # On first use, since onnx is optional.
