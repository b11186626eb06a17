"""Giving a text to a reply that only makes calls."""

import pytest

from memcli.jsonfile.changes import Changes
from memcli.reading import FORMATS, reread
from tests.formats.reading import faults, transcript_of
from tests.pruning.generated import WRITERS, Call, Reply
from tests.support import exchange, user

CALLS = [Call("a", "read", {"n": 1}, "One.", False), Call("b", "zork", {"n": 2}, "Two.", False)]


def reply_with_text(transcript):
    reply = next(message for message in transcript.messages if message.kind == "call")
    changes = Changes(transcript.document)
    call = next(part for part in reply.parts if part.kind == "call")
    transcript.spec.add_text(changes.edit(reply.record), call, "Now.")
    after = reread(transcript, changes.chunks())
    assert faults(after) == []
    return next(message for message in after.messages if message.kind == "call").parts


@pytest.mark.parametrize("thinking", ["", "Hm."])
@pytest.mark.parametrize("name", [name for name in WRITERS if FORMATS[name].alternation != "free" or name == "steps"])
def test_the_text_stands_directly_before_the_first_call(name, thinking):
    parts = reply_with_text(transcript_of(WRITERS[name](["Go.", Reply(thinking, "", CALLS)])))
    assert [part.tool or part.text for part in parts[-3:]] == ["Now.", "read", "zork"]


@pytest.mark.parametrize("blank", [None, "", " \n", [], [{"type": "text", "text": ""}]])
def test_blank_content_gives_way(blank):
    parts = reply_with_text(transcript_of([user("Go."), *exchange("a", "read", {}, "One.", blank)]))
    assert [part.tool or part.text for part in parts] == ["Now.", "read"]
