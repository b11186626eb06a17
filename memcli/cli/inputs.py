"""Which input a command reads, and how it goes on past a bad one.

Operations are imported where they are used, since a hook needs only `read_until_silent` and has to start fast.
"""

import os
import stat
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import typer

from memcli.cli.output import note, print_json, with_progress
from memcli.errors import InputError, MemcliError
from memcli.render.text import count, one_line
from memcli.system.streams import is_output_abandoned

if TYPE_CHECKING:
    from memcli.operations.batch import Skipped
    from memcli.reading import FileTranscript, ReadSettings

T = TypeVar("T")

_QUIET_SECONDS = 2.0
_MOST_REASONS = 10
_MOST_NAMES = 3


def default_input() -> str:
    """Standard input if it brings anything, or else the newest transcript of the current folder."""
    from memcli.jsonfile.source import STDIN
    from memcli.operations.discovery import newest_transcript

    if is_piped():
        return STDIN
    path = newest_transcript(Path.cwd())
    note(f"reading {path.name if path.parent == Path.cwd() else path}, the newest transcript of this folder")
    return str(path)


def is_piped() -> bool:
    """A pipe or a file counts. CI runners and agents often attach an empty one, which does not."""
    try:
        mode = os.fstat(sys.stdin.fileno()).st_mode
    except (AttributeError, OSError, ValueError):
        return False
    if stat.S_ISSOCK(mode):
        import select

        # Node gives its children sockets, and may hold one open without ever writing to it.
        if not select.select([sys.stdin], [], [], 0.2)[0]:
            return False
    elif not (stat.S_ISFIFO(mode) or stat.S_ISREG(mode)):
        return False
    # A slow writer cannot be told from one that will never write, so the wait has no limit.
    waiting = "waiting for a transcript on standard input; if none is coming, stop this and name a FILE"
    reminder = threading.Timer(_QUIET_SECONDS, note, [waiting])
    reminder.start()
    try:
        return bool(sys.stdin.buffer.peek(1))  # type: ignore[union-attr]
    finally:
        reminder.cancel()


def read_until_silent(seconds: float = 3) -> bytes:
    """Standard input, until it ends or has been silent that long. Raises if it is silent from the start."""
    from queue import Empty, SimpleQueue

    arrived: SimpleQueue[bytes] = SimpleQueue()

    def read() -> None:
        try:
            while chunk := os.read(sys.stdin.fileno(), 2**16):
                arrived.put(chunk)
        finally:
            arrived.put(b"")

    threading.Thread(target=read, daemon=True).start()  # `select` cannot wait for a pipe on Windows.
    data = bytearray()
    try:
        while chunk := arrived.get(timeout=seconds):
            data += chunk
    except Empty:
        if not data:
            raise InputError(f"nothing came on standard input within {seconds:g} seconds") from None
    return bytes(data)


class Skips:
    """The files that a run has passed over in its folders."""

    def __init__(self, fail: bool, json: bool) -> None:
        self.fail, self.json = fail, json
        self.files: list[Skipped] = []
        self.is_complete = False
        """Set before the last result of a run over a folder is handed out."""

    def to_json(self) -> dict[str, Any]:
        """Keys to add to each result's object. Only the last gets any, so that no object is added for them."""
        return {"skipped": [file._asdict() for file in self.files]} if self.is_complete else {}

    def report(self) -> None:
        if not self.files:
            return
        by_reason: dict[str, list[str]] = {}
        for source, reason in self.files:
            by_reason.setdefault(reason, []).append(source)
        note(f"{'error' if self.fail else 'warning'}: skipped {count(len(self.files), 'file')}")
        groups = sorted(by_reason.items(), key=lambda group: -len(group[1]))
        for reason, names in groups[:_MOST_REASONS]:
            more = f" and {len(names) - _MOST_NAMES:,} more" if len(names) > _MOST_NAMES else ""
            note("  " + one_line(f"{', '.join(names[:_MOST_NAMES])}{more}: {reason}"))
        if others := sum(len(names) for _, names in groups[_MOST_REASONS:]):
            note(f"  {others:,} more, for other reasons; --json lists them all")


def each_result(
    files: Sequence[str] | None,
    work: "Callable[[FileTranscript], T]",
    reading: "ReadSettings",
    jobs: int | None,
    *,
    skips: Skips,
    shows_progress: bool = True,
    is_gate: bool = False,
) -> Iterator[T]:
    """Run `work` on every conversation. Errors are reported as they come, and decide the exit status.

    A gate goes on to the end when nobody reads its output any more, since its exit status is what counts.
    """
    from memcli.operations.batch import conversations, work_on
    from memcli.reading import format_named

    files = files or [default_input()]
    if reading.format:
        format_named(reading.format)
    results: Iterable[T | Skipped | MemcliError] = work_on(conversations(files), work, reading, jobs)
    if shows_progress and not sys.stdout.isatty():  # On a terminal the results themselves show progress.
        results = with_progress(results, "Reading")
    yield from past_errors(results, files, skips, must_finish=is_gate or skips.fail)


def past_errors(
    results: "Iterable[T | Skipped | MemcliError]", files: Sequence[str], skips: Skips, *, must_finish: bool = True
) -> Iterator[T]:
    """The good results. Once they are all taken, names the skipped files and exits with the worst error's status."""
    from memcli.operations.batch import BadRowError, Skipped

    has_folder = any(Path(name).is_dir() for name in files)
    status, any_result = 0, False
    held: list[T] = []  # In a folder each result waits for the next, to learn whether it is the last.
    for result in results:
        if isinstance(result, Skipped):
            skips.files.append(result)
        elif isinstance(result, BadRowError):
            note(f"warning: {result}")
        elif isinstance(result, MemcliError):
            note(f"error: {result}")
            status = max(status, result.exit_status)
        else:
            any_result = True
            yield from held if has_folder else [result]
            held = [result] if has_folder else []
            if not must_finish and is_output_abandoned():
                raise typer.Exit(status)
    skips.is_complete = has_folder
    yield from held
    if skips.json and skips.files and not held:
        print_json(skips.to_json())
    skips.report()
    if not (status or any_result):
        raise InputError(f"{', '.join(files)}: holds no transcripts")
    if status or (skips.fail and skips.files):
        raise typer.Exit(status or 1)
