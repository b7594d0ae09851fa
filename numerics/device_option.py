"""Whether a device that the user names can be used."""

import joblib
import torch


def check_device(device: str, *, dtype: str = "float32") -> None:
    """Raise a `ValueError` unless torch can compute on the device where joblib would now run a task.

    A cluster may have a device that this machine lacks.
    """
    if device != "cpu":
        joblib.Parallel()([joblib.delayed(_try)(device, dtype)])


def _try(device: str, dtype: str) -> None:
    try:
        torch.zeros(1, device=device, dtype=getattr(torch, dtype)).item()
    except (RuntimeError, AssertionError, ImportError, TypeError) as error:
        cause = str(error).splitlines()[0].split(". ")[0]
        raise ValueError(f"the device {device!r} cannot be used ({cause}); try 'cpu'") from error
