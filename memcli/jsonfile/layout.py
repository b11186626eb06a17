"""How conversations lie in a file: a record a line, in a JSON list, or a whole conversation a line."""

import json
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any, NamedTuple

from memcli.errors import InputError, NotTranscriptError
from memcli.jsonfile import limits
from memcli.jsonfile.document import COMMENTS, Document, cause_of, too_deep
from memcli.jsonfile.source import Source
from memcli.jsonfile.spans import Scanner, Span
from memcli.jsonfile.values import Json, as_dict, parse, try_parse

_SAMPLE_LINES = 20
_SNIFFED_BYTES = 4096


class Containers(NamedTuple):
    """The keys that lead from a conversation's object to its records, each in order of preference."""

    lists: tuple[str, ...]
    loose_lists: tuple[str, ...]
    """These count only in an object that has none of `record_keys`, which mark a single record."""
    wrappers: tuple[str, ...]
    record_keys: tuple[str, ...]

    def path_in(self, value: Json) -> tuple[str, ...]:
        """Empty if `value` is not a conversation's object."""
        keys = self.lists if any(key in value for key in self.record_keys) else self.lists + self.loose_lists
        holders: list[tuple[tuple[str, ...], Json]] = [((), value)]
        holders += [((key,), as_dict(value[key])) for key in self.wrappers if key in value]
        for path, holder in holders:
            lists = [key for key in keys if isinstance(holder.get(key), list)]
            of_objects = [key for key in lists if holder[key] and isinstance(holder[key][0], dict)]
            if found := of_objects or lists:
                return (*path, found[0])
        return ()

    def is_conversation(self, value: Any) -> bool:
        if isinstance(value, list):
            return bool(value) and isinstance(value[0], dict)
        return isinstance(value, dict) and bool(self.path_in(value))


class DatasetRow(NamedTuple):
    """One conversation of a dataset. It pickles, so that another process can work on it."""

    data: bytes
    name: str
    line: int
    start: int
    keys: Containers

    def document(self) -> Document:
        document = _whole(Source.of_bytes(self.data, self.name), self.keys, 0, self.line)
        if not isinstance(document, Document) or not document.is_list:
            raise InputError(f"{self.name}:{self.line}: not a conversation")
        return document


class _Line(NamedTuple):
    number: int
    start: int
    data: bytes


def split_by(keys: Containers, source: Source, first_line: int = 1) -> Document | Iterator[DatasetRow]:
    """The file's one conversation, or a stream of them if it is a dataset."""
    lines = _content_lines(source)
    first = next(lines, None)
    if first is None:
        raise NotTranscriptError(f"{source.name}: empty, so there is no transcript to read")
    is_json = first.data.lstrip().startswith((b"{", b"["))
    is_spread_over_lines = is_json and first.data.rstrip().endswith((b"{", b"["))
    second = None if is_spread_over_lines else next(lines, None)
    if second:
        # The first lines may be damaged. But if one of them opens a list, the next are its items.
        sample = [first] if first.data.startswith(b"[{") else chain([first, second], islice(lines, _SAMPLE_LINES))
        values = (try_parse(line.data) for line in sample if line is first or not line.data[:1].isspace())
        value = next((value for value in values if value and isinstance(value, dict | list)), None)
        if keys.is_conversation(value):
            rows = _content_lines(source)
            return (DatasetRow(row.data.rstrip(), source.name, row.number, row.start, keys) for row in rows)
        if value is not None:
            return Document(source)
    if not is_json:
        cause = "binary data, not" if b"\0" in source.read(0, _SNIFFED_BYTES) else "not JSON or JSON Lines, so not"
        raise NotTranscriptError(f"{source.name}: {cause} a transcript")
    return _whole(source, keys, first.start, first_line)


def _content_lines(source: Source) -> Iterator[_Line]:
    for number, start, data in source.lines():
        if not data.isspace() and not data.startswith(COMMENTS):
            yield _Line(number, start, data)


def _whole(source: Source, keys: Containers, start: int, first_line: int) -> Document | Iterator[DatasetRow]:
    """JSON that is not one record a line."""
    if source.size > limits.MAX_DOCUMENT_BYTES:
        megabytes = limits.MAX_DOCUMENT_BYTES // limits.MEGABYTE
        raise InputError(f"{source.name}: not one record a line, and over the limit of {megabytes} MB for that")
    data = source.read(0, source.size)
    try:
        values = Scanner(data, {*keys.lists, *keys.loose_lists, *keys.wrappers}).values(start)
        # Only the first value is looked into, so what is inside the others need not stay in memory.
        span, *others = chain(islice(values, 1), (Span(other.start, other.end) for other in values))
        return _arranged(source, keys, data, span, others, first_line)
    except ValueError as error:
        line = first_line + _lines_before(error, data)
        raise InputError(f"{source.name}:{line}: {cause_of(error)}") from error
    except RecursionError:
        raise too_deep(source.name, first_line) from None


def _arranged(
    source: Source, keys: Containers, data: bytes, span: Span, others: list[Span], line: int
) -> Document | Iterator[DatasetRow]:
    """What the outermost values of a file make: `span` is the first of them, and `others` are the rest."""
    is_array = not others and data.startswith(b"[", span.start)
    spans = _items(span) if is_array else [span, *others]
    first: Any = parse(data[spans[0].start : spans[0].end]) if spans else None
    if (is_array or others) and keys.is_conversation(first):
        return (
            DatasetRow(data[start:end], source.name, n, start, keys) for start, end, n in _placed(data, spans, line)
        )
    envelope: Json = {}
    if path := keys.path_in(as_dict(first)):
        for key in path:
            envelope |= {name: item for name, item in first.items() if name != key}
            first, span = first[key], (span.inside or {})[key]
        spans, values = _items(span), first
    else:
        values = (parse(data[start:end]) for start, end, _ in spans)
    placed = zip(_placed(data, spans, line), values, strict=True)
    document = Document(source, [(start, end, number, value) for (start, end, number), value in placed], line)
    document.is_list, document.envelope = is_array or bool(path), envelope
    return document


def _items(array: Span) -> list[Span]:
    return list((array.inside or {}).values())


def _placed(data: bytes, spans: list[Span], line: int) -> Iterator[tuple[int, int, int]]:
    """Each span's start, end and line."""
    offset = 0
    for start, end, _ in spans:
        line += data.count(b"\n", offset, start)
        offset = start
        yield start, end, line


def _lines_before(error: ValueError, data: bytes) -> int:
    if isinstance(error, UnicodeDecodeError):
        return data.count(b"\n", 0, data.find(error.object) + error.start)
    return error.lineno - 1 if isinstance(error, json.JSONDecodeError) else 0
