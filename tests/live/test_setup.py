"""`setup` without the clients themselves: what it writes, what it leaves alone, and what it says."""

import json
import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memcli.clients import hooks
from memcli.clients.installer import Choices
from memcli.clients.json_edits import with_value
from memcli.clients.table import CLIENTS
from memcli.live.setup import install, remove
from memcli.live.thresholds import limits_for
from memcli.memory.activity import Activity, record
from memcli.memory.store import Store
from memcli.system.folders import Project
from tests.clients.logs import PiLog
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
    expected = (
        "above: 60%; budget: 30k",
        "works",
        "120,000 -> 30,000 tokens, saving 75%",
        "failed: the disk is full",
        "in all: 1 prune, 90,000 tokens saved",
    )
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


@pytest.mark.parametrize("client", ["claude-code", "codex"])
@pytest.mark.parametrize(
    "command",
    ["./notify.sh && python3 -m memcli hook", "A=1 python3 -m memcli hook", "uv run memcli hook", "memcli hook | head"],
)
def test_a_hook_of_the_users_that_runs_memcli_is_theirs(client, command):
    own = {"hooks": [{"type": "command", "command": command, "timeout": 5}]}
    file = ".codex/hooks.json" if client == "codex" else ".claude/settings.json"
    groups = {"SessionStart": [own], "PreCompact": [own | {"matcher": "auto"}]}
    home_with(before := {file: json.dumps({"hooks": groups})})
    assert "SessionStart hook of your own" in run("setup", client).out
    after = json.loads(settings()[file])["hooks"]
    assert (after["SessionStart"], after["PreCompact"][0]) == (groups["SessionStart"], groups["PreCompact"][0])
    assert "".join(settings().values()).count('"SessionStart"') == 1
    run("setup", "--remove")
    assert settings() == before


def test_comments_that_were_added_since_outlive_remove_and_no_copy_is_kept():
    home_with({".codex/config.toml": CONFIG + 'token = "SECRET"\n', f"store/settings/{'0a' * 12}": "SECRET"})
    run("setup", "--above", "90k")
    text = settings()[".codex/config.toml"].replace("args = ", "# inside\nargs = ")
    home_with({".codex/config.toml": f"# top\n{text}\n# about the next\n[tui]\nx = 1\n# last\n"})
    assert [path.name for path in Path.home().rglob("*") if path.is_file() and b"SECRET" in path.read_bytes()] == [
        "config.toml"
    ]
    run("setup", "--remove")
    expected = f'# top\n{CONFIG}token = "SECRET"\n# inside\n\n# about the next\n[tui]\nx = 1\n# last\n'
    assert settings() == {".codex/config.toml": expected}


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_comments_at_the_end_of_our_lines_outlive_setup_and_remove(newline):
    home_with({".codex/config.toml": 'model = "a#b"  # mine\n'})
    run("setup", "codex", "--above", "90k")
    text = settings()[".codex/config.toml"].replace("memcli]", "memcli] # why").replace('"mcp"]', '"mcp"] # it\'s "x"')
    text = text.replace("90000 # set by memcli", "90000 # set by memcli, low on purpose")
    (Path.home() / ".codex/config.toml").write_bytes(text.replace("\n", newline).encode())
    run("setup", "codex", "--above", "80k")
    run("setup", "--remove")
    expected = 'model = "a#b"  # mine\n# set by memcli, low on purpose\n# why\n# it\'s "x"\n'
    assert settings() == {".codex/config.toml": expected}


def test_a_folder_named_settings_in_the_stores_folder_keeps_the_users_files():
    home_with({"store/settings/editor.json": "mine"})
    run("setup", "pi")
    run("setup", "--remove")
    assert (Path.home() / "store/settings/editor.json").read_text() == "mine"


def test_a_budget_that_the_user_gave_our_hook_stays():
    own = {"hooks": [{"type": "command", "command": "/old/python -P -m memcli hook --budget 2k"}]}
    home_with({".claude/settings.json": json.dumps({"hooks": {"SessionStart": [own]}})})
    run("setup", "--no-brief")
    assert "memcli hook --budget 2k --no-brief" in settings()[".claude/settings.json"]


@pytest.mark.parametrize("client", ["claude-code", "codex"])
@pytest.mark.parametrize("python", ["/gone/python=3/python", "/gone/Ann's tools/python"])
def test_hooks_whose_python_is_gone_are_reported_and_removed(client, python, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "executable", python)
        hooks.install(CLIENTS[client])
    assert f"{python} cannot be run" in run("setup", client, "--status", status=1).out
    run("setup", "--remove")
    assert settings() == {}


def test_an_error_does_not_hide_what_was_removed():
    run("setup", "claude-code")
    home_with({".claude/settings.json": "{oops"})
    assert "Before that, memcli removed the plugin" in run("setup", "--remove", status=2).err


def test_a_codex_setting_of_any_type_is_the_users_own():
    home_with({".codex/config.toml": "model_auto_compact_token_limit = false\n"})
    assert "of your own, which was kept" in run("setup", "--above", "90k").out


def test_remove_takes_a_half_written_file_along():
    run("setup", "claude-code")
    home_with({".claude/skills/memcli/hooks/.hooks.json.k3x9.memcli.tmp": "{"})
    run("setup", "--remove")
    assert settings() == {}


JSON = st.recursive(
    st.none() | st.text('a"]},', max_size=3) | st.integers(2, 4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("abc"), inner, max_size=3),
)


@given(JSON, JSON, st.sampled_from([None, 0, "\t"]))
def test_an_edit_of_json_gives_the_new_value_and_an_addition_can_be_undone(old, new, indent):
    text = json.dumps({"list": [old], "own": old}, indent=indent, separators=(" , ", " : "))
    assert json.loads(with_value(text, {"own": new})) == {"own": new}
    added = with_value(text, {"list": [old, new], "own": old, "ours": new})
    assert with_value(added, json.loads(text)) == text


def test_remove_keeps_the_users_files_in_our_folder_and_a_linked_skills_folder(tmp_path):
    (target := tmp_path / "dotfiles").mkdir()
    (link := Path.home() / ".claude/skills").parent.mkdir()
    link.symlink_to(target)
    run("setup")
    run("setup", "--remove")
    assert (link.is_symlink(), list(target.iterdir())) == (True, [])
    run("setup")
    (target / "memcli/hooks/notes.md").write_text("mine")
    assert "holds other files" in run("setup", "--remove").out
    assert [path.name for path in target.rglob("*") if path.is_file()] == ["notes.md"]
    assert "wrote the plugin" in run("setup").out


@pytest.mark.parametrize("left", [[], ["register.js"], ["plugin.json"], ["register.js", "hooks.json"]])
@pytest.mark.parametrize("action", ["mend", "remove"])
def test_what_a_killed_setup_left_can_be_mended_and_removed(left, action):
    install(CLIENTS["claude-code"], Choices(), Store.default())
    whole = settings()
    for name in whole:
        if Path(name).name not in left:
            (Path.home() / name).unlink()
    if action == "mend":
        install(CLIENTS["claude-code"], Choices(), Store.default())
    else:
        remove(CLIENTS["claude-code"], Store.default())
    assert settings() == (whole if action == "mend" else {})


@pytest.mark.parametrize("name", ["claude-code", "pi"])
def test_a_reformatted_script_is_reported_mended_with_its_choices_and_removed(name):
    def reformat():
        config, _, rest = script.read_text().partition("\n")
        script.write_text("\n" + re.sub(r'"(\w+)": ', r"\n  \1: ", config).replace('"', "'") + "\n\n" + rest)

    run("setup", name, "--above", "90k", "--no-brief")
    whole, script = settings(), CLIENTS[name].home() / CLIENTS[name].script_file
    reformat()
    assert "is outdated, or was changed" in run("setup", name, "--status", status=1).out
    run("setup", name)
    assert settings() == whole
    reformat()
    run("setup", "--remove")
    assert settings() == {}


@pytest.mark.parametrize(
    ("client", "files", "words"),
    [
        ("claude-code", {".claude/settings.json": '{"enabledPlugins": {"memcli@skills-dir": false}}'}, "is disabled"),
        ("claude-code", {"../work/.claude/settings.local.json": '{"disableAllHooks": true}'}, "disableAllHooks"),
        ("pi", {".pi/agent/settings.json": '{"extensions": ["-extensions/memcli.js"]}'}, "is disabled"),
        ("codex", {"store/store.sqlite3": "junk" * 100}, "is corrupt"),
        ("codex", {"../work/memcli.toml": "of = true"}, "unknown setting"),
        ("pi", {"../work/memcli.toml": 'above = "lots"'}, "'lots' is not a number"),
        ("pi", {"../work/memcli.toml": 'strategy = "nope"'}, "nope"),
        ("claude-code", {"../work/memcli.toml": 'pin = ["("]'}, "not a regular expression"),
    ],
)
def test_status_does_not_say_that_it_works_when_it_does_not(client, files, words):
    install(CLIENTS[client], Choices(), Store.default())
    home_with(files)
    text = run("setup", client, "--status", status=1).out
    assert (words in text, "works" in text) == (True, False)


def test_status_says_that_it_is_off(monkeypatch):
    run("setup", "pi")
    monkeypatch.setenv("MEMCLI_OFF", "1")
    text = run("setup", "pi", "--status").out
    assert ("off here" in text, "work" in text.replace(str(Path.home()), "")) == (True, False)


@pytest.mark.parametrize("client", ["claude-code", "codex"])
def test_without_the_brief_the_installed_hook_prints_none_until_it_is_asked_for_again(client):
    def printed(*flags):
        run("setup", client, *flags)
        (events,) = (json.loads(text)["hooks"] for name, text in settings().items() if name.endswith("hooks.json"))
        command = events["SessionStart"][0]["hooks"][0]["command"]
        event = b'{"hook_event_name": "SessionStart", "source": "startup"}'
        return subprocess.run(command, shell=True, input=event, capture_output=True).stdout

    run("remember", "The kiln is gas-fired.")
    assert (printed("--no-brief"), printed()) == (b"", b"")
    assert b"gas-fired" in printed("--brief")


@pytest.mark.parametrize("file", [".pi/agent/settings.json", "../work/.pi/settings.json"])
def test_the_sessions_of_pi_are_found_where_its_settings_put_them(file):
    home_with(
        {file: '{"sessionDir": "logs"}', "../work/logs/2026_abc.jsonl": PiLog(Path.cwd()).work(1).bytes().decode()}
    )
    assert [log.id for log in CLIENTS["pi"].logs_of(Project.around(Path.cwd()))] == ["abc"]
