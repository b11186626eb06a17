"""Pruned sessions resume in the real clients. They exit 0 after losing history, so the request is what counts."""

import json

import pytest

import memcli
from tests.clients.logs import SESSION_ID, ClaudeLog, CodexLog, PiLog
from tests.clients.oddities import words
from tests.clients.recording import record, reply, session_id, shell
from tests.clients.requests import broken_rules, differences, pieces, size
from tests.clients.sandbox import Claude, Codex, Pi
from tests.support import run

LOGS = {Claude: ClaudeLog, Codex: CodexLog, Pi: PiLog}
FULL = {Claude: 990_000, Codex: 265_000, Pi: 190_000}
"""A prompt size at which each client compacts."""


@pytest.fixture
def sandbox(tmp_path, monkeypatch):
    def make(client):
        box = client(tmp_path / "box")
        for name in box.env.keys() & {"CLAUDE_CONFIG_DIR", "CODEX_HOME", "PI_CODING_AGENT_DIR"}:
            monkeypatch.setenv(name, box.env[name])
        return box

    return make


def prune(path, *options):
    """The copy, and the command that resumes it."""
    before = set(path.parent.iterdir())
    command = run("prune", path, "--resumable", *options).out.strip()
    (copy,) = set(path.parent.iterdir()) - before
    return copy, command


def resume(box, path, command):
    """The one request that the command causes, which has to be the live context of `path` and to be valid."""
    transcript = memcli.load(path)
    done = box.obey(command)
    assert (done.status, len(done.requests)) == (0, 1), done.err
    assert memcli.load(path).compactions == transcript.compactions
    (request,) = done.requests
    assert [*differences(transcript, request), *broken_rules(request)] == []
    return request


@pytest.mark.parametrize("client", LOGS)
def test_a_recorded_session(sandbox, client):
    box = sandbox(client)
    original = record(box)
    recorded = original.read_bytes()
    requests = []
    for strategy in ("mask-observations:keep_last_n=1", "summarize:keep_last_n=1"):
        copy, command = prune(original, "--strategy", strategy)
        pruned = copy.read_bytes()
        requests.append(resume(box, copy, command))
        added = copy.read_bytes().removeprefix(pruned)
        assert b"RESUME_PROMPT" in added
        assert run("restore", copy).data == recorded + added
    assert original.read_bytes() == recorded

    (whole,) = box.turn("RESUME_PROMPT", session_id(original)).requests
    for request in requests:
        assert size(request) < size(whole) - 10_000
        assert {"PROMPT_1", "PROMPT_3", "ANSWER_3"} <= set(words(piece.text for piece in pieces(request)))
        assert session_id(original) not in str(request.get("prompt_cache_key"))


@pytest.mark.parametrize("client", LOGS)
def test_stale_usage_does_not_make_the_client_compact(sandbox, client):
    box = sandbox(client)
    log = LOGS[client](box.work).work(prompt_tokens=FULL[client])
    if client is Claude:
        usage = log.records[-1]["message"]["usage"]
        usage["iterations"] = [{**usage, "type": "message", "cache_creation_input_tokens": 0}]
    if client is Pi:  # By default it does not compact less than 20,000 tokens.
        path = box.config / "settings.json"
        path.write_text(json.dumps(json.loads(path.read_bytes()) | {"compaction": {"keepRecentTokens": 500}}))
    original = box.install(log.bytes(), SESSION_ID)
    resume(box, *prune(original, "--budget", "20%"))
    box.turn("RESUME_PROMPT", SESSION_ID, ["--model", CodexLog.model] * (client is Codex))
    assert memcli.load(original).compactions, "the unpruned file should show that this usage causes a compaction"


@pytest.mark.parametrize("client", LOGS)
def test_a_file_that_is_not_in_the_clients_folder(sandbox, client):
    box = sandbox(client)
    box.work = box.work / "it's a $project"
    box.work.mkdir()
    original = box.work / "saved log.jsonl"
    original.write_bytes(LOGS[client](box.work).work().bytes())
    request = resume(box, *prune(original, "--budget", "30%"))
    assert "a $project" in str(request), "the client should have started in the project"


@pytest.mark.parametrize("client", [Claude, Pi])
def test_in_place(sandbox, client):
    box = sandbox(client)
    path = box.install(LOGS[client](box.work).work(prompt_tokens=FULL[client]).bytes(), SESSION_ID)
    run("prune", path, "--in-place", "--budget", "30%")
    transcript = memcli.load(path)
    (request,) = box.turn("RESUME_PROMPT", SESSION_ID).requests
    assert [*differences(transcript, request), *broken_rules(request)] == []
    assert b"memcli show" in path.read_bytes()
    assert box.sessions() == [path]


def test_records_that_a_compaction_preserved_are_pruned(sandbox):
    box = sandbox(Claude)
    log = ClaudeLog(box.work).work()
    log.compact("SUMMARY_1", [record["uuid"] for record in log.records[6:]])
    log.user("PROMPT_9")
    log.exchange("9a")
    log.reply("ANSWER_9")
    copy, command = prune(box.install(log.bytes(), SESSION_ID), "--strategy", "keep-last-n-steps:n=3")
    sent = words(piece.text for piece in pieces(resume(box, copy, command)))
    assert {"SUMMARY_1", "PROMPT_1", "ANSWER_2", "ANSWER_9"} <= set(sent)
    assert not {"PROMPT_0", "BODY_1a"} & set(sent)


def test_a_first_version_pi_file_that_ended_in_an_overflow(sandbox):
    box = sandbox(Pi)
    log = PiLog(box.work, version=1).work()
    log.compact("SUMMARY_1", 7)
    log.user("PROMPT_9")
    log.reply(stop="error", errorMessage="prompt is too long: 201000 tokens > 200000 maximum")
    original = box.install(log.bytes(), SESSION_ID)
    copy, command = prune(original, "--strategy", "keep-last-n-steps:n=1")
    sent = words(piece.text for piece in pieces(resume(box, copy, command)))
    assert sent[:2] == ["SUMMARY_1", "PROMPT_1"]
    assert run("restore", copy).data.startswith(log.bytes())


def test_a_codex_fork(sandbox):
    box = sandbox(Codex)
    parent = record(box)
    script = [reply(shell(box, "cat beta.txt")), reply(shell(box, "true")), reply({"text": "ANSWER_4"})]
    box.run(["codex", "exec", "--skip-git-repo-check", "fork", session_id(parent), "PROMPT_4"], script=script)
    (fork,) = set(box.sessions()) - {parent}
    copy, command = prune(fork, "--strategy", "keep-last-n-steps:n=1")
    assert b"memcli show" in copy.read_bytes()
    assert "ALPHA_BODY" in str(resume(box, copy, command))
