"""JSON that is going to be edited and written back, with every number spelled as it was."""

import json
import re
from typing import Any

_NUMBER_TAG = "memcli-number-6f1d0c47b2e9:"
_TAGGED = re.compile(f'"{_NUMBER_TAG}([-+.eE0-9]+)"')


class _Spelling:
    """A number such as 10.10 or 1e400, which a float would not give back."""

    def __init__(self, text: str) -> None:
        self.text = text


def loads(data: bytes | str) -> Any:
    """Not orjson, which would turn a 30-digit integer into a float."""
    return json.loads(data, parse_float=lambda text: float(text) if repr(float(text)) == text else _Spelling(text))


def dumps(value: Any, **style: Any) -> str:
    """`json` cannot be told to write a number verbatim, so each is written as a tagged string and then unquoted."""
    text = json.dumps(value, default=lambda number: _NUMBER_TAG + number.text, **style)
    return _TAGGED.sub(r"\1", text) if _NUMBER_TAG in text else text
