"""Loading weights into a model: from safetensors, .npz, or a PyTorch file that may not run code."""

import argparse
import pickle
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn

from numerics.loading.arrays import listed, read_arrays, reading

State = dict[str, Any]

# What training scripts put beside the weights: their arguments, and scores as NumPy numbers.
_NUMPY_SCALAR = np.float64(0).__reduce__()[0]
_HARMLESS: list[Any] = [
    argparse.Namespace,
    _NUMPY_SCALAR,
    (_NUMPY_SCALAR, "numpy.core.multiarray.scalar"),  # torch matches by name, and this is NumPy 1's.
    np.dtype,
    *{type(np.dtype(code)) for code in "?efd" + np.typecodes["AllInteger"]},
]
# Weights are sought this deep in a checkpoint, and among this many entries of its dictionaries and lists.
MAX_NESTING = 3
MAX_ENTRIES = 3_000_000


def restore(model: nn.Module, path: Path, key: str | None) -> list[str]:
    """Load every weight of `model` from `path`, or from its part `key`. Returns notes for the report."""
    own = model.state_dict(keep_vars=True)
    names = {_unwrapped(name): name for name in own}
    where, state = _choose(_tables(_read(path), path), set(names), key, path)
    state = {names.get(name, name): value for name, value in state.items()}
    for name, value in state.items():
        _check_values(value, own.get(name), f"{name} in {path}")
    try:
        outcome = model.load_state_dict(state, strict=False)
    except RuntimeError as error:
        raise ValueError(f"{path} does not fit the model: {' '.join(str(error).split())}") from error
    # safetensors keeps a tensor once, even if the model has it under several names.
    loaded = {id(own[name]) for name in state if name in own}
    missing = [name for name in outcome.missing_keys if id(own.get(name)) not in loaded]
    if missing or outcome.unexpected_keys:
        raise ValueError(
            f"{path} does not fit the model. Missing from the file: {listed(missing)}. Not in the model: "
            f"{listed(outcome.unexpected_keys)}. If it holds several models, choose one with --weights-key"
        )
    notes = [f"The weights are those under {where} in the checkpoint."] if where else []
    if any(_rounds(value, own.get(name)) for name, value in state.items()):
        notes.append("The checkpoint is more precise than the model: its weights were rounded on loading.")
    return notes


def _read(path: Path) -> object:
    if path.suffix.lower() == ".npz":
        return {
            name: torch.from_numpy(array.astype(array.dtype.newbyteorder("=")))
            for name, array in read_arrays(path).items()
            if array.dtype.kind in "biuf" and array.itemsize <= 8
        }
    if path.suffix.lower() == ".safetensors":
        with reading(path, "safetensors"):
            return safetensors.torch.load_file(path)
    with reading(path, "a PyTorch checkpoint"), torch.serialization.safe_globals(_HARMLESS):
        try:
            return torch.load(path, map_location="cpu", weights_only=True)
        except pickle.UnpicklingError as error:
            if not (culprit := re.search(r"GLOBAL (\S+)", str(error))):
                raise pickle.UnpicklingError("it is not a pickle of tensors") from error
    raise ValueError(
        f"{path} holds a pickled {culprit[1]}, and loading that could run code: "
        "save the weights alone, with torch.save(model.state_dict(), path)"
    )


def _tables(content: object, path: Path) -> dict[str, State]:
    """Every dictionary of tensors in a checkpoint, under its dotted path."""
    tables = {}
    entries = 0
    for where, container in _containers(content):
        entries += len(container)
        if entries > MAX_ENTRIES:
            raise ValueError(
                f"{path} holds over {MAX_ENTRIES:,} entries in dictionaries and lists: save the weights alone"
            )
        table = {
            _unwrapped(str(name)): value
            for name, value in container.items()
            if isinstance(value, Tensor) or str(name).endswith("_extra_state")
        }
        if table:
            tables[where] = table
    return tables


def _containers(content: object, where: str = "", depth: int = 0) -> Iterator[tuple[str, Mapping[Any, Any]]]:
    if isinstance(content, list | tuple):
        content = dict(enumerate(content))
    if not isinstance(content, Mapping):
        return
    yield where, content
    if depth < MAX_NESTING:
        for name, value in content.items():
            yield from _containers(value, f"{where}{name}.", depth + 1)


def _unwrapped(name: str) -> str:
    """`name` without what DataParallel and torch.compile put in front of it."""
    return re.sub(r"^(module\.)+", "", name.replace("_orig_mod.", ""))


def _choose(tables: dict[str, State], names: set[str], key: str | None, path: Path) -> tuple[str, State]:
    """The one table whose names are the model's, apart from a prefix that all of them share."""
    if key is not None:
        flat = {where + name: value for where, table in tables.items() for name, value in table.items()}
        prefix = key.removesuffix(".") + "."
        chosen = {_unwrapped(n.removeprefix(prefix)): v for n, v in flat.items() if n.startswith(prefix)}
        if not chosen:
            raise ValueError(f"{path} has no weights under {key!r}; it has {listed(flat)}")
        tables = {prefix: chosen}
    if not tables:
        raise ValueError(
            f"{path} holds no named tensors within {MAX_NESTING} levels: save model.state_dict()"
        )
    fitting = {}
    for where, table in tables.items():
        for prefix in _prefixes(next(iter(table))):
            if all(name.startswith(prefix) and name.removeprefix(prefix) in names for name in table):
                stripped = {name.removeprefix(prefix): value for name, value in table.items()}
                fitting[(where + prefix).removesuffix(".")] = stripped
                break
    if len(fitting) > 1:
        raise ValueError(
            f"{path} holds several sets of weights ({listed(fitting)}): choose with --weights-key"
        )
    where, table = max((fitting or tables).items(), key=lambda item: len(item[1]))
    return where.removesuffix("."), table


def _prefixes(name: str) -> list[str]:
    """The empty one, "a." and "a.b." for "a.b.c"."""
    return ["", *(name[: dot.end()] for dot in re.finditer(r"\.", name))]


def _check_values(saved: object, own: object, name: str) -> None:
    if not (isinstance(saved, Tensor) and isinstance(own, Tensor)):
        return
    if saved.is_complex() and not own.is_complex():
        raise ValueError(f"{name} is complex, and the model would drop its imaginary part")
    has_values = saved.layout == torch.strided and not saved.is_meta
    if has_values and saved.is_floating_point() and saved.isnan().any():
        raise ValueError(f"{name} holds NaN; check the training run")


def _rounds(saved: object, own: object) -> bool:
    if not (isinstance(saved, Tensor) and isinstance(own, Tensor) and saved.is_floating_point()):
        return False
    return not saved.to(own.dtype).to(saved.dtype).equal(saved)
