"""The warning that most of a file is not in the live context. All inputs are invented."""

import pytest

from tests.clients.logs import ClaudeLog, text
from tests.formats.reading import faults, transcript_of
from tests.support import assistant, run, user, write


def test_replies_that_all_hang_from_the_prompt_are_warned_of():
    log = ClaudeLog()
    prompt = log.user("Go.")
    for number in range(4):
        log.call(number, parent=prompt)
        log.result(number)
    log.reply("Done.", parent=prompt)
    assert faults(transcript_of(log.bytes())) == [("stray-messages", 2)]
    assert "8 of 10 messages are outside the live context" in run("inspect", write(log.bytes())).err


def test_records_with_no_links_are_warned_of():
    log = ClaudeLog().work(2)
    assert faults(transcript_of([record | {"parentUuid": None} for record in log.records])) == [("stray-messages", 1)]


def rewound(log):
    log.user("Start again.", parent=log.records[5]["uuid"])


def compacted(log):
    log.compact("A summary.")


def cleared(log):
    log.user("Start again.", parent=None, sessionId="another")


def left_to_subagents(log):
    for record in log.records:
        record["isSidechain"] = True
    log.user("Start again.", parent=None)


@pytest.mark.parametrize("leave", [rewound, compacted, cleared, left_to_subagents])
def test_history_with_a_reason_is_not_warned_of(leave):
    log = ClaudeLog().work(6)
    leave(log)
    transcript = transcript_of(log.bytes(), history=True)
    assert len(transcript.history) > 2 * len(transcript.messages)
    assert faults(transcript) == []


@pytest.mark.parametrize(
    "links", [lambda n: {"id": f"e{n}", "parentId": None}, lambda n: {"id": "e"} if n == 5 else {}]
)
def test_pi_entries_on_no_branch_are_warned_of(links):
    messages = [user("Go."), assistant([text("Gone.")])] * 3
    entries = [{"type": "message", "message": message, **links(n)} for n, message in enumerate(messages)]
    header = {"type": "session", "version": 3, "id": "s", "cwd": "/"}
    assert faults(transcript_of([header, *entries])) == [("stray-messages", 2)]
