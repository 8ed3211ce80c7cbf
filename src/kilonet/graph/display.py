"""Facts as a prompt and a notebook show them."""

from collections.abc import Iterable
from html import escape

MOST_NAMES = 8


def few(names: list[str], between: str = ", ") -> str:
    more = [f"and {len(names) - MOST_NAMES} more"] if len(names) > MOST_NAMES else []
    return between.join(names[:MOST_NAMES] + more)


def html_table(rows: Iterable[tuple[str, str]]) -> str:
    style = 'style="text-align:left;vertical-align:top;white-space:pre-wrap"'
    cells = (f"<th {style}>{escape(key)}</th><td {style}>{escape(text)}</td>" for key, text in rows)
    return f"<table>{''.join(f'<tr>{row}</tr>' for row in cells)}</table>"
