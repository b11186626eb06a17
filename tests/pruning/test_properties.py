"""The five promises, for every format and strategy, on generated conversations."""

from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import memcli
from memcli.analysis.context import Context
from memcli.formats.table import FORMATS
from memcli.pruning.strategies.table import STRATEGIES
from tests.pruning.generated import WRITERS, conversations
from tests.pruning.support import assert_promises, restored
from tests.support import write


def takes_turns(transcript):
    """Whether no two records in a row are the user's, or the model's."""
    roles = {message.record: message.role for message in transcript.messages if message.role != "system"}.values()
    is_list = FORMATS[transcript.format].alternation != "free"
    return is_list and all(one != other or one == "tool" for one, other in pairwise(roles))


def test_every_format_that_can_be_patched_is_generated():
    assert set(WRITERS) == {name for name, spec in FORMATS.items() if spec.insert}


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("format", WRITERS)
@settings(max_examples=8)
@given(turns=conversations, percent=st.none() | st.integers(1, 100))
def test_promises_hold(format, strategy, turns, percent):
    data = WRITERS[format](turns)
    before = memcli.load(write(data))
    budget = percent and Context(before).total * percent // 100
    try:
        result = memcli.prune(before, strategy, budget)
    except memcli.BudgetError:
        assert memcli.prune(before, strategy, budget, best_effort=True).tokens_after > budget
        return
    result.save("out.jsonl")
    assert_promises(before, "out.jsonl")
    assert not takes_turns(before) or takes_turns(result.transcript)
    assert budget is None or Context(memcli.load("out.jsonl")).total <= budget
    memcli.prune(memcli.load("t.jsonl"), strategy, budget).save("again.jsonl")
    output = Path("out.jsonl").read_bytes()
    assert Path("again.jsonl").read_bytes() == output
    assert (restored("out.jsonl") if result.report["edits"] else output) == data


@pytest.mark.parametrize("format", WRITERS)
@settings(max_examples=10)
@given(turns=conversations, chain=st.lists(st.sampled_from(list(STRATEGIES)), min_size=2, max_size=4))
def test_prune_after_prune_restores_the_first_original(format, turns, chain):
    data = WRITERS[format](turns)
    first = memcli.load(write(data, "0.jsonl"))
    for number, strategy in enumerate(chain):
        memcli.prune(memcli.load(f"{number}.jsonl"), strategy).save(f"{number + 1}.jsonl")
    last = Path(f"{len(chain)}.jsonl")
    assert_promises(first, last)
    assert last.read_bytes() == data or restored(last) == data
    memcli.prune(first, chain).save("chained.jsonl")
    assert_promises(first, "chained.jsonl")


@pytest.mark.parametrize("format", WRITERS)
@settings(max_examples=5)
@given(turns=conversations)
def test_within_the_budget_nothing_changes(format, turns):
    once = memcli.prune(memcli.load(write(WRITERS[format](turns))), budget="60%", best_effort=True)
    assert memcli.prune(once.transcript, budget=once.tokens_after).report["edits"] == []
