"""Which input a command reads, and how it goes on past a bad one."""

import os
import stat
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

import typer

from memcli.cli.output import note, with_progress
from memcli.errors import InputError, MemcliError
from memcli.jsonfile.source import STDIN
from memcli.operations.batch import BadRowError, conversations, work_on
from memcli.operations.discovery import newest_transcript
from memcli.reading import FileTranscript, ReadSettings, format_named

T = TypeVar("T")


def default_input() -> str:
    """Standard input if it brings anything, or else the newest transcript of the current folder."""
    if _is_piped():
        return STDIN
    path = newest_transcript(Path.cwd())
    note(f"reading {path.name if path.parent == Path.cwd() else path}, the newest transcript of this folder")
    return str(path)


def _is_piped() -> bool:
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
    return bool(sys.stdin.buffer.peek(1))  # type: ignore[union-attr]


def each_result(
    files: Sequence[str] | None,
    work: Callable[[FileTranscript], T],
    reading: ReadSettings,
    jobs: int | None,
    *,
    shows_progress: bool = True,
) -> Iterator[T]:
    """Run `work` on every conversation. Errors are reported as they come, and decide the exit status."""
    files = files or [default_input()]
    if reading.format:
        format_named(reading.format)
    results = work_on(conversations(files), work, reading, jobs)
    # On a terminal the results themselves show progress.
    yield from past_errors(
        with_progress(results, "Reading") if shows_progress and not sys.stdout.isatty() else results, files
    )


def past_errors(results: Iterable[T | MemcliError], files: Sequence[str]) -> Iterator[T]:
    """The good results. Once they are all taken, exits with the status of the worst error."""
    status, any_result = 0, False
    for result in results:
        if isinstance(result, BadRowError):
            note(f"warning: {result}")
        elif isinstance(result, MemcliError):
            note(f"error: {result}")
            status = max(status, result.exit_status)
        else:
            any_result = True
            yield result
    if status:
        raise typer.Exit(status)
    if not any_result:
        raise InputError(f"{', '.join(files)}: holds no transcripts")
