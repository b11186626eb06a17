"""Readers that leave, writers that stay silent, and text that would drive a terminal or a CI runner."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from memcli.cli import inputs
from memcli.cli.output import json_line, note
from memcli.errors import InputError
from memcli.operations.check import CheckReport, Finding
from memcli.render.findings import finding_lines
from tests.check.support import GITHUB
from tests.support import MEMCLI, assistant, jsonl, user, write

pytestmark = pytest.mark.skipif(os.name != "posix", reason="these pipes are those of POSIX")


def unread(*arguments, errors_too=False):
    """Run the command into a pipe whose reader has gone."""
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*MEMCLI, *arguments], stdout=writer, stderr=writer if errors_too else subprocess.PIPE)
    os.close(writer)
    return done


def folder(*texts):
    Path("logs").mkdir()
    return [write([user(text), assistant("Fine.")], f"logs/{n}.jsonl") for n, text in enumerate(texts)]


@pytest.mark.parametrize(("flags", "status"), [(["--json"], 1), ([], 1), (["--budget", "1k"], 0)])
def test_a_gate_gives_its_verdict_with_nobody_reading(flags, status):
    folder("Hello.", "Hello.", "Hello.", "word " * 200)
    done = unread("check", "logs", "--select", "budget", "--budget", "100", *flags)
    assert (done.returncode, done.stderr) == (status, b"")


def test_every_file_is_written_with_nobody_reading():
    paths = folder(*[f"Use {GITHUB}."] * 4)
    assert unread("prune", "logs", "--redact", "--in-place", "--json", errors_too=True).returncode == 0
    assert [path for path in paths if GITHUB in path.read_text()] == []


def test_a_stream_that_is_closed_from_the_start_changes_neither_the_other_nor_the_verdict():
    (path,) = folder("word " * 200)

    def closed(number, *arguments):
        return subprocess.run([*MEMCLI, *arguments], capture_output=True, preexec_fn=lambda: os.close(number))

    assert closed(2, "prune", path).stdout == path.read_bytes()
    done = closed(1, "check", path, "--select", "budget", "--budget", "100")
    assert (done.returncode, done.stderr) == (1, b"")


def test_a_view_stops_early_but_keeps_the_status_of_what_it_read():
    folder("Hello.", "Hello.")
    done = unread("inspect", "missing-1.jsonl", "logs", "missing-2.jsonl", "--json")
    assert (done.returncode, b"missing-1" in done.stderr, b"missing-2" in done.stderr) == (2, True, False)


def test_a_wait_for_standard_input_is_announced_and_a_late_transcript_is_still_read():
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*MEMCLI, "check", "--select", "structure"], **pipes) as process:
        assert b"waiting for a transcript on standard input" in process.stderr.readline()
        assert process.communicate(jsonl([user("Hello.")]))[0].startswith(b"Passed")


def test_reading_an_event_ends_with_silence(monkeypatch):
    def read(data, seconds):
        reader, writer = os.pipe()
        monkeypatch.setattr(sys, "stdin", open(reader, closefd=False))  # noqa: SIM115
        os.write(writer, data)
        try:
            return inputs.read_until_silent(seconds)
        finally:
            os.close(writer)

    assert read(b"{}", 0.5) == b"{}"
    with pytest.raises(InputError, match="nothing came on standard input"):
        read(b"", 0.01)


def test_json_holds_no_raw_control_character():
    text = "\x1b\x7f\x85\x9b2J\u2028\u202e\u2066 é—"
    line = json_line({"text": text})
    assert (json.loads(line)["text"], line.decode().rstrip("\n").isprintable()) == (text, True)


@pytest.mark.parametrize("command", ["::error::forged", "##[error]forged", "##vso[task.complete]"])
def test_no_line_of_a_finding_or_a_note_is_a_command_to_a_ci_runner(command, capsys):
    wrapped = "word " * 15 + command
    report = CheckReport(command, 1, "steps", [], [Finding("loop", "warning", 1, wrapped, command, "", None)], ())
    note(f"error: call a\n {command}")
    lines = ["".join(text for text, _ in line) for line in finding_lines(report, 80)]
    lines += capsys.readouterr().err.splitlines()
    assert sum(command[-6:] in line for line in lines) == 4
    assert not [line for line in lines if line.lstrip().startswith("::") or "##[" in line or "##vso[" in line]
