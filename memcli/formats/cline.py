"""Cline's `api_conversation_history.json`: Anthropic's blocks, with calls and results often written as text."""

import re
from collections.abc import Iterator
from dataclasses import replace

from memcli.formats.common.block_list import blocks_in, has_calls
from memcli.formats.common.content import Origin, call_part, joined_result, messages_of, parts_of, role_of
from memcli.formats.common.format import Format, Log, Sample
from memcli.formats.common.message_list import read_message_list
from memcli.formats.common.results import refusal
from memcli.jsonfile.document import Document
from memcli.jsonfile.values import Json, as_str
from memcli.model import Message, Part

_HEADING = re.compile(r"\[(\w+)(?: (?:for|in) .{0,4000}?)?\] Result:\s*", re.DOTALL)
_CALL = re.compile(r"(?<!`)<([a-z]+(?:_[a-z]+)+)>(?=\s*<)")
_TAG = re.compile(r"\s*<(\w+)>")
_INJECTED = ("<environment_details>", "[ERROR] You did not use a tool", "# task_progress", "# TODO LIST", "# Todo List")
_REFUSED = "The user denied this operation"
_RELAYING = (
    "The user has provided feedback",
    "The user approved this operation",
    _REFUSED,
    "<answer>",
    "<user_message>",
)
"""How a result opens if it passes on what the user typed."""
_FRAMED_TOOLS = (
    "apply_diff", "ask_followup_question", "attempt_completion", "browser_action", "execute_command", "new_task",
    "plan_mode_respond", "replace_in_file", "write_to_file",
)  # fmt: skip
"""Their results open with the client's words. Any other may be a file or a page that opens in the same way."""
_TYPED = re.compile(r"<(feedback|answer|user_message)>")


def detect(sample: Sample) -> bool:
    """A history with real result blocks is a valid one of Anthropic's, and is read as that instead."""
    texts = [as_str(block.get("text")) for block in blocks_in(sample, "content") if block.get("type") == "text"]
    if any(heading and "_" in heading[1] for heading in map(_HEADING.match, texts)):
        return True
    return any(text.startswith(_INJECTED[0]) for text in texts) and not has_calls(sample)


def read(document: Document, log: Log) -> None:
    waiting: list[Part] = []

    def read_record(record: Json, line: int, index: int) -> list[Message]:
        role, parts = role_of(record), parts_of(record.get("content"), ("content",))
        if role == "assistant":
            parts = [piece for part in parts for piece in _with_calls(part)]
            waiting[:] = [part for part in parts if part.kind == "call"]
        elif role == "user":
            parts = [piece for part in _with_results(parts, waiting) for piece in _typed_apart(part)]
        if role is None:
            return []
        injected = [part for part in parts if part.kind == "reminder"]
        said = [part for part in parts if part.kind != "reminder"]
        return messages_of(role, said, Origin(line, index)) + messages_of("user", injected, Origin(line, index))

    read_message_list(document, log, read_record)


def _with_calls(part: Part) -> Iterator[Part]:
    """A call is an element named after its tool, with an element for each argument."""
    if part.kind != "text":
        yield part
        return
    text, start = part.text, 0
    while call := _CALL.search(text, start):
        if prose := text[start : call.start()].strip():
            yield Part("text", prose)
        closing = f"</{call[1]}>"
        end = text.find(closing, call.end())
        if end >= 0:
            start = end + len(closing)
        else:  # It was cut short, and must not hide the next.
            following = _CALL.search(text, call.end())
            start = end = following.start() if following else len(text)
        yield call_part(None, call[1], _arguments(text[call.end() : end]), ())
    if prose := text[start:].strip():
        yield Part("text", prose)


def _arguments(body: str) -> Json:
    arguments, start = {}, 0
    while tag := _TAG.match(body, start):
        closing = f"</{tag[1]}>"
        end = body.find(closing, tag.end())
        if end < 0:
            break
        arguments[tag[1]] = body[tag.end() : end].strip()
        start = end + len(closing)
    if rest := body[start:].strip():
        arguments["rest"] = rest
    return arguments


def _with_results(parts: list[Part], waiting: list[Part]) -> Iterator[Part]:
    """A heading opens a result, whose body is the rest of its block or else the next block."""
    blocks = iter(parts)
    for part in blocks:
        heading = _HEADING.match(part.text) if part.kind == "text" else None
        if heading:
            rest = part.text[heading.end() :]
            body = Part("text", rest) if rest else next(blocks, Part("text", ""))
            call = next((call for call in waiting if call.tool == heading[1]), waiting[0] if waiting else None)
            waiting[:] = [other for other in waiting if other is not call]
            result = joined_result(call.call_id if call else None, [body], None, body.text.startswith(_REFUSED) or None)
            yield replace(result, text=heading[0].rstrip() + "\n" + result.text)
        elif part.kind == "text" and part.text.lstrip().startswith(_INJECTED):
            yield Part("reminder", part.text)
        else:
            yield part


def _typed_apart(part: Part) -> list[Part]:
    """A result that passes on what the user typed becomes two parts: the result, and the user's words."""
    heading = _HEADING.match(part.text) if part.kind == "result" else None
    if not (heading and heading[1] in _FRAMED_TOOLS and part.text.startswith(_RELAYING, heading.end())):
        return [part]
    if part.text.startswith(_REFUSED, heading.end()):
        part = refusal(part)
    tag = _TYPED.search(part.text, heading.end())
    if not tag:
        return [part]
    typed, _, after = part.text[tag.end() :].partition(f"</{tag[1]}>")
    rest = replace(part, text=(part.text[: tag.start()] + after).strip())
    return [rest, Part("text", typed.strip())] if typed.strip() else [part]


FORMAT = Format("cline", "Cline", detect, read, plain_messages="at-first", has_tool_calls_key=False)
