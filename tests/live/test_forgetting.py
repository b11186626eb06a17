"""What the user forgets is in no later brief. All inputs are invented."""

import pytest

from memcli.memory.facts.stored import Facts
from memcli.memory.store import Store
from memcli.tools.calling import AgentTools
from tests.clients.test_sessions import install
from tests.live.sessions import hook, rules, session
from tests.memory.test_facts import on_disk
from tests.support import run

SALE = "The studio is being sold to Northwind"


@pytest.mark.parametrize("name", ["1", SALE.upper(), "sold to Northwind"])
def test_a_forgotten_text_leaves_the_rules_the_notes_and_the_history_for_good(name):
    remember = AgentTools(Store.default()).remember
    log = session(1, f"Remember that {SALE}. Draft the letter.", f"Noted: {SALE}. Here is a draft.")
    assert SALE in hook()
    remember(f"The user said: {SALE}, so be discreet.")
    run("forget", name)
    assert b"orthwind" not in on_disk()
    log.user(f"As you know, {SALE.lower()} in May.")
    install(log)
    session(2, f"Remember: {SALE}!", "Yes.")
    assert "has had this forgotten" in remember(f"{SALE}, I hear.")
    text = hook()
    assert ("orthwind" in text, "Draft the letter." in text, "in May" in text) == (False, True, True)


@pytest.mark.parametrize(
    ("said", "words"), [(f"Plan the move. {SALE}.", SALE), ("工作室要卖给北风公司了。", "北风公司")]
)
def test_words_that_only_a_session_holds_can_be_forgotten_before_any_brief(said, words):
    session(1, said, "Planned.")
    assert run("forget", words, "--json").json["forgotten"] == []
    assert (words in hook(), "Planned." in hook()) == (False, True)
    run("forget", words, status=1)


def test_one_sentence_of_a_longer_fact_goes_too():
    Facts().remember(f"{SALE}. The price is not known.", key="sale")
    session(1, f"{SALE}. Plan the move.", "Planned.")
    run("forget", "sale")
    assert ("Northwind" in hook(), "Plan the move." in hook()) == (False, True)


def test_a_few_words_take_nothing_that_was_not_meant():
    facts = Facts()
    for text in ("The east kiln is electric.", "The west kiln is electric.", "Use tabs"):
        facts.remember(text)
    session(1, "Never use tabs in YAML.")
    run("forget", "kiln", status=1)
    assert "(#1, #2); forget each by its id" in run("forget", "kiln is electric", status=2).err
    assert run("forget", "use tabs", "--json").json["forgotten"] == [3]
    assert (rules(hook()), len(facts.current())) == (["Never use tabs in YAML."], 3)


def test_the_user_can_store_it_again():
    Facts().forget(Facts().remember(SALE).id)
    Facts().remember(SALE)
    assert SALE in hook()
