"""The experiments, in the order in which they are best read."""

from kilonet.lab.experiments import (
    adapting,
    descent,
    device,
    gradients,
    habits,
    parts,
    signals,
    streams,
)

EXPERIMENTS = {
    experiment.name: experiment
    for experiment in (
        parts.FIRST_NET,
        parts.ACTIVATION,
        parts.LOSSES,
        gradients.GRADIENT_CHECK,
        descent.LEARNING_RATE,
        descent.OPTIMIZER,
        gradients.INITIALIZATION,
        gradients.DEPTH,
        habits.OVERFITTING,
        habits.PITFALLS,
        signals.CONVOLUTION,
        streams.EVENTS,
        device.DEVICE,
        adapting.ADAPTING,
    )
}
