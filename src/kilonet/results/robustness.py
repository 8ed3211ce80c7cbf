"""How the score falls with noise, gain and tilt, as the record of training keeps it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class DisturbedScore:
    level: float | None  # decibels of SNR, a factor or degrees; None without any disturbance
    score: float  # the accuracy, the RMSE, or the share of false alarms or of events caught
    # The share with a wrong answer. For a detector, the false events for each labelled one.
    wrong: float | None  # None for numbers
    unknown: float  # the share that was refused; for a detector, of the samples


@dataclass(frozen=True)
class Robustness:
    """Scores on disturbed copies of the test. A list is empty where its kind does not apply."""

    used: int  # windows, pictures or events
    among: int  # of so many in the test; for anomalies, the healthy ones
    clean: DisturbedScore  # of those that were used
    noise: list[DisturbedScore]
    gain: list[DisturbedScore]
    brightness: list[DisturbedScore]
    tilt: list[DisturbedScore]

    @property
    def has_its_levels(self) -> bool:
        others = (*self.gain, *self.brightness, *self.tilt)
        is_noise_whole = bool(self.noise) and all(each.level is not None for each in self.noise)
        return is_noise_whole and all((each.level or 0) > 0 for each in others)
