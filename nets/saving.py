"""A network in one file, with the options that its state dict lacks. docs/formats.md has the layout."""

import os
import pickle
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self, TypeVar

import torch
from torch import nn

FORMAT = 1


class Savable(nn.Module):
    """A module that can be built again from `options`."""

    def options(self) -> dict[str, Any]:
        """As plain values, all that the state dict does not hold."""
        raise NotImplementedError

    @classmethod
    def _from_options(cls, options: dict[str, Any]) -> Self:
        return cls(**options)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the weights and the options to `path`. An interrupted call leaves the old file whole."""
        state = {name: tensor.cpu() for name, tensor in self.state_dict().items()}
        record = {"format": FORMAT, "class": type(self).__name__, "options": self.options(), "state": state}
        with tempfile.TemporaryDirectory(dir=Path(path).parent) as folder:
            draft = Path(folder) / "draft"
            torch.save(record, draft)
            draft.replace(path)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """The network that `save` wrote, on the CPU and in its own dtype. Nothing in the file is run."""
        net = restored(path, [cls])
        if net is None:
            raise ValueError(_complaint(path, cls))
        return net


Kind = TypeVar("Kind", bound=Savable)


def restored(path: str | os.PathLike[str], kinds: Sequence[type[Kind]]) -> Kind | None:
    """The network that one of `kinds` saved. None for any other file, and for one that cannot be read."""
    with Path(path).open("rb") as file:
        try:
            record = torch.load(file, map_location="cpu", weights_only=True)
        except (pickle.UnpicklingError, RuntimeError, EOFError, OSError, IndexError, KeyError):
            return None
    if not isinstance(record, dict) or "format" not in record:
        return None
    kind = next((kind for kind in kinds if kind.__name__ == record.get("class")), None)
    if kind is None:
        return None
    if record["format"] != FORMAT:
        raise ValueError(f"{path} has format {record['format']!r}, and this lemmacheck reads {FORMAT}")
    try:
        with torch.random.fork_rng(devices=[]), torch.device("cpu"):
            net = kind._from_options(record["options"])
        net.load_state_dict(record["state"], assign=True)
    except (KeyError, TypeError, RuntimeError) as error:
        raise ValueError(f"{_complaint(path, kind)}: {error}") from error
    return net


def _complaint(path: str | os.PathLike[str], kind: type) -> str:
    return f"{path} was not written by {kind.__name__}.save, or is damaged"
