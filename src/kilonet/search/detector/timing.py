"""How long an event is, and from that how often a detector answers and how long it waits."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil

import numpy as np

from kilonet.errors import InputError
from kilonet.graph.arrays import Doubles, Floats
from kilonet.graph.inputs import LONGEST_FOR_FEATURES
from kilonet.graph.signal.mel import STEP_SECONDS
from kilonet.results.event_runs import LabelledRun
from kilonet.search.detector.problem import DetectionProblem

EVENT_STEPS = 10  # in an event of the usual length
FEWEST_STEPS = 5  # in the usual event of the shortest class
MOST_STEPS = 60  # in a long event. The network's memory and its training grow with them.
LONG = 90  # the percentile of the lengths that the lookahead covers
# Of an event's length. By then its peak has died away, so that its tail is no second one.
PATIENCE = 0.33
WORD_FRAMES = 12  # from this length on, a step of sound has at least two frames
CLOSE = 10  # the percentile of the gaps between points that an event must fit into
SHORTEST_POINT_SECONDS = 0.4  # a label is rarely placed finely enough for a shorter event
LONGEST_POINT_SECONDS, LONGEST_POINT = 5, 500  # or samples, if that is more
MOST_POINTS = 300  # whose surroundings are averaged
RHYTHM = 3  # lengths: points that are usually closer than this follow each other in a rhythm

# A clip's event is where it is louder than its quiet parts by ABOVE_FLOOR. That is never more than
# FAINTEST or less than WEAK below its peak. All are in decibels.
ABOVE_FLOOR, FAINTEST, WEAK = 6, 30, 12
MOTION_BLOCKS = 48  # in a take
MOSTLY_REST = 0.6  # takes of motion are trimmed only if their events fill less than this


@dataclass(frozen=True)
class Timing:
    length: int  # of the usual event, in samples, as is the hop
    hop: int
    lookahead: int  # in steps, as are the next two
    patience: int
    context: int  # that the network should see
    is_rhythmic: bool  # the gaps between events tell something, so they are not made up


def timing_of(problem: DetectionProblem, runs: Sequence[LabelledRun]) -> Timing:
    lengths = np.concatenate([run.ends - run.starts for run in runs])
    classes = np.concatenate([run.classes for run in runs])
    gaps = np.concatenate([np.diff(run.middles) for run in runs])
    gaps, is_point = gaps[gaps > 0], lengths == 1
    if is_point.any():
        around = problem.event_length or _length_around_points(runs, gaps, problem.rate)
        lengths = np.where(is_point, around, lengths)
    if problem.event_length:
        lengths = np.full(len(lengths), problem.event_length)
    usual = [np.median(lengths[classes == each]) for each in np.unique(classes)]
    length, long = float(np.median(usual)), max(np.percentile(lengths, LONG), *usual)
    hop = problem.hop or _hop(problem, min(length / EVENT_STEPS, min(usual) / FEWEST_STEPS), long)
    _check_hop(hop, length, long, problem.hop is not None)
    is_rhythmic = bool(is_point.all() and len(gaps) and np.median(gaps) < RHYTHM * length)
    context = 2.5 * np.median(gaps) if is_rhythmic else long + length
    return Timing(
        round(length),
        hop,
        ceil(long / 2 / hop),
        max(ceil(PATIENCE * length / hop), 2),
        ceil(context / hop),
        is_rhythmic,
    )


def _hop(problem: DetectionProblem, wanted: float, long: float) -> int:
    """For sound, a whole number of frames."""
    unit = round(STEP_SECONDS * problem.rate) if problem.is_sound and problem.rate else 1
    least = 2 if problem.is_sound and long >= WORD_FRAMES * unit else 1
    count = max(round(wanted / unit), ceil(long / MOST_STEPS / unit), least)
    return unit * min(count, max(LONGEST_FOR_FEATURES // unit, 1))


def _check_hop(hop: int, length: float, long: float, is_given: bool) -> None:
    least, most = ceil(long / MOST_STEPS), min(max(int(length) // 2, 1), LONGEST_FOR_FEATURES)
    if least > LONGEST_FOR_FEATURES:
        raise InputError(
            f"Events of {long:,.0f} samples are too long for a detector. Log at a lower rate, or "
            "treat them as states that last, with --task classify and a --window."
        )
    if is_given and not least <= hop <= max(most, least):
        raise InputError(
            f"A --hop of {hop} does not suit events of about {length:.0f} samples. Give "
            f"{least} to {max(most, least)}, or leave it out."
        )


def _length_around_points(runs: Sequence[LabelledRun], gaps: np.ndarray, rate: float | None) -> int:
    """As far as the signal changes unusually fast around a point, but not up to the next.

    Its distance from the usual level would not do: an event may leave another level behind.
    """
    room = np.percentile(gaps, CLOSE) if len(gaps) else np.median([len(run.x) for run in runs])
    room = min(room, max(LONGEST_POINT_SECONDS * (rate or 0), LONGEST_POINT))
    half = max(int(room) // 2, 1)
    lag = max(half // MOTION_BLOCKS, 1)
    points = [(run, at) for run in runs for at in run.middles.tolist()]
    strength = np.zeros(2 * half + 1)
    for run, at in points[:: ceil(len(points) / MOST_POINTS)]:
        around = run.x[np.clip(np.arange(-half - lag, half + lag + 1) + at, 0, len(run.x) - 1)]
        changes = np.square(around[2 * lag :] - around[: -2 * lag], dtype=np.float64)
        # Each point and channel has one vote, or a few jolts would decide.
        strength += (changes / np.maximum(changes.mean(axis=0), 1e-300)).sum(axis=1)
    by_distance = strength[half:] + strength[half::-1]
    usual = by_distance[half // 2 :].mean()
    within = np.cumsum(by_distance - usual)
    reach = int(np.argmax(within >= 0.9 * within.max()))
    if within[reach] <= usual * (reach + 1):  # not even twice as strong
        reach = half
    least = max(SHORTEST_POINT_SECONDS * (rate or 0), EVENT_STEPS)
    return max(round(min(room, max(2.5 * reach, least))), 2)


def trimmed(problem: DetectionProblem) -> list[LabelledRun]:
    """A clip may hold its event anywhere, among silence or rest. This narrows its label to it."""
    runs, spans = list(problem.runs), np.array([each.span for each in problem.sensors], np.float32)
    found = {
        at: _active_part(run.x / spans, problem.rate if problem.is_sound else None)
        for at, run in enumerate(runs)
        if run.is_clip and len(run.starts) == 1 and run.ends[0] - run.starts[0] == len(run.x)
    }
    shares = [(end - start) / len(runs[at].x) for at, (start, end) in found.items()]
    if shares and (problem.is_sound or np.median(shares) < MOSTLY_REST):
        for at, (start, end) in found.items():
            runs[at] = replace(runs[at], starts=np.array([start]), ends=np.array([end]))
    return runs


def _active_part(x: Floats, sound_rate: float | None) -> tuple[int, int]:
    block = round(STEP_SECONDS * sound_rate) if sound_rate else max(len(x) // MOTION_BLOCKS, 1)
    lag = 1 if sound_rate else block
    if (count := (len(x) - lag) // block) < FEWEST_STEPS:
        return 0, len(x)
    changes = np.square(x[lag:] - x[:-lag])[: count * block].reshape(count, -1)
    levels: Doubles = 10 * np.log10(changes.mean(axis=1, dtype=np.float64) + 1e-30)
    floor, peak = np.sort(levels)[[count // 10, -1]]
    total = np.cumsum(
        np.maximum(levels - np.clip(floor + ABOVE_FLOOR, peak - FAINTEST, peak - WEAK), 0)
    )
    first, last = np.searchsorted(total, [0.01 * total[-1], 0.99 * total[-1]]).tolist()
    return max((first - 1) * block, 0), min((last + 2) * block + lag, len(x))
