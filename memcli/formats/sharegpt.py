"""ShareGPT conversations: `{from, value}` turns, in which calls and results pair only by their order."""

from memcli.formats.common.content import (
    ROLES,
    Origin,
    call_part,
    envelope_messages,
    messages_of,
    parts_of,
    result_part,
)
from memcli.formats.common.format import Format, Log, Sample
from memcli.formats.common.text_calls import mark_text_calls
from memcli.formats.common.unread import unread_fields
from memcli.jsonfile.document import Document, unreadable
from memcli.jsonfile.values import Json, as_dict, as_list, as_str, as_text, try_parse
from memcli.model import Part, Role

_SPEAKERS: dict[str, Role] = ROLES | {
    "function_call": "assistant", "chatgpt": "assistant", "bing": "assistant", "bard": "assistant",
    "function_response": "tool",
}  # fmt: skip


def detect(sample: Sample) -> bool:
    return any(_speaker(record) in _SPEAKERS and "value" in record for record in sample.records)


def _speaker(record: Json) -> str:
    return as_str(record.get("from")).strip().lower().replace("function-", "function_")


def read(document: Document, log: Log) -> None:
    log.messages += envelope_messages(document.envelope, document.first_line)
    for index, line, record in document.records():
        speaker, value = _speaker(record), record.get("value")
        role = _SPEAKERS.get(speaker)
        if role is None:
            log.faults.append(unreadable(line, f"a turn from the unknown speaker {speaker[:40]!r}"))
            continue
        if role == "tool":
            parts = [result_part(None, value, ("value",))]
        elif speaker == "function_call":
            parts = _json_calls(value) or parts_of(value, ("value",))
        else:
            parts = parts_of(value, ("value",))
        log.messages += messages_of(role, parts + unread_fields(record), Origin(line, index))
    log.messages = mark_text_calls(log.messages)


def _json_calls(value: object) -> list[Part]:
    """Some datasets write a call, or a list of them, as JSON; the others write prose and markup."""
    parsed = try_parse(as_text(value))
    calls = [as_dict(call) for call in as_list(parsed) or [parsed]]
    if not all("name" in call for call in calls):
        return []
    return [call_part(None, call["name"], call.get("arguments"), None) for call in calls]


FORMAT = Format("sharegpt", "ShareGPT", detect, read, list_keys=("conversations",), loose_list_keys=("conversation",))
