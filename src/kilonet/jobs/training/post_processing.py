"""What a classifier needs beside its network to run all day: "none of these", and events."""

from dataclasses import dataclass, replace

from kilonet.data.prepare import Prepared
from kilonet.errors import InputError
from kilonet.graph import Model
from kilonet.graph.bindings import TensorOutput
from kilonet.graph.compose import with_head
from kilonet.graph.extractor import FeatureExtractor
from kilonet.graph.heads import Classes
from kilonet.graph.ood import OodDetector
from kilonet.graph.ood_margin import MarginCheck
from kilonet.options import LearningOptions
from kilonet.search.events import chosen_debounce, usual_debounce, with_debounce
from kilonet.search.learner import Fit
from kilonet.search.ood import with_ood_detector
from kilonet.search.ood_last_layer import costliest_last_ood, last_layer_check
from kilonet.search.ood_margin import costliest_margin_check, margin_check
from kilonet.search.recall import with_recall


@dataclass(frozen=True)
class PostProcessing:
    prepared: Prepared
    asked: str | None  # --unknown

    @classmethod
    def of(cls, prepared: Prepared, options: LearningOptions) -> "PostProcessing":
        can_refuse = prepared.schema.task == "classify" and not prepared.history
        if options.unknown not in (None, "off") and not can_refuse:
            raise InputError(
                "--unknown is for classes from rows or windows, and not for numbers, anomalies or "
                "--history. Leave it out."
            )
        return cls(prepared, options.unknown)

    def strictness(self, model: Model) -> str:
        """A stream mostly meets none of its classes, so windows are checked the most."""
        usual = "normal" if model.window else "loose" if model.in_arena else "off"
        return self.asked or (usual if model.task == "classify" else "off")

    def complete(self, model: Model) -> Model:
        """With all that takes flash or cycles. `model` takes the log's readings."""
        prepared, signals = self.prepared, self.prepared.signals
        model = replace(
            model, head=with_head(model.head, background=prepared.preparation.background)
        )
        if signals and signals.train_takes:
            model = with_debounce(model, usual_debounce(signals.window, signals.train_takes))
        if (strictness := self.strictness(model)) == "off":
            return model
        if not model.in_arena:  # a network of images has only the check on its last layer
            x = signals.train if signals else prepared.train.x
            model = with_ood_detector(model, x, prepared.train, strictness)
        detector = costliest_last_ood(model) if model.last_ood_tensor and model.window else None
        return _with_last_layer(model, costliest_margin_check(len(model.classes)), detector)

    def tuned(self, model: Model, fitted: Fit, extractor: FeatureExtractor | None = None) -> Model:
        """With what held-out rows decide: the limits on the last layer, and the rule for events."""
        run, signals = fitted.run, self.prepared.signals
        strictness = self.strictness(model)
        if model.last_ood:
            model = _with_last_layer(model, *last_layer_check(model, run, strictness))
        elif model.margin_check:
            model = _with_last_layer(model, margin_check(model, run, strictness))
        if not (extractor and signals and signals.train_takes and run.fold):
            return model
        # A network of the same kind, on takes that are new to it.
        network, learnt = run.fold.frozen()
        stand_in = self.complete((learnt or extractor).feeding(with_recall(network, run.recall)))
        takes = signals.train_takes.holding(run.fold.held)
        stand_in = _with_last_layer(stand_in, model.margin_check)  # the distance is not its own
        return with_debounce(model, chosen_debounce(stand_in, takes))


def _with_last_layer(
    model: Model, check: MarginCheck | None, detector: OodDetector | None = None
) -> Model:
    if not isinstance(model.head, Classes | TensorOutput):
        return model
    head = with_head(replace(model.head, margin_check=check), last_ood=detector)
    return replace(model, head=head)
