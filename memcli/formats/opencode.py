"""What `opencode export` writes: messages of `{info, parts}`, in which a tool part holds both call and result."""

from collections.abc import Iterator

from memcli.formats.common.content import (
    Origin,
    call_part,
    joined_result,
    mark_interrupted,
    messages_of,
    role_of,
    unknown_part,
)
from memcli.formats.common.format import Format, Log, Sample
from memcli.formats.common.media import media_part
from memcli.formats.common.results import refusal
from memcli.jsonfile.document import Document
from memcli.jsonfile.values import Json, as_count, as_dict, as_list, as_str
from memcli.model import Kind, Message, Part, Request, Session

_UNSENT = ("step-start", "step-finish", "snapshot", "patch", "agent", "retry", "compaction", "subtask")
_INLINED = ("text/plain", "application/x-directory")
"""The client puts such attachments in a text part of their own."""
_REFUSED = ("The user rejected permission", "Error: The user rejected permission")
_BUILT_IN_TOOLS = (
    "apply_patch",
    "bash",
    "edit",
    "glob",
    "grep",
    "list",
    "multiedit",
    "patch",
    "read",
    "webfetch",
    "write",
)
"""The client words the errors of these itself, where a server's tool can say anything."""


def detect(sample: Sample) -> bool:
    return "info" in sample.keys and any("parts" in r and role_of(as_dict(r.get("info"))) for r in sample.records)


def read(document: Document, log: Log) -> None:
    record_of: dict[str, int] = {}
    tails: dict[str, str] = {}  # By the message that asked for a compaction, the first message that it keeps.
    for index, line, record in document.records():
        info, blocks = as_dict(record.get("info")), list(map(as_dict, as_list(record.get("parts"))))
        message_id = as_str(info.get("id"))
        record_of[message_id] = index
        tails[message_id] = "".join(as_str(block.get("tail_start_id")) for block in blocks)
        origin = Origin(line, index)
        if info.get("summary") is True and info.get("finish") and not info.get("error"):
            tail = tails.get(as_str(info.get("parentID")))
            start = record_of.get(tail, index) if tail else index
            kept = [message for message in log.messages if (message.record or 0) >= start]
            log.messages = [message for message in log.messages if (message.record or 0) < start]
            log.compact(line)
            log.messages = messages_of("assistant", list(_said(blocks)), origin, "summary") + kept
        elif role := role_of(info):
            is_prompt = role == "user" and any(not block.get("synthetic") for block in blocks)
            kind: Kind | None = "notice" if role == "user" and not is_prompt else None
            log.messages += messages_of(role, list(_said(blocks, is_prompt)), origin, kind)
            log.messages += _results(blocks, origin)
            if as_dict(info.get("error")).get("name") == "MessageAbortedError":
                mark_interrupted(log.messages)
        log.requests += _requests(info, line)
    about = as_dict(document.envelope.get("info"))
    model = log.requests[-1].model if log.requests else ""
    log.session = Session(as_str(about.get("id")), as_str(about.get("directory")), as_str(about.get("title")), model)


def _said(blocks: list[Json], is_prompt: bool = False) -> Iterator[Part]:
    for block in blocks:
        kind, text = block.get("type"), as_str(block.get("text"))
        if kind in ("text", "reasoning"):
            if text.strip() and not block.get("ignored"):
                is_injected = is_prompt and bool(block.get("synthetic"))
                yield Part("text" if kind == "text" else "thinking", text, injected=is_injected)
        elif kind == "tool":
            yield call_part(block.get("callID"), block.get("tool"), as_dict(block.get("state")).get("input"), ())
        elif kind == "file":
            if block.get("mime") not in _INLINED:
                yield media_part(block)
        elif kind not in _UNSENT:
            yield unknown_part(block, kind)


def _results(blocks: list[Json], origin: Origin) -> Iterator[Message]:
    for block in blocks:
        state = as_dict(block.get("state"))
        if state.get("status") not in ("completed", "error"):
            continue
        parts = [Part("text", as_str(state.get("output") or state.get("error")))]
        parts += map(media_part, as_list(state.get("attachments")))
        if as_dict(state.get("time")).get("compacted"):  # The client has pruned it, and sends this in its place.
            parts = [Part("text", "[Old tool result content cleared]")]
        failed = state["status"] == "error" or bool(as_dict(state.get("metadata")).get("exit"))
        result = joined_result(block.get("callID"), parts, None, failed)
        if state["status"] == "error" and block.get("tool") in _BUILT_IN_TOOLS and result.text.startswith(_REFUSED):
            result = refusal(result, result.text.partition("with the following feedback:")[2])
        yield from messages_of("tool", [result], origin)


def _requests(info: Json, line: int) -> list[Request]:
    tokens = as_dict(info.get("tokens"))
    read, written = (as_count(as_dict(tokens.get("cache")).get(key)) for key in ("read", "write"))
    prompt, output = as_count(tokens.get("input")) + read + written, as_count(tokens.get("output"))
    # Older versions count reasoning as a share of the output, which their total shows.
    if tokens.get("total") != prompt + output:
        output += as_count(tokens.get("reasoning"))
    return [Request(line, prompt, output, read, written, as_str(info.get("modelID")))] if prompt or output else []


FORMAT = Format("opencode", "OpenCode export", detect, read)
