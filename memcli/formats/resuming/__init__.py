"""Turning a pruned transcript into a file that its client resumes. What the model is sent does not change."""

import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from memcli.formats.changes import Changes
from memcli.formats.reading import FileTranscript
from memcli.formats.resuming.claude_code import ClaudeCode
from memcli.formats.resuming.client import Client
from memcli.formats.resuming.codex import Codex
from memcli.formats.resuming.pi import Pi
from memcli.formats.source import Source
from memcli.formats.values import compact, encode

_CLIENTS: dict[str, type[Client]] = {"claude-code": ClaudeCode, "codex": Codex, "pi": Pi}
_MOST_UNRECORDED_TOKENS = 50_000
"""A generous allowance for the client's own prompt and tools."""
_LEAST_CHARS_PER_TOKEN = 2


class Resumable(NamedTuple):
    source: Source
    path: Path
    """Where the bytes of `source` are to be written."""
    command: str
    """The shell command that resumes the file at `path`, or empty if no client can."""


def refusal(transcript: FileTranscript, *, in_place: bool) -> str | None:
    """Why this file cannot be edited in place, or else copied as a new session. None if it can."""
    if client := _CLIENTS.get(transcript.format):
        return client(transcript).in_place_refusal if in_place else client(transcript).refusal()
    if in_place:
        return None
    return f"only Claude Code, Codex and pi sessions can be resumed, not {transcript.spec.title}; write a copy with -o"


def prepare(pruned: FileTranscript, original: Path, prompt_tokens: int, *, in_place: bool) -> Resumable:
    """`prompt_tokens` replaces the size of the last recorded prompt, by which a client decides to compact."""
    source = pruned.document.source
    client = _CLIENTS[pruned.format](pruned) if pruned.format in _CLIENTS else None
    if client is None or client.refusal():
        assert in_place, "a copy is made only of a file that `refusal` allows"
        return Resumable(source, original, "")
    new_id = None if in_place else str(uuid.uuid4())
    path = original.with_name(client.file_name(original, new_id)) if new_id else original
    changes = Changes(pruned.document)
    client.adjust(changes, _plausible(prompt_tokens, pruned))
    command = client.command(path.absolute(), new_id) if path.suffix == ".jsonl" else ""
    return Resumable(Source.of_chunks(_lines(changes, client, new_id), source.name), path, command)


def _plausible(prompt_tokens: int, pruned: FileTranscript) -> int:
    """An estimate is fitted to recorded usage, which one odd figure can inflate until the client compacts anyway.

    Too low a figure does no harm, as the next request corrects it. Clients skip a figure of zero.
    """
    parts = (part for message in pruned.messages for part in message.parts)
    most = sum(len(part.text) // _LEAST_CHARS_PER_TOKEN + part.media_tokens for part in parts)
    return max(min(prompt_tokens, most + _MOST_UNRECORDED_TOKENS), 1)


def _lines(changes: Changes, client: Client, new_id: str | None) -> Iterator[bytes]:
    """One record a line, which is all that a client reads. Comments and unreadable lines stay, but never first."""
    document = changes.document
    offset = 0
    for index, (start, end) in enumerate(zip(document.starts, document.ends, strict=True)):
        if index:
            yield _other_text(changes, offset, start)
        if index not in changes.dropped:
            data = encode(compact(changes.edited[index])) if index in changes.edited else document.raw(index)
            data = data.translate(None, b"\r\n")
            yield (client.with_id(data, index, new_id) if new_id else data) + b"\n"
        if not index:
            yield _other_text(changes, 0, start)
        offset = end
    yield _other_text(changes, offset, document.source.size)


def _other_text(changes: Changes, start: int, end: int) -> bytes:
    document = changes.document
    text = b"" if document.is_list else document.source.read(start, end).removeprefix(b"\xef\xbb\xbf").strip()
    return text + b"\n" if text else b""
