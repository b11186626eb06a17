"""A long history is indexed newest first, by one process, while searches answer from what there is."""

import os
import time
from pathlib import Path

import pytest

from memcli import recall
from memcli.memory.archive import archive_cuts
from memcli.memory.cuts import Cut, ref_of
from memcli.memory.search import reader, stored
from memcli.memory.search.folder import sole_builder
from memcli.memory.store import Store
from memcli.operations import indexing
from memcli.operations.recall import search
from memcli.operations.search_areas import areas_of_store
from tests.support import SAMPLES, user, write


@pytest.fixture
def builders(monkeypatch):
    """Collects the starts of a background process, and starts none."""
    started = []
    monkeypatch.setattr(indexing, "_start_builder", lambda *job: started.append(job))
    return started


def history(days=4):
    for day in range(1, days + 1):
        os.utime(write([user(f"ledger of day {day}")], f"{day}.jsonl"), (day * 86_400, day * 86_400))


def hurried(query="ledger", patience=0):
    return search(query, Store.default(), 99, local=True, patience=patience)


def test_a_hurried_search_reads_the_newest_log_says_so_and_leaves_the_rest_to_one_process():
    history()
    answer = hurried("ledger kiln")
    assert [hit.text for hit in answer.hits] == ["ledger of day 4"]
    assert answer.notices[0].startswith("This answer is partial: 3 of the logs")
    assert answer.notices[1] == 'Not in what is indexed so far: "kiln".'
    (area,) = areas_of_store(Store.default(), local=True, everywhere=False)
    index = next((Store.default().folder / "index").glob("*.sqlite3"))
    deadline = time.monotonic() + 60
    while b"ledger of day 1" not in index.read_bytes() and time.monotonic() < deadline:
        time.sleep(0.05)
    answer = hurried()
    assert (len(answer.hits), answer.notices) == (len(area.files), [])


def test_while_one_process_builds_another_adds_only_the_newest_change_and_starts_nothing(builders):
    history()
    hurried()
    (area,) = areas_of_store(Store.default(), local=True, everywhere=False)
    with sole_builder(Store.default(), area.name):
        write([user("ledger of today")], "now.jsonl")
        answer = hurried(patience=60)
    assert sorted(hit.text for hit in answer.hits) == ["ledger of day 4", "ledger of today"]
    assert (answer.backlog, len(builders)) == ((3, False, True), 1)
    assert (len(hurried(patience=60).hits), len(builders)) == (5, 1)


def test_the_library_and_named_paths_wait_for_everything(builders):
    history()
    assert len(search("ledger", Store.default(), local=True, paths=["."], patience=0).hits) == 4
    assert (len(recall("ledger")), builders) == (4, [])


def test_a_bounded_read_still_takes_the_newest_although_it_was_indexed_first():
    for day in (1, 2):
        path = write([user(f"ledger {day} row {n}") for n in range(700)], f"{3 - day}.jsonl")
        os.utime(path, (day * 86_400, day * 86_400))
    assert {Path(hit.source).name for hit in recall("ledger")} == {"1.jsonl"}


def test_one_large_log_is_read_in_instalments_that_any_search_can_go_on_with(builders, monkeypatch):
    def everything(**where):
        hits = recall("", top_k=10_000, scorer=lambda query, text: 1, **where)
        return sorted((hit.line, hit.kind, hit.tool or "", hit.text) for hit in hits)

    whole = everything(paths=SAMPLES / "session.jsonl")
    size = write((SAMPLES / "session.jsonl").read_bytes()).stat().st_size
    monkeypatch.setattr(reader, "_INSTALMENT_BYTES", size // 4)
    assert [hurried().backlog.files for _ in range(2)] == [1, 1]
    assert everything() == whole


def test_a_large_archive_is_read_in_instalments(builders, monkeypatch):
    monkeypatch.setattr(stored, "_INSTALMENT_CUTS", 2)
    archive_cuts(Store.default(), [Cut(f"ledger {n}", ref_of(f"ledger {n}"), "result") for n in range(5)])
    answers = [hurried() for _ in range(3)]
    assert [(len(answer.hits), answer.backlog.has_cuts) for answer in answers] == [(2, True), (4, True), (5, False)]
