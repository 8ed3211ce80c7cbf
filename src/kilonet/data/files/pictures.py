"""PNG, JPEG and BMP files as a table: a row for each, whose one column holds all its bytes."""

import os
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial

import numpy as np
import polars as pl
from PIL import ExifTags, Image

from kilonet.data.files.sources import Source
from kilonet.data.table import PICTURE, Column, Table
from kilonet.errors import InputError
from kilonet.graph.image_spec import ImageSpec
from kilonet.graph.op import Tensor
from kilonet.options.grammar import SHORTEST_SIDE
from kilonet.progress import Progress

FORMATS = ("PNG", "JPEG", "BMP")
MOST_PIXELS = 52_000_000  # of one file, and of those that are open at once: a phone's largest
MOST_VALUES = 60_000_000  # of all the scaled pictures, which training holds a few times as floats
LONGEST_SIDE = 48  # unless --size says otherwise
BACKDROP = (128, 128, 128, 255)  # neither a black nor a white drawing vanishes on it
LUMA = np.array([77, 150, 29])  # ITU-R BT.601, in 256ths
FEW_LEVELS = 32
_SIDEWAYS = (5, 6, 7, 8)  # EXIF's orientations that swap the sides
_UPSIDE_DOWN, _MIRRORED = (3, 4, 7, 8), (2, 3, 6, 7)  # once those are swapped back


def read_pictures(
    sources: Sequence[Source], size: tuple[int, ...], notes: Sequence[str], progress: Progress
) -> Table:
    """`size` is the width, the height and the channels. Those that it lacks suit the pictures."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Pillow's, of odd metadata and of sizes that are refused
        sides = np.array([_upright_sides(source) for source in sources])
        width, height = size[:2] or _usual_size(sides)
        _check_amount(len(sources) * width * height * (size[2] if size[2:] else 1))
        workers = min(os.cpu_count() or 1, MOST_PIXELS // int(sides.prod(axis=1).max()))
        found = []
        with ThreadPoolExecutor(workers) as pool:
            for pixels in pool.map(partial(_scaled_file, width, height), sources):
                found.append(pixels)
                progress("Reading pictures", len(found) / len(sources))
    channels = (
        size[2] if size[2:] else 3 if any(np.ptp(each, axis=2).any() for each in found) else 1
    )
    image = ImageSpec(width, height, channels, is_picture=True)
    _check_amount(len(found) * image.size)
    values = np.stack([_with_channels(each, channels).ravel() for each in found])
    notes = [*notes, f"The files are read as {image.title}. --size changes that."]
    if (levels := int(np.ptp(values)) + 1) < FEW_LEVELS:
        notes.append(
            f"The pictures span only {levels} of 256 levels. Of 16 bits, the upper 8 are read, so "
            "save them with their whole range."
        )
    rows, cells = np.arange(len(found)), pl.Series([f"{w}x{h}" for w, h in sides.tolist()])
    return Table(
        files=tuple(source.name for source in sources),
        columns=(Column(PICTURE, "", "picture", values, cells),),
        file_index=rows,
        line=np.ones_like(rows),
        take=rows,
        damaged=np.zeros(len(rows), bool),
        notes=tuple(notes),
        image=image,
    )


def scaled(pixels: Tensor, width: int, height: int) -> Tensor:
    """The middle of (rows, columns, channels), as rounded means of blocks. The manual promises
    this arithmetic, so that firmware can give the same bytes."""
    rows, columns = pixels.shape[:2]
    kept = (
        min(rows, max(columns * height // width, 1)),
        min(columns, max(rows * width // height, 1)),
    )
    top, left = (rows - kept[0]) // 2, (columns - kept[1]) // 2
    crop = pixels[top : top + kept[0], left : left + kept[1]]
    down, across = (
        np.arange(new + 1) * old // new for new, old in zip((height, width), kept, strict=True)
    )
    heights, widths = np.maximum(np.diff(down), 1), np.maximum(np.diff(across), 1)
    if kept[0] > height:  # band by band, since reduceat would first widen the whole picture
        bands = np.array([band.sum(axis=0, dtype=np.int64) for band in np.split(crop, down[1:-1])])
    else:
        bands = crop[down[:-1]].astype(np.int64)
    sums, counts = np.add.reduceat(bands, across[:-1], axis=1), np.outer(heights, widths)[..., None]
    return ((sums + counts // 2) // counts).astype(np.uint8)


def _with_channels(pixels: Tensor, channels: int) -> Tensor:
    if pixels.shape[2] > channels:
        return ((pixels @ LUMA + 128) >> 8).astype(np.uint8)
    return np.broadcast_to(pixels, (*pixels.shape[:2], channels))


def _usual_size(sides: Tensor) -> tuple[int, ...]:
    """The median shape, at no more than the median size."""
    shape = sides[np.argsort(sides[:, 0] / sides[:, 1], kind="stable")[len(sides) // 2]]
    size = np.rint(shape / shape.max() * min(np.median(sides.max(axis=1)), LONGEST_SIDE))
    return tuple(np.maximum(size, SHORTEST_SIDE).astype(int).tolist())


def _check_amount(values: int) -> None:
    if values > MOST_VALUES:
        raise InputError(
            f"Once scaled, the pictures hold {values:,} bytes, and the limit is {MOST_VALUES:,}. "
            "Give fewer at a time, or train with a smaller --size."
        )


@contextmanager
def _opened(source: Source) -> Iterator[Image.Image]:
    """Only the header is read before its size is checked."""
    too_large = InputError(
        f"{source.name} has more than {MOST_PIXELS:,} pixels. Scale it down, or take it out."
    )
    try:
        with Image.open(source.path, formats=FORMATS) as image:
            if image.width * image.height > MOST_PIXELS:
                raise too_large
            yield image
    except InputError:
        raise
    except Image.DecompressionBombError:
        raise too_large from None
    except Exception as error:  # Pillow's decoders raise many kinds
        if cause := getattr(error, "strerror", None):
            raise InputError(
                f"Cannot read {source.name}: {cause}. Check the path and its permissions."
            ) from None
        raise InputError(
            f"{source.name} is damaged, cut short, or no PNG, JPEG or BMP picture. Save it again, "
            "or take it out."
        ) from None


def _orientation(image: Image.Image) -> object:
    """Damaged metadata, which editors often leave, does not spoil the pixels."""
    with suppress(Exception):  # Pillow raises many kinds
        return Image.Image.getexif(image).get(ExifTags.Base.Orientation)  # a PNG's own would decode
    return None


def _upright(pixels: Tensor, orientation: object) -> Tensor:
    pixels = pixels.swapaxes(0, 1) if orientation in _SIDEWAYS else pixels
    pixels = pixels[::-1] if orientation in _UPSIDE_DOWN else pixels
    return pixels[:, ::-1] if orientation in _MIRRORED else pixels


def _upright_sides(source: Source) -> tuple[int, int]:
    with _opened(source) as image:
        is_sideways = _orientation(image) in _SIDEWAYS
        image.verify()
        return (image.height, image.width) if is_sideways else image.size


def _scaled_file(width: int, height: int, source: Source) -> Tensor:
    with _opened(source) as image:
        if image.mode.startswith("I"):  # 16 bits of grey, which `convert` would clip
            pixels = (np.asarray(image) >> 8).astype(np.uint8)
        elif image.has_transparency_data:
            backdrop = Image.new("RGBA", image.size, BACKDROP)
            pixels = np.asarray(Image.alpha_composite(backdrop, image.convert("RGBA")))[..., :3]
        else:
            pixels = np.asarray(image if image.mode in ("L", "RGB") else image.convert("RGB"))
        pixels = _upright(np.atleast_3d(pixels), _orientation(image))
    return scaled(pixels, width, height)
