"""Compressed, content-addressed bytes."""

import hashlib
import sqlite3

import zstandard

from memcli.errors import StoreError

_CODEC = "zstd"


def put_blob(db: sqlite3.Connection, data: bytes) -> int:
    digest = hashlib.sha256(data).digest()
    if row := db.execute("SELECT id FROM blobs WHERE sha256 = ?", (digest,)).fetchone():
        return int(row[0])
    packed = zstandard.compress(data, 1)
    return db.execute("INSERT INTO blobs VALUES (NULL, ?, ?, ?)", (digest, _CODEC, packed)).lastrowid or 0


def get_blob(db: sqlite3.Connection, blob: int) -> bytes:
    digest, packed = db.execute("SELECT sha256, data FROM blobs WHERE id = ?", (blob,)).fetchone() or (b"", b"")
    try:
        data = zstandard.decompress(packed)
    except zstandard.ZstdError:
        data = b""
    if hashlib.sha256(data).digest() != digest:
        raise StoreError("the store is corrupt: archived data does not match its checksum")
    return data
