"""A store that several servers share."""

import json
import os
import pickle
import subprocess
import sys
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psycopg
import pytest

import memcli
from memcli.memory import memos, postgres_server
from memcli.memory.archive import archive_cuts
from memcli.memory.cuts import Cut, put_cuts, ref_of
from memcli.memory.database import transaction
from memcli.memory.postgres import PostgresConnection
from memcli.memory.store import Store
from tests.memory.support import chat, holders, index_files, refs_in
from tests.stores import PASSWORD
from tests.support import SAMPLES, run

pytestmark = pytest.mark.slow


def cut(text):
    return Cut(text, ref_of(text), "result")


SERVER = """
import json, os, sys, time
import memcli

def summarize(prompt):
    with open(sys.argv[1], "a") as calls:
        print(json.dumps(prompt), file=calls)
    time.sleep(0.1)
    return f"Process {os.getpid()} looked into some parcels."

pruner = memcli.Pruner(3000, scope="ada", summarizer=summarize)
for line in sys.stdin:
    print(json.dumps(eval(line)), flush=True)
"""


class Process:
    """A server with a home and a working folder of its own, which evaluates what it is sent."""

    def __init__(self, folder, calls):
        folder.mkdir()
        variables = os.environ | {"HOME": str(folder), "MEMCLI_HOME": str(folder / "memcli")}
        command, pipe = [sys.executable, "-c", SERVER, calls], subprocess.PIPE
        self.process = subprocess.Popen(command, cwd=folder, env=variables, stdin=pipe, stdout=pipe, text=True)

    def __call__(self, expression):
        print(expression, file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())


def test_two_processes_that_share_no_folder_act_as_one(shared_store, tmp_path):
    history, calls = chat("quokka", 16), tmp_path / "calls"
    one, two = (Process(tmp_path / name, calls) for name in ("one", "two"))
    with one.process, two.process, ThreadPoolExecutor() as pool:
        first, second = pool.map(lambda server: server(f"pruner({history[:17]!r})"), (one, two))
        assert first == second != history[:17]

        shared_store.server.stop("immediate")
        sending = pool.submit(one, f"pruner({history!r})")
        time.sleep(0.3)
        shared_store.server.start()
        sent = sending.result()
        assert sent == two(f"pruner({history!r})")
        prompts = calls.read_text().splitlines()
        assert len(prompts) == len(set(prompts)) > 2

        shown = "".join(two(f"memcli.show({ref!r}, scope='ada')") for ref in refs_in(sent))
        assert all(f"parcel {turn} row 59" in shown + str(sent) for turn in range(16))
        ref = refs_in(one(f"memcli.prune({chat('marzipan')!r}, budget='30%', scope='ada').messages"))[0]
        assert "marzipan" in two(f"memcli.show({ref!r}, scope='ada')")
        assert "marzipan" in two("memcli.recall('marzipan', scope='ada')[0].text")
    assert not list(tmp_path.rglob("store.sqlite3"))


@pytest.mark.parametrize("moment", ["before the commit", "after the commit"])
def test_a_crash_inside_a_write_loses_and_doubles_nothing(moment, shared_store, monkeypatch):
    commit, crashes = PostgresConnection.commit, []

    def crashing(db):
        if crashes:
            crashes.pop()
            if moment == "after the commit":
                db.execute("COMMIT")
                db.execute("BEGIN")
            shared_store.server.restart("immediate")
        commit(db)

    monkeypatch.setattr(PostgresConnection, "commit", crashing)
    crashes.append(1)
    memcli.Facts("ada").remember("Lives in Berlin.", key="home")
    crashes.append(1)
    archive_cuts(Store.default("ada"), iter([cut("the ledger")]))
    assert not crashes
    assert [fact.text for fact in memcli.Facts("ada").history()] == ["Lives in Berlin."]
    assert memcli.show(ref_of("the ledger"), scope="ada") == "the ledger"


def test_finding_memos_is_one_round_trip(shared_store, tmp_path):
    store = Store.default("ada")
    store.check()
    pool = postgres_server.pool_of(store.server)
    pool.give_back(link := pool.borrow(1))
    with (tmp_path / "trace").open("w") as trace:
        link.pgconn.trace(trace.fileno())
        for _ in range(20):
            with Store.default("ada").open() as db:
                memos.find(db, "ada", ["a", "b"])
        link.pgconn.untrace()
    assert (tmp_path / "trace").read_text().count("ReadyForQuery") == 20


def test_many_servers_can_make_the_tables_at_once(shared_store):
    # Each address has its own pool, as each server would.
    stores = [Store.default("ada", f"{shared_store.url}&application_name=server{number}") for number in range(12)]
    with ThreadPoolExecutor(12) as pool:
        list(pool.map(Store.check, stores))
    with stores[0].open() as db:
        assert db.execute("SELECT version FROM memcli_version").fetchall() == [(1,)]


def test_many_threads_keep_one_value_under_a_key_and_few_connections(shared_store):
    def work(number):
        scope = f"user{number % 4}"
        memcli.Facts(scope).remember(f"Value {number}.", key="k")
        archive_cuts(Store.default(scope), [cut(f"common {number // 4}")])

    with ThreadPoolExecutor(32) as pool:
        list(pool.map(work, range(96)))
    for facts in (memcli.Facts(f"user{number}") for number in range(4)):
        assert (len(facts.current()), len(facts.history())) == (1, 24)
    with Store.default("ada").open() as db:
        assert db.execute("SELECT count(*) FROM cuts").fetchone() == (96,)
    assert len(postgres_server.pool_of(Store.default().server)._idle) <= 8


def test_an_index_misses_no_row_that_is_committed_late(shared_store):
    store = Store.default("ada")
    second = threading.Thread(target=archive_cuts, args=(store, [cut("ledger second")]))
    with store.open(write=True) as db, transaction(db):
        put_cuts(db, [cut("ledger first")], store, "2026")
        second.start()
        archive_cuts(Store.default("bob"), [cut("another scope does not wait")])
        second.join(0.2)
        assert memcli.recall("ledger", scope="ada") == []
    second.join()
    assert len(memcli.recall("ledger", scope="ada")) == 2


def test_two_stores_can_use_one_folder(shared_store):
    places = {"quokka": shared_store.url, "marzipan": f"{shared_store.url}_b", "walnut": os.environ["MEMCLI_HOME"]}
    for word, place in places.items():
        memcli.Facts("ada", store=place).remember(f"Likes {word}.")
    for word, place in [*places.items()] * 2:
        assert [hit.text for hit in memcli.recall("likes", scope="ada", store=place)] == [f"Likes {word}."]


def test_an_outage_is_waited_out_only_once(shared_store, monkeypatch):
    monkeypatch.setattr(postgres_server, "OUTAGE_SECONDS", 0.3)
    facts = memcli.Facts("ada")
    facts.remember("Before.")
    shared_store.server.stop()
    with pytest.raises(memcli.StoreError, match="cannot reach"):
        facts.current()
    with monkeypatch.context() as patch, pytest.raises(memcli.StoreError, match="cannot reach"):
        patch.setattr(time, "sleep", pytest.fail)
        Store.default("ada").check()
    shared_store.server.start()
    assert len(facts.current()) == 1


def test_check_tells_a_store_that_can_only_be_read(shared_store):
    memcli.Facts("ada").remember("Before.")
    replica = f"{shared_store.url}&options=-cdefault_transaction_read_only%3Don"
    assert len(memcli.recall("before", scope="ada", store=replica)) == 1
    with pytest.raises(memcli.StoreError, match="read-only"):
        Store.default("ada", replica).check()


def test_a_role_needs_no_more_than_its_own_schema(shared_store):
    with psycopg.connect(shared_store.server.url, autocommit=True) as admin:
        admin.execute(f"CREATE ROLE modest LOGIN PASSWORD '{PASSWORD}'; CREATE SCHEMA memcli AUTHORIZATION modest")
    assert memcli.Facts("ada", store=shared_store.server.url.replace("tester", "modest")).remember("Works.").id == 1


def test_a_newer_store_is_left_as_it_is(shared_store):
    with Store.default().open(write=True) as db:
        db.execute("UPDATE memcli_version SET version = 99")
    postgres_server.close_pools()
    with pytest.raises(memcli.StoreError, match="newer memcli"):
        memcli.Facts("ada").remember("More.")


@pytest.mark.parametrize("password", ["hush-hush", "hush@hush", "hush/hush", "hush%hush", "hush?hush", "hush hush"])
def test_no_error_shows_a_password(password, shared_store):
    url = shared_store.url.replace(PASSWORD, password)
    for location in (url, url.replace("postgresql", "mysql"), f"host=/nowhere password={password}"):
        with pytest.raises(memcli.MemcliError) as raised:
            Store.default("ada", location).check()
        assert "hush" not in "".join(traceback.format_exception(raised.value))


def test_the_commands_and_hooks_use_the_server_and_never_show_its_password(shared_store):
    session = SAMPLES / "session.jsonl"

    def hook(**event):
        return run("hook", stdin=json.dumps({"cwd": str(Path.cwd()), **event}).encode())

    hook(hook_event_name="PreCompact", transcript_path=str(session))
    assert "Cloudflare Pages" in hook(hook_event_name="SessionStart").out
    run("prune", session, "--budget", "30%", "-o", "pruned.jsonl")
    assert run("restore", "pruned.jsonl").data == session.read_bytes()
    assert run("show", refs_in(Path("pruned.jsonl").read_text())[0]).out
    assert "Cloudflare" in run("recall", "deploy", "--all").out
    assert "will no longer restore" in run("memory", "gc", "--older-than", "2999-01-01").out
    store = Store.default()
    assert pickle.loads(pickle.dumps(store)) == store
    assert PASSWORD not in repr(store) + store.name + run("memory", "erase", "--scope", "nobody").err
    assert holders(PASSWORD) == [] and not store.path.exists()


def test_psycopg_is_needed_only_for_a_server():
    script = """
import sys, memcli
sys.modules["psycopg"] = None
memcli.Facts("ada").remember("Local.")
memcli.Facts("ada", store="postgresql:///absent")
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "install memcli with its `postgres` extra" in done.stderr.splitlines()[-1]
    assert len(memcli.Facts("ada").current()) == 1


def test_two_stores_that_share_a_folder_keep_their_indexes(shared_store):
    stores = [shared_store.url, os.environ["MEMCLI_HOME"]]
    for store in stores:
        memcli.Facts("ada", store=store).remember("Lives in Lisbon.")
        assert memcli.recall("Lisbon", scope="ada", store=store)
    built = index_files()
    assert len(built) == len(stores)
    for store in stores:
        assert memcli.recall("Lisbon", scope="ada", store=store)
    assert index_files() == built
