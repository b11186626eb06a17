"""Keeping an index in step with the store's facts or archived cuts."""

import json
from collections.abc import Iterator
from typing import Literal

from memcli.memory.database import transaction
from memcli.memory.facts import table
from memcli.memory.revisions import position
from memcli.memory.search.index import Index
from memcli.memory.search.own_output import is_injected, is_own_tool
from memcli.memory.search.pace import Pace
from memcli.memory.search.passages import Passage, author, pieces, readable
from memcli.memory.store import Store
from memcli.system.times import read_stamp

Table = Literal["facts", "cuts"]

_INSTALMENT_CUTS = 2000
_UNRELATED = 4
"""The spacing of passages that only happen to be stored side by side."""


def update_stored(index: Index, name: Table, store: Store, pace: Pace) -> bool:
    """Bring the index of a table up to date. Returns whether there was time for all of it."""
    if index.signatures().get(name.encode()) == _signature(*_position(store, name)):
        return True
    while not _add_instalment(index, name, store):
        if not pace.may_go_on():
            return False
    return True


def _add_instalment(index: Index, name: Table, store: Store) -> bool:
    """Index the next rows, and return whether they were the last. Facts are few, and all go in one instalment."""
    with transaction(index.db):
        source = index.source(name.encode())
        edition, newest = _position(store, name)
        indexed_edition, _, indexed_newest = source.signature.partition(" ")
        after = int(indexed_newest) if indexed_edition == edition else 0
        if not 0 < after <= newest:  # An index can be ahead of a store that was restored from a backup.
            index.empty(source)
            after = 0
        if name == "facts":
            last = newest
            passages = _facts(store, after, last)
        else:
            last = _last_of_instalment(store, after) or newest
            passages = _cuts(store, after, last)
        index.append(source, passages, _UNRELATED)
        index.save(source._replace(signature=_signature(edition, last)))
    return last >= newest


def _signature(edition: str, last_id: int) -> str:
    return f"{edition} {last_id}"


def _last_of_instalment(store: Store, after: int) -> int | None:
    with store.open() as db:
        sql = "SELECT id FROM cuts WHERE id > ? AND scope = ? ORDER BY id LIMIT 1 OFFSET ?"
        row = db.execute(sql, (after, store.scope, _INSTALMENT_CUTS - 1)).fetchone()
    return row[0] if row else None


def _position(store: Store, name: Table) -> tuple[str, int]:
    with store.open() as db:
        return position(db, name, store.scope)


def _facts(store: Store, after: int, newest: int) -> Iterator[Passage]:
    """A summary is left out, as the facts that it stands for are searched themselves."""
    with store.open() as db:
        is_summary = "EXISTS (SELECT 1 FROM facts AS folded WHERE folded.folded_into = facts.id)"
        facts = table.within(db, [store.scope], f"id > ? AND id <= ? AND NOT {is_summary}", after, newest)
    for fact in facts:
        labels = Passage("", kind=fact.kind, timestamp=fact.created, source=fact.source or "", line=fact.line or 0)
        labels = labels._replace(fact=fact.id, key=fact.key or "", tags=json.dumps(fact.tags))
        yield from (labels._replace(text=piece) for _, piece in pieces(fact.text))


def _cuts(store: Store, after: int, newest: int) -> Iterator[Passage]:
    from memcli.memory.cuts import cuts_after

    with store.open() as db:
        for number, cut in cuts_after(db, store.scope, after):
            if number > newest:
                return
            if is_own_tool(cut.tool) or is_injected(cut.text, cut.kind):
                continue
            role, timestamp = author(cut.role, cut.kind), read_stamp(cut.timestamp) or ""
            for _, piece in pieces(readable(cut.text, cut.kind)):
                yield Passage(piece, role, cut.kind, cut.tool, "", timestamp, cut.source, cut.line, cut.ref)
