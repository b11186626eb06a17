"""Spans, as OTLP's JSON or as the Python SDK prints them. Each request repeats the history, so the last one is live."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from memcli.formats.common.content import Origin, call_part, messages_of, result_part, tools_message, unknown_part
from memcli.formats.common.format import Log
from memcli.formats.otel.messages import messages_in, part_of
from memcli.jsonfile.values import Json, as_count, as_dict, as_list, as_str, as_text, try_parse
from memcli.model import Message, Part, Request, Session

_PREFIX = "gen_ai."
_MESSAGES = ("input.messages", "output.messages")
_OLD_CALL = re.compile(r"(?:completion|prompt)\.\d+\.(?:message\.)?(?:tool_calls|function_call)")
_AGENT_OPERATIONS = ("invoke_agent", "invoke_workflow")
"""Their messages and usage sum up those of the spans inside them."""


class Span(NamedTuple):
    fields: Json
    """Its GenAI attributes and those of its events, without the prefix."""
    end: str
    """Sorts by time."""
    failed: bool
    origin: Origin

    def listed(self, name: str) -> list[Any]:
        """Exporters with no structured values write JSON text."""
        value = self.fields.get(name)
        if isinstance(value, str):
            return as_list(try_parse(value)) if value.startswith("[") else [{"type": "text", "content": value}]
        return as_list(value)


def spans_in(record: Json, origin: Origin) -> Iterator[Span]:
    resources = map(as_dict, as_list(record.get("resourceSpans") or record.get("resource_spans")))
    scopes = (as_dict(scope) for r in resources for scope in as_list(r.get("scopeSpans") or r.get("scope_spans")))
    for span in [as_dict(span) for scope in scopes for span in as_list(scope.get("spans"))] or [record]:
        holders = (*map(as_dict, as_list(span.get("events"))), span)
        attributes = (pair for holder in holders for pair in _mapping(holder.get("attributes")).items())
        if fields := {key.removeprefix(_PREFIX): value for key, value in attributes if key.startswith(_PREFIX)}:
            end = as_text(span.get("endTimeUnixNano") or span.get("end_time_unix_nano") or span.get("end_time"))
            status = as_dict(span.get("status"))
            yield Span(
                fields, end, status.get("code", status.get("status_code")) in (2, "ERROR", "STATUS_CODE_ERROR"), origin
            )


def _mapping(attributes: Any) -> Json:
    """OTLP lists keys beside values that are wrapped in their type."""
    return as_dict(attributes) or {
        as_str(a.get("key")): _value(a.get("value")) for a in map(as_dict, as_list(attributes))
    }


def _value(wrapped: Any) -> Any:
    kind, value = next(iter(as_dict(wrapped).items()), ("", None))
    if kind.startswith("array"):
        return list(map(_value, as_list(as_dict(value).get("values"))))
    return _mapping(as_dict(value).get("values")) if kind.startswith("kvlist") else value


def read_spans(spans: list[Span], log: Log) -> None:
    spans = sorted(spans, key=lambda span: span.end)
    inner = [span for span in spans if span.fields.get("operation.name") not in _AGENT_OPERATIONS]
    log.requests = _requests(inner) or _requests(spans)
    spoken = [span for span in spans if any(map(span.fields.get, _MESSAGES))]
    last = next((span for span in reversed(spoken) if span.fields.get("operation.name") not in _AGENT_OPERATIONS), None)
    last = last or next(reversed(spoken), None)
    log.messages = _conversation(last) if last else []
    seen = Counter(map(_identity, log.messages))
    for span in spoken if log.wants_history else ():
        log.history += _unseen(_conversation(span), seen) if span is not last else ()
    _add_tool_spans(spans, log, is_live=not last)
    for span in spans:  # Older conventions spread a message over numbered attributes.
        if not any(map(span.fields.get, _MESSAGES)) and (key := next(filter(_OLD_CALL.match, span.fields), None)):
            log.messages += messages_of("assistant", [unknown_part(span.fields[key], _PREFIX + key)], span.origin)
    fields = (last or spans[-1]).fields
    log.session = Session(as_str(fields.get("conversation.id")), model=_model(fields))


def _conversation(span: Span) -> list[Message]:
    messages = [
        *messages_of("system", list(map(part_of, span.listed("system_instructions"))), span.origin),
        *tools_message(span.listed("tool.definitions"), span.origin),
    ]
    for name in _MESSAGES:
        listed = span.listed(name)
        is_empty = span.fields.get(name) in (None, [], "[]")
        if not is_empty and not (listed and all("role" in as_dict(one) for one in listed)):
            flaw = f"a value of {_PREFIX}{name} that is cut short, or is not a list of messages"
            messages += messages_of("assistant", [Part("opaque", as_text(span.fields[name]), flaw=flaw)], span.origin)
        messages += messages_in(listed, span.origin)
    return messages


def _identity(message: Message) -> object:
    """Arguments are JSON text in one span and an object in the next."""
    return message.role, tuple(
        (p.call_id, repr(try_parse(p.text)) if p.kind == "call" else p.text) for p in message.parts
    )


def _unseen(messages: list[Message], seen: Counter[object]) -> Iterator[Message]:
    own: Counter[object] = Counter()
    for message in messages:
        own[key := _identity(message)] += 1
        if own[key] > seen[key]:
            yield message
    seen |= own


def _add_tool_spans(spans: list[Span], log: Log, is_live: bool) -> None:
    """Calls that ran and that no recorded message has, as when a trace holds no requests."""
    calls = [part for message in (*log.history, *log.messages) for part in message.parts if part.kind == "call"]
    ids, without_id = {call.call_id for call in calls}, Counter(call.tool for call in calls)
    for fields, _, failed, origin in spans:
        call_id, name = as_str(fields.get("tool.call.id")), as_str(fields.get("tool.name"))
        without_id[name] -= 1
        if not name or (call_id in ids if call_id else without_id[name] >= 0) or not (is_live or log.wants_history):
            continue
        call = call_part(call_id, name, fields.get("tool.call.arguments"), ())
        if "tool.call.arguments" not in fields:
            call = replace(call, flaw=f"a call to {name[:60]} whose arguments were not recorded")
        result = result_part(call_id, as_text(fields.get("tool.call.result")) or "Error" * failed, (), failed or None)
        (log.messages if is_live else log.history).extend(
            messages_of("assistant", [call], origin) + messages_of("tool", [result], origin)
        )


def _requests(spans: list[Span]) -> list[Request]:
    requests = []
    for fields, _, _, origin in spans:
        names = (
            "input_tokens",
            "output_tokens",
            "cache_read.input_tokens",
            "cache_creation.input_tokens",
            "cache_write.input_tokens",
        )
        prompt, output, read, *written = (as_count(fields.get(f"usage.{name}")) for name in names)
        if prompt or output:
            requests.append(Request(origin.line, prompt, output, read, max(written), _model(fields), measured=False))
    return requests


def _model(fields: Json) -> str:
    return as_str(fields.get("response.model") or fields.get("request.model"))
