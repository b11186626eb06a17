"""Turns as a page to read. Nothing in a transcript can become a heading of the page, HTML or a loaded image."""

import json
import re
from collections.abc import Iterator

from memcli.editing.conversion.providers import legal_name
from memcli.formats.common.turns import Turn
from memcli.model import Kind

_SPEAKERS: dict[Kind, str] = {"task": "User", "reply": "Assistant", "call": "Assistant", "digest": "Summary"}
_ACTIVE = re.compile(r"<[A-Za-z/!?]|!\[")
_BACKTICKS = re.compile(r"`{3,}")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def markdown(turns: list[Turn], title: str) -> str:
    heading = title if title.isprintable() and not _ACTIVE.search(title) else ""
    blocks = [f"# {heading or 'Transcript'}", *(block for turn in turns for block in _blocks(turn))]
    return "\n\n".join(blocks) + "\n"


def _blocks(turn: Turn) -> Iterator[str]:
    kind: Kind = "notice" if (turn.role, turn.kind) == ("user", "digest") else turn.kind
    yield f"## {_SPEAKERS.get(kind, kind.title())}"
    for text in turn.texts:
        # A quotation ends any code block that its text leaves open.
        yield _fenced(text) if _ACTIVE.search(text) else "> " + _visible(text).strip("\n").replace("\n", "\n> ")
    for call in turn.calls:
        yield f"### `{legal_name(call.tool)}`"
        if isinstance(call.arguments, str):
            yield _fenced(call.arguments)
        else:
            yield _fenced(json.dumps(call.arguments, ensure_ascii=False, indent=2), "json")
        if call.result is not None:
            yield "Error:" if call.failed else "Result:"
            yield _fenced(call.result)


def _fenced(text: str, language: str = "text") -> str:
    fence = "`" * (max(map(len, _BACKTICKS.findall(text)), default=2) + 1)
    body = _visible(text).removesuffix("\n")
    return f"{fence}{language}\n{body}\n{fence}"


def _visible(text: str) -> str:
    return _CONTROL.sub(lambda match: f"\\x{ord(match[0]):02x}", text.replace("\r\n", "\n"))
