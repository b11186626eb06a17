"""What `codex exec --json` prints: an event as each item starts, changes and ends. The prompt is not among them."""

from typing import Any

from memcli.formats.common.billing import request_of
from memcli.formats.common.content import Origin, call_part, messages_of, result_part, unknown_part
from memcli.formats.common.format import Format, Log, Sample
from memcli.formats.common.unread import unread_record
from memcli.jsonfile.document import Document
from memcli.jsonfile.values import Json, as_dict, as_id, as_list, as_str
from memcli.model import Message, Part, Request, Session

_ITEM_EVENTS = ("item.started", "item.updated", "item.completed")
_STATE_KEYS = ("id", "type", "status", "agents_states")
_PATCH_VERBS = {"add": "Add", "delete": "Delete"}


def detect(sample: Sample) -> bool:
    return "item" in sample.keys and any(r.get("type") in _ITEM_EVENTS and "item" in r for r in sample.records)


def read(document: Document, log: Log) -> None:
    said: dict[str, list[Message]] = {}
    run = reply = 0
    replies: dict[str, str] = {}
    billed: dict[str, Request] = {}
    for index, line, record in document.records():
        kind = record.get("type")
        if kind == "thread.started":  # Each run numbers its items from 0, and a job may append several to one file.
            run += 1
            log.session = Session(as_str(record.get("thread_id")))
        elif kind == "turn.started":
            reply += 1
        elif kind in _ITEM_EVENTS:
            item = as_dict(record.get("item"))
            key = (as_id(item.get("id")) or f"line_{line}") + (f"_{run}" if run > 1 else "")
            if key not in replies:  # A reply is taken to end with its call.
                replies[key] = str(reply)
                if item.get("type") not in ("agent_message", "reasoning"):
                    reply += 1
            said[key] = _messages(item, key, kind == "item.completed", Origin(line, index, (), replies[key]))
        elif kind == "turn.completed":
            if request := request_of(record.get("usage"), line):
                billed[log.session.id] = request._replace(measured=False)  # The thread's total so far.
        elif unread := unread_record(record, Origin(line, index)):
            said[f"line_{line}"] = unread
    log.messages = [message for messages in said.values() for message in messages]
    log.requests = list(billed.values())


def _messages(item: Json, call_id: str, is_done: bool, origin: Origin) -> list[Message]:
    kind = item.get("type")
    if kind in ("agent_message", "reasoning"):
        text = as_str(item.get("text"))
        part = Part("text" if kind == "agent_message" else "thinking", text)
        return messages_of("assistant", [part] if text.strip() else [], origin)
    if kind == "error":  # A warning for whoever runs the job.
        return []
    exchange = _exchange(item)
    if not exchange:
        return messages_of("assistant", [unknown_part(item, kind)], origin)
    tool, arguments, output = exchange
    failed = item.get("status") in ("failed", "declined") or bool(item.get("exit_code"))
    if not output:
        output = as_str(item.get("status")) if failed else ""
    result = result_part(call_id, output, ("item",), failed)
    messages = messages_of("assistant", [call_part(call_id, tool, arguments, ("item",))], origin)
    return messages + messages_of("tool", [result], origin) if is_done or kind == "todo_list" else messages


def _exchange(item: Json) -> tuple[str, Any, Any] | None:
    """The tool, as a session file names it; its arguments; and what came back."""
    match item.get("type"):
        case "command_execution":
            return "exec_command", {"cmd": item.get("command")}, item.get("aggregated_output")
        case "file_change":  # The event names the files, and leaves out what was written.
            changes = map(as_dict, as_list(item.get("changes")))
            lines = [f"*** {_PATCH_VERBS.get(as_str(c.get('kind')), 'Update')} File: {c.get('path')}" for c in changes]
            return "apply_patch", "\n".join(["*** Begin Patch", *lines, "*** End Patch"]), item.get("status")
        case "mcp_tool_call":
            result = as_dict(item.get("result"))
            output = (
                as_dict(item.get("error")).get("message") or result.get("content") or result.get("structured_content")
            )
            return f"mcp__{item.get('server')}__{item.get('tool')}", item.get("arguments"), output
        case "web_search":
            return "web_search", {"query": item.get("query")}, ""
        case "todo_list":
            return "update_plan", {"plan": item.get("items")}, ""
        case "collab_tool_call":
            arguments = {key: value for key, value in item.items() if key not in (*_STATE_KEYS, "tool")}
            return as_str(item.get("tool")), arguments, item.get("agents_states")
    return None


FORMAT = Format("codex-exec", "Codex exec events", detect, read)
