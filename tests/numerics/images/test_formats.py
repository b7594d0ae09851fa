import gzip
import io
import pickle
import struct
import tarfile
import zlib
from fractions import Fraction

import numpy as np
import pytest
import tifffile
from PIL import Image

from numerics.images import formats

RNG = np.random.default_rng(0)
RGB = RNG.integers(0, 256, (12, 10, 3), dtype=np.uint8)
GREY = RGB[..., 0].copy()
CIFAR = RNG.integers(0, 256, (4, 32, 32, 3), dtype=np.uint8)
PICTURE = Image.fromarray(RGB)


def pictures(path):
    return np.stack([picture for _, _, picture in formats.read_file(path)])


@pytest.mark.parametrize(
    ("name", "image", "expected"),
    [
        ("a.PNG", Image.fromarray(RGB), RGB),
        ("a.bmp", Image.fromarray(RGB), RGB),
        ("grey.png", Image.fromarray(GREY), GREY),
        ("opaque.png", Image.fromarray(RGB).convert("RGBA"), RGB),
        ("grey-opaque.png", Image.fromarray(GREY).convert("LA"), GREY),
        ("clear.png", Image.fromarray(np.dstack([RGB, 0 * GREY])), np.full_like(RGB, 255)),
        ("palette.png", Image.fromarray(RGB).quantize(256), RGB),
        ("bits.png", Image.fromarray(GREY > 99), 255 * (GREY > 99)),
        ("16.png", Image.fromarray(GREY.astype(np.uint16) * 257), GREY),
        ("16.pgm", Image.fromarray(GREY.astype(np.uint16) * 257), GREY),
        ("16.Tif", Image.fromarray((GREY.astype(np.uint16) * 257).astype(">u2")), GREY),
        ("32.tif", Image.fromarray(GREY.astype(np.int32)), GREY),
        ("float.tiff", Image.fromarray(GREY / np.float32(255)), GREY),
        ("ink.tif", Image.fromarray(RGB).convert("CMYK"), RGB),
    ],
)
def test_every_mode_gives_the_same_levels(tmp_path, name, image, expected):
    image.save(tmp_path / name)
    assert formats.holds_pictures(tmp_path / name)
    np.testing.assert_allclose(pictures(tmp_path / name)[0], expected, atol=1e-4)


def turned(orientation):
    return {"extratags": [(274, "H", 1, orientation, True)]}


DEEP_GREY, DEEP_RGB = GREY.astype(np.uint16) * 257, RGB.astype(np.uint16) * 257
OPAQUE = np.dstack([GREY, np.full_like(GREY, 255)])
PLANES = {"planarconfig": "separate"}
PALETTE = np.tile(np.arange(256, dtype=np.uint16), (3, 1))


@pytest.mark.parametrize(
    ("stored", "options", "expected"),
    [
        (GREY, turned(6), np.rot90(GREY, -1)),
        (GREY, turned(5), GREY.T),
        (DEEP_GREY, turned(8), np.rot90(GREY)),
        (np.dstack([RGB, OPAQUE[..., 1]]), turned(6), np.rot90(RGB, -1)),
        (GREY, {"photometric": "miniswhite"}, 255 - GREY),
        (DEEP_GREY, {"photometric": "miniswhite"}, 255 - GREY),
        (GREY / np.float32(255), {"photometric": "miniswhite"}, 255 - GREY),
        (DEEP_RGB, {}, RGB),
        (DEEP_RGB.transpose(2, 0, 1), PLANES | {"photometric": "rgb", "compression": "zlib"}, RGB),
        (RGB.transpose(2, 0, 1), PLANES | {"photometric": "rgb"}, RGB),
        (DEEP_GREY, {"byteorder": ">", "compression": "zlib"}, GREY),
        ((GREY // 2).astype(np.int8), {}, GREY // 2),
        (GREY, {"colormap": 257 * PALETTE}, np.dstack([GREY] * 3)),
    ],
)
def test_kinds_of_tiff(tmp_path, stored, options, expected):
    tifffile.imwrite(tmp_path / "a.tif", stored, **options)
    np.testing.assert_allclose(pictures(tmp_path / "a.tif")[0], expected, atol=1e-4)


def test_a_tiff_of_12_bits(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.array([[0xFF, 0xF5, 0x55]], np.uint8))
    with tifffile.TiffFile(tmp_path / "a.tif", mode="r+") as file:
        file.pages[0].tags["BitsPerSample"].overwrite(12)
        file.pages[0].tags["ImageWidth"].overwrite(2)
    np.testing.assert_allclose(pictures(tmp_path / "a.tif")[0], [[255, 85]])


@pytest.mark.parametrize(
    ("stored", "options", "cause"),
    [
        (RGB.astype(np.uint16), {}, "8-bit levels"),
        (np.dstack([RGB, OPAQUE[..., 1]]).astype(np.uint16), {}, "8-bit levels"),
        (GREY, {"colormap": PALETTE}, "8-bit levels"),
        (GREY.astype(np.int8), {}, "int8 values run from -"),
        (DEEP_RGB.transpose(2, 0, 1), PLANES | {"photometric": "rgb"}, "separate planes"),
        (OPAQUE.transpose(2, 0, 1), PLANES | {"extrasamples": ["unassalpha"]}, "separate plane"),
        (np.float32(GREY > 99), {"byteorder": ">", "compression": "zlib"}, "big-endian"),
        (GREY / 255, {}, "64-bit floats"),
    ],
)
def test_a_tiff_that_pillow_would_misread_is_refused(tmp_path, stored, options, cause):
    tifffile.imwrite(tmp_path / "a.tif", stored, **options)
    with pytest.raises(ValueError, match=cause):
        pictures(tmp_path / "a.tif")


def png_of_16_bits(values):
    def chunk(content):
        return struct.pack(">I", len(content) - 4) + content + struct.pack(">I", zlib.crc32(content))

    header = struct.pack(">IIBBBBB", values.shape[1], len(values), 16, 2, 0, 0, 0)
    rows = zlib.compress(b"".join(b"\0" + row.astype(">u2").tobytes() for row in values))
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR" + header) + chunk(b"IDAT" + rows) + chunk(b"IEND")


@pytest.mark.parametrize(
    ("name", "encode", "picture"),
    [
        ("a.png", png_of_16_bits, RGB),
        ("a.ppm", lambda values: b"P6 10 12 65535 " + values.astype(">u2").tobytes(), RGB),
        ("a.pgm", lambda values: b"P5 10 12 65535 " + values.astype(">u2").tobytes(), GREY),
    ],
)
def test_8_bit_levels_in_16_bits_are_refused_in_every_format(tmp_path, name, encode, picture):
    (tmp_path / name).write_bytes(encode(picture.astype(np.uint16) * 257))
    np.testing.assert_allclose(pictures(tmp_path / name)[0], picture, atol=1e-4)
    (tmp_path / name).write_bytes(encode(picture))
    with pytest.raises(ValueError, match="8-bit levels"):
        pictures(tmp_path / name)


def test_a_camera_rotation_is_applied(tmp_path):
    tags = Image.Exif()
    tags[0x0112] = 6
    Image.fromarray(RGB).save(tmp_path / "a.png", exif=tags)
    np.testing.assert_array_equal(pictures(tmp_path / "a.png")[0], np.rot90(RGB, -1))


@pytest.mark.parametrize(
    "arrays",
    [
        {"images": CIFAR, "labels": np.arange(4)},
        {"x": CIFAR / 255},
        {"images": CIFAR.transpose(0, 3, 1, 2)},
        {"images": CIFAR.astype(int)},
        {"images": (CIFAR.astype(np.uint16) * 257).astype(">u2")},
    ],
    ids=["uint8", "floats", "channels first", "int64", "big-endian 16 bits"],
)
def test_shards(tmp_path, arrays):
    np.savez_compressed(tmp_path / "a.npz", **arrays)
    np.testing.assert_allclose(pictures(tmp_path / "a.npz"), CIFAR, atol=1e-4)


def test_a_key_can_mark_the_test_set(tmp_path):
    np.savez(tmp_path / "latest.npz", x_train=CIFAR[:3], x_test=CIFAR[3:], y_test=[1])
    assert [marked for _, marked, _ in formats.read_file(tmp_path / "latest.npz")] == [False] * 3 + [True]


def archive(path, members):
    with tarfile.open(path, "w:gz") as packed:
        for name, content in members.items():
            member = tarfile.TarInfo(f"cifar-10-batches/{name}")
            member.size = len(content)
            packed.addfile(member, io.BytesIO(content))
    return path


@pytest.mark.parametrize("suffix", ["", ".bin"])
def test_both_official_archives(tmp_path, suffix):
    def batch(images):
        rows = images.transpose(0, 3, 1, 2).reshape(-1, 3072)
        if suffix:
            return np.insert(rows, 0, 7, axis=1).tobytes()
        return pickle.dumps({"data": rows, "labels": [7]}, protocol=2).replace(b"numpy._core", b"numpy.core")

    members = {
        f"test_batch{suffix}": batch(CIFAR[3:]),
        "readme.html": b"",
        f"data_batch_1{suffix}": batch(CIFAR[:3]),
    }
    path = archive(tmp_path / "cifar-10.tar.gz", members)
    np.testing.assert_array_equal(pictures(path), CIFAR)
    assert [marked for _, marked, _ in formats.read_file(path)] == [False] * 3 + [True]


def half_of(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


@pytest.mark.parametrize(
    ("name", "write", "cause"),
    [
        ("empty.png", lambda path: path.touch(), "cannot identify"),
        ("half.png", lambda path: (Image.fromarray(CIFAR[0]).save(path), half_of(path)), "truncated"),
        ("half.npz", lambda path: (np.savez(path, images=CIFAR), half_of(path)), "zip"),
        ("labels.npz", lambda path: np.savez(path, labels=[1]), "`images`"),
        ("bright.npz", lambda path: np.savez(path, images=CIFAR * 1.0), "not from 0 to 1"),
        ("nan.npz", lambda path: np.savez(path, images=CIFAR * np.nan), "nan"),
        ("five.npz", lambda path: np.savez(path, images=np.zeros((2, 8, 8, 5))), "channels"),
        ("dark.npz", lambda path: np.savez(path, images=CIFAR.astype(np.uint16)), "8-bit levels"),
        ("complex.npz", lambda path: np.savez(path, images=CIFAR / 255 + 0j), "real numbers"),
        ("single.npz", lambda path: np.savez(path, images=RGB), "one picture"),
        ("pages.tif", lambda path: PICTURE.save(path, save_all=True, append_images=[PICTURE]), "frames"),
        ("data_batch_2.bin", lambda path: path.touch(), "cut short"),
        ("data_batch_2", lambda path: path.write_bytes(b"K\x01)R."), "not callable"),
        ("other.tgz", lambda path: archive(path, {"a.png": b""}), "no batch"),
        ("data_batch_1.bin", lambda path: path.write_bytes(bytes(4000)), "cut short"),
        ("data_batch_1", lambda path: path.write_bytes(pickle.dumps(Fraction(1))), "fractions.Fraction"),
        ("test_batch", lambda path: path.write_bytes(pickle.dumps([1])), "no `data`"),
    ],
)
def test_an_unreadable_file_is_named(tmp_path, name, write, cause):
    write(tmp_path / name)
    with pytest.raises(ValueError, match=f"cannot read .*{name}: .*{cause}"):
        pictures(tmp_path / name)


def test_limits(tmp_path, monkeypatch):
    monkeypatch.setattr(formats, "MAX_PIXELS", 100)
    monkeypatch.setattr(formats, "MAX_BYTES", 100)
    Image.fromarray(RGB).save(tmp_path / "a.png")
    np.savez(tmp_path / "a.npz", images=CIFAR)
    for name in ("a.png", "a.npz"):
        with pytest.raises(ValueError, match="over 100"):
            pictures(tmp_path / name)


def test_true_is_white(tmp_path):
    np.savez(tmp_path / "a.npz", images=CIFAR > 99)
    np.testing.assert_array_equal(pictures(tmp_path / "a.npz"), 255 * (CIFAR > 99))


def test_a_batch_that_a_new_python_pickled(tmp_path):
    rows = CIFAR.transpose(0, 3, 1, 2).reshape(-1, 3072)
    (tmp_path / "test_batch").write_bytes(pickle.dumps({b"data": rows}, protocol=5))
    np.testing.assert_array_equal(pictures(tmp_path / "test_batch"), CIFAR)


def test_an_archive_is_checked_to_its_end(tmp_path):
    record = bytes([7] * 3073)
    path = archive(tmp_path / "cifar.tgz", {"data_batch_1.bin": record, "test_batch.bin": record})
    plain, second = gzip.decompress(path.read_bytes()), 512 + 3584
    for content, cause in (
        (gzip.compress(plain, compresslevel=0).replace(record, b"\0" + record[1:], 1), "CRC"),
        (plain[:second], "cut short"),
        (plain[:second] + b"?" + plain[second + 1 :], "damaged"),
    ):
        path.write_bytes(content)
        with pytest.raises(ValueError, match=cause):
            pictures(path)
