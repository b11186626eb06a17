import json

import pytest

from memcli.editing.patch import patch
from memcli.editing.repair import repair
from memcli.errors import UsageError
from memcli.jsonfile.changes import Changes
from memcli.model.markers import NO_RESULT
from memcli.reading import load, reread
from tests.formats.reading import SAMPLE_FILES, bytes_of, calls, faults, kinds, said, transcript_of
from tests.support import SAMPLES, assistant, exchange, jsonl, run, user, write

WITH_RESULT_RECORDS = [
    pytest.param(path, id=path.name)
    for path in SAMPLE_FILES
    if load(path).spec.insert and path.stem not in ("steps", "mini-swe-agent")
]


def mended(content):
    """The repaired transcript, which has no fault left, and the code and line of each one that it had."""
    transcript, fixes = repair(content if hasattr(content, "messages") else transcript_of(content))
    assert faults(transcript) == []
    return transcript, [(fix.code, fix.line) for fix in fixes]


def without_first(transcript, kind):
    gone = next(message for message in transcript.messages if message.kind == kind)
    return reread(transcript, patch(transcript, [m for m in transcript.messages if m is not gone]).chunks())


@pytest.mark.parametrize("sample", SAMPLE_FILES, ids=lambda path: path.name)
def test_a_sound_file_is_left_alone(sample):
    transcript = load(sample)
    assert repair(transcript) == (transcript, [])


@pytest.mark.parametrize("sample", WITH_RESULT_RECORDS)
def test_an_unanswered_call_gets_a_result(sample):
    whole = load(sample)
    transcript, fixes = mended(without_first(whole, "result"))
    assert [code for code, _ in fixes] == ["unanswered-call"]
    assert calls(transcript)[0].observation == NO_RESULT
    assert calls(transcript)[1:] == calls(whole)[1:]


@pytest.mark.parametrize("sample", WITH_RESULT_RECORDS)
def test_an_orphaned_result_is_removed(sample):
    damaged = without_first(load(sample), "call")
    transcript, fixes = mended(damaged)
    assert {code for code, _ in fixes} <= {"orphan-result", "lone-reasoning"}
    assert kinds(transcript).count("result") == len(calls(transcript))
    assert calls(transcript) == calls(damaged)


@pytest.mark.parametrize("sample", WITH_RESULT_RECORDS)
def test_a_separated_result_is_moved_up(sample):
    whole = load(sample)
    step = next(step for step in whole.steps if len(getattr(step, "exchanges", ())) == 1)
    task = next(message for message in whole.messages if message.kind == "task")
    changes = Changes(whole.document)
    whole.spec.insert(changes, task, step.exchanges[0].result_message)
    if whole.spec.relink:
        whole.spec.relink(changes, whole.log)
    for record in (record for records in changes.inserted.values() for record in records):
        record.pop("isMeta", None)
    transcript, fixes = mended(reread(whole, changes.chunks()))
    assert "separated-result" in {code for code, _ in fixes}
    assert calls(transcript) == calls(whole)


def test_replies_that_overtook_their_results_at_the_end_of_the_file():
    (call_a, result_a), (call_b, result_b) = exchange("a", "ls", {}, "one"), exchange("b", "ls", {}, "two")
    transcript, _ = mended([user("go"), call_a, call_b, result_a, result_b])
    assert bytes_of(transcript) == jsonl([user("go"), call_a, result_a, call_b, result_b])


def test_anthropic_results_of_one_reply_share_a_message():
    uses = [{"type": "tool_use", "id": name, "name": "ls", "input": {}} for name in "ab"]
    answer = {"type": "tool_result", "tool_use_id": "b", "content": "", "is_error": True}
    transcript, fixes = mended([user("go"), assistant(uses), user([answer, {"type": "text", "text": "stop"}])])
    assert fixes == [("unanswered-call", 2), ("empty-text", 3)]
    blocks = json.loads(bytes_of(transcript).splitlines()[2])["content"]
    assert [block.get("content", block.get("text")) for block in blocks] == [NO_RESULT, "Error", "stop"]


def test_calls_inside_a_codex_compaction_are_answered_in_place():
    asks = [{"type": "custom_tool_call", "call_id": name, "name": "exec", "input": "ls"} for name in "abc"]
    history = [user("go"), *asks[:2], user("on"), asks[2], user("stop")]
    transcript, _ = mended([{"type": "compacted", "payload": {"replacement_history": history}}])
    items = json.loads(bytes_of(transcript))["payload"]["replacement_history"]
    assert "".join(item.get("call_id", "-") for item in items) == "-abab-cc-"
    assert items[3]["type"] == "custom_tool_call_output"


def test_a_step_file_call_gets_its_observation():
    steps = [{"type": "action", "calls": [{"tool": "ls"}]}, {"type": "task", "text": "go on"}]
    assert calls(mended(steps)[0])[0].observation == NO_RESULT


def test_a_call_that_is_still_running_stays_open():
    assert mended([user(""), user("go"), exchange("a", "ls", {}, "")[0]])[1] == [("empty-text", 1)]


def test_only_damaged_records_change():
    sound = b'{ "role":"user",  "content":"caf\\u00e9 \\\\ud83d", "n": 1.50 }\n'
    data = b"".join(
        [
            sound,
            b'{"role":"assistant","content":"a \\ud83d b \\ud83d\\ude00","tool_calls":[]}\n',
            b'{"role":"user","content":[{"type":"text","text":" "},{"type":"text","text":"x"}]}\n',
            b'{"role":"assistant","content":"y"}{"role":"user","content":"z"}\n',
            b'{"role":"assistant","cont',
        ]
    )
    transcript, fixes = mended(data)
    assert fixes == [
        ("empty-tool-calls", 2),
        ("lone-surrogate", 2),
        ("empty-text", 3),
        ("joined-records", 4),
        ("unreadable-line", 5),
    ]
    assert bytes_of(transcript).startswith(sound)
    assert [text for _, text in said(transcript)[1:]] == ["a \ufffd b \U0001f600", "x", "y", "z"]


def test_signed_thinking_is_removed_rather_than_altered():
    blocks = [{"type": "thinking", "thinking": "a \ud83d", "signature": "s"}, {"type": "text", "text": "done"}]
    assert said(mended([user("go"), assistant(blocks)])[0]) == [("task", "go"), ("reply", "done")]


def test_an_unreadable_line_in_the_middle_stays_and_is_not_listed():
    data = jsonl([user("a")]) + b"{torn\n" + jsonl([assistant("b")]) + b"{torn"
    transcript, fixes = repair(transcript_of(data))
    assert [fix.line for fix in fixes] == [4]
    assert bytes_of(transcript) == data.removesuffix(b"{torn")


@pytest.mark.parametrize("damage", ["missing", "cycle"])
@pytest.mark.parametrize(
    ("name", "own_key", "parent_key"), [("session.jsonl", "uuid", "parentUuid"), ("pi.jsonl", "id", "parentId")]
)
def test_a_broken_link_is_mended_and_brings_back_the_history(name, own_key, parent_key, damage):
    whole = load(SAMPLES / name)
    records = [json.loads(line) for line in bytes_of(whole).splitlines()]
    last = [message for message in whole.messages if message.kind == "reply"][-1].record
    records[last][parent_key] = "gone" if damage == "missing" else records[last][own_key]
    assert len(transcript_of(records).messages) < len(whole.messages)
    transcript, fixes = mended(records)
    assert fixes == [("broken-link", last + 1)]
    assert said(transcript) == said(whole)


def test_a_read_only_format_points_to_conversion():
    turns = [{"from": "human", "value": "hi"}, {"from": "gpt", "value": ""}]
    with pytest.raises(UsageError, match="--to steps"):
        repair(transcript_of(turns))


def test_the_command_lists_what_it_mended_and_restore_gives_the_damage_back():
    path = write([user("go"), exchange("a", "ls", {}, "one")[1], assistant("done")])
    done = run("prune", path, "--repair", "--strategy", "no-pruning", "-o", "out.jsonl")
    assert "has no call: removed it" in " ".join(done.err.split())
    assert kinds(load("out.jsonl")) == ["task", "reply"]
    assert run("restore", "out.jsonl").data == path.read_bytes()
