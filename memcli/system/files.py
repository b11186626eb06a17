"""Writing a file so that a reader, or a crash, sees all of the old one or all of the new one."""

import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import IO

from memcli.errors import InputError, MemcliError, UsageError
from memcli.system.compression import compressing
from memcli.system.writers import writer_of

if sys.platform != "win32":
    import fcntl

_TEMPORARY = ".memcli.tmp"


@contextmanager
def atomic_write(
    path: Path, last_check: Callable[[], None] | None = None, *, compress: bool = True, modified: datetime | None = None
) -> Iterator[IO[bytes]]:
    """Write a temporary sibling, and rename it over `path` if the block succeeds.

    A new file is private, as transcripts often hold secrets. A name ending in `.gz` or `.zst` is compressed,
    unless `compress` says that the bytes already are.
    `last_check` runs just before the rename, and raises to call it off. `modified` becomes the file's time.
    """
    try:
        if path.exists() and not path.is_file():  # A device or a pipe cannot be replaced.
            with path.open("wb") as stream:
                yield stream
            return
        suffix = path.suffix if compress else ""
        with _sibling(path.resolve(), last_check, modified) as file, compressing(file, suffix) as stream:
            yield stream
    except OSError as error:
        raise MemcliError(f"cannot write {path}: {error.strerror or error}") from error


@contextmanager
def _sibling(target: Path, last_check: Callable[[], None] | None, modified: datetime | None) -> Iterator[IO[bytes]]:
    if target.exists() and not os.access(target, os.W_OK):
        raise PermissionError("the file is read-only")
    _remove_leftovers(target.parent)
    with _temporary(target) as (handle, temporary):
        with os.fdopen(handle, "wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if modified:
            with suppress(OSError):  # Some mounts take data but no times.
                os.utime(temporary, (modified.timestamp(), modified.timestamp()))
        if target.exists():
            shutil.copymode(target, temporary)
        if last_check:
            last_check()
        temporary.replace(target)


@contextmanager
def _temporary(target: Path) -> Iterator[tuple[int, Path]]:
    """A new file beside `target`, which is locked until the block ends to show that its writer lives."""
    while True:
        handle, name = tempfile.mkstemp(prefix=f".{target.name[:100]}.", suffix=_TEMPORARY, dir=target.parent)
        with ExitStack() as stack:
            stack.callback(Path(name).unlink, missing_ok=True)
            if sys.platform != "win32":  # There an open file can be neither removed nor renamed.
                held = os.dup(handle)
                stack.callback(os.close, held)
                with suppress(OSError):  # Where nothing can be locked, nothing is taken for a leftover either.
                    fcntl.flock(held, fcntl.LOCK_EX)
            if Path(name).exists():
                yield handle, Path(name)
                return
        os.close(handle)  # Another process took it for a leftover, just before it was locked.


@cache
def _remove_leftovers(folder: Path) -> None:
    """The temporary files of writers that were killed. Once for each folder is enough, as it may hold thousands."""
    for path in folder.glob(f".*{_TEMPORARY}"):
        with suppress(OSError), ExitStack() as stack:
            if sys.platform != "win32":
                handle = os.open(path, os.O_RDWR | os.O_NOFOLLOW)
                stack.callback(os.close, handle)
                fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
            path.unlink()


def refuse_overwrite(source: Path | None, *outputs: Path | None) -> None:
    """Raises if an output is the input, under any name."""
    for output in filter(None, outputs):
        if source and output.exists() and output.samefile(source):
            raise UsageError(f"{output} is the input file; name another, or use --in-place to replace it")


def require_unchanged(path: Path, then: os.stat_result | None, size_read: int) -> None:
    now = path.stat()
    if then is None or (now.st_size, now.st_mtime_ns, now.st_ino) != (size_read, then.st_mtime_ns, then.st_ino):
        raise InputError(f"{path}: changed meanwhile, so it was left as it is; is the agent still running?")
    if writer := writer_of(path):  # Its next line would go to the old file, which has no name once it is replaced.
        raise InputError(f"{path}: {writer} has it open for writing, so it was left as it is; end that, or use -o")
