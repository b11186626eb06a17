"""`gc` keeps what a newer marker leads to, and `show` says when a text is gone."""

import json
import re
from datetime import UTC, datetime

import pytest

import memcli
from memcli.memory.archive import archive_cuts
from memcli.memory.cuts import FOLD, Cut, ref_of
from memcli.memory.expiry import expire
from memcli.memory.store import Store
from memcli.tools.calling import AgentTools
from tests.pruning.support import text_of, work
from tests.support import run


def refs(pruned):
    return set(re.findall(r"\b\d{15}\b", text_of(pruned)))


def fold_of(*texts):
    listing = json.dumps({"texts": [["result", ref_of(text)] for text in texts]})
    return Cut(listing, ref_of(listing), FOLD)


@pytest.mark.parametrize("strategy", ["mask-observations:keep_last_n=0", "balanced"])
def test_a_marker_of_today_opens_the_same_after_gc(strategy):
    older = memcli.prune(work(12, 400), strategy, budget=None if "mask" in strategy else 3000)
    cutoff = datetime.now(UTC)
    newer = memcli.prune(older.messages, budget=300)
    before = {ref: memcli.show(ref) for ref in refs(newer) - refs(older)}
    assert "job3 processed batch 200" in "".join(before.values())
    assert expire(Store.default(), cutoff, dry_run=True) == expire(Store.default(), cutoff)
    assert {ref: memcli.show(ref) for ref in before} == before


def test_one_users_marker_keeps_nothing_of_another():
    for scope in ("ada", "bob"):
        archive_cuts(Store.default(scope), [Cut("ledger", ref_of("ledger"), "result")])
    cutoff = datetime.now(UTC)
    archive_cuts(Store.default("ada"), [fold_of("ledger")])
    expire(Store.default(), cutoff)
    shown = [AgentTools(Store.default(scope)).call("show", {"ref": ref_of("ledger")}) for scope in ("ada", "bob")]
    assert [reply.is_error for reply in shown] == [False, True]


def test_grep_does_not_deny_what_has_expired():
    fold = fold_of("ledger", "gone")
    archive_cuts(Store.default(), [Cut("ledger", ref_of("ledger"), "result"), fold])
    assert "has expired" in run("show", fold.ref, "--grep", "kiln", status=1).err
    assert "has expired" in AgentTools(Store.default()).show(fold.ref, grep="kiln")
    assert "expired" not in run("show", ref_of("ledger"), "--grep", "kiln", status=1).err
