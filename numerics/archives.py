"""Zip archives of arrays, read within a limit on their size and without unpickling."""

import zipfile
from pathlib import Path

import numpy as np


class UnfitFile(ValueError):
    """A file is whole, but too large or of another kind. The caller adds its name to the message."""


def check_unpacked_size(path: Path, limit: int) -> None:
    """Refuse a zip archive whose members hold over `limit` bytes, before any is unpacked."""
    with zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
    if size > limit:
        raise UnfitFile(f"it is too large: it unpacks to {size:,} bytes, which is over {limit:,}")


def read_npz(path: Path, limit: int, preferred: str | None = None) -> dict[str, np.ndarray]:
    """The arrays of an .npz file of at most `limit` bytes; only the one named `preferred`, if it is there."""
    check_unpacked_size(path, limit)
    with path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
        if any(name.endswith("data.pkl") for name in archive.files):
            raise UnfitFile("it is a PyTorch file, not an .npz archive: save the arrays with numpy.savez")
        names = [preferred] if preferred in archive.files else archive.files
        members = {name: archive[name] for name in names}
    if not all(isinstance(member, np.ndarray) for member in members.values()):
        raise UnfitFile("it is an archive of other files than arrays: save them with numpy.savez")
    return members
