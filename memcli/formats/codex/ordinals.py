"""Adding records. Newer files number their lines: gaps are accepted, but the client's index skips a repeat."""

from memcli.formats.base import Log
from memcli.formats.changes import Changes
from memcli.formats.response_items import text_item
from memcli.formats.values import Json, at
from memcli.model import Message


def insert(changes: Changes, note: Message, before: Message) -> None:
    assert before.record is not None
    if before.path:
        at(changes.edit(before.record), before.path[:-1]).insert(before.path[-1], text_item(note))
        return
    neighbour = changes.document.value(before.record)
    record: Json = {key: neighbour[key] for key in ("timestamp", "ordinal") if key in neighbour}
    changes.inserted[before.record].append({**record, "type": "response_item", "payload": text_item(note)})


def renumber(changes: Changes, log: Log) -> None:
    """A new record takes the ordinal of the one after it. If that one stays, records move up until a gap."""
    taken: int | None = None
    for index in range(min(changes.inserted, default=0), len(changes.document.starts)):
        for record in changes.inserted.get(index, ()):
            if isinstance(ordinal := record.get("ordinal"), int):
                record["ordinal"] = taken = ordinal if taken is None else max(ordinal, taken + 1)
        if taken is None or index in changes.dropped:
            continue
        record = changes.document.value(index)
        if isinstance(record, dict) and isinstance(ordinal := record.get("ordinal"), int):
            taken = taken + 1 if ordinal <= taken else None
            if taken is not None:
                changes.edit(index)["ordinal"] = taken
