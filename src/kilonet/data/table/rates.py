"""Windows only compare at one rate, so logs that were sampled at another are refused."""

from collections.abc import Collection, Mapping

from kilonet.data.table.clock import Clock
from kilonet.errors import InputError

# The ratio from which two rates differ. A logger's loop drifts; a rate that a file states does not.
_MEASURED, _STATED = 1.24, 1.02
_RESAMPLE = "Windows only compare at one rate: resample, or leave out the logs of another rate."
_WRONG_CLOCK = f"{_RESAMPLE} If the clock is wrong, train with it under --ignore."


def check_one_rate(clock: Clock, stated: Mapping[str, float]) -> None:
    for own, ratio, remedy in (stated, _STATED, _RESAMPLE), (clock.rates, _MEASURED, _WRONG_CLOCK):
        if pair := _furthest(own, ratio):
            slow, fast = (f"{file} was sampled at {own[file]:g} Hz" for file in pair)
            raise InputError(f"{slow}, and {fast}. {remedy}")
    if pair := _furthest(clock.steps, _MEASURED):
        short, long = (f"by {clock.steps[file]:g} in {file}" for file in pair)
        raise InputError(f"The clock steps {short}, and {long}. {_WRONG_CLOCK}")


def check_against_model(
    clock: Clock, rate: float | None, step: float | None, exact: Collection[str]
) -> None:
    """`exact` has the files that state their rate, if the training logs stated theirs."""
    for file, own in clock.rates.items():
        if rate and _differ(own, rate, _STATED if file in exact else _MEASURED):
            raise InputError(
                f"{file} was sampled at {own:g} Hz, and the model is for {rate:g} Hz. "
                + (_RESAMPLE if file in exact else _WRONG_CLOCK)
            )
    for file, own in clock.steps.items():
        if step and _differ(own, step, _MEASURED):
            raise InputError(
                f"The clock steps by {own:g} in {file}, and by {step:g} in the logs that the model "
                f"is for. {_WRONG_CLOCK}"
            )


def _differ(one: float, other: float, ratio: float) -> bool:
    return max(one, other) >= ratio * min(one, other)


def _furthest(values: Mapping[str, float], ratio: float) -> tuple[str, str] | None:
    """The files with the least and the greatest value, if those differ."""
    files = sorted(values, key=values.__getitem__)
    if files and _differ(values[files[0]], values[files[-1]], ratio):
        return files[0], files[-1]
    return None
