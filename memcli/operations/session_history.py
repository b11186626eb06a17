"""What was asked in a project's sessions, and how each request ended, from the search index."""

import os
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from memcli.memory.search.folder import using_indexes
from memcli.memory.search.index import Filter, Index
from memcli.memory.search.passages import Passage
from memcli.memory.store import Store
from memcli.operations.indexing import Backlog, Reach, catch_up
from memcli.operations.search_areas import areas_of_store


class RequestAndEnding(NamedTuple):
    request: Passage | None
    """None if it was made before the time asked about."""
    ending: Passage | None
    """The last reply before the next request."""


class SessionOutline(NamedTuple):
    path: str
    title: str
    first: str
    """The timestamp of the first thing said in the time asked about."""
    last: str
    turns: list[RequestAndEnding]


class SessionPage(NamedTuple):
    sessions: list[SessionOutline]
    total: int
    """How many there are, on all pages."""
    backlog: Backlog


def session_history(store: Store, allowed: Filter, wanted: slice, patience: float | None) -> SessionPage:
    """The current project's sessions in which something allowed was said, the latest first."""
    reach = Reach(local=True, everywhere=False)
    areas = [area for area in areas_of_store(store, local=True, everywhere=False) if area.files]

    def history_in(indexes: list[Index]) -> SessionPage:
        backlog = catch_up(store, reach, areas, indexes, patience)
        found = []
        for index in indexes:
            for name, source in index.sources().items():
                path = os.fsdecode(name)
                if allowed.files and path not in allowed.files:
                    continue
                if newest := next(index.said_in(source.id, allowed, backwards=True), None):
                    _, passage = newest
                    found.append((passage.timestamp, path, index, source))
        found.sort(key=lambda row: row[:2], reverse=True)  # By time, and then by path.
        sessions = []
        for timestamp, path, index, source in found[wanted]:
            said = [passage for _, passage in index.said_in(source.id, allowed)]
            sessions.append(SessionOutline(path, source.title, said[0].timestamp, timestamp, list(_turns(said))))
        return SessionPage(sessions, len(found), backlog)

    return using_indexes(store, [area.name for area in areas], history_in)


def _turns(said: Iterable[Passage]) -> Iterator[RequestAndEnding]:
    turn = RequestAndEnding(None, None)
    for passage in said:
        if passage.kind == "reply":
            turn = turn._replace(ending=passage)
            continue
        if turn.request or turn.ending:
            yield turn
        turn = RequestAndEnding(passage, None)
    yield turn
