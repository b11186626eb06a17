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
    """Data frames write whole numbers as 12.0, and some loggers as "12"."""
    if type(value) is not int:
        is_number = value.isdecimal() and len(value) < 16 if type(value) is str else type(value) is float
        return int(float(value)) if is_number and 0 <= float(value) < 2**53 else 0
    return value if 0 <= value < 2**53 else 0


def as_id(value: Any) -> str:
    """Some logs number their calls."""
    return value if isinstance(value, str) else str(value) if type(value) is int and abs(value) < 2**63 else ""


def as_text(value: Any) -> str:
    """A string as it is, and any other value as the JSON that a model would be shown."""
    return value if isinstance(value, str) else "" if value is None else compact(value)


class _Spelling:
    """A number such as 10.10 or 1e400, which a float would not give back."""

    def __init__(self, text: str) -> None:
        self.text = text


def loads_exactly(data: bytes | str) -> Any:
    """For JSON that will be edited and written back. orjson would turn a 30-digit integer into a float."""
    return json.loads(data, parse_float=lambda text: float(text) if repr(float(text)) == text else _Spelling(text))


def dumps_exactly(value: Any, **style: Any) -> str:
    """`json` cannot be told to write a number verbatim, so each is written as a tagged string and then unquoted."""
    text = json.dumps(value, default=lambda number: _NUMBER_TAG + number.text, **style)
    return _TAGGED.sub(r"\1", text) if _NUMBER_TAG in text else text
