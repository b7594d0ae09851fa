"""What the user chose for an experiment."""

import importlib.metadata
import platform
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from numerics.device_option import check_device
from numerics.experiments.scale import Scale


@dataclass(frozen=True, kw_only=True)
class Setup:
    """The options of `lemmacheck experiment`. Every sweep appends its records to `runs`.

    Args:
        store: the folder for checkpoints and finished runs.
        scale: "quick", "cpu" or "paper".
        data: a file or folder of pictures, for the studies that take one.
        device: where torch trains.
        seed: the first seed.
        progress: report finished runs on the standard error stream.

    >>> Setup(store=Path("runs"), scale="cpu").device
    'cpu'
    """

    store: Path
    scale: str = "quick"
    data: Path | None = None
    device: str = "cpu"
    seed: int = 0
    progress: bool = False
    runs: list[dict[str, Any]] = field(default_factory=list, init=False, repr=False)

    def __post_init__(self) -> None:
        Scale(self.scale)  # refuses any other name
        if self.data is not None and not self.data.exists():
            raise ValueError(f"the data {self.data} do not exist")
        if not 0 <= self.seed < 2**31:
            raise ValueError(f"the seed must lie between 0 and 2**31 - 1, not {self.seed}")
        check_device(self.device)


def versions() -> dict[str, str]:
    """The versions of the software that results depend on."""
    libraries = ("lemmacheck", "torch", "numpy", "scipy", "pillow", "scikit-image")
    return {"python": platform.python_version()} | {
        name: importlib.metadata.version(name) for name in libraries
    }
