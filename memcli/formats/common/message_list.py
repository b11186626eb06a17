"""Lists of `{role, content}` messages. Proxies mix the OpenAI and Anthropic dialects, so one reader takes both."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

from memcli.formats.common.billing import envelope_requests, wrapped_request
from memcli.formats.common.content import (
    Origin,
    call_part,
    envelope_messages,
    messages_of,
    parts_of,
    result_part,
    role_of,
    sealed_if_signed,
    unknown_part,
)
from memcli.formats.common.format import Log
from memcli.formats.common.new_results import NewResult, ResultsEnd
from memcli.formats.common.text_calls import mark_text_calls
from memcli.formats.common.unread import ARGUMENT_KEYS, unread_fields, unread_record
from memcli.jsonfile.changes import Changes
from memcli.jsonfile.document import Document, unreadable
from memcli.jsonfile.values import Json, as_dict, as_list, as_str, as_text
from memcli.model import Fault, JsonPath, Message, Part, Request, Session

_UNSENT_ROLES = ("exit",)
"""mini-swe-agent closes a run with one."""
_CALL_KEYS = {"tool_calls": list, "function_call": dict}
_CACHEABLE = ("text", "image", "image_url", "document", "tool_use", "tool_result")
_CALL_BLOCKS = ("tool_use", "_call")
_TOOL_RECIPIENT = re.compile(r"[a-z_]+\.[\w.-]+|python")
"""In gpt-oss's Harmony format, a message to one of these is a call."""
_REASONING = "reasoning_content"
_REASONING_MAKERS = re.compile("deepseek|kimi|moonshot|glm|zai|minimax|mimo|qwen", re.IGNORECASE)


def chat_record(record: Json, line: int, index: int, request: Json | None = None) -> list[Message]:
    """`request` is the object that holds the messages."""
    role, content = role_of(record), record.get("content")
    if role is None:
        return []
    name = as_str(record.get("name"))
    origin = Origin(line, index, (), None, as_str(record.get("timestamp")) or None, name)
    if role == "tool":
        # The older function calling has no ids: a result names its function.
        call_id = name if record["role"].lower() == "function" else record.get("tool_call_id")
        failed = True if record.get("is_error") is True else None
        result = result_part(call_id, content, ("content",), failed)
        return messages_of(role, [result, *unread_fields(record, _CALL_KEYS)], origin)
    parts, read = parts_of(content, ("content",)), []
    if role == "assistant":
        calls = calls_of(record)
        parts = with_calls(parts, calls)
        read = [key for key, kind in _CALL_KEYS.items() if isinstance(record.get(key), kind)]
        if _REASONING in record and _sends_reasoning(record, bool(calls), request or {}):
            parts.insert(0, Part("thinking", record[_REASONING]))
        if "recipient" in record and _TOOL_RECIPIENT.fullmatch(as_str(record["recipient"])):
            parts.append(unknown_part(record["recipient"], "recipient"))
        if refusal := as_str(record.get("refusal")):
            parts.append(Part("text", refusal, ("refusal",)))
    extras = as_dict(record.get("additional_kwargs")).get("tool_calls")  # LlamaIndex, before it had blocks.
    if extras and not record.get("tool_calls"):
        parts.append(unknown_part(extras, "additional_kwargs.tool_calls"))
    lacks_calls = role == "assistant" and not any(part.kind == "call" for part in parts)
    return messages_of(role, parts + unread_fields(record, read, lacks_calls=lacks_calls), origin)


def _sends_reasoning(record: Json, has_calls: bool, request: Json) -> bool:
    """Whether a reply's reasoning goes back to the model.

    The makers' own APIs take it back with a call, or whenever tools are defined. Other hosts tend to drop it.
    """
    logged = wrapped_request(record, 0)
    model = as_str(request.get("model")) or (logged.model if logged else "")
    is_wanted = (has_calls or bool(request.get("tools"))) and (not model or bool(_REASONING_MAKERS.match(model)))
    return is_wanted and bool(as_str(record[_REASONING]).strip())


def with_calls(content: list[Part], calls: list[Part]) -> list[Part]:
    """A reply whose calls lie beside its content, which may then be blank or may repeat them."""
    if not calls:
        return content
    ids = {call.call_id for call in calls}
    if len(content) == 1 and content[0].kind == "text" and not content[0].text.strip():
        return calls
    return [*(part for part in content if part.kind != "call" or part.call_id not in ids), *calls]


def calls_of(record: Json, path: JsonPath = (), list_key: str = "tool_calls") -> list[Part]:
    """The calls of the message at `path`. Their fields lie under `function`, or else in the call itself."""
    calls = []
    for index, call in enumerate(map(as_dict, as_list(record.get(list_key)))):
        holder = next((key for key in ("function", "custom") if call.get(key)), None)
        function = as_dict(call[holder]) if holder else call
        key = next((key for key in ARGUMENT_KEYS if key in function), "arguments")
        place = (*path, list_key, index, holder, key) if holder else (*path, list_key, index, key)
        part = call_part(call.get("id") or call.get("toolUseId"), function.get("name"), function.get(key), place)
        metadata = call.get("extra_content") or call.get("provider_specific_fields")
        takes_none = function.get("name") and not any(map(as_dict, function.values()))
        calls.append(sealed_if_signed(part, metadata) if key in function or takes_none else unknown_part(call))
    if function := as_dict(record.get("function_call")):
        name = function.get("name")
        calls.append(call_part(name, name, function.get("arguments"), (*path, "function_call", "arguments")))
    return calls


def read_message_list(
    document: Document,
    log: Log,
    read_record: Callable[[Json, int, int], list[Message]] | None = None,
    results_as_user: bool = False,
    read_request: Callable[[Json, int], Request | None] = wrapped_request,
) -> None:
    read_record = read_record or partial(chat_record, request=document.envelope)
    log.messages += envelope_messages(document.envelope, document.first_line)
    for index, line, record in document.records():
        messages = read_record(record, line, index)
        is_empty_message = not messages and ("content" in record or "role" in record)
        if not messages and not is_empty_message:
            messages = unread_record(record, Origin(line, index))
        for message in messages:
            if message.kind == "summary" and message.parts[0].sealed:
                compact_before(log, line)
            log.messages.append(message)
        if is_empty_message and not role_of(record) and record.get("role") not in _UNSENT_ROLES:
            log.faults.append(unreadable(line, f"a message with the unknown role {as_text(record.get('role'))[:40]!r}"))
        if record.get("tool_calls") == []:
            log.faults.append(Fault("empty-tool-calls", line, "`tool_calls` is an empty list"))
        request = read_request(record, line) if len(record) > 2 else None  # Two keys are the role and the content.
        if request:
            log.requests.append(request)
    log.messages = mark_text_calls(log.messages, results_as_user)
    log.requests = log.requests or envelope_requests(document.envelope, document.first_line)
    if log.history:
        log.history = mark_text_calls(log.history, results_as_user)
    response = as_dict(document.envelope.get("response"))
    if log.wants_history and response:
        log.history += _logged_calls(response, document.first_line, log.messages)
    model = as_str(document.envelope.get("model") or document.envelope.get("modelId"))
    log.session = Session(model=model or (log.requests[-1].model if log.requests else ""))


def _logged_calls(response: Json, line: int, sent: list[Message]) -> list[Message]:
    """A response that is logged beside its request is no part of the context, but its calls were made."""
    replies = [as_dict(as_dict(choice).get("message")) for choice in as_list(response.get("choices"))] or [response]
    known = {part.call_id for message in sent for part in message.parts} - {None}
    messages = [message for reply in replies for message in chat_record(reply, line, 0)]
    calls = [
        part for message in messages for part in message.parts if part.kind == "call" and part.call_id not in known
    ]
    return messages_of("assistant", calls, Origin(line, None))


def compact_before(log: Log, line: int) -> None:
    """The provider drops the conversation so far. Instructions stay in force."""
    instructions = [message for message in log.messages if message.role == "system"]
    log.messages = [message for message in log.messages if message.role != "system"]
    log.compact(line)
    log.messages = instructions


def insert_message(changes: Changes, note: Message, before: Message) -> None:
    assert before.record is not None
    changes.inserted[before.record].append({"role": note.role, "content": note.text})


def add_text(record: Json, call: Part, text: str) -> None:
    blocks = record.get("content")
    if not isinstance(blocks, list) or all(map(_is_blank, blocks)):
        record["content"] = [{"type": "text", "text": text}] if blocks and isinstance(blocks, list) else text
        return
    calls = (at for at, block in enumerate(blocks) if as_str(as_dict(block).get("type")).endswith(_CALL_BLOCKS))
    blocks.insert(next(calls, len(blocks)), {"type": "text", "text": text})


def _is_blank(block: Any) -> bool:
    text = block.get("text") if as_dict(block).get("type") == "text" else block
    return isinstance(text, str) and not text.strip()


def add_reasoning(changes: Changes, log: Log) -> None:
    """DeepSeek and Kimi refuse a reply with no reasoning, or an empty one, among replies that have some."""
    notes = [note for notes in changes.inserted.values() for note in notes if note.get("role") == "assistant"]
    if not notes:
        return
    document = changes.document
    replies = (m.record for m in log.messages if m.role == "assistant" and m.record is not None)
    if any(_REASONING.encode() in document.raw(at) and as_str(document.value(at).get(_REASONING)) for at in replies):
        for note in notes:
            note[_REASONING] = " "


def keep_breakpoint(removed: Json, heir: Json) -> None:
    control = cache_control_in(removed)
    if not control or cache_control_in(heir):
        return
    if as_str(heir.get("content")).strip():
        heir["content"] = [{"type": "text", "text": heir["content"]}]
    blocks = [block for block in as_list(heir.get("content")) if as_dict(block).get("type") in _CACHEABLE]
    if blocks:
        blocks[-1]["cache_control"] = control


def cache_control_in(holder: Json) -> Json:
    """The last breakpoint on a message or a block, or inside its content or its calls."""
    inner = (as_dict(item) for key in ("tool_calls", "content") for item in reversed(as_list(holder.get(key))))
    return as_dict(holder.get("cache_control")) or next(filter(None, map(cache_control_in, inner)), {})


CHAT_FIELDS: dict[str, Any] = {
    "relink": add_reasoning,
    "add_text": add_text,
    "keep_breakpoint": keep_breakpoint,
    "alternation": "as-given",
}
"""What the formats that use `insert_message` have in common."""


def add_results(changes: Changes, results: list[NewResult], end: ResultsEnd) -> None:
    path = results[0].exchange.call.path
    are_blocks = path and path[0] == "content"
    if not are_blocks:
        changes.inserted[end.record] += (result.original or _tool_message(result) for result in results)
    elif end.after.kind == "result" and end.after.record is not None:
        # Anthropic wants all the results of a reply in one message.
        changes.edit(end.after.record)["content"][:0] = map(NewResult.as_block, results)
    else:
        changes.inserted[end.record].append({"role": "user", "content": list(map(NewResult.as_block, results))})


def _tool_message(result: NewResult) -> Json:
    call = result.exchange.call
    if call.path and call.path[0] == "function_call":
        return {"role": "function", "name": call.tool, "content": result.text}
    return {"role": "tool", "tool_call_id": call.call_id, "content": result.text}
