"""The histories that a Pruner has seen lately, so that a turn only has to work on what is new."""

import dataclasses
import hashlib
from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from copy import copy
from functools import cache
from typing import Any, Generic, NamedTuple, TypeVar

from memcli.objects import record_of
from memcli.system.lock import LOCK

T = TypeVar("T")

_MOST_HISTORIES = 1000
_MOST_BYTES = 2**28
_ATTACHMENTS = ("artifact", "metadata")
"""Frameworks keep an application's own objects under these names. They are not sent, and may be huge or circular."""
_LONGEST_STRETCH = 256


class _SeenHistory(NamedTuple, Generic[T]):
    """Each list has an item for each message."""

    key: Hashable
    snapshots: list[Any]
    digests: list[bytes]
    states: list[T]
    total_bytes: list[int]
    """Of the history up to that message."""

    def start(self, length: int) -> "_SeenHistory[T]":
        return _SeenHistory(
            self.key, self.snapshots[:length], self.digests[:length], self.states[:length], self.total_bytes[:length]
        )

    @property
    def size(self) -> int:
        return self.total_bytes[-1] if self.total_bytes else 0


class Histories(Generic[T]):
    """Only a cache: what it forgets is worked out again, with the same result. No list that it holds is changed."""

    def __init__(self) -> None:
        self._newest_first: list[_SeenHistory[T]] = []

    def states(self, key: Hashable, messages: list[Any], step: Callable[[list[T], bytes], T]) -> tuple[list[T], int]:
        """The state after each message, and how many of them were known under this key.

        `step` works out a state from those before it and the message's record.
        """
        known, shared = self._longest_start(key, messages)
        if shared == len(messages):
            return known.states[:shared], shared
        history = known.start(shared)
        try:
            new = messages[shared:]
            for message, content in zip(new, _contents(new), strict=True):
                record = record_of(message)
                history.states.append(step(history.states, record))
                history.snapshots.append(_snapshot_of_content(content))
                history.digests.append(_digest(record))
                history.total_bytes.append(history.size + len(record))
        finally:  # If a step fails, the retry starts from there.
            if len(history.states) > shared:
                # Loops often rewrite their last message, to move a cache breakpoint or to drop a reminder.
                self._keep(history, known if shared >= len(known.states) - 1 else None)
        return history.states, shared

    def _longest_start(self, key: Hashable, messages: list[Any]) -> tuple[_SeenHistory[T], int]:
        """The history that starts most like these messages, and how many they share."""
        digest_at = cache(lambda place: _digest(record_of(messages[place])))
        best: _SeenHistory[T] = _SeenHistory(key, [], [], [], [])
        most_shared = 0
        for history in self._newest_first:
            if history.key != key:
                continue
            shared = _shared(history, messages, digest_at)
            if shared > most_shared:
                best, most_shared = history, shared
            if shared in (len(history.states), len(messages)):
                break
        return best, most_shared

    def _keep(self, history: _SeenHistory[T], instead_of: _SeenHistory[T] | None) -> None:
        with LOCK:
            kept, room = [history], _MOST_BYTES - history.size
            for other in self._newest_first:
                if other is not instead_of and len(kept) < _MOST_HISTORIES and other.size <= room:
                    kept.append(other)
                    room -= other.size
            self._newest_first = kept


def _shared(history: _SeenHistory[T], messages: list[Any], digest_at: Callable[[int], bytes]) -> int:
    """Stretches are compared at once. They start short, since most histories differ at their first messages."""
    length, start = min(len(history.states), len(messages)), 0
    while start < length:
        end = min(2 * start + 1, start + _LONGEST_STRETCH, length)
        snapshots, contents = history.snapshots[start:end], _contents(messages[start:end])
        if not _are_equal(snapshots, contents):
            for place, snapshot, content in zip(range(start, end), snapshots, contents, strict=True):
                if not _are_equal(snapshot, content) and history.digests[place] != digest_at(place):
                    return place
        start = end
    return length


def _are_equal(one: Any, other: Any) -> bool:
    try:
        return bool(one == other)
    except (ValueError, TypeError, RuntimeError):  # An application's own value can be an array, with no truth value.
        return False


def _contents(messages: list[Any]) -> list[Any]:
    """A pydantic model as its class and its fields, which compare several times faster than the model itself."""
    models = {cls for cls in set(map(type, messages)) if hasattr(cls, "__pydantic_extra__")}
    if not models:
        return messages
    return [(type(m), vars(m), m.__pydantic_extra__) if type(m) in models else m for m in messages]


def _snapshot_of_content(content: Any) -> Any:
    if type(content) is not tuple:
        return _snapshot(content)
    cls, declared, extra = content
    return cls, _snapshot_of_fields(declared), _snapshot(extra)


def _snapshot(value: Any) -> Any:
    """A copy that shows later changes in place. It shares the texts, so comparing with it does not read them."""
    if isinstance(value, Mapping):
        return {key: _snapshot(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_snapshot, value))
    if isinstance(value, tuple):
        return tuple(map(_snapshot, value))
    if (hasattr(value, "model_dump") or dataclasses.is_dataclass(value)) and not isinstance(value, type):
        with suppress(TypeError):  # An object with slots has no `vars`.
            twin = copy(value)
            vars(twin).update(_snapshot_of_fields(vars(value)))
            return twin
    return value


def _snapshot_of_fields(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: item if name in _ATTACHMENTS else _snapshot(item) for name, item in fields.items()}


def _digest(record: bytes) -> bytes:
    return hashlib.sha256(record).digest()
