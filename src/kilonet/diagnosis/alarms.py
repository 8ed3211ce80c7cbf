"""Checks of an anomaly model's threshold."""

from math import ceil, sqrt

from kilonet.model.scores import AnomalyScore


def too_few_rows(healthy_rows: int, asked: float) -> str:
    if (needed := ceil(1 / asked)) <= healthy_rows + 1:
        return ""
    return (
        f"{healthy_rows} healthy rows cannot place a threshold for {100 * asked:g} % of false "
        f"alarms, so expect more. Log at least {needed}, or raise --false-alarms."
    )


def too_many_alarms(score: AnomalyScore | None, asked: float) -> str | None:
    if score is None or score.false_alarms is None:
        return None
    if score.false_alarms <= 2 * asked + 3 * sqrt(asked / score.healthy_rows):
        return ""
    return (
        f"{score.false_alarms:.1%} of the healthy test rows raise an alarm, where "
        f"{100 * asked:g} % were asked for: conditions differ between the logs. Train on healthy "
        "logs that cover them all, or leave a drifting sensor out with --ignore."
    )
