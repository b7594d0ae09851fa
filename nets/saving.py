"""A network in one file, with the options that its state dict lacks. docs/formats.md has the layout."""

import os
import pickle
import tempfile
from pathlib import Path
from typing import Any, Self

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
        complaint = f"{path} was not written by {cls.__name__}.save, or is damaged"
        record = saved_record(path)
        if record.get("class") != cls.__name__:
            raise ValueError(complaint)
        if record["format"] != FORMAT:
            raise ValueError(f"{path} has format {record['format']!r}, and this lemmacheck reads {FORMAT}")
        try:
            with torch.random.fork_rng(devices=[]), torch.device("cpu"):
                net = cls._from_options(record["options"])
            net.load_state_dict(record["state"], assign=True)
        except (KeyError, TypeError, RuntimeError) as error:
            raise ValueError(f"{complaint}: {error}") from error
        return net


def saved_record(path: str | os.PathLike[str]) -> dict[str, Any]:
    """What `Savable.save` wrote. It is empty for any other file, and for a damaged one."""
    with Path(path).open("rb") as file:
        try:
            record = torch.load(file, map_location="cpu", weights_only=True)
        except (pickle.UnpicklingError, RuntimeError, EOFError, OSError, IndexError, KeyError):
            return {}
    return record if isinstance(record, dict) and {"format", "class"} <= record.keys() else {}
