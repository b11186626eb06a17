"""One step, whole."""

from collections.abc import Iterator
from typing import Any

from memcli.model import ActionStep, Message, Part, Step


def step_text(step: Step) -> str:
    sections = []
    for message, part, tool in _parts(step):
        kind = message.kind if part.kind == "text" and message.kind != "call" else part.kind
        labels = [message.role, kind, tool, "(failed)" if part.failed else ""]
        media = f"(media, about {part.media_tokens:,} tokens)" if part.media_tokens else ""
        heading = f"--- line {message.line}: {' '.join(filter(None, dict.fromkeys(labels)))}"
        sections.append("\n".join(filter(None, [heading, part.text, media])))
    return "\n\n".join(sections)


def step_json(step: Step) -> dict[str, Any]:
    parts = [
        {
            "line": message.line,
            "role": message.role,
            "kind": part.kind,
            "tool": tool or None,
            "failed": part.failed,
            "text": part.text,
        }
        for message, part, tool in _parts(step)
    ]
    return {"step": step.step_number, "type": type(step).__name__, "timestamp": step.timestamp, "parts": parts}


def _parts(step: Step) -> Iterator[tuple[Message, Part, str]]:
    """Each part, with the tool that it calls or answers."""
    exchanges = step.exchanges if isinstance(step, ActionStep) else []
    tool_of = {exchange.result: exchange.call.tool for exchange in exchanges}
    return ((message, part, tool_of.get(part, part.tool)) for message in step.messages for part in message.parts)
