"""Passages: the pieces of text that are indexed, ranked and shown."""

import json
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from memcli.model.markers import without_notes

SPOKEN_KINDS = frozenset({"task", "reply", "summary", "scratchpad", "document"})
"""The kinds of text that were written for a reader. Facts count as spoken too. Every other kind is called logged."""

VERDICTS = WORKED, FAILED, REFUSED, RUNNING = "no error", "failed", "refused", "still running"

SCRIPT = "script"
"""The tool of a request that no person typed, but a script or another agent sent."""

_PASSAGE_CHARS = 1000
_OVERLAP_CHARS = 60
_PARAGRAPH_BREAK = "\n\n"
_BREAKS = (_PARAGRAPH_BREAK, "\n", ". ", " ")
"""The places at which a passage may end, best first."""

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
    """How a result's call went: one of VERDICTS."""
    beside: int = 0
    """The id of the last logged passage before a spoken one, or of the last spoken one before a logged one."""

    @property
    def is_spoken(self) -> bool:
        return bool(self.fact) or self.kind in SPOKEN_KINDS

    @property
    def searched(self) -> str:
        """The text, and the labels by which it can also be found."""
        tags = json.loads(self.tags) if self.tags else []
        return " ".join(filter(None, (self.text, self.speaker, self.key, *tags)))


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
        end, following = _break_after(text, start)
        piece = text[start:end]
        body = piece.strip()
        if body:
            yield start + len(piece) - len(piece.lstrip()), body
        start = following


def _break_after(text: str, start: int) -> tuple[int, int]:
    """Where the passage that begins at `start` ends, and where the next one begins."""
    end = start + _PASSAGE_CHARS
    if end >= len(text):
        return end, end
    chosen = ""
    for mark in _BREAKS:
        at = text.rfind(mark, start + _PASSAGE_CHARS // 2, end)
        if at >= 0:
            chosen, end = mark, at + len(mark)
            break
    if chosen == _PARAGRAPH_BREAK:
        return end, end
    # The overlap begins with a whole line or word, if there is one.
    overlap = end - _OVERLAP_CHARS
    boundary = text.find("\n" if chosen == "\n" else " ", overlap, end)
    return end, boundary + 1 if boundary >= 0 else overlap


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
        """How many different words match in an excerpt that is built around this match."""
        reach = first[0] + chars * 2 // 3
        return len({text[start:end].lower() for start, end in matches if first[0] <= start < reach})

    anchor = max(matches, key=variety)[0] if matches else 0
    start = max(min(anchor - chars // 4, len(text) - chars), 0)
    end = start + chars
    head = tail = ""
    if start > 0:
        head = _ELLIPSIS
        space = text.find(" ", start, min(start + _WORD_CHARS, anchor))
        if space >= 0:
            start = space + 1
    if end < len(text):
        tail = _ELLIPSIS
        space = text.rfind(" ", end - _WORD_CHARS, end)
        if space > 0:
            end = space
    shift = len(head) - start
    inside = tuple((first + shift, min(last, end) + shift) for first, last in matches if start <= first < end)
    return head + text[start:end] + tail, inside
