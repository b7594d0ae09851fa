"""The file that holds a checkpoint or a finished run: tensors and a JSON record, in safetensors."""

import dataclasses
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.torch
import torch

from numerics.files import write_atomically

FORMAT = 1


def added(default: Any) -> Any:
    """A field that a config has gained. At its default it is not stored, so earlier runs keep their keys."""
    return dataclasses.field(default=default, metadata={"added": True})


def plain(value: Any) -> Any:
    """`value` as JSON will give it back: dataclasses as dictionaries, tuples and arrays as lists."""
    return json.loads(json.dumps(value, default=_unwrap))


def _unwrap(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        return {
            field.name: getattr(value, field.name)
            for field in dataclasses.fields(value)
            if not (field.metadata.get("added") and getattr(value, field.name) == field.default)
        }
    if isinstance(value, torch.Tensor | np.ndarray | np.generic):
        return value.tolist()
    raise TypeError(f"a {type(value).__name__} cannot be stored; use numbers, text, lists and dataclasses")


def detached(tensors: Mapping[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    """Contiguous copies on the CPU that share no memory."""
    return {
        name: tensor.detach().to("cpu", copy=True, memory_format=torch.contiguous_format)
        for name, tensor in tensors.items()
    }


def save(path: Path, record: Mapping[str, Any], tensors: Mapping[str, torch.Tensor]) -> None:
    metadata = {"format": str(FORMAT), "record": json.dumps(plain(record))}
    write_atomically(path, safetensors.torch.save(detached(tensors), metadata))


def load_record(path: Path) -> dict[str, Any]:
    with _opened(path) as file:
        return json.loads(file.metadata()["record"])


def load_tensors(path: Path) -> dict[str, torch.Tensor]:
    with _opened(path) as file:
        return {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    remedy = "delete it, and its run will be repeated"
    try:
        with safetensors.safe_open(path, "pt") as file:
            version = (file.metadata() or {}).get("format", "")
            if not version.isdecimal():
                raise ValueError(f"{path} is not a lemmacheck run; {remedy}")
            if int(version) > FORMAT:
                raise ValueError(
                    f"{path} has format {version}, and this lemmacheck reads up to {FORMAT}; upgrade it"
                )
            yield file
    except safetensors.SafetensorError as error:
        raise ValueError(f"{path} is damaged ({error}); {remedy}") from error
