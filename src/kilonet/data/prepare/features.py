"""From samples that are already split to the features of their windows."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field, replace

import numpy as np

from kilonet.data.examples import Examples
from kilonet.data.examples.ranges import guarding_of, measure_sensors
from kilonet.data.examples.schema import Schema
from kilonet.data.examples.streams import LabelledLog
from kilonet.data.examples.takes import Takes
from kilonet.data.examples.windows import BREAKS, Windows, cut, stretches
from kilonet.data.prepare.record import PreparationRecord
from kilonet.data.prepare.stuck import stuck_groups
from kilonet.data.prepare.tilt import TiltedWindows, tilted, with_room_to_tilt
from kilonet.data.prepare.window_size import check_window_size
from kilonet.data.table.names import listed, split_list
from kilonet.errors import InputError
from kilonet.graph.arrays import Floats
from kilonet.graph.inputs import LONGEST_FOR_FEATURES, MOST_CHANNELS, WindowInput
from kilonet.graph.ops.features import Features
from kilonet.graph.signal.features import FORMULAS, Feature, all_features, family
from kilonet.graph.signal.mel import FRAME_SECONDS, Mel
from kilonet.graph.signal.sums import USUAL_BANDS
from kilonet.options import DataOptions, Limits

OVERLAPS = 8  # training takes a window this often in each window's length, if the log is short
MOST_WINDOWS, MOST_SAMPLES = 20_000, 82_000_000  # in all of them together
PAIRING_WINDOWS = 200
# From this rate on, convolutions read log-mel frames, if the window holds so many side by side.
SOUND_HERTZ, FEWEST_FRAMES = 4000, 4
# How many times training's largest deviation still gets an answer. A quantity goes wrong sooner
# than a class does. An anomaly model needs no such limit, since it flags those windows itself.
STRONGEST = {"classify": 1.5, "regress": 1.2}
# An anomaly model must see how far out a feature is, so its clamp ends just inside the guard.
ANOMALY_CLAMP_SPANS = 1.4


@dataclass(frozen=True)
class Signals:
    window: WindowInput
    train: Windows
    test: Windows
    features: Features | None  # None for a window that is too long for them
    has_chosen_features: bool
    mel: Mel | None  # if convolutions read frames
    train_takes: Takes | None = None  # where the answers are classes
    test_takes: Takes | None = None
    _: KW_ONLY
    stuck: tuple[tuple[int, ...], ...] = ()  # what any model of these windows refuses
    limits: Limits = field(default_factory=dict)  # of the features


def check_window_options(options: DataOptions) -> None:
    """Before the logs are read."""
    hop = options.hop if isinstance(options.hop, int) else None
    check_window_size(options.window_samples, hop)
    _of_kinds((), options.features)


def _of_kinds(features: tuple[Feature, ...], kinds: Sequence[str]) -> tuple[Feature, ...]:
    known = list(dict.fromkeys(map(family, FORMULAS)))
    wanted = [family(name) for name in split_list(kinds)] or known
    if unknown := [name for name in wanted if name not in known]:
        raise InputError(f"There is no feature {unknown[0]!r}. They are {', '.join(known)}.")
    return tuple(feature for feature in features if family(feature.kind) in wanted)


def windowed(
    train: Examples,
    test: Examples,
    schema: Schema,
    limits: Limits,
    preparation: PreparationRecord,
    options: DataOptions,
    logs: Sequence[LabelledLog],
) -> tuple[Examples, Examples, Signals]:
    """The training windows' features, the test windows' answers, and the windows themselves.

    Where the answers are classes, `logs` are that of training and that of any --test.
    """
    if len(schema.inputs) > MOST_CHANNELS:
        raise InputError(
            f"A window has at most {MOST_CHANNELS} channels. Choose some with --inputs. "
            "If each row holds a whole window, give its length as --window, and --layout."
        )
    assert preparation.window
    length, hop, rate = preparation.window, preparation.hop, preparation.rate
    dense = max(
        min(hop, length // OVERLAPS), len(train) // min(MOST_WINDOWS, MOST_SAMPLES // length)
    )
    clips = len(np.unique(stretches(train)[train.clip])) if train.clip is not None else 0
    copies = int(
        np.clip(round(MOST_SAMPLES / 2 / length / len(schema.inputs) / max(clips, 1)), 1, OVERLAPS)
    )
    windows, examples = cut(train, length, dense, copies)
    _check_enough(schema, train, examples, length)
    guarding = guarding_of(schema.task, is_windowed=True)
    channels = measure_sensors(
        train.x, schema.inputs, schema.input_units, limits, guarding=guarding
    )
    takes = _takes(logs, train, test, schema, preparation)
    test_windows, test = cut(test, length, hop)
    if preparation.test_files and not test:
        raise InputError(f"The --test files have no unbroken {length} samples.")
    stuck = stuck_groups(train, length, schema.task)
    turned = tilted(windows, channels) if schema.task == "anomaly" else None
    channels = turned.sensors if turned else with_room_to_tilt(channels)
    window, op, mel = WindowInput(channels, length, hop, rate), None, None
    if length <= LONGEST_FOR_FEATURES:
        op, x = features_of(window, turned or windows, schema, options.features)
        op, examples = replace(op, stuck=stuck), replace(examples, x=x)
    if not op or (rate and rate >= SOUND_HERTZ and length >= FEWEST_FRAMES * FRAME_SECONDS * rate):
        mel = Mel.of(sound_rate(rate), hop, length // FEWEST_FRAMES)
    signals = Signals(window, windows, test_windows, op, bool(options.features), mel, *takes)
    of_means = turned.limits(op, examples.x) if turned and op else {}
    return examples, test, replace(signals, stuck=stuck, limits=of_means)


def sound_rate(rate: float | None) -> float:
    """A long window of anything else gets the frames of an ordinary sound."""
    return rate if rate and rate >= SOUND_HERTZ else 2 * SOUND_HERTZ


def _takes(
    logs: Sequence[LabelledLog],
    train: Examples,
    test: Examples,
    schema: Schema,
    preparation: PreparationRecord,
) -> list[Takes]:
    def of(log: LabelledLog, *parts: Examples) -> list[Takes]:
        assert preparation.window
        return Takes.of(
            log, parts, preparation.window, schema.task == "classify", preparation.has_clips
        )

    if logs and preparation.test_files:
        return [*of(logs[0], train), of(logs[1], test)[0].everywhere()]
    return of(logs[0], train, test) if logs else []


def _pairing(windows: Windows | TiltedWindows) -> tuple[int, ...]:
    """Each channel's partner is the one that moves most with it, unless that pair is taken.

    Up to three channels need no choice, since they make no more pairs than that.
    """
    if (count := windows.shape[2]) <= 3:
        return ()
    x = windows[:: 1 + len(windows) // PAIRING_WINDOWS].astype(np.float64)
    x -= x.mean(axis=1, keepdims=True)
    x /= np.maximum(np.linalg.norm(x, axis=1, keepdims=True), 1e-300)
    together = np.square(x.transpose(0, 2, 1) @ x).mean(axis=0).round(6) - 2 * np.eye(count)
    partners = []
    for channel, row in enumerate(together):
        partners.append(int(row.argmax()))
        together[partners[-1], channel] = -1
    return tuple(partners)


def features_of(
    window: WindowInput,
    windows: Windows | TiltedWindows,
    schema: Schema,
    kinds: Sequence[str],
    bands: int = USUAL_BANDS,
) -> tuple[Features, Floats]:
    channels, regress = tuple(each.quantity for each in window.sensors), schema.task == "regress"
    pairing = _pairing(windows)
    features = _of_kinds(all_features(len(channels), window.length, regress, bands, pairing), kinds)
    if isinstance(windows, TiltedWindows):
        features = windows.suited(features)
    if not features:
        raise InputError("Those --features need two channels. Choose others.")
    # A clamped feature would give a quantity that is wrong and looks right.
    op = Features(channels, window.length, features, bands, pairing, clamps=not regress)
    if schema.task == "anomaly":
        op = replace(op, clamp_spans=ANOMALY_CLAMP_SPANS)
    x = op.run(windows)
    if regress and len(varying := np.flatnonzero(np.ptp(x, axis=0))):
        op, x = op.keeping(varying.tolist()), x[:, varying]  # a constant narrows the guard
    if schema.task in STRONGEST:
        op = op.accepting(windows, STRONGEST[schema.task])
    return op, x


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
        + (
            " If these are gestures, name the class between them with --background, or give "
            "--task detect."
            if windows
            else ""
        )
    )
