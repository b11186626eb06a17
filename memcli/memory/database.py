"""What the store's logic may ask of a database. Its SQL is written once, in what SQLite and PostgreSQL both accept.

`Connection` lists all that differs between the two. `sqlite.py` and `postgres.py` each supply it.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import wraps
from itertools import islice
from pathlib import Path
from typing import Any, ParamSpec, Protocol, TypeVar

from memcli.errors import StoreError

P = ParamSpec("P")
T = TypeVar("T")

BUSY_SECONDS = 120
_ATTEMPTS = 4


class Rows(Protocol):
    @property
    def rowcount(self) -> int: ...

    def __iter__(self) -> Iterator[Any]: ...

    def fetchone(self) -> Any: ...

    def fetchall(self) -> list[Any]: ...


class Connection(Protocol):
    """Each `?` in a statement is a parameter. Outside of a transaction, a statement is committed at once."""

    edition: str | None
    """The random token that tells readers of this transaction's change to the facts. None until it changes one."""

    @property
    def in_transaction(self) -> bool: ...

    def execute(self, sql: str, values: Sequence[Any] = ..., /) -> Rows: ...

    def executemany(self, sql: str, rows: Iterable[Sequence[Any]], /) -> object: ...

    def insert(self, sql: str, values: Sequence[Any]) -> int:
        """Run an INSERT of one row, and return the id that it was given."""

    def among(self, column: str, values: Iterable[str] | Iterable[int]) -> tuple[str, object]:
        """A condition that a column has one of any number of values, and the one parameter that it takes."""

    def begin(self, *, removes: bool) -> None: ...

    def commit(self) -> None: ...

    def rollback(self) -> None: ...

    def scrub(self) -> None:
        """Take what was deleted out of the files, if they are memcli's own. Call it outside of a transaction."""

    def damage(self) -> str | None:
        """The first fault that a check of memcli's own files finds, or None."""


class LocalFileError(StoreError):
    """One of memcli's files on this machine cannot be used. `path` tells an index, for example, from the store."""

    def __init__(self, *args: object, path: Path | None = None) -> None:
        super().__init__(*args)
        self.path = path


class InterruptedTransactionError(StoreError):
    """The server ended a transaction, as it does when it restarts. Another attempt is likely to succeed."""


@contextmanager
def transaction(db: Connection, *, removes: bool = False) -> Iterator[None]:
    """Waits for the other writers of the scope that the store was opened with.

    A transaction that `removes` texts waits for the writers of every scope. That is because scopes share blobs, and
    because other servers follow removals in the order of their ids.
    """
    db.begin(removes=removes)
    db.edition = None
    try:
        yield
        db.commit()
    except BaseException:
        with suppress(StoreError):
            db.rollback()
        raise


def retried(write: Callable[P, T]) -> Callable[P, T]:
    """Runs a function again if its transaction is interrupted.

    The connection can also be lost just after a commit, so running the function twice has to be harmless.
    """

    @wraps(write)
    def attempts(*arguments: P.args, **options: P.kwargs) -> T:
        for _ in range(_ATTEMPTS - 1):
            with suppress(InterruptedTransactionError):
                return write(*arguments, **options)
        return write(*arguments, **options)

    return attempts


def batches(rows: Iterable[T], size: int) -> Iterator[list[T]]:
    """The rows in lists of `size`, and then the rest. Only one list is in memory at a time."""
    remaining = iter(rows)
    while True:
        batch = list(islice(remaining, size))
        if not batch:
            return
        yield batch


def marks(values: Sequence[object]) -> str:
    """A `?` for each value, as in `?, ?, ?`."""
    return ", ".join("?" for _ in values)


def storable(text: str) -> str:
    """A database takes only valid Unicode, which a lone surrogate is not."""
    return text if text.isascii() else text.encode(errors="replace").decode()
