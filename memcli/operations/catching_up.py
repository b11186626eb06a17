"""Reading those of a project's logs that have changed since they were last read."""

import os
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from memcli.clients.logs import newest_first
from memcli.clients.table import agent_logs
from memcli.errors import InputError, StoreError
from memcli.memory.facts.history import History, signature_of
from memcli.memory.store import Store
from memcli.system.folders import Project

if TYPE_CHECKING:
    from memcli.memory.search.files import Tracker

_SECONDS = 5
"""After this long no further log is begun while an agent waits."""
_MOST_BYTES = 300_000_000
"""A larger log could outlast a client's time-out, at every start."""


class CaughtUp(NamedTuple):
    ids: dict[str, str]
    """The session's id for each log of the project."""
    unread: int


def catch_up(store: Store, *, is_awaited: bool, skip: str = "", track: "Tracker | None" = None) -> CaughtUp:
    """Newest first. If an agent waits for it, what takes too long is left for the next time.

    A store that cannot be written stops it, as it can still be read.
    """
    if not store.is_project:
        return CaughtUp({}, 0)
    ids = {os.path.realpath(log.path): log.id for log in agent_logs(Project.around(Path(store.scope)))}
    history, deadline = History(store), time.monotonic() + _SECONDS
    known = history.signatures()
    logs = newest_first(ids.keys() - {skip})
    changed = [(path, status) for path, status in logs if known.get(path) != signature_of(status)]
    unread = len(changed)
    with suppress(StoreError):
        history.drop(path for path in known if path not in ids and not os.path.exists(path))  # noqa: PTH110
        tracked = track(changed, "Reading logs") if track and changed else changed
        for path, status in tracked:
            if not is_awaited or status.st_size <= _MOST_BYTES:
                if _read(store, path, signature_of(status)):
                    unread -= 1
                if is_awaited and time.monotonic() > deadline:
                    break
    return CaughtUp(ids, unread)


def _read(store: Store, path: str, signature: str) -> bool:
    """Whether the log is dealt with. One that cannot be opened is tried again the next time."""
    from memcli.memory.facts.checkpoint import read_log  # Most starts read nothing, and then load no reader.

    try:
        read_log(store, path)
    except InputError as error:  # A client starts a log before anything is said.
        if isinstance(error.__cause__, OSError):
            return False
        History(store).save(path, signature, None)
    return True
