"""Signed thinking is removed whole, from the front or the back, and never altered."""

import pytest

import memcli
from tests.pruning.generated import Call, Reply, anthropic_messages
from tests.pruning.support import log
from tests.support import write


def history(ending, thinking_lines=2):
    replies = [
        Reply(log(f"think{n}", thinking_lines), "", [Call(f"c{n}", "run", {"n": n}, log(f"out{n}"), False)])
        for n in range(6)
    ]
    return list(anthropic_messages(["Go.", *replies, *ending]))


def thinking(messages):
    return [
        block
        for m in messages
        if isinstance(m["content"], list)
        for block in m["content"]
        if block["type"] == "thinking"
    ]


CLOSED = [Reply("last", "Done.", [])]


def test_thinking_after_the_first_edit_goes_and_the_rest_is_untouched():
    messages = history(CLOSED)
    assert thinking(memcli.prune(messages, "mask-observations", keep_first=3).messages) == thinking(messages)[:3]


def test_an_open_tool_loop_keeps_its_thinking_and_nothing_before_it():
    messages = history([])
    pruned = memcli.prune(messages, "mask-observations").messages
    assert thinking(pruned) == thinking(messages)[-1:]
    assert pruned[-2:] == messages[-2:]


def test_a_digest_is_never_merged_into_a_reply_that_starts_with_thinking():
    pruned = memcli.prune(history([]), "keep-last-n-steps:n=1").messages
    assert [message["role"] for message in pruned] == ["user", "assistant", "user", "assistant", "user"]


@pytest.mark.parametrize(
    ("model", "binds"),
    [
        ("claude-opus-5-5", True),
        ("claude-opus-5", False),
        ("claude-fable-5-1", True),
        ("global.anthropic.claude-mythos-5-2", True),
        ("claude-mythos-5-1", False),
    ],
)
def test_a_model_that_checks_the_prefix_loses_the_open_loops_thinking_too(model, binds):
    path, blocks = write([{"model": model, "messages": history([])}]), thinking(history([]))
    kept = thinking(memcli.prune(memcli.load(path), "mask-observations").messages)
    assert kept == (blocks[:1] if binds else blocks[-1:])


def test_if_the_oldest_thinking_is_enough_nothing_else_is_touched():
    messages = history(CLOSED, thinking_lines=100)
    pruned = memcli.prune(messages, budget="80%")
    assert thinking(pruned.messages) == thinking(messages)[3:]
    assert pruned.messages[2::2] == messages[2::2]


def loop(thinks_at, length=8):
    replies = [
        Reply("weigh it" * (n in thinks_at), "", [Call(f"c{n}", "run", {}, log(f"out{n}"), False)])
        for n in range(length)
    ]
    return list(anthropic_messages(["Go.", *replies]))


@pytest.mark.parametrize("thinks_at", [{0}, {0, 3}])
@pytest.mark.parametrize("strategy", ["balanced", "aggressive", "keep-last-n-steps:n=1", "summarize"])
def test_the_thinking_that_opens_a_loop_stays_while_it_is_open(strategy, thinks_at):
    messages = loop(thinks_at)
    pruned = memcli.prune(messages, strategy, "25%").messages
    assert pruned[1] == messages[1]
    assert thinking(pruned) == thinking(messages)[:1]
    assert all(block["type"] == "tool_result" for message in pruned[2::2] for block in message["content"])


def test_once_the_loop_is_closed_its_opening_thinking_can_go():
    assert (
        thinking(memcli.prune([*loop({0}), *anthropic_messages([Reply("", "Done.", [])])], budget="5%").messages) == []
    )
