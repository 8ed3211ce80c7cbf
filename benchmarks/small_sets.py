"""What the search makes of a few dozen made-up takes, beside one fixed recipe and beside features.

    python -m benchmarks.small_sets [--seeds 3]

Each seed draws new takes. The score is the share of 600 fresh ones that get the right class.
"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from kilonet.data.examples.schema import choose_schema
from kilonet.data.prepare import prepare
from kilonet.options import DataOptions, LearningOptions
from kilonet.options.data import Selection
from kilonet.progress import silent
from kilonet.search.conv.learner import usual_design
from kilonet.search.conv.trials import ConvRecipe, ConvTrials
from kilonet.search.problem import Problem
from kilonet.search.select import fit

LENGTH, CLASSES, TAKES, FRESH = 96, 3, 36, 600
TIME = np.linspace(0, 1, LENGTH)


def _bump(middle, width):
    return np.exp(-(((TIME - middle) / width) ** 2))


def shapes(label, rng):
    """A step, a rising ramp or a falling one, of any length, in noise."""
    start, size = rng.uniform(0.1, 0.25), rng.uniform(0.25, 0.7)
    ramp = (TIME - start) / size
    return rng.normal(6, 1) * [1, ramp, 1 - ramp][label] * (abs(ramp - 0.5) < 0.5) + _hiss(1.5, rng)


def order(label, rng):
    """Three bumps, of which the first, second or third points down."""
    middles = np.array([0.25, 0.5, 0.75]) + rng.normal(0, 0.05, 3)
    signs = rng.uniform(0.6, 1.4, 3) * np.where(np.arange(3) == label, -1, 1)
    return signs @ [_bump(each, rng.uniform(0.03, 0.08)) for each in middles] + _hiss(0.3, rng)


def ripple(label, rng):
    """A faint, short ripple of some pitch on a large, slow swing."""
    swing = rng.normal(0, 2) * np.sin(rng.uniform(2, 8) * TIME + rng.uniform(0, 6))
    tone = np.sin(2 * np.pi * (10 + 5 * label) * rng.uniform(0.88, 1.12) * TIME + rng.uniform(0, 6))
    return swing + 0.4 * _bump(rng.uniform(0.2, 0.8), 0.15) * tone + _hiss(0.08, rng)


def level(label, rng):
    """One vibration at three strengths."""
    tone = np.sin(2 * np.pi * rng.uniform(6, 14) * TIME + rng.uniform(0, 6)) + _hiss(0.2, rng)
    return 1.2**label * rng.normal(1, 0.03) * tone


def _hiss(deviation, rng):
    return rng.normal(0, deviation, LENGTH)


def takes(kind, count, rng):
    labels = np.arange(count) % CLASSES
    return np.array([kind(each, rng) for each in labels], np.float32), labels


def written(path, x, labels):
    columns = {"take": np.arange(len(x)), "state": np.array(list("abc"))[labels]}
    rows = {name: values.repeat(LENGTH) for name, values in columns.items()}
    pl.DataFrame({"x": x.ravel(), **rows}).write_csv(path)
    return path


def problem_of(train, test):
    with tempfile.TemporaryDirectory() as folder:
        log, fresh = written(Path(folder, "a.csv"), *train), written(Path(folder, "b.csv"), *test)
        selection = Selection(targets=("state",), group="take")
        options = DataOptions(selection=selection, window=LENGTH, hop=LENGTH, test=(fresh,))
        return Problem.of(prepare([log], options, choose_schema, silent))


def models(problem, options):
    for each in (options, replace(options, model="dense")):
        fitted = fit(problem, each)
        yield fitted.extractor.feeding(fitted.model)
    trials = ConvTrials(problem, options, silent)
    recipe = ConvRecipe(usual_design(trials), trials.augmenter.changes)
    run, extractor = trials.finish(recipe, None)
    yield extractor.feeding(run.frozen())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    seeds = range(parser.parse_args().seeds)
    print("| set | the search | features alone | its first recipe alone |\n|---|--:|--:|--:|")
    for kind in (shapes, order, ripple, level):
        scores = []
        for seed in seeds:
            rng = np.random.default_rng(seed)
            train, (x, labels) = takes(kind, TAKES, rng), takes(kind, FRESH, rng)
            found = models(problem_of(train, (x, labels)), LearningOptions(seed=seed))
            scores.append([np.mean(each.classify(x[..., None]) == labels) for each in found])
        cells = [f"{100 * each:.1f}" for each in np.mean(scores, axis=0)]
        print(f"| {kind.__name__} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
