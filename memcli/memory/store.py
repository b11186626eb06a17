"""The store: the one file that holds what cannot be rebuilt, namely the archive and the facts."""

import sqlite3
from contextlib import AbstractContextManager

from memcli.memory.database import Migrations, open_database
from memcli.system.folders import store_folder

STORE_NAME = "store.sqlite3"

_MIGRATIONS: Migrations = [
    [
        # Compressed bytes, under the SHA-256 of what they decompress to.
        """CREATE TABLE blobs (
            id INTEGER PRIMARY KEY, sha256 BLOB NOT NULL UNIQUE, codec TEXT NOT NULL, data BLOB NOT NULL
        )""",
        """CREATE TABLE prunes (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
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
    ]
]


def open_store(*, write: bool = False) -> AbstractContextManager[sqlite3.Connection]:
    return open_database(store_folder() / STORE_NAME, _MIGRATIONS, write=write)
