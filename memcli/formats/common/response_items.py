"""OpenAI Responses items, which stand alone in API logs and inside envelopes in Codex files."""

from dataclasses import replace

from memcli.formats.common.content import (
    Origin,
    call_part,
    fixed_part,
    hosted_result,
    messages_of,
    parts_of,
    readable,
    result_part,
    role_of,
    tools_message,
    unknown_part,
    with_caller,
)
from memcli.formats.common.media import media_part
from memcli.formats.common.results import refusal
from memcli.formats.common.unread import unread_fields, unread_record
from memcli.jsonfile.values import Json, as_dict, as_id, as_list, as_str, as_text
from memcli.model import Fault, JsonPath, Message, Part

_STREAMS = ("stdout", "stderr")
_UNSENT = ("ghost_snapshot", "compaction_trigger")
_FIXED = ("item_reference", "mcp_list_tools", "configuration_update")
"""These stand for something that the server holds, or change what the model can use."""
_TIME_NOTES = ("current_time_reminder", "reasoning_deadline")
"""The server adds these to a reply, and they can go with it."""
_MAY_TAKE_NOTHING = (
    "function_call", "custom_tool_call", "web_search_call", "file_search_call", "image_generation_call",
    "code_interpreter_call", "computer_call", "clock_call", "video_metadata_call", "video_read_call",
)  # fmt: skip
"""Any other call whose arguments we cannot find may have them under another key."""


class ItemReader:
    """Items carry no reply id, so a reply is taken to be an unbroken run of the model's items."""

    def __init__(self, faults: list[Fault], stored: str = "") -> None:
        """`stored` is the response or conversation that the request continues, whose calls only the server has."""
        self._faults, self._stored = faults, stored
        self._reply = 0
        self._open_reasoning: int | None = None

    def read(self, item: Json, item_path: JsonPath, origin: Origin) -> list[Message]:
        line, record, path, _, timestamp, name = origin  # `_replace` is slow, and this runs for every item.
        messages = _messages(item, item_path, Origin(line, record, path, str(self._reply), timestamp, name))
        if self._stored and messages and messages[0].kind == "result":
            messages = [replace(m, parts=tuple(with_caller(p, self._stored) for p in m.parts)) for m in messages]
        elif item.get("type") == "item_reference":
            self._stored = as_str(item.get("id"))
        elif self._stored and any(message.role == "assistant" for message in messages):
            self._stored = ""
        for message in messages:
            from_model = message.role == "assistant" and message.kind != "digest"
            if not from_model:
                self.finish()
            self._open_reasoning = origin.line if message.kind == "thinking" else None
            if not from_model or item.get("phase") == "final_answer":
                self._reply += 1
        return messages

    def finish(self) -> None:
        if self._open_reasoning is not None:
            message = "a reasoning item is not followed by the item that it produced"
            self._faults.append(Fault("lone-reasoning", self._open_reasoning, message))
            self._open_reasoning = None


def _messages(item: Json, path: JsonPath, origin: Origin) -> list[Message]:
    item_type = as_str(item.get("type")) or "message"
    if item_type == "message":
        if role := role_of(item):
            return messages_of(role, parts_of(item.get("content"), (*path, "content")) + unread_fields(item), origin)
        is_message = "content" in item or "role" in item
        return messages_of("assistant", [unknown_part(item)], origin) if is_message else unread_record(item, origin)
    if item_type == "reasoning":
        blocks = [*as_list(item.get("summary")), *as_list(item.get("content"))]
        text = "\n".join(as_str(as_dict(block).get("text")) for block in blocks)
        is_signed = _is_claudes(item)
        return messages_of("assistant", [Part("thinking", text, path if is_signed else None, signed=is_signed)], origin)
    if item_type in _TIME_NOTES:
        return messages_of("assistant", [Part("opaque", readable(item))], origin)
    if item_type in ("compaction", "compaction_summary"):
        return messages_of("user", [Part("opaque", "")], origin, "summary")
    if item_type == "agent_message":  # From another agent, so neither the user's words nor the model's.
        parts = parts_of(item.get("content"), (*path, "content"))
        return [Message("user", "notice", tuple(parts), *origin)] if parts else []
    if item_type == "additional_tools":
        return tools_message(item.get("tools"), origin)
    if item_type == "program_output":  # The provider ran the program, so this is part of its own reply.
        return messages_of("assistant", [hosted_result(item.get("call_id"), item.get("result"))], origin)
    if item_type.endswith("_call") or item_type in ("program", "mcp_approval_request"):
        caller = as_dict(item.get("caller")).get("caller_id") or item.get("approval_request_id")
        return messages_of(
            "assistant", [with_caller(_call(item, item_type, path), caller), *_inline_result(item)], origin
        )
    if item_type == "mcp_approval_response":
        return messages_of("tool", [_verdict(item)], origin)
    if item_type.endswith("_output"):
        return messages_of("tool", [_result(item, item_type, path)], origin)
    if item_type in _UNSENT:
        return []
    part = fixed_part(readable(item.get("tools"))) if item_type in _FIXED else unknown_part(item, item_type)
    return messages_of("assistant", [part], origin)


def _is_claudes(reasoning: Json) -> bool:
    """The Agents SDK keeps Claude's signed thinking in a reasoning item, and turns it back for each request."""
    source = as_dict(reasoning.get("provider_data"))
    is_signed = bool(reasoning.get("encrypted_content") or source.get("thinking_blocks"))
    return is_signed and "claude" in as_str(source.get("model"))


def _verdict(item: Json) -> Part:
    call_id, reason = item.get("approval_request_id"), as_str(item.get("reason"))
    if item.get("approve"):
        return hosted_result(call_id, "Approved.")
    return refusal(hosted_result(call_id, f"Denied by the user. {reason}".strip()), reason)


def _call(item: Json, item_type: str, path: JsonPath) -> Part:
    name = item.get("name") or item_type.removesuffix("_call")
    key = next((key for key in ("arguments", "input", "queries", "code", "operation") if key in item), "action")
    if key not in item and item_type not in _MAY_TAKE_NOTHING:
        return unknown_part(item, item_type)
    if item_type == "mcp_approval_request":
        return call_part(item.get("id"), name, item.get(key), None)
    if "call_id" not in item:  # The provider ran it, and no output item follows.
        return Part("call", as_text(item.get(key)), tool=as_text(name))
    editable = item_type in ("function_call", "custom_tool_call")
    return call_part(item["call_id"], name, item.get(key), (*path, key) if editable else None)


def _result(item: Json, item_type: str, path: JsonPath) -> Part:
    if item_type == "computer_call_output":
        screenshot = media_part(item.get("output"))
        return Part("result", "", call_id=as_id(item.get("call_id")), media_tokens=screenshot.media_tokens)
    if "output" not in item:
        return Part("result", readable(item.get("tools")), call_id=as_id(item.get("call_id")) or None)
    result = result_part(item.get("call_id"), item["output"], (*path, "output"))
    return _shell_result(result, as_list(item["output"])) if item_type == "shell_call_output" else result


def _shell_result(result: Part, outcomes: list[Json]) -> Part:
    """It has to stay a list of outcomes, so it can be shortened only if all its text is in one of their streams."""
    streams = [(at, key) for at, one in enumerate(outcomes) for key in _STREAMS if as_str(as_dict(one).get(key))]
    if len(streams) != 1 or not result.path:
        return result.seal()
    at, key = streams[0]
    failed = bool(as_dict(outcomes[at].get("outcome")).get("exit_code"))
    return replace(result, text=outcomes[at][key], path=(*result.path, at, key), failed=failed)


def _inline_result(item: Json) -> list[Part]:
    """A tool that the provider runs has its output in the call's item."""
    output = next((item[key] for key in ("output", "outputs", "results") if item.get(key)), None)
    return [Part("result", readable(output))] if output and "call_id" not in item else []


def text_item(note: Message) -> Json:
    text_type = "output_text" if note.role == "assistant" else "input_text"
    return {"type": "message", "role": note.role, "content": [{"type": text_type, "text": note.text}]}
