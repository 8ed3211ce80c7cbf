"""Excerpts that stand for a long recording of background sound, most of which is alike."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kilonet.data.examples.streams import Spans
from kilonet.data.table import Table
from kilonet.data.table.lazy_text import has_text
from kilonet.data.table.runs import run_numbers
from kilonet.graph.arrays import Doubles, Integers
from kilonet.graph.indices import evenly_spread
from kilonet.graph.op import Tensor

MOST_SAMPLES = 1_200_000  # training needs some 150 bytes for each
WINDOWS = 3  # in an excerpt, so that a brief noise lies whole in one of them
FEWEST = 40  # excerpts, however long the window is
FRAME, BANDS = 256, 8  # of the spectrum by which excerpts are compared


def excerpted(sound: Table, window: int, own_rows: int) -> Table:
    """Half are spread evenly, and the others are the least like those: a door, a cough, a drill.

    A background that is no longer than the `own_rows` of the other classes stays whole.
    """
    channels = [column.numbers for column in sound.columns]
    chosen = chosen_excerpts(channels, Spans.between(sound.file_edges), window, own_rows)
    if (sizes := chosen.sizes).sum() == sound.rows:
        return sound
    rows = chosen.samples
    columns = (
        replace(c, numbers=c.numbers[rows], text=c.text.gather(rows) if has_text(c) else None)
        for c in sound.columns
    )
    note = (
        f"{len(chosen)} excerpts, {len(rows) / sound.rows:.0%} of the background, stand for all of "
        "it: half are spread evenly, and half are its most unusual sounds."
    )
    kept, file_index = np.unique(sound.file_index[rows], return_inverse=True)
    files = tuple(sound.files[at] for at in kept)
    return replace(
        sound,
        files=files,
        columns=tuple(columns),
        file_index=file_index,
        line=sound.line[rows],
        take=run_numbers(np.cumsum(sizes) - sizes, len(rows)),
        damaged=sound.damaged[rows],
        rates={file: rate for file, rate in sound.rates.items() if file in files},
        notes=(*sound.notes, note),
    )


def chosen_excerpts(channels: Sequence[Tensor], sound: Spans, window: int, own_rows: int) -> Spans:
    length = max(WINDOWS * window, FRAME)
    pieces = sound.split(np.concatenate([np.arange(start, end, length) for start, end in sound]))[0]
    count = max(len(pieces) * max(MOST_SAMPLES, own_rows) // int(sound.sizes.sum()), FEWEST)
    if count >= len(pieces):
        return pieces
    levels = [_band_levels(channels, start, end) for start, end in pieces]
    return pieces[_varied(np.array(levels), count)]


def _band_levels(channels: Sequence[Tensor], start: int, end: int) -> Doubles:
    """The usual and the highest level of each band, in the logarithm."""
    x = np.nan_to_num([channel[start:end] for channel in channels])
    frames = np.pad(x, ((0, 0), (0, -x.shape[1] % FRAME)), "edge").reshape(len(x), -1, FRAME)
    power = np.abs(np.fft.rfft(frames)[..., 1:]) ** 2
    bands = np.log1p(power.reshape(*frames.shape[:2], BANDS, -1).sum(axis=3))
    return np.concatenate([bands.mean(axis=1), bands.max(axis=1)]).ravel()


def _varied(levels: Doubles, count: int) -> Integers:
    """After the even half, each next one is the furthest from all that were chosen."""
    chosen: list[int] = []
    even = evenly_spread(len(levels), count // 2).tolist()
    distances = np.full(len(levels), np.inf)
    while len(chosen) < count:
        chosen.append(at := even.pop() if even else int(distances.argmax()))
        distances = np.minimum(distances, np.square(levels - levels[at]).sum(axis=1))
        distances[at] = -1
    return np.sort(chosen)
