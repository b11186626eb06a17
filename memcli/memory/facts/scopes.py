"""Which scopes share their facts, and writing to them."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from memcli.memory import memos
from memcli.memory.database import Connection, storable, transaction
from memcli.memory.facts import table
from memcli.memory.revisions import digest_of_scope
from memcli.memory.store import Store
from memcli.system.folders import checkouts_of


def scopes_of(store: Store) -> list[str]:
    """The scopes that share their facts with the store's scope: for a project, every checkout of its repository.

    New facts go to the first scope. That is the main checkout, which outlives any worktree.
    """
    checkouts = checkouts_of(Path(store.scope)) if store.is_project else []
    return list(dict.fromkeys([*(storable(str(checkout)) for checkout in checkouts), store.scope]))


def owner_of(store: Store) -> str:
    """The digest of the scope. A local file is labelled with it, so that erasing the scope finds the file."""
    return digest_of_scope(scopes_of(store)[0])


@contextmanager
def writing(store: Store, scopes: table.Scopes, *, removes: bool = False) -> Iterator[Connection]:
    """The store, in one transaction that may change facts. If it does, the scopes get `db.edition` as their edition."""
    with store._replace(scope=scopes[0]).open(write=True) as db, transaction(db, removes=removes):
        yield db
        if db.in_transaction:
            table.refresh_summaries(db, scopes)
            if db.edition:
                for scope in scopes:
                    renew_edition(db, scope)


def renew_edition(db: Connection, scope: str) -> str:
    """Tell readers that a scope's facts have changed. Returns the edition, which is one for a whole transaction."""
    edition = table.note_change(db)
    memos.put(db, scope, memos.Memo(memos.FACTS_EDITION, "mark", edition))
    return edition
