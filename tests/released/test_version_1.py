"""What the first release stored must open whole in every later one. Never regenerate these files.

The conversation in them is invented. `pruned.jsonl` is `original.jsonl` after two prunes.
"""

import os
import re
import shutil
from pathlib import Path

import pytest

import memcli
from tests.pruning.support import restored, shown

VERSION_1 = Path(__file__).with_name("version-1")


@pytest.fixture(autouse=True)
def released_store(scratch):
    Path(os.environ["MEMCLI_HOME"]).mkdir()
    shutil.copy(VERSION_1 / "store.sqlite3", os.environ["MEMCLI_HOME"])


def test_the_pruned_file_restores():
    assert restored(VERSION_1 / "pruned.jsonl") == (VERSION_1 / "original.jsonl").read_bytes()


def test_every_marker_leads_to_its_text():
    refs = re.findall(r"memcli show (\d+)", (VERSION_1 / "pruned.jsonl").read_text(encoding="utf-8"))
    kept = [message.text for message in memcli.load(VERSION_1 / "pruned.jsonl").messages]
    reachable = "\n".join([*map(shown, refs), *kept])
    assert all(message.text in reachable for message in memcli.load(VERSION_1 / "original.jsonl").messages)


def test_the_pruned_file_can_be_pruned_further_and_still_restores():
    transcript = memcli.load(VERSION_1 / "pruned.jsonl")
    assert "digest" in [message.kind for message in transcript.messages]
    memcli.prune(transcript, budget="70%").save("further.jsonl")
    assert restored("further.jsonl") == (VERSION_1 / "original.jsonl").read_bytes()


def test_facts_keep_their_history_and_cuts_can_be_recalled():
    facts = memcli.Facts("release")
    assert [fact.text for fact in facts.current()] == ["The gauge reports every 6 minutes"]
    assert len(facts.history("interval")) == 2
    assert memcli.recall("gauge1 reading", all_scopes=True)[0].ref


def test_the_step_file_loads():
    steps = memcli.load(VERSION_1 / "steps.jsonl").steps
    assert [type(step).__name__ for step in steps] == ["SystemPromptStep", "TaskStep", "ScratchpadStep", "ActionStep"]
    assert [(call.observation, call.error) for call in steps[-1].tool_calls] == [("1.2 m", None), (None, "offline")]
