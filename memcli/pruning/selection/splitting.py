"""Where a text can be cut and still be read: between sentences, around lists, and between runs of lines."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Literal

from memcli.analysis.sentences import split_sentences

Shape = Literal["sentence", "heading", "list", "detail", "code"]

_DOUBTFUL_END = re.compile(r"(?<!\w\w)(?<![)`*\"'])[.!?]\**\s+\Z")
"""A full stop after an initial, a one-digit number or a sign."""
_LINE = re.compile(r"[^\n]*(?:\n(?:[ \t\r]*\n)*|\Z)")
_SHORT_LINE = re.compile(
    r"\s{0,40}?[^\n]{1,300}(?:\n(?:[ \t\r]{0,8}\n){0,5}|\Z)"
    r"|.{60,240}?(?:[.!?] |\\n|\}, ?|\u3002)"  # The end of a sentence, an escaped line, or a JSON record.
    r"|.{60,240}[ ,]|.{1,240}",
    re.DOTALL,
)
_ITEM = re.compile(r" ?(?:[-*+\u2022] |\||(?:\*\*(?!.*\*\*:?\s*$))?(?:Option )?(\d{1,3}|[A-H])[.):] )")
_HEADING = re.compile(r"#{1,6} |\*\*[^*\n]{1,100}\*\*:?\s*$")
_NUMBERED = re.compile(r"[#*\s]*(?:\w+ )?(?:\d{1,2}|[A-H])[.):]")
_EXCLAMATION_CHARS = 25
_UNIT_CHARS = 700
_LIST_CHARS = 4000
_RUN_LINES, _RUN_CHARS = 5, 200


@dataclass(slots=True, eq=False)
class Unit:
    shape: Shape
    segments: list[int]
    needs: "Unit | None" = None
    """Its heading, the sentence before it, or the list that it is a detail of."""


def split_prose(text: str) -> tuple[list[str], list[Unit]]:
    """A list's unit holds the first line of every item, so that "fix all 5" still has five to point to."""
    splitter = _ProseSplitter()
    for shape, lines in groupby(_shaped_lines(text), lambda pair: pair[0]):
        splitter.add(shape, [line for _, line in lines])
    last = splitter.units[-1] if splitter.units else None
    if last and len(last.segments) == 1 and _HEADING.match(splitter.segments[-1]):
        last.shape = "sentence"  # With nothing under it, it is a statement in bold.
    return splitter.segments, splitter.units


def is_numbered_heading(line: str) -> bool:
    return bool(_HEADING.match(line) and _NUMBERED.match(line))


def split_lines(text: str) -> list[str]:
    """A line too long to be one, such as compact JSON, is split where a record or a sentence ends."""
    return _SHORT_LINE.findall(text)


def runs_of(lines: list[str], start: int = 0) -> Iterator[range]:
    """Runs that are long enough to mean something, and that end at a blank line where they can."""
    chars = 0
    for index in range(start, len(lines)):
        chars += len(lines[index])
        is_enough = chars >= _RUN_CHARS and (index - start + 1 >= _RUN_LINES or chars >= 2 * _RUN_CHARS)
        at_break = chars >= 1.5 * _RUN_CHARS or lines[index].rstrip(" \t\r").endswith(("\n\n", "\u2192\n", "\t\n"))
        if is_enough and at_break and (len(lines) - index >= _RUN_LINES or chars >= 3 * _RUN_CHARS):
            yield range(start, index + 1)
            start, chars = index + 1, 0
    if start < len(lines):
        yield range(start, len(lines))


def _shaped_lines(text: str) -> Iterator[tuple[Shape, str]]:
    in_code = in_list = False
    for line in filter(None, _LINE.findall(text)):
        is_fence = line.lstrip().startswith("```") and line.count("```") == 1
        if not in_code:
            in_list = bool(_ITEM.match(line)) or (in_list and line[:1] in " \t")
        if in_list:
            yield "detail" if in_code or not _ITEM.match(line) else "list", line
        elif in_code or is_fence:
            yield "code", line
        else:
            yield "heading" if _HEADING.match(line) else "sentence", line
        if is_fence:
            in_code = not in_code


class _ProseSplitter:
    def __init__(self) -> None:
        self.segments: list[str] = []
        self.units: list[Unit] = []
        self._heading: Unit | None = None
        self._numbered: Unit | None = None
        """Numbered headings are a list too."""
        self._list: Unit | None = None
        self._list_chars = 0
        self._last_item: tuple[int, Unit | None] = 0, None

    def add(self, shape: Shape, lines: list[str]) -> None:
        if shape == "detail":
            self._unit(shape, lines, self._list)
        elif shape == "list":
            for line in lines:
                self._item(line)
        elif shape == "heading":
            self._add_heading(lines)
        elif shape == "code":
            needs = self._introduction()
            for chunk in _chunks(lines, _LIST_CHARS):
                needs = self._unit(shape, chunk, needs)
        else:
            for paragraph in re.findall(r".+?(?:\n[ \t\r]*\n\s*|\Z)", "".join(lines), re.DOTALL):
                self._paragraph(paragraph)
        if shape not in ("list", "detail"):
            self._list = None

    def _add_heading(self, lines: list[str]) -> None:
        is_numbered = _NUMBERED.match(lines[-1]) is not None
        if is_numbered and self._numbered:
            self._heading = self._extend(self._numbered, lines)
        else:
            self._heading = self._unit("list" if is_numbered else "heading", lines, None)
            self._numbered = self._heading if is_numbered else self._numbered

    def _item(self, line: str) -> None:
        self._list_chars += len(line)
        number = _number_of(line)
        if number > 1 and number == self._last_item[0] + 1:  # Code or prose may stand between two items.
            self._list = self._list or self._last_item[1]
        if self._list and self._list_chars <= _LIST_CHARS:
            self._extend(self._list, [line])
        else:
            self._list, self._list_chars = self._unit("list", [line], self._list or self._introduction()), len(line)
        if number:
            self._last_item = number, self._list

    def _paragraph(self, paragraph: str) -> None:
        needs, opening = self._heading, ""
        sentences = _statements(paragraph)
        for number, sentence in enumerate(sentences, 1):
            opening += sentence
            if len(opening) < _EXCLAMATION_CHARS and number < len(sentences):
                continue  # "Done!" says nothing without the sentence after it.
            if len(opening) <= _UNIT_CHARS:
                needs = self._unit("sentence", [opening], needs)
            else:  # No sentence is this long. It is a pasted log, or data.
                lines = split_lines(opening)
                closing = [lines.pop()] if lines[-1].rstrip().endswith((".", "?")) and lines[-2].endswith("\n") else []
                for chunk in _chunks(lines, _UNIT_CHARS):
                    self._unit("code", chunk, None)
                if closing:
                    self._unit("sentence", closing, None)
            opening = ""

    def _introduction(self) -> Unit | None:
        """A sentence that ends in a colon is only kept for what follows it."""
        if self.units and self.units[-1].shape == "sentence" and self.segments[-1].rstrip(" *\n").endswith(":"):
            if len(self.segments[-1]) < _UNIT_CHARS // 8:
                self.units[-1].shape = "heading"
            return self.units[-1]
        return self._heading

    def _unit(self, shape: Shape, segments: list[str], needs: Unit | None) -> Unit:
        self.units.append(Unit(shape, [], needs))
        return self._extend(self.units[-1], segments)

    def _extend(self, unit: Unit, segments: list[str]) -> Unit:
        unit.segments += range(len(self.segments), len(self.segments) + len(segments))
        self.segments += segments
        return unit


def _statements(paragraph: str) -> list[str]:
    """Its sentences, joined where the end of one is in doubt. Half a sentence would mislead, and two do no harm."""
    statements: list[str] = []
    is_open = False
    for sentence in split_sentences(paragraph):
        goes_on = "a" <= sentence[0] <= "z" and bool(statements) and statements[-1][-1].isspace()
        if is_open or goes_on:
            statements[-1] += sentence
        else:
            statements.append(sentence)
        is_open = bool(_DOUBTFUL_END.search(sentence))
    return statements


def _number_of(item: str) -> int:
    """Its place in a list with numbers or letters. 0 for a bullet."""
    match = _ITEM.match(item)
    if not (match and match[1]):
        return 0
    return int(match[1]) if match[1].isdecimal() else "ABCDEFGH".index(match[1]) + 1


def _chunks(lines: list[str], most_chars: int) -> Iterator[list[str]]:
    start = chars = 0
    for index, line in enumerate(lines):
        chars += len(line)
        if chars > most_chars and index > start:
            yield lines[start:index]
            start, chars = index, len(line)
    yield lines[start:]
