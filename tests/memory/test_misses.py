"""A search admits what it did not find, and never finds memcli's own output. All the transcripts are invented."""

import json
import os
from pathlib import Path

import pytest

import memcli
from memcli import recall
from memcli.errors import NotFoundError
from memcli.memory.archive import archive_cuts
from memcli.memory.cuts import FOLD, Cut, ref_of
from memcli.memory.store import Store
from tests.clients.logs import ClaudeLog
from tests.pruning.support import text_of, work
from tests.support import assistant, exchange, run, user, write

HISTORY = [
    user("We decided to use Postgres."),
    assistant("I will use the pool that we decided on."),
    assistant("The upgrade failed twice."),
]


def test_a_subject_that_occurs_nowhere_is_named_and_nothing_stands_in_for_it():
    write(HISTORY)
    done = run("recall", "did we decide to use Kubernetes?", "--json", status=1)
    assert (done.json["hits"], done.json["missing"], done.json["partial"]) == ([], ["Kubernetes"], False)
    assert 'Occurs nowhere: "Kubernetes".' in done.err


def test_words_of_asking_make_no_hit_unless_they_are_all_that_is_asked():
    path = write([HISTORY[0], *[assistant(f"Step {n}.") for n in range(3)], HISTORY[1]])
    assert [hit.line for hit in recall("did we decide to use postgres", path)] == [1]
    assert sorted(hit.line for hit in recall("what did we decide", path)) == [1, 5]


def test_in_a_long_history_common_words_do_not_make_up_for_a_missing_subject():
    chatter = [assistant(f"The upgrade of part {n} failed." if n % 20 == 0 else f"Part {n}.") for n in range(3000)]
    path = write([*chatter, assistant("The Postgres upgrade failed on a full disk.")])
    assert recall("why did the kubernetes upgrade fail", path) == []
    assert recall("why did the postgres upgrade fail so miserably", path)[0].line == 3001


def test_the_question_that_an_agent_is_looking_up_is_not_its_own_answer():
    def asking(*more):
        call = exchange("a", "recall", {"query": "kubernetes"}, "Nothing.", "I will look for Kubernetes.")
        write([*HISTORY, user("Did the Kubernetes upgrade fail?"), *more, call[0]])
        return run("recall", "kubernetes", "--json", status=None).json

    answer = asking()
    assert (answer["hits"], answer["missing"]) == ([], ["kubernetes"])
    long_turn = [message for n in range(15) for message in exchange(f"c{n}", "Bash", {"command": "ls"}, "a.py")]
    assert asking(*long_turn)["hits"]
    asking()
    os.utime("t.jsonl", (0, 0))
    Path("t.jsonl").rename("died.jsonl")
    assert recall("kubernetes")


def test_a_guess_is_owned_up_to_and_an_identifier_is_named_whole():
    write(HISTORY)
    done = run("recall", "postgers upgrade pool_zzq_qqz", "--json")
    assert (done.json["respelt"], done.json["missing"]) == ({"postgers": "Postgres"}, ["pool_zzq_qqz"])
    assert 'Occurs nowhere: "postgers". It was taken for "Postgres".' in done.err
    assert run("recall", "postgres upgrade").err == ""


@pytest.mark.parametrize(
    ("tool", "arguments", "is_own"),
    [
        ("mcp__plugin_memcli_memcli__recall", {"query": "window"}, True),
        ("mcp__memcli__show", {"ref": "window"}, True),
        ("recall", {"query": "window"}, True),
        ("mcp__memcli__remember", {"text": "window"}, True),
        ("Bash", {"command": "cd app && memcli recall 'window; size' 2>&1 | head -20"}, True),
        ("exec_command", {"cmd": "/opt/bin/python -P -m memcli recall window"}, True),
        ("exec", {"code": 'text(await tools.mcp__memcli__recall({query: "window"}))'}, True),
        ("exec", {"code": 'text(await tools.exec_command({cmd: "memcli recall window"}))'}, True),
        ("exec", {"code": 'tools.mcp__memcli__recall({query: "window"}); tools.exec_command({cmd: "ls"})'}, False),
        ("mcp__notes__recall", {"query": "window"}, False),
        ("Bash", {"command": "memcli recall window && make"}, False),
        ("Bash", {"command": "grep -r 'memcli recall window' docs"}, False),
    ],
)
def test_a_call_that_only_asks_memcli_is_no_hit_nor_is_its_result(tool, arguments, is_own):
    call, result = exchange("a", tool, arguments, "The window is 45 seconds.")
    path = write([user("Go"), call])
    recall("window", path)
    with path.open("a") as file:
        file.writelines(json.dumps(message) + "\n" for message in (result, assistant("The window is 90 seconds.")))
    shown = "".join(hit.text for hit in recall("window", path))
    assert ("90 seconds" in shown, "45 seconds" in shown) == (True, not is_own)
    assert (recall("window", path, kind="call") == []) == is_own


@pytest.mark.parametrize(
    "opening",
    ["Earlier in this session, word for word, oldest first.", "Notes from earlier work, with their dates. The user's"],
)
def test_an_injected_brief_is_no_hit_but_one_that_the_user_pasted_is(opening):
    brief = f"{opening}\n- The window is 45 seconds."
    log = ClaudeLog()
    log.attach("hook_success", hookEvent="SessionStart", content=brief)
    log.user(f"<system-reminder>\nSessionStart:startup hook success: {brief}\n</system-reminder>", isMeta=True)
    log.user("Go.")
    assert recall("window", write(log.bytes())) == []
    assert recall("window", write([{"role": "developer", "content": brief}, user("Go.")])) == []
    assert [hit.role for hit in recall("window", write([user(f"Is this right? {brief}")]))] == ["user"]


def test_a_prunes_notes_are_no_hits():
    pruned = memcli.prune(work(12, 400), budget=300)
    assert "steps removed" in text_of(pruned)
    assert recall("steps removed", write(pruned.messages)) == []


def test_an_archived_result_of_recall_is_no_hit():
    cuts = [
        ("window 45", "result", "tool", "recall"),
        ("[memcli notice] window 60", "notice", "user"),
        ("window 90", "reply"),
    ]
    archive_cuts(Store.default(), [Cut(text, ref_of(text), *labels) for text, *labels in cuts])
    assert [hit.text for hit in recall("window")] == ["window 90"]


def test_the_librarys_show_does_not_deny_what_has_expired():
    listing = json.dumps({"texts": [["Bash result", ref_of("The kiln is hot.")]]})
    archive_cuts(Store.default(), [Cut(listing, ref_of(listing), FOLD)])
    with pytest.raises(NotFoundError, match="has expired"):
        memcli.show(ref_of(listing), grep="kiln")


@pytest.mark.parametrize(("command", "is_hit"), [("memcli recall window", False), ("grep window notes", True)])
def test_what_a_shell_asked_of_memcli_is_no_hit_once_a_prune_has_archived_it(command, is_hit):
    request, *rest = work(12, 400)
    lookup = exchange("a", "Bash", {"command": command}, "The window is 45 seconds.\n" * 300)
    memcli.prune([request, *lookup, *rest], budget=300, archive=True)
    assert bool(recall("window")) == is_hit
