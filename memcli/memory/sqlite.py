"""Opening SQLite files that are private, versioned, and safe for several processes at once."""

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from memcli.errors import StoreError
from memcli.memory.database import BUSY_SECONDS, LocalFileError, transaction
from memcli.memory.forks import delaying_forks
from memcli.memory.schema import Migrations


class SqliteConnection(sqlite3.Connection):
    """SQLite's connection, with the further methods that the `Connection` protocol asks for."""

    edition: str | None = None

    def insert(self, sql: str, values: Sequence[Any]) -> int:
        return self.execute(sql, values).lastrowid or 0

    def among(self, column: str, values: Iterable[str] | Iterable[int]) -> tuple[str, object]:
        return f"{column} IN (SELECT value FROM json_each(?))", json.dumps(list(values))

    def begin(self, *, removes: bool) -> None:
        """Takes the write lock at once, since SQLite does not wait for a lock that a reader asks to upgrade."""
        if removes:
            self.execute("PRAGMA secure_delete = ON")
        self.execute("BEGIN IMMEDIATE")

    def scrub(self) -> None:
        """Rewrites the whole file, since rows that moved between pages can have left copies behind."""
        self.execute("VACUUM")

    def damage(self) -> str | None:
        verdict: str = self.execute("PRAGMA quick_check(1)").fetchone()[0]
        return None if verdict == "ok" else verdict


@contextmanager
def open_database(
    path: Path, migrations: Migrations, *, write: bool, busy_seconds: float = BUSY_SECONDS
) -> Iterator[SqliteConnection]:
    """Connect, and bring the schema up to date. Reading a file that does not exist creates nothing."""
    if write:
        _create(path)
    try:
        target = path if os.path.exists(path) else ":memory:"  # noqa: PTH110 - Path.exists can raise
        with delaying_forks(path), closing(_connect(target, busy_seconds)) as db:
            _migrate(db, path, migrations)
            yield db
    except sqlite3.DatabaseError as error:
        if is_corrupt(error):
            raise LocalFileError(f"{path} is corrupt ({error}); it was left as it is", path=path) from error
        raise LocalFileError(f"cannot {'write' if write else 'read'} {path}: {error}", path=path) from error


def is_corrupt(error: BaseException | None) -> bool:
    return getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB"))


@contextmanager
def open_in_memory(migrations: Migrations, copy_of: Path | None = None) -> Iterator[SqliteConnection]:
    """A private database that needs no disk. It starts as a copy of a file, if that can be read at once."""
    with closing(_connect(":memory:")) as db:
        db.execute("PRAGMA temp_store = MEMORY")
        if copy_of:
            uri = f"{copy_of.absolute().as_uri()}?mode=ro"
            with (
                suppress(sqlite3.DatabaseError, StoreError),
                delaying_forks(copy_of),
                closing(sqlite3.connect(uri, timeout=1, uri=True)) as saved,
            ):
                # A backup would wait for a lock for ever, so the lock is taken first.
                saved.execute("BEGIN")
                saved.execute("SELECT 1 FROM sqlite_master").fetchall()
                saved.backup(db)
        _migrate(db, copy_of or Path(), migrations)
        yield db


def _connect(target: Path | str, busy_seconds: float = BUSY_SECONDS) -> SqliteConnection:
    return sqlite3.connect(target, timeout=busy_seconds, isolation_level=None, factory=SqliteConnection)


def _create(path: Path) -> None:
    """Make a file that only its owner can read. SQLite would let everyone read it. The journal gets the same mode."""
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not path.exists():  # Closing any handle on a database releases this process's locks on it.
            os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
    except OSError as error:
        raise LocalFileError(f"cannot write {path}: {error.strerror}", path=path) from error


def _migrate(db: SqliteConnection, path: Path, migrations: Migrations) -> None:
    if _version(db, path, migrations) == len(migrations):
        return
    db.execute("PRAGMA auto_vacuum = FULL")
    with transaction(db):
        for statements in migrations[_version(db, path, migrations) :]:  # Another process may have got here first.
            for statement in statements:
                db.execute(statement)
        db.execute(f"PRAGMA user_version = {len(migrations)}")


def _version(db: SqliteConnection, path: Path, migrations: Migrations) -> int:
    version: int = db.execute("PRAGMA user_version").fetchone()[0]
    if version > len(migrations):
        message = f"{path} has schema version {version}, from a newer memcli; it was left as it is"
        raise LocalFileError(message, path=path)
    return version
