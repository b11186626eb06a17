"""Reading facts from JSONL: an export, or plain `{"text": ...}` lines from another program."""

from typing import NamedTuple

from memcli.errors import InputError, UsageError
from memcli.jsonfile.document import Document
from memcli.jsonfile.source import Source
from memcli.memory.facts import table
from memcli.memory.facts.fact import Fact, SecretError, fact_from
from memcli.memory.facts.stored import writing
from memcli.memory.store import Store
from memcli.model import Fault


class Imported(NamedTuple):
    added: int
    known: int
    skipped: list[Fault]


def import_facts(file: str, store: Store) -> Imported:
    """Add a file's facts to the store's scope. If a line is not a fact, nothing is added."""
    facts, skipped = _read(file, store.scope)
    new_ids: dict[int, int] = {}
    added = []
    with writing(store) as db:
        for fact, is_dated in facts:
            # A dated line is one entry of a history. A plain one says what holds now.
            same = (known for known in table.copies(db, fact) if known.key == fact.key and known.text == fact.text)
            known = next((k for k in same if (k.created == fact.created if is_dated else not k.superseded)), None)
            stored = known or table.insert(db, fact._replace(folded_into=None))
            new_ids[fact.id] = stored.id
            if not known:
                added.append((fact.folded_into, stored.id))
        table.set_folded(db, ((new_ids[summary], own) for summary, own in added if summary and summary in new_ids))
    return Imported(len(added), len(facts) - len(added), skipped)


def _read(file: str, scope: str) -> tuple[list[tuple[Fact, bool]], list[Fault]]:
    document = Document(Source.open(file))
    facts, skipped = [], []
    for _, line, record in document.records():
        try:
            facts.append((fact_from(record, scope), bool(record.get("created"))))
        except SecretError:
            skipped.append(Fault("secret", line, "skipped, as it looks like a secret"))
        except UsageError as error:
            raise InputError(f"{document.source.name}:{line}: {error}; nothing was imported") from error
    for fault in document.faults:
        if fault.code == "unreadable-line":
            raise InputError(f"{document.source.name}:{fault.line}: {fault.message}; nothing was imported")
    return facts, skipped
