"""What a classifier needs beside its network to run all day: "none of these", and events."""

from dataclasses import dataclass, replace

from kilonet.data.prepare import Prepared
from kilonet.errors import InputError
from kilonet.graph import Model
from kilonet.graph.compose import with_head
from kilonet.graph.extractor import FeatureExtractor
from kilonet.options import LearningOptions
from kilonet.search.events import chosen_debounce, usual_debounce, with_debounce
from kilonet.search.learner import Fit
from kilonet.search.ood import with_ood_detector
from kilonet.search.recall import with_recall


@dataclass(frozen=True)
class PostProcessing:
    prepared: Prepared
    strictness: str

    @classmethod
    def of(cls, prepared: Prepared, options: LearningOptions) -> "PostProcessing":
        can_refuse = prepared.schema.task == "classify" and not prepared.history
        if options.unknown not in (None, "off") and not can_refuse:
            raise InputError(
                "--unknown is for classes from rows or windows, and not for numbers, anomalies or "
                "--history. Leave it out."
            )
        return cls(
            prepared, options.unknown or ("normal" if can_refuse and prepared.signals else "off")
        )

    def complete(self, model: Model) -> Model:
        """With all that takes flash or cycles. `model` takes the log's readings."""
        prepared, signals = self.prepared, self.prepared.signals
        model = replace(
            model, head=with_head(model.head, background=prepared.preparation.background)
        )
        if signals and signals.train_takes:
            model = with_debounce(model, usual_debounce(signals.window, signals.train_takes))
        if self.strictness == "off":
            return model
        x = signals.train if signals else prepared.train.x
        return with_ood_detector(model, x, prepared.train, self.strictness)

    def tuned(self, model: Model, fitted: Fit, extractor: FeatureExtractor) -> Model:
        """With the rule for events that suits a network of the same kind, on takes new to it."""
        signals, fold = self.prepared.signals, fitted.run.fold
        if not (signals and signals.train_takes and fold):
            return model
        network, learnt = fold.frozen()
        extractor = learnt or extractor
        stand_in = self.complete(extractor.feeding(with_recall(network, fitted.run.recall)))
        return with_debounce(
            model, chosen_debounce(stand_in, signals.train_takes.holding(fold.held))
        )
