"""Trains on the run's device. Data are drawn on the CPU, and the trained networks are measured there."""

import copy
import dataclasses
from collections.abc import Callable
from typing import Any, TypeVar

from torch import Tensor, nn

from nets.ensemble import Ensemble
from numerics.probing import Run

Result = TypeVar("Result")


def on_device(run: Run, function: Callable[..., Result], *arguments: Any, **options: Any) -> Result:
    """Call `function` with copies of its networks and tensors on the run's device, and fetch the result."""
    if run.device == "cpu":
        return function(*arguments, **options)
    return moved(function(*moved(arguments, run.device), **moved(options, run.device)), "cpu")


def moved(value: Any, device: str) -> Any:
    """`value` with every tensor and network within it on `device`. The original stays where it is."""
    if isinstance(value, Tensor):
        return value.to(device)
    if isinstance(value, nn.Module):
        return copy.deepcopy(value).to(device)
    if isinstance(value, Ensemble):
        return Ensemble(moved(value.net, device))
    if isinstance(value, list | tuple):
        return type(value)(moved(item, device) for item in value)
    if isinstance(value, dict):
        return {key: moved(item, device) for key, item in value.items()}
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.replace(value, **moved(vars(value), device))
    return value
