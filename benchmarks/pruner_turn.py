"""CPU time of a Pruner's turn with no prune, beside a full prune of the same 200k-token history.

    python benchmarks/pruner_turn.py ../shared/corpus/openai-chat/openhands-*.jsonl

The files, which hold OpenAI chat messages, are joined into one history. It exits with 1 if a turn takes more than a
twentieth of the full prune.
"""

import json
import os
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path
from statistics import median

from langchain_core.messages import convert_to_messages
from pydantic_ai import messages as pydantic_ai

import memcli

TOKENS, MOST, TARGET = 200_000, 100_000, 40_000
TURNS, RUNS = 21, 5


def seconds(work, *arguments, **options):
    started = time.process_time()
    work(*arguments, **options)
    return time.process_time() - started


def joined(paths):
    """Up to the first request that passes TOKENS, and the length of the history at each request."""
    rows = [json.loads(line) for path in paths for line in Path(path).read_text().splitlines()]
    rows = [row for number, row in enumerate(rows) if not number or row["role"] != "system"]
    tokens, ends = 0, []
    for row, following in pairwise(memcli.inspect(rows).rows):
        tokens += row.tokens
        if row.role == "tool" and following.role == "assistant":
            ends.append(row.line)
            if tokens >= TOKENS:
                return rows[: row.line], ends
    sys.exit(f"the files hold only {tokens:,} tokens")


def as_pydantic_ai(rows):
    messages = []
    for row in rows:
        content = row.get("content") or ""
        text = content if isinstance(content, str) else "\n".join(block["text"] for block in content)
        if row["role"] == "assistant":
            calls = [(call["function"], call["id"]) for call in row.get("tool_calls") or ()]
            parts = [pydantic_ai.ToolCallPart(call["name"], call["arguments"], name) for call, name in calls]
            messages.append(pydantic_ai.ModelResponse([pydantic_ai.TextPart(text), *parts]))
        elif row["role"] == "tool":
            messages.append(pydantic_ai.ModelRequest([pydantic_ai.ToolReturnPart("tool", text, row["tool_call_id"])]))
        else:
            part = pydantic_ai.SystemPromptPart if row["role"] == "system" else pydantic_ai.UserPromptPart
            messages.append(pydantic_ai.ModelRequest([part(text)]))
    return messages


def turn_seconds(history_at, ends):
    pruner, times = memcli.Pruner(MOST, TARGET), []
    last = pruner(history_at(ends[-TURNS - 1]))
    for end in ends[-TURNS:]:
        history = history_at(end)
        taken = seconds(pruner, history)
        sent = pruner(history)
        times += [taken] if len(sent) > len(last) else []
        last = sent
    return median(times)


def main():
    rows, ends = joined(sys.argv[1:])
    langchain, pydantic = convert_to_messages(rows), as_pydantic_ai(rows)
    kinds = {
        "dictionaries": lambda end: rows[:end],
        "dictionaries, parsed anew on each turn": lambda end: json.loads(json.dumps(rows[:end])),
        "LangChain messages": lambda end: langchain[:end],
        "LangChain messages, built anew on each turn": lambda end: convert_to_messages(rows[:end]),
        "pydantic-ai messages": lambda end: pydantic[:end],
    }
    full = median(seconds(memcli.prune, rows, budget=TARGET) for _ in range(RUNS))
    print(f"{memcli.inspect(rows).tokens:,} tokens in {len(rows)} messages; a full prune takes {full * 1000:.0f} ms")
    turns = {kind: turn_seconds(history_at, ends) for kind, history_at in kinds.items()}
    for kind, turn in turns.items():
        print(f"| a turn, with {kind} | {turn * 1000:.1f} ms | 1/{full / turn:.0f} |")
    cold = median(seconds(memcli.Pruner(MOST, TARGET), rows) for _ in range(RUNS))
    print(f"| the first turn of a new Pruner | {cold * 1000:.0f} ms | {cold / full:.1f} times |")
    return max(turns.values()) > full / 20


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as os.environ["MEMCLI_HOME"]:
        sys.exit(int(main()))
