"""The store's table of facts. Whatever writes to it needs a transaction."""

import json
import sqlite3
from collections.abc import Iterable

from memcli.memory.facts.fact import BY_AGENT, Fact
from memcli.system.times import now

_COLUMNS = ", ".join(Fact._fields)
_SUMMARY_FACTS = 20
_SUMMARY_CHARS_PER_FACT = 80


def select(db: sqlite3.Connection, condition: str, *values: object) -> list[Fact]:
    """The facts that meet an SQL condition, in the order in which they were stored."""
    rows = map(Fact._make, db.execute(f"SELECT {_COLUMNS} FROM facts WHERE {condition} ORDER BY id", values))
    return [row._replace(tags=tuple(json.loads(str(row.tags))), pinned=bool(row.pinned)) for row in rows]


def current(db: sqlite3.Connection, scope: str) -> list[Fact]:
    found = select(db, "scope = ? AND superseded IS NULL AND folded_into IS NULL", scope)
    return [fact for fact in found if fact.status == "current"]


def outdated(db: sqlite3.Connection, scope: str) -> list[int]:
    """The ids of the facts that are superseded or expired."""
    sql = """SELECT id FROM facts WHERE scope = ? AND coalesce(superseded, expires) IS NOT NULL
        AND (superseded IS NOT NULL OR expires <= ?)"""
    return [number for (number,) in db.execute(sql, (scope, now()))]


def insert(db: sqlite3.Connection, fact: Fact) -> Fact:
    """Under a key the value that is dated last is current, so a late import of an old one is only history."""
    if fact.key and not fact.superseded:
        for rival in holding(db, fact.scope, fact.key):
            if rival.created > fact.created:
                fact = fact._replace(superseded=rival.created)
            else:
                db.execute("UPDATE facts SET superseded = ? WHERE id = ?", (fact.created, rival.id))
    row = (*fact[1:4], json.dumps(fact.tags), *fact[5:], _fingerprint(fact.text))
    sql = f"INSERT INTO facts ({_COLUMNS}, fingerprint) VALUES (NULL{', ?' * len(row)})"
    return fact._replace(id=db.execute(sql, row).lastrowid or 0)


def remember(db: sqlite3.Connection, fact: Fact) -> Fact:
    """Insert a fact, or if it is current already, give it the new labels and expiry."""
    for known in copies(db, fact):
        is_same = known.text == fact.text and fact.key in (None, known.key) and known.source != BY_AGENT
        if known.status == "current" and is_same:
            kind = known.kind if fact.kind == "fact" else fact.kind
            tags = json.dumps(list(dict.fromkeys(known.tags + fact.tags)))
            sql = "UPDATE facts SET kind = ?, tags = ?, pinned = ?, expires = ? WHERE id = ?"
            db.execute(sql, (kind, tags, known.pinned or fact.pinned, fact.expires or known.expires, known.id))
            return select(db, "id = ?", known.id)[0]
    rivals = holding(db, fact.scope, fact.key) if fact.key else []
    for rival in rivals:  # What is said now holds, even against a value that a wrong clock dated later.
        kind = rival.kind if fact.kind == "fact" else fact.kind
        fact = fact._replace(kind=kind, tags=fact.tags or rival.tags, pinned=fact.pinned or rival.pinned)
        fact = fact._replace(created=max(fact.created, rival.created))
    return insert(db, fact)


def copies(db: sqlite3.Connection, fact: Fact) -> list[Fact]:
    """The facts of the same scope that say the same, history included."""
    return select(db, "scope = ? AND fingerprint = ?", fact.scope, _fingerprint(fact.text))


def is_news(db: sqlite3.Connection, fact: Fact, is_dated: bool) -> bool:
    """Whether a checkpoint should add a fact: it is neither known nor forgotten, or a key is back at an old value."""

    def is_said_again(known: Fact) -> bool:
        if not known.superseded:
            return False
        if known.source == fact.source:
            return (fact.line or 0) > (known.line or 0)
        return is_dated and fact.created > known.superseded  # Or else the file may be a copy.

    sql = "SELECT 1 FROM forgotten WHERE scope = ? AND fingerprint = ?"
    is_forgotten = db.execute(sql, (fact.scope, _fingerprint(fact.text))).fetchone()
    return not is_forgotten and all(map(is_said_again, copies(db, fact)))


def retire(db: sqlite3.Connection, scope: str, key: str, source: str) -> None:
    """End the value that `source` gave to a key, with nothing in its place."""
    sql = "UPDATE facts SET superseded = ? WHERE scope = ? AND key = ? AND superseded IS NULL AND source = ?"
    db.execute(sql, (now(), scope, key, source))


def lineage(db: sqlite3.Connection, scope: str, name: str) -> list[Fact]:
    """Every value of a key, or of the fact with this id. A key wins over an id that reads the same."""
    if found := select(db, "scope = ? AND key = ?", scope, name):
        return found
    found = select(db, "scope = ? AND id = ?", scope, name.removeprefix("#"))
    return lineage(db, scope, found[0].key) if found and found[0].key else found


def erase(db: sqlite3.Connection, facts: list[Fact]) -> list[Fact]:
    """Delete facts and the originals of any summary among them, and rewrite the summaries that quoted them."""
    erased = [gone for fact in facts for gone in (*select(db, "folded_into = ?", fact.id), fact)]
    for fact in erased:
        db.execute("DELETE FROM facts WHERE id = ?", (fact.id,))
        db.execute("INSERT OR IGNORE INTO forgotten VALUES (?, ?)", (fact.scope, _fingerprint(fact.text)))
    for summary in {fact.folded_into for fact in facts if fact.folded_into}:
        _rewrite_summary(db, summary)
    return erased


def fold(db: sqlite3.Connection, scope: str, most: int) -> list[Fact]:
    """Fold the oldest unpinned facts into the scope's one summary, until `most` facts are current."""
    facts = current(db, scope)
    summaries = {row[0] for row in db.execute("SELECT folded_into FROM facts WHERE scope = ?", (scope,))}
    summary = next((fact for fact in facts if fact.id in summaries), None)
    loose = sorted((fact for fact in facts if not fact.pinned and fact.id not in summaries), key=lambda f: f.created)
    folded = loose[: len(facts) - most + (summary is None)] if len(facts) > most else []
    if not folded or (summary is None and len(folded) == 1):  # A summary of one fact saves nothing.
        return []
    summary = summary or insert(db, Fact(0, "", "episode", scope=scope, created=folded[-1].created))
    set_folded(db, ((summary.id, fact.id) for fact in folded))
    _rewrite_summary(db, summary.id)
    return [fact._replace(folded_into=summary.id) for fact in folded]


def set_folded(db: sqlite3.Connection, summary_and_fact_ids: Iterable[tuple[int, int]]) -> None:
    db.executemany("UPDATE facts SET folded_into = ? WHERE id = ?", summary_and_fact_ids)


def refresh_summaries(db: sqlite3.Connection, scope: str) -> None:
    """A summary must stop quoting a value once a newer one holds its key."""
    sql = "SELECT DISTINCT folded_into FROM facts WHERE folded_into > 0 AND +scope = ? AND superseded IS NOT NULL"
    for (summary,) in db.execute(sql, (scope,)).fetchall():
        db.execute("UPDATE facts SET folded_into = NULL WHERE folded_into = ? AND superseded IS NOT NULL", (summary,))
        _rewrite_summary(db, summary)


def _rewrite_summary(db: sqlite3.Connection, summary: int) -> None:
    from textwrap import shorten

    originals = sorted(select(db, "folded_into = ?", summary), key=lambda fact: fact.created)
    if not originals:
        db.execute("DELETE FROM facts WHERE id = ?", (summary,))
        return
    # A summary has no expiry of its own, so it does not quote what has one.
    quoted = [fact for fact in originals if not fact.expires][-_SUMMARY_FACTS:]
    texts = ("(by the agent) " * (BY_AGENT in (fact.source, *fact.tags)) + fact.text for fact in quoted)
    gists = "; ".join(shorten(text, _SUMMARY_CHARS_PER_FACT, placeholder="…").rstrip(".") for text in texts)
    text = f"Older facts ({len(originals)}, whole in `memcli recall`): {gists}"
    sql = "UPDATE facts SET text = ?, fingerprint = ?, created = ? WHERE id = ?"
    db.execute(sql, (text, _fingerprint(text), originals[-1].created, summary))


def holding(db: sqlite3.Connection, scope: str, key: str) -> list[Fact]:
    return select(db, "scope = ? AND key = ? AND superseded IS NULL", scope, key)


def _fingerprint(text: str) -> bytes:
    """The same for texts that differ only in case, spacing or the final stop."""
    from hashlib import sha256

    return sha256(" ".join(text.casefold().split()).rstrip(".!").encode()).digest()
