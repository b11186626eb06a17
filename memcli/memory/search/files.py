"""Keeping an index in step with files on the disk."""

import os
import stat
import time
from collections.abc import Callable, Container, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from memcli.errors import InputError
from memcli.memory.database import transaction
from memcli.memory.search.index import Index, IndexedSource
from memcli.memory.search.pace import Pace

Tracker = Callable[[Sequence[Any], str], Iterable[Any]]
"""Yields the items of a slow job, given with its title, and shows progress meanwhile."""


_UNREADABLE = "unreadable "
"""Opens the signature of a file that could not be read."""


class Update(NamedTuple):
    passages: dict[str, int]
    """How many passages each file that was read has added."""
    errors: dict[str, InputError]
    pending: list[str]
    """The files that there was no time to read to their end."""


def update_files(
    index: Index, paths: Iterable[str], retried: Container[str], track: Tracker | None, pace: Pace
) -> Update:
    """Make the index hold exactly these files, as they are now. The newest are read first.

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
        if path not in retried:
            before = before.removeprefix(_UNREADABLE)
        if before != _signature(status):
            stale[path] = status
    for name in known:
        with transaction(index.db):
            index.drop(name)
    update = Update({}, {}, [])
    if not stale:
        return update
    oldest_first = sorted(stale, key=lambda path: stale[path].st_mtime)
    with transaction(index.db):
        # A search of a common word reads only the highest ids, so the newest files have to get the highest numbers.
        for path in oldest_first:
            index.source(os.fsencode(path))
    newest_first = oldest_first[::-1]
    tracked = track(newest_first, "Indexing") if track else newest_first
    for position, path in enumerate(tracked):
        has_time = position == 0 or pace.may_go_on()  # The newest file is begun however late it is.
        is_finished = has_time and _read(index, path, stale[path], pace, update)
        if not is_finished:
            update.pending.extend(newest_first[position:])
            break
    return update


def drop_outdated(index: Index) -> None:
    """Take out each file that no longer holds what was read from it. One that has only grown stays."""
    for name, source in index.sources().items():
        if not _still_holds(os.fsdecode(name), source):
            with transaction(index.db):
                index.empty(source)
                index.save(source._replace(signature="", state=""))


def _still_holds(path: str, source: IndexedSource) -> bool:
    """Whether a file is unchanged, or at least starts with what was indexed."""
    from memcli.memory.search.reader import FileReader

    try:
        status = Path(path).stat()
        if source.signature.removeprefix(_UNREADABLE) == _signature(status):
            return True
        return stat.S_ISREG(status.st_mode) and FileReader(path, status.st_mtime, source.state).is_resuming
    except (OSError, InputError):
        return False


def _signature(status: os.stat_result) -> str:
    """Changes when the file does. A pipe gets a new signature every time, since it always brings something new."""
    moment = status.st_ctime_ns if stat.S_ISREG(status.st_mode) else time.time_ns()
    return f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {moment}"


def _read(index: Index, path: str, status: os.stat_result, pace: Pace, update: Update) -> bool:
    """Index a file, and return whether there was time for all of it. Any process can go on from the last instalment."""
    from memcli.memory.search.reader import FileReader

    name, reader = os.fsencode(path), None
    update.passages[path] = 0
    try:
        while True:
            with transaction(index.db):
                source = index.source(name)
                if source.signature == _signature(status):  # Another process has just read it.
                    return True
                if reader is None or reader.state != source.state:
                    reader = FileReader(path, status.st_mtime, source.state)
                if not reader.is_resuming:
                    index.empty(source)
                update.passages[path] += index.append(source, reader.instalment())
                if reader.title:
                    index.set_title(source, reader.title)
                signature = _signature(status) if reader.is_finished else ""
                index.save(source._replace(signature=signature, state=reader.state, is_asking=reader.is_asking))
            if reader.is_finished or not pace.may_go_on():
                return reader.is_finished
    except InputError as error:
        del update.passages[path]
        update.errors[path] = error
        with transaction(index.db):
            source = index.source(name)
            index.empty(source)
            index.save(source._replace(signature=_UNREADABLE + _signature(status), state=""))
        return True
