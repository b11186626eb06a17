"""Letta's messages, as its API lists them: each has a `message_type`, and those of one reply share an id."""

from memcli.formats.common.content import Origin, call_part, messages_of, parts_of, result_part, unknown_part
from memcli.formats.common.format import Format, Log, Sample
from memcli.jsonfile.document import Document
from memcli.jsonfile.values import Json, as_count, as_dict, as_list, as_str, try_parse
from memcli.model import Message, Part, Request

_CALLS = ("tool_call_message", "approval_request_message")
_SPOKEN = ("user_message", "assistant_message", "tool_return_message", *_CALLS)
_UNSENT = ("event_message", "stop_reason", "usage_statistics", "ping", "error_message")
_NOTICES = ("heartbeat", "login", "system_alert", "system_message")
"""The types of the JSON that the server itself sends as the user."""


def detect(sample: Sample) -> bool:
    return "message_type" in sample.keys and any(
        r.get("message_type") in _SPOKEN and "role" not in r for r in sample.records
    )


def read(document: Document, log: Log) -> None:
    records = list(document.records())
    dates = [as_str(record.get("date")) for _, _, record in records if as_str(record.get("date"))]
    seen: set[tuple[str, str]] = set()
    if dates and dates[0] > dates[-1]:  # The API lists the newest first unless it is told otherwise.
        records.reverse()
    for index, line, record in records:
        origin = Origin(line, index, (), as_str(record.get("id")) or None, as_str(record.get("date")) or None)
        log.messages += _messages(record, origin, seen)
        log.requests += _requests(record, line)
    log.requests = log.requests or _requests(as_dict(document.envelope.get("usage")), document.first_line)


def _messages(record: Json, origin: Origin, seen: set[tuple[str, str]]) -> list[Message]:
    kind, content = record.get("message_type"), parts_of(record.get("content"), ("content",))
    if kind in _CALLS:
        listed = as_list(record.get("tool_calls")) or [record.get("tool_call")]
        calls = [call_part(c.get("tool_call_id"), c.get("name"), c.get("arguments"), ()) for c in map(as_dict, listed)]
        return messages_of("assistant", _unseen(calls, seen), origin)
    if kind in ("tool_return_message", "approval_response_message"):
        listed = as_list(record.get("tool_returns") or record.get("approvals")) or [record]
        results = [_result(item) for item in map(as_dict, listed) if "tool_return" in item]
        return messages_of("tool", _unseen(results, seen), origin)
    if kind in ("reasoning_message", "hidden_reasoning_message"):
        return messages_of("assistant", [Part("thinking", as_str(record.get("reasoning")))], origin)
    if kind == "user_message":
        is_notice = as_dict(try_parse(as_str(record.get("content")))).get("type") in _NOTICES
        return messages_of("user", content, origin, "notice" if is_notice else None)
    if kind in ("system_message", "assistant_message"):
        return messages_of("system" if kind == "system_message" else "assistant", content, origin)
    if kind == "summary_message":
        return messages_of("user", [Part("text", as_str(record.get("summary")))], origin, "summary")
    return [] if kind in _UNSENT else messages_of("assistant", [unknown_part(record, kind)], origin)


def _result(item: Json) -> Part:
    return result_part(item.get("tool_call_id"), item["tool_return"], (), item.get("status") == "error" or None)


def _unseen(parts: list[Part], seen: set[tuple[str, str]]) -> list[Part]:
    """A call that needs approval, and its result, can each be listed a second time."""
    keys = [(part.call_id or "", part.text) for part in parts]
    new = [part for part, key in zip(parts, keys, strict=True) if not part.call_id or key not in seen]
    seen.update(keys)
    return new


def _requests(usage: Json, line: int) -> list[Request]:
    prompt, output, read, written = (
        as_count(usage.get(f"{name}_tokens")) for name in ("prompt", "completion", "cached_input", "cache_write")
    )
    return [Request(line, prompt, output, read, written, measured=False)] if prompt or output else []


FORMAT = Format("letta", "Letta messages", detect, read, has_tool_calls_key=False)
