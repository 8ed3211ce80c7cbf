"""Score the device's learning: each new group teaches from its first takes, and the rest score."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from kilonet.graph import UNKNOWN, Model
from kilonet.graph.adaptation.adapter import Adapter
from kilonet.graph.adaptation.examples import Examples
from kilonet.graph.arrays import Integers
from kilonet.graph.indices import evenly_spread, ranks_in_groups
from kilonet.graph.op import Tensor
from kilonet.jobs.robustness import affordable_calls, answers_of, score_answers, thinned
from kilonet.jobs.scoring import learnt_answers
from kilonet.results.adapting import AdaptedScore, AdaptingCurve
from kilonet.results.model_file import SavedModel
from kilonet.results.scores import Origins, TestSet, is_healthy

COUNTS = {
    "classify": (1, 2, 3, 5, 10),
    "regress": (1, 2, 3, 5, 10, 20),
    "anomaly": (10, 20, 50, 100, 200, 500, 1000),
}
# Python learns about so many examples in a second or two. That limits the number of groups.
MOST_LESSONS = {"classify": 400, "regress": 2000, "anomaly": 4000}
# The scored rows cost as much as so many disturbed copies of the test, within these ends.
COPIES, FEWEST_ROWS, MOST_ROWS = 4, 200, 4000
ARENA_COST = 3  # a network of images runs again for each point, where others run once
FEWEST_SCORED = 5  # rows of a group


@dataclass(frozen=True, eq=False)
class _Trial:
    """One group's rows of the test."""

    lessons: Integers  # in the order in which the device gets them
    ranks: Integers  # how many lessons come before each; for classes, of its class
    scored: Integers
    is_cut: bool

    @property
    def depth(self) -> int:
        """The examples that it has; for classes, that most of the shown ones have."""
        counts = np.bincount(self.ranks)
        return int(np.sum(2 * counts > counts[:1])) * (len(self.scored) >= FEWEST_SCORED)


def with_adapting_curve(saved: SavedModel, test: TestSet | None) -> SavedModel:
    """A model that has learnt gets none: nothing says which groups it has met since training."""
    model, curve = saved.model, None
    if test and model.adaptation and not model.has_learnt:
        curve = adapting_curve(saved, test, test.origins)
    return replace(saved, training=replace(saved.training, adapting=curve))


def adapting_curve(saved: SavedModel, test: TestSet, origins: Origins | None) -> AdaptingCurve:
    model = saved.model
    if not origins or origins.groups is None:
        return AdaptingCurve("no-groups")
    if not len(new := np.setdiff1d(origins.groups, origins.known)):
        return AdaptingCurve("known-groups")
    members = [np.flatnonzero(origins.groups == at) for at in new]
    if model.task == "classify":  # a background's files may be groups of their own, and no people
        members = [rows for rows in members if np.ptp(test.y[rows])] or members
    trials = [_trial(model, test.y, origins, rows) for rows in members]
    depths = sorted(each.depth for each in trials if each.depth >= COUNTS[model.task][0])
    if not depths:
        is_single = model.task == "classify" and not any(len(each.lessons) for each in trials)
        return AdaptingCurve("single-takes" if is_single else "too-few")
    most = depths[len(depths) // 2]
    counts = [*(count for count in COUNTS[model.task] if count < most), most]
    trials = _affordable(model, test.y, trials, counts[-1])
    answers = zip(*(_answers(model, test, each, counts) for each in trials), strict=True)
    y, learnt = (
        np.concatenate([test.y[each.scored] for each in trials]),
        learnt_answers(saved, test),
    )
    points = tuple(
        adapted_score(model, count, np.concatenate(own), y, learnt)
        for count, own in zip((0, *counts), answers, strict=True)
    )
    is_cut = any(each.is_cut for each in trials)
    return AdaptingCurve(None, points, len(trials), len(members), len(y), is_cut)


def adapted_score(
    model: Model, examples: int, answers: Tensor, y: Tensor, learnt: Tensor
) -> AdaptedScore:
    if model.task != "anomaly":
        found = score_answers(model, answers, y, learnt)
        return AdaptedScore(examples, found.score, found.unknown)
    healthy = is_healthy(y, model.dataset.classes, model.dataset.normal)
    return AdaptedScore(
        examples,
        score_answers(model, answers[healthy], y, learnt).score if healthy.any() else None,
        float(np.mean(answers == UNKNOWN)),
        None if healthy.all() else float(np.mean(answers[~healthy] == 1)),
    )


def _trial(model: Model, y: Tensor, origins: Origins, rows: Integers) -> _Trial:
    most, is_cut = COUNTS[model.task][-1], False
    if model.task == "classify":
        classes = (rows[y[rows] == label] for label in range(len(model.classes)))
        parts = [_from_first_takes(own, origins.takes[own], most) for own in classes]
        lessons = np.concatenate(parts)
        ranks = ranks_in_groups(y[lessons])
        order = np.argsort(ranks, kind="stable")  # the user shows each class in turn
        lessons, ranks = lessons[order], ranks[order]
    else:
        lessons, is_cut = _from_first_half(model, y, origins.takes, rows)
        ranks = np.arange(len(lessons))
    if is_cut:  # the healthy rows or the numbers that follow are of the same take
        first_part = (origins.takes[rows] == origins.takes[lessons[0]]) & (rows <= lessons[-1])
        is_used = first_part | origins.overlap(rows, lessons)
    else:
        is_used = np.isin(origins.takes[rows], origins.takes[lessons])
    scored = rows[~is_used & ~np.isin(origins.originals[rows], origins.originals[lessons])]
    if model.task == "anomaly" and not _healthy(model, y, scored).size:
        scored = scored[:0]
    return _Trial(lessons, ranks, scored, is_cut)


def _from_first_takes(rows: Integers, takes: Integers, most: int) -> Integers:
    """Of one class. Up to half of its takes give examples, in turn."""
    numbers = np.unique(takes)
    first = [rows[takes == take] for take in numbers[: min(len(numbers) // 2, most)]]
    if not first:
        return rows[:0]
    picked = [own[thinned(own, -(-most // len(first)))] for own in first]
    turns = np.concatenate([np.arange(len(own)) for own in picked])
    return np.concatenate(picked)[np.argsort(turns, kind="stable")][:most]


def _from_first_half(
    model: Model, y: Tensor, takes: Integers, rows: Integers
) -> tuple[Integers, bool]:
    """And whether a single take had to be cut in two.

    A machine's normal is learnt from rows as they come. Reference readings lie apart, since
    neighbours would say the same.
    """
    most, is_anomaly = COUNTS[model.task][-1], model.task == "anomaly"
    rows = _healthy(model, y, rows) if is_anomaly else rows
    if not len(first := rows[: len(rows) // 2]):
        return first, False
    if not (is_cut := bool(takes[rows[0]] == takes[rows[-1]])):
        first = first[takes[first] != takes[rows[-1]]]
    return first[:most] if is_anomaly else first[evenly_spread(len(first), most)], is_cut


def _healthy(model: Model, y: Tensor, rows: Integers) -> Integers:
    return rows[is_healthy(y[rows], model.dataset.classes, model.dataset.normal)]


def _affordable(model: Model, y: Tensor, trials: list[_Trial], depth: int) -> list[_Trial]:
    """Some of the groups that have so many examples, and some of their rows."""
    trials = [each for each in trials if each.depth >= depth]
    lessons = max(int(np.sum(each.ranks < depth)) for each in trials)
    chosen = evenly_spread(len(trials), max(MOST_LESSONS[model.task] // lessons, 1))
    rows = int(np.clip(COPIES * affordable_calls(model), FEWEST_ROWS, MOST_ROWS))
    rows //= ARENA_COST if model.in_arena else 1
    share = max(rows // len(chosen), FEWEST_SCORED)

    def fewer(scored: Integers) -> Integers:
        """False alarms need their rows, however many faults there are."""
        healthy = _healthy(model, y, scored) if model.task == "anomaly" else scored
        parts = [own for own in (healthy, np.setdiff1d(scored, healthy)) if len(own)]
        return np.concatenate([own[thinned(y[own], share // len(parts))] for own in parts])

    return [replace(trials[at], scored=fewer(trials[at].scored)) for at in chosen]


def _answers(model: Model, test: TestSet, trial: _Trial, counts: list[int]) -> Iterator[Tensor]:
    """For the scored rows: before any example, and then after each count of them."""
    adapter, is_shown = model.adapter(), trial.ranks < counts[-1]
    lessons, ranks = trial.lessons[is_shown], trial.ranks[is_shown]
    shown, x = _observed(adapter, test, lessons), test.x[trial.scored]
    scored = None if model.in_arena else _observed(adapter, test, trial.scored)
    before = answers_of(model, test.x)[trial.scored] if model.has_history else answers_of(model, x)
    yield before
    answer = model.head.forward if model.task == "regress" else model.head.classify
    for start, end in zip((0, *counts), counts, strict=False):
        now = np.flatnonzero((start <= ranks) & (ranks < end))
        y = None if model.task == "anomaly" else test.y[lessons[now]]
        adapter.learn(_some(shown, now), adapter.labels(y, len(now), as_integers=False))
        if not adapter.examples:
            yield before
        else:
            yield answer(adapter.outputs_for(scored, x)) if scored else answers_of(adapter.model, x)


def _some(seen: Examples, rows: Integers) -> Examples:
    plain = seen.plain and seen.plain.take(rows)
    return Examples(seen.values[rows], seen.outputs[rows], seen.usable[rows], plain)


def _observed(adapter: Adapter, test: TestSet, rows: Integers) -> Examples:
    model = adapter.base
    if model.has_history:  # which needs every row in turn
        return _some(adapter.kind.observe(model, test.x, as_integers=False), rows)
    return adapter.kind.observe(model, test.x[rows], as_integers=False)
