"""The engine reads its output back, and refuses one that a faulty patch has made wrong."""

from pathlib import Path

import pytest

import memcli
from memcli.pruning import engine
from tests.pruning.support import log, work
from tests.support import write


def lose_a_result(changes):
    changes.dropped.add(2)


def change_a_text(changes):
    changes.edit(0)["content"] = "Run the weekly jobs."


def grow_a_call(changes):
    changes.edit(1)["tool_calls"][0]["function"]["arguments"] = f'{{"command": "{log("job", 3)!r}"}}'


def break_a_pair(changes):
    changes.edit(2)["tool_call_id"] = "another"


@pytest.mark.parametrize(
    ("damage", "problem"),
    [
        (lose_a_result, "differs from the plan at part 3"),
        (change_a_text, "differs from the plan at part 1"),
        (grow_a_call, "tokens, not the planned"),
        (break_a_pair, "would have a new fault"),
    ],
)
def test_a_damaged_output_is_not_written(damage, problem, monkeypatch):
    sound_patch = engine.patch

    def faulty_patch(transcript, messages):
        changes = sound_patch(transcript, messages)
        damage(changes)
        return changes

    monkeypatch.setattr(engine, "patch", faulty_patch)
    with pytest.raises(memcli.MemcliError, match=problem):
        memcli.prune(memcli.load(write(work())), "mask-observations").save("out.jsonl")
    assert not Path("out.jsonl").exists()
