"""The archive's files: the original of each prune, found again by the content of its output."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import NamedTuple

from memcli.errors import StoreError
from memcli.jsonfile.document import Document
from memcli.jsonfile.source import Source
from memcli.memory.blobs import get_blob, pieces_of, put_piece
from memcli.memory.cuts import Cut, put_cuts
from memcli.memory.database import Connection, marks, retried, storable, transaction
from memcli.memory.following import follow_other_servers
from memcli.memory.store import Store

_FINGERPRINT_BYTES = 2**23
"""JSON Lines above this size are matched only by their bytes. Such a file is a log, which is never rewritten."""
_BEYOND_ANY_ID = 2**63 - 1
PRUNE_COLUMNS = "parent, created, scope, source, output, output_size, output_sha256, record_count, records_sha256"


class Match(NamedTuple):
    """A prune whose output a file starts with."""

    prune: int
    created: datetime
    source: str
    output: str
    output_sha256: bytes
    has_original: bool
    """False if the prune changed nothing."""
    is_redacted: bool
    """Whether it is an earlier prune as `--redact` stored it again, without its secrets."""
    has_lost_parent: bool
    """Whether the prune that wrote its input has expired."""
    end: int
    """Where that output ends in the file."""
    records: int
    """The number of the output's records, if the file was saved again and matches by records alone. Otherwise 0."""


class Version(NamedTuple):
    """What one prune made of a file."""

    original: Source | None
    """None if the prune changed nothing."""
    output: Source
    records: Document | None
    """The output's records, by which it is still recognised after a program has loaded and saved it again."""


class _WrittenFile(NamedTuple):
    """What the store knows of the file that a prune wrote."""

    prune: int
    size: int
    sha256: bytes
    record_count: int
    records_sha256: bytes | None


def archive_cuts(store: Store, cuts: Iterable[Cut]) -> None:
    _archive_cuts(store, _located(cuts))
    follow_other_servers(store)  # A server that only prunes must drop its copies of an erased scope too.


@retried
def _archive_cuts(store: Store, cuts: Sequence[Cut]) -> None:
    with store.open(write=True) as db, transaction(db):
        put_cuts(db, cuts, store, _now())


def archive_prune(store: Store, versions: Sequence[Version], destination: str, cuts: Iterable[Cut]) -> datetime:
    """Store all that `restore` and `show` need, in one transaction, and return the time that it is stored under.

    The last version is the prune itself. Any versions before it are earlier prunes that `--redact` stores again
    without their secrets. They all get the same time, which is how `Match.is_redacted` knows them later.
    """
    created = _archive_prune(store, versions, destination, _located(cuts))
    follow_other_servers(store)
    return created


@retried
def _archive_prune(store: Store, versions: Sequence[Version], destination: str, cuts: Sequence[Cut]) -> datetime:
    described = [(version.original, _described(version)) for version in versions]
    now = _now()
    names = [storable(name) for name in (_absolute(versions[-1].output.name), destination)]
    with store.open(write=True) as db, transaction(db):
        put_cuts(db, cuts, store, now)
        for original, description in described:
            earlier = matches(db, original, None) if original else []
            parent = next((match.prune for match in earlier if match.has_original), None)
            row = (parent, now, store.scope, *names, *description)
            prune = db.insert(f"INSERT INTO prunes ({PRUNE_COLUMNS}) VALUES ({marks(row)})", row)
            if original:
                for position, chunk in enumerate(original.saved_chunks()):
                    put_piece(db, prune, position, chunk)
    return datetime.fromisoformat(now)


def _described(version: Version) -> tuple[int, bytes, int, bytes | None]:
    """The output's size and digest, and the number and digest of its records."""
    original, output, records = version
    count, fingerprint = 0, None
    if original and records and _may_be_rewritten(records):
        for count, running in record_digests(records):  # noqa: B007 - only the last is wanted
            fingerprint = running
    return output.size, digest_of(output.chunks()), count, fingerprint


def _may_be_rewritten(document: Document) -> bool:
    return document.is_list or document.source.size <= _FINGERPRINT_BYTES


def matches(db: Connection, source: Source, document: Document | None, before: int | None = None) -> list[Match]:
    """The prunes whose output a file starts with: the longest output first, and among equals the newest.

    With a `document`, the file's records can match as well as its bytes.
    `before` is the id of a prune. It leaves out that prune and all later ones.
    """
    sql = "SELECT id, output_size, output_sha256, record_count, records_sha256 FROM prunes WHERE id < ?"
    outputs = list(map(_WrittenFile._make, db.execute(sql, (_BEYOND_ANY_ID if before is None else before,))))
    by_size = _prefix_digests(source, {output.size for output in outputs})
    found = {
        output.prune: _match(db, output.prune, output.size, 0)
        for output in outputs
        if by_size.get(output.size) == output.sha256
    }
    matched_bytes = max((match.end for match in found.values() if match.has_original), default=0)
    has_unmatched_end = matched_bytes < source.size
    if document and has_unmatched_end and (matched_bytes == 0 or _may_be_rewritten(document)):
        counts = {output.record_count for output in outputs}
        by_count = {count: digest for count, digest in record_digests(document) if count in counts}
        for prune, _, _, count, records_sha256 in outputs:
            if count and prune not in found and by_count.get(count) == records_sha256:
                found[prune] = _match(db, prune, _end_of_line(source, document.ends[count - 1]), count)
    return sorted(found.values(), key=lambda match: (-match.end, -match.prune))


def _prefix_digests(source: Source, sizes: set[int]) -> dict[int, bytes]:
    """The SHA-256 of the file's first bytes, for each of these sizes that the file reaches. It reads the file once."""
    prefixes, digest, offset = {}, hashlib.sha256(), 0
    for size in sorted(size for size in sizes if size <= source.size):
        for chunk in source.chunks(offset, size):
            digest.update(chunk)
        prefixes[size] = digest.digest()
        offset = size
    return prefixes


def _end_of_line(source: Source, end: int) -> int:
    after = source.read(end, end + 2)
    for line_break in (b"\r\n", b"\n"):
        if after.startswith(line_break):
            return end + len(line_break)
    return end


def _match(db: Connection, prune: int, end: int, records: int) -> Match:
    sql = """SELECT created, source, output, output_sha256,
                 EXISTS (SELECT 1 FROM originals WHERE prune = own.id),
                 EXISTS (SELECT 1 FROM prunes WHERE id > own.id AND created = own.created AND scope = own.scope),
                 parent IS NOT NULL AND NOT EXISTS (SELECT 1 FROM prunes WHERE id = own.parent)
             FROM prunes AS own WHERE id = ?"""
    created, source, output, sha, *flags = db.execute(sql, (prune,)).fetchone()
    return Match._make((prune, datetime.fromisoformat(created), source, output, sha, *map(bool, flags), end, records))


def original_of(db: Connection, prune: int, name: str) -> Source:
    rows = pieces_of(db, prune)
    if not rows or [position for position, _ in rows] != list(range(len(rows))):
        raise StoreError("the store is corrupt: a piece of an archived file is missing")
    return Source.of_chunks((get_blob(db, blob) for _, blob in rows), name)


def digest_of(chunks: Iterable[bytes]) -> bytes:
    digest = hashlib.sha256()
    for chunk in chunks:
        digest.update(chunk)
    return digest.digest()


def record_digests(document: Document) -> Iterator[tuple[int, bytes]]:
    """The digest of each prefix of the records, whatever their spacing, escapes and order of keys."""
    digest = hashlib.sha256()
    for index, _, record in document.records():
        digest.update(json.dumps(record, sort_keys=True).encode())
        yield index + 1, digest.digest()


def _located(cuts: Iterable[Cut]) -> list[Cut]:
    absolute = cache(_absolute)
    return [cut._replace(source=absolute(cut.source)) for cut in cuts]


def _absolute(name: str) -> str:
    """A file's path as it can be used from any folder. Names such as "standard input" stay as they are."""
    return str(Path(name).resolve()) if name and Path(name).is_file() else name


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")
