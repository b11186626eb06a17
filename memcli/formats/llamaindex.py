"""LlamaIndex's `ChatMessage`, dumped. A result is a whole message, with its call's id in `additional_kwargs`."""

from typing import Any

from memcli.formats.common.block_list import Spelling, blocks_in
from memcli.formats.common.content import (
    Origin,
    call_part,
    joined_result,
    messages_of,
    readable,
    role_of,
    unknown_part,
)
from memcli.formats.common.format import Log, Sample
from memcli.formats.common.media import media_part
from memcli.formats.common.message_list import calls_of, read_message_list, with_calls
from memcli.formats.common.new_results import NewResult, ResultsEnd
from memcli.jsonfile.changes import Changes
from memcli.jsonfile.document import Document
from memcli.jsonfile.values import Json, as_dict, as_list, as_str
from memcli.model import JsonPath, Message, Part

_EXTRAS = "additional_kwargs"


def detect(sample: Sample) -> bool:
    return any("block_type" in block for block in blocks_in(sample, "blocks"))


def read(document: Document, log: Log) -> None:
    read_message_list(document, log, _messages)
    if log.wants_history:  # A chat store's other conversations are not this context, but are checked and searched.
        others = (as_dict(record) for value in document.envelope.values() for record in as_list(value))
        for record in others:
            if "blocks" in record:
                log.history += _messages(record, document.first_line, 0)


def _messages(record: Json, line: int, index: int) -> list[Message]:
    role = "assistant" if record.get("role") == "chatbot" else role_of(record)
    parts, extras = _SPELLING.parts(record), as_dict(record.get(_EXTRAS))
    if role == "tool" or "tool_call_id" in extras:
        return messages_of("tool", [joined_result(extras.get("tool_call_id"), parts, ("blocks",))], Origin(line, index))
    # Before it had a block for them, LlamaIndex kept calls only in the provider's form.
    if not any(part.kind == "call" for part in parts):
        parts = with_calls(parts, calls_of(extras, (_EXTRAS,)))
    return messages_of(role, parts, Origin(line, index)) if role else []


def _part(block: Json, path: JsonPath) -> Part | None:
    kind = block.get("block_type")
    if kind == "text":
        return Part("text", as_str(block.get("text")), (*path, "text"))
    if kind == "tool_call":
        call_id, name = block.get("tool_call_id"), block.get("tool_name")
        return call_part(call_id, name, block.get("tool_kwargs"), (*path, "tool_kwargs"))
    if kind == "thinking":
        signed = bool(as_dict(block.get("additional_information")).get("signature"))
        return Part("thinking", as_str(block.get("content")), path if signed else None, signed=signed)
    if kind in ("image", "audio", "video", "document"):
        return media_part(block, path)
    if kind in ("citable", "citation"):
        return Part("opaque", readable(block))
    return None if kind == "cache" else unknown_part(block, kind)


def _text_block(text: str) -> Json:
    return {"block_type": "text", "text": text}


def _breakpoints(blocks: Any) -> list[Json]:
    return [block for block in as_list(blocks) if as_dict(block).get("block_type") == "cache"][-1:]


def _rewrite(part: Part, old: Any, text: str) -> Any:
    return _text_block(text) if part.kind == "media" else [_text_block(text), *_breakpoints(old)]


def _keep_breakpoint(removed: Json, heir: Json) -> None:
    if not _breakpoints(heir.get("blocks")):
        as_list(heir.get("blocks")).extend(_breakpoints(removed.get("blocks")))
    if control := as_dict(removed.get(_EXTRAS)).get("cache_control"):
        heir[_EXTRAS] = {"cache_control": control} | as_dict(heir.get(_EXTRAS))


def _result_message(call: Part, text: str) -> Json:
    return {"role": "tool", _EXTRAS: {"tool_call_id": call.call_id}, "blocks": [_text_block(text)]}


def add_results(changes: Changes, results: list[NewResult], end: ResultsEnd) -> None:
    changes.inserted[end.record] += (r.original or _result_message(r.exchange.call, r.text) for r in results)


_SPELLING = Spelling("blocks", _part, _text_block, _result_message, head=lambda role: {"role": role, _EXTRAS: {}})
FORMAT = _SPELLING.format(
    "llamaindex",
    "LlamaIndex messages",
    detect,
    read=read,
    add_results=add_results,
    rewrite=_rewrite,
    keep_breakpoint=_keep_breakpoint,
    loose_list_keys=("chat_history",),
    wrapper_keys=("store",),
)
