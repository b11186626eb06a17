"""Turns as the body of a request that OpenAI or Anthropic accepts."""

import re
from collections import Counter
from itertools import count

from memcli.formats.common.content import Origin, messages_of
from memcli.formats.common.failures import looks_failed
from memcli.formats.common.turns import Turn, TurnCall
from memcli.jsonfile.values import Json, as_dict, as_str, compact, try_parse
from memcli.model import Part
from memcli.model.markers import CONTINUATION, ERROR_PREFIX, HEADINGS, NO_RESULT

_ILLEGAL = re.compile(r"[^A-Za-z0-9_-]")
_LEGAL_ID = re.compile(r"[A-Za-z0-9_-]{1,40}")
_MAX_NAME_CHARS = 64


def chat_request(turns: list[Turn], tools: list[str], lost: Counter[str]) -> Json:
    messages: list[Json] = []
    for turn in _acceptable(turns, lost):
        message: Json = {"role": turn.role, "content": _content(turn.texts) or None}
        if turn.name:
            message["name"] = legal_name(turn.name)
        if turn.calls:
            message["tool_calls"] = [_chat_call(call) for call in turn.calls]
        messages.append(message)
        for call in turn.calls:
            text = call.result
            if text is not None:
                if call.failed and not looks_failed(text):
                    lost[f"error flags, now written as {ERROR_PREFIX.strip()!r}"] += 1
                    text = ERROR_PREFIX + text
                messages.append({"role": "tool", "tool_call_id": call.id, "content": text})
    functions = [{"type": "function", "function": tool} for tool in _definitions(tools, "parameters", lost)]
    return {"messages": messages, "tools": functions} if functions else {"messages": messages}


def anthropic_request(turns: list[Turn], tools: list[str], lost: Counter[str]) -> Json:
    system: list[str] = []
    messages: list[Json] = []
    for turn in _acceptable(turns, lost):
        if turn.role == "system":
            lost["later system messages, moved to the system prompt"] += 1 if messages else 0
            system += turn.texts
            continue
        if not messages and turn.role != "user":
            messages.append({"role": "user", "content": CONTINUATION})
        uses = [{"type": "tool_use", "id": c.id, "name": c.tool, "input": c.arguments} for c in turn.calls]
        messages.append({"role": turn.role, "content": _blocks(turn.texts) + uses if uses else _content(turn.texts)})
        if results := [_result_block(call) for call in turn.calls if call.result is not None]:
            messages.append({"role": "user", "content": results})
    beside = {"system": _content(system), "tools": _definitions(tools, "input_schema", lost)}
    return {**{key: value for key, value in beside.items() if value}, "messages": messages}


def legal_name(name: str) -> str:
    return _ILLEGAL.sub("_", name)[:_MAX_NAME_CHARS]


def _acceptable(turns: list[Turn], lost: Counter[str]) -> list[Turn]:
    """Both providers want legal and unique ids, objects for arguments, and a result for every finished call."""
    lost["timestamps, left out"] += sum(bool(turn.timestamp) for turn in turns)
    taken = {call.id for turn in turns for call in turn.calls}
    fresh = (name for name in map("call_{}".format, count(1)) if name not in taken)
    used: set[str] = set()
    acceptable = []
    for turn in turns:
        is_running = turn is turns[-1] and all(call.result is None for call in turn.calls)
        calls = []
        for call_id, tool, arguments, result, failed, _, _ in turn.calls:
            if not call_id or call_id in used or not _LEGAL_ID.fullmatch(call_id):
                lost["call ids that were repeated or not legal, replaced"] += 1 if call_id else 0
                call_id = next(fresh)
            used.add(call_id)
            lost["tool names that were not legal, respelled"] += 0 if legal_name(tool) == tool else 1
            if result is None and not is_running:
                lost["calls with no result, given a note as one"] += 1
                result = NO_RESULT
            arguments = {"input": arguments} if isinstance(arguments, str) else arguments
            calls.append(TurnCall(call_id, legal_name(tool), arguments, result, failed))
        acceptable.append(turn._replace(texts=_labelled(turn), calls=calls))
    return acceptable


def _labelled(turn: Turn) -> list[str]:
    """A role cannot tell a notice or a summary from a person's words, so a heading does where the text does not."""
    if turn.kind not in HEADINGS:
        return turn.texts
    read_back = messages_of(turn.role, [Part("text", text) for text in turn.texts], Origin(0, None))
    return turn.texts if read_back[0].kind == turn.kind else [f"{HEADINGS[turn.kind]}\n{turn.text}"]


def _content(texts: list[str]) -> str | list[Json]:
    return texts[0] if len(texts) == 1 else _blocks(texts)


def _blocks(texts: list[str]) -> list[Json]:
    return [{"type": "text", "text": text} for text in texts]


def _chat_call(call: TurnCall) -> Json:
    return {"id": call.id, "type": "function", "function": {"name": call.tool, "arguments": compact(call.arguments)}}


def _result_block(call: TurnCall) -> Json:
    block: Json = {"type": "tool_result", "tool_use_id": call.id, "content": call.result}
    if call.failed:  # An error may not be empty.
        block |= {"content": call.result if as_str(call.result).strip() else "Error", "is_error": True}
    return block


def _definitions(tools: list[str], schema_key: str, lost: Counter[str]) -> list[Json]:
    """The tools that are plain functions. Those that a provider runs itself have no counterpart elsewhere."""
    definitions = []
    for tool in (as_dict(try_parse(text)) for text in tools):
        function = as_dict(tool.get("function")) or tool
        schema = as_dict(function.get("parameters") or function.get("input_schema"))
        name = as_str(function.get("name"))
        if name and (schema or tool.get("type", "function") == "function"):
            about = {"description": function["description"]} if function.get("description") else {}
            definitions.append({"name": legal_name(name), **about, schema_key: schema or {"type": "object"}})
        else:
            lost["tool definitions, left out"] += 1
    return definitions
