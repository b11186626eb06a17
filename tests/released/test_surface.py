"""A program written against a release keeps working. Each `surface.json` records one: never regenerate it."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import memcli
from tests.released import surface
from tests.support import SAMPLES, run, user

HOOK_COMMAND = f"{shlex.quote(sys.executable)} -P -m memcli hook"


@pytest.fixture(params=sorted(Path(__file__).parent.glob("version-*")), ids=lambda path: path.name)
def release(request):
    return json.loads((request.param / "surface.json").read_text())


def missing(released, present):
    return [
        (name, item)
        for name, items in released.items()
        for item in (items if name in present else ["all of it"])
        if item not in present.get(name, ())
    ]


@pytest.mark.parametrize("subject", ["commands", "members", "strategies"])
def test_nothing_has_gone(release, subject):
    assert missing(release[subject], getattr(surface, subject)()) == []


def test_instances_keep_their_attributes():
    assert {"transcript", "tokens_before", "tokens_after"} <= set(dir(memcli.prune([user("Hello")])))
    assert {"max_tokens", "target_tokens", "step_callbacks"} <= set(dir(memcli.MemoryManager()))
    assert memcli.Facts("ada").scope == "ada"


def test_no_json_key_has_gone(release):
    assert missing(release["json_keys"], surface.json_keys(Path(os.environ["HOME"]))) == []


def test_named_tuples_unpack_as_they_did(release):
    present = surface.tuples()
    assert {name: present[name] for name in release["tuples"]} == release["tuples"]


def test_every_call_that_was_valid_still_is(release):
    present = surface.signatures()
    for name, released in release["signatures"].items():
        positional = [parameter for parameter in released if parameter[1].startswith("POSITIONAL")]
        assert present[name][: len(positional)] == positional, name
        assert [parameter for parameter in released if parameter not in present[name]] == [], name
        added = [parameter for parameter in present[name] if parameter not in released]
        assert all(default is not None or kind.startswith("VAR") for _, kind, default in added), name


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        (["prune", SAMPLES / "session.jsonl", "--budget", "10"], 1),
        (["check", SAMPLES / "session.jsonl", "--budget", "10"], 1),
        (["recall", "zzzqqq", SAMPLES / "session.jsonl"], 1),
        (["show", "000000000000000"], 1),
        (["inspect", "absent.jsonl"], 2),
        (["prune", SAMPLES / "session.jsonl", "--strategy", "absent"], 2),
        (["sessions", "--client", "absent"], 2),
    ],
)
def test_exit_statuses(arguments, status):
    assert run(*arguments, status=None).status == status


def test_the_hooks_that_the_release_installed_still_work_and_are_still_known():
    def send(**event):
        data = json.dumps({"cwd": str(Path.cwd()), **event})
        return subprocess.run(HOOK_COMMAND, shell=True, input=data, text=True, capture_output=True, check=True).stdout

    send(hook_event_name="PreCompact", transcript_path=str(SAMPLES / "session.jsonl"))
    assert "Cloudflare Pages" in send(hook_event_name="SessionStart")

    entry = [{"hooks": [{"type": "command", "command": HOOK_COMMAND}]}]
    settings = Path(os.environ["CLAUDE_CONFIG_DIR"], "settings.json")
    settings.parent.mkdir()
    settings.write_text(json.dumps({"hooks": {"PreCompact": entry, "SessionStart": entry}}))
    run("hook", "uninstall", "claude-code")
    assert json.loads(settings.read_text()) == {}
