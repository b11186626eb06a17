"""Every sample, and every real transcript of the formats that are not a client's own."""

import pytest

from memcli.editing.conversion import convert
from memcli.editing.patch import patch
from memcli.formats.table import FORMATS
from memcli.model import ActionStep
from memcli.reading import load, load_all
from tests.formats.reading import SAMPLE_FILES, bytes_of, calls, faults, kinds, transcript_of
from tests.support import corpus, require

CLIENTS = ("claude-code", "codex", "pi")


def test_every_format_has_a_sound_sample_with_its_name():
    samples = {path.stem.replace("session", "claude-code"): load(path) for path in SAMPLE_FILES}
    assert {name: sample.format for name, sample in samples.items()} == {name: name for name in FORMATS}
    assert all(calls(sample) and not faults(sample) for sample in samples.values())


@pytest.mark.parametrize("path", corpus(*(f"{name}/*" for name in FORMATS if name not in CLIENTS)))
def test_a_real_file_reads_soundly_and_converts(path):
    require(path.exists(), "the corpus")
    for transcript in load_all(path):
        assert (transcript.format, faults(transcript)) == (path.parent.name, [])
        assert "task" in kinds(transcript)
        assert b"".join(patch(transcript, transcript.messages).chunks()) == bytes_of(transcript)
        actions = sum(isinstance(step, ActionStep) for step in transcript.steps)
        for target in ("steps", "openai-chat", "anthropic"):
            converted = transcript_of(convert(transcript, target).data)
            assert faults(converted) == []
            assert len(calls(converted)) == len(calls(transcript))
            assert sum(isinstance(step, ActionStep) for step in converted.steps) == actions
