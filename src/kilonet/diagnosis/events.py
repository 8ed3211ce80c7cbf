"""Checks of a detector's score."""

from collections.abc import Collection

from kilonet.data.table.names import listed
from kilonet.diagnosis.outcome import NotChecked, Outcome
from kilonet.diagnosis.scores import MOST_NAMED
from kilonet.results.detection_score import DetectionScore, EventCounts
from kilonet.results.record import EVENT_ERRORS, FEWEST_FALSE

FEWEST_TESTED = 10  # events: even with none missed, fewer leave it open that a third would be
OVERFIT_RATIO = 4  # times the errors on training streams

NO_TEST = NotChecked("There is no test stream.")
NO_EVENTS = NotChecked("The test has no labelled event.")


def errors_per_event(counts: EventCounts) -> float:
    return (counts.missed + counts.false_events) / max(counts.events, 1)


def at_chance(score: DetectionScore | None, name: str) -> Outcome:
    if not (score and score.interval):
        return NO_EVENTS if score else NO_TEST
    share, baseline = score.overall.caught / score.overall.events, score.baseline
    # A few events may all be caught, and their interval still reach down to chance.
    if score.interval[0] > baseline or share > (1 + baseline) / 2:
        return ""
    if not score.overall.caught + score.overall.false_events:
        return (
            f"The score is no better than chance: {name} never fires. Check that the labels belong "
            "to these logs and have the right times, and that the guard accepts their samples."
        )
    how = "at random times" if baseline == score.chance else "under random names"
    return (
        f"The score is no better than chance: {name} catches {share:.0%} of the events, and "
        f"firing as often {how} would catch {baseline:.0%}. Check that the labels belong to these "
        "logs and have the right times, or add a sensor that shows the events."
    )


def poor(score: DetectionScore | None, name: str) -> Outcome:
    if not score:
        return NO_TEST
    found, said, remedies = score.overall, [], []
    if found.missed > EVENT_ERRORS * found.events:
        said.append(f"catches only {found.caught:,} of {found.events:,} events")
        is_misnamed = 2 * (score.any_class.caught - found.caught) > found.missed
        remedies.append(
            "Most of the others fire under another name: log more of each class, or merge those "
            "that are alike."
            if is_misnamed
            else "Log more events, in more conditions, or lower a threshold with --recall."
        )
    if found.false_events >= FEWEST_FALSE and found.false_events > EVENT_ERRORS * found.events:
        said.append(f"fires {found.false_events:,} false events")
        if 2 * score.any_class.false_events > found.false_events:
            remedies.append(
                "Check that each real event has a label, and give recordings of what must not fire "
                "as --background."
            )
    return " ".join([f"In a stream, {name} {' and '.join(said)}.", *remedies]) if said else ""


def missed_class(score: DetectionScore | None, name: str) -> Outcome:
    if not (score and score.overall.events):
        return NO_EVENTS if score else NO_TEST
    missed = [
        f"{each.caught:,} of {each.events:,} events of {label}"
        for label, each in score.classes.items()
        if 2 * each.caught < each.events < score.overall.events
    ]
    which = "a class" if len(missed) == 1 else f"{len(missed):,} classes"
    message = (
        f"Most of {which} is missed: {name} catches only {', '.join(missed[:MOST_NAMED])}. Check "
        "the labels, or log more of them. If a miss costs more than a false event, train with "
        "--recall."
    )
    return message if missed else ""


def too_few(score: DetectionScore) -> str:
    if (events := score.overall.events) >= FEWEST_TESTED:
        return ""
    return (
        f"The test has only {events} labelled event{'s' * (events != 1)}, so its score says "
        "little. Label more, or give a longer log as --test."
    )


def coverage(score: DetectionScore, absent: Collection[str]) -> str:
    """`absent` classes were not learnt."""
    said = []
    unscored = [name for name, own in score.classes.items() if not (own.events or name in absent)]
    if unscored and score.overall.events:
        said.append(
            f"The test has no event of {listed(unscored)}, so the score says nothing about that. "
            "Log it more often, in separate recordings."
        )
    if count := strangers(score):
        said.append(
            f"{count:,} test events have a class that training lacks; they count as missed."
        )
    return " ".join(said)


def strangers(score: DetectionScore) -> int:
    return score.overall.events - sum(each.events for each in score.classes.values())


def overfitting(learnt: EventCounts, new_errors: float) -> str:
    """`new_errors` are the missed and false events for each that was held out."""
    if new_errors <= max(EVENT_ERRORS, OVERFIT_RATIO * errors_per_event(learnt)):
        return ""
    return (
        f"For every 100 events, the detector misses or adds {100 * errors_per_event(learnt):.0f} "
        f"in its training streams but {100 * new_errors:.0f} in new ones: it is overfitting, or "
        "conditions changed between the two. Log more events, in more conditions."
    )
