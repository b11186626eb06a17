"""The store's table of facts. Whatever writes to it needs a transaction."""

import json
import os
import re
from collections.abc import Iterable, Sequence

from memcli.memory.database import Connection, marks
from memcli.memory.facts.fact import BY_AGENT, BY_SUMMARIZER, CHECKPOINT_TAGS, Fact, author_of, fingerprint
from memcli.memory.facts.summary import summary_text
from memcli.memory.revisions import revise
from memcli.system.times import now

Scopes = Sequence[str]
"""Scopes that share their facts, as `scopes_of` lists them."""

_COLUMNS = ", ".join(Fact._fields)
_NOT_ADOPTED = (BY_AGENT, BY_SUMMARIZER)
"""A fact with one of these sources keeps it when the user stores the same text. The user gets a fact of their own."""


def select(db: Connection, condition: str, *values: object) -> list[Fact]:
    """The facts that meet an SQL condition, in the order in which they were stored."""
    rows = map(Fact._make, db.execute(f"SELECT {_COLUMNS} FROM facts WHERE {condition} ORDER BY id", values))
    return [row._replace(tags=tuple(json.loads(str(row.tags))), pinned=bool(row.pinned)) for row in rows]


def within(db: Connection, scopes: Scopes, condition: str = "TRUE", *values: object) -> list[Fact]:
    return select(db, f"scope IN ({marks(scopes)}) AND {condition}", *scopes, *values)


def current(db: Connection, scopes: Scopes) -> list[Fact]:
    found = within(db, scopes, "superseded IS NULL AND folded_into IS NULL")
    return [fact for fact in found if fact.status == "current"]


def lasting(db: Connection, scopes: Scopes) -> list[Fact]:
    """The current facts that someone meant to last.

    A summary is worded afresh, because one that an earlier release stored may quote facts that were only guessed.
    """
    summaries, facts = summary_ids(db, scopes), []
    for fact in current(db, scopes):
        if fact.id in summaries and fact.source != BY_SUMMARIZER:
            facts.append(fact._replace(text=summary_text(originals(db, fact.id))))
        elif author_of(fact) != "guess":
            facts.append(fact)
    return facts


def outdated(db: Connection, scope: str) -> list[int]:
    """The ids of the facts that are superseded or expired."""
    sql = """SELECT id FROM facts WHERE scope = ? AND coalesce(superseded, expires) IS NOT NULL
        AND (superseded IS NOT NULL OR expires <= ?)"""
    return [number for (number,) in db.execute(sql, (scope, now()))]


def note_change(db: Connection) -> str:
    """Returns the edition that the facts have once this transaction is committed."""
    db.edition = db.edition or os.urandom(12).hex()
    return db.edition


def insert(db: Connection, scopes: Scopes, fact: Fact) -> Fact:
    """Store a fact. Under a key the value that is dated last is current, so importing an old one only adds history."""
    if fact.key and not fact.superseded:
        for rival in holding(db, scopes, fact.key):
            if rival.created > fact.created:
                fact = fact._replace(superseded=rival.created)
            else:
                retire(db, rival, fact.created)
    return append(db, fact)


def append(db: Connection, fact: Fact) -> Fact:
    """Store a fact just as it is, under a new id."""
    note_change(db)
    columns = {**fact._asdict(), "tags": json.dumps(fact.tags), "fingerprint": fingerprint(fact.text)}
    del columns["id"]
    row = list(columns.values())
    new_id = db.insert(f"INSERT INTO facts ({', '.join(columns)}) VALUES ({marks(row)})", row)
    return fact._replace(id=new_id)


def relabel(db: Connection, fact: Fact) -> Fact:
    """Save what can change about a fact while its text stays."""
    if select(db, "id = ?", fact.id) == [fact]:
        return fact
    note_change(db)
    revise(db, "facts", fact.scope)
    sql = "UPDATE facts SET kind = ?, tags = ?, pinned = ?, created = ?, expires = ?, source = ?, line = ? WHERE id = ?"
    labels = (fact.kind, json.dumps(fact.tags), fact.pinned, fact.created, fact.expires, fact.source, fact.line)
    db.execute(sql, (*labels, fact.id))
    return fact


def remember(db: Connection, scopes: Scopes, fact: Fact) -> Fact:
    """Insert a fact of the user's. If it is current already, it gets the new labels and expiry, and becomes theirs."""
    for known in copies(db, scopes, fact.text):
        is_same = known.text == fact.text and fact.key in (None, known.key)
        if is_same and known.status == "current" and known.source not in _NOT_ADOPTED:
            return relabel(db, _adopted(known, fact))
    if fact.key:
        for old in holding(db, scopes, fact.key):
            fact = _succeeding(old, fact)
    return insert(db, scopes, fact)


def _adopted(known: Fact, said: Fact) -> Fact:
    """A known fact as it stands once the user has `said` it again."""
    return known._replace(
        kind=_kind_after(known, said),
        tags=tuple(dict.fromkeys(_given_tags(known) + said.tags)),
        pinned=known.pinned or said.pinned,
        created=said.created if known.source else known.created,
        expires=said.expires or known.expires,
        source=None,
        line=None,
    )


def _succeeding(old: Fact, new: Fact) -> Fact:
    """A key's new value, with the labels that it takes over from the old one."""
    return new._replace(
        kind=_kind_after(old, new),
        tags=new.tags or _given_tags(old),
        pinned=new.pinned or old.pinned,
        # What is said now holds, even against a value that a wrong clock dated later.
        created=max(new.created, old.created),
    )


def _kind_after(old: Fact, new: Fact) -> str:
    """`fact` is the default kind, so it does not replace a kind that someone chose."""
    return old.kind if new.kind == "fact" else new.kind


def _given_tags(fact: Fact) -> tuple[str, ...]:
    """A fact's tags, without those by which memcli noted where it came from."""
    if not fact.source:
        return fact.tags
    return tuple(tag for tag in fact.tags if tag not in (*CHECKPOINT_TAGS, BY_AGENT))


def copies(db: Connection, scopes: Scopes, text: str) -> list[Fact]:
    """The facts that say the same, history included."""
    return within(db, scopes, "fingerprint = ?", fingerprint(text))


def holding(db: Connection, scopes: Scopes, key: str) -> list[Fact]:
    return within(db, scopes, "key = ? AND superseded IS NULL", key)


def retire(db: Connection, fact: Fact, moment: str) -> None:
    """Make a fact history, as of that moment."""
    note_change(db)
    db.execute("UPDATE facts SET superseded = ? WHERE id = ?", (moment, fact.id))


def retire_now(db: Connection, fact: Fact) -> None:
    """Make a fact history. If a wrong clock has dated it in the future, it ends as soon as it begins."""
    retire(db, fact, max(now(), fact.created))


def lineage(db: Connection, scopes: Scopes, name: str) -> list[Fact]:
    """Every value of a key, or of the fact with this id. A key wins over an id that reads the same."""
    if found := within(db, scopes, "key = ?", name):
        return found
    number = re.fullmatch(r"#?\s*([0-9]{1,18})\s*", name)
    found = within(db, scopes, "id = ?", int(number[1])) if number else []
    if found and found[0].key:
        return lineage(db, scopes, found[0].key)
    return found


def erase(db: Connection, facts: list[Fact]) -> list[Fact]:
    """Delete facts and the originals of any summary among them, and rewrite the summaries that quoted them."""
    erased = {gone.id: gone for fact in facts for gone in (*originals(db, fact.id), fact)}
    db.executemany("DELETE FROM facts WHERE id = ?", ((number,) for number in erased))
    for scope in {fact.scope for fact in erased.values()}:
        note_change(db)
        revise(db, "facts", scope)
    for summary in {fact.folded_into for fact in facts if fact.folded_into}:
        rewrite_summary(db, summary)
    return list(erased.values())


def forgotten(db: Connection, scopes: Scopes) -> set[bytes]:
    """The fingerprints of the texts that the user has forgotten."""
    return {row[0] for row in db.execute(f"SELECT fingerprint FROM forgotten WHERE scope IN ({marks(scopes)})", scopes)}


def add_forgotten(db: Connection, scope: str, fingerprints: Iterable[bytes]) -> None:
    db.executemany("INSERT INTO forgotten VALUES (?, ?) ON CONFLICT DO NOTHING", ((scope, one) for one in fingerprints))


def set_folded(db: Connection, summary_and_fact_ids: Iterable[tuple[int, int]]) -> None:
    db.executemany("UPDATE facts SET folded_into = ? WHERE id = ?", summary_and_fact_ids)


def summary_ids(db: Connection, scopes: Scopes, condition: str = "TRUE") -> set[int]:
    """The ids of the summaries that stand for a fact which meets an SQL condition."""
    sql = f"SELECT DISTINCT folded_into FROM facts WHERE folded_into > 0 AND scope IN ({marks(scopes)}) AND {condition}"
    return {summary for (summary,) in db.execute(sql, scopes)}


def refresh_summaries(db: Connection, scopes: Scopes) -> None:
    """Take each superseded fact out of its summary.

    A summary that was withdrawn itself only loses its wording, and goes back to quoting its facts.
    """
    is_withdrawn = "EXISTS (SELECT 1 FROM facts AS own WHERE own.id = facts.folded_into AND own.superseded IS NOT NULL)"
    for summary in summary_ids(db, scopes, f"(superseded IS NOT NULL OR {is_withdrawn})"):
        db.execute("UPDATE facts SET folded_into = NULL WHERE folded_into = ? AND superseded IS NOT NULL", (summary,))
        rewrite_summary(db, summary)


def originals(db: Connection, summary: int) -> list[Fact]:
    return sorted(select(db, "folded_into = ?", summary), key=lambda fact: fact.created)


def rewrite_summary(db: Connection, summary: int, wording: str | None = None) -> None:
    """Give a summary a model's `wording`, or else have it quote its originals. If it has none left, delete it.

    Every change to the originals calls this without a wording, so a model's wording never outlives what it tells of.
    """
    note_change(db)
    facts = originals(db, summary)
    if not facts:
        db.execute("DELETE FROM facts WHERE id = ?", (summary,))
        return
    text, source = (wording, BY_SUMMARIZER) if wording else (summary_text(facts), None)
    sql = "UPDATE facts SET text = ?, fingerprint = ?, created = ?, source = ?, superseded = NULL WHERE id = ?"
    db.execute(sql, (text, fingerprint(text), facts[-1].created, source, summary))
