"""Taking credentials out of a whole file, before anything else sees it."""

import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from memcli.analysis.secrets import blocks_of, find_secrets, known_values, leaks_in, redact_text
from memcli.errors import InputError
from memcli.formats.changes import Changes
from memcli.formats.document import Document
from memcli.formats.layout import split
from memcli.formats.patch import patch
from memcli.formats.reading import read
from memcli.formats.source import Source
from memcli.formats.values import Json, as_dict, as_str
from memcli.model import Message

_THINKING_NOTE = {"type": "text", "text": "[redacted thinking that held a credential]"}
_SIGNATURE_KEYS = ("signature", "thinkingSignature")
_GZIP_WINDOW = 31


def redact(source: Source, format: str | None = None) -> tuple[Source, int]:
    """The same input with its credentials replaced, and how many different ones there were.

    Every other byte is copied, except signed thinking that the change would make invalid, which is removed.
    """
    leaks = list(leaks_in(source))
    if not leaks:
        return source, 0
    known = known_values(leaks)
    unsigned = Source.of_chunks(_without_broken_thinking(source, format, known), source.name)
    text = (redact_text(block, known).encode(errors="surrogateescape") for block in blocks_of(unsigned))
    saved = source.as_saved(text)
    is_packed = next(source.saved_chunks()).startswith(b"\x1f\x8b")
    redacted = Source.of_chunks(_packed(saved) if is_packed else saved, source.name)
    redacted.path, redacted.stat = source.path, source.stat
    return redacted, len({leak.value for leak in leaks})


def _packed(chunks: Iterable[bytes]) -> Iterator[bytes]:
    packer = zlib.compressobj(wbits=_GZIP_WINDOW)
    yield from map(packer.compress, chunks)
    yield packer.flush()


def _without_broken_thinking(source: Source, format: str | None, known: Mapping[str, str]) -> Iterator[bytes]:
    found = split(source)
    if isinstance(found, Document):
        yield from _changes(found, format, known).chunks()
        return
    copied = 0
    for entry in found:
        with suppress(InputError):  # Whoever reads the result reports the bad entry.
            changes = _changes(entry.document(), format, known)
            yield from source.chunks(copied, entry.start)
            yield from changes.chunks()
            copied = entry.start + len(entry.data)
    yield from source.chunks(copied)


def _changes(document: Document, format: str | None, known: Mapping[str, str]) -> Changes:
    transcript = read(document, format)
    is_editable = transcript.spec.insert is not None
    changes = patch(transcript, _still_valid(transcript.messages, known)) if is_editable else Changes(document)
    # Thinking that is no longer sent can come back when the user rewinds, so it must not be altered either.
    for index in range(len(document.starts)):
        if index not in changes.dropped and b'ignature"' in document.raw(index):
            record = changes.edited.get(index) or document.value(index)
            if any(_leaking_thinking(record, known)):
                for block in list(_leaking_thinking(changes.edit(index), known)):
                    block.clear()
                    block.update(_THINKING_NOTE)
    return changes


def _still_valid(messages: Iterable[Message], known: Mapping[str, str]) -> list[Message]:
    """A signature covers its thinking and everything before it, so none survives the first credential."""
    kept, has_changed = [], False
    for message in messages:
        parts = []
        for part in message.parts:
            has_changed = has_changed or bool(find_secrets(part.text, known))
            if not (has_changed and part.signed):
                parts.append(part)
        if parts:
            kept.append(message if len(parts) == len(message.parts) else replace(message, parts=tuple(parts)))
    return kept


def _leaking_thinking(record: Any, known: Mapping[str, str]) -> Iterator[Json]:
    pending = [record]
    while pending:
        value = pending.pop()
        block = as_dict(value)
        if block.get("type") == "thinking" and any(block.get(key) for key in _SIGNATURE_KEYS):
            if find_secrets(as_str(block.get("thinking")), known):
                yield block
        else:
            pending += value if isinstance(value, list) else block.values()
