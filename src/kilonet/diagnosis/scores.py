"""Checks of the scores themselves, which hold for trained and imported models alike."""

from collections.abc import Collection, Mapping, Sequence

from kilonet.data.table.names import listed
from kilonet.diagnosis.outcome import NotChecked, Outcome
from kilonet.graph import Model
from kilonet.results.record import ClassScore, EventScore, Interval, NumberScore, RecallTarget
from kilonet.results.scores import mostly_missed

MOST_NAMED = 5


def missed(model: Model, score: ClassScore, name: str) -> str:
    if not (classes := mostly_missed(score.confusion, model.head.silent)):
        return ""
    noun = "windows" if model.dataset.window else "rows"
    found = [
        f"{score.confusion[at][at]:,} of {sum(score.confusion[at]):,} {noun} of {model.classes[at]}"
        for at in classes[:MOST_NAMED]
    ]
    which = "a class" if len(classes) == 1 else f"{len(classes):,} classes"
    return (
        f"Most of {which} is missed: {name} finds only {', '.join(found)}. Check the labels, log "
        "more examples, or add a sensor that tells the classes apart. If a miss costs more than a "
        "false alarm, train with --recall."
    )


def coverage(model: Model, score: ClassScore, absent: Collection[str]) -> str:
    """`absent` classes were not learnt."""
    said, has_pictures = [], model.dataset.has_pictures
    rows = "pictures" if has_pictures else "rows"
    if unscored := [
        name for name in model.classes if score.recall[name] is None and name not in absent
    ]:
        said.append(
            f"The test {rows} have no {', '.join(unscored)}, so the score says nothing about that. "
            + ("Take more of it." if has_pictures else "Log it more often, in separate takes.")
        )
    if strangers := score.rows - sum(map(sum, score.confusion)):
        said.append(
            f"{strangers} test {rows} have a class that training lacks; they count as wrong."
        )
    return " ".join(said)


def short_of_recall(intervals: Mapping[str, Interval], targets: Sequence[RecallTarget]) -> str:
    short = [each.label for each in targets if intervals.get(each.label, (0, 1))[1] < each.asked]
    message = (
        f"In the test, clearly less of {', '.join(short)} is caught than --recall asks for. "
        "Conditions differ from those of training: log more of them."
    )
    return message if short else ""


def poor_events(found: EventScore | None, name: str, has_classes: bool = True) -> Outcome:
    if found is None:
        return NotChecked("It needs test takes that are long enough to fire.")
    said, remedies = [], []
    if found.misses_many:
        noun = (found.counted or "episode") + "s" * (found.episodes > 1)
        said.append(f"catches only {found.caught:,} of {found.episodes:,} {noun}")
        remedies.append(
            "If single windows are right, these come too close together: a class fires again only "
            "after other answers. Use a --window that is shorter than the pauses between them."
        )
    if found.has_many_false:
        said.append(f"fires {found.false_events:,} false events")
        remedies.append(
            "Check that each real event has a label, and train on more of what lies between them."
        )
    if found.has_pauses:
        remedies = [
            "A stream cuts takes anywhere: try a shorter --hop, and a --window of about twice a "
            "take, or less if they will come close together."
        ]
    if has_classes and (found.misses_many or found.has_pauses):
        remedies.insert(0, "For gestures, words or repetitions, train with --task detect.")
    return f"In a stream, {name} {' and '.join(said)}. {' '.join(remedies)}" if said else ""


def no_better_than_no_change(
    model: Model, score: ClassScore | NumberScore, no_change: float, name: str
) -> str:
    """For a model that predicts ahead. Each target is judged alone, since units differ."""
    if isinstance(score, ClassScore):
        unbeaten = [model.targets[0].name] if score.accuracy <= no_change else []
    else:
        unbeaten = [each.name for each in score.targets if each.rmse >= (each.no_change or 0)]
    message = (
        f"On the test rows, predicting no change in {listed(unbeaten)} does as well as {name}. "
        "Try --history, other inputs or another --ahead."
    )
    return message if unbeaten else ""
