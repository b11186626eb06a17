"""What each kind of Claude Code record adds to the prompt."""

from dataclasses import replace

from memcli.formats.claude_code.senders import attributed
from memcli.formats.common.content import Origin, messages_of, parts_of
from memcli.formats.common.media import media_part
from memcli.formats.common.user_role import in_request, injected, kind_of
from memcli.jsonfile.values import Json, as_dict, as_list, as_str, strings
from memcli.model import Kind, Message, Part

LOCAL_MODEL = "<synthetic>"
"""The model of a reply that the client made up itself."""

_CONTENT_PATH = ("message", "content")

_RESENT = frozenset(
    {"agent_listing_delta", "deferred_tools_delta", "environment", "mcp_instructions_delta", "model", "skill_listing"}
)
"""Attachments that the client sends afresh when they are missing, so that cutting them saves nothing."""

_MATERIAL = frozenset(
    {"edited_text_file", "file", "hook_additional_context", "hook_blocking_error", "hook_success", "invoked_skills",
     "nested_memory", "plan_file_reference", "queued_command", "relevant_memories", "selected_lines_in_ide"}
)  # fmt: skip
"""Attachments that hold something to work with, rather than a passing reminder."""

_UNSENT = frozenset({"hook_cancelled", "hook_error_during_execution", "hook_non_blocking_error", "hook_system_message"})
_SPEAKING_HOOKS = ("SessionStart", "UserPromptSubmit")
_TEXT_KEYS = (
    "filename", "planFilePath", "content", "text", "snippet", "prompt", "addedLines", "addedBlocks",
    "blockingError", "memories", "planContent", "skills",
)  # fmt: skip


def record_messages(record: Json, line: int, index: int) -> list[Message]:
    record_type = record.get("type")
    timestamp = as_str(record.get("timestamp")) or None
    if record.get("isVirtual"):
        return []
    if record_type == "assistant":
        message = as_dict(record.get("message"))
        if record.get("isApiErrorMessage") and message.get("model") == LOCAL_MODEL:
            return []
        parts = parts_of(message.get("content"), _CONTENT_PATH)
        # The model often opens with a record of newlines, which the client leaves out.
        if len(parts) == 1 and parts[0].kind == "text" and parts[0].text.isspace():
            return []
        return messages_of("assistant", parts, Origin(line, index, (), as_str(message.get("id")) or None, timestamp))
    origin = Origin(line, index, (), None, timestamp)
    if record_type == "user":
        return _user_record(record, origin)
    if record_type == "attachment":
        return _attachment(record, origin)
    if record_type == "system" and record.get("subtype") == "local_command":
        return messages_of("user", parts_of(record.get("content"), ("content",)), origin, "notice")
    return []


def _user_record(record: Json, origin: Origin) -> list[Message]:
    kind: Kind | None = None
    if record.get("isCompactSummary"):
        kind = "summary"
    elif record.get("isMeta"):
        kind = "notice"
    messages = messages_of("user", parts_of(as_dict(record.get("message")).get("content"), _CONTENT_PATH), origin, kind)
    if not messages or messages[-1].kind == "result":
        return messages
    if record.get("interruptedByShutdown"):  # It is worded as if the user had stopped the turn.
        messages[-1] = replace(messages[-1], interrupted=False)
    elif messages[-1].kind in ("task", "notice"):
        messages[-1] = attributed(messages[-1], record)
    return messages


def _queued_prompt(parts: list[Part], attachment: Json, record: Json, origin: Origin) -> Message:
    """A prompt that was typed in mid-turn. `parts` are what is sent, and may frame it in the client's words."""
    texts = [part.text for part in parts_of(attachment.get("prompt"), ()) if part.kind == "text"]
    if texts and all(kind_of(text) != "task" for text in texts):
        return Message("user", "notice", tuple(parts), *origin)
    words = Message("user", "task", tuple(in_request(Part("text", text)) for text in texts)).prose.strip()
    if words:
        parts = [_framed(part, words) if part.kind == "text" else part for part in parts]
    return attributed(Message("user", "task", tuple(parts), *origin), record | attachment)


def _framed(part: Part, words: str) -> Part:
    if part.text.strip() == words:
        return part
    # An excerpt no longer holds the whole prompt.
    return injected(part, words) if words in part.text else in_request(part)


def _attachment(record: Json, origin: Origin) -> list[Message]:
    attachment = as_dict(record.get("attachment"))
    name = as_str(attachment.get("type"))
    parts = []
    for position, item in enumerate(as_list(record.get("rendered"))):
        parts += parts_of(as_dict(item).get("content"), ("rendered", position, "content"))
    parts = parts or _rebuilt(name, attachment)
    if not parts:
        return []
    if name in _RESENT:
        return [Message("system", "system", tuple(parts), *origin)]
    if name == "queued_command" and attachment.get("commandMode", "prompt") == "prompt":
        return [_queued_prompt(parts, attachment, record, origin)]
    if name not in _MATERIAL:
        parts = [replace(part, kind="reminder") if part.kind == "text" else part for part in parts]
    return [Message("user", "notice", tuple(parts), *origin)]


def _rebuilt(name: str, attachment: Json) -> list[Part]:
    """Older files hold only the fields of an attachment, which the client wraps in wording of its own."""
    if name in _UNSENT or (name == "hook_success" and attachment.get("hookEvent") not in _SPEAKING_HOOKS):
        return []
    content = as_dict(attachment.get("content"))
    if content.get("type") in ("image", "pdf"):
        return [Part("media", "", media_tokens=media_part(content).media_tokens)]
    # The base64 of a pasted image lies under `source`.
    texts = (text for key in _TEXT_KEYS for path, text in strings(attachment.get(key)) if "source" not in path)
    whole = "\n".join(texts)
    return [Part("text", whole)] if whole.strip() else []


def without_thinking(messages: list[Message]) -> list[Message]:
    """What is left after a `thinking_stripped` attachment."""
    stripped = ((message, tuple(p for p in message.parts if p.kind != "thinking")) for message in messages)
    return [replace(message, parts=parts) for message, parts in stripped if parts]
