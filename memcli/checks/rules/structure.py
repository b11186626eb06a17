"""What a provider or a client would reject or silently lose: the faults that pruning verifies."""

from collections.abc import Iterator

from memcli.checks.rules.table import CheckInput, Problem

_BY_HAND = ("unreadable-line",)


def find(given: CheckInput) -> Iterator[Problem]:
    for code, line, message in given.context.faults:
        next_step = "Mend or delete the line." if code in _BY_HAND else "Mend it with `memcli prune --repair`."
        yield Problem(line, message, code, next_step)
