"""Which logs have been read, and what a brief says of each. The file only saves work: it can be made again."""

import json
import os
import time
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self, TypeVar

from memcli.errors import StoreError
from memcli.memory.database import transaction
from memcli.memory.facts import table
from memcli.memory.facts.forgotten import without
from memcli.memory.facts.scopes import scopes_of
from memcli.memory.revisions import digest_of_scope
from memcli.memory.schema import Migrations
from memcli.memory.sqlite import SqliteConnection, is_corrupt, open_database
from memcli.memory.store import Store

T = TypeVar("T")
Ending = Literal["answered", "stopped", "unanswered"]

_MIGRATIONS: Migrations = [
    [
        # `session` is a PastSession as JSON, or NULL if nothing was asked. A path is kept as the system's bytes.
        """CREATE TABLE logs (
            scope TEXT NOT NULL, path BLOB NOT NULL, signature TEXT NOT NULL, session TEXT, PRIMARY KEY (scope, path)
        ) WITHOUT ROWID""",
        "CREATE TABLE cleared (scope TEXT PRIMARY KEY, path BLOB NOT NULL, time REAL NOT NULL)",
    ]
]
_BUSY_SECONDS = 5
_CLEARED_SECONDS = 60
"""How long the note of a cleared session counts. The session that follows a `/clear` starts at once."""
_MOST_LISTED, _MOST_SCRIPTED = 5, 2


class PastSession(NamedTuple):
    path: str
    name: str
    """What `memcli show` takes: its id, or else its path."""
    client: str
    folder: str
    branch: str
    started: str
    ended: str
    is_scripted: bool
    requests: list[str]
    """The openings of the first request, of the latest requests that led to work, and of the last request."""
    stopped: list[int]
    """The positions in `requests` of the requests that the user stopped."""
    request_count: int
    ending: Ending
    answer: str
    line: int
    """The log's line with the last request, reply or call."""
    scripted: Sequence[int] = ()
    """The positions in `requests` of a script's requests. A script and a person can resume each other's sessions."""

    def edited(self, edit: Callable[[str], str]) -> Self:
        """A copy with `edit` applied to every text that it quotes."""
        return self._replace(
            requests=list(map(edit, self.requests)), answer=edit(self.answer), branch=edit(self.branch)
        )


def signature_of(status: os.stat_result) -> str:
    """Changes when a log does. Take it before reading the log, so that what is written meanwhile counts as a change."""
    return f"{status.st_size} {status.st_mtime_ns}"


class History:
    """The logs of a store's project."""

    def __init__(self, store: Store) -> None:
        self._store, self._scope, self._file = store, scopes_of(store)[0], _file_of(store)

    def signatures(self) -> dict[str, str]:
        """Each log's signature when it was read. If the store is gone, so are the logs' facts, and none counts."""
        if not (self._store.server or self._store.path.exists()):
            return {}
        rows = self._rows("SELECT path, signature FROM logs WHERE scope = ?")
        return {os.fsdecode(path): signature for path, signature in rows}

    def sessions(self) -> list[PastSession]:
        """The sessions of the logs that have been read, newest first."""
        rows = self._rows("SELECT session FROM logs WHERE scope = ? AND session IS NOT NULL")
        sessions = (PastSession(**json.loads(session)) for (session,) in rows)
        return sorted(sessions, key=lambda session: (session.ended, session.path), reverse=True)

    def save(self, path: str, signature: str, session: PastSession | None) -> None:
        saved = json.dumps(session._asdict()) if session else None
        row = (self._scope, os.fsencode(path), signature, saved)
        self._write("INSERT OR REPLACE INTO logs VALUES (?, ?, ?, ?)", [row])

    def rewrite(self, sessions: Collection[PastSession]) -> None:
        """Save sessions that were edited. What they quoted before leaves the disk."""
        rows = [(json.dumps(session._asdict()), self._scope, os.fsencode(session.path)) for session in sessions]
        if rows:
            self._write("UPDATE logs SET session = ? WHERE scope = ? AND path = ?", rows)
            _using(self._file, SqliteConnection.scrub, write=True)

    def changed_by(self, edit: Callable[[str], str]) -> list[PastSession]:
        """The sessions in which `edit` would change a text, as they would be then."""
        pairs = [(session, session.edited(edit)) for session in self.sessions()]
        return [new for old, new in pairs if new != old]

    def drop(self, paths: Iterable[str]) -> None:
        rows = [(self._scope, os.fsencode(path)) for path in paths]
        if rows:
            self._write("DELETE FROM logs WHERE scope = ? AND path = ?", rows)

    def note_cleared(self, path: str) -> None:
        self._write("INSERT OR REPLACE INTO cleared VALUES (?, ?, ?)", [(self._scope, os.fsencode(path), time.time())])

    def just_cleared(self) -> str:
        """The log of the session that the user cleared a moment ago, if that is known."""
        rows = self._rows("SELECT path, time FROM cleared WHERE scope = ?")
        return next((os.fsdecode(path) for path, moment in rows if time.time() - moment < _CLEARED_SECONDS), "")

    def _rows(self, sql: str) -> list[Any]:
        return _using(self._file, lambda db: db.execute(sql, (self._scope,)).fetchall(), write=False)

    def _write(self, sql: str, rows: Sequence[tuple[object, ...]]) -> None:
        def work(db: SqliteConnection) -> None:
            db.execute("PRAGMA synchronous = OFF")
            with transaction(db, removes=True):
                db.executemany(sql, rows)

        _using(self._file, work, write=True)


def erase_sessions(store: Store, owners: Collection[str]) -> None:
    """Erase the sessions of the scopes with these digests, whichever store they were read for."""

    def erase(db: SqliteConnection) -> None:
        scopes = [(scope,) for scope in _scopes_in(db, owners)]
        if scopes:
            with transaction(db, removes=True):
                db.executemany("DELETE FROM logs WHERE scope = ?", scopes)
                db.executemany("DELETE FROM cleared WHERE scope = ?", scopes)
            db.scrub()

    for path in store.folder.glob("sessions*.sqlite3"):
        _using(path, erase, write=True)


def scrub_sessions(store: Store, owners: Collection[str]) -> None:
    """Remove what was forgotten on another machine from this one's sessions, in the scopes with these digests."""
    for scope in _using(_file_of(store), lambda db: _scopes_in(db, owners), write=False):
        history = History(store._replace(scope=scope, is_named=True))
        with store.open() as db:
            forgotten = table.forgotten(db, [scope])
        history.rewrite(history.changed_by(partial(without, forgotten=forgotten)))


def _scopes_in(db: SqliteConnection, owners: Collection[str]) -> list[str]:
    rows = db.execute("SELECT scope FROM logs UNION SELECT scope FROM cleared")
    return [scope for (scope,) in rows if digest_of_scope(scope) in owners]


def _file_of(store: Store) -> Path:
    return store.folder / f"sessions{store.suffix}.sqlite3"


def _using(path: Path, work: Callable[[SqliteConnection], T], *, write: bool) -> T:
    """Run `work` on the file of sessions. If the file is damaged, it is deleted and `work` runs on an empty one."""

    def attempt() -> T:
        with open_database(path, _MIGRATIONS, write=write, busy_seconds=_BUSY_SECONDS) as db:
            return work(db)

    try:
        return attempt()
    except StoreError as error:
        if not is_corrupt(error.__cause__):
            raise
    with suppress(OSError):  # The second attempt says what is wrong.
        path.unlink()
    return attempt()


def latest(sessions: Iterable[PastSession]) -> list[PastSession]:
    """The first few that can still be opened, without their copies. Scripts do not crowd out people."""
    distinct: dict[object, PastSession] = {}
    for session in sessions:
        if os.path.exists(session.path):  # noqa: PTH110 - Path.exists can raise
            distinct.setdefault((session.started or session.path, session.requests[0]), session)
    found = list(distinct.values())
    scripted = [session.path for session in found if session.is_scripted]
    surplus = set(scripted[_MOST_SCRIPTED:])  # These get only the places that no other session takes.
    chosen = sorted(found, key=lambda session: session.path in surplus)[:_MOST_LISTED]
    return [session for session in found if session in chosen]
