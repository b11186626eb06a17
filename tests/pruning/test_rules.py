"""The strategies that follow one rule, and what the engine adds to any strategy."""

import re
from dataclasses import dataclass

import pytest

import memcli
from memcli.errors import UsageError
from memcli.pruning.strategies.base import Strategy, option
from memcli.pruning.strategies.table import STRATEGIES, parse_strategy
from tests.pruning.support import log, shown, text_of, work
from tests.support import assistant, exchange, user


def results(pruned):
    return [message["content"] for message in pruned.messages if message["role"] == "tool"]


def turns(count):
    said = [
        [user(f"Request {n}"), *exchange(f"c{n}", "run", {"n": n}, log(f"r{n}")), assistant(f"Did {n}.")]
        for n in range(count)
    ]
    return [message for turn in said for message in turn]


def test_keep_last_n_steps_keeps_requests_with_their_outcomes():
    pruned = memcli.prune(turns(4), "keep_last_n_steps:n=2")
    *masked, newest = results(pruned)
    assert (["processed" in result for result in masked], newest) == ([False] * 3, log("r3"))
    assert all(f"Request {n}" in text_of(pruned) and f"Did {n}." in text_of(pruned) for n in range(4))


def test_trim_turns_keeps_the_last_turns_whole_and_the_first_task():
    pruned = memcli.prune(turns(5), "trim-turns:n=2")
    assert pruned.messages[-8:] == turns(5)[-8:]
    request, call, result, answer, notice, _ = pruned.messages[:-8]
    assert [request, call, answer] == [turns(5)[index] for index in (0, 1, 3)]
    assert result["content"].startswith("[7089 chars cut")
    assert notice["content"].startswith("[memcli notice]\n[6 steps removed: memcli show ")


def test_mask_observations_leaves_a_marker_that_leads_to_the_text():
    first, _, *rest = results(memcli.prune(work(4), "mask-observations:keep-last-n=2"))
    assert rest == [log("job2"), log("job3")]
    assert shown(re.fullmatch(r"\[\d+ chars cut, saved intact: memcli show (\d+)\]", first)[1]) == log("job0")


def test_prune_old_observations_keeps_openings_and_errors():
    task, *rest = work(2)
    failure = "Error: " + log("bad")
    pruned = memcli.prune([task, *exchange("e", "x", {}, failure), *rest], memcli.prune_old_observations(1, 20))
    kept_error, cut, whole = results(pruned)
    assert (kept_error, whole) == (failure, log("job1"))
    assert cut.startswith(log("job0")[:20] + " [")


def test_a_second_cut_keeps_the_first_reference():
    once = memcli.prune(work(), "prune-old-observations:max_length=1000")
    twice = memcli.prune(once.messages, "mask-observations")
    marker = results(twice)[0]
    assert shown(marker[-16:-1]) == log("job0")
    assert abs(int(marker[1:].split()[0]) - len(log("job0"))) <= 1
    assert memcli.prune(twice.messages, "mask-observations").report["edits"] == []


def test_markers_are_stable_as_the_conversation_grows():
    assert (
        memcli.prune(work(6), "mask-observations").messages[:7]
        == memcli.prune(work(9), "mask-observations").messages[:7]
    )


def test_a_result_smaller_than_its_marker_stays():
    assert results(memcli.prune(work(count=1), "mask-observations")) == [log(f"job{n}", 1) for n in range(8)]


def test_without_the_archive_markers_promise_nothing():
    text = text_of(memcli.prune(work(), ["mask-observations", "keep-last-n-steps"], archive=False))
    assert "chars cut by memcli]" in text
    assert "memcli show" not in text


def test_a_budget_binds_any_strategy():
    pruned = memcli.prune(work(), "mask-observations", budget=1000)
    assert pruned.tokens_after <= 1000 < memcli.prune(work(), "mask-observations").tokens_after
    assert all(f"job{n} processed batch 119" in text_of(pruned) for n in (5, 6, 7))


def test_no_pruning_refuses_a_budget_that_it_does_not_meet():
    with pytest.raises(memcli.BudgetError, match="no-pruning cuts nothing"):
        memcli.prune(work(), "no-pruning", budget=1000)


def test_a_missed_budget_says_what_is_protected():
    messages = [{"role": "system", "content": log("rule", 20)}, *work(2)[:-1]]
    with pytest.raises(
        memcli.BudgetError, match=r"are protected \(newest step 1,\d+, system prompt \d+.*--keep-last 0"
    ):
        memcli.prune(messages, budget=800)
    assert memcli.prune(messages, budget=800, keep_last=0).messages[-1]["role"] == "tool"


@pytest.mark.parametrize("strategy", ["balanced", "summarize", "keep-last-n-steps:n=0", "mask-observations"])
def test_pins_hold_against_every_strategy(strategy):
    assert log("job2") in results(memcli.prune(work(), strategy, "20%", pin="job2 processed"))


def test_the_report_nets_a_chain_and_finds_the_first_change():
    report = memcli.prune(work(), ["mask-observations", "keep-last-n-steps:n=6"], keep_first=2).report
    assert report["first_change"]["step"] == 3
    assert [edit["action"] for edit in report["edits"]] == [*["removed"] * 4, *["shortened"] * 2]
    saved = sum(edit["tokens_before"] - edit["tokens_after"] for edit in report["edits"])
    assert saved == report["tokens_before"] - report["tokens_after"]


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("balanse", "the strategies are conservative, balanced"),
        ("trim-turns:m=1", "its options are n"),
        ("trim-turns:n=-1", "whole number"),
        ("balanced:n=1", "it has none"),
        ("summarize:summarizer=ls", "no option 'summarizer'"),
    ],
)
def test_bad_strategies_are_explained(text, problem):
    with pytest.raises(memcli.UsageError, match=problem):
        parse_strategy(text)


def test_a_pin_sees_through_the_escapes_of_arguments():
    task, *rest = work()
    messages = [task, *exchange("p", "search", {"q": "注文"}, log("pinned")), *rest]
    assert log("pinned") in results(memcli.prune(messages, "mask-observations", pin="注文"))


def test_folding_an_excerpt_that_was_never_archived_keeps_the_excerpt():
    once = memcli.prune(work(), "prune-old-observations", archive=False)
    ref = memcli.prune(once.messages, "keep-last-n-steps:n=1").report["edits"][0]["ref"]
    assert results(once)[0] in shown(ref)


def test_options_can_be_of_any_plain_type(monkeypatch):
    @dataclass(frozen=True)
    class Tunable(Strategy):
        name = "tunable"
        share: float = option(0.5, "")
        strict: bool = option(False, "")
        label: str = option("", "")

    monkeypatch.setitem(STRATEGIES, "tunable", Tunable)
    assert parse_strategy("tunable:share=0.25,strict=True,label=7") == Tunable(0.25, True, "7")
    for wrong, wanted in (("share=half", "a number"), ("strict=2", "true or false"), ("share=-1", "0 or more")):
        with pytest.raises(UsageError, match=wanted):
            parse_strategy(f"tunable:{wrong}")


def test_a_strategys_name_cannot_carry_a_command():
    with pytest.raises(UsageError, match="no option 'summarizer'"):
        parse_strategy("summarize:summarizer=touch ran")
