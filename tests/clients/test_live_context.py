"""What memcli calls the live context is what the real clients send."""

import pytest

import memcli
from tests.clients.editing import live_words
from tests.clients.logs import SESSION_ID, ClaudeLog, CodexLog, PiLog
from tests.clients.oddities import ODDITIES, words
from tests.clients.recording import record, reply, session_id
from tests.clients.requests import differences, pieces
from tests.clients.sandbox import Claude, Codex, Pi

CASES = [
    pytest.param(client, oddity, id=f"{client.name}-{name}")
    for client, log_type in ((Claude, ClaudeLog), (Codex, CodexLog), (Pi, PiLog))
    for name, oddity in ODDITIES[log_type].items()
]


def sent_words(request):
    return words(piece.text for piece in pieces(request))


@pytest.mark.parametrize(("client", "oddity"), CASES)
def test_oddity(tmp_path, client, oddity):
    box = client(tmp_path / "box")
    box.install(oddity.log(box.work).bytes(), SESSION_ID)
    (request,) = box.turn("Go on.", SESSION_ID, ["--model", CodexLog.model] * (client is Codex)).requests
    assert sent_words(request) == oddity.sent


@pytest.mark.parametrize("client", [Claude, Codex])
def test_a_session_that_the_client_compacted_itself(tmp_path, client):
    box = client(tmp_path / "box")
    path = record(box, last_input_tokens=990_000)
    script = [reply({"text": "<summary>SUMMARY_1</summary>"})]
    box.turn("PROMPT_4", session_id(path), script=script)
    transcript = memcli.load(path)
    assert len(transcript.compactions) == 1

    (request,) = box.turn("Go on.", session_id(path)).requests
    assert list(differences(transcript, request)) == []
    assert sent_words(request) == live_words(transcript)


def test_a_codex_fork_inherits_its_parents_history(tmp_path, monkeypatch):
    box = Codex(tmp_path / "box")
    monkeypatch.setenv("CODEX_HOME", str(box.config))
    parent = record(box)
    box.run(["codex", "exec", "--skip-git-repo-check", "fork", session_id(parent), "FORKED_1"])
    (fork,) = set(box.sessions()) - {parent}
    box.turn("LATER_1", session_id(parent))
    transcript = memcli.load(fork)

    (request,) = box.turn("Go on.", session_id(fork)).requests
    assert {"PROMPT_1", "FORKED_1"} <= set(live_words(transcript))
    assert sent_words(request) == live_words(transcript)
