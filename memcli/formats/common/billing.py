"""Reading the usage objects of the providers' APIs, and keeping what was billed through an edit."""

from bisect import bisect_right
from collections.abc import Iterable
from typing import Any

from memcli.jsonfile.changes import Changes
from memcli.jsonfile.values import Json, as_count, as_dict, as_list, as_str
from memcli.model import Request

OUR_KEY = "memcli"
"""Holds what memcli must remember in a record. Clients ignore unknown keys there, but not inside a block."""
_LITELLM_WRITES = "cache_creation_token_details"
_SIDE_RUNS = ("advisor_message", "compaction")
_COUNTS = 4
"""Every row of carried usage starts with the input, the output, the cache reads and the cache writes."""


def request_of(usage: Any, line: int, model: Any = "") -> Request | None:
    """None if there is no usage, or if it is all zeros, as after an aborted request."""
    if not isinstance(usage, dict):
        return None
    request = _counted(usage, line, as_str(model))
    if iterations := usage.get("iterations"):
        request = _with_iterations(request, [as_dict(item) for item in as_list(iterations)])
    return request if request.input or request.output else None


def _counted(usage: Json, line: int, model: str) -> Request:
    if "input" in usage:
        return _pi_request(usage, line, model)
    if "inputTokens" in usage:
        return _bedrock_request(usage, line, model)
    return _anthropic_or_openai_request(usage, line, model)


def _pi_request(usage: Json, line: int, model: str) -> Request:
    """pi reports cached tokens beside the input."""
    read, written = as_count(usage.get("cacheRead")), as_count(usage.get("cacheWrite"))
    prompt, output = as_count(usage["input"]) + read + written, as_count(usage.get("output"))
    hour = as_count(usage.get("cacheWrite1h"))
    return Request(line, prompt, output, read, written, model, cache_write_1h=min(hour, written))


def _bedrock_request(usage: Json, line: int, model: str) -> Request:
    """Bedrock reports cached tokens beside the input."""
    read = as_count(usage.get("cacheReadInputTokens"))
    written = as_count(usage.get("cacheWriteInputTokens") or usage.get("cacheCreationInputTokens"))
    details = map(as_dict, as_list(usage.get("cacheDetails")))
    hour = sum(as_count(detail.get("inputTokens")) for detail in details if detail.get("ttl") == "1h")
    prompt, output = as_count(usage["inputTokens"]), as_count(usage.get("outputTokens"))
    # Frameworks that pass on OpenAI's figures under these names give it away by their total.
    includes_cached = as_count(usage.get("totalTokens")) == prompt + output and prompt >= read + written
    if not includes_cached:
        prompt += read + written
    return Request(line, prompt, output, read, written, model, cache_write_1h=min(hour, written))


def _anthropic_or_openai_request(usage: Json, line: int, model: str) -> Request:
    """Anthropic reports cached tokens beside the input, and OpenAI as a share of it. Proxies mix their names."""
    get = usage.get
    read, written = as_count(get("cache_read_input_tokens")), as_count(get("cache_creation_input_tokens"))
    hour = 0
    if written:
        by_lifetime = get("cache_creation") or as_dict(get("prompt_tokens_details")).get(_LITELLM_WRITES)
        hour = as_count(as_dict(by_lifetime).get("ephemeral_1h_input_tokens"))
    if "prompt_tokens" in usage:
        prompt, output = as_count(get("prompt_tokens")), as_count(get("completion_tokens"))
    else:
        prompt, output = as_count(get("input_tokens")) + read + written, as_count(get("output_tokens"))
    if not (read and written):
        details = as_dict(get("prompt_tokens_details") or get("input_tokens_details"))
        read = read or as_count(details.get("cached_tokens") or get("cached_input_tokens"))
        written = written or as_count(details.get("cache_write_tokens") or get("cache_write_input_tokens"))
    return Request(line, prompt, output, read, written, model, cache_write_1h=min(hour, written))


def _with_iterations(request: Request, iterations: list[Json]) -> Request:
    """Anthropic's totals add up the main model's runs, and leave out those of an advisor or a compaction."""
    if len(iterations) == 1 and iterations[0].get("type") not in _SIDE_RUNS:
        return request
    passes = [_counted(item, request.line, as_str(item.get("model")) or request.model) for item in iterations]
    main_passes = (one for one, item in zip(passes, iterations, strict=True) if item.get("type") not in _SIDE_RUNS)
    first = next((one for one in main_passes if one.input), None)
    if first is None:
        return request._replace(passes=(request, *passes))
    return request._replace(input=first.input, passes=tuple(passes))


def inclusive_request(usage: Json, line: int, model: str) -> Request | None:
    """From a framework's own usage, whose `input_tokens` include the cached ones whatever the provider."""
    names = ("input", "output", "cache_read", "cache_write", "cache_write_1h")
    prompt, output, read, written, hour = (as_count(usage.get(f"{name}_tokens")) for name in names)
    return Request(line, prompt, output, read, written, model, cache_write_1h=hour) if prompt or output else None


def wrapped_request(wrapper: Json, line: int) -> Request | None:
    """Usage that a logger kept beside a message or a message list."""
    response = as_dict(wrapper.get("extra")).get("response")
    for holder in (wrapper, wrapper.get("response"), response, wrapper.get("meta"), wrapper.get("metadata")):
        if isinstance(holder, dict) and "usage" in holder:
            model = holder.get("model") or wrapper.get("modelId") or wrapper.get("ai_model_id")
            if request := request_of(holder["usage"], line, model):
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
    if OUR_KEY not in record:
        return request
    notes = as_dict(record[OUR_KEY])
    if "usage" not in notes:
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
            anchor = anchors[max(bisect_right(anchors, index) - 1, 0)]  # The nearest before it, or else the first.
            carrier = changes.inserted[anchor][0]
        else:
            carrier = changes.edit(fallback)
        notes = notes_of(carrier)
        notes["billed"] = by_model = as_dict(notes.get("billed"))
        by_model[request.model] = rows = as_list(by_model.get(request.model))
        rows.append(_row(request))


def _row(request: Request) -> list[Any]:
    """Four counts; then, if there are any, the one-hour cache writes and each pass as its model and its row."""
    row: list[Any] = [request.input, request.output, request.cache_read, request.cache_write]
    if request.cache_write_1h or request.passes:
        row.append(request.cache_write_1h)
        row += [[one.model, *_row(one)] for one in request.passes]
    return row


def _from_row(row: list[Any], line: int, model: str) -> Request:
    prompt, output, read, written = map(as_count, row[:_COUNTS])
    extras = row[_COUNTS:]
    hour = as_count(extras[0]) if extras else 0
    # A pass is its model and a row. It has no passes itself, so whatever follows its one-hour writes is ignored.
    listed = [one for one in map(as_list, extras[1:]) if len(one) > _COUNTS]
    passes = tuple(_from_row(one[1 : _COUNTS + 2], line, as_str(one[0])) for one in listed)
    return Request(line, prompt, output, read, written, model, measured=False, cache_write_1h=hour, passes=passes)


def carried_requests(record: Json, line: int) -> list[Request]:
    """What `carry_billed` moved to this record."""
    by_model = as_dict(as_dict(record.get(OUR_KEY)).get("billed"))
    rows = ((model, as_list(row)) for model, listed in by_model.items() for row in as_list(listed))
    return [_from_row(row, line, model) for model, row in rows if len(row) >= _COUNTS]
