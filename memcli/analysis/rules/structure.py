"""What a provider or a client would reject or silently lose: the faults that pruning verifies."""

from collections.abc import Iterator

from memcli.analysis.rules.base import Case, Hit

_BY_HAND = ("unreadable-line",)


def find(case: Case) -> Iterator[Hit]:
    for code, line, message in case.context.faults:
        next_step = "Mend or delete the line." if code in _BY_HAND else "Mend it with `memcli prune --repair`."
        yield Hit(line, message, code, next_step)
