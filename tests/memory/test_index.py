"""What a search covers, and how its index follows files and the store."""

import gzip
import json
from pathlib import Path

import pytest

from memcli import recall
from memcli.errors import InputError
from memcli.memory.archive import archive_cuts
from memcli.memory.cuts import Cut, ref_of
from memcli.memory.facts.stored import Facts
from memcli.memory.store import Store
from memcli.operations.added_files import add_files, remove_files
from tests.clients.logs import CodexLog
from tests.support import SAMPLES, exchange, jsonl, run, user, write


def add(*paths, scope=None):
    return add_files(list(map(str, paths)), Store.default(scope))


def texts(query, *paths, **options):
    return sorted(hit.text for hit in recall(query, paths, **options))


def elsewhere(records, name="log.jsonl"):
    """A file that the current folder does not bring into the search by itself."""
    Path("logs").mkdir(exist_ok=True)
    return write(records, f"logs/{name}")


def append(path, data):
    with path.open("ab") as file:
        file.write(data)


def test_named_paths_and_the_project_do_not_see_each_other():
    path = elsewhere([user("ledger in a file")])
    Facts().remember("ledger in a fact")
    assert texts("ledger", path) == ["ledger in a file"]
    assert texts("ledger") == texts("ledger", all_scopes=True) == ["ledger in a fact"]


def test_one_search_covers_facts_cuts_added_files_and_the_folders_transcripts():
    Facts().remember("ledger fact")
    archive_cuts(Store.default(), [Cut("ledger cut", ref_of("ledger cut"), "result", "tool", "Bash", "old.jsonl", 7)])
    add(elsewhere(b"# Notes\n\nledger document\n", "notes.md"))
    write([user("ledger message")])
    hits = {hit.origin: hit for hit in recall("ledger")}
    assert sorted(hits) == ["cut", "document", "fact", "transcript"]
    assert next(iter(hits)) == "fact"
    assert (hits["cut"].ref, hits["cut"].source, hits["cut"].line) == (ref_of("ledger cut"), "old.jsonl", 7)


def test_a_cut_and_its_original_are_one_hit_with_the_reference():
    archive_cuts(Store.default(), [Cut("ledger", ref_of("ledger"), "task", "user")])
    write([user("ledger")])
    assert [hit.ref for hit in recall("ledger")] == [ref_of("ledger")]


def test_cuts_are_caught_up_with_and_go_when_they_expire():
    for number, text in enumerate(("ledger one", "ledger two"), 1):
        archive_cuts(Store.default(), [Cut(text, ref_of(text), "result")])
        assert len(recall("ledger")) == number
    run("memory", "gc", "--older-than", "2999-01-01")
    archive_cuts(Store.default(), [Cut("ledger three", ref_of("ledger three"), "result")])
    assert texts("ledger") == ["ledger three"]


def test_scopes_are_apart_unless_all_are_asked_for():
    Facts("ada").remember("ledger of ada", tags=["money"])
    add(elsewhere([user("ledger of bob")]), scope="bob")
    assert texts("ledger") == []
    assert texts("ledger", scope="bob") == ["ledger of bob"]
    assert texts("ledger", all_scopes=True) == ["ledger of ada", "ledger of bob"]
    assert texts("ledger", all_scopes=True, tag="money") == ["ledger of ada"]


def test_history_behind_a_compaction_is_searched():
    records = [
        {"type": "user", "uuid": "a", "message": user("the ledger is in Oslo")},
        {"type": "system", "uuid": "b", "subtype": "compact_boundary", "logicalParentUuid": "a"},
        {"type": "user", "uuid": "c", "parentUuid": "b", "message": user("go on")},
    ]
    assert texts("ledger", write(records)) == ["the ledger is in Oslo"]


def test_a_grown_file_costs_only_its_new_part():
    call, result = exchange("c", "Bash", {"command": "ls"}, "ledger.csv")
    path = elsewhere([*(user(f"message {n}") for n in range(50)), call])
    assert add(path).passages == 51
    assert add(path)[:3] == (1, 0, 0)
    append(path, jsonl([result]))
    assert add(path).passages == 1
    assert [(hit.line, hit.tool) for hit in recall("ledger")] == [(52, "Bash")]


@pytest.mark.parametrize("sample", sorted(SAMPLES.glob("*.jsonl")), ids=lambda path: path.name)
def test_a_file_read_in_instalments_gives_what_it_gives_whole(sample):
    def everything(path):
        hits = recall("", [path], 10_000, scorer=lambda query, text: 1)
        return sorted((hit.line, hit.kind, hit.tool or "", hit.text) for hit in hits)

    data = sample.read_bytes().splitlines(keepends=True)
    path = write(b"".join(data[: len(data) // 2 + 1]))
    for start in range(len(data) // 2 + 1, len(data), 7):
        recall("anything", [path])
        append(path, b"".join(data[start : start + 7]))
    assert everything(path) == everything(sample)


def test_a_request_appended_to_a_scripts_codex_session_is_the_scripts_too():
    log = CodexLog()
    for words in ("ledger one", "ledger two"):
        log.user(words)
        hits = recall("ledger", write(log.bytes()))
    assert [(hit.text, hit.tool) for hit in hits] == [("ledger two", "script"), ("ledger one", "script")]


def test_a_torn_last_line_is_read_once_it_is_whole():
    line = jsonl([user("ledger two")])
    path = write(jsonl([user("ledger one"), user("other")]) + line[:20])
    assert texts("ledger", path) == ["ledger one"]
    append(path, line[20:])
    assert texts("ledger", path) == ["ledger one", "ledger two"]


def test_rewritten_and_deleted_files_are_noticed():
    path = elsewhere([user("ledger old")])
    add("logs")
    path.write_bytes(jsonl([user("ledger new"), user("and more")]))
    assert texts("ledger") == ["ledger new"]
    path.unlink()
    assert texts("ledger") == []


def test_a_dataset_grows_by_conversations():
    path = write([{"messages": [user("ledger one")]}])
    for word in ("two", "three"):
        recall("ledger", path)
        append(path, jsonl([{"messages": [user(f"ledger {word}")]}]))
    assert [(hit.line, hit.text[7:]) for hit in recall("ledger", path)] == [(3, "three"), (2, "two"), (1, "one")]


def test_a_documents_hit_has_the_line_of_its_passage():
    paragraphs = [f"Rule {n}: " + "keep it plain " * 50 for n in range(9)]
    path = write(gzip.compress("\n\n".join([*paragraphs, "Ledgers " + "are sorted " * 50]).encode()), "rules.md.gz")
    assert [hit.line for hit in recall("ledger", path)] == [19]


def test_a_folder_skips_what_is_not_text_but_a_named_file_must_be_readable():
    elsewhere([user("ledger")])
    other = elsewhere(json.dumps({"name": "ledger"}).encode(), "package.json")
    assert texts("ledger", "logs") == ["ledger"]
    for path in (other, "missing.jsonl", write(b"\0\1\2", "blob.bin")):
        with pytest.raises(InputError, match=Path(path).name):
            recall("ledger", path)


def test_removed_files_leave_the_search():
    add(elsewhere([user("ledger")]))
    assert remove_files(["logs"], Store.default()) == 1
    assert texts("ledger") == []


@pytest.mark.parametrize(
    "damage", [lambda data: b"junk" * 500, lambda data: data[:4096] + b"\xff" * (len(data) - 4096)]
)
def test_a_corrupt_index_is_rebuilt(damage):
    add(elsewhere([user("ledger file")]))
    Facts().remember("ledger fact")
    before = texts("ledger")
    for path in (Store.default().folder / "index").iterdir():
        path.write_bytes(damage(path.read_bytes()))
    assert texts("ledger") == before == ["ledger fact", "ledger file"]


def test_paths_are_searched_where_the_store_cannot_be_written(monkeypatch):
    path = write([user("ledger")])
    monkeypatch.setenv("MEMCLI_HOME", str(path.absolute() / "below a file"))
    assert texts("ledger", path) == texts("ledger") == ["ledger"]


def test_caches_of_named_paths_do_not_pile_up():
    for number in range(20):
        recall("ledger", write([user("ledger")], f"{number}.jsonl"))
    assert len(list((Store.default().folder / "index").iterdir())) == 16


def test_add_goes_on_past_a_bad_file():
    done = run("memory", "add", elsewhere([user("ledger")]), elsewhere(b"\0", "bad.jsonl"), "--json", status=2)
    assert "bad.jsonl" in done.err
    assert done.json["passages"] == 1
    assert texts("ledger") == ["ledger"]


@pytest.mark.parametrize("is_searched_since", [False, True])
def test_after_redact_and_gc_no_file_of_the_store_holds_the_secret(is_searched_since):
    secret = "q7zk4vx9wm2tb8rj5nc3hd6lf1gp0sya4eu8"
    path = write([user(f"The ledger token is ghp_{secret}"), user("Keep the ledger.")])
    add(path)
    add(kept := elsewhere([user("ledger elsewhere")]))
    assert recall(secret, path)
    outdated = Store.default().folder / "index/cached-0-3-0.sqlite3"
    outdated.write_text(secret)
    run("prune", path, "--strategy", "no-pruning", "--redact", "--in-place")
    if is_searched_since:
        assert recall(secret) == []
    append(kept, jsonl([user("more")]))
    run("memory", "gc", "--older-than", "2999-01-01")
    files = [file for file in Store.default().folder.rglob("*") if file.is_file()]
    assert [file.name for file in files if secret[4:20].encode() in file.read_bytes()] == []
    assert add(kept).passages == 1, "a file that has only grown is not read again"
