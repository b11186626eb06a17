"""How conversations lie in a file: a record a line, in a JSON list, or a whole conversation a line."""

import codecs
import json
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from memcli.errors import InputError, NotTranscriptError
from memcli.formats import limits
from memcli.formats.document import Document, cause_of, too_deep
from memcli.formats.source import Source
from memcli.formats.spans import Scanner, Span
from memcli.formats.values import parse

LIST_KEYS = ("messages", "history", "steps", "conversations", "input", "data", "items")
"""The keys under which an object may hold a conversation's records, in order of preference."""

_SAMPLE_LINES = 20
_RECORD_KEYS = ("role", "uuid", "payload", "step_number")
_COMMENTS = (b"//", b"#")


class Entry(NamedTuple):
    """One conversation of a dataset. It pickles, so that another process can work on it."""

    data: bytes
    name: str
    line: int
    start: int

    def document(self) -> Document:
        document = _whole(Source.of_bytes(self.data, self.name), self.line)
        if not isinstance(document, Document) or not document.is_list:
            raise InputError(f"{self.name}:{self.line}: not a conversation")
        return document


def split(source: Source) -> Document | Iterator[Entry]:
    """The file's one conversation, or a stream of them if it is a dataset."""
    lines = [line for _, _, line in islice(_content_lines(source), _SAMPLE_LINES)]
    if not lines:
        raise NotTranscriptError(f"{source.name}: empty, so there is no transcript to read")
    if b"\0" in lines[0][:4096]:
        raise NotTranscriptError(f"{source.name}: binary data, not a transcript")
    if len(lines) == 1:
        return _whole(source)
    if _try_parse(lines[0]) is not None or not lines[0].lstrip().startswith(b"["):
        # Indented JSON has no line that starts in the first column and is a whole object.
        values = (_try_parse(line) for line in lines if line is lines[0] or not line[:1].isspace())
        first = next((value for value in values if value and isinstance(value, dict | list)), None)
        if _is_conversation(first):
            return (Entry(line.rstrip(), source.name, n, at) for n, at, line in _content_lines(source))
        if first is not None:
            return Document(source)
    return _whole(source)


def _content_lines(source: Source) -> Iterator[tuple[int, int, bytes]]:
    return (row for row in source.lines() if not row[2].isspace() and not row[2].startswith(_COMMENTS))


def _try_parse(line: bytes) -> Any:
    try:
        return parse(line)
    except (ValueError, RecursionError):
        return None


def _list_key(value: Any) -> str | None:
    if not isinstance(value, dict) or any(key in value for key in _RECORD_KEYS):
        return None
    return next((key for key in LIST_KEYS if isinstance(value.get(key), list)), None)


def _is_conversation(value: Any) -> bool:
    if isinstance(value, list):
        return bool(value) and isinstance(value[0], dict)
    return _list_key(value) is not None


def _whole(source: Source, first_line: int = 1) -> Document | Iterator[Entry]:
    """JSON that is not one record a line."""
    if source.size > limits.MAX_DOCUMENT_BYTES:
        megabytes = limits.MAX_DOCUMENT_BYTES // limits.MEGABYTE
        raise InputError(f"{source.name}: not one record a line, and over the limit of {megabytes} MB for that")
    data = source.read(0, source.size)
    scanner = Scanner(data)
    start = next((offset for _, offset, _ in _content_lines(source)), len(codecs.BOM_UTF8))
    try:
        spans = list(scanner.values(start))
        value = parse(data[slice(*spans[0])])
    except ValueError as error:
        line = first_line + (error.lineno - 1 if isinstance(error, json.JSONDecodeError) else 0)
        raise InputError(f"{source.name}:{line}: {cause_of(error)}") from error
    except RecursionError:
        raise too_deep(source.name, first_line) from None

    key = _list_key(value)
    if len(spans) > 1 and _is_conversation(value):
        return _entries(data, spans, source.name)
    if len(spans) > 1 or not (key or isinstance(value, list)):
        return Document(source, spans, first_line)
    items = list(scanner.elements(scanner.member(spans[0], key) if key else spans[0]))
    if not key and value and _is_conversation(value[0]):
        return _entries(data, items, source.name)
    document = Document(source, items, first_line)
    document.is_list, document.list_key = True, key
    if key:
        document.envelope = {name: item for name, item in value.items() if name != key}
    return document


def _entries(data: bytes, spans: list[Span], name: str) -> Iterator[Entry]:
    line, offset = 1, 0
    for start, end in spans:
        line += data.count(b"\n", offset, start)
        offset = start
        yield Entry(data[start:end], name, line, start)
