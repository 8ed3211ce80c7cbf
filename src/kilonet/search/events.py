"""Score a stream's events, and choose the rule that fires them."""

from dataclasses import dataclass, replace
from itertools import product
from math import ceil, log2

import numpy as np

from kilonet.data.examples.streams import BRIEF, Spans, Stream
from kilonet.data.examples.takes import LabelledStream, Takes
from kilonet.graph import Model
from kilonet.graph.arrays import Integers, Mask
from kilonet.graph.events import CERTAIN, WAIT, Debounce, Debouncer, Events
from kilonet.graph.inputs import WindowInput
from kilonet.graph.ops.series import Series
from kilonet.results.intervals import count_interval
from kilonet.results.record import EventScore

SHORTEST_STREAM = 2  # windows, to choose a rule on: a single one says nothing about the next
MOST_WINDOWS, FEWEST_WINDOWS, WORK = 4000, 200, 2e9  # of a stream; and their multiplications
SURE = (0, 50, 70, 80, 90, 95, 97, 98, 99)
RESTS = (0, 0.5, 0.75, 1)  # in lengths of the window
AGREEMENTS, MOST_AGREEMENT, LASTING_AGREEMENT = 8, 8, 3
# A few errors must not decide. To double or halve a usual count costs this many, as does to wait
# a whole window, or to be wholly sure.
DOUBLING, WAITING = 0.5, 0.1
STRAY = 5  # errors for an event in a pause, since a device spends most of its life in those
CAUTION = 5  # real noises will mislead it more than these, so its doubt in a pause counts for less


@dataclass(frozen=True)
class Tally:
    """What the events of one stream come to."""

    delays: list[int]  # of each episode that was caught, in samples from its start
    false: int
    repeats: int  # the false events in an episode that was already caught
    strays: int  # the false events in a pause


def play(model: Model, stream: Stream) -> Events:
    """What firmware reports. Both `predict --events` and the score come from here."""
    if not len(stream.windows):
        return Events(*np.zeros((3, 0), np.int64))
    answers, confidence = model.votes(stream.windows)
    debouncer = Debouncer([model.stream_rule()], model.head.silent)
    fired, state = debouncer.run(answers, confidence, stream.restarts)
    return Events(fired[0], state[0], confidence)


def usual_debounce(window: WindowInput, takes: Takes) -> Debounce:
    """Where nothing is held out."""
    overlap = window.length / window.hop
    is_brief = takes.are_brief
    agree = max(round(overlap / 2), 1 if is_brief else LASTING_AGREEMENT)
    return Debounce(agree, 0, 1, ceil(overlap / 2)) if is_brief else Debounce(agree, 0, agree, 0)


def chosen_debounce(model: Model, unseen: Takes) -> Debounce:
    """The rule with the fewest missed and false events, for a model that never saw these takes."""
    assert model.window
    is_sound = any(series.mel for series in model.as_float.find(Series))
    usual, hop, most = usual_debounce(model.window, unseen), model.window.hop, _most_windows(model)
    overlap = model.window.length / model.window.hop
    agreements = np.geomspace(1, max(MOST_AGREEMENT, 1.5 * overlap), AGREEMENTS).round()
    rules = [
        Debounce(agree, sure, release, rest)
        for agree, sure, rest in product(
            sorted({*map(int, agreements), usual.agree}),
            SURE if model.task == "classify" else SURE[:1],
            sorted({ceil(share * overlap) for share in RESTS}),
        )
        for release in sorted({1, agree, 2 * agree})
    ]
    errors = np.zeros(len(rules))
    for labelled in unseen.within(most, hop).streams(hop, SHORTEST_STREAM, most, is_sound):
        if not len(windows := labelled.stream.windows):
            continue
        is_pause = ~labelled.episodes.overlap(_spans_of(labelled.stream)).astype(bool)
        answers, confidence = model.votes(windows)
        confidence = np.where(is_pause, CERTAIN - (CERTAIN - confidence) // CAUTION, confidence)
        debouncer = Debouncer(rules, model.head.silent)
        outcomes = zip(*debouncer.run(answers, confidence, labelled.stream.restarts), strict=True)
        tallies = (_tally(labelled, *each) for each in outcomes)
        errors += [each.false + (STRAY - 1) * each.strays - len(each.delays) for each in tallies]

    def oddness(rule: Debounce) -> float:
        counts = abs(log2(rule.agree / usual.agree)) + abs(log2(rule.release / usual.release))
        waits = abs(rule.rest - usual.rest) / overlap + rule.sure / 100
        return DOUBLING * counts + WAITING * waits

    return rules[np.argmin(errors + list(map(oddness, rules)))]


def with_debounce(model: Model, rule: Debounce) -> Model:
    assert model.window
    return replace(model, input=replace(model.window, debounce=rule))


def score_events(model: Model, takes: Takes) -> EventScore | None:
    """None if the takes are too short to fire."""
    assert model.window
    hop, rate, silent = model.window.hop, model.window.rate, model.head.silent
    every = list(takes.streams(hop, model.window.debounce.agree, _most_windows(model)))
    too_short = int(np.isin(every[0].too_short, silent, invert=True).sum())
    played = [each for each in every if len(each.stream.windows)]
    wanted = [each.is_counted & ~np.isin(each.classes, silent) for each in played]
    episodes = int(sum(each.sum() for each in wanted))
    if not played or (too_short and not episodes):
        return None
    outcomes = (play(model, each.stream) for each in played)
    tallies = [_tally(a, b.fired, b.state) for a, b in zip(played, outcomes, strict=True)]
    delays = [delay for each in tallies for delay in each.delays]
    false = sum(each.false for each in tallies)
    samples = int(sum(each.counted.sizes.sum() for each in played))
    hours = samples / rate / 3600 if rate else None
    low, high = count_interval(false)
    is_joined = [each.is_joined for each in played]
    return EventScore(
        episodes=episodes,
        caught=len(delays),
        false_events=false,
        samples=samples,
        false_per_hour=false / hours if hours else None,
        delay=round(np.median(delays)) if delays else None,
        has_pauses=any(is_joined),
        stream="joined" if all(is_joined) else "partly joined" if any(is_joined) else "own",
        counted=_noun(played, wanted, takes.log.has_intervals),
        repeats=sum(each.repeats for each in tallies),
        too_short=too_short,
        false_per_hour_interval=(low / hours, high / hours) if hours else None,
    )


def _most_windows(model: Model) -> int:
    return int(np.clip(WORK / model.cost.operations, FEWEST_WINDOWS, MOST_WINDOWS))


def _noun(streams: list[LabelledStream], wanted: list[Mask], has_intervals: bool) -> str:
    pairs = [(each, own) for each, own in zip(streams, wanted, strict=True) if own.any()]
    if all(each.is_whole[own].all() for each, own in pairs):
        return "take" if pairs and all(each.is_joined for each, _ in pairs) else "recording"
    return "labelled interval" if has_intervals else "labelled period"


def _spans_of(stream: Stream) -> Spans:
    return Spans(stream.windows.starts, stream.windows.starts + stream.windows.length)


def _tally(labelled: LabelledStream, fired: Integers, state: Integers) -> Tally:
    """An event catches the earliest uncaught episode of its class that its window overlaps."""
    (at,), windows = np.nonzero(fired != WAIT), _spans_of(labelled.stream)
    episodes, own = labelled.episodes, windows[at]
    firsts = np.searchsorted(episodes.ends, own.starts, "right")
    afters = np.searchsorted(episodes.starts, own.ends)
    is_pause = firsts == afters
    afters += _heralds(labelled, at, afters, state)
    counts = labelled.counted.hold((own.starts + own.ends) // 2)
    caught: dict[int, int] = {}
    false = repeats = strays = 0
    for event, (first, after) in enumerate(zip(firsts.tolist(), afters.tolist(), strict=True)):
        alike = [each for each in range(first, after) if labelled.classes[each] == fired[at[event]]]
        if free := [each for each in alike if each not in caught]:
            caught[free[0]] = max(int(own.ends[event] - episodes.starts[free[0]]), 0)
        elif counts[event]:
            false, repeats = false + 1, repeats + bool(alike)
            strays += bool(is_pause[event] and not alike)
    delays = [delay for each, delay in caught.items() if labelled.is_counted[each]]
    return Tally(delays, false, repeats, strays)


def _heralds(labelled: LabelledStream, at: Integers, coming: Integers, state: Integers) -> Mask:
    """Which events come shortly before a lasting state's label does, and hold until then."""
    episodes, windows = labelled.episodes, _spans_of(labelled.stream)
    if not len(episodes):
        return np.zeros(len(at), bool)
    next_one, ends = episodes[coming.clip(max=len(episodes) - 1)], windows.ends[at]
    meets = np.searchsorted(windows.ends, next_one.starts, "right").clip(max=len(state) - 1)
    changes = np.cumsum(labelled.stream.restarts | (np.diff(state, prepend=state[0]) != 0))
    return np.asarray(
        (coming < len(episodes))
        & ~episodes.hold(ends - 1)
        & (
            next_one.sizes
            >= np.maximum(BRIEF * labelled.stream.windows.length, next_one.starts - ends)
        )
        & (windows.ends[meets] > next_one.starts)
        & (changes[meets] == changes[at])
    )
