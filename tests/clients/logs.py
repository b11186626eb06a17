"""Builders of small invented session logs, complete enough for the real clients to resume."""

import json
import uuid
from datetime import UTC, datetime, timedelta

from tests.support import jsonl

SESSION_ID = "0199aaaa-1111-7222-8333-444455556666"
LAST = object()
"""As a parent: the record added last."""


def text(words):
    return {"type": "text", "text": words}


class _Log:
    def __init__(self, cwd="/", session_id=SESSION_ID):
        self.cwd, self.session_id = str(cwd), session_id
        self.records = []
        self.clock = datetime(2026, 1, 1, tzinfo=UTC)

    def tick(self):
        """Records lie a minute apart, as Claude Code hides broken links between records that are close in time."""
        self.clock += timedelta(minutes=1)
        return self.clock.strftime("%Y-%m-%dT%H:%M:%S.000Z")

    def bytes(self):
        return jsonl(self.records)

    def work(self, turns=3, prompt_tokens=1000):
        """Turns of a prompt, two calls with long results, and an answer."""
        for turn in range(turns):
            self.user(f"PROMPT_{turn}")
            for name in (f"{turn}a", f"{turn}b"):
                self.exchange(name, "".join(f"BODY_{name} line {n}\n" for n in range(150)))
            self.reply(f"ANSWER_{turn}", prompt_tokens=prompt_tokens)
        return self


class ClaudeLog(_Log):
    """Methods return the uuid of the record that they add."""

    last = None

    def add(self, record_type, parent=LAST, **fields):
        record = {
            "parentUuid": self.last if parent is LAST else parent,
            "isSidechain": False,
            "type": record_type,
            "uuid": str(uuid.UUID(int=len(self.records) + 1, version=4)),
            "timestamp": self.tick(),
            "cwd": self.cwd,
            "sessionId": self.session_id,
            "version": "2.1.100",
        }
        self.records.append(record | fields)
        self.last = self.records[-1]["uuid"]
        return self.last

    def user(self, content, **fields):
        return self.add("user", message={"role": "user", "content": content}, **fields)

    def reply(self, block, reply_id=None, prompt_tokens=1000, output=20, model="claude-opus-5-6", **fields):
        message = {
            "id": f"msg_{reply_id or len(self.records)}",
            "type": "message",
            "role": "assistant",
            "model": model,
            "content": [text(block) if isinstance(block, str) else block],
            "usage": {"input_tokens": 10, "cache_read_input_tokens": prompt_tokens - 10, "output_tokens": output},
        }
        return self.add("assistant", message=message, **fields)

    def think(self, words, reply_id, **fields):
        return self.reply({"type": "thinking", "thinking": words, "signature": "c2lnbmVk"}, reply_id, **fields)

    def call(self, name, reply_id=None, **fields):
        block = {"type": "tool_use", "id": f"toolu_{name}", "name": "Bash", "input": {"command": f"CALL_{name}"}}
        return self.reply(block, reply_id, **fields)

    def result(self, name, content=None, is_error=False, **fields):
        content = content or f"RESULT_{name}"
        block = {"type": "tool_result", "tool_use_id": f"toolu_{name}", "content": content, "is_error": is_error}
        return self.user([block], **fields)

    def exchange(self, name, content=None):
        return self.result(name, content, sourceToolAssistantUUID=self.call(name))

    def attach(self, name, rendered=None, parent=LAST, **fields):
        extra = {"rendered": [{"content": rendered}]} if rendered else {}
        return self.add("attachment", parent, attachment={"type": name, **fields}, **extra)

    def compact(self, summary, preserved=()):
        metadata = {"trigger": "auto", "preTokens": 150_000}
        self.add("system", None, subtype="compact_boundary", logicalParentUuid=self.last, compactMetadata=metadata)
        anchor = self.user(summary, isCompactSummary=True)
        if preserved:
            metadata["preservedMessages"] = {"anchorUuid": anchor, "uuids": list(preserved)}
            metadata["preservedSegment"] = {"anchorUuid": anchor, "headUuid": preserved[0], "tailUuid": preserved[-1]}
        return anchor


def codex_message(role, words):
    kind = "output_text" if role == "assistant" else "input_text"
    return {"type": "message", "role": role, "content": [{"type": kind, "text": words}]}


class CodexLog(_Log):
    """Methods return the record that they add."""

    model = "gpt-5.5"

    def __init__(self, cwd="/", session_id=SESSION_ID, paginated=False, **meta):
        super().__init__(cwd, session_id)
        self.paginated, self.billed = paginated, 0
        meta |= {"id": session_id, "timestamp": self.tick(), "cwd": self.cwd, "model_provider": "mock"}
        meta |= {"originator": "codex_exec", "cli_version": "0.142.0", "source": "exec"}
        meta |= {"history_mode": "paginated"} if paginated else {}
        self.add("session_meta", base_instructions={"text": "INSTRUCTIONS_0"}, **meta)
        policy = {"approval_policy": "never", "sandbox_policy": {"type": "read-only"}, "summary": "none"}
        self.add("turn_context", cwd=self.cwd, model=self.model, **policy)

    def add(self, record_type, **payload):
        ordinal = {"ordinal": len(self.records)} if self.paginated else {}
        self.records.append({"timestamp": self.tick(), **ordinal, "type": record_type, "payload": payload})
        return self.records[-1]

    def item(self, **payload):
        return self.add("response_item", **payload)

    def event(self, name, **payload):
        return self.add("event_msg", type=name, **payload)

    def user(self, words):
        record = self.item(**codex_message("user", words))
        self.event("user_message", message=words)
        return record

    def reply(self, words, prompt_tokens=1000):
        record = self.item(**codex_message("assistant", words))
        self.event("agent_message", message=words)
        self.count(prompt_tokens)
        return record

    def think(self, words):
        return self.item(type="reasoning", summary=[{"type": "summary_text", "text": words}], encrypted_content="gAAA")

    def call(self, name):
        arguments = json.dumps({"cmd": f"CALL_{name}"})
        return self.item(type="function_call", name="exec_command", arguments=arguments, call_id=f"call_{name}")

    def result(self, name, content=None):
        return self.item(type="function_call_output", call_id=f"call_{name}", output=content or f"RESULT_{name}")

    def exchange(self, name, content=None):
        self.call(name)
        record = self.result(name, content)
        self.count(1000)
        return record

    def count(self, prompt_tokens, output=20):
        def usage(tokens):
            counts = {"input_tokens": tokens, "cached_input_tokens": tokens // 2, "output_tokens": output}
            return {**counts, "reasoning_output_tokens": 0, "total_tokens": tokens + output}

        self.billed += prompt_tokens
        info = {"total_token_usage": usage(self.billed), "last_token_usage": usage(prompt_tokens)}
        return self.event("token_count", info={**info, "model_context_window": 258_400})


class PiLog(_Log):
    """Methods return the id of the entry that they add, or in version 1 its position."""

    last = None

    def __init__(self, cwd="/", session_id=SESSION_ID, version=3):
        super().__init__(cwd, session_id)
        self.version = version
        header = {"type": "session", "id": session_id, "timestamp": self.tick(), "cwd": self.cwd}
        self.records.append(header | ({"version": version} if version > 1 else {}))

    def add(self, entry_type, parent=LAST, **fields):
        links = {"id": f"{len(self.records):08x}", "parentId": self.last if parent is LAST else parent}
        self.last = links["id"] if self.version > 1 else len(self.records)
        self.records.append({"type": entry_type, **(links if self.version > 1 else {}), "timestamp": self.tick()})
        self.records[-1].update(fields)
        return self.last

    def message(self, role, parent=LAST, **fields):
        moment = int(self.clock.timestamp() * 1000) + 60_000
        return self.add("message", parent, message={"role": role, **fields, "timestamp": moment})

    def user(self, words, **fields):
        return self.message("user", content=[text(words)], **fields)

    def reply(self, *blocks, prompt_tokens=1000, stop="stop", model="mock", **fields):
        usage = {"input": 10, "output": 20, "cacheRead": prompt_tokens - 15, "cacheWrite": 5}
        usage |= {"totalTokens": prompt_tokens + 20, "cost": dict.fromkeys([*usage, "total"], 0)}
        content = [text(block) if isinstance(block, str) else block for block in blocks]
        fields |= {"api": "anthropic-messages", "provider": "mock", "model": model, "usage": usage}
        return self.message("assistant", content=content, stopReason=stop, **fields)

    @staticmethod
    def call_block(name):
        return {"type": "toolCall", "id": f"call_{name}", "name": "bash", "arguments": {"command": f"CALL_{name}"}}

    def result(self, name, content=None, is_error=False, **fields):
        fields |= {"toolCallId": f"call_{name}", "toolName": "bash", "isError": is_error}
        return self.message("toolResult", content=[text(content or f"RESULT_{name}")], **fields)

    def exchange(self, name, content=None):
        self.reply(self.call_block(name), stop="toolUse")
        return self.result(name, content)

    def compact(self, summary, first_kept):
        key = "firstKeptEntryId" if self.version > 1 else "firstKeptEntryIndex"
        return self.add("compaction", summary=summary, tokensBefore=150_000, **{key: first_kept})
