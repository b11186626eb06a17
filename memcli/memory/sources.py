"""The store's list of the files that were added to each scope's search. Their index can be rebuilt from it."""

import os
from collections.abc import Collection

from memcli.memory.database import Connection, retried, transaction
from memcli.memory.store import Store


def sources_of(db: Connection, scope: str) -> list[str]:
    rows = db.execute("SELECT path FROM sources WHERE scope = ? ORDER BY path", (scope,))
    return [os.fsdecode(path) for (path,) in rows]


def add_sources(store: Store, files: Collection[str]) -> None:
    _for_each_file(store, "INSERT INTO sources VALUES (?, ?) ON CONFLICT DO NOTHING", files)


def remove_sources(store: Store, files: Collection[str]) -> None:
    _for_each_file(store, "DELETE FROM sources WHERE scope = ? AND path = ?", files)


@retried
def _for_each_file(store: Store, sql: str, files: Collection[str]) -> None:
    with store.open(write=True) as db, transaction(db):
        db.executemany(sql, [(store.scope, os.fsencode(file)) for file in files])
