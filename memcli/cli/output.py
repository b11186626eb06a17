"""Data goes to standard output, and everything else to standard error."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from memcli.render.text import inert

if TYPE_CHECKING:
    from rich.console import Console

    from memcli.model import Fault

JSON_SCHEMA = 1
_MOST_WARNINGS = 10
_QUIET_SECONDS = 0.5

T = TypeVar("T")


def note(message: str) -> None:
    print(inert(message), file=sys.stderr)


def warn_of(source: str, faults: "Iterable[Fault]", label: str = "warning") -> None:
    faults = list(faults)
    for fault in faults[:_MOST_WARNINGS]:
        note(f"{label}: {source}:{fault.line}: {fault.message}")
    if len(faults) > _MOST_WARNINGS:
        note(f"{label}: {source}: {len(faults) - _MOST_WARNINGS:,} more")


def json_line(report: dict[str, Any]) -> bytes:
    from memcli.formats.values import compact_bytes

    return compact_bytes({"schema": JSON_SCHEMA, **report}) + b"\n"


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


@contextmanager
def progress(description: str, total: int | None = None) -> Iterator[Callable[[], None]]:
    """Gives a function to call after each item. On a terminal, a bar appears once the work has taken a while."""
    with ExitStack() as stack:
        started, done = time.monotonic(), 0
        update: Callable[..., None] | None = None

        def advance() -> None:
            nonlocal done, update
            done += 1
            if update is None and time.monotonic() - started > _QUIET_SECONDS and sys.stderr.isatty():
                from rich.progress import BarColumn, MofNCompleteColumn, Progress

                columns = ("{task.description}", BarColumn(), MofNCompleteColumn())
                bar = Progress(*columns, console=console(stderr=True), transient=True, redirect_stdout=False)
                update = partial(stack.enter_context(bar).update, bar.add_task(description, total=total))
            if update:
                update(completed=done)

        yield advance


def with_progress(items: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    with progress(description, total) as advance:
        for item in items:
            yield item
            advance()
