"""Training time beside scikit-learn, and PyTorch and JAX where they are installed.

    python -m benchmarks.training

One core, float32, Adam, the same batches and epochs, no early stopping. Each figure is the least
CPU time of several warm runs, taken in turn with the peers'.
"""

import os

for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ[variable] = "1"
os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false intra_op_parallelism_threads=1"

import time  # noqa: E402
import warnings  # noqa: E402
from importlib.util import find_spec  # noqa: E402
from itertools import pairwise  # noqa: E402

import numpy as np  # noqa: E402
from sklearn.neural_network import MLPClassifier  # noqa: E402

import kilonet  # noqa: E402

# widths, rows, batch, epochs
TASKS = {
    "T1": ((2, 16, 3), 600, 32, 200),
    "T2": ((33, 20, 10, 4), 10_000, 32, 30),
    "T3": ((64, 128, 64, 10), 50_000, 128, 5),
}
ROUNDS = 5


def with_kilonet(x, y, widths, batch, epochs):
    net = kilonet.Classifier(widths[1:-1], epochs=epochs, batch_size=batch, early_stopping=False)
    return lambda: net.fit(x, y)


def with_sklearn(x, y, widths, batch, epochs):
    net = MLPClassifier(widths[1:-1], batch_size=batch, max_iter=epochs, n_iter_no_change=epochs)
    return lambda: net.fit(x, y)


def with_torch(x, y, widths, batch, epochs):
    import torch

    torch.set_num_threads(1)
    x, y = torch.from_numpy(x), torch.from_numpy(y)

    def fit():
        pairs = [(torch.nn.Linear(*shape), torch.nn.ReLU()) for shape in pairwise(widths)]
        net = torch.nn.Sequential(*[layer for pair in pairs for layer in pair][:-1])
        optimizer = torch.optim.Adam(net.parameters())
        for _ in range(epochs):
            for rows in torch.randperm(len(x)).split(batch):
                optimizer.zero_grad()
                torch.nn.functional.cross_entropy(net(x[rows]), y[rows]).backward()
                optimizer.step()

    return fit


def with_jax(x, y, widths, batch, epochs):
    """The whole run is one jitted call. It drops each epoch's last, partial batch."""
    import jax
    import jax.numpy as jnp

    x, y, rng = jnp.asarray(x), jnp.asarray(y), np.random.default_rng(0)
    start = [
        (jnp.asarray(rng.normal(0, (2 / n) ** 0.5, (n, m)), "float32"), jnp.zeros(m))
        for n, m in pairwise(widths)
    ]

    def loss(layers, rows):
        h = x[rows]
        for weights, biases in layers[:-1]:
            h = jax.nn.relu(h @ weights + biases)
        logs = jax.nn.log_softmax(h @ layers[-1][0] + layers[-1][1])
        return -jnp.take_along_axis(logs, y[rows, None], axis=1).mean()

    def step(state, rows):
        layers, mean, square, t = state
        gradient = jax.grad(loss)(layers, rows)
        mean = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, mean, gradient)
        square = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, square, gradient)
        rate = 0.001 * jnp.sqrt(1 - 0.999**t) / (1 - 0.9**t)
        layers = jax.tree.map(lambda w, m, v: w - rate * m / (v**0.5 + 1e-8), layers, mean, square)
        return (layers, mean, square, t + 1), None

    zeros = jax.tree.map(jnp.zeros_like, start)
    run = jax.jit(lambda batches: jax.lax.scan(step, (start, zeros, zeros, 1.0), batches)[0][0])

    def fit():
        orders = [rng.permutation(len(x))[: len(x) // batch * batch] for _ in range(epochs)]
        jax.block_until_ready(run(np.reshape(orders, (-1, batch))))

    return fit


def cpu_seconds(fit):
    start = time.process_time()
    fit()
    return time.process_time() - start


def main():
    warnings.simplefilter("ignore")
    peers = {"scikit-learn": with_sklearn}
    peers |= {
        name: make for name, make in (("torch", with_torch), ("jax", with_jax)) if find_spec(name)
    }
    print("| task | kilonet | " + " | ".join(peers) + " |\n" + "|---" * (len(peers) + 2) + "|")
    for name, (widths, rows, batch, epochs) in TASKS.items():
        rng = np.random.default_rng(0)
        x = rng.normal(size=(rows, widths[0])).astype(np.float32)
        y = np.tanh(x @ rng.normal(size=(widths[0], widths[-1]))).argmax(axis=1)
        fits = [make(x, y, widths, batch, epochs) for make in (with_kilonet, *peers.values())]
        for fit in fits:
            fit()
        ours, *theirs = np.min([list(map(cpu_seconds, fits)) for _ in range(ROUNDS)], axis=0)
        cells = [f"{1000 * each:.0f} ms ({each / ours:.1f}x)" for each in theirs]
        print(f"| {name} | {1000 * ours:.1f} ms | " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    main()
