"""The facts of one scope: remembering, forgetting, checkpoints and the brief."""

import os
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any

from memcli.memory.database import retried, storable
from memcli.memory.facts import table
from memcli.memory.facts.brief import Contents, within_tokens
from memcli.memory.facts.fact import Fact, fact_from
from memcli.memory.facts.history import History, latest
from memcli.memory.facts.scopes import scopes_of, writing
from memcli.memory.following import follow_other_servers
from memcli.memory.store import Location, Store
from memcli.system.quantities import parse_tokens

if TYPE_CHECKING:
    from memcli.model import Transcript


class StoredFacts:
    def __init__(self, store: Store) -> None:
        self._store, self.scope = store, store.scope
        self._scopes = scopes_of(store)

    def __repr__(self) -> str:
        return f"Facts({self.scope!r})"

    @retried
    def remember(
        self,
        text: str,
        *,
        key: str | None = None,
        kind: str = "fact",
        tags: Sequence[str] = (),
        pinned: bool = False,
        expires: str | datetime | None = None,
    ) -> Fact:
        """Store a fact. A new value under a key supersedes the old one. Text that holds a secret is refused.

        `expires` is a time, an ISO date, or a span from now such as "30d".
        """
        fields = {"text": text, "key": key, "kind": kind, "tags": tags, "pinned": pinned, "expires": expires}
        fact = fact_from(fields, self._scopes[0])
        with writing(self._store, self._scopes) as db:
            return table.remember(db, self._scopes, fact)

    def forget(self, key_or_id: str | int) -> list[Fact]:
        """Remove a fact and its history from the disk, and its text from every later brief. Returns what was removed.

        In place of a key or an id, it takes the text itself, or some words that a brief quotes.
        """
        from memcli.memory.facts.forgetting import forget

        return forget(self._store, storable(str(key_or_id)))

    def current(self) -> list[Fact]:
        """The facts that hold now, oldest first."""
        with self._store.open() as db:
            return table.current(db, self._scopes)

    def history(self, key_or_id: str | int | None = None) -> list[Fact]:
        """Every value that a key has had, or with no key every fact: superseded, expired and folded ones too."""
        with self._store.open() as db:
            if key_or_id is None:
                return table.within(db, self._scopes)
            return table.lineage(db, self._scopes, storable(str(key_or_id)))

    def compact(self, max_facts: int, *, summarizer: Callable[[str], str | Awaitable[str]] | None = None) -> list[Fact]:
        """Fold the oldest unpinned facts into one summary, and return them. `recall` and `history` still have them.

        A `summarizer` gets a prompt and words the summary. Its wording lasts only until one of those facts ends.
        """
        from memcli.memory.facts.compacting import compact

        return compact(self._store, max_facts, summarizer)

    def checkpoint(
        self,
        transcript: "Transcript | str | os.PathLike[str] | Iterable[Any]",
        extractor: "Callable[[Transcript], Iterable[str | Mapping[str, Any]]] | str | None" = None,
        *,
        dry_run: bool = False,
    ) -> list[Fact]:
        """Store what was meant to last in a transcript, a file or a list of messages. Returns what was new.

        That is each sentence which the user marked as lasting, or else what an `extractor` finds: a callable, or a
        command to pipe a prompt through.
        """
        from memcli.memory.facts.checkpoint import checkpoint, read_log
        from memcli.objects import loaded

        if isinstance(transcript, str | os.PathLike) and not (extractor or dry_run):
            return read_log(self._store, os.fspath(transcript))[1]
        return checkpoint(self._store, loaded(transcript), extractor, dry_run=dry_run)

    def brief(self, budget: int | str | None = None, *, query: str | None = None) -> str:
        """What was meant to last, and the latest sessions that were read, for a prompt and within `budget` tokens.

        With a `query` it is only the rules, and the facts that bear on that. Empty if there is nothing to say.
        """
        if query is None:
            follow_other_servers(self._store)
            contents = Contents(lasting_facts(self._store), latest(History(self._store).sessions()))
        else:
            contents = contents_for(query, self._store)
        return within_tokens(contents, None if budget is None else parse_tokens(budget))


class Facts(StoredFacts):
    """The facts of one scope: by default the current project, or else any name for a user or an agent."""

    def __init__(self, scope: str | None = None, *, store: Location | None = None) -> None:
        super().__init__(Store.default(scope, store))


def lasting_facts(store: Store) -> list[Fact]:
    with store.open() as db:
        return table.lasting(db, scopes_of(store))


def contents_for(query: str, store: Store) -> Contents:
    """The rules, and the facts that bear on a query."""
    from memcli.memory.facts.relevance import bearing_on, rules_among, standing

    facts = standing(StoredFacts(store).history())
    rules, bearing = rules_among(facts), bearing_on(facts, query)
    pinned = [fact for fact in rules if fact.pinned]
    return Contents(list(dict.fromkeys([*pinned, *bearing, *rules])), is_ranked=True)


def brief_within(facts: Sequence[Fact], tokens: int | None) -> str:
    return within_tokens(Contents(facts), tokens)
