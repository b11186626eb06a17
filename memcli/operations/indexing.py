"""Indexing a long history without making a search wait: what it has no time for, a process of its own reads.

Run as a module, this is that process.
"""

import json
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from memcli.errors import MemcliError
from memcli.memory.search.files import Tracker
from memcli.memory.search.folder import has_builder, sole_builder, using_indexes
from memcli.memory.search.index import Index
from memcli.memory.search.pace import Pace
from memcli.memory.store import Store
from memcli.operations.search_areas import SearchArea, areas_of_store

PATIENCE_SECONDS = 3.0
"""How long a search indexes before it answers, when a person or an agent is waiting."""


class Backlog(NamedTuple):
    """What a search went without, as it is not indexed yet."""

    files: int = 0
    has_cuts: bool = False
    is_being_read: bool = False
    """Whether a process goes on with it. None can if the index cannot be written."""

    @property
    def notice(self) -> str:
        """Empty if there is no backlog."""
        parts = []
        if self.files:
            parts.append(f"{self.files:,} of the logs and files")
        if self.has_cuts:
            parts.append("some archived cuts")
        if not parts:
            return ""
        outlook = "Indexing goes on, newest first; ask again later."
        if not self.is_being_read:
            outlook = "The index cannot be written here; `memcli recall --wait` reads everything."
        return f"This answer is partial: {' and '.join(parts)} could not be indexed in time. {outlook}"


class Reach(NamedTuple):
    """The arguments of `areas_of_store`, by which another process finds the same areas."""

    local: bool
    everywhere: bool


def catch_up(
    store: Store,
    reach: Reach,
    areas: Sequence[SearchArea],
    indexes: Sequence[Index],
    patience: float | None,
    track: Tracker | None = None,
) -> Backlog:
    """Bring each area's index up to date, for about `patience` seconds in all. With None there is no backlog.

    Every area gets at least its newest change, and no more than that if another process is building its index.
    """
    pace, backlog, needs_builder = Pace(patience), Backlog(), False
    for area, index in zip(areas, indexes, strict=True):
        is_taken = patience is not None and index.is_saved and has_builder(store, area.name)
        if pending := area.refresh(store, index, track, Pace(0) if is_taken else pace):
            files = backlog.files + (pending if area.files else 0)
            backlog = Backlog(files, backlog.has_cuts or not area.files, index.is_saved)
            needs_builder = needs_builder or not is_taken
    if needs_builder and backlog.is_being_read:
        _start_builder(store, reach)
    return backlog


def _start_builder(store: Store, reach: Reach) -> None:
    """It outlives a command or a server, holds none of their streams, and ends when the indexes are whole."""
    import subprocess

    job = json.dumps([store.scope, store.is_named, *reach])
    closed = subprocess.DEVNULL
    command = [sys.executable, "-P", "-m", __name__, job]
    # Any user of the machine can read a command's arguments, and a URL may hold a password.
    location = store.server.url if store.server else ""
    variables = {**os.environ, "MEMCLI_HOME": str(store.folder), "MEMCLI_STORE": location}
    subprocess.Popen(command, stdin=closed, stdout=closed, stderr=closed, env=variables, start_new_session=True)


def _build(store: Store, reach: Reach) -> None:
    def refresh(area: SearchArea, indexes: list[Index]) -> None:
        area.refresh(store, indexes[0], None, Pace())

    for area in areas_of_store(store, local=reach.local, everywhere=reach.everywhere):
        # If this fails, the next search meets the same fault and can report it.
        with suppress(MemcliError), sole_builder(store, area.name):
            using_indexes(store, [area.name], partial(refresh, area), must_save=True)


if __name__ == "__main__":
    scope, is_named, *fields = json.loads(sys.argv[1])
    _build(Store.default(scope)._replace(scope=scope, is_named=is_named), Reach(*fields))
