"""The agent's own notes, and what it may do to the other facts. All inputs are invented."""

from pathlib import Path

import pytest

from memcli.memory.facts.stored import Facts
from memcli.memory.store import Store
from memcli.tools.calling import AgentTools
from tests.clients.test_sessions import install
from tests.live.sessions import hook, rules, section, session
from tests.memory.test_facts import TOKEN


@pytest.fixture
def remember():
    return AgentTools(Store.default(), Path.cwd()).remember


def notes():
    return [line.partition("] ")[2] for line in section(hook(), "The agent's own notes").splitlines()]


def test_a_rule_in_another_language_lasts_as_the_agents_note(remember):
    session(1, "以后永远不要直接推送到 main 分支。", "好的。")
    assert "in any language" in hook()
    assert "in any language" in remember.__doc__
    assert remember("用户说 永远不要直接推送到 main 分支。") == "Noted as #1."
    assert notes() == ["用户说 永远不要直接推送到 main 分支。 (#1)"]
    assert remember(withdraw="直接推送").startswith("#1 no longer holds")


def test_a_note_is_replaced_by_its_key_or_number_and_stays_as_history(remember):
    remember("Tests take a minute.", "tests")
    assert remember("Tests take a minute.", "tests") == "Already known."
    assert remember("Tests take an hour.", "agent/tests") == "Noted as #2.\n#1 no longer holds: Tests take a minute."
    assert notes() == ["agent/tests: Tests take an hour. (#2)"]
    remember("Tests are instant.", withdraw="#2")
    assert notes() == ["Tests are instant. (#3)"]
    assert [fact.status for fact in Facts().history()] == ["superseded", "superseded", "current"]


@pytest.mark.parametrize("name", ["#1", "1", 1, "tests", "agent/tests", "tests take a minute", "take a minute"])
def test_a_note_is_withdrawn_by_any_of_its_names(remember, name):
    remember("Tests take a minute.", "tests")
    remember(withdraw=name)
    assert hook() == ""


def test_a_lifted_rule_stays_retired_until_the_user_says_it_again(remember):
    log = session(1, "Set it up. Never commit without asking me.", "Done.", "You may commit as you like.")
    assert remember(withdraw="Never commit without asking me").startswith("#1 no longer holds")
    log.reply("Very well.")
    install(log)
    session(2, "Never commit without asking me.")
    assert "without asking" not in hook()
    log.clock = log.clock.replace(year=2999)
    log.user("Never commit without asking me.")
    install(log)
    assert rules(hook()) == ["Never commit without asking me."]


@pytest.mark.parametrize("options", [{}, {"pinned": True}])
@pytest.mark.parametrize("name", ["#1", "Never push to main.", "push to main"])
def test_a_picked_sentence_that_the_user_then_stored_is_out_of_reach(remember, options, name):
    session(1, "Never push to main.")
    hook()
    Facts().remember("Never push to main.", **options)
    before = Facts().history()
    assert "only they can end it: `memcli forget 1`" in remember("Push to main.", withdraw=name)
    assert Facts().history() == before


def test_the_users_fact_is_out_of_reach_under_any_key_and_inside_a_summary(remember):
    Facts().remember("Never push to main.", key="agent/pushing")
    Facts().remember("Use tabs in makefiles.", key="indent")
    Facts().compact(1)
    before = Facts().history()
    attempts = [{"text": "Push to main.", "key": "pushing"}, {"withdraw": "indent"}, {"withdraw": "#3"}]
    assert all(remember(**attempt).startswith("Error: the user stored") for attempt in attempts)
    assert Facts().history() == before


def test_another_scope_is_out_of_reach(remember):
    AgentTools(Store.default("ada")).remember("She throws left-handed.")
    assert remember(withdraw="#1").startswith("Error: nothing that still holds")


def test_a_mistake_changes_nothing(remember):
    remember("The east kiln is electric.")
    remember("The west kiln is electric.")
    before = Facts().history()
    assert "give one number: #1: The east" in remember(withdraw="kiln is electric")
    assert "nothing that still holds" in remember("A new note.", withdraw="#9")
    assert "secret" in remember(f"Use {TOKEN}", withdraw="#1")
    assert "needs some text" in remember()
    assert Facts().history() == before
