"""Whether a model has already met the logs that score it."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from kilonet.data.examples.excerpts import holds_any
from kilonet.data.prepare.groups import met_again
from kilonet.data.table.names import listed
from kilonet.graph.arrays import Floats
from kilonet.jobs.data import Log
from kilonet.results.record import Logs, Training


def met_before(path: Path, log: Log) -> Iterator[str]:
    """The very files that it learnt from, or training's people and machines."""
    logs, others = log.saved.training.logs, "pictures" if log.spec.has_pictures else "logs"
    for how, learnt in log.saved.training.learnt_from.items():
        if files := [log.table.files[at] for at in log.files_among(learnt)]:
            yield (
                f"{path} was {how} on {listed(files)}, "
                f"so its score here is too good. Give {others} that it never saw."
            )
    if not log.trained_on and (
        shared := met_again(logs.groups, log.table, logs.group, "these logs")
    ):
        yield shared


def namesakes(
    path: Path, training: Training, files: Sequence[str], readings: Callable[[int], Floats] | None
) -> Iterator[str]:
    """Of logs named like those it learnt from: those that share rows with it, and those that may.

    `readings` gives those of a file. An empty name stands for a file that was trained on.
    """
    for how, logs in training.learnt_from.items():
        yield from _namesakes(f"{path} was {how}", logs, files, readings)


def _namesakes(
    subject: str, logs: Logs, files: Sequence[str], readings: Callable[[int], Floats] | None
) -> Iterator[str]:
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
            f"{subject} on a log of the same name as {listed(copies)}, "
            "and the two share rows, so the score is too good. Give logs that it never saw."
        )
    if doubtful:
        yield (
            f"{subject} on another log of the same name as "
            f"{listed(doubtful)}. If that has only grown or been cut, the score is too good."
        )
