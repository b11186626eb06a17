"""What a provider or a client would reject or silently lose: the faults that pruning verifies."""

from collections.abc import Iterator

from memcli.analysis.structure import UNKNOWN_BLOCK, unknown_blocks
from memcli.checks.rules.table import CheckInput, Problem
from memcli.formats.common.format import STRAY_MESSAGES
from memcli.model.transcript import every_message

_BY_HAND = {
    "unreadable-line": "Mend or delete the line.",
    "split-results": "Put them in one, in the order of the calls.",
    STRAY_MESSAGES: "Look at which program wrote the file: memcli sees only part of it.",
}


def find(given: CheckInput) -> Iterator[Problem]:
    yield from not_judged(given)
    for code, line, message in given.context.faults:
        if code != UNKNOWN_BLOCK:
            yield Problem(line, message, code, _BY_HAND.get(code, "Mend it with `memcli prune --repair`."))


def not_judged(given: CheckInput) -> Iterator[Problem]:
    for code, line, message in unknown_blocks(every_message(given.context.transcript)):
        yield Problem(line, f"could not judge {message}", code, "Read it yourself: it may hold a call.")
