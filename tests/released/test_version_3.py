"""What the third release stored must open whole in every later one. Never regenerate these files.

The conversations in them are invented. `pruned.jsonl` is `original.jsonl` after two prunes, with notes and a notice.
`chat-pruned.jsonl` is `chat.jsonl` as it was pruned in the scope `potter`, with a legend for its bare gaps.
`sent.jsonl` is what a Pruner sent for that user. `store.sql` is a dump of `store.sqlite3` after a copy to PostgreSQL.
"""

import json
import os
import re
import shutil
from pathlib import Path

import psycopg
import pytest

import memcli
from tests.pruning.support import restored

VERSION_3 = Path(__file__).with_name("version-3")


@pytest.fixture
def sqlite_store():
    Path(os.environ["MEMCLI_HOME"]).mkdir()
    shutil.copy(VERSION_3 / "store.sqlite3", os.environ["MEMCLI_HOME"])


@pytest.fixture
def released_store(any_store, request):
    if not any_store.server:
        request.getfixturevalue("sqlite_store")
        return
    schema = any_store.url.rpartition("schema=")[2]
    with psycopg.connect(any_store.server.url) as db:
        db.execute(re.sub(r"\breleased\b", schema, (VERSION_3 / "store.sql").read_text()))


@pytest.mark.parametrize(
    ("original", "pruned", "scope"), [("original", "pruned", None), ("chat", "chat-pruned", "potter")]
)
def test_every_marker_leads_to_its_text(released_store, original, pruned, scope):
    kept = "\n".join(message.text for message in memcli.load(VERSION_3 / f"{pruned}.jsonl").messages)
    refs = re.findall(r"show (?:ref )?(\d{15})", kept)
    reachable = "\n".join([kept, *(memcli.show(ref, scope=scope) for ref in refs)])
    messages = memcli.load(VERSION_3 / f"{original}.jsonl").messages
    assert all(part.text in reachable for message in messages for part in message.parts)


def test_the_pruned_file_restores_also_after_a_further_prune(released_store):
    further = memcli.prune(memcli.load(VERSION_3 / "pruned.jsonl"), budget="60%")
    further.save("further.jsonl")
    assert further.tokens_after < further.tokens_before
    original = (VERSION_3 / "original.jsonl").read_bytes()
    assert restored(VERSION_3 / "pruned.jsonl") == restored("further.jsonl") == original


def test_a_notice_is_still_no_request():
    tasks = memcli.MemoryManager.load(VERSION_3 / "pruned.jsonl").tasks
    assert [task.request for task in tasks] == [f"Check kiln {n}." for n in range(1, 6)]
    assert "[memcli notice]" in (VERSION_3 / "pruned.jsonl").read_text()


def test_facts_keep_their_history_and_their_author(released_store):
    facts = memcli.Facts("potter")
    glazes = [(fact.text, fact.status) for fact in facts.history() if fact.key == "glaze"]
    assert glazes == [("The glaze is celadon.", "superseded"), ("The glaze is tenmoku.", "current")]
    assert "own notes (not from the user" in facts.brief().partition("Kiln 7 cools slowly.")[0]


def test_a_cached_reply_is_still_served(released_store):
    ask = memcli.cached(lambda prompt: "Asked again.", scope="potter", name="adviser")
    assert ask("How hot?") == "Cone 10."


def test_a_conversation_keeps_the_notice_that_it_was_given(sqlite_store):
    sent = [json.loads(line) for line in (VERSION_3 / "sent.jsonl").read_text().splitlines()]
    notice, *history = sent
    pruner = memcli.Pruner("10k", scope="potter", facts=True)
    assert "celadon" in notice["content"]
    assert pruner(history)[0] == notice
    pruner.flush()


def test_a_step_file_still_says_who_spoke():
    scripted, _, result, typed = memcli.load(VERSION_3 / "steps.jsonl").messages
    assert (scripted.scripted, typed.scripted, result.interrupted) == (True, False, True)
    assert (result.parts[0].refused, result.parts[0].user_words) == (True, "Keep it shut.")
