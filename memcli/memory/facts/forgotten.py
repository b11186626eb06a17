"""Knowing a forgotten text again, wherever it stands, from nothing but its SHA-256."""

import re
from collections.abc import Collection, Iterator

from memcli.memory.facts.fact import fingerprint, plain
from memcli.model.markers import GAP

UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
"""The scripts that put no space between words."""
_TOKEN = re.compile(rf"[^\W{UNSPACED}]+|\S")
_SEVERAL_WORDS = re.compile(rf"\s|[{UNSPACED}]")
_PHRASE_BYTES = 12
_MOST_TOKENS = 100


def is_phrase(text: str) -> bool:
    """Whether a text is long enough that another one which holds it is likely to say the same."""
    return len(plain(text).encode()) >= _PHRASE_BYTES and bool(_SEVERAL_WORDS.search(plain(text)))


def repeats(text: str, forgotten: Collection[bytes]) -> bool:
    """Whether a text is a forgotten one, or holds a forgotten phrase."""
    return fingerprint(text) in forgotten or any(is_phrase(text[start:end]) for start, end in _spans(text, forgotten))


def without(text: str, forgotten: Collection[bytes]) -> str:
    """The text, with a gap in place of each forgotten text in it."""
    kept, position = [], 0
    for start, end in _spans(text, forgotten):
        if start >= position:
            kept += [text[position:start], GAP]
        position = max(position, end)
    return "".join([*kept, text[position:]])


def _spans(text: str, forgotten: Collection[bytes]) -> Iterator[tuple[int, int]]:
    """The start and end of each stretch of whole words and signs whose fingerprint is among the forgotten ones."""
    if not forgotten:
        return
    tokens = list(_TOKEN.finditer(text))
    for number, first in enumerate(tokens):
        for last in tokens[number : number + _MOST_TOKENS]:
            if fingerprint(text[first.start() : last.end()]) in forgotten:
                yield first.start(), last.end()
