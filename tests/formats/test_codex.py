import json
import os
from dataclasses import replace
from pathlib import Path

import pytest

from memcli.analysis.structure import structure_faults
from memcli.analysis.usage import billed
from memcli.clients.table import CLIENTS
from memcli.reading import load
from tests.clients.editing import edited, folded, live_words, note, records_of
from tests.clients.logs import SESSION_ID, CodexLog, codex_message
from tests.clients.oddities import ODDITIES, turn, words
from tests.support import write

FORK_ID = "0199ffff-1111-7222-8333-444455556666"


def read(log, **options):
    return load(write(log.bytes()), **options)


def test_base_instructions_that_an_item_repeats_are_sent_once():
    log = CodexLog()
    log.item(type="additional_tools", role="developer", tools=[{"name": "exec"}])
    log.item(**codex_message("developer", "INSTRUCTIONS_0"))
    log.user("P_1")
    assert [message.kind for message in read(log).messages] == ["tools", "system", "task"]


def test_text_that_nobody_typed_is_not_a_task():
    log = CodexLog()
    for typed in ("# AGENTS.md instructions for /a", "<skill>s</skill>", "<turn_aborted>t</turn_aborted>", "Fix it."):
        log.item(**codex_message("user", typed))
    log.item(type="agent_message", author="/root/a", content=[{"type": "input_text", "text": "Done."}])
    assert [message.kind for message in read(log).messages[1:]] == ["system", "notice", "notice", "task", "notice"]


@pytest.mark.parametrize(
    ("output", "failed"),
    [
        ("Chunk ID: 1\nProcess exited with code 2\nOutput:\n", True),
        ("Chunk ID: 1\nProcess exited with code 0\nOutput:\nerror: in the text", False),
        ("Chunk ID: 1\nProcess running with session ID 7\nOutput:\n", False),
        (json.dumps({"output": "", "metadata": {"exit_code": 1}}), True),
        ("apply_patch verification failed: no such file", True),
        ([{"type": "input_text", "text": "Script completed"}, {"type": "input_text", "text": '{"exit_code":1}'}], True),
    ],
)
def test_a_failure_is_told_from_the_output(output, failed):
    log = CodexLog()
    log.item(type="custom_tool_call", id="ctc_1", call_id="c", name="exec", input="raw text")
    log.item(type="custom_tool_call_output", id="ctco_1", call_id="c", output=output)
    (exchange,) = read(log).steps[-1].exchanges
    assert (exchange.call.text, exchange.result.failed) == ("raw text", failed)


def test_calls_with_no_ordinary_output_are_no_fault():
    log = CodexLog()
    log.user("P_1")
    log.item(type="web_search_call", action={"query": "QUERY_1"})
    log.item(type="tool_search_call", call_id="s", arguments={"query": "QUERY_2"})
    log.item(type="tool_search_output", call_id="s", tools=[{"name": "TOOL_1"}])
    log.reply("A_1")
    log.user("P_2")
    log.call("9")
    transcript = read(log)
    assert live_words(transcript)[2:5] == ["QUERY_1", "QUERY_2", "TOOL_1"]
    assert structure_faults(transcript) == []


def test_ciphertext_is_not_text():
    log = CodexLog()
    log.add("compacted", message="", replacement_history=[{"type": "compaction", "encrypted_content": "gAAA" * 999}])
    log.item(type="reasoning", summary=[], encrypted_content="gAAA" * 999)
    log.item(type="reasoning", summary=[], content=None)
    log.reply("A_1")
    assert [(m.kind, m.text) for m in read(log).messages[1:4]] == [("summary", ""), ("thinking", ""), ("thinking", "")]


def test_reasoning_belongs_with_the_item_after_it():
    log = CodexLog()
    log.user("P_1")
    log.think("THINK_1")
    log.exchange("1")
    log.think("THINK_2")
    log.user("P_2")
    transcript = read(log)
    assert [message.kind for message in transcript.steps[2].messages] == ["thinking", "call", "result"]
    assert [(fault.code, fault.line) for fault in transcript.faults] == [("lone-reasoning", 9)]


def test_each_request_is_billed_once():
    log = CodexLog()
    log.event("token_count", info=None)
    log.user("P_1")
    log.reply("A_1")
    log.records.append(log.records[-1])
    log.reply("A_2")
    log.add("compacted", message="SUMMARY_1")
    log.count(0, output=0)["payload"]["info"]["last_token_usage"]["total_tokens"] = 900
    transcript = read(log)
    assert billed(transcript.requests) == (2, 2000, 40, 1000, 0)
    assert [request.line for request in transcript.requests] == [6, 10]


def test_a_fork_that_replays_its_parent_keeps_its_own_id():
    parent, fork = CodexLog().work(1), CodexLog(session_id=FORK_ID)
    fork.records += parent.records
    transcript = read(fork)
    assert (transcript.session.id, live_words(transcript).count("INSTRUCTIONS_0")) == (FORK_ID, 1)


def test_what_was_rolled_back_is_history():
    transcript = read(ODDITIES[CodexLog]["rolled_back"].log(), history=True)
    assert words(message.text for message in transcript.history) == ["P_2", "A_2", "NOTICE_1", "P_3", "A_3"]


@pytest.fixture
def fork():
    """A fork of a session that went on afterwards, and that session's file."""
    parent = CodexLog(paginated=True)
    turn(parent, 1)
    base = {"thread_id": SESSION_ID, "end_byte_offset": len(parent.bytes())}
    turn(parent, 2)
    folder = Path(os.environ["CODEX_HOME"], "sessions/2026/01/01")
    folder.mkdir(parents=True)
    log = CodexLog(session_id=FORK_ID, paginated=True, history_base=base)
    turn(log, 3)
    return log, write(parent.bytes(), folder / f"rollout-2026-01-01T00-00-00-{SESSION_ID}.jsonl")


def test_a_fork_inherits_history_that_it_cannot_edit_and_was_not_billed_for(fork):
    transcript = read(fork[0])
    assert live_words(transcript) == ["INSTRUCTIONS_0", "P_1", "A_1", "P_3", "A_3"]
    assert [message.record for message in transcript.messages[:3]] == [None] * 3
    assert len(transcript.requests) == 1


@pytest.mark.parametrize(
    ("damage", "cause"), [(Path.unlink, "is not in"), (lambda path: path.write_text("{}"), "shrunk")]
)
def test_a_fork_without_its_parent_says_so(fork, damage, cause):
    log, parent = fork
    damage(parent)
    transcript = read(log)
    assert cause in transcript.faults[0].message
    assert cause in CLIENTS["codex"].resumer(transcript).refusal()


def test_a_fork_of_itself_ends(fork):
    log, parent = fork
    parent.write_bytes(log.bytes() * 2)
    assert live_words(read(log))[-2:] == ["P_3", "A_3"]


def test_dropping_steps_keeps_the_context_records_and_the_counts():
    log = CodexLog(paginated=True).work(2)
    log.records.insert(6, {"type": "world_state", "payload": {"full": True}})
    transcript = read(log)
    after = folded(transcript, 2, 6)
    bookkeeping = [record for record in log.records if record["type"] != "response_item"]
    assert [record for record in records_of(after) if record["type"] != "response_item"] == bookkeeping
    assert billed(after.requests) == billed(transcript.requests)


def test_ordinals_keep_rising_past_a_new_record_until_a_gap_takes_it_up():
    log = CodexLog(paginated=True).work(1)
    transcript = read(log)
    messages = transcript.messages
    records = records_of(edited(transcript, [messages[0], note("NOTE_1", "user"), *messages[1:4], *messages[6:]]))
    assert [record["ordinal"] for record in records] == [0, 1, 2, 3, 4, 5, 6, 7, 9, 10, 11, 12]
    assert records[-4:] == log.records[-4:]


def test_a_replacement_history_is_edited_inside_its_record():
    log = CodexLog()
    log.add("compacted", message="", replacement_history=[codex_message("user", f"KEPT_{n}") for n in range(4)])
    turn(log, 1)
    transcript = read(log)
    messages = list(transcript.messages)
    messages[4] = replace(messages[4], parts=(replace(messages[4].parts[0], text="CUT_1"),))
    after = edited(transcript, [*messages[:2], note("NOTE_1", "user"), *messages[4:]])
    assert live_words(after)[1:4] == ["KEPT_0", "NOTE_1", "CUT_1"]
    assert len(records_of(after)) == len(log.records)
