"""The files that were added to each scope's search. Their list is in the store, so the index can be rebuilt."""

import os
import sqlite3
from collections.abc import Iterable


def sources(db: sqlite3.Connection, scope: str) -> list[str]:
    return [os.fsdecode(path) for (path,) in db.execute("SELECT path FROM sources WHERE scope = ?", (scope,))]


def add_sources(db: sqlite3.Connection, scope: str, paths: Iterable[str]) -> None:
    db.executemany("INSERT OR IGNORE INTO sources VALUES (?, ?)", ((scope, os.fsencode(path)) for path in paths))


def remove_sources(db: sqlite3.Connection, scope: str, paths: Iterable[str]) -> None:
    db.executemany("DELETE FROM sources WHERE scope = ? AND path = ?", ((scope, os.fsencode(path)) for path in paths))
