"""Running a command over many conversations: going on past a bad one, and telling of those that were skipped."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import typer

from memcli.cli.inputs import default_input
from memcli.cli.output import note, print_json, with_progress
from memcli.errors import InputError, MemcliError
from memcli.render.text import one_line
from memcli.system.quantities import count
from memcli.system.streams import is_output_abandoned

if TYPE_CHECKING:
    from memcli.operations.batch import Skipped
    from memcli.reading import FileTranscript, ReadSettings

T = TypeVar("T")

_MOST_REASONS = 10
_MOST_NAMES = 3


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
            if has_folder:
                yield from held
                held = [result]
            else:
                yield result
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
