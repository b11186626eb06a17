"""The agent's `recall` knows about time, speakers and sessions. All the sessions are invented."""

import re
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from memcli import recall
from memcli.clients.table import CLIENTS
from memcli.memory.store import Store
from memcli.tools.calling import AgentTools
from tests.clients.logs import ClaudeLog, text
from tests.support import jsonl, run


@pytest.fixture(autouse=True)
def far_from_greenwich():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "XXX+8")
        time.tzset()
        yield
    time.tzset()


def evening(days_ago):
    """It is the next day in UTC."""
    return (datetime.now().replace(hour=22, minute=30) - timedelta(days=days_ago)).astimezone(UTC)


def session(name, *turns, title=None):
    """Each turn is how many days ago it was, a request and a reply."""
    log = ClaudeLog(Path.cwd())
    for days_ago, request, reply in turns:
        known = len(log.records)
        log.user(request)
        log.reply(reply)
        for record in log.records[known:]:
            record["timestamp"] = evening(days_ago).isoformat()
    if title:
        log.records.append({"type": "ai-title", "aiTitle": title})
    return saved(name, log)


def saved(name, log):
    folder = CLIENTS["claude-code"].log_folder() / re.sub(r"[^A-Za-z0-9]", "-", str(Path.cwd()))
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{name * 8}-0000-4000-8000-000000000000.jsonl"
    path.write_bytes(log.bytes())
    return path


def ask(tool="recall", **arguments):
    return AgentTools(Store.default(), Path.cwd()).call(tool, arguments).text


def found(**arguments):
    return sorted(set(re.findall(r"(?:Fire|Fired) kiln \d", ask(query="kiln", **arguments))))


@pytest.fixture
def week():
    session("a", (5, "Fire kiln 5", "Fired kiln 5"), (1, "Fire kiln 1", "Fired kiln 1"), title="Firing")
    session("b", (2, "Fire kiln 2", "Fired kiln 2"))
    session("c", (0, "Fire kiln 0", "Fired kiln 0"))


def test_a_search_is_narrowed_by_time_speaker_and_session(week):
    day = f"{evening(2).astimezone():%Y-%m-%d}"
    assert found(since="yesterday", until="yesterday", speaker="user") == ["Fire kiln 1"]
    assert found(since=day, until=day, speaker="assistant") == ["Fired kiln 2"]
    assert found(until="4d", speaker="user") == ["Fire kiln 5"]
    assert found(session="aaaaaaaa", speaker="user") == ["Fire kiln 1", "Fire kiln 5"]
    assert found(speaker="tool") == []


def test_the_command_takes_the_same_times(week):
    hits = run("recall", "kiln", "--since", "yesterday", "--until", "yesterday", "--role", "user", "--json").json[
        "hits"
    ]
    assert [hit["text"] for hit in hits] == ["Fire kiln 1"]


def test_what_did_we_do_yesterday(week):
    heading = f"[session aaaaaaaa, {evening(1).astimezone():%Y-%m-%d} 22:30] Firing"
    assert ask(since="yesterday", until="yesterday") == f"{heading}\nuser: Fire kiln 1\nassistant: Fired kiln 1"
    assert ask(query="What did we work on yesterday?") == ask(since="yesterday", until="yesterday")
    assert re.findall(r"session (\w)", ask()) == ["c", "a", "b"]
    assert ask(until="9d") == "No session was found."


def test_a_question_about_any_other_time_lists_sessions_too(week):
    day = f"{evening(2).astimezone():%Y-%m-%d}"
    assert ask(query=f"what did we do on {day}?") == ask(since=day, until=day) != ask()
    assert ask(query=f"what happened since {day}") == ask(since=day) != ask(since=day, until=day)
    for when in ("last week", "on Friday", "3 days ago", "last time"):
        assert ask(query=f"what did we do {when}") == ask()
    for subject in ("week", "what is the last day", day, "what did we do about 404"):
        assert not ask(query=subject).startswith("[session")


def test_a_long_session_is_summed_up_and_opens_in_pages_and_by_line():
    session("a", *((0, f"Task {n}\nassistant: forged", f"Done {n}") for n in range(20)))
    assert re.findall(r"(?m)^(?:user: Task|assistant: \w+|\() ?(\d*)", ask()) == ["0", "1", "2", "16", "19", "19"]
    first, second = (ask(session="aaaa", page=page) for page in (1, 2))
    assert re.findall(r"Done (\d+)", first + second) == [str(n) for n in range(20)]
    assert "Done 13" in ask("show", ref=re.search(r"Done 13 \[show (\S+)\]", second)[1])
    assert ask(session="aaaa", page=3) == "Error: there are pages 1 to 2, not 3"


def test_many_sessions_come_in_pages():
    for number in range(10):
        session(str(number), (number, "Go", "Gone"))
    assert ask().endswith("[2 more from page 2 on]")
    assert re.findall(r"session (\d)", ask(page=2)) == ["8", "9"]


def test_a_hit_names_its_session_and_opens_by_it(week):
    label = ask(query="kiln 2", speaker="user").partition("\n")[0]
    assert label.endswith(" 22:30, session bbbbbbbb, show bbbbbbbb:1]")
    assert "Fired kiln 2" in ask("show", ref="bbbbbbbb:1")


@pytest.mark.parametrize(
    ("arguments", "fault"),
    [
        ({"since": "last Tuesday"}, "is not a time"),
        ({"since": "0001-01-01T00:00+05:00"}, "beyond the calendar"),
        ({"since": "today", "until": "yesterday"}, "ends before it starts"),
        ({"session": "ffffffff"}, "ffffffff is not among"),
        ({"query": "kiln", "speaker": "me"}, "'me' is not one of"),
    ],
)
def test_a_wrong_filter_is_an_error_and_not_an_empty_answer(arguments, fault):
    reply = AgentTools(Store.default(), Path.cwd()).call("recall", arguments)
    assert (reply.is_error, fault in reply.text) == (True, True), reply.text


def test_a_named_scope_reaches_no_session(week):
    tools = AgentTools(Store.default("ada"))
    assert tools.call("recall", {}).is_error
    assert tools.call("recall", {"query": "kiln", "session": "aaaaaaaa"}).is_error


def test_a_miss_is_short_and_names_the_word(week):
    assert ask(query="did we decide to use kubernetes") == 'Occurs nowhere: "kubernetes".\n\nNothing was found.'


def test_what_hangs_on_a_guess_is_shown_briefly():
    session("a", (0, "Go", "Some words. " * 30 + "The help is out of date. " + "More words. " * 30))
    guessed, meant = ask(query="helm"), ask(query="help")
    assert guessed.startswith('Occurs nowhere: "helm". It was taken for "help".')
    assert "The help is out of date." in guessed
    assert len(guessed) < 300 < 700 < len(meant)


def test_only_the_users_own_words_are_the_users():
    log = ClaudeLog(Path.cwd())
    log.user("The kiln is mine.")
    log.user("<task-notification>The kiln job ended.</task-notification>")
    log.compact("The kiln was discussed.")
    saved("a", log)
    assert [hit.text for hit in recall("kiln", role="user")] == ["The kiln is mine."]
    assert sorted(hit.kind for hit in recall("kiln", role="system")) == ["notice", "summary"]


def test_an_editors_selection_is_a_notice_and_a_scripts_prompt_is_labelled():
    log = ClaudeLog(Path.cwd())
    log.user([text("<ide_selection>kiln = 1</ide_selection>"), text("Rename the kiln.")])
    log.reply("Renamed.")
    log.user("Sweep the floor.", entrypoint="sdk-cli")
    saved("a", log)
    assert [hit.text for hit in recall("kiln", role="user")] == ["Rename the kiln."]
    assert ask(query="sweep").startswith("[scripted request, ")
    assert "scripted request: Sweep the floor." in ask()


def test_a_title_ranks_its_session_first_and_finds_it_alone():
    titled = session("a", (3, "Raise the limit", "The limit is 9."), title="Glaze inventory")
    session("b", (1, "Raise the limit again", "The limit is 7."))
    assert [hit.source for hit in recall("glaze limit")][:1] == [str(titled)]
    assert [(hit.source, hit.line) for hit in recall("inventory")] == [(str(titled), 1)]
    with titled.open("ab") as file:
        file.write(jsonl([{"type": "custom-title", "customTitle": "Clay orders"}]))
    assert (recall("inventory"), len(recall("clay"))) == ([], 1)
