"""A focus decides what a small context is about. The conversations are invented."""

import pytest

import memcli
from memcli.pruning.selection import candidates
from tests.pruning.support import log, text_of
from tests.support import assistant, exchange, run, user, write

SUBJECTS = ["invoices", "payroll", "thumbnails", "sitemaps", "webhooks", "backups", "coupons", "ledgers", "receipts"]


def history():
    messages = []
    for n, subject in enumerate(SUBJECTS):
        output = f"{log(f'job{n}', 40)}\nretryLimit for {subject} is {n}07\n{log(f'task{n}', 40)}"
        messages += [user(f"Look into job {n}."), *exchange(f"c{n}", "run", {"command": f"job {n}"}, output)]
        filler = " ".join(f"Worker {n}{m} took its share of the queue as planned." for m in range(12))
        messages.append(assistant(f"Job {n} is fine. {filler}\n\nThe {subject} are kept in bucket {n}42."))
    return [*messages, user("Thanks.")]


@pytest.mark.parametrize("strategy", ["conservative", "balanced", "aggressive"])
@pytest.mark.parametrize("n", [1, 4])
def test_what_bears_on_the_focus_stays_whoever_wrote_it(strategy, n):
    wanted = [f"bucket {n}42", f"is {n}07"]
    plain = text_of(memcli.prune(history(), strategy, 700))
    focus = f"What is the retry limit of a {SUBJECTS[n].removesuffix('s').upper()}, and where is it kept?"
    focused = memcli.prune(history(), strategy, 700, focus=focus)
    assert [text in plain for text in wanted] == [False, False]
    assert [text in text_of(focused) for text in wanted] == [True, True]
    assert focused.tokens_after <= 700


def test_it_reaches_further_back_than_a_prune_otherwise_looks(monkeypatch):
    monkeypatch.setattr(candidates, "_DETAILED_TOKENS", 0)
    assert "is 107" in text_of(memcli.prune(history(), budget=700, focus="payroll retry limit"))


def test_a_subject_that_never_came_up_changes_nothing():
    assert memcli.prune(history(), budget=700, focus="the zeppelin").data == memcli.prune(history(), budget=700).data


def test_a_summary_heeds_it_too():
    assert "bucket 142" not in text_of(memcli.prune(history(), "summarize", 1200))
    assert "bucket 142" in text_of(memcli.prune(history(), "summarize", 1200, focus="payroll"))
    prompts = []
    memcli.prune(history(), focus="the zeppelin", summarizer=lambda prompt: prompts.append(prompt) or "Fine.")
    assert "the zeppelin" in prompts[0]


def test_the_command():
    path = write(history())
    assert "bucket 142" in run("prune", path, "--budget", 700, "--focus", "payroll").out
    refused = run("prune", path, "--strategy", "trim-turns", "--focus", "payroll", status=2)
    assert "needs a strategy that ranks" in refused.err


@pytest.mark.parametrize("focus", ["", " ?", ["payroll"]])
def test_a_focus_with_no_words_is_refused(focus):
    with pytest.raises(memcli.UsageError, match="a focus is a text"):
        memcli.prune(history(), focus=focus)
