"""SWE-agent trajectories. `history` is the model's view; `trajectory` repeats it by step, and is not read."""

from memcli.formats.common.content import Origin, messages_of, parts_of
from memcli.formats.common.format import Format, Log, Sample
from memcli.formats.common.message_list import chat_record, read_message_list
from memcli.jsonfile.document import Document
from memcli.jsonfile.values import Json, as_count, as_dict, as_list
from memcli.model import Message, Request


def detect(sample: Sample) -> bool:
    return "trajectory" in sample.envelope and any("agent" in r and "role" in r for r in sample.records)


def read(document: Document, log: Log) -> None:
    read_message_list(document, log, _messages, results_as_user=True)
    totals = as_dict(as_dict(document.envelope.get("info")).get("model_stats"))
    sent, received = as_count(totals.get("tokens_sent")), as_count(totals.get("tokens_received"))
    if sent or received:
        log.requests = [Request(document.first_line, sent, received, measured=False)]


def _messages(record: Json, line: int, index: int) -> list[Message]:
    if record.get("is_demo"):  # A worked example, which nobody said in this run.
        return messages_of("user", parts_of(record.get("content"), ("content",)), Origin(line, index), "notice")
    call_ids = as_list(record.get("tool_call_ids"))
    return chat_record({**record, "tool_call_id": call_ids[0]} if call_ids else record, line, index)


FORMAT = Format("swe-agent", "SWE-agent", detect, read, loose_list_keys=("history", "trajectory"))
