"""A run over a folder says what it left out."""

import gzip
import json
from pathlib import Path
from xml.etree import ElementTree

import pytest
import zstandard

from tests.check.support import GITHUB
from tests.pruning.support import log, work
from tests.support import jsonl, run, user, write

SKIPPED = ["logs/b.json", "logs/empty.jsonl", "logs/notes.txt"]


@pytest.fixture(autouse=True)
def logs(scratch):
    Path("logs").mkdir()
    for name in "ac":
        write(work(12, 3), f"logs/{name}.jsonl")
    write([{"name": "a package"}], "logs/b.json")
    for name in ("empty.jsonl", "notes.txt", ".gitkeep"):
        write(b"", f"logs/{name}")


@pytest.mark.parametrize("command", [["check"], ["prune", "-o", "logs/out"], ["inspect"], ["eval"]], ids=lambda c: c[0])
def test_skipped_files_are_counted_and_explained_and_can_fail_the_run(command):
    done = run(*command, "logs", "--json")
    first, last = done.json_lines
    assert (first["source"], last["source"], "skipped" in first) == ("logs/a.jsonl", "logs/c.jsonl", False)
    assert [file["source"] for file in last["skipped"]] == SKIPPED
    assert last["skipped"][1]["reason"].startswith("empty")
    assert "warning: skipped 3 files\n" in done.err
    assert all(f"  {file['source']}: {file['reason']}\n" in done.err for file in last["skipped"])
    failed = run(*command, "logs", "--json", "--fail-on-skip", status=1)
    assert (failed.data, "error: skipped 3 files" in failed.err) == (done.data, True)


def test_a_total_names_the_skipped_files():
    done = run("inspect", "logs", "--total", "--json", "--fail-on-skip", status=1)
    assert [file["source"] for file in done.json["skipped"]] == SKIPPED


def test_a_folder_with_nothing_to_skip_passes_and_says_so():
    for name in SKIPPED:
        Path(name).unlink()
    done = run("check", "logs", "--json", "--fail-on-skip")
    assert (done.json_lines[-1]["skipped"], done.err) == ([], "")


@pytest.mark.parametrize(
    ("flags", "status", "verdict", "counts"),
    [([], 0, "Passed", ["3", "0", "0"]), (["--fail-on-skip"], 1, "Failed", ["0", "3", "0"])],
)
def test_the_verdict_and_the_xml_show_skipped_files(flags, status, verdict, counts):
    done = run("check", "logs", "--select", "structure", "--junit", "out.xml", *flags, status=status)
    assert done.out == f"{verdict}: 3 files skipped; no findings in 2 transcripts\n"
    suites = ElementTree.parse("out.xml").getroot()
    assert [suites.get(name) for name in ("skipped", "failures", "errors")] == counts


def test_a_folder_without_a_transcript_says_what_it_holds():
    for name in "ac":
        Path(f"logs/{name}.jsonl").unlink()
    done = run("inspect", "logs", "--json", status=2)
    assert ("skipped 3 files" in done.err, [file["source"] for file in done.json["skipped"]]) == (True, SKIPPED)


@pytest.mark.parametrize(("suffix", "codec"), [("gz", gzip), ("zst", zstandard)])
def test_a_compressed_file_is_found_and_stays_compressed(suffix, codec):
    text = jsonl([user(f"Use {GITHUB}."), *work(3)])
    path = write(codec.compress(text), f"logs/d.jsonl.{suffix}")
    run("prune", "logs", "--strategy", "mask-observations:keep_last_n=0", "--redact", "--in-place")
    with codec.open(path) as file:
        assert b"memcli show" in file.read()
    run("restore", path, "--in-place")
    with codec.open(path) as file:
        assert file.read() == text.replace(GITHUB.encode(), b"[redacted GitHub token]")


def test_a_truncated_file_is_given_as_the_reason_for_failing():
    write(b'[\n{"role": "user", "content": "Hel', "logs/cut.json")
    done = run("check", "logs", "--select", "structure", status=2)
    assert done.out.startswith("Failed: not all of the input could be read; ")
    assert "logs/cut.json:2: not valid JSON (it is cut short)" in done.err


def test_the_report_covers_the_files_that_were_written_when_another_failed():
    write([user(log("huge task"))], "logs/huge.jsonl")
    run("prune", "logs", "--budget", 900, "-o", "out", "--report", "report.jsonl", status=1)
    assert len(Path("report.jsonl").read_text().splitlines()) == len(list(Path("out").iterdir())) == 2


def test_a_row_that_misses_its_budget_is_named():
    rows = [{"messages": [user(text)]} for text in (log("huge task"), log("huge task"), "Hello.")]
    assert "warning: t.jsonl:1: over the budget" in run("prune", write(rows), "--budget", 900, "--best-effort").err
    assert "error: t.jsonl:2: cannot reach" in run("prune", write(rows), "--budget", 900, status=1).err


def test_a_row_that_misses_its_budget_is_copied_and_the_others_are_pruned():
    rows = [{"messages": work(2)}, {"messages": [user(log("huge task"))]}, {"messages": work(3)}]
    assert "t.jsonl:2: cannot reach" in run("prune", write(rows), "--budget", 900, "-o", "out.jsonl", status=1).err
    written = [json.loads(line) for line in Path("out.jsonl").read_bytes().splitlines()]
    assert [new == old for new, old in zip(written, rows, strict=True)] == [False, True, False]


def test_a_hidden_folder_of_logs_and_links_are_counted_as_skipped():
    for folder in (".claude", ".git"):
        Path("logs", folder).mkdir()
    write(work(1, 3), "logs/.claude/d.jsonl")
    Path("logs/linked").symlink_to(".claude")
    Path("logs/gone.jsonl").symlink_to("nowhere")
    skipped = [file["source"] for file in run("check", "logs", "--json").json_lines[-1]["skipped"]]
    assert skipped == [*SKIPPED, "logs/.claude", "logs/gone.jsonl", "logs/linked"]
