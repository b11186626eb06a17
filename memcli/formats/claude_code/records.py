"""What each kind of Claude Code record adds to the prompt."""

from memcli.formats.content import Origin, messages_of, parts_of
from memcli.formats.values import Json, as_dict, as_list, as_str, strings
from memcli.model import Kind, Message, Part

_RESENT = frozenset(
    {"agent_listing_delta", "deferred_tools_delta", "environment", "mcp_instructions_delta", "model", "skill_listing"}
)
"""Attachments that the client sends afresh when they are missing, so that cutting them saves nothing."""

_UNSENT = frozenset(
    {"command_permissions", "hook_success", "hook_system_message", "hook_cancelled", "hook_non_blocking_error",
     "prompt_snapshot", "session_context", "structured_output", "thinking_stripped"}
)  # fmt: skip
_CONTENT = frozenset({"edited_text_file", "file", "hook_additional_context", "invoked_skills", "nested_memory"})
"""Attachments that hold material to work with, rather than a passing reminder."""

_TEXT_KEYS = ("content", "text", "snippet", "prompt", "addedLines", "addedBlocks", "filename", "planFilePath")


def record_messages(record: Json, line: int, index: int) -> list[Message]:
    record_type = record.get("type")
    message = as_dict(record.get("message"))
    timestamp = as_str(record.get("timestamp")) or None
    if record_type == "assistant":
        if record.get("isApiErrorMessage"):
            return []
        origin = Origin(line, index, (), as_str(message.get("id")) or None, timestamp)
        parts = parts_of(message.get("content"), ("message", "content"))
        # The model often opens with a block of newlines, which the client knows to leave out: not a fault.
        parts = [Part("opaque", part.text) if part.kind == "text" and part.text.isspace() else part for part in parts]
        return messages_of("assistant", parts, origin)
    origin = Origin(line, index, (), None, timestamp)
    if record_type == "user":
        kind: Kind | None = "summary" if record.get("isCompactSummary") else "notice" if record.get("isMeta") else None
        return messages_of("user", parts_of(message.get("content"), ("message", "content")), origin, kind)
    if record_type == "attachment":
        return _attachment(record, origin)
    if record_type == "system" and record.get("subtype") == "local_command":
        return messages_of("user", parts_of(record.get("content"), ("content",)), origin, "notice")
    return []


def _attachment(record: Json, origin: Origin) -> list[Message]:
    attachment = as_dict(record.get("attachment"))
    name = as_str(attachment.get("type"))
    if "rendered" in record:
        texts = [
            part.text for item in as_list(record["rendered"]) for part in parts_of(as_dict(item).get("content"), ())
        ]
    elif name in _UNSENT:
        texts = []
    else:  # The client rebuilds the text from these fields, in wording of its own.
        texts = [text for key in _TEXT_KEYS for _, text in strings(attachment.get(key))]
    if not (text := "\n".join(texts)).strip():
        return []
    if name in _RESENT:
        return [Message("system", "system", (Part("text", text),), *origin)]
    if name == "queued_command" and attachment.get("commandMode", "prompt") == "prompt":
        return [Message("user", "task", (Part("text", text),), *origin)]
    return [Message("user", "notice", (Part("text" if name in _CONTENT else "reminder", text),), *origin)]
