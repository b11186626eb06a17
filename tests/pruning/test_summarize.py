import shlex
import sys
from pathlib import Path

import pytest

import memcli
from tests.clients.logs import ClaudeLog
from tests.pruning.support import log, work
from tests.support import assistant, exchange, run, user, write


def story():
    return [
        user("Move the importer to the new API."),
        *exchange("a", "read", {"path": "src/importer.py"}, log("source")),
        assistant("I read it. Which database?"),
        user("Use Postgres. Never touch the billing tables."),
        *exchange("b", "edit", {"path": "src/importer.py"}, "ok", "I chose batches because the API is rate limited."),
        *exchange("c", "run", {"command": "pytest"}, "Error: exit 1\nKeyError: 'region'\n" + log("tests")),
        assistant("One test still fails."),
        user("Carry on."),
        *work(4)[1:],
    ]


def summary_of(messages):
    (summary,) = [message for message in messages if "steps summarized" in (message["content"] or "")]
    assert summary["role"] == "assistant"
    return summary["content"]


def program(code):
    return shlex.join([sys.executable, "-c", f"import sys, time; prompt = sys.stdin.read(); {code}"])


def test_the_summary_has_each_section_from_the_transcripts_own_words():
    summary = summary_of(memcli.prune(story(), "summarize").messages)
    expected = [
        *("Goal:", "Move the importer to the new API.", "Constraints:", "Never touch the billing tables."),
        *("Decisions:", "I chose batches because", "Files touched:", "src/importer.py (changed)"),
        *("What failed:", "KeyError: 'region'", "Open:", "Ran `pytest`; it failed, and was not seen to work"),
    ]
    position = 0
    for text in expected:
        position = summary.index(text, position)


def test_summarizing_again_carries_the_earlier_summary_forward():
    once = memcli.prune(story(), "summarize").messages
    later = [user("One more."), *exchange("z", "run", {}, log("z")), assistant("Done again.")]
    summary = summary_of(memcli.prune([*once, *later], "summarize:keep_last_n=1").messages)
    assert "Never touch the billing tables." in summary


def test_a_program_writes_the_summary_once_and_the_budget_holds():
    command = program("open('calls', 'a').write('x'); print('Postgres' in prompt, 'blah ' * 9000)")
    arguments = (
        "prune",
        write(story()),
        "--strategy",
        "summarize:keep_last_n=1",
        "--summarizer",
        command,
        "--budget",
        400,
    )
    first = run(*arguments)
    assert "\nTrue blah blah" in summary_of(first.json_lines)
    assert memcli.prune(first.json_lines, "no-pruning").tokens_before <= 400
    assert run(*arguments).data == first.data
    assert Path("calls").read_text() == "x"


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (program("sys.exit('no model')"), "exit status 1: no model"),
        (program("pass"), "printed no summary"),
        (program("time.sleep(60)"), "did not answer within 2 seconds"),
        ("no-such-program", "cannot run"),
    ],
)
def test_nothing_is_written_if_the_program_fails(command, cause):
    done = run("prune", write(story()), "--summarizer", command, "--timeout", 2, "-o", "out.jsonl", status=2)
    assert cause in done.err
    assert not Path("out.jsonl").exists()


def test_the_summary_says_what_a_support_agent_has_already_done():
    refund = exchange("r", "issue_refund", {"order_id": 4711}, '{"ok": true, "tx": "TX-5512"}')
    summary = summary_of(memcli.prune([user("Cancel order 4711."), *refund, *work()[1:]], "summarize").messages)
    assert 'issue_refund on 4711 → {"ok": true, "tx": "TX-5512"}' in summary


def test_a_refusal_is_the_users_word_and_no_failure():
    refusal = "Error: The user doesn't want to proceed with this tool use. To tell you how, the user said:\nKeep it"
    session = ClaudeLog().work(1)
    session.call("r")
    session.result("r", refusal.removeprefix("Error: "), is_error=True, toolDenialKind="user-rejected")
    pruned = memcli.prune(memcli.load(write(session.work(3).bytes())), "summarize")
    summary = next(message.text for message in pruned.transcript.messages if "summarized" in message.text)
    assert "stopped this use of Bash: CALL_r, and said: Keep it" in summary.partition("Decisions:")[0]
    assert "What failed: none found\nOpen: none found" in summary


def test_a_function_can_be_the_summarizer():
    prompts = []
    result = memcli.prune(story(), summarizer=lambda prompt: prompts.append(prompt) or "All is well.")
    assert summary_of(result.messages).endswith("\nAll is well.")
    assert all(text in prompts[0] for text in ("user: Use Postgres.", "I chose batches", "KeyError: 'region'"))
    with pytest.raises(memcli.UsageError, match="as text"):
        memcli.prune(story(), summarizer=lambda prompt: None)
