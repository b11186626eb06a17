"""What images and documents cost. Their base64 is not text, and is never counted as such."""

import base64
import re
import struct
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from math import ceil
from typing import Any

from memcli.formats.common.attachments import attached_text
from memcli.jsonfile.values import strings
from memcli.model import JsonPath, Message, Part

_USUAL_TOKENS = 1600
"""Most models scale a large image down to about this. It is also the price of media whose size is unknown."""
_PIXELS_PER_TOKEN = 750
_DETAILED_TOKENS = 4784
_DETAILED_EDGE = 2576
_PATCH_EDGE = 28
"""From Opus 4.7 on, Claude takes a longer edge, and spends a token on each square patch."""
_OLDER_CLAUDE = re.compile(r"claude-(?:[23]|instant|\w+-4(?![-.][7-9](?!\d)))")
_PAGE_TOKENS = 2000
_PDF_PAGE = re.compile(rb"/Type\s*/Page\b")
_PDF_OPENING = "JVBERi"
_IMAGE_OPENINGS = ("iVBORw0KGgo", "/9j/", "_9j_", "R0lGOD", "UklGR")
"""How the base64 starts of a PNG, a JPEG (in both alphabets), a GIF and a WebP."""
_HEAD_CHARS = 2**18
"""A JPEG states its size after its metadata, which can hold a thumbnail."""
_JPEG_FRAMES = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}


def media_part(block: Any, path: JsonPath | None = None) -> Part:
    """An attached text counts as its text. Any other data is taken to be the longest string in the block."""
    if text := attached_text(block):
        return Part("media", text, path)
    data = max((text for _, text in strings(block)), key=len, default="")
    data = data.partition("base64,")[2] if data.startswith("data:") else data
    tokens, detail = _USUAL_TOKENS, 0
    with suppress(struct.error, ValueError, IndexError):
        if data.startswith(_PDF_OPENING):
            tokens = _PAGE_TOKENS * max(1, len(_PDF_PAGE.findall(base64.urlsafe_b64decode(data))))
        elif data.startswith(_IMAGE_OPENINGS):
            width, height = _size(base64.urlsafe_b64decode(data[:_HEAD_CHARS]))
            tokens = max(1, min(width * height // _PIXELS_PER_TOKEN, _USUAL_TOKENS))
            detail = max(_in_detail(width, height) - tokens, 0) if tokens == _USUAL_TOKENS else 0
    return Part("media", "", path, media_tokens=tokens, detail_tokens=detail)


def takes_detail(model: str) -> bool:
    return "claude" in model and not _OLDER_CLAUDE.search(model)


def priced_in_detail(messages: Sequence[Message]) -> list[Message]:
    """The messages as they cost with a model that keeps the detail of large images."""
    priced = list(messages)
    for index in {index for index, message in enumerate(messages) for part in message.parts if part.detail_tokens}:
        parts = (
            replace(p, media_tokens=p.media_tokens + p.detail_tokens, detail_tokens=0) for p in priced[index].parts
        )
        priced[index] = replace(priced[index], parts=tuple(parts))
    return priced


def _in_detail(width: int, height: int) -> int:
    scale = min(_DETAILED_EDGE / max(width, height), 1)
    return min(ceil(round(width * scale) / _PATCH_EDGE) * ceil(round(height * scale) / _PATCH_EDGE), _DETAILED_TOKENS)


def _size(head: bytes) -> tuple[int, ...]:
    """Width and height. Raises if the header is damaged, or is not an image's."""
    if head.startswith(b"\x89PNG"):
        return struct.unpack_from(">II", head, 16)
    if head.startswith(b"GIF"):
        return struct.unpack_from("<HH", head, 6)
    if head.startswith(b"RIFF"):
        return _webp_size(head)
    return _jpeg_size(head)


def _jpeg_size(head: bytes) -> tuple[int, ...]:
    """Each segment is a two-byte marker and its length. A frame's goes on with a precision, a height and a width."""
    at = 2
    while head[at + 1] not in _JPEG_FRAMES:
        at += 2 + struct.unpack_from(">H", head, at + 2)[0]
    height, width = struct.unpack_from(">HH", head, at + 5)
    return width, height


def _webp_size(head: bytes) -> tuple[int, ...]:
    """Lossy, lossless and extended files each keep it in another place. The first two give an edge 14 bits."""
    match head[8:16]:
        case b"WEBPVP8 ":
            return tuple(edge & 0x3FFF for edge in struct.unpack_from("<HH", head, 26))
        case b"WEBPVP8L":
            (bits,) = struct.unpack_from("<I", head, 21)
            return (bits & 0x3FFF) + 1, (bits >> 14 & 0x3FFF) + 1
        case b"WEBPVP8X":
            return int.from_bytes(head[24:27], "little") + 1, int.from_bytes(head[27:30], "little") + 1
    raise ValueError("not an image")
