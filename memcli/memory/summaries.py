"""Asking a program for a summary, and remembering its replies so that a prune can be repeated exactly.

Earlier releases kept each reply in a file, whose name does not tell its scope. Those files are still read.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from memcli.errors import MemcliError, StoreError
from memcli.memory import memos
from memcli.memory.asking import Question
from memcli.memory.store import Store
from memcli.system.programs import ask

NOBODY = ""
"""The scope that the summary files of earlier releases get when they are copied to another store."""


@dataclass(frozen=True)
class CommandSummarizer:
    store: Store
    command: str
    timeout_seconds: float

    def __call__(self, prompt: str) -> str:
        return remembered(self.store, self.command, self.ask, prompt)

    def ask(self, prompt: str) -> str:
        """Run the command, and do not remember its reply."""
        reply = ask(self.command, prompt, self.timeout_seconds)
        if not reply:
            raise MemcliError(f"{self.command!r} printed no summary")
        return reply


def remembered(store: Store, name: str, summarize: Callable[[str], str], prompt: str) -> str:
    """The first reply that the summarizer of this name gave to the prompt."""
    key = memos.key_of(name, prompt)
    return Question(store, key, "summary").answer(lambda: _of_earlier_release(store, key) or summarize(prompt))


def _of_earlier_release(store: Store, key: str) -> str | None:
    with suppress(OSError, UnicodeError):
        return (store.folder / "summaries" / f"sha256-{key}.txt").read_bytes().decode()
    with suppress(StoreError), store.open() as db:
        return memos.find(db, NOBODY, [key]).get(key)
    return None


def summary_files(store: Store) -> Iterator[tuple[str, Path]]:
    """The key and the path of each summary that an earlier release kept in a file."""
    for path in (store.folder / "summaries").glob("sha256-*.txt"):
        yield path.stem.removeprefix("sha256-"), path


def expire_summary_files(store: Store, before: datetime) -> None:
    for _, path in summary_files(store):
        if path.stat().st_mtime < before.timestamp():
            path.unlink(missing_ok=True)


def delete_summary_files(store: Store) -> None:
    """Delete every summary file, and any temporary file that a killed writer left beside them."""
    for path in (store.folder / "summaries").glob("*"):
        path.unlink(missing_ok=True)
