"""Writing a file so that a reader, or a crash, sees all of the old one or all of the new one."""

import gzip
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

from memcli.errors import MemcliError


@contextmanager
def atomic_write(path: Path) -> Iterator[IO[bytes]]:
    """Write a temporary sibling, and rename it over `path` if the block succeeds.

    A new file is private, as transcripts often hold secrets. A name ending in `.gz` is compressed.
    """
    try:
        if path.exists() and not path.is_file():  # A device or a pipe cannot be replaced.
            with path.open("wb") as stream:
                yield stream
            return
        with _sibling(path.resolve()) as file:
            if path.suffix == ".gz":
                with gzip.GzipFile("", "wb", 6, file, mtime=0) as packed:
                    yield cast(IO[bytes], packed)
            else:
                yield file
    except BrokenPipeError:
        raise
    except OSError as error:
        raise MemcliError(f"cannot write {path}: {error.strerror or error}") from error


@contextmanager
def _sibling(target: Path) -> Iterator[IO[bytes]]:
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
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)
