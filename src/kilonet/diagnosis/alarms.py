"""Checks of an anomaly model: that it alarms no more than asked, and that it alarms at all."""

from math import ceil, sqrt

import numpy as np

from kilonet.data.examples import Examples
from kilonet.diagnosis.outcome import NotChecked, Outcome
from kilonet.graph import Model
from kilonet.results.record import AnomalyScore, MadeUpFaults

PUSH = 6  # deviations
ROWS = 2000
LEAST_CAUGHT = 0.8  # of the made-up faults, which are large enough that most must be caught
LEAST_BLAMED = 0.7  # lower, since inputs that move together can take each other's blame


def push_inputs(network: Model, healthy: Examples) -> MadeUpFaults:
    """For windows, the network's inputs are features, and none of them is a sensor to blame."""
    rng = np.random.default_rng(0)
    deviations = healthy.x.std(axis=0, dtype=np.float64)
    x = healthy.x[rng.integers(len(healthy), size=ROWS)]
    pushed = rng.choice(np.flatnonzero(deviations) if deviations.any() else [0], ROWS)
    outwards = np.where(x < healthy.x.mean(axis=0), -PUSH, PUSH) * (deviations + ~(deviations > 0))
    x[np.arange(ROWS), pushed] += outwards[np.arange(ROWS), pushed]
    caught = network.classify(x) == 1
    if healthy.extent > 1 or not caught.any():
        return MadeUpFaults(float(caught.mean()), None)
    return MadeUpFaults(
        float(caught.mean()), float(np.mean((network.explain(x) == pushed)[caught]))
    )


def misses_most(score: AnomalyScore | None) -> Outcome:
    if score is None or not score.recall:
        return NotChecked("The test holds no real fault. Give a log that has some with --test.")
    missed = [f"{share:.1%} of {kind}" for kind, share in score.recall.items() if share < 0.5]
    if not missed:
        return ""
    return (
        f"The model misses most real faults: it catches only {', '.join(missed)}. These faults "
        "look too much like health. Train a classifier on them, without --task anomaly, add a "
        "sensor that shows them, or raise --false-alarms."
    )


def blind(found: MadeUpFaults) -> str:
    if found.caught >= LEAST_CAUGHT:
        return ""
    return (
        f"The model catches only {found.caught:.0%} of made-up faults that push one input by "
        f"{PUSH} deviations. Log for longer, and leave out warm-ups and drifting sensors. "
        "A tight budget or --effort quick can also cause this."
    )


def blames_wrongly(found: MadeUpFaults) -> Outcome:
    if found.blamed is None:
        if not found.caught:
            return NotChecked("No made-up fault was caught.")
        return NotChecked("The made-up faults of windows push a feature, not a sensor.")
    if found.blamed >= LEAST_BLAMED:
        return ""
    return (
        f"explain names the right input for only {found.blamed:.0%} of made-up faults. "
        "Raise --effort, or allow a larger network."
    )


def too_few_rows(healthy_rows: int, asked: float, noun: str) -> str:
    if (needed := ceil(1 / asked)) <= healthy_rows + 1:
        return ""
    return (
        f"{healthy_rows} healthy {noun} cannot place a threshold for {100 * asked:g} % of false "
        f"alarms, so expect more. Log at least {needed}, or raise --false-alarms."
    )


def too_many_alarms(score: AnomalyScore | None, asked: float, noun: str) -> Outcome:
    if score is None or score.false_alarms is None:
        return NotChecked(f"The test holds no healthy {noun}.")
    expected = asked * score.healthy_rows
    if score.false_alarms * score.healthy_rows <= 2 * expected + 3 * sqrt(expected) + 1:
        return ""
    return (
        f"{score.false_alarms:.1%} of the healthy test {noun} raise an alarm, where "
        f"{100 * asked:g} % were asked for: their conditions differ from training's. Train on "
        "healthy logs that cover them all, or leave a drifting sensor out with --ignore."
    )
