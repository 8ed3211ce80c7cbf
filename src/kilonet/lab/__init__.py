"""Experiments that show how a network learns, run with the product's own trainer."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from kilonet.errors import InputError
from kilonet.lab.bench import Bench, Experiment
from kilonet.lab.experiments import EXPERIMENTS
from kilonet.lab.outcome import REFERENCE_NOTE
from kilonet.lab.pages import Lesson, refuse_foreign_files, write_result
from kilonet.lab.subjects import Subject, from_logs
from kilonet.options import DataOptions
from kilonet.progress import Progress, silent

__all__ = ["ALL", "EXPERIMENTS", "REFERENCE_NOTE", "LabOptions", "Lesson", "run"]

ALL = "all"
MOST_SEEDS = 1000


@dataclass(frozen=True)
class LabOptions:
    name: str  # an experiment's, or ALL
    folder: Path
    seeds: int
    logs: Sequence[Path] = ()  # the user's, in the pump's place
    data: DataOptions = field(default_factory=DataOptions)


def run(plan: LabOptions, progress: Progress = silent) -> list[Lesson]:
    """Run each experiment that suits the data, and write its files."""
    if plan.name not in (ALL, *EXPERIMENTS):
        raise InputError(
            f"There is no experiment {plan.name!r}. Choose {ALL} or one of: "
            f"{', '.join(EXPERIMENTS)}."
        )
    if not 1 <= plan.seeds <= MOST_SEEDS:
        raise InputError(f"--seeds takes 1 to {MOST_SEEDS}, not {plan.seeds}.")
    log = from_logs(plan.logs, plan.data) if plan.logs else None
    experiments = _chosen(plan.name, log)
    refuse_foreign_files(plan.folder, experiments, index=plan.name == ALL)
    files = tuple(path.absolute().name for path in plan.logs)
    results = []
    for done, experiment in enumerate(experiments):
        progress(f"Running {experiment.name}", done / len(experiments))
        with np.errstate(all="ignore"):  # some runs are meant to blow up
            outcome = experiment.run(Bench(plan.seeds, log))
        results.append(Lesson(experiment, outcome, plan.seeds, files))
        write_result(plan.folder, results[-1])
    return results


def _chosen(name: str, log: Subject | None) -> list[Experiment]:
    named = [each for each in EXPERIMENTS.values() if name in (ALL, each.name)]
    suited = [each for each in named if not log or log.signature.head.task in each.tasks]
    if not suited:
        cause = "needs a numeric target" if named[0].tasks else "brings its own rows"
        raise InputError(f"The experiment {name} {cause}. Leave out --data, or choose another.")
    return suited
