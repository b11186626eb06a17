"""Adding records. Newer files number their lines: gaps are accepted, but the client's index skips a repeat."""

from memcli.formats.common.format import Log
from memcli.formats.common.new_results import NewResult, ResultsEnd
from memcli.formats.common.response_items import text_item
from memcli.jsonfile.changes import Changes
from memcli.jsonfile.values import Json, as_dict, at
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
            ordinal = record.get("ordinal")
            if isinstance(ordinal, int):
                taken = ordinal if taken is None else max(ordinal, taken + 1)
                record["ordinal"] = taken
        if taken is None or index in changes.dropped:
            continue
        ordinal = as_dict(changes.document.value(index)).get("ordinal")
        if not isinstance(ordinal, int):
            continue
        if ordinal > taken:
            taken = None
        else:
            taken += 1
            changes.edit(index)["ordinal"] = taken


def add_results(changes: Changes, results: list[NewResult], end: ResultsEnd) -> None:
    path = end.before.path
    if path:  # Inside a record, each goes in at the same position and pushes the others back.
        results = results[::-1]
    for result in results:
        insert(changes, result.as_note(), end.before)
        if path:
            at(changes.edit(end.record), path[:-1])[path[-1]] = result.as_item()
        else:
            changes.inserted[end.record][-1]["payload"] = result.as_item()
