"""Billed usage, prices and the price of media."""

import base64
import struct

import pytest

import memcli
from memcli.analysis.context import Context
from memcli.analysis.cost import cost_of
from memcli.analysis.usage import billed
from tests.formats.reading import transcript_of
from tests.pruning.generated import Call, Reply, claude_records
from tests.pruning.support import log
from tests.support import assistant, user


def with_usage(usage, model):
    return transcript_of([user("Go."), assistant("Done.") | {"usage": usage, "model": model}])


HOUR = {"cache_creation_input_tokens": 100_000, "cache_creation": {"ephemeral_1h_input_tokens": 100_000}}
LITELLM_HOUR = {
    "prompt_tokens": 100_000,
    "cache_creation_input_tokens": 100_000,
    "prompt_tokens_details": {"cache_creation_token_details": HOUR["cache_creation"]},
}
ADVISED = {
    "input_tokens": 2100,
    "output_tokens": 30,
    "iterations": [
        {"type": "message", "input_tokens": 1000, "output_tokens": 10},
        {"type": "advisor_message", "model": "claude-opus-4-5", "input_tokens": 2000, "output_tokens": 400},
        {"type": "message", "input_tokens": 1100, "output_tokens": 20},
    ],
}


@pytest.mark.parametrize(
    ("usage", "model", "dollars"),
    [
        (HOUR, "claude-haiku-4-5", 0.2),
        (HOUR | {"cache_creation": {"ephemeral_1h_input_tokens": 40_000}}, "claude-haiku-4-5", 0.08 + 0.075),
        ({"cache_creation_input_tokens": 100_000}, "claude-haiku-4-5", 0.125),
        (LITELLM_HOUR, "claude-haiku-4-5", 0.2),
        ({"input_tokens": 100_000}, "global.anthropic.claude-haiku-4-5-20251001-v1:0", 0.1),
        ({"input_tokens": 100_000}, "bedrock/us.anthropic.claude-haiku-4-5-20251001-v1:0", 0.11),
        ({"input_tokens": 100_000}, "bedrock:us.anthropic.claude-haiku-4-5-20251001-v1:0", 0.11),
        ({"inputTokens": 100_000}, "amazon.nova-pro-v1:0", 0.08),
        ({"prompt_tokens": 100_000}, "gpt-4.1", 0.2),
    ],
)
def test_prices(usage, model, dollars):
    assert cost_of(with_usage(usage, model)).usd == pytest.approx(dollars)


@pytest.mark.parametrize(
    "usage",
    [
        {"prompt_tokens": 100, "prompt_tokens_details": {"cached_tokens": 30, "cache_write_tokens": 60}},
        {"input_tokens": 100, "input_tokens_details": {"cached_tokens": 30, "cache_write_tokens": 60}},
        {"inputTokens": 10, "totalTokens": 100, "cacheReadInputTokens": 30, "cacheWriteInputTokens": 60},
    ],
)
def test_cache_writes(usage):
    assert billed(with_usage(usage, "m").requests) == (1, 100, 0, 30, 60)


def test_an_advisor_is_billed_at_its_own_price_and_is_no_part_of_the_context():
    transcript = with_usage(ADVISED, "claude-haiku-4-5")
    assert billed(transcript.requests)[:3] == (1, 4100, 430)
    assert cost_of(transcript).by_model == {"claude-haiku-4-5": 0.00225, "claude-opus-4-5": 0.02}
    context = Context(transcript)
    assert 1000 <= context.calibration.provider_tokens(context.total) < 1020


@pytest.mark.parametrize("usage", [HOUR, ADVISED])
def test_the_bill_is_the_same_after_its_replies_are_folded(usage):
    records = list(
        claude_records(["Go.", *(Reply("", "", [Call(f"c{n}", "run", {}, log(n), False)]) for n in range(5))])
    )
    for record in records:
        if record["type"] == "assistant":
            record["message"] |= {"usage": usage, "model": "claude-haiku-4-5"}
    before = transcript_of(records)
    after = memcli.prune(before, "keep-last-n-steps:n=1").transcript
    assert len(after.messages) < len(before.messages)
    assert (billed(after.requests), cost_of(after)) == (billed(before.requests), cost_of(before))


@pytest.mark.parametrize("copied_at", ["11:00:00.000", "11:00:00.300", "09:30:00.000"])
@pytest.mark.parametrize(("header", "tokens"), [({"forked_from_id": "parent"}, 1200), ({}, 2200)])
def test_a_codex_fork_is_not_billed_for_its_copy_of_the_parent(header, tokens, copied_at):
    def record(time, kind, payload):
        return {"timestamp": f"2026-08-01T{time}Z", "type": kind, "payload": payload}

    def turn(time, last, total):
        info = {"last_token_usage": {"input_tokens": last}, "total_token_usage": {"input_tokens": total}}
        return [
            record(time, "response_item", assistant("ok")),
            record(time, "event_msg", {"type": "token_count", "info": info}),
        ]

    records = [record("11:00:00.000", "session_meta", {"id": "fork", **header}), *turn(copied_at, 1000, 1000)]
    records += [turn("11:00:02.000", 1000, 1000)[1], *turn("11:00:03.000", 1200, 2200)]
    assert billed(transcript_of(records).requests).input == tokens


def png(width, height):
    return b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + struct.pack(">II", width, height) + bytes(30)


def image_tokens(data, model):
    image = {"type": "image", "source": {"type": "base64", "data": base64.b64encode(data).decode()}}
    result = {"type": "tool_result", "tool_use_id": "a", "content": [image, image]}
    (alone, two) = transcript_of([{"model": model, "messages": [user([image]), user([result])]}]).messages
    assert two.parts[0].media_tokens == 2 * alone.parts[0].media_tokens
    return alone.parts[0].media_tokens


@pytest.mark.parametrize(
    ("model", "size", "tokens"),
    [
        ("claude-opus-4-7", (2356, 1530), 4675),
        ("claude-sonnet-5-5", (4000, 4000), 4784),
        ("us.anthropic.claude-fable-5-1", (5152, 1400), 92 * 25),
        (None, (4000, 4000), 4784),
        ("claude-opus-4-6", (4000, 4000), 1600),
        ("claude-sonnet-4-20250514", (4000, 4000), 1600),
        ("claude-3-7-sonnet", (4000, 4000), 1600),
        ("gpt-5.5", (4000, 4000), 1600),
    ],
)
def test_a_large_image_costs_what_its_model_takes_of_it(model, size, tokens):
    assert image_tokens(png(*size), model) == tokens


@pytest.mark.parametrize(
    ("data", "tokens"),
    [
        (b"\xff\xd8\xff\xe0\0\4ab\xff\xc0\0\x11\x08" + struct.pack(">HH", 100, 750), 100),
        (b"GIF89a" + struct.pack("<HH", 750, 100), 100),
        (b"RIFF\0\0\0\0WEBPVP8 " + bytes(10) + struct.pack("<HH", 750, 100), 100),
        (b"RIFF\0\0\0\0WEBPVP8L" + bytes(5) + struct.pack("<I", 749 | 99 << 14), 100),
        (b"RIFF\0\0\0\0WEBPVP8X" + bytes(8) + (749).to_bytes(3, "little") + (99).to_bytes(3, "little"), 100),
        (b"\xff\xd8\xff\xe0\0\4", 1600),
    ],
)
def test_the_size_is_read_from_each_kind_of_image(data, tokens):
    assert image_tokens(data, "claude-opus-4-7") == tokens


@pytest.mark.parametrize("kind", ["video", "input_video", "hologram"])
def test_base64_is_never_counted_as_text(kind):
    block = {"type": kind, "source": {"data": base64.b64encode(bytes(range(256)) * 2000).decode()}}
    assert Context(transcript_of([user([{"type": "text", "text": "Look."}, block])])).total < 1700


@pytest.mark.parametrize("asked_for", ["claude-haiku-4-5", "us.anthropic.claude-haiku-4-5-20251001-v1:0"])
def test_a_streams_totals_count_once_under_any_name_of_the_model_and_for_each_run(asked_for):
    reply = assistant("Done.") | {"model": "claude-haiku-4-5-20251001", "usage": {"input_tokens": 1000}}
    events = [
        {"type": "assistant", "message": reply},
        {"type": "result", "modelUsage": {asked_for: {"inputTokens": 1000, "outputTokens": 50}}},
    ]
    transcript = transcript_of([event | {"session_id": run} for run in "ab" for event in events])
    assert billed(transcript.requests)[:3] == (2, 2000, 100)


SHOT = [{"type": "image", "data": base64.b64encode(bytes(range(256)) * 200).decode()}]


@pytest.mark.parametrize(
    "record",
    [
        {"role": "tool", "parts": [{"type": "tool_call_response", "id": "a", "response": SHOT}]},
        {"role": "tool", "items": [{"content_type": "function_result", "id": "a", "result": SHOT}]},
        assistant(None)
        | {"parts": [{"type": "text", "text": "."}, {"type": "tool-x", "state": "result", "output": SHOT}]},
    ],
    ids=["otel", "semantic-kernel", "vercel-ui"],
)
def test_an_image_inside_a_results_data_is_priced_as_an_image(record):
    assert 1600 < Context(transcript_of([record])).total < 1700
