"""Find the columns behind the input names that skl2onnx rewrote as identifiers."""

from collections.abc import Sequence

from kilonet.data.table.names import as_identifier, listed, loosely, matches
from kilonet.errors import InputError


def are_rewritten(inputs: Sequence[str], names: Sequence[str]) -> bool:
    """Whether each input stands for the name in its place."""
    return list(map(loosely, inputs)) == [loosely(as_identifier(name)) for name in names]


def real_names(inputs: Sequence[str], columns: Sequence[str]) -> list[str]:
    """Each input's column. A name that no column was rewritten to is left as it is."""
    exact: dict[str, list[str]] = {}
    loose: dict[str, list[str]] = {}
    for column in columns:
        exact.setdefault(as_identifier(column), []).append(column)
        loose.setdefault(loosely(as_identifier(column)), []).append(column)

    def real(name: str) -> str:
        found = exact.get(name) or (
            [] if len(matches(name, columns)) == 1 else loose.get(loosely(name), [])
        )
        if len(found) > 1:
            raise InputError(
                f"The network's input {name!r} could mean {listed(found)} in --data. Name the "
                "inputs with --inputs, in the network's order, or --ignore the other column."
            )
        return found[0] if found else name

    return list(map(real, inputs))
