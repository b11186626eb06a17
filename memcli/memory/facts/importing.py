"""Reading facts from an export, from plain `{"text": ...}` lines, from Mem0's records or from Letta's blocks."""

from collections.abc import Iterator
from typing import NamedTuple

from memcli.errors import InputError, UsageError
from memcli.jsonfile.document import Document
from memcli.jsonfile.layout import Containers, split_by
from memcli.jsonfile.source import Source
from memcli.jsonfile.values import Json, as_list, as_str, try_parse
from memcli.memory.database import Connection, retried
from memcli.memory.facts import table
from memcli.memory.facts.fact import BY_SUMMARIZER, Fact, SecretError, fact_from
from memcli.memory.facts.scopes import scopes_of, writing
from memcli.memory.store import Store
from memcli.model import Fault

_CONTAINERS = Containers(
    (), ("results", "memories", "blocks", "memory_blocks", "items"), ("memory",), ("text", "value")
)


class Imported(NamedTuple):
    added: int
    known: int
    skipped: list[Fault]


def import_facts(file: str, store: Store) -> Imported:
    """Add a file's facts to the store's scope. If a line is not a fact, nothing is added."""
    facts, skipped = _read(file, scopes_of(store)[0])
    added = _add(store, facts)
    return Imported(added, len(facts) - added, skipped)


@retried
def _add(store: Store, facts: list[tuple[Fact, bool]]) -> int:
    """Each fact comes with whether the file gave it a date. Returns how many were new."""
    scopes = scopes_of(store)
    known_ids: dict[int, int] = {}
    added: list[tuple[Fact, int]] = []
    with writing(store, scopes) as db:
        for fact, is_dated in facts:
            if known := _known(db, scopes, fact, is_dated):
                known_ids[fact.id] = known.id
            else:
                added.append((fact, table.insert(db, scopes, fact._replace(folded_into=None)).id))
        new_ids = known_ids | {fact.id: own for fact, own in added}
        table.set_folded(db, ((new_ids[fact.folded_into], own) for fact, own in added if fact.folded_into in new_ids))
        # A fact that was here already stays out of a new summary, which therefore must not speak for it.
        incomplete = {fact.folded_into for fact, _ in facts if fact.id in known_ids}
        for fact, own in added:
            if fact.source == BY_SUMMARIZER and fact.id in incomplete:
                table.rewrite_summary(db, own)
    return len(added)


def _known(db: Connection, scopes: table.Scopes, fact: Fact, is_dated: bool) -> Fact | None:
    """The store's copy of a fact. A dated line is one entry of a history, and an undated one says what holds now."""
    same = [other for other in table.copies(db, scopes, fact.text) if (other.key, other.text) == (fact.key, fact.text)]
    if is_dated:
        return next((other for other in same if other.created == fact.created), None)
    return next((other for other in same if not other.superseded), None)


def _read(file: str, scope: str) -> tuple[list[tuple[Fact, bool]], list[Fault]]:
    source = Source.open(file)
    facts, skipped = [], []
    try:
        for line, record in _records(source):
            if "text" not in record and _is_void(record):
                continue
            try:
                fields = _own_fields(record)
                facts.append((fact_from(fields, scope), bool(fields.get("created"))))
            except SecretError:
                skipped.append(Fault("secret", line, "skipped, as it looks like a secret"))
            except UsageError as error:
                raise InputError(f"{source.name}:{line}: {error}") from error
    except InputError as error:
        raise InputError(f"{error}; nothing was imported") from error
    return facts, skipped


def _records(source: Source) -> Iterator[tuple[int, Json]]:
    """Each record with its line. They stand one a line, or in the lists that Mem0's and Letta's clients return."""
    head = next((line.strip() for _, _, line in source.lines() if line.strip()), b"")
    is_list = head == b"{" or head.startswith(b"[") or _CONTAINERS.is_conversation(try_parse(head))
    found = split_by(_CONTAINERS, source) if is_list else Document(source)
    documents = [found] if isinstance(found, Document) else (row.document() for row in found)
    for document in documents:
        yield from ((line, record) for _, line, record in document.records())
        for fault in document.faults:
            if fault.code == "unreadable-line":
                raise InputError(f"{source.name}:{fault.line}: {fault.message}")


def _is_void(record: Json) -> bool:
    """Whether a record with no `text` is one that rightly holds no fact, and so is passed over."""
    is_other_export = "schema" in record and "record" in record  # A cut, say, from `export --everything`.
    value = record.get("value")
    is_blank_letta_block = "label" in record and isinstance(value, str) and not value.strip()
    is_mem0_deletion = record.get("event") == "DELETE"
    return is_other_export or is_blank_letta_block or is_mem0_deletion


def _own_fields(record: Json) -> Json:
    """A record of memcli's, Letta's or Mem0's, under memcli's names for the fields."""
    if "text" in record:
        return record
    if "label" in record:  # Letta rewrites a block in place, so its label is a key.
        return {"text": record.get("value"), "key": record["label"], "tags": as_list(record.get("tags"))}
    return {
        "text": record.get("memory"),
        "tags": as_list(record.get("categories")),
        "created": as_str(record.get("updated_at") or record.get("created_at")),
        "expires": as_str(record.get("expiration_date")),
    }
