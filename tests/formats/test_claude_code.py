import json
from dataclasses import replace

import pytest

from memcli.analysis.structure import structure_faults
from memcli.analysis.usage import billed
from memcli.reading import load
from tests.clients.editing import edited, folded, live_words, note, records_of
from tests.clients.logs import ClaudeLog, text
from tests.clients.oddities import ODDITIES, bookmark, hook_says, parallel_calls, turn, words
from tests.support import write

PNG = "iVBORw0KGgoAAAANSUhEUgAAASwAAAEs" + "A" * 400_000
"""300 by 300 pixels."""


def read(log, **options):
    return load(write(log.bytes()), **options)


def odd(name):
    return ODDITIES[ClaudeLog][name].log()


def faults(transcript):
    return [(fault.code, fault.line) for fault in structure_faults(transcript)]


@pytest.mark.parametrize("opening", ["file-history-snapshot", "queue-operation", "summary", "permission-mode"])
def test_a_file_may_open_with_comments_and_any_amount_of_bookkeeping(opening):
    log = ClaudeLog()
    log.records += [{"type": opening}] * 120
    log.add("progress")
    turn(log, 1)
    transcript = load(write(b"// by hand\n" + log.bytes().rstrip()))
    assert (transcript.format, live_words(transcript), faults(transcript)) == ("claude-code", ["P_1", "A_1"], [])


def test_what_is_no_longer_sent_is_history():
    transcript = read(odd("compacted_twice"), history=True)
    assert words(message.text for message in transcript.history) == ["P_1", "A_1", "SUMMARY_1", "P_2", "A_2"]
    assert (transcript.messages[0].kind, transcript.compactions) == ("summary", [4, 8])


@pytest.mark.parametrize(
    ("name", "line"),
    [("parent_is_missing", 3), ("parent_is_missing_between_close_records", 3), ("one_preserved_record_is_missing", 6)],
)
def test_a_link_that_loses_history_is_a_fault(name, line):
    assert faults(read(odd(name))) == [("broken-link", line)]


def test_a_file_that_continues_another_has_no_fault():
    log = ClaudeLog()
    turn(log, 1, parent="elsewhere")
    assert faults(read(log)) == []


def test_two_records_on_a_line_keep_the_chain_and_a_torn_line_is_reported():
    data = ClaudeLog().work(1).bytes().replace(b"}\n{", b"}{", 1) + b'{"parentUuid": "0'
    transcript = load(write(data))
    assert len(transcript.messages) == 6
    assert faults(transcript) == [("joined-records", 1), ("unreadable-line", 6)]


def test_a_cycle_ends_the_chain():
    log = ClaudeLog()
    last = turn(log, 1)
    log.records[0]["parentUuid"] = last
    transcript = read(log)
    assert sorted(live_words(transcript)) == ["A_1", "P_1"]
    assert [fault.code for fault in transcript.faults] == ["broken-link"]


def test_repeated_records_count_once_and_go_together():
    log = ClaudeLog().work(2)
    log.records += log.records[1:]
    transcript = read(log)
    assert (len(transcript.messages), len(transcript.requests)) == (12, 6)
    after = folded(transcript, 1, 3)
    assert b"BODY_0a" not in after.document.source.read(0, 10**6)
    assert billed(after.requests) == billed(transcript.requests)


def test_a_replay_under_new_uuids_counts_once():
    log = ClaudeLog()
    for _ in range(2):
        log.user("P_1", parent=None)
        log.call("1", "m")
        log.result("1")
    transcript = read(log)
    assert (live_words(transcript), len(transcript.requests)) == (["P_1", "CALL_1", "RESULT_1"], 1)


def test_a_subagents_own_file_is_read():
    log = ClaudeLog()
    log.user("P_1", isSidechain=True, agentId="a1")
    log.reply("A_1", isSidechain=True, agentId="a1")
    assert live_words(read(log)) == ["P_1", "A_1"]


def test_machine_text_in_the_user_role_is_not_a_task():
    log = ClaudeLog()
    log.user("Fix it.")
    log.user("<command-name>/clear</command-name>")
    log.user("<task-notification>done</task-notification>")
    log.user([text("[Request interrupted by user]")])
    log.user("A skill's text.", isMeta=True)
    log.attach("skill_listing", "The skills.")
    log.call("1")
    log.result("1", "The user doesn't want to proceed.\n<system-reminder>Wait.</system-reminder>", is_error=True)
    messages = read(log).messages
    assert [message.kind for message in messages] == ["task", *["notice"] * 4, "system", "call", "result"]
    assert messages[-1].parts[0].failed


def test_base64_is_priced_as_media():
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": PNG}}
    log = ClaudeLog()
    log.user([image, {"type": "document", "source": {"type": "base64", "data": "JVBERi0xLjQK"}}])
    log.attach("file", filename="a.png", content={"type": "image", "file": {"base64": PNG}})
    log.call("1")
    log.result("1", [image])
    parts = [part for message in read(log).messages for part in message.parts if part.kind != "call"]
    assert [(part.text, part.media_tokens) for part in parts] == [("", 120), ("", 2000), ("", 120), ("", 120)]


def test_tool_references_and_thinking_without_text_are_not_editable():
    log = ClaudeLog()
    log.user("P_1")
    log.think("", "m")
    log.call("1", "m")
    log.result("1", [{"type": "tool_reference", "tool_name": "Edit"}])
    _, thinking, _, result = (message.parts[0] for message in read(log).messages)
    assert (thinking.signed, result.path) == (True, None)


def test_a_reply_is_billed_once_at_its_final_figure():
    log = ClaudeLog()
    log.user("P_1")
    log.think("THINK_1", "m", output=1)
    log.reply("A_1", "m", output=337)
    assert billed(read(log).requests) == (1, 1000, 337, 990, 0)


def test_the_title_is_the_users_own_or_else_a_summary_of_this_session():
    log = ClaudeLog("/project")
    own = turn(log, 1)
    log.records += [
        {"type": "summary", "summary": title, "leafUuid": leaf} for title, leaf in (("Own", own), ("?", "x"))
    ]
    assert read(log).session == (log.session_id, "/project", "Own", "claude-opus-5-6")
    log.records.insert(0, {"type": "custom-title", "customTitle": "Chosen"})
    assert read(log).session.title == "Chosen"


def test_dropping_steps_mends_every_pointer_and_copies_the_rest():
    log = ClaudeLog().work(2)
    dropped_result, dropped_answer = (log.records[n]["uuid"] for n in (2, 5))
    log.records.insert(6, {"type": "summary", "summary": "Title", "leafUuid": dropped_answer})
    log.records.insert(3, {"type": "progress", "uuid": "aside", "parentUuid": dropped_result})
    transcript = read(log)
    after = folded(transcript, 1, 6)

    records = records_of(after)
    known = {record.get("uuid") for record in records} | {None}
    assert {record.get(key) for record in records for key in ("parentUuid", "leafUuid")} <= known
    assert [record["type"] for record in records[:5]] == ["user", "assistant", "progress", "summary", "user"]
    assert records[5:] == log.records[9:]
    assert billed(after.requests) == billed(transcript.requests)


def test_billed_usage_outlives_the_digest_that_carries_it():
    transcript = read(ClaudeLog().work(3))
    twice = folded(folded(transcript, 1, 5), 1, 8)
    without_a_digest = edited(twice, [twice.messages[0], *twice.messages[2:]])
    assert sorted(request[1:6] for request in without_a_digest.requests) == [r[1:6] for r in transcript.requests]


def test_final_usage_stays_with_a_reply_that_loses_its_last_record():
    log = ClaudeLog()
    log.user("P_1")
    log.reply("A_1", "m", output=1)
    log.think("THINK_1", "m", output=337)
    transcript = read(log)
    assert billed(edited(transcript, transcript.messages[:2]).requests) == billed(transcript.requests)


def test_a_blank_record_goes_with_its_reply():
    log = ClaudeLog()
    log.user("P_1")
    log.reply("\n\n", "m")
    log.reply("A_1", "m")
    turn(log, 2)
    assert len(records_of(folded(read(log), 1, 2))) == 4


def test_a_note_never_parts_a_call_from_its_result():
    log = ClaudeLog()
    first, second = parallel_calls(log)
    log.result("1", parent=first)
    hook_says(log, "HOOK_1", parent=second)
    log.result("2")
    log.reply("A_1")
    transcript = read(log)
    records = records_of(edited(transcript, [*transcript.messages[:5], note("NOTE_1", "user"), transcript.messages[6]]))
    by_uuid = {record["uuid"]: json.dumps(record["message"]) for record in records}
    assert "NOTE_1" in by_uuid[records[-1]["parentUuid"]]


def test_a_rendered_attachment_is_edited_where_the_client_reads_it():
    log = ClaudeLog()
    log.user("P_1")
    log.attach("edited_text_file", "RENDERED_1", snippet="FIELD_1")
    transcript = read(log)
    prompt, attachment = transcript.messages
    shorter = replace(attachment, parts=(replace(attachment.parts[0], text="CUT_1"),))
    assert records_of(edited(transcript, [prompt, shorter]))[1]["rendered"] == [{"content": "CUT_1"}]


def test_a_bookmark_on_a_dropped_record_does_not_change_the_branch():
    log = ClaudeLog().work(2)
    bookmark(log, log.records[2]["uuid"])
    assert live_words(folded(read(log), 1, 5))[-1] == "ANSWER_1"


def test_dropping_every_preserved_record_leaves_no_list_of_them():
    transcript = read(odd("compaction_preserves_listed_records"))
    after = edited(transcript, [transcript.messages[0], *transcript.messages[5:]])
    assert "preserved" not in json.dumps(records_of(after))
