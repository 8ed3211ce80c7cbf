"""The outline of a detector's search: which networks it tries, and which one it builds."""

from collections.abc import Sequence
from dataclasses import replace
from math import ceil, sqrt

import numpy as np

from kilonet.data.table.labels import label_key
from kilonet.data.table.names import listed
from kilonet.errors import DoesNotFitError, InputError
from kilonet.graph import Model
from kilonet.graph.events import CERTAIN
from kilonet.learn.conv_compiled import BATCH
from kilonet.learn.conv_descent import Schedule
from kilonet.options import LearningOptions
from kilonet.passes.quantize.detector import detector_forms
from kilonet.passes.quantize.windows import sample_scales
from kilonet.progress import Progress, silent
from kilonet.results.record import Hyperparameters, Quantization, RecallTarget, SearchSummary
from kilonet.search.budget import Goal, rules_out
from kilonet.search.detector.calibration import calibration_runs
from kilonet.search.detector.problem import DetectionProblem, DetectorFit, HeldOutEvents
from kilonet.search.detector.thresholds import for_recall
from kilonet.search.detector.trials import DetectorTrials, Recipe, Trial
from kilonet.search.learner import build
from kilonet.search.options import check_options, dense_options
from kilonet.search.precision import to_int8
from kilonet.search.signals.distortion import GENTLE, MODERATE, STRONG, Augmentation

# The filters in each layer: the usual number, and the others that each effort tries. For sound,
# fewer catch the words as well, but take far more noises for one.
FILTERS, SOUND_FILTERS = 32, 48
OTHER_FILTERS = {"quick": (16,), "normal": (16,), "thorough": (16, 48)}
OTHER_SOUND_FILTERS = {"quick": (), "normal": (), "thorough": (32, 64)}
TELLING_ERRORS = 20  # with fewer, validation cannot tell sizes apart, and the usual one stays
SMALLER = (48, 32, 24, 16, 12, 8, 4)  # for a budget
DRAFT_STEPS = 100  # enough for its cost
MEASURE = "F1 of events"
CLOSE = 0.01  # of the events
FEW_EVENTS = 5  # of a class


def check_detector_options(options: LearningOptions) -> None:
    """Refuse by name what a detector has no use for. `learn_detector` does so too."""
    check_options(options)
    refused = dense_options(options)
    refused += [f"--model {options.model}"] * (options.model not in ("auto", "conv"))
    refused += ["--false-alarms"] * (options.false_alarms is not None)
    refused += ["--unknown"] * (options.unknown is not None)
    if refused:
        raise InputError(
            f"A detector has no use for {', '.join(refused)}. Its learning follows --effort, "
            "--epochs, --learning-rate, --recall and --seed."
        )


def learn_detector(
    problem: DetectionProblem, options: LearningOptions, goal: Goal, progress: Progress = silent
) -> DetectorFit:
    """It checks `options.recall` itself, as the user typed it."""
    check_detector_options(options)
    labels = [label for run in problem.runs for label in run.classes.tolist()]
    if not labels:
        raise InputError("The training logs have no labelled event for a detector to learn.")
    counts = np.bincount(labels, minlength=len(problem.classes))
    wanted = _wanted_recall(options, problem.classes, counts.tolist())
    trials = DetectorTrials(problem, options, progress)
    if wanted and not trials.folds:
        raise InputError("Nothing can be held out, so --recall has nothing to go by. Log more.")
    filters = SOUND_FILTERS if problem.is_sound else FILTERS
    trial = usual = _explore(trials, filters) if trials.folds else None
    recipe = trial.recipe if trial else Recipe(filters, MODERATE)
    while True:
        try:
            fit = _fitted(trials, recipe, trial, wanted, goal)
            break
        except DoesNotFitError:
            smaller = [replace(recipe, filters=each) for each in SMALLER if each < recipe.filters]
            if not smaller:
                raise
            hopeful = (each for each in smaller[:-1] if _draft_fits(trials, each, goal))
            recipe = next(hopeful, smaller[-1])
            trial = trial and _trial_of(trials, recipe)
    if trial and usual:
        rows = [trials.describe(each, each is trial) for each in trials.done]
        passed_over = None if trial is usual else trials.describe(usual, False)
        search = SearchSummary(options.effort, len(trials.folds), MEASURE, [], rows, passed_over)
        fit = replace(fit, search=search)
    return replace(fit, warnings=_warnings(problem.classes, counts.tolist(), trial is not None))


def _explore(trials: DetectorTrials, filters: int) -> Trial:
    """The most augmentation that costs no events, and then the smallest network that is as good."""
    tried: list[Trial] = []
    for way in _augmentations(trials):
        tried += trials.run([Recipe(filters, way)])
        first = _most_varied(tried)
        if first is not tried[-1] or first.real_errors <= _credit(first):
            break
    effort = trials.options.effort
    others = (OTHER_SOUND_FILTERS if trials.problem.is_sound else OTHER_FILTERS)[effort]
    if not others or (first.real_errors < TELLING_ERRORS and effort != "thorough"):
        return first
    tried = [first, *trials.run([replace(first.recipe, filters=each) for each in others])]
    least = min(each.errors for each in tried)
    # That a loss may be chance does not make it small, where there are few events to judge by.
    margin = min(max(sqrt(least), 1), CLOSE * len(first.peaks.classes))
    good = [each for each in tried if each.errors <= least + margin]
    if least < TELLING_ERRORS and first in good:
        return first
    return min(good, key=lambda each: each.recipe.filters)


def _augmentations(trials: DetectorTrials) -> list[Augmentation]:
    """The strongest first. That would blur a rhythm, and a few takes would match any motion."""
    reader, problem = trials.reader, trials.problem
    is_motion = not (problem.is_sound or reader.timing.is_rhythmic)
    ways = [*([STRONG] if is_motion and not trials.has_few else []), MODERATE, GENTLE]
    return [MODERATE] if trials.options.effort == "quick" else ways


def _most_varied(tried: Sequence[Trial]) -> Trial:
    """Held-out events are more like the training than later ones will be, so variety has credit."""
    best = min(tried, key=lambda each: each.real_errors)
    return next(each for each in tried if each.real_errors <= best.real_errors + _credit(best))


def _credit(trial: Trial) -> float:
    """So many more errors may be chance, or do not matter."""
    return max(sqrt(trial.real_errors), CLOSE * len(trial.peaks.classes), 1)


def _draft_fits(trials: DetectorTrials, recipe: Recipe, goal: Goal) -> bool:
    """What a network costs hardly depends on its weights, so this spares training a misfit."""
    if rules_out(goal.budget, trials.design(recipe.filters).multiplications):
        return False
    trials.progress("Measuring the candidates", None)
    draft = trials.draft(recipe)
    x = calibration_runs(trials.problem, trials.material)[0].x[: DRAFT_STEPS * trials.timing.hop]
    precision = goal.precision or "int8"  # the cheaper one
    if precision == "int8":
        draft = next(detector_forms(draft, [x], [sample_scales(draft)]))[0]
    variants = replace(goal, precision=precision).variants
    return any(not goal.excess(draft, each, x) for each in variants)


def _trial_of(trials: DetectorTrials, recipe: Recipe) -> Trial:
    return (
        next((each for each in trials.done if each.recipe == recipe), None)
        or trials.run([recipe])[0]
    )


def _fitted(
    trials: DetectorTrials,
    recipe: Recipe,
    trial: Trial | None,
    wanted: dict[int, float],
    goal: Goal,
) -> DetectorFit:
    """Raises CheckError if the network misses the goal."""
    problem, thresholds, validation = trials.problem, trials.usual_thresholds, None
    recall: tuple[RecallTarget, ...] = ()
    if trial:
        thresholds, recall = for_recall(trial.peaks, trial.thresholds, wanted, problem.classes)
        rows = sum(len(run.x) for streams in trials.held for run in streams)
        events, caught, false = map(tuple, trial.peaks.counts(thresholds).tolist())
        samples = rows * trials.reader.samples_per_row
        validation = HeldOutEvents(events, caught, false, samples, trials.split_by)
    seen = np.concatenate([run.classes for run in problem.runs])
    thresholds = np.where(np.isin(range(len(thresholds)), seen), thresholds, CERTAIN + 1)
    plain, history = trials.finish(recipe, thresholds)
    streams = calibration_runs(problem, trials.material)

    def quantize(model: Model) -> tuple[Model, Quantization]:
        trials.progress("Quantising", None)
        return to_int8(model, streams)

    built = build(plain, goal, streams[0].x, quantize)
    history = trial.history if trial else history
    settings = Hyperparameters(
        hidden=(),
        learning_rate=trials.rate,
        batch_size=BATCH,
        epochs=len(history.train_loss),
        seed=trials.options.seed,
        early_stopping=False,
        anneal=True,
        weight_decay=Schedule.weight_decay,
    )
    return DetectorFit(
        **vars(built),
        settings=settings,
        history=history,
        search=None,
        validation=validation,
        recall=recall,
    )


def _wanted_recall(
    options: LearningOptions, names: Sequence[str], counts: Sequence[int]
) -> dict[int, float]:
    """By class. Raises unless there are enough events to show each share."""
    known, wanted = {label_key(name): at for at, name in enumerate(names)}, {}
    for name, share in options.recall.items():
        if (at := known.get(label_key(name))) is None:
            raise InputError(f"--recall names no class: {name!r}. They are {listed(names)}.")
        if counts[at] < (needs := ceil(round(share / (1 - share), 6))):
            raise InputError(
                f"To show a recall of {100 * share:g} %, training needs {needs:,} events of "
                f"{names[at]}, and it has {counts[at]:,}. Log more, or ask for less."
            )
        wanted[at] = share
    return wanted


def _warnings(names: Sequence[str], counts: Sequence[int], was_validated: bool) -> tuple[str, ...]:
    found = []
    if absent := [name for name, count in zip(names, counts, strict=True) if not count]:
        found.append(
            f"Training has no event of {listed(absent)}, so the detector never reports one."
        )
    if few := [name for name, count in zip(names, counts, strict=True) if 0 < count < FEW_EVENTS]:
        found.append(f"Training has under {FEW_EVENTS} events of {listed(few)}. Log more of them.")
    if not was_validated:
        found.append(
            "No event could be held out, so the size and the thresholds are the usual ones."
        )
    return tuple(found)
