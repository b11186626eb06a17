"""Invented logs with one oddity each, and the words that the client sends when it resumes them.

The format tests hold memcli's readers to these words, and the client tests hold the real clients to them.
"""

import re
from datetime import timedelta
from typing import NamedTuple

from tests.clients.logs import ClaudeLog, CodexLog, PiLog, codex_message, text

_WORD = re.compile(r"(?<![A-Za-z_])[A-Z]+_\d\w*")


class Oddity(NamedTuple):
    log_type: type
    add: object
    sent: list

    def log(self, cwd="/"):
        log = self.log_type(cwd)
        log.user("P_1")
        log.reply("A_1")
        self.add(log)
        return log


def words(texts):
    return [word for one in texts for word in _WORD.findall(one)]


ODDITIES = {ClaudeLog: {}, CodexLog: {}, PiLog: {}}


def sends(log_type, sent):
    """Each log opens with the prompt P_1 and the answer A_1."""

    def register(add):
        ODDITIES[log_type][add.__name__] = Oddity(log_type, add, sent.split())

    return register


def turn(log, number, **fields):
    log.user(f"P_{number}", **fields)
    return log.reply(f"A_{number}")


def bookmark(log, uuid, **fields):
    log.records.append({"type": "last-prompt", "leafUuid": uuid, "sessionId": log.session_id, **fields})


def hook_says(log, context, **fields):
    log.attach("hook_additional_context", content=[context], hookName="h", hookEvent="PostToolUse", **fields)


def parallel_calls(log):
    log.user("P_2")
    return log.call("1", "m"), log.call("2", "m")


@sends(ClaudeLog, "P_1 A_1 P_2 CALL_1 CALL_2 CALL_3 RESULT_2 RESULT_1 RESULT_3 A_2")
def parallel_calls_fork_and_finish_out_of_order(log):
    first, second = parallel_calls(log)
    log.result("2", parent=second)
    third = log.call("3", "m", parent=log.result("1", parent=first))
    log.result("3", parent=third)
    log.reply("A_2")


@sends(ClaudeLog, "P_1 A_1 P_2 CALL_1 CALL_2 RESULT_1 RESULT_2 HOOK_1 HOOK_2 A_2")
def hooks_speak_beside_the_chain(log):
    first, second = parallel_calls(log)
    log.result("1", parent=first)
    hook_says(log, "HOOK_1")
    log.result("2", parent=second)
    hook_says(log, "HOOK_2")
    log.reply("A_2")


@sends(ClaudeLog, "P_1 A_1 P_2 CALL_1 RESULT_1 CALL_2 CALL_3 RESULT_2 RESULT_3 A_2")
def parallel_calls_are_siblings(log):
    log.user("P_2")
    fork = log.exchange("1")
    second, third = log.call("2", "m"), log.call("3", "m", parent=fork)
    result = log.result("2", parent=second)
    log.result("3", parent=third)
    log.reply("A_2", parent=result)


@sends(ClaudeLog, "P_1 A_1 P_2 CALL_1 RESULT_1 A_2")
def progress_forks_the_chain_and_links_it(log):
    log.user("P_2")
    call = log.call("1")
    log.add("progress", data={"message": "ECHO_1"})
    log.result("1", parent=call, toolUseResult={"stdout": "COPY_1"})
    log.add("progress")
    log.reply("A_2")
    log.add("progress", call)


@sends(ClaudeLog, "P_1 A_1 P_3 A_3")
def rewind(log):
    fork = log.last
    turn(log, 2)
    turn(log, 3, parent=fork)


@sends(ClaudeLog, "P_1 A_1 P_2 CALL_1 RESULT_1 P_3 A_3")
def rewind_leaves_its_attachments_behind(log):
    log.user("P_2")
    fork = log.exchange("1")
    hook_says(log, "HOOK_1")
    turn(log, 9)
    turn(log, 3, parent=fork)


@sends(ClaudeLog, "P_1 A_1 P_2 A_2")
def bookmark_names_an_older_branch(log):
    fork, end = log.last, turn(log, 2)
    turn(log, 3, parent=fork)
    bookmark(log, end)


@sends(ClaudeLog, "P_1 A_1 P_2 A_2")
def bookmark_lags_behind(log):
    bookmark(log, log.last)
    turn(log, 2)


@sends(ClaudeLog, "P_1 A_1")
def rewound_with_nothing_said_since(log):
    fork = log.last
    turn(log, 2)
    bookmark(log, fork, explicit=True)


@sends(ClaudeLog, "P_1 A_1 P_2 CALL_1 RESULT_1 A_2")
def child_precedes_its_parent(log):
    log.user("P_2")
    log.exchange("1")
    log.records[-2:] = log.records[:-3:-1]
    log.reply("A_2")


@sends(ClaudeLog, "SUMMARY_2 P_3 A_3")
def compacted_twice(log):
    bookmark(log, log.last)
    log.compact("SUMMARY_1")
    turn(log, 2)
    log.compact("SUMMARY_2")
    turn(log, 3)


def _preserve(log):
    kept = [log.user("P_2"), log.call("1"), log.result("1"), log.reply("A_2")]
    log.compact("SUMMARY_1", kept)
    return kept, log.records[-2]["compactMetadata"]


@sends(ClaudeLog, "SUMMARY_1 P_2 CALL_1 RESULT_1 A_2 P_3 A_3")
def compaction_preserves_listed_records(log):
    _preserve(log)
    turn(log, 3)


@sends(ClaudeLog, "SUMMARY_1 P_2 CALL_1 RESULT_1 A_2 P_3 A_3")
def compaction_preserves_a_stretch_that_the_next_turn_hangs_from(log):
    kept, metadata = _preserve(log)
    del metadata["preservedMessages"]
    turn(log, 3, parent=kept[-1])


@sends(ClaudeLog, "P_1 DIGEST_1 CALL_2 RESULT_2 CALL_3 CALL_4 RESULT_3 RESULT_4 A_2")
def a_plugin_compacts_and_copied_results_name_their_first_call(log):
    log.exchange("1")
    start = len(log.records)
    log.result("2", sourceToolAssistantUUID=log.call("2"))
    for name, call in [(name, log.call(name, "m")) for name in "34"]:
        log.result(name, parent=call, sourceToolAssistantUUID=call)
    kept = log.records[start:]
    log.add("system", None, subtype="compact_boundary", compactMetadata={"trigger": "auto"})
    log.user("P_1", copyOf=log.records[0]["uuid"])
    log.reply("DIGEST_1", rowSource="hook")
    for record in kept:
        source = {key: record[key] for key in ("sourceToolAssistantUUID",) if key in record}
        same = {key: record[key] for key in ("message", "timestamp")}
        log.add(record["type"], *source.values(), copyOf=record["uuid"], **same, **source)
    log.reply("A_2")


@sends(ClaudeLog, "SUMMARY_1 P_3 A_3")
def one_preserved_record_is_missing(log):
    _preserve(log)
    del log.records[4]
    log.records.append({"type": "file-history-snapshot"})
    turn(log, 3)


@sends(ClaudeLog, "P_3 A_3")
def parent_is_missing(log):
    turn(log, 3, parent="00000000-0000-4000-8000-0000000000ff")


@sends(ClaudeLog, "P_1 A_1 P_3 A_3")
def parent_is_missing_between_close_records(log):
    log.clock -= timedelta(seconds=58)
    turn(log, 3, parent="00000000-0000-4000-8000-0000000000ff")


@sends(ClaudeLog, "P_2 A_2")
def second_root_under_another_session_id(log):
    turn(log, 2, parent=None, sessionId="0199bbbb-1111-7222-8333-444455556666")


@sends(ClaudeLog, "P_1 A_1")
def subagent_in_the_same_file(log):
    log.user("P_2", parent=None, isSidechain=True)
    log.reply("A_2", isSidechain=True)


@sends(ClaudeLog, "P_1 A_1 P_2 P_3 LOCAL_1")
def replies_made_up_by_the_client(log):
    log.user("P_2")
    log.reply("ERROR_1", model="<synthetic>", isApiErrorMessage=True)
    log.user("SHOWN_1", isVirtual=True)
    log.user("P_3")
    log.reply("LOCAL_1", model="<synthetic>")


@sends(ClaudeLog, "P_1 A_1 P_2 A_2 P_3 THINK_2 A_3")
def thinking_was_stripped(log):
    log.user("P_2")
    log.think("THINK_1", "m")
    log.reply("A_2", "m")
    log.attach("thinking_stripped", scope="all")
    log.user("P_3")
    log.reply("\n\n", "n")
    log.think("THINK_2", "n")
    log.reply("A_3", "n")


@sends(ClaudeLog, "P_1 A_1 P_2 META_1 COMMAND_1 RENDERED_1 START_1 QUEUED_1 BLOCKED_1 PLAN_1 A_2")
def attachments_and_system_records(log):
    log.user("P_2")
    log.user("META_1", isMeta=True)
    log.add("system", subtype="local_command", content="<local-command-stdout>COMMAND_1</local-command-stdout>")
    log.add("system", subtype="informational", content="INFO_1")
    log.attach("edited_text_file", "RENDERED_1", filename="/a", snippet="FIELD_1")
    log.attach("hook_success", content="START_1", hookName="h", hookEvent="SessionStart")
    log.attach("hook_success", content="QUIET_1", hookName="h", hookEvent="PostToolUse")
    log.attach("hook_system_message", content="QUIET_2")
    log.attach("queued_command", prompt="QUEUED_1", commandMode="prompt")
    log.attach("hook_blocking_error", hookName="h", blockingError={"blockingError": "BLOCKED_1", "command": "c"})
    log.attach("plan_file_reference", planFilePath="/p", planContent="PLAN_1")
    log.reply("A_2")
    log.records.append({"type": "api-request-blob", "message": {"role": "user", "content": "BLOB_1"}})


@sends(CodexLog, "INSTRUCTIONS_0 P_1 A_1 P_2 THINK_1 CALL_1 CALL_2 RESULT_1 RESULT_2 A_2")
def parallel_calls_among_events(log):
    log.user("P_2")
    log.event("agent_reasoning", text="THINK_1")
    log.think("THINK_1")
    log.call("1"), log.call("2"), log.result("1"), log.result("2")
    log.add("future_record", text="UNKNOWN_1")
    log.item(**codex_message("system", "DROPPED_1"))
    log.reply("A_2")
    log.event("task_complete", turn_id="t", last_agent_message="A_2")


@sends(CodexLog, "INSTRUCTIONS_0 KEPT_2 P_3 A_3")
def compacted_twice_with_a_history(log):
    for number in (1, 2):
        log.add("compacted", message="UNUSED_1", replacement_history=[codex_message("user", f"KEPT_{number}")])
        turn(log, number + 1)


@sends(CodexLog, "INSTRUCTIONS_0 P_1 P_2 SUMMARY_1 P_3 A_3")
def compacted_without_a_history(log):
    turn(log, 2)
    log.add("compacted", message="SUMMARY_1")
    turn(log, 3)


@sends(CodexLog, "INSTRUCTIONS_0 P_1 A_1 P_4 A_4")
def rolled_back(log):
    turn(log, 2)
    log.item(**codex_message("user", "<turn_aborted>NOTICE_1</turn_aborted>"))
    turn(log, 3)
    log.event("thread_rolled_back", num_turns=2)
    turn(log, 4)


@sends(PiLog, "P_1 A_1 BRANCH_1 P_3 A_3")
def branched_with_a_summary(log):
    fork, end = log.last, turn(log, 2)
    log.add("branch_summary", fork, fromId=end, summary="BRANCH_1")
    turn(log, 3)


@sends(PiLog, "SUMMARY_2 P_2 A_2 P_3 A_3 P_4 A_4")
def kept_entries_lie_before_two_compactions(log):
    first_kept = log.user("P_2")
    log.reply("A_2")
    log.compact("SUMMARY_1", first_kept)
    turn(log, 3)
    log.compact("SUMMARY_2", first_kept)
    turn(log, 4)


@sends(PiLog, "P_1 A_1 P_2 P_3 A_3")
def failed_and_empty_replies(log):
    log.user("P_2")
    log.reply("HALF_1", log.call_block("1"), log.call_block("2"), stop="error", errorMessage="terminated")
    log.reply("HALF_2", stop="aborted")
    log.reply()
    turn(log, 3)


@sends(PiLog, "P_1 A_1 COMMAND_1 OUTPUT_1 CUSTOM_1 P_2 CALL_1 RESULT_1 A_2")
def shell_commands_and_extensions(log):
    log.message("bashExecution", command="COMMAND_1", output="OUTPUT_1", exitCode=0)
    log.message("bashExecution", command="PRIVATE_1", output="PRIVATE_2", exitCode=0, excludeFromContext=True)
    log.add("custom_message", customType="x", content=[text("CUSTOM_1")], display=True, details={"a": "DETAIL_1"})
    log.add("custom", customType="x", data={"a": "STATE_1"})
    log.add("session_info", name="TITLE_1")
    log.user("P_2")
    log.reply(log.call_block("1"), stop="toolUse")
    log.result("1", details={"diff": "DETAIL_2"})
    log.reply("A_2")


@sends(PiLog, "P_3 A_3")
def parent_entry_is_missing(log):
    turn(log, 3, parent="ffffffff")
