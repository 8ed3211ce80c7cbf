"""The time to train a convolutional network, beside PyTorch, which must be installed.

    python -m benchmarks.conv_training

One core, float32, AdamW, 500 steps of 32 windows, with no augmentation. Each figure is the least
CPU time of three runs, taken in turn with the peer's.
"""

import time

import numpy as np
import torch

from kilonet.learn.conv_descent import Schedule, descend
from kilonet.learn.conv_design import WindowDesign
from kilonet.learn.initial import he_with_bias
from kilonet.learn.layers.convolution import ConvLayer
from kilonet.learn.losses import cross_entropy
from kilonet.learn.network import Sequential
from kilonet.learn.views import LabelledWindows

# steps, channels, the first filters' width
SHAPES = {"128 samples of 3 channels": (128, 3, 7), "49 frames of 24 bands": (49, 24, 3)}
WIDE = WindowDesign("plain", (16, 24, 32))
WINDOWS, CLASSES, STEPS, ROUNDS = 1000, 10, 500, 3


def with_kilonet(x, y, layers):
    starts, steps = np.arange(len(x)) * x.shape[1], x.shape[1]
    values, targets = x.reshape(-1, x.shape[2]), np.eye(CLASSES)[y]
    windows = LabelledWindows(values, steps, starts, 0 * starts, targets, np.ones(len(x)))
    network = Sequential(layers).initialize(he_with_bias, np.random.default_rng(0))
    descend(network, cross_entropy, windows, None, Schedule(STEPS))


def with_torch(x, y, layers):
    x, y, parts = torch.from_numpy(x).transpose(1, 2).contiguous(), torch.from_numpy(y), []
    for each in (layer for layer in layers if isinstance(layer, ConvLayer)):
        conv = torch.nn.Conv1d(
            each.shape[1], each.filters, each.width, each.stride, each.width // 2
        )
        parts += [conv, torch.nn.ReLU(), torch.nn.MaxPool1d(2)]
    body, dense = torch.nn.Sequential(*parts[:-1]), torch.nn.Linear(*layers[-1].matrix)
    optimizer = torch.optim.AdamW([*body.parameters(), *dense.parameters()], 0.005)
    for rows in torch.randint(len(x), (STEPS, 32)):
        optimizer.zero_grad()
        seen = body(x[rows])
        logits = dense(torch.cat([seen.mean(2), seen.amax(2)], 1))
        torch.nn.functional.cross_entropy(logits, y[rows], label_smoothing=0.05).backward()
        optimizer.step()


def seconds(trainer, *arguments):
    start = time.process_time()
    trainer(*arguments)
    return time.process_time() - start


def main():
    torch.set_num_threads(1)
    rng = np.random.default_rng(0)
    print(f"| window | kilonet | PyTorch {torch.__version__} | times faster |\n|---|--:|--:|--:|")
    for name, (steps, channels, width) in SHAPES.items():
        x = rng.standard_normal((WINDOWS, steps, channels), np.float32)
        task = (
            x,
            rng.integers(CLASSES, size=WINDOWS),
            WIDE.layers((steps, channels), width, CLASSES),
        )
        times = [[seconds(f, *task) for f in (with_kilonet, with_torch)] for _ in range(ROUNDS)]
        own, peer = np.min(times, axis=0)
        print(f"| {name} | {own:.2f} s | {peer:.2f} s | {peer / own:.1f} |")


if __name__ == "__main__":
    main()
