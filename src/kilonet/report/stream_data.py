"""The few stretches of a detector's test that the page draws."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice, zip_longest

import numpy as np

from kilonet.graph import Model
from kilonet.graph.detection import SMOOTHING, WHOLE
from kilonet.graph.events import CERTAIN
from kilonet.graph.serial import stored
from kilonet.report.detections import place
from kilonet.report.window_data import (
    MOST_CHANNELS,
    MOST_MISTAKES,
    Trace,
    even_parts,
    trace_of,
    varied,
)
from kilonet.results.event_scores import Played, StreamTest

MOST_STRETCHES = 3
EVENTS_SHOWN = 8  # in a stretch, so that each has room for its name on a phone
SHORTEST, LONGEST, CLOSE_UP = 8, 40, 4  # in events' lengths
WIDEST = 1000  # points in a picture


@dataclass(frozen=True)
class Mark:
    """A label, or an event that fired. Its ends are shares of the stretch."""

    start: float = stored("start")
    end: float = stored("end")
    name: str = stored("name")
    outcome: str = stored("outcome")  # caught, missed, false, or uncounted for lack of room


@dataclass(frozen=True)
class Stretch:
    title: str = stored("title")
    place: str = stored("place")
    samples: int = stored("samples")
    traces: tuple[Trace, ...] = stored("traces")
    probability: tuple[int, ...] = stored("probability")  # percent, of the likeliest class
    labels: tuple[Mark, ...] = stored("labels")
    events: tuple[Mark, ...] = stored("events")


class StretchPicker:
    def __init__(self, model: Model, test: StreamTest) -> None:
        self.model, self.played = model, test.played(model)
        self.length = max(model.detection.event_length, model.input.shape[0])
        self.names = (*model.classes, "unseen")

    def evenly(self) -> tuple[Stretch, ...]:
        """Spread over the test's labels, whatever the detector made of them."""
        runs = [each.stream.run for each in self.played]
        gaps = np.concatenate([np.diff(run.middles) for run in runs])
        span = EVENTS_SHOWN * np.median(gaps) if len(gaps) else 0
        samples = int(np.clip(span, SHORTEST * self.length, LONGEST * self.length))
        starts = [(at, start) for at, run in enumerate(runs) for start in run.starts.tolist()]
        starts, shown = starts or [(at, 0) for at in range(len(runs))], []
        drawn_to = (0, 0)
        for part in range(MOST_STRETCHES):
            at, label = starts[part * len(starts) // MOST_STRETCHES]
            start = max(min(label - self.length // 2, len(runs[at].x) - samples), 0)
            if (at, start) >= drawn_to:
                played, drawn_to = self.played[at], (at, start + samples)
                is_joined = played.stream.is_joined
                title = "Joined takes" if is_joined else "As recorded"
                named = label if is_joined else start  # a made-up pause has no place
                shown.append(self._stretch(played, start, samples, named, title))
        return tuple(shown)

    def mistakes(self) -> tuple[Stretch, ...]:
        """The first misses and the surest false events in turn, of as many kinds as there are."""
        false = [each[1:] for each in sorted(self._false_events(), key=lambda each: -each[0])]
        both = (varied(each, lambda mistake: mistake[2]) for each in (self._misses(), false))
        in_turn, samples = filter(None, chain(*zip_longest(*both))), CLOSE_UP * self.length
        return tuple(
            self._stretch(played, middle - samples // 2, samples, middle, title)
            for played, middle, title in islice(in_turn, MOST_MISTAKES)
        )

    def _misses(self) -> Iterator[tuple[Played, int, str]]:
        for each in self.played:
            run = each.stream.run
            middles = run.middles
            for event in np.flatnonzero(each.has_room & ~each.is_caught):
                fired = each.found.classes[each.meets == event]
                fate = f"taken for {self._name(fired[0])}" if len(fired) else "missed"
                yield each, int(middles[event]), f"{self._name(run.classes[event])}, {fate}"

    def _false_events(self) -> Iterator[tuple[int, Played, int, str]]:
        """Without those that a miss already shows."""
        for each in self.played:
            found, is_shown = each.found, np.append(~each.is_caught, False)[each.meets]
            for at in np.flatnonzero((each.catches < 0) & ~is_shown):
                title = f"{self._name(found.classes[at])}, false"
                yield int(found.confidence[at]), each, int(found.middles[at]), title

    def _stretch(self, played: Played, start: int, samples: int, named: int, title: str) -> Stretch:
        """Its place is that of the sample `named`."""
        run, found = played.stream.run, played.found
        start = max(min(start, len(run.x) - samples), 0)
        end = min(start + samples, len(run.x))

        def marks(*columns: Sequence[int] | np.ndarray) -> tuple[Mark, ...]:
            return tuple(
                Mark(share(low), share(high), self._name(label), str(outcome))
                for low, high, label, outcome in zip(*columns, strict=True)
                if high > start and low < end
            )

        def share(sample: int) -> float:
            return round(float(np.clip((sample - start) / (end - start), 0, 1)), 4)

        fates = np.select([played.is_caught, played.has_room], ["caught", "missed"], "uncounted")
        verdicts = np.where(played.catches < 0, "false", "caught")
        where = played.stream.place(max(named, 0))
        return Stretch(
            title,
            place(where.file, where.line, where.seconds),
            end - start,
            self._traces(run.x[start:end]),
            self._probability(played, start, end),
            marks(run.starts, run.ends, run.classes, fates),
            marks(found.middles, found.middles + 1, found.classes, verdicts),
        )

    def _traces(self, x: np.ndarray) -> tuple[Trace, ...]:
        """Of the first channels. A reading that the guard refuses must not flatten the others."""
        model, mel = self.model, getattr(self.model.window_op, "mel", None)
        x = np.clip(np.nan_to_num(x), *np.transpose(model.accepted)).astype(np.float32)
        mel = mel if mel and len(x) >= mel.frame else None
        channels = range(min(x.shape[1], MOST_CHANNELS))
        return tuple(trace_of(model, mel, x[:, at], at, WIDEST) for at in channels)

    def _probability(self, played: Played, start: int, end: int) -> tuple[int, ...]:
        """Each step's is drawn where its event would lie, as `predict --events` places one."""
        head, hop = self.model.detection, self.model.input.shape[0]
        samples, percents = np.arange(start, end), np.zeros(end - start, np.int64)
        for first, smoothed in played.heard:
            steps = (samples - first) // hop + head.lookahead + len(SMOOTHING) // 2
            inside = (samples >= first) & (steps < len(smoothed))
            percents[inside] = smoothed[steps[inside]].max(axis=1, initial=0) * CERTAIN // WHOLE
        return tuple(int(part.max()) for part in even_parts(percents, WIDEST))

    def _name(self, label: int) -> str:
        return self.names[min(label, len(self.names) - 1)]
