"""The facts of one scope: remembering, forgetting, checkpoints and the brief."""

import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import TYPE_CHECKING, Any

from memcli.errors import NotFoundError, UsageError
from memcli.memory.database import storable, transaction
from memcli.memory.facts import table
from memcli.memory.facts.brief import brief
from memcli.memory.facts.fact import LAST_SESSION, Fact, SecretError, fact_from
from memcli.memory.store import Store
from memcli.system.quantities import parse_tokens
from memcli.system.times import read_stamp

if TYPE_CHECKING:
    from memcli.model import Transcript


class StoredFacts:
    def __init__(self, store: Store) -> None:
        self._store, self.scope = store, store.scope

    def __repr__(self) -> str:
        return f"Facts({self.scope!r})"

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
        fact = fact_from(fields, self.scope)
        with writing(self._store) as db:
            return table.remember(db, fact)

    def forget(self, key_or_id: str | int) -> list[Fact]:
        """Remove a fact and its history from the disk, and return what was removed."""
        from memcli.memory.search.stored import purge_facts

        with self._store.open(write=True) as db:
            db.execute("PRAGMA secure_delete = ON")
            with transaction(db):
                erased = table.erase(db, table.lineage(db, self.scope, storable(str(key_or_id))))
            if not erased:
                raise NotFoundError(f"no fact has the key or id {key_or_id!r} in {self.scope}")
            db.execute("VACUUM")  # Rows that moved between pages can have left copies behind.
        purge_facts(self._store)
        return erased

    def current(self) -> list[Fact]:
        """The facts that hold now, oldest first."""
        with self._store.open() as db:
            return table.current(db, self.scope)

    def history(self, key_or_id: str | int | None = None) -> list[Fact]:
        """Every value that a key has had, or with no key every fact: superseded, expired and folded ones too."""
        with self._store.open() as db:
            if key_or_id is None:
                return table.select(db, "scope = ?", self.scope)
            return table.lineage(db, self.scope, storable(str(key_or_id)))

    def compact(self, max_facts: int) -> list[Fact]:
        """Fold the oldest unpinned facts into one summary, and return them. `recall` and `history` still have them."""
        if max_facts < 1:
            raise UsageError("the summary is a fact too, so at least one has to stay")
        with writing(self._store) as db:
            return table.fold(db, self.scope, max_facts)

    def checkpoint(
        self,
        transcript: "Transcript | str | os.PathLike[str] | Iterable[Any]",
        extractor: "Callable[[Transcript], Iterable[str | Mapping[str, Any]]] | str | None" = None,
        *,
        dry_run: bool = False,
    ) -> list[Fact]:
        """Store what must outlive a compaction of a transcript, a file or a list of messages. Returns what was new.

        `extractor` replaces the offline rules: a callable, or a command to pipe a prompt through.
        """
        from memcli.memory.facts import extraction
        from memcli.model.transcript import every_message
        from memcli.objects import loaded

        transcript = loaded(transcript)
        if isinstance(extractor, str):
            extractor = extraction.command_extractor(extractor)
        records = list(extraction.by_extractor(transcript, extractor) if extractor else extraction.by_rules(transcript))
        source = storable(os.path.realpath(name) if os.path.isfile(name := transcript.source) else name or "transcript")  # noqa: PTH113
        times = {message.line: message.timestamp for message in every_message(transcript)}
        facts = list(self._found(records, source, times))
        with writing(self._store) as db:
            if any(fact.source is None for fact in table.holding(db, self.scope, LAST_SESSION)):  # The user's own.
                facts = [(fact, is_dated) for fact, is_dated in facts if fact.key != LAST_SESSION]
            added = [table.insert(db, fact).id for fact, is_dated in facts if table.is_news(db, fact, is_dated)]
            for key in (record["key"] for record in records if record.get("key") and record["text"] == ""):
                table.retire(db, self.scope, key, source)
            stored = table.select(db, "scope = ? AND id >= ?", self.scope, added[0]) if added else []
            if dry_run:
                db.rollback()
        return stored

    def brief(self, budget: int | str | None = None) -> str:
        """The current facts as labelled blocks for a prompt, within `budget` tokens. Empty if there are none."""
        return brief_within(self.current(), None if budget is None else parse_tokens(budget))

    def _found(
        self, records: Iterable[Mapping[str, Any]], source: str, times: Mapping[int, str | None]
    ) -> Iterator[tuple[Fact, bool]]:
        """Each fact, with whether the transcript says when it was stated."""
        for record in records:
            if record["text"] != "":
                with suppress(SecretError):
                    fact = fact_from({**record, "source": source}, self.scope)
                    said = read_stamp(times.get(fact.line or -1))
                    yield fact._replace(created=said or fact.created), said is not None


class Facts(StoredFacts):
    """The facts of one scope: by default the current project, or else any name for a user or an agent."""

    def __init__(self, scope: str | None = None) -> None:
        super().__init__(Store.default(scope))


@contextmanager
def writing(store: Store) -> Iterator[sqlite3.Connection]:
    """The store, in one transaction that adds facts to a scope."""
    with store.open(write=True) as db, transaction(db):
        yield db
        if db.in_transaction:
            table.refresh_summaries(db, store.scope)


def brief_within(facts: Sequence[Fact], tokens: int | None) -> str:
    whole = brief(facts)
    if tokens is None or len(whole.encode()) <= tokens:  # No token is shorter than a byte.
        return whole
    from memcli.analysis.tokens import Tokens

    return brief(facts, tokens, Tokens().of_text)
