import gzip
import json
import os
import subprocess
from pathlib import Path

import pytest

import memcli
from tests.pruning.support import log, restored, work
from tests.support import MEMCLI, SAMPLES, assistant, jsonl, require, run, user, write

SESSION = SAMPLES / "session.jsonl"


def on_a_terminal(*arguments):
    require(os.name == "posix", "a pseudo-terminal")
    reader, terminal = os.openpty()
    with subprocess.Popen([*MEMCLI, *map(str, arguments)], stdin=terminal, stdout=terminal, stderr=terminal) as process:
        os.close(terminal)
        shown = b""
        while True:
            try:
                chunk = os.read(reader, 65536)
            except OSError:
                chunk = b""
            if not chunk:
                break
            shown += chunk
    os.close(reader)
    assert process.returncode == 0, shown
    return shown.decode()


def test_prune_pipes_into_inspect():
    pruned = run("prune", "-", "--budget", "20k", stdin=SESSION.read_bytes())
    assert 19_000 < run("inspect", "--json", stdin=pruned.data).json["tokens"]["context"] <= 20_000


def test_with_no_file_it_takes_the_newest_transcript_and_says_so():
    os.utime(write(work(2), "old.jsonl"), (0, 0))
    write(work(), "new.jsonl")
    write([{"unrelated": True}], "other.jsonl")
    done = run("prune", "--strategy", "no-pruning")
    assert done.data == jsonl(work())
    assert "new.jsonl" in done.err


def test_a_terminal_gets_the_plan_and_the_command_but_no_transcript():
    shown = on_a_terminal("prune", write(work()), "--budget", "25%")
    assert "memcli prune t.jsonl --budget 25% -o t.pruned.jsonl" in shown
    assert "tool_call_id" not in shown
    assert not Path(os.environ["MEMCLI_HOME"]).exists()


def test_escape_sequences_stay_text_on_a_terminal():
    path = write([user("a\x1b]0;title\x07 [bold]b"), assistant("ok")])
    assert "a\\x1b]0;title\\x07 [bold]b" in on_a_terminal("show", path, 1)


def test_a_dry_run_writes_only_its_report():
    done = run("prune", write(work()), "--dry-run", "--diff", "-o", "out.jsonl", "--report", "report.json")
    assert "-job0 processed batch 60 of" in done.out
    assert not Path("out.jsonl").exists()
    assert not Path(os.environ["MEMCLI_HOME"]).exists()
    report = json.loads(Path("report.json").read_bytes())
    assert report["schema"] == 1
    assert report["messages_removed"] + report["messages_shortened"] > 0
    assert all(edit["reason"] for edit in report["edits"])


def test_a_missed_budget_writes_nothing_unless_asked_to():
    done = run("prune", write(work()), "--budget", 10, "-o", "out.jsonl", status=1)
    assert "are protected" in done.err
    assert not Path("out.jsonl").exists()
    assert "over the budget" in run("prune", "t.jsonl", "--budget", 10, "--best-effort", "-o", "out.jsonl").err
    assert [message.kind for message in memcli.load("out.jsonl").messages] == ["task", "notice", "digest", "reply"]


def test_above_leaves_a_small_transcript_alone():
    assert run("prune", write(work()), "--above", "100k", "--budget", "1k").data == jsonl(work())


def test_a_calibrated_budget_is_in_the_providers_tokens():
    report = run("prune", SESSION, "--calibrated", "--budget", "30k", "--json").json
    assert report["tokens_after"] < 20_000
    assert 29_000 < report["provider_estimate"] <= 30_000


def test_flags_beat_variables_which_beat_the_settings_file(monkeypatch):
    path = write(work())
    Path("pyproject.toml").write_text('[tool.memcli]\nbudget = 3000\nstrategy = ["aggressive"]\n')
    report = run("prune", path, "--json").json
    assert (report["budget"], report["strategies"]) == (3000, ["aggressive"])
    monkeypatch.setenv("MEMCLI_BUDGET", "2k")
    assert run("prune", path, "--json").json["budget"] == 2000
    assert run("prune", path, "--json", "--budget", "1k").json["budget"] == 1000


def test_a_settings_file_cannot_name_a_command():
    Path("memcli.toml").write_text('summarizer = "touch ran"\n')
    assert "unknown setting 'summarizer'" in run("prune", write(work()), "--strategy", "summarize", status=2).err
    assert not Path("ran").exists()


def test_checkpoint_puts_in_one_scratchpad_that_later_prunes_replace():
    run("remember", "The staging host is kestrel", "--key", "host")
    run("prune", SESSION, "--checkpoint", "--budget", "10k", "-o", "1.jsonl")
    run("remember", "The staging host is osprey", "--key", "host")
    report = run("prune", "1.jsonl", "--checkpoint", "--budget", "5k", "-o", "2.jsonl", "--json").json
    (note,) = [step for step in memcli.load("2.jsonl").steps if isinstance(step, memcli.ScratchpadStep)]
    assert "osprey" in note.text
    assert "kestrel" not in note.text
    assert report["tokens_after"] <= 5000
    assert restored("2.jsonl") == SESSION.read_bytes()


def test_checkpoint_stores_facts_only_once_the_output_is_written():
    path = write([user("Never deploy on Fridays."), *work(2)])
    run("prune", path, "--checkpoint", "-o", "missing/out.jsonl", status=2)
    assert memcli.Facts().current() == []
    run("prune", path, "--checkpoint", "-o", "out.jsonl")
    assert "Never deploy on Fridays." in [fact.text for fact in memcli.Facts().current()]


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_dataset_keeps_its_order_its_other_keys_and_its_bad_lines(jobs):
    rows = [jsonl([{"id": n, "messages": work(2, 900 + n)}]) for n in range(40)]
    rows.insert(3, b'{"torn": \n')
    original = write(gzip.compress(b"".join(rows)), "data.jsonl.gz")
    done = run("prune", original, "--strategy", "mask-observations:keep_last_n=0", "-j", jobs, "-o", "out.jsonl")
    lines = Path("out.jsonl").read_bytes().splitlines(keepends=True)
    assert lines.pop(3) == rows[3]
    assert "data.jsonl.gz:4" in done.err
    assert [json.loads(line)["id"] for line in lines] == list(range(40))
    assert run("show", json.loads(lines[39])["messages"][2]["content"][-16:-1]).out == log("job0", 939) + "\n"
    assert restored("out.jsonl") == original.read_bytes()


def test_a_folder_goes_on_past_a_file_that_cannot_be_pruned():
    Path("logs/deep").mkdir(parents=True)
    write([user(log("huge task"))], "logs/a.jsonl")
    write(work(), "logs/deep/b.jsonl")
    write([{"name": "not a transcript"}], "logs/package.json")
    assert "a.jsonl: cannot reach" in run("prune", "logs", "--budget", 900, "-o", "out", status=1).err
    assert [path.as_posix() for path in Path("out").rglob("*.json*")] == ["out/deep/b.jsonl"]
    assert restored("out/deep/b.jsonl") == jsonl(work())


def test_a_read_only_format_points_to_conversion_and_restores_after_it():
    sample = SAMPLES / "gemini-cli.json"
    assert "--to steps" in run("prune", sample, status=2).err
    assert "left out" in run("prune", sample, "--to", "anthropic", "--budget", "90%", "-o", "out.json").err
    assert memcli.load("out.json").format == "anthropic"
    assert restored("out.json") == sample.read_bytes()


@pytest.mark.parametrize(
    "arguments",
    [
        ("--budget", "lots"),
        ("--pin", "("),
        ("--keep-last", "-1"),
        ("--to", "yaml"),
        ("--in-place", "-o", "x"),
        ("--resumable",),
    ],
)
def test_bad_usage_gets_one_line_and_status_2(arguments):
    done = run("prune", write(work(1)), *arguments, status=2)
    assert (done.data, done.err.count("\n")) == (b"", 1)
