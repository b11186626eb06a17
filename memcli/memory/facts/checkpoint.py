"""Taking into the store what a transcript holds for later sessions."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from memcli.jsonfile.values import Json
from memcli.memory.database import Connection, retried, storable
from memcli.memory.facts import table
from memcli.memory.facts.extraction import TranscriptExtractor, by_extractor, by_marks, command_extractor
from memcli.memory.facts.fact import Fact, SecretError, as_extracted, author_of, fact_from
from memcli.memory.facts.forgotten import repeats
from memcli.memory.facts.history import History, signature_of
from memcli.memory.facts.recap import recap
from memcli.memory.facts.scopes import scopes_of, writing
from memcli.memory.following import follow_other_servers
from memcli.memory.store import Store
from memcli.model import Transcript
from memcli.model.transcript import every_message
from memcli.reading import load
from memcli.system.times import now, read_stamp, stamp

_BY_WEIGHT = ("guess", "extractor", "marked")
"""The authors of what a checkpoint stores, from the least trusted to the most."""


def read_log(store: Store, path: str, format: str | None = None) -> tuple[Transcript, list[Fact]]:
    """Checkpoint a file, and note its session for the brief. Returns it, with the facts that were new."""
    status = Path(path).stat() if os.path.isfile(path) else None  # noqa: PTH113 - Path.is_file can raise
    transcript = load(path, format, history=True)
    added = checkpoint(store, transcript)
    if status:
        follow_other_servers(store)  # Or else an earlier erasure, once it is followed, would take this session too.
        with store.open() as db:
            forgotten = table.forgotten(db, scopes_of(store))
        real, modified = os.path.realpath(path), stamp(datetime.fromtimestamp(status.st_mtime, UTC))
        History(store).save(real, signature_of(status), recap(transcript, real, modified, forgotten))
    return transcript, added


def checkpoint(
    store: Store, transcript: Transcript, extractor: TranscriptExtractor | str | None = None, *, dry_run: bool = False
) -> list[Fact]:
    """Returns the facts that were new. An extractor's record with a key and no text ends that key's value."""
    if isinstance(extractor, str):
        extractor = command_extractor(extractor)
    records = list(by_extractor(transcript, extractor) if extractor else by_marks(transcript))
    source = _source_of(transcript)
    found = list(_facts(records, transcript, source, scopes_of(store)[0]))
    if extractor:
        found = [(as_extracted(fact), is_dated) for fact, is_dated in found]
    ended = [record["key"] for record in records if record.get("key") and record["text"] == ""]
    return _store(store, found, ended, source, dry_run=dry_run)


def _source_of(transcript: Transcript) -> str:
    if os.path.isfile(transcript.source):  # noqa: PTH113 - Path.is_file can raise
        return storable(os.path.realpath(transcript.source))
    return storable(transcript.source or "transcript")


@retried
def _store(store: Store, found: list[tuple[Fact, bool]], ended: list[str], source: str, *, dry_run: bool) -> list[Fact]:
    """`ended` are the keys whose values from this source no longer hold."""
    scopes = scopes_of(store)
    with writing(store, scopes) as db:
        forgotten = table.forgotten(db, scopes)
        added = [_take(db, scopes, fact, is_dated) for fact, is_dated in found if not repeats(fact.text, forgotten)]
        for key in ended:
            for fact in table.holding(db, scopes, key):
                if fact.source == source:
                    table.retire(db, fact, now())
        first = next(filter(None, added), None)
        stored = table.within(db, scopes, "id >= ?", first.id) if first else []
        if dry_run:
            db.rollback()
    return stored


def _facts(records: Iterable[Json], transcript: Transcript, source: str, scope: str) -> Iterator[tuple[Fact, bool]]:
    """Each fact, with whether the transcript says when it was stated."""
    times = {message.line: message.timestamp for message in every_message(transcript)}
    for record in records:
        if record["text"] != "":
            with suppress(SecretError):
                fact = fact_from({**record, "source": source}, scope)
                said = read_stamp(times.get(fact.line or -1))
                yield fact._replace(created=said or fact.created), said is not None


def _take(db: Connection, scopes: table.Scopes, fact: Fact, is_dated: bool) -> Fact | None:
    """Add a fact, unless it is known. One that has ended comes back only if it was said again since."""

    def is_said_again(known: Fact, since: str) -> bool:
        """Whether `fact` is a new statement of `known`, made after that time."""
        if known.source != fact.source:
            # The other file may be a copy of this one, so only a later date proves a new statement.
            return is_dated and fact.created > since
        is_further_down = (fact.line or 0) > (known.line or 0)
        is_too_early = is_dated and fact.created < since
        return is_further_down and not is_too_early

    copies = [known for known in table.copies(db, scopes, fact.text) if author_of(known) != "agent"]
    standing = next((known for known in copies if known.holds), None)
    if not standing:
        is_new = all(is_said_again(known, known.superseded or known.expires or "") for known in copies)
        return table.insert(db, scopes, fact) if is_new else None
    if author_of(standing) in _BY_WEIGHT:
        # A rule that is said again overrides what was said in between, and a guess can turn out to be a rule.
        gain = _BY_WEIGHT.index(author_of(fact)) - _BY_WEIGHT.index(author_of(standing))
        if gain > 0 or (gain == 0 and is_said_again(standing, standing.created)):
            said = standing._replace(tags=fact.tags, created=fact.created, source=fact.source, line=fact.line)
            table.relabel(db, said)
    return None
