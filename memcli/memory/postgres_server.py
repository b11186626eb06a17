"""Reaching a PostgreSQL server: its address, the connections that a process keeps, and waiting out a restart."""

import atexit
import hashlib
import os
import re
import threading
import time
from collections import deque
from contextlib import suppress
from typing import Any

from memcli.errors import StoreError, UsageError
from memcli.memory.schema import POSTGRES_MIGRATIONS

try:
    import psycopg as psycopg
    from psycopg.conninfo import conninfo_to_dict, make_conninfo
except ImportError as error:
    raise UsageError("a store in PostgreSQL needs psycopg; install memcli with its `postgres` extra") from error

Link = psycopg.Connection[Any]

OUTAGE_SECONDS = 10.0
"""How long an outage is waited out. After that each use fails at once, until the server is back."""
_NEW_OUTAGE_SECONDS = 60
"""A failure that comes this long after the last one is taken for another outage."""
_SILENCE_SECONDS = 5
"""How long a server that let a connection time out is left alone, once its outage has been waited out."""
_PAUSE_SECONDS = 0.1
_MOST_LINKS = 8
_QUEUE_SECONDS = 2
"""A thread that has waited this long for a kept connection makes another, so threads cannot block each other."""
_DEFAULTS = {
    "connect_timeout": "3",
    "tcp_user_timeout": "10000",
    "keepalives_idle": "10",
    "keepalives_interval": "3",
    "keepalives_count": "3",
    "fallback_application_name": "memcli",
}
_SETUP_LOCK = int.from_bytes(b"memcli")
_MALFORMED = (
    "the store's address is malformed; write it like postgresql://user:password@host:5432/database, "
    "with any @, /, % or space in the password percent-encoded"
)


class Address:
    """A server's URL. As a string it names the store, and never holds the password."""

    def __init__(self, url: str) -> None:
        self.url = url
        base, _, query = url.partition("?")
        options = query.split("&") if query else []
        schemas = [option.removeprefix("schema=") for option in options if option.startswith("schema=")]
        others = "&".join(option for option in options if not option.startswith("schema="))
        self.schema = schemas[-1] if schemas else "memcli"
        self._options = _parsed(f"{base}?{others}" if others else base)
        if not re.fullmatch(r"[a-z_][a-z0-9_]{0,62}", self.schema):
            raise UsageError("the store's schema needs a name of lower-case letters, digits and underscores")

    @property
    def conninfo(self) -> str:
        return make_conninfo("", **{**_DEFAULTS, **self._options, "client_encoding": "UTF8"})

    @property
    def digest(self) -> str:
        """Tells this store's local files from another's."""
        return hashlib.sha256(str(self).encode()).hexdigest()[:8]

    def __repr__(self) -> str:
        user, host, port, database = (self._options.get(name, "") for name in ("user", "host", "port", "dbname"))
        user = f"{user}@" if user else ""
        port = f":{port}" if port else ""
        schema = "" if self.schema == "memcli" else f"?schema={self.schema}"
        return f"postgresql://{user}{host}{port}/{database}{schema}"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Address) and other.url == self.url

    def __hash__(self) -> int:
        return hash(self.url)


def _parsed(url: str) -> dict[str, str]:
    """The URL's fields. The password must never be shown, so libpq's errors, which quote the URL, are not passed on.

    Part of a password that is not percent-encoded is read as the host, port or database. Such a URL is refused.
    """
    options = None
    with suppress(psycopg.Error, UnicodeError):
        options = {name: str(value) for name, value in conninfo_to_dict(url).items()}
    if options is None or "@" in options.get("host", "") + options.get("dbname", ""):
        raise UsageError(_MALFORMED)
    if not re.fullmatch(r"[\d,]*", options.get("port", "")):
        raise UsageError(_MALFORMED)
    return options


def reason_of(error: psycopg.Error) -> str:
    """The error's main message. Its details are left out, since they can quote a stored row."""
    return error.diag.message_primary or str(error).strip().partition("\n")[0]


class Pool:
    """The connections that one process keeps to one store."""

    def __init__(self, address: Address) -> None:
        self._address = address
        self._idle: deque[Link] = deque()
        self._slots = threading.Semaphore(_MOST_LINKS)
        self._with_slot: set[Link] = set()
        self._first_failure = self._last_failure = self._last_timeout = float("-inf")

    def borrow(self, most_seconds: float) -> Link:
        has_slot = self._slots.acquire(timeout=_QUEUE_SECONDS)
        try:
            link = self._kept() or self._new(min(most_seconds, OUTAGE_SECONDS))
        except BaseException:
            if has_slot:
                self._slots.release()
            raise
        if has_slot:
            self._with_slot.add(link)
        return link

    def give_back(self, link: Link) -> None:
        if link.closed:  # Whatever ended this one has probably ended the others.
            self.close()
        has_slot = link in self._with_slot
        self._with_slot.discard(link)
        if has_slot and link.info.transaction_status == psycopg.pq.TransactionStatus.IDLE:
            self._idle.append(link)
        else:
            link.close()
        if has_slot:
            self._slots.release()

    def close(self) -> None:
        for link in iter(self._kept, None):
            link.close()

    def _kept(self) -> Link | None:
        try:
            return self._idle.pop()
        except IndexError:
            return None

    def _new(self, patience: float) -> Link:
        now = time.monotonic()
        is_waited_out = now - self._first_failure > patience
        has_just_timed_out = now - self._last_timeout < _SILENCE_SECONDS
        if is_waited_out and has_just_timed_out:
            raise StoreError(f"cannot reach {self._address}: it does not answer")
        refusals = 0
        while True:
            started = time.monotonic()
            try:
                link = _connect(self._address)
            except psycopg.OperationalError as error:
                reason, is_silent = reason_of(error), isinstance(error, psycopg.errors.ConnectionTimeout)
            except psycopg.Error as error:
                raise StoreError(f"cannot use {self._address}: {reason_of(error)}") from None
            else:
                self._first_failure = self._last_failure = self._last_timeout = float("-inf")
                return link
            if started - self._last_failure > _NEW_OUTAGE_SECONDS:
                self._first_failure = started
            self._last_failure = time.monotonic()
            if is_silent:
                self._last_timeout = self._last_failure
            elif psycopg.pq.PGconn.ping(self._address.conninfo.encode()) == psycopg.pq.Ping.OK:
                # The server is up, and yet refused us. It gets a second try, as it may have come up only just now.
                refusals += 1
            if refusals > 1 or self._last_failure - self._first_failure >= patience:
                raise StoreError(f"cannot reach {self._address}: {reason}")
            time.sleep(_PAUSE_SECONDS)


_POOLS: dict[tuple[int, Address], Pool] = {}


def pool_of(address: Address) -> Pool:
    """This process's pool. A forked child gets a new one.

    The parent's pool stays in the child's table, since dropping it would close connections that the parent still uses.
    """
    key = (os.getpid(), address)
    return _POOLS.get(key) or _POOLS.setdefault(key, Pool(address))


@atexit.register
def close_pools() -> None:
    for (process, _), pool in list(_POOLS.items()):
        if process == os.getpid():
            pool.close()


def _connect(address: Address) -> Link:
    """A connection to a store whose schema is up to date. It prepares no statements, as each costs a round trip."""
    link = psycopg.connect(address.conninfo, autocommit=True, prepare_threshold=None)
    try:
        encoding = link.info.parameter_status("server_encoding")
        if encoding not in ("UTF8", "SQL_ASCII"):
            raise StoreError(f"{address} has the encoding {encoding}, and the store needs UTF8")
        link.execute(f'SET search_path = "{address.schema}"')
        if _version(link, address) < len(POSTGRES_MIGRATIONS):
            _migrate(link, address)
    except BaseException:
        link.close()
        raise
    return link


def _version(link: Link, address: Address) -> int:
    sql = "SELECT 1 FROM pg_tables WHERE schemaname = %s AND tablename = 'memcli_version'"
    if not link.execute(sql, [address.schema]).fetchone():
        return 0
    version: int = link.execute("SELECT version FROM memcli_version").fetchall()[0][0]
    if version > len(POSTGRES_MIGRATIONS):
        raise StoreError(f"{address} has schema version {version}, from a newer memcli; it was left as it is")
    return version


def _migrate(link: Link, address: Address) -> None:
    """Many servers may start at once. The first makes the tables, and the others find them when they get the lock."""
    link.execute(f"BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock({_SETUP_LOCK})")
    version = _version(link, address)
    # IF NOT EXISTS would still need the right to create schemas, which the owner of a prepared one may lack.
    if not link.execute("SELECT 1 FROM pg_namespace WHERE nspname = %s", [address.schema]).fetchone():
        link.execute(f'CREATE SCHEMA "{address.schema}"')
    for statements in POSTGRES_MIGRATIONS[version:]:
        link.execute("; ".join(statements))
    link.execute("UPDATE memcli_version SET version = %s", [len(POSTGRES_MIGRATIONS)])
    link.commit()
