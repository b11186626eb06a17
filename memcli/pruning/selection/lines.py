"""Splitting a text into the lines that selection keeps or cuts."""

import re
from itertools import islice

from memcli.pruning.wording import ERROR_LINE

LINE_CHARS = 400
"""Anything longer is a stretch: many lines that are kept or cut together, and that nobody reads one by one."""

_LINE = re.compile(
    r"\s{0,40}?[^\n]{1,300}(?:\n(?:[ \t\r]{0,8}\n){0,5}|\Z)"
    r"|.{60,240}?(?:[.!?] |\\n|\}, ?|\u3002)"  # The end of a sentence, an escaped line, or a JSON record.
    r"|.{60,240}[ ,]|.{1,240}",
    re.DOTALL,
)
_STRETCH = re.compile(r".{1,3000}(?:\Z|\n)|.{1,3000}", re.DOTALL)
_HUGE_CHARS = 300_000
_MOST_ERRORS = 100


def split_lines(text: str) -> list[str]:
    """Pieces that add up to the text. Of a huge text only the edges and the errors are lines."""
    if len(text) <= _HUGE_CHARS:
        return _LINE.findall(text)
    start, end = _line_start(text, _HUGE_CHARS // 3), _line_start(text, len(text) - _HUGE_CHARS // 3)
    pieces = _LINE.findall(text, 0, start)
    for error in islice(ERROR_LINE.finditer(text, start, end), _MOST_ERRORS):
        if error.start() >= start and (line := _LINE.match(text, max(_line_start(text, error.start()), start), end)):
            pieces += [*_STRETCH.findall(text, start, line.start()), line[0]]
            start = line.end()
    return [*pieces, *_STRETCH.findall(text, start, end), *_LINE.findall(text, end)]


def split_coarsely(text: str, lines: int) -> list[str]:
    """The first few lines, then stretches."""
    opening = [line[0] for line in islice(_LINE.finditer(text), lines)]
    return [*opening, *_STRETCH.findall(text, sum(map(len, opening)))]


def _line_start(text: str, position: int) -> int:
    return text.rfind("\n", max(position - 200, 0), position) + 1 or max(position - 40, 0)
