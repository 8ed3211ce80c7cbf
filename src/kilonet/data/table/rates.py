"""Samples only compare at one rate, so logs that were sampled at another are refused."""

from collections.abc import Mapping
from statistics import median

from kilonet.data.table.clock import Clock
from kilonet.errors import InputError
from kilonet.graph.dataset_spec import DatasetSpec, Sampled

# The shares by which two rates may differ. What the clocks leave in doubt is added to each.
_EXACT = 0.02  # for stated rates; and for numbers from windows, which may scale with the rate
_USUAL = 0.05  # as the oscillators of two sensors differ
_LEARNT = 0.15  # between training logs, since the model learns them all and the test shows it
_MOST = 0.24  # however unsteady the clocks
_RESAMPLE = "Samples only compare at one rate: resample, or leave out the logs of another rate."
_WRONG_CLOCK = f"{_RESAMPLE} If the clock is wrong, train with it under --ignore."


def check_one_rate(clock: Clock) -> None:
    _check_steady(clock)
    for own, share, remedy in (
        (clock.stated, _EXACT, _RESAMPLE),
        (clock.rates, _LEARNT, _WRONG_CLOCK),
    ):
        if pair := _furthest(own, clock.doubts, share):
            slow, fast = (f"{file} was sampled at {own[file]:g} Hz" for file in pair)
            raise InputError(f"{slow}, and {fast}. {remedy}")
    if pair := _furthest(clock.steps, clock.doubts, _LEARNT):
        short, long = (f"by {clock.steps[file]:g} in {file}" for file in pair)
        raise InputError(f"The clock steps {short}, and {long}. {_WRONG_CLOCK}")


def _check_steady(clock: Clock) -> None:
    for file, pace in clock.paces.items():
        if differ(1, pace, _MOST):
            raise InputError(
                f"The rate changes within {file}: one part was sampled {pace:.3g} times as fast as "
                f"another. {_WRONG_CLOCK}"
            )


def spread_of(clock: Clock) -> float:
    """How far the files lie from their median rate, and the usual doubt about one."""
    own, middle = (clock.rates, clock.rate) if clock.rate else (clock.steps, clock.step)
    if not middle:
        return 0.0
    furthest = max(max(each / middle, middle / each) for each in own.values()) - 1
    return round(furthest + median(clock.doubts.get(file, 0.0) for file in own), 4)


def check_rate(clock: Clock, spec: DatasetSpec) -> None:
    timing, rate = spec.timing, spec.timing.rate or spec.rate
    _check_steady(clock)
    for file, own in clock.rates.items():
        is_exact = timing.stated and file in clock.stated
        share = _EXACT if is_exact else tolerance(spec) + clock.doubts.get(file, 0)
        if rate and differ(own, rate, share):
            raise InputError(
                f"{file} was sampled at {own:g} Hz, and the model is for {rate:g} Hz. "
                + (_RESAMPLE if is_exact else _WRONG_CLOCK)
            )
    for file, own in clock.steps.items():
        if timing.step and differ(own, timing.step, tolerance(spec) + clock.doubts[file]):
            raise InputError(
                f"The clock steps by {own:g} in {file}, and by {timing.step:g} in the logs that "
                f"the model is for. {_WRONG_CLOCK}"
            )


def firmware_rate(given: float | None, timing: Sampled) -> float | None:
    """That of --rate, which the logs must not contradict, or else their own."""
    if given and timing.rate and differ(given, timing.rate, _LEARNT + timing.spread):
        raise InputError(
            f"--rate is {given:g} Hz, but the logs were sampled at {timing.rate:g} Hz, and --rate "
            "resamples nothing. Leave it out; or, if their clock is wrong, give that to --ignore."
        )
    return given or timing.rate


def tolerance(spec: DatasetSpec) -> float:
    """The share by which a rate may differ from the model's."""
    gives_numbers = spec.window and spec.targets and not spec.classes
    return (_EXACT if gives_numbers or spec.timing.stated else _USUAL) + spec.timing.spread


def differ(one: float, other: float, share: float) -> bool:
    return max(one, other) >= (1 + min(share, _MOST)) * min(one, other)


def _furthest(
    values: Mapping[str, float], doubts: Mapping[str, float], share: float
) -> tuple[str, str] | None:
    """The files with the least and the greatest value, if those differ."""
    if not values:
        return None
    least, most = min(values, key=values.__getitem__), max(values, key=values.__getitem__)
    share += doubts.get(least, 0) + doubts.get(most, 0)
    return (least, most) if differ(values[least], values[most], share) else None
