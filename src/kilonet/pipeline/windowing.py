"""From samples that are already split to the features of their windows."""

from dataclasses import dataclass, replace
from itertools import compress
from statistics import median_low

import numpy as np

from kilonet.data.clock import read_clock
from kilonet.data.examples import Examples
from kilonet.data.names import listed, matches, split_list
from kilonet.data.ranges import Limits, measure_sensors
from kilonet.data.rates import check_against_model, check_one_rate
from kilonet.data.schema import Schema
from kilonet.data.table import Table
from kilonet.data.time_order import sample_order
from kilonet.data.windows import Indices, Windows, cut, sample_places, stretches
from kilonet.errors import InputError
from kilonet.model.signal.features import FORMULAS, Feature, all_features
from kilonet.model.signal.front import LONGEST, LONGEST_HOP, MOST_CHANNELS, SHORTEST, Front
from kilonet.search.problem import Problem

OVERLAPS = 8  # training takes a window this often in each window's length, if the log is short
MOST_WINDOWS = 20_000
# How many times training's largest deviation still gets an answer. A quantity goes wrong sooner
# than a class does. An anomaly model needs no such limit, since it flags those windows itself.
STRONGEST = {"classify": 1.5, "regress": 1.2}
BREAKS = (
    "A new file, group or label, a blank line, a bad row and a gap in the clock all break a "
    "stretch. Use a shorter --window, or --ignore a clock that jumps where no sample is missing."
)


@dataclass(frozen=True)
class WindowOptions:
    length: int
    hop: int | None = None
    rate: float | None = None
    features: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not SHORTEST <= self.length <= LONGEST:
            raise InputError(f"--window takes {SHORTEST} to {LONGEST} samples, not {self.length}.")
        if self.hop is not None and not 1 <= self.hop <= LONGEST_HOP:
            raise InputError(f"--hop takes 1 to {LONGEST_HOP} samples, not {self.hop}.")
        if self.rate is not None and not 0 < self.rate < 1e12:
            raise InputError(f"--rate takes samples a second, not {self.rate}.")
        self.chosen(())

    def chosen(self, features: tuple[Feature, ...]) -> tuple[Feature, ...]:
        def family(kind: str) -> str:
            return "bands" if kind.startswith("band") else kind.lower().replace(" ", "-")

        known = list(dict.fromkeys(map(family, FORMULAS)))
        wanted = [family(name) for name in split_list(self.features)] or known
        if unknown := [name for name in wanted if name not in known]:
            raise InputError(f"There is no feature {unknown[0]!r}. They are {', '.join(known)}.")
        return tuple(feature for feature in features if family(feature.kind) in wanted)


@dataclass(frozen=True)
class Signals:
    front: Front
    train: Windows
    train_answers: np.ndarray
    test: Windows


@dataclass(frozen=True)
class Timing:
    """How a windowed model's logs are read, the same in training and ever after."""

    ignored: tuple[str, ...] = ()  # columns whose jumps are no gaps
    rate: float | None = None  # of the training logs, as they state it or by their own clock
    step: float | None = None  # of their clock, where its unit is unknown
    stated: bool = False  # whether they state the rate, which is then exact

    @classmethod
    def of(cls, table: Table, ignored: tuple[str, ...]) -> "Timing":
        """That of the training logs, which must agree."""
        clock = read_clock(table, ignored)
        check_one_rate(clock, clock.stated)
        if clock.stated:
            return cls(ignored, median_low(clock.stated.values()), clock.step, stated=True)
        return cls(ignored, clock.rate, clock.step)

    def in_order(self, table: Table, group: str | None) -> Table:
        found = matches(group, table.names) if group else []
        column = table.columns[found[0]] if found else None
        return table.reordered(sample_order(table, self.ignored, column))

    def places(self, table: Table) -> Indices:
        clock = read_clock(table, self.ignored)
        check_against_model(clock, self.rate, self.step, clock.stated if self.stated else ())
        return sample_places(table, clock)

    def placed(self, samples: Examples, table: Table) -> Examples:
        """Row numbers become places that jump wherever the signal breaks."""
        return replace(samples, place=self.places(table)[samples.place])


def unused_samples(samples: Examples, length: int) -> str | None:
    stretch = np.bincount(stretches(samples))
    lost = stretch[stretch < length]
    if lost.sum() <= len(samples) / 10:
        return None
    return (
        f"{len(lost)} of {len(stretch)} unbroken stretches, with {lost.sum() / len(samples):.0%} "
        f"of the samples, are shorter than the window and went unused. {BREAKS}"
    )


def featured(
    schema: Schema, train: Examples, test: Examples, limits: Limits, options: WindowOptions
) -> tuple[Problem, Examples, Signals]:
    """The problem in terms of features, the test windows' answers, and the windows themselves."""
    if len(schema.inputs) > MOST_CHANNELS:
        raise InputError(
            f"A window has at most {MOST_CHANNELS} channels. Choose some with --inputs. "
            "If each row holds a whole window, give its length as --window, and --layout."
        )
    length, hop = options.length, options.hop or options.length // 2
    dense = max(min(hop, length // OVERLAPS), len(train) // MOST_WINDOWS)
    windows, examples = cut(train, length, dense)
    _check_enough(schema, train, examples, length)
    channels = measure_sensors(train.x, schema.inputs, schema.input_units, limits)
    regress = schema.task == "regress"
    features = options.chosen(all_features(len(channels), length, with_last=regress))
    if not features:
        raise InputError("Those --features need two channels. Choose others.")
    # A clamped feature would give a quantity that is wrong and looks right.
    front = Front(channels, length, hop, features, options.rate, clamps=not regress)
    x = front.compute(windows)
    if (
        regress and (varies := np.ptp(x, axis=0) > 0).any()
    ):  # a constant would only narrow the guard
        front, x = replace(front, features=tuple(compress(features, varies))), x[:, varies]
    if schema.task in STRONGEST:
        front = front.accepting(windows, STRONGEST[schema.task])
    names = tuple(map(front.name_of, front.features))
    problem = Problem(replace(schema, inputs=names, input_units=()), replace(examples, x=x))
    test_windows, test_examples = cut(test, length, hop)
    return problem, test_examples, Signals(front, windows, examples.y, test_windows)


def _check_enough(schema: Schema, samples: Examples, windows: Examples, length: int) -> None:
    missing = [
        name
        for index, name in enumerate(schema.classes)
        if index not in windows.y and index in samples.y
    ]
    if windows and not missing:
        return
    concerned = np.isin(samples.y, windows.y, invert=True) if missing else slice(None)
    longest = np.bincount(stretches(samples)[concerned]).max(initial=0)
    raise InputError(
        f"No window of {length} samples fits {listed(missing) if missing else 'the log'}: the "
        f"longest unbroken stretch has {longest}. {BREAKS}"
    )
