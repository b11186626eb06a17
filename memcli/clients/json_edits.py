"""Changing values in a JSON text so that all else keeps its layout, and undoing a change gives the same text back."""

import json
import re
from typing import Any, NamedTuple

_SPACE = re.compile(r"[ \t\r\n]*")
_DECODER = json.JSONDecoder()


class _Element(NamedTuple):
    """A member of an object, or an element of a list."""

    key: str | None
    lead: str
    """The space before it, and its key."""
    text: str
    value: Any


def with_value(text: str, new: Any, indent: str = "") -> str:
    """`text` is one JSON value with no space round it, on a line that starts with `indent`."""
    old = json.loads(text)
    if old == new:
        return text
    if not (isinstance(old, dict | list) and type(old) is type(new)):
        return _dumped(new, indent)
    items, ending = _items(text)
    newline = "\r\n" if "\r\n" in text else "\n"
    indents = [_indent(item.lead) for item in items if "\n" in item.lead]
    inner = indents[-1] if indents else f"{indent}  "
    wanted: list[tuple[str | None, Any]] = list(new.items()) if isinstance(new, dict) else [(None, v) for v in new]
    written = []
    for number, item in enumerate(items):
        if not wanted:
            break
        key, value = wanted[0]
        # An element of a list has no key. If the list is getting shorter, one that differs is taken to be removed.
        is_removed = item.key is None and len(items) - number > len(wanted) and item.value != value
        if key == item.key and not is_removed:
            del wanted[0]
            bare = item.text.rstrip()
            written.append(item.lead + with_value(bare, value, inner) + item.text[len(bare) :])
    for key, value in wanted:
        name = "" if key is None else f"{json.dumps(key)}: "
        written.append(f"\n{inner}{name}{_dumped(value, inner)}".replace("\n", newline))
    return text[0] + ",".join(written) + ending


def _items(text: str) -> tuple[list[_Element], str]:
    """The items of an object or a list, and the text that follows the last one."""
    items: list[_Element] = []
    start = end = 1
    while True:
        position = _skip(text, start)
        if text[position] in "]}":
            return items, text[end:]
        key = None
        if text[0] == "{":
            key, position = _DECODER.raw_decode(text, position)
            position = _skip(text, _skip(text, position) + 1)
        value, end = _DECODER.raw_decode(text, position)
        after = _skip(text, end)
        has_comma = text[after] == ","
        items.append(_Element(key, text[start:position], text[position : after if has_comma else end], value))
        start = after + 1 if has_comma else end


def _skip(text: str, position: int) -> int:
    space = _SPACE.match(text, position)
    return space.end() if space else position


def _indent(lead: str) -> str:
    return lead[: _skip(lead, 0)].rpartition("\n")[2]


def _dumped(value: Any, indent: str) -> str:
    return json.dumps(value, indent=2).replace("\n", f"\n{indent}")
