"""Reading the usage objects of the providers' APIs, and keeping what was billed through an edit."""

from bisect import bisect_right
from collections.abc import Iterable
from typing import Any

from memcli.jsonfile.changes import Changes
from memcli.jsonfile.values import Json, as_count, as_dict, as_list, as_str
from memcli.model import Request

OUR_KEY = "memcli"
"""Holds what memcli must remember in a record. Clients ignore unknown keys there, but not inside a block."""


def request_of(usage: Any, line: int, model: Any = "") -> Request | None:
    """None if there is no usage, or if it is all zeros, as after an aborted request."""
    if not isinstance(usage, dict):
        return None
    prompt, output, read, written = _counts(usage)
    return Request(line, prompt, output, read, written, as_str(model)) if prompt or output else None


def _counts(usage: Json) -> tuple[int, int, int, int]:
    """The whole prompt, the output, and the tokens read from and written to the cache."""
    get = usage.get
    if "input" in usage:  # pi
        read, written = as_count(get("cacheRead")), as_count(get("cacheWrite"))
        return as_count(get("input")) + read + written, as_count(get("output")), read, written
    # Anthropic reports cached tokens beside the input; OpenAI reports them as a share of it.
    read, written = as_count(get("cache_read_input_tokens")), as_count(get("cache_creation_input_tokens"))
    if "prompt_tokens" in usage:
        prompt, output = as_count(get("prompt_tokens")), as_count(get("completion_tokens"))
    else:
        prompt, output = as_count(get("input_tokens")) + read + written, as_count(get("output_tokens"))
    if not read:
        details = as_dict(get("prompt_tokens_details") or get("input_tokens_details"))
        read = as_count(details.get("cached_tokens")) or as_count(get("cached_input_tokens"))
    return prompt, output, read, written or as_count(get("cache_write_input_tokens"))


def wrapped_request(wrapper: Json, line: int) -> Request | None:
    """Usage that a logger kept beside a message or a message list."""
    for holder in (wrapper, wrapper.get("response"), as_dict(wrapper.get("extra")).get("response")):
        if isinstance(holder, dict) and (request := request_of(holder.get("usage"), line, holder.get("model"))):
            return request
    return None


def envelope_requests(envelope: Json, line: int) -> list[Request]:
    request = wrapped_request(envelope, line)
    return [request._replace(measured=False)] if request else []


def notes_of(record: Json) -> Json:
    """What memcli keeps in this record, to be changed in place."""
    record[OUR_KEY] = notes = as_dict(record.get(OUR_KEY))
    return notes


def overwrite_usage(record: Json, holder: Json, key: str, estimate: Json) -> None:
    """Lay `estimate` over the usage at `holder[key]`. The record keeps what was billed."""
    usage = as_dict(holder.get(key))
    notes_of(record).setdefault("usage", usage)
    holder[key] = usage | estimate


def recorded_request(record: Json, usage: Any, line: int, model: Any) -> Request | None:
    """Like `request_of`, for a record whose `usage` may have been overwritten."""
    request = request_of(usage, line, model)
    if OUR_KEY not in record or "usage" not in (notes := as_dict(record[OUR_KEY])):
        return request
    billed = request_of(notes["usage"], line, model)
    return billed._replace(estimate=request.input) if billed and request else billed


def carry_billed(changes: Changes, lost: Iterable[tuple[int, Request]], fallback: int) -> None:
    """Move the requests of dropped records, each given with its index, to the new record in their place.

    If there are no new records they go to the record `fallback`. Each request keeps a row of its own,
    because prices depend on the size of the single request.
    """
    anchors = sorted(index for index, records in changes.inserted.items() if records)
    for index, request in lost:
        if anchors:
            carrier = changes.inserted[anchors[max(bisect_right(anchors, index) - 1, 0)]][0]
        else:
            carrier = changes.edit(fallback)
        notes = notes_of(carrier)
        notes["billed"] = by_model = as_dict(notes.get("billed"))
        by_model[request.model] = rows = as_list(by_model.get(request.model))
        rows.append([request.input, request.output, request.cache_read, request.cache_write])


def carried_requests(record: Json, line: int) -> list[Request]:
    """What `carry_billed` moved to this record."""
    requests = []
    for model, rows in as_dict(as_dict(record.get(OUR_KEY)).get("billed")).items():
        for row in as_list(rows):
            if len(as_list(row)) == 4:
                prompt, output, read, written = map(as_count, row)
                requests.append(Request(line, prompt, output, read, written, model, measured=False))
    return requests
