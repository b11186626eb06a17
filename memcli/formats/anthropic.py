"""Anthropic Messages API messages."""

from memcli.formats.common.content import role_of
from memcli.formats.common.format import Format, Sample
from memcli.formats.common.message_list import CHAT_FIELDS, add_results, insert_message, read_message_list
from memcli.jsonfile.values import Json, as_dict, as_str

_TELLTALE_BLOCKS = ("tool_use", "tool_result", "thinking", "image", "document", "compaction")


def detect(sample: Sample) -> bool:
    if any("tool_calls" in record or "tool_call_id" in record for record in sample.records):
        return False
    if sample.envelope.get("system"):
        return any(map(role_of, sample.records))
    with_blocks = (record for record in sample.records if isinstance(record.get("content"), list) and role_of(record))
    return any(_is_telltale(as_dict(block)) for record in with_blocks for block in record["content"])


def _is_telltale(block: Json) -> bool:
    block_type = as_str(block.get("type"))
    return (block_type.endswith(_TELLTALE_BLOCKS) and block_type != "input_image") or "cache_control" in block


FORMAT = Format(
    "anthropic",
    "Anthropic messages",
    detect,
    read_message_list,
    insert_message,
    add_results,
    unique_call_ids=True,
    checks_signatures=True,
    plain_messages="throughout",
    default_model="claude",
    **CHAT_FIELDS,
)
