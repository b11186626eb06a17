"""Agents that write their calls as text, and get the results back as the user or with no call id."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise, zip_longest

from memcli.formats.common.failures import looks_failed
from memcli.jsonfile.values import Json, as_dict, try_parse
from memcli.model import Message, Part
from memcli.model.markers import find_cut

_TAG = re.compile(
    r"<(?:function=([\w.-]+)>|invoke name=\"([\w.-]+)\">|tool_call>\s*\{\s*\"name\": ?\"([\w.-]+)|(execute_\w+)>)"
)
_ACTION = re.compile(r"^Action ?\d*: ?([\w.-]+)[ \t]*(?:\nAction Input:|\[)", re.MULTILINE)
_PARAMETER = re.compile(r"<parameter(?:=| name=\")(\w+)\"?>")
_CLOSING_TOOLS = ("finish", "final_answer", "submit")
"""These end the turn, so it is a person who speaks next."""
_RESULT_OPENING = re.compile(
    r"\s*(?:(?i:observation) ?\d*:|EXECUTION RESULT of|<(?:returncode|tool_response|tool_result|function_results"
    r"|observation)>|\[[^\n\]]{1,200}\] Result:|exitcode: -?\d)"
)


def mark_text_calls(messages: list[Message], always: bool = False) -> list[Message]:
    """Turn each such reply into a call, and the message after it into its result.

    `always` is for formats in which every user message after a reply is known to be a result.
    """
    has_native_calls = any(message.kind == "call" for message in messages)
    marked: dict[Message, Message] = {}
    cut: list[tuple[Message, Message]] = []
    for reply, answer in pairwise(messages):
        said = reply.prose if reply.kind == "reply" else ""
        if not said:
            continue
        if answer.kind == "result" and answer.parts[0].call_id is None:
            marked[reply] = _as_call(reply)
        elif answer.kind != "task" or has_native_calls:
            continue
        elif always or _RESULT_OPENING.match(answer.prose) or _awaits_result(said):
            marked[reply], marked[answer] = _as_call(reply), _as_result(answer)
        elif find_cut(answer.prose):
            cut.append((reply, answer))
    in_text = bool(marked)
    for reply, answer in cut:
        if _was_result(reply.prose, answer.prose, in_text):
            marked[reply], marked[answer] = _as_call(reply), _as_result(answer)
    return [marked.get(message, message) for message in messages] if marked else messages


def split_call(text: str) -> tuple[str, Json]:
    """The thought in a reply that holds a call as text, and the call's arguments."""
    if markup := _markup(text):
        thought, call = text[: markup.start()].rstrip(), text[markup.start() :]
        if call.count("</parameter>") and len(_TAG.findall(call)) == 1:
            return thought, _parameters(call)
        request = as_dict(try_parse(call.strip().removeprefix("<tool_call>").removesuffix("</tool_call>")))
        return thought, as_dict(request.get("arguments")) or {"input": call}
    if fenced := _last_fence(text):
        before, _, code, after = fenced
        return f"{before.rstrip()}{after}".rstrip(), {"command": code}
    return "", {"input": text}


def written_calls(text: str) -> Iterator[tuple[str, Json]]:
    """The tool and the arguments of each call that a reply holds as markup."""
    first = _markup(text)
    marks = list(first.re.finditer(text)) if first else []
    for mark, following in zip_longest(marks, marks[1:]):
        end = following.start() if following else len(text)
        call, body = text[mark.start() : end], text[mark.end() : end]
        value = as_dict(try_parse(call[call.find("{") : call.rfind("}") + 1]))
        if call.startswith("<tool_call>"):
            given = value.get("arguments", value.get("parameters"))
            value = as_dict(try_parse(given) if isinstance(given, str) else given)
        elif not body.lstrip().startswith("{"):
            value = _parameters(body)
        plain = body.rpartition("]" if mark[0].endswith("[") else "</")[0] or body
        yield mark[mark.lastindex or 0], value or {"command": plain.strip()}


def _parameters(markup: str) -> Json:
    pieces = _PARAMETER.split(markup)  # What precedes the first name, and then names and their values by turns.
    names, values = pieces[1::2], pieces[2::2]
    return {name: value.partition("</parameter>")[0].strip("\n") for name, value in zip(names, values, strict=True)}


def _markup(text: str) -> re.Match[str] | None:
    """A call ends its reply. Markup that prose goes on after is only being talked about."""
    tag = _TAG.search(text) if text.rstrip().endswith((">", "</function")) else None
    return tag or (_ACTION.search(text) if "Action" in text else None)


def _awaits_result(said: str) -> bool:
    return _markup(said) is not None and _tool_name(said).lower() not in _CLOSING_TOOLS


def _last_fence(text: str) -> tuple[str, str, str, str] | None:
    """The text before the last code block, the block's language and code, and the text after it."""
    pieces = text.rsplit("```", 2)
    if len(pieces) < 3:
        return None
    language, _, code = pieces[1].partition("\n")
    return (pieces[0], language, code.strip(), pieces[2]) if code else (pieces[0], "", language, pieces[2])


def _tool_name(text: str) -> str:
    if markup := _markup(text):
        return markup[markup.lastindex or 0]
    fenced = _last_fence(text)
    return fenced[1] if fenced and fenced[1].isidentifier() else "command"


def _was_result(said: str, excerpt: str, in_text: bool) -> bool:
    """Whether pruning has cut the opening from a result. `in_text` says that other results are plain to see."""
    ends_in_code = said.rstrip().endswith("```")
    marker = find_cut(excerpt)
    if marker and marker.start() == 0:
        return in_text or ends_in_code
    return in_text and (ends_in_code or find_cut(said) is not None)


def _as_call(reply: Message) -> Message:
    last = [part for part in reply.parts if part.kind == "text"][-1]
    call = Part("text", last.text, last.path, _tool_name(reply.prose))
    return replace(reply, kind="call", parts=tuple(call if part is last else part for part in reply.parts))


def _as_result(answer: Message) -> Message:
    parts = (
        Part("result", p.text, p.path, failed=looks_failed(p.text)) if p.kind == "text" else p for p in answer.parts
    )
    return replace(answer, role="tool", kind="result", parts=tuple(parts))
