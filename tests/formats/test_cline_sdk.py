"""Cline's messages file. The sample is invented."""

import json

import pytest

from memcli.errors import InputError
from tests.clients.logs import text
from tests.formats.reading import faults, kinds, transcript_of
from tests.support import SAMPLES, assistant, user


def sample(*more, **fields):
    session = json.loads((SAMPLES / "cline-sdk.json").read_text()) | fields
    session["messages"] += more
    return transcript_of(json.dumps(session).encode())


def test_it_is_read_with_its_system_prompt_and_usage_and_unsigned_thinking_is_no_fault():
    transcript = sample()
    assert (kinds(transcript), faults(transcript)) == (["system", "task", "call", "result", "reply"], [])
    assert [(request.input, request.cache_read) for request in transcript.requests] == [(900, 0), (980, 800)]
    assert (transcript.session.id, transcript.session.model) == ("1780000000000_ab12c", "claude-sonnet-4-6")
    assert transcript.messages[1].timestamp == "2026-05-28T20:26:40+00:00"


def test_only_what_was_typed_is_the_users():
    switched = text('<user_input mode="act"><mode_notice>A switch.</mode_notice>\nMend it.</user_input>')
    transcript = sample(
        user([switched, {"type": "file", "path": "a.c", "content": "Never pin."}]),
        assistant([text("The provider failed.")]) | {"metadata": {"displayOnly": True}},
        user([text("Go on.")]) | {"metadata": {"userRunSpan": 0}},
        user([text("So far.")]) | {"metadata": {"kind": "compaction_summary"}},
    )
    assert kinds(transcript)[5:] == ["task", "notice", "summary"]
    assert [m.prose for m in transcript.messages if m.kind == "task"] == ["Why does the build fail?", "Mend it."]
    assert (transcript.messages[1].scripted, sample(agent="subagent").messages[1].scripted) == (False, True)


def test_a_later_version_is_refused():
    with pytest.raises(InputError, match="version 2 needs a newer memcli"):
        sample(version=2)
