"""One full-text index. Every read is bounded, so a query costs about the same on any amount of text."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from memcli.memory.database import batches, marks, storable
from memcli.memory.schema import Migrations
from memcli.memory.search.numbering import SOURCE_BITS, all_ids, logged_ids, source_of, spoken_ids
from memcli.memory.search.passages import RUNNING, Passage
from memcli.memory.search.words import tails, term_groups, terms
from memcli.memory.sqlite import SqliteConnection

_POSTINGS = ("spoken", "logged")
"""The two full-text tables. With only one, many log lines could crowd a person's words out of a bounded read."""
_TITLES = "titles"
"""The postings of the sessions' titles, by source."""
_POST = "INSERT INTO {0} (rowid, terms) VALUES (?, ?)"
_UNPOST = "INSERT INTO {0} ({0}, rowid, terms) VALUES ('delete', ?, ?)"
_BATCH = 5000
_RESULT_REACH = 300
"""How many passages may stand between a call and its result. They are the same reply's other calls and results."""
_CACHE_KILOBYTES = 32_768
_SOURCE_ID = f"passages.id >> {SOURCE_BITS}"
_LAST_ID = 2**63 - 1

SCHEMA: Migrations = [
    [
        f"CREATE TABLE passages (id INTEGER PRIMARY KEY, {', '.join(Passage._fields)})",
        # One row for each source: a file, or a table of the store. `state` says how far it was read.
        """CREATE TABLE threads (
            id INTEGER PRIMARY KEY AUTOINCREMENT, name BLOB UNIQUE,
            signature TEXT, state TEXT, title TEXT, is_asking INTEGER
        )""",
        # How many passages hold each term. FTS5 would count by reading them all. The empty term counts every passage.
        "CREATE TABLE terms (term TEXT PRIMARY KEY, passages INTEGER NOT NULL, spoken INTEGER NOT NULL) WITHOUT ROWID",
        "CREATE TABLE tails (tail TEXT, term TEXT, PRIMARY KEY (tail, term)) WITHOUT ROWID",
        "CREATE TABLE vectors (id INTEGER, model TEXT, vector BLOB NOT NULL, PRIMARY KEY (id, model))",
        *(
            f"CREATE VIRTUAL TABLE {name} USING fts5(terms, content='', columnsize=0, tokenize='ascii')"
            for name in (*_POSTINGS, _TITLES)
        ),
    ]
]


class Filter(NamedTuple):
    """Which passages count. An empty field allows all, and a field with several values allows any of them."""

    roles: tuple[str, ...] = ()
    kinds: tuple[str, ...] = ()
    tools: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    since: str = ""
    before: str = ""
    files: tuple[str, ...] = ()
    """The file that holds a passage, or that a cut or a fact was taken from, has to be one of these."""

    def sql(self) -> tuple[str, list[str]]:
        """A condition on the table of passages, empty if all pass, and its parameters."""
        among = "COLLATE NOCASE IN (SELECT value FROM json_each(?))"
        tagged = f"EXISTS (SELECT 1 FROM json_each(nullif(tags, '')) WHERE value {among})"
        lists = {
            f"role {among}": self.roles,
            f"kind {among}": self.kinds,
            f"tool {among}": self.tools,
            tagged: self.tags,
        }
        conditions = {sql: json.dumps(values) for sql, values in lists.items() if values}
        if self.since:
            conditions["timestamp >= ?"] = self.since
        if self.before:
            conditions["timestamp < ?"] = self.before
        if self.files:
            file = f"coalesce(nullif(source, ''), (SELECT CAST(name AS TEXT) FROM threads WHERE id = {_SOURCE_ID}))"
            conditions[f"{file} IN (SELECT value FROM json_each(?))"] = json.dumps(self.files)
        return " AND ".join(conditions), list(conditions.values())


class IndexedSource(NamedTuple):
    id: int
    signature: str
    state: str
    title: str
    is_asking: bool
    """Whether it ends in a call of memcli's that has no result yet."""


_SOURCE_COLUMNS = ", ".join(IndexedSource._fields)


class _Tally:
    """How many spoken and how many logged passages hold each term, and which terms are plain words."""

    def __init__(self) -> None:
        self.spoken, self.logged, self.words = Counter[str](), Counter[str](), set[str]()


class Index:
    """Whatever writes needs a transaction on `db`."""

    def __init__(self, db: SqliteConnection, *, is_saved: bool = True) -> None:
        self.db, self.is_saved = db, is_saved
        db.execute("PRAGMA synchronous = OFF")  # What a power cut damages is rebuilt.
        db.execute(f"PRAGMA cache_size = -{_CACHE_KILOBYTES}")

    def signatures(self) -> dict[bytes, str]:
        return dict(self.db.execute("SELECT name, signature FROM threads"))

    def source(self, name: bytes) -> IndexedSource:
        """The source of this name, which is started if it is new."""
        self.db.execute("INSERT OR IGNORE INTO threads VALUES (NULL, ?, '', '', '', 0)", (name,))
        sql = f"SELECT {_SOURCE_COLUMNS} FROM threads WHERE name = ?"
        return IndexedSource._make(self.db.execute(sql, (name,)).fetchone())

    def sources(self) -> dict[bytes, IndexedSource]:
        rows = self.db.execute(f"SELECT name, {_SOURCE_COLUMNS} FROM threads")
        return {name: IndexedSource._make(fields) for name, *fields in rows}

    def asking_sources(self) -> list[IndexedSource]:
        return list(map(IndexedSource._make, self.db.execute(f"SELECT {_SOURCE_COLUMNS} FROM threads WHERE is_asking")))

    def source_name(self, passage: int) -> bytes:
        row = self.db.execute("SELECT name FROM threads WHERE id = ?", (source_of(passage),)).fetchone()
        return bytes(row[0]) if row else b""

    def save(self, source: IndexedSource) -> None:
        """Note how far a source has been read."""
        sql = "UPDATE threads SET signature = ?, state = ?, is_asking = ? WHERE id = ?"
        self.db.execute(sql, (source.signature, source.state, source.is_asking, source.id))

    def set_title(self, source: IndexedSource, title: str) -> None:
        (old,) = self.db.execute("SELECT title FROM threads WHERE id = ?", (source.id,)).fetchone()
        title = storable(title)
        if title == old:
            return
        self.db.execute("UPDATE threads SET title = ? WHERE id = ?", (title, source.id))
        for text, sql, sign in ((old, _UNPOST, -1), (title, _POST, 1)):
            held = terms(text)
            if held:
                self.db.execute(sql.format(_TITLES), (source.id, " ".join(held)))
                tally = _Tally()
                tally.spoken.update(set(held))
                self._count(tally, sign)

    def drop(self, name: bytes) -> None:
        source = self.source(name)
        self.empty(source)
        self.db.execute("DELETE FROM threads WHERE id = ?", (source.id,))

    def append(self, source: IndexedSource, passages: Iterable[Passage], spacing: int = 1) -> int:
        """Add passages to a source, and return how many there were.

        Their ids are `spacing` apart. Passages whose ids are more than two apart do not count as neighbours.
        """
        added, tally = 0, _Tally()
        numbered = self._numbered(source, map(_storable, passages), spacing)
        sql = f"INSERT INTO passages VALUES (?, {marks(Passage._fields)})"
        for batch in batches(numbered, _BATCH):
            self.db.executemany(sql, [(number, *passage) for number, passage in batch])
            self._post(batch, tally, _POST)
            added += len(batch)
        self._count(tally, 1)
        self.db.executemany("INSERT OR IGNORE INTO tails VALUES (?, ?)", tails(tally.words))
        return added

    def empty(self, source: IndexedSource) -> None:
        tally = _Tally()
        stored = self.passages("id BETWEEN ? AND ?", *all_ids(source.id))
        for batch in batches(stored, _BATCH):
            self._post(batch, tally, _UNPOST)
        self._count(tally, -1)
        self.set_title(source, "")
        for table in ("passages", "vectors"):
            self.db.execute(f"DELETE FROM {table} WHERE id BETWEEN ? AND ?", all_ids(source.id))

    def scrub(self) -> None:
        """Make what was deleted leave the file, as FTS5 and SQLite only mark it. Call it outside a transaction."""
        for name in (*_POSTINGS, _TITLES):
            self.db.execute(f"INSERT INTO {name} ({name}) VALUES ('optimize')")
        self.db.execute("VACUUM")

    def passages(self, condition: str = "", *values: object) -> Iterator[tuple[int, Passage]]:
        for number, *fields in self.db.execute(f"SELECT * FROM passages WHERE {condition or 1}", values):
            yield number, Passage._make(fields)

    def counts(self, wanted: Iterable[str]) -> dict[str, int]:
        """How many passages hold each of these terms, for those that any holds."""
        sql = "SELECT term, passages FROM json_each(?) JOIN terms ON term = value WHERE passages > 0"
        return dict(self.db.execute(sql, (json.dumps(list(wanted)),)))

    def terms_from(self, prefix: str, limit: int) -> dict[str, int]:
        """The first terms that start with `prefix`, with their counts."""
        sql = "SELECT term, passages FROM terms WHERE term >= ? AND term < ? AND passages > 0 LIMIT ?"
        return dict(self.db.execute(sql, (prefix, prefix + "\U0010ffff", limit)))

    def compounds(self, prefix: str, exact: list[str], limit: int) -> list[tuple[str, str]]:
        """The first tails that start with `prefix`, and those that are among `exact`, each with its term."""
        starting = "SELECT tail, term FROM tails WHERE tail >= ? AND tail < ? LIMIT ?"
        among = "SELECT tail, term FROM json_each(?) JOIN tails ON tail = value"
        found = self.db.execute(starting, (prefix, prefix + "\U0010ffff", limit)).fetchall()
        return found + self.db.execute(among, (json.dumps(exact),)).fetchall()

    def spread(self, wanted: Iterable[str]) -> tuple[int, int]:
        """How often these terms are held by spoken passages, and by logged ones."""
        sql = "SELECT total(spoken), total(passages - spoken) FROM json_each(?) JOIN terms ON term = value"
        spoken, logged = self.db.execute(sql, (json.dumps(list(wanted)),)).fetchone()
        return int(spoken), int(logged)

    def matching(
        self, expression: str, allowed: Filter, limits: Sequence[int], among: tuple[str, int] | None = None
    ) -> list[list[int]]:
        """The newest spoken and the newest logged passages that match an FTS5 expression, each up to its limit.

        `among` is a term and a number: only that many of the newest passages with the term are tested.
        """
        condition, values = allowed.sql()
        first, last = self._id_range(allowed)
        found = []
        for name, limit in zip(_POSTINGS, limits, strict=True):
            newest = f"WHERE {name} MATCH ? AND {name}.rowid BETWEEN ? AND ? ORDER BY {name}.rowid DESC LIMIT ?"
            sql = f"SELECT rowid FROM {name} {newest} OFFSET ?"
            start = first
            if among:
                term, most_tested = among
                newest_untested = self.db.execute(sql, (f'"{term}"', first, last, 1, most_tested)).fetchone()
                if newest_untested:
                    start = newest_untested[0] + 1
            join = f"CROSS JOIN passages ON id = {name}.rowid AND {condition}" if condition else ""
            rows = self.db.execute(
                f"SELECT {name}.rowid FROM {name} {join} {newest}", (*values, expression, start, last, limit)
            )
            found.append([number for (number,) in rows])
        return found

    def titled(self, expression: str, limit: int) -> list[int]:
        """The newest sources whose title matches an FTS5 expression."""
        sql = f"SELECT rowid FROM {_TITLES} WHERE {_TITLES} MATCH ? ORDER BY rowid DESC LIMIT ?"
        return [source for (source,) in self.db.execute(sql, (expression, limit))]

    def said_in(self, source: int, allowed: Filter, *, backwards: bool = False) -> Iterator[tuple[int, Passage]]:
        """The first passage of each request and reply of a source."""
        condition, values = allowed.sql()
        said = f"id BETWEEN ? AND ? AND piece = 0 AND kind IN ('task', 'reply') AND {condition or 1}"
        order = "DESC" if backwards else "ASC"
        return self.passages(f"{said} ORDER BY id {order}", *spoken_ids(source), *values)

    def passages_from(self, number: int, spoken: Passage, limit: int) -> list[Passage]:
        """A spoken passage and those after it in its source: first the spoken ones, and then the logged."""
        source = source_of(number)
        ranges = ((number, spoken_ids(source)[1]), (spoken.beside + 1, logged_ids(source)[1]))
        rows = (row for ids in ranges for row in self.passages("id BETWEEN ? AND ? LIMIT ?", *ids, limit))
        return [passage for _, passage in rows][:limit]

    def result_of(self, number: int, call: Passage) -> list[tuple[int, Passage]]:
        """The first passage of a call's result, if it has one. For a polled command, the result in which it ended."""
        near = "id > ? AND id < ? AND kind = 'result' AND call = ? AND verdict != ? ORDER BY id LIMIT 1"

        def first_without(verdict: str) -> list[tuple[int, Passage]]:
            return list(self.passages(near, number, number + _RESULT_REACH, call.call, verdict))

        return first_without(RUNNING) or first_without("")

    def call_of(self, number: int, result: Passage) -> list[tuple[int, Passage]]:
        """The first passage of the call that a result answers, if it has one."""
        last = number - result.piece
        near = "id < ? AND id > ? AND kind = 'call' AND piece = 0 AND call = ? ORDER BY id DESC LIMIT 1"
        return list(self.passages(near, last, last - _RESULT_REACH, result.call))

    def _id_range(self, allowed: Filter) -> tuple[int, int]:
        """Where the allowed passages lie, so that a search of one old session need not walk past all newer ones."""
        sql = "SELECT min(id), max(id) FROM threads WHERE CAST(name AS TEXT) IN (SELECT value FROM json_each(?))"
        if not allowed.files:
            return 0, _LAST_ID
        first, last = self.db.execute(sql, (json.dumps(allowed.files),)).fetchone()
        if first is None:
            return 0, _LAST_ID
        return all_ids(first)[0], all_ids(last)[1]

    def _last_used(self, first: int, last: int) -> int:
        """The highest id that a passage has in this row of ids, or else the start of the row."""
        (highest,) = self.db.execute("SELECT max(id) FROM passages WHERE id BETWEEN ? AND ?", (first, last)).fetchone()
        return highest or first

    def _numbered(
        self, source: IndexedSource, passages: Iterable[Passage], spacing: int
    ) -> Iterator[tuple[int, Passage]]:
        spoken = self._last_used(*spoken_ids(source.id))
        logged = self._last_used(*logged_ids(source.id))
        for passage in passages:
            if passage.is_spoken:
                spoken += spacing
                yield spoken, passage._replace(beside=logged)
            else:
                logged += spacing
                yield logged, passage._replace(beside=spoken)

    def _post(self, batch: list[tuple[int, Passage]], tally: _Tally, sql: str) -> None:
        """Add passages to the full-text tables or take them out, as `sql` says, and add their terms to `tally`."""
        spoken: list[tuple[int, str]] = []
        logged: list[tuple[int, str]] = []
        for number, passage in batch:
            words, others = term_groups(passage.searched)
            rows, counts = (spoken, tally.spoken) if passage.is_spoken else (logged, tally.logged)
            rows.append((number, " ".join(words + others)))
            counts.update({"", *words, *others})
            tally.words.update(words)
        for name, rows in zip(_POSTINGS, (spoken, logged), strict=True):
            self.db.executemany(sql.format(name), rows)

    def _count(self, tally: _Tally, sign: int) -> None:
        """Add a tally to the counts of terms, or with a `sign` of -1 subtract it."""
        sql = """INSERT INTO terms VALUES (?, ?, ?) ON CONFLICT (term)
            DO UPDATE SET passages = passages + excluded.passages, spoken = spoken + excluded.spoken"""
        spoken, logged = tally.spoken, tally.logged
        self.db.executemany(sql, [(term, sign * spoken[term], sign * spoken[term]) for term in sorted(spoken)])
        self.db.executemany(sql, [(term, sign * logged[term], 0) for term in sorted(logged)])
        if sign < 0:
            held = tally.spoken.keys() | tally.logged.keys()
            gone = held - self.counts(held).keys()
            self.db.executemany("DELETE FROM terms WHERE term = ?", ((term,) for term in gone))
            self.db.executemany("DELETE FROM tails WHERE tail = ? AND term = ?", tails(gone))


def _storable(passage: Passage) -> Passage:
    if passage.text.isascii() and passage.tool.isascii() and passage.speaker.isascii() and passage.call.isascii():
        return passage
    return Passage._make(storable(field) if isinstance(field, str) else field for field in passage)
