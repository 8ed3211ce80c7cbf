"""Keep the C interface of the model that a run replaces, and say what could not be kept."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path

from kilonet.data.examples.schema import Schema, choose_schema
from kilonet.data.table import PICTURE, Table
from kilonet.data.table.labels import label_key
from kilonet.data.table.names import listed, matches
from kilonet.errors import InputError
from kilonet.graph import Model
from kilonet.graph.c_names import constant_names
from kilonet.jobs.dataset_changes import dataset_changes
from kilonet.jobs.last_run import last_run
from kilonet.jobs.output_files import model_files
from kilonet.options import Interface, Selection
from kilonet.passes.quantize import FREE_SCALES, Scales
from kilonet.report.tensors import described, ends
from kilonet.results.model_file import SavedModel, read
from kilonet.results.record import LeftOut, Logs
from kilonet.search.learner import Fit
from kilonet.search.precision import to_int8

NEW_COLUMN = "new since the earlier model"
_OF_CLASSES = ("classify", "detect")  # the tasks whose classes are labels of the log
_LEFT_OUT_BY_THE_USER = ("ignored", "not among --inputs")


def interface_of(model: Model) -> Interface:
    window, whole, spec = model.window, model.has_int_functions, model.dataset
    is_read = [sensor.guarded for sensor in model.sensors]
    units = tuple(each.unit for each in (*spec.inputs, *(() if model.classes else spec.targets)))
    fills = tuple("" if each.fill is None else repr(each.fill) for each in spec.inputs)
    return Interface(
        task=model.task,
        inputs=tuple(model.inputs),
        answers=tuple(model.head.answers),
        units=units if any(units) else (),
        fills=fills if any(fills) else (),
        rate=spec.rate or 0,
        clock_step=0 if spec.rate else spec.timing.step or 0,
        window=(window.length, window.hop) if window else (),
        image=spec.image.sides if spec.image else (),
        arena=model.in_arena,
        output_type=model.output_spec.dtype if model.image else "",
        history=model.has_history,
        ahead=model.targets[0].ahead,
        background=_background(model),
        strangeness=model.has_strangeness,
        adapts=bool(model.adaptation),
        input_scales=tuple(s * read for s, read in zip(model.input_scales, is_read, strict=True))
        if whole
        else (),
        output_scales=tuple(model.output_scales[: 1 if model.classes else None]) if whole else (),
    )


def _background(model: Model) -> tuple[str, ...]:
    return tuple(model.classes[at] for at in model.head.silent if model.task == "classify")


@dataclass(frozen=True)
class Earlier:
    """What firmware relies on: a folder's model, or the interface that a config file pins."""

    interface: Interface
    integers: Interface | None  # the latest with `_int` functions
    saved: SavedModel | None = None  # the model whose C is in the folder

    @classmethod
    def pinned(cls, interface: Interface) -> "Earlier":
        return cls(interface, interface if interface.input_scales else None)

    @property
    def picture_size(self) -> tuple[int, ...]:
        return self.interface.image if self.interface.inputs == (PICTURE,) else ()

    @property
    def precision(self) -> str | None:
        """The one that its functions need. Those on floats are there at either precision."""
        return "int8" if self.interface.input_scales else self.interface.output_type or None

    @property
    def _logs(self) -> Logs:
        return self.saved.training.logs if self.saved else Logs()

    def choose_schema(self, table: Table, selection: Selection) -> Schema:
        """It keeps the earlier interface wherever it can, and says what the C does not show."""
        schema, changes = choose_schema(table, selection), []
        if new := self._new_columns(schema, selection):
            changes.append(
                f"The log has gained {listed(new)}, which today's firmware does not fill, so it is "
                "left out. To use it, name all the inputs with --inputs, or choose another --out."
            )
            schema = choose_schema(table, replace(selection, ignore=(*selection.ignore, *new)))
            reasons = (LeftOut(c.name, NEW_COLUMN) if c.name in new else c for c in schema.left_out)
            schema = replace(schema, left_out=tuple(reasons))
        if absent := self._lost_classes(schema):
            changes.append(
                f"The log no longer has {listed(absent)}. The class keeps its number, but is never "
                "the answer. To number the classes afresh, choose another --out."
            )
        return replace(self._arranged(schema, selection), changes=tuple(changes))

    def _new_columns(self, schema: Schema, selection: Selection) -> list[str]:
        """The inputs that today's firmware does not fill, and that the user has not asked for."""
        model, left_out = self.interface, self._logs.left_out
        kept = _order(schema.inputs, model.inputs)
        if selection.inputs or not self._is_same_job(schema) or len(kept) < len(model.inputs):
            return []
        released = [each.name for each in left_out if each.reason in _LEFT_OUT_BY_THE_USER]
        new = (name for index, name in enumerate(schema.inputs) if index not in kept)
        return [name for name in new if name not in released]

    def _arranged(self, schema: Schema, selection: Selection) -> Schema:
        """Inputs, targets and classes where they were, and new ones last. --inputs has its say."""
        model = self.interface
        if not selection.inputs:
            inputs, units = _reordered(schema.inputs, schema.input_units, model.inputs)
            schema = replace(schema, inputs=inputs, input_units=units)
        if not self._is_same_job(schema):
            return schema
        if schema.task == "regress":
            targets, units = _reordered(schema.targets, schema.target_units, model.answers)
            return replace(schema, targets=targets, target_units=units)
        if schema.task in _OF_CLASSES:
            now = {label_key(label): label for label in schema.classes}
            slots = {label_key(label): label for label in model.answers}
            return replace(schema, classes=tuple((slots | now).values()))
        return schema

    def _lost_classes(self, schema: Schema) -> list[str]:
        """Those that the earlier model could answer, and that the log no longer has."""
        model = self.interface
        if model.task not in _OF_CLASSES or not self._is_same_job(schema):
            return []
        gone = {*map(label_key, self._logs.absent_classes)}
        known = gone | {*map(label_key, schema.classes)}
        return [label for label in model.answers if label_key(label) not in known]

    def _is_same_job(self, schema: Schema) -> bool:
        model = self.interface
        if model.task != schema.task or model.task == "anomaly":
            return model.task == schema.task
        if model.task in _OF_CLASSES:
            return bool({*map(label_key, model.answers)} & {*map(label_key, schema.classes)})
        return bool(_order(schema.targets, model.answers))

    def scales_for(self, model: Model) -> Scales:
        if not (before := self.integers) or model.has_history:
            return FREE_SCALES
        inputs = {
            model.inputs[found[0]]: scale
            for name, scale in zip(before.inputs, before.input_scales, strict=True)
            if scale and (found := matches(name, model.inputs))
        }
        if before.task != model.task or (
            not model.classes and list(before.answers) != model.head.answers
        ):
            return Scales(inputs)
        return Scales(inputs, before.output_scales)


def earlier_in(folder: Path, name: str) -> Earlier | None:
    found = []
    for file in model_files(name):
        with suppress(InputError):  # a missing or damaged file has no interface to keep
            found.append(read(folder / file))
    last = last_run(folder, name)
    found.sort(key=lambda saved: not last or saved.model.digest != last.digest)
    integers = (interface_of(each.model) for each in found if each.model.has_int_functions)
    return Earlier(interface_of(found[0].model), next(integers, None), found[0]) if found else None


def with_scales(fitted: Fit, kept: Scales) -> Fit:
    """The same network, quantised again if that keeps more of the earlier scales."""
    if not fitted.model.has_int_functions or kept == FREE_SCALES:
        return fitted
    plain, run = fitted.model.as_float, fitted.run
    model, quantization = to_int8(plain, run.train.x, run.train.y, [run.validation], kept)
    return replace(fitted, model=model, quantization=quantization)


def interface_changes(before: Model, after: Model) -> list[str]:
    """Whatever firmware that calls `before` must know about `after`."""
    if bool(before.in_arena) != bool(after.in_arena):
        return ["One model works in an arena and the other does not, so the functions differ."]
    if before.task != after.task:
        return [f"The task was {before.task} and is now {after.task}, so the functions differ."]
    old, new = (list(model.dataset.input_names) for model in (before, after))
    noun = "class" if after.classes else "output"
    return [
        *(_moves("input", old, new) if old and new else ()),
        *_moves(noun, before.head.answers, after.head.answers),
        *_tensor_changes(before, after),
        *_ahead_changes(before, after),
        *dataset_changes(before.dataset, after.dataset),
        *_window_changes(before, after),
        *_event_changes(before, after),
        *_delay_changes(before, after),
        *_scale_changes(before, after),
        *_adaptation_changes(before, after),
    ]


def _tensor_changes(before: Model, after: Model) -> Iterator[str]:
    if not (before.in_arena and after.in_arena):
        return
    old, new = ({role: described(end) for role, end in ends(m).items()} for m in (before, after))
    if old.keys() != new.keys():
        yield f"The tensors were {', '.join(old)}, and are now {', '.join(new)}."
        return
    if before.image and after.image:  # each training gives the output a scale of its own
        if before.image != after.image:
            yield f"The model took {before.image.title}, and now takes {after.image.title}."
        if before.precision != after.precision:
            yield f"The output was {old['output']}, and is now {new['output']}."
        return
    for role, was in old.items():
        if was != new[role]:
            yield f"The {role} was {was}, and is now {new[role]}."


def _order(names: Sequence[str], earlier: Sequence[str]) -> list[int]:
    """Where in `names` each of the earlier ones is, if it is there."""
    return list(dict.fromkeys(found[0] for name in earlier if (found := matches(name, names))))


def _reordered(
    names: tuple[str, ...], units: tuple[str, ...], earlier: Sequence[str]
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    order = dict.fromkeys([*_order(names, earlier), *range(len(names))])
    return tuple(names[i] for i in order), tuple(units[i] for i in order)


def _moves(noun: str, before: list[str], after: list[str]) -> Iterator[str]:
    """By their constants in the header, which are what firmware knows them by."""
    old, new = constant_names(before), constant_names(after)
    if gone := list(compress(before, (name not in new for name in old))):
        yield f"There is no {noun} {listed(gone)} any more."
    moved = [
        f"{after[at]!r} from {old.index(name)} to {at}"
        for at, name in enumerate(new)
        if name in old and old.index(name) != at
    ]
    if moved:
        yield f"The {noun} numbers changed: {', '.join(moved)}."
    if added := [f"{after[at]!r} is number {at}" for at, name in enumerate(new) if name not in old]:
        duty = "must now fill" if noun == "input" else "may now get"
        yield f"Firmware {duty} a new {noun}: {', '.join(added)}."


def _ahead_changes(before: Model, after: Model) -> Iterator[str]:
    if (old := before.targets[0]).ahead != (new := after.targets[0]).ahead:
        yield f"The model predicted {old.title}, and now predicts {new.title}."


def _window_changes(before: Model, after: Model) -> Iterator[str]:
    def takes(model: Model) -> str:
        if not (window := model.window):
            return "rows in order, through a stream" if model.has_history else "single rows"
        return f"windows of {window.length} samples, every {window.hop}"

    if takes(before) != takes(after):
        yield f"The model took {takes(before)}, and now takes {takes(after)}."


def _event_changes(before: Model, after: Model) -> Iterator[str]:
    old, new = _background(before), _background(after)
    if firing := [each for each in old if each in after.classes and each not in new]:
        yield f"{listed(firing)} now fires events. --background keeps a class from that."
    if silenced := [each for each in new if each in before.classes and each not in old]:
        yield f"{listed(silenced)} is now a background, and fires no event."
    if before.has_strangeness and not after.has_strangeness:
        yield "Unfamiliar input now gets a class, and the functions for its strangeness are gone."


def _delay_changes(before: Model, after: Model) -> Iterator[str]:
    if after.task == "detect":
        old, new = (each.detection.delay(each.input.shape[0]) for each in (before, after))
        if old != new:
            yield f"An event came {old:,} samples after its middle, and now comes after {new:,}."


def _adaptation_changes(before: Model, after: Model) -> Iterator[str]:
    if not before.adaptation or before.digest == after.digest:
        return
    if not after.adaptation:
        yield "The functions that learn on the device are gone. --adapt brings them back."
        return
    old, new = (each.adapter().layout.size for each in (before, after))
    size = "" if old == new else f" The state was {old:,} B, and is now {new:,} B."
    yield f"A state that a device has saved is now refused, so it must learn again.{size}"


def _scale_changes(before: Model, after: Model) -> Iterator[str]:
    if not before.has_int_functions:
        return
    if not after.has_int_functions:
        yield "The _int functions are gone. --precision int8 gives a model its own."
        return
    old, new = _scales(before), _scales(after)
    changed = [
        f"{name} from {old[name]:.7g} to {scale:.7g}"
        for name, scale in new.items()
        if old.get(name, scale) != scale
    ]
    if changed:
        yield (
            f"These scales could not be kept: {', '.join(changed)}. Firmware that uses the "
            "header's macros only needs compiling again."
        )


def _scales(model: Model) -> dict[str, float]:
    inputs = zip(constant_names(model.inputs), model.input_scales, strict=True)
    outputs = [""] if model.classes else [f"_{name}" for name in constant_names(model.head.answers)]
    return {f"SCALE_X_{name}": scale for name, scale in inputs} | {
        f"SCALE_Y{name}": scale for name, scale in zip(outputs, model.output_scales, strict=False)
    }
