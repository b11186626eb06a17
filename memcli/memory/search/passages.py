"""Passages: the pieces of text that are indexed, ranked and shown."""

import json
from collections.abc import Iterator
from typing import NamedTuple

SPOKEN_KINDS = frozenset({"task", "reply", "summary", "scratchpad", "document"})
"""Written for a reader, as every fact is too. The other kinds are what machines logged."""

_PASSAGE_CHARS = 1000
_OVERLAP_CHARS = 60
_BREAKS = ("\n\n", "\n", ". ", " ")


class Passage(NamedTuple):
    text: str
    role: str = ""
    kind: str = ""
    tool: str = ""
    speaker: str = ""
    timestamp: str = ""
    source: str = ""
    line: int = 0
    ref: str = ""
    """The reference of an archived cut."""
    fact: int = 0
    """The id of a fact."""
    key: str = ""
    tags: str = ""
    """A fact's tags, as a JSON list."""
    piece: int = 0
    """How many passages of the same message's text come just before it."""

    @property
    def is_spoken(self) -> bool:
        return bool(self.fact) or self.kind in SPOKEN_KINDS

    @property
    def searched(self) -> str:
        """The text, and the labels by which it can also be found."""
        labels = (self.speaker, self.key, *(json.loads(self.tags) if self.tags else ()))
        return " ".join(filter(None, (self.text, *labels)))


def pieces(text: str) -> Iterator[tuple[int, str]]:
    """The start and the text of each passage. A cut inside a paragraph repeats a few words, so no phrase is split."""
    start = 0
    while start < len(text):
        end = following = start + _PASSAGE_CHARS
        if end < len(text):
            cuts = ((text.rfind(mark, start + _PASSAGE_CHARS // 2, end), mark) for mark in _BREAKS)
            at, mark = next((cut for cut in cuts if cut[0] >= 0), (end, ""))
            end = following = at + len(mark)
            if mark != _BREAKS[0]:
                back = end - _OVERLAP_CHARS
                following = text.find("\n" if mark == "\n" else " ", back, end) + 1 or back
        piece = text[start:end]
        if body := piece.strip():
            yield start + len(piece) - len(piece.lstrip()), body
        start = following


def readable(text: str, kind: str) -> str:
    """A call as the strings in its JSON, in whose escapes a word after a line break would seem to start with n."""
    if kind != "call":
        return text
    from memcli.formats.values import parse, strings

    try:
        return "\n".join(value for _, value in strings(parse(text))) or text
    except (ValueError, RecursionError):
        return text
