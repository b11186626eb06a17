"""The histories that a Pruner has seen lately, so that a turn only has to work on what is new."""

import dataclasses
import hashlib
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from copy import copy
from functools import cache
from typing import Any, NamedTuple, Self

from memcli.loop.window import Window
from memcli.objects import record_of

_MOST_HISTORIES = 1000
_MOST_BYTES = 2**28
_ATTACHMENTS = ("artifact", "metadata")
"""Frameworks keep an application's own objects under these names. They are not sent, and may be huge or circular."""


class Seen(NamedTuple):
    """One message of a history."""

    snapshot: Any
    digest: bytes
    total_bytes: int
    """Of the history up to here."""
    window: Window
    """What to send if the history ends here."""

    @classmethod
    def of(cls, message: Any, record: bytes, window: Window, earlier: Sequence[Self]) -> Self:
        total_bytes = len(record) + (earlier[-1].total_bytes if earlier else 0)
        return cls(_snapshot(message), _digest(record), total_bytes, window)


class Histories:
    """Only a cache: what it forgets is worked out again, with the same result. No list that it holds is changed."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._newest_first: list[list[Seen]] = []

    def longest_start(self, messages: Sequence[Any]) -> tuple[list[Seen], int]:
        """The history that starts most like these messages, and how many they share."""
        digest_at = cache(lambda index: _digest(record_of(messages[index])))
        best: tuple[list[Seen], int] = [], 0
        for history in self._newest_first:
            if (shared := _shared(history, messages, digest_at)) > best[1]:
                best = history, shared
            if shared in (len(history), len(messages)):
                break
        return best

    def keep(self, history: list[Seen], instead_of: list[Seen] | None) -> None:
        with self._lock:
            kept, room = [history], _MOST_BYTES - history[-1].total_bytes
            for other in self._newest_first:
                if other is not instead_of and len(kept) < _MOST_HISTORIES and other[-1].total_bytes <= room:
                    kept.append(other)
                    room -= other[-1].total_bytes
            self._newest_first = kept


def _shared(history: list[Seen], messages: Sequence[Any], digest_at: Callable[[int], bytes]) -> int:
    for index, (seen, message) in enumerate(zip(history, messages, strict=False)):
        try:
            is_equal = bool(seen.snapshot == message)
        except (ValueError, TypeError, RuntimeError):  # A tool's artifact can be an array, which has no truth value.
            is_equal = False
        if not is_equal and seen.digest != digest_at(index):
            return index
    return min(len(history), len(messages))


def _snapshot(value: Any) -> Any:
    """A copy that shows later changes in place. It shares the texts, so comparing with it does not read them."""
    if isinstance(value, Mapping):
        return {key: _snapshot(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)(map(_snapshot, value))
    if (hasattr(value, "model_dump") or dataclasses.is_dataclass(value)) and not isinstance(value, type):
        with suppress(TypeError):  # An object with slots has no `vars`.
            fields = {name: item for name, item in vars(value).items() if name not in _ATTACHMENTS}
            vars(twin := copy(value)).update(_snapshot(fields))
            return twin
    return value


def _digest(record: bytes) -> bytes:
    return hashlib.sha256(record).digest()
