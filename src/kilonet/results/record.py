"""What training found: counts, names and scores, but never a row of the user's data.

The model file keeps it, and report.json shows it under the same names, which the manual promises.
A field has a default if a released file may lack it.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from kilonet.graph.dataset_spec import LabelsFrom, Sampled, WindowRow
from kilonet.graph.heads import Head
from kilonet.graph.serial import stored
from kilonet.results.adapting import AdaptingCurve
from kilonet.results.detection_score import DetectionScore
from kilonet.results.robustness import Robustness

Interval = tuple[float, float]  # 95 %

# Events are poor if over this share of the episodes is missed, or comes on top as false events.
EVENT_ERRORS = 0.2
FEWEST_FALSE = 2  # a single false event may be one label that was forgotten


@dataclass(frozen=True)
class ClassScore:
    rows: int
    unknown: int  # rows that the guard refused; they count as wrong
    accuracy: float
    baseline: float  # the accuracy of always answering the commonest training class
    recall: Mapping[str, float | None]  # None for a class with no rows
    confusion: list[list[int]]  # [true class][predicted class, then unknown]
    interval: Interval | None = None  # of the accuracy
    stretches: int | None = None  # how many independent rows the test is worth
    recall_intervals: Mapping[str, Interval] = field(default_factory=dict)

    def fits(self, head: Head) -> bool:
        count = len(head.labels)
        is_square = [len(row) for row in self.confusion] == [count + 1] * count
        return head.task == "classify" and is_square and set(self.recall) == set(head.labels)


@dataclass(frozen=True)
class TargetScore:
    name: str
    unit: str
    rmse: float
    baseline: float  # the RMSE of always answering the training mean
    worst_error: float
    interval: Interval | None = None
    no_change: float | None = None  # with --ahead: the RMSE of answering the current value


@dataclass(frozen=True)
class NumberScore:
    rows: int
    unknown: int  # rows that the guard refused; they are charged the baseline's error
    rmse: float  # over all targets
    baseline: float
    targets: list[TargetScore]
    interval: Interval | None = None
    stretches: int | None = None

    def fits(self, head: Head) -> bool:
        return head.task == "regress" and len(self.targets) == len(head.targets)


@dataclass(frozen=True)
class Histogram:
    edges: list[float]
    healthy: list[int]  # the rows between each two edges
    faulty: list[int]


@dataclass(frozen=True)
class AnomalyScore:
    rows: int
    unknown: int
    healthy_rows: int
    false_alarms: float | None  # the share of healthy rows that were flagged
    auc: float | None  # the chance that a faulty row scores above a healthy one
    recall: Mapping[str, float]  # the share that was flagged, of each kind of fault
    histogram: Histogram  # of the scores
    interval: Interval | None = None  # of the AUC
    false_alarm_interval: Interval | None = None
    recall_intervals: Mapping[str, Interval] = field(default_factory=dict)

    def fits(self, head: Head) -> bool:
        counts = self.histogram
        bins = {len(counts.edges) - 1, len(counts.healthy), len(counts.faulty)}
        return head.task == "anomaly" and len(bins) == 1


Score = ClassScore | NumberScore | AnomalyScore | DetectionScore


@dataclass(frozen=True)
class EventScore:
    """On the test's own stream, or on one that is joined from takes too short to be one."""

    episodes: int  # words, gestures or stretches of a state, which should each fire once
    caught: int
    false_events: int  # of a wrong class, in a pause, or a second time
    samples: int
    false_per_hour: float | None  # None without a rate
    delay: int | None  # the median, in samples from an episode's start
    has_pauses: bool  # that were made up
    stream: Literal["own", "joined", "partly joined"] = "joined"
    counted: str = ""  # what an episode is, such as "recording"; empty if the file does not say
    repeats: int | None = None  # the false events that only name an episode's class again
    too_short: int = 0  # episodes that had no room to fire, and are in no other figure
    false_per_hour_interval: Interval | None = None

    @property
    def misses_many(self) -> bool:
        return self.episodes - self.caught > EVENT_ERRORS * self.episodes

    @property
    def has_many_false(self) -> bool:
        """A recording may hold many strokes, and nothing says how many, so repeats may be right."""
        false = self.false_events - ((self.repeats or 0) if self.counted == "recording" else 0)
        return false >= FEWEST_FALSE and false > EVENT_ERRORS * self.episodes


TradeOff = tuple[float, float]  # the shares of other rows and of a class's own that get that class


@dataclass(frozen=True)
class RecallTarget:
    """What --recall did, and found on validation rows."""

    label: str
    asked: float
    shift: float  # of the class's logit
    before: TradeOff
    after: TradeOff
    curve: list[TradeOff]


@dataclass(frozen=True)
class Suspect:
    """A label that may well be wrong."""

    file: str
    line: int
    rows: int  # or windows, from that line on
    label: str
    likelier: str
    doubt: float  # 1 less the label's probability; for a number, its miss in usual misses


@dataclass(frozen=True)
class MistakeRun:
    """Neighbouring test rows or windows that get the same wrong answer."""

    file: str
    line: int
    last_line: int
    worst_line: int  # where the worst of them starts
    rows: int
    label: str  # the true class, or the name of the target that is missed most
    answer: str  # empty for a number
    error: float | None  # of the worst number: the answer less the truth


@dataclass(frozen=True)
class FileMistakes:
    file: str
    rows: int  # in the test
    wrong: int


@dataclass(frozen=True)
class Mistakes:
    """For numbers, the rows with the largest errors count as wrong. The lists hold the worst."""

    rows: int
    run_count: int
    runs: tuple[MistakeRun, ...]
    files: tuple[FileMistakes, ...]


@dataclass(frozen=True)
class Profile:
    """Of the training readings, by class and then by input. Later logs are held against it."""

    means: list[list[float]]
    deviations: list[list[float]]

    def has_shape(self, classes: int, inputs: int) -> bool:
        tables = (self.means, self.deviations)
        return all(list(map(len, table)) == [inputs] * classes for table in tables)


@dataclass(frozen=True)
class RowCounts:
    train: int = 0
    validation: int = 0
    test: int = 0
    dropped: int = 0  # rows that were read and are not used


@dataclass(frozen=True)
class Diagnosis:
    check: str
    title: str  # what holds in a healthy run
    status: Literal["passed", "failed", "not checked"]
    message: str  # if failed: what was seen, and the remedy
    reason: str = ""  # if not checked: why


@dataclass(frozen=True)
class Curves:
    epochs: list[int]
    train_loss: list[float | None]  # at those epochs; None where it was not finite
    validation_loss: list[float | None]  # empty without validation rows
    kept_epoch: int


@dataclass(frozen=True)
class MadeUpFaults:
    """What an anomaly model makes of healthy rows with one input pushed far aside."""

    caught: float
    blamed: float | None  # of those caught, the share with the right culprit; None for windows


@dataclass(frozen=True)
class TrialSummary:
    layers: list[int]
    parameters: int
    score: float
    method: str
    chosen: bool


@dataclass(frozen=True)
class SearchSummary:
    effort: str
    folds: int
    measure: str  # what a trial's score is
    unused_inputs: list[str]
    trials: list[TrialSummary]
    passed_over: TrialSummary | None = None  # the usual choice, if the part cannot run it


@dataclass(frozen=True)
class Hyperparameters:
    """Everything that decides one training run."""

    hidden: tuple[int, ...] = (16,)
    activation: str = "relu"
    loss: str = "cross-entropy"
    optimizer: str = "adam"
    learning_rate: float = 0.01
    batch_size: int = 32
    epochs: int = 60
    init: str = "auto"
    l2: float = 0.0
    dropout: float = 0.0
    seed: int = 0
    normalize: bool = True
    shuffle: bool = True
    early_stopping: bool = True
    anneal: bool = False  # lower the rate to 0 along half a cosine
    weight_decay: float = 0.0  # each step shrinks the weights by rate * weight_decay
    lasso: float = 0.0  # the penalty on the length of each input's weights
    lasso_group: int = 1  # how many neighbouring inputs the lasso takes as one


@dataclass(frozen=True)
class Boosting:
    """Everything that decides how trees grow."""

    trees: int
    leaves: int  # at most, in each; as is the depth
    depth: int
    learning_rate: float
    fewest_rows: int  # in a leaf
    l2: float = 1.0


# Why kilonet chose a precision, where none was asked for.
PrecisionReason = Literal[
    "cheaper", "no-fpu", "kept", "budget", "saves-little", "loses", "anomalies"
]


@dataclass(frozen=True)
class Quantization:
    measure: str
    loss: float  # as a share: 0.001 is 0.1 point of accuracy, or 0.1 % of RMSE
    allowed: float
    rows: int
    wide_layers: list[int]  # those given 16-bit weights, counted from 1


@dataclass(frozen=True)
class Origin:
    """Of a network that was trained elsewhere."""

    file: str
    producer: str
    notes: list[str]
    rows: int  # that were compared with a runtime's answers
    difference: float | None  # the largest
    runtime: str = ""  # its name and version
    remark: str = ""  # "not compared" and why, or how far the runtime's own rounding reaches


@dataclass(frozen=True)
class LeftOut:
    name: str
    reason: str


@dataclass(frozen=True)
class Line:
    file: str
    line: int
    path: str = stored("path", "")  # where another file has the same name


@dataclass(frozen=True)
class Logs:
    """What was read and left out. An empty one stands for a model that kilonet did not train."""

    files: tuple[str, ...] = ()
    test_files: tuple[str, ...] = ()
    # Where some share a name: `files` and then `test_files`, with the folders that tell them apart.
    paths: tuple[str, ...] = ()
    split_from: str | None = None  # the fingerprint of the rows that the test was held out of
    fingerprints: tuple[str, ...] = ()  # of each file's rows
    # By a file's name, hashes of a few runs of its training rows. A name is absent if none tell.
    excerpts: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    timing: Sampled = field(default_factory=Sampled)
    split_by: str = ""
    target_from_filename: bool = False
    labels_from: LabelsFrom = "column"
    name_pattern: str | None = None
    row_layout: WindowRow | None = None
    has_clips: bool = False  # a take that is shorter than the window is placed in one
    fill: Mapping[str, float] = field(default_factory=dict)
    target: tuple[str, ...] = ()
    classes: tuple[str, ...] = ()
    absent_classes: tuple[str, ...] = ()  # they only keep their numbers
    normal: tuple[str, ...] = ()
    group: str | None = None
    groups: tuple[str, ...] = ()  # the people or machines of training, where the logs name them
    group_values: tuple[str, ...] = ()  # of `group`, that training has seen
    limits: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    codes: Mapping[str, tuple[float, ...]] = field(default_factory=dict)
    left_out: tuple[LeftOut, ...] = ()
    skipped_lines: int = 0
    unlabelled_rows: int = 0  # that a file of labels passes over
    # Of the rows that were left out, and of the unlabelled ones: those of `test_files`.
    test_dropped: int = 0
    test_unlabelled: int = 0
    lines: tuple[Line, ...] = ()  # the first that were left out
    class_rows: Mapping[str, list[int]] = field(default_factory=dict)  # by part of the split
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Training:
    rows: RowCounts = field(default_factory=RowCounts)
    test: Score | None = None
    warnings: tuple[str, ...] = ()
    diagnosis: tuple[Diagnosis, ...] = ()
    curves: Curves | None = None
    importance: Mapping[str, float] = field(default_factory=dict)
    data: Logs | None = None
    false_alarms: float | None = None  # the share that was asked for
    made_up_faults: MadeUpFaults | None = None
    folds: int = 0
    search: SearchSummary | None = None
    settings: Hyperparameters | None = None
    boosting: Boosting | None = None  # for trees, in place of the settings
    quantization: Quantization | None = None
    precision_reason: PrecisionReason | None = None  # None if the precision was asked for
    imported: Origin | None = None
    no_change: float | None = None  # with --ahead: the score of answering the current value
    events: EventScore | None = None
    recall_targets: tuple[RecallTarget, ...] = ()
    suspects: tuple[Suspect, ...] = ()
    profile: Profile | None = None
    sensor_importance: Mapping[str, float] = field(default_factory=dict)  # of anomalies: the blame
    mistakes: Mistakes | None = None
    robustness: Robustness | None = None
    adapting: AdaptingCurve | None = None
    adapted_on: Logs | None = None  # the files that `kilonet adapt` has learnt from

    @property
    def logs(self) -> Logs:
        return self.data or Logs()

    @property
    def learnt_from(self) -> dict[str, Logs]:
        """By how the model met them, as a verb: "was ... on"."""
        return {"trained": self.logs, "adapted": self.adapted_on or Logs()}

    def scored(
        self, test: Score | None, events: EventScore | None = None, mistakes: Mistakes | None = None
    ) -> "Training":
        rows = replace(self.rows, test=test.rows if test else 0)
        cleared = replace(self, no_change=None, robustness=None, adapting=None)
        return replace(cleared, test=test, rows=rows, events=events, mistakes=mistakes)

    def check_against(self, head: Head, inputs: int) -> None:
        """Raises ValueError where parts that have the right types contradict each other."""
        curves, class_rows = self.curves, self.logs.class_rows
        parts = dict.fromkeys(("train", "validation", "test"), len(head.labels))
        classes = len(head.labels) if head.task == "classify" else 1
        holds = (
            self.test is None or self.test.fits(head),
            all(each.label in head.labels and each.curve for each in self.recall_targets),
            not self.profile or self.profile.has_shape(classes, inputs),
            not self.mistakes or all(0 < each.wrong <= each.rows for each in self.mistakes.files),
            not self.robustness or (self.test and self.robustness.has_its_levels),
            not self.adapting or self.adapting.is_whole,
            not self.logs.normal or self.logs.target,
            not class_rows or {part: len(rows) for part, rows in class_rows.items()} == parts,
            not self.search or sum(trial.chosen for trial in self.search.trials) == 1,
            not curves
            or (
                (self.settings or self.boosting)
                and 0 < len(curves.epochs) == len(curves.train_loss)
            ),
            not curves or len(curves.validation_loss) in (0, len(curves.epochs)),
        )
        if not all(holds):
            raise ValueError("the record of training contradicts itself or the model")
