"""Finding the clients' logs: `memcli sessions`, session ids as arguments, and the current folder's newest log."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import zstandard

from memcli.errors import InputError, UsageError
from memcli.operations.discovery import local_transcripts, locate, newest_transcript
from memcli.operations.sessions import list_sessions
from tests.clients.logs import ClaudeLog, CodexLog, PiLog
from tests.support import run, user, write


def uuid(start):
    return f"{start:0<8}-1111-7222-8333-444455556666"


def install(log, age_days=0):
    slug = re.sub(r"[^A-Za-z0-9]", "-", log.cwd)
    path = {
        ClaudeLog: Path(os.environ["CLAUDE_CONFIG_DIR"], f"projects/{slug}/{log.session_id}.jsonl"),
        CodexLog: Path(
            os.environ["CODEX_HOME"], f"sessions/2026/01/01/rollout-2026-01-01T00-00-00-{log.session_id}.jsonl"
        ),
        PiLog: Path.home() / f".pi/agent/sessions/-{slug}--/2026-01-01T00-00-00-000Z_{log.session_id}.jsonl",
    }[type(log)]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(log.bytes())
    moment = path.stat().st_mtime - age_days * 86_400
    os.utime(path, (moment, moment))
    return path


@pytest.fixture
def logs(scratch):
    """One log of each client for this folder, newest first, and older ones for another folder."""
    types = list(enumerate((ClaudeLog, CodexLog, PiLog), 1))
    for number, log_type in types:
        install(log_type("/elsewhere", uuid(f"bbbb{number}")).work(1), 10 + number)
    return [install(log_type(scratch, uuid(f"aaaa{number}")).work(1), number) for number, log_type in types]


def test_the_list_shows_project_age_size_and_title(logs):
    lines = run("sessions", "--limit", "4").out.splitlines()
    assert lines[0].split() == ["Session", "Client", "Project", "Age", "Size", "Full", "Title"]
    assert re.fullmatch(r"aaaa1000 +claude-code +work +1d +\d\.\dkB +\d+% +PROMPT_0", lines[1])
    assert [line.split()[1] for line in lines[2:]] == ["codex", "pi", "claude-code"]


def test_json_and_filters(logs, scratch):
    (row,) = run("sessions", "--here", "--client", "codex", "--json").json["sessions"]
    assert row.pop("modified").endswith("+00:00")
    expected = {"id": uuid("aaaa2"), "client": "codex", "project": str(scratch), "title": "PROMPT_0"}
    expected |= {"tokens": 1000, "window": 258_400, "pruned": False}
    assert row == {**expected, "bytes": logs[1].stat().st_size, "path": str(logs[1])}


def test_a_log_that_codex_has_compressed_is_listed_and_found(logs, scratch):
    packed = write(zstandard.compress(logs[1].read_bytes()), f"{logs[1]}.zst")
    logs[1].unlink()
    (row,), _ = list_sessions(scratch, "codex", None)
    assert (row.id, row.title, row.tokens, locate("aaaa2")) == (uuid("aaaa2"), "PROMPT_0", 1000, str(packed))


def test_no_sessions_says_where_it_looked():
    assert os.environ["CODEX_HOME"] in run("sessions", status=1).err


def test_a_title_is_one_inert_line():
    log = ClaudeLog()
    log.user("[bold]\x1b[2J\nsecond")
    install(log)
    assert run("sessions").out.splitlines()[1].endswith(r"[bold]\x1b[2J second")


def test_a_long_log_is_titled_from_its_two_ends():
    log = ClaudeLog()
    log.user("<command-message>x</command-message><command-name>/review</command-name><command-args>7</command-args>")
    install(log.work(100))
    assert list_sessions(None, None, None)[0][0].title == "/review 7"
    log.records.append({"type": "custom-title", "customTitle": "Chosen"})
    install(log)
    assert list_sessions(None, None, None)[0][0].title == "Chosen"


def test_short_ids_are_unique():
    for last in "12":
        install(PiLog(session_id=f"0199aaaa-1{last}11").work(1))
    assert sorted(row.short_id for row in list_sessions(None, None, None)[0]) == ["0199aaaa-11", "0199aaaa-12"]


def test_empty_logs_and_subagents_are_passed_over(logs, scratch):
    empty = ClaudeLog(scratch, uuid("cccc"))
    empty.records.append({"type": "file-history-snapshot"})
    install(empty)
    install(ClaudeLog(scratch, "agent-a1").work(1))
    subagent = CodexLog(scratch, uuid("dddd")).work(1)
    subagent.records[0]["payload"]["source"] = {"subagent": "review"}
    install(subagent)
    assert newest_transcript(scratch) == logs[0]
    assert [row.path for row in list_sessions(scratch, None, None)[0]] == list(map(str, logs))


def test_a_file_argument_takes_an_id_or_a_unique_prefix(logs):
    assert [locate(name) for name in (uuid("aaaa1"), "aaaa2", "AAAA3")] == list(map(str, logs))
    assert [locate(name) for name in ("aaa", "cccc", "-")] == ["aaa", "cccc", "-"]
    with pytest.raises(UsageError, match="3 session ids"):
        locate("aaaa")
    assert run("inspect", "aaaa3", "--json").json["format"] == "pi"


def test_a_file_wins_over_a_session_of_the_same_name(logs):
    write([user("Hello.")], "aaaa1")
    assert locate("aaaa1") == "aaaa1"


def test_a_folders_transcripts_are_its_own_files_and_the_agents_logs_for_it(logs, scratch):
    own = write([user("Hello.")], scratch / "chat.jsonl")
    write([{"metric": 1}, {"metric": 2}], "data.jsonl")
    assert list(local_transcripts(scratch)) == [own, *logs]


def test_folders_that_claude_code_spells_alike_are_told_apart(scratch):
    install(ClaudeLog(scratch / "a/b").work(1))
    with pytest.raises(InputError, match="no transcript belongs"):
        newest_transcript(scratch / "a-b")


def test_a_codex_log_may_name_its_folder_after_long_instructions(scratch):
    log = CodexLog(scratch).work(1)
    log.records[0]["payload"]["base_instructions"]["text"] *= 2000
    path = install(log)
    assert list(local_transcripts(scratch)) == [path]


def test_finding_logs_loads_no_reader(logs):
    script = (
        "import sys, pathlib; from memcli.operations.discovery import local_transcripts as find;"
        "print(len([*find(pathlib.Path.cwd())]), 'memcli.formats.table' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "3 False\n"


def test_the_list_shows_how_full_each_is_and_which_is_a_pruned_copy(scratch):
    log = ClaudeLog(scratch, uuid("aaaa"))
    log.user("Go.")
    for number in range(6):
        log.exchange(f"call{number}", "".join(f"row {number} {n}\n" for n in range(2000)))
    log.reply({"type": "text", "text": "Done."}, prompt_tokens=100_000)
    run("prune", install(log, 1), "--budget", "10%", "--resumable")
    copy, original = run("sessions", "--json").json["sessions"]
    assert (original["pruned"], original["tokens"], original["window"]) == (False, 100_000, 1_000_000)
    assert copy["pruned"] and copy["tokens"] < 100_000
    _, copy, original = run("sessions").out.splitlines()
    assert "(pruned) Go." in copy and original.endswith("10%  Go.")


def test_a_resumable_copy_keeps_a_number_as_javascript_spells_it(scratch):
    log = PiLog(scratch)
    log.user("Go.")
    for number in range(3):
        log.exchange(str(number), "".join(f"row {number} {n}\n" for n in range(500)))
    log.reply("Done.")
    data = re.sub(rb'("total": ?)0', rb"\g<1>0.000018", log.bytes())
    (path := scratch / "pi.jsonl").write_bytes(data)
    run("prune", path, "--budget", "30%", "--resumable")
    (copy,) = set(scratch.glob("*.jsonl")) - {path}
    assert b"0.000018" in copy.read_bytes().splitlines()[-1]
