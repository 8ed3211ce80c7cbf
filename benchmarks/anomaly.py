"""Anomaly models beside scikit-learn's detectors, which see the same inputs or features.

python -m benchmarks.anomaly [FOLDER OF REAL SETS]
"""

import sys
import tempfile
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.covariance import EmpiricalCovariance
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score
from sklearn.mixture import GaussianMixture
from sklearn.preprocessing import StandardScaler

from kilonet.data.prepare import prepare
from kilonet.data.pump import pump_log
from kilonet.jobs.training import train
from kilonet.options import DataOptions, Labelling, LearningOptions, Output, Selection, TrainOptions

SEEDS = 3


def cases(scratch, sets):
    fresh = scratch / "fresh.csv"
    fresh.write_text(pump_log(30_000, seed=1).csv())
    yield (
        "pump",
        Path("examples/pump.csv"),
        DataOptions(Selection(("state",), task="anomaly"), test=(fresh,), normal=("normal",)),
    )
    if sets:
        yield (
            "skab_pump",
            sets / "skab_pump/train",
            DataOptions(
                Selection(("anomaly",), ignore=("changepoint",), task="anomaly"),
                test=(sets / "skab_pump/test",),
                normal=("0",),
            ),
        )
        yield (
            "air_blower",
            sets / "air_blower/train",
            DataOptions(
                Selection(task="anomaly"),
                test=(sets / "air_blower/test",),
                labelling=Labelling(target_from_filename=True),
                window=128,
                hop=64,
                normal=("off", "low_speed", "high_speed"),
            ),
        )


def peer_aucs(log, options):
    """Mahalanobis; the mixture of 1 to 8 Gaussians with the least BIC; an isolation forest."""
    prepared = prepare([log], options)
    signals, scaler = prepared.signals, StandardScaler()
    x = scaler.fit_transform(prepared.train.x.astype(np.float64))
    test = scaler.transform(signals.features.run(signals.test) if signals else prepared.test.x)
    faulty = ~np.isin(prepared.schema.classes, prepared.preparation.normal)[prepared.test.y]
    mixtures = [GaussianMixture(count, random_state=0).fit(x) for count in range(1, 9)]
    scores = (
        EmpiricalCovariance().fit(x).mahalanobis(test),
        -min(mixtures, key=lambda mixture: mixture.bic(x)).score_samples(test),
        -IsolationForest(random_state=0).fit(x).score_samples(test),
    )
    return [roc_auc_score(faulty, each) for each in scores]


def main(sets):
    warnings.simplefilter("ignore")
    print("| set | AUC | Mahalanobis | mixture | forest | false alarms | recall | cycles |")
    print("|---" * 8 + "|")
    with tempfile.TemporaryDirectory() as folder:
        for name, log, options in cases(Path(folder), sets):
            run = TrainOptions(options, output=Output(name, Path(folder, name)))
            runs = (replace(run, learning=LearningOptions(seed=seed)) for seed in range(SEEDS))
            reports = [train([log], each).report for each in runs]
            tests = [report.training.test for report in reports]
            recall = {kind: np.mean([t.recall[kind] for t in tests]) for kind in tests[0].recall}
            cells = [
                name,
                *(
                    f"{auc:.3f}"
                    for auc in (np.mean([t.auc for t in tests]), *peer_aucs(log, options))
                ),
                f"{np.mean([test.false_alarms for test in tests]):.1%}",
                ", ".join(f"{kind}: {share:.1%}" for kind, share in recall.items()),
                f"{max(report.device.cycles for report in reports):,}",
            ]
            print("| " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else None)
