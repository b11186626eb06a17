"""OpenAI Responses API items."""

from memcli.formats.common.billing import envelope_requests
from memcli.formats.common.content import Origin, envelope_messages, role_of
from memcli.formats.common.format import Format, Log, Sample
from memcli.formats.common.new_results import NewResult, ResultsEnd
from memcli.formats.common.response_items import ItemReader, text_item
from memcli.jsonfile.changes import Changes
from memcli.jsonfile.document import Document
from memcli.jsonfile.values import Json, as_dict, as_list, as_str
from memcli.model import Message, Session


def detect(sample: Sample) -> bool:
    return any(_is_item(record) for record in sample.records)


def _stored(request: Json) -> str:
    """The id of the stored response or conversation that the request continues, if any."""
    conversation = request.get("conversation")
    if stored := as_str(request.get("previous_response_id") or as_dict(conversation).get("id")):
        return stored
    return as_str(conversation) if "model" in request else ""


def _is_item(record: Json) -> bool:
    if isinstance(record.get("content"), str):
        return False
    item_type = as_str(record.get("type"))
    if item_type.endswith(("_call", "_call_output")) or item_type in ("program", "program_output"):
        return "call_id" in record or ("id" in record and "role" not in record)
    if item_type == "reasoning":
        return "summary" in record or "encrypted_content" in record
    block_types = (as_str(as_dict(block).get("type")) for block in as_list(record.get("content")))
    return role_of(record) is not None and any(name in ("input_text", "output_text") for name in block_types)


def read(document: Document, log: Log) -> None:
    log.messages += envelope_messages(document.envelope, document.first_line)
    items = ItemReader(log.faults, _stored(document.envelope))
    for index, line, record in document.records():
        log.messages += items.read(record, (), Origin(line, index))
    items.finish()
    log.requests = envelope_requests(document.envelope, document.first_line)
    log.session = Session(model=as_str(document.envelope.get("model")))


def insert(changes: Changes, note: Message, before: Message) -> None:
    assert before.record is not None
    changes.inserted[before.record].append(text_item(note))


def add_results(changes: Changes, results: list[NewResult], end: ResultsEnd) -> None:
    changes.inserted[end.record] += map(NewResult.as_item, results)


FORMAT = Format(
    "openai-responses",
    "OpenAI Responses items",
    detect,
    read,
    insert,
    add_results,
    plain_messages="at-first",
    loose_list_keys=("input", "data", "items"),
)
