"""A model's summary of facts is never the user's, and ends with any fact that it speaks for."""

import shlex
import sys

import pytest

import memcli
from memcli.memory.facts.importing import import_facts
from memcli.memory.facts.notes import change_notes
from memcli.memory.store import Store
from tests.memory.support import holders, rows_hold
from tests.support import run, write

WORDING = "A resident of Quokkaville, with one cat."


@pytest.fixture
def facts(any_store):
    facts = memcli.Facts("ada")
    facts.remember("Lives in Quokkaville.", key="home")
    facts.remember("Has a cat.", key="pet")
    facts.remember("Is on leave.", expires="3d")
    return facts


def texts(facts):
    return [fact.text for fact in facts.current()]


def test_the_summary_is_labelled_as_a_models_and_has_nothing_that_expires(facts):
    prompts = []
    assert len(facts.compact(1, summarizer=lambda prompt: prompts.append(prompt) or WORDING)) == 3
    assert "Has a cat." in prompts[0] and "leave" not in prompts[0]
    assert "not the user's own words" in facts.brief().partition(WORDING)[0]
    assert [hit.text for hit in memcli.recall("cat", scope="ada")] == ["Has a cat."]
    assert facts.compact(1, summarizer=pytest.fail) == []


def test_forgetting_a_fact_takes_the_wording_off_the_disk(facts):
    facts.compact(1, summarizer=lambda prompt: WORDING)
    with pytest.raises(memcli.UsageError, match="forget the fact itself"):
        facts.forget("resident of Quokkaville")
    facts.forget("home")
    assert "Has a cat" in facts.brief()
    assert holders("Quokkaville") == [] and not rows_hold("Quokkaville")


def test_a_new_value_ends_the_wording(facts):
    facts.compact(1, summarizer=lambda prompt: WORDING)
    facts.remember("Lives in Lisbon.", key="home")
    assert "Quokkaville" not in facts.brief() and "Has a cat" in facts.brief()


def test_an_agent_can_withdraw_the_wording_but_not_the_facts(facts):
    summary = facts.compact(1, summarizer=lambda prompt: WORDING)[0].folded_into
    change_notes(Store.default("ada"), withdraw=f"#{summary}")
    assert WORDING not in facts.brief() and "Lives in Quokkaville" in facts.brief()


def test_a_fact_that_is_forgotten_while_the_model_works_is_not_quoted(facts):
    facts.compact(1, summarizer=lambda prompt: facts.forget("home") and WORDING)
    assert len(texts(facts)) == 1 and not rows_hold("Quokkaville")


@pytest.mark.parametrize("reply", [" ", None, "The password is hunter2024."])
def test_a_bad_reply_changes_nothing(facts, reply):
    before = facts.history()
    with pytest.raises(memcli.UsageError):
        facts.compact(1, summarizer=lambda prompt: reply)
    assert facts.history() == before


def test_an_imported_summary_speaks_only_for_facts_that_it_is_tied_to(facts):
    earlier = write([facts.history("home")[0].to_json()], "earlier.jsonl")
    facts.compact(1, summarizer=lambda prompt: WORDING)
    later = write([fact.to_json() for fact in facts.history()], "later.jsonl")
    for scope, file in (("bob", later), ("cy", earlier), ("cy", later)):
        import_facts(str(file), Store.default(scope))
    assert texts(memcli.Facts("bob")) == [WORDING]
    assert WORDING not in texts(memcli.Facts("cy"))


def test_the_command_takes_a_program(facts):
    program = shlex.join([sys.executable, "-c", f"print({WORDING!r})"])
    run("memory", "compact", "--max", 1, "--scope", "ada", "--summarizer", program)
    assert texts(facts) == [WORDING]
