"""Gzip and zstd. What is read is told by its first bytes, and what is written by its name."""

import gzip
import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, BinaryIO, cast

_MAGIC = {".gz": b"\x1f\x8b", ".zst": b"\x28\xb5\x2f\xfd"}


def compression_of(head: bytes) -> str:
    """The usual suffix of a file that starts with these bytes, or "" if it is not compressed."""
    return next((suffix for suffix, magic in _MAGIC.items() if head.startswith(magic)), "")


def uncompressed_name(name: str) -> str:
    stem, dot, suffix = name.rpartition(".")
    return stem if dot + suffix in _MAGIC else name


@contextmanager
def compressing(file: IO[bytes], suffix: str) -> Iterator[IO[bytes]]:
    """A stream into `file`, which stays open. With any other suffix than those two, it is the file itself."""
    if suffix == ".gz":
        with gzip.GzipFile("", "wb", compresslevel=6, fileobj=file, mtime=0) as packed:
            yield cast(IO[bytes], packed)
    elif suffix == ".zst":
        import zstandard

        # The library's own writer has no `writelines`.
        with io.BufferedWriter(zstandard.open(cast(BinaryIO, file), "wb", closefd=False)) as buffered:
            yield buffered
    else:
        yield file
