"""Bedrock Converse messages, which are also those of Strands Agents. A block's one key says what it is."""

from typing import Any

from memcli.formats.common.block_list import Spelling, blocks_in
from memcli.formats.common.content import call_part, fixed_part, joined_result, readable, unknown_part
from memcli.formats.common.format import Sample
from memcli.formats.common.media import media_part
from memcli.jsonfile.values import Json, as_dict, as_list, as_str, as_text
from memcli.model import JsonPath, Part

_MEDIA = ("image", "document", "video", "audio")
_BLOCK_KEYS = frozenset({"text", "toolUse", "toolResult", "reasoningContent", "cachePoint", "guardContent", *_MEDIA})


def detect(sample: Sample) -> bool:
    return any("type" not in block and not _BLOCK_KEYS.isdisjoint(block) for block in blocks_in(sample, "content"))


def _part(block: Json, path: JsonPath) -> Part | None:
    keys = [key for key, value in block.items() if value is not None]
    key = keys[0] if keys else ""
    if "toolUse" in keys[1:] or "toolResult" in keys[1:]:
        return unknown_part(block)
    body = as_dict(block.get(key))
    if key == "text":
        return Part("text", as_str(block[key]), (*path, key))
    if key == "toolUse":
        place = None if body.get("type") == "server_tool_use" else (*path, key, "input")
        call = call_part(body.get("toolUseId"), body.get("name"), body.get("input"), place)
        return call.seal() if body.get("reasoningSignature") else call
    if key == "toolResult":
        items = [_result_item(as_dict(item)) for item in as_list(body.get("content"))]
        place = (*path, key, "content") if "content" in body else None
        return joined_result(body.get("toolUseId"), items, place, body.get("status") == "error" or None)
    if key == "reasoningContent":
        reasoning = as_dict(body.get("reasoningText"))
        signed = bool(reasoning.get("signature") or body.get("redactedContent"))
        return Part("thinking", as_str(reasoning.get("text")), path if signed else None, signed=signed)
    if key in _MEDIA:
        return media_part({"type": key, "format": body.get("format"), "source": body.get("source")}, path)
    if key == "citationsContent":
        return Part("text", "\n".join(as_str(as_dict(item).get("text")) for item in as_list(body.get("content"))))
    if key in ("guardContent", "searchResult"):
        return Part("opaque", readable(body))
    if key in ("toolAddition", "toolRemoval"):
        return fixed_part(readable(body))
    return None if key == "cachePoint" else unknown_part(block, key)


def _result_item(item: Json) -> Part:
    if "json" in item:
        return Part("text", as_text(item["json"]))
    return _part(item, ()) or Part("text", "")


def _rewrite(part: Part, old: Any, text: str) -> Any:
    return {"text": text} if part.kind == "media" else [{"text": text}]


def _result_block(call: Part, text: str) -> Json:
    return {"toolResult": {"toolUseId": call.call_id, "content": [{"text": text}]}}


def _breakpoints(record: Json) -> list[Json]:
    return [block for block in as_list(record.get("content")) if "cachePoint" in as_dict(block)]


def _keep_breakpoint(removed: Json, heir: Json) -> None:
    if not _breakpoints(heir):
        as_list(heir.get("content")).extend(_breakpoints(removed)[-1:])


FORMAT = Spelling(
    "content",
    _part,
    lambda text: {"text": text},
    _result_block,
    head=lambda role: {"role": "assistant" if role == "assistant" else "user"},
).format(
    "bedrock",
    "Bedrock Converse messages",
    detect,
    rewrite=_rewrite,
    keep_breakpoint=_keep_breakpoint,
    plain_messages="at-first",
    has_tool_calls_key=False,
    alternation="required",
    unique_call_ids=True,
    wrapper_keys=("data",),
)
