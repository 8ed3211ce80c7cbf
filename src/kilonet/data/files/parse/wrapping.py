"""Take off what terminals and logging libraries put around the cells of each line."""

import re
from collections import Counter

import polars as pl

from kilonet.data.table.cells import DATE, TIME

_STAMP = rf"(?:{DATE}[ T])?{TIME}(?:Z| [AP]M|[-+][0-9]{{2}}:?[0-9]{{2}})?"
_SECONDS = r"[0-9]+(?:\.[0-9]+)?"
_ESP_IDF = r"^[IWEDV] \((?:[0-9]+|[0-9:.]{12})\) "
# No cell looks like these, so one such line is enough.
_MONITOR_TIME = rf"^(?:{_STAMP} -?>|\[[\w /.-]*{TIME}[\w ,]*\](?: |$|\B)) ?"
_MARKED_TIME = rf"^(?:\[ *{_SECONDS}\] |\({_SECONDS}\) |{_SECONDS}[:>] |{_STAMP}: ) *"
# These may be a column, unless the rest of the line has another separator.
_BARE_TIMES = (
    rf"^(?:{_STAMP}|[12][0-9]{{9}}\.[0-9]+) +([^ ,;\t]+[,;\t].*)$",
    rf"^{_STAMP}(?:\t| [-|] )([^\t|,;]*(?:[,;][^\t|,;]*|\.[0-9]+)[,;][^\t|]*)$",
)
# Neither a time zone, nor a number with a decimal comma in a table that spaces separate.
_STARTS_A_ROW = r"^(?:-?[0-9]*\.[0-9]+[,;\t]|(?:[0-9]+|-[1-9][0-9]{0,2})(?:[;\t]|,(?:[^ ]|, )*$))"
_TIME_BEFORE_NAMES = (
    rf"^({_STAMP}|[12][0-9]{{9}}(?:\.[0-9]+)?) +(?:[-|] )?([\[<]?[A-Za-z][^,;\t]*[:=/].*)$"
)
_TIME_IN_PREFIX = rf"({_STAMP}(?:,[0-9]{{3}})?|{_SECONDS})"
_LEVEL = r"(?i:inf|info|dbg|debug|wrn|warn|warning)"
_LOG_LEVEL = rf"^(?:{_STAMP} (?:- )?)?(?:\[{_LEVEL}\]|<{_LEVEL}>|(?:\w+ - )?{_LEVEL}(?: - |:)) *"
_TOPIC = r"^(/?[A-Za-z][\w-]*(?:/[\w.:-]+)+) +([^ ,;\t]+(?:[,;].*)?|[\[{].*)$"  # MQTT
# Words before several readings, as in `Data: 1.5,2.5`.
_TAG = rf"^(?:{_STAMP} )?((?:[^,;\t:=]* )?[A-Za-z_/][\w/.-]*)[:=>] *"
_READINGS = r"-?[0-9]+(?:\.[0-9]+,|[;\t]|, |,[^,:=]*,)[^:=]*$"
_WRAPPERS = (
    r"^b'(.*?)(?:\\r)?(?:\\n)?'$",  # Python's bytes, printed
    r"^[\[(<]([^\[\]()<>]*)[\])>],?$",  # a printed list or tuple
    r'^"([^",;\t]*[,;\t][^"]*)"$',  # a table that a spreadsheet kept in one column
    r"^/\*(.*)\*/$",  # the frames of serial plotters
    r"^\$([^$]*);$",
    r"^([^;, \t]*[, \t][^;]*);$",
    r"^(.*?)(?:\^M|<CR>|<LF>)+$",  # a line end that a terminal spelt out
)
_RARE_TAG_RATIO = 10  # a tag so many times rarer than the commonest is a remark, not a reading


class _Unwrapping:
    """The lines of a file, and a sample of them that decides what to take off."""

    def __init__(self, lines: pl.Series, sample: list[str]) -> None:
        self.lines, self.some = lines, [line for line in sample if re.search(r"\d", line)]
        self.stamps: pl.Series | None = None

    def found(self, pattern: str) -> list[re.Match[str]]:
        return list(filter(None, map(re.compile(pattern).match, self.some)))

    def is_usual(self, pattern: str) -> bool:
        return 2 * len(self.found(pattern)) > len(self.some)

    def replace(self, pattern: str, kept: str = "") -> None:
        self.lines = self.lines.str.replace(pattern, kept)
        substitute, groups = re.compile(pattern).sub, kept.replace("$", "\\")
        self.some = [substitute(groups, line, 1) for line in self.some]

    def take_time(self, pattern: str, kept: str = "", name: str = "time") -> None:
        """The innermost time is the device's own, so it replaces one that was taken before."""
        stamps = self.lines.str.extract(pattern, 0).str.extract(_TIME_IN_PREFIX).alias(name)
        self.stamps = stamps if self.stamps is None or stamps.n_unique() > 2 else self.stamps
        self.replace(pattern, kept)


def unwrap(lines: pl.Series, sample: list[str]) -> tuple[pl.Series, pl.Series | None]:
    """The lines and their times. The header loses what the rows do: all are stamped alike."""
    text = _Unwrapping(lines, sample)
    for _ in range(2):  # a terminal's time may stand before the device's
        if text.found(_MONITOR_TIME):
            text.take_time(_MONITOR_TIME)
        elif text.is_usual(_MARKED_TIME):
            text.take_time(_MARKED_TIME)
    if text.is_usual(_TIME_BEFORE_NAMES):
        text.take_time(_TIME_BEFORE_NAMES, "$2")
    if ticks := text.found(_ESP_IDF):
        text.take_time(_ESP_IDF, name="time" if ":" in ticks[0][0] else "time (ms)")
    if text.is_usual(_LOG_LEVEL):
        text.replace(_LOG_LEVEL)
    for pattern in _BARE_TIMES:
        rows = sum(bool(re.match(_STARTS_A_ROW, found[1])) for found in text.found(pattern))
        if text.stamps is None and 2 * rows > len(text.some):
            text.take_time(pattern, "$1")
    if text.is_usual(_TOPIC):
        text.replace(_TOPIC, "$1: $2")
    # Several tags are the names of different readings.
    tags = Counter(re.sub(r"\b[0-9]{2,}", "", found[1]) for found in text.found(_TAG + _READINGS))
    if tags and 2 * max(tags.values()) > max(len(text.some), 2):
        (tag, most), *others = tags.most_common()
        if all(count < max(2, most / _RARE_TAG_RATIO) for _, count in others):
            word = re.escape(tag.split()[-1]).replace("\\-", "-")
            text.replace(rf"^(?:{_STAMP} )?(?:[^,;\t:=]* )?{word}[:=>] *")
    for wrapper in _WRAPPERS:
        if text.is_usual(wrapper):
            text.replace(wrapper, "$1")
    return text.lines, text.stamps
