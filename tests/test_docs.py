"""The manual's commands and examples run as they are written."""

import os
import re
import shutil
import subprocess
import sys
from itertools import count
from pathlib import Path

import pytest

import memcli
from memcli.analysis.context import Context
from memcli.checks.rules.table import CheckInput
from memcli.cli.app import COMMANDS
from memcli.formats.table import FORMATS
from memcli.pruning.strategies.table import STRATEGIES, options_of
from memcli.system.settings import NAMES
from tests.pruning.support import log, restored
from tests.support import ROOT, SAMPLES, run, write

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def page(name):
    return (ROOT / name).read_text(encoding="utf-8")


def blocks(name, language):
    return re.findall(rf"```{language}\n(.*?)```", page(name), re.DOTALL)


def shell(command):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-o", "pipefail", "-c", command], env=os.environ | {"PATH": path}, capture_output=True
    )
    assert done.returncode == 0, (command, done.stderr)
    return done.stdout.decode()


def executed(code, **names):
    exec(code, names)
    return names


@pytest.fixture
def session():
    return Path(shutil.copy(SAMPLES / "session.jsonl", "."))


def test_the_readmes_first_command_and_its_excerpt():
    shutil.copytree(SAMPLES, "sample_transcripts")
    shell(blocks("README.md", "sh")[1].removeprefix("uv run --no-dev "))
    pruned = "\n".join(message.text for message in memcli.load("pruned.jsonl").messages)
    lines = iter(pruned.splitlines())
    shown = [line[len("assistant  ") :] for line in blocks("README.md", "text")[0].splitlines()]
    assert [line for line in shown if line not in lines] == []


def test_the_readmes_tour(session):
    printed = [shell(line.removeprefix("$ ")) for line in blocks("README.md", "console")[0].splitlines()]
    assert "Cloudflare Pages" in printed[3]
    assert Path("original.jsonl").read_bytes() == session.read_bytes()


def test_the_memory_tour():
    shutil.copytree(SAMPLES, "sample_transcripts")
    printed = [shell(line.removeprefix("$ ")) for line in blocks("docs/memory.md", "console")[0].splitlines()]
    assert all("Cloudflare Pages" in output for output in printed[-2:])


def test_the_tour_of_erasing():
    for line in blocks("docs/store.md", "console")[0].splitlines():
        shell(line.removeprefix("$ "))
    assert "Lisbon" in Path("ada.jsonl").read_text() and memcli.Facts("ada").history() == []


def test_ci_runs_the_readmes_test_command():
    assert f"\n{blocks('README.md', 'sh')[2]}" in page(".ci/run")


def test_the_settings_example(session):
    Path("pyproject.toml").write_text(blocks("docs/commands.md", "toml")[0])
    assert run("prune", session, "--json").json["strategies"] == ["mask-observations", "balanced"]


EXAMPLES = [code for name in ("library", "agent-loops", "store") for code in blocks(f"docs/{name}.md", "python")]


@pytest.mark.parametrize("code", [code for code in EXAMPLES if "assert" in code], ids=count())
def test_the_librarys_examples_hold(code, session):
    executed(code)


def test_the_architecture_pages_format_strategy_and_rule_work_together(monkeypatch):
    format, strategy, rule = map(executed, blocks("docs/architecture.md", "python"))
    monkeypatch.setitem(FORMATS, "dialogue", format["FORMAT"])
    path = write([{"speaker": ("person", "bot")[n % 2], "says": log(f"turn{n}")} for n in range(6)])
    memcli.prune(memcli.load(path), strategy["DropEarly"](n=4)).save("out.jsonl")
    assert restored("out.jsonl") == path.read_bytes()
    assert [hit.line for hit in rule["find"](CheckInput(Context(memcli.load("out.jsonl"))))] == [1, 4]


def test_everything_public_is_in_the_manual():
    options = [f"{name}={field.default}" for s in STRATEGIES.values() for name, field in options_of(s).items()]
    expected = {
        "docs/commands.md": [*COMMANDS, *NAMES],
        "docs/strategies.md": [*STRATEGIES, *options],
        "docs/library.md": memcli.__all__,
    }
    assert [(name, word) for name, words in expected.items() for word in words if word not in page(name)] == []


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page(path)):
        linked = path.parent / target if target else path
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", page(linked), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
