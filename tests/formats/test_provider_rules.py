"""What each provider demands of a history, beyond calls having results."""

import json

import pytest

import memcli
from memcli.analysis.context import Context
from memcli.editing.conversion import convert
from memcli.editing.patch import patch
from memcli.editing.repair import repair
from memcli.model.markers import BRIEF_HEADING, CONTINUATION
from tests.formats.reading import bytes_of, calls, faults, kinds, said, transcript_of
from tests.pruning import generated
from tests.pruning.generated import Call, Reply, anthropic_messages
from tests.pruning.support import log, work
from tests.support import assistant, exchange, run, user, write

BUDGETS = ["10%", "25%", "40%", "60%", "85%"]


def replies(count, first=0, thinking=""):
    return [
        Reply(thinking, "", [Call(f"c{n}", "run", {"n": n}, log(f"out{n}"), False)])
        for n in range(first, first + count)
    ]


def pruned(content, budget, strategy="balanced"):
    result = memcli.prune(transcript_of(content), strategy, budget, best_effort=True)
    assert result.tokens_after < result.tokens_before
    assert faults(result.transcript) == []
    return result


def compacted(summary):
    before, after = list(anthropic_messages(["Go.", *replies(3)])), list(anthropic_messages(replies(4, 3)))
    after[0]["content"].insert(0, {"type": "compaction", "content": summary})
    return before, after


@pytest.mark.parametrize("budget", BUDGETS)
def test_a_server_side_compaction_is_a_boundary_and_stays(budget):
    before, after = compacted("The probe drifts.")
    transcript = transcript_of(before + after, history=True)
    assert (said(transcript)[0], transcript.compactions) == (("summary", "The probe drifts."), [8])
    assert ([call.id for call in calls(transcript)], len(transcript.history)) == (["c3", "c4", "c5", "c6"], 7)
    assert pruned(before + after, budget).messages[:8] == [*before, after[0]]


def test_a_compaction_that_failed_replaces_nothing():
    before, after = compacted(None)
    assert len(calls(transcript_of(before + after))) == 7


def test_a_compaction_in_a_framework_is_a_boundary_too():
    messages = list(generated.pydantic_messages(["Go.", *replies(3)]))
    messages[3]["parts"].insert(0, {"part_kind": "compaction", "content": "So far."})
    assert kinds(transcript_of(messages)) == ["system", "system", "summary", "call", "result", "call", "result"]


@pytest.mark.parametrize(
    ("boundary", "live"), [("replace", ["summary", "reply"]), ("append", ["task", "reply", "notice", "reply"])]
)
def test_an_atif_boundary(boundary, live):
    summary = {
        "observation": {"results": [{"content": "So far."}]},
        "extra": {"context_management": {"boundary": boundary}},
    }
    steps = [("user", {}), ("agent", {}), ("system", summary), ("agent", {})]
    records = [
        {"step_id": n, "source": source, "message": "words", **more} for n, (source, more) in enumerate(steps, 1)
    ]
    assert kinds(transcript_of([{"steps": records}])) == live


def program(is_done):
    messages = list(anthropic_messages(["Go.", *replies(5)]))
    for message in messages[1::2]:
        message["content"][0]["caller"] = {"type": "code_execution_20250825", "tool_id": "srv"}
    messages[1]["content"].insert(
        0, {"type": "server_tool_use", "id": "srv", "name": "code_execution", "input": {"code": "go()"}}
    )
    output = {"type": "code_execution_tool_result", "tool_use_id": "srv", "content": {"stdout": "ok"}}
    return messages + [assistant([output]), *anthropic_messages(["More.", *replies(3, 5)])] * is_done


@pytest.mark.parametrize("budget", BUDGETS)
@pytest.mark.parametrize("is_done", [False, True])
def test_a_program_stays_while_anything_names_it(is_done, budget):
    transcript = transcript_of(program(is_done))
    assert (faults(transcript), repair(transcript)[1]) == ([], [])
    text = json.dumps(pruned(program(is_done), budget).messages)
    assert text.count('"srv"') in ((0, 7) if is_done else (6,))


def test_a_finished_program_can_go_whole():
    assert "srv" not in json.dumps(pruned(program(True), None, "keep-last-n-steps:n=1").messages)


@pytest.mark.parametrize("budget", BUDGETS)
def test_program_items_stay_or_go_together(budget):
    task, *items = generated.response_items(["Go.", *replies(2), "More.", *replies(4, 2)])
    for item in items[:4]:
        item["caller"] = {"type": "program", "caller_id": "prog"}
    start = {"type": "program", "id": "p", "call_id": "prog", "code": "await tools.run()"}
    end = {"type": "program_output", "id": "o", "call_id": "prog", "result": log("program")}
    records = [task, start, *items[:4], end, *items[4:]]
    assert faults(transcript_of(records)) == []
    assert json.dumps(pruned(records, budget).messages).count('"prog"') in (0, 6)


def test_an_approved_mcp_call_keeps_its_request():
    asked = {"type": "mcp_approval_request", "id": "ask", "name": "drop", "arguments": "{}"}
    answer = {"type": "mcp_approval_response", "approval_request_id": "ask", "approve": True}
    made = {
        "type": "mcp_call",
        "id": "m",
        "name": "drop",
        "arguments": "{}",
        "output": "ok",
        "approval_request_id": "ask",
    }
    task, *items = generated.response_items(["Go.", *replies(4)])
    records = [task, *items[:4], asked, answer, made, *items[4:]]
    assert json.dumps(pruned(records, None, "keep-last-n-steps:n=2").messages).count('"ask"') == 3


@pytest.mark.parametrize(
    "state", [{"previous_response_id": "resp_1"}, {"conversation": "conv_1"}, {"conversation": {"id": "conv_1"}}]
)
def test_a_request_may_answer_a_call_that_the_server_holds(state):
    answer, *items = list(generated.response_items(replies(5)))[1:]
    request = {"model": "gpt-5.5", "input": [answer, *items]}
    assert faults(transcript_of([request])) == [("orphan-result", 1)]
    transcript = transcript_of([request | state])
    assert (faults(transcript), repair(transcript)[1]) == ([], [])
    assert pruned([request | state], "30%").messages[0]["call_id"] == "c0"
    late = {"input": [answer, *items, answer | {"call_id": "other"}]}
    assert faults(transcript_of([request | state | late])) == [("orphan-result", 1)]


@pytest.mark.parametrize("signature", [{}, {"signature": ""}, {"signature": None}])
def test_unsigned_thinking_is_a_fault_that_repair_mends(signature):
    messages = list(anthropic_messages(["Go.", *replies(2)]))
    sound = json.loads(json.dumps(messages))
    messages[3]["content"].insert(0, {"type": "thinking", "thinking": "hm", **signature})
    transcript = transcript_of(messages)
    assert faults(transcript) == [("unsigned-thinking", 4)]
    assert [json.loads(line) for line in bytes_of(repair(transcript)[0]).splitlines()] == sound
    assert faults(transcript_of([{"model": "kimi-k2", "messages": messages}])) == []


def reasoned():
    return [m | {"reasoning_content": log("why", 20)} if m["role"] == "assistant" else m for m in work()]


@pytest.mark.parametrize(
    ("request_fields", "count"),
    [
        ({}, 8),
        ({"model": "deepseek-v4-pro", "tools": [{"name": "run"}]}, 9),
        ({"model": "nebius/moonshotai/Kimi-K2.6"}, 0),
    ],
)
def test_reasoning_counts_where_it_is_sent_back(request_fields, count):
    transcript = transcript_of([{**request_fields, "messages": reasoned()}])
    assert sum(part.kind == "thinking" for message in transcript.messages for part in message.parts) == count


def test_a_digest_has_reasoning_only_if_its_neighbours_do():
    def has_reasoning(records):
        messages = pruned(records, None, "keep-last-n-steps:n=2").messages
        return {bool(m.get("reasoning_content")) for m in messages if m["role"] == "assistant"}

    assert (has_reasoning(reasoned()), has_reasoning(work())) == ({True}, {False})


@pytest.mark.parametrize("budget", BUDGETS)
def test_a_part_with_a_thought_signature_goes_back_as_it_came(budget):
    turns = [
        Reply("hm", "", [Call("", "write", {"path": f"f{n}", "content": log(f"in{n}")}, "ok", False)]) for n in range(8)
    ]
    contents = list(generated.google_contents(["Go.", *turns]))
    kept = [
        part for content in pruned(contents, budget).messages for part in content["parts"] if "functionCall" in part
    ]
    assert kept
    assert all(part in [content["parts"][1] for content in contents[1::2]] for part in kept)


def test_a_thought_signature_in_a_chat_message_seals_its_call():
    call, result = exchange("a", "write", {"content": log("in")}, "ok")
    call["tool_calls"][0]["extra_content"] = {"google": {"thought_signature": "c2ln"}}
    assert transcript_of([user("Go."), call, result]).messages[1].parts[0].sealed


@pytest.mark.parametrize(("call_ids", "result_ids"), [("", ""), ("abc", ""), ("", "abc"), ("abc", "abc")])
def test_geminis_parallel_results_pair_with_ids_or_without(call_ids, result_ids):
    def parts(key, ids, field):
        named = [{"name": name, field: {"output": str(n)}} for n, name in enumerate(["ls", "cat", "ls"])]
        return [{key: one | ({"id": ids[n]} if ids else {})} for n, one in enumerate(named)]

    asked, answers = parts("functionCall", call_ids, "args"), parts("functionResponse", result_ids, "response")
    start = [{"parts": [{"text": "Go."}]}, {"role": "model", "parts": asked}]
    transcript = transcript_of([*start, {"role": "user", "parts": answers}])
    assert ([call.observation for call in calls(transcript)], faults(transcript)) == (["0", "1", "2"], [])
    apart = [{"role": "user", "parts": answers[:1]}, {"role": "user", "parts": answers[1:]}]
    assert faults(transcript_of(start + apart)) == [("split-results", 4)]


def test_gemini_cli_counts_each_parallel_result_once():
    responses = [{"functionResponse": {"id": name, "response": {"output": name}}} for name in "ab"]
    entry = {
        "type": "gemini",
        "toolCalls": [{"id": name, "name": "ls", "args": {}, "result": responses} for name in "ab"],
    }
    assert [call.observation for call in calls(transcript_of([{"messages": [entry]}]))] == ["a", "b"]


def talk():
    return [(user, assistant)[n % 2](log(f"turn{n}", 20)) for n in range(11)]


@pytest.mark.parametrize("budget", BUDGETS[1:])
@pytest.mark.parametrize("strategy", ["balanced", "keep-last-n-steps:n=2", "summarize"])
def test_roles_that_alternate_go_on_alternating_within_the_budget(strategy, budget):
    result = memcli.prune(talk(), strategy, budget)
    assert [m["role"] for m in result.messages] == [("user", "assistant")[n % 2] for n in range(len(result.messages))]
    assert Context(transcript_of(result.messages)).total <= result.report["budget"]


def test_nothing_is_added_where_roles_did_not_alternate():
    assert CONTINUATION not in json.dumps(pruned([user("First."), *talk()], None, "keep-last-n-steps:n=2").messages)


def test_a_brief_takes_its_turn_too():
    run("remember", "Glazes are fired at cone six.")
    messages = run("prune", write(talk()), "--checkpoint", "--budget", "70%", "-o", "-").json_lines
    assert any(message["content"].startswith(BRIEF_HEADING) for message in messages)
    assert [m["role"] for m in messages] == [("user", "assistant")[n % 2] for n in range(len(messages))]
    for target in ("steps", "openai-chat", "anthropic"):
        assert faults(transcript_of(convert(transcript_of(messages), target).data)) == []


EPHEMERAL = {"type": "ephemeral", "ttl": "1h"}
CACHED_ITEM = {"type": "text", "text": log("x"), "providerOptions": {"anthropic": {"cacheControl": EPHEMERAL}}}
BREAKPOINTS = {
    "anthropic": (anthropic_messages, lambda m: m["content"][0].update(cache_control=EPHEMERAL)),
    "inside a result": (
        anthropic_messages,
        lambda m: m["content"][0]["content"].append({"type": "text", "text": "end", "cache_control": EPHEMERAL}),
    ),
    "openai-chat": (generated.chat_messages, lambda m: m.update(cache_control=EPHEMERAL)),
    "langchain": (
        generated.langchain_records,
        lambda m: m["data"].update(content=[{"type": "text", "text": log("x"), "cache_control": EPHEMERAL}]),
    ),
    "bedrock": (
        generated.bedrock_messages,
        lambda m: m["content"].append({"cachePoint": {"type": "default", "ttl": "1h"}}),
    ),
    "vercel-ai": (
        generated.vercel_messages,
        lambda m: m.update(providerOptions={"anthropic": {"cacheControl": EPHEMERAL}}),
    ),
    "vercel-ai output": (
        generated.vercel_messages,
        lambda m: m["content"][0].update(output={"type": "content", "value": [CACHED_ITEM]}),
    ),
    "llamaindex": (
        generated.llamaindex_messages,
        lambda m: m["blocks"].append({"block_type": "cache", "cache_control": EPHEMERAL}),
    ),
}


@pytest.mark.parametrize("strategy", ["keep-last-n-steps:n=1", "mask-observations:keep_last_n=0"])
@pytest.mark.parametrize("name", BREAKPOINTS)
def test_a_cache_breakpoint_survives_the_cutting_of_its_block(name, strategy):
    writer, mark = BREAKPOINTS[name]
    records = list(writer(["Go.", *replies(5)]))
    mark(records[-5])
    messages = pruned(records, None, strategy).messages
    assert (records[-5] in messages, json.dumps(messages).count('"1h"')) == (False, 1)


def test_a_result_that_the_provider_made_for_the_vercel_ai_sdk_keeps_its_shape():
    _, task, call, result, *rest = generated.vercel_messages(["Go.", *replies(4)])
    call["content"] = [call["content"][0] | {"providerExecuted": True}, *result["content"]]
    assert pruned([task, call, *rest], None, "mask-observations:keep_last_n=0").messages[1] == call


def test_claude_codes_unsigned_thinking_is_mended_too():
    records = list(generated.claude_records(["Go.", *replies(2, thinking="hm")]))
    next(r for r in records if r["type"] == "assistant")["message"]["content"][0]["signature"] = ""
    mended, fixes = repair(transcript_of(records))
    assert ([fix.code for fix in fixes], faults(mended), len(calls(mended))) == (["unsigned-thinking"], [], 2)


def test_what_pydantic_ai_reads_again_from_the_history_stays():
    messages = list(generated.pydantic_messages(["Go.", *replies(5)]))
    messages[2]["parts"][0]["tool_kind"] = "tool-search"
    messages[6]["parts"].append({"part_kind": "tool-availability-delta", "tools_added": ["fire"]})
    kept = pruned(messages, "10%").messages
    assert messages[2] in kept
    assert "fire" in json.dumps(kept)


@pytest.mark.parametrize("name", BREAKPOINTS)
def test_the_breakpoint_of_a_removed_step_moves_to_the_record_before_the_gap(name):
    writer, mark = BREAKPOINTS[name]
    records = list(writer(["Go.", *replies(5)]))
    mark(records[-5])
    transcript = transcript_of(records)
    staying = [message for message in transcript.messages if message.record not in (len(records) - 6, len(records) - 5)]
    after = [json.loads(line) for line in b"".join(patch(transcript, staying).chunks()).splitlines()]
    assert [position for position, record in enumerate(after) if '"1h"' in json.dumps(record)] == [len(records) - 7]
