"""Judging a captured request: against the providers' rules, and against a transcript's live context.

Requests are read here without any of memcli's readers, so that a fault in one cannot hide itself.
"""

import json
from collections import Counter
from itertools import pairwise
from typing import NamedTuple

_BLOCK_KEYS = {
    "text": {"text", "citations"},
    "thinking": {"thinking", "signature"},
    "tool_use": {"id", "name", "input", "caller"},
    "tool_result": {"tool_use_id", "content", "is_error"},
}
_FILLERS = ("No response requested.", "(no content)")
"""What Claude Code says for the model, where a turn has no reply."""


class Piece(NamedTuple):
    kind: str
    """user, assistant, system, thinking, call or result."""
    text: str
    call_id: str | None = None


def pieces(request):
    """The history in a request of either API, in order."""
    if "messages" in request:
        return [_anthropic(message["role"], block) for message in request["messages"] for block in _blocks(message)]
    return [Piece("system", request.get("instructions", "")), *(p for item in request["input"] for p in _openai(item))]


def _blocks(message):
    content = message.get("content") or []
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _text(holder):
    return "\n".join(block["text"] for block in _blocks(holder) if block.get("text"))


def _anthropic(role, block):
    match block["type"]:
        case "tool_use":
            return Piece("call", json.dumps(block["input"], ensure_ascii=False), block["id"])
        case "tool_result":
            return Piece("result", _text(block), block["tool_use_id"])
        case "thinking":
            return Piece("thinking", block["thinking"])
    return Piece(role, block.get("text", ""))


def _openai(item):
    kind = item.get("type", "message")
    if kind == "reasoning":
        return [Piece("thinking", _text({"content": item["summary"]}))]
    if item.get("call_id") and kind.endswith("_call"):
        return [Piece("call", str(item.get("arguments", item.get("input"))), item["call_id"])]
    if item.get("call_id"):
        return [Piece("result", _text({"content": item.get("output")}), item["call_id"])]
    role = item.get("role", "user").replace("developer", "system")
    return [Piece(role, block.get("text", "")) for block in _blocks(item)]


def size(request):
    return sum(len(piece.text) for piece in pieces(request))


def broken_rules(request):
    """What the provider would reject the request for."""
    calls = Counter(piece.call_id for piece in pieces(request) if piece.kind == "call")
    results = Counter(piece.call_id for piece in pieces(request) if piece.kind == "result")
    broken = [f"{call_id} is not one call with one result" for call_id in calls | results
              if (calls[call_id], results[call_id]) != (1, 1)]  # fmt: skip
    return [*broken, *(_anthropic_rules(request["messages"]) if "messages" in request else _openai_rules(request))]


def _anthropic_rules(messages):
    for before, message in pairwise([{"role": None}, *messages]):
        blocks = _blocks(message)
        calls = {block["id"] for block in _blocks(before) if block["type"] == "tool_use"}
        if {block.get("tool_use_id") for block in blocks[: len(calls)]} != calls:
            yield f"the results of {sorted(calls)} do not open the next message"
        if (before["role"], message["role"]) in (("assistant", "system"), ("system", "user")):
            yield "a system message is not between a user message and a reply"
        if message["role"] == "assistant" and (not blocks or blocks[-1]["type"] == "thinking"):
            yield "a reply is empty, or ends in thinking"
        for block in blocks:
            if unknown := block.keys() - {"type", "cache_control"} - _BLOCK_KEYS.get(block["type"], block.keys()):
                yield f"a {block['type']} block has the unknown keys {sorted(unknown)}"
            if (block["type"] == "text" and not block["text"].strip()) or (
                block.get("is_error") and not _blocks(block)
            ):
                yield "a text or an error is empty"


def _openai_rules(request):
    for item, after in pairwise([*request["input"], {}]):
        from_model = after.get("role") == "assistant" or after.get("type", "").endswith(("_call", "reasoning"))
        if item.get("type") == "reasoning" and not from_model:
            yield "a reasoning item is not followed by what it produced"


def differences(transcript, request):
    """How the request departs from the live context, besides what the client adds of its own."""
    sent = pieces(request)
    parts = [(message, part) for message in transcript.messages for part in message.parts]
    results = {_plain_id(piece.call_id): piece.text for piece in sent if piece.kind == "result"}
    answered = {_plain_id(part.call_id): part.text for _, part in parts if part.kind == "result"}
    live_calls = [_plain_id(part.call_id) for _, part in parts if part.kind == "call" and part.call_id]
    sent_calls = [_plain_id(piece.call_id) for piece in sent if piece.kind == "call"]
    # A client drops a call that was never answered, or makes up an answer.
    open_calls = set(live_calls) - answered.keys()
    if [call for call in live_calls if call not in open_calls] != [c for c in sent_calls if c not in open_calls]:
        yield f"{len(sent_calls)} calls were sent, which are not the {len(live_calls)} live ones"
    for message, part in parts:
        if part.kind == "result" and part.path and part.text.strip() not in results.get(_plain_id(part.call_id), ""):
            yield f"the result on line {message.line} was not sent as it is"

    replies = [part.text.strip() for message, part in parts if message.role == "assistant" and part.kind == "text"]
    sent_replies = [piece.text.strip() for piece in sent if piece.kind == "assistant"]
    # pi sends another model's thinking as plain text.
    ignored = {*_FILLERS, *(part.text.strip() for _, part in parts if part.kind == "thinking")}
    if [text for text in replies if text not in ignored] != [text for text in sent_replies if text not in ignored]:
        yield f"{len(sent_replies)} replies were sent, which are not the {len(replies)} live ones"

    said, position = "\n".join(piece.text for piece in sent), 0
    for message, part in parts:
        if message.kind in ("task", "summary", "scratchpad") and part.kind == "text":
            if (found := said.find(part.text.strip(), position)) < 0:
                yield f"the {message.kind} on line {message.line} was not sent in its place"
            position = max(found, position)


def _plain_id(call_id):
    """pi respells the ids of one provider for another."""
    return (call_id or "").replace("|", "_")[:64]
