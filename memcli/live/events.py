"""Answering the events that reach `memcli hook`: the clients' own command hooks, and those of our scripts."""

import json
from collections.abc import Callable
from dataclasses import replace

from memcli.jsonfile.values import Json
from memcli.live.activity import Activity, activities, record
from memcli.live.hook_event import HookEvent
from memcli.memory.store import Store
from memcli.system.folders import project_root
from memcli.system.quantities import parse_tokens

_WINDOW = 200_000
"""Assumed if the client does not say."""
_ABOVE_SHARE, _MOST_ABOVE = 0.7, 300_000
_BUDGET_SHARE = 0.3
"""Of the threshold. A wide gap between the two makes prunes rare, and each one costs the prompt cache."""


def serve(request: bytes, handover_tokens: int | None = None) -> str:
    """What to print for the client. A failure is noted for `setup --status`, and raised."""
    event = replace(HookEvent.parse(request), handover_tokens=handover_tokens)
    store = Store.default(str(project_root(event.cwd)))
    try:
        reply = _HANDLERS[event.name](event, store) if event.name in _HANDLERS else ""
    except Exception as error:
        record(store, Activity(event.client, event.session_id, "failed", f"{event.name}: {error}"))
        raise
    return reply if isinstance(reply, str) else json.dumps(reply)


def limits_for(above: str | None, budget: str | None, window: int | None) -> tuple[int, int]:
    """When to prune, in the client's own count of the whole context, and how far, in our count of the history."""
    window = window or _WINDOW
    threshold = parse_tokens(above, window) if above else min(int(window * _ABOVE_SHARE), _MOST_ABOVE)
    return threshold, parse_tokens(budget, window) if budget else int(min(threshold, window) * _BUDGET_SHARE)


def _before_compaction(event: HookEvent, store: Store) -> str:
    from memcli.memory.facts.stored import StoredFacts
    from memcli.operations.search_areas import add_files

    if transcript := event.transcript_path:
        StoredFacts(store).checkpoint(transcript)
        add_files([str(transcript)], store)
    return ""


def _session_start(event: HookEvent, store: Store) -> str:
    from memcli.live.session_brief import session_brief

    return session_brief(event, store)


def _turn_end(event: HookEvent, store: Store) -> Json:
    """A session that could not be pruned is left to the client until that has compacted it."""
    above, _ = limits_for(event.above, event.budget, event.window)
    if (event.tokens or 0) <= above:
        return {"compact": False}
    last = [activity.outcome for activity in activities(store) if activity.session == event.session_id][-1:]
    return {"compact": last not in (["left alone"], ["failed"])}


def _compact(event: HookEvent, store: Store) -> Json:
    from memcli.clients.table import client_named
    from memcli.live.compaction import compact

    _, budget = limits_for(event.above, event.budget, event.window)
    reply, activity = compact(client_named(event.client), event, budget, store)
    record(store, activity)
    return reply


def _list_tools(event: HookEvent, store: Store) -> Json:
    from memcli.live.tools import AgentTools, definition_of

    return {"tools": list(map(definition_of, AgentTools(store).all))}


def _call_tool(event: HookEvent, store: Store) -> Json:
    from memcli.live.tools import AgentTools

    tools = {tool.__name__: tool for tool in AgentTools(store, event.cwd).all}
    return {"text": tools[event.tool](**event.input)}


_HANDLERS: dict[str, Callable[[HookEvent, Store], str | Json]] = {
    "PreCompact": _before_compaction,
    "SessionStart": _session_start,
    "Brief": lambda event, store: {"text": _session_start(event, store)},
    "TurnEnd": _turn_end,
    "Compact": _compact,
    "ListTools": _list_tools,
    "CallTool": _call_tool,
}
