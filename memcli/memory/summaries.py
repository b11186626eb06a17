"""Asking a program for a summary, and remembering its replies so that a prune can be repeated exactly."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from memcli.errors import MemcliError
from memcli.system.commands import ask
from memcli.system.files import atomic_write
from memcli.system.folders import store_folder


@dataclass(frozen=True)
class CommandSummarizer:
    command: str
    timeout_seconds: float

    def __call__(self, prompt: str) -> str:
        key = hashlib.sha256(f"{self.command}\0{prompt}".encode(errors="surrogatepass")).hexdigest()
        path = _folder() / f"sha256-{key}.txt"
        with suppress(OSError, UnicodeError):
            return path.read_bytes().decode()
        if not (reply := ask(self.command, prompt, self.timeout_seconds)):
            raise MemcliError(f"{self.command!r} printed no summary")
        with suppress(OSError, MemcliError):  # A read-only home only costs the cache.
            store_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
            path.parent.mkdir(mode=0o700, exist_ok=True)
            with atomic_write(path) as file:
                file.write(reply.encode())
        return reply


def expire_summaries(before: datetime) -> None:
    for path in _folder().glob("sha256-*.txt"):
        if path.stat().st_mtime < before.timestamp():
            path.unlink(missing_ok=True)


def _folder() -> Path:
    return store_folder() / "summaries"
