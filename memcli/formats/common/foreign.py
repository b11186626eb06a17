"""Files that look like a format that we read, and are not. They are refused by name."""

from collections.abc import Callable

from memcli.formats.common.block_list import blocks_in
from memcli.formats.common.format import Sample
from memcli.jsonfile.values import Json, as_dict, as_list, as_str

_MOST_KEYS = 8
_KEY_CHARS = 30


def _inner_blocks(record: Json) -> list[Json]:
    return list(map(as_dict, as_list(as_dict(record.get("message")).get("content"))))


def _is_droid(record: Json) -> bool:
    """pi's entries are alike, but it spells calls and results in its own way."""
    if record.get("type") == "message":
        return any(block.get("type") in ("tool_use", "tool_result") for block in _inner_blocks(record))
    return record.get("type") == "session_start" and "id" in record and ("title" in record or "cwd" in record)


def _is_iflow(record: Json) -> bool:
    """Its records are Claude Code's but for their links, and for the null that a reply has as its version."""
    return record.get("type") == "assistant" and record.get("version", "") is None


_BY_RECORD: tuple[tuple[str, str, Callable[[Json], bool]], ...] = (
    ("a Factory Droid session", "type", _is_droid),
    ("an iFlow session", "userType", _is_iflow),
    ("a Qwen Code session", "uuid", lambda r: "parts" in as_dict(r.get("message"))),
    ("a Cursor transcript", "message", lambda r: r.keys() == {"role", "message"} and bool(_inner_blocks(r))),
    ("a GitHub Copilot CLI session", "data", lambda r: r.get("type") in ("session.start", "assistant.message")),
    ("Gemini CLI's stream-json", "tool_id", lambda r: r.get("type") == "tool_use" and "tool_name" in r),
    ("Cursor's stream-json", "tool_call", lambda r: r.get("type") == "tool_call" and "subtype" in r),
    ("a history of the OpenAI Agents SDK for JavaScript", "callId", lambda r: r.get("type") == "function_call"),
    ("a history of Semantic Kernel for .NET", "Items", lambda r: "Role" in r),
    ("a message of a Strands session; save `agent.messages` instead", "redact_message", lambda r: "message" in r),
)
"""Each program's name, a key that its records have, and a test. The key spares most other files the test."""


def whose(sample: Sample) -> str | None:
    """The name of the unsupported program that wrote these records, if they are recognised."""
    is_thread = as_str(sample.envelope.get("id")).startswith("T-") and "v" in sample.envelope
    if is_thread or any("toolUseID" in block for block in blocks_in(sample, "content")):
        return "an Amp thread"
    if any("toolRequest" in block for block in blocks_in(sample, "content")):
        return "a Genkit history"
    if any(block.get("type") in ("toolRequest", "toolResponse") for block in blocks_in(sample, "content")):
        return "a Goose session"
    for name, key, is_theirs in _BY_RECORD:
        if key in sample.keys and any(map(is_theirs, sample.records)):
            return name
    return None


def outline(sample: Sample) -> str:
    """What the records look like, by their keys."""
    records = _listed([key for record in sample.records for key in record])
    blocks = _listed([key for block in (*blocks_in(sample, "content"), *blocks_in(sample, "parts")) for key in block])
    return f"records with {records or 'no keys'}" + (f", and blocks with {blocks}" if blocks else "")


def _listed(keys: list[str]) -> str:
    distinct = list(dict.fromkeys(keys))
    shown = [ascii(key[:_KEY_CHARS]) for key in distinct[:_MOST_KEYS]]
    if len(distinct) > _MOST_KEYS:
        shown.append("...")
    return ", ".join(shown)
