"""From some runs to the streams that a detector trains on, and those that it is judged on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from kilonet.graph.arrays import Doubles, Floats
from kilonet.results.event_runs import LabelledRun
from kilonet.search.detector.joining import Joiner, takes_of
from kilonet.search.detector.made_up_motion import made_up_motion, sensor_noise
from kilonet.search.detector.reader import Reader
from kilonet.search.detector.reshaping import reshaped
from kilonet.search.detector.tape import Source, Tape, event_powers
from kilonet.search.signals.distortion import log_uniform
from kilonet.search.signals.made_up_sound import SCENE_FRAMES, made_up_sound, white_noise

# How often a view comes from each kind of stream, among those that there are.
NEAR_EVENTS, ANYWHERE, JOINED, BACKGROUND = 0.3, 0.15, 0.3, 0.15
# Of all views. A pulse takes many shapes, so made-up ones would cost real events.
MADE_UP, MADE_UP_FOR_PULSE = 0.2, 0.03

RESHAPED, SHAPES = 0.3, 3  # for a pulse: that chance, and the copies of each stream
MADE_UP_LENGTHS = 20_000  # of an event, in training
HELD_OUT = 0.06  # of the made-up streams are for validation
JOINED_TAKES, FEWEST_PASSES = 3000, 3
MOST_BYTES = 40_000_000  # of a tape, for the made-up streams, and again for the joined ones
LOUDNESS = (0.003, 10)  # the power of a made-up sound, beside that of an event
LIKE_LOUDNESS = (
    1.0  # the deviation of the logarithm of the power, among neighbours in a sorted pass
)


def _most_rows(reader: Reader) -> int:
    """A tape has three more floats for each."""
    return MOST_BYTES // (4 * (len(reader.scales) + 3))


def background(x: Floats) -> LabelledRun:
    none = np.zeros(0, np.int64)
    return LabelledRun(x, none, none, none)


@dataclass(frozen=True, eq=False)
class Material:
    """What all the folds share. Everything is counted in the reader's rows."""

    reader: Reader
    made_up: Floats
    held_made_up: Floats
    white: Floats  # for pauses
    noise: Floats  # that views add
    seed: int

    @classmethod
    def of(
        cls, reader: Reader, runs: Sequence[LabelledRun], rate: float | None, span: int, seed: int
    ) -> Self:
        """`span` is the most rows in a view."""
        rng, inputs = np.random.default_rng([seed, 0]), len(reader.scales)
        rows = max(min(MADE_UP_LENGTHS * reader.length, _most_rows(reader)), 4 * span)
        if reader.logarithm:
            assert rate
            noise, white = made_up_sound(reader, rate, rows, rng), white_noise(reader, rng)
            powers = np.concatenate([event_powers(run) for run in runs])
            count = len(noise) // SCENE_FRAMES
            levels = rng.choice(powers, count) * log_uniform(rng, *LOUDNESS, count)
            made_up = noise * np.repeat(levels.astype(np.float32), SCENE_FRAMES)[:, None]
        else:
            made_up, noise = (
                made_up_motion(reader, runs, rows, rng),
                sensor_noise(reader, span, rng),
            )
            white = rng.standard_normal((4 * reader.length + span, inputs), np.float32)
        held = int(HELD_OUT * len(made_up))
        return cls(reader, made_up[held:], made_up[:held], white, noise, seed)

    @property
    def made_up_share(self) -> float:
        return MADE_UP_FOR_PULSE if self.reader.is_pulse else MADE_UP

    def tape(self, runs: Sequence[LabelledRun]) -> Tape:
        """Each event of a class that is n times rarer is shown the root of n times as often."""
        reader, rng = self.reader, np.random.default_rng([self.seed, 1])
        counts = np.bincount(np.concatenate([run.classes for run in runs]))
        chances = np.maximum(counts, 1) ** -0.5
        streams = [run for run in runs if len(run.classes) and not run.is_clip]
        quiet = [run for run in runs if not len(run.classes)]
        sources = [Source(streams, NEAR_EVENTS, ANYWHERE), Source(quiet, 0, BACKGROUND)]
        if takes := self._takes(runs, rng):
            others = [self.made_up, *([np.concatenate([run.x for run in quiet])] if quiet else [])]
            joined = Joiner(reader, self.white, others, rng).joined(takes)
            share = JOINED + NEAR_EVENTS * (not streams)
            sources.append(Source([joined], share * 3 / 4, share / 4))
        if reader.is_pulse:
            copies = _most_rows(reader) // sum(len(run.x) for run in streams)
            shapes = [
                reshaped(run, reader.length, rng)
                for run in streams * int(np.clip(copies, 1, SHAPES))
            ]
            sources.append(Source(shapes, RESHAPED, 0))
        real = sum(each.near_events + each.anywhere for each in sources if each.runs)
        share = self.made_up_share
        sources.append(Source([background(self.made_up)], 0, real * share / (1 - share)))
        return Tape.of(reader, sources, chances, self._noise_with(quiet))

    def plain_tape(self, streams: Sequence[LabelledRun]) -> Tape:
        """Of these alone."""
        evenly = np.ones(1 + max(run.classes.max(initial=0) for run in streams))
        return Tape.of(self.reader, [Source(streams, NEAR_EVENTS, ANYWHERE)], evenly, self.noise)

    def held_streams(self, runs: Sequence[LabelledRun]) -> list[LabelledRun]:
        """Real streams stay as they are, and the clips become one more."""
        rng, clips = np.random.default_rng([self.seed, 2]), [run for run in runs if run.is_clip]
        streams = [run for run in runs if not run.is_clip]
        if clips:
            shuffled = [clips[at] for at in rng.permutation(len(clips))]
            streams.append(Joiner(self.reader, self.white, [], rng).joined(shuffled))
        return streams

    def _takes(self, runs: Sequence[LabelledRun], rng: np.random.Generator) -> list[LabelledRun]:
        """Several passes over every take, in the order of joining."""
        reader = self.reader
        cut = [run for run in runs if run.is_clip or not reader.timing.is_rhythmic]
        if not (takes := [take for run in cut for take in takes_of(run, reader.length)]):
            return []
        each = np.mean([len(take.x) for take in takes]) + reader.length
        count = int(min(max(JOINED_TAKES, FEWEST_PASSES * len(takes)), _most_rows(reader) / each))
        passes = [rng.permutation(len(takes)) for _ in range(max(count // len(takes), 1))]
        if reader.logarithm:  # A view's background suits its faintest event.
            logs: Doubles = np.log([1 + take.x.sum(axis=1).max() for take in takes])
            for order in passes[1::2]:
                order[:] = np.argsort(logs + rng.normal(0, LIKE_LOUDNESS, len(takes)))
        return [takes[at] for at in np.concatenate(passes)]

    def _noise_with(self, quiet: Sequence[LabelledRun]) -> Floats:
        """Sounds add up, so an event may have a real background behind it as often as any other."""
        if not (quiet and self.reader.logarithm):
            return self.noise
        parts = [run.x / max(np.percentile(run.x.sum(axis=1), 95), 1) for run in quiet]
        real = np.concatenate(parts, dtype=np.float32)
        rows = np.arange(max(len(real), len(self.noise))) % len(real)
        return np.concatenate([self.noise, real[rows]])
