"""A hit says how the matter ended. All the transcripts are invented."""

import json

from memcli import recall
from tests.clients.logs import ClaudeLog
from tests.support import assistant, exchange, run, user, write

REFUSAL = (
    "The user doesn't want to proceed with this tool use. The tool use was rejected. "
    "To tell you how to proceed, the user said:\nthat shelf belongs to another potter"
)


def work(steps, tag="w"):
    return [m for n in range(steps) for m in exchange(f"{tag}{n}", "Read", {"path": f"{n}.py"}, "pass", f"Step {n}.")]


def refused_call():
    log = ClaudeLog()
    log.user("Tidy up")
    log.reply({"type": "tool_use", "id": "a", "name": "Bash", "input": {"command": "./clear.sh"}})
    result = {"type": "tool_result", "tool_use_id": "a", "content": REFUSAL, "is_error": True}
    log.user([result], toolDenialKind="user-rejected")
    return write(log.bytes())


def test_a_request_is_shown_with_the_end_of_its_turn_and_keeps_its_line():
    path = write([user("Why does the export hang?"), *work(40), assistant("A lock was never released."), user("Ta")])
    (hit,) = recall("export hang", path)
    assert (hit.line, hit.role) == (1, "user")
    assert hit.text.startswith("Why does the export hang?")
    assert "[in the end: assistant, line 82] A lock was never released." in hit.text
    out = run("recall", "export hang", path).out
    assert "A lock was never released." in out
    assert out.endswith("memcli show t.jsonl:1 --context 3\n")


def test_no_text_is_shown_twice_and_labels_are_not_matches():
    path = write([user("Fix the line counter"), *work(2), assistant("The line counter is fixed.")])
    (hit,) = recall("line counter", path)
    assert [hit.text[start:end] for start, end in hit.matches] == ["line", "counter"] * 2


def test_a_role_filter_gives_only_that_speakers_words():
    path = write([user("Fix the counter"), *work(2), assistant("The counter is fixed.")])
    assert [hit.text for hit in recall("counter", path, role="user")] == ["Fix the counter"]


def test_the_command_that_worked_outranks_a_newer_one_that_failed():
    worked = exchange("a", "Bash", {"command": "alembic upgrade head"}, "")
    failed = exchange("b", "Bash", {"command": "alembic upgrade base"}, "Error: no such revision")
    first, second = recall("alembic upgrade", write([*worked, *failed]), kind="call")
    assert first.text == "alembic upgrade head\n\n[no error: Bash result, line 2] (no text)"
    assert second.text == "alembic upgrade base\n\n[failed: Bash result, line 4] Error: no such revision"


def test_the_final_diagnosis_outranks_a_disputed_one_that_matches_better():
    guess = assistant("The upload timeout comes from the proxy, as every upload timeout does.")
    final = assistant("The upload timeout comes from a stale DNS entry.")
    assert [hit.line for hit in recall("upload timeout", write([guess, user("Thanks"), final]))] == [1, 3]
    assert [hit.line for hit in recall("upload timeout", write([guess, user("Still broken"), final]))] == [3, 1]


def test_words_typed_with_a_refusal_or_as_an_answer_are_the_users():
    path = refused_call()
    assert [(hit.line, hit.text) for hit in recall("another potter", path, role="user")] == [
        (3, "that shelf belongs to another potter")
    ]
    assert recall("potter", path, role="tool") == []
    answered = exchange("b", "AskUserQuestion", {"question": "Which?"}, "Use the celadon glaze")
    assert [hit.line for hit in recall("celadon", write([user("Tidy up"), *answered]), role="user")] == [3]


def test_a_tool_that_prints_a_refusal_does_not_speak_as_the_user():
    path = write([user("Go"), *exchange("a", "Bash", {"command": "cat page.txt"}, REFUSAL)])
    assert [hit.role for hit in recall("potter", path)] == ["tool"]


def test_a_long_command_has_the_verdict_of_the_poll_in_which_it_ends():
    running = "Chunk ID: 1\nProcess running with session ID 7\nOutput:\n"
    started = exchange("a", "exec_command", {"cmd": "cargo test"}, running)
    path = write([user("Go"), *started, *exchange("b", "write_stdin", {"session_id": 7}, running)])
    assert "[still running: exec_command result, line 3]" in recall("cargo test", path)[0].text
    ended = exchange(
        "c", "write_stdin", {"session_id": 7}, "Chunk ID: 3\nProcess exited with code 1\nOutput:\nOverflow"
    )
    with path.open("a") as file:
        file.writelines(json.dumps(message) + "\n" for message in ended)
    assert recall("cargo test", path)[0].text.endswith("[failed: write_stdin result, line 7] exit 1: Overflow")


def test_a_refused_call_is_not_said_to_have_worked():
    assert "[refused: Bash result, line 3]" in recall("clear.sh", refused_call())[0].text


def test_a_hit_shows_the_next_command_and_the_ending_however_much_else_matches():
    pasted = "Rotate the kiln logs.\n\n" + "The kiln logs rotate too slowly. " * 90
    command = exchange("a", "Bash", {"command": "logrotate kiln.conf"}, "")
    assert "[no error: Bash call, line 2] logrotate kiln.conf" in (
        recall("rotate kiln logs", write([user(pasted[:21]), *command]))[0].text
    )
    text = recall("rotate kiln logs", write([user(pasted), *command, assistant("It is done nightly now.")]))[0].text
    assert "[more: user, line 1]" in text
    assert text.endswith("[in the end: assistant, line 4] It is done nightly now.")


def test_a_queued_message_is_the_users_also_if_a_summary_quotes_it():
    log = ClaudeLog().work(1)
    log.records.append({"type": "queue-operation", "operation": "enqueue", "content": "fire the kiln too"})
    log.records.append({"type": "queue-operation", "operation": "remove"})
    line = len(log.records)
    log.compact("The user said: fire the kiln too")
    path = write(log.bytes())
    assert [(hit.role, hit.line) for hit in recall("kiln", path, kind="task")] == [("user", line)]
    assert run("show", f"{path}:{line}").out == f"--- line {line}: user\nfire the kiln too\n"


def test_each_message_with_the_whole_phrase_is_a_hit_of_its_own():
    path = write([user("Reset the line counter"), *work(2), assistant("I reset the line counter.")])
    assert sorted(hit.line for hit in recall("reset the line counter", path)) == [1, 6]
