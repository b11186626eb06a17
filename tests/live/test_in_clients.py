"""After `memcli setup`, the real clients prune by themselves. Everything is judged on the requests that they send."""

import json
import sys

import pytest

import memcli
from tests.clients.logs import SESSION_ID, ClaudeLog
from tests.clients.recording import reply, session_id, shell
from tests.clients.requests import broken_rules, differences, pieces, size
from tests.clients.sandbox import Claude, Codex, Pi
from tests.support import ROOT

FULL = 990_000
SUMMARY = reply({"text": "<summary>THE_SUMMARY</summary>"})
CLAUDE_TOOL = "mcp__plugin_memcli_memcli__"
ALLOWED = ["--allowedTools", "Bash", "Agent", f"{CLAUDE_TOOL}show", f"{CLAUDE_TOOL}recall"]


def setup(box, *flags):
    """memcli is not on the sandbox's PATH."""
    name = "claude-code" if box.name == "claude" else box.name
    run = box.run([sys.executable, "-m", "memcli", "setup", name, "--json", *flags])
    assert run.status == 0, run.err
    return json.loads(run.out)


def turn(box, prompt, script=(), resume=True):
    flags = {"claude": ALLOWED, "codex": ["--dangerously-bypass-hook-trust"], "pi": []}[box.name]
    sessions = box.sessions() if resume else []
    run = box.turn(prompt, session_id(sessions[0]) if sessions else None, flags, script=script)
    assert run.status == 0, run.err
    return run.requests


def finding(number):
    return f"The gauge of kiln {number} drifts by {number + 2} degrees."


def step(box, number, **usage):
    rows = 1000 if box.name == "pi" else 500  # pi does not compact less than 20,000 tokens.
    command = f"seq -f 'row %g of the log of kiln {number}' 1 {rows}"
    return reply({"think": f"Thinking of {number}."}, {"text": finding(number)}, shell(box, command), **usage)


def said(request, *kinds):
    return "\n".join(piece.text for piece in pieces(request) if not kinds or piece.kind in kinds)


def outcomes(box):
    return [activity["outcome"] for activity in setup(box, "--status")["recent"]]


def long_run(box):
    """Claude Code compacts in the middle of a turn, and pi after one."""
    steps = [step(box, n, input_tokens=FULL if n % 4 == 3 and box.name == "claude" else 1000) for n in range(12)]
    if box.name == "claude":
        return turn(box, "Check the kilns.", [*steps, reply({"text": "All are checked."})])
    done = reply({"text": "All are checked."}, input_tokens=195_000)
    return [request for n in (0, 4, 8) for request in turn(box, "Check the kilns.", [*steps[n : n + 4], done])]


@pytest.mark.parametrize("client", [Claude, Pi])
def test_a_long_run_is_pruned_three_times_and_resumes_and_fetches_what_was_cut(tmp_path, client):
    box = client(tmp_path / "box")
    setup(box, "--budget", "8k" if client is Claude else "12k")
    requests = long_run(box)
    assert len(requests) == (13 if client is Claude else 15), "a summary was asked for"

    prefix = CLAUDE_TOOL * (client is Claude)
    calls = [
        {"call": f"{prefix}show", "input": {"ref": "FIRST_REF", "grep": "row 123 "}},
        {"call": f"{prefix}recall", "input": {"query": "gauge of kiln 2"}},
    ]
    resumed, shown, recalled = turn(box, "What was in row 123?", map(reply, calls))
    assert outcomes(box) == ["pruned"] * 3
    assert [rule for request in (*requests, resumed, shown) for rule in broken_rules(request)] == []
    assert size(resumed) < 2 * size(requests[3])
    assert [n for n in range(12) if finding(n) not in said(resumed, "assistant")] == []
    assert "row 4" not in said(resumed, "user", "system")
    assert "row 123 of the log of kiln 0" not in said(resumed)
    assert "row 123 of the log of kiln 0" in said(shown, "result")
    assert finding(2) in said(recalled, "result")


@pytest.mark.parametrize("client", [Claude, Pi])
def test_on_a_terminal_it_prunes_at_its_own_threshold(tmp_path, client):
    box = client(tmp_path / "box")
    setup(box, "--above", "50k", "--budget", "12k")
    if client is Claude:
        known = {"hasCompletedOnboarding": True, "customApiKeyResponses": {"approved": ["dummy-key"]}}
        known["projects"] = {str(box.work): {"hasTrustDialogAccepted": True}}
        (box.config / ".claude.json").write_text(json.dumps(known))
    script = [*(step(box, n) for n in range(5)), reply({"text": "ALL_CHECKED"}, input_tokens=60_000)]
    keys = [["ompacted", "Go on."], ["MOCK_REPLY", ""]]
    argv = [box.name, "Check the kilns.", *ALLOWED * (client is Claude)]
    run = box.run([sys.executable, str(ROOT / "tests/clients/terminal.py"), json.dumps(keys), *argv], script=script)
    assert (run.err, outcomes(box)) == ("", ["pruned"])
    before, after = run.requests[5], next(r for r in run.requests[6:] if "Go on." in said(r, "user"))
    assert (size(after) < 0.7 * size(before), broken_rules(after)) == (True, [])
    assert all(finding(n) in said(after, "assistant") for n in range(5))


def test_a_log_that_the_plugin_compacted_is_read_and_pruned_again(tmp_path):
    box = Claude(tmp_path / "box")
    setup(box)
    steps = [step(box, n, input_tokens=FULL if n == 3 else 1000) for n in range(5)]
    turn(box, "Check the kilns.", [*steps, reply({"text": "All are checked."})])
    (path,) = box.sessions()
    transcript = memcli.load(path)
    assert list(differences(transcript, *turn(box, "Go on."))) == []

    printed = box.run([sys.executable, "-m", "memcli", "prune", str(path), "--resumable", "--budget", "70%"])
    (copy,) = set(box.sessions()) - {path}
    transcript = memcli.load(copy)
    (request,) = box.turn("Go on.", session_id(copy)).requests
    assert (printed.status, list(differences(transcript, request))) == (0, [])
    assert all(finding(n) in said(request) for n in range(5))


def full_log(box, answer="Done."):
    log = ClaudeLog(box.work).work(4)
    log.user("And the last one.")
    log.reply(answer, prompt_tokens=FULL)
    return log


def test_what_goes_along_with_a_folded_row_stays(tmp_path):
    box = Claude(tmp_path / "box")
    setup(box, "--budget", "1500")
    log = ClaudeLog(box.work)
    log.user("Audit the kilns.")
    log.exchange("skill", "Launching skill: audit")
    log.user("Base directory for this skill: /skills/audit\n\nAlways weigh the clay twice.", isMeta=True)
    log.exchange("0", "noise\n" * 3000)
    log.attach("queued_command", prompt="And leave the upper shelf alone.", commandMode="prompt")
    for name in "123":
        log.exchange(name, f"noise {name}\n" * 2000)
    log.reply("Audited.", prompt_tokens=FULL)
    box.install(log.bytes(), SESSION_ID)
    (request,) = turn(box, "Go on.")
    assert outcomes(box) == ["pruned"]
    assert said(request).count("Always weigh the clay twice.") == 1
    assert said(request, "user").count("And leave the upper shelf alone.") == 1


@pytest.mark.parametrize(("model", "blocks"), [("claude-sonnet-4-5", 1), ("claude-opus-5-6", 0)])
def test_an_open_loop_keeps_its_thinking_unless_the_model_binds_it(tmp_path, model, blocks):
    box = Claude(tmp_path / "box")
    box.env["ANTHROPIC_MODEL"] = model
    setup(box)
    too_long = {"error": "prompt is too long: 1250000 tokens > 1000000 maximum"}
    *_, request = turn(box, "Check.", [*(step(box, n) for n in range(4)), too_long])
    assert (outcomes(box), broken_rules(request)) == (["pruned"], [])
    assert [piece.text for piece in pieces(request) if piece.kind == "thinking"] == ["Thinking of 3."] * blocks


def test_a_subagent_is_pruned_too(tmp_path):
    box = Claude(tmp_path / "box")
    setup(box)
    task = {"description": "Check", "prompt": "Check the kilns.", "run_in_background": False}
    steps = [step(box, n, input_tokens=FULL if n == 3 else 1000) for n in range(4)]
    requests = turn(box, "Delegate.", [reply({"call": "Agent", "input": task}), *steps, reply({"text": "Checked."})])
    assert (len(requests), outcomes(box), broken_rules(requests[5])) == (7, ["pruned"], [])
    assert size(requests[5]) < size(requests[4])
    assert all(finding(n) in said(requests[5], "assistant") for n in range(4))


@pytest.mark.parametrize("cause", ["prose", "instructions", "store", "python"])
def test_claude_code_summarises_when_a_prune_would_be_worse_or_fails(tmp_path, cause):
    box = Claude(tmp_path / "box")
    setup(box, "--budget", "2k")
    answer = " ".join(map(finding, range(400))) if cause == "prose" else "Done."
    box.install(full_log(box, answer).bytes(), SESSION_ID)
    if cause == "store":
        (box.home / "store").mkdir(exist_ok=True)
        (box.home / "store/store.sqlite3").write_text("not a database " * 100)
    if cause == "python":
        script = box.config / "skills/memcli/hooks/register.js"
        script.write_text(script.read_text().replace(sys.executable, "/gone/python"))
    first = turn(box, "/compact keep the glazes" if cause == "instructions" else "Go on.", [SUMMARY])
    (after,) = first[1:] or turn(box, "Go on.")
    assert "THE_SUMMARY" in said(after, "user")
    assert "`recall` tool searches the full history" in said(after, "user")
    assert ("keep the glazes" in said(first[0])) == (cause == "instructions")
    if cause in ("prose", "instructions"):
        show = {"call": f"{CLAUDE_TOOL}show", "input": {"ref": "FIRST_REF", "grep": "BODY_1a line 77"}}
        assert "BODY_1a line 77" in said(turn(box, "Look it up.", [reply(show)])[-1], "result")
    else:
        status = json.loads(box.run([sys.executable, "-m", "memcli", "setup", "claude-code", "--status", "--json"]).out)
        assert status["last_failure"] if cause == "store" else not status["works"]


def test_pi_summarises_when_the_prose_does_not_fit(tmp_path):
    box = Pi(tmp_path / "box")
    setup(box, "--budget", "2k")
    essay = reply({"text": " ".join(map(finding, range(400)))}, input_tokens=195_000)
    turn(box, "Check the kilns.", [*(step(box, n) for n in range(6)), essay])
    (request,) = turn(box, "Go on.")
    assert outcomes(box) == ["summarised"]
    assert "MOCK_REPLY" in said(request, "user")
    assert "`recall` tool searches the full history" in said(request, "user")


def test_codex_gets_back_its_requests_and_answers_and_can_search_from_its_sandbox(tmp_path):
    box = Codex(tmp_path / "box")
    setup(box)
    turn(box, "Another session's request.", [step(box, 9), reply({"text": "Another session's answer."})])
    box.sessions()[0].rename(box.root / "elsewhere.jsonl")
    turn(box, "Check kiln 0.", [step(box, 0), reply({"text": "Kiln 0 needs a new gauge."}, input_tokens=FULL)])
    recall = 'text(await tools.mcp__memcli__recall({query: "row 123"}))'
    command = shell(box, f"{sys.executable} -m memcli recall 'new gauge'")
    script = [SUMMARY, reply({"call": "exec", "input": recall}), reply(command)]
    _, after, recalled, searched = turn(box, "Go on.", script)
    assert "> Check kiln 0.\nYou answered:\n> Kiln 0 needs a new gauge." in said(after, "system")
    assert "of the log of kiln" not in said(after)
    assert "Another session" not in said(after)
    assert "row 123 of the log of kiln 0" in said(recalled, "result")
    assert "Kiln 0 needs a new gauge." in pieces(searched)[-1].text


@pytest.mark.parametrize("client", [Claude, Codex, Pi])
def test_remove_leaves_every_file_as_it_was(tmp_path, client):
    box = client(tmp_path / "box")

    def files():
        return {path: path.is_file() and path.read_bytes() for path in box.config.rglob("*")}

    box.run([box.name, "--version"])
    before = files()
    assert setup(box, "--above", "100k")["changes"]
    assert not setup(box)["changes"]
    assert setup(box, "--status")["works"]
    setup(box, "--remove")
    assert files() == before
