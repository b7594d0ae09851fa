"""Pictures for training, validation and testing, from the user's data or from scikit-image."""

import hashlib
import os
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import skimage.data
from numpy.typing import NDArray

from numerics.images import formats

Pictures = dict[str, NDArray]
_TEST_FOLDERS = {"test", "set14"}
_CREDITS = {
    "cifar": "CIFAR-10 (Krizhevsky, Nair and Hinton)",
    "t91/": "T91 (Yang, Wright, Huang and Ma)",
    "set14/": "Set14 (Zeyde, Elad and Protter)",
}
_TEST_ONE_IN = 5
_VALIDATION_ONE_IN = 10
_BAND_ENDS = (35, 50)
"""Where a photograph's bands for testing and for validation end, in percent of its height."""
NETWORK_FILE = "srcnn_x3.npz"
ASTRONAUT_CAPTION = "NASA's public-domain portrait of Eileen Collins, from a band that is kept for testing."


@dataclass(frozen=True)
class Split:
    """Three sets of named pictures that share no pixel."""

    training: Pictures
    validation: Pictures
    test: Pictures


def for_scale(data: Path | None, scale: str, *, prefer: Collection[str], smallest: int) -> Split:
    """The user's pictures. Only the quick scale can do without them."""
    if data is not None:
        return read(data, prefer=prefer, smallest=smallest)
    if scale != "quick":
        raise ValueError(f"the {scale} scale needs pictures; give --data, or use --scale quick")
    return photographs()


def described(data: Path | None, split: Split) -> str:
    """A sentence for a report, which credits the well-known sets and names no path."""
    if data is not None:
        names = " ".join([data.name, *split.training, *split.test]).lower()
        known = " and ".join(credit for word, credit in _CREDITS.items() if word in names)
        by_name = f", which by their names are {known}" if known else ""
        return f"the pictures given by --data{by_name}. This report shows no pixel of them."
    return (
        "four photographs from scikit-image, cut into bands that do not overlap: astronaut (NASA, public "
        "domain), and chelsea, coffee and camera (Stefan van der Walt, Rachel Michetti and Lav Varshney, "
        "CC0). Bands of one photograph are not independent, so this run shows the method and decides "
        "nothing."
    )


def photographs() -> Split:
    """Four free photographs, each cut into three horizontal bands: test, validation and training."""
    split = Split({}, {}, {})
    for name in ("astronaut", "chelsea", "coffee", "camera"):
        picture = getattr(skimage.data, name)()
        ends = [len(picture) * percent // 100 for percent in _BAND_ENDS]
        split.test[name], split.validation[name], split.training[name] = np.split(picture, ends)
    return split


def read(path: Path, *, prefer: Collection[str] = (), smallest: int = 1) -> Split:
    """The pictures in a file, or anywhere under a folder, each at least `smallest` pixels high and wide.

    If some lie in a subfolder named in `prefer`, the others are passed over. The test set is what the data
    mark as such, or else a fifth of the pictures; a tenth of the rest is for validation. A picture that
    occurs twice counts once, and for testing if either copy does.
    """
    found: dict[bytes, tuple[str, bool, NDArray]] = {}
    size = 0
    for file in _files(path, prefer):
        name = file.relative_to(path) if path.is_dir() else Path(file.name)
        in_test_folder = bool(_folders(name) & _TEST_FOLDERS)
        for suffix, for_testing, picture in formats.read_file(file):
            if min(picture.shape[:2]) < smallest:
                raise ValueError(
                    f"{file}{suffix} is {picture.shape[1]} × {picture.shape[0]}, and a picture must be at "
                    f"least {smallest} × {smallest}; remove it"
                )
            digest = hashlib.sha256(picture.tobytes()).digest()
            size += 0 if digest in found else picture.nbytes
            if size > formats.MAX_BYTES:
                raise ValueError(f"{path} holds over {formats.MAX_BYTES:,} bytes of pixels; use a part of it")
            if digest not in found or for_testing or in_test_folder:
                found[digest] = (name.as_posix() + suffix, for_testing or in_test_folder, picture)
    rest = {name: picture for name, for_testing, picture in found.values() if not for_testing}
    test = {name: picture for name, for_testing, picture in found.values() if for_testing}
    if not (rest and test):
        rest, test = set_aside(rest | test, _TEST_ONE_IN)
    training, validation = set_aside(rest, _VALIDATION_ONE_IN)
    if not training:
        raise ValueError(
            f"{path} holds too few different pictures ({len(found)}); "
            "training, validation and testing need one each"
        )
    return Split(training, validation, test)


def _files(path: Path, prefer: Collection[str]) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = []
    visited = set()
    for folder, subfolders, names in os.walk(path, followlinks=True):
        visited.add(Path(folder).resolve())
        subfolders[:] = [
            name
            for name in subfolders
            if not name.startswith(".") and Path(folder, name).resolve() not in visited
        ]
        files += [Path(folder, name) for name in names if not name.startswith(".") and name != NETWORK_FILE]
    files = sorted(filter(formats.holds_pictures, files), key=lambda file: (str(file).lower(), file))
    if not files:
        raise ValueError(f"{path} holds no image, no .npz shard and no CIFAR-10 archive")
    preferred = [file for file in files if _folders(file.relative_to(path)) & set(prefer)]
    return preferred or files


def _folders(name: Path) -> set[str]:
    return {part.lower() for part in name.parts[:-1]}


def set_aside(pictures: Pictures, one_in: int) -> tuple[Pictures, Pictures]:
    """The same split for every seed, so that seeds differ in training alone."""
    order = np.random.default_rng(0).permutation(len(pictures))
    chosen = set(order[: max(1, len(pictures) // one_in)].tolist())
    parts: tuple[Pictures, Pictures] = ({}, {})
    for index, (name, picture) in enumerate(pictures.items()):
        parts[index in chosen][name] = picture
    return parts
