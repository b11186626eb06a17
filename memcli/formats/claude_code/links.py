"""Keeping the tree whole. The client silently loses everything before a link that leads nowhere."""

import uuid

from memcli.formats.claude_code.records import LOCAL_MODEL
from memcli.formats.claude_code.tree import Tree
from memcli.formats.common.ancestry import Ancestry
from memcli.formats.common.billing import carry_billed, notes_of
from memcli.formats.common.format import Log
from memcli.formats.common.new_results import NewResult, ResultsEnd
from memcli.jsonfile.changes import Changes
from memcli.jsonfile.values import Json, as_dict, as_list, as_str
from memcli.model import Message

_SHARED_KEYS = ("isSidechain", "agentId", "userType", "cwd", "sessionId", "version", "gitBranch", "timestamp")
_POINTER_KEYS = ("leafUuid", "logicalParentUuid", "sourceToolAssistantUUID")


def tree_of(log: Log) -> Tree:
    assert isinstance(log.links, Tree)
    return log.links


def insert(changes: Changes, note: Message, before: Message) -> None:
    """Add the record. `relink` gives it a parent and a child."""
    assert before.record is not None
    changes.inserted[before.record].append(_new_record(changes, note, before.record))


def _new_record(changes: Changes, note: Message, like: int) -> Json:
    neighbour, number = changes.document.value(like), len(changes.inserted.get(like, ()))
    new_id = uuid.uuid5(uuid.NAMESPACE_OID, ascii((neighbour.get("uuid"), number, note.text)))
    record = {"parentUuid": None, **{key: neighbour[key] for key in _SHARED_KEYS if key in neighbour}}
    message: Json = {"role": note.role, "content": [{"type": "text", "text": note.text}]}
    if note.role == "assistant":
        message = {"id": f"msg_memcli{new_id.hex[:18]}", "type": "message", **message, "stop_reason": "end_turn"}
        message |= {"stop_sequence": None, "usage": {"input_tokens": 0, "output_tokens": 0}}
    else:
        record["isMeta"] = True
    return {**record, "type": note.role, "message": message, "uuid": str(new_id)}


def relink(changes: Changes, log: Log) -> None:
    tree = tree_of(log)
    _drop_empty_records(changes, tree, log.messages)
    _drop_queueing(changes, tree)
    gone = {node.uuid for node in tree.nodes.values() if node.record in changes.dropped}
    # An earlier copy of a dropped record would come back to life.
    changes.dropped.update(node.record for node in tree.repeats if node.uuid in gone)
    _keep_billed(changes, tree)

    followed = {node.uuid: node.parent for node in tree.nodes.values()} | tree.moved
    ancestry = Ancestry(followed | tree.bridges, gone)
    notes = _notes_by_child(changes, tree)
    for child, records in notes.items():
        for record in records:
            ancestry.insert(record["uuid"], child)
            record["parentUuid"] = ancestry.parent(record["uuid"])
            if record["type"] == "assistant":
                record["message"]["model"] = log.session.model or LOCAL_MODEL
    for node in tree.nodes.values():
        if node.uuid in gone:
            continue
        parent = ancestry.parent(node.uuid)
        if parent != followed[node.uuid] or node.parent in gone:
            changes.edit(node.record)["parentUuid"] = parent
    for index in (changes.edited.keys() | tree.pointers) - changes.dropped:
        record = changes.edited.get(index) or changes.document.value(index)
        for key in _POINTER_KEYS:
            target = as_str(record.get(key))
            if target in gone:
                changes.edit(index)[key] = ancestry.survivor(target)
    if tree.boundary and tree.preserved:
        uuids = []
        for preserved in tree.preserved.uuids:
            uuids += [note["uuid"] for note in notes.get(preserved, ())]
            if preserved not in gone:
                uuids.append(preserved)
        if uuids != tree.preserved.uuids:
            _set_preserved(changes.edit(tree.boundary.record)["compactMetadata"], uuids, gone)


def _drop_queueing(changes: Changes, tree: Tree) -> None:
    """Drop the queue's records of a message that is cut. They would read as another message, which was never logged."""
    for holder, records in tree.queueing.items():
        if holder in changes.dropped or holder in changes.edited:
            changes.dropped.update(records)


def _drop_empty_records(changes: Changes, tree: Tree, messages: list[Message]) -> None:
    """The records of a reply that say nothing to the model go when the rest of it does."""
    staying = {message.reply_id for message in messages if message.record not in changes.dropped}
    going = {message.reply_id for message in messages} - staying - {None}
    changes.dropped.update(node.record for node in tree.live if node.reply_id in going)


def _keep_billed(changes: Changes, tree: Tree) -> None:
    """A request stays with what is left of its reply, or else moves to a new record."""
    replies = [node for node in tree.nodes.values() if node.reply_id]
    reply_ids = {node.record: node.reply_id for node in replies}
    last_left = {node.reply_id: node.record for node in replies if node.record not in changes.dropped}
    lost = []
    for index, request in tree.billed:
        if index not in changes.dropped:
            continue
        heir = last_left.get(reply_ids.get(index))
        if request.measured and heir is not None:
            source, record = changes.document.value(index), changes.edit(heir)
            record["message"]["usage"] = source["message"].get("usage")
            if overwritten := notes_of(source).get("usage"):
                notes_of(record)["usage"] = overwritten
        else:
            lost.append((index, request))
    staying = (node for node in tree.live if node.kind != "progress" and node.record not in changes.dropped)
    if first := next(staying, None):
        carry_billed(changes, lost, first.record)


def _notes_by_child(changes: Changes, tree: Tree) -> dict[str, list[Json]]:
    """The new records, by the uuid of the record on the chain that they are to precede.

    That is the first one which comes after all that is sent earlier, so that no call is parted from its result.
    """
    position = {node: number for number, node in enumerate(tree.chain)}
    notes: dict[str, list[Json]] = {}
    waiting: list[Json] = []
    reached = -1
    for node in tree.live:
        waiting += changes.inserted.get(node.record, ())
        if position.get(node, -1) > reached:
            reached = position[node]
            if waiting:
                notes[node.uuid], waiting = waiting, []
    return notes


def _set_preserved(metadata: Json, uuids: list[str], gone: set[str]) -> None:
    listed, segment = as_dict(metadata.get("preservedMessages")), as_dict(metadata.get("preservedSegment"))
    if not uuids:
        metadata.pop("preservedMessages", None)
        metadata.pop("preservedSegment", None)
    else:
        listed["uuids"] = uuids
        segment.update(headUuid=uuids[0], tailUuid=uuids[-1])
        if "allUuids" in listed:
            listed["allUuids"] = [item for item in as_list(listed["allUuids"]) if as_str(item) not in gone]


def add_results(changes: Changes, results: list[NewResult], end: ResultsEnd) -> None:
    for result in results:
        insert(changes, result.as_note(), end.before)
        record = changes.inserted[end.record][-1]
        del record["isMeta"]
        record["message"] = {"role": "user", "content": [result.as_block()]}
