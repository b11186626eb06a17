"""Where JSON can be cut and still be read: between members, so that a value never parts from its key."""

import re
from dataclasses import dataclass, field
from typing import Literal

from memcli.jsonfile.values import try_parse
from memcli.model.markers import GAP

_TOKEN = re.compile(re.escape(GAP) + r'|"[^"\\]*(?:\\.[^"\\]*)*"|[\[\]{},]')
_ENDS_IN_ID = re.compile(
    r'"(?=[\w-]*[A-Za-z])(?![\d-]+T)(?=[\w-]*\d)[\w-]{4,60}"[\s,]*\Z|(?:\b|_)id": ?[\w"-]+[\s,]*\Z'
)
_OPENS_AS_JSON = re.compile(rf'\s*[\[{{](?:[\s\[{{]|{re.escape(GAP)})*"')
_WHOLE_CHARS = 300
_TEXT_CHARS = 2000
"""JSON with a longer string is a wrapper around a text, and is better cut as one."""
_MOST_DEPTH = 20


@dataclass(eq=False)
class Member:
    shape: Literal[
        "brackets",  # of an object or a list, with its key. Those of a large one hold its first field, to name it.
        "whole",  # a small object or list, or some plain fields of a large one
        "id",  # one field, for when there is no room for the whole object
    ]
    segments: list[int]
    brackets: "Member | None"
    """Those that it stands in."""


@dataclass
class _Value:
    """From its key to the comma after it."""

    start: int
    end: int = 0
    children: list["_Value"] = field(default_factory=list)


def split_json(text: str) -> tuple[list[str], list[Member]]:
    """Segments that add up to the text, and the members, each after its brackets. Empty for any other text."""
    splitter = _Splitter(text)
    is_excerpt = GAP in text and _OPENS_AS_JSON.match(text)
    root = _parse(text) if is_excerpt or (text.lstrip().startswith(("{", "[")) and try_parse(text)) else None
    if root:
        splitter.add(root, None, is_inside_whole=False)
    return splitter.segments, splitter.members


class _Splitter:
    def __init__(self, text: str) -> None:
        self._text = text
        self.segments: list[str] = []
        self.members: list[Member] = []

    def add(self, value: _Value, outer: Member | None, *, is_inside_whole: bool) -> None:
        first, is_small = len(self.segments), value.end - value.start <= _WHOLE_CHARS
        brackets = Member("brackets", [self._segment(value.start, value.children[0].start)], outer)
        self.members.append(brackets)
        fields: Member | None = None
        for child in value.children:
            if child.children:
                self.add(child, brackets, is_inside_whole=is_small)
                fields = None
                continue
            index = self._segment(child.start, child.end)
            if _ENDS_IN_ID.search(self.segments[index][-100:]):
                self.members.append(Member("id", [index], brackets))
            if is_small:
                continue
            if child is value.children[0] and len(self.segments[index]) < _WHOLE_CHARS / 4:
                brackets.segments.append(index)
            if fields is None or sum(len(self.segments[own]) for own in fields.segments) > _WHOLE_CHARS:
                fields = Member("whole", [], brackets)
                self.members.append(fields)
            fields.segments.append(index)
        brackets.segments.append(self._segment(value.children[-1].end, value.end))
        if is_small and not is_inside_whole:
            self.members.append(Member("whole", list(range(first, len(self.segments))), outer))

    def _segment(self, start: int, end: int) -> int:
        self.segments.append(self._text[start:end])
        return len(self.segments) - 1


def _parse(text: str) -> _Value | None:
    """Of JSON, or of an excerpt of it, which keeps the brackets in pairs."""
    root = _Value(0, len(text))
    open_values = [root]
    for token in _TOKEN.finditer(text):
        if len(token[0]) > _TEXT_CHARS or len(open_values) > _MOST_DEPTH:
            return None
        if token[0] in ("]", "}", ","):
            if len(open_values) == 1:
                return None
            closed = open_values.pop()
            closed.end = token.end() if token[0] == "," else token.start()
        if token[0] in ("[", "{", ","):
            child = _Value(token.end())
            open_values[-1].children.append(child)
            open_values.append(child)
    return root if len(open_values) == 1 else None
