"""Expiring the archive. Apart from erasing a scope, nothing else ever removes a cut."""

from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from memcli.memory import memos
from memcli.memory.blobs import delete_originals
from memcli.memory.cuts import FOLD, delete_cuts, unneeded_cuts
from memcli.memory.database import Connection, retried, transaction
from memcli.memory.following import follow
from memcli.memory.revisions import revise
from memcli.memory.search.folder import sweep_indexes
from memcli.memory.store import Store, may_be_project
from memcli.memory.summaries import expire_summary_files


class ExpiredPrune(NamedTuple):
    created: str
    source: str
    output: str


class Expiry(NamedTuple):
    prunes: list[ExpiredPrune]
    """The prunes whose outputs no longer restore to the first original, newer prunes of such an output included."""
    cuts: int
    """How many markers no longer lead to their text."""


def expire(store: Store, before: datetime, scopes: Sequence[str] | None = None, *, dry_run: bool = False) -> Expiry:
    """Remove the prunes, memos and cuts that are older than `before`, from the given `scopes` or else from all.

    A cut stays if a later prune has made it again, or if a cut that stays leads to it.
    """
    limit = before.astimezone(UTC).isoformat(timespec="microseconds")
    with store.open() as db:
        chosen = _scopes_in(db) if scopes is None else scopes
        prunes = _lost_prunes(db, limit, chosen)
        sql = "SELECT DISTINCT scope FROM cuts WHERE used < ?"
        aged = {scope for (scope,) in db.execute(sql, (limit,))} & set(chosen)
    # All other writers wait while cuts are removed, so each user gets a short transaction.
    # The projects have to share one transaction, because they open each other's cuts.
    projects = set(filter(may_be_project, aged))
    groups = filter(None, [projects, *({scope} for scope in sorted(aged - projects))])
    refs = {ref for group in groups for ref in _expire_cuts(store, limit, group, dry_run=dry_run)}
    if not dry_run:
        _expire_prunes_and_memos(store, limit, chosen)
        if scopes is None:
            expire_summary_files(store, before)
        follow(store)
        sweep_indexes(store)
    return Expiry(prunes, len(refs))


def _scopes_in(db: Connection) -> list[str]:
    sql = "SELECT scope FROM cuts UNION SELECT scope FROM prunes UNION SELECT scope FROM memos"
    return [scope for (scope,) in db.execute(sql)]


def _lost_prunes(db: Connection, limit: str, scopes: Collection[str]) -> list[ExpiredPrune]:
    """A prune that changed nothing, or that was made again later, loses nothing by expiring."""
    is_chosen, chosen = db.among("scope", scopes)
    sql = f"""WITH RECURSIVE
                 effective AS (
                     SELECT *, created < ? AND {is_chosen} AS is_old FROM prunes
                     WHERE id IN (SELECT prune FROM originals)
                 ),
                 lost AS (
                     SELECT id FROM effective WHERE is_old
                     AND output_sha256 NOT IN (SELECT output_sha256 FROM effective WHERE NOT is_old)
                     UNION SELECT effective.id FROM effective JOIN lost ON effective.parent = lost.id
                 )
             SELECT created, source, output FROM effective WHERE id IN (SELECT id FROM lost) ORDER BY id"""
    return [ExpiredPrune(*row) for row in db.execute(sql, (limit, chosen))]


@retried
def _expire_cuts(store: Store, limit: str, scopes: Collection[str], *, dry_run: bool) -> set[str]:
    """Returns the references of the texts that expire."""
    with store.open(write=not dry_run) as db:
        if dry_run:
            return _refs_of(db, unneeded_cuts(db, limit, scopes))
        with transaction(db, removes=True):
            cuts = unneeded_cuts(db, limit, scopes)
            refs = _refs_of(db, cuts)
            for scope in delete_cuts(db, cuts):
                revise(db, "cuts", scope)
    return refs


def _refs_of(db: Connection, cuts: list[int]) -> set[str]:
    is_given, given = db.among("id", cuts)
    return {ref for (ref,) in db.execute(f"SELECT ref FROM cuts WHERE {is_given} AND kind != ?", (given, FOLD))}


@retried
def _expire_prunes_and_memos(store: Store, limit: str, scopes: Collection[str]) -> None:
    with store.open(write=True) as db, transaction(db, removes=True):
        is_chosen, chosen = db.among("scope", scopes)
        is_old = f"created < ? AND {is_chosen}"
        delete_originals(db, is_old, (limit, chosen))
        db.execute(f"DELETE FROM prunes WHERE {is_old}", (limit, chosen))
        memos.expire(db, scopes, limit)
