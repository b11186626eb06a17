"""Reading message content: a string or a list of blocks, which providers spell in much the same way."""

import base64
import binascii
import re
import struct
from collections.abc import Sequence
from typing import Any, NamedTuple

from memcli.formats.common.failures import looks_failed
from memcli.formats.common.user_role import is_reminder, kind_of
from memcli.jsonfile.values import Json, as_dict, as_id, as_str, as_text, compact, strings, try_parse
from memcli.model import JsonPath, Kind, Message, Part, Role
from memcli.model.markers import HEADINGS, find_digest

TEXT_TYPES = frozenset({"text", "input_text", "output_text"})
MEDIA_TYPES = frozenset(
    {"image", "image_url", "input_image", "document", "file", "input_file", "audio", "input_audio", "video_url"}
)
_CIPHERTEXT_KEYS = ("encrypted_content", "encrypted_index", "signature")

ROLES: dict[str, Role] = {
    "system": "system", "developer": "system", "user": "user", "human": "user",
    "assistant": "assistant", "ai": "assistant", "model": "assistant", "gpt": "assistant", "tool-call": "assistant",
    "tool": "tool", "function": "tool", "observation": "tool", "ipython": "tool", "tool-response": "tool",
}  # fmt: skip
_IMAGE_TOKENS = 1600
"""Providers scale large images down to about this; it is also the price when the size is unknown."""
_PIXELS_PER_TOKEN = 750
_PAGE_TOKENS = 2000
_PDF_PAGE = re.compile(rb"/Type\s*/Page\b")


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
    return ROLES.get(role) or ROLES.get(role.strip().lower()) if isinstance(role, str) else None


def parts_of(content: Any, path: JsonPath) -> list[Part]:
    """The parts of the content that is at `path` in its record."""
    if isinstance(content, list):
        return [_part(block, (*path, index)) for index, block in enumerate(content) if block is not None]
    if isinstance(content, str):
        return [Part("text", content, path)]
    return [] if content is None else [Part("opaque", compact(content))]


def _part(block: Any, path: JsonPath) -> Part:
    if not isinstance(block, dict):
        return Part("text", block, path) if isinstance(block, str) else Part("opaque", compact(block))
    block_type = as_str(block.get("type"))
    if block_type in TEXT_TYPES:
        return Part("text", as_str(block.get("text")), (*path, "text") if "text" in block else path)
    if block_type == "tool_use":
        return call_part(block.get("id"), block.get("name"), block.get("input"), (*path, "input"))
    if block_type == "tool_result":
        failed = block.get("is_error") is True
        return result_part(block.get("tool_use_id"), block.get("content"), (*path, "content"), failed)
    if block_type in ("thinking", "redacted_thinking"):
        return Part("thinking", as_str(block.get("thinking")), path, signed=True)
    if block_type in MEDIA_TYPES:
        source = as_dict(block.get("source"))
        if source.get("type") == "text":
            return Part("media", as_str(source.get("data")), path)
        return Part("media", "", path, media_tokens=media_tokens(block))
    if block_type == "search_result":  # Citations point into it by position, so it cannot be edited.
        texts = [block.get("title"), block.get("source"), *(part.text for part in parts_of(block.get("content"), ()))]
        return Part("opaque", "\n".join(filter(None, map(as_str, texts))))
    # The provider ran these tools itself and checks what comes back, so they have no editable path.
    if block_type.endswith("_tool_use"):
        return call_part(block.get("id"), block.get("name"), block.get("input"), None)
    if block_type.endswith("_tool_result"):
        return Part("result", readable(block.get("content")), call_id=as_id(block.get("tool_use_id")))
    return Part("opaque", as_str(block.get("refusal")) or readable(block))


def readable(value: Any) -> str:
    """A value as text, without the ciphertext in it or in its items."""
    if isinstance(value, list):
        return "\n".join(readable(item) if isinstance(item, dict) else as_text(item) for item in value)
    if isinstance(value, dict):
        return compact({key: item for key, item in value.items() if key not in _CIPHERTEXT_KEYS})
    return as_text(value)


def call_part(call_id: Any, name: Any, arguments: Any, path: JsonPath | None) -> Part:
    path = path if isinstance(arguments, str | dict | list) else None
    return Part("call", as_text(arguments), path, as_str(name) or "(unnamed)", _id_or_none(call_id))


def result_part(call_id: Any, content: Any, path: JsonPath, failed: bool | None = None) -> Part:
    """With no `failed` flag, the text decides."""
    media, editable = 0, content is not None
    if isinstance(content, list):
        blocks = parts_of(content, path)
        media = sum(block.media_tokens for block in blocks)
        known = [block for block in blocks if block.kind in ("text", "media")]
        # Blocks such as tool references mean something to the provider, so they are never cut.
        editable = len(known) == len(blocks) or not any("type" in as_dict(block) for block in content)
        text = "\n".join(block.text for block in blocks if block.text)
    else:
        text = as_text(content)
    failed = looks_failed(text) if failed is None else failed
    return Part("result", text, path if editable else None, "", _id_or_none(call_id), failed, media)


def _id_or_none(call_id: Any) -> str | None:
    """Calls and results with no id pair by their order."""
    return as_id(call_id) or None


def messages_of(role: Role, parts: Sequence[Part], origin: Origin, kind: Kind | None = None) -> list[Message]:
    """The message that these parts make; two, if a person's words share a record with tool results.

    `kind` is for records that say what they are. Otherwise the content decides.
    """
    if not parts:
        return []
    if role == "assistant":
        return [Message(role, kind or _reply_kind(parts), tuple(parts), *origin)]
    if role == "system":
        return [Message(role, kind or "system", tuple(parts), *origin)]
    results = [part for part in parts if part.kind == "result"]
    if len(results) == len(parts):
        return [Message("tool", "result", tuple(parts), *origin)]
    parts = [Part("reminder", p.text, p.path) if p.kind == "text" and is_reminder(p.text) else p for p in parts]
    rest = [part for part in parts if part.kind != "result"] if results else parts
    rest_kind = _user_kind(rest)
    if not results:
        kind = rest_kind if rest_kind in ("digest", "scratchpad") else kind or rest_kind
        return [Message("user", kind, tuple(parts), *origin)]
    if rest_kind == "notice" or not any(part.kind == "text" for part in rest):
        return [Message("tool", "result", tuple(parts), *origin)]
    return [Message("tool", "result", tuple(results), *origin), Message("user", rest_kind, tuple(rest), *origin)]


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
    system = parts_of(envelope.get("system") or envelope.get("instructions") or None, ())
    parts = [Part("text", part.text) for part in system]
    return [
        *messages_of("system", parts, Origin(line, None)),
        *tools_message(envelope.get("tools"), Origin(line, None)),
    ]


def tools_message(tools: Any, origin: Origin) -> list[Message]:
    """Tool definitions, one opaque part each."""
    tools = try_parse(tools) or tools if isinstance(tools, str) else tools  # Datasets store them as JSON text.
    definitions = tools if isinstance(tools, list) else [tools] if tools else []
    return messages_of("system", [Part("opaque", as_text(tool)) for tool in definitions], origin, "tools")


def media_tokens(block: Json) -> int:
    """What an image or a document costs. Its base64 is not text, and is never counted as such."""
    data = max((text for _, text in strings(block)), key=len, default="")
    data = data.partition("base64,")[2] if data.startswith("data:") else data
    try:
        if data.startswith("iVBORw0KGgo"):  # PNG
            width, height = struct.unpack(">II", base64.b64decode(data[:32])[16:24])
            return max(1, min(int(width * height) // _PIXELS_PER_TOKEN, _IMAGE_TOKENS))
        if data.startswith("JVBERi"):  # PDF
            return _PAGE_TOKENS * max(1, len(_PDF_PAGE.findall(base64.b64decode(data))))
    except (binascii.Error, struct.error, ValueError):
        pass
    return _IMAGE_TOKENS
