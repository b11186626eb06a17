"""Which input a command reads.

Operations are imported where they are used, since a hook needs only `read_until_silent` and has to start fast.
"""

import os
import stat
import sys
import threading
from pathlib import Path

from memcli.cli.output import note
from memcli.errors import InputError

_QUIET_SECONDS = 2.0
_SOCKET_SECONDS = 0.2


def default_input() -> str:
    """Standard input if it brings anything, or else the newest transcript of the current folder."""
    from memcli.jsonfile.source import STDIN
    from memcli.operations.discovery import newest_transcript

    if is_piped():
        return STDIN
    path = newest_transcript(Path.cwd())
    note(f"reading {path.name if path.parent == Path.cwd() else path}, the newest transcript of this folder")
    return str(path)


def is_piped() -> bool:
    """A pipe or a file counts. CI runners and agents often attach an empty one, which does not."""
    try:
        mode = os.fstat(sys.stdin.fileno()).st_mode
    except (AttributeError, OSError, ValueError):
        return False
    if stat.S_ISSOCK(mode):
        import select

        # Node gives its children sockets, and may hold one open without ever writing to it.
        if not select.select([sys.stdin], [], [], _SOCKET_SECONDS)[0]:
            return False
    elif not (stat.S_ISFIFO(mode) or stat.S_ISREG(mode)):
        return False
    # A slow writer cannot be told from one that will never write, so the wait has no limit.
    waiting = "waiting for a transcript on standard input; if none is coming, stop this and name a FILE"
    reminder = threading.Timer(_QUIET_SECONDS, note, [waiting])
    reminder.start()
    try:
        return bool(sys.stdin.buffer.peek(1))  # type: ignore[union-attr]
    finally:
        reminder.cancel()


def read_until_silent(seconds: float = 3) -> bytes:
    """Standard input, until it ends or has been silent that long. Raises if it is silent from the start."""
    from queue import Empty, SimpleQueue

    arrived: SimpleQueue[bytes] = SimpleQueue()

    def read() -> None:
        try:
            while chunk := os.read(sys.stdin.fileno(), 2**16):
                arrived.put(chunk)
        finally:
            arrived.put(b"")

    threading.Thread(target=read, daemon=True).start()  # `select` cannot wait for a pipe on Windows.
    data = bytearray()
    try:
        while chunk := arrived.get(timeout=seconds):
            data += chunk
    except Empty:
        if not data:
            raise InputError(f"nothing came on standard input within {seconds:g} seconds") from None
    return bytes(data)
