"""The Gemini API's contents: in camel case as they are sent, or in snake case as the Python SDK dumps them."""

import re
from dataclasses import replace
from itertools import pairwise
from typing import Any

from memcli.formats.common.block_list import Spelling, blocks_in
from memcli.formats.common.content import (
    Origin,
    call_part,
    hosted_result,
    messages_of,
    result_part,
    role_of,
    unknown_part,
)
from memcli.formats.common.format import Log, Sample
from memcli.formats.common.media import media_part
from memcli.formats.common.message_list import read_message_list
from memcli.jsonfile.document import Document
from memcli.jsonfile.values import Json, as_dict, as_id, as_list, as_str, as_text
from memcli.model import Fault, JsonPath, Message, Part

_KINDS = {
    "text": "text",
    "functionCall": "call", "function_call": "call",
    "functionResponse": "result", "function_response": "result",
    "inlineData": "media", "inline_data": "media", "fileData": "media", "file_data": "media",
    "audioTranscription": "speech", "audio_transcription": "speech",
    "executableCode": "code", "executable_code": "code",
    "codeExecutionResult": "hosted result", "code_execution_result": "hosted result",
    "toolCall": "hosted call", "tool_call": "hosted call",
    "toolResponse": "hosted result", "tool_response": "hosted result",
}  # fmt: skip
_ABOUT_PART = re.compile(r"^thought|metadata$|^media_?(?:resolution|processing)$", re.IGNORECASE)
"""The fields that say something about a part's content, and hold none."""


def detect(sample: Sample) -> bool:
    contents = Sample([record for record in sample.records if "content" not in record], {})
    return any("type" not in block and not _KINDS.keys().isdisjoint(block) for block in blocks_in(contents, "parts"))


def read(document: Document, log: Log) -> None:
    waiting: list[Part] = []

    def read_record(record: Json, line: int, index: int) -> list[Message]:
        role = role_of(record) if record.get("role") else "user"
        parts = _SPELLING.parts(record)
        if role == "assistant":
            waiting[:] = [part for part in parts if part.kind == "call"]
        else:
            parts = [_paired(part, waiting) if part.kind == "result" else part for part in parts]
        return messages_of(role, parts, Origin(line, index)) if role else []

    read_message_list(document, log, read_record)
    for one, other in pairwise(log.messages):
        if one.kind == other.kind == "result":
            log.faults.append(
                Fault("split-results", other.line, "the results of parallel calls are not in one content")
            )


def _paired(result: Part, waiting: list[Part]) -> Part:
    """Ids are optional on both sides. Where one is missing, the function's name stands in for it."""
    by_name = (call for call in waiting if call.tool == result.tool and result.tool in (call.call_id, result.call_id))
    if call := next((call for call in waiting if call.call_id == result.call_id), None) or next(by_name, None):
        waiting.remove(call)
    return replace(result, tool="", call_id=(call or result).call_id)


def _part(block: Json, path: JsonPath) -> Part:
    key = next((key for key, value in block.items() if key in _KINDS and value is not None), "")
    is_signed = bool(block.get("thoughtSignature") or block.get("thought_signature"))
    body = as_dict(block.get(key))
    match _KINDS.get(key):
        case "text" if block.get("thought"):
            return Part("thinking", as_str(block[key]))
        case "text":
            part = Part("text", as_str(block[key]), (*path, key))
        case "speech":
            words = as_str(body.get("text"))
            part = Part("text", words, (*path, key, "text")) if words.strip() else Part("opaque", "")
        case "call":
            part = call_part(
                body.get("id") or body.get("name"), body.get("name"), body.get("args"), (*path, key, "args")
            )
        case "result":
            return _result(body, (*path, key, "response"))
        case "media":
            part = media_part(body, path)
        case "code":
            return call_part(body.get("id"), "code_execution", {"code": body.get("code")}, None)
        case "hosted call":
            return call_part(body.get("id"), body.get("toolType") or body.get("tool_type"), body.get("args"), None)
        case "hosted result":
            return hosted_result(body.get("id"), body.get("output") or body.get("response"))
        case _:
            unknown = next((key for key, value in block.items() if value and not _ABOUT_PART.search(key)), None)
            if unknown or not any(block.values()):
                return unknown_part(block, unknown)
            return Part("thinking" if is_signed else "opaque", "")
    # A signature has to come back in the very part that it came in.
    return part.seal() if is_signed else part


def _result(body: Json, path: JsonPath) -> Part:
    response = body.get("response")
    values = list(as_dict(response).values())
    text = values[0] if len(values) == 1 and isinstance(values[0], str) else as_text(response)
    result = result_part(as_id(body.get("id")) or body.get("name"), text, path, _is_error(response) or None)
    media = [media_part(item) for item in as_list(body.get("parts"))]
    return replace(
        result,
        text="\n".join([result.text, *(part.text for part in media if part.text)]),
        path=path if isinstance(response, dict) else None,
        tool=as_str(body.get("name")),
        media_tokens=sum(part.media_tokens for part in media),
        sealed=bool(media),  # The response refers to them by name.
    )


def _is_error(response: Any) -> bool:
    return bool(as_dict(response).get("error"))


def _rewrite(part: Part, old: Any, text: str) -> Any:
    if part.kind == "media":
        return {"text": text}
    if _is_error(old):
        return {"error": text}
    key = next(iter(old)) if len(old) == 1 else "output"
    return {key: text}


def _result_block(call: Part, text: str) -> Json:
    key = "function_response" if call.path and "function_call" in call.path else "functionResponse"
    given_id = {} if call.call_id == call.tool else {"id": call.call_id}
    return {key: {**given_id, "name": call.tool, "response": {"output": text}}}


_SPELLING = Spelling(
    "parts",
    _part,
    lambda text: {"text": text},
    _result_block,
    head=lambda role: {"role": "model" if role == "assistant" else "user"},
)
FORMAT = _SPELLING.format(
    "google-genai",
    "Google genai contents",
    detect,
    read=read,
    rewrite=_rewrite,
    has_tool_calls_key=False,
    alternation="required",
    loose_list_keys=("contents",),
)
