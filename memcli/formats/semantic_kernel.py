"""Semantic Kernel for Python: `ChatHistory.serialize()`, or a list of its messages."""

from typing import Any

from memcli.formats.common.block_list import Spelling, blocks_in
from memcli.formats.common.content import call_part, data_result, sealed_if_signed, unknown_part
from memcli.formats.common.format import Sample
from memcli.formats.common.media import media_part
from memcli.jsonfile.values import Json, as_str
from memcli.model import JsonPath, Part

_UNSENT = ("annotation", "streaming_annotation", "file_reference", "streaming_file_reference")


def detect(sample: Sample) -> bool:
    return any("content_type" in block for block in blocks_in(sample, "items"))


def _part(block: Json, path: JsonPath) -> Part | None:
    kind = block.get("content_type")
    pieces = (as_str(block.get("plugin_name")), as_str(block.get("function_name")))
    name = block.get("name") or "-".join(filter(None, pieces))
    if kind == "text":
        return Part("text", as_str(block.get("text")), (*path, "text"))
    if kind == "function_call":
        call = call_part(block.get("id"), name, block.get("arguments"), (*path, "arguments"))
        return sealed_if_signed(call, block.get("metadata"))
    if kind == "function_result":
        return data_result(block.get("id"), block.get("result"), (*path, "result"))
    if kind == "reasoning":
        return Part("thinking", as_str(block.get("text")))
    if kind in ("image", "audio", "binary"):
        return media_part(block, path)
    return None if kind in _UNSENT else unknown_part(block, kind)


def _text_block(text: str) -> Json:
    return {"content_type": "text", "text": text}


def _rewrite(part: Part, old: Any, text: str) -> Any:
    return _text_block(text) if part.kind == "media" else text


def _result_block(call: Part, text: str) -> Json:
    return {"content_type": "function_result", "id": call.call_id, "name": call.tool, "result": text}


FORMAT = Spelling("items", _part, _text_block, _result_block, results_share_a_message=False).format(
    "semantic-kernel", "Semantic Kernel messages", detect, rewrite=_rewrite
)
