"""The store's note of where rows were removed or rewritten, by which each local index knows that it is out of date.

Between two revisions a scope's rows have only grown, so its index need only catch up. A revision outlives an erased
scope, and so names it only by a digest.
"""

from hashlib import sha256
from typing import Literal

from memcli.memory.database import Connection

RevisedPart = Literal["facts", "cuts", "sessions", "everything"]


def digest_of_scope(scope: str) -> str:
    return sha256(scope.encode(errors="surrogatepass")).hexdigest()[:24]


def revise(db: Connection, subject: RevisedPart, scope: str) -> None:
    """Note that some of a scope's rows were removed or rewritten. Needs a transaction."""
    row = (digest_of_scope(scope), subject)
    db.execute("DELETE FROM revisions WHERE owner = ? AND subject = ?", row)
    db.execute("INSERT INTO revisions (owner, subject) VALUES (?, ?)", row)


def position(db: Connection, table: Literal["facts", "cuts"], scope: str) -> tuple[str, int]:
    """The edition of a scope's rows in a table, and the newest id among them.

    A store that only earlier releases have written has no identity, and one edition for each whole table.
    """
    sql = f"""SELECT
        coalesce((SELECT edition FROM editions WHERE name = 'store'), (SELECT edition FROM editions WHERE name = ?)),
        (SELECT coalesce(max(id), 0) FROM revisions WHERE owner = ? AND subject IN (?, 'everything')),
        (SELECT coalesce(max(id), 0) FROM {table} WHERE scope = ?)"""
    identity, revision, newest = db.execute(sql, (table, digest_of_scope(scope), table, scope)).fetchone()
    return f"{identity.hex()}.{revision}", newest


def latest(db: Connection) -> tuple[str, int]:
    """The store's identity, and the id of its last revision or else 0."""
    sql = "SELECT edition, (SELECT coalesce(max(id), 0) FROM revisions) FROM editions WHERE name = 'store'"
    identity, revision = db.execute(sql).fetchone() or (b"", 0)
    return identity.hex(), revision


def since(db: Connection, revision: int) -> list[tuple[RevisedPart, str]]:
    """The subject and the scope's digest of each later revision."""
    return db.execute("SELECT subject, owner FROM revisions WHERE id > ?", (revision,)).fetchall()
