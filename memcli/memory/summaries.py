"""Asking a program for a summary, and remembering its replies so that a prune can be repeated exactly."""

import hashlib
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from memcli.errors import MemcliError
from memcli.memory.store import Store
from memcli.system.files import atomic_write
from memcli.system.programs import ask

_FOLDER = "summaries"
_WRITING = threading.Lock()


@dataclass(frozen=True)
class CommandSummarizer:
    store: Store
    command: str
    timeout_seconds: float

    def __call__(self, prompt: str) -> str:
        return remembered(self.store, self.command, self._ask, prompt)

    def _ask(self, prompt: str) -> str:
        if not (reply := ask(self.command, prompt, self.timeout_seconds)):
            raise MemcliError(f"{self.command!r} printed no summary")
        return reply


def remembered(store: Store, name: str, summarize: Callable[[str], str], prompt: str) -> str:
    """The first reply that the summarizer of this name gave to the prompt."""
    key = hashlib.sha256(f"{name}\0{prompt}".encode(errors="surrogatepass")).hexdigest()
    path = store.folder / _FOLDER / f"sha256-{key}.txt"
    with suppress(OSError, UnicodeError):
        return path.read_bytes().decode()
    reply = summarize(prompt)
    with _WRITING, suppress(OSError, UnicodeError, MemcliError):  # A read-only home only costs the cache.
        if path.exists():  # Another thread or process was asking at the same time.
            return path.read_bytes().decode()
        if isinstance(reply, str) and reply.strip():
            store.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            path.parent.mkdir(mode=0o700, exist_ok=True)
            with atomic_write(path) as file:
                file.write(reply.encode())
    return reply


def expire_summaries(store: Store, before: datetime) -> None:
    for path in (store.folder / _FOLDER).glob("sha256-*.txt"):
        if path.stat().st_mtime < before.timestamp():
            path.unlink(missing_ok=True)
