"""Removing all that the store holds for a scope."""

from memcli.memory import memos
from memcli.memory.blobs import delete_originals
from memcli.memory.cuts import delete_cuts
from memcli.memory.database import marks, retried, transaction
from memcli.memory.facts.scopes import scopes_of
from memcli.memory.following import follow
from memcli.memory.revisions import revise
from memcli.memory.schema import SCOPED_TABLES
from memcli.memory.store import Store
from memcli.memory.summaries import NOBODY

_REPORTED = ("facts", "cuts", "prunes", "memos")


def erase_scope(store: Store) -> dict[str, int]:
    """Returns how many facts, cuts, prunes and memos went. If it fails part-way, running it again completes it."""
    counts = _delete_rows(store)
    follow(store)
    with store.open(write=True) as db:
        db.scrub()
    return {table: counts[table] for table in _REPORTED}


@retried
def _delete_rows(store: Store) -> dict[str, int]:
    scopes = scopes_of(store)
    is_own = f"scope IN ({marks(scopes)})"
    with store.open(write=True) as db, transaction(db, removes=True):
        cuts = [cut for (cut,) in db.execute(f"SELECT id FROM cuts WHERE {is_own}", scopes)]
        delete_cuts(db, cuts)
        delete_originals(db, is_own, scopes)
        counts = {table: db.execute(f"DELETE FROM {table} WHERE {is_own}", scopes).rowcount for table in SCOPED_TABLES}
        counts["cuts"] = len(cuts)
        memos.remove_kind(db, NOBODY, "summary")  # A summary that has no scope may hold this one's text.
        for scope in scopes:
            revise(db, "everything", scope)
    return counts
