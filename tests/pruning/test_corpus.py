"""Every strategy on real transcripts."""

from pathlib import Path

import pytest

import memcli
from memcli.model.transcript import exchanges_in
from memcli.pruning.strategies.table import STRATEGIES
from tests.pruning.support import assert_promises, restored
from tests.support import corpus, require, run

PATCHABLE = corpus(
    "anthropic/*",
    "claude-code/*",
    "codex/*",
    "langchain/*",
    "mini-swe-agent/*",
    "openai-chat/*",
    "openai-responses/*",
    "pi/*",
)


@pytest.mark.parametrize("path", PATCHABLE)
def test_every_strategy_prunes_and_restores(path):
    require(path.exists(), "the shared corpus")
    transcript, *others = memcli.load_all(path)
    if others:
        run("prune", path, "-o", "out")
        assert restored("out") == path.read_bytes()
        return
    for strategy in STRATEGIES:
        result = memcli.prune(transcript, strategy)
        result.save("out")
        assert (restored("out") if result.report["edits"] else Path("out").read_bytes()) == path.read_bytes()
        assert strategy != "no-pruning" or not result.report["edits"]

    half = memcli.prune(transcript, budget="50%", best_effort=True)
    half.save("out")
    assert_promises(transcript, "out")
    protected = memcli.prune(transcript, budget=0, best_effort=True, archive=False).tokens_after
    share = half.tokens_after / half.tokens_before
    assert share <= 0.5 or protected > 0.45 * half.tokens_before
    # A budget is a ceiling, but room is only left empty once the calls have had theirs.
    assert share >= 0.35 or calls_in(half.transcript) >= 0.9 * calls_in(transcript)


def calls_in(transcript):
    return len(exchanges_in(transcript.steps))
