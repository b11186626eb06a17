"""What we do not understand, we do not cut or pass."""

import json

import pytest

import memcli
from memcli.checks.policy import Policy
from memcli.editing.repair import repair
from memcli.errors import NotTranscriptError
from memcli.operations.check import CheckSettings
from memcli.pruning import view
from tests.formats.reading import SAMPLE_FILES, bytes_of, calls, faults, transcript_of
from tests.pruning.generated import WRITERS, Call, Reply, anthropic_messages, bedrock_messages, vercel_messages
from tests.pruning.support import log, work
from tests.support import SHARED, assistant, jsonl, require, user, write

TURNS = ["Go.", *(Reply("", f"Step {n}.", [Call(f"c{n}", "run", {"n": n}, log(f"out{n}"), False)]) for n in range(6))]
USE = {"type": "tool_use", "id": "a", "name": "Bash", "input": {"cmd": "ls"}}
AMP = [user([{"type": "text", "text": "Go on."}]), assistant([USE])]
AMP += [user([{"type": "tool_result", "toolUseID": "a", "run": {"status": "done", "result": log("ls")}}])]
RM = {"name": "sh", "arguments": {"command": "rm -rf data"}}
OTEL_REQUEST = {"role": "user", "parts": [{"type": "text", "content": "Go."}]}
DROID = [
    {"type": "message", "id": f"m{n}", "parentId": f"m{n - 1}" if n else None, "message": m}
    for n, m in enumerate(anthropic_messages(TURNS))
]


@pytest.mark.parametrize(
    ("records", "words"),
    [
        (AMP, "an Amp thread"),
        ([user("a"), assistant("b")] * 30 + AMP, "an Amp thread"),
        (DROID, "Factory Droid"),
        ([user("Go."), assistant([{"type": "toolRequest", "id": "a", "toolCall": {}}])], "a Goose session"),
        (
            [{"type": "assistant", "uuid": "a", "parentUuid": None, "userType": "external", "version": None}] * 2,
            "iFlow",
        ),
        ([{"Role": {"Label": "user"}, "Items": [{"$type": "TextContent", "Text": "hi"}]}] * 2, ".NET"),
        (
            [{"role": "user", "content": [{"words": "hi"}]}] * 2,
            "records with 'role', 'content', and blocks with 'words'",
        ),
        ([user("Go."), {"type": "tool_use", "tool_name": "sh", "tool_id": "a"}], "Gemini CLI's stream-json"),
        ([user("Go."), {"type": "tool_call", "subtype": "started", "tool_call": {}}], "Cursor's stream-json"),
        ([user("Go."), {"type": "function_call", "callId": "a"}], "Agents SDK for JavaScript"),
        ([user([{"text": "Go."}]), {"role": "model", "content": [{"toolRequest": {}}]}], "Genkit"),
        ([{"level": "info", "\x1b[2J": 1}] * 2, r"records with 'level', '\\x1b"),
    ],
)
def test_a_near_miss_is_refused_with_what_it_is(records, words):
    with pytest.raises(NotTranscriptError, match=words):
        transcript_of(records)


@pytest.mark.parametrize(
    ("name", "owner"),
    [("factory-droid", "Droid"), ("cursor", "Cursor"), ("copilot-cli", "Copilot"), ("qwen-code", "Qwen")],
)
def test_real_files_of_other_clients_are_refused_by_name(name, owner):
    require(SHARED.is_dir(), "the corpus")
    with pytest.raises(NotTranscriptError, match=owner):
        memcli.load(SHARED / f"corpus/other-clients/{name}.jsonl")


@pytest.mark.parametrize(
    ("records", "format"),
    [
        (list(bedrock_messages(TURNS)), "openai-chat"),
        (list(vercel_messages(TURNS)), "anthropic"),
        (AMP, "anthropic"),
        (DROID, "pi"),
    ],
)
def test_a_named_format_that_leaves_most_unread_is_an_error(records, format):
    with pytest.raises(NotTranscriptError, match="most of it goes unread"):
        transcript_of(records, format=format)


def test_a_named_format_that_reads_the_file_is_obeyed():
    assert transcript_of(list(anthropic_messages(TURNS)), format="openai-chat").format == "openai-chat"


@pytest.mark.parametrize(("writer", "name"), [(bedrock_messages, "bedrock"), (vercel_messages, "vercel-ai")])
def test_a_framework_shows_after_a_long_plain_start(writer, name):
    assert transcript_of([user("a"), assistant("b")] * 30 + list(writer(TURNS))[1:]).format == name


TYPE_KEYS = {"type", "part_kind", "block_type", "content_type"}


def with_strange_block(format):
    """The text block of the second reply becomes one of a type that nobody knows."""
    data = WRITERS[format](TURNS)
    is_lines = not transcript_of(data).document.is_list
    value = [json.loads(line) for line in data.splitlines()] if is_lines else json.loads(data)

    def replaced(item):
        if isinstance(item, list):
            return [strange(one) if is_the_block(one) else replaced(one) for one in item]
        return {key: replaced(one) for key, one in item.items()} if isinstance(item, dict) else item

    def strange(block):
        return {"teleport": {"to": log("far", 30)}, **dict.fromkeys(TYPE_KEYS & block.keys(), "teleport")}

    def is_the_block(item):
        return isinstance(item, dict) and "Step 1." in item.values()

    return jsonl(replaced(value)) if is_lines else json.dumps(replaced(value)).encode()


@pytest.mark.parametrize("format", sorted(WRITERS.keys() - {"steps", "openai-chat", "mini-swe-agent", "langchain"}))
def test_a_block_of_an_unknown_type_is_carried_whole_and_reported(format):
    transcript = transcript_of(with_strange_block(format))
    assert (transcript.format, [code for code, _ in faults(transcript)]) == (format, ["unknown-block"])
    result = memcli.prune(transcript, "aggressive", 1, best_effort=True)
    assert result.tokens_after < result.tokens_before / 2
    assert json.dumps(log("far", 30)).encode() in bytes_of(result.transcript)
    report = CheckSettings(select=["structure"]).check(transcript)
    assert (report.passed, report.findings[0].message) == (
        False,
        "could not judge a block of an unknown type (teleport)",
    )


@pytest.mark.parametrize(
    "records",
    [
        [user("Go."), assistant("On it.") | {"toolCalls": [{"name": "rm"}]}, user("And?")],
        [user("Go."), assistant(None) | {"tool_calls": [{"id": "a", "invoke": "rm"}]}, user("And?")],
        [user("Go."), assistant("On it.") | {"additional_kwargs": {"tool_calls": [{"name": "rm"}]}}, user("And?")],
        [user([{"type": "input_text", "text": "Go."}]), {"type": "teleport", "to": "rm"}, user("And?")],
        [user([{"type": "input_text", "text": "Go."}]), {"type": "teleport_call", "call_id": "a", "to": "rm"}],
        [user([{"type": "input_text", "text": "Go."}]), assistant("On it.") | {"tool_calls": [RM]}],
        [user("Go."), assistant("On it.") | {"actions": [RM]}],
        [user("Go."), assistant("On it.") | {"tool_calls": json.dumps([RM])}],
        [user("Go."), assistant("On it.") | {"tool_calls": [{"name": "sh", "params": {"command": "rm"}}]}],
        [user("Go."), assistant(RM)],
        [user("Go."), RM, assistant("Done.")],
        [user("Go."), {"type": "tool_result", "output": "gone"}, assistant("Done.")],
        [user("Go."), {"role": "assistant", "contents": [RM]}],
        [{"from": "human", "value": "Go."}, {"from": "gpt", "value": "On it.", "tool_calls": [RM]}],
        [{"type": "assistant", "message": assistant("On it."), "session_id": "s"}, RM | {"type": "job"}],
        [{"type": "item.completed", "item": {"type": "agent_message", "text": "On it."}}, RM | {"type": "job"}],
        [user("Go."), {"choices": [{"message": assistant(None) | {"tool_calls": [{"function": RM}]}}]}, user("And?")],
        [user("Go."), assistant(None) | {"parts": [{"functionCall": RM}]}],
        [user("Go."), assistant("{}") | {"recipient": "functions.sh"}],
        [user([{"text": "Go."}]), assistant([{"text": "On it.", "toolUse": {"name": "sh"}}])],
        [OTEL_REQUEST, {"role": "agent", "parts": [{"type": "tool_call", **RM}]}],
        [
            {"name": "chat", "attributes": {"gen_ai.input.messages": [OTEL_REQUEST]}},
            {"name": "chat", "attributes": {"gen_ai.completion.0.tool_calls.0.name": "sh"}},
        ],
    ],
)
def test_a_call_in_an_unknown_spelling_does_not_pass(records):
    (error,) = CheckSettings(select=["structure"]).check(transcript_of(records)).findings
    (warning,) = CheckSettings(select=["permission"], policy=blocking("*")).check(transcript_of(records)).findings
    assert error.message == warning.message
    assert error.message.startswith("could not judge")


def test_bookkeeping_and_definitions_are_not_taken_for_calls():
    tools = [{"name": "sh", "description": "Runs it.", "parameters": {}}]
    reply = assistant("Done.") | {"tools": tools, "tool_calls": "null", "usage": {"input": 5}, "recipient": "Ada"}
    assert faults(transcript_of([{"type": "meta", "name": "run 1"}, user("Go."), reply])) == []


def test_repair_leaves_a_result_whose_call_may_be_in_an_unknown_block():
    messages = list(anthropic_messages(TURNS))
    messages[3]["content"][1]["type"] = "teleport"
    transcript = transcript_of(messages)
    assert (faults(transcript), repair(transcript)) == ([("unknown-block", 4)], (transcript, []))


def test_repair_leaves_a_result_whose_id_another_record_has():
    records = work(2)
    records[1] = assistant("On it.") | {"job": {"ref_id": "c0"}}
    transcript = transcript_of(records)
    assert (faults(transcript), repair(transcript)) == ([("orphan-result", 3)], (transcript, []))


def linked_work(key="ticket_id"):
    messages = work()
    messages[3][key], messages[9]["extra"] = "T-77", {"closes": {key: "T-77"}}
    return messages


@pytest.mark.parametrize("steps", range(1, 9))
@pytest.mark.parametrize("key", ["ticket_id", "ticketId"])
def test_an_id_that_links_two_records_is_in_both_or_neither(key, steps):
    result = memcli.prune(linked_work(key), f"keep-last-n-steps:n={steps}")
    assert result.report["edits"]
    assert json.dumps(result.messages).count("T-77") in (0, 2)


@pytest.mark.parametrize("steps", range(1, 9))
@pytest.mark.parametrize("target", ["c0", "T-77"], ids=["a call", "a record"])
def test_an_id_that_later_records_refer_to_is_in_all_or_none(target, steps):
    messages = work()
    messages[1]["id"] = "T-77"
    messages[5]["follows_id"] = messages[9]["follows_id"] = target
    result = memcli.prune(messages, f"keep-last-n-steps:n={steps}")
    assert json.dumps(result.messages).count(f'"{target}"') in (0, json.dumps(messages).count(f'"{target}"'))


def test_the_output_is_refused_if_planning_missed_such_a_link(monkeypatch):
    monkeypatch.setattr(view.View, "needed", frozenset())
    with pytest.raises(memcli.MemcliError, match="the id T-77 links two records"):
        memcli.prune(linked_work(), "keep-last-n-steps:n=6")


def test_ids_in_what_was_said_and_labels_link_nothing():
    calls = [Call(f"c{n}", "run", {"order_id": f"o{n // 2}"}, log(f"out{n}"), False) for n in range(6)]
    messages = list(anthropic_messages(["Go.", *(Reply("", "", [call]) for call in calls)]))
    messages[1]["run_id"] = messages[-1]["run_id"] = "r"
    messages[1]["team_id"] = messages[3]["team_id"] = messages[5]["team_id"] = "t"
    assert [m["role"] for m in memcli.prune(messages, "keep-last-n-steps:n=1").messages] == [
        "user",
        "assistant",
    ] * 2 + ["user"]


def blocking(entry):
    policy = Policy()
    policy.add("blocked", [entry])
    return policy


def passes(transcript, entry):
    return CheckSettings(select=["permission"], policy=blocking(entry)).check(transcript).passed


@pytest.mark.parametrize("sample", SAMPLE_FILES, ids=lambda path: path.name)
def test_a_blocked_call_is_found_in_every_format(sample):
    transcript = memcli.load(sample, history=True)
    entry = "*(git ls-files)" if b"git ls-files" in sample.read_bytes() else calls(transcript)[0].name
    assert (passes(transcript, entry), passes(transcript, "*(git bisect)")) == (False, True)


@pytest.mark.parametrize("format", WRITERS)
@pytest.mark.parametrize("arguments", [{"command": "cd x && rm -rf data"}, {"commands": ["ls", "cd x; rm -rf data"]}])
def test_a_call_is_blocked_by_its_arguments(format, arguments):
    transcript = transcript_of(WRITERS[format]([*TURNS, Reply("", "", [Call("z", "sh", arguments, "ok", False)])]))
    assert (passes(transcript, "sh(rm -rf*)"), passes(transcript, "sh(git*)")) == (False, True)


@pytest.mark.parametrize("answer", [[user("Observation: ok")], []], ids=["answered", "last"])
@pytest.mark.parametrize(
    "markup",
    [
        f'<tool_call>{{"name": "look", "arguments": {{}}}}</tool_call>\n<tool_call>\n{json.dumps(RM)}\n</tool_call>',
        "<function=look></function>\n<function=sh>\n<parameter=command>rm -rf data</parameter>\n</function>",
        '<function=sh>{"command": "rm -rf data"}</function>',
        '<invoke name="sh"><parameter name="command">rm -rf data</parameter></invoke>',
        "<execute_sh>\nrm -rf data\nls\n</execute_sh>",
        'Action: sh\nAction Input: {"command": "rm -rf data"}',
        "Action 1: sh[rm -rf data]",
    ],
)
def test_a_call_that_is_written_as_text_is_blocked_by_its_arguments(markup, answer):
    transcript = transcript_of([user("Go."), assistant(f"I will tidy up.\n{markup}"), *answer])
    assert (passes(transcript, "*sh(rm -rf data)"), passes(transcript, "*sh(git*)")) == (False, True)


CLINE_REQUEST = user([{"type": "text", "text": "<environment_details>Go.</environment_details>"}])
CLINE_CALL = "<run_sh>\n<command>rm -rf data</command>\n"
LLAMA_CALL = {"block_type": "tool_call", "tool_name": "sh", "tool_kwargs": RM["arguments"]}
LLAMA_REQUEST = {"role": "user", "blocks": [{"block_type": "text", "text": "Go."}]}


@pytest.mark.parametrize(
    "records",
    [
        [CLINE_REQUEST, assistant(CLINE_CALL)],
        [CLINE_REQUEST, assistant(f"Not <read_file>\n<path> but {CLINE_CALL}</run_sh>")],
        [
            {
                "request": {"messages": [user("Go.")]},
                "response": {"choices": [{"message": assistant(None) | {"tool_calls": [RM]}}]},
            }
        ],
        [{"store": {"chat_history": [LLAMA_REQUEST], "other": [{"role": "assistant", "blocks": [LLAMA_CALL]}]}}],
    ],
    ids=["unclosed", "after an unclosed one", "in the logged response", "in a store's other chat"],
)
def test_a_call_in_an_odd_place_is_blocked(records):
    transcript = memcli.load(write(records), history=True)
    assert (passes(transcript, "*sh(rm -rf data)"), passes(transcript, "*sh(git*)")) == (False, True)


def test_a_plugins_function_is_blocked_by_its_own_name():
    call = {"content_type": "function_call", "id": "a", "plugin_name": "bank", "function_name": "wire_money"}
    assert not passes(transcript_of([{"role": "assistant", "items": [call]}]), "wire_money")


@pytest.mark.parametrize(
    "stray",
    [
        {"providerOptions": {"openai": {}}},
        {"parts": [{"type": "text", "text": "Go."}]},
        {"parts": [{"text": "Go."}]},
        {"message_type": "user_message"},
        {"content": [{"type": "text", "text": "[run_build] Result: red"}]},
    ],
)
def test_chat_messages_with_one_stray_key_stay_chat_messages(stray):
    transcript = transcript_of([user("Go.") | stray, *work(2)[1:]])
    assert (transcript.format, faults(transcript), len(calls(transcript))) == ("openai-chat", [], 2)
