"""What images and documents cost. Their base64 is not text, and is never counted as such."""

import base64
import binascii
import re
import struct

from memcli.formats.values import Json, strings

_IMAGE_TOKENS = 1600
"""Providers scale large images down to about this; it is also the price when the size is unknown."""
_PIXELS_PER_TOKEN = 750
_PAGE_TOKENS = 2000
_PDF_PAGE = re.compile(rb"/Type\s*/Page\b")


def media_tokens(block: Json) -> int:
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
