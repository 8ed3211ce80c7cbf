"""Whether the options and the labels of a log make sense for a detector."""

import shlex
from collections.abc import Iterator, Sequence

import numpy as np

from kilonet.data.examples.event_log import EventLog, labelled_spans
from kilonet.data.examples.joining import are_steady
from kilonet.data.examples.schema import find_column
from kilonet.data.examples.streams import unbroken
from kilonet.data.examples.takes import TAKES_JUDGED
from kilonet.data.table import Table
from kilonet.data.table.labels import label_key
from kilonet.data.table.names import listed, split_list
from kilonet.errors import InputError
from kilonet.graph.dataset_spec import ColumnSpec, DatasetSpec, Sampled
from kilonet.graph.detection import MOST_CLASSES
from kilonet.graph.inputs import MOST_CHANNELS
from kilonet.options import DataOptions, Selection

FEWEST_EVENTS = 3  # of a class
LONGEST_SOUND, LONGEST_EVENT = 10, 20_000  # seconds, and samples of any other signal
FAR_LONGER = 8  # times the other classes' events: a recording of something that goes on
BETWEEN = 0.9  # of the other labels' neighbours are the one that stands for nothing
TILED = 0.95  # of the samples have a label, where states follow each other
SHORTEST_STATE = 8  # samples; fewer cannot show whether they are steady
_WORDS_FOR_NOTHING = {"0", "false", "no", "none", "nothing", "idle", "rest", "background", "other"}
_FOR_STATES = "For states that last, leave --task detect out and give --window."


def check_detection_options(options: DataOptions) -> None:
    unused = {
        "--history": options.history,
        "--ahead": options.selection.ahead,
        "--features": options.features,
        "--layout": options.layout,
        "--normal": options.normal,
    }
    if given := [flag for flag, value in unused.items() if value]:
        raise InputError(f"A detector of events has no use for {given[0]}. Leave it out.")


def label_between(table: Table, selection: Selection, named: Sequence[str]) -> str | None:
    """Where every row has a label: the one that lies between all the others, such as 0.

    None if one that the user has `named` as a background does so.
    """
    ignored = tuple(
        find_column(table, name).name for name in split_list(selection.ignore, table.names)
    )
    target = ColumnSpec(split_list(selection.targets, table.names)[0])
    spec = DatasetSpec(targets=(target,), timing=Sampled(ignored), group=selection.group)
    takes = unbroken(table, spec)[0]
    spans, labels = labelled_spans(table, spec, takes)
    if spans.sizes.sum() < TILED * table.rows:
        return None
    names, index = np.unique(labels, return_inverse=True)
    has_next = np.diff(takes.at(spans.starts)) == 0
    pairs, found = np.array([index[:-1], index[1:]])[:, has_next], []
    for at, name in enumerate(names.tolist()):
        neighbours = pairs[::-1][pairs != at]  # of the other labels
        if 2 * len(neighbours) <= (index != at).sum():  # those are takes of their own
            continue
        is_word = label_key(name) in _WORDS_FOR_NOTHING
        is_most = 2 * spans.sizes[index == at].sum() > table.rows
        if np.mean(neighbours == at) >= BETWEEN or (is_word and is_most):
            found.append((is_word, is_most, name))
    if any(label_key(name) in map(label_key, named) for *_, name in found):
        return None
    return max(found)[2] if found and any(max(found)[:2]) else None


def check_events(log: EventLog, classes: Sequence[str], sound_rate: float | None) -> None:
    """`sound_rate` is None for any other signal."""
    if log.x.shape[1] > MOST_CHANNELS:
        raise InputError(f"A detector has at most {MOST_CHANNELS} channels. Give --inputs.")
    if len(classes) > MOST_CLASSES:
        raise InputError(
            f"A detector has at most {MOST_CLASSES} classes, and the labels have {len(classes)}. "
            "Merge some, or name them with --background."
        )
    counts, sizes = np.bincount(log.classes, minlength=len(classes)), log.events.sizes
    longest = LONGEST_SOUND * sound_rate if sound_rate else LONGEST_EVENT
    for at in np.flatnonzero(counts).tolist():
        own, name = log.classes == at, classes[at]
        usual, others = np.median(sizes[own]), sizes[~own & (sizes > 1)]
        is_whole = bool(log.is_take[own].all())
        is_odd = is_whole and len(others) and usual > FAR_LONGER * np.median(others)
        if usual > longest or is_odd:
            raise InputError(
                f"Each {name!r} lasts some {usual:,.0f} samples, too long for one event. If "
                f"nothing should fire in it, give --background {shlex.quote(name)}. If it holds "
                f"many events, mark each in --labels. {_FOR_STATES}"
            )
    if counts.max(initial=0) < FEWEST_EVENTS:
        found = ", ".join(f"{n} of {name!r}" for name, n in zip(classes, counts, strict=True))
        raise InputError(
            f"A detector needs {FEWEST_EVENTS} events of a class or more, and the labels have "
            f"{found}. A recording or a stretch with one label is one event. If it holds many, "
            f"mark each in --labels, or part them with blank lines. {_FOR_STATES}"
        )
    if sizes.sum() > TILED * len(log.x) and not log.is_take.any() and _are_states(log):
        raise InputError(
            f"The labels {listed(classes)} fill the log, and the signal is steady within each, so "
            "they are states and no events. To detect a change, mark its moment in --labels. "
            + _FOR_STATES
        )


def event_warnings(log: EventLog) -> Iterator[str]:
    if log.is_take.all() and _are_states(log):
        yield (
            "The takes are steady from start to end, like pieces of a lasting state, and a "
            f"detector only fires for something that begins and ends. {_FOR_STATES}"
        )


def _are_states(log: EventLog) -> bool:
    """Whether the signal keeps its level and its strength within the events of every class."""
    for each in np.unique(log.classes):
        own = log.events[np.flatnonzero(log.classes == each)[:TAKES_JUDGED]]
        takes = [log.x[a:b][np.isfinite(log.x[a:b]).all(axis=1)] for a, b in own]
        if np.median(own.sizes) < SHORTEST_STATE or not are_steady(takes):
            return False
    return True
