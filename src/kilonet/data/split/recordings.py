"""Hold samples out by recording, before windows are cut, so that none is on both sides."""

from dataclasses import replace

import numpy as np

from kilonet.data.examples import Examples
from kilonet.data.examples.windows import gives_windows, stretches
from kilonet.data.split import can_learn, hold_out
from kilonet.model.arrays import Integers

WINDOW_TEST_SHARE = 0.2  # more than of rows, since a log holds few independent windows
ENOUGH_RECORDINGS = 3  # of each class, to split by; a numeric target needs twice as many


def by_recording(samples: Examples, length: int, by_stretch: bool = True) -> Examples:
    """Without --group, files are the groups if there are enough, or else unbroken stretches."""
    if samples.group is not None:
        return samples
    stretch = stretches(samples)
    long = gives_windows(samples, stretch, length)
    usable = samples.take(long)
    for units in (samples.recording, stretch) if by_stretch else (samples.recording,):
        if can_learn(usable, samples) and has_enough(usable, units[long]):
            return replace(samples, group=units)
    return samples


def has_enough(samples: Examples, units: Integers) -> bool:
    """Whether every class lies in enough of these units to split by them."""
    classes, enough = samples.classes, ENOUGH_RECORDINGS * samples.y.ndim
    return all(len(np.unique(units[classes == each])) >= enough for each in np.unique(classes))


def hold_out_samples(samples: Examples, length: int) -> tuple[Examples, Examples]:
    """(the rest, the test): whole groups where that leaves every class in both, or else by time."""
    classes = samples.classes
    stretch = stretches(samples)
    usable, sizes = gives_windows(samples, stretch, length), np.bincount(stretch)
    if samples.group is not None:
        return hold_out(samples.take(usable), WINDOW_TEST_SHARE, 2)
    held = np.zeros(len(samples), bool)
    if samples.clip is not None:  # each is held out whole, however few a class's other files are
        usable &= ~samples.clip
        for each in np.unique(classes):
            clips = np.unique(stretch[samples.clip & (classes == each)])
            if len(clips) >= ENOUGH_RECORDINGS:
                held |= np.isin(stretch, clips[-max(round(WINDOW_TEST_SHARE * len(clips)), 1) :])
    units = samples.recording * (classes.max() + 1) + classes
    for unit in np.unique(units):  # the end of each file's rows of each class
        rows = np.flatnonzero((units == unit) & usable)
        if len(rows) >= 3 * length:
            count = max(length, int(WINDOW_TEST_SHARE * len(rows)))
            if (sizes[stretch[rows]] == length).all():  # a window that is cut in two is lost
                count -= count % length
            held[rows[-count:]] = True
    return samples.take(~held), samples.take(held)
