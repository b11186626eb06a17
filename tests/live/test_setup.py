"""`setup` without the clients themselves: what it writes, what it leaves alone, and what it says."""

import json
import os
import tomllib
from pathlib import Path

import pytest

from memcli.live.activity import Activity, record
from memcli.live.events import limits_for, serve
from memcli.memory.store import Store
from tests.support import run

CONFIG = '# mine\nmodel = "gpt-5.5"  # for now\n\n[mcp_servers.other]\ncommand = "other"\n'
HOOKS = '{"hooks":\t{"SessionStart": [{"hooks": [{"type": "command", "command": "date"}]}]}}'


@pytest.fixture(autouse=True)
def programs(tmp_path, monkeypatch):
    """No client that is installed on this machine may be found or run."""
    (folder := tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", str(folder))
    return folder


def home_with(files):
    for name, text in files.items():
        (path := Path.home() / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


def settings():
    paths = (path for path in Path.home().rglob("*") if path.is_file() and "store" not in path.parts)
    return {path.relative_to(Path.home()).as_posix(): path.read_text() for path in paths}


def test_every_client_that_is_found_is_set_up_and_remove_gives_the_same_bytes_back():
    assert "found none of" in run("setup", status=1).err
    home_with(before := {".codex/config.toml": CONFIG, ".codex/hooks.json": HOOKS, ".claude/settings.json": "{ }"})
    assert [row["client"] for row in run("setup", "--above", "100k", "--json").json_lines] == ["claude-code", "codex"]
    config = tomllib.loads(settings()[".codex/config.toml"])
    assert (list(config["mcp_servers"]), config["model_auto_compact_token_limit"]) == (["other", "memcli"], 100_000)
    assert run("setup").out.count("already set up") == 2
    run("setup", "--remove")
    assert settings() == before


def test_what_the_user_changed_meanwhile_outlives_remove():
    home_with({".codex/config.toml": CONFIG})
    run("setup", "codex")
    home_with({".codex/config.toml": settings()[".codex/config.toml"].replace("gpt-5.5", "gpt-6")})
    run("setup", "--remove")
    assert settings()[".codex/config.toml"].strip() == CONFIG.replace("gpt-5.5", "gpt-6").strip()


@pytest.mark.skipif(os.name == "nt", reason="the stand-in for the client is a shell script")
def test_a_client_too_old_for_the_plugin_gets_the_hooks_and_the_tools(programs):
    (programs / "claude").write_text("#!/bin/sh\necho '2.0.14 (Claude Code)'\n")
    (programs / "claude").chmod(0o755)
    assert "2.0.14 is too old for the plugin" in run("setup").out
    assert set(settings()) == {".claude/settings.json", ".claude/.claude.json"}
    assert "memcli" in json.loads(settings()[".claude/.claude.json"])["mcpServers"]
    run("setup", "--remove")
    assert settings() == {}


def test_settings_below_a_dotted_key_stay_at_the_top_level():
    home_with(before := {".codex/config.toml": 'mcp_servers.docs.command = "docs"\nsandbox_mode = "read-only"\n'})
    run("setup", "--above", "8k")
    config = tomllib.loads(settings()[".codex/config.toml"])
    assert (list(config["mcp_servers"]), config["sandbox_mode"]) == (["docs", "memcli"], "read-only")
    run("setup", "--remove")
    assert settings() == before


def test_a_text_of_several_lines_in_a_windows_file_is_no_obstacle():
    home_with({".codex/config.toml": 'instructions = """one\r\ntwo"""\r\n'})
    assert "added the tools" in run("setup").out


def test_a_repeat_keeps_what_the_user_added_to_our_server_and_a_threshold_that_it_cannot_replace():
    run("setup", "codex", "--above", "90k")
    added = '\n[mcp_servers.memcli.tools.remember]\napproval_mode = "approve"\n'
    home_with({".codex/config.toml": (config := settings()[".codex/config.toml"] + added)})
    run("setup", "codex", "--above", "60%")
    assert settings()[".codex/config.toml"] == config


def test_a_link_to_an_empty_file_outlives_remove(tmp_path):
    (target := tmp_path / "linked.toml").touch()
    (link := Path.home() / ".codex/config.toml").parent.mkdir(parents=True)
    link.symlink_to(target)
    run("setup")
    run("setup", "--remove")
    assert (link.is_symlink(), target.read_text()) == (True, "")


def test_a_repeat_mends_hooks_in_the_settings_that_name_another_python():
    stale = {"hooks": [{"type": "command", "command": "/gone/python -P -m memcli hook"}]}
    home_with({".claude/settings.json": json.dumps({"hooks": {"SessionStart": [stale], "PreCompact": [stale]}})})
    run("setup")
    assert "/gone/" not in settings()[".claude/settings.json"]
    assert "SessionStart" not in settings()[".claude/skills/memcli/hooks/hooks.json"]


@pytest.mark.parametrize(("client", "file"), [("codex", ".codex"), ("claude-code", ".claude/skills/memcli/hooks")])
def test_status_notices_a_missing_part(client, file):
    run("setup", client)
    (Path.home() / file / "hooks.json").unlink()
    assert "run `memcli setup` again" in run("setup", client, "--status", status=1).out


def test_hooks_in_an_unknown_form_are_left_alone():
    home_with({".claude/settings.json": '{"hooks": null}', ".codex/hooks.json": '{"hooks": []}'})
    assert "hooks.json: its entries are not in a form" in run("setup", status=2).err
    assert settings()[".codex/hooks.json"] == '{"hooks": []}'


def test_broken_settings_are_left_alone_and_hold_up_no_other_client():
    home_with({".codex/config.toml": "model = ", ".pi/agent/settings.json": "{}"})
    done = run("setup", status=2)
    assert "config.toml: not valid TOML" in done.err
    assert settings()[".codex/config.toml"] == "model = "
    assert ".pi/agent/extensions/memcli.js" in settings()


def test_a_folder_of_the_users_under_our_name_is_neither_replaced_nor_removed():
    home_with(before := {".claude/skills/memcli/SKILL.md": "mine"})
    assert "is not memcli's" in run("setup", status=2).err
    run("setup", "--remove")
    assert settings() == before


def test_status_shows_the_limits_the_savings_and_the_last_failure():
    run("setup", "pi", "--above", "60%")
    run("setup", "pi", "--budget", "30k")
    record(Store.default(), Activity("pi", "s", "failed", "the disk is full"))
    record(Store.default(), Activity("pi", "s", "pruned", tokens_before=120_000, tokens_after=30_000))
    text = run("setup", "pi", "--status").out
    expected = ("above: 60%; budget: 30k", "works", "120,000 -> 30,000 tokens, saving 75%", "failed: the disk is full")
    assert [words for words in expected if words not in text] == []


@pytest.mark.parametrize(
    ("flags", "words"),
    [("--above 50k --budget 60k", "leaves no room"), ("--budget 500k", "the default"), ("--above 120", "such as 120k")],
)
def test_limits_that_cannot_work_are_refused(flags, words):
    assert words in run("setup", "pi", *flags.split(), status=2).err
    assert settings() == {}


@pytest.mark.parametrize(
    ("above", "budget", "window", "limits"),
    [
        (None, None, 200_000, (140_000, 42_000)),
        (None, None, 1_000_000, (300_000, 90_000)),
        ("50%", "10%", 32_000, (16_000, 3200)),
    ],
)
def test_the_limits_suit_the_window(above, budget, window, limits):
    assert limits_for(above, budget, window) == limits


def test_a_session_that_could_not_be_pruned_is_not_tried_after_every_turn():
    def asks(tokens):
        return json.loads(serve(json.dumps({"hook_event_name": "TurnEnd", "session_id": "s", "tokens": tokens})))

    assert [asks(100_000), asks(150_000)] == [{"compact": False}, {"compact": True}]
    record(Store.default(), Activity("pi", "s", "left alone"))
    assert asks(160_000) == {"compact": False}
