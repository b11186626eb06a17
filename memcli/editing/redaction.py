"""Taking credentials out of a whole file, before anything else sees it."""

import base64
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from memcli.analysis.context import Context
from memcli.checks.secrets import blocks_of, find_secrets, known_values, leaks_in, redact_text
from memcli.editing.patch import patch
from memcli.editing.thinking import invalid_thinking, kept_thinking
from memcli.errors import InputError
from memcli.formats.common.attachments import decoded_text
from memcli.jsonfile.changes import Changes
from memcli.jsonfile.document import Document
from memcli.jsonfile.source import Source
from memcli.jsonfile.values import Json, as_dict, as_str
from memcli.model import Message, Transcript
from memcli.reading import read, split

_THINKING_NOTE = {"type": "text", "text": "[redacted thinking that held a credential]"}
_ENCODED = re.compile(r'("(?:data:[^",]{0,200};base64,)?)([A-Za-z0-9+/_\\-]{24,}={0,2})"')
"""A JSON string that may be base64."""
_SIGNATURE_KEYS = ("signature", "thinkingSignature")


def redact(source: Source, format: str | None = None, known: Mapping[str, str] | None = None) -> tuple[Source, int]:
    """The same input with its credentials replaced, and how many different ones there were.

    Every other byte is copied, except signed thinking that the change would make invalid, which is removed.
    `known` gives the kinds of passwords that were recognised elsewhere.
    """
    leaks = [*leaks_in(source, known=known), *leaks_in(_attached_texts(source), known=known)]
    if not leaks:
        return source, 0
    known = {**(known or {}), **known_values(leaks)}
    unsigned = Source.of_chunks(_without_broken_thinking(source, format, known), source.name)
    text = (_redacted(block, known).encode(errors="surrogateescape") for block in blocks_of(unsigned))
    return source.with_text(text), len({leak.value for leak in leaks})


def _attached_texts(source: Source) -> Source:
    """The attachments that are text in base64. They are read as text, and so would be archived in the clear."""
    texts = (_decoded(encoded) for block in blocks_of(source) for encoded in _ENCODED.finditer(block))
    return Source.of_bytes("\n".join(filter(None, texts)).encode(), source.name)


def _decoded(encoded: re.Match[str]) -> str:
    return decoded_text(encoded[2].replace("\\/", "/"))


def _redacted(block: str, known: Mapping[str, str]) -> str:
    def attachment(encoded: re.Match[str]) -> str:
        text = _decoded(encoded)
        redacted = redact_text(text, known)
        return encoded[0] if redacted == text else f'{encoded[1]}{base64.b64encode(redacted.encode()).decode()}"'

    return redact_text(_ENCODED.sub(attachment, block), known)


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
    changes = patch(transcript, _still_valid(transcript, known)) if is_editable else Changes(document)
    # Thinking that is no longer sent can come back when the user rewinds, so it must not be altered either.
    for index in range(len(document.starts)):
        # The bytes are the end of either of the signature's keys.
        if index not in changes.dropped and b'ignature"' in document.raw(index):
            record = changes.edited.get(index) or document.value(index)
            if any(_leaking_thinking(record, known)):
                for block in list(_leaking_thinking(changes.edit(index), known)):
                    block.clear()
                    block.update(_THINKING_NOTE)
    return changes


def _still_valid(transcript: Transcript, known: Mapping[str, str]) -> list[Message]:
    """The messages without thinking that holds a credential, or whose signature covers one."""
    messages = transcript.messages
    if not any(part.signed for message in messages for part in message.parts):
        return list(messages)
    leaking = [(message, part) for message in messages for part in message.parts if find_secrets(part.text, known)]
    gone = {part for _, part in leaking if part.signed}
    changed = {message for message, part in leaking if not part.signed}
    kept = kept_thinking(transcript, resumes=False)
    gone.update(invalid_thinking(Context(transcript), changed, gone, kept if kept.isdisjoint(gone) else ()))
    valid = []
    for message in messages:
        if parts := tuple(part for part in message.parts if part not in gone):
            valid.append(message if parts == message.parts else replace(message, parts=parts))
    return valid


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
