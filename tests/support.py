"""What many tests need: running the command, writing small transcripts, and finding outside material."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.forking import TIMEOUT_SECONDS, can_fork, run_forked

ROOT = Path(__file__).parent.parent
SAMPLES = ROOT / "sample_transcripts"
SHARED = ROOT.parent / "shared"
MEMCLI = [sys.executable, "-m", "memcli"]
REQUIRE_ALL = bool(os.environ.get("MEMCLI_TESTS_REQUIRE_ALL"))


class Done(NamedTuple):
    status: int
    data: bytes
    err: str

    @property
    def out(self):
        return self.data.decode()

    @property
    def json(self):
        return json.loads(self.data)

    @property
    def json_lines(self):
        return [json.loads(line) for line in self.data.split(b"\n") if line.strip()]


def run(*arguments, stdin=None, status=0, fresh=False):
    """Run the real command in the test's scratch folder. `status=None` accepts any exit status.

    It runs as a fork with every module loaded, unless `fresh` asks for a new interpreter.
    """
    arguments = [str(argument) for argument in arguments]
    if can_fork() and not fresh:
        done = run_forked(arguments, stdin)
    else:
        source = {"stdin": subprocess.DEVNULL} if stdin is None else {"input": stdin}
        done = subprocess.run([*MEMCLI, *arguments], capture_output=True, timeout=TIMEOUT_SECONDS, **source)
    err = done.stderr.decode()
    assert "Traceback (most recent call last)" not in err, err
    assert status in (None, done.returncode), f"exit status {done.returncode}: {err}"
    return Done(done.returncode, done.stdout, err)


def require(available, what):
    """Skip where something outside the repository is missing, unless MEMCLI_TESTS_REQUIRE_ALL makes that a failure."""
    if not available:
        (pytest.fail if REQUIRE_ALL else pytest.skip)(f"needs {what}")


def corpus(*patterns):
    """Corpus files for `parametrize`. Without a corpus there is one missing path, for `require` to judge."""
    paths = sorted(path for pattern in patterns for path in (SHARED / "corpus").glob(pattern))
    return [pytest.param(path, id=f"{path.parent.name}/{path.name}") for path in paths or [SHARED / "missing"]]


def jsonl(records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def write(records, name="t.jsonl"):
    path = Path(name)
    path.write_bytes(records if isinstance(records, bytes) else jsonl(records))
    return path


def user(text):
    return {"role": "user", "content": text}


def assistant(text):
    return {"role": "assistant", "content": text}


def exchange(call_id, tool, arguments, result, text=None):
    """A call and its result, as OpenAI chat messages."""
    call = {"id": call_id, "type": "function", "function": {"name": tool, "arguments": json.dumps(arguments)}}
    return [
        {"role": "assistant", "content": text, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": call_id, "content": result},
    ]
