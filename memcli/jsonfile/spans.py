"""Finding where JSON values start and end, so that one can be changed and the rest copied."""

import json
import re
from collections.abc import Container, Iterator
from typing import NamedTuple

_DECODER = json.JSONDecoder()
_SPACE = re.compile(r"[ \t\r\n]*")


class Span(NamedTuple):
    start: int
    end: int
    inside: "dict[str | int, Span] | None" = None
    """The items of an array or the members of an object, if they were asked for."""


class Scanner:
    """Methods raise JSONDecodeError on bad JSON, with positions that count from the start of the data."""

    def __init__(self, data: bytes, opened_keys: Container[str] = ()) -> None:
        """An outermost value is looked into, and so is any member with one of `opened_keys`."""
        # In Latin-1 a character is a byte, so the decoder's offsets are byte offsets.
        self._text = data.decode("latin-1")
        self._opened_keys = opened_keys

    def values(self, start: int = 0) -> Iterator[Span]:
        """Values that follow one another, with nothing but white space between them."""
        start = self._skip(start)
        while start < len(self._text):
            span = self._opened(start)
            yield span
            start = self._skip(span.end)

    def _opened(self, start: int) -> Span:
        closing = {"[": "]", "{": "}"}.get(self._text[start : start + 1])
        if closing is None:
            return self._value(start)
        inside: dict[str | int, Span] = {}
        at = self._skip(start + 1)
        while not self._text.startswith(closing, at):
            if inside:
                at = self._past(",", at)
            if closing == "]":
                inside[len(inside)] = span = self._value(at)
            else:
                if not self._text.startswith('"', at):
                    raise json.JSONDecodeError("Expecting a key in double quotes", self._text, at)
                key, at = _DECODER.raw_decode(self._text, at)
                at = self._past(":", self._skip(at))
                inside[key] = span = self._opened(at) if key in self._opened_keys else self._value(at)
            at = self._skip(span.end)
        return Span(start, at + 1, inside)

    def _value(self, start: int) -> Span:
        return Span(start, _DECODER.raw_decode(self._text, start)[1])

    def _past(self, mark: str, at: int) -> int:
        if not self._text.startswith(mark, at):
            raise json.JSONDecodeError(f"Expecting {mark!r}", self._text, at)
        return self._skip(at + 1)

    def _skip(self, start: int) -> int:
        match = _SPACE.match(self._text, start)
        return match.end() if match else start
