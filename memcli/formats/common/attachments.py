"""Attached files that are text. A model reads them as that, however they are encoded."""

import base64
import re
from typing import Any
from urllib.parse import unquote

from memcli.jsonfile.values import strings

_LABEL_KEY = re.compile(r"(?:type|name|format|id|identifier|kind|title|path|context|detail)\Z", re.IGNORECASE)
_TYPE_KEY = re.compile(r"(?:type|format)\Z", re.IGNORECASE)
_NOT_TEXT = re.compile(r"(?:data:|input_)?(?:image|audio|video|application/pdf|pdf\Z|png\Z|jpe?g\Z|gif\Z|webp\Z)")
_BASE64 = re.compile(r"[A-Za-z0-9+/_-]+={0,2}")
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1a\x1c-\x1f]")


def attached_text(block: Any) -> str:
    """The text of a document or a file. Empty if it is something else, or if the block only says where it is."""
    found = [(str(path[-1]) if path else "", text) for path, text in strings(block)]
    if any(_NOT_TEXT.match(text) for key, text in found if _TYPE_KEY.search(key) or text.startswith("data:")):
        return ""
    if written_out := [text for key, text in found if key == "text"]:
        return "\n".join(written_out)
    data = max((text for key, text in found if not _LABEL_KEY.search(key)), key=len, default="")
    if data.startswith("data:"):
        header, _, data = data.partition(",")
        if not header.endswith(";base64"):
            return unquote(data)
    return decoded_text(data)


def decoded_text(data: str) -> str:
    """The text that `data` is the base64 of, if any."""
    if not _BASE64.fullmatch(data):
        return ""
    try:
        text = base64.urlsafe_b64decode(data).decode("utf-8-sig")
    except ValueError:
        return ""
    return "" if text.startswith("%PDF") or _CONTROL.search(text) else text
