"""Take off what terminals and logging libraries put around the cells of each line."""

from collections import Counter

import polars as pl

from kilonet.data.parse.cells import DATE, TIME

_STAMP = rf"(?:{DATE}[ T])?{TIME}(?:Z| [AP]M|[-+][0-9]{{2}}:?[0-9]{{2}})?"
_SECONDS = r"[0-9]+(?:\.[0-9]+)?"
# No cell looks like these, so one such line is enough.
_MONITOR_TIME = rf"^(?:{_STAMP} -?>|\[[\w /.-]*{TIME}[\w ,]*\](?: |$)) ?"
_MARKED_TIME = rf"^(?:\[ *{_SECONDS}\] |\({_SECONDS}\) |{_SECONDS}[:>] |{_STAMP}: ) *"
# These may be a column, unless the rest of the line has another separator.
_BARE_TIMES = (
    rf"^(?:{_STAMP}|[12][0-9]{{9}}\.[0-9]+) +([^ ,;\t]+[,;\t].*)$",
    rf"^{_STAMP}(?:\t| [-|] )([^\t|]*(?:[,;][^\t|]*|\.[0-9]+)[,;][^\t|]*)$",
)
# Neither a time zone, nor a number with a decimal comma in a table that spaces separate.
_STARTS_A_ROW = r"^(?:-?[0-9]*\.[0-9]+[,;\t]|(?:[0-9]+|-[1-9][0-9]{0,2})(?:[;\t]|,(?:[^ ]|, )*$))"
_LEVEL = r"(?i:inf|info|dbg|debug)"
_LOG_LEVEL = rf"^(?:{_STAMP} (?:- )?)?(?:\[{_LEVEL}\]|<{_LEVEL}>|(?:\w+ - )?{_LEVEL}(?: - |:)) *"
_TOPIC = r"^[A-Za-z][\w-]*(?:/[\w-]+)+ ([^ ,;\t]+[,;].*)$"  # MQTT
# One word before several readings, as in `Data: 1.5,2.5` or ESP-IDF's `I (17) main: 1.5,2.5`.
_TAG = rf"^(?:{_STAMP} )?(?:[^,;\t:=]* )?({{}})[:=>] *"
_READINGS = r"-?[0-9]+(?:\.[0-9]+,|[;\t]|, |,[^,:=]*,)[^:=]*$"
_WRAPPERS = (
    r"^b'(.*?)(?:\\r)?(?:\\n)?'$",  # Python's bytes, printed
    r"^[\[(<]([^\[\]()<>]*)[\])>],?$",  # a printed list or tuple
    r'^"([^"]*[,;\t][^"]*)"$',  # a table that a spreadsheet kept in one column
    r"^/\*(.*)\*/$",  # the frames of serial plotters
    r"^\$([^$]*);$",
    r"^([^;]*[, \t][^;]*);$",
    r"^(.*?)(?:\^M|<CR>|<LF>)+$",  # a line end that a terminal spelt out
)


class _Unwrapping:
    """The lines of a file, and a sample of them that decides what to take off."""

    def __init__(self, lines: pl.Series, sample: list[str]) -> None:
        self.lines, self.some = lines, pl.Series(sample, dtype=pl.String)

    def most(self, marks: pl.Series) -> bool:
        return 2 * marks.sum() > len(self.some)

    def replace(self, pattern: str, kept: str = "") -> None:
        self.lines = self.lines.str.replace(pattern, kept)
        self.some = self.some.str.replace(pattern, kept)

    def replace_if_usual(self, pattern: str, kept: str = "") -> bool:
        if usual := self.most(self.some.str.contains(pattern)):
            self.replace(pattern, kept)
        return usual

    def keep_if_a_row(self, pattern: str) -> bool:
        if rows := self.most(self.some.str.extract(pattern).str.contains(_STARTS_A_ROW)):
            self.replace(pattern, "$1")
        return rows


def unwrap(lines: pl.Series, sample: list[str], file: str) -> tuple[pl.Series, tuple[str, ...]]:
    """The header loses what the rows lose, since a terminal stamps every line alike."""
    text = _Unwrapping(lines, sample)
    if timed := text.some.str.contains(_MONITOR_TIME).any():
        text.replace(_MONITOR_TIME)
    timed = text.replace_if_usual(_MARKED_TIME) or timed
    text.replace_if_usual(_LOG_LEVEL)
    timed = timed or any(map(text.keep_if_a_row, _BARE_TIMES))
    text.keep_if_a_row(_TOPIC)
    tags = text.some.str.extract(_TAG.replace("{}", "[A-Za-z_]+") + _READINGS).drop_nulls()
    for tag, count in Counter(tags).most_common(1):
        if 2 * count > max(len(sample), 2):
            text.replace(_TAG.replace("{}", tag))
    for wrapper in _WRAPPERS:
        text.replace_if_usual(wrapper, "$1")
    return text.lines, (f"The time before each line of {file} is not a column.",) * timed
