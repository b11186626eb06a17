"""Copying one store into another. It only adds, so it can be repeated, and several stores can go into one."""

from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, NamedTuple

from memcli.errors import NotFoundError, UsageError
from memcli.memory import memos, revisions
from memcli.memory.archive import PRUNE_COLUMNS
from memcli.memory.blobs import get_blob, pieces_of, put_piece
from memcli.memory.cuts import Cut, add_cuts, all_cuts
from memcli.memory.database import Connection, batches, marks, retried, transaction
from memcli.memory.facts import table
from memcli.memory.facts.fact import Fact, fingerprint
from memcli.memory.facts.scopes import writing
from memcli.memory.memos import Memo
from memcli.memory.schema import SCOPED_TABLES
from memcli.memory.store import Store
from memcli.memory.summaries import NOBODY, summary_files
from memcli.system.times import stamp

_CUTS_PER_TRANSACTION = 1000
_COPIED_KINDS = ("summary", "reply")
"""The kinds of memo that are copied. Notices and marks are not: they refer to facts by ids, which a copy changes."""
_LOST_PARENT = -1
"""The parent of a copied prune whose real parent has expired or was erased. No prune has this id."""


class Copied(NamedTuple):
    added: dict[str, int]
    """How many facts, cuts, prunes and memos were new."""
    conflicts: list[str]
    """The scopes whose facts were not copied, since the destination has different facts for them."""
    erased: list[str]
    """The scopes that were not copied at all, since they have been erased in the destination."""


def copy_store(source: Store, destination: Store) -> Copied:
    if not (source.server or source.path.exists()):
        raise NotFoundError(f"there is no store at {source.name}")
    if source.name == destination.name:
        raise UsageError(f"{source.name} is both the source and the destination; set MEMCLI_STORE, or use --to")
    with destination.open(write=True) as db:
        erased_owners = {owner for subject, owner in revisions.since(db, 0) if subject == "everything"}
    added, conflicts = Counter(facts=0, cuts=0, prunes=0, memos=0), []
    with source.open() as db:
        sql = " UNION ".join(f"SELECT scope FROM {name}" for name in SCOPED_TABLES)
        scopes = sorted(scope for (scope,) in db.execute(sql) if scope != NOBODY)
        erased = [scope for scope in scopes if revisions.digest_of_scope(scope) in erased_owners]
        for scope in scopes:
            if scope in erased:
                continue
            target = destination._replace(scope=scope)
            facts = _add_facts(target, table.within(db, [scope]), table.forgotten(db, [scope]))
            if facts is None:
                conflicts.append(scope)
            added.update(facts=facts or 0, cuts=_copy_cuts(db, target))
            added.update(memos=_add_memos(target, memos.all_of(db, scope)))
            _add_rows(target, "sources", db.execute("SELECT * FROM sources WHERE scope = ?", (scope,)).fetchall())
        added.update(prunes=_copy_prunes(db, destination, erased))
        # The summaries of earlier releases have no scope, so copying them could bring back an erased scope's text.
        if not erased_owners:
            unowned = [*memos.all_of(db, NOBODY), *_in_files(source)]
            added.update(memos=_add_memos(destination._replace(scope=NOBODY), unowned))
    return Copied(dict(added), conflicts, erased)


@retried
def _add_facts(target: Store, facts: Sequence[Fact], forgotten: Collection[bytes]) -> int | None:
    """Returns how many facts were added, or None for a conflict: the scope has facts, but lacks some of these."""
    scopes = [target.scope]
    summaries = {fact.folded_into for fact in facts}
    with writing(target, scopes) as db:
        known, unwanted = table.within(db, scopes), table.forgotten(db, scopes)
        table.add_forgotten(db, target.scope, forgotten)
        wanted = [fact for fact in facts if fingerprint(fact.text) not in unwanted]
        if known:
            missing = _statements(wanted, summaries) - _statements(known, ())
            return None if missing else 0
        new_ids = {fact.id: table.append(db, fact._replace(folded_into=None)).id for fact in wanted}
        folded, incomplete = [], set()
        for fact in facts:
            if fact.folded_into not in new_ids:
                continue
            summary = new_ids[fact.folded_into]
            if fact.id in new_ids:
                folded.append((summary, new_ids[fact.id]))
            else:  # The destination has had this fact forgotten, so its summary must stop quoting it.
                incomplete.add(summary)
        table.set_folded(db, folded)
        for summary in incomplete:
            table.rewrite_summary(db, summary)
    return len(new_ids)


def _statements(facts: Sequence[Fact], summaries: Collection[int | None]) -> set[tuple[str | None, str]]:
    return {(fact.key, fact.text) for fact in facts if fact.id not in summaries}


def _copy_cuts(source: Connection, target: Store) -> int:
    """Returns how many were new. The rows that make cuts private go first, so no project can open one meanwhile."""
    private = source.execute("SELECT * FROM private_cuts WHERE scope = ?", (target.scope,)).fetchall()
    _add_rows(target, "private_cuts", private)
    cuts, added = all_cuts(source, target.scope), 0
    for batch in batches(cuts, _CUTS_PER_TRANSACTION):
        added += _add_cuts(target, batch)
    return added


@retried
def _add_cuts(target: Store, cuts: Sequence[tuple[Cut, str]]) -> int:
    with target.open(write=True) as db, transaction(db):
        is_given, given = db.among("ref", [cut.ref for cut, _ in cuts])
        rows = db.execute(f"SELECT ref FROM cuts WHERE scope = ? AND {is_given}", (target.scope, given))
        known = {ref for (ref,) in rows}
        add_cuts(db, target.scope, ((cut, used) for cut, used in cuts if cut.ref not in known))
    return len(cuts) - len(known)


@retried
def _add_memos(target: Store, dated: Sequence[tuple[Memo, str]]) -> int:
    wanted = [(memo, created) for memo, created in dated if memo.kind in _COPIED_KINDS and not memo.has_expired]
    with target.open(write=True) as db, transaction(db):
        return sum(memos.add(db, target.scope, memo, created) for memo, created in wanted)


def _in_files(source: Store) -> list[tuple[Memo, str]]:
    """The summaries that earlier releases kept in files beside a SQLite store, each with its time."""
    if source.server:
        return []
    found = []
    for key, path in summary_files(source):
        with suppress(OSError, UnicodeError):  # A prune would pass over it too.
            created = stamp(datetime.fromtimestamp(path.stat().st_mtime, UTC))
            found.append((Memo(key, "summary", path.read_bytes().decode()), created))
    return found


@retried
def _add_rows(target: Store, name: str, rows: Sequence[Sequence[Any]]) -> None:
    if rows:
        with target.open(write=True) as db, transaction(db):
            db.executemany(f"INSERT INTO {name} VALUES ({marks(rows[0])}) ON CONFLICT DO NOTHING", rows)


def _copy_prunes(source: Connection, destination: Store, erased: Collection[str]) -> int:
    """Returns how many were new. They keep their order across scopes, as a prune's parent can be another scope's."""
    with destination.open() as db:
        rows = db.execute(f"SELECT id, {PRUNE_COLUMNS} FROM prunes")
        known = {tuple(fields): prune for prune, _, *fields in rows}
    new_ids: dict[int | None, int | None] = {None: None}
    added = 0
    for prune, parent, *fields in source.execute(f"SELECT id, {PRUNE_COLUMNS} FROM prunes ORDER BY id").fetchall():
        _, scope, *_ = fields
        if tuple(fields) in known:
            new_ids[prune] = known[tuple(fields)]
        elif scope not in erased:
            row = [new_ids.get(parent, _LOST_PARENT), *fields]
            new_ids[prune] = _add_prune(source, prune, destination._replace(scope=scope), row)
            added += 1
    return added


@retried
def _add_prune(source: Connection, prune: int, target: Store, row: Sequence[Any]) -> int:
    pieces = pieces_of(source, prune)
    with target.open(write=True) as db, transaction(db):
        new_id = db.insert(f"INSERT INTO prunes ({PRUNE_COLUMNS}) VALUES ({marks(row)})", row)
        for position, blob in pieces:
            put_piece(db, new_id, position, get_blob(source, blob))
    return new_id
