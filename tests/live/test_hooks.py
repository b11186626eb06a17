import json
import shlex
import subprocess
import sys

import pytest

from memcli import recall
from memcli.clients.hooks import hook_command, install, our_hooks, settings_file, uninstall
from memcli.clients.table import CLIENTS
from memcli.errors import InputError
from memcli.live.events import serve
from memcli.memory.facts.importing import import_facts
from memcli.memory.store import Store
from tests.clients.recording import reply, session_id
from tests.clients.sandbox import Claude, Codex
from tests.support import MEMCLI, run, user, write

OTHER = {"type": "command", "command": "notify-send 'memcli hook'"}


def event(name, **fields):
    return json.dumps({"hook_event_name": name, "session_id": "s", **fields}).encode()


def test_precompact_checkpoints_and_indexes_for_the_events_project(tmp_path):
    project = tmp_path / "project"
    project.mkdir()
    path = write([user("Never push to main."), user("look at the ledger")], tmp_path / "log.jsonl")
    before = path.read_bytes()
    assert run("hook", stdin=event("PreCompact", cwd=str(project), transcript_path=str(path))).out == ""
    assert path.read_bytes() == before
    assert recall("ledger", scope=str(project))
    assert "Never push to main." in run("hook", stdin=event("SessionStart", cwd=str(project))).out
    assert serve(event("SessionStart", cwd=".")) == ""


def test_the_brief_stays_under_what_clients_deliver_whole():
    import_facts(str(write({"text": f"fact {n} " + "🙂" * 30} for n in range(300))), Store.default())
    assert 8000 < len(serve(event("SessionStart")).encode("utf-16-le")) // 2 < 9000


@pytest.mark.parametrize("stdin", [b"", b"[1]", event("PreCompact", transcript_path="gone"), event("SessionStart")])
def test_a_failure_never_blocks_the_agent(stdin):
    Store.default().folder.mkdir()
    (Store.default().folder / "store.sqlite3").write_bytes(b"junk" * 100)
    done = run("hook", stdin=stdin)
    assert done.out == ""
    assert done.err.startswith("memcli hook: ")


@pytest.mark.parametrize("settings", [{"model": "é"}, {"hooks": {"Stop": [], "PreCompact": [{"hooks": [OTHER]}]}}])
def test_install_and_uninstall_change_only_their_own_entries(settings):
    path = settings_file(CLIENTS["claude-code"])
    path.parent.mkdir()
    path.write_text(json.dumps(settings))
    assert (install(CLIENTS["claude-code"]), install(CLIENTS["claude-code"])) == (True, False)
    assert path.read_text().count("-m memcli hook") == 3
    assert (uninstall(CLIENTS["claude-code"]), uninstall(CLIENTS["claude-code"])) == (True, False)
    assert json.loads(path.read_bytes()) == settings


def test_an_entry_of_an_older_installation_is_updated_where_it_is():
    path = settings_file(CLIENTS["codex"])
    path.parent.mkdir()
    old = {"type": "command", "command": "/old/bin/memcli hook", "timeout": 5}
    path.write_text(json.dumps({"hooks": {"SessionStart": [{"matcher": "resume", "hooks": [old, OTHER]}]}}))
    install(CLIENTS["codex"])
    (group,) = json.loads(path.read_bytes())["hooks"]["SessionStart"]
    assert group == {"matcher": "resume", "hooks": [old | {"command": hook_command(CLIENTS["codex"])}, OTHER]}


def test_codex_on_windows_gets_a_command_for_powershell(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        patch.setattr(sys, "executable", "C:/Ann's Tools/python.exe")
        commands = [hook_command(CLIENTS[name]) for name in ("codex", "claude-code")]
    assert commands[0] == "& 'C:/Ann''s Tools/python.exe' -P -m memcli hook; exit 0"
    assert shlex.split(commands[1])[0] == "C:/Ann's Tools/python.exe"
    assert len(our_hooks({"hooks": {"SessionStart": [{"hooks": [{"command": own} for own in commands]}]}})) == 2


@pytest.mark.skipif(sys.platform == "win32", reason="the command is for a POSIX shell")
def test_the_hook_succeeds_if_memcli_is_gone(monkeypatch):
    monkeypatch.setattr(sys, "executable", "/gone/python")
    done = subprocess.run(hook_command(CLIENTS["codex"]), shell=True, capture_output=True)
    assert (done.returncode, done.stdout) == (0, b"")


@pytest.mark.parametrize(
    "text", ["{oops", "[]", '{"hooks": 3}', '{"hooks": {"PreCompact": "x"}}', '{"hooks": {"PreCompact": ["x"]}}']
)
def test_settings_that_are_not_understood_are_left_alone(text):
    path = settings_file(CLIENTS["claude-code"])
    path.parent.mkdir()
    path.write_text(text)
    with pytest.raises(InputError, match="left as it is"):
        install(CLIENTS["claude-code"])
    assert path.read_text() == text


def test_install_needs_a_client():
    run("hook", "install", status=1)
    settings_file(CLIENTS["codex"]).parent.mkdir()
    run("hook", "install")
    assert (settings_file(CLIENTS["claude-code"]).exists(), settings_file(CLIENTS["codex"]).exists()) == (False, True)


@pytest.mark.slow
@pytest.mark.parametrize(("client", "flags"), [(Claude, []), (Codex, ["--dangerously-bypass-hook-trust"])])
def test_a_request_from_before_a_compaction_reaches_a_real_clients_next_session(client, flags, tmp_path):
    """Codex runs a hook only once a person has trusted it, or with its flag for hooks vetted elsewhere."""
    box, task = client(tmp_path / "box"), "Mend the east kiln."
    assert box.run([*MEMCLI, "hook", "install", "codex" if client is Codex else "claude-code"]).status == 0
    # Usage beyond the window makes the client compact at the start of the next turn.
    box.turn(task, flags=flags, script=[reply({"text": "Noted."}, input_tokens=990_000)])
    (log,) = box.sessions()
    box.turn("Go on", session_id(log), flags=flags)
    fresh = box.turn("A new session", flags=flags)
    request = json.dumps(fresh.requests[-1])
    assert "present instructions take precedence" in request, fresh.err
    assert task in request
