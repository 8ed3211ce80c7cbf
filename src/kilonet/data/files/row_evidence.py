"""Whether the numbers in a wide row are a window's samples or many sensors' readings."""

import numpy as np
from numpy.typing import NDArray

from kilonet.data.table import Column, Table
from kilonet.errors import InputError
from kilonet.graph.arrays import Doubles
from kilonet.graph.inputs import MOST_CHANNELS, SHORTEST

_ROWS_JUDGED = 1000
_MOST_AXES = 9
_BLOCK_STEPS = 0.7  # of the steps when interleaved: blocks must be clearly smoother to be chosen
_CURVE_STEPS = 0.7  # a curve's mean squared step, in variances; unrelated levels give about 2
_REPEAT_RATIO = 10  # columns of one channel differ so many times less than all columns vary


def judge_rows(
    table: Table,
    channels: list[list[Column]],
    labels: Column | None,
    *,
    stated: bool,
    has_header: bool,
) -> str | None:
    """The order of a row's samples, or None if its numbers are sensors. Stops where unsure.

    `channels` deals the columns as if interleaved. Their number is `stated` by names.
    """
    x, runs = _judged(table, channels, labels)  # (rows, samples, channels)
    rows, length, count = x.shape
    if rows < 4:
        if stated:
            return "interleaved"
        raise _unsure(length, count)
    order, flat = "interleaved", x.reshape(rows, -1)
    if count > 1 and not has_header:
        blocks = flat.reshape(rows, count, length).transpose(0, 2, 1)
        if _steps(blocks).mean() < _BLOCK_STEPS * _steps(x).mean():
            order, x = "blocks", blocks
    if stated and not has_header:
        return order
    rest = x - np.stack([x[runs == run].mean(axis=0) for run in range(runs.max() + 1)])[runs]
    spread = np.maximum((rest**2).mean(axis=(0, 1)), 1e-30)
    same = np.diff(runs) == 0
    down = (np.diff(rest, axis=0)[same] ** 2).mean(axis=(0, 1)) if same.any() else 2 * spread
    along, means = _steps(x), x.mean(axis=0)
    # In a log of sensors each row follows from the last, and each column has a level of its own.
    follows = np.median(down / spread) < 1
    is_curve = np.median(_steps(means[None]) / np.maximum(means.var(axis=0), 1e-30)) < _CURVE_STEPS
    one_level = np.median(means.var(axis=0) / spread) < 0.5
    if follows and np.median(along / np.maximum(down, 1e-30)) > 1:
        return None
    smooth = np.median(along / np.maximum(down, 1e-30)) < 0.5 or is_curve
    too_wide = length * count > MOST_CHANNELS
    if stated:  # x0..x31 are samples, but temp1..temp8 may well be sensors
        if smooth or (not follows and (too_wide or (one_level and length > SHORTEST))):
            return order
        raise _unsure(length, count)
    if has_header and not (follows or one_level or is_curve):
        return None
    if not has_header:
        _check_length(flat, x, order)
    axes_differ = means.mean(axis=0).var() > 4 * means.var(axis=0).mean()
    if follows or not (one_level or is_curve) or not (smooth or axes_differ or too_wide):
        raise _unsure(length, count)
    return order


def refuse_other_length(
    table: Table, readings: list[Column], labels: Column | None, length: int
) -> None:
    """Stop at rows that are clearly signals, and that hold no whole number of windows."""
    for count in range(1, _MOST_AXES + 1):
        if len(readings) % count or len(readings) < count * SHORTEST:
            continue
        channels = [readings[at::count] for at in range(count)]
        try:
            order = judge_rows(table, channels, labels, stated=False, has_header=False)
        except InputError:
            continue
        if order:
            raise InputError(
                f"Each row seems to hold a window of {len(channels[0])} x {count} samples, and "
                f"--window is {length}. Give --window {len(channels[0])}, or --layout samples if "
                "the columns are sensors."
            )


def _judged(
    table: Table, channels: list[list[Column]], labels: Column | None
) -> tuple[Doubles, NDArray[np.int64]]:
    """The first whole rows, and a number for each pair of file and label among them."""
    x = np.array([[each.numbers[:_ROWS_JUDGED] for each in samples] for samples in channels]).T
    whole = (np.abs(x) < 1e30).all(axis=(1, 2))
    marks = table.file_index[:_ROWS_JUDGED] * (_ROWS_JUDGED + 1)
    if labels:
        ranks = labels.text[:_ROWS_JUDGED].rank("dense").fill_null(0).to_numpy()
        marks = marks + ranks * (4 * ranks.max() <= len(ranks))
    runs = np.unique(marks[whole], return_inverse=True)[1]
    return x[whole], runs * (2 * runs.max(initial=0) < len(runs))


def _steps(x: Doubles) -> Doubles:
    """(channels,) the mean square from one sample to the next."""
    return np.asarray((np.diff(x, axis=1) ** 2).mean(axis=(0, 1)))


def _check_length(flat: Doubles, x: Doubles, order: str) -> None:
    """A row also divides evenly by a wrong --window, which would mix its channels."""
    (_, length, count), width = x.shape, flat.shape[1]
    if order == "blocks":
        seams = ((x[:, 0, 1:] - x[:, -1, :-1]) ** 2).mean()
        better = [1] if seams < 2 * _steps(x).mean() else []
    else:
        means, sizes = flat.mean(axis=0), flat.std(axis=0)

        def repeats(lag: int) -> bool:
            levels = ((means[lag:] - means[:-lag]) ** 2).mean() < means.var() / _REPEAT_RATIO
            return bool(levels and ((sizes[lag:] - sizes[:-lag]) ** 2).mean() < sizes.mean() ** 2)

        lags = (lag for lag in range(1, _MOST_AXES + 1) if width % lag == 0 and repeats(lag))
        first = next(lags, 1) if means.var() > sizes.mean() ** 2 / 4 else 1
        better = [first] if first not in (1, count) else []
    if better:
        raise InputError(
            f"Each row seems to hold {width // better[0]} x {better[0]} samples, and "
            f"not {length} x {count}. Give --window {width // better[0]}, or --layout {order} "
            f"if --window {length} is right."
        )


def _unsure(length: int, count: int) -> InputError:
    blocks = ", or --layout blocks if it goes x x y y z z" if count > 1 else ""
    return InputError(
        f"A row's {length * count} numbers may be one window of {length} x {count} samples, or "
        f"one sample of {length * count} sensors. For a window give --layout interleaved"
        f"{' if it goes x y z x y z' if count > 1 else ''}{blocks}. For sensors give --layout "
        "samples."
    )
