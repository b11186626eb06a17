"""No fault loses a fact."""

import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing

import pytest

from memcli import recall
from memcli.errors import StoreError
from memcli.memory import memos
from memcli.memory.facts.stored import Facts
from memcli.memory.search import folder
from memcli.memory.store import Store
from memcli.operations.added_files import add_files
from tests.support import ROOT, user, write

DIES_AT_A_STATEMENT = """
import os, sqlite3, sys
import memcli
from memcli.memory.facts.stored import Facts

def connect(*arguments, real=sqlite3.connect, **options):
    db = real(*arguments, **options)
    db.execute("PRAGMA cache_size = 1")  # Changes reach the file before the commit.
    db.set_trace_callback(lambda sql: sql.startswith(sys.argv[2]) and os._exit(9))
    return db

sqlite3.connect = connect
eval(sys.argv[1])
"""


@pytest.mark.parametrize(
    ("action", "statement"),
    [
        ("Facts().remember('ledger new', key='k')", "INSERT INTO facts"),
        ("Facts().remember('ledger ' * 9999, key='k')", "COMMIT"),
        ("Facts().forget('k')", "COMMIT"),
        ("Facts().compact(1)", "UPDATE facts SET text"),
        ("memcli.recall('ledger')", "INSERT INTO terms"),
    ],
)
def test_a_killed_write_leaves_the_facts_as_they_were(action, statement):
    before = [Facts().remember("ledger old", key="k"), Facts().remember("ledger other")]
    assert subprocess.run([sys.executable, "-c", DIES_AT_A_STATEMENT, action, statement]).returncode == 9
    assert Facts().history() == before
    assert len(recall("ledger")) == 2


WORKER = """
import sys
import memcli
from memcli.memory.facts.stored import Facts

for number in range(4):
    name = f"w{sys.argv[1]}x{number}"
    Facts().remember(f"ledger {name}")
    Facts().remember(f"owner {name}", key="owner")
    assert f"ledger {name}" in [hit.text for hit in memcli.recall(f"ledger {name}")]
Facts().forget(Facts().remember(f"passing {name}").id)
"""


def test_eight_processes_remember_recall_and_forget_at_once():
    write([user("a transcript that each of them indexes")])
    workers = [subprocess.Popen([sys.executable, "-c", WORKER, str(number)]) for number in range(8)]
    assert [worker.wait() for worker in workers] == [0] * 8
    assert (len(Facts().history()), len(Facts().current())) == (64, 33)
    assert len(recall("ledger", top_k=99)) == 32


def corrupt(path):
    path.write_bytes(b"junk" * 25 + path.read_bytes()[100:])


def from_the_future(path):
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA user_version = 99")


@pytest.mark.parametrize(("damage", "cause"), [(corrupt, "corrupt"), (from_the_future, "newer memcli")])
def test_a_store_that_cannot_be_used_is_left_as_it_is(damage, cause):
    facts = Facts()
    facts.remember("ledger", key="k")
    path = Store.default().folder / "store.sqlite3"
    damage(path)
    before = path.read_bytes()
    for action in (lambda: facts.remember("more"), lambda: facts.forget("k"), facts.brief, lambda: recall("ledger")):
        with pytest.raises(StoreError, match=cause):
            action()
    assert path.read_bytes() == before


@pytest.mark.parametrize("pragma", ["max_page_count = 1", "query_only = ON"], ids=["full disk", "read-only"])
@pytest.mark.parametrize("is_indexed", [False, True])
def test_recall_needs_no_room_on_any_disk(pragma, is_indexed, monkeypatch):
    def connect(target, real=sqlite3.connect, **options):
        db = real(target, **options)
        if target != ":memory:":
            db.execute(f"PRAGMA {pragma}")
        return db

    Facts().remember("ledger fact")
    path = write([user("ledger old")])
    if is_indexed:
        recall("ledger")
    write([user("ledger old"), *(user(f"filler {n}") for n in range(500)), user("ledger new")])
    monkeypatch.setattr(sqlite3, "connect", connect)
    monkeypatch.setattr(tempfile, "tempdir", str(path.absolute() / "below a file"))
    assert len(recall("ledger", path)) == 2
    assert len(recall("ledger")) == 3


def test_an_index_that_another_process_is_building_stops_no_command(monkeypatch):
    monkeypatch.setattr(folder, "_BUSY_SECONDS", 0)
    add_files([str(write([user("ledger one")], "one.json"))], Store.default())
    (index,) = (Store.default().folder / "index").iterdir()
    with closing(sqlite3.connect(index)) as builder:
        builder.execute("BEGIN EXCLUSIVE")
        Facts().remember("ledger fact")
        assert add_files([str(write([user("ledger two")], "two.json"))], Store.default()).files == 1
        assert len(recall("ledger")) == 3
    assert len(recall("ledger")) == 3


def test_a_store_of_an_earlier_release_is_read_unchanged_and_keeps_its_version():
    store = Store.default("potter")
    store.folder.mkdir()
    released = (ROOT / "tests/released/version-2/store.sqlite3").read_bytes()
    store.path.write_bytes(released)
    store.check()
    with store.open() as db:
        assert memos.find(db, "potter", [memos.FACTS_EDITION]) == {}
    assert recall("kiln", scope="potter") and Facts("potter").brief()
    assert store.path.read_bytes() == released
    Facts("potter").remember("Glaze on Fridays.")
    with closing(sqlite3.connect(store.path)) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (1,)


def test_check_creates_nothing_and_tells_what_cannot_be_written(scratch):
    Store.default().check()
    assert not Store.default().folder.exists()
    (scratch / "store.sqlite3").write_text("junk" * 100)
    for place, cause in ((scratch, "corrupt"), (scratch / "store.sqlite3/below", "not a folder")):
        with pytest.raises(StoreError, match=cause):
            Store.default(None, place).check()
