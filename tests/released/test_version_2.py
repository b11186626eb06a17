"""What the second release stored must open whole in every later one. Never regenerate these files.

The conversations in them are invented. `pruned.jsonl` is `original.jsonl` after two prunes, with the short markers.
`chat-pruned.jsonl` is `chat.jsonl` as it was pruned in the scope `potter`, with markers that name the agent's tools.
"""

import os
import re
import shutil
from pathlib import Path

import pytest

import memcli
from tests.pruning.support import restored

VERSION_2 = Path(__file__).with_name("version-2")


@pytest.fixture(autouse=True)
def released_store(scratch):
    Path(os.environ["MEMCLI_HOME"]).mkdir()
    shutil.copy(VERSION_2 / "store.sqlite3", os.environ["MEMCLI_HOME"])


@pytest.mark.parametrize(
    ("original", "pruned", "scope"), [("original", "pruned", None), ("chat", "chat-pruned", "potter")]
)
def test_every_marker_leads_to_its_text(original, pruned, scope):
    kept = "\n".join(message.text for message in memcli.load(VERSION_2 / f"{pruned}.jsonl").messages)
    reachable = "\n".join(
        [kept, *(memcli.show(ref, scope=scope) for ref in re.findall(r"show (?:ref )?(\d{15})", kept))]
    )
    messages = memcli.load(VERSION_2 / f"{original}.jsonl").messages
    assert all(part.text in reachable for message in messages for part in message.parts)


def test_the_pruned_file_restores_also_after_a_further_prune():
    memcli.prune(memcli.load(VERSION_2 / "pruned.jsonl"), budget="30%").save("further.jsonl")
    assert (
        restored(VERSION_2 / "pruned.jsonl") == restored("further.jsonl") == (VERSION_2 / "original.jsonl").read_bytes()
    )


def test_the_digests_still_carry_what_was_billed():
    original, pruned = (memcli.load(VERSION_2 / f"{name}.jsonl").requests for name in ("original", "pruned"))
    assert sum(request.cache_write_1h for request in pruned) == 2500
    assert sum(request.input for request in pruned) == sum(request.input for request in original)


def test_an_agents_note_is_still_the_agents():
    assert "own notes (not from the user" in memcli.Facts("potter").brief().partition("Kiln 7 cools slowly.")[0]


def test_a_saved_manager_keeps_its_limits():
    manager = memcli.MemoryManager.load(VERSION_2 / "steps.jsonl")
    assert (manager.max_tokens, manager.target_tokens, manager.tasks[0].request) == (4000, 1000, "Fire kiln 3.")
