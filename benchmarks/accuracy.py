"""kilonet's score and cost on real sensor sets, beside scikit-learn's models run afresh.

    python -m benchmarks.accuracy FOLDER [SET...] [--seeds 3] [--out DIR] [-- OPTIONS OF train]

FOLDER holds sets.toml, which gives each set's options, and SET/train and SET/test.
"""

import argparse
import tempfile
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn import ensemble, neural_network
from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.real_sets import parse_sets, trained
from kilonet.data.examples.schema import Schema, select_examples
from kilonet.data.examples.timing import placed
from kilonet.data.examples.windows import cut
from kilonet.data.files.read import read_table
from kilonet.data.files.targets import LabelSource, with_path_target
from kilonet.data.prepare.disturbances import DisturbedWindows
from kilonet.data.table import ReadOptions
from kilonet.graph.dataset_spec import Sampled
from kilonet.graph.heads import UNKNOWN
from kilonet.jobs.data import read_labelled
from kilonet.jobs.robustness import decibels_below, holds_sound
from kilonet.options import LaterData

PEERS = ("mlp16", "mlp100", "forest", "boosted")
FEWEST_SHARED = 0.95  # of kilonet's test rows: peers that see fewer get no score
NOISE_DECIBELS = 10


def runs_of(arguments, name, options):
    """A saved model and its report for each seed."""
    folder = arguments.folder / name
    with tempfile.TemporaryDirectory() as scratch:
        for seed in range(arguments.seeds):
            out = (arguments.out or Path(scratch)) / f"{name}{seed}"
            yield trained(
                out, folder / "train", "--test", folder / "test", *options, "--seed", seed
            )


def noisy_accuracy(runs, folder):
    """On all test windows, each with white noise at its clip's own level. Only sound has one."""
    first = runs[0][0]
    if not (first.model.window and first.model.task == "classify" and holds_sound(first)):
        return ""
    test = read_labelled(first, LaterData(test=(folder,)))[1].labelled
    noise = decibels_below(NOISE_DECIBELS)
    answers = np.array(
        [
            saved.model.classify(DisturbedWindows(test.x, saved.model.sensors, noise, True, seed))
            for seed, (saved, _) in enumerate(runs)
        ]
    )
    return f"{100 * np.mean(answers == test.y):.1f} ({np.mean(answers == UNKNOWN):.1%} unknown)"


def peer(name, classify, seed):
    kind = "Classifier" if classify else "Regressor"
    if name == "forest":
        return getattr(ensemble, f"RandomForest{kind}")(10, max_depth=8, random_state=seed)
    if name == "boosted":
        return getattr(ensemble, f"HistGradientBoosting{kind}")(random_state=seed)
    shape = {"hidden_layer_sizes": (16,), "max_iter": 1000} if name == "mlp16" else {}
    net = getattr(neural_network, f"MLP{kind}")(random_state=seed, **shape)
    net = make_pipeline(StandardScaler(), net)
    return net if classify else TransformedTargetRegressor(net, transformer=StandardScaler())


def peer_rows(folder, schema, report):
    """For windows, the usual features: five statistics, 8 log bands and the peak frequency."""
    table = read_table([folder], ReadOptions(subfolders=bool(report["image"])))
    if (source := LabelSource(report["data"]["labels_from"])).is_path:
        table = with_path_target(table, source, schema.targets[0], schema.classes)
    rows = select_examples(table, schema)[0]
    if not (window := report["window"]):
        return rows
    windows, rows = cut(placed(rows, table, Sampled()), window["length"], window["hop"])
    x = windows[:].astype(np.float64).transpose(0, 2, 1)
    tapered = (x - x.mean(axis=2, keepdims=True)) * np.hanning(x.shape[2])
    power = np.abs(np.fft.rfft(tapered)[..., 1:]) ** 2
    bands = [np.log(band.sum(axis=2) + 1e-12) for band in np.array_split(power, 8, axis=2)]
    statistics = [f(x, axis=2) for f in (np.mean, np.std, np.min, np.max)]
    return replace(
        rows, x=np.hstack([*statistics, np.sqrt((x * x).mean(2)), *bands, power.argmax(2)])
    )


def peer_scores(folder, report, seeds):
    names = {key: tuple(report[key]) for key in ("inputs", "targets", "classes")}
    schema, classify = (
        Schema(task=report["task"], group=report["data"]["group"], **names),
        report["task"] == "classify",
    )
    known, test = (peer_rows(folder / part, schema, report) for part in ("train", "test"))
    if len(test) < FEWEST_SHARED * report["test"]["rows"]:  # clips that are shorter than the window
        yield from [""] * len(PEERS)
        return
    for name in PEERS:
        fitted = (
            peer(name, classify, seed).fit(known.x, known.y.squeeze()) for seed in range(seeds)
        )
        answers = np.array([each.predict(test.x) for each in fitted])
        if classify:
            yield f"{100 * np.mean(answers == test.y):.1f}"
        else:
            yield f"{np.sqrt(np.mean((answers - test.y.squeeze()) ** 2, axis=1)).mean():.3f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-peers", action="store_true")
    arguments, sets, more = parse_sets(parser)
    warnings.simplefilter("ignore")
    headings = ["set", "kilonet", "by seed", f"noise at {NOISE_DECIBELS} dB", "precision"]
    headings += ["most flash", "most cycles", "unknown", "seconds", "most MB"]
    headings += [] if arguments.no_peers else PEERS
    print("| " + " | ".join(headings) + " |\n" + "|---" * len(headings) + "|")
    scored_here = [name for name, each in sets.items() if "detect" not in each["options"]]
    for name in arguments.sets or scored_here:  # benchmarks.detection has the others
        folder = arguments.folder / name
        runs = list(runs_of(arguments, name, sets[name]["options"] + more))
        reports = [report for _, report in runs]
        tests = [report["test"] for report in reports]
        scores = [100 * test["accuracy"] if "accuracy" in test else test["rmse"] for test in tests]
        shown = "{:.1f}" if "accuracy" in tests[0] else "{:.3f}"
        cells = [
            name,
            shown.format(np.mean(scores)),
            ", ".join(map(shown.format, scores)),
            noisy_accuracy(runs, folder / "test"),
            ", ".join(sorted({saved.model.precision for saved, _ in runs})),
            *(f"{max(r['device'][key] for r in reports):,}" for key in ("flash_bytes", "cycles")),
            f"{max(test['unknown'] / test['rows'] for test in tests):.1%}",
            f"{np.mean([int(report['seconds']) for report in reports]):.0f}",
            f"{max(report['peak_bytes'] for report in reports) / 1e6:,.0f}",
        ]
        cells += [] if arguments.no_peers else peer_scores(folder, reports[0], arguments.seeds)
        print("| " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    main()
