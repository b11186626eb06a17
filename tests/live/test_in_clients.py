"""After `memcli setup`, the real clients prune by themselves. Everything is judged on the requests that they send."""

import json
import re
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

    prefix = CLAUDE_TOOL if client is Claude else ""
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
    own_words = {*map(finding, range(12)), "All are checked.", "[…]"}
    assert set(said(resumed, "assistant").splitlines()) - own_words == set()
    real_calls = {piece for request in requests for piece in pieces(request) if piece.kind == "call"}
    assert {piece for piece in pieces(resumed) if piece.kind == "call"} == real_calls
    assert f"`{prefix}show`" in said(resumed)
    assert "row 123 of the log of kiln 0" not in said(resumed)
    assert "row 123 of the log of kiln 0" in said(shown, "result")
    assert finding(2) in said(recalled, "result")


def on_terminal(box, keys, script):
    """What was drawn, without spaces, and the requests."""
    if box.name == "claude":
        known = {"hasCompletedOnboarding": True, "customApiKeyResponses": {"approved": ["dummy-key"]}}
        known["projects"] = {str(box.work): {"hasTrustDialogAccepted": True}}
        (box.config / ".claude.json").write_text(json.dumps(known))
    argv = [box.name, "Check the kilns.", *(ALLOWED if box.name == "claude" else [])]
    run = box.run([sys.executable, str(ROOT / "tests/clients/terminal.py"), json.dumps(keys), *argv], script=script)
    assert run.err == ""
    return run.out, run.requests


@pytest.mark.parametrize("client", [Claude, Pi])
def test_on_a_terminal_it_prunes_at_its_own_threshold_says_so_and_takes_commands(tmp_path, client):
    box = client(tmp_path / "box")
    setup(box, "--above", "50k", "--budget", "12k")
    pinned = "row 77 of the log of kiln 1"
    script = [*(step(box, n) for n in range(5)), reply({"text": "ALL_CHECKED"})]
    script.append(reply({"text": "Nothing else."}, input_tokens=60_000))
    keys = [["ALL_CHECKED", f"/memcli pin {pinned}"], ["Pinned 1 message", "Anything else?"], ["pruned", "/memcli"]]
    keys += [["by command: seq", "/compact"], ["pruned", "Go on."], ["MOCK_REPLY", ""]]
    if client is Pi:  # It refuses to compact so soon again.
        keys[3:5] = [["by command: seq", "Go on."]]
    screen, requests = on_terminal(box, keys, script)
    assert re.search(r"memcli:?pruned\d+kto\d+k", screen)
    assert "[memclinotice]" not in screen
    before, after = requests[5], requests[-1]
    assert (size(after) < 0.8 * size(before), broken_rules(after), set(outcomes(box))) == (True, [], {"pruned"})
    assert all(finding(n) in said(after, "assistant") for n in range(5))
    assert pinned in said(after, "result")
    assert [words for words in ("\n/compact", "by command") if words in said(after)] == []


@pytest.mark.parametrize(("client", "above"), [(Claude, 250_000), (Claude, 50_000), (Pi, 100_000)])
def test_the_threshold_holds_within_a_turn_and_an_overload_is_still_retried(tmp_path, client, above):
    box = client(tmp_path / "box")
    setup(box, "--above", "900k")
    (box.work / "memcli.toml").write_text(f"above = {above}\nbudget = '12k'")
    counts = [1000, 1000, above - 20_000, above - 20_000, above + 1000, above + 1000]
    script = [step(box, n, input_tokens=tokens) for n, tokens in enumerate(counts)]
    script.insert(5, {"error": "Overloaded", "status": 529})
    requests = turn(box, "Check the kilns.", script)
    sizes = list(map(size, requests))
    assert [n for n in range(1, len(sizes)) if sizes[n] < sizes[n - 1]] == [5]
    assert (len(requests), outcomes(box), broken_rules(requests[-1])) == (8, ["pruned", "left alone"], [])


def test_a_prune_keeps_all_that_claude_codes_own_compaction_attaches(tmp_path):
    files = {
        "CLAUDE.md": "KEPT_ROOT_RULE",
        "gen/CLAUDE.md": "KEPT_FOLDER_RULE",
        "gen/a.py": "glaze = 1\n" * 900,
        ".claude/rules/python.md": '---\npaths:\n  - "**/*.py"\n---\nKEPT_PATH_RULE',
        ".claude/skills/audit/SKILL.md": "---\ndescription: KEPT_LISTING\n---\nKEPT_SKILL",
    }

    def after_compaction(box, *summary):
        for name, text in files.items():
            (box.work / name).parent.mkdir(parents=True, exist_ok=True)
            (box.work / name).write_text(text)
        calls = [
            ("Read", {"file_path": str(box.work / "gen/a.py")}),
            ("Skill", {"skill": "audit"}),
            ("ToolSearch", {"query": "select:WebFetch"}),
            ("Bash", {"command": "until [ -e done ]; do sleep 0.2; done # KEPT_JOB", "run_in_background": True}),
        ]
        script = [*(reply({"call": name, "input": input}) for name, input in calls), step(box, 0), step(box, 1)]
        script += [step(box, 2, input_tokens=FULL), *summary, reply(shell(box, "touch done"))]
        run = box.turn("Check.", flags=[*ALLOWED, "Skill"], script=script)
        return run.requests[len(script) - 1]

    def attached(request):
        """Each paragraph that the client wrote, by its first words."""
        texts = [piece.text for piece in pieces(request) if piece.kind == "system" or "<system-reminder>" in piece.text]
        texts = [text for text in texts if "THE_SUMMARY" not in text]
        return {" ".join(re.findall(r"\w+", paragraph)[:4]) for text in texts for paragraph in text.split("\n\n")}

    own = after_compaction(Claude(tmp_path / "own"), SUMMARY)
    setup(box := Claude(tmp_path / "box"), "--budget", "1500")
    ours = after_compaction(box)
    assert (outcomes(box), broken_rules(ours)) == (["pruned"], [])
    assert len(kept := set(re.findall(r"KEPT_\w+", said(own)))) == 6
    assert [word for word in kept if said(ours).count(word) != 1] == []
    assert {tool["name"] for tool in own["tools"]} <= {tool["name"] for tool in ours["tools"]}
    # These only stand in for calls and results that a summary drops, and that a prune keeps.
    stand_ins = ("system reminder Note", "Background shell", "The following skills were", "IMPORTANT Do NOT re")
    stand_ins += ("Skill audit", "Base directory", "KEPT_SKILL", "The following tools were")
    assert [words for words in attached(own) - attached(ours) if not words.startswith(stand_ins)] == []
    assert "gen/a.py" in said(ours)


@pytest.mark.parametrize("client", [Claude, Pi])
@pytest.mark.parametrize("state", ["off", "gone"])
def test_when_it_is_off_or_gone_the_client_summarises_and_hears_nothing_of_it(tmp_path, client, state):
    box = client(tmp_path / "box")
    setup(box, "--above", "50k")
    if state == "off":
        box.env["MEMCLI_OFF"] = "1"
    for path in box.config.rglob("*.js*") if state == "gone" else ():
        path.write_text(path.read_text().replace(sys.executable, "/gone/python"))
    full = FULL if client is Claude else 195_000
    script = [*(step(box, n) for n in range(3)), step(box, 3, input_tokens=full), SUMMARY]
    run = box.turn("Check the kilns.", flags=ALLOWED if client is Claude else [], script=script)
    assert (run.status, run.err, finding(0) in said(run.requests[-1])) == (0, "", False)
    assert not re.search(r"memcli[ :_]|`recall`", json.dumps(run.requests))
    assert not (box.home / "store").exists()


def test_claude_code_has_the_tools_at_hand_and_asks_unless_they_are_allowed(tmp_path):
    def results():
        calls = [("recall", {"query": "kiln"}), ("remember", {"text": "The kiln is hot."})]
        script = [reply({"call": CLAUDE_TOOL + name, "input": input}) for name, input in calls]
        first, *_, last = box.turn("Look.", flags=["--permission-mode", "default"], script=script).requests
        assert f"{CLAUDE_TOOL}show" in [tool["name"] for tool in first["tools"] if not tool.get("defer_loading")]
        return ["permission" in piece.text for piece in pieces(last) if piece.kind == "result"]

    box = Claude(tmp_path / "box")
    assert "--allow-tools" in setup(box)["advice"][0]
    assert results() == [True, True]
    setup(box, "--allow-tools")
    assert results() == [False, True]


@pytest.mark.parametrize(("client", "script"), [(Claude, "register.js"), (Pi, "extension.js")])
def test_the_script_of_the_second_release_still_prunes(tmp_path, client, script):
    box = client(tmp_path / "box")
    setup(box)
    config = {"command": [sys.executable, "-P", "-m", "memcli", "hook"], "above": None, "budget": "12k", "note": "-"}
    (path,) = (path for path in box.config.rglob("*.js"))
    path.write_text(f"const CONFIG = {json.dumps(config)};\n{(ROOT / 'tests/live/recorded' / script).read_text()}")
    full = FULL if client is Claude else 195_000
    *_, before, after = turn(
        box, "Check the kilns.", [*(step(box, n) for n in range(4)), step(box, 4, input_tokens=full)]
    )
    assert (size(after) < size(before), broken_rules(after)) == (True, [])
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


def test_a_resumed_session_is_pruned_at_once_and_what_goes_along_with_a_cut_row_stays(tmp_path):
    box = Claude(tmp_path / "box")
    setup(box, "--above", "100k", "--budget", "1500")
    log = ClaudeLog(box.work)
    log.user("Audit the kilns.")
    log.exchange("skill", "Launching skill: audit")
    log.user("Base directory for this skill: /skills/audit\n\nAlways weigh the clay twice.", isMeta=True)
    log.exchange("0", "noise\n" * 3000)
    log.attach("queued_command", prompt="And leave the upper shelf alone.", commandMode="prompt")
    for name in "123":
        log.exchange(name, f"noise {name}\n" * 2000)
    log.reply("Audited.", prompt_tokens=150_000)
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
    assert ("tool searches the full history" in said(after)) == (cause in ("prose", "instructions"))
    assert ("keep the glazes" in said(first[0])) == (cause == "instructions")
    if cause in ("prose", "instructions"):
        show = {"call": f"{CLAUDE_TOOL}show", "input": {"ref": "FIRST_REF", "grep": "BODY_1a line 77"}}
        assert "BODY_1a line 77" in said(turn(box, "Look it up.", [reply(show)])[-1], "result")
    else:
        status = json.loads(box.run([sys.executable, "-m", "memcli", "setup", "claude-code", "--status", "--json"]).out)
        assert (status["works"], bool(status["last_failure"])) == (False, cause == "store")


def test_pi_summarises_when_the_prose_does_not_fit(tmp_path):
    box = Pi(tmp_path / "box")
    setup(box, "--budget", "2k")
    essay = reply({"text": " ".join(map(finding, range(400)))}, input_tokens=195_000)
    turn(box, "Check the kilns.", [*(step(box, n) for n in range(6)), essay])
    (request,) = turn(box, "Go on.")
    assert outcomes(box) == ["left alone", "summarised"]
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
