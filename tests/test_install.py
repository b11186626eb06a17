"""A wheel and a git URL both install into a clean environment, and run there with no network."""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from tests.support import ROOT, SAMPLES, require

INSTALLING = dict(os.environ)
"""Installing needs the real home, for the installer's settings and cache. memcli never runs with it."""

DEPENDENCIES = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]

SCRIPT = """set -eo pipefail
memcli inspect session.jsonl > inspect.txt
memcli prune --strategy balanced > pruned.txt
memcli recall "deploy target" > recall.txt
echo '{"id": 1, "method": "tools/call", "params": {"name": "recall", "arguments": {"query": "deploy target"}}}' |
  memcli mcp > served.txt
memcli inspect session.jsonl --html page.html > /dev/null
cat session.jsonl | memcli prune - --budget 20k | memcli inspect - --json
"""


def call(*command):
    done = subprocess.run(list(map(str, command)), env=INSTALLING, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("platform", "is_needed"), [("aarch64-pc-windows-msvc", False), ("x86_64-pc-windows-msvc", True)]
)
def test_toktok_is_needed_only_where_it_has_a_wheel(platform, is_needed):
    require(shutil.which("uv"), "uv")
    call("uv", "pip", "compile", ROOT / "pyproject.toml", "--no-deps", "--python-platform", platform, "-o", "pins.txt")
    assert ("toktok" in Path("pins.txt").read_text()) == is_needed


def test_the_dependencies_are_the_same_wherever_the_wheel_is_built():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    assert "dynamic" not in project["project"]
    assert "hatch" not in project["tool"]


def pins(*requirements, flags=()):
    Path("wanted.txt").write_text("\n".join(map(str, requirements)))
    Path("pins.txt").unlink(missing_ok=True)
    call("uv", "pip", "compile", "wanted.txt", "--python", sys.executable, "-o", "pins.txt", *flags)
    return dict(re.findall(r"(?m)^([\w.-]+)==(\S+)", Path("pins.txt").read_text()))


def test_on_musl_all_but_toktok_comes_as_a_wheel():
    require(shutil.which("uv"), "uv")
    Path("excluded.txt").write_text("toktok-rs")
    musl = ("--python-platform", "x86_64-unknown-linux-musl", "--only-binary", ":all:", "--excludes", "excluded.txt")
    assert "tiktoken" in pins(*DEPENDENCIES, flags=musl)


@pytest.mark.parametrize("framework", ["strands-agents", "crewai", "langchain-mcp-adapters"])
def test_a_framework_and_its_mcp_keep_their_versions_beside_memcli(framework):
    require(shutil.which("uv"), "uv")
    alone, beside = pins(framework), pins(*DEPENDENCIES, framework)
    assert (beside[framework], beside["mcp"]) == (alone[framework], alone["mcp"])


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_installs_and_runs_offline(route, tmp_path):
    require(shutil.which("uv") and (ROOT / ".git").exists(), "uv and a git checkout")
    offline = ["unshare", "--net", "--map-root-user"]
    require(shutil.which("unshare") and not subprocess.run([*offline, "true"]).returncode, "network namespaces")
    package = f"git+{ROOT.as_uri()}"
    if route == "wheel":
        call("uv", "build", "--wheel", "--out-dir", tmp_path / "dist", ROOT)
        (package,) = (tmp_path / "dist").glob("*.whl")
    call("uv", "venv", "--python", sys.executable, tmp_path / "clean")
    call("uv", "pip", "install", "--python", tmp_path / "clean", package)

    shutil.copy(SAMPLES / "session.jsonl", ".")
    environment = os.environ | {"PATH": f"{tmp_path / 'clean/bin'}:/usr/bin:/bin"}
    done = subprocess.run(
        [*offline, "bash", "-c", SCRIPT], env=environment, stdin=subprocess.DEVNULL, capture_output=True
    )
    assert done.returncode == 0, done.stderr
    assert 19_000 < json.loads(done.stdout)["tokens"]["context"] <= 20_000
    assert "Heaviest messages" in Path("inspect.txt").read_text()
    assert "memcli show" in Path("pruned.txt").read_text()
    assert "Cloudflare Pages" in Path("recall.txt").read_text()
    assert "Cloudflare Pages" in Path("served.txt").read_text()
