"""The store: the one file that holds what cannot be rebuilt, namely the archive and the facts."""

import os
import sqlite3
from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple, Self

from memcli.errors import UsageError
from memcli.memory.database import BUSY_SECONDS, Migrations, open_database, storable
from memcli.system.folders import project_root

_MIGRATIONS: Migrations = [
    [
        # Compressed bytes, under the SHA-256 of what they decompress to.
        """CREATE TABLE blobs (
            id INTEGER PRIMARY KEY, sha256 BLOB NOT NULL UNIQUE, codec TEXT NOT NULL, data BLOB NOT NULL
        )""",
        """CREATE TABLE prunes (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            parent INTEGER,  -- The prune that wrote this one's input.
            created TEXT NOT NULL,
            scope TEXT NOT NULL,
            source TEXT NOT NULL,
            output TEXT NOT NULL,
            output_size INTEGER NOT NULL,
            output_sha256 BLOB NOT NULL,
            record_count INTEGER NOT NULL,
            records_sha256 BLOB
        )""",
        # The original file of each prune, in pieces, so that a file that has grown shares most of them.
        """CREATE TABLE originals (
            prune INTEGER NOT NULL, position INTEGER NOT NULL, blob INTEGER NOT NULL, PRIMARY KEY (prune, position)
        ) WITHOUT ROWID""",
        # A cut is a range of a blob. It holds either text, or (kind 'fold') the references of other cuts.
        """CREATE TABLE cuts (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            ref TEXT NOT NULL,
            scope TEXT NOT NULL,
            sha256 BLOB NOT NULL,
            blob INTEGER NOT NULL,
            start INTEGER NOT NULL,
            size INTEGER NOT NULL,
            kind TEXT NOT NULL,
            role TEXT NOT NULL,
            tool TEXT NOT NULL,
            source TEXT NOT NULL,
            line INTEGER NOT NULL,
            timestamp TEXT NOT NULL,
            used TEXT NOT NULL,
            UNIQUE (ref, scope)
        )""",
        # Times are ISO 8601 in UTC, so they sort as text. `tags` is a JSON list.
        """CREATE TABLE facts (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            text TEXT NOT NULL,
            kind TEXT NOT NULL,
            key TEXT,
            tags TEXT NOT NULL,
            pinned INTEGER NOT NULL,
            scope TEXT NOT NULL,
            created TEXT NOT NULL,
            expires TEXT,
            superseded TEXT,
            folded_into INTEGER,
            source TEXT,
            line INTEGER,
            fingerprint BLOB NOT NULL
        )""",
        "CREATE INDEX facts_by_key ON facts (scope, key, superseded)",
        "CREATE INDEX facts_by_fingerprint ON facts (scope, fingerprint)",
        "CREATE INDEX facts_folded ON facts (folded_into) WHERE folded_into IS NOT NULL",
        "CREATE INDEX facts_ending ON facts (scope) WHERE coalesce(superseded, expires) IS NOT NULL",
        # What the user has forgotten, so that the next checkpoint does not bring it back.
        """CREATE TABLE forgotten (
            scope TEXT NOT NULL, fingerprint BLOB NOT NULL, PRIMARY KEY (scope, fingerprint)
        ) WITHOUT ROWID""",
        # The files that were added to a project's search. A path is kept as the system's bytes.
        "CREATE TABLE sources (scope TEXT NOT NULL, path BLOB NOT NULL, PRIMARY KEY (scope, path)) WITHOUT ROWID",
        # While a table's edition stays the same it has only grown, so an index of it need only catch up.
        "CREATE TABLE editions (name TEXT PRIMARY KEY, edition BLOB NOT NULL)",
        "INSERT INTO editions VALUES ('cuts', randomblob(8)), ('facts', randomblob(8))",
        """CREATE TRIGGER cut_deleted AFTER DELETE ON cuts BEGIN
            UPDATE editions SET edition = randomblob(8) WHERE name = 'cuts';
        END""",
        """CREATE TRIGGER fact_deleted AFTER DELETE ON facts BEGIN
            UPDATE editions SET edition = randomblob(8) WHERE name = 'facts';
        END""",
        """CREATE TRIGGER fact_changed AFTER UPDATE OF text, kind, key, tags ON facts BEGIN
            UPDATE editions SET edition = randomblob(8) WHERE name = 'facts';
        END""",
    ],
    [
        """CREATE TABLE memos (
            scope TEXT NOT NULL, key TEXT NOT NULL, kind TEXT NOT NULL, text BLOB NOT NULL,
            created TEXT NOT NULL, expires TEXT, PRIMARY KEY (scope, key)
        )""",
    ],
]


class Store(NamedTuple):
    """Where memory is kept, and whose it is. Only the command and the public API look these up."""

    folder: Path
    scope: str
    """A project's folder, or any other name for a user or an agent."""
    busy_seconds: float = BUSY_SECONDS
    """How long to wait for another process that has locked it."""

    @classmethod
    def default(cls, scope: str | None = None) -> Self:
        """The user's store. With no scope it is the current project's, and a path means that folder's project."""
        if scope is not None and not (isinstance(scope, str) and scope.strip()):
            raise UsageError(f"a scope needs a name, as a string, not {scope!r}")
        if scope is None or ((scope.startswith(".") or Path(scope).is_absolute()) and Path(scope).is_dir()):
            scope = str(project_root(Path(scope) if scope else None))
        if not (folder := os.environ.get("MEMCLI_HOME")):
            import platformdirs

            folder = platformdirs.user_data_dir("memcli", appauthor=False)
        return cls(Path(folder).expanduser(), storable(scope))

    @property
    def is_project(self) -> bool:
        """Whether the scope is a folder, and so may have agents' logs and other checkouts."""
        return Path(self.scope).is_absolute() and os.path.isdir(self.scope)  # noqa: PTH112 - Path.is_dir can raise

    @property
    def path(self) -> Path:
        return self.folder / "store.sqlite3"

    def open(self, *, write: bool = False) -> AbstractContextManager[sqlite3.Connection]:
        return open_database(self.path, _MIGRATIONS, write=write, busy_seconds=self.busy_seconds)
