"""What a prune changed in a message's JSON, worked out once and made again in the caller's own object on each turn."""

import dataclasses
from collections.abc import Mapping
from copy import deepcopy
from typing import Any, NamedTuple


class Difference(NamedTuple):
    new: Any
    """The changed JSON. It is used as it is where the caller's value has no fields or items to keep."""
    fields: "dict[str, Difference] | None" = None
    """Of an object: the fields that are changed or added."""
    removed: frozenset[str] = frozenset()
    items: "list[_Item] | None" = None
    """Of a list: all that it now holds."""


class _Item(NamedTuple):
    origin: int | None
    """Its index in the old list, if it was there."""
    difference: Difference | None
    """None if it is unchanged."""


def difference(old: Any, new: Any) -> Difference:
    if isinstance(old, dict) and isinstance(new, dict):
        changed = {key: item for key, item in new.items() if key not in old or old[key] != item}
        fields = {key: difference(old.get(key), item) for key, item in changed.items()}
        return Difference(new, fields, frozenset(old.keys() - new.keys()))
    if isinstance(old, list) and isinstance(new, list):
        items = []
        for origin, item in zip(_origins(old, new), new, strict=True):
            if origin is None:
                items.append(_Item(None, Difference(item)))
            else:
                items.append(_Item(origin, None if old[origin] == item else difference(old[origin], item)))
        return Difference(new, items=items)
    return Difference(new)


def with_difference(value: Any, change: Difference | None) -> Any:
    """A copy of `value` with the change made in it. All else keeps its type."""
    if change is None:
        return value
    if isinstance(change.new, str):
        return change.new
    if change.items is not None and isinstance(value, list | tuple):
        return [with_difference(None if origin is None else value[origin], own) for origin, own in change.items]
    if change.fields is None:
        return deepcopy(change.new)
    if isinstance(value, Mapping):
        copy = dict(value)
        for key in change.removed:
            copy.pop(key, None)
        for key, own in change.fields.items():
            copy[key] = with_difference(copy.get(key), own)
        return copy
    changed = {key: with_difference(getattr(value, key, None), own) for key, own in change.fields.items()}
    if hasattr(value, "model_copy"):
        return value.model_copy(update=dict.fromkeys(change.removed) | changed)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.replace(value, **changed)
    return deepcopy(change.new)


def _origins(old: list[Any], new: list[Any]) -> list[int | None]:
    """Where each item was. Pruning edits a list's items and takes some out, but never reorders them."""
    origins: list[int | None] = []
    start = 0
    for number, item in enumerate(new):
        candidates = range(start, len(old) - (len(new) - number) + 1)
        at = max(candidates, key=lambda at: _likeness(old[at], item), default=None)
        # An image that became a text has nothing of its own left.
        origins.append(at if at is not None and _is_same_kind(old[at], item) else None)
        start = start if at is None else at + 1
    return origins


def _likeness(old: Any, new: Any) -> tuple[bool, bool, int]:
    shared = sum(old.get(key) == item for key, item in new.items()) if type(old) is type(new) is dict else 0
    return old == new, _is_same_kind(old, new), shared


def _is_same_kind(old: Any, new: Any) -> bool:
    tags = ("type", "kind", "part_kind", "block_type", "content_type")
    return type(old) is type(new) and (type(new) is not dict or all(old.get(tag) == new.get(tag) for tag in tags))
