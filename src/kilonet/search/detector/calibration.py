"""The streams of samples on which a detector's int8 form is calibrated and judged."""

import numpy as np

from kilonet.data.examples.joining import joined
from kilonet.results.event_runs import LabelledRun
from kilonet.search.detector.material import Material, background
from kilonet.search.detector.problem import DetectionProblem

MOST_CLIPS = 600
MADE_UP_STEPS = 3000


def calibration_runs(problem: DetectionProblem, material: Material) -> list[LabelledRun]:
    """The real streams, one that is joined from the clips, and some made-up motion.

    Without that, a layer's range would end at what the events need, and other motion would clip.
    """
    reader, runs = material.reader, [run for run in problem.runs if not run.is_clip]
    if clips := [run for run in problem.runs if run.is_clip]:
        order = np.random.default_rng(0).permutation(len(clips))[:MOST_CLIPS]
        clips = [clips[at] for at in order.tolist()]
        x, spans = joined([each.x for each in clips], reader.timing.length, False)
        labels = [
            [each.starts + start, each.ends + start, each.classes]
            for each, start in zip(clips, spans.starts, strict=True)
        ]
        starts, ends, classes = np.concatenate(labels, axis=1)
        runs.insert(0, LabelledRun(x, starts, ends, classes))
    runs.sort(key=lambda run: not len(run.classes))
    if not (reader.logarithm or reader.is_pulse):
        runs.append(background(reader.samples(material.made_up[: MADE_UP_STEPS * reader.stride])))
    return runs
