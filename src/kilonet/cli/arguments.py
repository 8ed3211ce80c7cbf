"""Make a command's options from the dataclasses that its function takes."""

import inspect
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import MISSING, Field, dataclass, fields, is_dataclass
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, get_args, get_origin

import typer

from kilonet.options import Reading

Logs = Annotated[
    list[Path],
    typer.Argument(metavar="FILE...", help="Logs or folders of logs; - is standard input."),
]
ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="A .kilonet file.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON instead of the summary.")]


@dataclass(frozen=True)
class Without:
    """Annotates a group of options, of which a command lacks these."""

    names: Collection[str]


def with_options(command: Callable[..., None]) -> Callable[..., None]:
    """The command as typer wants it, with a parameter for each option of each dataclass."""
    groups, parameters = {}, []
    for parameter in inspect.signature(command).parameters.values():
        kind, *notes = _unwrapped(parameter.annotation)
        if not is_dataclass(kind):
            parameters.append(parameter.replace(kind=parameter.KEYWORD_ONLY))
            continue
        groups[parameter.name] = kind
        lacking = {name for note in notes for name in note.names}
        parameters += [_parameter(each) for each in _options(kind) if each.name not in lacking]

    @wraps(command)
    def run(**given: Any) -> None:
        built = {name: _built(kind, given) for name, kind in groups.items()}
        command(**given, **built)

    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    return run


def _unwrapped(annotation: Any) -> tuple[Any, ...]:
    return get_args(annotation) if get_origin(annotation) is Annotated else (annotation,)


def _options(group: Any) -> Iterator[Field[Any]]:
    for each in sorted(fields(group), key=lambda each: each.type is Reading):  # seldom needed
        yield from _options(each.type) if is_dataclass(each.type) else [each]


def _parameter(field: Field[Any]) -> inspect.Parameter:
    option, kind = field.metadata["option"], field.type
    flag = f"--{option.flag or field.name.replace('_', '-')}"
    default = None if field.default in (MISSING, ()) else field.default
    if option.parse:
        kind = list[str] | None if get_origin(kind) is Mapping else str | None
    elif get_origin(kind) is tuple:
        kind = list[get_args(kind)[0]] | None  # type: ignore[misc]
    elif kind in (bool, bool | None) and default is not False:
        flag += f"/--no-{flag[2:]}"
    shown = default is not None and default is not False
    declared = typer.Option(flag, help=option.help, metavar=option.metavar, show_default=shown)
    annotation = Annotated[kind, declared]  # type: ignore[valid-type]
    return inspect.Parameter(
        field.name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation
    )


def _built(group: Any, given: dict[str, Any]) -> Any:
    """Takes the group's values out of `given`."""
    values = {}
    for each in fields(group):
        if is_dataclass(each.type):
            values[each.name] = _built(each.type, given)
        elif (value := given.pop(each.name, None)) is not None:
            parse = each.metadata["option"].parse or (tuple if isinstance(value, list) else None)
            values[each.name] = parse(value) if parse else value
    return group(**values)
