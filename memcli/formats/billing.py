"""Reading the usage objects of the providers' APIs."""

from bisect import bisect_right
from collections.abc import Sequence
from typing import Any

from memcli.formats.changes import Changes
from memcli.formats.values import Json, as_count, as_dict, as_list, as_str
from memcli.model import Request

OUR_KEY = "memcli"
"""Holds what memcli must remember in a record. Clients ignore unknown keys there, but not inside a block."""

_CARRIED = ("input", "output", "cache_read", "cache_write")


def request_of(usage: Any, line: int, model: Any = "") -> Request | None:
    """None if there is no usage, or if it is all zeros, as after an aborted request."""
    if not isinstance(usage, dict):
        return None
    # Anthropic reports cached tokens beside the input; OpenAI reports them as a share of it.
    read, written = (as_count(usage.get("cache_read_input_tokens")), as_count(usage.get("cache_creation_input_tokens")))
    if "prompt_tokens" in usage:
        prompt, output = as_count(usage["prompt_tokens"]), as_count(usage.get("completion_tokens"))
    else:
        prompt, output = (as_count(usage.get("input_tokens")) + read + written, as_count(usage.get("output_tokens")))
    details = as_dict(usage.get("prompt_tokens_details") or usage.get("input_tokens_details"))
    read = read or as_count(details.get("cached_tokens")) or as_count(usage.get("cached_input_tokens"))
    return Request(line, prompt, output, read, written, as_str(model)) if prompt or output else None


def wrapped_request(wrapper: Json, line: int) -> Request | None:
    """Usage that a logger kept beside a message or a message list."""
    for holder in (wrapper, wrapper.get("response"), as_dict(wrapper.get("extra")).get("response")):
        if isinstance(holder, dict) and (request := request_of(holder.get("usage"), line, holder.get("model"))):
            return request
    return None


def envelope_requests(envelope: Json, line: int) -> list[Request]:
    request = wrapped_request(envelope, line)
    return [request._replace(measured=False)] if request else []


def carried_requests(record: Json, line: int) -> list[Request]:
    """What was billed for replies that memcli removed, which the record in their place carries."""
    requests = []
    for row in map(as_dict, as_list(as_dict(record.get(OUR_KEY)).get("billed"))):
        prompt, output, read, written = (as_count(row.get(field)) for field in _CARRIED)
        requests.append(Request(line, prompt, output, read, written, as_str(row.get("model")), measured=False))
    return requests


def carry_billed(changes: Changes, requests: Sequence[Request]) -> None:
    """For formats that keep usage in the reply: move what dropped replies were billed to the new records."""
    lines = changes.document.lines
    kept_lines = {line for index, line in enumerate(lines) if index not in changes.dropped}
    anchors = sorted(index for index in changes.inserted if index < len(lines))
    for request in requests:
        if anchors and request.line not in kept_lines:
            anchor = anchors[max(bisect_right(anchors, request.line, key=lines.__getitem__) - 1, 0)]
            rows = changes.inserted[anchor][0].setdefault(OUR_KEY, {}).setdefault("billed", [])
            rows.append({field: getattr(request, field) for field in (*_CARRIED, "model")})
