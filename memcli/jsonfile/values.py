"""JSON values: parsing and writing them without loss, and reading fields that may have any type."""

import json
import re
from collections.abc import Iterator
from typing import Any

import orjson

from memcli.model import JsonPath

Json = dict[str, Any]

LONE_SURROGATE = re.compile("[\ud800-\udfff]")
_NUMBER_TAG = "memcli-number-6f1d0c47b2e9:"
_TAGGED = re.compile(f'"{_NUMBER_TAG}([-+.eE0-9]+)"')
_MAX_COUNT = 2**53
"""Above this, a float no longer holds every whole number."""
_MAX_COUNT_DIGITS = 15
_MAX_ID = 2**63


def parse(data: bytes | str) -> Any:
    """Raises ValueError. orjson is the fast path, but it refuses NaN and lone surrogates."""
    try:
        return orjson.loads(data)
    except orjson.JSONDecodeError:
        return json.loads(data if isinstance(data, str) else data.decode())


def try_parse(data: bytes | str) -> Any:
    """None if `data` is not JSON."""
    try:
        return parse(data)
    except (ValueError, RecursionError):
        return None


def compact(value: Any) -> str:
    try:
        return orjson.dumps(value).decode()
    except orjson.JSONEncodeError:
        return dumps_exactly(value, ensure_ascii=False, separators=(",", ":"))


def compact_bytes(value: Any) -> bytes:
    try:
        return orjson.dumps(value)
    except orjson.JSONEncodeError:
        return encode(compact(value))


def encode(text: str) -> bytes:
    """JSON text as UTF-8. A lone surrogate becomes the escape that it was read from."""
    return text.encode(errors="backslashreplace")


def strings(value: Any, path: JsonPath = ()) -> Iterator[tuple[JsonPath, str]]:
    """Every string value inside `value`, in order, with its path."""
    pending = [(path, value)]
    while pending:
        path, value = pending.pop()
        if isinstance(value, str):
            yield path, value
        elif isinstance(value, dict | list):
            items = value.items() if isinstance(value, dict) else enumerate(value)
            pending += reversed([((*path, key), item) for key, item in items])


def at(value: Any, path: JsonPath) -> Any:
    for key in path:
        value = value[key]
    return value


def as_dict(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def as_str(value: Any) -> str:
    return value if isinstance(value, str) else ""


def as_count(value: Any) -> int:
    """A whole number that is not negative, or else 0. Data frames write 12 as 12.0, and some loggers as "12"."""
    if type(value) is int:
        return value if 0 <= value < _MAX_COUNT else 0
    if type(value) is float:
        return int(value) if 0 <= value < _MAX_COUNT else 0
    if type(value) is str and value.isdecimal() and len(value) <= _MAX_COUNT_DIGITS:
        return int(value)
    return 0


def as_id(value: Any) -> str:
    """An id as text, or else nothing. Some logs number their calls."""
    if isinstance(value, str):
        return value
    return str(value) if type(value) is int and abs(value) < _MAX_ID else ""


def as_text(value: Any) -> str:
    """A string as it is, and any other value as the JSON that a model would be shown."""
    if isinstance(value, str):
        return value
    return "" if value is None else compact(value)


class _VerbatimNumber:
    """A number such as 10.10 or 1e400, which a float would not give back."""

    def __init__(self, text: str) -> None:
        self.text = text


def loads_exactly(data: bytes | str) -> Any:
    """For JSON that will be edited and written back. orjson would turn a 30-digit integer into a float."""
    return json.loads(
        data, parse_float=lambda text: float(text) if repr(float(text)) == text else _VerbatimNumber(text)
    )


def dumps_exactly(value: Any, **style: Any) -> str:
    """`json` cannot be told to write a number verbatim, so each is written as a tagged string and then unquoted."""
    text = json.dumps(value, default=lambda number: _NUMBER_TAG + number.text, **style)
    return _TAGGED.sub(r"\1", text) if _NUMBER_TAG in text else text
