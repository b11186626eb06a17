"""Anthropic Messages API messages."""

from memcli.formats.base import Format, Sample
from memcli.formats.content import role_of
from memcli.formats.message_list import insert_message, read_message_list
from memcli.formats.values import as_dict, as_list, as_str

_OWN_BLOCKS = ("tool_use", "tool_result", "thinking", "image", "document")


def detect(sample: Sample) -> bool:
    messages = [record for record in sample.records if role_of(record)]
    if any("tool_calls" in message or role_of(message) == "tool" for message in messages):
        return False
    blocks = [as_dict(block) for message in messages for block in as_list(message.get("content"))]
    own = any(
        (as_str(block.get("type")).endswith(_OWN_BLOCKS) and block["type"] != "input_image") or "cache_control" in block
        for block in blocks
    )
    return own or bool(messages and sample.envelope.get("system"))


FORMAT = Format("anthropic", "Anthropic messages", detect, read_message_list, insert_message, unique_call_ids=True)
