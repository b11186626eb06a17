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


def indented(value):
    return json.dumps(value, indent=2, ensure_ascii=False).encode()


WRITERS = {
    "openai-chat": lambda turns: jsonl(chat_messages(turns)),
    "anthropic": lambda turns: indented({"system": "Be careful.", "messages": list(anthropic_messages(turns))}),
    "openai-responses": lambda turns: jsonl(response_items(turns)).replace(b"\n", b"\r\n"),
    "claude-code": lambda turns: jsonl(claude_records(turns)).rstrip(),
    "codex": lambda turns: jsonl(codex_records(turns)),
    "pi": lambda turns: jsonl(pi_records(turns)),
    "steps": lambda turns: jsonl(step_records(turns)),
    "langchain": lambda turns: json.dumps(list(langchain_records(turns))).encode(),
    "mini-swe-agent": lambda turns: indented(
        {"trajectory_format": "mini-swe-agent-1.1", "info": {}, "messages": list(chat_messages(turns))}
    ),
}
