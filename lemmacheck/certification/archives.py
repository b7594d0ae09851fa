"""Opening the user's files: within a size limit, without unpickling, and with errors that name the file."""

import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

MAX_BYTES = 2 * 2**30


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """Check the size of `path`, then report any failure of the parser in the block as bad input."""
    if not path.is_file():
        raise ValueError(f"{path} is not a file" if path.exists() else f"{path} does not exist")
    check_size(path, path.stat().st_size)
    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                check_size(path, sum(member.file_size for member in archive.infolist()))
        yield
    except _TooLarge:
        raise
    except Exception as error:  # Each parser has error types of its own, and raises others on damaged files.
        reason = str(error).strip().split("\n")[0].split(". ")[0] or type(error).__name__
        raise ValueError(
            f"{path} cannot be read as {kind}; it may be truncated or of another format ({reason})"
        ) from error


class _TooLarge(ValueError):
    pass


def check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise _TooLarge(f"{path} is too large: it holds {size:,} bytes, and the limit is {MAX_BYTES:,}")


def read_npz(path: Path) -> dict[str, np.ndarray]:
    with (
        reading(path, "an .npz archive of plain arrays"),
        path.open("rb") as file,
        np.lib.npyio.NpzFile(file) as archive,
    ):
        members = {name: archive[name] for name in archive.files}
    if not all(isinstance(member, np.ndarray) for member in members.values()):
        is_torch = any(name.endswith("data.pkl") for name in members)
        kind = "a PyTorch file" if is_torch else "an archive of other files"
        raise ValueError(f"{path} is {kind}, not an .npz archive of arrays: save them with numpy.savez")
    return members


def read_npy(path: Path) -> Tensor:
    with reading(path, "an .npy array"), path.open("rb") as file:
        array = np.lib.format.read_array(file)
    return real_tensor(array, str(path))


def real_tensor(array: np.ndarray, name: str) -> Tensor:
    """`array` in float64, if it holds finite real numbers. `name` says where it is from."""
    if array.dtype.kind not in "biuf":
        raise ValueError(f"{name} must hold real numbers, not {array.dtype}")
    if array.size > MAX_BYTES // 8:
        raise ValueError(f"{name} is too large: {array.size:,} entries, and the limit is {MAX_BYTES // 8:,}")
    values = torch.from_numpy(np.array(array, dtype=np.float64, order="C"))
    if not values.isfinite().all():
        index = tuple((~values.isfinite()).nonzero()[0].tolist())
        raise ValueError(f"{name} holds NaN or infinite values, the first at index {index}")
    return values


def listed(names: Iterable[object], limit: int = 6) -> str:
    """The first few of `names`, for an error message."""
    texts = [str(name) for name in names]
    return (
        ", ".join(texts[:limit]) + (f" and {len(texts) - limit} more" if len(texts) > limit else "") or "none"
    )
