"""Answering the events that reach `memcli hook`: the clients' own command hooks, and those of our scripts."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from memcli.errors import InputError
from memcli.live.activity import Activity, activities, record
from memcli.memory.store import Store
from memcli.system.folders import project_root
from memcli.system.quantities import parse_tokens

Event = dict[str, Any]

_WINDOW = 200_000
"""Assumed if the client does not say."""
_ABOVE_SHARE, _MOST_ABOVE = 0.7, 300_000
_BUDGET_SHARE = 0.3
"""Of the threshold. A wide gap between the two makes prunes rare, and each one costs the prompt cache."""


def serve(request: bytes, handover_tokens: int | None = None) -> str:
    """What to print for the client. A failure is noted for `setup --status`, and raised."""
    try:
        event = json.loads(request)
        name, folder = event["hook_event_name"], Path(event.get("cwd") or ".")
    except (ValueError, KeyError, TypeError) as error:
        raise InputError("standard input is not a hook event: a JSON object with a hook_event_name") from error
    store = Store.default(str(project_root(folder)))
    event = {"client": _client_of(event), **event, "cwd": folder, "handover_tokens": handover_tokens}
    try:
        reply = _HANDLERS[name](event, store) if name in _HANDLERS else ""
    except Exception as error:
        record(store, Activity(event["client"], str(event.get("session_id") or ""), "failed", f"{name}: {error}"))
        raise
    return reply if isinstance(reply, str) else json.dumps(reply)


def limits_for(above: str | None, budget: str | None, window: int | None) -> tuple[int, int]:
    """When to prune, in the client's own count of the whole context, and how far, in our count of the history."""
    window = window or _WINDOW
    threshold = parse_tokens(above, window) if above else min(int(window * _ABOVE_SHARE), _MOST_ABOVE)
    return threshold, parse_tokens(budget, window) if budget else int(min(threshold, window) * _BUDGET_SHARE)


def _client_of(event: Event) -> str:
    """Both clients send the same command hook events."""
    return "codex" if Path(str(event.get("transcript_path"))).name.startswith("rollout-") else "claude-code"


def _before_compaction(event: Event, store: Store) -> str:
    from memcli.memory.facts.stored import StoredFacts
    from memcli.operations.search_areas import add_files

    if transcript := event.get("transcript_path"):
        StoredFacts(store).checkpoint(event["cwd"] / transcript)
        add_files([str(event["cwd"] / transcript)], store)
    return ""


def _session_start(event: Event, store: Store) -> str:
    from memcli.live.session_brief import session_brief

    return session_brief(event, store)


def _turn_end(event: Event, store: Store) -> Event:
    """A session that could not be pruned is left to the client until that has compacted it."""
    above, _ = limits_for(event.get("above"), event.get("budget"), event.get("window"))
    if (event.get("tokens") or 0) <= above:
        return {"compact": False}
    last = [activity.outcome for activity in activities(store) if activity.session == event.get("session_id")][-1:]
    return {"compact": last not in (["left alone"], ["failed"])}


def _compact(event: Event, store: Store) -> Event:
    from memcli.clients.table import client_named
    from memcli.live.compaction import compact

    _, budget = limits_for(event.get("above"), event.get("budget"), event.get("window"))
    reply, activity = compact(client_named(event["client"]), event, budget, store)
    record(store, activity)
    return reply


def _list_tools(event: Event, store: Store) -> Event:
    from memcli.live.tools import AgentTools, definition_of

    return {"tools": list(map(definition_of, AgentTools(store).all))}


def _call_tool(event: Event, store: Store) -> Event:
    from memcli.live.tools import AgentTools

    tools = {tool.__name__: tool for tool in AgentTools(store, event["cwd"]).all}
    return {"text": tools[event["tool"]](**event["input"])}


_HANDLERS: dict[str, Callable[[Event, Store], str | Event]] = {
    "PreCompact": _before_compaction,
    "SessionStart": _session_start,
    "Brief": lambda event, store: {"text": _session_start(event, store)},
    "TurnEnd": _turn_end,
    "Compact": _compact,
    "ListTools": _list_tools,
    "CallTool": _call_tool,
}
