"""The archive's cuts: the whole texts that markers refer to."""

import hashlib
import json
from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache, partial
from typing import NamedTuple

from memcli.errors import NotFoundError, StoreError
from memcli.jsonfile.values import strings, try_parse
from memcli.memory.blobs import delete_unused_blobs, get_blob, put_blob
from memcli.memory.database import Connection, marks, storable
from memcli.memory.store import Store, may_be_project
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
    """Whether this text has left the archive, or an earlier text that it was cut from has."""


def ref_of(text: str) -> str:
    """The reference of a text: its SHA-256, as a decimal number of fixed length."""
    return f"{int.from_bytes(hashlib.sha256(_bytes(text)).digest()) % 10**REF_DIGITS:0{REF_DIGITS}}"


def refs_in(cut: Cut) -> list[str]:
    """The references that `show` may follow from a cut."""
    if cut.kind == FOLD:
        return [ref for _, ref in json.loads(cut.text)["texts"]]
    markers = (find_cut(cut.text), find_digest(cut.text))
    refs = [*(marker[1] for marker in markers if marker), *(note.ref for note in split_notes(cut.text)[1])]
    return [ref for ref in refs if ref]


def unneeded_cuts(db: Connection, before: str, scopes: Collection[str]) -> list[int]:
    """The ids of the scopes' cuts that were last used before that time, and that no cut which stays leads to."""
    readers = list(scopes)
    if any(map(may_be_project, scopes)):
        readers += [scope for (scope,) in db.execute("SELECT DISTINCT scope FROM cuts") if may_be_project(scope)]
    is_reader, listed = db.among("scope", readers)
    sql = f"SELECT id, used, scope, blob, start, size, {_COLUMNS} FROM cuts WHERE {is_reader} ORDER BY id"
    old: dict[str, dict[str, int]] = {}  # The id of each old cut, by its reference and then its scope.
    rows = {}
    pending = []  # The cuts that stay, and whose references have not been followed yet.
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
            for owner in list(owners):
                if _may_open(scope, owner):
                    pending.append(owners.pop(owner))
    return [cut_id for owners in old.values() for cut_id in owners.values()]


def _may_open(scope: str, owner: str) -> bool:
    """Whether a marker in `scope` may lead to a cut of `owner`. Projects open each other's cuts.

    A user's name that looks like a project counts as one here, which at worst keeps a cut for longer.
    """
    return scope == owner or (may_be_project(scope) and may_be_project(owner))


def delete_cuts(db: Connection, ids: Collection[int]) -> set[str]:
    """Returns the scopes that the cuts were in. Needs a transaction that `removes`."""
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
    """Move a blob's remaining cuts to a blob that holds nothing else, so that no deleted text lives on beside them."""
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
    elif may_be_project(store.scope):
        sql = "INSERT INTO private_cuts VALUES (?, ?) ON CONFLICT DO NOTHING"
        db.executemany(sql, [(store.scope, cut.ref) for cut in new])


def add_cuts(db: Connection, scope: str, cuts: Iterable[tuple[Cut, str]]) -> None:
    """Insert cuts that the scope does not have yet. Each comes with the time of its last use."""
    pack = bytearray()
    rows: list[tuple[object, ...]] = []

    def flush() -> None:
        blob = put_blob(db, bytes(pack))
        sql = f"INSERT INTO cuts (blob, scope, used, sha256, start, size, {_COLUMNS}) VALUES (?, ?, {marks(rows[0])})"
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
    """A scope's cuts, oldest first, each with the time of its last use."""
    reader = CutReader(db, scope)
    sql = f"SELECT used, blob, start, size, {_COLUMNS} FROM cuts WHERE scope = ? ORDER BY id"
    for used, *row in db.execute(sql, (scope,)).fetchall():
        yield reader.of_row(*row), used


def cuts_after(db: Connection, scope: str, last_id: int) -> Iterator[tuple[int, Cut]]:
    """Each text that a scope archived after `last_id`, with its id, oldest first. Excerpts of others are left out."""
    reader = CutReader(db, scope)
    sql = f"SELECT id, blob, start, size, {_COLUMNS} FROM cuts WHERE id > ? AND scope = ? AND kind != ? ORDER BY id"
    for cut_id, *row in db.execute(sql, (last_id, scope, FOLD)).fetchall():
        cut = reader.of_row(*row)
        if not reader.earlier_ref(cut):
            yield cut_id, cut


class CutReader:
    """Reads the cuts of one scope. With no scope it reads those of every project, and never those of a user."""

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
            rows = [row for scope, *row in self._db.execute(sql, (storable(ref),)) if may_be_project(scope)]
        return self.of_row(*rows[0]) if rows else None

    def of_row(self, blob: int, start: int, size: int, *fields: str) -> Cut:
        return Cut._make((self._blob(blob)[start : start + size].decode(errors="surrogatepass"), *fields))

    def sections(self, ref: str) -> list[Section]:
        """What a marker stands for: one text with no heading, or each text of some folded steps."""
        if self.find(ref) is None:
            raise NotFoundError(f"nothing is archived under {ref}; it has expired, or is in another store or scope")
        sections: list[Section] = []
        pending = [("", ref)]  # A stack, so what is to be shown first goes on last.
        while pending:
            heading, next_ref = pending.pop()
            cut = self.find(next_ref)
            if cut is None:
                sections.append(Section(heading, next_ref, "(expired)", has_expired=True))
            elif cut.kind == FOLD:
                pending += reversed(json.loads(cut.text)["texts"])
            else:
                section, following = self._opened(heading, cut)
                if section:
                    sections.append(section)
                pending += [(heading, following_ref) for following_ref in reversed(following)]
        return sections

    def _opened(self, heading: str, cut: Cut) -> tuple[Section | None, list[str]]:
        """What to show of a cut itself, if anything, and the references of the texts to show after it."""
        body, notes = split_notes(cut.text)
        noted = [note.ref for note in notes if note.ref and self.find(note.ref)]
        if earlier := self.earlier_ref(cut):
            return None, [earlier, *noted]
        can_open_notes = len(noted) == len(notes)
        if can_open_notes and not body:
            return None, noted
        has_expired = not all(map(self.find, refs_in(cut)))
        section = Section(heading, cut.ref, body if can_open_notes else cut.text, has_expired)
        # A summary, or a digest of the first release, is in other words than what it stands for. Both are shown.
        marker = find_digest(cut.text)
        if marker and marker[1] and self.find(marker[1]):
            return section, [marker[1], *noted]
        return section, noted

    def earlier_ref(self, cut: Cut) -> str | None:
        """If the text is an excerpt or a digest of ours, the reference of what it was made from.

        A marker alone proves nothing, since a model can imitate one. The text must be found in the earlier one.
        """
        marker = find_cut(cut.text) or find_digest(cut.text)
        if not (marker and marker[1]):
            return None
        earlier = self.find(marker[1])
        if earlier is None:
            return None
        if earlier.kind == FOLD:
            is_genuine = _is_digest_of(cut.text, self._folded_text(earlier))
        else:
            kept = cut.text[: marker.start()].removeprefix(notice("")) + without_notes(cut.text)[marker.end() :]
            is_genuine = all(piece.strip() in earlier.text for piece in kept.split(GAP))
        return earlier.ref if is_genuine else None

    def _folded_text(self, fold: Cut) -> str:
        """All the texts of some folded steps. A text that is JSON with escapes is there in unescaped form as well."""
        cuts = [self.find(ref) for ref in refs_in(fold)]
        texts = [cut.text for cut in cuts if cut]
        unescaped = [value for text in texts if "\\" in text for _, value in strings(try_parse(text))]
        return "\n".join([*texts, *unescaped])


def _is_digest_of(digest: str, whole: str) -> bool:
    """Whether `whole` has all of the digest's prose, and at least half of the lines that the digest quotes.

    Half is enough because memcli words a few quoted lines itself, such as those of a to-do list.
    """
    rows = digest_body(digest).split("\n")
    prose = [piece for row in rows if not row.startswith((RECORD, QUOTE)) for piece in row.split(GAP)]
    quoted = [row.removeprefix(QUOTE).replace(GAP, "").strip() for row in rows if row.startswith(QUOTE)]
    found = [line for line in quoted if line in whole]
    return all(piece.strip() in whole for piece in prose) and 2 * len(found) >= len(quoted)


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogatepass")
