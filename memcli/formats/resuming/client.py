"""What resuming needs to know about a client."""

import json
import re
import shlex
from abc import ABC, abstractmethod
from pathlib import Path
from typing import ClassVar

from memcli.formats.changes import Changes
from memcli.formats.reading import FileTranscript
from memcli.formats.spans import Scanner

UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


class Client(ABC):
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
