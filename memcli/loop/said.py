"""What the user and the model said in a history, and the digest that tells one conversation from another."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from memcli.formats.common.format import Format
from memcli.jsonfile.values import Json, as_dict, as_list, parse
from memcli.loop.records import format_after, read_records
from memcli.memory.memos import key_of
from memcli.model import JsonPath, Message, Part
from memcli.model.markers import BRIEF_HEADING, FACTS_HEADING
from memcli.objects import record_of

_END_OF_RUN = "Final result processed."
"""What pydantic-ai answers to an output tool. Its older versions have no other sign of one."""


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
    notices_held: tuple[str, ...]
    """The notices of facts that the history itself has since the last reply, up to and in this message."""
    notice_records: dict[str, Json]
    """A cache of the record of each notice that was put before it, by its text."""


def said_after(history: Sequence[Any], earlier: Sequence[Said], record: bytes) -> Said:
    place = len(earlier)
    before = earlier[-1] if earlier else None
    spec = format_after(before.format if before else None, record, history)
    # Only the reply before it shows whether a text in the user's role is the result of a call that was written as text.
    records = [record_of(history[place - 1]), record] if before and before.reply else [record]
    messages = [message for message in read_records(spec, records).messages if message.record == len(records) - 1]
    requests = [message for message in messages if message.kind == "task"]
    replies = [message for message in messages if message.role == "assistant"]

    digest = before.digest if before else ""
    for message in (*requests, *replies):
        parts = (part for part in message.parts if part.kind in ("text", "call") and not _is_notice(part))
        digest = key_of(digest, message.role, *(part.text for part in parts))
    notices = tuple(part.text for message in messages for part in message.parts if _is_notice(part))
    if before and not replies:
        notices = before.notices_held + notices

    shares_record = bool(requests) and len(messages) > len(requests)
    if shares_record and spec.name == "pydantic-ai" and _may_be_a_tools(parse(record)):
        requests = []
    path = requests[0].parts[0].path if requests and shares_record else None
    request_record = record if requests else b""
    return Said(place, spec, digest, _words(requests), _words(replies), request_record, path or (), notices, {})


def _is_notice(part: Part) -> bool:
    return part.kind == "text" and part.text.startswith((BRIEF_HEADING, FACTS_HEADING))


def _may_be_a_tools(record: Json) -> bool:
    """pydantic-ai sends the `content` of a `ToolReturn` as a user's prompt, after the results, and does not mark it."""
    results = [part for part in map(as_dict, as_list(record.get("parts"))) if part.get("part_kind") == "tool-return"]
    ends_run = any(part.get("tool_kind") == "output" or part.get("content") == _END_OF_RUN for part in results)
    return bool(results) and not ends_run


def _words(messages: Sequence[Message]) -> str | None:
    return "\n".join(message.prose for message in messages) if messages else None
