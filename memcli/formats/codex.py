"""Codex rollout files: `{timestamp, type, payload}` records in the order that they happened."""

from memcli.formats.base import Format, Log, Sample
from memcli.formats.billing import request_of
from memcli.formats.changes import Changes
from memcli.formats.content import Origin, messages_of
from memcli.formats.document import Document
from memcli.formats.response_items import ItemReader, text_item
from memcli.formats.values import Json, as_dict, as_list, as_str, at
from memcli.model import Message, Part, Session

_RECORD_TYPES = ("session_meta", "response_item", "turn_context", "compacted")


def detect(sample: Sample) -> bool:
    return any(r.get("type") in _RECORD_TYPES and isinstance(r.get("payload"), dict) for r in sample.records)


def read(document: Document, log: Log) -> None:
    items = ItemReader(log.faults)
    instructions: list[Message] = []
    billed_total, reply_line = None, 0
    for index, line, record in document.records():
        record_type, payload = record.get("type"), as_dict(record.get("payload"))
        origin = Origin(line, index, timestamp=as_str(record.get("timestamp")) or None)
        if record_type == "response_item":
            messages = items.read(payload, ("payload",), origin)
            log.messages += messages
            if not reply_line and messages and messages[0].role == "assistant":
                reply_line = line
        elif record_type == "event_msg" and payload.get("type") == "token_count":
            info = as_dict(payload.get("info"))
            request = request_of(info.get("last_token_usage"), reply_line or line, log.session.model)
            # Some versions log a count twice, which the running total gives away.
            total = info.get("total_token_usage") or info.get("last_token_usage")
            if request and total != billed_total:
                log.requests.append(request._replace(measured=bool(reply_line)))
                billed_total, reply_line = total, 0
        elif record_type == "compacted":
            log.compact(line)
            log.messages, reply_line = _replacement_history(payload, origin, items), 0
        elif record_type == "turn_context":
            log.session = log.session._replace(model=as_str(payload.get("model")))
        elif record_type == "session_meta" and not log.session.id:
            log.session = Session(as_str(payload.get("id")), as_str(payload.get("cwd")))
            if text := as_str(as_dict(payload.get("base_instructions")).get("text")):
                instructions = messages_of("system", [Part("text", text)], origin)
    items.finish()
    # Newer versions repeat the base instructions as an item, and send them once.
    if instructions and all(m.text != instructions[0].text for m in log.messages if m.role == "system"):
        log.messages[:0] = instructions


def _replacement_history(payload: Json, origin: Origin, items: ItemReader) -> list[Message]:
    if not isinstance(payload.get("replacement_history"), list):
        return messages_of("user", [Part("text", as_str(payload.get("message")))], origin, "summary")
    messages = []
    for position, item in enumerate(as_list(payload["replacement_history"])):
        path = ("payload", "replacement_history", position)
        messages += items.read(as_dict(item), path, origin._replace(path=path))
    return messages


def insert(changes: Changes, note: Message, before: Message) -> None:
    assert before.record is not None
    if before.path:
        at(changes.edit(before.record), before.path[:-1]).insert(before.path[-1], text_item(note))
        return
    neighbour = changes.document.value(before.record)
    record: Json = {key: neighbour[key] for key in ("timestamp", "ordinal") if key in neighbour}
    changes.inserted[before.record].append({**record, "type": "response_item", "payload": text_item(note)})


FORMAT = Format("codex", "Codex", detect, read, insert)
