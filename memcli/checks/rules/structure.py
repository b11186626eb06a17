"""What a provider or a client would reject or silently lose: the faults that pruning verifies."""

from collections.abc import Iterator

from memcli.analysis.structure import UNKNOWN_BLOCK, unknown_blocks
from memcli.checks.rules.table import CheckInput, Problem

_BY_HAND = {
    "unreadable-line": "Mend or delete the line.",
    "split-results": "Put them in one, in the order of the calls.",
}


def find(given: CheckInput) -> Iterator[Problem]:
    for code, line, message in (*unknown_blocks(given.context.transcript.history), *given.context.faults):
        if code == UNKNOWN_BLOCK:
            yield Problem(line, f"could not judge {message}", code, "Read it yourself: it may hold a call.")
        else:
            yield Problem(line, message, code, _BY_HAND.get(code, "Mend it with `memcli prune --repair`."))
