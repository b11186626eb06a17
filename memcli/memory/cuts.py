"""The archive's texts, which markers refer to, and the compressed blobs that hold them and the original files."""

import hashlib
import json
from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache, partial
from pathlib import PurePath
from typing import NamedTuple

import zstandard

from memcli.errors import NotFoundError, StoreError
from memcli.jsonfile.values import strings, try_parse
from memcli.memory.database import Connection, storable
from memcli.memory.store import Store
from memcli.model.markers import (
    GAP,
    QUOTE,
    RECORD,
    REF_DIGITS,
    digest_body,
    find_cut,
    find_digest,
    notice,
    split_notes,
    without_notes,
)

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


class Section(NamedTuple):
    heading: str
    ref: str
    text: str
    has_expired: bool = False
    """Whether it is gone, or a text that it was made from is."""


def ref_of(text: str) -> str:
    """The reference of a text: its SHA-256, as a decimal number of fixed length."""
    return f"{int.from_bytes(hashlib.sha256(_bytes(text)).digest()) % 10**REF_DIGITS:0{REF_DIGITS}}"


def refs_in(cut: Cut) -> list[str]:
    """The references that `show` may follow from it."""
    if cut.kind == FOLD:
        return [ref for _, ref in json.loads(cut.text)["texts"]]
    markers = (find_cut(cut.text), find_digest(cut.text))
    refs = [*(marker[1] for marker in markers if marker), *(note.ref for note in split_notes(cut.text)[1])]
    return [ref for ref in refs if ref]


def unneeded_cuts(db: Connection, before: str, scopes: Collection[str]) -> list[int]:
    """The ids of the scopes' cuts that were last used before that time, and that no cut which stays leads to."""
    readers = list(scopes)
    if any(PurePath(scope).is_absolute() for scope in scopes):
        readers += (
            scope for (scope,) in db.execute("SELECT DISTINCT scope FROM cuts") if PurePath(scope).is_absolute()
        )
    is_reader, listed = db.among("scope", readers)
    sql = f"SELECT id, used, scope, blob, start, size, {_COLUMNS} FROM cuts WHERE {is_reader} ORDER BY id"
    old: dict[str, dict[str, int]] = {}
    rows, pending = {}, []
    for cut_id, used, scope, blob, start, size, ref, *labels in db.execute(sql, (listed,)):
        rows[cut_id] = (scope, blob, start, size, ref, *labels)
        if used < before and scope in scopes:
            old.setdefault(ref, {})[scope] = cut_id
        else:
            pending.append(cut_id)
    reader = CutReader(db)
    while old and pending:
        scope, *row = rows[pending.pop()]
        for ref in refs_in(reader.of_row(*row)):
            owners = old.get(ref, {})
            pending += [owners.pop(owner) for owner in list(owners) if _may_open(scope, owner)]
    return [cut_id for owners in old.values() for cut_id in owners.values()]


def _may_open(scope: str, owner: str) -> bool:
    """Projects open each other's cuts. A user's own scope is apart, but in doubt a cut is kept."""
    return scope == owner or (PurePath(scope).is_absolute() and PurePath(owner).is_absolute())


def delete_cuts(db: Connection, ids: Collection[int]) -> set[str]:
    """Returns the scopes that they were in. Needs a transaction that `removes`."""
    is_given, given = db.among("id", ids)
    gone = db.execute(f"SELECT scope, ref, blob FROM cuts WHERE {is_given}", (given,)).fetchall()
    db.execute(f"DELETE FROM cuts WHERE {is_given}", (given,))
    db.executemany("DELETE FROM private_cuts WHERE scope = ? AND ref = ?", [(scope, ref) for scope, ref, _ in gone])
    packs = {blob for *_, blob in gone}
    for blob in sorted(packs):
        _repack(db, blob)
    delete_unused_blobs(db, packs)
    return {scope for scope, *_ in gone}


def _repack(db: Connection, blob: int) -> None:
    """Cuts share blobs, and a deleted text must not live on beside one that stays."""
    ranges = db.execute("SELECT DISTINCT start, size FROM cuts WHERE blob = ? ORDER BY start, size", (blob,)).fetchall()
    if not ranges:
        return
    old, new, moves = get_blob(db, blob), bytearray(), []
    for start, size in ranges:
        moves.append((len(new), blob, start, size))
        new += old[start : start + size]
    if new != old:
        packed = put_blob(db, bytes(new))
        sql = "UPDATE cuts SET blob = ?, start = ? WHERE blob = ? AND start = ? AND size = ?"
        db.executemany(sql, [(packed, *move) for move in moves])


def put_cuts(db: Connection, cuts: Iterable[Cut], store: Store, now: str) -> None:
    """Add the cuts that the store's scope does not have yet, and mark the others as used now. Needs a transaction."""
    by_ref: dict[str, Cut] = {}
    for cut in cuts:
        by_ref.setdefault(cut.ref, cut)
    is_given, given = db.among("ref", by_ref)
    digests = {ref: hashlib.sha256(_bytes(cut.text)).digest() for ref, cut in by_ref.items()}
    for ref, digest in db.execute(f"SELECT DISTINCT ref, sha256 FROM cuts WHERE {is_given}", (given,)).fetchall():
        if digest != digests[ref]:
            raise StoreError(f"two different texts have the reference {ref}")
    own = (store.scope, given)
    known = {ref for (ref,) in db.execute(f"SELECT ref FROM cuts WHERE scope = ? AND {is_given}", own)}
    if known:
        db.execute(f"UPDATE cuts SET used = ? WHERE scope = ? AND {is_given}", (now, *own))
    new = [cut for cut in by_ref.values() if cut.ref not in known]
    add_cuts(db, store.scope, ((cut, now) for cut in new))
    if not store.is_named:
        db.execute(f"DELETE FROM private_cuts WHERE scope = ? AND {is_given}", own)
    elif PurePath(store.scope).is_absolute():
        sql = "INSERT INTO private_cuts VALUES (?, ?) ON CONFLICT DO NOTHING"
        db.executemany(sql, [(store.scope, cut.ref) for cut in new])


def add_cuts(db: Connection, scope: str, cuts: Iterable[tuple[Cut, str]]) -> None:
    """Each is new to the scope, and comes with the time of its last use."""
    pack = bytearray()
    rows: list[tuple[object, ...]] = []

    def flush() -> None:
        blob = put_blob(db, bytes(pack))
        sql = f"INSERT INTO cuts (blob, scope, used, sha256, start, size, {_COLUMNS}) VALUES (?{', ?' * 12})"
        db.executemany(sql, [(blob, scope, *row) for row in rows])
        pack.clear()
        rows.clear()

    for cut, used in cuts:
        data = _bytes(cut.text)
        place = (hashlib.sha256(data).digest(), len(pack), len(data))
        labels = (storable(label) for label in (cut.kind, cut.role, cut.tool, cut.source))
        rows.append((used, *place, cut.ref, *labels, cut.line, storable(cut.timestamp)))
        pack += data
        if len(pack) >= _PACK_BYTES:
            flush()
    if rows:
        flush()


def all_cuts(db: Connection, scope: str) -> Iterator[tuple[Cut, str]]:
    """Oldest first, each with the time of its last use."""
    reader = CutReader(db, scope)
    sql = f"SELECT used, blob, start, size, {_COLUMNS} FROM cuts WHERE scope = ? ORDER BY id"
    for used, *row in db.execute(sql, (scope,)).fetchall():
        yield reader.of_row(*row), used


def cuts_after(db: Connection, scope: str, last_id: int) -> Iterator[tuple[int, Cut]]:
    """The id and content of each text that a scope archived after `last_id`, oldest first, less excerpts of others."""
    reader = CutReader(db, scope)
    sql = f"SELECT id, blob, start, size, {_COLUMNS} FROM cuts WHERE id > ? AND scope = ? AND kind != ? ORDER BY id"
    for cut_id, *row in db.execute(sql, (last_id, scope, FOLD)).fetchall():
        if not reader.earlier_ref(cut := reader.of_row(*row)):
            yield cut_id, cut


class CutReader:
    """Reads the cuts of one scope, or with None those of every project. A user's own scope has to be named."""

    def __init__(self, db: Connection, scope: str | None = None) -> None:
        self._db, self._scope = db, scope
        self._blob = lru_cache(8)(partial(get_blob, db))

    def find(self, ref: str) -> Cut | None:
        if self._scope is not None:
            sql = f"SELECT blob, start, size, {_COLUMNS} FROM cuts WHERE ref = ? AND scope = ?"
            rows = self._db.execute(sql, (storable(ref), self._scope)).fetchall()
        else:
            sql = f"""SELECT scope, blob, start, size, {_COLUMNS} FROM cuts WHERE ref = ?
                AND NOT EXISTS (SELECT 1 FROM private_cuts WHERE scope = cuts.scope AND ref = cuts.ref) ORDER BY id"""
            rows = [row for scope, *row in self._db.execute(sql, (storable(ref),)) if PurePath(scope).is_absolute()]
        return self.of_row(*rows[0]) if rows else None

    def of_row(self, blob: int, start: int, size: int, *fields: str) -> Cut:
        return Cut._make((self._blob(blob)[start : start + size].decode(errors="surrogatepass"), *fields))

    def sections(self, ref: str) -> list[Section]:
        """What a marker stands for: one text with no heading, or each text of some folded steps."""
        if self.find(ref) is None:
            raise NotFoundError(f"nothing is archived under {ref}; it has expired, or is in another store or scope")
        sections: list[Section] = []
        pending = [("", ref)]
        while pending:
            heading, own_ref = pending.pop()
            cut = self.find(own_ref)
            if cut and cut.kind == FOLD:
                pending += json.loads(cut.text)["texts"][::-1]
                continue
            if cut is None:
                sections.append(Section(heading, own_ref, "(expired)", has_expired=True))
                continue
            own, notes = split_notes(cut.text)
            noted = [note.ref for note in notes if note.ref and self.find(note.ref)]
            earlier = self.earlier_ref(cut)
            if earlier is None and (own or len(noted) < len(notes)):
                has_expired = not all(map(self.find, refs_in(cut)))
                sections.append(Section(heading, own_ref, own if len(noted) == len(notes) else cut.text, has_expired))
                # A summary, or a digest of the first release, is in other words than what it stands for.
                marker = find_digest(cut.text)
                earlier = marker[1] if marker and marker[1] and self.find(marker[1]) else None
            pending += [(heading, noted_ref) for noted_ref in reversed(noted)]
            pending += [(heading, earlier)] if earlier else []
        return sections

    def earlier_ref(self, cut: Cut) -> str | None:
        """If the text is an excerpt or a digest of ours, the reference of what it was made from.

        A marker alone proves nothing, since a model can imitate one. The text must be found in the earlier one.
        """
        marker = find_cut(cut.text) or find_digest(cut.text)
        if not (marker and marker[1] and (earlier := self.find(marker[1]))):
            return None
        if earlier.kind != FOLD:
            kept = cut.text[: marker.start()].removeprefix(notice("")) + without_notes(cut.text)[marker.end() :]
            return marker[1] if all(piece.strip() in earlier.text for piece in kept.split(GAP)) else None
        texts = [inner.text for _, ref in json.loads(earlier.text)["texts"] if (inner := self.find(ref))]
        whole = "\n".join([*texts, *(text for own in texts if "\\" in own for _, text in strings(try_parse(own)))])
        rows = digest_body(cut.text).split("\n")
        said = [piece for row in rows if not row.startswith((RECORD, QUOTE)) for piece in row.split(GAP)]
        # A few quoted lines are worded by memcli, such as those of a to-do list.
        quoted = [row.removeprefix(QUOTE).replace(GAP, "").strip() in whole for row in rows if row.startswith(QUOTE)]
        return marker[1] if all(piece.strip() in whole for piece in said) and 2 * sum(quoted) >= len(quoted) else None


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def put_blob(db: Connection, data: bytes) -> int:
    digest = hashlib.sha256(data).digest()
    find = "SELECT id FROM blobs WHERE sha256 = ?"
    if row := db.execute(find, (digest,)).fetchone():
        return int(row[0])
    # A writer of another scope may be adding the same bytes.
    sql = "INSERT INTO blobs (sha256, codec, data) VALUES (?, ?, ?) ON CONFLICT DO NOTHING"
    db.execute(sql, (digest, _CODEC, zstandard.compress(data, 1)))
    return int(db.execute(find, (digest,)).fetchone()[0])


def delete_unused_blobs(db: Connection, blobs: Iterable[int]) -> None:
    """Those of them that no cut and no original needs. Needs a transaction that `removes`."""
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
