"""LangChain messages, as `messages_to_dict`, `dumpd` or `model_dump` write them, and LangGraph states of those."""

from memcli.formats.common.content import (
    ROLES,
    Origin,
    envelope_messages,
    messages_of,
    parts_of,
    result_part,
    role_of,
    unknown_part,
)
from memcli.formats.common.format import Format, Log, Sample
from memcli.formats.common.message_list import add_text, calls_of, compact_before, keep_breakpoint, with_calls
from memcli.formats.common.new_results import NewResult, ResultsEnd
from memcli.formats.common.text_calls import mark_text_calls
from memcli.jsonfile.changes import Changes
from memcli.jsonfile.document import Document
from memcli.jsonfile.values import Json, as_count, as_dict, as_list, as_str
from memcli.model import JsonPath, Message, Request, Session

_CLASSES = {"human": "HumanMessage", "ai": "AIMessage", "system": "SystemMessage", "tool": "ToolMessage"}
_INVALID = "invalid_tool_calls"
_COPIES_OF_CALLS = (
    "tool_use",
    "tool_call",
    "function_call",
    "invalid_tool_call",
    "tool_call_chunk",
    "custom_tool_call",
)
"""Content blocks that repeat `tool_calls` in the provider's own spelling. Only one of the two is sent."""


def detect(sample: Sample) -> bool:
    return any(_type_of(record) in ("human", "ai") and "content" in _fields(record)[0] for record in sample.records)


def _fields(record: Json) -> tuple[Json, JsonPath]:
    """The object that holds a message's fields, and where it is."""
    key = "kwargs" if "lc" in record else "data"
    return (record[key], (key,)) if isinstance(record.get(key), dict) else (record, ())


def _type_of(record: Json) -> str:
    class_path = as_list(record.get("id")) if "lc" in record else []
    name = as_str(class_path[-1] if class_path else record.get("type"))
    return name.lower().removesuffix("chunk").removesuffix("message")


def read(document: Document, log: Log) -> None:
    log.messages += envelope_messages(document.envelope, document.first_line)
    for index, line, record in document.records():
        fields, path = _fields(record)
        for message in _messages(_type_of(record), fields, path, Origin(line, index, name=as_str(fields.get("name")))):
            if message.kind == "summary" and message.parts[0].sealed:
                compact_before(log, line)
            log.messages.append(message)
        if request := _request(fields, line):
            log.requests.append(request)
    log.messages = mark_text_calls(log.messages)
    log.session = Session(model=log.requests[-1].model if log.requests else "")


def _messages(message_type: str, fields: Json, path: JsonPath, origin: Origin) -> list[Message]:
    role, content = ROLES.get(message_type) or role_of(fields), fields.get("content")
    if role is None:
        is_message = "content" in fields and message_type != "remove"
        return messages_of("assistant", [unknown_part(fields, message_type)] if is_message else [], origin)
    if role == "tool":
        failed = True if fields.get("status") == "error" else None
        return messages_of(role, [result_part(fields.get("tool_call_id"), content, (*path, "content"), failed)], origin)
    calls = calls_of(fields, path) + (calls_of(fields, path, _INVALID) if fields.get(_INVALID) else [])
    # Before it had `tool_calls`, LangChain kept only the provider's form.
    calls = calls or calls_of(as_dict(fields.get("additional_kwargs")), (*path, "additional_kwargs"))
    if calls and isinstance(content, list):
        content = [None if as_dict(block).get("type") in _COPIES_OF_CALLS else block for block in content]
    return messages_of(role, with_calls(parts_of(content, (*path, "content")), calls), origin)


def _request(fields: Json, line: int) -> Request | None:
    usage, about = as_dict(fields.get("usage_metadata")), as_dict(fields.get("response_metadata"))
    prompt, output = as_count(usage.get("input_tokens")), as_count(usage.get("output_tokens"))
    cache = as_dict(usage.get("input_token_details"))
    read, hour = as_count(cache.get("cache_read")), as_count(cache.get("ephemeral_1h_input_tokens"))
    written = max(as_count(cache.get("cache_creation")), hour + as_count(cache.get("ephemeral_5m_input_tokens")))
    model = as_str(about.get("model_name") or about.get("model"))
    return Request(line, prompt, output, read, written, model, cache_write_1h=hour) if prompt or output else None


def insert(changes: Changes, note: Message, before: Message) -> None:
    assert before.record is not None
    fields = {"content": note.text, "type": {"user": "human", "assistant": "ai"}.get(note.role, note.role)}
    changes.inserted[before.record].append(_record_like(changes.document.value(before.record), fields))


def _record_like(neighbour: Json, fields: Json) -> Json:
    """A message with these fields, written in the same way as its neighbour."""
    if "lc" in neighbour:
        class_path = ["langchain", "schema", "messages", _CLASSES[fields["type"]]]
        return {"lc": 1, "type": "constructor", "id": class_path, "kwargs": fields}
    return {"type": fields["type"], "data": fields} if _fields(neighbour)[1] else fields


def add_results(changes: Changes, results: list[NewResult], end: ResultsEnd) -> None:
    neighbour = changes.document.value(end.record)
    for result in results:
        fields = result.original or {"tool_call_id": result.exchange.call.call_id, "content": result.text}
        changes.inserted[end.record].append(_record_like(neighbour, {**fields, "type": "tool"}))


FORMAT = Format(
    "langchain",
    "LangChain messages",
    detect,
    read,
    insert,
    add_results,
    add_text=lambda record, call, text: add_text(_fields(record)[0], call, text),
    keep_breakpoint=lambda removed, heir: keep_breakpoint(_fields(removed)[0], _fields(heir)[0]),
    alternation="as-given",
    wrapper_keys=("values", "channel_values"),
)
