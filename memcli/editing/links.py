"""Ids that tie records together, found without asking the reader, which may not know what they mean."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cache
from typing import Any

from memcli.jsonfile.document import Document
from memcli.jsonfile.values import at, strings
from memcli.model import Message, Transcript
from memcli.reading import FileTranscript

_ID = re.compile(rb'":(?:(?<=[_"-]id":)|(?<=I[dD]":))\s*"([^"\\]{1,200})"')
"""A quote inside a string is escaped, so this finds only real keys. It starts with a literal, for speed."""
_LABEL = re.compile(
    rb"(?:session|conversation|thread|run|turn|prompt|request|response|trace|agent|model|user|sender|file|container)_?id",
    re.IGNORECASE,
)
"""Keys that say where a record belongs, or what it is about. Two records may share such an id by chance."""

Links = dict[bytes, list[int]]
"""The records that have each id."""


def links_in(transcript: Transcript) -> Links:
    """The ids that live records share, outside what was said: any that two have, and that of one call or record."""
    if not isinstance(transcript, FileTranscript):
        return {}
    by_record: dict[int | None, list[Message]] = {}
    for message in transcript.messages:
        by_record.setdefault(message.record, []).append(message)
    call_ids = {part.call_id for message in transcript.messages for part in message.parts}
    calls = Counter(part.call_id for message in transcript.messages for part in message.parts if part.kind == "call")
    reply_ids = {message.reply_id for message in transcript.messages}

    @cache
    def outside_text(record: int) -> set[str]:
        return set(_outside_text(transcript, record, by_record[record]))

    def is_link(name: str, records: list[int]) -> bool:
        if len(records) == 2 and name in call_ids:
            return True
        # What many records share is most often a label. A client's format sees to what goes along with its calls.
        if len(records) > 2:
            if transcript.spec.link_keys:
                return False
            definitions = calls[name] or owners(name, records)
            if definitions != 1:
                return False
        return name not in reply_ids and all(name in outside_text(at) for at in records)

    def owners(name: str, records: list[int]) -> int:
        return sum((b"id", name.encode()) in _ids(transcript.document, at) for at in records)

    shared = ((name, records) for name, records in _places(transcript).items() if len(records) > 1)
    return {name: records for name, records in shared if is_link(name.decode(errors="replace"), records)}


def broken_link(links: Links, output: Transcript) -> str | None:
    """An id that the output has in only some of its records."""
    places = _places(output) if links and isinstance(output, FileTranscript) else {}
    broken = (name for name, records in links.items() if 0 < len(places.get(name, ())) < len(records))
    return next((name.decode(errors="replace") for name in broken), None)


def _places(transcript: FileTranscript) -> Links:
    # The format itself mends the links between a client's records.
    parent_key = transcript.spec.link_keys[1].encode() if transcript.spec.link_keys else None
    counts = cache(lambda key: key != parent_key and not _LABEL.fullmatch(key))
    places: Links = {}
    for record in dict.fromkeys(message.record for message in transcript.messages):
        if record is not None:
            for name in {name for key, name in _ids(transcript.document, record) if counts(key)}:
                places.setdefault(name, []).append(record)
    return places


def _ids(document: Document, record: int) -> Iterator[tuple[bytes, bytes]]:
    raw = document.raw(record)
    for match in _ID.finditer(raw):
        yield raw[raw.rfind(b'"', 0, match.start()) + 1 : match.start()], match[1]


def _outside_text(transcript: FileTranscript, record: int, messages: list[Message]) -> Iterator[str]:
    """The strings of a record that are sent to the provider, but not as the text of a part."""
    value: Any = transcript.document.value(record)
    said = [part.path for message in messages for part in message.parts if part.path]
    # A client's log wraps each message in bookkeeping of its own.
    wrapper = next((key for key in ("message", "payload", "attachment") if key in value and "type" in value), None)
    root = (wrapper,) if wrapper else ()
    for path, text in strings(at(value, root), root):
        if not any(path[: len(start)] == start for start in said):
            yield text
