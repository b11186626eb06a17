"""Keeping an index in step with files on the disk."""

import os
import stat
import time
from collections.abc import Callable, Container, Iterable, Sequence
from typing import Any, NamedTuple

from memcli.errors import InputError
from memcli.memory.database import transaction
from memcli.memory.search.index import Index

Tracker = Callable[[Sequence[Any], str], Iterable[Any]]
"""Yields the items of a slow job, given with its title, and shows progress meanwhile."""


_UNREADABLE = "unreadable "


class Update(NamedTuple):
    passages: dict[str, int]
    """How many passages each file that was read has added."""
    errors: dict[str, InputError]


def update_files(index: Index, paths: Iterable[str], retried: Container[str], track: Tracker | None) -> Update:
    """Make the index hold exactly these files, as they are now.

    An unchanged file costs one `stat`. So does one that could not be read last time, unless it is to be `retried`.
    """
    known = index.signatures()
    stale: dict[str, os.stat_result] = {}
    for path in paths:
        try:
            # There can be thousands of files, and making a Path costs more than the call.
            status = os.fstat(0) if path == "-" else os.stat(path)  # noqa: PTH116
        except OSError:
            continue
        before = known.pop(os.fsencode(path), "")
        if (before if path in retried else before.removeprefix(_UNREADABLE)) != _signature(status):
            stale[path] = status
    for name in known:
        with transaction(index.db):
            index.drop(name)
    update = Update({}, {})
    # Oldest first, since a bounded read takes the passages that were added last.
    ordered = sorted(stale, key=lambda path: stale[path].st_mtime)
    for path in track(ordered, "Indexing") if track and ordered else ordered:
        try:
            update.passages[path] = _read(index, path, stale[path])
        except InputError as error:
            update.errors[path] = error
            with transaction(index.db):
                source = index.source(os.fsencode(path))
                index.empty(source)
                index.save(source._replace(signature=_UNREADABLE + _signature(stale[path]), state=""))
    return update


def _signature(status: os.stat_result) -> str:
    """A pipe brings something new each time."""
    moment = status.st_ctime_ns if stat.S_ISREG(status.st_mode) else time.time_ns()
    return f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {moment}"


def _read(index: Index, path: str, status: os.stat_result) -> int:
    from memcli.memory.search.reader import FileReader

    with transaction(index.db):
        source = index.source(os.fsencode(path))
        if source.signature == _signature(status):  # Another process has just read it.
            return 0
        reader = FileReader(path, status.st_mtime, source.state)
        if not reader.is_resuming:
            index.empty(source)
        added = index.append(source, reader.passages())
        index.save(source._replace(signature=_signature(status), state=reader.state))
    return added
