"""The bytes of an input, readable any number of times without being held in memory."""

import codecs
import gzip
import io
import json
import os
import stat
import sys
import tempfile
import weakref
import zlib
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import IO, Self

from memcli.errors import InputError
from memcli.jsonfile import limits
from memcli.system.compression import compressing, compression_of

STDIN = "-"
CHUNK_BYTES = limits.MEGABYTE
_BLOCK_BYTES = 2**17
_ZSTD_BYTES = 2**10
"""How much of a zstd file is read at a time. So few bytes can already expand to 32 MB."""
_IN_MEMORY_BYTES = 16 * limits.MEGABYTE


class Source:
    """An input as it was when opened: what an agent appends later is not seen.

    Offsets refer to its text, which is uncompressed UTF-8 however the input was saved.
    """

    def __init__(self, file: IO[bytes], name: str, path: Path | None = None) -> None:
        self.name, self.path = name, path
        self._saved = self._text = file
        self.saved_size = self.size = file.seek(0, os.SEEK_END)
        self.stat = path.stat() if path else None
        weakref.finalize(self, file.close)
        _check_size(self.size, name)
        self.compression = compression_of(self.read(0, 4))
        if self.compression:
            self._replace_text(self._gunzipped() if self.compression == ".gz" else self._unzstd())
        self.encoding = _encoding(self.read(0, 4))
        if self.encoding != "utf-8":
            try:
                self._replace_text(text.encode() for text in codecs.iterdecode(self.chunks(), self.encoding))
            except UnicodeError as error:
                raise InputError(f"{name}: binary data, not a transcript") from error

    @classmethod
    def open(cls, file: str | os.PathLike[str]) -> Self:
        """A path, or `-` for standard input."""
        name = os.fspath(file)
        try:
            if name == STDIN:
                return cls.of_chunks(_chunks(sys.stdin.buffer), "standard input")
            path = Path(name)
            status = path.stat()
            if stat.S_ISREG(status.st_mode) and status.st_size > _IN_MEMORY_BYTES:
                return cls(path.open("rb", buffering=_BLOCK_BYTES), name, path)
            with path.open("rb") as stream:
                return cls(_spool(_chunks(stream), name), name, path if path.is_file() else None)
        except OSError as error:
            raise InputError(f"{name}: {(error.strerror or str(error)).lower()}") from error

    @classmethod
    def of_bytes(cls, data: bytes, name: str) -> Self:
        return cls(io.BytesIO(data), name)

    @classmethod
    def of_chunks(cls, chunks: Iterable[bytes], name: str) -> Self:
        return cls(_spool(chunks, name), name)

    def read(self, start: int, end: int) -> bytes:
        self._text.seek(start)
        return self._text.read(max(min(end, self.size) - start, 0))

    def chunks(self, start: int = 0, end: int | None = None) -> Iterator[bytes]:
        end = self.size if end is None else end
        for offset in range(start, end, CHUNK_BYTES):
            yield self.read(offset, min(offset + CHUNK_BYTES, end))

    def saved_chunks(self) -> Iterator[bytes]:
        """The input exactly as it was saved, compression and encoding included."""
        for offset in range(0, self.saved_size, CHUNK_BYTES):
            self._saved.seek(offset)
            yield self._saved.read(min(CHUNK_BYTES, self.saved_size - offset))

    def lines(self) -> Iterator[tuple[int, int, bytes]]:
        """Each line's number, offset and bytes. Only the newline byte ends a line."""
        number = 0
        offset = len(codecs.BOM_UTF8) if self.read(0, len(codecs.BOM_UTF8)) == codecs.BOM_UTF8 else 0
        while offset < self.size:
            # A block at a time, because the caller may read elsewhere between two lines.
            lines = io.BytesIO(self.read(offset, offset + _BLOCK_BYTES)).readlines()
            if not lines:
                raise InputError(f"{self.name}: the file shrank while it was being read")
            if not lines[-1].endswith(b"\n"):
                lines[-1] += self._text.readline(min(self.size - self._text.tell(), limits.MAX_LINE_BYTES))
            if len(lines[-1]) > limits.MAX_LINE_BYTES:
                megabytes = limits.MAX_LINE_BYTES // limits.MEGABYTE
                raise InputError(f"{self.name}:{number + len(lines)}: the line is over the limit of {megabytes} MB")
            for line in lines:
                number += 1
                yield number, offset, line
                offset += len(line)

    def as_saved(self, text: Iterable[bytes]) -> Iterable[bytes]:
        """UTF-8 text in this input's encoding."""
        if self.encoding == "utf-8":
            return text
        return (piece.encode(self.encoding) for piece in codecs.iterdecode(text, "utf-8"))

    def with_text(self, text: Iterable[bytes]) -> Self:
        """This file with other UTF-8 text, in the same encoding and compression."""
        file = _spool((), self.name)
        with compressing(file, self.compression) as stream:
            for chunk in self.as_saved(text):
                stream.write(chunk)
        changed = type(self)(file, self.name)
        changed.path, changed.stat = self.path, self.stat
        return changed

    def _replace_text(self, chunks: Iterable[bytes]) -> None:
        self._text = _spool(chunks, self.name)
        self.size = self._text.tell()
        weakref.finalize(self, self._text.close)

    def _gunzipped(self) -> Iterator[bytes]:
        self._saved.seek(0)
        try:
            with gzip.GzipFile(fileobj=self._saved, mode="rb") as packed:
                yield from self._within_limit(iter(partial(packed.read, CHUNK_BYTES), b""))
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise InputError(f"{self.name}: damaged gzip data ({error})") from error

    def _unzstd(self) -> Iterator[bytes]:
        import zstandard

        def chunks() -> Iterator[bytes]:
            # The library's stream reader takes a file that is cut short for a whole one.
            frame = zstandard.ZstdDecompressor().decompressobj()
            while data := (frame.eof and frame.unused_data) or self._saved.read(_ZSTD_BYTES):
                frame = zstandard.ZstdDecompressor().decompressobj() if frame.eof else frame
                yield frame.decompress(data)
            if not frame.eof:
                raise zstandard.ZstdError("it is cut short")

        self._saved.seek(0)
        try:
            yield from self._within_limit(chunks())
        except zstandard.ZstdError as error:
            raise InputError(f"{self.name}: damaged zstd data ({error})") from error

    def _within_limit(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        size = 0
        for chunk in chunks:
            size += len(chunk)
            if size > max(limits.FREE_EXPANSION_BYTES, limits.MAX_EXPANSION * self._saved.tell()):
                raise InputError(f"{self.name}: decompresses past the limit of {limits.MAX_EXPANSION} times its size")
            yield chunk


def _encoding(head: bytes) -> str:
    """A codec that keeps the byte order mark as a character, so that text encodes back to the same bytes."""
    name = json.detect_encoding(head).removesuffix("-sig")
    if name not in ("utf-16", "utf-32"):
        return name
    return f"{name}-le" if head.startswith(codecs.BOM_LE) else f"{name}-be"


def _chunks(stream: IO[bytes]) -> Iterator[bytes]:
    return iter(partial(stream.read, CHUNK_BYTES), b"")


def _spool(chunks: Iterable[bytes], name: str) -> IO[bytes]:
    file = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115 - the Source closes it
    try:
        for chunk in chunks:
            file.write(chunk)
            _check_size(file.tell(), name)
    except BaseException:
        file.close()
        raise
    return file


def _check_size(size: int, name: str) -> None:
    if size > limits.MAX_FILE_BYTES:
        raise InputError(f"{name}: over the size limit of {limits.MAX_FILE_BYTES // 2**30} GB")
