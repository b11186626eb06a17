"""A wheel and a git URL both install into a clean environment, and run there with no network."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import ROOT, SAMPLES, require

INSTALLING = dict(os.environ)
"""Installing needs the real home, for the installer's settings and cache. memcli never runs with it."""

SCRIPT = """set -eo pipefail
memcli inspect session.jsonl > inspect.txt
memcli prune --strategy balanced > pruned.txt
memcli recall "deploy target" > recall.txt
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


def test_a_build_on_musl_does_without_toktok():
    require(shutil.which("uv"), "uv")
    code = f"""import os, platform, sys, hatchling.build
platform.libc_ver, sys.platform, here = lambda: ("musl", "1.2"), "linux", os.getcwd()
os.chdir({str(ROOT)!r})
hatchling.build.prepare_metadata_for_build_wheel(here)"""
    call("uv", "run", "--no-project", "--python", sys.executable, "--with", "hatchling", "python", "-c", code)
    needed = next(Path().glob("*.dist-info/METADATA")).read_text()
    assert ("Requires-Dist: tiktoken" in needed, "Requires-Dist: toktok" in needed) == (True, False)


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
