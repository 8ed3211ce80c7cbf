"""What one cell holds. The patterns are valid for both Python and polars."""

import re
import unicodedata
from typing import Literal

Holds = Literal["number", "clock", "word", "missing", "empty"]

_SI_UNIT = r"[pnuµμmcdhkKMG]?(?:m|g|s|A|V|W|Wh|Ah|Hz|Pa|N|Nm|J|T|F|H|S|l|L|bar|Ω|[oO]hms?|G|mol|VA)"
_OTHER_UNIT = (
    r"%(?: ?[rR]\.?[hH]\.?)?|[°º] ?[CFK]?|[℃℉CK]|(?i:deg(?:rees?)? ?[cf]?|rad|rpm|pp[mb]|psi[ag]?"
    r"|dB[ma]?|lux|lx|dps|mdps|sec(?:onds?)?|min(?:utes?)?|h|hours?|volts?|amps?|watts?|counts?"
    r"|lsb|mmhg|atm|lpm|gpm|mph|in|ft|lbf?|bpm|ph|rh|celsius|percent|gauss|a\.u\.)"
)
_ONE_UNIT = rf"(?:{_SI_UNIT}|{_OTHER_UNIT})(?:\^?[23²³])?"
UNIT = rf"{_ONE_UNIT}(?:[/·*]{_ONE_UNIT})*"

_GROUPED = r"[1-9][0-9]{0,2}(?:[ .,'\u2019][0-9]{3})+(?:[.,][0-9]+)?"
_DIGITS = rf"(?:{_GROUPED}|[0-9]+(?:[.,][0-9]*)?|[.,][0-9]+)(?:[eE][-+]?[0-9]+)?"
NUMBER = rf"(?:[-+\u2212\u2013]?{_DIGITS}|\({_DIGITS}\)|{_DIGITS}-|0[xX][0-9a-fA-F]{{1,15}})"

TIME = r"[0-9]{1,4}:[0-9]{2}(?::[0-9]{2})?(?:[.,:][0-9]+)?"
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
DATE = (
    r"(?:[0-9]{4}[-/.][0-9]{1,2}[-/.][0-9]{1,2}|[0-9]{1,2}[-/.][0-9]{1,2}[-/.](?:[0-9]{2}){1,2}"
    rf"|[0-9]{{1,2}}[- ]{_MONTH}[- ][0-9]{{2,4}}|{_MONTH} +[0-9]{{1,2}}(?:,? [0-9]{{4}})?)"
)
_ZONE = r"(?: ?[AaPp][Mm])?(?: ?[A-Z]{1,4})?(?: ?[-+][0-9]{2}:?[0-9]{0,2})?(?: [0-9]{4})?"
_WITH_MICROSECONDS = r"[0-9]+:[0-9]{2}:[0-9]{2}\.[0-9]{3},[0-9]{3}"  # as Zephyr writes it
_LOOSE_TIME = (
    rf"(?:{_WITH_MICROSECONDS}|{TIME}|[0-9]{{1,2}}:[0-9]{{1,2}}:[0-9]{{1,2}}(?:\.[0-9]+)?)"
)
CLOCK = rf"(?:[A-Z][a-z]{{2}},? )?(?:{DATE}|(?:{DATE}[T_, ]+)?{_LOOSE_TIME}{_ZONE})"

# What loggers and spreadsheets write where they have no value.
NO_VALUE = (
    r"(?i:[-+]?(?:nan|inf|infinity|ovf)|n/a|null|<na>|[-?]+|#(?:n/a|nv|[a-z/0]+[!?])|#+)|NA|na"
)
_FAILED = r"(?i:err|error|fail|failed|timeout|none|overflow|over|ol|invalid|\*+)"

_is_number = re.compile(rf"{NUMBER}(?: ?{UNIT})?").fullmatch
_is_clock = re.compile(CLOCK).fullmatch
_is_missing = re.compile(f"{NO_VALUE}|{_FAILED}").fullmatch
is_unit = re.compile(
    rf"{UNIT}|\[.*\]|\(.*\)|1?/\w+|\w{{1,6}}/\w{{1,6}}|[yYhH]+[-:/].*|-+"
    r"|.* per .*|(?i:[a-z]*(?:lit|met)(?:re|er)s?|[a-z]*(?:pascal|second|volt|gram)s?|kelvin)"
).fullmatch
is_comment = re.compile(r"\s*(?:#(?![A-Z/0]+[!?]|N/A|NV|#+[,;\t])|//|% )").match


def holds(cell: str) -> Holds:
    if not cell:
        return "empty"
    if _is_number(cell if cell.isascii() else unicodedata.normalize("NFKC", cell)):
        return "number"
    if _is_clock(cell):
        return "clock"
    return "missing" if _is_missing(cell) else "word"


def shown(line: str) -> str:
    """A line or a cell as a message quotes it."""
    line = line.strip()
    return repr(line if len(line) <= 70 else line[:67] + "...")
