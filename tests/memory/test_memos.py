"""Memos, and the edition of a scope's facts."""

import pytest

from memcli import Facts
from memcli.memory import memos
from memcli.memory.database import transaction
from memcli.memory.facts.importing import import_facts
from memcli.memory.facts.scopes import renew_edition, writing
from memcli.memory.memos import FACTS_EDITION, Memo
from memcli.memory.store import Store
from tests.support import user, write

pytestmark = pytest.mark.usefixtures("any_store")


def found(*keys, scope="ada"):
    with Store.default(scope).open() as db:
        return memos.find(db, scope, keys)


def test_the_first_text_stays_until_it_expires_or_is_put_over():
    odd = "nul \0, escape \x01\x01\x02, half \ud800, 100% ?"
    with Store.default("ada").open(write=True) as db, transaction(db):
        assert memos.add(db, "ada", Memo("a", "reply", odd))
        assert not memos.add(db, "ada", Memo("a", "reply", "second"))
        assert memos.add(db, "ada", Memo("b", "reply", "old", "2001-01-01T00:00:00+00:00"))
        assert memos.find(db, "ada", ["b"]) == {}
        assert memos.add(db, "ada", Memo("b", "reply", "new"))
        memos.add(db, "ada", Memo("c", "mark", "one"))
        memos.put(db, "ada", Memo("c", "mark", "two"))
    assert found("a", "b", "c", *map(str, range(70_000))) == {"a": odd, "b": "new", "c": "two"}
    assert found() == found("a", scope="bob") == {}


def test_every_change_of_facts_renews_the_edition_and_nothing_else_does():
    facts, said = Facts("ada"), [user("From now on, always answer in French.")]
    changes = [
        lambda: facts.remember("Lives in Berlin.", key="home"),
        lambda: facts.remember("Lives in Berlin.", key="home", pinned=True),
        lambda: facts.checkpoint(said),
        lambda: import_facts(str(write([{"text": "Has a cat."}, {"text": "Has a dog."}])), Store.default("ada")),
        lambda: facts.compact(2),
        lambda: facts.forget("home"),
    ]
    editions = []
    for change in changes:
        change()
        editions.append(found(FACTS_EDITION)[FACTS_EDITION])
    assert len(set(editions)) == len(changes)
    facts.checkpoint(said)
    facts.checkpoint([user("From now on, never use tabs.")], dry_run=True)
    Facts("bob").remember("Lives in Oslo.")
    with writing(Store.default("ada"), ["ada"]) as db:
        memos.put(db, "ada", Memo("read", "mark", ""))
    assert found(FACTS_EDITION) == {FACTS_EDITION: editions[-1]}


def test_a_writer_learns_the_edition_that_it_commits():
    with writing(Store.default("ada"), ["ada"]) as db:
        edition = renew_edition(db, "ada")
    assert found(FACTS_EDITION) == {FACTS_EDITION: edition}


def test_forgetting_removes_the_notices_that_may_quote_the_fact():
    Facts("ada").remember("Lives in Berlin.", key="home")
    with Store.default("ada").open(write=True) as db, transaction(db):
        memos.put(db, "ada", Memo("notice", "notice", "Lives in Berlin."))
        memos.put(db, "ada", Memo("mark", "mark", "read"))
    Facts("ada").forget("home")
    assert found("notice", "mark") == {"mark": "read"}


def test_a_restart_between_two_uses_goes_unnoticed(any_store):
    Store.default("ada").check()
    Facts("ada").remember("Before, with \0 and \x01.")
    any_store.restart()
    Facts("ada").remember("After.")
    any_store.restart()
    assert [fact.text for fact in Facts("ada").current()] == ["Before, with \0 and \x01.", "After."]
