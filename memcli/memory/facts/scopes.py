"""Which scopes share their facts, and writing to them."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from memcli.memory.database import storable, transaction
from memcli.memory.facts import table
from memcli.memory.store import Store
from memcli.system.folders import checkouts_of


def scopes_of(store: Store) -> list[str]:
    """The checkouts of one repository do. New facts go to the first, the main one, which outlives any worktree."""
    checkouts = checkouts_of(Path(store.scope)) if store.is_project else []
    return list(dict.fromkeys([*(storable(str(checkout)) for checkout in checkouts), store.scope]))


@contextmanager
def writing(store: Store, scopes: table.Scopes) -> Iterator[sqlite3.Connection]:
    """The store, in one transaction that changes facts."""
    with store.open(write=True) as db, transaction(db):
        yield db
        if db.in_transaction:
            table.refresh_summaries(db, scopes)
