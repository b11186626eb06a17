"""The messages of `gen_ai.input.messages` and `gen_ai.output.messages`."""

from typing import Any

from memcli.formats.common.content import (
    Origin,
    call_part,
    data_result,
    hosted_result,
    messages_of,
    role_of,
    summary_part,
    unknown_part,
)
from memcli.formats.common.media import media_part
from memcli.formats.common.message_list import chat_record
from memcli.jsonfile.values import as_dict, as_list, as_str, as_text
from memcli.model import Message, Part

PART_TYPES = ("text", "tool_call", "tool_call_response")
"""Those by which a message is recognised."""


def messages_in(listed: list[Any], origin: Origin) -> list[Message]:
    messages = []
    for message in map(as_dict, listed):
        if "parts" not in message:  # Some instrumentations record the provider's own messages.
            messages += chat_record(message, origin.line, origin.record or 0)
        elif role := role_of(message):
            parts = [
                part for part in map(part_of, as_list(message["parts"])) if part.kind != "text" or part.text.strip()
            ]
            messages += messages_of(role, parts, origin)
        else:
            messages += messages_of(
                "assistant", [unknown_part(message, f"role {as_text(message.get('role'))}")], origin
            )
    return messages


def part_of(item: Any) -> Part:
    block = as_dict(item)
    kind = block.get("type")
    match kind:
        case "text":
            return Part("text", as_text(block.get("content")))
        case "reasoning" | "thinking":
            return Part("thinking", as_str(block.get("content")))
        case "tool_call":
            return call_part(block.get("id"), block.get("name"), block.get("arguments"), ())
        case "tool_call_response":
            return data_result(block.get("id"), block.get("response", block.get("result")), ())
        case "server_tool_call":
            return call_part(block.get("id"), block.get("name"), block.get(kind), None)
        case "server_tool_call_response":
            return hosted_result(block.get("id"), block.get(kind))
        case "blob" | "file" | "uri" | "binary" | "image-url" | "audio-url" | "video-url" | "document-url":
            return media_part(block)
        case "compaction":
            return summary_part(block)
    return unknown_part(item, kind)
