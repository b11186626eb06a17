"""Keeping a pi file's parent links, and the pointer from each compaction to the first entry that it keeps."""

import hashlib

from memcli.formats.common.ancestry import Ancestry
from memcli.formats.common.billing import carry_billed
from memcli.formats.common.format import Log
from memcli.formats.common.new_results import NewResult, ResultsEnd
from memcli.formats.pi.reader import Entries
from memcli.jsonfile.changes import Changes
from memcli.jsonfile.values import Json, as_dict
from memcli.model import Message

_NO_TOKENS = {"input": 0, "output": 0, "cacheRead": 0, "cacheWrite": 0}


def entries_of(log: Log) -> Entries:
    assert isinstance(log.links, Entries)
    return log.links


def insert(changes: Changes, note: Message, before: Message) -> None:
    """Add the entry. `relink` gives it a place in the tree, and a reply its model."""
    assert before.record is not None
    neighbour = changes.document.value(before.record)
    added = changes.inserted[before.record]
    message: Json = {"role": note.role, "content": [{"type": "text", "text": note.text}]}
    if note.role == "assistant":
        usage = {**_NO_TOKENS, "totalTokens": 0, "cost": {**_NO_TOKENS, "total": 0}}
        message |= {"usage": usage, "stopReason": "stop"}
    message["timestamp"] = as_dict(neighbour.get("message")).get("timestamp", 0)
    seed = ascii((neighbour.get("id"), len(added), note.text)).encode()
    links = {"id": hashlib.sha256(seed).hexdigest()[:12], "parentId": None} if "id" in neighbour else {}
    added.append({"type": "message", **links, "timestamp": neighbour.get("timestamp"), "message": message})


def relink(changes: Changes, log: Log) -> None:
    entries = entries_of(log)
    _name_model(changes, log.messages)
    # The message of an edited entry is read from the edit, but stands where the entry does.
    for edit, entry in entries.edits.items():
        if edit in changes.dropped:
            changes.dropped.add(entry.record)
        if edit in changes.inserted:
            changes.inserted[entry.record] += changes.inserted.pop(edit)
    staying = (entry for entry in entries.branch if entry.record not in changes.dropped)
    if first := next(staying, None):
        lost = [(record, request) for record, request in entries.billed if record in changes.dropped]
        carry_billed(changes, lost, first.record)
    if entries.is_flat:
        _mend_positions(changes, entries)
    else:
        _mend_ids(changes, entries)


def _name_model(changes: Changes, messages: list[Message]) -> None:
    """The client resumes with the model of the last reply, which may be a new one."""
    replies = [m.record for m in messages if m.role == "assistant" and m.record is not None]
    last = as_dict(changes.document.value(replies[-1]).get("message")) if replies else {}
    for records in changes.inserted.values():
        for record in records:
            if record["message"]["role"] == "assistant":
                record["message"] |= {key: last.get(key, "") for key in ("api", "provider", "model")}


def _mend_ids(changes: Changes, entries: Entries) -> None:
    gone = {entry.id for entry in entries.by_id.values() if entry.record in changes.dropped}
    ancestry = Ancestry({entry.id: entry.parent for entry in entries.by_id.values()}, gone)
    for entry in entries.branch:
        for record in changes.inserted.get(entry.record, ()):
            new_id = record["id"]
            ancestry.insert(new_id, entry.id)
            record["parentId"] = ancestry.parent(new_id)
    for entry in entries.by_id.values():
        if entry.id not in gone and ancestry.parent(entry.id) != entry.parent:
            changes.edit(entry.record)["parentId"] = ancestry.parent(entry.id)

    # For each entry on the branch, the id that now starts its place: a note before it, itself, or the next that stays.
    heirs: dict[str | int, str] = {}
    heir = ""
    for entry in reversed(entries.branch):
        if notes := changes.inserted.get(entry.record):
            heir = notes[0]["id"]
        elif entry.id not in gone:
            heir = entry.id
        heirs[entry.id] = heir
    for entry in entries.compactions():
        heir = heirs.get(entry.target, "")
        if heir and heir != entry.target:
            changes.edit(entry.record)["firstKeptEntryId"] = heir


def _mend_positions(changes: Changes, entries: Entries) -> None:
    """Version 1 points by position, which every added or dropped line before that place moves."""
    document = changes.document
    unreadable = {fault.line for fault in document.faults if fault.code == "unreadable-line"}
    positions, count = [], 0
    for index, line in enumerate(document.lines):
        if index and line == document.lines[index - 1]:
            changes.inserted.setdefault(index, [])  # Starts a new line, so that the client loads both records.
        positions.append(count)
        count += len(changes.inserted.get(index, ()))
        if index not in changes.dropped and line not in unreadable:
            count += 1
    for entry in entries.compactions():
        if kept := entries.by_id.get(str(entry.target)):
            position = positions[kept.record]
            if position != document.value(entry.record).get("firstKeptEntryIndex"):
                changes.edit(entry.record)["firstKeptEntryIndex"] = position


def add_results(changes: Changes, results: list[NewResult], end: ResultsEnd) -> None:
    for result in results:
        insert(changes, result.as_note(), end.before)
        call, record = result.exchange.call, changes.inserted[end.record][-1]
        content = [{"type": "text", "text": result.text}]
        made = {"role": "toolResult", "toolCallId": call.call_id, "toolName": call.tool, "content": content}
        record["message"] = result.original or {**record["message"], **made, "isError": False}
