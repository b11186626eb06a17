"""Editing a transcript by hand, with a check that the file then reads as intended."""

import json

from memcli.editing.patch import patch
from memcli.model import Message, Part
from memcli.model.markers import digest_marker
from memcli.reading import reread
from tests.clients.oddities import words


def live_words(transcript):
    return words(message.text for message in transcript.messages)


def records_of(transcript):
    source = transcript.document.source
    return [json.loads(line) for _, _, line in source.lines() if line.strip()]


def note(text, role="assistant"):
    return Message(role, "digest", (Part("text", f"{digest_marker(1, 'folded', None)}\n{text}"),))


def edited(transcript, messages):
    after = reread(transcript, patch(transcript, messages).chunks())
    assert [message.text for message in after.messages] == [message.text for message in messages]
    assert {fault.code for fault in after.faults} <= {fault.code for fault in transcript.faults}
    return after


def folded(transcript, start, end):
    """With a digest in place of these messages."""
    return edited(transcript, [*transcript.messages[:start], note("DIGEST_1"), *transcript.messages[end:]])
