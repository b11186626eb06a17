"""Edits to a document's records, written as splices so that every other byte is copied."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from memcli.jsonfile.document import Document
from memcli.jsonfile.values import Json, dumps_exactly, encode, loads_exactly

_SPACED = re.compile(rb'\{\s*"[^"]*": ')
_INDENTED = re.compile(rb"\{\r?\n([ \t]*)")
_ESCAPED = re.compile(rb"\\u(?!00[01])")


class Changes:
    def __init__(self, document: Document) -> None:
        self.document = document
        self.edited: dict[int, Json] = {}
        self.dropped: set[int] = set()
        self.inserted: defaultdict[int, list[Json]] = defaultdict(list)
        """The new records to go before each record. Those under the index past the last record go at the end."""

    def edit(self, index: int) -> Json:
        """The record's value, to be changed in place."""
        if index not in self.edited:
            self.edited[index] = loads_exactly(self.document.raw(index))
        return self.edited[index]

    def chunks(self) -> Iterator[bytes]:
        """The changed document."""
        document, source = self.document, self.document.source
        count = len(document.starts)
        touched = self.edited.keys() | self.dropped | self.inserted.keys()
        if not touched:
            yield from source.chunks()
            return
        separator = self._separator()
        yield from source.chunks(0, document.starts[0])
        started, after_drop = False, False
        for index in range(count + 1):
            for value in self.inserted.get(index, ()):
                yield (separator if started else b"") + self._dump(value, min(index, count - 1))
                started = True
            if index == count:
                break
            gap = source.read(document.ends[index - 1], document.starts[index]) if index else separator
            # Comments and unreadable lines lie in the gaps between records, and always stay.
            has_text = bool(gap.strip(b", \t\r\n"))
            if index in self.dropped:
                if has_text:
                    yield gap.rstrip() if started else gap.strip()
                    started = True
                after_drop = True
                continue
            if not started:
                gap = gap.lstrip() if has_text else b""
            elif (after_drop or index in self.inserted) and b"\n" not in gap:
                gap = separator
            yield gap + (self._dump(self.edited[index], index) if index in self.edited else document.raw(index))
            started, after_drop = True, False
        yield from source.chunks(document.ends[-1])

    def _separator(self) -> bytes:
        document = self.document
        if not document.is_list:
            return b"\r\n" if document.source.read(document.ends[0], document.ends[0] + 1) == b"\r" else b"\n"
        return document.source.read(document.ends[0], document.starts[1]) if len(document.starts) > 1 else b","

    def _dump(self, value: Any, like: int) -> bytes:
        """JSON in the style of the record at `like`."""
        raw = self.document.raw(like)
        escape = raw.isascii() and _ESCAPED.search(raw) is not None
        if indented := _INDENTED.match(raw):
            margin = raw[raw.rindex(b"\n") + 1 : -1]  # What stands before the closing brace.
            newline = b"\r\n" if b"\r" in indented[0] else b"\n"
            text = dumps_exactly(value, ensure_ascii=escape, indent=indented[1][len(margin) :].decode())
            return encode(text).replace(b"\n", newline + margin)
        separators = (", ", ": ") if _SPACED.match(raw) else (",", ":")
        return encode(dumps_exactly(value, ensure_ascii=escape, separators=separators))
