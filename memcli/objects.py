"""A caller's own messages as JSON records, and back again: dictionaries, or the objects of an SDK or a framework."""

import base64
import json
import os
from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from typing import Any

from memcli.errors import UsageError
from memcli.formats.steps import step_records
from memcli.jsonfile.source import Source
from memcli.jsonfile.values import Json, encode
from memcli.model import Step, Transcript
from memcli.reading import FileTranscript, load, read_one

_NO_TIME = "1970-01-01T00:00:00Z"


def listed(messages: Iterable[Any]) -> list[Any]:
    if isinstance(messages, str | bytes | os.PathLike | Mapping) or not isinstance(messages, Iterable):
        raise UsageError(f"a list of messages is needed, not {type(messages).__name__}; read a file with memcli.load")
    return list(messages)


def as_transcript(given: Transcript | Iterable[Any]) -> FileTranscript:
    """Of a transcript, a list of messages or a list of steps."""
    if isinstance(given, FileTranscript):
        return given
    items = listed(given.steps if isinstance(given, Transcript) else given)
    if items and all(isinstance(item, Step) for item in items):
        items = list(step_records(items))
    return read_one(Source.of_bytes(b"".join(json_of(item) + b"\n" for item in items), "messages"))


def loaded(given: Transcript | str | os.PathLike[str] | Iterable[Any]) -> Transcript:
    """The same, or of a file. That is read with its history."""
    if isinstance(given, str | os.PathLike):
        return load(given, history=True)
    return given if isinstance(given, Transcript) else as_transcript(given)


def json_of(message: Any) -> bytes:
    try:
        return encode(json.dumps(message, ensure_ascii=False, default=_plain))
    except (TypeError, ValueError, RecursionError) as error:
        raise UsageError(f"messages must be plain JSON values: {error}") from error


def record_of(message: Any) -> bytes:
    """Like `json_of`, for a message that a Pruner will give back, so that what no model is sent can be left out."""
    if _is_from("langchain_core", message):
        # LangGraph makes up new ids for a history that comes without, and an artifact can be any object.
        fields = message.model_dump(exclude={"id", "artifact"})
        return encode(json.dumps(fields, ensure_ascii=False, default=str))
    record = json_of(message)
    if not record.startswith(b'{"'):
        raise UsageError(f"a message is a dictionary with a role, or an object of an SDK, not {message!r:.60}")
    return record


def message_like(others: Sequence[Any], record: Json) -> Any:
    """A new message, of the same kind as the others. Among the objects of a provider's SDK, that is a dictionary."""
    first, record = next((other for other in others if type(other) is not dict), None), deepcopy(record)
    if _is_from("langchain_core", first):
        from langchain_core.messages import messages_from_dict

        return messages_from_dict([{"type": record["type"], "data": record}])[0]
    if _is_from("pydantic_ai", first):
        from pydantic_ai.messages import ModelMessagesTypeAdapter

        # Any time that is left out would be read from the clock.
        parts = [{"timestamp": _NO_TIME, **part} if record["kind"] == "request" else part for part in record["parts"]]
        return ModelMessagesTypeAdapter.validate_python([{"timestamp": _NO_TIME, **record, "parts": parts}])[0]
    if first is not None and hasattr(first, "model_validate") and all(type(other) is type(first) for other in others):
        return first.model_validate(record)
    return record


def _is_from(package: str, value: Any) -> bool:
    """Frameworks are no dependencies. One is imported only once the caller has shown one of its objects."""
    return any(cls.__module__.startswith(f"{package}.messages") for cls in type(value).__mro__)


def _plain(value: Any) -> Any:
    """Agent loops often append the objects of a provider's SDK to their messages."""
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json", exclude_none=True)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, bytes):  # Bedrock takes images in this way.
        return base64.b64encode(value).decode()
    if _is_from("pydantic_ai", value):
        from pydantic_ai.messages import ModelMessagesTypeAdapter

        # Metadata is for the application, and can be any object.
        unsent = {0: {"metadata": True, "parts": {"__all__": {"metadata"}}}}
        return ModelMessagesTypeAdapter.dump_python([value], mode="json", exclude=unsent)[0]  # type: ignore[arg-type]
    raise TypeError(f"{type(value).__name__} is not one")
