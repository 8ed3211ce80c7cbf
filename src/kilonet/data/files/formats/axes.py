"""Which axes of an array are its takes, its samples and its channels."""

from collections.abc import Collection
from dataclasses import dataclass

from kilonet.data.files.formats.variables import Array
from kilonet.data.table.limits import MAX_COLUMNS
from kilonet.errors import InputError

Axes = tuple[str, ...]

ORDER = TAKES, SAMPLES, CHANNELS = "takes", "samples", "channels"
FEW_CHANNELS, MOST_CHANNELS = 16, 64


@dataclass(frozen=True)
class Hints:
    """What the rest of the file and the options say about an array."""

    labels: Collection[int]  # the lengths of the vectors that are named like labels
    vectors: Collection[int]  # the lengths of all vectors
    columns: int  # how many names --columns gives
    stacked: bool
    matlab: bool


def parse_axes(text: str) -> Axes:
    axes = tuple(part.strip() for part in text.lower().split(":"))
    if SAMPLES not in axes or len(set(axes).intersection(ORDER)) != len(axes):
        raise InputError(
            f"--sheet {text} is no order of axes. Join samples with takes, channels or both, "
            "as in channels:samples."
        )
    return axes


def guess_axes(what: str, shape: tuple[int, ...], hints: Hints) -> Axes:
    if len(shape) == 1:
        return (SAMPLES,)
    if axes := (_of_matrix if len(shape) == 2 else _of_block)(shape, hints):
        return axes
    choices = "samples:channels, channels:samples or takes:samples"
    if len(shape) == 3:
        choices = "takes:samples:channels, samples:channels:takes or another order"
    raise InputError(
        f"{what} is {shape_text(shape)}, and it is not clear which axis is time. "
        f"Name the axes with --sheet {choices}."
    )


def _of_matrix(shape: tuple[int, ...], hints: Hints) -> Axes | None:
    rows, columns = shape
    if rows in hints.labels:
        return (TAKES, SAMPLES) if hints.stacked or columns > MAX_COLUMNS else (SAMPLES, CHANNELS)
    if hints.stacked:
        return None
    if columns in hints.labels and columns > FEW_CHANNELS:
        return CHANNELS, SAMPLES
    if rows >= columns or hints.columns == columns:
        return SAMPLES, CHANNELS
    if hints.columns == rows or (rows <= MOST_CHANNELS and columns in hints.vectors):
        return CHANNELS, SAMPLES
    if rows <= FEW_CHANNELS and columns > max(FEW_CHANNELS, 4 * rows):
        return CHANNELS, SAMPLES
    if columns <= FEW_CHANNELS or (rows in hints.vectors and columns <= MAX_COLUMNS):
        return SAMPLES, CHANNELS
    return None


def _of_block(shape: tuple[int, ...], hints: Hints) -> Axes | None:
    first, middle, last = shape
    if last in hints.labels and first not in hints.labels and last > FEW_CHANNELS:
        inner = _of_take(first, middle)
        return inner and (*inner, TAKES)
    # MATLAB users often put the takes last.
    if hints.matlab and first not in hints.labels and (hints.stacked or last > min(first, middle)):
        return None
    inner = _of_take(middle, last)
    return inner and (TAKES, *inner)


def _of_take(rows: int, columns: int) -> Axes | None:
    if rows >= columns:
        return SAMPLES, CHANNELS
    return (CHANNELS, SAMPLES) if rows <= MOST_CHANNELS and columns >= 4 * rows else None


def arranged(array: Array, axes: Axes) -> Array:
    """(takes, samples, channels), without a copy."""
    every = [*axes, *(axis for axis in ORDER if axis not in axes)]
    return array[(..., *[None] * (3 - array.ndim))].transpose([every.index(axis) for axis in ORDER])


def shape_text(shape: tuple[int, ...]) -> str:
    return " x ".join(map(str, shape)) or "one value"
