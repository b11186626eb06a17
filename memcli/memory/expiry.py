"""Expiring the archive. Nothing else ever removes a cut."""

import json
from datetime import UTC, datetime
from typing import NamedTuple

from memcli.memory.cuts import FOLD, get_blob, put_blob, unneeded_cuts
from memcli.memory.database import Connection, transaction
from memcli.memory.search.folder import discard_indexes, sweep_indexes
from memcli.memory.store import Store
from memcli.memory.summaries import expire_summaries

_AMONG = "id IN (SELECT value FROM json_each(?))"


class ExpiredPrune(NamedTuple):
    created: str
    source: str
    output: str


class Expiry(NamedTuple):
    prunes: list[ExpiredPrune]
    """Their outputs no longer restore to the first original. Newer prunes of an expired output are among them."""
    cuts: int
    """How many markers no longer lead to their text."""


def expire(store: Store, before: datetime, *, dry_run: bool = False) -> Expiry:
    """Remove the prunes made before that time, and the cuts that no later prune has made again or leads to."""
    limit = (before.astimezone(UTC).isoformat(timespec="microseconds"),)
    with store.open(write=not dry_run) as db:
        if dry_run:
            return _expiring(db, limit, _unneeded(db, limit))
        db.execute("PRAGMA secure_delete = ON")
        with transaction(db):
            cuts = _unneeded(db, limit)
            expiry = _expiring(db, limit, cuts)
            packs = db.execute(f"SELECT DISTINCT blob FROM cuts WHERE {_AMONG}", cuts).fetchall()
            db.execute(f"DELETE FROM cuts WHERE {_AMONG}", cuts)
            db.execute("DELETE FROM originals WHERE prune IN (SELECT id FROM prunes WHERE created < ?)", limit)
            db.execute("DELETE FROM prunes WHERE created < ?", limit)
            _repack(db, {blob for (blob,) in packs})
            db.execute("DELETE FROM blobs WHERE id NOT IN (SELECT blob FROM cuts UNION SELECT blob FROM originals)")
    expire_summaries(store, before)
    if expiry.cuts:
        discard_indexes(store, "cuts")
    sweep_indexes(store)
    return expiry


def _unneeded(db: Connection, limit: tuple[str]) -> tuple[str]:
    """The parameter of `_AMONG`."""
    return (json.dumps(unneeded_cuts(db, *limit)),)


def _expiring(db: Connection, limit: tuple[str], cuts: tuple[str]) -> Expiry:
    """A prune that changed nothing, or that was made again later, loses nothing by expiring."""
    sql = """WITH RECURSIVE
                 real AS (SELECT * FROM prunes WHERE id IN (SELECT prune FROM originals)),
                 lost AS (
                     SELECT id FROM real WHERE created < ?1
                     AND output_sha256 NOT IN (SELECT output_sha256 FROM real WHERE created >= ?1)
                     UNION SELECT real.id FROM real JOIN lost ON real.parent = lost.id
                 )
             SELECT created, source, output FROM real WHERE id IN lost ORDER BY id"""
    prunes = [ExpiredPrune(*row) for row in db.execute(sql, limit)]
    sql = f"SELECT count(DISTINCT ref) FROM cuts WHERE {_AMONG} AND kind != ?"
    return Expiry(prunes, db.execute(sql, (*cuts, FOLD)).fetchone()[0])


def _repack(db: Connection, packs: set[int]) -> None:
    """Cuts share blobs, and an expired text must not live on beside one that stays."""
    survivors: dict[int, list[tuple[int, int, int]]] = {}
    for blob, cut, start, size in db.execute("SELECT blob, id, start, size FROM cuts"):
        if blob in packs:
            survivors.setdefault(blob, []).append((cut, start, size))
    for blob, cuts in survivors.items():
        old, new, moves = get_blob(db, blob), bytearray(), []
        for cut, start, size in cuts:
            moves.append((len(new), cut))
            new += old[start : start + size]
        packed = put_blob(db, bytes(new))
        db.executemany("UPDATE cuts SET blob = ?, start = ? WHERE id = ?", [(packed, *move) for move in moves])
