from pathlib import Path

import pytest

from memcli.checks.permissions import ActionRefusedError, PermissionBoundary
from memcli.checks.policy import ActionTier, Policy
from memcli.errors import UsageError

POLICY = {
    "autonomous": ["Read", "mcp__docs__*", "Bash(git *)", "Bash(ls*)", "Write(src/*)", "mail(to=*@example.com)"],
    "confirm": ["Bash(git push:*)"],
    "blocked": ["wire_money", "*(git push --force*)", "Read(.env)", "http(DELETE)"],
}


@pytest.mark.parametrize(
    ("tier", "tool", "arguments"),
    [
        ("autonomous", "read", {"file_path": "a.py"}),
        ("autonomous", "mcp__docs__search", {}),
        ("autonomous", "Write", {"file_path": "src/a.py", "content": "git push --force"}),
        ("autonomous", "mail", {"to": ["a@example.com"], "body": "hello"}),
        ("confirm", "unheard_of", {}),
        ("confirm", "Write", {"file_path": "src/../../etc/passwd"}),
        ("confirm", "mail", {"to": ["a@example.com", "b@elsewhere.test"]}),
        ("confirm", "mail", {"cc": "b@elsewhere.test", "body": "to=a@example.com"}),
        ("blocked", "wire_money", {"amount": 5}),
        ("blocked", "Read", {"file_path": "/app/.env"}),
        ("blocked", "http", {"url": "u", "method": "DELETE"}),
        ("blocked", "shell", {"command": ["bash", "-lc", "make && git push --force"]}),
        ("blocked", "exec_command", {"cmd": "git push --force-with-lease"}),
    ],
)
def test_the_strictest_match_wins(tier, tool, arguments):
    assert PermissionBoundary(POLICY).tier_of(tool, arguments) == tier


@pytest.mark.parametrize(
    ("tier", "command"),
    [
        ("autonomous", "git status 2>&1 | ls"),
        ("autonomous", "git commit -m 'never; git push --force'"),
        ("confirm", "git push origin main"),
        ("confirm", "git status && rm -rf build"),
        ("confirm", "ls\nrm -rf build"),
        ("confirm", 'ls "$(rm -rf build)"'),
        ("confirm", "ls > notes.txt"),
        ("confirm", "sudo ls"),
        ("confirm", ""),
        ("blocked", "ls; git  push   --force"),
        ("blocked", "TRACE=1 sudo /usr/bin/git push --force"),
        ("blocked", "bash -c 'git push --force'"),
        ("blocked", 'ls "$(git push --force)"'),
    ],
)
def test_one_command_restricts_a_line_and_it_takes_all_to_allow_it(tier, command):
    assert PermissionBoundary(POLICY).tier_of("Bash", {"command": command, "description": "ls"}) == tier


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('blokced = ["a"]', "unknown list 'blokced'"),
        ('blocked = "a"', "must be a list"),
        ('blocked = ["Bash(git"]', "not an entry"),
        ("blocked = [1]", "not an entry"),
        ("blocked = [", "policy.toml: "),
    ],
)
def test_a_mistake_in_a_policy_is_an_error(text, cause):
    Path("policy.toml").write_text(text)
    with pytest.raises(UsageError, match=cause):
        Policy.load("policy.toml")


@pytest.fixture
def ran():
    return []


@pytest.fixture
def boundary(ran):
    Path("policy.toml").write_text('blocked = ["wire_money"]')
    boundary = PermissionBoundary("policy.toml")
    boundary.register("look", lambda path: f"text of {path}", ActionTier.AUTONOMOUS)
    boundary.register("send", lambda to: ran.append(to))
    boundary.register("wire_money", lambda: ran.append("money"), ActionTier.AUTONOMOUS)
    return boundary


def test_an_autonomous_action_runs_without_asking(boundary):
    assert boundary.execute("look", {"path": "a"}, approve=pytest.fail) == "text of a"


def test_an_action_to_confirm_runs_once_it_is_approved(boundary, ran):
    boundary.execute(
        "send", {"to": "Ada"}, approve=lambda name, arguments: (name, arguments) == ("send", {"to": "Ada"})
    )
    assert ran == ["Ada"]


@pytest.mark.parametrize("approve", [None, lambda *_: False, lambda *_: "no"], ids=["nobody", "no", "truthy"])
def test_anything_short_of_approval_refuses(boundary, ran, approve):
    with pytest.raises(ActionRefusedError):
        boundary.execute("send", {"to": "Ada"}, approve=approve)
    assert ran == []


@pytest.mark.parametrize("name", ["wire_money", "unregistered"])
def test_approval_cannot_run_a_blocked_or_unknown_action(boundary, ran, name):
    with pytest.raises(ActionRefusedError):
        boundary.execute(name, approve=lambda *_: True)
    assert ran == []
