import asyncio
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import memcli
from memcli import Facts, Pruner
from memcli.loop import keeping, memory
from memcli.memory import memos
from tests.loop.support import Chat, Mover, parts_of
from tests.support import assistant, exchange, user


def texts(scope="ada"):
    return [fact.text for fact in Facts(scope).current()]


def learn(text, extractor):
    chat = Chat(Pruner("100k", facts=True, extractor=extractor))
    chat.say(text)
    assert chat.pruner.flush()
    return chat


def test_it_adds_replaces_and_withdraws_and_history_is_kept(any_store):
    learn("I live in Berlin.", Mover())
    assert "Lives in Berlin." in Chat(Pruner("100k", facts=True)).say("Take me home.")
    learn("I moved to Lisbon.", Mover())
    assert texts() == ["Lives in Lisbon."]
    notice = Chat(Pruner("100k", facts=True)).say("Take me home.")
    assert ("Lisbon" in notice, "Berlin" in notice, "not the user's own words" in notice) == (True, False, True)
    learn("I moved to Berlin.", Mover())
    learn("I moved to Lisbon.", Mover())
    assert texts() == ["Lives in Lisbon."]
    learn("I am a nomad now.", Mover())
    assert [fact.status for fact in Facts("ada").history()] == ["superseded"] * 4


def test_each_message_is_read_once_whichever_server_is_asked_and_however_often(any_store):
    extractor = Mover()
    servers = [Pruner("100k", facts=True, extractor=extractor) for _ in range(3)]
    history = []
    for number, text in enumerate(["I live in Berlin.", "Book Oslo.", "I moved to Lisbon.", "Thanks."]):
        history = [*history, user(text)]
        with ThreadPoolExecutor(3) as pool:
            sent = list(pool.map(lambda server, history=history: server(history, scope="ada"), servers))
        servers[0].flush()
        assert sent == [servers[1](history, scope="ada")] * 3
        history.append(assistant(f"Reply {number}."))
    servers[0].flush()
    read = [message["text"] for prompt in extractor.prompts for message in list(parts_of(prompt))[1]]
    assert read == [message["content"] for message in history[:-1]]
    assert texts() == ["Lives in Lisbon."]


@pytest.mark.parametrize("stage", ["_begin_life", "_facts"])
def test_a_server_that_is_held_up_joins_the_conversation_that_began_meanwhile(stage, monkeypatch):
    slow, quick = (Pruner("100k", facts=True, extractor=Mover()) for _ in range(2))
    history, real, uncached_facts = [user("I live in Berlin.")], getattr(memory, stage), memory._facts.__wrapped__

    def after_the_other_server(*arguments):
        monkeypatch.setattr(memory, stage, real)
        assert quick(history, scope="ada") == history
        assert quick.flush(30)
        return uncached_facts(*arguments) if stage == "_facts" else real(*arguments)

    monkeypatch.setattr(memory, stage, after_the_other_server)
    assert slow(history, scope="ada") == history
    assert slow.flush(30)
    assert quick(history, scope="ada") == history


def test_it_reads_no_tools_text_and_no_notice():
    extractor = Mover()
    Facts("ada").remember("Her member number is 4471.", pinned=True)
    pruner = Pruner("100k", facts=True, extractor=extractor, scope="ada")
    pruner([{"role": "system", "content": "SECRET"}, user("Look."), *exchange("c", "get", {}, "SECRET"), user("And?")])
    pruner([user("Go."), assistant("Action: get\nAction Input: page"), user("Observation: SECRET"), user("Well?")])
    pruner([user("<system-reminder>SECRET</system-reminder> Proceed.")])
    pruner.flush()
    said = json.dumps([list(parts_of(prompt))[1] for prompt in extractor.prompts])
    assert [word in said for word in ("And?", "Well?", "Proceed.", "SECRET", "4471")] == [True] * 3 + [False] * 2


def test_it_never_delays_a_turn():
    may_answer = threading.Event()
    pruner = Pruner("100k", facts=True, extractor=lambda prompt: may_answer.wait(60) and Mover()(prompt))
    chat = Chat(pruner)
    chat.say("I live in Berlin.")
    chat.say("I moved to Lisbon.")
    assert (pruner.flush(0.01), texts()) == (False, [])
    may_answer.set()
    assert (pruner.flush(), texts()) == (True, ["Lives in Lisbon."])


def test_what_it_failed_on_comes_again_with_the_next_request(caplog):
    prompts = []

    def extractor(prompt):
        prompts.append(prompt)
        return "I would rather not." if len(prompts) > 1 else 1 / 0

    chat = learn("I live in Berlin.", extractor)
    for text in ("Go on.", "And on."):
        chat.say(text)
        chat.pruner.flush()
    assert ["Berlin" in prompt for prompt in prompts] == [True, True, False]
    assert ("ZeroDivisionError" in caplog.text, "I would rather not." in caplog.text) == (True, True)


@pytest.mark.parametrize(
    "reply",
    [
        '```json\n[\n {"text": "Owns a cat.", "tags": ["pet"]}\n]\n```',
        'Here you are:\n{\n "text": "Owns a cat.",\n "tags": ["pet"],\n "kind": "animal"\n}',
        '{"text": 5}\n{"text": "Owns a cat.", "replaces": 99}\n{"withdraw": "#98"}\n{"text": "owns a cat"}',
        '{"text": "Her password is hunter2hunter2."}\n{"text": "Owns a cat.", "pinned": true, "source": null}',
    ],
)
def test_a_models_untidy_reply(reply):
    learn("Hello.", lambda prompt: reply)
    assert [(fact.text, fact.pinned, fact.source) for fact in Facts("ada").current()] == [
        ("Owns a cat.", False, "conversation")
    ]


def test_it_ends_a_stored_fact_but_no_pinned_one_no_stored_constraint_and_none_of_anothers():
    facts = Facts("ada")
    city = facts.remember("Lives in Berlin.", key="city")
    fixed = [facts.remember("Is a guest.", key="plan", pinned=True), facts.remember("No refunds.", kind="constraint")]
    other = Facts("bob").remember("Lives in Rome.")
    changes = [{"withdraw": fact.id} for fact in (*fixed, other)]
    changes += [{"text": "Is the owner.", "key": "plan"}, {"text": "Lives in Lisbon.", "replaces": city.id}]
    learn("Hello.", lambda prompt: json.dumps(changes))
    assert (texts(), texts("bob")) == (["Is a guest.", "No refunds.", "Lives in Lisbon."], ["Lives in Rome."])
    assert [fact.text for fact in facts.history("city")] == ["Lives in Berlin.", "Lives in Lisbon."]


def test_it_does_not_bring_back_what_was_forgotten():
    learn("I live in Berlin.", Mover())
    Facts("ada").forget("Lives in Berlin.")
    learn("I moved to Berlin.", Mover())
    assert texts() == []


def test_a_long_history_is_read_in_order_in_several_prompts():
    extractor, history = Mover(), []
    for number in range(12):
        history += [user(f"Part {number}. " + "word " * 5000), assistant("Noted.")]
    pruner = Pruner("500k", facts=True, extractor=extractor, scope="ada")
    pruner([*history, user("I live in Berlin.")])
    pruner.flush()
    assert 2 < len(extractor.prompts) < 6
    assert max(map(len, extractor.prompts)) < 35_000
    assert ["".join(extractor.prompts).count(f"Part {number}.") for number in range(12)] == [1] * 12
    assert texts() == ["Lives in Berlin."]


def test_an_async_extractor_runs_on_the_callers_loop_and_outlives_it():
    loops = []

    async def extractor(prompt):
        loops.append(asyncio.get_running_loop())
        if "Lisbon" in prompt and len(loops) == 2:
            await asyncio.Event().wait()
        return Mover()(prompt)

    pruner = Pruner("100k", facts=True, extractor=extractor, scope="ada")

    async def main():
        await pruner.acall([user("I live in Berlin.")])
        with pytest.raises(memcli.UsageError, match="to_thread"):
            pruner.flush()
        await asyncio.to_thread(pruner.flush)
        assert (loops, texts()) == ([asyncio.get_running_loop()], ["Lives in Berlin."])
        await pruner.acall([user("I moved to Lisbon.")])
        while len(loops) < 2:
            await asyncio.sleep(0.01)

    asyncio.run(main())
    assert (pruner.flush(), texts()) == (True, ["Lives in Lisbon."])


def test_a_request_that_is_sent_again_as_the_extractor_finishes_is_the_same_conversation(monkeypatch):
    pruner, history, may_keep = (
        Pruner("100k", facts=True, extractor=Mover()),
        [user("I live in Berlin.")],
        threading.Event(),
    )
    keep, find = keeping._keep, memos.find
    monkeypatch.setattr(keeping, "_keep", lambda *arguments: may_keep.wait(30) and keep(*arguments))
    pruner(history, scope="ada")

    def find_once_it_is_done(*arguments):
        if not may_keep.is_set():
            may_keep.set()
            assert pruner.flush(30)
        return find(*arguments)

    monkeypatch.setattr(memos, "find", find_once_it_is_done)
    assert pruner(history, scope="ada") == history
