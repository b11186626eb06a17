"""Going on without the store while it is down."""

import time
import warnings
from collections.abc import Callable
from typing import TypeVar

from memcli.errors import StoreError

T = TypeVar("T")

_PAUSE_SECONDS = 30
"""Finding that the store is still down takes time, which not every turn should pay."""


class Outage:
    def __init__(self, *, is_tolerated: bool) -> None:
        self._is_tolerated = is_tolerated
        self._next_try = 0.0

    def either(self, with_store: Callable[[], T], without: Callable[[], T]) -> T:
        """Raises the StoreError unless an outage is tolerated."""
        if time.monotonic() >= self._next_try:
            try:
                return with_store()
            except StoreError as error:
                if not self._is_tolerated:
                    raise
                self._next_try = time.monotonic() + _PAUSE_SECONDS
                warnings.warn(f"{error}; going on without the archive and the facts", RuntimeWarning, stacklevel=2)
        return without()
