"""memcli's own format: one step a line, simple enough to write by hand."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from memcli.errors import InputError
from memcli.formats.common.content import (
    Origin,
    call_part,
    envelope_messages,
    mark_interrupted,
    messages_of,
    result_part,
)
from memcli.formats.common.format import Format, Log, Sample
from memcli.formats.common.new_results import NewResult, ResultsEnd
from memcli.formats.common.turns import Turn, TurnCall, turns_of
from memcli.jsonfile.changes import Changes
from memcli.jsonfile.document import Document, unreadable
from memcli.jsonfile.values import Json, as_count, as_dict, as_list, as_str, as_text
from memcli.model import Kind, Message, Part, Role, Step
from memcli.model.markers import GAP, NO_RESULT, find_digest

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
        calls = record.get("calls") or []
        are_calls = isinstance(calls, list) and all(isinstance(call, dict) for call in calls)
        return are_calls and ("thought" in record or "calls" in record)
    return _type_of(record) in _TEXT_STEPS and "text" in record


def read(document: Document, log: Log) -> None:
    log.messages += envelope_messages(document.envelope, document.first_line)
    for index, line, record in document.records():
        origin = Origin(line, index, timestamp=as_str(record.get("timestamp")) or None)
        if _is_header(record):
            found = as_count(record.get("version"))
            if found > VERSION:
                raise InputError(f"{document.source.name}:{line}: step file version {found} needs a newer memcli")
        elif not _is_step(record):
            expected = f"`type` action with `thought` or a list of `calls`, or {', '.join(_TEXT_STEPS)} with `text`"
            log.faults.append(unreadable(line, f"a step has {expected}"))
        elif _type_of(record) == "action":
            log.messages += _action(record, origin)
        else:
            role, kind = _TEXT_STEPS[_type_of(record)]
            text = as_text(record["text"])
            kind = "digest" if kind in ("summary", "notice") and find_digest(text) else kind
            scripted, interrupted = record.get("scripted") is True, record.get("interrupted") is True
            log.messages.append(Message(role, kind, (Part("text", text, ("text",)),), *origin, scripted, interrupted))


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
            if "refused" in call or "user_words" in call:
                words = as_str(call.get("user_words"))
                is_refused = call.get("refused") is True
                result = replace(result, refused=is_refused, user_words=words if words in result.text else "")
            results += messages_of("tool", [result], origin)
    messages = messages_of("assistant", parts, origin) + results
    if record.get("interrupted") is True:
        mark_interrupted(messages)
    return messages


def insert(changes: Changes, note: Message, before: Message) -> None:
    assert before.record is not None
    changes.inserted[before.record].append(_text_record(note.role, note.kind, note.text))


def add_text(record: Json, call: Part, text: str) -> None:
    record["thought"] = text


def step_records(steps: Iterable[Step]) -> Iterator[Json]:
    """A whole step file. It carries text, calls and results; no thinking, media or tool definitions."""
    return turn_records(list(turns_of(steps, Counter())))


def turn_records(turns: Sequence[Turn]) -> Iterator[Json]:
    yield dict(HEADER)
    for turn in turns:
        if turn.kind in ("reply", "call"):
            calls = [_call_record(call, turn is turns[-1]) for call in turn.calls]
            record: Json = {"type": "action", "thought": turn.text, "calls": calls}
        else:
            record = _text_record(turn.role, turn.kind, turn.text)
        record |= {"scripted": turn.scripted, "interrupted": turn.interrupted, "timestamp": turn.timestamp}
        yield {key: value for key, value in record.items() if value}


def _text_record(role: Role, kind: Kind, text: str) -> Json:
    if role == "assistant" and (kind == "reply" or text == GAP):
        return {"type": "action", "thought": text}
    if kind == "digest":
        return {"type": "summary" if role == "assistant" else "notice", "text": text}
    return {"type": kind, "text": text}


def _call_record(call: TurnCall, is_last: bool) -> Json:
    record: Json = {"id": call.id} if call.id else {}
    record |= {"tool": call.tool, "arguments": call.arguments}
    if call.result is not None:
        record["error" if call.failed else "observation"] = call.result
    elif call.id is None and not is_last:  # No result was due, but here the call would look unanswered.
        record["observation"] = NO_RESULT
    if call.refused:
        record["refused"] = True
    if call.user_words:
        record["user_words"] = call.user_words
    return record


def add_results(changes: Changes, results: list[NewResult], end: ResultsEnd) -> None:
    for result in results:
        call, message = result.exchange.call, result.exchange.call_message
        assert message.record is not None
        calls = [part for part in message.parts if part.kind == "call"]
        changes.edit(message.record)["calls"][calls.index(call)]["observation"] = result.text


FORMAT = Format(
    "steps",
    "memcli steps",
    detect,
    read,
    insert,
    add_results,
    add_text=add_text,
    has_provider_calls=False,
    loose_list_keys=("steps",),
)
