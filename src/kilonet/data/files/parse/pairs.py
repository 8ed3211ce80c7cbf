"""The named readings on one line: `name:value` pairs or JSON, behind any tags."""

import json
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from kilonet.data.files.parse.records import DECODER, Json
from kilonet.data.table.cells import CLOCK, NUMBER, UNIT
from kilonet.data.table.kinds import names_a_label
from kilonet.data.table.names import UNNAMED, Key, is_named

_NAME = r"""(?<![^\W_])(?<![°º])[^\W\d][^,;|\t:="'{}]{0,60}+"""
_AHEAD = rf"""["']?{_NAME}["']? *[:=]"""
_PLAIN = r"[-+]?(?![0-9]{10})(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_ITEM = rf"(?:{_PLAIN}|-?(?:nan|inf|ovf))"
_LIST = rf"{_ITEM}(?:(?:, *|; *|[ \t]+){_ITEM}(?![^\s,;|\])}}])){{1,4096}}"
_STOP = r"(?=[,;|\s\])}]|$)(?! *[:=])"
_PAIR = re.compile(
    rf"""({_NAME})["']? *([:=]) *(?:\t+(?!{_AHEAD}))? *"""
    rf"(?:(-?[0-9]++(?:\.[0-9]++)?)(?=[,;\t] ?[^\W\dnio]|$)"  # the usual case, for speed
    r"""|"([^"]*)"|'([^']*)'"""
    rf"|[\[(] *({_LIST}),? *[\])]"
    rf"|({CLOCK}|(?:{_LIST}|{NUMBER})(?: ?{UNIT})?)[iu]?{_STOP}"
    r"|([^,;|\t:=(){}]*+)(?=[,;|\t)}]|$)"  # a label, which may hold spaces
    rf"|(?=([^,;|\s:=]++) +{_AHEAD})"  # a label before the next pair, or the start of its name
    r"|((?:[^\w\s\[({'\"]|[0-9])[^,;|\s}]*))?"
)
_BEFORE_A_PAIR = 9  # the group
_BRACKETED = re.compile(r"\s*(\[[^\[\]=]*\]|<[^<>=]*>)(?=.*[:=]):?")
_HOLDS_A_READING = re.compile(r"[^\W\d]: +-?[0-9]|[^\W\d]:.*[^\W\d]:")
_BETWEEN_CELLS = re.compile(r"""[,;|\t{}()\[\]"'>]""")
_OBJECT = re.compile(r"""\{\s*["']""")
_BARE_WORD = re.compile(r"(?<=[:\[,]) *(-?(?:nan|inf|ovf)|None|True|False)(?= *[,\]}])")
_NUMBER_IN_TAG = re.compile(r"(?<![\w.])[0-9]+(?:\.[0-9]+)?")
_COUNTING = re.compile(r"(?i)\W*(?:sample|reading|measurement|iteration|packet|frame|loop)\W*#")


@dataclass
class Parsed:
    keys: list[Key] = field(default_factory=list)
    cells: list[str] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)
    document: Json = None  # the line's JSON object, whose names are still to be put under the tags
    cut: bool = False  # it has the start of an object, and no end


@dataclass(frozen=True)
class Grammar:
    """What only the whole file, or the user, can tell of a line."""

    named: Sequence[str] = ()  # columns that the user has named: these are no tags
    numbered: Collection[str] = ()  # the `tag_form` of tags whose number counts or tells the time
    seen: dict[str, Parsed] = field(default_factory=dict)  # the lines that it was learnt from

    def parse(self, line: str) -> Parsed:
        if line in self.seen:
            return self.seen[line]
        found = Parsed()
        if "{" in line and (start := _OBJECT.search(line)):
            found.document = _object(line[start.start() :])
            found.cut = found.document is None and line.count("{") > line.count("}")
            if found.cut:
                return found
            if found.document is not None:
                line = line[: start.start()].rstrip(" =,[")
                if line[-1:] not in ":0123456789":
                    line += ":"  # the words before it are a tag
        if found.document is not None or ":" in line or "=" in line:
            self._pairs(line.replace("*C", "°C").replace("*F", "°F"), found)
        return found

    def _pairs(self, line: str, found: Parsed) -> None:
        at, unnamed = 0, 0
        while (group := _BRACKETED.match(line, at)) and not _HOLDS_A_READING.search(group[1]):
            self._tag(group[1][1:-1], found)
            at = group.end()
        tags = above = tuple(found.tags)
        after_reading = False
        while True:
            pair = _PAIR.search(line, at)
            between = line[at : pair.start() if pair else None]
            if len(between) > 1 or between.isalnum():
                for cell in filter(None, map(str.strip, _BETWEEN_CELLS.split(between))):
                    if any(map(str.isalnum, cell)):
                        found.keys.append((*above, f"{UNNAMED}{unnamed}"))
                        found.cells.append(cell)
                        unnamed += 1
            if not pair:
                return
            name, at = pair[1].strip(), pair.end()
            value = pair[pair.lastindex or 0] if pair.lastindex != 2 else None
            is_reading = pair[2] == "=" or after_reading
            if pair.lastindex == _BEFORE_A_PAIR:
                is_reading = is_reading or self._is_label(name)
                at = pair.end(_BEFORE_A_PAIR) if is_reading else at
            else:
                is_reading = pair[2] == "=" or bool(value) or (value == "" and after_reading)
                is_reading |= value == "" and at < len(line)
            if not is_reading:
                found.tags[:] = above[: len(above) - after_reading] if above else ()
                self._tag(name, found)
                tags = above = tuple(found.tags)
                after_reading = False
                continue
            if " " in name and len(name.rpartition(" ")[2]) == 1:  # as in `Gyro X: 1, Y: 2`
                found.keys.append((*above, name))
                tags = (*above, name[:-1])
            else:
                found.keys.append((*(tags if len(name) == 1 else above), name))
            found.cells.append((value or "").strip())
            after_reading = True

    def _tag(self, tag: str, found: Parsed) -> None:
        form = tag_form(tag) if not tag.isalpha() else tag
        if "#" in form and (form in self.numbered or _COUNTING.match(form)):
            name = " ".join(re.findall(r"[^\W\d_]+", form)) or "time"
            found.keys.append((name,))
            found.cells.append(_NUMBER_IN_TAG.findall(tag)[0])
        elif tag.strip():
            found.tags.append(f"{tag.strip()} ")

    def _is_label(self, name: str) -> bool:
        return _is_label(name, tuple(self.named))


def tag_form(tag: str) -> str:
    return _NUMBER_IN_TAG.sub("#", tag.replace("#", "")).strip()


@lru_cache(maxsize=1024)
def _is_label(name: str, named: tuple[str, ...]) -> bool:
    return names_a_label(name) or is_named(name, named)


def _object(text: str) -> Json:
    """JSON, also as printf and Python's print write it. None if it is neither."""
    for _ in range(2):
        try:
            document, end = DECODER.raw_decode(text)
        except (json.JSONDecodeError, RecursionError):
            text = _BARE_WORD.sub(r'"\1"', text if '"' in text[:3] else text.replace("'", '"'))
        else:
            return None if any(map(str.isdigit, text[end:])) else document
    return None
