"""LangChain messages, as `messages_to_dict`, `dumpd` or `model_dump` write them, and LangGraph states of those."""

from dataclasses import replace
from typing import Any

from memcli.formats.common.content import (
    ROLES,
    Origin,
    block_part,
    envelope_messages,
    messages_of,
    parts_of,
    readable,
    result_part,
    role_of,
    unknown_part,
)
from memcli.formats.common.format import Format, Log, Sample
from memcli.formats.common.message_list import add_text, calls_of, compact_before, keep_breakpoint, with_calls
from memcli.formats.common.new_results import NewResult, ResultsEnd
from memcli.formats.common.response_items import ItemReader
from memcli.formats.common.text_calls import mark_text_calls
from memcli.jsonfile.changes import Changes
from memcli.jsonfile.document import Document
from memcli.jsonfile.values import Json, as_count, as_dict, as_list, as_str, as_text
from memcli.model import JsonPath, Message, Part, Request, Session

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
_RESPONSE_ITEMS = (
    "mcp_list_tools", "mcp_approval_request", "mcp_approval_response", "tool_search_output", "program",
    "program_output", "reasoning_deadline", "current_time_reminder", "configuration_update",
)  # fmt: skip
"""The items of OpenAI's Responses API become blocks. These are the ones that are not named as a call or its output."""
_SIGNATURE_KEYS = ("signature", "redacted_content")
_OPAQUE_TYPES = ("guard_content", "json", "server_tool_call_chunk")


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
    model = ""
    for index, line, record in document.records():
        fields, path = _fields(record)
        model = _model(fields) or model
        for message in _messages(_type_of(record), fields, path, Origin(line, index, name=as_str(fields.get("name")))):
            if message.kind == "summary" and message.parts[0].sealed:
                compact_before(log, line)
            log.messages.append(message)
        if request := _request(fields, line):
            log.requests.append(request)
    log.messages = mark_text_calls(log.messages)
    log.session = Session(model=as_str(document.envelope.get("model")) or model)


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
    if isinstance(content, list):
        parts = _content_parts(content, (*path, "content"), fields, has_calls=bool(calls))
    else:
        parts = parts_of(content, (*path, "content"))
    return messages_of(role, [*_routed_thinking(fields, path), *with_calls(parts, calls)], origin)


def _content_parts(blocks: list[Any], path: JsonPath, fields: Json, *, has_calls: bool) -> list[Part]:
    parts: list[Part] = []
    for index, block in enumerate(blocks):
        if has_calls and as_dict(_unwrapped(block)).get("type") in _COPIES_OF_CALLS:
            continue
        for part in _block_parts(block, (*path, index), fields):
            if part.kind == "result" and _names_no_call(part, block) and parts and parts[-1].kind == "call":
                part = replace(part, call_id=parts[-1].call_id)
            parts.append(part)
    return parts


def _names_no_call(result: Part, block: Any) -> bool:
    """Some results of a provider's own tools only follow their call. That of a tool search has its own id instead."""
    return not result.call_id or as_dict(as_dict(block).get("extras")).get("name") == "tool_search"


def _unwrapped(block: Any) -> Any:
    """LangChain wraps a provider's block for which it has no standard form, and unwraps it for the request."""
    return block.get("value") if as_dict(block).get("type") == "non_standard" else block


def _block_parts(given: Any, path: JsonPath, fields: Json) -> list[Part]:
    """A block is in LangChain's standard form or in its provider's own. `fields` are those of its message."""
    block = _unwrapped(given)
    if not isinstance(block, dict):
        return [] if block is None else [block_part(block, path)]
    block_type = as_str(block.get("type"))
    if "cachePoint" in block:
        return []
    if _is_response_item(block_type):
        messages = ItemReader([]).read(block, path, Origin(0, None))
        return [replace(part, path=None) for message in messages for part in message.parts]
    if block_type == "executable_code":
        return [Part("call", as_text(block.get(block_type)), tool="code_execution")]
    if block_type == "code_execution_result":
        return [Part("result", readable(block.get(block_type)))]
    if block_type in _OPAQUE_TYPES:
        return [Part("opaque", readable(block))]
    part = _signed_reasoning(block, path) or block_part(block, path)
    if block is not given and not part.signed:
        part = replace(part, path=None)
    if as_dict(fields.get("response_metadata")).get("model_provider") == "google_genai":
        return [_as_geminis(part, block)]
    return [part]


def _is_response_item(block_type: str) -> bool:
    is_call = block_type.endswith(("_call", "_call_output")) and not block_type.endswith("tool_call")
    return is_call or block_type in _RESPONSE_ITEMS


def _signed_reasoning(block: Json, path: JsonPath) -> Part | None:
    """Claude's thinking, in the standard form or in Bedrock's. OpenAI's has no signature, and stays with its reply."""
    if block.get("type") == "reasoning":
        text, signed = block.get("reasoning"), as_dict(block.get("extras"))
    elif block.get("type") == "reasoning_content":
        signed = as_dict(block.get("reasoning_content"))
        text = signed.get("text")
    else:
        return None
    return Part("thinking", as_str(text), path, signed=True) if any(map(signed.get, _SIGNATURE_KEYS)) else None


def _as_geminis(part: Part, block: Json) -> Part:
    """Gemini binds nothing to the history, but it wants whatever it has signed back as it was."""
    if part.kind == "thinking":
        return Part("thinking", part.text)
    return part.seal() if part.kind != "opaque" and as_dict(block.get("extras")).get("signature") else part


def _routed_thinking(fields: Json, path: JsonPath) -> list[Part]:
    """Claude's thinking that came through OpenRouter lies beside the content."""
    details = as_list(as_dict(fields.get("additional_kwargs")).get("reasoning_details"))
    return [
        Part("thinking", as_str(detail.get("text")), (*path, "additional_kwargs", "reasoning_details", at), signed=True)
        for at, detail in enumerate(map(as_dict, details))
        if as_str(detail.get("format")).startswith("anthropic")
    ]


def _model(fields: Json) -> str:
    about = as_dict(fields.get("response_metadata"))
    return as_str(about.get("model_name") or about.get("model"))


def _request(fields: Json, line: int) -> Request | None:
    usage = as_dict(fields.get("usage_metadata"))
    prompt, output = as_count(usage.get("input_tokens")), as_count(usage.get("output_tokens"))
    cache = as_dict(usage.get("input_token_details"))
    read, hour = as_count(cache.get("cache_read")), as_count(cache.get("ephemeral_1h_input_tokens"))
    written = max(as_count(cache.get("cache_creation")), hour + as_count(cache.get("ephemeral_5m_input_tokens")))
    if not (prompt or output):
        return None
    return Request(line, prompt, output, read, written, _model(fields), cache_write_1h=hour)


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
