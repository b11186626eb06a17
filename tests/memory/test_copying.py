"""`memory copy` only adds."""

import os
from pathlib import Path

import pytest

import memcli
from memcli.memory.copying import copy_store
from memcli.memory.memos import key_of
from memcli.memory.store import Store
from memcli.memory.summaries import remembered
from tests.memory.support import chat, fill, refs_in, rows_hold
from tests.support import run


@pytest.fixture
def old(tmp_path, any_store):
    """The folder of a store to copy into the one under test."""
    return tmp_path / "old"


def copy(folder):
    return copy_store(Store.default(None, folder), Store.default())


def statements(facts):
    return [(fact._replace(id=0, folded_into=None), fact.status) for fact in facts.history()]


def test_everything_works_from_the_copy_and_a_second_run_adds_nothing(old):
    memcli.Facts("cy").remember("This takes the first id.")
    refs = fill("ada", "quokka", old)
    facts = memcli.Facts("ada", store=old)
    facts.remember("Has a cat.")
    facts.compact(1)
    memcli.prune(memcli.load("akkouq-pruned.jsonl"), budget="70%", store=old).save("twice.jsonl")
    private = refs_in(memcli.prune(chat("marzipan"), budget="30%", scope="/users/42", store=old).messages)[0]

    assert copy(old).added["prunes"] == 2

    assert statements(memcli.Facts("ada")) == statements(facts)
    assert [memcli.show(ref, scope="ada") for ref in refs] == [memcli.show(r, scope="ada", store=old) for r in refs]
    assert memcli.restore("twice.jsonl").data == Path("akkouq.jsonl").read_bytes()
    assert remembered(Store.default("ada"), "model", pytest.fail, "Sum it up.") == "A summary of quokka."
    assert {hit.origin for hit in memcli.recall("quokka", top_k=99, scope="ada")} == {"fact", "cut", "document"}
    with pytest.raises(memcli.NotFoundError):
        memcli.show(private)
    assert copy(old) == ({"facts": 0, "cuts": 0, "prunes": 0, "memos": 0}, [], [])


def test_a_scope_with_other_facts_keeps_them(old):
    memcli.Facts("ada").remember("Lives in Lisbon.", key="home")
    for scope in ("ada", "bob"):
        memcli.Facts(scope, store=old).remember("Lives in Berlin.", key="home")
    done = run("memory", "copy", "--from", old, "--json", status=1).json
    assert (done["facts"], done["conflicts"]) == (1, ["ada"])
    assert [fact.text for fact in memcli.Facts("ada").history()] == ["Lives in Lisbon."]


def test_a_repeat_brings_back_nothing_that_was_erased_or_forgotten(old):
    fill("ada", "quokka", old)
    memcli.Facts("bob", store=old).remember("Likes marzipan.", key="taste")
    (old / "summaries").mkdir()
    (old / "summaries" / f"sha256-{key_of('model', 'prompt')}.txt").write_text("On quokka.")
    copy(old)
    assert remembered(Store.default("ada"), "model", pytest.fail, "prompt") == "On quokka."
    memcli.erase("ada")
    memcli.Facts("bob").forget("taste")
    assert copy(old)[1:] == ([], ["ada"])
    assert not rows_hold("quokka") and not rows_hold("marzipan")


@pytest.mark.slow
def test_the_command_copies_the_local_store_to_the_server_and_back(shared_store):
    memcli.Facts("ada", store=os.environ["MEMCLI_HOME"]).remember("Lives in Berlin.")
    assert "1 fact," in run("memory", "copy").err
    run("memory", "copy", "--from", shared_store.url, "--to", "back")
    assert statements(memcli.Facts("ada", store=Path("back"))) == statements(memcli.Facts("ada")) != []


def test_a_store_is_not_copied_from_nowhere_or_onto_itself():
    with pytest.raises(memcli.NotFoundError, match="no store at"):
        copy(Path("absent"))
    memcli.Facts().remember("Something.")
    with pytest.raises(memcli.UsageError, match="both the source and the destination"):
        copy(Store.default().folder)
