"""One Pruner for many users, and turns that go on when something fails."""

import asyncio
import contextvars
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import memcli
from memcli import Pruner
from memcli.loop import outage
from memcli.memory import postgres_server
from tests.library.support import REF, faults, histories, size
from tests.loop.support import Chat
from tests.pruning.support import log
from tests.support import assistant, exchange, user


def whole(turns, name="job"):
    return list(histories(turns, name))[-1]


def test_the_cuts_and_the_tools_follow_the_scope_of_the_call():
    pruner = Pruner(3000)
    recall, show = pruner.tools
    sent = pruner(whole(14, "kiln"), scope="ada")
    ref = REF.search(json.dumps(sent))[1]
    assert "kiln" in show(ref)
    pruner(whole(14, "loom"), scope="bob")
    assert ("nothing is archived" in show(ref), "kiln3" in recall("kiln"), "loom" in recall("loom")) == (
        True,
        False,
        True,
    )
    assert pruner(whole(14, "kiln"), scope="bob") == sent
    assert "kiln" in show(ref)
    pruner([user("Hello.")])
    assert "nothing is archived" in show(ref)


def test_threads_and_tasks_each_keep_their_own_scope():
    pruner = Pruner("100k", facts=True)
    remember = pruner.tools[2]

    def serve(name):
        pruner([user("Hello.")], scope=name)
        remember(f"Is called {name}.")

    async def serve_async(name):
        await pruner.acall([user("Hello.")], scope=name)
        await asyncio.sleep(0)
        remember(f"Is called {name}.")

    async def main():
        await asyncio.gather(*map(serve_async, "efgh"))

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(serve, "abcd"))
    asyncio.run(main())
    for name in "abcdefgh":
        assert [fact.text for fact in memcli.Facts(name).current()] == [f"Is called {name}."]


def test_with_facts_a_call_that_leaves_out_its_user_is_refused():
    pruner, history = Pruner("100k", facts=True), [user("My card ends in 4242.")]
    pruner(history, scope="ada")
    for call in (pruner, pruner.record):
        with pytest.raises(memcli.UsageError, match="each call needs a scope"):
            call(history)
    assert pruner.for_scope("ada")(history) == history
    assert pruner.flush(30)
    assert not memcli.recall("4242")


def test_tools_that_cannot_tell_whose_they_are_serve_nobody():
    pruner = Pruner("100k", facts=True)
    remember = pruner.tools[2]
    contextvars.copy_context().run(pruner, [user("Hello.")], scope="ada")
    assert "for_scope" in remember("Likes tea.")
    pruner([user("Hello.")], scope="ada")
    contextvars.copy_context().run(pruner, [user("Hello.")], scope="bob")
    assert "for_scope" in remember("Likes tea.")
    assert pruner.for_scope("bob").tools[2]("Likes tea.").startswith("Noted")
    assert [len(memcli.Facts(name).current()) for name in (None, "ada", "bob")] == [0, 0, 1]


def test_stats_and_the_callback_tell_of_each_prune(caplog):
    events = []
    pruner = Pruner(4000, on_prune=lambda event: events.append(event) or 1 / 0)
    for history in histories(30):
        pruner.for_scope("ada")(history)
    assert len(events) > 1
    assert {(event.scope, event.is_repeat) for event in events} == {("ada", False)}
    assert all(event.tokens_before > 4000 > event.tokens_after == event.report["tokens_after"] for event in events)
    assert pruner.stats == (30, len(events), sum(event.tokens_before - event.tokens_after for event in events))
    assert "on_prune failed" in caplog.text

    repeats = []

    async def note(event):
        repeats.append(event.is_repeat)

    asyncio.run(Pruner(4000, on_prune=note).acall([*history, assistant("Done.")], scope="ada"))
    assert repeats == [True] * len(events)


def test_what_is_sent_beside_the_list_counts():
    prompt, tools = log("rule", 80), [{"name": "run", "description": log("use", 20)}]
    pruner, beside = Pruner(4000), size([user(prompt), user(json.dumps(tools[0]))]) - 8
    sizes = [size(pruner(history, beside=[prompt, *tools])) for history in histories(20)]
    assert 3400 < max(sizes) + beside <= 4000
    assert pruner(whole(20), beside=[f"{prompt} It is noon.", *tools]) == pruner(whole(20), beside=[prompt, *tools])
    with pytest.raises(memcli.BudgetError, match="sent beside the messages"):
        pruner(whole(2), beside=log("rule", 400))


@pytest.mark.parametrize("lines", [400, 235], ids=["over the maximum", "just under it"])
def test_a_first_message_that_fills_the_context_is_excerpted_once_the_user_has_gone_on(lines):
    pasted = f"Please read this.\n{log('pasted', lines)}\nWhat is wrong?"
    pruner, history = Pruner(4000, scope="ada"), [user(pasted), user("Sorry. Just run the jobs.")]
    for number in range(20):
        history += exchange(f"c{number}", "run", {}, log(f"job{number}", 25))
        sent = pruner(history)
        assert size(sent) <= 4000
    assert (faults(sent), pruner.stats.prunes < 6) == ([], True)
    assert sent[0]["content"].startswith("Please read this.") and "What is wrong?" in sent[0]["content"]
    assert memcli.show(REF.search(sent[0]["content"])[1], scope="ada") == pasted


def test_a_first_message_that_is_pinned_stays_whole():
    with pytest.raises(memcli.BudgetError):
        Pruner(4000, pin="^0 ")([user(f"0 {log('pasted', 400)}"), assistant("Read."), user("Go on.")])


def test_a_folder_that_cannot_be_written_is_named_at_the_start_and_best_effort_goes_on(monkeypatch):
    Path("file").touch()
    monkeypatch.setenv("MEMCLI_HOME", str(Path("file/store").absolute()))
    with pytest.warns(RuntimeWarning, match="cannot write"):
        strict, lenient = Pruner(3000), Pruner(3000, best_effort=True, facts=True, summarizer=lambda prompt: "Fine.")
    with pytest.raises(memcli.StoreError):
        strict(whole(14))
    with pytest.warns(RuntimeWarning, match="without the archive"):
        assert lenient(whole(14)) == Pruner(3000, archive=False)(whole(14))


@pytest.mark.slow
def test_a_server_that_is_down(shared_store, monkeypatch):
    monkeypatch.setattr(postgres_server, "OUTAGE_SECONDS", 0.2)
    monkeypatch.setattr(outage, "_PAUSE_SECONDS", 0)
    memcli.Facts("ada").remember("Her member number is 4471.", pinned=True)
    chat = Chat(Pruner(3000, facts=True, best_effort=True))
    chat.say("Hello.")
    chat.pruner.flush()
    shared_store.server.stop()
    with pytest.raises(memcli.StoreError):
        Pruner(3000)
    with pytest.warns(RuntimeWarning, match="without the archive"):
        late = Pruner(3000, best_effort=True)
        chat.say("My boat is in Narvik.")
        assert not REF.search(json.dumps(late(whole(14), scope="ada")))
    shared_store.server.start()
    chat.say("Go on.")
    assert "My boat is in Narvik." in chat.pruner.for_scope("ada").tools[0]("boat")
    assert REF.search(json.dumps(late(whole(30), scope="ada")))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_forked_amid_background_work_has_its_own():
    pruner = Pruner("100k", facts=True, extractor=lambda prompt: '{"text": "Was here."}')
    Chat(pruner).say("Hello.")
    if not (child := os.fork()):
        is_done = False
        try:
            Chat(pruner, "bob").say("Hello.")
            is_done = pruner.flush(30)
        finally:
            os._exit(not is_done)
    assert (os.waitpid(child, 0)[1], pruner.flush()) == (0, True)
    assert [len(memcli.Facts(name).current()) for name in ("ada", "bob")] == [1, 1]


def test_a_thread_serves_on_after_the_main_thread_has_ended():
    program = """
import threading, memcli
pruner = memcli.Pruner("100k", facts=True, extractor=lambda prompt: '{"text": "Lives in Oslo."}')
def serve():
    threading.main_thread().join()
    pruner([{"role": "user", "content": "I live in Oslo."}], scope="ada")
threading.Thread(target=serve).start()
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=60)
    assert (done.stderr, [fact.text for fact in memcli.Facts("ada").current()]) == ("", ["Lives in Oslo."])


def test_a_tool_that_is_given_an_unknown_argument_says_so():
    recall, show = Pruner("100k").tools
    assert recall(q="order").startswith("Error: `recall` takes query, page,")
    assert "missing a required argument: 'ref'" in show()
