"""Invented conversations, written out in every format that can be patched."""

import json
import random
import uuid
from typing import NamedTuple

from hypothesis import strategies as st

from tests.support import jsonl

ODD_TEXTS = [
    "naïve 日本語 🧠",
    "a\u2028b",
    "<|endoftext|>",
    "[bold]x[/tmp/y]",
    "\x1b[31mred",
    '"quoted" \\ back',
    "</script>",
]


class Call(NamedTuple):
    id: str
    tool: str
    arguments: dict
    result: str | None
    failed: bool


class Reply(NamedTuple):
    thinking: str
    text: str
    calls: list[Call]


def lines(rng, count):
    words = ["load_config", "src/app.py", "the", "retry", "Error: boom", "value", "=", "ORDER-7731", *ODD_TEXTS]
    return "\n".join(f"{n} " + " ".join(rng.choices(words, k=rng.randint(2, 9))) for n in range(count))


def conversation(seed, length):
    """Strings are user messages, and the rest are replies."""
    rng = random.Random(seed)
    turns = ["Fix the importer. " + lines(rng, 1)]
    for index in range(length):
        if rng.random() < 0.2:
            turns += [
                Reply("", lines(rng, rng.randint(1, 8)), []),
                f"Request {index}: " + lines(rng, rng.randint(1, 5)),
            ]
            continue
        calls = []
        for number in range(rng.choice([1, 1, 1, 3])):
            path = f"src/file{rng.randint(1, 3)}.py"
            tool, arguments = rng.choice(
                [
                    ("read", {"path": path}),
                    ("write", {"path": path, "content": lines(rng, 25), "mode": 10**29}),
                    ("zork", {}),
                ]
            )
            failed = rng.random() < 0.15
            result = "Error: " * failed + rng.choice(
                [lines(rng, rng.randint(1, 60)), lines(random.Random(0), 30), "ok"]
            )
            calls.append(Call(f"call_{index}_{number}", tool, arguments, result, failed))
        turns.append(Reply(lines(rng, 3) if rng.random() < 0.4 else "", lines(rng, rng.randint(0, 2)), calls))
    if isinstance(turns[-1], Reply) and rng.random() < 0.3:
        turns[-1] = turns[-1]._replace(calls=[call._replace(result=None) for call in turns[-1].calls])
    return turns


conversations = st.builds(conversation, st.integers(0, 10**6), st.integers(0, 16))


def answered(reply):
    return [call for call in reply.calls if call.result is not None]


def chat_messages(turns):
    yield {"role": "system", "content": "You are a careful engineer."}
    for turn in turns:
        if isinstance(turn, str):
            yield {"role": "user", "content": turn}
            continue
        calls = [
            {"id": c.id, "type": "function", "function": {"name": c.tool, "arguments": json.dumps(c.arguments)}}
            for c in turn.calls
        ]
        yield {"role": "assistant", "content": turn.text or None} | ({"tool_calls": calls} if calls else {})
        yield from ({"role": "tool", "tool_call_id": c.id, "content": c.result} for c in reversed(answered(turn)))


def anthropic_messages(turns):
    for turn in turns:
        if isinstance(turn, str):
            yield {"role": "user", "content": [{"type": "text", "text": turn}]}
            continue
        blocks = [{"type": "thinking", "thinking": turn.thinking, "signature": "sig"}] * bool(turn.thinking)
        blocks += [{"type": "text", "text": turn.text}] * bool(turn.text)
        blocks += [{"type": "tool_use", "id": c.id, "name": c.tool, "input": c.arguments} for c in turn.calls]
        yield {"role": "assistant", "content": blocks}
        results = [
            {
                "type": "tool_result",
                "tool_use_id": c.id,
                "is_error": c.failed,
                "content": [{"type": "text", "text": c.result}],
            }
            for c in answered(turn)
        ]
        if results:
            yield {"role": "user", "content": results}


def response_items(turns):
    for turn in turns:
        if isinstance(turn, str):
            yield {"type": "message", "role": "user", "content": [{"type": "input_text", "text": turn}]}
            continue
        if turn.thinking:
            yield {
                "type": "reasoning",
                "summary": [{"type": "summary_text", "text": turn.thinking}],
                "encrypted_content": "x",
            }
        if turn.text:
            yield {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": turn.text}]}
        for c in turn.calls:
            yield {"type": "function_call", "call_id": c.id, "name": c.tool, "arguments": json.dumps(c.arguments)}
        yield from ({"type": "function_call_output", "call_id": c.id, "output": c.result} for c in answered(turn))


def claude_records(turns):
    """One record a block. Each result is a child of its own call, so parallel calls fork the tree."""
    parent, callers = None, {}
    for number, message in enumerate(anthropic_messages(turns)):
        for position, block in enumerate(message["content"]):
            own = str(uuid.UUID(int=number * 100 + position + 1))
            body = {"role": message["role"], "content": [block]}
            if message["role"] == "assistant":
                body |= {"id": f"msg_{number}", "usage": {"input_tokens": 100 * number, "output_tokens": 7}}
            link = callers.get(block.get("tool_use_id"), parent)
            yield {"type": message["role"], "uuid": own, "parentUuid": link, "sessionId": "s", "message": body}
            parent = callers[block.get("id", "")] = own
        if number % 3 == 0:
            yield {"type": "progress", "uuid": f"progress-{number}", "parentUuid": parent, "sessionId": "s"}
            yield {"type": "file-history-snapshot", "snapshot": {}}
            parent = f"progress-{number}"


def codex_records(turns):
    yield {"type": "session_meta", "payload": {"id": "s", "base_instructions": {"text": "You are a careful engineer."}}}
    for item in response_items(turns):
        yield {"timestamp": "2026-01-01T00:00:00Z", "type": "response_item", "payload": item}
        yield {"timestamp": "2026-01-01T00:00:00Z", "type": "event_msg", "payload": {"type": "other"}}


def pi_records(turns):
    yield {"type": "session", "version": 3, "id": "s", "cwd": "/project"}
    messages = []
    for turn in turns:
        if isinstance(turn, str):
            messages.append({"role": "user", "content": [{"type": "text", "text": turn}]})
            continue
        blocks = [{"type": "thinking", "thinking": turn.thinking, "thinkingSignature": "sig"}] * bool(turn.thinking)
        blocks += [{"type": "text", "text": turn.text}] * bool(turn.text)
        blocks += [{"type": "toolCall", "id": c.id, "name": c.tool, "arguments": c.arguments} for c in turn.calls]
        messages.append({"role": "assistant", "content": blocks})
        for c in answered(turn):
            content = [{"type": "text", "text": c.result}]
            messages.append({"role": "toolResult", "toolCallId": c.id, "content": content, "isError": c.failed})
    for number, message in enumerate(messages):
        yield {
            "type": "message",
            "id": f"e{number}",
            "parentId": f"e{number - 1}" if number else None,
            "message": message,
        }


def step_records(turns):
    for turn in turns:
        if isinstance(turn, str):
            yield {"type": "task", "text": turn}
            continue
        calls = [
            {"tool": c.tool, "arguments": c.arguments, "error" if c.failed else "observation": c.result}
            for c in turn.calls
        ]
        yield {"type": "action", "thought": turn.text, "calls": calls}


def langchain_records(turns):
    for turn in turns:
        if isinstance(turn, str):
            yield {"type": "human", "data": {"type": "human", "content": turn}}
            continue
        calls = [{"id": c.id, "name": c.tool, "args": c.arguments, "type": "tool_call"} for c in turn.calls]
        yield {"type": "ai", "data": {"type": "ai", "content": turn.text, "tool_calls": calls}}
        for c in answered(turn):
            yield {"type": "tool", "data": {"type": "tool", "content": c.result, "tool_call_id": c.id}}


def exchanges(turns, task, reply, results):
    """For the frameworks: a message for each task and each reply, and then the messages of the reply's results."""
    for turn in turns:
        if isinstance(turn, str):
            yield task(turn)
        else:
            yield reply(turn)
            yield from results(answered(turn)) if answered(turn) else ()


def said(reply, thinking, text):
    return [thinking] * bool(reply.thinking) + [text] * bool(reply.text)


def pydantic_messages(turns):
    def request(parts):
        return {"parts": parts, "instructions": "Be careful.", "kind": "request", "run_id": "r"}

    def reply(turn):
        thinking = {"content": turn.thinking, "signature": "sig", "provider_name": "anthropic", "part_kind": "thinking"}
        parts = said(turn, thinking, {"content": turn.text, "part_kind": "text"})
        parts += [
            {"tool_name": c.tool, "args": c.arguments, "tool_call_id": c.id, "part_kind": "tool-call"}
            for c in turn.calls
        ]
        return {"parts": parts, "kind": "response", "run_id": "r"}

    def result(c):
        kind, content = ("retry-prompt", c.result) if c.failed else ("tool-return", {"lines": c.result, "n": 1})
        return {"tool_name": c.tool, "content": content, "tool_call_id": c.id, "part_kind": kind}

    def task(text):
        system = [{"content": "You are an engineer.", "part_kind": "system-prompt"}] * (text is turns[0])
        return request([*system, {"content": text, "part_kind": "user-prompt"}])

    return exchanges(turns, task, reply, lambda calls: [request([result(c) for c in calls])])


def bedrock_messages(turns):
    def reply(turn):
        thinking = {"reasoningContent": {"reasoningText": {"text": turn.thinking, "signature": "sig"}}}
        uses = [{"toolUse": {"toolUseId": c.id, "name": c.tool, "input": c.arguments}} for c in turn.calls]
        return {"role": "assistant", "content": said(turn, thinking, {"text": turn.text}) + uses}

    def result(c):
        content = [{"text": c.result}] if c.failed else [{"json": {"lines": c.result}}]
        return {"toolResult": {"toolUseId": c.id, "content": content, "status": "error" if c.failed else "success"}}

    def task(text):
        return {"role": "user", "content": [{"text": text}]}

    return exchanges(turns, task, reply, lambda calls: [{"role": "user", "content": [result(c) for c in calls]}])


def google_contents(turns):
    """With no ids, as the Gemini API sends them."""

    def reply(turn):
        calls = [{"functionCall": {"name": c.tool, "args": c.arguments}} for c in turn.calls]
        if calls and turn.thinking:
            calls[0]["thoughtSignature"] = "c2ln"
        return {
            "role": "model",
            "parts": said(turn, {"text": turn.thinking, "thought": True}, {"text": turn.text}) + calls,
        }

    def result(c):
        response = {"error": c.result} if c.failed else {"lines": c.result, "n": 1}
        return {"functionResponse": {"name": c.tool, "response": response}}

    def task(text):
        return {"role": "user", "parts": [{"text": text}]}

    return exchanges(turns, task, reply, lambda calls: [{"role": "user", "parts": [result(c) for c in calls]}])


def vercel_messages(turns):
    def reply(turn):
        thinking = {"type": "reasoning", "text": turn.thinking, "providerOptions": {"anthropic": {"signature": "sig"}}}
        calls = [
            {"type": "tool-call", "toolCallId": c.id, "toolName": c.tool, "input": c.arguments} for c in turn.calls
        ]
        return {"role": "assistant", "content": said(turn, thinking, {"type": "text", "text": turn.text}) + calls}

    def result(c):
        output = {"type": "error-text", "value": c.result} if c.failed else {"type": "json", "value": [c.result]}
        return {"type": "tool-result", "toolCallId": c.id, "toolName": c.tool, "output": output}

    def task(text):
        return {"role": "user", "content": text}

    yield {
        "role": "system",
        "content": "Be careful.",
        "providerOptions": {"anthropic": {"cacheControl": {"type": "ephemeral"}}},
    }
    yield from exchanges(turns, task, reply, lambda calls: [{"role": "tool", "content": [result(c) for c in calls]}])


def kernel_messages(turns):
    def text(words, kind="text"):
        return {"content_type": kind, "text": words}

    def reply(turn):
        calls = [
            {"content_type": "function_call", "id": c.id, "name": c.tool, "arguments": json.dumps(c.arguments)}
            for c in turn.calls
        ]
        return {"role": "assistant", "items": said(turn, text(turn.thinking, "reasoning"), text(turn.text)) + calls}

    def result(c):
        return {
            "role": "tool",
            "items": [{"content_type": "function_result", "id": c.id, "name": c.tool, "result": c.result}],
        }

    return exchanges(turns, lambda words: {"role": "user", "items": [text(words)]}, reply, lambda cs: map(result, cs))


def llamaindex_messages(turns):
    def message(role, blocks, **extras):
        return {"role": role, "additional_kwargs": extras, "blocks": blocks}

    def text(words):
        return {"block_type": "text", "text": words}

    def reply(turn):
        thinking = {"block_type": "thinking", "content": turn.thinking, "additional_information": {"signature": "sig"}}
        calls = [
            {"block_type": "tool_call", "tool_call_id": c.id, "tool_name": c.tool, "tool_kwargs": c.arguments}
            for c in turn.calls
        ]
        return message("assistant", said(turn, thinking, text(turn.text)) + calls)

    def results(calls):
        return [message("tool", [text(c.result)], tool_call_id=c.id) for c in calls]

    return exchanges(turns, lambda words: message("user", [text(words)]), reply, results)


def haystack_messages(turns):
    def message(role, content):
        return {"role": role, "meta": {}, "name": None, "content": content}

    def call(c):
        return {"tool_name": c.tool, "arguments": c.arguments, "id": c.id}

    def reply(turn):
        blocks = said(turn, {"reasoning": {"reasoning_text": turn.thinking, "extra": {}}}, {"text": turn.text})
        return message("assistant", blocks + [{"tool_call": call(c)} for c in turn.calls])

    def result(c):
        return message("tool", [{"tool_call_result": {"result": c.result, "origin": call(c), "error": c.failed}}])

    return exchanges(turns, lambda text: message("user", [{"text": text}]), reply, lambda calls: map(result, calls))


def indented(value):
    return json.dumps(value, indent=2, ensure_ascii=False).encode()


WRITERS = {
    "openai-chat": lambda turns: jsonl(chat_messages(turns)),
    "anthropic": lambda turns: indented({"system": "Be careful.", "messages": list(anthropic_messages(turns))}),
    "cline-sdk": lambda turns: indented(
        {"version": 1, "agent": "lead", "sessionId": "s", "messages": list(anthropic_messages(turns))}
    ),
    "openai-responses": lambda turns: jsonl(response_items(turns)).replace(b"\n", b"\r\n"),
    "claude-code": lambda turns: jsonl(claude_records(turns)).rstrip(),
    "codex": lambda turns: jsonl(codex_records(turns)),
    "pi": lambda turns: jsonl(pi_records(turns)),
    "steps": lambda turns: jsonl(step_records(turns)),
    "langchain": lambda turns: json.dumps(list(langchain_records(turns))).encode(),
    "pydantic-ai": lambda turns: json.dumps(list(pydantic_messages(turns))).encode(),
    "bedrock": lambda turns: indented({"system": [{"text": "Be careful."}], "messages": list(bedrock_messages(turns))}),
    "google-genai": lambda turns: json.dumps({"contents": list(google_contents(turns))}).encode(),
    "vercel-ai": lambda turns: jsonl(vercel_messages(turns)),
    "semantic-kernel": lambda turns: indented({"messages": list(kernel_messages(turns))}),
    "llamaindex": lambda turns: jsonl(llamaindex_messages(turns)),
    "haystack": lambda turns: jsonl(haystack_messages(turns)),
    "mini-swe-agent": lambda turns: indented(
        {"trajectory_format": "mini-swe-agent-1.1", "info": {}, "messages": list(chat_messages(turns))}
    ),
}
