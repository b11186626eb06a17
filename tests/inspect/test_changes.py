"""What `inspect` says to change, and where the tokens went. All the transcripts are invented."""

import os
import pty
import re
import shlex
import subprocess
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

import pytest

from memcli import prune
from memcli.analysis.calls import describe_script
from memcli.analysis.context import Context
from memcli.analysis.windows import window_of
from memcli.clients.table import CLIENTS
from memcli.operations.inspect import inspect
from memcli.operations.total import shares_of, total_of
from memcli.reading import load
from tests.check.support import calls
from tests.clients.logs import ClaudeLog, CodexLog, PiLog
from tests.memory.test_answers import REFUSAL
from tests.support import MEMCLI, SAMPLES, assistant, run, user, write

MODEL = "claude-sonnet-4-5"


def rows(count, tag="row"):
    return "\n".join(f"{tag} {n} is in order" for n in range(count))


def report_of(*steps):
    return inspect(Context(load(write([user("Go."), *calls(*steps), assistant("Done.")]))))


@pytest.mark.parametrize(
    ("script", "name"),
    [
        ("cd app && CI=1 npm run test -- -u | tail", "npm run test"),
        ("git -C ../app diff --stat", "git diff"),
        ("timeout 60 .venv/bin/python -m pytest -q", "python -m pytest"),
        ('git add . && git commit -m "one; two\nthree" && git push', "git add, git commit"),
        ("python3 - <<EOF\nimport os\nEOF", "python3"),
        ("echo hi", "echo"),
        ("", ""),
    ],
)
def test_a_command_is_named_by_the_program_that_does_the_work(script, name):
    assert ", ".join(describe_script(script).jobs[:2]) == name


def test_a_script_that_is_handed_to_a_shell_counts_as_its_own_commands():
    report = report_of(
        ("exec_command", {"cmd": "/bin/zsh -lc 'cd app && cargo test'"}, rows(50)),
        ("exec_command", {"cmd": 'bash -c "cat a.py"'}, rows(20)),
        ("exec_command", {"cmd": "sh -c 'make"}, "unterminated quoted string"),
    )
    assert (list(report.by_command), list(report.by_file)) == (["cargo test", "cat", "sh"], ["a.py"])


def test_tokens_go_to_files_and_commands_and_a_result_names_its_own():
    report = report_of(
        ("Read", {"path": "a.py"}, rows(50)),
        ("exec_command", {"cmd": "cargo test"}, "Process running with session ID 7\nOutput:\n"),
        ("write_stdin", {"session_id": 7, "chars": ""}, rows(50)),
        ("exec_command", {"cmd": "make"}, "Error: no rule"),
    )
    assert report.by_file == {"a.py": report.by_tool["Read"]}
    assert list(report.by_command) == ["cargo test", "make"]
    assert sum(report.by_command.values()) == report.by_tool["exec_command"] + report.by_tool["write_stdin"]
    previews = [row.preview for row in report.rows if row.kind == "result"]
    assert previews == ["a.py", "cargo test", "cargo test", "make: Error: no rule"]
    assert report.advice == []


def test_each_saving_is_what_following_the_advice_would_have_saved():
    def steps(reads, lines):
        log = "\n".join(rows(900, "test").split("\n")[-lines:])
        return [*[("Read", {"path": "a.py"}, rows(400))] * reads, ("Bash", {"command": "pytest"}, log)]

    report = report_of(*steps(3, 900), ("mcp__tracker__list", {}, rows(600, "ticket")))
    advice = {own.subject: own.tokens for own in report.advice}
    assert sorted(advice) == ["a.py", "pytest", "tracker"]
    assert advice["pytest"] == report_of(*steps(3, 900)).tokens - report_of(*steps(3, 40)).tokens
    once = report_of(*steps(1, 900))
    assert advice["a.py"] == pytest.approx(report.by_file["a.py"] - once.by_file["a.py"], rel=0.01)


def test_the_advised_prune_frees_what_it_says():
    report = report_of(*[("Read", {"path": f"{n}.py"}, rows(300, f"f{n}")) for n in range(30)])
    (advice,) = report.advice
    assert advice.repays_after == 6  # Nearly a third is kept, and costs 1.15 once where the rest saves 0.1 a turn.
    run(*shlex.split(advice.next_step)[1:])
    assert report.tokens - Context(load("pruned.jsonl")).total >= advice.tokens


def test_words_typed_with_a_refusal_are_the_users_and_no_error():
    log = ClaudeLog()
    log.user("Clear the shelf.")
    log.call("1")
    log.result("1", REFUSAL, is_error=True, toolDenialKind="user-rejected")
    report = inspect(Context(load(write(log.bytes()))))
    row = report.rows[2]
    assert (row.role, row.kind, row.preview) == ("user", "task", "that shelf belongs to another potter")
    assert report.errors == []


def test_the_gap_to_the_providers_count_adds_up():
    tokens = run("inspect", SAMPLES / "session.jsonl", "--json").json["tokens"]
    assert tokens["context"] + sum(tokens["gap"].values()) == tokens["provider_estimate"]
    assert tokens["gap"]["unrecorded"] > 0


def test_the_window_is_the_logs_or_else_the_models():
    def window(data):
        report = inspect(Context(load(write(data))))
        return report.window, report.window_basis

    codex = CodexLog().work(1)
    codex.event("task_started", model_context_window=121_600)
    assert window(codex.bytes()) == (121_600, "recorded")
    assert window(ClaudeLog().work(1).bytes()) == (1_000_000, "assumed")
    assert window(claude("s", ("Go.", "Done.", 1000))) == (200_000, "assumed")
    assert window(claude("s", ("Go.", "Done.", 300_000))) == (1_000_000, "assumed")
    usage = b'"modelUsage":{"claude-opus-5-6":{"contextWindow":200000},"claude-haiku-5-5":{"contextWindow":7}}'
    assert window_of("claude-opus-5-6", usage, 0) == (200_000, "recorded")
    billed = {**assistant("Done."), "usage": {"prompt_tokens": 9, "completion_tokens": 1}}
    assert window([user("Go."), {**billed, "model": "gpt-4o"}]) == (128_000, "listed")
    assert window([user("Go."), {**billed, "model": "home-made"}]) == (None, None)


def claude(session_id, *turns, **fields):
    log = ClaudeLog("/", session_id)
    for request, answer, tokens in turns:
        log.user(request, **fields)
        log.reply({"type": "text", "text": answer}, model=MODEL, **fields)
        log.records[-1]["message"]["usage"] = {"input_tokens": tokens, "output_tokens": 0}
    return log.bytes()


@pytest.fixture
def session():
    """A session with two subagents, one in each layout, and another session's subagent. A token costs $0.000003."""
    Path("logs/s1/subagents").mkdir(parents=True)
    write(claude("s1", (rows(99), "Found it.", 3000), isSidechain=True), "logs/s1/subagents/agent-a.jsonl")
    write(claude("s1", ("Look.", "Nothing.", 4000), isSidechain=True), "logs/agent-b.jsonl")
    write(claude("s2", ("Look.", "Nothing.", 5000), isSidechain=True), "logs/agent-c.jsonl")
    return write(claude("s1", ("First.", "Done.", 1000), ("Second.", "Which one?", 2000)), "logs/s1.jsonl")


def test_tasks_and_subagents_have_their_own_tokens_and_cost(session):
    report = run("inspect", session, "--cost", "--json").json
    tasks = [(task["request"], task["status"], task["billed"], task["usd"]) for task in report["tasks"]]
    assert tasks == [("First.", "completed", 1000, 0.003), ("Second.", "open", 2000, 0.006)]
    assert sum(task["tokens"] for task in report["tasks"]) == report["tokens"]["context"]
    beside, nested = report["subagents"]
    assert (beside["usd"], nested["usd"], nested["returned"]) == (0.012, 0.009, 3)
    assert nested["tokens"] > 500


def test_a_codex_subagent_is_found_by_its_parents_id():
    child = CodexLog("/", "child").work(1)
    child.records[0]["payload"]["source"] = {"subagent": {"thread_spawn": {"parent_thread_id": "parent"}}}
    write(child.bytes(), "rollout-child.jsonl")
    parent = write(CodexLog("/", "parent").work(1).bytes(), "rollout-parent.jsonl")
    assert [own.source for own in inspect(Context(load(parent))).subagents] == ["rollout-child.jsonl"]


def test_a_total_counts_a_subagent_and_a_copied_request_once_and_goes_on_past_a_bad_input(session):
    write(session.read_bytes(), "logs/s1-copy.jsonl")
    total = run("inspect", "logs", "--total", "--json").json
    assert total["cost"]["by_model"] == {MODEL: 0.045}
    assert [own["billed"] for own in total["sessions"]] == [5000, 3000, 0]
    assert [own["billed"] for own in total["subagents"]] == [4000, 3000]
    assert "$0.0450" in run("inspect", "logs", "absent.jsonl", "--total", status=2).out


def on_a_terminal(*arguments):
    ours, theirs = pty.openpty()
    with subprocess.Popen([*MEMCLI, *map(str, arguments)], stdin=subprocess.DEVNULL, stdout=theirs):
        os.close(theirs)
        output = b""
        with suppress(OSError):  # Linux ends a terminal with an error.
            while chunk := os.read(ours, 65536):
                output += chunk
    os.close(ours)
    return output.decode().splitlines()


def test_on_a_terminal_the_summary_is_the_last_thing_printed():
    path = write([user("Go."), *(assistant(f"Note {n}.") for n in range(300))])
    assert len(on_a_terminal("inspect", path)) < 50
    listed = on_a_terminal("inspect", path, "--sort", "order")
    assert len(listed) > 300
    assert any("Context" in line for line in listed[-50:])


@pytest.mark.parametrize("maker", [ClaudeLog, CodexLog, PiLog])
def test_a_pruned_copy_adds_nothing_to_the_bill(maker):
    def usage(*paths):
        shares = (share for path in paths for share in shares_of(Context(load(path, history=True)), ""))
        return total_of(shares).to_json()["usage"]

    path = write(maker().work(12).bytes())
    prune(load(path), "keep-last-n-steps:n=2").save("copy.jsonl")
    assert usage(path, "copy.jsonl") == usage(path)


def test_a_range_that_covers_a_file_is_a_whole_read():
    def advice(last):
        read = ("exec_command", {"cmd": f"sed -n '1,{last}p' 'Use cases/a.md'"}, rows(400))
        return [own.message for own in report_of(read, read).advice]

    assert advice(500) == ["Use cases/a.md was read whole 2 times"]
    assert advice(300) == []


def test_a_question_tool_is_listed_as_the_question_and_the_users_answer():
    asked = {"questions": [{"question": "Which glaze?", "options": [{"label": "Celadon"}]}]}
    report = report_of(("AskUserQuestion", asked, 'User has answered your questions: "Which glaze?"="Celadon"'))
    assert [(row.role, row.preview) for row in report.rows[1:3]] == [
        ("assistant", "Which glaze? Celadon"),
        ("user", "Celadon"),
    ]


def test_tasks_are_billed_after_a_compaction_that_kept_earlier_messages():
    log = PiLog().work(1)
    kept = log.user("Second.")
    log.reply("Done.", prompt_tokens=2000)
    log.compact("Earlier work.", kept)
    log.user("Third.")
    log.reply("Done.", prompt_tokens=3000)
    tasks = inspect(Context(load(write(log.bytes())))).tasks
    assert [(task.request, task.billed) for task in tasks if task.request] == [("Second.", 2020), ("Third.", 3020)]


def test_a_narrow_terminal_tells_the_tools_of_one_server_apart():
    path = write([user("Go."), *calls(*[(f"mcp__harbour_records__{name}", {}, "ok") for name in ("get", "list")])])
    out = run("inspect", path).out
    assert all(text in out for text in ("   …get ", "   …list ", "result …get", "result …list"))


def test_a_command_that_prints_one_long_line_is_noisy_too():
    (advice,) = report_of(("shell", {"command": "curl localhost"}, rows(800).replace("\n", " "))).advice
    assert (advice.subject, "`jq`" in advice.next_step) == ("curl", True)


@pytest.mark.parametrize(
    "model",
    ["claude-3-7-sonnet-latest", "claude-sonnet-4-20250514", "claude-haiku-4-5", "claude-opus-4-6", "claude-sonnet-5"],
)
def test_a_claude_models_window_is_the_one_in_the_price_list(model):
    from genai_prices import Usage, calc_price

    assert window_of(model, b"", 0).tokens == calc_price(Usage(), model).model.context_window


@pytest.mark.parametrize(
    ("log", "file", "content"),
    [
        (ClaudeLog, "~/.claude/settings.json", '{"enabledPlugins": {"memcli@skills-dir": false}}'),
        (ClaudeLog, "project/.claude/settings.local.json", '{"disableAllHooks": true}'),
        (ClaudeLog, "project/memcli.toml", "off = true"),
        (ClaudeLog, "project/memcli.toml", "off = "),
        (PiLog, "~/.pi/agent/settings.json", '{"extensions": ["-extensions/memcli.js"]}'),
    ],
)
def test_the_advice_is_to_compact_only_where_memcli_would_answer_that(log, file, content):
    def advice():
        return run("inspect", path, "--json").json["advice"][0]["next_step"]

    project = Path("project").resolve()
    (project / ".claude").mkdir(parents=True)
    path = write(re.sub(rb'"cwd": ?"[^"]*"', b'"cwd":"%s"' % bytes(project), log().work(25).bytes()))
    assert advice().endswith("--resumable")
    client = CLIENTS[load(path).format]
    script = client.home() / client.script_file
    script.parent.mkdir(parents=True)
    script.touch()
    assert advice().startswith("Type /compact")
    Path(file).expanduser().write_text(content)
    assert advice().endswith("--resumable")


def test_a_total_with_no_file_is_the_projects_and_can_start_at_a_time():
    def billed(*flags):
        return [own["billed"] for own in run("inspect", "--total", "--json", *flags).json["sessions"]]

    assert "no session of" in run("inspect", "--total", status=1).err
    (folder := Path.home() / ".pi/agent/sessions/any").mkdir(parents=True)
    for name, cwd, days in (("old", Path.cwd(), [0]), ("long", Path.cwd(), [1, 9]), ("other", "/", [9])):
        log = PiLog(cwd, name)
        for day in days:
            log.clock += timedelta(days=day)
            log.user("Go.")
            log.reply("Done.", prompt_tokens=1000)
        write(log.bytes(), folder / f"{name}.jsonl")
    long, old = billed()
    assert long == 2 * old
    assert billed("--since", "2026-01-05") == [old]
    assert "since then" in run("inspect", "--total", "--since", "2026-02-01", status=1).err
    assert "needs --total" in run("inspect", "--since", "7d", status=2).err
