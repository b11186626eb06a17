"""A project is a repository: its subfolders and worktrees, and no other checkout."""

import shutil
import subprocess
from pathlib import Path

import pytest

from memcli import Facts, recall
from memcli.memory.facts import table
from memcli.memory.facts.fact import fact_from
from memcli.memory.store import Store
from memcli.operations.discovery import newest_transcript
from memcli.operations.recall import search
from memcli.operations.sessions import list_sessions
from memcli.tools.calling import AgentTools
from tests.clients.logs import ClaudeLog, CodexLog, PiLog
from tests.clients.test_sessions import install, uuid
from tests.support import require, run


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
    assert [hit.origin for hit in search("ledger", Store.default(), local=False).hits] == ["fact"]


def test_a_worktree_shares_its_repositorys_rules_and_they_outlive_it(logs, scratch, monkeypatch):
    log = ClaudeLog(scratch / "tree", uuid("bbbb"))
    log.user("Never rebase the ledger.")
    install(log)
    Facts(str(scratch / "app")).remember("Closed on Sundays", key="hours")
    monkeypatch.chdir("tree")
    assert "Closed on Sundays" in run("brief").out
    Facts().remember("Closed on Mondays", key="hours")
    assert "Closed on Mondays" in AgentTools(Store.default()).recall("closed")
    monkeypatch.chdir(scratch / "app")
    shutil.rmtree(scratch / "tree")
    shutil.rmtree(".git/worktrees")
    assert [fact.text for fact in Facts().current()] == ["Never rebase the ledger.", "Closed on Mondays"]
    assert Facts(str(scratch / "app/vendor")).current() == []


def test_facts_that_an_earlier_release_kept_under_a_worktree_count_for_the_repository(logs, scratch):
    with Store.default().open(write=True) as db:
        for key in ("hours", "owner"):
            table.insert(
                db, [str(scratch / "tree")], fact_from({"text": f"old {key}", "key": key}, str(scratch / "tree"))
            )
    facts = Facts(str(scratch / "app"))
    facts.remember("new hours", key="hours")
    assert [fact.text for fact in facts.current()] == ["old owner", "new hours"]
    facts.forget("owner")
    assert "old" not in Facts(str(scratch / "tree")).brief()
