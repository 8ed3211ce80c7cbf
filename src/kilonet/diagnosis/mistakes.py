"""Where in the test's files the model errs."""

import numpy as np

from kilonet.graph import UNKNOWN, Model
from kilonet.graph.arrays import Integers
from kilonet.results.misses import Misses, misses_of
from kilonet.results.record import FileMistakes, MistakeRun, Mistakes
from kilonet.results.scores import Places, TestSet

MOST_LISTED = 100  # runs, and files


def find_mistakes(model: Model, test: TestSet) -> Mistakes | None:
    if not (places := test.places):
        return None
    misses = misses_of(model, test)
    rows, starts = _runs(misses, places, test.y if model.classes else misses.truth)
    sizes = np.diff(starts, append=len(rows))
    badness = np.maximum.reduceat(misses.badness[rows], starts) if len(rows) else sizes
    ranked = np.lexsort((-badness, -sizes) if model.classes else (-badness,))[:MOST_LISTED]
    runs = (rows[starts[at] : starts[at] + sizes[at]] for at in ranked)
    return Mistakes(
        rows=len(rows),
        run_count=len(starts),
        runs=tuple(_described(run, model, test, misses) for run in runs),
        files=_by_file(places, rows),
    )


def _runs(misses: Misses, places: Places, kinds: Integers) -> tuple[Integers, Integers]:
    """The wrong rows by file and line, and where among them each run of one mistake starts."""
    order = np.lexsort((places.line, places.file))
    steps = np.diff(places.line[order])
    step = steps[steps > 0].min() if (steps > 0).any() else 1  # such as 2 in a double-spaced log
    positions = np.flatnonzero(misses.is_wrong[order])
    rows = order[positions]
    is_start = np.ones(len(rows), bool)
    is_start[1:] = np.diff(positions) > 1
    is_start[1:] |= places.line[rows[1:]] - places.last_line[rows[:-1]] > step
    for marks in (places.file, kinds, misses.answer):
        is_start[1:] |= np.diff(marks[rows]) != 0
    return rows, np.flatnonzero(is_start)


def _described(run: Integers, model: Model, test: TestSet, misses: Misses) -> MistakeRun:
    places, worst = test.places, run[misses.badness[run].argmax()]
    assert places
    truth, answer, error = misses.truth[worst], misses.answer[worst], None
    if model.task == "regress":
        label, answers = model.targets[truth].name, [""]
        if answer != UNKNOWN:
            error = float(f"{test.values(model)[worst, truth] - test.y[worst, truth]:.4g}")
    else:
        kinds = model.dataset.classes or ["normal"]
        label = kinds[test.y[worst]] if test.y[worst] < len(kinds) else "a class not in training"
        answers = model.classes
    return MistakeRun(
        file=places.files[places.file[worst]],
        line=int(places.line[run[0]]),
        last_line=int(places.last_line[run].max()),
        worst_line=int(places.line[worst]),
        rows=len(run),
        label=label,
        answer=model.head.refusal if answer == UNKNOWN else answers[answer],
        error=error,
    )


def _by_file(places: Places, wrong_rows: Integers) -> tuple[FileMistakes, ...]:
    rows = np.bincount(places.file)
    wrong = np.bincount(places.file[wrong_rows], minlength=len(rows))
    ranked = np.argsort(-wrong, kind="stable")[: min(np.count_nonzero(wrong), MOST_LISTED)]
    return tuple(FileMistakes(places.files[at], int(rows[at]), int(wrong[at])) for at in ranked)
