"""Reports that a flag sends to a file, such as a page or JUnit XML."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from memcli.cli.output import note, write_bytes
from memcli.errors import UsageError

STDOUT = "-"


def check_report_path(name: str, inputs: Iterable[str] | None) -> None:
    """Catches `--html session.jsonl`, where the flag's own file was forgotten, before it replaces a transcript."""
    from memcli.formats.reading import is_transcript

    path = Path(name)
    if name != STDOUT and path.is_file() and (is_transcript(path) or any(_is_same(path, i) for i in inputs or ())):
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
