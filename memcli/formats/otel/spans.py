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
_ERROR_CODES = (2, "ERROR", "STATUS_CODE_ERROR")


class TraceSpan(NamedTuple):
    fields: Json
    """Its GenAI attributes and those of its events, without the prefix."""
    end: str
    """When it ended, as text that sorts by time."""
    failed: bool
    origin: Origin

    def usage(self, name: str) -> int:
        return as_count(self.fields.get(f"usage.{name}_tokens"))

    def listed(self, name: str) -> list[Any]:
        """Exporters with no structured values write JSON text."""
        value = self.fields.get(name)
        if isinstance(value, str):
            return as_list(try_parse(value)) if value.startswith("[") else [{"type": "text", "content": value}]
        return as_list(value)


def spans_in(record: Json, origin: Origin) -> Iterator[TraceSpan]:
    resources = map(as_dict, as_list(record.get("resourceSpans") or record.get("resource_spans")))
    scopes = (as_dict(scope) for r in resources for scope in as_list(r.get("scopeSpans") or r.get("scope_spans")))
    for span in [as_dict(span) for scope in scopes for span in as_list(scope.get("spans"))] or [record]:
        holders = (*map(as_dict, as_list(span.get("events"))), span)
        attributes = (pair for holder in holders for pair in _mapping(holder.get("attributes")).items())
        if fields := {key.removeprefix(_PREFIX): value for key, value in attributes if key.startswith(_PREFIX)}:
            end = as_text(span.get("endTimeUnixNano") or span.get("end_time_unix_nano") or span.get("end_time"))
            status = as_dict(span.get("status"))
            failed = status.get("code", status.get("status_code")) in _ERROR_CODES
            yield TraceSpan(fields, end, failed, origin)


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


def read_spans(spans: list[TraceSpan], log: Log) -> None:
    spans = sorted(spans, key=lambda span: span.end)
    inner = [span for span in spans if span.fields.get("operation.name") not in _AGENT_OPERATIONS]
    log.requests = _requests(inner) or _requests(spans)
    spoken = [span for span in spans if any(map(span.fields.get, _MESSAGES))]
    last = next((span for span in reversed(spoken) if span.fields.get("operation.name") not in _AGENT_OPERATIONS), None)
    last = last or next(reversed(spoken), None)
    log.messages = _conversation(last) if last else []
    seen = Counter(map(_identity, log.messages))
    if log.wants_history:
        for span in spoken:
            if span is not last:
                log.history += _unseen(_conversation(span), seen)
    _add_tool_spans(spans, log, is_live=not last)
    for span in spans:  # Older conventions spread a message over numbered attributes.
        key = None if any(map(span.fields.get, _MESSAGES)) else next(filter(_OLD_CALL.match, span.fields), None)
        if key:
            log.messages += messages_of("assistant", [unknown_part(span.fields[key], _PREFIX + key)], span.origin)
    fields = (last or spans[-1]).fields
    log.session = Session(as_str(fields.get("conversation.id")), model=_model(fields))


def _conversation(span: TraceSpan) -> list[Message]:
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
    """The messages of one span that no other had. A message that it holds twice has to have been `seen` twice."""
    here: Counter[object] = Counter()
    for message in messages:
        key = _identity(message)
        here[key] += 1
        if here[key] > seen[key]:
            yield message
    seen |= here


def _add_tool_spans(spans: list[TraceSpan], log: Log, is_live: bool) -> None:
    """Calls that ran and that no recorded message has, as when a trace holds no requests."""
    if not is_live and not log.wants_history:
        return
    messages = log.messages if is_live else log.history
    calls = [part for message in (*log.history, *log.messages) for part in message.parts if part.kind == "call"]
    ids, unmatched = {call.call_id for call in calls}, Counter(call.tool for call in calls)
    for fields, _, failed, origin in spans:
        call_id, name = as_str(fields.get("tool.call.id")), as_str(fields.get("tool.name"))
        is_recorded = call_id in ids if call_id else unmatched[name] > 0
        unmatched[name] -= 1
        if not name or is_recorded:
            continue
        call = call_part(call_id, name, fields.get("tool.call.arguments"), ())
        if "tool.call.arguments" not in fields:
            call = replace(call, flaw=f"a call to {name[:60]} whose arguments were not recorded")
        output = as_text(fields.get("tool.call.result"))
        if failed and not output:
            output = "Error"
        messages += messages_of("assistant", [call], origin)
        messages += messages_of("tool", [result_part(call_id, output, (), failed or None)], origin)


def _requests(spans: list[TraceSpan]) -> list[Request]:
    requests = []
    for span in spans:
        prompt, output, read = span.usage("input"), span.usage("output"), span.usage("cache_read.input")
        written = max(span.usage("cache_creation.input"), span.usage("cache_write.input"))
        model = _model(span.fields)
        if prompt or output:
            requests.append(Request(span.origin.line, prompt, output, read, written, model, measured=False))
    return requests


def _model(fields: Json) -> str:
    return as_str(fields.get("response.model") or fields.get("request.model"))
