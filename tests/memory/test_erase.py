"""Erasing, exporting and expiring one scope leave every other as it is."""

import json
import os
import re
from base64 import b64decode
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

import memcli
from memcli.memory import memos
from memcli.memory.activity import Activity, activities, record
from memcli.memory.archive import archive_cuts
from memcli.memory.cuts import Cut, ref_of
from memcli.memory.database import transaction
from memcli.memory.expiry import expire
from memcli.memory.facts.history import History
from memcli.memory.memos import Memo, key_of
from memcli.memory.pins import save_pins
from memcli.memory.store import Store
from memcli.memory.summaries import remembered
from memcli.operations.erase import everything
from tests.memory.support import chat, fill, holders, index_files, refs_in, rows_hold
from tests.support import run, user, write

SOON = datetime.now(UTC) + timedelta(days=1)


def cuts(*texts):
    return [Cut(text, ref_of(text), "result") for text in texts]


@pytest.mark.parametrize("scope", ["user-zanzibar", "/users/zanzibar", "."])
def test_no_byte_of_an_erased_scope_is_left(scope, any_store):
    kept, gone = fill("bob", "marzipan"), fill(scope, "quokka")
    save_pins("one", Store.default(scope), ["the quokka rule"])
    save_pins("two", Store.default("bob"), ["the marzipan rule"])
    record(Store.default(scope), Activity("pi", "one", "failed", "no quokka"))
    record(Store.default("bob"), Activity("pi", "two", "failed", "no marzipan"))
    before = list(everything(Store.default("bob")))
    assert len(holders("quokka")) >= 6 and rows_hold("quokka")

    erased = memcli.erase(scope)

    assert (erased["facts"], erased["cuts"], erased["prunes"]) == (2, len(gone), 1)
    assert holders("quokka") == holders("zanzibar") == []
    assert not rows_hold("quokka") and not rows_hold("zanzibar")
    assert list(everything(Store.default(scope))) == memcli.recall("quokka", scope=scope) == []
    assert list(everything(Store.default("bob"))) == before
    assert "marzipan" in memcli.show(kept[0], scope="bob")
    assert not any(memcli.erase(scope).values())


def test_texts_that_another_scope_holds_stay_theirs(any_store):
    for scope in ("ada", "bob"):
        archive_cuts(Store.default(scope), cuts("the quokka ledger", "the common ledger"))
        memcli.prune(memcli.load(write(chat("common"))), budget="30%", scope=scope).save(f"{scope}.jsonl")
    cutoff = datetime.now(UTC)
    archive_cuts(Store.default("bob"), cuts("the common ledger"))
    memcli.prune(memcli.load(write(chat("common"))), budget="30%", scope="bob").save("bob.jsonl")
    expire(Store.default(), cutoff, ["bob"])
    memcli.erase("ada")
    assert holders("quokka") == [] and not rows_hold("quokka")
    assert memcli.show(ref_of("the common ledger"), scope="bob") == "the common ledger"
    assert memcli.restore("bob.jsonl").data == Path("t.jsonl").read_bytes()


@pytest.mark.parametrize("removal", ["erase", "forget", "gc"])
def test_a_removal_rebuilds_no_index_of_another_scope(removal, any_store):
    fill("bob", "marzipan")
    before = index_files()
    fill("ada", "quokka")
    if removal == "erase":
        memcli.erase("ada")
    elif removal == "forget":
        memcli.Facts("ada").forget("home")
    else:
        assert expire(Store.default(), SOON, ["ada"]).cuts
    assert len({hit.origin for hit in memcli.recall("marzipan", top_k=99, scope="bob")}) == 3
    stored = [name for name in before if not name.startswith("added")]
    assert [index_files()[name] for name in stored] == [before[name] for name in stored]


def test_an_erased_scope_can_start_again(any_store):
    fill("ada", "quokka")
    memcli.erase("ada")
    fill("ada", "marzipan")
    assert memcli.recall("quokka", scope="ada") == []


@pytest.mark.slow
@pytest.mark.parametrize("next_use", ["search", "prune"])
def test_another_server_follows_when_it_serves_someone_else(next_use, shared_store, monkeypatch, tmp_path):
    first = os.environ["MEMCLI_HOME"]
    fill("ada", "quokka")
    monkeypatch.setenv("MEMCLI_HOME", str(tmp_path / "second"))
    memcli.erase("ada")
    monkeypatch.setenv("MEMCLI_HOME", first)
    assert holders("quokka")
    if next_use == "search":
        memcli.recall("anything", scope="bob")
    else:
        memcli.prune(chat("marzipan"), budget="30%", scope="bob")
    assert holders("quokka") == []


@pytest.mark.slow
def test_another_server_stops_quoting_what_was_forgotten(shared_store, monkeypatch, tmp_path):
    facts = memcli.Facts("ada")
    facts.remember("the merger with Quokka", key="deal")
    facts.checkpoint(write([user("Draft a note on the merger with Quokka for the board.")]))
    memcli.recall("merger", scope="ada")
    with monkeypatch.context() as elsewhere:
        elsewhere.setenv("MEMCLI_HOME", str(tmp_path / "second"))
        memcli.Facts("ada").forget("deal")
    memcli.recall("anything", scope="bob")
    assert holders("Quokka") == []
    assert "for the board" in History(Store.default("ada")).sessions()[0].requests[0]


@pytest.mark.slow
@pytest.mark.parametrize("removal", ["forget", "erase"])
@pytest.mark.parametrize("reader", ["library", "brief", "export"])
def test_what_another_server_removed_is_not_quoted_even_once(removal, reader, shared_store, monkeypatch, tmp_path):
    def read():
        if reader == "library":
            return memcli.Facts("ada").brief()
        command = ["brief"] if reader == "brief" else ["memory", "export", "--everything"]
        return str(run(*command, "--scope", "ada"))

    memcli.Facts("ada").remember("the merger with Quokka", key="deal")
    memcli.Facts("ada").checkpoint(write([user("Draft a note on the merger with Quokka for the board.")]))
    assert "Quokka for the board" in read()
    with monkeypatch.context() as elsewhere:
        elsewhere.setenv("MEMCLI_HOME", str(tmp_path / "second"))
        if removal == "forget":
            memcli.Facts("ada").forget("deal")
        else:
            memcli.erase("ada")
    assert "Quokka" not in read()


@pytest.mark.slow
def test_a_session_that_is_read_after_another_servers_erasure_stays(shared_store, monkeypatch, tmp_path):
    with monkeypatch.context() as elsewhere:
        elsewhere.setenv("MEMCLI_HOME", str(tmp_path / "second"))
        memcli.erase("ada")
    memcli.Facts("ada").checkpoint(write([user("Draft a note on marzipan.")]))
    memcli.recall("anything", scope="bob")
    assert "marzipan" in memcli.Facts("ada").brief()


@pytest.mark.slow
def test_each_address_of_a_store_follows_what_was_forgotten(shared_store):
    other = memcli.Facts("ada", store=f"{shared_store.url}&port=5432")
    other.remember("the merger with Quokka", key="deal")
    other.checkpoint(write([user("Draft a note on the merger with Quokka for the board.")]))
    memcli.Facts("ada").forget("deal")
    assert "for the board" in other.brief() and "Quokka" not in other.brief()


def test_a_summary_file_of_an_earlier_release_is_found_and_erased(any_store):
    folder = Path(os.environ["MEMCLI_HOME"], "summaries")
    folder.mkdir(parents=True)
    for scope, summary in (("ada", "On quokka."), ("bob", "On marzipan.")):
        (folder / f"sha256-{key_of(scope, 'model', 'prompt')}.txt").write_text(summary)
    assert remembered(Store.default("bob"), "bob\0model", pytest.fail, "prompt") == "On marzipan."
    memcli.erase("ada")
    assert holders("quokka") == []
    assert remembered(Store.default("bob"), "bob\0model", pytest.fail, "prompt") == "On marzipan."


def test_a_reply_that_comes_after_the_erasure_is_not_kept(any_store):
    def slow_model(prompt):
        memcli.erase("ada")
        return "On quokka."

    assert remembered(Store.default("ada"), "model", slow_model, "prompt") == "On quokka."
    assert not rows_hold("quokka")


def test_a_projects_logs_tell_which_activity_of_an_earlier_release_is_its_own():
    folder = Path(os.environ["CLAUDE_CONFIG_DIR"], "projects", re.sub(r"[^A-Za-z0-9]", "-", str(Path.cwd())))
    log = folder / "0199aaaa-1111-7222-8333-444455556666.jsonl"
    log.parent.mkdir(parents=True)
    write([{"type": "user", "sessionId": log.stem, "cwd": str(Path.cwd()), "message": user("Hello.")}], log)
    store = Store.default()
    store.create_folder()
    for session in (log.stem, "elsewhere"):
        with (store.folder / "activity.jsonl").open("a") as file:
            print(json.dumps({"client": "claude-code", "session": session, "outcome": "pruned"}), file=file)
    memcli.erase(".")
    assert [activity.session for activity in activities(store)] == ["elsewhere"]


def test_erase_needs_a_scope():
    for scope in (None, "", 42):
        with pytest.raises(memcli.UsageError):
            memcli.erase(scope)
    assert "--scope" in run("memory", "erase", status=2).err


@pytest.mark.slow
def test_the_export_has_everything_and_only_its_facts_are_imported(any_store):
    refs = fill("ada", "quokka")
    fill("bob", "marzipan")
    run("memory", "export", "--everything", "--scope", "ada", "-o", "ada.jsonl")
    assert "marzipan" not in Path("ada.jsonl").read_text()
    by_type = {}
    for line in map(json.loads, Path("ada.jsonl").read_text().splitlines()):
        by_type.setdefault(line["record"], []).append(line)
    assert set(by_type) == {"fact", "forgotten", "cut", "prune", "original", "memo", "source", "session"}
    assert {cut["ref"]: cut["content"] for cut in by_type["cut"]} == {r: memcli.show(r, scope="ada") for r in refs}
    pieces = (p["content"].encode() if "content" in p else b64decode(p["base64"]) for p in by_type["original"])
    assert b"".join(pieces) == Path("akkouq.jsonl").read_bytes()
    assert {"A summary of quokka.", "A reply on quokka."} < {memo["content"] for memo in by_type["memo"]}
    assert run("memory", "import", "ada.jsonl", "--scope", "cy", "--json").json["added"] == 2
    assert run("memory", "erase", "--scope", "ada", "--json").json["cuts"] == len(refs)


def test_gc_of_one_scope_takes_its_cuts_and_replies_but_no_fact_or_mark(any_store):
    refs = {scope: fill(scope, word) for scope, word in (("ada", "quokka"), ("bob", "marzipan"))}
    with Store.default("ada").open(write=True) as db, transaction(db):
        memos.put(db, "ada", Memo("told", "notice", "Lives in new quokka."))
    before = list(everything(Store.default("bob")))
    foreseen = expire(Store.default(), SOON, ["ada"], dry_run=True)
    assert foreseen == expire(Store.default(), SOON, ["ada"])
    assert (foreseen.cuts, len(foreseen.prunes)) == (len(refs["ada"]), 1)
    left = {line.get("kind", line["record"]) for line in everything(Store.default("ada"))}
    assert left == {"fact", "forgotten", "mark", "source", "session"}
    assert not rows_hold("quokka parcel")
    assert list(everything(Store.default("bob"))) == before


def test_gc_takes_a_young_memo_only_if_it_has_expired(any_store):
    with Store.default("ada").open(write=True) as db, transaction(db):
        memos.put(db, "ada", Memo("stale", "reply", "quokka", "2001-01-01T00:00:00+00:00"))
        memos.put(db, "ada", Memo("fresh", "reply", "marzipan"))
    expire(Store.default(), datetime(2002, 1, 1, tzinfo=UTC))
    assert (rows_hold("quokka"), rows_hold("marzipan")) == (False, True)


def test_a_scope_that_only_looks_like_a_folder_is_closed_to_others(any_store):
    ref = refs_in(memcli.prune(chat("quokka"), budget="30%", scope="/users/42").messages)[0]
    assert "quokka" in memcli.show(ref, scope="/users/42")
    assert memcli.recall("quokka", scope="/users/42")
    for other in (None, ".", "/users/43", "/users", "ada"):
        assert memcli.recall("quokka", scope=other) == []
        with pytest.raises(memcli.NotFoundError):
            memcli.show(ref, scope=other)


def test_the_cuts_of_a_project_whose_folder_is_gone_still_open(any_store, tmp_path):
    (project := tmp_path.resolve() / "project").mkdir()
    ref = refs_in(memcli.prune(chat("quokka"), budget="30%", scope=str(project)).messages)[0]
    project.rmdir()
    memcli.prune(chat("quokka"), budget="30%", scope=str(project))
    assert memcli.show(ref) == memcli.show(ref, scope=str(project))
