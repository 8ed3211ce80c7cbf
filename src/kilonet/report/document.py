"""What the reports tell. The summary, the page and the JSON are views of these."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from kilonet.graph import Model
from kilonet.graph.events import Debounce
from kilonet.graph.inputs import WindowInput
from kilonet.graph.ops.conv import Filters
from kilonet.graph.ops.series import Series
from kilonet.graph.ops.trees import Trees
from kilonet.report.detector_facts import DetectorFacts, detector_facts
from kilonet.results.evaluation import Comparison, Drift, FileScore, UnscoredRows
from kilonet.results.measurement import Measurement, PortProof
from kilonet.results.model_file import BuildSettings, SavedModel
from kilonet.results.record import Suspect, Training

_MAY_BE_TRAINING_ROWS = (
    "kilonet cannot know whether the model was trained on the rows that scored it. If it was, "
    "the score is too good: score it on a log that it never saw."
)


@dataclass(frozen=True)
class TreeFacts:
    count: int
    leaves: int
    depth: int


@dataclass(frozen=True)
class FrameFacts:
    count: int
    length: int
    step: int


@dataclass(frozen=True)
class ConvolutionFacts:
    filters: list[int]
    weights: int
    frames: FrameFacts | None  # of log-mel bands


@dataclass(frozen=True)
class WindowFacts:
    length: int
    hop: int
    rate: float | None
    features: list[str]
    features_tried: int
    convolutions: ConvolutionFacts | None
    debounce: Debounce | None


@dataclass(frozen=True)
class ScoredModel:
    model: Model
    training: Training  # with the scores to report, which may be those of later logs

    @cached_property
    def window(self) -> WindowFacts | None:
        if not isinstance(window := self.model.input, WindowInput):
            return None
        features = [feature.name for feature in self.model.network_inputs]
        tried, learnt = self.model.feature_op.tried, _convolutions(self.model.as_float)
        rule = window.debounce if self.model.has_events else None
        return WindowFacts(window.length, window.hop, window.rate, features, tried, learnt, rule)

    @cached_property
    def detector(self) -> DetectorFacts | None:
        return detector_facts(self.model) if self.model.task == "detect" else None

    @property
    def row(self) -> str:
        """What the record counts."""
        if self.model.dataset.has_pictures:
            return "picture"
        return "sample" if self.detector else "window" if self.window else "row"

    def has_failed(self, check: str) -> bool:
        return any(each.check == check and each.message for each in self.training.diagnosis)

    @property
    def refusal(self) -> str:
        return self.model.head.refusal


@dataclass(frozen=True)
class Report(ScoredModel):
    """Of a model whose C was built."""

    build: BuildSettings
    device: Measurement
    changes: tuple[str, ...]  # since the model that this one replaces
    port: PortProof | None

    @property
    def name(self) -> str:
        return self.build.name

    @cached_property
    def trees(self) -> TreeFacts | None:
        forests = (each.forest for each in self.model.as_float.find(Trees))
        facts = (TreeFacts(len(f.sizes), f.leaf_count, int(f.depths.max())) for f in forests)
        return next(facts, None)

    @property
    def activation(self) -> str:
        if self.detector:  # whose filters clip their own outputs
            return "relu"
        return "/".join(dict.fromkeys(each.kind for each in self.model.activations)) or "identity"

    @property
    def background(self) -> list[str]:
        return [self.model.classes[at] for at in self.model.head.silent]

    @property
    def history(self) -> list[str] | None:
        return [each.name for each in self.model.network_inputs] if self.model.has_history else None

    @property
    def scales(self) -> Sequence[float | None]:
        """Of each reading, for the `_int` functions."""
        model = self.model
        return model.input_scales if model.has_int_functions else [None] * len(model.sensors)


@dataclass(frozen=True)
class EvaluatedModel(ScoredModel):
    file: str
    left_out: UnscoredRows
    trained_on: tuple[str, ...]  # of the logs that scored it


@dataclass(frozen=True)
class EvaluationReport:
    own: EvaluatedModel
    by_file: Sequence[FileScore]  # the worst first
    drift: Sequence[Drift]
    suspects: Sequence[Suspect]
    against: tuple[EvaluatedModel, Comparison] | None
    warnings: Sequence[str]


def report_document(
    saved: SavedModel,
    measured: Measurement,
    changes: Sequence[str] = (),
    warnings: Sequence[str] = (),
    port: PortProof | None = None,
) -> Report:
    """`warnings` are those of the build, which the model's file does not keep."""
    assert saved.build is not None
    if (training := saved.training).imported and training.test:
        warnings = (_MAY_BE_TRAINING_ROWS, *warnings)
    training = replace(training, warnings=(*training.warnings, *warnings))
    return Report(saved.model, training, saved.build, measured, tuple(changes), port)


def _convolutions(model: Model) -> ConvolutionFacts | None:
    if not isinstance(series := model.window_op, Series):
        return None
    layers, mel = [each for each in model.find(Filters) if not each.is_depthwise], series.mel
    frames = FrameFacts(series.shape[0], mel.frame, mel.step) if mel else None
    weights = sum(layer.weights.size for layer in layers)
    filters = [layer.outputs for layer in layers if not layer.is_depthwise]
    return ConvolutionFacts(filters, weights, frames)
