"""Writing a file so that a reader, or a crash, sees all of the old one or all of the new one."""

import gzip
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

from memcli.errors import InputError, MemcliError, UsageError


@contextmanager
def atomic_write(
    path: Path, last_check: Callable[[], None] | None = None, *, compress: bool = True
) -> Iterator[IO[bytes]]:
    """Write a temporary sibling, and rename it over `path` if the block succeeds.

    A new file is private, as transcripts often hold secrets. A name ending in `.gz` is compressed, unless
    `compress` says that the bytes already are.
    `last_check` runs just before the rename, and raises to call it off.
    """
    try:
        if path.exists() and not path.is_file():  # A device or a pipe cannot be replaced.
            with path.open("wb") as stream:
                yield stream
            return
        with _sibling(path.resolve(), last_check) as file:
            if path.suffix == ".gz" and compress:
                with gzip.GzipFile("", "wb", 6, file, mtime=0) as packed:
                    yield cast(IO[bytes], packed)
            else:
                yield file
    except OSError as error:
        raise MemcliError(f"cannot write {path}: {error.strerror or error}") from error


@contextmanager
def _sibling(target: Path, last_check: Callable[[], None] | None) -> Iterator[IO[bytes]]:
    if target.exists() and not os.access(target, os.W_OK):
        raise PermissionError("the file is read-only")
    handle, name = tempfile.mkstemp(prefix=f".{target.name[:100]}.", suffix=".tmp", dir=target.parent)
    temporary = Path(name)
    try:
        with os.fdopen(handle, "wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, temporary)
        if last_check:
            last_check()
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


def refuse_overwrite(source: Path | None, *outputs: Path | None) -> None:
    """Raises if an output is the input, under any name."""
    for output in filter(None, outputs):
        if source and output.exists() and output.samefile(source):
            raise UsageError(f"{output} is the input file; name another, or use --in-place to replace it")


def require_unchanged(path: Path, then: os.stat_result | None, size_read: int) -> None:
    now = path.stat()
    if then is None or (now.st_size, now.st_mtime_ns, now.st_ino) != (size_read, then.st_mtime_ns, then.st_ino):
        raise InputError(f"{path}: changed meanwhile, so it was left as it is; is the agent still running?")
