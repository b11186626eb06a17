"""The store: the one database that holds what cannot be rebuilt, namely the archive, the facts and the memos."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, NamedTuple, Self

from memcli.errors import StoreError, UsageError
from memcli.memory.database import BUSY_SECONDS, Connection, storable, transaction
from memcli.memory.schema import SQLITE_ADDITIONS, SQLITE_MIGRATIONS, SQLITE_STAND_INS
from memcli.memory.sqlite import SqliteConnection, open_database
from memcli.system.folders import project_root

if TYPE_CHECKING:
    from memcli.memory.postgres_server import Address

Location = str | os.PathLike[str]
"""A PostgreSQL URL, or a folder to use in place of `MEMCLI_HOME`."""

_URL_STARTS = ("postgresql://", "postgres://")
_CHECK_SECONDS = 2


class Store(NamedTuple):
    """Where memory is kept, and whose it is. Only the command and the public API look these up."""

    folder: Path
    """Holds this machine's own files, such as the indexes. Without a `server`, it holds the store's file too."""
    scope: str
    """A project's folder, or any other name for a user or an agent."""
    busy_seconds: float = BUSY_SECONDS
    """How long to wait for another process that has locked the store."""
    server: "Address | None" = None
    is_named: bool = False
    """Whether the scope names a user or an agent, even if it looks like a path. No other scope may read its cuts."""

    @classmethod
    def default(cls, scope: str | None = None, location: Location | None = None) -> Self:
        """The store at `location`, or else at `MEMCLI_STORE`, or else the user's own.

        With no scope it is the current project's, and the path of a folder means that folder's project.
        """
        folder, server = _place(location)
        return cls(folder, "", server=server).for_scope(scope)

    def for_scope(self, scope: str | None) -> Self:
        """The same store, for a scope as a caller gives it."""
        if scope is None:
            return self._for_project(None)
        if not (isinstance(scope, str) and scope.strip()):
            raise UsageError(f"a scope needs a name, as a string, not {scope!r}")
        is_written_as_path = scope.startswith(".") or Path(scope).is_absolute()
        if is_written_as_path and os.path.isdir(scope):  # noqa: PTH112 - Path.is_dir can raise
            return self._for_project(Path(scope))
        return self._replace(scope=storable(scope), is_named=True)

    def _for_project(self, folder: Path | None) -> Self:
        return self._replace(scope=storable(str(project_root(folder))), is_named=False)

    @property
    def is_project(self) -> bool:
        """Whether the scope is a folder, and so may have agents' logs and other checkouts."""
        return not self.is_named and os.path.isdir(self.scope)  # noqa: PTH112 - Path.is_dir can raise

    @property
    def path(self) -> Path:
        return self.folder / "store.sqlite3"

    @property
    def name(self) -> str:
        """What a message calls this store. It never holds a password."""
        return str(self.server or self.path)

    @property
    def suffix(self) -> str:
        """Goes into the name of each local file that is made from this store, as one folder can serve many stores."""
        return f"-{self.server.digest}" if self.server else ""

    @contextmanager
    def open(self, *, write: bool = False) -> Iterator[Connection]:
        """On a server, opening costs nothing, and each statement is one round trip."""
        if self.server:
            from memcli.memory.postgres import PostgresConnection

            yield PostgresConnection(self.server, self.scope, self.busy_seconds)
            return
        with open_database(self.path, SQLITE_MIGRATIONS, write=write, busy_seconds=self.busy_seconds) as db:
            _complete(db, write=write)
            yield db

    def create_folder(self) -> None:
        """If the folder is new, only its owner may enter it."""
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)

    def check(self) -> None:
        """Raises StoreError if the store is down or cannot be written. It creates no file."""
        if self.server:
            with self._replace(busy_seconds=min(self.busy_seconds, _CHECK_SECONDS)).open() as db:
                db.execute("DELETE FROM memos WHERE FALSE")
            return
        nearest = next(path for path in (self.folder, *self.folder.absolute().parents) if os.path.lexists(path))
        if not (os.path.isdir(nearest) and os.access(nearest, os.W_OK | os.X_OK)):  # noqa: PTH112
            raise StoreError(f"cannot write {self.path}: {nearest} is not a folder that can be written")
        if os.path.lexists(self.path):
            if not os.access(self.path, os.R_OK | os.W_OK):
                raise StoreError(f"cannot write {self.path}: the file is read-only")
            with self.open():
                pass


def may_be_project(scope: str) -> bool:
    """Whether a stored scope has the form of a project's, which is an absolute path. A user's name can have it too."""
    return PurePath(scope).is_absolute()


def typed_location(text: str) -> Location:
    """A location from a command line, where a folder may be relative.

    A URL, or connection settings such as `host=db`, stay a string. They are never taken for a folder.
    """
    is_address = "://" in text or "=" in text
    return text if is_address or not text else Path(text)


def _place(location: Location | None) -> tuple[Path, "Address | None"]:
    """The local folder, and the server if there is one. No error quotes the location, which may hold a password."""
    if location is None:
        location = os.environ.get("MEMCLI_STORE", "").strip() or None
    if location is None:
        return home(), None
    if isinstance(location, str) and location.startswith(_URL_STARTS):
        from memcli.memory.postgres_server import Address

        return home(), Address(location)
    if isinstance(location, os.PathLike) or (isinstance(location, str) and Path(location).is_absolute()):
        return Path(location).expanduser().absolute(), None
    raise UsageError("a store is a URL that starts with postgresql://, or the absolute path of a folder")


def home() -> Path:
    folder = os.environ.get("MEMCLI_HOME")
    if not folder:
        import platformdirs

        folder = platformdirs.user_data_dir("memcli", appauthor=False)
    return Path(folder).expanduser()


def _complete(db: SqliteConnection, *, write: bool) -> None:
    """Supply the tables that a file of an earlier release lacks."""
    if _has_additions(db):
        return
    if not write:
        db.execute("PRAGMA temp_store = MEMORY")
        for statement in SQLITE_STAND_INS:
            db.execute(statement)
        return
    with transaction(db):
        if not _has_additions(db):  # Another process may have got here first.
            for statement in SQLITE_ADDITIONS:
                db.execute(statement)


def _has_additions(db: SqliteConnection) -> bool:
    return bool(db.execute("SELECT 1 FROM sqlite_master WHERE name = 'memos'").fetchall())
