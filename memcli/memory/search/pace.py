"""How long indexing goes on, and how processes take turns at it."""

import math
import time

_TURN_SECONDS = 1.0
_PAUSE_SECONDS = 0.11
"""SQLite keeps no queue. A process that waits for a lock tries again every 0.1 seconds."""


class Pace:
    """Indexing goes on for this many `seconds`, or with None to its end."""

    def __init__(self, seconds: float | None = None) -> None:
        self._turn_start = time.monotonic()
        self._deadline = math.inf if seconds is None else self._turn_start + seconds

    def may_go_on(self) -> bool:
        """Ask between two transactions. After a long turn it pauses, so that a waiting process gets the index."""
        now = time.monotonic()
        if now >= self._deadline:
            return False
        if now - self._turn_start > _TURN_SECONDS:
            time.sleep(_PAUSE_SECONDS)
            self._turn_start = time.monotonic()
        return True
