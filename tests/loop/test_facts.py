import copy
import json
import threading
from datetime import UTC, datetime, timedelta

import pytest
from langchain_core.messages import AIMessage, HumanMessage
from pydantic_ai.messages import ModelRequest, ModelResponse, SystemPromptPart, TextPart, UserPromptPart

import memcli
from memcli import Facts, Pruner
from memcli.loop import memory
from memcli.memory import memos
from memcli.memory.store import Store
from memcli.objects import as_transcript
from tests.library.support import faults, size
from tests.loop.support import Chat
from tests.pruning import generated
from tests.pruning.support import log
from tests.support import assistant, exchange, user


@pytest.fixture
def ada():
    facts = Facts("ada")
    facts.remember("Answer in British English.", kind="preference")
    facts.remember("Her member number is 4471.", pinned=True)
    facts.remember("She is allergic to peanuts.", tags=["dinner"])
    facts.remember("Her passport runs out in May.", key="passport")
    return facts


def another_server(*limits, **options):
    """It has nothing in memory."""
    Pruner(1000).flush()
    memory._TOLD.clear()
    memory._facts.cache_clear()
    return Pruner(*limits or ["100k"], facts=True, **options)


def test_the_rules_open_a_conversation_and_each_request_brings_what_bears_on_it(any_store, ada):
    chat = Chat(Pruner("100k", facts=True))
    opening = chat.say("Hello.")
    assert [word in opening for word in ("British", "4471", "peanuts", "passport")] == [True, True, False, False]
    assert chat.sent[0]["role"] == "system"
    dinner = chat.say("Book a dinner for two.")
    assert [word in dinner for word in ("British", "peanuts", "passport")] == [False, True, False]
    assert chat.say("Make the dinner later.") == chat.say("Thanks!") == ""
    assert "runs out in May" in chat.say("Are my passports in order?")
    assert not any("memcli" in message["content"] for message in chat.history)
    assert Chat(chat.pruner, "bob").say("Book a dinner for two.") == ""


def test_what_was_added_stays_as_it_was_on_any_server_and_a_change_is_told(any_store, ada):
    chat = Chat(Pruner("100k", facts=True))
    chat.say("Hello.")
    chat.say("Is my passport valid?")
    ada.remember("Her passport is valid until 2040.", key="passport")
    ada.remember("Never book a night train.", kind="constraint")
    assert another_server()(chat.history[:-1], scope="ada") == chat.sent
    news = chat.say("Good.", on=another_server())
    assert "Never book a night train." in news
    assert news.endswith("No longer true, though an earlier note said so\n- Her passport runs out in May.")
    assert "2040" in chat.say("And the passport?")
    assert chat.say("Good.") == ""


def test_a_conversation_that_repeats_another_word_for_word_gets_todays_facts(any_store, ada):
    pruner = Pruner("100k", facts=True)
    old = Chat(pruner)
    notices = [old.say(text) for text in ("Hello.", "Is my passport valid?", "Book Oslo.")]
    ada.remember("Her passport is valid until 2040.", key="passport")
    ada.remember("Call her Ada.", kind="preference")
    new = Chat(pruner)
    assert "Call her Ada." in new.say("Hello.") != notices[0]
    assert "2040" in new.say("Is my passport valid?")
    new.say("Book Rome.")
    old.say("And a hotel.", on=another_server())
    new.say("And a hotel.", on=another_server())


def test_a_fact_that_has_expired_since_opens_no_new_conversation(monkeypatch):
    Facts("ada").remember("She is on holiday.", pinned=True, expires="1d")
    pruner = Pruner("100k", facts=True)
    assert "holiday" in Chat(pruner).say("Hello.")
    monkeypatch.setattr("memcli.memory.facts.fact.now", (datetime.now(UTC) + timedelta(days=2)).isoformat)
    assert Chat(pruner).say("Hello.") == ""


def test_a_first_fact_does_not_reach_back_to_the_opening():
    chat = Chat(Pruner("100k", facts=True))
    assert chat.say("Hello.") == ""
    Facts("ada").remember("Her member number is 4471.", pinned=True)
    assert "4471" in chat.say("Go on.")


def test_a_system_prompt_that_changes_leaves_it_the_same_conversation(ada):
    chat = Chat(Pruner("100k", facts=True))
    chat.say("Hello.")
    ada.remember("Call her Ada.", kind="preference")
    earlier = chat.sent
    chat.history[0] = {"role": "system", "content": "It is noon."}
    chat.say("Go on.", holds_prefix=False)
    assert chat.sent[1:3] == earlier[1:]


def test_a_forgotten_fact_leaves_a_conversation_that_is_under_way(any_store, ada):
    chat = Chat(Pruner("100k", facts=True))
    chat.say("Hello.")
    assert "peanuts" in chat.say("Book a dinner.")
    ada.forget("allergic to peanuts")
    chat.say("Go on.", holds_prefix=False)
    assert "peanuts" not in json.dumps(chat.sent)
    assert "4471" in chat.sent[1]["content"]
    chat.say("And on.", on=another_server())


def test_the_budget_holds_and_pinned_facts_get_room_first():
    facts = Facts("ada")
    facts.remember("Her member number is 4471.", pinned=True)
    for number in range(40):
        facts.remember(f"Rule {number}: never book lane {number} on a Sunday.", kind="constraint")
    chat = Chat(Pruner("100k", facts=True, facts_budget=200))
    opening = chat.say("Hello.")
    assert ("4471" in opening, "Rule 39" in opening, "Rule 3:" in opening) == (True, True, False)
    assert size([user(opening)]) <= 220
    assert chat.say("Go on.") == ""
    later = chat.say("May I have lane 3?")
    assert "Rule 3:" in later
    assert size([user(later)]) <= 120


def test_every_request_is_sent_with_its_facts_however_often_it_is_pruned(ada):
    things = ["kayak", "violin", "parrot", "orchard", "bicycle", "telescope"]
    for thing in things:
        ada.remember(f"Her {thing} is insured as {thing.upper()}-77.")
    chat = Chat(Pruner(2500, facts=True))
    for number in range(24):
        thing = things[number * number % 7 % 6]
        chat.say(f"What about the {thing}?", log(f"reply{number}", 20), holds_prefix=False)
        assert size(chat.sent) <= 2500
        assert all(text in json.dumps(chat.sent) for text in ("4471", f"{thing.upper()}-77"))
    assert chat.pruner.stats.prunes > 2
    assert another_server(2500)(chat.history[:-1], scope="ada") == chat.sent


def test_a_history_from_before_facts_were_on_gets_the_rules_and_its_last_requests_facts(ada):
    history = [user("Hello."), assistant("Hi."), user("My passport?"), assistant("Fine."), user("Book a dinner.")]
    sent = Pruner("100k", facts=True, scope="ada")([*history, *exchange("c1", "look", {}, "Two tables.")])
    assert ("4471" in sent[0]["content"], sent[1:5], "peanuts" in sent[5]["content"]) == (True, history[:4], True)


@pytest.mark.parametrize(
    "writer",
    """chat_messages anthropic_messages response_items langchain_records pydantic_messages bedrock_messages
    google_contents vercel_messages kernel_messages llamaindex_messages haystack_messages""".split(),  # noqa: SIM905
)
def test_in_every_format_a_notice_adds_no_fault_and_is_not_the_users_words(writer, ada):
    ada.remember("Her harbour is Bergen.")
    call = generated.Call("c1", "look", {"at": "map"}, "A map.", False)
    turns = ["Hello.", generated.Reply("", "Hi.", []), "Map?", generated.Reply("", "", [call]), "To my harbour."]
    history = list(getattr(generated, writer)(turns))
    before = copy.deepcopy(history)
    sent = Pruner("100k", facts=True, scope="ada")(history)
    assert history == before
    assert ("4471" in json.dumps(sent), "Bergen" in json.dumps(sent), faults(sent)) == (True, True, faults(history))
    messages = as_transcript(sent).messages
    assert [m.prose for m in messages if m.kind == "task"] == ["Hello.", "Map?", "To my harbour."]
    if writer in ("bedrock_messages", "google_contents"):
        assert len(sent) == len(history)


def test_a_request_that_shares_its_message_with_results_keeps_them_first(ada):
    use = {"type": "tool_use", "id": "t1", "name": "look", "input": {}}
    blocks = [{"type": "tool_result", "tool_use_id": "t1", "content": "ok"}, {"type": "text", "text": "And dinner?"}]
    history = [user("Hello."), {"role": "assistant", "content": [use]}, {"role": "user", "content": blocks}]
    result, notice, request = Pruner("100k", facts=True, scope="ada")(history)[-1]["content"]
    assert ([result, request], "peanuts" in notice["text"]) == (blocks, True)


def test_a_frameworks_messages_get_notices_of_their_own_classes(ada):
    pruner = Pruner("100k", facts=True, scope="ada")
    sent = pruner([HumanMessage("Hello."), AIMessage("Hi."), HumanMessage("Dinner?")])
    assert list(map(type, sent)) == [HumanMessage, HumanMessage, AIMessage, HumanMessage, HumanMessage]
    first = ModelRequest([SystemPromptPart("Be brief."), UserPromptPart("Hello.")])
    sent = pruner([first, ModelResponse([TextPart("Hi.")]), ModelRequest([UserPromptPart("Dinner?")])])
    assert list(map(type, sent)) == [ModelRequest, ModelResponse, ModelRequest, ModelRequest]
    assert list(map(type, sent[0].parts)) == [SystemPromptPart, UserPromptPart, UserPromptPart]
    assert ("4471" in sent[0].parts[1].content, len(first.parts)) == (True, 2)


def test_a_caller_may_change_what_it_gets_back(ada):
    pruner = Pruner("100k", facts=True, scope="ada")
    expected = copy.deepcopy(sent := pruner([user("Hello.")]))
    sent[0]["content"] = "scribbled"
    assert pruner([user("Hello.")]) == expected
    assert type(expected[0]) is dict


def test_the_agent_adds_replaces_and_withdraws_its_notes(any_store):
    pruner = Pruner("100k", facts=True)
    remember = pruner.tools[2]
    assert [tool["name"] for tool in pruner.tool_definitions] == ["recall", "show", "remember"]
    Chat(pruner).say("I sit by the window.")
    remember("She sits by the window.", key="seat")
    remember("She sits on the aisle.", key="seat")
    opening = Chat(pruner).say("Hello.")
    assert ("aisle" in opening, "window" in opening, "The agent's own notes" in opening) == (True, False, True)
    remember(withdraw=opening.rpartition("(")[2].rstrip(")"))
    assert Chat(pruner).say("Hello.") == ""


def test_a_conversation_that_was_never_pruned_can_be_recalled_by_its_user_alone(any_store):
    pruner = Pruner("100k", facts=True)
    chat = Chat(pruner)
    chat.say("Where is my parcel from Tromsø?")
    chat.history += exchange("c1", "track", {"parcel": "ZX-9"}, "ZX-9 is in Narvik.")
    chat.history += exchange("c2", "recall", {"query": "parcel"}, "An echo of Hammerfest.")
    pruner(chat.history, scope="ada")
    pruner.record([*chat.history, assistant("It arrives on Thursday.")], scope="ada")
    recall = another_server().for_scope("ada").tools[0]
    assert [word in recall(word) for word in ("Tromsø", "Narvik", "Thursday")] == [True, True, True]
    assert "An echo" not in recall("Hammerfest")
    assert "You book trips" not in recall("book trips")
    assert "ZX-9" not in pruner.for_scope("bob").tools[0]("Narvik")


def test_without_facts_nothing_is_stored_before_a_prune():
    pruner = Pruner("100k", scope="ada")
    pruner([user("Hello.")])
    pruner.record([user("Hello."), assistant("Hi.")])
    assert pruner.flush()
    assert not Store.default().path.exists()
    assert len(pruner.tools) == 2


def test_a_turn_with_nothing_new_waits_for_one_query(ada, monkeypatch):
    def spy_on(owner, name):
        def spy(*arguments, **options):
            if threading.current_thread() is threading.main_thread():
                waits.append(name)
            return real(*arguments, **options)

        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, spy)

    chat, waits = Chat(Pruner("100k", facts=True)), []
    chat.say("Hello.")
    chat.say("Book a dinner.")
    spy_on(Store, "open")
    spy_on(memos, "find")
    chat.say("At eight.")
    chat.pruner([*chat.history[:-1], *exchange("c1", "book", {}, "Booked.")], scope="ada")
    assert waits == ["open", "find"] * 2


@pytest.mark.parametrize("options", [{"extractor": str}, {"facts": True, "archive": False}, {"facts_budget": 100}])
def test_options_that_do_not_go_together(options):
    with pytest.raises(memcli.UsageError):
        Pruner(1000, **options)


def test_a_brief_for_a_query_has_the_rules_and_what_bears_on_it(ada):
    text = ada.brief(query="dinner for two")
    assert [word in text for word in ("British", "4471", "peanuts", "passport")] == [True, True, True, False]
    ada.remember("Write to her in British English, with no exclamation marks at all.", kind="preference")
    ada.remember("Her dinner guest cannot climb stairs, so ask for a table on the ground floor.")
    tight = ada.brief(105, query="dinner guest")
    assert [word in tight for word in ("4471", "stairs", "exclamation")] == [True, True, False]


def test_a_conversation_that_opens_with_examples_gets_todays_facts(ada):
    pruner, examples = Pruner("100k", facts=True), [user("An example?"), assistant("An answer.")] * 2
    assert "Ada" not in repr(pruner([*examples, user("Hello.")], scope="ada"))
    ada.remember("Call her Ada.", kind="preference")
    assert "Call her Ada." in repr(pruner([*examples, user("Hello.")], scope="ada"))


@pytest.mark.parametrize("content", [str, lambda text: [{"text": text}]], ids=["apart", "joined"])
def test_a_history_that_is_what_was_sent_gets_no_notice_twice(ada, content):
    pruner, history = Pruner("100k", facts=True), []
    for text in ("Hello.", "Is my passport valid?", "Thanks.", "Goodbye."):
        history = pruner([*history, {"role": "user", "content": content(text)}], scope="ada")
        history.append({"role": "assistant", "content": content("Very well.")})
    assert [repr(history).count(word) for word in ("4471", "runs out")] == [1, 1]
