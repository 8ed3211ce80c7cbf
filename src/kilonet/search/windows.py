"""Before the search on windows: which options go together, and how many bands features have."""

from kilonet.errors import InputError
from kilonet.graph.inputs import LONGEST_FOR_FEATURES
from kilonet.graph.signal.spectrum import fft_length
from kilonet.graph.signal.sums import MOST_BANDS, USUAL_BANDS
from kilonet.search.context import Search
from kilonet.search.dense.strategy import EFFORTS, first_look
from kilonet.search.options import dense_options
from kilonet.search.ranking import clearly_beats, is_unbeatable

BINS_PER_BAND = 4  # at least, or a band is mostly noise


def check_for_windows(search: Search) -> None:
    """Refuse options that leave no kind of model to learn."""
    options, signals = search.options, search.problem.signals
    assert signals
    flags = _flags_for_features(search)
    if options.model == "conv" and flags:
        raise InputError(f"--model conv does not go with {flags[0]}. Leave one of them out.")
    if options.model in ("dense", "trees"):
        flags.append(f"--model {options.model}")
    if not signals.features and flags:
        raise InputError(
            f"{flags[0]} needs features, which take windows of at most "
            f"{LONGEST_FOR_FEATURES} samples, and this one has {signals.window.length:,}. Give a "
            "shorter --window."
        )


def with_finer_bands(search: Search) -> Search:
    """With more bands among the features, if those are clearly better."""
    problem, signals, goal = search.problem, search.problem.signals, search.goal
    assert signals
    bands = min(fft_length(signals.window.length) // 2 // BINS_PER_BAND, MOST_BANDS)
    is_open = not (search.needs_convolutions or _flags_for_features(search) or goal.budget)
    if not (is_open and bands > USUAL_BANDS and EFFORTS[search.options.effort].goes_long):
        return search
    if not search.validation.parts or is_unbeatable(coarse := first_look(search)):
        return search
    finer = Search.of(problem.with_bands(bands), search.options, goal, search.progress)
    return finer if clearly_beats(first_look(finer), coarse) else search


def _flags_for_features(search: Search) -> list[str]:
    """Those given that only a dense network on features has a use for."""
    problem, flags = search.problem, dense_options(search.options)
    if problem.signals and problem.signals.has_chosen_features:
        flags.append("--features")
    if problem.schema.task == "anomaly":
        flags.append("--task anomaly")
    return flags
