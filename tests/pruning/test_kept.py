"""The stretches that a prune says it kept. All transcripts are invented."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memcli.operations.prune import prune_conversation
from memcli.pruning.kept import kept_ranges
from memcli.pruning.selection.features import COLOUR, without_line_number
from memcli.reading import load
from tests.pruning.generated import WRITERS, conversations
from tests.pruning.support import log, settings_for, work
from tests.support import SAMPLES, assistant, exchange, user, write


def prune(path, strategies, budget=None):
    chosen = settings_for(strategies, budget=budget, best_effort=True, dry_run=True)
    pruned = prune_conversation(load(path), chosen)
    return pruned, kept_ranges(pruned.before.transcript.messages, pruned.plans)


def texts(message, kept):
    return [message.text[one.start : one.stop] for one in kept[message]]


def output_of(pruned):
    return "\n".join(message.text for message in pruned.after.transcript.messages)


def test_of_a_repeated_line_only_the_copy_that_was_chosen_is_kept():
    printed = f"{log('a', 60)}\n3 passed\n{log('b', 60)}\n3 passed\n{log('c', 60)}\n3 passed"
    records = [user("Test it."), *exchange("t", "Bash", {"command": "pytest"}, printed), *work(2, 3)[1:]]
    pruned, kept = prune(write(records), "balanced", 330)
    result = pruned.before.transcript.messages[2]
    assert output_of(pruned).count("3 passed") == "".join(texts(result, kept)).count("3 passed") == 1
    assert kept[result][-1].stop == len(printed)


def test_a_sentence_that_stays_elsewhere_is_not_kept_in_a_removed_step():
    said = "The lock is never released in the worker."
    records = [user("Look."), *exchange("a", "Read", {"path": "a.py"}, log("a"), text=said), *work(2, 3)[1:-1]]
    pruned, kept = prune(write([*records, assistant(said)]), "keep-last-n-steps:n=1")
    messages = pruned.before.transcript.messages
    assert (texts(messages[1], kept), texts(messages[-1], kept)) == ([], [said])


@pytest.mark.parametrize("budget", ["8%", "30%", "60%"])
def test_every_long_line_of_the_input_that_is_in_the_output_is_said_to_be_kept(budget):
    pruned, kept = prune(SAMPLES / "session.jsonl", "balanced", budget)
    messages = pruned.before.transcript.messages
    whole = "\n".join(message.text for message in messages)
    said_kept = "\n".join(text for message in messages for text in texts(message, kept))
    pieces = [piece.strip("> ") for line in output_of(pruned).splitlines() for piece in line.split("[…]")]
    copied = [piece for piece in pieces if len(piece) > 30 and piece in whole]
    assert len(copied) > 10
    assert [piece for piece in copied if piece not in said_kept] == []


def test_a_chain_keeps_what_its_last_strategy_left_of_an_opening():
    chain = ["prune-old-observations:max_length=2000", "prune-old-observations:max_length=500"]
    pruned, kept = prune(write(work()), chain)
    assert texts(pruned.before.transcript.messages[2], kept) == [log("job0")[:500]]


@settings(max_examples=40)
@given(
    turns=conversations,
    format=st.sampled_from(sorted(WRITERS)),
    chain=st.lists(st.sampled_from(["balanced", "aggressive", "prune-old-observations"]), min_size=1, max_size=2),
    percent=st.integers(1, 90),
)
def test_what_is_said_to_be_kept_is_in_the_output(turns, format, chain, percent):
    pruned, kept = prune(write(WRITERS[format](turns)), chain, f"{percent}%")
    output = COLOUR.sub("", output_of(pruned))
    for message in (message for message in kept if message.kind != "call"):
        # A note quotes a line with no colours, line number or lone surrogate.
        lines = COLOUR.sub("", "\n".join(texts(message, kept))).splitlines()
        assert [line for line in lines if line.isascii() and without_line_number(line).strip() not in output] == []
