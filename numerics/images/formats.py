"""Reads one file of pictures: an image, an .npz shard, or CIFAR-10 as its authors publish it."""

import pickle
import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from numerics.archives import read_npz
from numerics.images import image_files, levels

MAX_PIXELS = 50_000_000
MAX_BYTES = 2**31
_IMAGES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp", ".gif", ".ppm", ".pgm", ".avif")
_ARCHIVES = (".tar.gz", ".tgz", ".tar")
_MAX_PADDING = 2**24
_BATCH = re.compile(r"(data_batch_\d|test_batch)(\.bin)?")
DAMAGE = (OSError, EOFError, SyntaxError, zlib.error, zipfile.BadZipFile, tarfile.TarError)

# The name of a picture within its file, whether the file marks it for testing, and its levels.
Entry = tuple[str, bool, NDArray]


def holds_pictures(path: Path) -> bool:
    name = path.name.lower()
    is_cifar = _BATCH.fullmatch(name) or ("cifar" in name and name.endswith(_ARCHIVES))
    return name.endswith((*_IMAGES, ".npz")) or bool(is_cifar)


def read_file(path: Path) -> Iterator[Entry]:
    """The pictures in a file. Any fault is a `ValueError` that names the file."""
    name = path.name.lower()
    try:
        if name.endswith(".npz"):
            yield from _shard(path)
        elif name.endswith(_ARCHIVES):
            yield from _archive(path)
        elif _BATCH.fullmatch(name):
            with path.open("rb") as file:
                yield from _batch(name, file)
        else:
            yield "", False, image_files.read(path, MAX_PIXELS)
    except Exception as error:  # On a damaged file, the decoders and pickle raise errors of any type.
        raise ValueError(f"cannot read {path}: {str(error) or type(error).__name__}") from error


def _shard(path: Path) -> Iterator[Entry]:
    arrays = read_npz(path, MAX_BYTES, preferred="images")
    stacks = {key: array for key, array in arrays.items() if array.ndim in (3, 4) and array.size}
    if not stacks:
        shapes = {key: array.shape for key, array in arrays.items()}
        raise ValueError(f"it needs an array `images` of shape (count, height, width, 3), and has {shapes}")
    for key, stack in stacks.items():
        for_testing = "test" in re.findall("[a-z]+", f"{path.stem} {key}".lower())
        for index, picture in enumerate(levels.of(_channels_last(stack))):
            yield f":{key}[{index}]", for_testing, picture


def _channels_last(stack: NDArray) -> NDArray:
    if stack.ndim == 3:
        if stack.shape[-1] in (3, 4):
            raise ValueError(
                f"an array of shape {stack.shape} is one picture; stack pictures on a first axis"
            )
        return stack
    if stack.shape[-1] not in (1, 3) and stack.shape[1] in (1, 3):
        stack = stack.transpose(0, 2, 3, 1)
    if stack.shape[-1] not in (1, 3):
        raise ValueError(f"pictures have 1 or 3 channels, and this array has shape {stack.shape}")
    return stack[..., 0] if stack.shape[-1] == 1 else stack


def _archive(path: Path) -> Iterator[Entry]:
    batches: dict[str, list[Entry]] = {}
    with tarfile.open(path) as archive:
        for member in archive:
            name = Path(member.name).name
            if _BATCH.fullmatch(name) and (file := archive.extractfile(member)):
                if member.size > MAX_BYTES // 8:
                    raise ValueError(f"{name} has {member.size:,} bytes, far more than a batch of CIFAR-10")
                batches[name] = list(_batch(name, file))
        _check_end(archive)
    if not batches:
        raise ValueError("it holds no batch of CIFAR-10; unpack it, and give the folder")
    for name in sorted(batches):
        yield from batches[name]


def _check_end(archive: tarfile.TarFile) -> None:
    """tarfile takes a lost or damaged header for the end, and stops before gzip's checksum."""
    assert archive.fileobj is not None
    padding = archive.fileobj.read(_MAX_PADDING)
    if not 0 < len(padding) < _MAX_PADDING or padding.strip(b"\0"):
        raise ValueError("it is cut short or damaged; download it again")


def _batch(name: str, file: IO[bytes]) -> Iterator[Entry]:
    if name.endswith(".bin"):
        content = np.frombuffer(file.read(), np.uint8)
        if len(content) % 3073 or not len(content):
            raise ValueError(f"{name} is cut short: a record of CIFAR-10 has 3073 bytes")
        rows = content.reshape(-1, 3073)[:, 1:]
    else:
        batch = _ArraysOnly(file, encoding="latin1").load()
        rows = np.asarray(batch.get("data", batch.get(b"data")) if isinstance(batch, dict) else None)
        if rows.dtype != np.uint8 or rows.shape[1:] != (3072,):
            raise ValueError(f"{name} has no `data` of 3072 bytes a picture")
    for index, picture in enumerate(rows.reshape(-1, 3, 32, 32).transpose(0, 2, 3, 1)):
        yield f":{name}[{index}]", name.startswith("test"), picture


class _ArraysOnly(pickle.Unpickler):
    """CIFAR-10's Python version is a pickle. This loads its arrays, and runs nothing else."""

    def find_class(self, module: str, name: str) -> Any:
        if module.partition(".")[0] == "numpy" and name in ("ndarray", "dtype"):
            return getattr(np, name)
        if module.endswith("core.multiarray") and name == "_reconstruct":
            return super().find_class("numpy._core.multiarray", name)
        if (module, name) in (("_codecs", "encode"), ("numpy._core.numeric", "_frombuffer")):
            return super().find_class(module, name)
        raise pickle.UnpicklingError(f"it asks to run {module}.{name}, which CIFAR-10 does not")
