"""Data goes to standard output, and everything else to standard error."""

import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from memcli.errors import UsageError
from memcli.render.ci_logs import without_commands
from memcli.render.text import printable

if TYPE_CHECKING:
    from rich.console import Console

    from memcli.memory.facts.fact import Fact
    from memcli.model import Fault

JSON_SCHEMA = 1
_MOST_WARNINGS = 10
_QUIET_SECONDS = 0.5
_UNSAFE_IN_JSON = [
    re.compile(pattern) for pattern in (rb"\xc2[\x80-\x9f]", rb"\xe2(?:\x80[\xa8-\xae]|\x81[\xa6-\xa9])", rb"\x7f")
]
"""The control characters that JSON need not escape, in UTF-8. Each pattern opens with a fixed byte, for speed."""

T = TypeVar("T")
STDOUT = "-"


def note(message: str) -> None:
    print(without_commands(printable(message)), file=sys.stderr)


def warn_of(source: str, faults: "Iterable[Fault]", label: str = "warning") -> None:
    faults = list(faults)
    for fault in faults[:_MOST_WARNINGS]:
        note(f"{label}: {source}:{fault.line}: {fault.message}")
    if len(faults) > _MOST_WARNINGS:
        note(f"{label}: {source}: {len(faults) - _MOST_WARNINGS:,} more")


def json_line(report: dict[str, Any]) -> bytes:
    from memcli.jsonfile.values import compact_bytes

    data = compact_bytes({"schema": JSON_SCHEMA, **report})
    for unsafe in _UNSAFE_IN_JSON:
        data = unsafe.sub(lambda found: b"\\u%04x" % ord(found[0].decode()), data)
    return data + b"\n"


def print_json(report: dict[str, Any]) -> None:
    """One object on one line."""
    write_bytes([json_line(report)])


def print_text(text: str) -> None:
    """Transcript text: exact in a pipe or a file, and with control characters made visible in a terminal."""
    text = printable(text) if sys.stdout.isatty() else text
    write_bytes([text.encode(errors="backslashreplace"), b"" if text.endswith("\n") else b"\n"])


def write_bytes(chunks: Iterable[bytes]) -> None:
    sys.stdout.flush()
    sys.stdout.buffer.writelines(chunks)
    sys.stdout.buffer.flush()


def console(*, stderr: bool = False) -> "Console":
    """A console that never reads markup, emoji codes or highlights into what it prints."""
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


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


def track(items: Sequence[Any], title: str) -> Iterable[Any]:
    return with_progress(items, title, len(items))


def terminal_width() -> int:
    import shutil

    return shutil.get_terminal_size().columns


def print_facts(facts: "Sequence[Fact]") -> None:
    from memcli.render.memory import fact_lines

    if facts:
        print_text("\n".join(fact_lines(facts, terminal_width())))


def check_report_path(name: str, inputs: Iterable[str] | None) -> None:
    """Catches `--html session.jsonl`, where the flag's own file was forgotten, before it replaces a transcript."""
    from memcli.reading import is_transcript

    path = Path(name)
    if name == STDOUT or not path.is_file():
        return
    if is_transcript(path) or any(_is_same(path, other) for other in inputs or ()):
        raise UsageError(f"{name}: the report would replace a transcript; name another file")


def _is_same(path: Path, other: str) -> bool:
    with suppress(OSError):
        return path.samefile(other)
    return False


def write_report(name: str, data: bytes) -> None:
    from memcli.system.files import atomic_write

    if name == STDOUT:
        write_bytes([data])
        return
    with atomic_write(Path(name)) as file:
        file.write(data)
    note(f"wrote {name}")
