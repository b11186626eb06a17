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
        for path in ((), *((key,) for key in self.wrappers if key in value)):
            holder = as_dict(value[path[0]]) if path else value
            lists = [key for key in keys if isinstance(holder.get(key), list)]
            if found := [key for key in lists if holder[key] and isinstance(holder[key][0], dict)] or lists[:1]:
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


def split_by(keys: Containers, source: Source, first_line: int = 1) -> Document | Iterator[DatasetRow]:
    """The file's one conversation, or a stream of them if it is a dataset."""
    lines = _content_lines(source)
    if (first := next(lines, None)) is None:
        raise NotTranscriptError(f"{source.name}: empty, so there is no transcript to read")
    _, start, head = first
    is_json = head.lstrip().startswith((b"{", b"["))
    if not (is_json and head.rstrip().endswith((b"{", b"["))) and (second := next(lines, None)):
        # The first lines may be damaged. But if one of them opens a list, the next are its items.
        sample = [first] if head.startswith(b"[{") else chain([first, second], islice(lines, _SAMPLE_LINES))
        values = (try_parse(row[2]) for row in sample if row is first or not row[2][:1].isspace())
        value = next((value for value in values if value and isinstance(value, dict | list)), None)
        if keys.is_conversation(value):
            return (DatasetRow(line.rstrip(), source.name, n, at, keys) for n, at, line in _content_lines(source))
        if value is not None:
            return Document(source)
    if not is_json:
        cause = "binary data, not" if b"\0" in source.read(0, 4096) else "not JSON or JSON Lines, so not"
        raise NotTranscriptError(f"{source.name}: {cause} a transcript")
    return _whole(source, keys, start, first_line)


def _content_lines(source: Source) -> Iterator[tuple[int, int, bytes]]:
    return (row for row in source.lines() if not row[2].isspace() and not row[2].startswith(COMMENTS))


def _whole(source: Source, keys: Containers, start: int, first_line: int) -> Document | Iterator[DatasetRow]:
    """JSON that is not one record a line."""
    if source.size > limits.MAX_DOCUMENT_BYTES:
        megabytes = limits.MAX_DOCUMENT_BYTES // limits.MEGABYTE
        raise InputError(f"{source.name}: not one record a line, and over the limit of {megabytes} MB for that")
    data = source.read(0, source.size)
    try:
        values = Scanner(data, {*keys.lists, *keys.loose_lists, *keys.wrappers}).values(start)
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
    document = Document(
        source, [(*at, value) for at, value in zip(_placed(data, spans, line), values, strict=True)], line
    )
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
