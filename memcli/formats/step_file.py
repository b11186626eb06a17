"""memcli's own format: one step a line, simple enough to write by hand."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from memcli.errors import InputError
from memcli.formats.base import Format, Log, Sample
from memcli.formats.changes import Changes
from memcli.formats.content import Origin, call_part, messages_of, result_part
from memcli.formats.document import Document
from memcli.formats.values import Json, as_dict, as_list, as_str, as_text, parse
from memcli.model import ActionStep, Exchange, Fault, Kind, Message, Part, Role, Step
from memcli.model.markers import find_digest

VERSION = 1
HEADER = {"format": "memcli-steps", "version": VERSION}

_TEXT_STEPS: dict[str, tuple[Role, Kind]] = {
    "system": ("system", "system"),
    "task": ("user", "task"),
    "notice": ("user", "notice"),
    "scratchpad": ("user", "scratchpad"),
    "summary": ("assistant", "summary"),
}


def detect(sample: Sample) -> bool:
    return any(_is_header(record) or _is_step(record) for record in sample.records)


def _is_header(record: Json) -> bool:
    return record.get("format") == HEADER["format"]


def _type_of(record: Json) -> str:
    return as_str(record.get("type")).strip().lower()


def _is_step(record: Json) -> bool:
    if _type_of(record) == "action":
        return "thought" in record or "calls" in record
    return _type_of(record) in _TEXT_STEPS and "text" in record


def read(document: Document, log: Log) -> None:
    for index, line, record in document.records():
        origin = Origin(line, index, timestamp=as_str(record.get("timestamp")) or None)
        if _is_header(record):
            if record.get("version", VERSION) != VERSION:
                found = as_text(record["version"])
                raise InputError(f"{document.source.name}:{line}: step file version {found} needs a newer memcli")
        elif not _is_step(record):
            expected = f"`type` action with `thought` or `calls`, or {', '.join(_TEXT_STEPS)} with `text`"
            log.faults.append(Fault("unreadable-line", line, f"unreadable line: a step has {expected}"))
        elif _type_of(record) == "action":
            log.messages += _action(record, origin)
        else:
            role, kind = _TEXT_STEPS[_type_of(record)]
            text = as_text(record["text"])
            kind = "digest" if kind == "summary" and find_digest(text) else kind
            log.messages.append(Message(role, kind, (Part("text", text, ("text",)),), *origin))


def _action(record: Json, origin: Origin) -> list[Message]:
    thought = as_text(record.get("thought"))
    parts = [Part("text", thought, ("thought",))] if thought else []
    results: list[Message] = []
    for position, call in enumerate(map(as_dict, as_list(record.get("calls")))):
        call_id = call.get("id") or f"call_{origin.record}_{position + 1}"
        part = call_part(call_id, call.get("tool"), call.get("arguments"), ("calls", position, "arguments"))
        parts.append(part if part.text else replace(part, text="{}"))
        key = "observation" if call.get("error") is None else "error"
        if call.get(key) is not None:
            result = result_part(call_id, call[key], ("calls", position, key), failed=key == "error")
            results += messages_of("tool", [result], origin)
    return messages_of("assistant", parts, origin) + results


def insert(changes: Changes, note: Message, before: Message) -> None:
    assert before.record is not None
    changes.inserted[before.record].append(_text_record(note))


def step_records(steps: Iterable[Step]) -> Iterator[Json]:
    """A whole step file. It carries text, calls and results; no thinking, media or tool definitions."""
    yield dict(HEADER)
    for step in steps:
        action: Json | None = _action_record(step) if isinstance(step, ActionStep) else None
        for message in step.messages:
            if message.kind in ("reply", "call", "result", "thinking"):
                if action and len(action) > 1:
                    yield action | ({"timestamp": step.timestamp} if step.timestamp else {})
                action = None
            elif message.kind != "tools" and message.text:
                yield _text_record(message) | ({"timestamp": message.timestamp} if message.timestamp else {})


def _text_record(message: Message) -> Json:
    return {"type": "summary" if message.kind == "digest" else message.kind, "text": message.text}


def _action_record(step: ActionStep) -> Json:
    record: Json = {"type": "action"}
    if step.thought:
        record["thought"] = step.thought
    if step.exchanges:
        record["calls"] = [_call_record(exchange) for exchange in step.exchanges]
    return record


def _call_record(exchange: Exchange) -> Json:
    call, _, result, _ = exchange
    record: Json = {"id": call.call_id} if call.call_id else {}
    record["tool"] = call.tool
    if call.kind == "call":  # A call written as text is already in the thought.
        try:
            arguments = parse(call.text)
        except ValueError:
            arguments = None
        record["arguments"] = arguments if isinstance(arguments, dict) else call.text
    if result:
        record["error" if result.failed else "observation"] = result.text
    elif call.call_id is None:  # The provider ran it, and the output was not recorded.
        record["observation"] = ""
    return record


FORMAT = Format("steps", "memcli steps", detect, read, insert)
