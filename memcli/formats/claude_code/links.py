"""Keeping the tree whole. The client silently loses everything before a link that leads nowhere."""

import uuid
from bisect import bisect_left

from memcli.formats.base import Log
from memcli.formats.billing import carry_billed
from memcli.formats.changes import Changes
from memcli.formats.claude_code.reader import POINTER_KEYS
from memcli.formats.claude_code.tree import Node, Tree
from memcli.formats.values import Json, as_dict, as_list
from memcli.model import Message

_SHARED_KEYS = ("isSidechain", "agentId", "userType", "cwd", "sessionId", "version", "gitBranch", "timestamp")
_NO_USAGE = {"input_tokens": 0, "output_tokens": 0}


def insert(changes: Changes, note: Message, before: Message) -> None:
    """Add the record. `relink` gives it a parent and a child."""
    assert before.record is not None
    neighbour = changes.document.value(before.record)
    seed = f"{neighbour.get('uuid')} {note.text}".encode(errors="replace").hex()
    new_id = uuid.uuid5(uuid.NAMESPACE_OID, seed)
    record = {"parentUuid": None, **{key: neighbour[key] for key in _SHARED_KEYS if key in neighbour}}
    message: Json = {"role": note.role, "content": [{"type": "text", "text": note.text}]}
    if note.role == "assistant":
        message = {"id": f"msg_memcli{new_id.hex[:18]}", "type": "message", **message}
        message |= {"stop_reason": "end_turn", "stop_sequence": None, "usage": dict(_NO_USAGE)}
    else:
        record["isMeta"] = True
    changes.inserted[before.record].append({**record, "type": note.role, "message": message, "uuid": str(new_id)})


def relink(changes: Changes, log: Log) -> None:
    tree = log.links
    assert isinstance(tree, Tree)
    gone = {node.uuid for node in tree.nodes.values() if node.record in changes.dropped}
    # An earlier copy of a dropped record would come back to life.
    changes.dropped.update(node.record for node in tree.repeats if node.uuid in gone)
    carry_billed(changes, log.requests)

    parents = {node.uuid: node.parent for node in tree.nodes.values()} | tree.bridges
    preserved = tree.preserved.get(tree.chain[0].uuid) if tree.chain else None
    listed = set(preserved.uuids) if preserved else set()
    notes = _link_notes(changes, tree, parents, log.session.model)

    def survivor(start: str | None) -> str | None:
        trail: dict[str, None] = {}
        while start is not None and start in gone and start not in trail:
            trail[start] = None
            start = parents[start]
        start = None if start in gone else start
        parents.update(dict.fromkeys(trail, start))
        return start

    for note in (note for group in notes.values() for note in group):
        note["parentUuid"] = survivor(note["parentUuid"])
    for node in tree.nodes.values():
        if node.uuid not in gone and (parent := survivor(parents[node.uuid])) != node.parent:
            changes.edit(node.record)["parentUuid"] = parent
    for index in (changes.edited.keys() | tree.pointers) - changes.dropped:
        record = changes.edited.get(index) or changes.document.value(index)
        for key in POINTER_KEYS:
            if isinstance(target := record.get(key), str) and target in gone:
                changes.edit(index)[key] = survivor(target)
    if preserved and listed & (gone | notes.keys()):
        _mend_preserved(changes.edit(tree.chain[0].record), gone, notes)


def _link_notes(changes: Changes, tree: Tree, parents: dict[str, str | None], model: str) -> dict[str, list[Json]]:
    """Put each new record into the chain. Returns them by the uuid of the record that they precede."""
    on_chain = sorted(tree.chain, key=_record_of)
    notes: dict[str, list[Json]] = {}
    for index, records in sorted(changes.inserted.items()):
        child = on_chain[min(bisect_left(on_chain, index, key=_record_of), len(on_chain) - 1)].uuid
        for record in records:
            record["parentUuid"], parents[child] = parents[child], record["uuid"]
            if record["type"] == "assistant":
                record["message"]["model"] = model
        notes.setdefault(child, []).extend(records)
    return notes


def _record_of(node: Node) -> int:
    return node.record


def _mend_preserved(boundary: Json, gone: set[str], notes: dict[str, list[Json]]) -> None:
    metadata = boundary["compactMetadata"]
    listed = metadata["preservedMessages"]
    for key in listed.keys() & {"uuids", "allUuids"}:
        old = [item for item in as_list(listed[key]) if isinstance(item, str)]
        new = [item for known in old for item in (*(note["uuid"] for note in notes.get(known, ())), known)]
        listed[key] = [item for item in new if item not in gone]
    if (segment := as_dict(metadata.get("preservedSegment"))) and listed.get("uuids"):
        segment.update(headUuid=listed["uuids"][0], tailUuid=listed["uuids"][-1])
    elif segment:
        del metadata["preservedSegment"]
