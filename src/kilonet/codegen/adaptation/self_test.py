"""What NAME_self_test expects of the learning. The C makes up its own examples."""

from dataclasses import dataclass

import numpy as np

from kilonet.codegen.api.rows import self_test_probes
from kilonet.codegen.api.stream import INCREMENT as INCREMENT
from kilonet.codegen.api.stream import MULTIPLIER as MULTIPLIER
from kilonet.codegen.api.stream import made_up_samples
from kilonet.graph import Model
from kilonet.graph.adaptation.examples import LARGEST_OUTPUT, Examples, whole_outputs
from kilonet.graph.adaptation.layout import mixed
from kilonet.graph.extractor import split

LESSONS = 6
FIRST_PROBE = 101  # what the self-test returns if the first lesson fails
DRAWN = 4096  # each number lies below this


@dataclass(frozen=True)
class LearningTest:
    values: int  # of an example
    usual: list[int]  # the whole outputs, to which a drawn number is added
    sums: list[int]  # one for each lesson


def learning_test(model: Model) -> LearningTest:
    adapter, sums = model.adapter(), []
    kind, usual = adapter.kind, np.zeros(model.outputs, np.int64)
    scales, count = kind.scales(model), kind.value_count(model)
    if model.task == "regress":
        network = split(model.plain)[1]
        usual = whole_outputs(network.forward_unguarded(self_test_probes(network)[:1]), scales)[0]
        usual = usual.clip(-LARGEST_OUTPUT, LARGEST_OUTPUT - DRAWN)
    each_output = {"classify": 1, "detect": 1, "regress": 2}.get(model.task, 0)
    width = count + each_output * model.outputs
    drawn = made_up_samples(np.array([[0, DRAWN]]), LESSONS * width).reshape(LESSONS, 1, width)
    for lesson, row in enumerate(drawn):
        values, rest = row[:, :count], row[:, count:]
        outputs = seen = usual + (rest[:, ::each_output] if each_output else 0 * usual[None])
        if model.output_spec.dtype == "float32":  # the example holds floats
            steps = (1 / np.array(scales)).astype(np.float32)
            seen = whole_outputs(outputs.astype(np.float32) * steps, scales)
        label = usual + rest[0, 1::2] if model.task == "regress" else lesson % 2
        status, note = adapter.learn(Examples(values, seen, np.ones(1, bool)), [label])[0], 0
        if adapter.examples:
            outputs, (note,) = kind.answer(model, adapter.state, values, outputs)
        checksum = int.from_bytes(bytes(adapter)[4:8], "little")
        sums.append(mixed(checksum, [status, note, *(outputs[0] if note >= 0 else ())]))
    return LearningTest(count, usual.tolist(), sums)
