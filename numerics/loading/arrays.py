"""Opening the user's files: within a size limit, without unpickling, and with errors that name the file."""

import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from numerics.archives import UnfitFile, check_unpacked_size, read_npz

MAX_BYTES = 2 * 2**30
# An array must keep to that limit in float64 too.
MAX_ARRAY_ENTRIES = MAX_BYTES // 8


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """Check the size of `path`, then report any failure of the parser in the block as bad input."""
    if not path.is_file():
        raise ValueError(f"{path} is not a file" if path.exists() else f"{path} does not exist")
    check_size(path, path.stat().st_size)
    try:
        if zipfile.is_zipfile(path):
            check_unpacked_size(path, MAX_BYTES)
        yield
    except UnfitFile as error:
        raise ValueError(f"{path} cannot be used: {error}") from None
    except Exception as error:  # Each parser has error types of its own, and raises others on damaged files.
        first_sentence = str(error).strip().partition("\n")[0].partition(". ")[0]
        reason = first_sentence or type(error).__name__
        raise ValueError(
            f"{path} cannot be read as {kind}; it may be truncated or of another format ({reason})"
        ) from error


def check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise ValueError(f"{path} is too large: it holds {size:,} bytes, and the limit is {MAX_BYTES:,}")


def read_arrays(path: Path) -> dict[str, np.ndarray]:
    """Those of an .npz file, by name."""
    with reading(path, "an .npz archive of plain arrays"):
        return read_npz(path, MAX_BYTES)


def read_npy(path: Path, *, is_complex: bool = False) -> Tensor:
    with reading(path, "an .npy array"), path.open("rb") as file:
        array = np.lib.format.read_array(file)
    if is_complex:
        return torch.complex(real_tensor(array.real, str(path)), real_tensor(array.imag, str(path)))
    return real_tensor(array, str(path))


def real_tensor(array: np.ndarray, name: str) -> Tensor:
    """`array` in float64, if it holds finite real numbers. `name` says where it is from."""
    if array.dtype.kind not in "biuf":
        raise ValueError(f"{name} must hold real numbers, not {array.dtype}")
    if array.size > MAX_ARRAY_ENTRIES:
        raise ValueError(
            f"{name} is too large: {array.size:,} entries, and the limit is {MAX_ARRAY_ENTRIES:,}"
        )
    values = torch.from_numpy(np.array(array, dtype=np.float64, order="C"))
    if not values.isfinite().all():
        index = tuple((~values.isfinite()).nonzero()[0].tolist())
        raise ValueError(f"{name} holds NaN or infinite values, the first at index {index}")
    return values


def listed(names: Iterable[object], limit: int = 6) -> str:
    """The first few of `names`, for an error message."""
    texts = [str(name) for name in names]
    if len(texts) > limit:
        return f"{', '.join(texts[:limit])} and {len(texts) - limit} more"
    return ", ".join(texts) or "none"
