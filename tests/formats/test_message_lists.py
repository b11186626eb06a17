"""OpenAI chat, Anthropic and Responses messages, and calls that are written as text."""

import base64
import struct

import pytest

from memcli.formats.common.failures import looks_failed
from memcli.operations.prune import prune_conversation
from tests.formats.reading import calls, faults, kinds, said, transcript_of
from tests.pruning.support import settings_for
from tests.support import assistant, exchange, user

MARKUP = "I will look.\n<function=bash>\n<parameter=command>cat notes{}.txt</parameter>\n</function>"
FENCE = "THOUGHT: I will look.\n```bash\ncat notes{}.txt\n```"


def test_a_repeated_id_pairs_with_the_nearest_open_call():
    transcript = transcript_of([user("go"), *exchange("a", "ls", {}, "one"), *exchange("a", "cat", {}, "")])
    assert [(call.name, call.observation) for call in calls(transcript)] == [("ls", "one"), ("cat", "")]
    assert faults(transcript) == []


def test_parallel_results_out_of_order():
    (call_a, result_a), (call_b, result_b) = exchange("a", "ls", {}, "one"), exchange("b", "cat", {}, "two")
    call_a["tool_calls"] += call_b["tool_calls"]
    transcript = transcript_of([user("go"), call_a, result_b, result_a])
    assert [(call.name, call.observation) for call in calls(transcript)] == [("ls", "one"), ("cat", "two")]


@pytest.mark.parametrize(
    ("call", "result"),
    [
        ({"function_call": {"name": "ls", "arguments": "{}"}}, {"role": "function", "name": "ls"}),
        ({"tool_calls": [{"function": {"name": "ls", "arguments": {}}}]}, {"role": "tool", "name": "ls"}),
        ({"tool_calls": [{"id": 1, "name": "ls", "args": {}}]}, {"role": "tool", "tool_call_id": 1}),
        ({"content": '<tool_call>\n{"name": "ls", "arguments": {}}\n</tool_call>'}, {"role": "tool"}),
    ],
)
def test_other_spellings_of_a_call(call, result):
    transcript = transcript_of([user("go"), assistant(None) | call, result | {"content": "a.py"}, assistant("done")])
    assert [(call.name, call.observation) for call in calls(transcript)] == [("ls", "a.py")]
    assert faults(transcript) == []


def test_what_is_not_sent_is_not_read():
    unused = {"tool_calls": None, "function_call": None, "name": None, "reasoning_content": "hm", "extra": {"a": "b"}}
    transcript = transcript_of([user("go"), assistant("done") | unused, {"role": "exit", "content": "a diff"}])
    assert (said(transcript), faults(transcript)) == ([("task", "go"), ("reply", "done")], [])


def test_a_request_counts_its_system_prompt_tools_and_usage_once():
    usage = {"prompt_tokens": 90.0, "completion_tokens": "9"}
    request = {"system": "Be brief.", "tools": [{"name": "ls"}], "messages": [user("go")], "usage": usage}
    transcript = transcript_of([request | {"fncall_messages": [user("go")]}])
    assert kinds(transcript) == ["system", "tools", "task"]
    assert [(request.input, request.output) for request in transcript.requests] == [(90, 9)]


def test_the_dialect_shows_in_a_late_call():
    talk = [user("a"), assistant("b")] * 40
    assert transcript_of(talk).format == "openai-chat"
    use = {"type": "tool_use", "id": "a", "name": "ls", "input": {}}
    assert transcript_of([*talk, assistant([use])]).format == "anthropic"
    assert transcript_of([*talk, {"type": "function_call", "call_id": "a", "name": "ls"}]).format == "openai-responses"


def test_tools_that_the_provider_ran_pair_inside_the_reply_and_are_not_editable():
    blocks = [
        {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {"query": "tides"}},
        {"type": "web_search_tool_result", "tool_use_id": "s", "content": [{"title": "T", "encrypted_content": "zz"}]},
    ]
    transcript = transcript_of([user("go"), assistant(blocks), user("thanks")])
    assert [call.observation for call in calls(transcript)] == ['{"title":"T"}']
    assert [part.path for part in transcript.messages[1].parts] == [None, None]


def test_an_image_is_priced_by_its_size_and_not_as_text():
    png = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + struct.pack(">II", 750, 100) + bytes(300_000)
    image = {"type": "image", "source": {"type": "base64", "data": base64.b64encode(png).decode()}}
    (part,) = transcript_of([user([image])]).messages[0].parts
    assert (part.text, part.media_tokens) == ("", 100)


def test_responses_items_pair_on_call_id_and_not_on_id():
    call = {"type": "function_call", "id": "fc_1", "call_id": "c", "name": "ls", "arguments": "{}"}
    output = {"type": "function_call_output", "id": "fc_2", "call_id": "c", "output": ""}
    transcript = transcript_of([{"object": "list", "data": [user("go"), call, output, user("more")]}])
    assert ([call.observation for call in calls(transcript)], faults(transcript)) == ([""], [])


@pytest.mark.parametrize(
    ("reply", "answer", "expected"),
    [
        (MARKUP, "plain output", "result"),
        (FENCE, "<returncode>0</returncode>", "result"),
        ("Thought: look\nAction: search[tides]", "high at noon", "result"),
        (FENCE, "Thanks, that works.", "task"),
        ("You write <function=bash> to call it. Does that help?", "Yes.", "task"),
        ("<function=finish>\n</function>", "Now add tests.", "task"),
    ],
)
def test_what_follows_a_reply_is_a_result_only_if_the_reply_was_waiting(reply, answer, expected):
    assert kinds(transcript_of([user("go"), assistant(reply), user(answer)]))[-1] == expected


@pytest.mark.parametrize(
    "strategy", ["aggressive", "mask-observations:keep_last_n=0", "prune-old-observations:max_length=5"]
)
@pytest.mark.parametrize(("reply", "opening"), [(MARKUP, ""), (MARKUP, "OBSERVATION:\n"), (FENCE, "<returncode>0\n")])
def test_a_pruned_text_call_agent_keeps_its_kinds(reply, opening, strategy):
    records = [user("go")]
    for number in range(12):
        thought, output = ("".join(f"{word} {number} {row}\n" for row in range(40)) for word in ("think", "line"))
        records += [assistant(thought + reply.format(number)), user(opening + output)]
    pruned = prune_conversation(transcript_of(records), settings_for(strategy))
    after = kinds(pruned.after.transcript)
    assert pruned.report.tokens_after < pruned.report.tokens_before
    assert (after.count("task"), after.count("reply"), after.count("call")) == (1, 0, after.count("result"))


@pytest.mark.parametrize(
    ("text", "failed"),
    [
        ("Error: no such flight", True),
        ("ok\n[Command finished with exit code 2]", True),
        ("<returncode>1</returncode>", True),
        ('{"error": "not found"}', True),
        ("...\n==== 2 failed, 7 passed in 0.3s ====", True),
        ("run\nTraceback (most recent call last):\n  File x\nKeyError: 'a'", True),
        ('{"error": null}', False),
        ("Exit code: 0\n1 failed, 7 passed in 0.3s", False),
        ("def parse():\n    raise ValueError('error')", False),
    ],
)
def test_a_failure_shows_at_the_edges_of_its_text(text, failed):
    assert looks_failed(text) is failed


def test_the_output_of_a_hosted_tool_is_counted():
    hosted = {"type": "mcp_call", "id": "m", "name": "lookup", "arguments": "{}", "output": "found it"}
    transcript = transcript_of([user("Look it up."), hosted, assistant("Done.")])
    assert transcript.format == "openai-responses"
    assert [(call.name, call.observation) for call in transcript.steps[1].tool_calls] == [("lookup", "found it")]
