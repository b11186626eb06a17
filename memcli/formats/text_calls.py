"""Agents that write their calls as text, and get the results back in the user role."""

import re
from dataclasses import replace

from memcli.formats.failures import looks_failed
from memcli.model import Message, Part
from memcli.model.markers import find_cut

_MARKUP = re.compile(
    r"<function=([\w.-]+)>|<invoke name=\"([\w.-]+)\"|<tool_call>\s*\{\s*\"name\": ?\"([\w.-]+)"
    r"|<(execute_\w+)>|^Action: ?([\w.-]+)[ \t]*(?:\nAction Input:|\[)",
    re.MULTILINE,
)
_FENCE = re.compile(r"^```(\w*)", re.MULTILINE)
_RESULT_OPENING = re.compile(
    r"\s*(?:(?i:observation) ?\d*:|EXECUTION RESULT of|<(?:returncode|tool_response|tool_result|function_results"
    r"|observation)>|\[[^\n\]]{1,200}\] Result:|exitcode: -?\d)"
)


def mark_text_calls(messages: list[Message], always: bool = False) -> list[Message]:
    """Turn each such reply into a call, and the user message after it into its result.

    `always` is for formats in which every user message after a reply is known to be a result.
    """
    if not always and any(message.kind == "result" for message in messages):
        return messages
    marked = list(messages)
    for index in range(1, len(marked)):
        reply, answer = marked[index - 1], marked[index]
        if reply.kind != "reply" or answer.kind != "task" or not reply.prose:
            continue
        markup = _MARKUP.search(reply.prose)
        if always or markup or _RESULT_OPENING.match(answer.prose) or _is_cut_result(reply, answer):
            marked[index - 1] = _as_call(reply, _tool_name(reply.prose, markup))
            parts = tuple(_as_result(part) if part.kind == "text" else part for part in answer.parts)
            marked[index] = replace(answer, role="tool", kind="result", parts=parts)
    return marked


def _is_cut_result(reply: Message, answer: Message) -> bool:
    return reply.prose.rstrip().endswith("```") and find_cut(answer.prose) is not None


def _tool_name(text: str, markup: re.Match[str] | None) -> str:
    if markup:
        return markup[markup.lastindex or 0]
    return next((language for language in reversed(_FENCE.findall(text)) if language), "command")


def _as_call(reply: Message, tool: str) -> Message:
    last = [part for part in reply.parts if part.kind == "text"][-1]
    parts = tuple(replace(part, tool=tool) if part is last else part for part in reply.parts)
    return replace(reply, kind="call", parts=parts)


def _as_result(part: Part) -> Part:
    return replace(part, kind="result", failed=looks_failed(part.text))
