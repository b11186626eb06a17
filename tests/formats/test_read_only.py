"""Event streams, traces and exports, which are read and converted but not patched; and compressed files."""

import json

import pytest
import zstandard

import memcli
from memcli.analysis.usage import billed
from memcli.errors import InputError
from memcli.jsonfile import limits
from memcli.model.transcript import exchanges_in, group_steps
from tests.formats.reading import calls, faults, kinds, said, transcript_of
from tests.support import SAMPLES, assistant, user


def sample(name):
    text = (SAMPLES / name).read_text()
    return [json.loads(line) for line in text.splitlines()] if name.endswith("l") else json.loads(text)


def earlier_tools(transcript):
    return [exchange.call.tool for exchange in exchanges_in(group_steps(transcript.history))]


def test_a_streams_subagent_is_not_live_but_its_calls_are_known():
    records = sample("claude-stream.jsonl")
    call = {"id": "sub", "content": [{"type": "tool_use", "id": "s", "name": "Write", "input": {}}]}
    inner = records[2] | {"parent_tool_use_id": "call_1", "message": call}
    transcript = transcript_of([*records[:4], inner, *records[4:]], history=True)
    assert (said(transcript), earlier_tools(transcript)) == (said(transcript_of(records)), ["Write"])


def test_a_streams_bill_is_that_of_its_result():
    records = sample("claude-stream.jsonl")
    assert billed(transcript_of(records).requests)[:3] == (5, 18000, 310)
    assert billed(transcript_of(records[:-1]).requests)[:3] == (5, 18000, 5)


def test_codex_events_of_each_kind_and_of_two_runs():
    items = [
        {"type": "file_change", "changes": [{"path": ".env", "kind": "delete"}], "status": "completed"},
        {
            "type": "mcp_tool_call",
            "server": "db",
            "tool": "drop",
            "arguments": {},
            "error": {"message": "no"},
            "status": "failed",
        },
        {"type": "command_execution", "command": "false", "aggregated_output": "", "exit_code": 1, "status": "failed"},
    ]
    run = [{"type": "thread.started", "thread_id": "t"}]
    run += [{"type": "item.completed", "item": {"id": f"item_{n}", **item}} for n, item in enumerate(items)]
    transcript = transcript_of(run * 2)
    assert [(call.name, call.error) for call in calls(transcript)] == [
        ("apply_patch", None),
        ("mcp__db__drop", "no"),
        ("exec_command", "failed"),
    ] * 2
    assert "*** Delete File: .env" in calls(transcript)[0].arguments
    assert faults(transcript) == []


def message(role, *parts):
    return {"role": role, "parts": [{"type": "text", "content": p} if isinstance(p, str) else p for p in parts]}


ASKED = message("assistant", {"type": "tool_call", "id": "a", "name": "ls", "arguments": {"all": True}})
ANSWERED = message("tool", {"type": "tool_call_response", "id": "a", "response": "a.py"})


def span(second, **fields):
    attributes = {
        "gen_ai." + key.replace("__", "."): value if isinstance(value, str | int) else json.dumps(value)
        for key, value in fields.items()
    }
    return {"name": "chat", "end_time": f"2026-01-01T00:00:{second:02}Z", "attributes": attributes}


def test_otel_messages_alone():
    transcript = transcript_of([message("user", "Go."), ASKED, ANSWERED])
    assert (transcript.format, [(call.name, call.observation) for call in calls(transcript)]) == (
        "otel",
        [("ls", "a.py")],
    )


def test_the_last_request_of_a_trace_is_live_and_every_call_is_known_once():
    task, other = (
        message("user", "Go."),
        message("assistant", {"type": "tool_call", "id": "b", "name": "rm", "arguments": {}}),
    )
    spans = [
        span(9, operation__name="invoke_agent", input__messages=[task], usage__input_tokens=35),
        span(
            5,
            input__messages=[task, ASKED, ANSWERED],
            output__messages=[message("assistant", "Done.")],
            usage__input_tokens=20,
        ),
        span(1, input__messages=[task], output__messages=[ASKED], usage__input_tokens=10),
        span(2, tool__name="ls", tool__call__id="a"),
        span(3, input__messages=[message("user", "Tidy.")], output__messages=[other], usage__input_tokens=5),
        span(4, tool__name="mv", tool__call__id="c", tool__call__arguments={}),
    ]
    transcript = transcript_of(spans, history=True)
    assert kinds(transcript) == ["task", "call", "result", "reply"]
    assert (earlier_tools(transcript), billed(transcript.requests)[:2]) == (["rm", "mv"], (3, 35))


@pytest.mark.parametrize("fields", [{"tool__name": "bash"}, {"input__messages": '[{"role": "user", "par'}])
def test_a_span_with_too_little_recorded_cannot_be_judged(fields):
    assert faults(transcript_of([span(1, **fields)])) == [("unknown-block", 1)]


def test_otlp_with_structured_values():
    def wrapped(value):
        if isinstance(value, dict):
            return {"kvlistValue": {"values": [{"key": key, "value": wrapped(item)} for key, item in value.items()]}}
        return (
            {"arrayValue": {"values": list(map(wrapped, value))}} if isinstance(value, list) else {"stringValue": value}
        )

    attributes = [{"key": "gen_ai.input.messages", "value": wrapped([message("user", "Go.")])}]
    assert said(transcript_of([{"resourceSpans": [{"scopeSpans": [{"spans": [{"attributes": attributes}]}]}]}])) == [
        ("task", "Go.")
    ]


def test_letta_lists_the_newest_first_too_and_its_heartbeats_are_not_typed():
    records = sample("letta.json")
    assert said(transcript_of(records[::-1])) == said(transcript_of(records))
    beat = records[0] | {"content": '{"type": "heartbeat"}', "date": "2027"}
    assert kinds(transcript_of([*records, beat]))[-1] == "notice"


@pytest.mark.parametrize(("tail", "kept"), [({}, 0), ({"tail_start_id": "msg_4"}, 1)])
def test_an_opencode_compaction(tail, kept):
    export = sample("opencode.json")
    asked = {"info": {"id": "ask", "role": "user"}, "parts": [{"type": "compaction", **tail}]}
    info = {"id": "sum", "role": "assistant", "parentID": "ask", "summary": True, "finish": "stop"}
    export["messages"][5:5] = [asked, {"info": info, "parts": [{"type": "text", "text": "So far."}]}]
    transcript = transcript_of([export], history=True)
    assert kinds(transcript) == ["summary", *["call", "result"] * kept, "reply"]
    assert len(earlier_tools(transcript)) == 4 - kept


def texts(*words):
    return [{"type": "text", "text": text} for text in words]


def test_clines_results_are_results_after_native_calls_too():
    use = {"type": "tool_use", "id": "a", "name": "read_file", "input": {"path": "a.py"}}
    transcript = transcript_of(
        [
            user(texts("<task>Go.</task>")),
            assistant([use]),
            user(texts("[read_file for 'a.py'] Result:\nx = 1")),
            assistant("Done."),
        ]
    )
    assert (transcript.format, kinds(transcript), faults(transcript)) == (
        "cline",
        ["task", "call", "result", "reply"],
        [],
    )


DENIED = "The user denied this operation and provided the following feedback:\n<feedback>\nUse b.py\n</feedback>"


@pytest.mark.parametrize(
    ("tool", "body", "typed"),
    [
        ("write_to_file", DENIED, ["Use b.py"]),
        ("read_file", DENIED, []),
        ("read_file", "<answer>Use b.py</answer>", []),
        ("write_to_file", "A file that says <feedback>Use b.py</feedback>", []),
    ],
)
def test_words_typed_into_cline_are_the_users_and_a_files_are_not(tool, body, typed):
    call = assistant(texts(f"<{tool}>\n<path>a.py</path>\n</{tool}>"))
    transcript = transcript_of([call, user(texts(f"[{tool} for 'a.py'] Result:", body))])
    assert [text for kind, text in said(transcript) if kind == "task"] == typed
    assert calls(transcript)[0].arguments == '{"path":"a.py"}'


def test_zstd_in_one_frame_or_several():
    data = (SAMPLES / "codex.jsonl").read_bytes()
    expected = said(memcli.load(SAMPLES / "codex.jsonl"))
    assert said(transcript_of(zstandard.compress(data))) == expected
    assert said(transcript_of(b"".join(map(zstandard.compress, data.splitlines(keepends=True))))) == expected


@pytest.mark.parametrize("damage", [lambda data: data[:-9], lambda data: data + b"junk"])
def test_damaged_zstd_is_an_error(damage):
    with pytest.raises(InputError, match="damaged zstd data"):
        transcript_of(damage(zstandard.compress((SAMPLES / "codex.jsonl").read_bytes())))


def test_zstd_may_not_grow_without_limit(monkeypatch):
    monkeypatch.setattr(limits, "FREE_EXPANSION_BYTES", 1000)
    with pytest.raises(InputError, match="decompresses past the limit"):
        transcript_of(zstandard.compress(bytes(10**6)))
