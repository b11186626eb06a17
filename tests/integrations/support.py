"""One script for every framework: 50 turns of work, after which the model follows a marker and searches."""

import re

from tests.library.support import REF, count_prunes
from tests.pruning.support import log

MOST, TARGET, TURNS = 6000, 3000, 50
TOOLS_TOKENS = 720
"""At most this is set aside for the definitions of the tools."""


def fetch(page: int) -> str:
    """Fetch a page."""
    return log(f"page{page}", 20)


def next_call(requests, turns=TURNS):
    """The tool and the arguments with which the model answers the last of these requests. None ends the run."""
    turn = len(requests) - 1
    if turn < turns:
        return "fetch", {"page": turn}
    if turn == turns:
        sent = repr(requests[-1])  # The first page is behind the first note, unless its own call is still there.
        oldest = re.search(r"before this call: show ref (\d{15})", sent) or REF.search(sent)
        return "show", {"ref": oldest[1], "grep": "page0 processed batch 7 "}
    return ("recall", {"query": "page1 batch"}) if turn == turns + 1 else None


def assert_run(requests, results):
    """`results` are the tools' outputs as the framework has kept them."""
    assert len(requests) == TURNS + 3
    assert 2 < count_prunes(requests[: TURNS + 1], MOST, TARGET, added=330 + TOOLS_TOKENS) < 8
    *pages, shown, recalled = results
    assert pages == [fetch(page) for page in range(TURNS)]
    assert "page0 processed batch 7 of" in shown
    assert "page1 processed" in recalled
