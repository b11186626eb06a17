"""The store's table of facts. Whatever writes to it needs a transaction."""

import json
import os
import re
from collections.abc import Iterable, Sequence

from memcli.memory.database import Connection, marks
from memcli.memory.facts.fact import BY_AGENT, BY_SUMMARIZER, CHECKPOINT_TAGS, Fact, author_of, fingerprint
from memcli.memory.revisions import revise
from memcli.system.times import now

Scopes = Sequence[str]
"""Those that share their facts; see `scopes_of`."""

_COLUMNS = ", ".join(Fact._fields)
_NOT_ADOPTED = (BY_AGENT, BY_SUMMARIZER)
"""A fact from one of these stays theirs when the user stores the same text."""
_SUMMARY_FACTS = 20
_SUMMARY_CHARS_PER_FACT = 80
_SUMMARY_LABELS = {"agent": "(by the agent) ", "extractor": "(extracted) "}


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
    """The current facts that someone meant to last. A summary that an earlier release wrote may quote others."""
    summaries, facts = summary_ids(db, scopes), []
    for fact in current(db, scopes):
        if fact.id in summaries and fact.source != BY_SUMMARIZER:
            facts.append(fact._replace(text=_summary_text(originals(db, fact.id))))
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
    """Under a key the value that is dated last is current, so a late import of an old one is only history."""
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
    row = (*fact[1:4], json.dumps(fact.tags), *fact[5:], fingerprint(fact.text))
    sql = f"INSERT INTO facts ({', '.join(Fact._fields[1:])}, fingerprint) VALUES ({marks(row)})"
    return fact._replace(id=db.insert(sql, row))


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
        is_same = known.text == fact.text and fact.key in (None, known.key) and known.source not in _NOT_ADOPTED
        if known.status == "current" and is_same:
            labelled = known._replace(
                kind=known.kind if fact.kind == "fact" else fact.kind,
                tags=tuple(dict.fromkeys(_own_tags(known) + fact.tags)),
                pinned=known.pinned or fact.pinned,
                created=fact.created if known.source else known.created,
                expires=fact.expires or known.expires,
            )
            return relabel(db, labelled._replace(source=None, line=None))
    rivals = holding(db, scopes, fact.key) if fact.key else []
    for rival in rivals:  # What is said now holds, even against a value that a wrong clock dated later.
        kind = rival.kind if fact.kind == "fact" else fact.kind
        fact = fact._replace(kind=kind, tags=fact.tags or _own_tags(rival), pinned=fact.pinned or rival.pinned)
        fact = fact._replace(created=max(fact.created, rival.created))
    return insert(db, scopes, fact)


def _own_tags(fact: Fact) -> tuple[str, ...]:
    """Without those that only say how it came out of a transcript."""
    return tuple(tag for tag in fact.tags if not (fact.source and tag in (*CHECKPOINT_TAGS, BY_AGENT)))


def copies(db: Connection, scopes: Scopes, text: str) -> list[Fact]:
    """The facts that say the same, history included."""
    return within(db, scopes, "fingerprint = ?", fingerprint(text))


def holding(db: Connection, scopes: Scopes, key: str) -> list[Fact]:
    return within(db, scopes, "key = ? AND superseded IS NULL", key)


def retire(db: Connection, fact: Fact, moment: str) -> None:
    """From then on the fact is only history."""
    note_change(db)
    db.execute("UPDATE facts SET superseded = ? WHERE id = ?", (moment, fact.id))


def lineage(db: Connection, scopes: Scopes, name: str) -> list[Fact]:
    """Every value of a key, or of the fact with this id. A key wins over an id that reads the same."""
    if found := within(db, scopes, "key = ?", name):
        return found
    number = re.fullmatch(r"#?\s*([0-9]{1,18})\s*", name)
    found = within(db, scopes, "id = ?", int(number[1])) if number else []
    return lineage(db, scopes, found[0].key) if found and found[0].key else found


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


def to_fold(db: Connection, scopes: Scopes, most: int) -> tuple[Fact | None, list[Fact]]:
    """The summary if there is one, and the oldest unpinned facts that have to join it for `most` to be current."""
    facts, summaries = current(db, scopes), summary_ids(db, scopes)
    summary = next((fact for fact in facts if fact.id in summaries), None)
    loose = sorted((fact for fact in facts if not fact.pinned and fact.id not in summaries), key=lambda f: f.created)
    surplus = len(facts) - most
    if surplus <= 0:
        return summary, []
    if summary:
        return summary, loose[:surplus]
    # The new summary takes a place too, and a summary of one fact saves nothing.
    return None, loose[: surplus + 1] if len(loose) > 1 else []


def fold(db: Connection, scopes: Scopes, most: int) -> list[Fact]:
    """Fold the oldest unpinned facts into one summary, until `most` facts are current."""
    summary, folded = to_fold(db, scopes, most)
    if not folded:
        return []
    summary = summary or insert(db, scopes, Fact(0, "", "episode", scope=scopes[0], created=folded[-1].created))
    set_folded(db, ((summary.id, fact.id) for fact in folded))
    rewrite_summary(db, summary.id)
    return [fact._replace(folded_into=summary.id) for fact in folded]


def set_folded(db: Connection, summary_and_fact_ids: Iterable[tuple[int, int]]) -> None:
    db.executemany("UPDATE facts SET folded_into = ? WHERE id = ?", summary_and_fact_ids)


def summary_ids(db: Connection, scopes: Scopes, condition: str = "TRUE") -> set[int]:
    """Of the summaries that stand for a fact which meets the condition."""
    sql = f"SELECT DISTINCT folded_into FROM facts WHERE folded_into > 0 AND scope IN ({marks(scopes)}) AND {condition}"
    return {summary for (summary,) in db.execute(sql, scopes)}


def refresh_summaries(db: Connection, scopes: Scopes) -> None:
    """A summary must stop quoting a fact once that is superseded. If it is withdrawn itself, only its wording goes."""
    is_withdrawn = "EXISTS (SELECT 1 FROM facts AS own WHERE own.id = facts.folded_into AND own.superseded IS NOT NULL)"
    for summary in summary_ids(db, scopes, f"(superseded IS NOT NULL OR {is_withdrawn})"):
        db.execute("UPDATE facts SET folded_into = NULL WHERE folded_into = ? AND superseded IS NOT NULL", (summary,))
        rewrite_summary(db, summary)


def originals(db: Connection, summary: int) -> list[Fact]:
    return sorted(select(db, "folded_into = ?", summary), key=lambda fact: fact.created)


def quotable(facts: Iterable[Fact]) -> list[Fact]:
    """A summary has no expiry of its own, so it does not quote what has one."""
    return [fact for fact in facts if not fact.expires and author_of(fact) != "guess"]


def rewrite_summary(db: Connection, summary: int, wording: str | None = None) -> None:
    """Give it a model's `wording`, or else have it quote its originals. Any change of those thus ends a wording."""
    note_change(db)
    facts = originals(db, summary)
    if not facts:
        db.execute("DELETE FROM facts WHERE id = ?", (summary,))
        return
    text, source = (wording, BY_SUMMARIZER) if wording else (_summary_text(facts), None)
    sql = "UPDATE facts SET text = ?, fingerprint = ?, created = ?, source = ?, superseded = NULL WHERE id = ?"
    db.execute(sql, (text, fingerprint(text), facts[-1].created, source, summary))


def _summary_text(facts: list[Fact]) -> str:
    from textwrap import shorten

    texts = (_SUMMARY_LABELS.get(author_of(fact), "") + fact.text for fact in quotable(facts)[-_SUMMARY_FACTS:])
    gists = "; ".join(shorten(text, _SUMMARY_CHARS_PER_FACT, placeholder="…").rstrip(".") for text in texts)
    return f"Older facts ({len(facts)}, whole in `memcli recall`): {gists}".removesuffix(": ")
