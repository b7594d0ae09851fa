import zipfile

import numpy as np
import pytest

from numerics.archives import UnfitFile, read_npz


def test_a_preferred_array_is_read_alone_and_nothing_is_unpickled(tmp_path):
    np.savez(path := tmp_path / "a.npz", images=[1, 2], names=np.array([{}]))
    assert read_npz(path, 10**4, preferred="images")["images"].tolist() == [1, 2]
    with pytest.raises(ValueError, match="allow_pickle"):
        read_npz(path, 10**4, preferred="labels")


def test_the_limit_is_on_the_unpacked_size(tmp_path):
    np.savez_compressed(path := tmp_path / "a.npz", zeros=np.zeros(10**4))
    with pytest.raises(UnfitFile, match="over 10,000"):
        read_npz(path, 10**4)


def test_an_archive_of_other_files(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "a.npz", "w") as archive:
        archive.writestr("notes.txt", "no array")
    with pytest.raises(UnfitFile, match="other files"):
        read_npz(path, 10**4)
