import json
from dataclasses import replace

import pytest

from memcli.analysis.structure import structure_faults
from memcli.analysis.usage import billed
from memcli.reading import load
from tests.clients.editing import edited, folded, live_words, records_of
from tests.clients.logs import PiLog
from tests.clients.oddities import ODDITIES, turn, words
from tests.support import SAMPLES, write

both_versions = pytest.mark.parametrize("version", [1, 3])


def read(log, **options):
    return load(write(log.bytes()), **options)


def compacted(version):
    """Keeps the second and third of three turns."""
    log = PiLog(version=version).work()
    log.compact("SUMMARY_1", 7 if version == 1 else log.records[7]["id"])
    turn(log, 9)
    return log


def test_the_sample_is_sound():
    transcript = load(SAMPLES / "pi.jsonl")
    assert (transcript.format, len(transcript.compactions), structure_faults(transcript)) == ("pi", 1, [])


@both_versions
def test_a_compaction_keeps_entries_from_before_it(version):
    transcript = read(compacted(version), history=True)
    assert live_words(transcript)[:2] == ["SUMMARY_1", "PROMPT_1"]
    assert [message.line for message in transcript.history] == [2, 3, 4, 5, 6, 7]


@both_versions
@pytest.mark.parametrize(("start", "end"), [(1, 7), (2, 4), (1, 13), (7, 14)])
def test_the_compaction_pointer_follows_an_edit(version, start, end):
    transcript = read(compacted(version))
    assert billed(folded(transcript, start, end).requests) == billed(transcript.requests)
    edited(transcript, [*transcript.messages[:start], *transcript.messages[end:]])


def test_a_position_counts_only_the_lines_that_the_client_loads():
    log = compacted(1)
    log.records[-3]["firstKeptEntryIndex"] = 5
    lines = log.bytes().splitlines(keepends=True)
    transcript = load(write(b"".join([lines[0], b"\n", lines[1].rstrip(), *lines[2:]])))
    assert live_words(transcript)[:2] == ["SUMMARY_1", "PROMPT_1"]
    assert records_of(folded(transcript, 2, 4))[-3]["firstKeptEntryIndex"] == 7


def test_failed_replies_are_billed_but_their_calls_are_no_fault():
    transcript = read(ODDITIES[PiLog]["failed_and_empty_replies"].log())
    assert (len(transcript.requests), structure_faults(transcript)) == (5, [])


def test_usage_adds_the_cache_to_the_input_and_skips_zeros():
    log = PiLog()
    turn(log, 1)
    del log.records[-1]["message"]["usage"]["totalTokens"]
    log.reply(stop="aborted")
    log.records[-1]["message"]["usage"] = {"input": 0, "output": 0, "cacheRead": 0, "cacheWrite": 0}
    log.add("usage", kind="cache_warm", model="other", usage={"input": 0, "output": 0, "cacheRead": 500})
    requests = read(log).requests
    assert billed(requests) == (2, 1500, 20, 1485, 5)
    assert [(request.model, request.measured) for request in requests] == [("mock", True), ("other", False)]


def test_the_session_has_its_latest_name_and_model():
    log = PiLog("/project")
    turn(log, 1)
    log.add("model_change", provider="openai", modelId="gpt-5.5")
    log.add("session_info", name="Title")
    assert read(log).session == (log.session_id, "/project", "Title", "gpt-5.5")


def test_openai_reasoning_cannot_be_removed_from_its_reply():
    log = PiLog()
    log.user("P_1")
    thoughts = [{"type": "thinking", "thinking": "t", "thinkingSignature": s} for s in ('{"id":"rs_1"}', "c2ln")]
    log.reply(*thoughts, log.call_block("1|fc_1"), stop="toolUse")
    log.result("1|fc_1", is_error=True)
    step = read(log).steps[-1]
    assert [(part.signed, part.path is None) for part in step.messages[0].parts[:2]] == [(False, True), (True, False)]
    assert step.tool_calls[0].error == "RESULT_1|fc_1"


def test_shortening_keeps_the_shape_of_a_result():
    log = PiLog()
    log.user("P_1")
    log.exchange("1")
    transcript = read(log)
    prompt, call, result = transcript.messages
    result = replace(result, parts=(replace(result.parts[0], text="CUT_2"),))
    record = records_of(edited(transcript, [prompt, call, result]))[-1]
    assert record["message"]["content"] == [{"type": "text", "text": "CUT_2"}]


def test_a_digest_is_a_whole_reply_of_the_sessions_model():
    digest = records_of(folded(read(PiLog().work(1)), 1, 5))[2]["message"]
    assert (digest["provider"], digest["model"], digest["usage"]["cost"]["total"]) == ("mock", "mock", 0)


def test_a_cycle_ends_the_branch():
    log = PiLog()
    last = turn(log, 1)
    log.records[1]["parentId"] = last
    transcript = read(log)
    assert (live_words(transcript), [fault.code for fault in transcript.faults]) == (["P_1", "A_1"], ["broken-link"])


def test_context_edits_replace_and_omit_entries_and_can_be_pruned():
    log = PiLog()
    log.user("P_1")
    result = log.exchange("1")
    omitted = log.reply("A_1")
    log.add("context_edit", targetId=result, replacement={"content": "OLDER_1"})
    log.add("context_edit", targetId=result, replacement={"content": "NEWER_1"})
    log.add("context_edit", targetId=omitted, replacement=None)
    turn(log, 2)
    transcript = read(log)
    assert live_words(transcript) == ["P_1", "CALL_1", "NEWER_1", "P_2", "A_2"]
    assert "RESULT_1" not in json.dumps(records_of(folded(transcript, 1, 3)))


def test_a_compaction_holds_the_system_prompt_in_place_of_earlier_changes():
    log = PiLog()
    first = log.message("system", content="", sections={"preamble": "OLD_1"}, toolsAdded=[{"name": "TOOL_1"}])
    turn(log, 1)
    assert [(m.kind, *words([m.text])) for m in read(log).messages[:2]] == [("system", "OLD_1"), ("tools", "TOOL_1")]
    log.compact("SUMMARY_1", first)
    log.records[-1]["systemMessage"] = {"role": "system", "content": "NEW_1"}
    assert live_words(read(log)) == ["NEW_1", "SUMMARY_1", "P_1", "A_1"]
