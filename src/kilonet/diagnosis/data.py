"""Checks of what the data allows a network to learn."""

import numpy as np

from kilonet.diagnosis.case import Case
from kilonet.diagnosis.outcome import NotChecked, Outcome

FEWEST_ROWS_TO_JUDGE = 30
FEWEST_CLASS_ROWS = 5  # new ones; fewer may all be missed by chance, so training rows stand in
MOST_CLASS_ROWS = 1000  # enough to see whether a class is ever predicted
# One input gives the target away if it is nearly perfect: in every class, or by the variance left.
LEAK_RECALL, LEAK_VARIANCE = 0.995, 0.003
RANGE_MARGIN = 0.1  # of the span: new readings pass the training range a little by chance
OUTSIDE_SHARE = 0.02  # of the test rows: so few may be glitches

NOT_LEARNT = NotChecked("The model has learnt too little to judge this.")
TOO_FEW_ROWS = NotChecked(f"It needs {FEWEST_ROWS_TO_JUDGE} rows that training did not see.")


def never_predicted(label: str) -> str:
    return f"The class {label} is never predicted for its rows"


def ignored_class(case: Case) -> Outcome:
    if not case.classify:
        return NotChecked("The model predicts numbers, not classes.")
    if not case.learnt:
        return NOT_LEARNT
    train = case.run.train
    for index, label in enumerate(case.model.classes):
        new = case.unseen.x[case.unseen.y == index]
        rows = new if len(new) >= FEWEST_CLASS_ROWS else train.x[train.y == index][:MOST_CLASS_ROWS]
        if len(rows) and index not in case.model.classify(rows):
            return (
                f"{never_predicted(label)}; it has "
                f"{np.mean(train.y == index):.1%} of the training rows. "
                "Log more of it, or add a sensor that tells it apart. If a miss costs more than "
                "a false alarm, train with --recall."
            )
    return ""


def leak(case: Case) -> Outcome:
    """Predict each new row from the training row that is nearest in one input alone."""
    train, unseen = case.train, case.unseen
    if train.extent > 1:
        return NotChecked("For windows, one feature that tells the answer is no fault.")
    if sum(each.high > each.low for each in case.model.sensors) < 2:
        return NotChecked("It needs two inputs that vary.")
    if len(unseen) < FEWEST_ROWS_TO_JUDGE:
        return TOO_FEW_ROWS
    for name, known, asked in zip(case.model.inputs, train.x.T, unseen.x.T, strict=True):
        order = np.argsort(known, kind="stable")
        midpoints = known[order][:-1] / 2 + known[order][1:] / 2
        guesses = train.y[order][np.searchsorted(midpoints, asked)]
        if case.classify:
            labels = np.unique(unseen.y)
            right = [np.mean(guesses[unseen.y == label] == label) for label in labels]
            given_away = len(labels) > 1 and min(right) >= LEAK_RECALL
        else:
            given_away = (
                ((guesses - unseen.y) ** 2).mean(0) < LEAK_VARIANCE * unseen.y.var(0)
            ).any()
        if given_away:
            return (
                f"{name} alone gives the target away. If it is derived from the target, or the "
                "device will not have it, the score is too good: leave it out with --ignore. "
                "If it is a real sensor, you may not need a network."
            )
    return ""


def out_of_range(case: Case) -> Outcome:
    if not case.test:
        return NotChecked("There are no test rows.")
    if case.model.dataset.image:
        return NotChecked("In an image, a shape may come to a pixel that never saw one.")
    if case.test.extent > 1:
        return NotChecked("For windows the guard does this: one that it refuses counts as wrong.")
    shares = {
        sensor: np.mean(
            (readings < sensor.low - RANGE_MARGIN * sensor.span)
            | (readings > sensor.high + RANGE_MARGIN * sensor.span)
        )
        for sensor, readings in zip(case.model.sensors, case.test.x.T, strict=True)
        if sensor.used
    }
    sensor = max(shares, key=shares.__getitem__)
    if shares[sensor] * len(case.test) <= max(3, OUTSIDE_SHARE * len(case.test)):
        return ""
    return (
        f"In {shares[sensor]:.0%} of the test rows, {sensor.name} is outside the training range "
        f"of {sensor.low:.4g} to {sensor.high:.4g}, where the network can only guess. "
        "Train on logs that cover those conditions, and check that the units agree."
    )
