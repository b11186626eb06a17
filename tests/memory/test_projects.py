"""A project is a repository: its subfolders and worktrees, and no other checkout."""

import shutil
import subprocess
from pathlib import Path

import pytest

from memcli import Facts, recall
from memcli.memory.store import Store
from memcli.operations.discovery import newest_transcript
from memcli.operations.recall import search
from memcli.operations.sessions import list_sessions
from tests.clients.logs import ClaudeLog, CodexLog, PiLog
from tests.clients.test_sessions import install, uuid
from tests.support import require


@pytest.fixture
def logs(scratch):
    """A session in each of five folders, the last the newest."""
    require(shutil.which("git"), "git")
    for command in ("init app", "-C app commit --allow-empty -m x", "-C app worktree add ../tree", "init app/vendor"):
        git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        subprocess.run([*git, *command.split()], check=True, capture_output=True)
    makers = {"app": PiLog, "app/src": ClaudeLog, "tree": CodexLog, "app/vendor": ClaudeLog, "app-2": ClaudeLog}
    found = {}
    for number, (folder, maker) in enumerate(makers.items()):
        Path(folder).mkdir(exist_ok=True)
        log = maker(scratch / folder, uuid(f"aaaa{number}"))
        log.user(f"the ledger number {number}")
        found[folder] = install(log, 100 - number)
    return found


@pytest.mark.parametrize("folder", ["app", "app/src", "tree"])
def test_recall_and_sessions_cover_the_project_from_any_of_its_folders(logs, folder, monkeypatch):
    monkeypatch.chdir(folder)
    own = {str(logs[name]) for name in ("app", "app/src", "tree")}
    assert {hit.source for hit in recall("ledger")} == own
    assert {row.path for row in list_sessions(Path.cwd(), None, None)[0]} == own
    assert {hit.source for hit in recall("ledger", all_scopes=True)} == set(map(str, logs.values()))


def test_the_default_file_is_the_folders_own_then_its_checkouts_then_the_projects(logs, scratch):
    assert newest_transcript(scratch / "app") == logs["app"]
    assert newest_transcript(scratch / "app/docs") == logs["app/src"]
    logs["tree"].unlink()
    assert newest_transcript(scratch / "tree") == logs["app/src"]


def test_facts_of_another_worktree_are_found_but_a_named_scope_sees_only_its_own(logs, scratch, monkeypatch):
    Facts(str(scratch / "tree")).remember("ledger of the worktree")
    Facts("ada").remember("ledger of ada")
    monkeypatch.chdir("app")
    assert [hit.text for hit in recall("ledger") if hit.origin == "fact"] == ["ledger of the worktree"]
    assert [hit.text for hit in search("ledger", Store.default("ada"), local=True).hits] == ["ledger of ada"]
    assert search("ledger", Store.default(), local=False).hits == []
