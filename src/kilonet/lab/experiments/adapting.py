"""Descent on the chip: a classifier meets a new user, and its last layer learns in integers."""

from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from kilonet.codegen import generate
from kilonet.data.examples import Examples
from kilonet.data.examples.schema import Schema
from kilonet.device.interfaces import interface_of
from kilonet.device.interfaces.adaptation_calls import SHOWN_WORDS, Call, Do, adaptation_shim
from kilonet.device.measure import measure
from kilonet.graph import Model
from kilonet.graph.adaptation import last_layer
from kilonet.graph.adaptation.calls import AnsweringCall, answering_calls
from kilonet.graph.adaptation.classes import ClassAdaptation, descent_losses
from kilonet.graph.adaptation.last_layer import LOGIT, WEIGHT_BITS, LastLayer, Memory
from kilonet.graph.arrays import Doubles, Integers
from kilonet.graph.indices import numbered
from kilonet.lab.bench import Bench, Experiment
from kilonet.lab.experiments.device import CHIP, NAME
from kilonet.lab.outcome import Outcome, ResultTable, Row, fixed
from kilonet.lab.run_plots import curve, median_caption, median_seed
from kilonet.lab.subjects import Subject
from kilonet.report.plots import Curve, line_plot
from kilonet.search.problem import Problem

GESTURES, FEATURES = ("tap", "swipe", "circle", "shake"), 8
USERS, TAKES, SHOWN, TEST_TAKES = 8, 20, 5, 25  # the last three are of each gesture
STYLE, NEW_STYLE, NOISE = 0.5, 1.1, 0.35  # where the gestures themselves scatter by 1
CALLS = 4  # whose steps the two descents take, from no correction
PLOTTED = 2 * len(GESTURES)  # examples, in the plot of the loss
INTEGERS, FLOATS = "integers", "float64"


@dataclass(frozen=True, eq=False)
class _User:
    model: Model  # which has not met this user
    shown: Examples
    test: Examples

    @cached_property
    def after_each(self) -> list[tuple[bytes, Integers]]:
        """Python's state and its answers for the test: at first, and after each example."""
        adapter = self.model.adapter()
        found = [(bytes(adapter), self.model.classify(self.test.x))]
        for x, y in zip(self.shown.x, self.shown.y, strict=True):
            adapter.adapt(x[None], [y])
            found.append((bytes(adapter), adapter.model.classify(self.test.x)))
        return found

    def correct(self, examples: int) -> float:
        return float(np.sum(self.after_each[examples][1] == self.test.y))

    @cached_property
    def descents(self) -> dict[str, tuple[list[float], float]]:
        """Over all the examples at once: the loss after each step, and the correct answers."""
        adapter = self.model.adapter(self.after_each[-1][0])
        assert isinstance(adapter.kind, ClassAdaptation)
        layer, found = adapter.kind.layer, {}
        start = replace(adapter.state, weights=0 * adapter.state.weights)
        for name, descend in ((INTEGERS, _in_integers), (FLOATS, _in_floats)):
            losses, adapter.state = descend(layer, deepcopy(start))
            found[name] = losses, float(np.sum(adapter.model.classify(self.test.x) == self.test.y))
        return found


def _in_integers(layer: LastLayer, memory: Memory) -> tuple[list[float], Memory]:
    return [layer.loss(memory) for _ in range(CALLS) for _ in layer.descend(memory)], memory


def _in_floats(layer: LastLayer, memory: Memory) -> tuple[list[float], Memory]:
    """The same steps, with no table of slopes, and with the weights rounded only at the end."""
    slots, labels = int(memory.counts.min()), np.arange(layer.classes)
    features = memory.features[:, :slots].astype(np.float64)
    trained = -(memory.gaps[:, :slots] << last_layer.GAP_BITS) / LOGIT
    is_own = (labels[:, None] == labels)[:, None]
    rate = last_layer.RATE / ((layer.width - 1) * last_layer.DEVIATION**2 + last_layer.CONSTANT**2)
    weights, losses = np.zeros(memory.weights.shape), []

    def margins() -> tuple[Doubles, Integers]:
        """(classes, slots): how far each label leads its strongest rival, and which that is."""
        logits = trained + features @ weights.T
        rivals = np.where(is_own, -np.inf, logits)
        return (logits * is_own).sum(axis=2) - rivals.max(axis=2), rivals.argmax(axis=2)

    for slot in np.tile(np.arange(layer.rounds) % slots, CALLS):
        weights *= 1 if slot else 1 - 2.0**-last_layer.DECAY_BITS
        for label in labels:
            margin, rival = (each[label, slot] for each in margins())
            step = rate * min(1 / (1 + np.exp(margin)), last_layer.STEEPEST) * features[label, slot]
            weights[label] += step
            weights[rival] -= step
            losses.append(float(np.logaddexp(0, -margins()[0]).mean()))
    whole = np.rint(weights * (LOGIT << WEIGHT_BITS)).astype(np.int64)
    return losses, replace(memory, weights=whole)


def _takes(places: Doubles, count: int, rng: np.random.Generator) -> Examples:
    """One user makes each gesture in turn, around that user's own places for them."""
    y = np.tile(np.arange(len(GESTURES)), count)
    return Examples(rng.normal(places[y], NOISE).astype(np.float32), y, 0 * y)


def _users(bench: Bench) -> list[_User]:
    schema = Schema(
        task="classify",
        inputs=tuple(numbered("x", FEATURES)),
        targets=("gesture",),
        classes=GESTURES,
    )
    subjects, lessons = [], []
    for rng in map(np.random.default_rng, range(bench.seeds)):
        usual = rng.normal(size=(len(GESTURES), FEATURES))
        known = [_takes(rng.normal(usual, STYLE), TAKES, rng) for _ in range(USERS)]
        y = np.concatenate([each.y for each in known])
        train = Examples(np.concatenate([each.x for each in known]), y, 0 * y)
        own, none = rng.normal(usual, NEW_STYLE), train.take(np.arange(0))
        lessons.append(_takes(own, SHOWN, rng))
        test = _takes(own, TEST_TAKES, rng)
        subjects.append(Subject(Problem(schema, train).signature, train, none, test))
    users = []
    for trial, shown in zip(bench.trials(subjects, epochs=10), lessons, strict=True):
        assert trial.model
        kind = ClassAdaptation.prepare(trial.model, trial.run.train.x, trial.run.train.y, None)
        users.append(_User(replace(trial.model, adaptation=kind), shown, trial.test))
    return users


def _on_the_chip(user: _User) -> tuple[ResultTable, Integers]:
    """And its correct answers, at first and after each example."""
    model, size = user.model, len(user.after_each[0][0])
    which = answering_calls(model).index(AnsweringCall("classify", ""))
    look = [Call(Do.SHOW, word) for word in range(0, size // 4, SHOWN_WORDS)]
    look += [Call(Do.ANSWER, which, row=x) for x in user.test.x]
    calls = list(look)
    for x, y in zip(user.shown.x, user.shown.y.tolist(), strict=True):
        calls += [Call.learning(Do.LEARN, y, x), *look]
    job = interface_of(model, NAME).learning_shims(CHIP)[0].job(calls)
    files = generate(model, NAME, "speed").files | {"shim.c": adaptation_shim(model, NAME)}
    run, what = measure(files, job.function, job.rows, CHIP), np.array([c.what for c in calls])
    assert run.cycles is not None

    states = np.array([list(state) for state, _ in user.after_each])
    answers = np.array([own for _, own in user.after_each])
    words = np.ascontiguousarray(run.answers.y[what == Do.SHOW, :SHOWN_WORDS])
    own_states = words.view(np.uint8).reshape(len(states), -1)[:, :size]
    own_answers = run.answers.returned[what == Do.ANSWER].reshape(answers.shape)
    rows = (
        fixed("bytes of state compared", states.size),
        fixed("bytes unlike Python's", np.sum(own_states != states)),
        fixed("answers compared", answers.size),
        fixed("answers unlike Python's", np.sum(own_answers != answers)),
        fixed("modelled cycles to learn, at most", run.cycles[what == Do.LEARN].max()),
        fixed("modelled cycles to answer, at most", run.cycles[what == Do.ANSWER].max()),
    )
    note = "This is the median user. The state and every answer are compared after each example."
    table = ResultTable("chip", "The C on an emulated Cortex-M4F", rows, note)
    return table, np.sum(own_answers == user.test.y, axis=1)


def _adapting(bench: Bench) -> Outcome:
    users, test_rows = _users(bench), TEST_TAKES * len(GESTURES)
    scores = tuple(
        Row(f"{count} of each", tuple(user.correct(count * len(GESTURES)) for user in users))
        for count in (0, 1, 2, SHOWN)
    )
    seed = median_seed(scores[0].values)
    user, caption = users[seed], median_caption("the first score", bench.seeds, [seed])
    chip, correct = _on_the_chip(user)
    descents = (
        *(
            Row(f"last loss, {name}", tuple(each.descents[name][0][-1] for each in users))
            for name in (INTEGERS, FLOATS)
        ),
        *(
            Row(f"correct, {name}", tuple(each.descents[name][1] for each in users))
            for name in (INTEGERS, FLOATS)
        ),
    )
    losses = descent_losses(user.model, user.shown.x, user.shown.y)[:PLOTTED, 1:]
    pace = f"A new example arrives every {losses.shape[1]} steps, and the loss is over all so far."
    plots = (
        line_plot(
            "The loss, step after step",
            "steps of descent",
            "loss",
            [curve(INTEGERS, losses.ravel().tolist())],
            caption=f"{pace} {caption}",
        ),
        line_plot(
            "The chip's score",
            "examples",
            f"correct of {test_rows}",
            [Curve("the new user's other takes", np.arange(len(correct)), correct)],
            caption=caption,
        ),
        line_plot(
            "Integers beside floating point",
            "steps of descent",
            "loss",
            [curve(name, own) for name, (own, _) in user.descents.items()],
            log=True,
            caption=f"Both start again, with all {len(user.shown)} examples at once. {caption}",
        ),
    )
    tables = (
        ResultTable("score", f"Correct answers on {test_rows} takes, by examples learnt", scores),
        chip,
        ResultTable("descent", "The same descent in integers and in floating point", descents),
    )
    return Outcome(tables, plots)


ADAPTING = Experiment(
    name="adapting",
    question="Can descent run on the chip?",
    method=f"A network with 16 hidden ReLU neurons learns {len(GESTURES)} made-up gestures from "
    f"{USERS} users. A new user makes them in another way, and shows each {SHOWN} times. For each "
    "example, kilonet's C takes steps of gradient descent on a correction to the last layer, "
    "in integers. Python takes the same steps, and gives the loss after each.",
    lesson=(
        "A network that is right for its own users can be wrong for a new one. The hidden layer "
        "still tells the gestures apart, so only the last layer needs to change.",
        "The loss jumps when an example arrives that the network gets wrong, and then falls step "
        "by step. Each step serves one example, so the loss over all of them zigzags. Weight decay "
        "keeps it from reaching 0.",
        "Integers have no rounding that differs between machines. After every example, the chip's "
        "state equals Python's, byte for byte.",
        "16-bit weights and a table of slopes follow descent in floating point closely, and end "
        "with about the same score.",
    ),
    advice=(
        "Add `--adapt`, and let each user show the device every class a few times.",
        "Name the people in the logs with `--group`. The report then shows how many examples a "
        "new one needs.",
    ),
    run=_adapting,
    tasks=(),
    data="",
)
