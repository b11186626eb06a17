"""What an agent may do to the facts: keep notes of its own, and end those or a sentence picked from a log."""

from typing import NamedTuple

from memcli.errors import NotFoundError, UsageError
from memcli.memory.database import Connection, retried, storable
from memcli.memory.facts import table
from memcli.memory.facts.fact import BY_AGENT, Fact, author_of, fact_from, plain
from memcli.memory.facts.forgotten import is_phrase, repeats
from memcli.memory.facts.scopes import scopes_of, writing
from memcli.memory.store import Store
from memcli.system.times import now


class Change(NamedTuple):
    note: Fact | None
    """What says the text now: the new note, or a fact that said it already."""
    is_new: bool
    ended: list[Fact]


@retried
def change_notes(store: Store, text: str = "", key: str = "", withdraw: str = "") -> Change:
    """End what `withdraw` names, and add `text` as a note. If either is refused, nothing changes."""
    scopes = scopes_of(store)
    fields = {"text": text, "key": key.strip() and _own_key(key), "source": BY_AGENT}
    note = fact_from(fields, scopes[0]) if text.strip() or not withdraw.strip() else None
    with writing(store, scopes) as db:
        ended = _named(db, scopes, storable(withdraw).strip()) if withdraw.strip() else []
        if note and note.key:
            ended += (old for old in table.holding(db, scopes, note.key) if old.text != note.text and old not in ended)
        for fact in ended:
            if author_of(fact) == "user":
                raise UsageError(f"the user stored #{fact.id}, and only they can end it: `memcli forget {fact.id}`")
            table.retire(db, fact, max(now(), fact.created))
        if not note:
            return Change(None, False, ended)
        if repeats(note.text, table.forgotten(db, scopes)):
            raise UsageError("the user has had this forgotten, so it is not kept again")
        known = next(filter(_stands, table.copies(db, scopes, note.text)), None)
        return Change(known or table.insert(db, scopes, note), not known, ended)


def _own_key(key: str) -> str:
    """The agent's keys are apart from the user's. A brief shows them with their prefix, and so it may give that."""
    return f"{BY_AGENT}/{key.strip().removeprefix(f'{BY_AGENT}/')}"


def _stands(fact: Fact) -> bool:
    return fact.holds and author_of(fact) != "guess"


def _named(db: Connection, scopes: table.Scopes, name: str) -> list[Fact]:
    """By number, by key, by the whole text, or by words that only one text holds."""
    facts = [fact for fact in table.within(db, scopes) if fact.holds]
    found = (
        [fact for fact in facts if str(fact.id) == name.removeprefix("#")]
        or [fact for fact in facts if fact.key == _own_key(name)]
        or [fact for fact in facts if fact.key == name or plain(fact.text) == plain(name)]
    )
    if not found and is_phrase(name):
        summaries = table.summary_ids(db, scopes)
        found = [f for f in facts if f.id not in summaries and _stands(f) and plain(name) in plain(f.text)]
        if len(found) > 1:
            listed = "; ".join(f"#{fact.id}: {fact.text[:100]}" for fact in found)
            raise UsageError(f"several hold these words, so give one number: {listed}")
    if not found:
        raise NotFoundError(f"nothing that still holds has the number, key or words {name!r}")
    return found
