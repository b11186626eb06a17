"""Compressed bytes, each stored once under its SHA-256. They hold the cuts, and the pieces of the original files."""

import hashlib
from collections.abc import Iterable, Sequence

import zstandard

from memcli.errors import StoreError
from memcli.memory.database import Connection

_CODEC = "zstd"


def put_blob(db: Connection, data: bytes) -> int:
    """Returns the id of the blob with these bytes, which is added if it is new."""
    digest = hashlib.sha256(data).digest()
    find = "SELECT id FROM blobs WHERE sha256 = ?"
    if row := db.execute(find, (digest,)).fetchone():
        return int(row[0])
    # A writer of another scope may be adding the same bytes.
    sql = "INSERT INTO blobs (sha256, codec, data) VALUES (?, ?, ?) ON CONFLICT DO NOTHING"
    db.execute(sql, (digest, _CODEC, zstandard.compress(data, 1)))
    return int(db.execute(find, (digest,)).fetchone()[0])


def delete_unused_blobs(db: Connection, blobs: Iterable[int]) -> None:
    """Delete each of these blobs that no cut or original needs. Needs a transaction that `removes`."""
    is_given, given = db.among("id", blobs)
    sql = f"""DELETE FROM blobs WHERE {is_given}
        AND NOT EXISTS (SELECT 1 FROM cuts WHERE blob = blobs.id)
        AND NOT EXISTS (SELECT 1 FROM originals WHERE blob = blobs.id)"""
    db.execute(sql, (given,))


def get_blob(db: Connection, blob: int) -> bytes:
    digest, packed = db.execute("SELECT sha256, data FROM blobs WHERE id = ?", (blob,)).fetchone() or (b"", b"")
    try:
        data = zstandard.decompress(packed)
    except zstandard.ZstdError:
        data = b""
    if hashlib.sha256(data).digest() != digest:
        raise StoreError("the store is corrupt: archived data does not match its checksum")
    return data


def pieces_of(db: Connection, prune: int) -> list[tuple[int, int]]:
    """The position and the blob of each piece of a prune's original file, in order."""
    return db.execute("SELECT position, blob FROM originals WHERE prune = ? ORDER BY position", (prune,)).fetchall()


def put_piece(db: Connection, prune: int, position: int, data: bytes) -> None:
    """Store one piece of a prune's original file."""
    db.execute("INSERT INTO originals VALUES (?, ?, ?)", (prune, position, put_blob(db, data)))


def delete_originals(db: Connection, condition: str, values: Sequence[object]) -> None:
    """Delete the original files of the prunes that meet an SQL condition. Needs a transaction that `removes`."""
    pieces = f"originals WHERE prune IN (SELECT id FROM prunes WHERE {condition})"
    blobs = [blob for (blob,) in db.execute(f"SELECT blob FROM {pieces}", values)]
    db.execute(f"DELETE FROM {pieces}", values)
    delete_unused_blobs(db, blobs)
