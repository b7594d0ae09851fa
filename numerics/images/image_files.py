"""One image file, decoded by Pillow. What Pillow would decode to other pixels is corrected or refused."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError
from PIL import TiffImagePlugin as tiff

from numerics.images import levels

# Values of tags, from the TIFF 6.0 specification.
_WHITE_IS_ZERO = 0
_YCBCR = 6
_UNCOMPRESSED = 1
_SEPARATE_PLANES = 2
_UNSIGNED = 1
_SIGNED = 2

_GREY_MODES = ("1", "L", "LA", "La")
_READABLE_TIFF = "save it as an 8-bit TIFF, as a PNG, or in an .npz shard"


def read(path: Path, max_pixels: int) -> NDArray:
    """The levels of the picture, upright and laid on white."""
    # Given a path, Pillow maps an uncompressed TIFF into memory with the sides of the turned picture.
    with path.open("rb") as file, _opened(file, path) as opened:
        _check_size(opened, max_pixels)
        tags = dict(getattr(opened, "tag_v2", {}))
        if isinstance(opened, tiff.TiffImageFile):
            _check_tiff(opened)
        has_16_bits = _has_16_bits(opened)
        image = ImageOps.exif_transpose(opened)
    is_deep_grey = image.mode.startswith(("I", "F"))
    if is_deep_grey and opened.format == "PPM" and has_16_bits:
        return levels.of_16_bits(np.asarray(image))
    if is_deep_grey:
        return _deep_grey(np.asarray(image), tags)
    if _SIGNED in tags.get(tiff.SAMPLEFORMAT, ()):
        return levels.of(np.asarray(image).view(np.int8))  # Pillow takes signed bytes for unsigned ones
    if has_16_bits:
        _check_high_bytes(image, rounded=opened.format == "PPM")
    return _on_white(image)


def _opened(file: Any, path: Path) -> Image.Image:
    is_tiff = file.read(4) in tiff.PREFIXES
    try:
        return Image.open(file)
    except UnidentifiedImageError as error:
        if not is_tiff:
            raise ValueError(f"cannot identify it as a {path.suffix} file, or as any other image") from error
        raise ValueError(
            "it is damaged, or a kind of TIFF that Pillow lacks, such as one of 64-bit floats, of floats in "
            f"colour, or of further channels; {_READABLE_TIFF}"
        ) from error


def _check_size(opened: Image.Image, max_pixels: int) -> None:
    if opened.width * opened.height > max_pixels:
        raise ValueError(f"{opened.width} × {opened.height} is over {max_pixels:,} pixels; shrink it")
    # The further frames of a camera's JPEG (MPO) are previews and depth maps.
    if opened.format != "MPO" and getattr(opened, "n_frames", 1) > 1:
        raise ValueError("it holds several frames; save those to use as single images, or as a shard")


def _check_tiff(opened: tiff.TiffImageFile) -> None:
    """Refuse the layouts that Pillow opens and then decodes wrongly."""
    tags = opened.tag_v2
    bits = tags.get(tiff.BITSPERSAMPLE, (1,))[0]
    channels = tags.get(tiff.SAMPLESPERPIXEL, 1)
    is_compressed = tags.get(tiff.COMPRESSION, _UNCOMPRESSED) != _UNCOMPRESSED
    in_planes = channels > 1 and tags.get(tiff.PLANAR_CONFIGURATION) == _SEPARATE_PLANES
    is_unsigned = tags.get(tiff.SAMPLEFORMAT, (_UNSIGNED,))[0] == _UNSIGNED
    is_ycbcr = tags.get(tiff.PHOTOMETRIC_INTERPRETATION) == _YCBCR
    layouts = {
        "grey with transparency in a separate plane": in_planes and len(opened.getbands()) == 2,
        "uncompressed 16-bit colour in separate planes": in_planes and bits > 8 and not is_compressed,
        "compressed, big-endian, and of floats or signed numbers": (
            is_compressed and tags.prefix == tiff.MM and bits > 8 and not is_unsigned
        ),
        "uncompressed YCbCr in separate planes, or subsampled": (
            is_ycbcr and not is_compressed and (in_planes or tags.get(tiff.YCBCRSUBSAMPLING) != (1, 1))
        ),
    }
    for layout, applies in layouts.items():
        if applies:
            raise ValueError(f"it is {layout}, which Pillow misreads; {_READABLE_TIFF}")
    if tiff.COLORMAP in tags:
        levels.of_16_bits(np.array(tags[tiff.COLORMAP]))


def _has_16_bits(opened: Any) -> bool:
    """Whether the file's samples have 16 bits. Only the decoder's arguments tell, and loading drops them."""
    if not opened.tile:
        return False
    arguments = opened.tile[0].args
    if opened.format == "PPM" and opened.mode != "F" and not isinstance(arguments, str):
        return arguments[-1] > levels.WHITE
    return opened.format in ("PNG", "PPM", "TIFF") and ";16" in str(arguments)


def _deep_grey(values: NDArray, tags: dict[int, Any]) -> NDArray:
    """Pillow hands over grey of more than 8 bits as it is stored."""
    has_12_bits = tags.get(tiff.BITSPERSAMPLE) == (12,)
    picture = levels.scaled(values, 2**12 - 1) if has_12_bits else levels.of(values)
    is_negative = tags.get(tiff.PHOTOMETRIC_INTERPRETATION) == _WHITE_IS_ZERO
    return levels.WHITE - picture if is_negative else picture


def _check_high_bytes(image: Image.Image, *, rounded: bool) -> None:
    """Pillow keeps 8 of a colour's 16 bits. Of 8-bit levels that leaves 0, or 1 where it rounds."""
    colours = [index for index, band in enumerate(image.getbands()) if band != "A"]
    if np.asarray(image)[..., colours].max() <= int(rounded):
        raise ValueError(
            "its 16-bit colours are all close to 0, which is blank unless they are 8-bit levels; "
            "save them as uint8"
        )


def _on_white(image: Image.Image) -> NDArray:
    mode = "L" if image.mode in _GREY_MODES else "RGB"
    if image.mode == "La":
        image = image.convert("LA")
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return np.asarray(image.convert(mode))
