"""What the store's logic may ask of a database. Its SQL is written once, in what SQLite and PostgreSQL both accept.

`Connection` lists all that differs between the two. `sqlite.py` and `postgres.py` each supply it.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import wraps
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
    """The token that this transaction gives to the facts. None as long as it has changed none."""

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
        """Take what was deleted out of the files, if they are memcli's own. Needs no transaction."""

    def damage(self) -> str | None:
        """What a check of the files finds, if they are memcli's own."""


class InterruptedTransactionError(StoreError):
    """The server ended a transaction, as it does when it restarts. Another attempt is likely to succeed."""


@contextmanager
def transaction(db: Connection, *, removes: bool = False) -> Iterator[None]:
    """Waits for the other writers of the scope that the store was opened with.

    One that `removes` texts waits for every writer. Scopes share blobs, and other servers follow removals in order.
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


def marks(values: Sequence[object]) -> str:
    """A parameter for each value."""
    return ", ".join("?" for _ in values)


def storable(text: str) -> str:
    """A database takes only valid Unicode, which a lone surrogate is not."""
    return text if text.isascii() else text.encode(errors="replace").decode()
