"""What reaches `memcli hook`: an event of a client's own command hooks, or one of our scripts'."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self, TypeVar

from memcli.errors import InputError
from memcli.jsonfile.values import Json

T = TypeVar("T")

_TYPE_NAMES = {str: "a string", int: "a whole number", bool: "true or false", list: "a list", dict: "an object"}


@dataclass(frozen=True, kw_only=True)
class HookEvent:
    """A client may send any other field, and leave out any but the name."""

    name: str
    client: str
    session_id: str = ""
    agent_id: str = ""
    """Empty unless a subagent is meant."""
    cwd: Path = Path()
    transcript_path: Path | None = None
    model: str = ""

    source: str = ""
    """Why a session starts: startup, resume, clear, fork or compact."""
    reason: str = ""
    """Why a session ends, such as clear."""
    wants_brief: bool = True
    """False after `setup --no-brief`."""
    handover_tokens: int | None = None
    """How much the client takes after its summary, if that is more than it takes by default."""

    above: str | None = None
    budget: str | None = None
    window: int | None = None
    tokens: int | None = None
    """The whole context, as the client counts it."""

    history: list[Json] = field(default_factory=list)
    """In the client's own form, which its `history` module reads."""
    request: list[Json] = field(default_factory=list)
    """The messages that the client would send next."""
    instructions: str = ""
    """What the user typed after /compact."""
    is_optional: bool = False
    """Whether memcli asked for this compaction, so that the client can do without it."""
    is_early: bool = False
    """Whether the client started it while its threshold was lowered to memcli's."""

    tool: str = ""
    input: Json = field(default_factory=dict)
    arguments: str = ""
    """What the user typed after /memcli."""

    @classmethod
    def parse(cls, data: bytes | str) -> Self:
        try:
            fields = json.loads(data)
            name = fields["hook_event_name"]
        except (ValueError, KeyError, TypeError, RecursionError) as error:
            raise InputError("standard input is not a hook event: a JSON object with a hook_event_name") from error

        def read(key: str, kind: type[T]) -> T | None:
            value: Any = fields.get(key)
            if value is not None and type(value) is not kind:
                raise InputError(f"the {key} of the hook event {name} must be {_TYPE_NAMES[kind]}, not {value!r:.60}")
            return value

        def objects(key: str) -> list[Json]:
            items = read(key, list) or []
            if not all(isinstance(item, dict) for item in items):
                raise InputError(f"the {key} of the hook event {name} must be a list of objects")
            return items

        cwd, transcript = Path(read("cwd", str) or "."), read("transcript_path", str) or ""
        # Claude Code and Codex send the same command hook events, and only the name of the log tells them apart.
        client = "codex" if Path(transcript).name.startswith("rollout-") else "claude-code"
        return cls(
            name=read("hook_event_name", str) or "",
            client=read("client", str) or client,
            session_id=read("session_id", str) or "",
            agent_id=read("agent_id", str) or "",
            cwd=cwd,
            transcript_path=cwd / transcript if transcript else None,
            model=read("model", str) or "",
            source=read("source", str) or "",
            reason=read("reason", str) or "",
            wants_brief=read("brief", bool) is not False,
            above=read("above", str),
            budget=read("budget", str),
            window=read("window", int),
            tokens=read("tokens", int),
            history=objects("history"),
            request=objects("request"),
            instructions=read("instructions", str) or "",
            is_optional=read("is_optional", bool) or False,
            is_early=read("is_early", bool) or False,
            arguments=read("arguments", str) or "",
            tool=read("tool", str) or "",
            input=read("input", dict) or {},
        )
