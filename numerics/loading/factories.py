"""A model from the user's Python file, which is run as `python file.py` would import it."""

import contextlib
import sys
import traceback
import uuid
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

import torch
from torch import nn

from numerics.devices import check_copy
from numerics.loading.arrays import listed


def build(path: Path, name: str) -> nn.Module:
    """The model that `name` in `path` is, or returns when called without arguments.

    torch is seeded, so that a recheck meets the same weights where the factory draws them.
    """
    if not path.is_file():
        raise ValueError(f"{path} does not exist")
    with torch.random.fork_rng(devices=[]), _siblings_importable(path):
        torch.default_generator.manual_seed(0)  # torch.manual_seed would reseed the GPUs for good.
        with _blaming(path, f"running {path}"):
            module = _imported(path)
        if not hasattr(module, name):
            own = [k for k, v in vars(module).items() if getattr(v, "__module__", "") == module.__name__]
            cause = f"{path} has no {name!r}" if name else f"name the model's factory, as in {path}:build"
            raise ValueError(f"{cause}; the file defines {listed(own)}")
        model = getattr(module, name)
        if callable(model) and not isinstance(model, nn.Module):
            with _blaming(path, f"calling {name}() without arguments"):
                model = model()
    if not isinstance(model, nn.Module):
        raise ValueError(f"{path}:{name} must give a torch.nn.Module, not {type(model).__name__}")
    return _on_cpu(model)


def _on_cpu(model: nn.Module) -> nn.Module:
    tensors = [*model.named_parameters(), *model.named_buffers()]
    elsewhere = {name: tensor.detach() for name, tensor in tensors if not tensor.is_cpu}
    if empty := [name for name, tensor in elsewhere.items() if tensor.is_meta]:
        raise ValueError(f"{listed(empty)} of the model have no values: build it on the CPU, not on meta")
    model.cpu()
    for name, tensor in [*model.named_parameters(), *model.named_buffers()]:
        if name in elsewhere:
            check_copy(tensor, elsewhere[name], name)
    return model


def _imported(path: Path) -> ModuleType:
    """Cached bytecode is passed over: it outlives an edit that keeps the file's size and second."""
    module = ModuleType(f"_model_{uuid.uuid4().hex}")
    module.__file__ = str(path.absolute())
    sys.modules[module.__name__] = module
    exec(compile(path.read_bytes(), module.__file__, "exec", dont_inherit=True), vars(module))
    return module


@contextlib.contextmanager
def _siblings_importable(path: Path) -> Iterator[None]:
    """The file may import its neighbours, or packages of the folder that the command runs in."""
    before = sys.path.copy()
    sys.path[:] = [str(path.resolve().parent), *before, str(Path.cwd())]
    try:
        yield
    finally:
        sys.path[:] = before


@contextlib.contextmanager
def _blaming(path: Path, action: str) -> Iterator[None]:
    try:
        yield
    except SystemExit as error:
        raise ValueError(
            f'{action} ended the program: put script code under if __name__ == "__main__"'
        ) from error
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if Path(frame.filename).resolve() == path.resolve()]
        where = f" at line {lines[-1]}" if lines else ""
        raise ValueError(f"{action} failed{where}: {type(error).__name__}: {error}") from error
