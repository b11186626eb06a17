"""What each kind of pi entry adds to the prompt."""

from typing import Any

from memcli.formats.common.content import (
    Origin,
    call_part,
    messages_of,
    parts_of,
    result_part,
    tools_message,
    unknown_part,
)
from memcli.formats.common.user_role import injected
from memcli.jsonfile.values import Json, as_dict, as_str
from memcli.model import JsonPath, Message, Part

ROLES = ("assistant", "bashexecution", "custom", "hookmessage", "system", "toolresult", "user")
FAILED = ("aborted", "error")
"""A reply that stopped for one of these reasons is never sent again, and its calls were never run."""


def entry_messages(entry: Json, origin: Origin, edit: Json | None = None) -> list[Message]:
    """`edit` is the `context_edit` entry that replaces this entry's content, and then `origin` is the edit's."""
    entry_type = entry.get("type")
    message = as_dict(entry.get("message")) if entry_type == "message" else {}
    path: JsonPath = ("message", "content") if message else ("content",)
    content = (message or entry).get("content")
    if edit is not None:
        replacement = as_dict(edit.get("replacement"))
        if not replacement:
            return []
        content, path = replacement.get("content"), ("replacement", "content")

    role = as_str(message.get("role")).lower()
    if role == "assistant":
        failed = message.get("stopReason") in FAILED
        return [] if failed else messages_of("assistant", _reply_parts(content, path), origin)
    if role == "toolresult":
        result = result_part(message.get("toolCallId"), content, path, message.get("isError") is True)
        return messages_of("tool", [result], origin)
    if role == "user":
        return messages_of("user", [_after_files(part) for part in parts_of(content, path)], origin)
    if role in ("custom", "hookmessage") or entry_type == "custom_message":
        return messages_of("user", parts_of(content, path), origin, "notice")
    if role == "bashexecution":
        return [] if message.get("excludeFromContext") else [_shell_command(message, origin)]
    if role == "system":
        return _prompt(message, origin)
    summary = as_str(entry.get("summary")) if entry_type in ("compaction", "branch_summary") else ""
    if summary:
        summarized = Message("user", "summary", (Part("text", summary),), *origin)
        return [*_prompt(as_dict(entry.get("systemMessage")), origin), summarized]
    return []


def _after_files(part: Part) -> Part:
    """The files that are named with @ on the command line come before the prompt, in the same text."""
    if part.kind == "text" and part.text.startswith('<file name="'):
        _, closing, prompt = part.text.rpartition("</file>")
        return injected(part, prompt if closing else "")
    return part


def _reply_parts(content: Any, path: JsonPath) -> list[Part]:
    if not isinstance(content, list):
        return parts_of(content, path)
    parts = []
    for position, block in enumerate(map(as_dict, content)):
        block_type, text, place = block.get("type"), as_str(block.get("text")), (*path, position)
        if block_type == "toolCall":
            call = call_part(block.get("id"), block.get("name"), block.get("arguments"), (*place, "arguments"))
            parts.append(call.seal() if block.get("thoughtSignature") else call)
        elif block_type == "thinking":
            parts.append(_thinking(block, place))
        elif text.strip():  # The client leaves out blank text.
            parts.append(Part("text", text, (*place, "text")))
        elif block_type != "text":
            parts.append(unknown_part(block, block_type))
    return parts


def _thinking(block: Json, path: JsonPath) -> Part:
    text, signature = as_str(block.get("thinking")), as_str(block.get("thinkingSignature"))
    # An OpenAI signature is the whole reasoning item, which must stay as long as the calls that it led to.
    if signature.startswith("{"):
        return Part("thinking", text)
    return Part("thinking", text, path, signed=True)


def _shell_command(message: Json, origin: Origin) -> Message:
    """A command that the user ran, and its output."""
    parts = [Part("opaque", f"Ran `{as_str(message.get('command'))}`")]
    output = as_str(message.get("output"))
    if output.strip():
        parts.append(Part("text", output, ("message", "output")))
    return Message("user", "notice", tuple(parts), *origin)


def _prompt(message: Json, origin: Origin) -> list[Message]:
    """Newer versions record the system prompt and the tools, and each later change to them."""
    origin = origin._replace(record=None)
    texts = [part.text for part in parts_of(message.get("content"), ())]
    texts += map(as_str, as_dict(message.get("sections")).values())
    return [
        *messages_of("system", [Part("text", text) for text in texts if text.strip()], origin),
        *tools_message(message.get("toolsAdded"), origin),
    ]
