"""Haystack's `ChatMessage.to_dict()`. A block's one key says what it is."""

from typing import Any

from memcli.formats.common.block_list import Spelling, blocks_in
from memcli.formats.common.content import call_part, joined_result, result_part, sealed_if_signed, unknown_part
from memcli.formats.common.format import Sample
from memcli.formats.common.media import media_part
from memcli.jsonfile.values import Json, as_dict, as_str, try_parse
from memcli.model import JsonPath, Part

_CALL_KEYS = frozenset({"tool_call", "tool_call_result"})


def detect(sample: Sample) -> bool:
    """Its text blocks are also Bedrock's, whose messages have no `meta`."""
    keys = _CALL_KEYS | {"text"} if "meta" in sample.keys else _CALL_KEYS
    return any("type" not in block and not keys.isdisjoint(block) for block in blocks_in(sample, "content"))


def _part(block: Json, path: JsonPath) -> Part:
    key = next(iter(block), "")
    body = as_dict(block.get(key))
    if key == "text":
        return Part("text", as_str(block[key]), (*path, key))
    if key == "tool_call":
        call = call_part(body.get("id"), body.get("tool_name"), body.get("arguments"), (*path, key, "arguments"))
        return sealed_if_signed(call, body.get("extra"))
    if key == "tool_call_result":
        call_id, result = as_dict(body.get("origin")).get("id"), body.get("result")
        place, failed = (*path, key, "result"), body.get("error") is True or None
        if isinstance(result, list):
            return joined_result(call_id, [_part(as_dict(item), ()) for item in result], place, failed)
        return result_part(call_id, result, place, failed)
    if key == "reasoning":
        signed = "reasoning_contents" in as_dict(body.get("extra"))  # Where Claude's signed blocks are kept.
        return Part("thinking", as_str(body.get("reasoning_text")), path if signed else None, signed=signed)
    return media_part(body, path) if key in ("image", "file") else unknown_part(block, key)


def _rewrite(part: Part, old: Any, text: str) -> Any:
    return {"text": text} if part.kind == "media" else text


def _result_block(call: Part, text: str) -> Json:
    origin = {"tool_name": call.tool, "arguments": as_dict(try_parse(call.text)), "id": call.call_id}
    return {"tool_call_result": {"result": text, "origin": origin, "error": False}}


FORMAT = Spelling(
    "content",
    _part,
    lambda text: {"text": text},
    _result_block,
    head=lambda role: {"role": role, "meta": {}, "name": None},
    results_share_a_message=False,
).format("haystack", "Haystack messages", detect, rewrite=_rewrite, plain_messages="at-first")
