"""Where JSON can be cut and still be read: between members, with small objects left whole."""

import re
from dataclasses import dataclass, field

from memcli.jsonfile.values import try_parse

_TOKEN = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|[\[\]{},]')
_WHOLE_CHARS = 300
"""A value up to this long is never divided."""
_TEXT_CHARS = 2000
"""JSON with a longer string is a wrapper around a text, and is better cut as one."""
_MOST_DEPTH = 20


@dataclass(eq=False)
class Member:
    """A whole value with its key, or the brackets of a larger one with its first plain fields."""

    parent: "Member | None"
    segments: list[int] = field(default_factory=list)
    has_values: bool = True


@dataclass
class _Value:
    """From its key to the comma after it."""

    start: int
    end: int = 0
    children: list["_Value"] = field(default_factory=list)


def split_json(text: str) -> tuple[list[str], list[Member]]:
    """Segments that add up to the text, and the members, each after its parent. Empty for any other text."""
    root = _parse(text) if text.lstrip().startswith(("{", "[")) and try_parse(text) else None
    segments: list[str] = []
    members: list[Member] = []

    def add(member: Member, start: int, end: int) -> None:
        member.segments.append(len(segments))
        segments.append(text[start:end])

    def split(value: _Value, parent: Member | None) -> None:
        members.append(member := Member(parent))
        if value.end - value.start <= _WHOLE_CHARS or not value.children:
            add(member, value.start, value.end)
            return
        add(member, value.start, value.children[0].start)
        member.has_values = False
        fields, chars = member, 0
        for child in value.children:
            if child.children:
                split(child, member)
                fields = Member(member)
                continue
            chars += child.end - child.start
            if chars > _WHOLE_CHARS and fields.segments:
                fields, chars = Member(member), child.end - child.start
            if not fields.segments:
                members.append(fields)
            fields.has_values = True
            add(fields, child.start, child.end)
        add(member, value.children[-1].end, value.end)

    if root:
        split(root, None)
    return segments, members


def _parse(text: str) -> _Value | None:
    """Of valid JSON."""
    root = _Value(0, len(text))
    open_values = [root]
    for token in _TOKEN.finditer(text):
        if len(token[0]) > _TEXT_CHARS or len(open_values) > _MOST_DEPTH:
            return None
        if token[0] in ("]", "}", ","):
            closed = open_values.pop()
            closed.end = token.end() if token[0] == "," else token.start()
        if token[0] in ("[", "{", ","):
            child = _Value(token.end())
            open_values[-1].children.append(child)
            open_values.append(child)
    return root
