"""Texts that were worked out once and have to come out the same again, on any server. Each belongs to a scope."""

import hashlib
from collections.abc import Iterable
from typing import Literal, NamedTuple

from memcli.memory.database import Connection
from memcli.system.times import now

MemoKind = Literal["summary", "reply", "notice", "mark"]
"""A summarizer's `summary`, a cached `reply`, a `notice` of facts in a conversation, or a `mark` of the loop's."""

FACTS_EDITION = "facts-edition"
"""The key of a random token that is renewed whenever the scope's facts change. A scope may not have one yet."""


class Memo(NamedTuple):
    key: str
    kind: MemoKind
    text: str
    expires: str | None = None

    @property
    def has_expired(self) -> bool:
        return self.expires is not None and self.expires <= now()


def key_of(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="surrogatepass")).hexdigest()


def find(db: Connection, scope: str, keys: Iterable[str]) -> dict[str, str]:
    """The text under each key that has one which has not expired. It is one query, however many keys there are."""
    is_wanted, wanted = db.among("key", keys)
    sql = f"SELECT key, text FROM memos WHERE scope = ? AND {is_wanted} AND (expires IS NULL OR expires > ?)"
    rows = db.execute(sql, (scope, wanted, now()))
    return {key: text.decode(errors="surrogatepass") for key, text in rows}


def add(db: Connection, scope: str, memo: Memo, created: str | None = None) -> bool:
    """Store a memo, unless its key has a text that has not expired. Returns whether it was stored."""
    return _insert(db, scope, memo, created or now(), "memos.expires <= excluded.created")


def put(db: Connection, scope: str, memo: Memo) -> None:
    """Store a memo in place of whatever its key has."""
    _insert(db, scope, memo, now(), "TRUE")


def remove(db: Connection, scope: str, key: str) -> bool:
    """Returns whether the key had a text, even one that has expired."""
    return db.execute("DELETE FROM memos WHERE scope = ? AND key = ?", (scope, key)).rowcount > 0


def remove_kind(db: Connection, scope: str, kind: MemoKind) -> None:
    db.execute("DELETE FROM memos WHERE scope = ? AND kind = ?", (scope, kind))


def expire(db: Connection, scopes: Iterable[str], before: str) -> None:
    """Remove the memos that have expired, and all that were made `before` a time except for marks."""
    is_chosen, chosen = db.among("scope", scopes)
    sql = f"DELETE FROM memos WHERE {is_chosen} AND (expires <= ? OR (created < ? AND kind != 'mark'))"
    db.execute(sql, (chosen, now(), before))


def all_of(db: Connection, scope: str) -> list[tuple[Memo, str]]:
    """A scope's memos, each with the time at which it was made."""
    sql = "SELECT key, kind, text, expires, created FROM memos WHERE scope = ? ORDER BY created, key"
    return [
        (Memo(key, kind, text.decode(errors="surrogatepass"), expires), created)
        for key, kind, text, expires, created in db.execute(sql, (scope,))
    ]


def _insert(db: Connection, scope: str, memo: Memo, created: str, may_replace: str) -> bool:
    sql = f"""INSERT INTO memos VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (scope, key) DO UPDATE
        SET kind = excluded.kind, text = excluded.text, created = excluded.created, expires = excluded.expires
        WHERE {may_replace}"""
    row = (scope, memo.key, memo.kind, memo.text.encode(errors="surrogatepass"), created, memo.expires)
    return db.execute(sql, row).rowcount > 0
