"""Turning a pruned transcript into a file that its client resumes. What the model is sent does not change."""

import codecs
import json
import re
import shlex
import uuid
from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar

from memcli.jsonfile.changes import Changes
from memcli.jsonfile.source import Source
from memcli.jsonfile.spans import Scanner
from memcli.jsonfile.values import compact, encode
from memcli.reading import FileTranscript

UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_MOST_UNRECORDED_TOKENS = 50_000
"""A generous allowance for the client's own prompt and tools."""
_LEAST_CHARS_PER_TOKEN = 2


class Resumer(ABC):
    in_place_refusal: ClassVar[str | None] = None

    def __init__(self, transcript: FileTranscript) -> None:
        self.transcript = transcript

    @abstractmethod
    def refusal(self) -> str | None:
        """Why the client cannot resume this transcript, pruned or not."""

    @abstractmethod
    def file_name(self, original: Path, new_id: str) -> str:
        """The name that the client would give to a session with this id."""

    @abstractmethod
    def adjust(self, changes: Changes, prompt_tokens: int) -> None:
        """Change whatever would make the client compact at once, or send anything but the live context."""

    @abstractmethod
    def with_id(self, data: bytes, index: int, new_id: str) -> bytes:
        """The record at `index`, as a record of the new session."""

    @abstractmethod
    def command(self, path: Path, new_id: str | None) -> str:
        """Resumes the file at `path`, from any folder."""

    def prepare(self, original: Path, prompt_tokens: int, *, in_place: bool) -> tuple[Source, Path, str]:
        """The bytes to write, where to write them, and the shell command that resumes them, if one can.

        `prompt_tokens` replaces the size of the last recorded prompt, by which a client decides to compact.
        """
        new_id = None if in_place else str(uuid.uuid4())
        path = original.with_name(self.file_name(original, new_id)) if new_id else original
        changes = Changes(self.transcript.document)
        self.adjust(changes, _plausible(prompt_tokens, self.transcript))
        command = self.command(path.absolute(), new_id) if path.suffix == ".jsonl" else ""
        return Source.of_chunks(_lines(changes, self, new_id), self.transcript.source), path, command

    @property
    def project(self) -> str | None:
        """The session's working folder, if this machine has it."""
        cwd = self.transcript.session.cwd
        try:
            return cwd if Path(cwd).is_absolute() and Path(cwd).is_dir() else None
        except OSError:
            return None

    def in_project(self, *command: str) -> str:
        prefix = f"cd {shlex.quote(self.project)} && " if self.project else ""
        return prefix + shlex.join(command)


def with_member(data: bytes, key: str, value: str) -> bytes:
    """A record with a new value under one of its own keys, if it has that key. Every other byte stays."""
    members = next(Scanner(data).values()).inside or {}
    if span := members.get(key):
        return data[: span.start] + json.dumps(value).encode() + data[span.end :]
    return data


def _plausible(prompt_tokens: int, pruned: FileTranscript) -> int:
    """An estimate is fitted to recorded usage, which one odd figure can inflate until the client compacts anyway.

    Too low a figure does no harm, as the next request corrects it. Clients skip a figure of zero.
    """
    parts = (part for message in pruned.messages for part in message.parts)
    most = sum(len(part.text) // _LEAST_CHARS_PER_TOKEN + part.media_tokens for part in parts)
    return max(min(prompt_tokens, most + _MOST_UNRECORDED_TOKENS), 1)


def _lines(changes: Changes, client: Resumer, new_id: str | None) -> Iterator[bytes]:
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
    text = b"" if document.is_list else document.source.read(start, end).removeprefix(codecs.BOM_UTF8).strip()
    return text + b"\n" if text else b""
