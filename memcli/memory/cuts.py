"""The archive's texts, which markers refer to, and the compressed blobs that hold them and the original files."""

import hashlib
import json
import sqlite3
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import zstandard

from memcli.errors import NotFoundError, StoreError
from memcli.memory.database import storable
from memcli.model.markers import REF_DIGITS

FOLD = "fold"
"""The kind of a cut whose text is JSON, with a `[heading, ref]` pair in `texts` for each text of folded steps."""

_PACK_BYTES = 2**18
"""Small texts compress badly alone, so they share a blob of about this size."""
_COLUMNS = "ref, kind, role, tool, source, line, timestamp"
_CODEC = "zstd"


class Cut(NamedTuple):
    """A whole text that pruning shortened or removed, and where it stood."""

    text: str
    ref: str
    kind: str
    role: str = ""
    tool: str = ""
    source: str = ""
    line: int = 0
    timestamp: str = ""


def ref_of(text: str) -> str:
    """The reference of a text: its SHA-256, as a decimal number of fixed length."""
    return f"{int.from_bytes(hashlib.sha256(_bytes(text)).digest()) % 10**REF_DIGITS:0{REF_DIGITS}}"


def put_cuts(db: sqlite3.Connection, cuts: Iterable[Cut], scope: str, now: str) -> None:
    """Add the cuts that `scope` does not have yet, and mark the others as used now. Needs a transaction."""
    pack, seen = bytearray(), set()
    rows: list[tuple[object, ...]] = []

    def flush() -> None:
        blob = put_blob(db, bytes(pack))
        sql = f"INSERT INTO cuts (blob, scope, used, sha256, start, size, {_COLUMNS}) VALUES (?{', ?' * 12})"
        db.executemany(sql, [(blob, scope, now, *row) for row in rows])
        pack.clear()
        rows.clear()

    for cut in cuts:
        if cut.ref in seen:
            continue
        seen.add(cut.ref)
        data = _bytes(cut.text)
        digest = hashlib.sha256(data).digest()
        known = dict(db.execute("SELECT scope, sha256 FROM cuts WHERE ref = ?", (cut.ref,)))
        if any(other != digest for other in known.values()):
            raise StoreError(f"two different texts have the reference {cut.ref}")
        if scope in known:
            db.execute("UPDATE cuts SET used = ? WHERE ref = ?", (now, cut.ref))
            continue
        labels = (storable(label) for label in (cut.kind, cut.role, cut.tool, cut.source))
        rows.append((digest, len(pack), len(data), cut.ref, *labels, cut.line, storable(cut.timestamp)))
        pack += data
        if len(pack) >= _PACK_BYTES:
            flush()
    if rows:
        flush()


def cuts_after(db: sqlite3.Connection, last_id: int) -> Iterator[tuple[int, str, Cut]]:
    """The id, scope and content of each text archived after `last_id`, oldest first. Ids are never reused."""
    reader = CutReader(db)
    sql = f"SELECT id, scope, blob, start, size, {_COLUMNS} FROM cuts WHERE id > ? AND kind != ? ORDER BY id"
    for cut_id, scope, *row in db.execute(sql, (last_id, FOLD)).fetchall():
        yield cut_id, scope, reader.of_row(*row)


class CutReader:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._blob, self._data = 0, b""

    def find(self, ref: str) -> Cut | None:
        sql = f"SELECT blob, start, size, {_COLUMNS} FROM cuts WHERE ref = ?"
        row = self._db.execute(sql, (storable(ref),)).fetchone()
        return self.of_row(*row) if row else None

    def of_row(self, blob: int, start: int, size: int, *fields: str) -> Cut:
        if blob != self._blob:
            self._blob, self._data = blob, get_blob(self._db, blob)
        return Cut._make((self._data[start : start + size].decode(errors="surrogatepass"), *fields))

    def text(self, ref: str) -> str:
        """What a marker stands for: one text, or each text of some folded steps under a heading."""
        cut = self.find(ref)
        if cut is None:
            raise NotFoundError(f"nothing is archived under {ref}; it has expired, or is in another store")
        if cut.kind != FOLD:
            return cut.text
        sections = []
        pending = json.loads(cut.text)["texts"][::-1]
        while pending:
            heading, inner_ref = pending.pop()
            inner = self.find(inner_ref)
            if inner and inner.kind == FOLD:
                pending += json.loads(inner.text)["texts"][::-1]
            else:
                sections.append(f"--- {heading}\n{inner.text if inner else '(expired)'}")
        return "\n\n".join(sections)


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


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
