"""What a reader passes over may be a call in a spelling that we do not know. It is then reported, and never cut."""

import re
from collections.abc import Container
from typing import Any

from memcli.formats.common.content import Origin, messages_of, unknown_part
from memcli.jsonfile.values import Json, as_dict, as_list, as_str
from memcli.model import Message, Part

ARGUMENT_KEYS = ("args", "input", "arguments", "parameters")
_NAME_KEYS = ("name", "tool", "tool_name", "toolName", "function")
_REPLY_KEYS = ("response", "choices", "message", "output", "content", "tool_calls", "function")
"""The way to the calls in a whole response of an API."""
_SPEAKING = re.compile(
    r"(?:tool|function)[_.-]?(?:call|use|invocation|request|result|response|output)(?:s|_\w+)?|parts|blocks|contents",
    re.IGNORECASE,
)
_PLAIN_KEYS = frozenset({"role", "content", "name", "type", "id", "tool_call_id", "tool_call_ids"})
_NOTHING = ("[]", "{}", "null", "None")
"""How a table's empty cell looks once it is text."""


def unread_fields(record: Json, read: Container[str] = (), *, lacks_calls: bool = False) -> list[Part]:
    """The fields of a message, besides those that were `read`, whose names suggest calls, results or content.

    In a reply that `lacks_calls`, a field's shape is enough. Beside known calls, such a field is a logger's copy.
    """
    if _PLAIN_KEYS.issuperset(record):
        return []
    others = {key: value for key, value in record.items() if value and key not in _PLAIN_KEYS and key not in read}
    if others.get("parts") in ([{"text": record.get("content")}], [{"type": "text", "text": record.get("content")}]):
        del others["parts"]  # An app's copy of the text.
    return [
        unknown_part(value, key)
        for key, value in others.items()
        if _speaks(key, value) or (lacks_calls and _holds_call(value))
    ]


def unread_record(record: Json, origin: Origin) -> list[Message]:
    """For a record that is no message. Nothing, unless it looks like a call or a result."""
    kind = as_str(record.get("type") or record.get("event"))
    is_telling = _SPEAKING.fullmatch(kind) or _holds_call(record, _REPLY_KEYS) or ("command" in record and kind)
    return messages_of("assistant", [unknown_part(record, kind)] if is_telling else unread_fields(record), origin)


def _speaks(key: str, value: Any) -> bool:
    is_data = isinstance(value, list | dict) or (as_str(value).startswith(("[", "{")) and value not in _NOTHING)
    return is_data and not key.endswith("_ids") and _SPEAKING.fullmatch(key) is not None


def _holds_call(value: Any, within: tuple[str, ...] = ()) -> bool:
    """Whether `value`, or anything `within` these keys, is a name with arguments, and not a tool's definition."""
    pending = list(as_list(value) or [value])
    for item in map(as_dict, pending):
        for key in within:
            if key in item:
                pending += as_list(item[key]) or [item[key]]
        arguments = next((item[key] for key in ARGUMENT_KEYS if key in item), None)
        is_definition = "description" in item or "properties" in as_dict(arguments)
        if arguments is not None and not is_definition and any(as_str(item.get(key)) for key in _NAME_KEYS):
            return True
    return False
