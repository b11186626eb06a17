import json
import re

import pytest

from memcli.editing.conversion import convert
from memcli.errors import UsageError
from memcli.model import TaskStep
from memcli.model.markers import NO_RESULT
from memcli.reading import load, load_all
from tests.formats.reading import SAMPLE_FILES, calls, faults, kinds, transcript_of
from tests.support import SAMPLES, assistant, exchange, run, user, write

READABLE = ("steps", "openai-chat", "anthropic")
WEATHER = {"name": "weather", "description": "Forecast", "parameters": {"type": "object", "properties": {}}}


def outline(transcript):
    return [(type(step), step.text if isinstance(step, TaskStep) else "") for step in transcript.steps]


def messages(content, target):
    data = convert(transcript_of(content), target).data
    return json.loads(data)["messages"] if target == "anthropic" else [json.loads(line) for line in data.splitlines()]


@pytest.mark.parametrize("target", READABLE)
@pytest.mark.parametrize("sample", SAMPLE_FILES, ids=lambda path: path.name)
def test_every_sample_reads_back_the_same(sample, target):
    before = load(sample)
    after = transcript_of(convert(before, target).data)
    assert after.format == target
    assert faults(after) == []
    assert outline(after) == outline(before)
    for old, new in zip(calls(before), calls(after), strict=True):
        assert (new.name, new.observation) == (old.name, old.observation)
        assert (new.error or "").endswith(old.error or "")


@pytest.mark.parametrize("target", READABLE)
def test_machine_text_does_not_become_the_users_words(target):
    steps = [{"type": kind, "text": "plain words"} for kind in ("task", "notice", "scratchpad", "summary", "task")]
    before = transcript_of(steps)
    assert kinds(transcript_of(convert(before, target).data)) == kinds(before)


@pytest.mark.parametrize("target", ["openai-chat", "anthropic"])
def test_ids_become_unique_and_legal(target):
    ids = ["call_1", "call_1", "functions.bash:0", "x" * 80]
    converted = convert(transcript_of([user("go"), *(m for i in ids for m in exchange(i, "a.b", {}, i))]), target)
    after = calls(transcript_of(converted.data))
    assert [call.observation for call in after] == ids
    assert len({call.id for call in after}) == 4
    assert all(re.fullmatch(r"[\w-]{1,40}", call.id) and call.name == "a_b" for call in after)
    assert "call ids that were repeated or not legal, replaced: 3" in converted.lost


def test_a_call_written_as_text_becomes_a_real_one():
    reply = "Let me look.\n<function=bash>\n<parameter=command>ls</parameter>\n</function>"
    _, call, result = messages([user("go"), assistant(reply), user("OBSERVATION:\na.py")], "openai-chat")
    assert call["content"] == "Let me look."
    assert call["tool_calls"][0]["function"] == {"name": "bash", "arguments": '{"command":"ls"}'}
    assert result == {"role": "tool", "tool_call_id": call["tool_calls"][0]["id"], "content": "OBSERVATION:\na.py"}


def test_damage_is_not_passed_on_and_tool_text_stays_tool_text():
    records = [user("go"), exchange("a", "ls", {}, "")[0], user(" "), user("next"), exchange("b", "ls", {}, "lost")[1]]
    converted = messages(records, "openai-chat")
    assert [message["role"] for message in converted] == ["user", "assistant", "tool", "user", "assistant", "tool"]
    assert [converted[2]["content"], converted[5]["content"]] == [NO_RESULT, "lost"]


def test_anthropic_gets_its_system_prompt_beside_messages_that_start_with_the_user():
    records = [{"role": "system", "content": "one"}, assistant("hello"), {"role": "developer", "content": "two"}]
    request = json.loads(convert(transcript_of(records), "anthropic").data)
    assert [block["text"] for block in request["system"]] == ["one", "two"]
    assert [message["role"] for message in request["messages"]] == ["user", "assistant"]


def test_losses_are_counted_and_an_image_leaves_a_mark():
    assert "thinking blocks, left out: 3" in convert(load(SAMPLES / "session.jsonl"), "steps").lost
    converted = convert(transcript_of([user([{"type": "image_url", "image_url": {"url": "x"}}])]), "openai-chat")
    assert converted.lost == ["images and documents, left out: 1"]
    assert json.loads(converted.data) == user("[media cut by memcli]")


@pytest.mark.parametrize("target", READABLE)
def test_a_dataset_row_stays_on_one_line_with_its_other_keys(target):
    turns = [{"from": "human", "value": "rain?"}, {"from": "gpt", "value": "no"}]
    row = {"id": 7, "system": "Be brief.", "tools": json.dumps([WEATHER]), "conversations": turns}
    data = convert(next(load_all(write([row, row]))), target, one_line=True).data
    assert data.count(b"\n") == 1
    assert json.loads(data)["id"] == 7
    assert sorted(kinds(transcript_of(data))) == ["reply", "system", "task", "tools"]


def test_tool_definitions_change_dialect():
    request = {"tools": [{"type": "function", "function": WEATHER}, {"type": "web_search"}], "messages": [user("hi")]}
    converted = convert(transcript_of([request]), "anthropic")
    (tool,) = json.loads(converted.data)["tools"]
    assert tool == {"name": "weather", "description": "Forecast", "input_schema": WEATHER["parameters"]}
    assert converted.lost == ["tool definitions, left out: 1"]


def test_markdown_keeps_transcript_text_from_acting_as_markup():
    records = [user("# Title\n```"), *exchange("a", "cat", {}, "```\n\x1b[31m"), assistant("<script>alert(1)</script>")]
    page = convert(transcript_of(records), "markdown").data.decode()
    assert "## User\n\n> # Title\n> ```\n" in page
    assert "````text\n```\n\\x1b[31m\n````" in page
    assert "```text\n<script>alert(1)</script>\n```" in page


def test_an_unknown_target_lists_the_known_ones():
    with pytest.raises(UsageError, match="steps, openai-chat, anthropic, markdown"):
        convert(load(SAMPLES / "steps.jsonl"), "pdf")


def test_pruning_a_read_only_format_points_to_conversion_which_works():
    assert "--to steps" in run("prune", SAMPLES / "atif.json", status=2).err
    done = run("prune", SAMPLES / "atif.json", "--to", "steps")
    assert "billed usage" in done.err
    assert transcript_of(done.data).format == "steps"
