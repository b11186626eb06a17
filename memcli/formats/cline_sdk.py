"""Cline's `<session>.messages.json`: Anthropic's blocks, in an object that has the system prompt and the usage."""

import re
import uuid
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any

from memcli.errors import InputError
from memcli.formats.common.content import Origin, block_part, messages_of, parts_of, result_part, role_of
from memcli.formats.common.format import Format, Log, Sample
from memcli.formats.common.message_list import add_results, add_text, read_message_list
from memcli.formats.common.user_role import injected
from memcli.jsonfile.changes import Changes
from memcli.jsonfile.document import Document
from memcli.jsonfile.values import Json, as_count, as_dict, as_str
from memcli.model import JsonPath, Kind, Message, Part, Request

VERSION = 1
_AGENTS = ("lead", "subagent", "teammate")
_TYPED = re.compile(r"\s*<(user_input|user_command)\b[^<>]*>(?:\s*<mode_notice>.*?</mode_notice>)?(.*)</\1>", re.DOTALL)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_LAST_MILLISECOND = 10**14


def detect(sample: Sample) -> bool:
    envelope = sample.envelope
    return "version" in envelope and "sessionId" in envelope and envelope.get("agent") in _AGENTS


def read(document: Document, log: Log) -> None:
    envelope = document.envelope
    found = as_count(envelope.get("version"))
    if found > VERSION:
        raise InputError(f"{document.source.name}: Cline messages version {found} needs a newer memcli")
    if prompt := as_str(envelope.get("system_prompt")):
        log.messages += messages_of("system", [Part("text", prompt)], Origin(document.first_line, None))
    read_message_list(document, log, _messages, read_request=_request)
    if envelope.get("agent") != "lead":
        log.messages = [replace(m, scripted=True) if m.kind == "task" else m for m in log.messages]
    log.session = log.session._replace(id=as_str(envelope.get("sessionId")))


def _messages(record: Json, line: int, index: int) -> list[Message]:
    role, about, content = role_of(record), as_dict(record.get("metadata")), record.get("content")
    if not role or about.get("displayOnly"):
        return []
    if isinstance(content, list):
        parts = [_part(block, ("content", position)) for position, block in enumerate(content)]
    else:
        parts = parts_of(content, ("content",))
    kind: Kind | None = None
    if about.get("kind") == "compaction_summary":
        kind = "summary"
    elif role == "user" and (about.get("displayRole") == "system" or about.get("userRunSpan") == 0):
        kind = "notice"
    messages = messages_of(role, parts, Origin(line, index, timestamp=_timestamp(record)), kind)
    return [replace(m, parts=tuple(map(_unwrapped, m.parts))) if m.kind == "task" else m for m in messages]


def _part(block: Any, path: JsonPath) -> Part:
    match as_dict(block).get("type"):
        case "file":
            return Part("media", as_str(block.get("content")), path)
        case "thinking":  # Cline serves many providers, and most of them sign nothing.
            signed = bool(block.get("signature"))
            return Part("thinking", as_str(block.get("thinking")), path if signed else None, signed=signed)
        case "tool_result":  # A list may hold a tool's own objects in place of blocks.
            failed = block.get("is_error") is True or None
            result = result_part(block.get("tool_use_id"), block.get("content"), (*path, "content"), failed)
            is_answer = block.get("name") == "ask_question" and not result.failed
            return replace(result, user_words=result.text) if is_answer else result
    return block_part(block, path)


def _unwrapped(part: Part) -> Part:
    typed = _TYPED.match(part.text) if part.kind == "text" else None
    return injected(part, typed[2]) if typed else part


def _timestamp(record: Json) -> str | None:
    milliseconds = as_count(record.get("ts"))
    return (_EPOCH + timedelta(milliseconds=milliseconds)).isoformat() if 0 < milliseconds < _LAST_MILLISECOND else None


def _request(record: Json, line: int) -> Request | None:
    """`inputTokens` includes the cached ones, whatever the provider."""
    metrics = as_dict(record.get("metrics"))
    names = ("input", "output", "cacheRead", "cacheWrite")
    prompt, output, read, written = (as_count(metrics.get(f"{name}Tokens")) for name in names)
    model = as_str(as_dict(record.get("modelInfo")).get("id"))
    return Request(line, max(prompt, read + written), output, read, written, model) if prompt or output else None


def insert(changes: Changes, note: Message, before: Message) -> None:
    assert before.record is not None
    notes = changes.inserted[before.record]
    new_id = uuid.uuid5(uuid.NAMESPACE_OID, ascii((before.record, len(notes), note.text)))
    notes.append({"id": str(new_id), "role": note.role, "content": [{"type": "text", "text": note.text}]})


FORMAT = Format(
    "cline-sdk", "Cline session", detect, read, insert, add_results, add_text=add_text, alternation="as-given"
)
