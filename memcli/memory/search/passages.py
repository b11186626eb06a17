"""Passages: the pieces of text that are indexed, ranked and shown."""

import json
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from memcli.model.markers import without_notes

SPOKEN_KINDS = frozenset({"task", "reply", "summary", "scratchpad", "document"})
"""Written for a reader, as every fact is too. The other kinds are what machines logged."""

VERDICTS = WORKED, FAILED, REFUSED, RUNNING = "no error", "failed", "refused", "still running"

SCRIPT = "script"
"""The tool of a request that no person typed, but a script or another agent sent."""

_PASSAGE_CHARS = 1000
_OVERLAP_CHARS = 60
_BREAKS = ("\n\n", "\n", ". ", " ")
TextRange = tuple[int, int]

_ELLIPSIS = "…"
_WORD_CHARS = 20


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
    call: str = ""
    """The id that a call shares with its result."""
    verdict: str = ""
    """Of a result: one of VERDICTS."""
    beside: int = 0
    """The id of the last logged passage before a spoken one, or of the last spoken one before a logged one."""

    @property
    def is_spoken(self) -> bool:
        return bool(self.fact) or self.kind in SPOKEN_KINDS

    @property
    def searched(self) -> str:
        """The text, and the labels by which it can also be found."""
        labels = (self.speaker, self.key, *(json.loads(self.tags) if self.tags else ()))
        return " ".join(filter(None, (self.text, *labels)))


def author(role: str, kind: str) -> str:
    """Clients put notices and summaries in the user's role, and the user wrote none of them."""
    return "system" if role == "user" and kind != "task" else role


def speaker_label(role: str, kind: str, tool: str) -> str:
    """Who said a text, or what it is."""
    if kind == "task" and tool == SCRIPT:
        return "scripted request"
    return role if role and kind in ("task", "reply") else f"{tool} {kind}".strip()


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
    """A result without memcli's notes, and a call as the strings in its JSON.

    In the escapes of JSON, a word after a line break would seem to start with n.
    """
    if kind == "result":
        return without_notes(text)
    if kind != "call":
        return text
    from memcli.jsonfile.values import parse, strings

    try:
        return "\n".join(value for _, value in strings(parse(text))) or text
    except (ValueError, RecursionError):
        return text


def excerpt(text: str, matches: Sequence[TextRange], chars: int) -> tuple[str, tuple[TextRange, ...]]:
    """About `chars` characters where the matches stand closest, with each gap marked, and the matches' places."""
    if len(text) <= chars:
        return text, tuple(matches)

    def variety(first: TextRange) -> int:
        return len({text[start:end].lower() for start, end in matches if first[0] <= start < first[0] + chars * 2 // 3})

    anchor = max(matches, key=variety)[0] if matches else 0
    start = max(min(anchor - chars // 4, len(text) - chars), 0)
    end = start + chars
    if start:
        start = text.find(" ", start, min(start + _WORD_CHARS, anchor)) + 1 or start
    if end < len(text):
        end = max(text.rfind(" ", end - _WORD_CHARS, end), 0) or end
    head, tail = _ELLIPSIS * (start > 0), _ELLIPSIS * (end < len(text))
    shift = len(head) - start
    inside = tuple((first + shift, min(last, end) + shift) for first, last in matches if start <= first < end)
    return head + text[start:end] + tail, inside
