import re
import shlex
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

from memcli.checks.rules.table import RULES
from memcli.errors import UsageError
from memcli.operations.check import CheckSettings
from tests.check.support import GITHUB, calls
from tests.support import ROOT, SAMPLES, assistant, jsonl, run, user, write

HOSTILE = "make\n::error::forged \x1b[2J [bold]100% <a>&\ufffe"
LOOPING = [user("Build."), *calls(*[("Bash", {"command": HOSTILE}, "Error: no")] * 3)]
CLEAN = [user("Hello."), assistant("Hello.")]
MANUAL = (ROOT / "docs/ci.md").read_text(encoding="utf-8")


def test_warnings_fail_only_on_request():
    done = run("check", write(LOOPING))
    assert "t.jsonl:2: warning [loop]" in done.out
    assert "\\x1b[2J [bold]" in done.out
    assert done.out.endswith("Passed: 1 warning in 1 transcript\n")
    assert run("check", "-", "--fail-on", "warning", "--json", stdin=jsonl(LOOPING), status=1).json["passed"] is False


def test_a_dataset_gets_an_object_for_each_conversation():
    dataset = write([{"messages": CLEAN}, {"messages": [user(GITHUB)]}])
    done = run("check", dataset, "--json", status=1)
    assert [[(f["rule"], f["line"]) for f in report["findings"]] for report in done.json_lines] == [[], [("secret", 2)]]
    assert GITHUB not in done.out + done.err


def test_a_dataset_with_a_row_that_cannot_be_checked_does_not_pass():
    done = run("check", write([{"messages": CLEAN}, {"note": GITHUB}, {"messages": CLEAN}]), status=2)
    assert ":2: not a conversation" in done.err
    assert "Failed" in done.out and "2 transcripts" in done.out


def test_transcript_text_cannot_forge_an_annotation_or_break_the_xml():
    done = run("check", write(LOOPING, "a,b.jsonl"), "--github", "--budget", "10", "--junit", "out.xml", status=1)
    budget, loop = done.out.splitlines()
    assert budget.startswith("::error file=a%2Cb.jsonl,line=2,title=memcli budget::")
    assert "100%25" in loop
    suites = ElementTree.parse("out.xml").getroot()
    assert (suites.get("tests"), suites.get("failures")) == ("8", "1")
    assert "<a>&" in suites.find(".//testcase[@name='loop']/system-out").text


def test_an_unreadable_input_exits_2_and_shows_in_the_xml():
    done = run("check", "missing.jsonl", write(CLEAN), "--junit", "-", status=2)
    suites = ElementTree.fromstring(done.data)
    assert (len(suites), suites.get("errors")) == (2, "1")
    assert "missing.jsonl" in done.err


def test_a_report_never_replaces_a_transcript():
    first, second = write(CLEAN, "a.jsonl"), write(CLEAN, "b.jsonl")
    run("check", "--junit", first, second, status=2)
    assert first.read_bytes() == jsonl(CLEAN)


def test_a_share_that_is_set_for_prune_is_no_budget_here(monkeypatch):
    monkeypatch.setenv("MEMCLI_BUDGET", "25%")
    assert "budget" not in run("check", write(CLEAN), "--json").json["rules"]


def test_select_and_ignore_take_lists():
    assert [rule.name for rule in CheckSettings(["loop,secret", "noise"], ["secret"]).rules] == ["noise", "loop"]


@pytest.mark.parametrize(
    ("select", "ignore", "cause"),
    [(["lop"], [], "the rules are"), (["budget"], [], "needs --budget"), (["loop"], ["loop"], "no rule is left")],
)
def test_a_choice_of_rules_that_checks_nothing_is_refused(select, ignore, cause):
    with pytest.raises(UsageError, match=cause):
        CheckSettings(select, ignore)


def test_every_rule_is_in_the_manual_and_the_help():
    usage = run("check", "--help").out
    assert [name for name in RULES if f"| `{name}` |" not in MANUAL or f"  {name}  " not in usage] == []


def block(language):
    return re.search(rf"```{language}\n(.*?)```", MANUAL, re.DOTALL)[1]


def test_the_ci_recipe_passes_a_good_session_and_stops_a_bad_one():
    Path("policy.toml").write_text(block("toml"))
    Path("transcripts").mkdir()
    shutil.copy(SAMPLES / "session.jsonl", "transcripts")
    gate, *others = (shlex.split(line) for line in re.findall(r"run: memcli (.*)", block("yaml")))
    assert "::notice file=transcripts/session.jsonl" in run(*gate).out
    for command in others:
        run(*command)
    assert all(Path(name).stat().st_size for name in ("memcli.xml", "memcli.html", "shareable.jsonl"))
    write([user("Ship."), *calls(("Bash", {"command": "git push --force"}, "ok"))], "transcripts/bad.jsonl")
    assert "::error file=transcripts/bad.jsonl,line=2" in run(*gate, status=1).out


def test_the_manuals_python_runs():
    Path("policy.toml").write_text(block("toml"))
    names = {"input": lambda prompt: "y"}
    exec(block("python"), names)
    assert names["receipt"] == "sent to ops@example.org"
