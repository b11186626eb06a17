"""Standard streams that outlast their reader, so that `| head` neither hides a failure nor abandons a write."""

import io
import os
import sys
from typing import Any, TextIO


class _Pipe(io.FileIO):
    is_abandoned = False

    def write(self, data: Any, /) -> int:
        try:
            return super().write(data)
        except ConnectionError:  # A broken pipe, or its like on a socket.
            self.is_abandoned = True
            return len(data)


def outlasting(stream: TextIO | None) -> TextIO:
    """A stream to use in place of a standard one. What it is given after its reader has gone is dropped."""
    if stream is None:  # It was closed from the start, as by `2>&-`.
        return open(os.devnull, "w", errors="backslashreplace")  # noqa: PTH123
    if not isinstance(stream, io.TextIOWrapper):
        return stream
    stream.reconfigure(errors="backslashreplace")
    if stream.isatty():
        return stream
    pipe = io.BufferedWriter(_Pipe(stream.fileno(), "w", closefd=False))
    is_prompt = stream.line_buffering or stream.write_through
    return io.TextIOWrapper(pipe, stream.encoding, stream.errors, line_buffering=is_prompt)


def is_output_abandoned() -> bool:
    """Whether the reader of standard output has gone."""
    pipe = getattr(sys.stdout.buffer, "raw", None)
    return isinstance(pipe, _Pipe) and pipe.is_abandoned
