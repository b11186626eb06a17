"""Erasing or exporting all that is held for one scope, in the store and in this machine's files."""

from collections.abc import Iterator
from pathlib import Path

from memcli.errors import StoreError
from memcli.jsonfile.values import Json
from memcli.memory.activity import activities, erase_activity
from memcli.memory.erasing import erase_scope
from memcli.memory.exporting import stored_records
from memcli.memory.facts.scopes import scopes_of
from memcli.memory.pins import pins_in
from memcli.memory.revisions import digest_of_scope
from memcli.memory.search.folder import discard_indexes
from memcli.memory.store import Store, may_be_project
from memcli.system.folders import Project


def erase(store: Store) -> dict[str, int]:
    """Returns how many facts, cuts, prunes and memos went."""
    counts = erase_scope(store)
    if may_be_project(store.scope):
        # Any cache of a search of files may hold a project's logs. A user's scope has none.
        discard_indexes(store, "cached")
    if sessions := _sessions_of(store):
        try:
            erase_activity(store, (), sessions)
        except OSError as error:
            raise StoreError(f"cannot remove {error.filename}: {error.strerror}") from error
    return counts


def everything(store: Store) -> Iterator[Json]:
    yield from stored_records(store)
    owners, sessions = set(map(digest_of_scope, scopes_of(store))), _sessions_of(store)
    for text in pins_in(store, owners):
        yield {"record": "pin", "content": text}
    for activity in activities(store):
        if activity.belongs_to(owners, sessions):
            yield {"record": "activity", **activity._asdict()}


def _sessions_of(store: Store) -> set[str]:
    """Earlier releases noted activity by the session alone, which only a project's logs tie to it."""
    if not store.is_project:
        return set()
    from memcli.clients.table import agent_logs

    return {log.id for log in agent_logs(Project.around(Path(store.scope)))}
