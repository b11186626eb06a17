"""The store in PostgreSQL: statements and transactions. Needs the `postgres` extra."""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from memcli.errors import StoreError
from memcli.memory.database import InterruptedTransactionError, retried
from memcli.memory.postgres_server import Address, Link, pool_of, psycopg, reason_of

T = TypeVar("T")

_ABANDONED_SECONDS = 300
"""After this long the server ends a transaction whose process has stopped, and so frees its locks."""
_ESCAPED = re.compile("\x01([\x01\x02])")


class FetchedRows:
    """A whole result, so that its connection is free for another thread at once."""

    def __init__(self, cursor: "psycopg.Cursor[Any]") -> None:
        self.rowcount = cursor.rowcount
        rows = cursor.fetchall() if cursor.description else []
        self._rows = iter([tuple(map(_unescaped, row)) for row in rows])

    def __iter__(self) -> Iterator[Any]:
        return self._rows

    def fetchone(self) -> Any:
        return next(self._rows, None)

    def fetchall(self) -> list[Any]:
        return list(self._rows)


class PostgresConnection:
    """It borrows one of the process's kept connections for each statement, or for the length of a transaction."""

    def __init__(self, address: Address, scope: str, busy_seconds: float) -> None:
        self.edition: str | None = None
        self._address, self._scope, self._busy_seconds = address, scope, busy_seconds
        self._pool = pool_of(address)
        self._held: Link | None = None

    @property
    def in_transaction(self) -> bool:
        return self._held is not None

    def execute(self, sql: str, values: Sequence[Any] = (), /) -> FetchedRows:
        query, escaped = _with_placeholders(sql), list(map(_escaped, values))
        return self._run(lambda link: FetchedRows(link.execute(query, escaped, binary=True)))

    def executemany(self, sql: str, rows: Iterable[Sequence[Any]], /) -> None:
        escaped = [list(map(_escaped, row)) for row in rows]
        if escaped:
            self._run(lambda link: link.cursor().executemany(_with_placeholders(sql), escaped))

    def insert(self, sql: str, values: Sequence[Any]) -> int:
        return int(self.execute(f"{sql} RETURNING id", values).fetchone()[0])

    def among(self, column: str, values: Iterable[str] | Iterable[int]) -> tuple[str, object]:
        return f"{column} = ANY(?)", list(map(_escaped, values))

    @retried
    def begin(self, *, removes: bool) -> None:
        """A writer takes a shared lock on the store, and an exclusive lock on its scope.

        A scope's ids are therefore committed in order, which lets an index go on from the last id that it has.
        A writer that `removes` takes an exclusive lock on the whole store instead.
        """
        store, scope = _lock_number(self._address.schema), _lock_number(self._address.schema, self._scope)
        locks = f"SELECT pg_advisory_xact_lock_shared({store}); SELECT pg_advisory_xact_lock({scope})"
        if removes:
            locks = f"SELECT pg_advisory_xact_lock({store})"
        # At a stricter level, a transaction would not see what was committed while it waited for the lock.
        sql = f"""BEGIN ISOLATION LEVEL READ COMMITTED;
            SET LOCAL lock_timeout = {max(int(self._busy_seconds * 1000), 1)};
            SET LOCAL idle_in_transaction_session_timeout = {_ABANDONED_SECONDS * 1000};
            {locks}"""
        self._held = self._pool.borrow(self._busy_seconds)
        try:
            self._run(lambda link: link.execute(sql))
        except BaseException:
            self._release()
            raise

    def commit(self) -> None:
        self._end(lambda link: link.commit())

    def rollback(self) -> None:
        self._end(lambda link: link.rollback())

    def scrub(self) -> None:
        """Does nothing. The files belong to the server, whose own vacuum reuses the room of deleted rows."""

    def damage(self) -> None:
        """The server checks its own files, so it only has to answer."""
        self.execute("SELECT 1 FROM editions LIMIT 1")

    def _end(self, ending: Callable[[Link], None]) -> None:
        if self._held:
            try:
                self._run(ending)
            finally:
                self._release()

    def _release(self) -> None:
        link, self._held = self._held, None
        if link:
            self._pool.give_back(link)

    def _run(self, work: Callable[[Link], T]) -> T:
        if self._held is None:
            return self._run_alone(work)
        with self._reporting(self._held):
            return work(self._held)

    @retried
    def _run_alone(self, work: Callable[[Link], T]) -> T:
        """A kept connection is not tested first, since that would double the wait. If it is dead, another is made."""
        link = self._pool.borrow(self._busy_seconds)
        try:
            with self._reporting(link):
                return work(link)
        finally:
            self._pool.give_back(link)

    @contextmanager
    def _reporting(self, link: Link) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            is_temporary = link.closed or isinstance(error, psycopg.errors.DeadlockDetected)
            kind = InterruptedTransactionError if is_temporary else StoreError
            raise kind(f"cannot use {self._address}: {reason_of(error)}") from None


def _with_placeholders(sql: str) -> str:
    return sql.replace("%", "%%").replace("?", "%s")


def _escaped(value: object) -> object:
    """PostgreSQL's text cannot hold U+0000, so U+0001 serves as an escape. A flag is a number, as it is in SQLite."""
    if isinstance(value, str):
        return value.replace("\x01", "\x01\x02").replace("\x00", "\x01\x01")
    return int(value) if isinstance(value, bool) else value


def _unescaped(value: object) -> object:
    if isinstance(value, str) and "\x01" in value:
        return _ESCAPED.sub(lambda match: "\x00" if match[1] == "\x01" else "\x01", value)
    return value


def _lock_number(*names: str) -> int:
    """Advisory locks are numbered, and the numbers are shared with every other program that uses the database."""
    return int.from_bytes(hashlib.sha256("\0".join(["memcli", *names]).encode()).digest()[:7])
