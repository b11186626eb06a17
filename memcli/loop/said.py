"""What the user and the model said in a history, and the digest that tells one conversation from another."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from memcli.formats.common.format import Format
from memcli.loop.records import format_after, read_records
from memcli.memory.memos import key_of
from memcli.model import JsonPath, Message
from memcli.objects import record_of


class Said(NamedTuple):
    """Of one message."""

    place: int
    format: Format
    digest: str
    """Of all that was said up to here. Ids, times and system prompts are left out, as servers make them anew."""
    request: str | None
    """The user's own words, if it is a request."""
    reply: str | None
    """The model's own words, if it is a reply."""
    record: bytes
    """If it is a request. A notice takes its form from it."""
    request_path: JsonPath
    """Where the request starts in its record, if it shares that with a system prompt or with results."""


def said_after(history: Sequence[Any], earlier: Sequence[Said], record: bytes) -> Said:
    place = len(earlier)
    before = earlier[-1] if earlier else None
    spec = format_after(before and before.format, record, history)
    # Only the reply before it shows whether a text in the user's role is the result of a call that was written as text.
    records = [record_of(history[place - 1]), record] if before and before.reply else [record]
    messages = [message for message in read_records(spec, records).messages if message.record == len(records) - 1]
    requests = [message for message in messages if message.kind == "task"]
    replies = [message for message in messages if message.role == "assistant"]

    digest = before.digest if before else ""
    for message in (*requests, *replies):
        digest = key_of(digest, message.role, *(part.text for part in message.parts if part.kind in ("text", "call")))
    shares_record = bool(requests) and len(messages) > len(requests)
    path = requests[0].parts[0].path if shares_record else None
    return Said(place, spec, digest, _words(requests), _words(replies), record if requests else b"", path or ())


def _words(messages: Sequence[Message]) -> str | None:
    return "\n".join(message.prose for message in messages) if messages else None
