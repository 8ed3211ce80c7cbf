"""What a detector is: its timing, its thresholds and its layers."""

from dataclasses import dataclass

from kilonet.graph import Model
from kilonet.graph.ops.arithmetic import Elementwise
from kilonet.graph.ops.conv import Filters
from kilonet.graph.ops.series import Series
from kilonet.graph.ops.sliding import Sliding


@dataclass(frozen=True)
class StepLayer:
    kind: str  # convolution, depthwise, pointwise, or the add that ends a residual block
    taps: int
    dilation: int
    outputs: int
    weights: int  # each is multiplied once in a step


@dataclass(frozen=True)
class DetectorFacts:
    """Every length is in samples."""

    hop: int  # of one step
    rate: float | None
    delay: int  # NAME_DELAY
    event_length: int
    receptive_field: int  # at least what one step's answer depends on
    frame: int | None  # of log-mel bands, for sound
    thresholds: dict[str, int]  # percent
    layers: list[StepLayer]

    @property
    def weights(self) -> int:
        return sum(layer.weights for layer in self.layers)


def detector_facts(model: Model) -> DetectorFacts:
    head, hop, plain = model.detection, model.input.shape[0], model.as_float
    mel = plain.find(Series)[0].mel
    return DetectorFacts(
        hop=hop,
        rate=model.dataset.rate,
        delay=head.delay(hop),
        event_length=head.event_length,
        receptive_field=(plain.graph.memory + 1) * hop,
        frame=mel.frame if mel else None,
        thresholds=dict(zip(head.names, head.thresholds, strict=True)),
        layers=_layers(plain),
    )


def _layers(model: Model) -> list[StepLayer]:
    """A filter and the state that feeds it count as one."""
    states = {node.output: node.op for node in model.graph.nodes if isinstance(node.op, Sliding)}
    layers = []
    for node in model.graph.nodes:
        if isinstance(op := node.op, Elementwise):
            layers.append(StepLayer("add", 1, 1, model.specs[node.output].size, 0))
        elif isinstance(op, Filters):
            state = states.get(node.input)
            taps, dilation = (state.length, state.dilation) if state else (1, 1)
            kind = "depthwise" if op.is_depthwise else "convolution" if state else "pointwise"
            layers.append(StepLayer(kind, taps, dilation, op.outputs, op.weights.size))
    return layers
