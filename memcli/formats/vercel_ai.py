"""The Vercel AI SDK's model messages: `ModelMessage`, and the `CoreMessage` of version 4."""

from dataclasses import replace
from typing import Any

from memcli.formats.common.block_list import Spelling, blocks_in
from memcli.formats.common.content import (
    call_part,
    data_result,
    fixed_part,
    hosted_result,
    joined_result,
    result_part,
    sealed_if_signed,
    unknown_part,
)
from memcli.formats.common.format import Log, Sample
from memcli.formats.common.media import media_part
from memcli.formats.common.message_list import read_message_list
from memcli.formats.common.results import DENIED, refusal
from memcli.jsonfile.document import Document
from memcli.jsonfile.values import Json, as_dict, as_list, as_str, as_text
from memcli.model import JsonPath, Message, Part

_TOOL_TYPES = ("tool-call", "tool-result", "tool-approval-request", "tool-approval-response")
_TELLTALE_KEYS = frozenset({"providerOptions", "mediaType"})
_MEDIA = ("image", "file", "media")
"""Each also with a suffix, such as `image-url`."""
_BREAKPOINT_KEYS = ("cacheControl", "cache_control", "cachePoint")


def detect(sample: Sample) -> bool:
    return {"providerOptions", "content"} <= sample.keys or any(map(_is_telltale, blocks_in(sample, "content")))


def _is_telltale(block: Json) -> bool:
    kind = block.get("type")
    if kind in _TOOL_TYPES:
        return "toolCallId" in block or "approvalId" in block
    if kind == "custom":
        return "." in as_str(block.get("kind"))
    return (kind == "reasoning" and "text" in block) or (kind is not None and not _TELLTALE_KEYS.isdisjoint(block))


def read(document: Document, log: Log) -> None:
    read_message_list(document, log, _messages)


def _messages(record: Json, line: int, index: int) -> list[Message]:
    messages = _SPELLING.messages(record, line, index)
    if record.get("summary") is True:
        return [replace(message, kind="summary") if message.kind == "task" else message for message in messages]
    return messages


def _part(block: Json, path: JsonPath) -> Part:
    kind, options = as_str(block.get("type")), as_dict(block.get("providerOptions"))
    if kind == "text":
        return sealed_if_signed(Part("text", as_str(block.get("text")), (*path, "text")), options)
    if kind == "tool-call":
        key = "args" if "args" in block else "input"
        place = None if block.get("providerExecuted") else (*path, key)
        return sealed_if_signed(
            call_part(block.get("toolCallId"), block.get("toolName"), block.get(key), place), options
        )
    if kind == "tool-result":
        return _result(block, path)
    if kind in ("reasoning", "redacted-reasoning"):
        claude = as_dict(options.get("anthropic") or options.get("bedrock")) or block
        signed = any(claude.get(key) for key in ("signature", "redactedData", "data"))
        return Part("thinking", as_str(block.get("text")), path if signed else None, signed=signed)
    if kind == "reasoning-file":  # Like reasoning, it can only go with its reply.
        return media_part(block)
    if kind == "custom":  # The provider's present. A compaction stands for all that came before it.
        return fixed_part() if "compaction" in as_str(block.get("kind")) else Part("opaque", "")
    if kind in _TOOL_TYPES:  # An approval, which the SDK acts on and leaves out of the request.
        return Part("opaque", "")
    return media_part(block, path) if kind.partition("-")[0] in _MEDIA else unknown_part(block, kind)


def _result(block: Json, path: JsonPath) -> Part:
    call_id, output = block.get("toolCallId"), as_dict(block.get("output"))
    if "result" in block:
        return data_result(call_id, block["result"], (*path, "result"), block.get("isError") is True or None)
    kind, place = as_str(output.get("type")), (*path, "output")
    if kind == "content":
        return joined_result(call_id, [_part(as_dict(item), ()) for item in as_list(output.get("value"))], place)
    if kind == "execution-denied":
        reason = as_str(output.get("reason"))
        return refusal(hosted_result(call_id, reason or DENIED, failed=True), reason)
    if kind not in ("text", "json", "error-text", "error-json"):
        return unknown_part(block, f"tool-result of type {kind}")
    return result_part(call_id, as_text(output.get("value")), place, kind.startswith("error") or None)


def _rewrite(part: Part, old: Any, text: str) -> Any:
    if part.path and part.path[-1] == "result":
        return text
    options = {"providerOptions": old["providerOptions"]} if "providerOptions" in old else {}
    if part.kind == "media":
        return {"type": "text", "text": text, **options}
    if old["type"] == "content":
        _keep_breakpoint({"content": old.get("value")}, options)
    return {"type": "error-text" if old["type"].startswith("error") else "text", "value": text, **options}


def _result_block(call: Part, text: str) -> Json:
    is_old = call.path and call.path[-1] == "args"
    answer = {"result": text} if is_old else {"output": {"type": "text", "value": text}}
    return {"type": "tool-result", "toolCallId": call.call_id, "toolName": call.tool, **answer}


def _keep_breakpoint(removed: Json, heir: Json) -> None:
    blocks = list(map(as_dict, as_list(removed.get("content"))))
    outputs = [as_dict(block.get("output")) for block in blocks]
    items = [item for output in outputs if output.get("type") == "content" for item in as_list(output.get("value"))]
    for holder in (*items, *outputs, *blocks, removed):
        for provider, options in as_dict(as_dict(holder).get("providerOptions")).items():
            if kept := {key: value for key, value in as_dict(options).items() if key in _BREAKPOINT_KEYS}:
                present = as_dict(heir.get("providerOptions"))
                heir["providerOptions"] = present | {provider: as_dict(present.get(provider)) | kept}


_SPELLING = Spelling("content", _part, lambda text: {"type": "text", "text": text}, _result_block)
FORMAT = _SPELLING.format(
    "vercel-ai",
    "Vercel AI SDK messages",
    detect,
    read=read,
    rewrite=_rewrite,
    keep_breakpoint=_keep_breakpoint,
    plain_messages="at-first",
    has_tool_calls_key=False,
)
