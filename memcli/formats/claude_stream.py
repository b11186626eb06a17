"""What `claude -p --output-format stream-json` prints. It holds the prompt only with `--replay-user-messages`."""

import re
from collections import defaultdict
from dataclasses import replace

from memcli.formats.common.billing import request_of
from memcli.formats.common.content import Origin, messages_of, parts_of
from memcli.formats.common.format import Format, Log, Sample
from memcli.formats.common.unread import unread_record
from memcli.jsonfile.document import Document
from memcli.jsonfile.values import Json, as_dict, as_str
from memcli.model import Message, Request, Session

_AROUND_NAME = re.compile(r"^.*(?=claude-)|(?:[-@]\d{8}|-v\d|-latest).*")
"""The totals name a model as the user did, by an alias or a cloud's id, and a reply by its dated id."""


def detect(sample: Sample) -> bool:
    return "session_id" in sample.keys and any(map(_is_event, sample.records))


def _is_event(record: Json) -> bool:
    is_message = record.get("type") in ("assistant", "user") and "content" in as_dict(record.get("message"))
    return "session_id" in record and is_message


def read(document: Document, log: Log) -> None:
    requests: defaultdict[str, dict[object, Request]] = defaultdict(dict)
    totals: defaultdict[str, Json] = defaultdict(dict)  # Both by session, since a job may append several to one file.
    for index, line, record in document.records():
        kind, message = record.get("type"), as_dict(record.get("message"))
        session, is_subagents = as_str(record.get("session_id")), bool(record.get("parent_tool_use_id"))
        if kind in ("assistant", "user"):
            reply_id = as_str(message.get("id")) if kind == "assistant" else ""
            origin = Origin(line, index, reply_id=reply_id or None)
            if not is_subagents:
                log.messages += _messages(record, message, origin)
            elif log.wants_history:  # It has a context of its own, but its calls were made all the same.
                log.history += _messages(record, message, origin)
            if request := request_of(message.get("usage"), line, message.get("model")):
                requests[session][origin.reply_id or index] = request._replace(measured=not is_subagents)
        elif record.get("subtype") == "init":
            log.session = Session(
                as_str(record.get("session_id")), as_str(record.get("cwd")), "", as_str(record.get("model"))
            )
        elif record.get("subtype") == "compact_boundary" and not is_subagents:
            log.compact(line)
        elif kind == "result":
            totals[session] = as_dict(record.get("modelUsage")) or totals[session]
        elif kind not in ("system", "stream_event"):
            log.messages += unread_record(record, Origin(line, index))
    for session in dict.fromkeys([*requests, *totals]):
        log.requests += _with_totals(list(requests[session].values()), totals[session])


def _messages(record: Json, message: Json, origin: Origin) -> list[Message]:
    parts = parts_of(message.get("content"), ("message", "content"))
    if record["type"] == "assistant":
        return messages_of("assistant", [part for part in parts if part.kind != "text" or part.text.strip()], origin)
    sender = as_dict(record.get("origin")).get("kind")
    is_made_up = record.get("isSynthetic") or record.get("parent_tool_use_id") or sender not in (None, "human")
    messages = messages_of("user", parts, origin)
    if messages and messages[-1].kind == "task":
        prompt = messages[-1]
        messages[-1] = replace(prompt, kind="notice") if is_made_up else replace(prompt, scripted=sender is None)
    return messages


def _with_totals(requests: list[Request], totals: Json) -> list[Request]:
    """A reply is printed before its output is counted, and some requests are not printed. The totals have the rest."""
    for name, usage in totals.items():
        model = name.partition("[")[0]  # As in `claude-opus-4-6[1m]`.
        total = request_of(usage, 0, model)
        if not total:
            continue
        rest = _unprinted(total, requests)
        if not requests:
            requests.append(rest)
        elif rest.input or rest.output:
            last = requests[-1]
            passes = last.passes or (last._replace(line=0),)
            requests[-1] = last._replace(passes=(*passes, rest))
    return requests


def _unprinted(total: Request, requests: list[Request]) -> Request:
    """What a model's `total` holds beyond the `requests` that were printed."""
    model = _AROUND_NAME.sub("", total.model)
    passes = (one for request in requests for one in request.passes or [request])
    seen = [one for one in passes if _AROUND_NAME.sub("", one.model) == model]
    output = max(total.output - sum(one.output for one in seen), 0)
    read = max(total.cache_read - sum(one.cache_read for one in seen), 0)
    written = max(total.cache_write - sum(one.cache_write for one in seen), 0)
    prompt = max(total.input - sum(one.input for one in seen), read + written)
    return Request(0, prompt, output, read, written, total.model, measured=False)


FORMAT = Format("claude-stream", "Claude Code stream-json", detect, read)
