"""The archive's files: the original of each prune, found again by the content of its output."""

import hashlib
import json
import sqlite3
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import NamedTuple

from memcli.errors import StoreError
from memcli.jsonfile.document import Document
from memcli.jsonfile.source import Source
from memcli.memory.cuts import Cut, get_blob, put_blob, put_cuts
from memcli.memory.database import storable, transaction
from memcli.memory.store import Store

_FINGERPRINT_BYTES = 2**23
"""A larger file with one record a line is an agent's log, which grows by bytes and is never rewritten."""


class Match(NamedTuple):
    """A prune whose output a file starts with."""

    prune: int
    output_sha256: bytes
    length: int
    """Of that output: in bytes, or in records if the file has been written anew."""
    by_records: bool


def archive_cuts(store: Store, cuts: Iterable[Cut]) -> None:
    with store.open(write=True) as db, transaction(db):
        put_cuts(db, _located(cuts), store.scope, _now())


def archive_prune(
    store: Store,
    original: Source | None,
    output: Source,
    records: Document | None,
    destination: str,
    cuts: Iterable[Cut],
) -> None:
    """Store all that `restore` and `show` need, in one transaction. No `original` means that nothing changed.

    With its `records`, the output is still recognised after a program has loaded and saved it again.
    """
    digest = hashlib.sha256()
    for chunk in output.chunks():
        digest.update(chunk)
    count, fingerprint = 0, None
    if original and records and (records.is_list or output.size <= _FINGERPRINT_BYTES):
        for count, running in _record_digests(records):  # noqa: B007 - only the last is wanted
            fingerprint = running
    scope, now = store.scope, _now()
    names = (storable(name) for name in (_absolute(output.name), destination))
    with store.open(write=True) as db, transaction(db):
        put_cuts(db, _located(cuts), scope, now)
        parent = (
            next((m.prune for m in matches(db, original, None) if _has_original(db, m.prune)), None)
            if original
            else None
        )
        row = (parent, now, scope, *names, output.size, digest.digest(), count, fingerprint)
        prune = db.execute("INSERT INTO prunes VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row).lastrowid
        for position, chunk in enumerate(original.saved_chunks() if original else ()):
            db.execute("INSERT INTO originals VALUES (?, ?, ?)", (prune, position, put_blob(db, chunk)))


def matches(db: sqlite3.Connection, source: Source, document: Document | None) -> Iterator[Match]:
    """The best first: by bytes before by records, then the longest, then the newest."""
    rows = db.execute("SELECT id, output_sha256, output_size, record_count, records_sha256 FROM prunes").fetchall()
    prefixes, digest, offset = {}, hashlib.sha256(), 0
    for size in sorted({size for _, _, size, _, _ in rows if size <= source.size}):
        for chunk in source.chunks(offset, size):
            digest.update(chunk)
        prefixes[size], offset = digest.digest(), size
    found = [Match(prune, sha, size, False) for prune, sha, size, _, _ in rows if prefixes.get(size) == sha]
    yield from sorted(found, key=lambda match: (-match.length, -match.prune))
    if document:
        wanted = {count for _, _, _, count, _ in rows}
        prefixes = {count: running for count, running in _record_digests(document) if count in wanted}
        found = [Match(prune, sha, n, True) for prune, sha, _, n, records in rows if n and prefixes.get(n) == records]
        yield from sorted(found, key=lambda match: (-match.length, -match.prune))


def original_of(db: sqlite3.Connection, prune: int, name: str) -> Source | None:
    """None if that prune changed nothing."""
    rows = db.execute("SELECT position, blob FROM originals WHERE prune = ? ORDER BY position", (prune,)).fetchall()
    if [position for position, _ in rows] != list(range(len(rows))):
        raise StoreError("the store is corrupt: a piece of an archived file is missing")
    return Source.of_chunks((get_blob(db, blob) for _, blob in rows), name) if rows else None


def _has_original(db: sqlite3.Connection, prune: int) -> bool:
    return db.execute("SELECT 1 FROM originals WHERE prune = ?", (prune,)).fetchone() is not None


def _record_digests(document: Document) -> Iterator[tuple[int, bytes]]:
    """The digest of each prefix of the records, whatever their spacing, escapes and order of keys."""
    digest = hashlib.sha256()
    for index, _, record in document.records():
        digest.update(json.dumps(record, sort_keys=True).encode())
        yield index + 1, digest.digest()


def _located(cuts: Iterable[Cut]) -> Iterator[Cut]:
    absolute = cache(_absolute)
    return (cut._replace(source=absolute(cut.source)) for cut in cuts)


def _absolute(name: str) -> str:
    """The store outlasts the current folder. Names such as "standard input" stay as they are."""
    return str(Path(name).resolve()) if name and Path(name).is_file() else name


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")
