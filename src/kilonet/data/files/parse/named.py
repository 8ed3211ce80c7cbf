"""A log whose lines hold named readings."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from kilonet.data.files.log import Log
from kilonet.data.files.parse.lines import Lines
from kilonet.data.files.parse.messages import Messages, gather
from kilonet.data.files.parse.pairs import Grammar, Parsed, tag_form
from kilonet.data.files.parse.records import Found, too_deep
from kilonet.data.files.parse.settings import rate_in
from kilonet.data.files.parse.units import keys_in_two_units, with_units_in_keys
from kilonet.data.table import ReadOptions, Skipped
from kilonet.data.table.cells import holds, is_comment
from kilonet.data.table.names import UNNAMED, is_wanted

_LINES_JUDGED = 2000
_LINES_FOR_UNITS = 100
_RUNS_PER_TAG = 1.5  # on average: over 1 to allow a restart, and under the 2 of tags that return
_IN_TURN = 0.9  # the share of headings that must keep their order; a lost line breaks it


def learn_grammar(sample: Sequence[str], named: Sequence[str]) -> tuple[Grammar, float, float]:
    """And how many numbers the sample gives under names that recur, and how many without."""
    grammar = Grammar(named)
    lines = [grammar.parse(line) for line in sample]
    tags = defaultdict(list)
    for tag in (tag for line in lines for tag in line.tags):
        tags[tag if tag[:-1].isalpha() else tag_form(tag)].append(tag)
    if numbered := {form for form, own in tags.items() if _never_return(own)}:
        grammar = Grammar(named, numbered)
        lines = [grammar.parse(line) for line in sample]
    grammar.seen.update(zip(sample, lines, strict=True))
    counts = Counter(key for line in lines for key in line.keys)
    numbers: Counter[bool] = Counter()
    for text, line in zip(sample, lines, strict=True):
        before = numbers[True]
        if line.document is not None:
            numbers[True] += text.count(",") + text.count(" ") + 1
        for key, cell in zip(line.keys, line.cells, strict=True):
            if counts[key] >= min(2, len(sample)) or (named and is_wanted(key, named)):
                numbers[UNNAMED not in key[-1]] += _count_numbers(cell)
        numbers[False] += numbers[True] == before and any(map(str.isdigit, text))
    return grammar, numbers[True], numbers[False]


def read_named(lines: Lines, grammar: Grammar, options: ReadOptions) -> Log:
    messages = Messages(Found(lines.file, options.named), stamps=lines.stamps)
    text = lines.text.to_list()
    headings = _headings(text[:_LINES_JUDGED], grammar)
    heading: tuple[str, ...] = ()
    others = {}
    in_two_units = keys_in_two_units([grammar.parse(line) for line in text[:_LINES_FOR_UNITS]])
    for number, line in enumerate(text, start=1):
        if line.strip() in headings:
            heading = (headings[line.strip()],)
            continue
        found = Parsed() if is_comment(line) else grammar.parse(line)
        found = with_units_in_keys(found, in_two_units) if in_two_units else found
        keys = [(*heading, *key) for key in found.keys] if heading else found.keys
        if found.document is not None:
            try:
                messages.add_json(found.document, tuple(found.tags), number, keys, found.cells)
            except RecursionError:
                raise too_deep(lines.file) from None
        elif found.cut:
            messages.damaged.append(number)
        elif any(UNNAMED not in key[-1] for key in keys):
            messages.add(keys, found.cells, number)
            messages.has_pairs = True
            messages.open_end = number == len(text) and lines.ends_mid_line
        elif any(map(str.isalnum, line)):
            others[number] = line
    log = gather(messages, options, lambda number: lines.shown(number - 1))
    unnamed = [
        Skipped(
            lines.file, n, "a comment" if is_comment(line) else f"no names: {lines.shown(n - 1)}"
        )
        for n, line in others.items()
    ]
    has_clock = lines.stamps is not None and log.names[-1].endswith(lines.stamps.name)
    return replace(
        log,
        skipped=tuple(sorted([*log.skipped, *unnamed], key=lambda skipped: skipped.line)),
        notes=log.notes if has_clock else lines.notes + log.notes,
        rate=log.rate or rate_in(text[: log.line[0] - 1]),
    )


def _never_return(tags: list[str]) -> bool:
    """As the numbers of samples do not, while those of sensors do."""
    runs = len(list(itertools.groupby(tags)))
    return 2 < len(set(tags)) >= runs / _RUNS_PER_TAG


def _count_numbers(cell: str) -> int:
    if holds(cell) == "number":
        return 1
    parts = cell.replace(",", " ").replace(";", " ").split()
    kinds = list(map(holds, parts))
    return kinds.count("number") if kinds[:1] == ["number"] else 0


def _headings(text: list[str], grammar: Grammar) -> dict[str, str]:
    """Lines such as `Accelerometer:` and `Gyroscope:`, which take turns above their readings."""
    bare = [line.strip() for line in text if any(map(str.isalpha, line))]
    counts = Counter(bare)
    order = [line for line in bare if counts[line] >= max(2, len(text) / 100)]
    plain = {line for line in set(order) if all(UNNAMED in k[-1] for k in grammar.parse(line).keys)}
    order = [line for line in order if line in plain and "{" not in line[:-1]]
    count = len(set(order))
    in_turn = sum(a == b != c for a, b, c in zip(order[count:], order, order[1:], strict=False))
    if count < 2 or in_turn < _IN_TURN * (len(order) - count):
        return {}
    return {line: line.strip(' :-=*[]{"') + " " for line in order}
