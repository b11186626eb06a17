"""What an agent may do to the facts: keep notes of its own, and end those or a sentence picked from a log."""

from typing import NamedTuple

from memcli.errors import NotFoundError, UsageError
from memcli.memory.database import Connection, retried, storable
from memcli.memory.facts import table
from memcli.memory.facts.fact import BY_AGENT, Fact, author_of, fact_from, plain, stands
from memcli.memory.facts.forgotten import is_phrase, repeats
from memcli.memory.facts.scopes import scopes_of, writing
from memcli.memory.store import Store
from memcli.model.clipping import fit

_LISTED_CHARS = 100


class Change(NamedTuple):
    note: Fact | None
    """The new note, or a fact that had the same text already. None if the change only withdraws."""
    is_new: bool
    ended: list[Fact]


@retried
def change_notes(store: Store, text: str = "", key: str = "", withdraw: str = "") -> Change:
    """End what `withdraw` names, and add `text` as a note. If either is refused, nothing changes."""
    scopes = scopes_of(store)
    withdraw = storable(withdraw).strip()
    only_withdraws = bool(withdraw) and not text.strip()
    fields = {"text": text, "key": _agents_key(key) if key.strip() else None, "source": BY_AGENT}
    note = None if only_withdraws else fact_from(fields, scopes[0])
    with writing(store, scopes) as db:
        ended = _named(db, scopes, withdraw) if withdraw else []
        if note and note.key:
            ended += (old for old in table.holding(db, scopes, note.key) if old.text != note.text and old not in ended)
        for fact in ended:
            if author_of(fact) == "user":
                raise UsageError(f"the user stored #{fact.id}, and only they can end it: `memcli forget {fact.id}`")
            table.retire_now(db, fact)
        if not note:
            return Change(None, False, ended)
        if repeats(note.text, table.forgotten(db, scopes)):
            raise UsageError("the user has had this forgotten, so it is not kept again")
        for known in table.copies(db, scopes, note.text):
            if stands(known):
                return Change(known, False, ended)
        return Change(table.insert(db, scopes, note), True, ended)


def _agents_key(key: str) -> str:
    """A prefix keeps the agent's keys apart from the user's. The agent sees it in a brief, and may give it or not."""
    return f"{BY_AGENT}/{key.strip().removeprefix(f'{BY_AGENT}/')}"


def _named(db: Connection, scopes: table.Scopes, name: str) -> list[Fact]:
    """The facts that `name` means: by number, by key, by the whole text, or by words that only one text holds."""
    facts = [fact for fact in table.within(db, scopes) if fact.holds]
    found = (
        [fact for fact in facts if str(fact.id) == name.removeprefix("#")]
        or [fact for fact in facts if fact.key == _agents_key(name)]
        or [fact for fact in facts if fact.key == name or plain(fact.text) == plain(name)]
    )
    if not found and is_phrase(name):
        summaries = table.summary_ids(db, scopes)
        listed_facts = [fact for fact in facts if fact.id not in summaries and stands(fact)]
        found = [fact for fact in listed_facts if plain(name) in plain(fact.text)]
        if len(found) > 1:
            listed = "; ".join(f"#{fact.id}: {fit(fact.text, _LISTED_CHARS)}" for fact in found)
            raise UsageError(f"several hold these words, so give one number: {listed}")
    if not found:
        raise NotFoundError(f"nothing that still holds has the number, key or words {name!r}")
    return found
