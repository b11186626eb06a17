"""pydantic-ai messages, as `all_messages_json()` and `ModelMessagesTypeAdapter` write them."""

from dataclasses import replace
from functools import partial
from typing import Any

from memcli.formats.common.billing import inclusive_request
from memcli.formats.common.block_list import Spelling, blocks_in
from memcli.formats.common.content import (
    Origin,
    call_part,
    fixed_part,
    hosted_result,
    joined_result,
    messages_of,
    result_part,
    sealed_if_signed,
    summary_part,
    unknown_part,
)
from memcli.formats.common.format import Log, Sample
from memcli.formats.common.media import media_part
from memcli.formats.common.message_list import read_message_list
from memcli.formats.common.results import refusal
from memcli.jsonfile.changes import Changes
from memcli.jsonfile.document import Document
from memcli.jsonfile.values import Json, as_dict, as_list, as_str, as_text
from memcli.model import JsonPath, Message, Part, Request, Role

_MEDIA = ("binary", "image-url", "audio-url", "video-url", "document-url", "uploaded-file")
_INSTRUCTIONS = ("system-prompt", "instruction-delta")
_STATE = (
    "tool-availability-delta",
    "capability-load-delta",
    "model-settings-delta",
    "instruction-baseline",
    "capability",
)
"""The framework works out from these which tools and settings are in force."""
_FAILURES = ("failed", "denied", "interrupted", "retried")


def detect(sample: Sample) -> bool:
    return any("part_kind" in block for block in blocks_in(sample, "parts"))


def read(document: Document, log: Log) -> None:
    instructions = ""

    def read_record(record: Json, line: int, index: int) -> list[Message]:
        nonlocal instructions
        messages = _messages(record, Origin(line, index, timestamp=as_str(record.get("timestamp")) or None))
        if any(message.kind == "task" for message in messages):
            instructions = as_str(record.get("instructions"))
        return messages

    read_message_list(document, log, read_record, read_request=_request)
    if instructions:  # Every request repeats them, and only those of the latest run are sent.
        log.messages.insert(0, Message("system", "system", (Part("text", instructions),), document.first_line))


def _request(record: Json, line: int) -> Request | None:
    return inclusive_request(as_dict(record.get("usage")), line, as_str(record.get("model_name")))


def _messages(record: Json, origin: Origin) -> list[Message]:
    if record.get("kind") == "response":
        # Gateways pass on Claude's thinking under their own name.
        spelling = _CLAUDES_SPELLING if "claude" in as_str(record.get("model_name")) else _SPELLING
        return messages_of("assistant", spelling.parts(record), origin)
    system: list[Part] = []
    others: list[Part] = []
    for index, block in enumerate(map(as_dict, as_list(record.get("parts")))):
        if block.get("part_kind") in _INSTRUCTIONS:
            system.append(fixed_part(as_str(block.get("content"))) if "id" in block else _text(block, ("parts", index)))
        else:
            others += _request_parts(block, ("parts", index))
    return messages_of("system", system, origin) + messages_of("user", others, origin)


def _text(block: Json, path: JsonPath) -> Part:
    # Citations point into the text by position.
    return Part("text", as_str(block.get("content")), (*path, "content"), sealed=bool(block.get("citations")))


def _request_parts(block: Json, path: JsonPath) -> list[Part]:
    kind, content, place = block.get("part_kind"), block.get("content"), (*path, "content")
    if kind == "user-prompt":
        if isinstance(content, list):
            return [_prompt_item(item, (*place, index)) for index, item in enumerate(content)]
        return [_text(block, path)]
    if kind == "tool-return" or (kind == "retry-prompt" and block.get("tool_name")):
        if _holds_state(block):
            return [hosted_result(block.get("tool_call_id"), content), fixed_part()]
        # A typed tool's result has a shape that the framework reads again. It can only go with its call.
        is_typed = block.get("tool_kind") not in (None, "output")
        result = _result(block, place)
        return [replace(result, path=None) if is_typed else result]
    if kind in ("retry-prompt", "retry-feedback"):
        return [Part("reminder", as_text(content), place if isinstance(content, str) else None)]
    return [_either_side(block)]


def _holds_state(block: Json) -> bool:
    """From the calls of its own tools, such as `tool-search`, the framework works out what the model can use.

    The kinds that anyone else defines have a namespace.
    """
    kind = as_str(block.get("tool_kind"))
    return kind not in ("", "output") and "." not in kind


def _result(block: Json, path: JsonPath) -> Part:
    call_id, content = block.get("tool_call_id"), block.get("content")
    failed = True if block.get("part_kind") == "retry-prompt" or block.get("outcome") in _FAILURES else None
    items = content if isinstance(content, list) else [content]
    if any(map(_is_media, items)):
        parts = [media_part(item) if _is_media(item) else Part("text", as_text(item)) for item in items]
        return joined_result(call_id, parts, path, failed)
    result = result_part(call_id, as_text(content), path, failed)
    # The wording of a denial is the application's.
    return refusal(result) if block.get("outcome") == "denied" else result


def _is_media(item: Any) -> bool:
    return as_dict(item).get("kind") in _MEDIA


def _prompt_item(item: Any, path: JsonPath) -> Part:
    if isinstance(item, str):
        return Part("text", item, path)
    kind = as_dict(item).get("kind")
    if kind in ("text-content", "structured-content"):
        return Part("text", as_str(item.get("content")), (*path, "content") if kind == "text-content" else None)
    if kind == "cache-point":  # Only a prompt can hold one, so a digest could not take it over.
        return fixed_part()
    return media_part(item, path) if _is_media(item) else unknown_part(item, kind)


def _response_part(block: Json, path: JsonPath, is_claudes: bool = False) -> Part:
    kind = block.get("part_kind")
    if kind == "text":
        return sealed_if_signed(_text(block, path), block.get("provider_details"))
    if kind in ("tool-call", "builtin-tool-call"):
        place = (*path, "args") if kind == "tool-call" and not _holds_state(block) else None
        call = call_part(block.get("tool_call_id"), block.get("tool_name"), block.get("args"), place)
        return sealed_if_signed(call, block.get("provider_details"))
    if kind == "builtin-tool-return":
        return hosted_result(block.get("tool_call_id"), block.get("content"))
    if kind == "thinking":
        # Other providers' reasoning has to stay as long as the calls that it led to.
        is_claudes = is_claudes or block.get("provider_name") in ("anthropic", "bedrock")
        is_signed = is_claudes and bool(block.get("signature"))
        return Part("thinking", as_str(block.get("content")), path if is_signed else None, signed=is_signed)
    return media_part(block.get("content")) if kind == "file" else _either_side(block)


def _either_side(block: Json) -> Part:
    kind = block.get("part_kind")
    if kind == "compaction":
        return summary_part(block)
    if kind == "speech":
        return Part("text", as_str(block.get("transcript"))) if block.get("transcript") else media_part(block)
    return fixed_part(as_text(block.get("content"))) if kind in _STATE else unknown_part(block, kind)


def _head(role: Role) -> Json:
    return {"kind": "response" if role == "assistant" else "request"}


def _result_block(call: Part, text: str) -> Json:
    return {"tool_name": call.tool, "content": text, "tool_call_id": call.call_id, "part_kind": "tool-return"}


def insert(changes: Changes, note: Message, before: Message) -> None:
    """With no timestamp, the framework would take one from the clock at each loading."""
    assert before.record is not None
    dated = {"timestamp": before.timestamp} if before.timestamp else {}
    fields = {"part_kind": "text"} if note.role == "assistant" else {**dated, "part_kind": "user-prompt"}
    changes.inserted[before.record].append({"parts": [{"content": note.text, **fields}], **dated, **_head(note.role)})


_SPELLING = Spelling("parts", _response_part, lambda text: {"content": text, "part_kind": "text"}, _result_block, _head)
_CLAUDES_SPELLING = replace(_SPELLING, read_block=partial(_response_part, is_claudes=True))
FORMAT = _SPELLING.format(
    "pydantic-ai", "pydantic-ai messages", detect, read=read, insert=insert, rewrite=lambda part, old, text: text
)
