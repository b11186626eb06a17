"""Reading a Claude Code file in one pass."""

from memcli.formats.base import Log
from memcli.formats.billing import carried_requests, request_of
from memcli.formats.claude_code.records import record_messages
from memcli.formats.claude_code.tree import Node, Preserved, Tree
from memcli.formats.document import Document
from memcli.formats.values import Json, as_dict, as_list, as_str
from memcli.model import Message, Request, Session

POINTER_KEYS = ("leafUuid", "logicalParentUuid", "sourceToolAssistantUUID")
_TITLE_KEYS = {"custom-title": "customTitle", "ai-title": "aiTitle", "summary": "summary"}


def read(document: Document, log: Log) -> None:
    tree = Tree()
    said: dict[int, list[Message]] = {}
    requests: dict[object, Request] = {}
    session_id = cwd = model = ""
    titles: dict[str, str] = {}
    for index, line, record in document.records():
        record_type = as_str(record.get("type"))
        if record_type in _TITLE_KEYS:
            titles[record_type] = as_str(record.get(_TITLE_KEYS[record_type]))
        if "leafUuid" in record or "logicalParentUuid" in record:
            tree.pointers.append(index)
        if not (uuid := as_str(record.get("uuid"))):
            continue
        session_id, cwd = as_str(record.get("sessionId")) or session_id, cwd or as_str(record.get("cwd"))
        if record.get("subtype") == "compact_boundary":
            log.compactions.append(line)
            _note_preserved(tree, uuid, record)
            if not log.wants_history:
                said.clear()
        said[index] = messages = record_messages(record, line, index)
        tree.add(_node(uuid, record, index, line, messages))
        if record_type == "assistant":
            message = as_dict(record.get("message"))
            if request := request_of(message.get("usage"), line, message.get("model")):
                # Every record of a reply repeats its usage, and only the last is sure to be final.
                requests[as_str(message.get("id")) or uuid] = request
                model = request.model
        if "memcli" in record:
            requests.update(((index, n), request) for n, request in enumerate(carried_requests(record, line)))

    for node in tree.live():
        known = said.pop(node.record, None)
        log.messages += record_messages(document.value(node.record), node.line, node.record) if known is None else known
    if log.wants_history:
        repeated = {node.record for node in tree.repeats}
        log.history = [message for index, messages in said.items() if index not in repeated for message in messages]
    title = next((titles[key] for key in _TITLE_KEYS if titles.get(key)), "")
    log.session = Session(session_id, cwd, title, model)
    log.requests, log.links = list(requests.values()), tree
    log.faults += tree.faults


def _node(uuid: str, record: Json, index: int, line: int, messages: list[Message]) -> Node:
    record_type = record.get("type")
    parent, timestamp = as_str(record.get("parentUuid")) or None, as_str(record.get("timestamp"))
    node = Node(uuid, parent, index, line, "context", None, timestamp, record.get("isSidechain") is True)
    if record_type == "assistant":
        return node._replace(kind="reply", reply_id=as_str(as_dict(record.get("message")).get("id")) or None)
    if record_type == "user" and messages and messages[0].kind != "notice":
        return node._replace(kind="result" if messages[0].kind == "result" else "prompt")
    return node if record_type in ("user", "system", "attachment") else node._replace(kind="progress")


def _note_preserved(tree: Tree, uuid: str, boundary: Json) -> None:
    if listed := as_dict(as_dict(boundary.get("compactMetadata")).get("preservedMessages")):
        uuids = [as_str(item) for item in as_list(listed.get("uuids"))]
        tree.preserved[uuid] = Preserved(as_str(listed.get("anchorUuid")), uuids)
