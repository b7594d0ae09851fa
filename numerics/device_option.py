"""Whether a device that the user names can be used."""

import joblib
import torch


def check_device(device: str) -> None:
    """Raise a `ValueError` unless torch can compute on the device where joblib would now run a task.

    A cluster may have a device that this machine lacks.
    """
    if device != "cpu":
        joblib.Parallel()([joblib.delayed(_try)(device)])


def _try(device: str) -> None:
    try:
        torch.zeros(1, device=device).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).splitlines()[0].split(". ")[0]
        raise ValueError(f"the device {device!r} cannot be used ({cause}); try 'cpu'") from error
