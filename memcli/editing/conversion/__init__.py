"""Writing a transcript's live context in another format, and saying what did not carry over."""

import json
from collections import Counter
from typing import NamedTuple

from memcli.editing.conversion.markdown import markdown
from memcli.editing.conversion.providers import anthropic_request, chat_request
from memcli.errors import UsageError
from memcli.formats.common.turns import turns_of
from memcli.formats.steps import turn_records
from memcli.jsonfile.values import LONE_SURROGATE, Json
from memcli.model import Transcript
from memcli.reading import FileTranscript

TARGETS = ("steps", "openai-chat", "anthropic", "markdown")


class Converted(NamedTuple):
    data: bytes
    """The whole file, with a final newline."""
    lost: list[str]
    """What the target could not carry as it was, such as "thinking blocks, left out: 3"."""


def convert(transcript: Transcript, target: str, *, one_line: bool = False) -> Converted:
    """`one_line` writes a row of a dataset, which keeps the row's other keys. Markdown has no such form."""
    if target not in TARGETS:
        raise UsageError(f"cannot convert to {target!r}; the targets are {', '.join(TARGETS)}")
    lost = _beside_the_context(transcript)
    turns = list(turns_of(transcript.steps, lost))
    if not turns:
        raise UsageError(f"{transcript.source}: holds no text, call or result to convert")
    tools = [part.text for message in transcript.messages if message.kind == "tools" for part in message.parts]
    row = _other_keys(transcript) if one_line else {}
    row_keeps_tools = target == "steps" and "tools" in row
    request_has_tools = target == "anthropic" or (target == "openai-chat" and one_line)
    if not row_keeps_tools:
        row.pop("tools", None)
        if not request_has_tools:
            lost["tool definitions, left out"] += len(tools)
            tools = []
    if target != "openai-chat":
        lost["speakers' names, left out"] += sum(bool(turn.name) for turn in turns)

    if target == "markdown":
        text = markdown(turns, transcript.session.title)
    elif target == "anthropic":
        text = _dump(row | anthropic_request(turns, tools, lost), None if one_line else 2)
    else:
        if target == "steps":
            key, body = "steps", {"steps": list(turn_records(turns))}
        else:
            key, body = "messages", chat_request(turns, tools, lost)
        text = _dump(row | body) if one_line else "".join(map(_dump, body[key]))
    text, lost["halves of surrogate pairs, replaced"] = LONE_SURROGATE.subn("\ufffd", text)
    return Converted(text.encode(), [f"{what}: {count:,}" for what, count in lost.items() if count])


def _beside_the_context(transcript: Transcript) -> Counter[str]:
    return Counter(
        {
            "compactions, with the history before them, left out": len(transcript.compactions),
            "records of billed usage, left out": sum(request.measured for request in transcript.requests),
            "unreadable lines, left out": sum(fault.code == "unreadable-line" for fault in transcript.faults),
        }
    )


def _other_keys(transcript: Transcript) -> Json:
    """The keys of a dataset's row besides its messages, and besides the system prompt, which is now one of them."""
    envelope = transcript.document.envelope if isinstance(transcript, FileTranscript) else {}
    return {key: value for key, value in envelope.items() if key not in ("system", "instructions")}


def _dump(value: Json, indent: int | None = None) -> str:
    return json.dumps(value, ensure_ascii=False, indent=indent) + "\n"
