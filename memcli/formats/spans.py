"""Finding where JSON values start and end, so that one can be changed and the rest copied."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

_DECODER = json.JSONDecoder()
_SPACE = re.compile(r"[ \t\r\n]*")
_COMMA_OR_COLON = re.compile(r"[ \t\r\n]*[,:]?[ \t\r\n]*")


class Span(NamedTuple):
    start: int
    end: int


class Scanner:
    """Methods raise ValueError on bad JSON."""

    def __init__(self, data: bytes) -> None:
        # In Latin-1 a character is a byte, so the decoder's offsets are byte offsets.
        self._text = data.decode("latin-1")

    def values(self, start: int = 0) -> Iterator[Span]:
        """Values that follow one another, with nothing but white space between them."""
        while (start := self._skip(_SPACE, start)) < len(self._text):
            span = self._value(start)
            yield span
            start = span.end

    def elements(self, container: Span) -> Iterator[Span]:
        """The items of an array, or the alternating keys and values of an object, known to be valid."""
        start = container.start + 1
        while (start := self._skip(_COMMA_OR_COLON, start)) < container.end - 1:
            span = self._value(start)
            yield span
            start = span.end

    def member(self, container: Span, key: str) -> Span:
        spans = list(self.elements(container))
        return {json.loads(self._text[slice(*k)]): v for k, v in zip(spans[::2], spans[1::2], strict=True)}[key]

    def _value(self, start: int) -> Span:
        return Span(start, _DECODER.raw_decode(self._text, start)[1])

    def _skip(self, pattern: re.Pattern[str], start: int) -> int:
        match = pattern.match(self._text, start)
        return match.end() if match else start
