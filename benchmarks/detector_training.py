"""The time to train a detector, beside PyTorch, which must be installed.

    python -m benchmarks.detector_training

One core, float32, AdamW, 400 steps of 32 streams. kilonet's time includes cutting and distorting
the streams, making their targets and mining hard negatives. PyTorch gets one finished batch, again
and again. Each figure is the least CPU time of three runs, taken in turn with the peer's.
"""

import numpy as np
import torch
from torch import nn

from benchmarks.conv_training import ROUNDS, seconds
from kilonet.data.examples.ranges import measure_sensors
from kilonet.graph import Target
from kilonet.learn.conv_compiled import BATCH
from kilonet.learn.stream_network import WIDTH
from kilonet.options import LearningOptions
from kilonet.progress import silent
from kilonet.results.event_runs import LabelledRun
from kilonet.search.detector import DetectionProblem
from kilonet.search.detector.trials import LEAST_EPOCH, DetectorTrials, Recipe
from kilonet.search.signals.distortion import MODERATE

# channels, the rate, an event's samples, filters
SIGNALS = {
    "motion, 16 filters": ("xyz", 50, 60, 16),
    "motion, 32 filters": ("xyz", 50, 60, 32),
    "sound, 32 filters": ("s", 8000, 3000, 32),
    "sound, 48 filters": ("s", 8000, 3000, 48),
}
CLIPS, CLASSES, STEPS, GOAL = 200, 10, 400, 5


def trials_of(channels, rate, length):
    x = np.random.default_rng(0).standard_normal((CLIPS, length, len(channels)), np.float32)
    runs = [
        LabelledRun(each, *np.array([[0], [length], [at % CLASSES]]), group=at, is_clip=True)
        for at, each in enumerate(x)
    ]
    sensors = measure_sensors(np.concatenate(x), channels, [""] * len(channels), {})
    names = tuple(map(str, range(CLASSES)))
    problem = DetectionProblem(sensors, Target("event"), names, rate, rate >= 4000, runs)
    return DetectorTrials(problem, LearningOptions(epochs=STEPS // LEAST_EPOCH), silent)


def with_kilonet(trials, recipe):
    _, history = trials.train(recipe, trials.tapes[0], None, 1, 0)
    assert len(history.train_loss) * LEAST_EPOCH == STEPS


class Block(nn.Module):
    def __init__(self, filters, dilation):
        super().__init__()
        self.branch = nn.Sequential(
            nn.ReplicationPad1d(((WIDTH - 1) * dilation, 0)),
            nn.Conv1d(filters, filters, WIDTH, dilation=dilation, groups=filters, bias=False),
            nn.Conv1d(filters, filters, 1),
            nn.BatchNorm1d(filters),
            nn.ReLU(),
        )

    def forward(self, x):
        return x + self.branch(x)


def with_torch(trials, recipe):
    design, rng = trials.design(recipe.filters), np.random.default_rng(0)
    views = trials.tapes[0].views(BATCH, trials.view_steps, recipe.augmentation, rng)
    x, y = (
        torch.from_numpy(each).float().transpose(1, 2).contiguous()
        for each in (views.array(), views.targets.array(CLASSES))
    )
    network = nn.Sequential(
        nn.ReplicationPad1d((design.first_width - design.stride, 0)),
        nn.Conv1d(design.inputs, design.filters, design.first_width, design.stride),
        nn.BatchNorm1d(design.filters),
        nn.ReLU(),
        *(Block(design.filters, each) for each in design.dilations),
        nn.Conv1d(design.filters, 1 + CLASSES, 1),
    )
    optimizer = torch.optim.AdamW(network.parameters(), 0.005, fused=True)
    for _ in range(STEPS):
        optimizer.zero_grad()
        nn.functional.cross_entropy(network(x), y).backward()
        optimizer.step()


def main():
    """The rows continue the table of benchmarks.detection."""
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    for name, (*signal, filters) in SIGNALS.items():
        task = trials_of(*signal), Recipe(filters, MODERATE)
        times = [[seconds(f, *task) for f in (with_kilonet, with_torch)] for _ in range(ROUNDS)]
        own, peer = np.min(times, axis=0)
        print(
            f"| training on {name}, against PyTorch {torch.__version__} "
            f"| {peer / own:.1f} times faster: {own:.2f} s and {peer:.2f} s "
            f"| | {GOAL} | {'yes' if peer / own >= GOAL else 'NO'} |"
        )


if __name__ == "__main__":
    main()
