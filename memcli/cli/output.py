"""Data goes to standard output, and everything else to standard error."""

import sys
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, TypeVar

from memcli.render.text import inert

if TYPE_CHECKING:
    from rich.console import Console

    from memcli.model import Fault

JSON_SCHEMA = 1
_MOST_WARNINGS = 10

T = TypeVar("T")


def note(message: str) -> None:
    print(inert(message), file=sys.stderr)


def warn_of(source: str, faults: "Iterable[Fault]") -> None:
    faults = list(faults)
    for fault in faults[:_MOST_WARNINGS]:
        note(f"warning: {source}:{fault.line}: {fault.message}")
    if len(faults) > _MOST_WARNINGS:
        note(f"warning: {source}: {len(faults) - _MOST_WARNINGS:,} more; `memcli check` lists them all")


def json_line(report: dict[str, Any]) -> bytes:
    from memcli.formats.values import compact, encode

    return encode(compact({"schema": JSON_SCHEMA, **report})) + b"\n"


def print_json(report: dict[str, Any]) -> None:
    """One object on one line."""
    write_bytes([json_line(report)])


def print_text(text: str) -> None:
    """Transcript text: exact in a pipe or a file, and with control characters made visible in a terminal."""
    text = inert(text) if sys.stdout.isatty() else text
    write_bytes([text.encode(errors="backslashreplace"), b"" if text.endswith("\n") else b"\n"])


def write_bytes(chunks: Iterable[bytes]) -> None:
    sys.stdout.flush()
    for chunk in chunks:
        view = memoryview(chunk)
        while view:  # An unbuffered stream may take only a part.
            view = view[sys.stdout.buffer.write(view) :]
    sys.stdout.buffer.flush()


def console(*, stderr: bool = False) -> "Console":
    """A console that never reads markup, emoji codes or highlights into what it prints."""
    from rich.console import Console

    class QuietOnClosedPipe(Console):
        def on_broken_pipe(self) -> None:
            raise BrokenPipeError

    return QuietOnClosedPipe(stderr=stderr, markup=False, emoji=False, highlight=False)


def with_progress(items: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    """Shows progress if standard error is a terminal, and clears it when done."""
    if not sys.stderr.isatty():
        yield from items
        return
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

    columns = ("{task.description}", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    with Progress(*columns, console=console(stderr=True), transient=True, redirect_stdout=False) as progress:
        yield from progress.track(items, total=total, description=description)
