"""What holds for Claude Code, Codex and pi logs alike."""

import copy
import shlex
from collections import namedtuple
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memcli.analysis.usage import billed
from memcli.clients.table import CLIENTS
from memcli.errors import NotTranscriptError
from memcli.jsonfile.document import Document
from memcli.jsonfile.source import Source
from memcli.jsonfile.values import at
from memcli.model import ActionStep
from memcli.reading import read
from tests.clients.editing import edited, live_words, note, records_of
from tests.clients.logs import SESSION_ID, ClaudeLog, CodexLog, PiLog
from tests.clients.oddities import ODDITIES
from tests.support import assistant, jsonl, run, user, write

FORMAT_NAMES = {ClaudeLog: "claude-code", CodexLog: "codex", PiLog: "pi"}
CASES = {f"{FORMAT_NAMES[kind]}-{name}": case for kind, cases in ODDITIES.items() for name, case in cases.items()}
each_oddity = pytest.mark.parametrize("oddity", CASES.values(), ids=CASES)
each_client = pytest.mark.parametrize("log_type", FORMAT_NAMES)


def parsed(data, format=None):
    return read(Document(Source.of_bytes(data, "t.jsonl")), format)


def refusal(transcript):
    return CLIENTS[transcript.format].resumer(transcript).refusal()


def prepare(transcript, *arguments, in_place):
    prepared = CLIENTS[transcript.format].resumer(transcript).prepare(*arguments, in_place=in_place)
    return namedtuple("Prepared", "source path command")(*prepared)


def resumable(transcript, prompt_tokens=1234, in_place=False):
    prepared = prepare(transcript, Path("t.jsonl"), prompt_tokens, in_place=in_place)
    return prepared, read(Document(prepared.source))


def without(transcript, step, *notes):
    start = transcript.messages.index(step.messages[0])
    kept = [message for message in transcript.messages if message not in step.messages]
    return [*kept[:start], *notes, *kept[start:]]


@each_oddity
def test_the_live_context_is_what_the_client_sends(oddity):
    transcript = parsed(oddity.log().bytes())
    assert (transcript.format, live_words(transcript)) == (FORMAT_NAMES[oddity.log_type], oddity.sent)


@each_oddity
def test_any_step_can_be_dropped_or_folded_with_nothing_else_changing(oddity):
    transcript = parsed(oddity.log().bytes())
    for step in transcript.steps[1:-1]:
        if all(message.record is not None for message in step.messages):
            role = "assistant" if isinstance(step, ActionStep) else "user"
            for messages in (without(transcript, step), without(transcript, step, note("DIGEST_1", role))):
                assert billed(edited(transcript, messages).requests) == billed(transcript.requests)


@each_oddity
def test_a_resumable_copy_has_a_new_id_and_the_same_context_and_bill(oddity):
    transcript = parsed(oddity.log().bytes())
    prepared, after = resumable(transcript)
    assert after.session.id in prepared.path.name
    assert SESSION_ID not in str(records_of(after))
    assert (live_words(after), billed(after.requests)) == (oddity.sent, billed(transcript.requests))


def places(value, path=()):
    for key, item in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        yield (*path, key)
        yield from places(item, (*path, key))


@settings(max_examples=400)
@given(st.sampled_from(list(CASES.values())), st.data())
def test_any_type_in_any_field_is_survived(oddity, data):
    records = oddity.log().records
    path = data.draw(st.sampled_from(list(places(records))))
    value = data.draw(st.sampled_from([None, True, -1, 1.5, "", "x", [], [[]], [{}], ["x"], {}, {"type": []}]))
    at(records, path[:-1])[path[-1]] = copy.deepcopy(value)
    with suppress(NotTranscriptError):
        transcript = parsed(jsonl(records), FORMAT_NAMES[oddity.log_type])
        if not refusal(transcript):
            assert live_words(resumable(transcript)[1]) == live_words(transcript)


@each_client
def test_the_estimate_replaces_the_last_usage_however_often_it_is_written(log_type):
    transcript = parsed(log_type().work(prompt_tokens=150_000).bytes())
    _, twice = resumable(resumable(transcript)[1], 777)
    assert twice.requests[-1] == transcript.requests[-1]._replace(estimate=777)
    assert twice.requests[:-1] == transcript.requests[:-1]


def test_an_estimate_reaches_a_codex_count_that_was_logged_twice():
    log = CodexLog().work(1)
    log.records.append(log.records[-1])
    assert [request.estimate for request in resumable(parsed(log.bytes()))[1].requests] == [None, None, 1234]


@each_client
def test_an_estimate_is_never_zero_nor_out_of_all_proportion(log_type):
    transcript = parsed(log_type().work(1).bytes())
    low, high = (resumable(transcript, tokens)[1].requests[-1].estimate for tokens in (0, 990_000))
    assert low == 1
    assert 50_000 < high < 60_000


@each_client
def test_a_session_id_that_the_model_saw_is_left_alone(log_type):
    log = log_type()
    log.user(SESSION_ID)
    log.exchange("1", SESSION_ID)
    assert [message.text for message in resumable(parsed(log.bytes()))[1].messages].count(SESSION_ID) == 2


@each_client
def test_a_copy_has_one_record_a_line_and_opens_with_one(log_type):
    data = log_type().work(1).bytes()
    untidy = b"\xef\xbb\xbf// note\r\n" + data.replace(b"}\n{", b"}{", 2).replace(b"\n", b"\r\n") + b'{"torn'
    source = resumable(parsed(untidy))[0].source
    lines = source.read(0, source.size).split(b"\n")
    assert (lines[0][:1], lines[1], lines[-2:]) == (b"{", b"// note", [b'{"torn', b""])
    assert len(lines) == data.count(b"\n") + 3


def test_a_replayed_branch_that_claude_code_would_merge_in_is_left_out_of_a_copy():
    log = ClaudeLog()
    for _ in range(2):
        log.user("P_1", parent=None)
        log.reply("A_1", "m")
    assert [record["type"] for record in records_of(resumable(parsed(log.bytes()))[1])] == ["user", "user", "assistant"]


@each_client
def test_nothing_in_a_log_can_become_shell_syntax(log_type, scratch):
    project = scratch / "a b'; $(touch x)"
    project.mkdir()
    log = log_type(project).work(1)
    prepared = prepare(parsed(log.bytes().replace(b"gpt-5.5", b"; touch y")), project / "t.jsonl", 1, in_place=False)
    arguments = shlex.split(prepared.command)
    assert str(prepared.path) in arguments
    assert "touch" not in arguments


@pytest.mark.parametrize("log_type", [ClaudeLog, PiLog])
def test_in_place_keeps_the_id_and_the_path(log_type):
    prepared, after = resumable(parsed(log_type().work(1).bytes()), in_place=True)
    assert (prepared.path, after.session.id, after.requests[-1].estimate) == (Path("t.jsonl"), SESSION_ID, 1234)


def test_refusals_give_the_reason():
    subagent = ClaudeLog()
    subagent.user("P_1", isSidechain=True)
    chat = write([user("Hello."), assistant("Hello.")])
    assert "subagent" in refusal(parsed(subagent.bytes()))
    assert "session_meta" in refusal(parsed(jsonl(CodexLog().work(1).records[1:])))
    assert "`session` record" in refusal(parsed(jsonl(PiLog().work(1).records[1:])))
    assert "only a client's own log" in run("prune", chat, "--resumable", status=2).err
    run("prune", chat, "--in-place")


def test_a_codex_file_is_not_edited_in_place():
    path = write(data := CodexLog().work().bytes())
    assert "byte offset" in run("prune", path, "--in-place", status=2).err
    assert path.read_bytes() == data
