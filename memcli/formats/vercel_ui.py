"""The Vercel AI SDK's `UIMessage`, which chat apps store. One message holds a whole turn, results included."""

from collections.abc import Iterator

from memcli.formats.common.block_list import blocks_in
from memcli.formats.common.content import (
    Origin,
    call_part,
    data_result,
    messages_of,
    result_part,
    role_of,
    unknown_part,
)
from memcli.formats.common.format import Format, Log, Sample
from memcli.formats.common.media import media_part
from memcli.formats.common.message_list import read_message_list
from memcli.formats.common.results import DENIED, refusal
from memcli.jsonfile.document import Document
from memcli.jsonfile.values import Json, as_dict, as_list, as_str
from memcli.model import Message, Part, Role


def detect(sample: Sample) -> bool:
    are_texts = (block.get("type") == "text" and "text" in block for block in blocks_in(sample, "parts"))
    return "role" in sample.keys and ("toolInvocations" in sample.keys or any(are_texts))


def read(document: Document, log: Log) -> None:
    read_message_list(document, log, lambda record, line, index: list(_messages(record, Origin(line, index))))


def _messages(record: Json, origin: Origin) -> Iterator[Message]:
    role = role_of(record)
    if not role:
        return
    # Version 4 could do without parts.
    invocations = ({"type": "tool-invocation", "toolInvocation": one} for one in as_list(record.get("toolInvocations")))
    blocks = as_list(record.get("parts")) or [{"type": "text", "text": record.get("content")}, *invocations]
    step: list[Part] = []
    for block in map(as_dict, blocks):
        if block.get("type") not in ("step-start", "steering-message"):
            step += _parts(block)
            continue
        yield from _step(role, step, origin)
        step = []
        # What the user sent while the agent worked is stored inside the agent's message.
        steering = [part for inner in as_list(block.get("parts")) for part in _parts(as_dict(inner))]
        yield from messages_of("user", steering, origin)
    yield from _step(role, step, origin)


def _step(role: Role, parts: list[Part], origin: Origin) -> Iterator[Message]:
    yield from messages_of(role, [part for part in parts if part.kind != "result"], origin)
    yield from messages_of("tool", [part for part in parts if part.kind == "result"], origin)


def _parts(block: Json) -> list[Part]:
    kind = as_str(block.get("type"))
    if kind in ("text", "reasoning"):
        text = as_str(block.get("text") or block.get("reasoning"))
        part = Part("text" if kind == "text" else "thinking", text)
        return [part] if text.strip() else []
    if kind.startswith("tool-") or kind == "dynamic-tool":
        use = as_dict(block.get("toolInvocation")) or block
        call_id, state = use.get("toolCallId"), use.get("state")
        call = call_part(
            call_id, use.get("toolName") or kind.removeprefix("tool-"), use.get("input", use.get("args")), ()
        )
        if state == "output-denied":
            reason = as_str(as_dict(use.get("approval")).get("reason"))
            return [call, refusal(result_part(call_id, reason or DENIED, (), True), reason)]
        if state == "output-error":
            return [call, result_part(call_id, use.get("errorText") or "Error", (), True)]
        is_done = state in ("output-available", "result")
        return [call, data_result(call_id, use.get("output", use.get("result")), ())] if is_done else [call]
    if kind in ("file", "reasoning-file"):
        return [media_part(block)]
    if kind == "custom":
        return [Part("opaque", "")]
    return [] if kind.startswith(("data-", "source")) else [unknown_part(block, kind)]


FORMAT = Format(
    "vercel-ui", "Vercel AI SDK UI messages", detect, read, plain_messages="at-first", has_tool_calls_key=False
)
