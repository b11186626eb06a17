"""Reading message content: a string or a list of blocks, which providers spell in much the same way."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from memcli.formats.common.failures import looks_failed
from memcli.formats.common.media import media_part
from memcli.formats.common.user_role import in_request, is_interruption, is_reminder, is_scheduled, kind_of
from memcli.jsonfile.values import Json, as_dict, as_id, as_list, as_str, as_text, compact, try_parse
from memcli.model import JsonPath, Kind, Message, Part, PartKind, Role
from memcli.model.markers import CONTINUATION, GAP, HEADINGS, find_digest

TEXT_TYPES = frozenset({"text", "input_text", "output_text"})
MEDIA_TYPES = frozenset(
    {"image", "image_url", "input_image", "document", "file", "input_file", "audio", "input_audio", "audio_url",
     "video", "video_url", "input_video", "media", "computer_screenshot"}
)  # fmt: skip
_OPAQUE_TYPES = frozenset(
    {"refusal", "tool_reference", "browser_state", "fallback", "reasoning", "reasoning_content", "encrypted_content"}
)  # fmt: skip
"""Known blocks that are sent as they are, and that can go with their message."""
_FIXED_TYPES = frozenset({"tool_addition", "tool_removal", "mcp_tool_listing", "container_upload"})
"""These change what the model can use from there on."""
_CIPHERTEXT_KEYS = ("encrypted_content", "encrypted_index", "signature")
_SYSTEM_KEYS = ("system", "instructions", "systemInstruction", "system_instruction")

ROLES: dict[str, Role] = {
    "system": "system", "developer": "system", "user": "user", "human": "user",
    "assistant": "assistant", "ai": "assistant", "model": "assistant", "gpt": "assistant", "tool-call": "assistant",
    "tool": "tool", "function": "tool", "observation": "tool", "ipython": "tool", "tool-response": "tool",
}  # fmt: skip
_BASE64 = re.compile(r'"(?:data:[\w/.+-]+;base64,)?[\w+/=-]{1000,}"', re.ASCII)
_MEDIA_LABEL = re.compile(r':"(?:data:)?(?:image|audio|video|media|blob|application/pdf)\b')
_THOUGHT_SIGNATURE = re.compile(r'"thought_?signature":"', re.IGNORECASE)
_NAME_CHARS = 60


class Origin(NamedTuple):
    """The fields of a Message that say where it came from, in the Message's order."""

    line: int
    record: int | None
    path: JsonPath = ()
    reply_id: str | None = None
    timestamp: str | None = None
    name: str = ""


def role_of(message: Json) -> Role | None:
    role = message.get("role")
    if not isinstance(role, str):
        return None
    return ROLES.get(role) or ROLES.get(role.strip().lower())


def parts_of(content: Any, path: JsonPath) -> list[Part]:
    """The parts of the content that is at `path` in its record."""
    if isinstance(content, list):
        return [block_part(block, (*path, index)) for index, block in enumerate(content) if block is not None]
    if isinstance(content, str):
        return [Part("text", content, path)]
    if isinstance(content, dict) and not content.keys().isdisjoint(("type", "parts", "args", "arguments")):
        return [unknown_part(content, "content that is not a list")]
    return [] if content is None else [Part("opaque", compact(content))]


def block_part(block: Any, path: JsonPath) -> Part:
    if not isinstance(block, dict):
        return Part("text", block, path) if isinstance(block, str) else Part("opaque", compact(block))
    block_type = as_str(block.get("type"))
    if block_type in TEXT_TYPES:
        return Part("text", as_str(block.get("text")), (*path, "text") if "text" in block else path)
    if block_type == "tool_use":
        call = call_part(block.get("id"), block.get("name"), block.get("input"), (*path, "input"))
        return with_caller(call, as_dict(block["caller"]).get("tool_id")) if "caller" in block else call
    if block_type == "tool_result" and "tool_use_id" in block:
        call_id, content, failed = block["tool_use_id"], block.get("content"), block.get("is_error") is True
        if isinstance(content, list):
            return joined_result(call_id, parts_of(content, ()), (*path, "content"), failed)
        return result_part(call_id, content, (*path, "content"), failed)
    if block_type in ("thinking", "redacted_thinking"):
        flaw = "" if block.get("signature") or block.get("data") else "a thinking block has no signature"
        return Part("thinking", as_str(block.get("thinking")), path, signed=True, flaw=flaw)
    if block_type in MEDIA_TYPES:
        source = as_dict(block.get("source"))
        if source.get("type") == "text":
            return Part("media", as_str(source.get("data")), path)
        return media_part(block, path)
    if block_type == "compaction":
        return summary_part(block)
    if block_type == "search_result":  # Citations point into it by position, so it cannot be edited.
        texts = [block.get("title"), block.get("source"), *(part.text for part in parts_of(block.get("content"), ()))]
        return Part("opaque", "\n".join(filter(None, map(as_str, texts))))
    # The provider ran these tools itself and checks what comes back, so they have no editable path.
    if block_type.endswith("_tool_use") or block_type == "server_tool_call":
        call = call_part(block.get("id"), block.get("name"), block.get("input", block.get("args")), None)
        return with_caller(call, as_dict(block.get("caller")).get("tool_id"))
    if block_type.endswith("_tool_result"):
        return hosted_result(
            block.get("tool_use_id") or block.get("tool_call_id"), block.get("content", block.get("output"))
        )
    if block_type == "text-plain":  # LangChain's attached text.
        return media_part(block, path)
    if block_type in _OPAQUE_TYPES:
        return Part("opaque", as_str(block.get("refusal")) or readable(block))
    return fixed_part(readable(block)) if block_type in _FIXED_TYPES else unknown_part(block, block_type)


def readable(value: Any) -> str:
    """A value as text, without ciphertext or base64."""
    if isinstance(value, list):
        return "\n".join(readable(item) if isinstance(item, dict) else as_text(item) for item in value)
    if isinstance(value, dict):
        return _BASE64.sub('""', compact({key: item for key, item in value.items() if key not in _CIPHERTEXT_KEYS}))
    return as_text(value)


def fixed_part(text: str = "") -> Part:
    """A part that is neither edited nor removed, so that its step stays too."""
    return Part("opaque", text, sealed=True)


def unknown_part(block: Any, name: Any = None) -> Part:
    """A block that we do not understand. It is carried whole, and reported under `name`, or else by its keys."""
    name = as_str(name) or ", ".join(as_dict(block)) or type(block).__name__
    return Part("opaque", readable(block), sealed=True, flaw=f"a block of an unknown type ({name[:_NAME_CHARS]})")


def summary_part(block: Json) -> Part:
    """A compaction that the provider made. One that failed has no content, and replaces nothing."""
    text = as_str(block.get("content"))
    return Part("summary", text) if text or block.get("encrypted_content") else Part("opaque", "")


def sealed_if_signed(part: Part, metadata: Any) -> Part:
    """Gemini wants a part back as it was if it has a thought signature, which frameworks keep in metadata."""
    return part.seal() if metadata and _THOUGHT_SIGNATURE.search(compact(metadata)) else part


def with_caller(part: Part, caller: Any) -> Part:
    return replace(part, caller=caller) if caller and isinstance(caller, str) else part


def call_part(call_id: Any, name: Any, arguments: Any, path: JsonPath | None) -> Part:
    sealed = not isinstance(arguments, str | dict | list)
    return Part("call", as_text(arguments), path, as_str(name) or "(unnamed)", _id_or_none(call_id), sealed=sealed)


def result_part(call_id: Any, content: Any, path: JsonPath, failed: bool | None = None) -> Part:
    """With no `failed` flag, the text decides."""
    if isinstance(content, list):
        blocks = parts_of(content, path)
        # A tool may return a list of any objects, which are then data and not blocks.
        if not any("type" in as_dict(block) for block in content):
            blocks = [Part("text", block.text) for block in blocks]
        result = joined_result(call_id, blocks, path, failed)
        return replace(result, flaw="") if result.flaw else result
    text = as_text(content)
    failed = looks_failed(text) if failed is None else failed
    return Part("result", text, None if content is None else path, "", _id_or_none(call_id), failed)


def data_result(call_id: Any, value: Any, path: JsonPath, failed: bool | None = None) -> Part:
    """A result that may be any JSON value, with a tool's images somewhere inside it."""
    text = as_text(value)
    blobs = _BASE64.findall(text) if not isinstance(value, str) and _MEDIA_LABEL.search(text) else []
    if not blobs:
        return result_part(call_id, text, path, failed)
    media = [media_part(blob.strip('"')) for blob in blobs]
    return joined_result(call_id, [Part("text", _BASE64.sub('""', text)), *media], path, failed)


def joined_result(call_id: Any, blocks: Sequence[Part], path: JsonPath | None, failed: bool | None = None) -> Part:
    """A result made of blocks. Those that are not text or media mean something to the provider, and are never cut."""
    text = "\n".join(block.text for block in blocks if block.text)
    media, detail, flaw, editable = 0, 0, "", True
    for block in blocks:
        if block.kind != "text":
            media += block.media_tokens
            detail += block.detail_tokens
            flaw = flaw or block.flaw
            editable = editable and block.kind == "media"
    failed = looks_failed(text) if failed is None else failed
    call_id = _id_or_none(call_id)
    return Part("result", text, path if editable else None, "", call_id, failed, media, flaw=flaw, detail_tokens=detail)


def hosted_result(call_id: Any, content: Any, failed: bool = False) -> Part:
    """A result that the provider or the framework reads again, and that so cannot be edited."""
    return Part("result", readable(content), call_id=_id_or_none(call_id), failed=failed)


def _id_or_none(call_id: Any) -> str | None:
    """Calls and results with no id pair by their order."""
    return as_id(call_id) or None


def messages_of(role: Role, parts: Sequence[Part], origin: Origin, kind: Kind | None = None) -> list[Message]:
    """The message that these parts make; two, if a person's words share a record with tool results.

    `kind` is for records that say what they are. Otherwise the content decides.
    """
    if not parts:
        return []
    for index, part in enumerate(parts):
        if part.kind == "summary":
            summary_kind: PartKind = "text" if part.text else "opaque"
            summary = Message(role, "summary", (Part(summary_kind, part.text, sealed=True),), *origin)
            before = messages_of(role, parts[:index], origin, kind)
            after = messages_of(role, parts[index + 1 :], origin, kind)
            return [*before, summary, *after]
    if role == "assistant":
        return [Message(role, kind or _reply_kind(parts), tuple(parts), *origin)]
    if role == "system":
        return [Message(role, kind or "system", tuple(parts), *origin)]
    results = [part for part in parts if part.kind == "result"]
    if len(results) == len(parts) or (role == "tool" and (results or all(part.kind != "text" for part in parts))):
        return [Message("tool", "result", tuple(parts), *origin)]
    parts = [Part("reminder", p.text, p.path) if p.kind == "text" and is_reminder(p.text) else p for p in parts]
    rest = [part for part in parts if part.kind != "result"] if results else parts
    # A tool's text that names no call is at best a notice, whatever it says.
    rest_kind = "notice" if role == "tool" else _user_kind(rest)
    if kind and not results and rest_kind not in ("digest", "scratchpad"):
        rest_kind = kind
    if rest_kind == "task":
        rest = [in_request(part) for part in rest]
    interrupted = any(part.kind == "reminder" and is_interruption(part.text) for part in rest)
    if not results and rest_kind == "notice":
        scripted = is_scheduled(rest[0].text)
        return [Message("user", "notice", tuple(rest), *origin, scripted=scripted, interrupted=interrupted)]
    if not results:
        return [Message("user", rest_kind, tuple(rest), *origin)]
    if rest_kind == "notice" or not any(part.kind == "text" for part in rest):
        return [Message("tool", "result", tuple(parts), *origin, interrupted=interrupted)]
    return [
        Message("tool", "result", tuple(results), *origin, interrupted=interrupted),
        Message("user", rest_kind, tuple(rest), *origin),
    ]


def mark_interrupted(messages: list[Message]) -> None:
    """The user stopped the turn that `messages` end in. This is for clients that tell the model nothing of it."""
    for position in reversed(range(len(messages))):
        if messages[position].role != "system":
            messages[position] = replace(messages[position], interrupted=True)
            return


def _reply_kind(parts: Sequence[Part]) -> Kind:
    thinks_only = True
    for part in parts:
        if part.kind == "call":
            return "call"
        thinks_only = thinks_only and part.kind == "thinking"
    if thinks_only:
        return "thinking"
    if parts[0].text.startswith(HEADINGS["summary"]):
        return "summary"
    if parts[0].text == CONTINUATION or (parts[0].text == GAP and len(parts) == 1):
        return "notice"
    return "digest" if find_digest(parts[0].text) else "reply"


def _user_kind(parts: Sequence[Part]) -> Kind:
    kinds = [kind_of(part.text) for part in parts if part.kind == "text"]
    if "task" in kinds:
        return "task"
    if kinds:
        return next((kind for kind in kinds if kind != "notice"), "notice")
    return "notice" if all(part.kind == "reminder" for part in parts) else "task"


def envelope_messages(envelope: Json, line: int) -> list[Message]:
    """The system prompt and tool definitions of a request that holds them beside its messages."""
    if not envelope:
        return []
    settings = envelope | as_dict(envelope.get("config")) | as_dict(envelope.get("toolConfig"))
    system = next(filter(None, map(settings.get, _SYSTEM_KEYS)), None)
    blocks = [block for block in as_list(as_dict(system).get("parts") or system) if "cachePoint" not in as_dict(block)]
    texts = [as_str(as_dict(block).get("text")) or readable(block) for block in blocks or [system] if block]
    return [
        *messages_of("system", [Part("text", text) for text in texts], Origin(line, None)),
        *tools_message(settings.get("tools"), Origin(line, None)),
    ]


def tools_message(tools: Any, origin: Origin) -> list[Message]:
    """Tool definitions, one opaque part each."""
    if isinstance(tools, str):  # Datasets store them as JSON text.
        tools = try_parse(tools) or tools
    if not tools:
        return []
    definitions = tools if isinstance(tools, list) else [tools]
    return messages_of("system", [Part("opaque", as_text(tool)) for tool in definitions], origin, "tools")
