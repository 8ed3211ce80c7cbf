"""Whether a model has already met the logs that score it."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from kilonet.data.examples.excerpts import holds_any
from kilonet.data.prepare.groups import met_again
from kilonet.data.table.names import listed
from kilonet.graph.arrays import Floats
from kilonet.jobs.data import Log
from kilonet.results.record import Logs


def met_before(path: Path, log: Log) -> Iterator[str]:
    """The very files of training, or its people and machines."""
    logs = log.saved.training.logs
    if log.trained_on:
        others = "pictures" if log.spec.has_pictures else "logs"
        yield (
            f"{path} was trained on {listed(log.table.files[at] for at in log.trained_on)}, "
            f"so its score here is too good. Give {others} that it never saw."
        )
    elif shared := met_again(logs.groups, log.table, logs.group, "these logs"):
        yield shared


def namesakes(
    path: Path, logs: Logs, files: Sequence[str], readings: Callable[[int], Floats] | None
) -> Iterator[str]:
    """Of logs named like training's: those that share rows with it, and those that may.

    `readings` gives those of a file. An empty name stands for a file that was trained on.
    """
    trained, copies, doubtful = set(logs.files) - set(logs.test_files), [], []
    for at, file in enumerate(files):
        if (name := Path(file).name) not in logs.files:
            continue
        if readings and name in logs.excerpts:
            if holds_any(readings(at), logs.excerpts[name]):
                copies.append(file)
        elif name in trained:
            doubtful.append(file)
    if copies:
        yield (
            f"{path} was trained on a log of the same name as {listed(copies)}, "
            "and the two share rows, so the score is too good. Give logs that it never saw."
        )
    if doubtful:
        yield (
            f"{path} was trained on another log of the same name as "
            f"{listed(doubtful)}. If that has only grown or been cut, the score is too good."
        )
