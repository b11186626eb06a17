"""Searching with a pattern that the user wrote, which may backtrack for longer than anyone would wait."""

import re
import time
from collections.abc import Callable

from memcli.errors import UsageError

_SECONDS = 5.0
_SECONDS_PER_CHAR = 1e-5
"""Hundreds of times what an ordinary pattern takes, so that a large transcript on a slow machine is no error."""


def searcher(pattern: str | re.Pattern[str], label: str) -> Callable[[str], bool]:
    """Tells whether a text holds a match. All searches share one allowance of time, which grows with their text."""
    if isinstance(pattern, re.Pattern):
        return lambda text: pattern.search(text) is not None
    import regex  # type: ignore[import-untyped]  # Unlike `re`, it can be given a time limit.

    search, seconds_left = regex.compile(pattern).search, _SECONDS

    def has_match(text: str) -> bool:
        nonlocal seconds_left
        seconds_left += len(text) * _SECONDS_PER_CHAR
        started = time.process_time()
        try:
            return search(text, timeout=max(seconds_left, 0)) is not None
        except TimeoutError:
            advice = "avoid a repeat inside a repeat, as in (a+)+, and a leading .*"
            raise UsageError(f"the {label} {pattern!r} takes too long to match; {advice}") from None
        finally:
            seconds_left -= time.process_time() - started

    return has_match
