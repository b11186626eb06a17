"""What memcli writes is loaded, and checked, by the real library of its format."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

import memcli
from memcli.analysis.usage import billed
from memcli.editing.patch import patch
from memcli.editing.repair import repair
from memcli.pruning.edits import Shorten
from memcli.pruning.strategies.base import Strategy
from memcli.reading import reread
from tests.clients.recording import reply, session_id, shell
from tests.clients.sandbox import Claude, Codex
from tests.formats.reading import bytes_of, calls, faults, said, transcript_of
from tests.pruning.generated import WRITERS, Reply, conversation
from tests.support import ROOT, SAMPLES, require

pytestmark = pytest.mark.slow

INSTALLED = ROOT / ".cache/libraries"
SCRIPTS = Path(__file__).parent / "libraries"
IN_PYTHON = ("pydantic-ai", "bedrock", "google-genai", "semantic-kernel", "llamaindex", "haystack")
WRAPPED = ("bedrock", "semantic-kernel")
"""Their libraries take an object that holds the messages, and the others take a list."""
QUIET = {"HAYSTACK_TELEMETRY_ENABLED": "False", "NODE_PATH": str(INSTALLED / "node_modules")}
DATA = "YWJj"
IMAGES = {
    "pydantic-ai": (
        "parts",
        {"part_kind": "user-prompt", "content": [{"kind": "binary", "data": DATA, "media_type": "image/png"}]},
    ),
    "bedrock": ("content", {"image": {"format": "png", "source": {"bytes": DATA}}}),
    "google-genai": ("parts", {"inlineData": {"mimeType": "image/png", "data": DATA}}),
    "vercel-ai": ("content", {"type": "image", "image": DATA}),
    "semantic-kernel": ("items", {"content_type": "image", "data_uri": f"data:image/png;base64,{DATA}"}),
    "llamaindex": ("blocks", {"block_type": "image", "image": DATA}),
    "haystack": ("content", {"image": {"base64_image": DATA, "mime_type": "image/png"}}),
}


class CutImages(Strategy):
    name = "cut-images"

    def propose(self, view, budget):
        return [Shorten(part, "", "an image") for part in view.editable if part.kind == "media"]


def records_of(transcript):
    return [json.loads(transcript.document.raw(index)) for index in range(len(transcript.document.starts))]


def without_image(name):
    key, image = IMAGES[name]
    records = records_of(
        transcript_of(WRITERS[name](["One.", Reply("", "A.", []), "Two.", Reply("", "B.", []), "Three."]))
    )
    records[-3][key] = [image]
    data = json.dumps({"messages": records} if name in WRAPPED else records).encode()
    result = memcli.prune(transcript_of(data), CutImages())
    assert result.tokens_before - result.tokens_after > 1500
    return result.transcript


def outputs(name):
    """Shortened, folded and repaired forms of the library's own sample, and of a generated run with thinking."""
    sample = memcli.load(SAMPLES / f"{name}.json")
    closed = [*conversation(0, 12), "Sum it up."]
    for source in (sample, transcript_of(WRITERS[name](closed))):
        for strategy in ("mask-observations:keep_last_n=0", "keep-last-n-steps:n=2", "aggressive"):
            result = memcli.prune(source, strategy, "70%")
            assert result.report["edits"]
            yield result.transcript
    yield without_image(name)
    gone = next(message for message in sample.messages if message.kind == "result")
    yield repair(reread(sample, patch(sample, [m for m in sample.messages if m is not gone]).chunks()))[0]


def assert_loaded_alike(command, names):
    written = {f"{name}.{n}.json": transcript for name in names for n, transcript in enumerate(outputs(name))}
    for file, transcript in written.items():
        Path(file).write_bytes(
            bytes_of(transcript) if transcript.format in WRAPPED else json.dumps(records_of(transcript)).encode()
        )
    done = subprocess.run([*command, *written], capture_output=True, env=os.environ | QUIET)
    assert done.returncode == 0, done.stderr.decode()
    loaded = {file: transcript_of(json.dumps(value).encode()) for file, value in json.loads(done.stdout).items()}
    assert {file: said(one) for file, one in loaded.items()} == {file: said(one) for file, one in written.items()}
    assert [fault for one in loaded.values() for fault in faults(one)] == []


def test_the_python_frameworks_load_what_was_written():
    require((INSTALLED / "bin/python").exists(), f"the frameworks installed in {INSTALLED}")
    assert_loaded_alike([INSTALLED / "bin/python", SCRIPTS / "load.py"], IN_PYTHON)


def test_the_vercel_ai_sdk_loads_what_was_written():
    require(shutil.which("node") and (INSTALLED / "node_modules/ai").is_dir(), f"node, and ai installed in {INSTALLED}")
    assert_loaded_alike(["node", SCRIPTS / "vercel.cjs", "load"], ["vercel-ai"])


@pytest.mark.parametrize(
    ("client", "flags", "name"),
    [(Claude, ["--output-format", "stream-json", "--verbose"], "claude-stream"), (Codex, ["--json"], "codex-exec")],
)
def test_what_a_real_client_prints_for_a_ci_job(tmp_path, client, flags, name):
    box = client(tmp_path / "box")
    (box.work / "notes.txt").write_text("NOTES_BODY\n")
    script = [
        reply({"think": "THINK"}, shell(box, "cat notes.txt")),
        reply(shell(box, "cat missing.txt")),
        reply({"text": "ANSWER"}),
    ]
    printed = box.turn("Read the notes.", flags=flags, script=script).out
    transcript = transcript_of(printed.encode())
    assert (transcript.format, faults(transcript), said(transcript)[-1]) == (name, [], ("reply", "ANSWER"))
    found, missing = calls(transcript)
    assert ("cat notes.txt" in found.arguments, "NOTES_BODY" in found.observation) == (True, True)
    assert "missing.txt" in missing.error
    (log,) = box.sessions()
    assert billed(transcript.requests)[1:] == billed(memcli.load(log).requests)[1:]
    printed += box.turn("Go on.", session_id(log), flags, script=[reply({"text": "MORE"})]).out
    assert billed(transcript_of(printed.encode()).requests)[1:] == billed(memcli.load(log).requests)[1:]
