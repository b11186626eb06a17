"""Messages as OpenAI chat dictionaries, the shape that agent loops pass around."""

from collections.abc import Iterable
from typing import Any

from memcli.model.markers import ERROR_PREFIX, SCRATCHPAD_HEADING
from memcli.model.messages import Message, Part


def chat_messages(messages: Iterable[Message]) -> list[dict[str, Any]]:
    """Text, calls and results. Thinking, media and tool definitions have no place in this shape."""
    out: list[dict[str, Any]] = []
    reply_id = None
    for message in messages:
        if message.kind == "tools":
            continue
        text = "\n".join(part.text for part in message.parts if part.kind in ("text", "reminder"))
        calls = [_call(part) for part in message.parts if part.kind == "call" and part.call_id]
        if message.kind == "scratchpad" and not text.startswith(SCRATCHPAD_HEADING):
            text = f"{SCRATCHPAD_HEADING}\n{text}"
        if message.role == "assistant" and (text or calls):
            continues_reply = reply_id and reply_id == message.reply_id and out[-1]["role"] == "assistant"
            if not continues_reply:
                out.append({"role": "assistant", "content": None})
            reply, reply_id = out[-1], message.reply_id
            reply["content"] = "\n".join(filter(None, [reply["content"], text])) or None
            if calls:
                reply.setdefault("tool_calls", []).extend(calls)
        out.extend(_result(part) for part in message.parts if part.kind == "result")
        if message.role != "assistant" and text:
            out.append({"role": "system" if message.role == "system" else "user", "content": text})
    return out


def _call(part: Part) -> dict[str, Any]:
    return {"id": part.call_id, "type": "function", "function": {"name": part.tool, "arguments": part.text}}


def _result(part: Part) -> dict[str, Any]:
    """Chat messages have no error flag, so a failure has to say so in its text."""
    text = part.text
    if part.failed and not text.startswith(ERROR_PREFIX.rstrip(": ")):
        text = ERROR_PREFIX + text
    if part.call_id is None:
        return {"role": "user", "content": text}
    return {"role": "tool", "tool_call_id": part.call_id, "content": text}
